/* Small inputs that other libraries have got wrong, alone and tiled down the diagonal of a large matrix. */
// test: 1
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 3
// test: 1 -kk_pack_after 0 -kk_isa baseline
#include "harness.h"

#define NO        ((PetscScalar)12345) /* an entry that is not stored */
#define INF       ((PetscScalar)INFINITY)
#define ROWS(...) ((const PetscScalar[]){__VA_ARGS__})

static PetscInt Tiles;

static PetscErrorCode Tile(PetscInt m, PetscInt n, const PetscScalar a[], Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, A));
  PetscCall(MatSetSizes(*A, Tiles * m, Tiles * n, Tiles * m, Tiles * n));
  PetscCall(MatSetType(*A, MATKKCSR));
  PetscCall(MatSetOption(*A, MAT_USE_INODES, PETSC_FALSE));
  PetscCall(MatSeqAIJSetPreallocation(*A, n, NULL));
  for (PetscInt t = 0; t < Tiles; t++)
    for (PetscInt p = 0; p < m * n; p++)
      if (a[p] != NO) PetscCall(MatSetValue(*A, t * m + p / n, t * n + p % n, a[p], INSERT_VALUES));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

/* NULL fills with NaN. */
static PetscErrorCode Fill(Vec v, const PetscScalar tile[])
{
  PetscScalar *array;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(v, &n));
  PetscCall(VecGetArrayWrite(v, &array));
  for (PetscInt i = 0; i < n; i++) array[i] = tile ? tile[i % (n / Tiles)] : (PetscScalar)NAN;
  PetscCall(VecRestoreArrayWrite(v, &array));
  PetscFunctionReturn(0);
}

/* A complex product with Inf has a NaN part, so there an infinite entry need only be not finite. */
static PetscErrorCode ExpectTiles(const char what[], Vec v, const PetscScalar tile[])
{
  const PetscScalar *array;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(v, &n));
  PetscCall(VecGetArrayRead(v, &array));
  for (PetscInt i = 0; i < n; i++) {
    const PetscScalar want = tile[i % (n / Tiles)], got = array[i];
    const int right = want != INF ? PetscAbsScalar(got - want) <= 4 * PETSC_MACHINE_EPSILON * PetscAbsScalar(want)
                      : PetscDefined(USE_COMPLEX) ? PetscIsInfOrNanScalar(got)
                                                  : got == INF;
    Expect(right, "%s, %" PetscInt_FMT " tiles: entry %" PetscInt_FMT " is %g, not %g", what, Tiles, i,
           (double)PetscRealPart(got), (double)PetscRealPart(want));
  }
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscFunctionReturn(0);
}

