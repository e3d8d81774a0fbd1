/* Solves -div(k grad u) = 1 in the unit cube, with u = 0 on the boundary. This is a plain PETSc program, which knows
   nothing of petsckk. Compare

     ./poisson -grid 100 -pc_type sor
     ./poisson -grid 100 -pc_type kkgs2 -mat_type kkcsr -dll_append libpetsckk.so */
// test: 1 -pc_type kkgs2 -mat_type kkcsr => Gauss-Seidel
// test: 2 -pc_type kkgs2 -dm_mat_type kkcsr => Gauss-Seidel

#include "report.h"
#include <petscdmda.h>

/* The conductivity, between 1/e and e. */
static PetscReal Conductivity(PetscReal x, PetscReal y, PetscReal z)
{
  return PetscExpReal(PetscSinReal(9 * x + 4 * y) * PetscCosReal(7 * z - 5 * y));
}

/* One row of the 7-point scheme, times h^2. The unknowns are the n^3 interior points. */
static PetscErrorCode SetRow(Mat A, PetscInt n, PetscInt i, PetscInt j, PetscInt k)
{
  const PetscInt  steps[6][3] = {{-1, 0, 0}, {1, 0, 0}, {0, -1, 0}, {0, 1, 0}, {0, 0, -1}, {0, 0, 1}};
  const PetscReal half        = 1 / (PetscReal)(2 * n + 2);
  MatStencil      columns[7]  = {{.i = i, .j = j, .k = k}};
  PetscScalar     values[7]   = {0};
  PetscInt        count       = 1;

  PetscFunctionBeginUser;
  for (int face = 0; face < 6; face++) {
    const MatStencil to           = {.i = i + steps[face][0], .j = j + steps[face][1], .k = k + steps[face][2]};
    const PetscReal  conductivity = Conductivity(half * (PetscReal)(i + to.i + 2), half * (PetscReal)(j + to.j + 2),
                                                 half * (PetscReal)(k + to.k + 2));
    values[0] += conductivity;
    if (PetscMin(to.i, PetscMin(to.j, to.k)) < 0 || PetscMax(to.i, PetscMax(to.j, to.k)) >= n) continue;
    columns[count]  = to;
    values[count++] = -conductivity;
  }
  PetscCall(MatSetValuesStencil(A, 1, columns, count, columns, values, INSERT_VALUES));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt      n = 24;
  DM            grid;
  DMDALocalInfo part;
  Mat           A;
  Vec           b, u;
  KSP           ksp;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "Diffusion in a cube. -grid n sets the points along an edge.\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-grid", &n, NULL));
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, n,
                         n, n, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));

  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(DMDAGetLocalInfo(grid, &part));
  for (PetscInt k = part.zs; k < part.zs + part.zm; k++)
    for (PetscInt j = part.ys; j < part.ys + part.ym; j++)
      for (PetscInt i = part.xs; i < part.xs + part.xm; i++) PetscCall(SetRow(A, n, i, j, k));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &u, &b));
  PetscCall(VecSet(b, 1 / PetscSqr((PetscReal)(n + 1))));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(SolveAndReport(ksp, b, u));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
