# The dense tests compare with Netlib's BLAS. It is linked into them privately, so the library keeps its own BLAS.
# Where Netlib's is not installed, they compare with the library's.
find_library(KK_REFERENCE_BLAS libblas.a PATH_SUFFIXES blas NO_DEFAULT_PATH PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
add_library(dense_cases OBJECT kernels/dense_cases.c)
target_link_libraries(dense_cases PUBLIC kernel_harness)
if(KK_REFERENCE_BLAS AND NOT KK_BLAS_INDEX64)
  target_link_libraries(dense_cases PUBLIC ${KK_REFERENCE_BLAS})
  target_link_options(dense_cases PUBLIC $<HOST_LINK:LINKER:--exclude-libs=libblas.a>)
endif()
target_link_libraries(dense_cases PUBLIC ${KK_BLAS_LIBRARIES})
target_link_libraries(kernels_dense dense_cases $<$<BOOL:${KK_OPENMP}>:OpenMP::OpenMP_C>)
if(KK_CUDA)
  target_link_libraries(kernels_dense_device dense_cases CUDA::cudart)
endif()
if(KK_PETSC)
  kk_add_test(bench_dense 1 $<TARGET_FILE:petsckk-bench> -seconds 0 -pin 0 -kk_backend serial -suites dense,dense_one
              -dense_megabytes 1 -dense_one_orders 8,256)
endif()