static PetscErrorCode Product(const char what[], PetscErrorCode (*multiply)(Mat, Vec, Vec), PetscInt n,
                              const PetscScalar a[], const PetscScalar in[], const PetscScalar want[])
{
  Mat A;
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(Tile(n, n, a, &A));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(Fill(x, in));
  PetscCall(Fill(y, NULL));
  PetscCall(multiply(A, x, y));
  PetscCall(ExpectTiles(what, y, want));
  PetscCall(TestServed(multiply == MatMult ? PETSCKK_OP_MULT : PETSCKK_OP_MULT_TRANSPOSE));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* Sweeps from the same guess many times, to give a race its chance. */
static PetscErrorCode Sweep(const char what[], PetscInt n, const PetscScalar a[], const PetscScalar right[],
                            const PetscScalar guess[], const PetscScalar want[], int repeats)
{
  PetscBool packed;
  Mat       A;
  Vec       b, x;

  PetscFunctionBeginUser;
  PetscCall(Tile(n, n, a, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(Fill(b, right));
  for (int k = 0; k < repeats; k++) {
    PetscCall(Fill(x, guess));
    PetscCall(MatSOR(A, b, 1, SOR_FORWARD_SWEEP, 0, 1, 1, x));
    PetscCall(ExpectTiles(what, x, want));
  }
  /* Unless it is told to pack, MatSOR() leaves small matrices to PETSc. */
  PetscCall(PetscOptionsHasName(NULL, NULL, "-kk_pack_after", &packed));
  if (packed) PetscCall(TestServed(PETSCKK_OP_SOR));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* One application of a preconditioner, which must end with the given error, or else with an infinite answer. */
static PetscErrorCode Failure(PCType type, PetscInt n, const PetscScalar a[], PetscErrorCode want)
{
  KSPConvergedReason reason;
  PCFailedReason     why;
  Mat                A;
  Vec                b, x;
  KSP                ksp;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(Tile(n, n, a, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(Fill(b, ROWS(1, 2, 3)));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  if (want) ExpectError(PCApply(pc, b, x), want);
  else {
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    PetscCall(PCGetFailedReason(pc, &why));
    Expect(reason == KSP_DIVERGED_PC_FAILED && why == PC_FACTOR_NUMERIC_ZEROPIVOT, "reasons %d and %d", reason, why);
    PetscCall(ExpectTiles("a zero pivot", x, ROWS(INF, INF)));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* The output is the second column of a dense matrix with an odd leading dimension. */
static PetscErrorCode Unaligned(void)
{
  PetscKKBackend backend;
  Mat            A, Y;
  Vec            x, y;

  PetscFunctionBeginUser;
  PetscCall(Tile(3, 3, ROWS(1, NO, NO, NO, 1, NO, NO, NO, 1), &A));
  PetscCall(MatCreateVecs(A, &x, NULL));
  PetscCall(Fill(x, ROWS(4, 5, 6)));
  PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, 3 * Tiles, 2, NULL, &Y));
  PetscCall(PetscKKGetBackend(&backend, NULL));
  if (backend == PETSCKK_BACKEND_CUDA) PetscCall(MatConvert(Y, MATSEQDENSECUDA, MAT_INPLACE_MATRIX, &Y));
  for (PetscInt j = 1; j >= 0; j--) {
    PetscCall(MatDenseGetColumnVec(Y, j, &y));
    if (j) PetscCall(MatMult(A, x, y));
    PetscCall(ExpectTiles("an unaligned output", y, j ? ROWS(4, 5, 6) : ROWS(0, 0, 0)));
    PetscCall(MatDenseRestoreColumnVec(Y, j, &y));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&Y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode UnorderedCOO(void)
{
  static const PetscInt rows[] = {1, 0, 0, 1}, cols[] = {0, 1, 0, 0};
  PetscInt             *i, *j;
  PetscScalar          *v;
  Mat                   A;
  Vec                   x, y;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(4 * Tiles, &i, 4 * Tiles, &j, 4 * Tiles, &v));
  for (PetscInt p = 0; p < 4 * Tiles; p++) {
    i[p] = 2 * (Tiles - 1 - p / 4) + rows[p % 4];
    j[p] = 2 * (Tiles - 1 - p / 4) + cols[p % 4];
    v[p] = ROWS(3, 2, 1, 1)[p % 4];
  }
  PetscCall(Tile(2, 2, ROWS(NO, NO, NO, NO), &A));
  PetscCall(MatSetPreallocationCOO(A, 4 * (PetscCount)Tiles, i, j));
  PetscCall(MatSetValuesCOO(A, v, INSERT_VALUES));
  PetscCall(PetscFree3(i, j, v));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, y));
  PetscCall(ExpectTiles("unordered COO", y, ROWS(3, 4)));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

#if defined(PETSC_USE_COMPLEX)
static PetscErrorCode Conjugates(void)
{
  const PetscScalar a[] = {1, PetscCMPLX(0, 2), NO, 3};

  PetscFunctionBeginUser;
  PetscCall(Product("transpose", MatMultTranspose, 2, a, ROWS(1, 1), ROWS(1, PetscCMPLX(3, 2))));
  PetscCall(Product("conjugate transpose", MatMultHermitianTranspose, 2, a, ROWS(1, 1), ROWS(1, PetscCMPLX(3, -2))));
  PetscFunctionReturn(0);
}
#else
  #define Conjugates() ((PetscErrorCode)0)
#endif

static PetscErrorCode Body(void)
{
  const PetscScalar ragged[] = {1, NO, NO, NO, NO, 2, 1, 1, NO, NO, 3, NO, NO, NO, NO, NO}, huge = (PetscReal)1e16;

  PetscFunctionBeginUser;
  for (Tiles = 1; Tiles <= 10001; Tiles += 10000) {
    PetscCall(Product("old output", MatMult, 2, ROWS(2, NO, NO, NO), ROWS(1, 1), ROWS(2, 0)));
    PetscCall(Product("old output", MatMultTranspose, 2, ROWS(2, NO, NO, NO), ROWS(1, 1), ROWS(2, 0)));
    PetscCall(Product("padding", MatMult, 4, ragged, ROWS(1, 1, INF, 1), ROWS(1, INF, INF, 0)));
    PetscCall(Product("padding", MatMult, 4, ragged, ROWS(INF, 1, 1, 1), ROWS(INF, 4, 3, 0)));
    PetscCall(Conjugates());
    PetscCall(Unaligned());
    PetscCall(UnorderedCOO());
    PetscCall(Sweep("summation order", 3, ROWS(1, 1, 1, NO, 1, NO, NO, NO, 1), ROWS(huge, 1, 1), ROWS(0, 1, 1),
                    ROWS(huge - 2, 1, 1), 30));
    PetscCall(Sweep("a race", 2, ROWS(2, 1, NO, 2), ROWS(4, 2), ROWS(0, 0), ROWS(2, 1), 1000));
    PetscCall(Failure(PCILU, 2, ROWS(1, 1, 1, 1), (PetscErrorCode)0));
    PetscCall(Failure(PCSOR, 3, ROWS(0, 1, NO, 1, 2, 1, NO, 1, 2), PETSC_ERR_ARG_INCOMP));
    PetscCall(Failure(PCILU, 3, ROWS(NO, 1, NO, 1, 2, 1, NO, 1, 2), PETSC_ERR_ARG_WRONGSTATE));
  }
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
