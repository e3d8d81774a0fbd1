/* trmm, trsm and trtri on dense matrices, against MatMatMult() with the triangle written out. */
// test: 1
// test: 3
#include "harness.h"
#include <petsc/private/petscimpl.h>
#include <stdbool.h>

typedef struct {
  PetscKKSide      side;
  PetscKKUplo      uplo;
  PetscKKTranspose op;
  PetscKKDiag      diag;
} Flags;

/* Random entries, and a leading dimension beyond the rows. */
static PetscErrorCode Random(MPI_Comm comm, PetscInt local_rows, PetscInt columns, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, local_rows, PETSC_DECIDE, PETSC_DETERMINE, columns));
  PetscCall(MatSetType(*A, MATDENSE));
  PetscCall(MatDenseSetLDA(*A, local_rows + 2));
  PetscCall(MatSetUp(*A));
  PetscCall(MatSetRandom(*A, NULL));
  PetscFunctionReturn(0);
}

/* A holds a triangle among NaN, and T is op(A) in full. */
static PetscErrorCode Triangle(Flags f, PetscInt n, Mat *A, Mat *T)
{
  PetscFunctionBeginUser;
  PetscCall(Random(PETSC_COMM_SELF, n, n, A));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, n, n, NULL, T));
  for (PetscInt e = 0; e < n * n; e++) {
    const PetscInt i = e % n, j = e / n;
    const bool     used = i == j ? f.diag == PETSCKK_NON_UNIT : (i > j) == (f.uplo == PETSCKK_LOWER);
    PetscScalar    value;
    PetscCall(MatGetValues(*A, 1, &i, 1, &j, &value));
    value = !used ? i == j : i == j ? 2 + value : value / (PetscReal)n;
    PetscCall(MatSetValue(*A, i, j, used ? value : (PetscReal)NAN, INSERT_VALUES));
    if (f.op == PETSCKK_CONJUGATE_TRANSPOSE) value = PetscConj(value);
    PetscCall(MatSetValue(*T, f.op ? j : i, f.op ? i : j, value, INSERT_VALUES));
    PetscCall(TestAssemble(*A));
  }
  PetscCall(TestAssemble(*T));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectEqual(const char what[], Mat got, Mat want)
{
  const PetscScalar *g, *w;
  PetscInt           m, n, ldg, ldw;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(want, &m, &n));
  PetscCall(MatDenseGetLDA(got, &ldg));
  PetscCall(MatDenseGetLDA(want, &ldw));
  PetscCall(MatDenseGetArrayRead(got, &g));
  PetscCall(MatDenseGetArrayRead(want, &w));
  for (PetscInt e = 0; e < m * n; e++)
    Expect(PetscAbsScalar(g[e % m + e / m * ldg] - w[e % m + e / m * ldw]) < 1000 * PETSC_MACHINE_EPSILON,
           "%s is wrong at entry %" PetscInt_FMT, what, e);
  PetscCall(MatDenseRestoreArrayRead(want, &w));
  PetscCall(MatDenseRestoreArrayRead(got, &g));
  PetscFunctionReturn(0);
}

