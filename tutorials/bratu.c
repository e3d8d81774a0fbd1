/* Newton's method on Bratu's problem, -laplace u = 6 exp(u) in the unit square, with u = 0 on the boundary. Like many
   applications, this plain PETSc program sets ILU in its source, where no option can change it. The switch still moves
   the factorization and its solves to our kernels:

     petsckk-run ./bratu -grid 300 -snes_monitor -kk_view */
// test: 1 => solve
// test: 2 => solve

#include <petscdmda.h>
#include <petscsnes.h>

/* 6 h^2. The unknowns are the interior points. */
static PetscReal Source(const DMDALocalInfo *part)
{
  return 6 / PetscSqr((PetscReal)(part->mx + 1));
}

/* The ghost points beyond the boundary hold zero. */
static PetscErrorCode Residual(DMDALocalInfo *part, void *solution, void *residual, void *context PETSC_UNUSED)
{
  PetscScalar **u = solution, **f = residual;

  PetscFunctionBeginUser;
  for (PetscInt j = part->ys; j < part->ys + part->ym; j++)
    for (PetscInt i = part->xs; i < part->xs + part->xm; i++)
      f[j][i] =
          4 * u[j][i] - u[j][i - 1] - u[j][i + 1] - u[j - 1][i] - u[j + 1][i] - Source(part) * PetscExpScalar(u[j][i]);
  PetscFunctionReturn(0);
}

/* Each Newton step brings new values on the same pattern, so petsckk analyses that pattern once. */
static PetscErrorCode Jacobian(DMDALocalInfo *part, void *solution, Mat J PETSC_UNUSED, Mat P,
                               void *context PETSC_UNUSED)
{
  PetscScalar **u = solution;

  PetscFunctionBeginUser;
  for (PetscInt j = part->ys; j < part->ys + part->ym; j++)
    for (PetscInt i = part->xs; i < part->xs + part->xm; i++) {
      const MatStencil points[] = {
          {.i = i, .j = j}, {.i = i - 1, .j = j}, {.i = i + 1, .j = j}, {.i = i, .j = j - 1}, {.i = i, .j = j + 1}};
      const PetscScalar values[] = {4 - Source(part) * PetscExpScalar(u[j][i]), -1, -1, -1, -1};
      for (int p = 0; p < 5; p++)
        if (PetscMin(points[p].i, points[p].j) >= 0 && PetscMax(points[p].i, points[p].j) < part->mx)
          PetscCall(MatSetValuesStencil(P, 1, points, 1, &points[p], &values[p], INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(P, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt    n = 63, steps;
  PetscMPIInt ranks;
  PetscReal   peak;
  DM          grid;
  Vec         u;
  SNES        snes;
  KSP         ksp;
  PC          pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "Bratu's problem. -grid n sets the points along an edge.\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-grid", &n, NULL));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED, DMDA_STENCIL_STAR, n, n,
                         PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMDASNESSetFunctionLocal(grid, INSERT_VALUES, Residual, NULL));
  PetscCall(DMDASNESSetJacobianLocal(grid, Jacobian, NULL));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, grid));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  /* Block Jacobi uses ILU on each rank. */
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(PCSetType(pc, ranks == 1 ? PCILU : PCBJACOBI));

  PetscCall(DMCreateGlobalVector(grid, &u));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(VecNorm(u, NORM_INFINITY, &peak));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " Newton steps, peak %.5f\n", steps, (double)peak));
  PetscCheck(PetscAbsReal(peak - (PetscReal)0.7971) < 1e-3 + 2 / PetscSqr((double)n), PETSC_COMM_WORLD,
             PETSC_ERR_NOT_CONVERGED, "The peak should tend to 0.7971");

  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
