# petsckk-run and petsckk-try.
if(NOT KK_PETSC)
  return()
endif()
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

if(BUILD_SHARED_LIBS)
  # The script finds the library from its own place, which differs between the build tree and an installed one.
  set(KK_RUN_LIBRARY_FOLDER .)
  configure_file(petsckk-run.in ${PROJECT_BINARY_DIR}/petsckk-run @ONLY)
  set(KK_RUN_LIBRARY_FOLDER ${to_libraries})
  configure_file(petsckk-run.in petsckk-run @ONLY)
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/petsckk-run TYPE BIN)
endif()

add_library(try_readers OBJECT try/binary.c try/lines.c try/market.c)
target_include_directories(try_readers PUBLIC try)
target_link_libraries(try_readers PUBLIC kk::petsc)

add_executable(petsckk-try try/candidates.c try/compare.c try/load.c try/main.c try/options.c try/report.c
               try/survey.c try/trial.c)
target_link_libraries(petsckk-try PRIVATE try_readers petsckk ${CMAKE_DL_LIBS} $<$<BOOL:${KK_CUDA}>:CUDA::cudart>)
set_target_properties(petsckk-try PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_target_properties(petsckk-try PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS petsckk-try)
