/* Waves in a lossy medium: -laplace u - k^2 (1 + i/2) u = 1 in the unit square. The matrix is complex symmetric and not
   Hermitian, so the solver is GMRES. A plain PETSc program, for a complex PETSc:

     petsckk-run ./helmholtz -grid 300 -wavenumber 30 -pc_type kkgs2 */
// test: 1 -pc_type kkgs2 => Gauss-Seidel
// test: 2 -pc_type bjacobi -sub_pc_type ilu => solve

#include "laplacian.h"
#include "report.h"
#include <petscksp.h>

int main(int argc, char **argv)
{
  PetscInt  n          = 48;
  PetscReal wavenumber = 10;
  Mat       A;
  Vec       b, u;
  KSP       ksp;

  if (!PetscDefined(USE_COMPLEX)) {
    puts("This tutorial needs a PETSc with complex scalars.");
    return 125;
  }
  PetscCall(PetscInitialize(&argc, &argv, NULL, "Damped waves. Options: -grid n, -wavenumber k.\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-grid", &n, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-wavenumber", &wavenumber, NULL));
  PetscCall(CreateLaplacian(n, &A));
  PetscCall(MatShift(A, (PetscScalar)(-wavenumber * wavenumber * PetscCMPLX(1, 0.5))));
  PetscCall(MatCreateVecs(A, &u, &b));
  PetscCall(VecSet(b, 1));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPGMRES));
  PetscCall(SolveAndReport(ksp, b, u));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
