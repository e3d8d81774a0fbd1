/* An elastic cube, clamped on one face, sags under its own weight. Trilinear elements, solved by conjugate gradients
   with algebraic multigrid. A plain PETSc program: compare

     ./elasticity -grid 40
     petsckk-run ./elasticity -grid 40 -ksp_type kkcg -mg_levels_ksp_type kksmooth */
// test: 1
// test: 2 -mg_levels_ksp_type kksmooth => Gauss-Seidel

#include "report.h"
#include <petscdmda.h>

/* The derivative along an axis of the shape function of a corner, at a Gauss point of the unit cube. The bits of
   corner and point are their coordinates. */
static PetscReal Derivative(int corner, int axis, int point)
{
  const PetscReal offset = 1 / PetscSqrtReal(12);
  PetscReal       value  = corner >> axis & 1 ? 1 : -1;

  for (int d = 0; d < 3; d++)
    if (d != axis) value *= (PetscReal)0.5 + ((corner ^ point) >> d & 1 ? -offset : offset);
  return value;
}

/* The stiffness matrix of a cube with edge h, for the Lamé constants lambda = 1.5 and mu = 1. */
static void Stiffness(PetscReal h, PetscScalar K[24][24])
{
  for (int row = 0; row < 24; row++)
    for (int column = 0; column < 24; column++) {
      const int a = row / 3, i = row % 3, b = column / 3, j = column % 3;
      PetscReal sum = 0;
      for (int q = 0; q < 8; q++) {
        sum += (PetscReal)1.5 * Derivative(a, i, q) * Derivative(b, j, q) + Derivative(a, j, q) * Derivative(b, i, q);
        for (int d = 0; d < 3 && i == j; d++) sum += Derivative(a, d, q) * Derivative(b, d, q);
      }
      K[row][column] = sum * h / 8;
    }
}

/* Adds the element whose first corner is (i, j, k). Nodes with i = 0 are clamped: they keep only their diagonal. */
static PetscErrorCode AddElement(Mat A, const PetscScalar *K, PetscInt i, PetscInt j, PetscInt k)
{
  MatStencil  corners[8];
  PetscScalar values[24 * 24];

  PetscFunctionBeginUser;
  for (int c = 0; c < 8; c++) corners[c] = (MatStencil){.i = i + (c & 1), .j = j + (c >> 1 & 1), .k = k + (c >> 2)};
  for (int p = 0; p < 24 * 24; p++) {
    const int row = p / 24, column = p % 24;
    values[p] = row != column && (corners[row / 3].i == 0 || corners[column / 3].i == 0) ? 0 : K[p];
  }
  PetscCall(MatSetValuesBlockedStencil(A, 8, corners, 8, corners, values, ADD_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode Assemble(DM grid, Mat A, Vec b)
{
  DMDALocalInfo   part;
  PetscScalar     K[24][24];
  PetscScalar ****load;
  Vec             coordinates;
  MatNullSpace    rigid_motions;

  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &part));
  const PetscInt  last = part.mx - 1;
  const PetscReal h    = 1 / (PetscReal)last;

  Stiffness(h, K);
  PetscCall(DMDAVecGetArrayDOF(grid, b, &load));
  for (PetscInt k = part.zs; k < part.zs + part.zm; k++)
    for (PetscInt j = part.ys; j < part.ys + part.ym; j++)
      for (PetscInt i = part.xs; i < part.xs + part.xm; i++) {
        if (i < last && j < last && k < last) PetscCall(AddElement(A, &K[0][0], i, j, k));
        if (i > 0)
          load[k][j][i][2] = -h * h * h / (PetscReal)((i % last ? 1 : 2) * (j % last ? 1 : 2) * (k % last ? 1 : 2));
      }
  PetscCall(DMDAVecRestoreArrayDOF(grid, b, &load));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetOption(A, MAT_SPD, PETSC_TRUE));

  /* Multigrid needs the motions that cost no energy. */
  PetscCall(DMDASetUniformCoordinates(grid, 0, 1, 0, 1, 0, 1));
  PetscCall(DMGetCoordinates(grid, &coordinates));
  PetscCall(MatNullSpaceCreateRigidBody(coordinates, &rigid_motions));
  PetscCall(MatSetNearNullSpace(A, rigid_motions));
  PetscCall(MatNullSpaceDestroy(&rigid_motions));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt  n = 12;
  PetscReal sag;
  DM        grid;
  Mat       A;
  Vec       b, u;
  KSP       ksp;
  PC        pc;

  PetscCall(PetscInitialize(&argc, &argv, NULL, "An elastic cube. -grid n sets the nodes along an edge.\n"));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-grid", &n, NULL));
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, n, n,
                         n, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 3, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(DMCreateGlobalVector(grid, &b));
  PetscCall(VecDuplicate(b, &u));
  PetscCall(Assemble(grid, A, b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(SolveAndReport(ksp, b, u));
  PetscCall(VecStrideNorm(u, 2, NORM_INFINITY, &sag));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The free face sags by %.4f.\n", (double)sag));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
