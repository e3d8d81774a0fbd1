# Installs this build, and builds and runs the CUDA project in consumer/ against it.
if(NOT KK_PETSC OR NOT KK_CUDA)
  return()
endif()
set(place ${CMAKE_CURRENT_BINARY_DIR}/consumer)
list(GET CMAKE_CUDA_ARCHITECTURES -1 architecture)
kk_add_test(consumer_install 1 ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${place}/prefix)
kk_add_test(consumer 1 ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_LIST_DIR}/consumer ${place}/build
            --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${place}/prefix
            -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER} -DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}
            -DCMAKE_CUDA_ARCHITECTURES=${architecture} --test-command ${CMAKE_CTEST_COMMAND} --verbose)
set_tests_properties(consumer_install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(consumer PROPERTIES FIXTURES_REQUIRED installed)
