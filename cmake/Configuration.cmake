# Decides the scalar and index types, the back ends and the compiler flags, and writes kk/config.h.
include(CheckLanguage)
include(GNUInstallDirs)

if(KK_PETSC)
  include(${CMAKE_CURRENT_LIST_DIR}/PETSc.cmake)
  set(KK_COMPLEX ${PETSC_USE_COMPLEX})
  set(KK_SINGLE ${PETSC_USE_REAL_SINGLE})
  set(KK_INDEX64 ${PETSC_USE_64BIT_INDICES})
  set(KK_BLAS_INDEX64 ${PETSC_HAVE_64BIT_BLAS_INDICES})
else()
  option(KK_COMPLEX "Complex scalars" OFF)
  option(KK_SINGLE "Single precision" OFF)
  option(KK_INDEX64 "64-bit indices" OFF)
endif()

find_package(OpenMP COMPONENTS C)
option(KK_OPENMP "Build the OpenMP back end" ${OpenMP_C_FOUND})
if(KK_OPENMP AND NOT OpenMP_C_FOUND)
  message(FATAL_ERROR "KK_OPENMP is on, and the C compiler has no OpenMP.")
endif()

# The plugin can use a GPU only through a PETSc that has CUDA.
set(cuda_present OFF)
if(NOT DEFINED KK_CUDA AND (NOT KK_PETSC OR (PETSC_HAVE_CUDA AND PETSC_VERSION VERSION_GREATER_EQUAL 3.23)))
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(cuda_present ON)
  endif()
endif()
option(KK_CUDA "Build the CUDA back end" ${cuda_present})
if(KK_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "GPU architectures")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA_STANDARD 17)
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
endif()

set(KK_X86 OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(KK_X86 ON)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE=>)

# Only kk_fma() fuses, so a formula rounds alike in every loop that holds it.
add_compile_options(
  "$<$<COMPILE_LANG_AND_ID:C,IntelLLVM>:-fp-model=precise;-Wno-overriding-option>"
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-math-errno>"
  $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--fmad=false>
  $<$<COMPILE_LANG_AND_ID:CUDA,Clang>:-ffp-contract=off>)

# Our loop pragmas are hints. LLVM warns of each one that it declines.
add_compile_options("$<$<OR:$<COMPILE_LANG_AND_ID:C,Clang,IntelLLVM>,$<COMPILE_LANG_AND_ID:CUDA,Clang>>:-Wno-pass-failed>")

if(KK_WERROR)
  set(warnings -Wall -Wextra -Wshadow -Wsign-compare -Wtype-limits -Wuninitialized -Werror)
  list(JOIN warnings "," host_warnings)
  add_compile_options(
    "$<$<OR:$<COMPILE_LANGUAGE:C>,$<COMPILE_LANG_AND_ID:CUDA,Clang>>:${warnings};-pedantic>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--Werror=all-warnings;-Xcompiler=${host_warnings}>")
endif()

configure_file(include/kk/config.h.in include/kk/config.h)
message(STATUS "petsckk: complex ${KK_COMPLEX}, single ${KK_SINGLE}, 64-bit indices ${KK_INDEX64}, "
               "OpenMP ${KK_OPENMP}, CUDA ${KK_CUDA}")
