/* The last step of the linear tutorials. */
#ifndef TUTORIALS_REPORT_H
#define TUTORIALS_REPORT_H

#include <petscksp.h>
#include <petsctime.h>

/* Solves A x = b as the options say, and prints the iterations, the true residual and the times. It is an error if the
   true residual misses the tolerance. */
static PetscErrorCode SolveAndReport(KSP ksp, Vec b, Vec x)
{
  PetscReal      tolerance = PetscDefined(USE_REAL_SINGLE) ? (PetscReal)1e-3 : (PetscReal)1e-8, size, error;
  PetscLogDouble start, ready, done;
  PetscInt       iterations;
  Mat            A;
  Vec            r;

  PetscFunctionBeginUser;
  PetscCall(KSPSetTolerances(ksp, tolerance, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(VecNorm(b, NORM_2, &size));

  PetscCall(PetscTime(&start));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPSetUpOnBlocks(ksp));
  PetscCall(PetscBarrier((PetscObject)ksp));
  PetscCall(PetscTime(&ready));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(PetscTime(&done));

  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &error));
  PetscCall(VecDestroy(&r));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPGetTolerances(ksp, &tolerance, NULL, NULL, NULL));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "%" PetscInt_FMT " iterations, true residual %.2e, set-up %.4f s, solve %.4f s\n", iterations,
                        (double)(error / size), ready - start, done - ready));
  PetscCheck(error <= 2 * tolerance * size, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
             "The solve missed its tolerance");
  PetscFunctionReturn(0);
}

#endif
