# A relocatable installed tree, with a CMake package and pkg-config files, and the archives that CPack makes.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/petsckk)

# Our libraries find each other beside themselves, and PETSc where it was at build time.
foreach(library petsckk_kernels petsckk petsckk_plugin)
  if(TARGET ${library})
    set_target_properties(${library} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()
set_target_properties(petsckk_kernels PROPERTIES EXPORT_NAME kernels)
install(TARGETS petsckk_kernels EXPORT petsckk)
install(DIRECTORY include/kk ${PROJECT_BINARY_DIR}/include/kk TYPE INCLUDE PATTERN *.in EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs tutorials TYPE DOC PATTERN __pycache__ EXCLUDE)

if(KK_PETSC)
  install(TARGETS petsckk EXPORT petsckk)
  if(TARGET petsckk_plugin)
    install(TARGETS petsckk_plugin)
  endif()
  install(DIRECTORY include/ TYPE INCLUDE FILES_MATCHING PATTERN petsckk*.h)
  install(FILES cmake/PETSc.cmake DESTINATION ${package_folder})
endif()

install(EXPORT petsckk NAMESPACE petsckk:: FILE petsckkTargets.cmake DESTINATION ${package_folder})
configure_file(cmake/petsckkConfig.cmake.in package/petsckkConfig.cmake @ONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/petsckkConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/petsckkConfig.cmake ${PROJECT_BINARY_DIR}/package/petsckkConfigVersion.cmake
        DESTINATION ${package_folder})

# Writes and installs NAME.pc. LIBRARIES are linker flags or paths.
function(kk_install_pkg_config name)
  cmake_parse_arguments(PARSE_ARGV 1 pc "" "DESCRIPTION;REQUIRES" "INCLUDES;LIBRARIES")
  file(RELATIVE_PATH to_includes ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(TRANSFORM pc_INCLUDES PREPEND -I)
  list(JOIN pc_INCLUDES " " includes)
  list(JOIN pc_LIBRARIES " " libraries)
  configure_file(cmake/petsckk.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# A static library leaves its own dependencies to the program.
set(dependencies "")
if(NOT BUILD_SHARED_LIBS)
  set(dependencies ${KK_BLAS_LIBRARIES})
  if(KK_OPENMP)
    list(APPEND dependencies ${OpenMP_C_LIBRARIES})
  endif()
  if(KK_CUDA)
    list(APPEND dependencies ${CUDA_cublas_LIBRARY} ${CUDA_cudart_LIBRARY} -lstdc++)
  endif()
endif()
kk_install_pkg_config(petsckk-kernels DESCRIPTION "The kernels of petsckk, without PETSc"
                      LIBRARIES -lpetsckk_kernels ${dependencies} -lm)
if(KK_PETSC)
  # One build serves one PETSc, so name that one, and not whichever the search path holds.
  list(TRANSFORM PETSC_LIBRARY_DIRS PREPEND -Wl,-rpath, OUTPUT_VARIABLE run_paths)
  kk_install_pkg_config(petsckk DESCRIPTION "${PROJECT_DESCRIPTION}" REQUIRES petsckk-kernels
                        INCLUDES ${PETSC_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS}
                        LIBRARIES -lpetsckk ${run_paths} ${PETSC_LDFLAGS} ${MPI_C_LIBRARIES})
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The petsckk developers")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME petsckk-${PROJECT_VERSION})
string(REGEX REPLACE "[][+.*()^$?|]" "\\\\\\0" source_pattern ${PROJECT_SOURCE_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${source_pattern}/(build[^/]*|\\.git|\\.[a-z]+_cache)(/|$)" /__pycache__/ /_CPack_Packages/)
include(CPack)
