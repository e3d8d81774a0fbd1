# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(linked LANGUAGES C)

find_package(petsckk REQUIRED)
add_executable(linked linked.c)
target_link_libraries(linked petsckk::petsckk)
