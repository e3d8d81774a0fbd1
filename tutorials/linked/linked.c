/* A program that links petsckk, and so needs no -dll_append and can choose our types in its source. It takes one
   implicit step of the heat equation on a rod. CMakeLists.txt and Makefile here show two ways to build it. */
// test: 1
// test: 2 -pc_kkgs2_inner_sweeps 1

#include <petsckk.h>

static PetscErrorCode Assemble(PetscInt n, Mat *A)
{
  PetscInt first, last;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, n, n));
  PetscCall(MatSetType(*A, MATKKCSR));
  PetscCall(MatSetUp(*A));
  PetscCall(MatGetOwnershipRange(*A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    const PetscInt columns[] = {i - 1, i, i + 1 < n ? i + 1 : -1};
    PetscCall(MatSetValues(*A, 1, &i, 3, columns, (PetscScalar[]){-10, 21, -10}, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Mat        A;
  Vec        x, b;
  KSP        ksp;
  PC         pc;
  PetscReal  error;
  PetscInt64 applications;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscKKInitializePackage());
  PetscCall(Assemble(10000, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCKKGS2));
  PetscCall(PCKKGS2SetInnerSweeps(pc, 2));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));

  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_GS2, &applications));
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "error %.1e after %d applications of kkgs2\n", (double)error, (int)applications));
  PetscCheck(error < 1e-2 && applications > 0, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "The solution should be all ones");

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
