# Run by hand with no arguments, kernels_large takes more than 2^31 entries through the kernels. As a test it is small.
add_executable(kernels_large kernels/large.c)
target_link_libraries(kernels_large kernel_harness $<$<BOOL:${KK_OPENMP}>:OpenMP::OpenMP_C>)
kk_add_test(kernels_large 1 $<TARGET_FILE:kernels_large> 5000)
