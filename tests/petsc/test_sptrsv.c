/* Solves with a triangle of a Mat. PETSc multiplies each solution by a copy of that triangle. */
// test: 1
// test: 1 -kk_thread_threshold 0 -kk_threads 3
// test: 2
#include "harness.h"

#define ROUNDING (500 * PETSC_MACHINE_EPSILON)

typedef struct {
  PetscKKUplo      uplo;
  PetscKKTranspose op;
  PetscKKDiag      diag;
} Flags;

/* Expects op(T) x = b. */
static PetscErrorCode ExpectSolution(Mat A, Flags f, Vec b, Vec x)
{
  PetscInt n;
  Mat      T;
  Vec      product;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatCreateSeqBAIJ(PETSC_COMM_SELF, 1, n, n, 30, NULL, &T));
  for (PetscInt i = 0; i < n; i++) {
    const PetscInt    *col;
    const PetscScalar *val;
    PetscInt           length;
    PetscCall(MatGetRow(A, i, &length, &col, &val));
    for (PetscInt p = 0; p < length; p++) {
      const PetscScalar value = f.op == PETSCKK_CONJUGATE_TRANSPOSE ? PetscConj(val[p]) : val[p];
      if (f.uplo == PETSCKK_LOWER ? col[p] <= i : col[p] >= i)
        PetscCall(MatSetValue(T, i, col[p], value, INSERT_VALUES));
    }
    PetscCall(MatRestoreRow(A, i, &length, &col, &val));
    if (f.diag == PETSCKK_UNIT) PetscCall(MatSetValue(T, i, i, 1, INSERT_VALUES));
  }
  PetscCall(TestAssemble(T));
  PetscCall(VecDuplicate(b, &product));
  PetscCall(f.op == PETSCKK_NO_TRANSPOSE ? MatMult(T, x, product) : MatMultTranspose(T, x, product));
  PetscCall(TestVecClose("op(T) x", product, b, ROUNDING));
  PetscCall(VecDestroy(&product));
  PetscCall(MatDestroy(&T));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveBlock(Mat A, Flags f, PetscBool in_place)
{
  PetscInt n;
  Mat      B, X;
  Vec      b, x;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &n, NULL));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, n, 3, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, in_place ? MAT_COPY_VALUES : MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(MatAIJKKSptrsm(A, f.uplo, f.op, f.diag, in_place ? X : B, X));
  PetscCall(MatDenseGetColumnVecRead(B, 2, &b));
  PetscCall(MatDenseGetColumnVecRead(X, 2, &x));
  PetscCall(ExpectSolution(A, f, b, x));
  PetscCall(MatDenseRestoreColumnVecRead(X, 2, &x));
  PetscCall(MatDenseRestoreColumnVecRead(B, 2, &b));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(0);
}

static PetscErrorCode EveryVariant(Mat A, Vec b, Vec x)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 24; k++) {
    const Flags     f        = {(PetscKKUplo)(k % 2), (PetscKKTranspose)(k / 4 % 3), (PetscKKDiag)(k / 2 % 2)};
    const PetscBool in_place = (PetscBool)(k >= 12);
    for (int analysed = 0; analysed < 2; analysed++) {
      PetscCall(in_place ? VecCopy(b, x) : VecSet(x, NAN));
      PetscCall((analysed ? MatAIJKKSptrsv : MatAIJKKTrsv)(A, f.uplo, f.op, f.diag, in_place ? x : b, x));
      PetscCall(ExpectSolution(A, f, b, x));
    }
    PetscCall(SolveBlock(A, f, in_place));
  }
  PetscFunctionReturn(0);
}