/* The product, then the solve that undoes it, then the product again as a solve with the inverse. */
static PetscErrorCode RoundTrip(Flags f, PetscInt order, MatType a_type, MatType b_type)
{
  const PetscScalar alpha = PetscSqrtScalar((PetscScalar)(PetscDefined(USE_COMPLEX) ? -2 : 2)) + 1;
  const bool        left  = f.side == PETSCKK_LEFT;
  Mat               A, T, B, local, original, product;
  PetscObjectState  before, after;
  PetscMPIInt       rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(Triangle(f, order, &A, &T));
  PetscCall(Random(left ? PETSC_COMM_SELF : PETSC_COMM_WORLD, left ? order : rank == 1 ? 0 : 11, left ? 5 : order, &B));
  PetscCall(MatDenseGetLocalMatrix(B, &local));
  PetscCall(MatDuplicate(local, MAT_COPY_VALUES, &original));
  PetscCall(MatMatMult(left ? T : original, left ? original : T, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
  PetscCall(MatScale(product, alpha));
  PetscCall(MatConvert(A, a_type, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatConvert(B, b_type, MAT_INPLACE_MATRIX, &B));

  PetscCall(PetscObjectStateGet((PetscObject)B, &before));
  PetscCall(MatDenseKKTrmm(A, f.side, f.uplo, f.op, f.diag, alpha, B));
  PetscCall(PetscObjectStateGet((PetscObject)B, &after));
  Expect(after > before, "B's state did not rise");
  PetscCall(ExpectEqual("trmm", B, product));
  PetscCall(MatDenseKKTrsm(A, f.side, f.uplo, f.op, f.diag, 1 / alpha, B));
  PetscCall(ExpectEqual("trsm", B, original));
  PetscCall(MatDenseKKTrtri(A, f.uplo, f.diag));
  PetscCall(MatDenseKKTrsm(A, f.side, f.uplo, f.op, f.diag, alpha, B));
  PetscCall(ExpectEqual("trtri", B, product));
  Mat all[] = {A, T, B, original, product};
  for (int k = 0; k < 5; k++) PetscCall(MatDestroy(&all[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(Mat A, PetscKKSide side, Mat B)
{
  return MatDenseKKTrsm(A, side, PETSCKK_LOWER, PETSCKK_NO_TRANSPOSE, PETSCKK_NON_UNIT, 1, B);
}

static PetscErrorCode Refusals(MatType type)
{
  Mat         A, B, original, sparse, parallel;
  PetscMPIInt ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(Random(PETSC_COMM_SELF, 4, 4, &A));
  PetscCall(Random(PETSC_COMM_SELF, 4, 3, &original));
  PetscCall(Random(PETSC_COMM_WORLD, 4, 4, &parallel));
  PetscCall(MatConvert(original, type, MAT_INITIAL_MATRIX, &B));
  PetscCall(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &sparse));
  ExpectMessage(Solve(A, PETSCKK_LEFT, NULL), PETSC_ERR_ARG_NULL, "B is NULL");
  ExpectMessage(Solve(A, PETSCKK_LEFT, A), PETSC_ERR_ARG_IDN, "different");
  ExpectMessage(Solve(A, PETSCKK_RIGHT, B), PETSC_ERR_ARG_SIZ, "B has 3 columns");
  ExpectMessage(Solve(B, PETSCKK_LEFT, A), PETSC_ERR_ARG_SIZ, "square");
  ExpectMessage(Solve(sparse, PETSCKK_LEFT, B), PETSC_ERR_ARG_WRONG, "A has the type seqaij");
  ExpectMessage(Solve(A, (PetscKKSide)7, B), PETSC_ERR_ARG_WRONG, "side is 7");
  if (ranks > 1) ExpectMessage(Solve(A, PETSCKK_LEFT, parallel), PETSC_ERR_SUP, "B is spread");
  PetscCall(MatSetValue(A, 2, 2, 0, INSERT_VALUES));
  ExpectMessage(Solve(A, PETSCKK_LEFT, B), PETSC_ERR_ARG_WRONGSTATE, "MatAssemblyBegin");
  PetscCall(TestAssemble(A));
  ExpectMessage(Solve(A, PETSCKK_LEFT, B), PETSC_ERR_MAT_LU_ZRPVT, "(2, 2)");
  ExpectMessage(MatDenseKKTrtri(A, PETSCKK_UPPER, PETSCKK_NON_UNIT), PETSC_ERR_MAT_LU_ZRPVT, "(2, 2)");
  PetscCall(ExpectEqual("B after the errors", B, original));
  Mat all[] = {A, B, original, sparse, parallel};
  for (int k = 0; k < 5; k++) PetscCall(MatDestroy(&all[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  const MatType  types[] = {MATDENSE, MATDENSECUDA};
  PetscKKBackend backend;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetBackend(&backend, NULL));
  const int places = backend == PETSCKK_BACKEND_CUDA ? 2 : 1;
  for (int k = 0; k < 24 * places * places; k++) {
    const Flags f = {(PetscKKSide)(k % 2), (PetscKKUplo)(k / 2 % 2), (PetscKKTranspose)(k / 4 % 3),
                     (PetscKKDiag)(k / 12 % 2)};
    PetscCall(RoundTrip(f, k % 5 ? 1 + k % 24 : 70, types[k / 24 % 2], types[k / 48]));
  }
  PetscCall(TestServed(PETSCKK_OP_DENSE));
  for (int k = 0; k < places; k++) PetscCall(Refusals(types[k]));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
