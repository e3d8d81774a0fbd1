# A user's CUDA project on an installed petsckk, built with and without relocatable device code.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CUDA)
find_package(petsckk REQUIRED)
enable_testing()

foreach(relocatable ON OFF)
  set(name consumer_rdc_${relocatable})
  add_executable(${name} smoother.cu product.cu)
  set_target_properties(${name} PROPERTIES CUDA_SEPARABLE_COMPILATION ${relocatable} CUDA_RUNTIME_LIBRARY Shared)
  target_link_libraries(${name} petsckk::petsckk)
  add_test(NAME ${name} COMMAND ${name} -use_gpu_aware_mpi 0 -options_left 0)
endforeach()
