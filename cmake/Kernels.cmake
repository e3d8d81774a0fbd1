# The kernel library, petsckk_kernels. It has no PETSc on its include path.
file(GLOB method_sources CONFIGURE_DEPENDS src/kernels/*.c src/kernels/cpu/*.c)
file(GLOB isa_sources CONFIGURE_DEPENDS src/kernels/cpu/isa/*.c)
file(GLOB cuda_sources CONFIGURE_DEPENDS src/kernels/cuda/*.cu)

add_library(petsckk_kernels ${method_sources})
add_library(petsckk::kernels ALIAS petsckk_kernels)
target_include_directories(petsckk_kernels PRIVATE src/kernels PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(petsckk_kernels PUBLIC m)
if(KK_OPENMP)
  target_link_libraries(petsckk_kernels PRIVATE OpenMP::OpenMP_C)
endif()
if(KK_CUDA)
  target_sources(petsckk_kernels PRIVATE ${cuda_sources})
  target_link_libraries(petsckk_kernels PRIVATE CUDA::cudart)
  # CUDA 13 keeps CUB in a folder that only nvcc searches unasked.
  if(CMAKE_CUDA_COMPILER_ID STREQUAL Clang)
    target_include_directories(petsckk_kernels SYSTEM PRIVATE ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/include/cccl)
  endif()
  # A static library of relocatable device code carries its own device link, so that a plain C program can link it.
  if(CMAKE_CUDA_SEPARABLE_COMPILATION)
    set_target_properties(petsckk_kernels PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
  endif()
endif()

# The CPU primitives are compiled once for each instruction set. No other object gets -m flags.
function(kk_add_isa isa)
  add_library(kk_isa_${isa} OBJECT ${isa_sources})
  target_include_directories(kk_isa_${isa} PRIVATE $<TARGET_PROPERTY:petsckk_kernels,INCLUDE_DIRECTORIES>)
  target_compile_definitions(kk_isa_${isa} PRIVATE KK_ISA=${isa})
  target_compile_options(kk_isa_${isa} PRIVATE ${ARGN})
  target_sources(petsckk_kernels PRIVATE $<TARGET_OBJECTS:kk_isa_${isa}>)
endfunction()

kk_add_isa(baseline)
if(KK_X86)
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  kk_add_isa(avx2 ${avx2_flags})
  kk_add_isa(avx512 ${avx2_flags} -mavx512f -mavx512vl -mavx512dq -mavx512bw -mprefer-vector-width=512)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Vendor.cmake)