/* New values need no analysis, and a new pattern needs one for each of the four triangles. */
static PetscErrorCode Changes(PetscBool ours)
{
  PetscInt64 before, after;
  Mat        A;
  Vec        b, x;

  PetscFunctionBeginUser;
  PetscCall(TestMatRandom(PETSC_COMM_SELF, 300, 300, 6, 40, PETSC_TRUE, 1, ours, &A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(TestVecRandom(b, 2));
  for (int step = 0; step < 3; step++) {
    PetscCall(MatScale(A, 0.3));
    if (step == 2) PetscCall(MatSetValue(A, 299, 0, 0.5, INSERT_VALUES));
    PetscCall(TestAssemble(A));
    PetscCall(PetscKKGetCallCount(PETSCKK_OP_ANALYSE, &before));
    PetscCall(EveryVariant(A, b, x));
    PetscCall(PetscKKGetCallCount(PETSCKK_OP_ANALYSE, &after));
    Expect(after - before == (step == 1 ? 0 : 4), "step %d took %d analyses", step, (int)(after - before));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* The user's arrays change with no notice to PETSc. */
static PetscErrorCode UsersArrays(void)
{
  const Flags f            = {PETSCKK_LOWER, PETSCKK_NO_TRANSPOSE, PETSCKK_NON_UNIT};
  PetscScalar val[]        = {2, 1, 2};
  PetscInt    starts[2][3] = {{0, 1, 3}, {0, 1, 2}}, col[] = {0, 0, 1};
  Mat         A, holed;
  Vec         b, x, longer;

  PetscFunctionBeginUser;
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 2, 2, starts[0], col, val, &A));
  PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 2, 2, starts[1], col, val, &holed));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, 3, &longer));
  PetscCall(TestVecRandom(b, 3));
  for (int round = 0; round < 2; round++) {
    val[2] = 4 + (PetscReal)round;
    PetscCall(MatAIJKKSptrsv(A, f.uplo, f.op, f.diag, b, x));
    val[2] = 0;
    ExpectError(MatAIJKKSptrsv(A, f.uplo, f.op, f.diag, b, x), PETSC_ERR_MAT_LU_ZRPVT);
    ExpectError(MatAIJKKTrsv(A, f.uplo, f.op, f.diag, b, x), PETSC_ERR_MAT_LU_ZRPVT);
    ExpectError(MatAIJKKSptrsv(holed, f.uplo, f.op, f.diag, b, x), PETSC_ERR_ARG_WRONGSTATE);
    ExpectError(MatAIJKKTrsv(holed, f.uplo, f.op, f.diag, b, x), PETSC_ERR_ARG_WRONGSTATE);
    val[2] = 4 + (PetscReal)round;
    PetscCall(ExpectSolution(A, f, b, x));
  }
  ExpectError(MatAIJKKSptrsv(A, f.uplo, f.op, f.diag, longer, x), PETSC_ERR_ARG_SIZ);
  ExpectError(MatAIJKKSptrsv(A, (PetscKKUplo)2, f.op, f.diag, b, x), PETSC_ERR_ARG_OUTOFRANGE);
  ExpectError(MatAIJKKSptrsm(A, f.uplo, f.op, f.diag, A, A), PETSC_ERR_ARG_WRONG);
  PetscCall(VecDestroy(&longer));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&holed));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Parallel(void)
{
  Mat A, block;
  Vec b, x;

  PetscFunctionBeginUser;
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, 101, 101, 3, 10, PETSC_TRUE, 1, PETSC_TRUE, &A));
  PetscCall(MatScale(A, 0.3));
  PetscCall(MatGetDiagonalBlock(A, &block));
  PetscCall(MatCreateVecs(block, &x, &b));
  PetscCall(TestVecRandom(b, 2));
  ExpectError(MatAIJKKSptrsv(A, PETSCKK_LOWER, PETSCKK_NO_TRANSPOSE, PETSCKK_UNIT, b, x), PETSC_ERR_SUP);
  PetscCall(EveryVariant(block, b, x));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  if (ranks > 1) return Parallel();
  PetscCall(Changes(PETSC_FALSE));
  PetscCall(Changes(PETSC_TRUE));
  PetscCall(UsersArrays());
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
