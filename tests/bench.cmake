# The benchmark checks each result, so a tiny run of it is a test. No time is asserted.
if(KK_PETSC)
  set(bench_run $<TARGET_FILE:petsckk-bench> -seconds 0 -rehearse 0 -pin 0 -kk_backend $<IF:$<BOOL:${KK_OPENMP}>,openmp,serial>)
  kk_add_test(bench_operators 1 ${bench_run} -scale 1e-4 -suites mult,transpose,block,gs2,mcgs
              -operators var7,var27,block81,cloud,var5,anisotropic,convective,zeros,powerlaw,arrow,arrow_first,arrow_middle,permuted)
  kk_add_test(bench_ranks 2 ${bench_run} -scale 1e-4 -suites mult,transpose,block,gs2,mcgs,small
              -operators block81,convective)
  if(KK_OPENMP)
    kk_add_test(bench_scarce 1 ${bench_run} -scale 2e-3 -suites scarce -operators var7 -kk_backend openmp)
  endif()
  if(KK_TEST_DATA)
    # PETSc's ex12 and ex17 have these numbers of unknowns on this mesh.
    kk_add_test(bench_elements 1 ${bench_run} -scale 0.3 -operators p2,elasticity
                -mesh ${KK_TEST_DATA}/meshes/nested_cubes.msh)
    set_tests_properties(bench_elements PROPERTIES
                         PASS_REGULAR_EXPRESSION "p2: 345183 rows.*elasticity: 125901 rows.*Every result was right")
  endif()
endif()
