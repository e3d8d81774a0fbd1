/* The two lowest modes of a square membrane, by SLEPc, checked against their closed form. A plain SLEPc program.
   The switch speeds up its multiplies, and its spectral transformation takes our preconditioners:

     petsckk-run ./membrane -grid 300 -eps_type lobpcg -st_pc_type kkgs2 */
// test: 1
// test: 1 -eps_type lobpcg -st_pc_type kkgs2 => Gauss-Seidel
// test: 2 -eps_type gd -st_pc_type kkgs2 => Gauss-Seidel

#include "laplacian.h"
#include <slepceps.h>

/* The eigenvalue of the second difference whose mode has k half waves. */
static PetscReal Exact(PetscInt n, PetscInt k)
{
  return PetscSqr(2 * (PetscReal)(n + 1) * PetscSinReal((PetscReal)k * PETSC_PI / (PetscReal)(2 * n + 2)));
}

int main(int argc, char **argv)
{
  PetscInt n = 40;
  Mat      A;
  EPS      eps;

  PetscCall(SlepcInitialize(&argc, &argv, NULL, "Modes of a membrane. -grid n sets the points along an edge.\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-grid", &n, NULL));
  PetscCall(CreateLaplacian(n, &A));

  PetscCall(EPSCreate(PETSC_COMM_WORLD, &eps));
  PetscCall(EPSSetOperators(eps, A, NULL));
  PetscCall(EPSSetProblemType(eps, EPS_HEP));
  PetscCall(EPSSetWhichEigenpairs(eps, EPS_SMALLEST_REAL));
  PetscCall(EPSSetDimensions(eps, 2, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(EPSSetFromOptions(eps));
  PetscCall(EPSSolve(eps));

  for (PetscInt k = 0; k < 2; k++) {
    const PetscReal exact = Exact(n, 1) + Exact(n, k + 1);
    PetscScalar     value;
    PetscCall(EPSGetEigenvalue(eps, k, &value, NULL));
    PetscCall(
        PetscPrintf(PETSC_COMM_WORLD, "eigenvalue %.8f, exact %.8f\n", (double)PetscRealPart(value), (double)exact));
    PetscCheck(PetscAbsScalar(value - exact) < 1e-4 * exact, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
               "Wrong eigenvalue");
  }
  PetscCall(EPSDestroy(&eps));
  PetscCall(MatDestroy(&A));
  PetscCall(SlepcFinalize());
  return 0;
}
