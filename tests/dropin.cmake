# The tests that the plugin is a drop-in.
if(NOT KK_PETSC)
  return()
endif()
target_sources(petsc_never_stale PRIVATE petsc/changes.c)
# glibc counts the blocks in its thread cache as used, and that cache takes thousands of cycles to fill.
kk_add_test(cycles 1 env GLIBC_TUNABLES=glibc.malloc.tcache_count=0 $<TARGET_FILE:petsc_resources> -kk_pack_after 0
            -cycles 10000)

if(KK_OPENMP)
  target_compile_options(petsc_resources PRIVATE "SHELL:${OpenMP_C_FLAGS}")
  target_link_options(petsc_resources PRIVATE "SHELL:${OpenMP_C_FLAGS}")
  set(resources $<TARGET_FILE:petsc_resources> -kk_backend openmp -kk_pack_after 0 -kk_thread_threshold 0)
  set(spinning env -u OMP_WAIT_POLICY OMP_NUM_THREADS=16)
  set(unstated env -u OMP_NUM_THREADS)
  set(one_core sh -c [[exec taskset -c "$(taskset -cp $$ | grep -o '[0-9]*$')" "$@"]] -)
  kk_add_test(scarce_one_core 1 ${spinning} ${one_core} ${resources} -expect_threads 16)
  kk_add_test(scarce_one_core_capped 1 ${spinning} ${one_core} ${resources} -kk_thread_threshold -1 -expect_threads 1)
  kk_add_test(scarce_thread_limit 1 ${spinning} OMP_THREAD_LIMIT=3 ${resources})
  kk_add_test(scarce_after_fork 1 ${resources} -kk_threads 3 -fork)
  kk_add_test(scarce_dynamic 1 ${spinning} OMP_DYNAMIC=true ${resources})
  kk_add_test(scarce_affinity 1 ${unstated} ${one_core} ${resources} -expect_threads 1)
  # A quota of 1.5 cores on the parent of the process's cgroup, in both versions of the interface.
  set(mock ${CMAKE_CURRENT_BINARY_DIR}/cgroup)
  file(WRITE ${mock}2/proc/self/cgroup "0::/job/step\n")
  file(WRITE ${mock}2/sys/fs/cgroup/job/step/cpu.max "max 100000\n")
  file(WRITE ${mock}2/sys/fs/cgroup/job/cpu.max "150000 100000\n")
  file(WRITE ${mock}1/proc/self/cgroup "5:memory:/job\n4:cpu,cpuacct:/job/step\n")
  file(WRITE ${mock}1/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us "150000\n")
  file(WRITE ${mock}1/sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us "100000\n")
  foreach(version 1 2)
    kk_add_test(scarce_quota_${version} 1 ${unstated} ${resources} -kk_cgroup_root cgroup${version} -expect_threads 1)
  endforeach()
  kk_add_test(scarce_quota_capped 1 ${spinning} ${resources} -kk_thread_threshold -1 -kk_cgroup_root cgroup2
              -expect_threads 1)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  if(cores GREATER 1 AND cores LESS_EQUAL 16)
    kk_add_test(scarce_rank_per_core ${cores} ${unstated} ${resources} -expect_threads 1)
    if(TEST scarce_rank_per_core)
      set_property(TEST scarce_rank_per_core APPEND PROPERTY ENVIRONMENT OMPI_MCA_hwloc_base_binding_policy=none
                   PRTE_MCA_hwloc_default_binding_policy=none)
    endif()
  endif()
endif()

if(NOT BUILD_SHARED_LIBS)
  return()
endif()
add_executable(unmodified petsc/unmodified.c)
target_link_libraries(unmodified kk::petsc ${CMAKE_DL_LIBS})
add_executable(other_petsc petsc/other_petsc.c)
target_link_libraries(other_petsc ${CMAKE_DL_LIBS})
set_target_properties(other_petsc PROPERTIES ENABLE_EXPORTS ON)
kk_add_test(loading 1 ${CMAKE_CURRENT_SOURCE_DIR}/petsc/loading.sh $<TARGET_FILE:petsckk> $<TARGET_FILE:unmodified>
            $<TARGET_FILE:other_petsc>)

# PETSc's own programs, where their sources came with it.
pkg_get_variable(prefix ${petsc_module} prefix)
find_path(KK_PETSC_SOURCES src/ksp/ksp/tutorials/ex2.c PATHS ${PETSC_DIR} ${prefix}/share/petsc/examples NO_DEFAULT_PATH
          DOC "The folder that holds PETSc's src/, for the conformance test")
if(NOT KK_PETSC_SOURCES OR NOT MPIEXEC_EXECUTABLE)
  return()
endif()
list(JOIN PETSC_LIBRARY_DIRS : rpath)
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
string(JOIN " " flags ${PETSC_CFLAGS} ${mpi_flags} ${PETSC_LDFLAGS} ${MPI_C_LIBRARIES} -Wl,-rpath,${rpath} -lm)
string(JOIN "\n" arguments --sources=${KK_PETSC_SOURCES} --plugin=$<TARGET_FILE:petsckk> --cc=${CMAKE_C_COMPILER}
       --flags=${flags} --mpiexec=${MPIEXEC_EXECUTABLE} --work=${CMAKE_CURRENT_BINARY_DIR}/conformance)
file(GENERATE OUTPUT conformance.args CONTENT "${arguments}")
# In single precision the printed residuals are rounding errors, and so do not agree.
if(EXISTS "${KK_TEST_DATA}/conformance.tsv" AND NOT KK_SINGLE)
  kk_add_test(conformance 1 ${CMAKE_CURRENT_SOURCE_DIR}/conformance/compare.py ${KK_TEST_DATA}/conformance.tsv
              @conformance.args --least-served 35)
endif()
