# The plugin. A shared build has two parts: petsckk, the loader, which links no PETSc; and petsckk_plugin, which the
# loader opens privately. A static build is the plugin alone, under the name petsckk.
file(GLOB plugin_sources CONFIGURE_DEPENDS src/plugin/*.c src/mat/*.c src/pc/*.c src/ksp/*.c src/vec/*.c)
set(plugin petsckk)
if(BUILD_SHARED_LIBS)
  set(plugin petsckk_plugin)
endif()

add_library(${plugin} ${plugin_sources})
target_include_directories(${plugin} PRIVATE src)
target_link_libraries(${plugin} PUBLIC petsckk_kernels PRIVATE $<BUILD_INTERFACE:kk::petsc>)

if(BUILD_SHARED_LIBS)
  # The loader forwards each function that the public headers declare.
  file(GLOB public_headers CONFIGURE_DEPENDS include/petsckk*.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
  set(forwarders "")
  foreach(header ${public_headers})
    file(READ ${header} text)
    string(REGEX MATCHALL "\nPETSC_EXTERN PetscErrorCode[ \n]+[A-Za-z0-9]+\\([^)]*\\)" declarations "${text}")
    foreach(declaration ${declarations})
      string(REGEX MATCH "([A-Za-z0-9]+)\\(([^)]*)\\)" ignored "${declaration}")
      set(name ${CMAKE_MATCH_1})
      set(parameters "${CMAKE_MATCH_2}")
      string(REGEX REPLACE "[^,]*[ *]([A-Za-z0-9_]+)(\\[\\])?(,|$)" "\\1\\3" arguments "${parameters}")
      string(REGEX REPLACE "^void$" "" arguments "${arguments}")
      string(APPEND forwarders "FORWARD(${name}, (${parameters}), (${arguments}))\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT generated/forwarders.h CONTENT "${forwarders}")

  add_library(petsckk src/loader/loader.c)
  add_dependencies(petsckk petsckk_plugin)
  target_compile_definitions(petsckk PRIVATE KK_PLUGIN_FILE="$<TARGET_FILE_NAME:petsckk_plugin>")
  target_include_directories(petsckk PRIVATE ${PROJECT_BINARY_DIR}/generated
                             PUBLIC $<TARGET_PROPERTY:petsckk_kernels,INTERFACE_INCLUDE_DIRECTORIES>)
  target_include_directories(petsckk SYSTEM PRIVATE ${PETSC_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
  target_link_libraries(petsckk PRIVATE ${CMAKE_DL_LIBS})
  # PETSc closes its plugins at finalize, while our functions may still be in its tables.
  target_link_options(petsckk PRIVATE LINKER:-z,nodelete LINKER:--no-undefined)
  target_link_options(petsckk_plugin PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--no-undefined)
endif()
add_library(petsckk::petsckk ALIAS petsckk)
