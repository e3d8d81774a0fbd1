/* On the CUDA back end the switch is enough: matrices and vectors of every origin are on the device and stay there. */
// test: 1
// test: 2 -kk_pack_after 0
#include "harness.h"
#include <petscdmda.h>

enum { ROWS = 20000, ITERATIONS = 30 };

static PetscBool NoDevice;

#if defined(PETSC_HAVE_CUDA) && defined(PETSC_USE_LOG)
  #define BytesMoved() (petsc_ctog_sz + petsc_gtoc_sz)
  #define GPUFlops()   petsc_gflops
#else
  #define BytesMoved() 0.0
  #define GPUFlops()   0.0
#endif

/* The second of two solves moves less than a few vectors' worth, and its multiplies count as GPU flops. */
static PetscErrorCode SolveOnDevice(const char what[], Mat A, Vec b, PCType type)
{
  PetscLogDouble moved = 0, flops = 0;
  PetscInt       iterations, rows;
  KSP            ksp;
  PC             pc;
  Vec            x;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &x));
  PetscCall(TestVecRandom(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPRICHARDSON));
  PetscCall(KSPSetTolerances(ksp, 0, 0, PETSC_MAX_REAL, ITERATIONS));
  PetscCall(KSPSetConvergenceTest(ksp, KSPConvergedSkip, NULL, NULL));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  for (int round = 0; round < 2; round++) {
    moved = -BytesMoved();
    flops = -GPUFlops();
    PetscCall(KSPSolve(ksp, b, x));
    moved += BytesMoved();
    flops += GPUFlops();
  }
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecGetLocalSize(b, &rows));
  Expect(iterations == ITERATIONS && moved < 2.0 * (double)rows * sizeof(PetscScalar) &&
             flops > 2.0 * ITERATIONS * (double)rows,
         "%s with %s: %" PetscInt_FMT " iterations moved %.0f bytes and logged %.0f GPU flops", what, type, iterations,
         moved, flops);
  PetscCall(TestServed(PETSCKK_OP_MULT));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Tridiagonal(Mat A)
{
  PetscInt first, last;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  for (PetscInt i = first; i < last; i++)
    for (PetscInt j = PetscMax(i - 1, 0); j < PetscMin(i + 2, ROWS); j++)
      PetscCall(MatSetValue(A, i, j, i == j ? 2 : -1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode Origins(void)
{
  static const char *const origins[] = {"kkcsr", "MatCreateAIJ()", "a DM"};
  static const PCType      types[]   = {PCJACOBI, PCKKGS2, PCBJACOBI};
  DM                       dm;

  PetscFunctionBeginUser;
  PetscCall(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, ROWS, 1, 1, NULL, &dm));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(DMSetUp(dm));
  for (int origin = 0; origin < 3; origin++) {
    Mat A;
    Vec b;

    if (origin == 0) {
      PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
      PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, ROWS, ROWS));
      PetscCall(MatSetType(A, MATKKCSR));
      PetscCall(MatSetUp(A));
      PetscCall(VecCreate(PETSC_COMM_WORLD, &b));
      PetscCall(VecSetSizes(b, PETSC_DECIDE, ROWS));
      PetscCall(VecSetFromOptions(b));
    } else if (origin == 1) {
      PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, ROWS, ROWS, 3, NULL, 2, NULL, &A));
      PetscCall(MatCreateVecs(A, &b, NULL));
    } else {
      PetscCall(DMCreateMatrix(dm, &A));
      PetscCall(DMCreateGlobalVector(dm, &b));
    }
    PetscCall(Tridiagonal(A));
    for (int k = 0; k < 3; k++) PetscCall(SolveOnDevice(origins[origin], A, b, types[k]));
    PetscCall(VecDestroy(&b));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(0);
}

/* New values from device memory, a product with them and a multiply move no matrix between host and device. */
static PetscErrorCode AssemblyAndProduct(void)
{
  const PetscScalar *array;
  PetscLogDouble     moved = 0;
  PetscInt          *i, *j;
  PetscScalar        sum;
  Mat                A, square = NULL;
  Vec                values, x, y;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc2(ROWS, &i, ROWS, &j));
  for (PetscInt p = 0; p < ROWS; p++) j[p] = ((i[p] = p) + 7) % ROWS;
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, ROWS, ROWS, ROWS, ROWS));
  PetscCall(MatSetType(A, MATKKCSR));
  PetscCall(MatSetPreallocationCOO(A, ROWS, i, j));
  PetscCall(PetscFree2(i, j));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecDuplicate(x, &values));
  PetscCall(VecSet(x, 1));
  for (int value = 1; value <= 3; value++) {
    moved = -BytesMoved();
    PetscCall(VecSet(values, value));
    PetscCall(VecGetArrayReadAndMemType(values, &array, NULL));
    PetscCall(MatSetValuesCOO(A, array, INSERT_VALUES));
    PetscCall(VecRestoreArrayReadAndMemType(values, &array));
    PetscCall(MatMatMult(A, A, square ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &square));
    PetscCall(MatMult(square, x, y));
    PetscCall(TestServed(PETSCKK_OP_MULT));
    moved += BytesMoved();
    PetscCall(VecSum(y, &sum));
    Expect(sum == (PetscReal)(value * value * ROWS), "A^2 sums to %g for the value %d", (double)PetscRealPart(sum),
           value);
  }
  Expect(moved < ROWS, "assembly, product and multiply moved %.0f bytes", moved);
  PetscCall(VecDestroy(&values));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&square));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* Operations that read the host's values find those that the device has just changed. */
static PetscErrorCode HostReaders(void)
{
  enum { N = 50 };
  PetscReal norms[2][N], size[2];
  Mat       A, D, C;

  PetscFunctionBeginUser;
  for (int ours = 0; ours < 2; ours++) {
    PetscCall(TestMatRandom(PETSC_COMM_SELF, N, N, 5, N, PETSC_FALSE, 1, (PetscBool)ours, &A));
    PetscCall(MatConvert(A, MATSEQDENSE, MAT_INITIAL_MATRIX, &D));
    PetscCall(MatScale(A, 2));
    PetscCall(MatGetColumnNorms(A, NORM_1, norms[ours]));
    PetscCall(MatScale(A, 2));
    PetscCall(MatMatMult(D, A, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
    PetscCall(MatNorm(C, NORM_1, &size[ours]));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&C));
    PetscCall(MatDestroy(&D));
  }
  Expect(size[0] == size[1] && norms[0][7] == norms[1][7], "an operation on the host read old values");
  PetscFunctionReturn(0);
}

/* The device has the pattern from before the last assembly. */
static PetscErrorCode ZeroAfterNewPattern(void)
{
  PetscScalar sum;
  Mat         A;
  Vec         x, y;

  PetscFunctionBeginUser;
  PetscCall(TestMatRandom(PETSC_COMM_SELF, 50, 50, 1, 50, PETSC_FALSE, 1, PETSC_TRUE, &A));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, y));
  PetscCall(MatShift(A, 1));
  PetscCall(MatZeroEntries(A));
  PetscCall(MatShift(A, 2));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecSum(y, &sum));
  Expect(sum == 100, "2 I sums to %g", (double)PetscRealPart(sum));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode FewerEntriesThanTerms(void)
{
  const PetscScalar alpha[] = {1, 2, 3, 4, 5};
  PetscScalar       sum;
  Vec               y, *x;

  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_SELF, &y));
  PetscCall(VecSetSizes(y, 2, 2));
  PetscCall(VecSetFromOptions(y));
  PetscCall(VecDuplicateVecs(y, 5, &x));
  for (int k = 0; k < 5; k++) PetscCall(VecSet(x[k], k));
  PetscCall(VecMAXPY(y, 5, alpha, x));
  PetscCall(VecSum(y, &sum));
  Expect(sum == 80, "VecMAXPY() sums to %g", (double)PetscRealPart(sum));
  PetscCall(VecDestroyVecs(5, &x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSum(const char what[], Vec v, PetscScalar want)
{
  const PetscScalar *entries;
  PetscScalar        sum = 0;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &n));
  PetscCall(VecGetArrayRead(v, &entries));
  for (PetscInt i = 0; i < n; i++) sum += entries[i];
  PetscCall(VecRestoreArrayRead(v, &entries));
  Expect(sum == want, "%s sums to %g, not %g", what, (double)PetscRealPart(sum), (double)PetscRealPart(want));
  PetscFunctionReturn(0);
}

/* The host finds in a CUDA vector, new or converted, what it would find in a standard one. */
static PetscErrorCode HostArrays(PetscBool converted)
{
  enum { N = 10, ROUNDS = 50 }; /* a copy that is not waited for can be in time by luck */
  PetscScalar *entries, placed[N] = {0};
  Vec          x, bound, copies[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    Vec *v = k ? &bound : &x;
    PetscCall(VecCreate(PETSC_COMM_WORLD, v));
    PetscCall(VecSetSizes(*v, N, PETSC_DECIDE));
    if (converted) PetscCall(VecSetType(*v, VECSTANDARD));
    PetscCall(VecSetFromOptions(*v));
  }
  PetscCall(VecBindToCPU(bound, PETSC_TRUE));
  for (int round = 1; round <= ROUNDS; round++) {
    PetscCall(VecSet(x, round));
    PetscCall(VecCopy(x, bound));
    PetscCall(ExpectSum("a copy into a bound vector", bound, round * N));
    PetscCall(VecGetArrayWrite(x, &entries));
    entries[0] = 0;
    PetscCall(VecRestoreArrayWrite(x, &entries));
    PetscCall(ExpectSum("a partly written vector", x, round * (N - 1)));
    PetscCall(VecBindToCPU(x, PETSC_TRUE));
    PetscCall(VecBindToCPU(x, PETSC_FALSE));
  }
  PetscCall(VecSet(x, 3));
  PetscCall(VecPlaceArray(bound, placed));
  PetscCall(VecCopy(x, bound));
  PetscCall(VecResetArray(bound));
  Expect(placed[N - 1] == 3, "a placed array missed a copy");
  PetscCall(ExpectSum("a bound vector with its own array again", bound, ROUNDS * N));
  PetscCall(VecDuplicate(bound, &copies[0]));
  PetscCall(VecDuplicate(x, &copies[1]));
  PetscCall(VecBindToCPU(copies[1], PETSC_TRUE));
  for (int k = 0; k < 2; k++) {
    PetscCall(ExpectSum("a bound duplicate", copies[k], 0));
    PetscCall(VecDestroy(&copies[k]));
  }
  PetscCall(VecDestroy(&bound));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

/* The values are those that the device has just changed. */
static PetscErrorCode Inertia(void)
{
  PetscInt negative;
  Mat      A, factor;
  PC       pc;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, ROWS, ROWS, ROWS, ROWS));
  PetscCall(MatSetType(A, MATKKCSR));
  PetscCall(MatSetUp(A));
  PetscCall(Tridiagonal(A));
  PetscCall(MatScale(A, -1));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetType(pc, PCCHOLESKY));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetUp(pc));
  PetscCall(PCFactorGetMatrix(pc, &factor));
  PetscCall(MatGetInertia(factor, &negative, NULL, NULL));
  Expect(negative == ROWS, "a negative definite matrix has %" PetscInt_FMT " negative pivots", negative);
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* PETSc's own factors take blocks on the host and on the device. */
static PetscErrorCode BlockSolves(MatType type, PCType method)
{
  static const MatType blocks[] = {MATSEQDENSE, MATSEQDENSECUDA};
  PetscReal            error;
  Mat                  A, B, X, product;
  PC                   pc;

  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, ROWS, ROWS, ROWS, ROWS));
  PetscCall(MatSetType(A, type));
  PetscCall(MatSetUp(A));
  PetscCall(Tridiagonal(A));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetType(pc, method));
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERPETSC));
  PetscCall(PCSetOperators(pc, A, A));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatShift(A, 1));
    PetscCall(MatCreateSeqDense(PETSC_COMM_SELF, ROWS, 3, NULL, &B));
    PetscCall(MatSetRandom(B, NULL));
    PetscCall(MatConvert(B, blocks[k], MAT_INPLACE_MATRIX, &B));
    PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
    PetscCall(PCMatApply(pc, B, X));
    PetscCall(MatMatMult(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
    PetscCall(MatAXPY(product, -1, B, SAME_NONZERO_PATTERN));
    PetscCall(MatNorm(product, NORM_INFINITY, &error));
    Expect(error < 100 * PETSC_MACHINE_EPSILON, "%s on %s leaves %g of a %s block", method, type, (double)error,
           blocks[k]);
    PetscCall(MatDestroy(&product));
    PetscCall(MatDestroy(&X));
    PetscCall(MatDestroy(&B));
  }
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscKKBackend backend;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetBackend(&backend, NULL));
  NoDevice = (PetscBool)(backend != PETSCKK_BACKEND_CUDA);
  if (NoDevice) PetscFunctionReturn(0);
  PetscCall(PetscKKSetEnabled(PETSC_TRUE));
  PetscCall(AssemblyAndProduct());
  PetscCall(HostReaders());
  PetscCall(FewerEntriesThanTerms());
  PetscCall(ZeroAfterNewPattern());
  PetscCall(HostArrays(PETSC_FALSE));
  PetscCall(HostArrays(PETSC_TRUE));
  PetscCall(Inertia());
  for (int k = 0; k < 6; k++)
    PetscCall(BlockSolves(k % 2 ? MATKKCSR : MATSEQAIJ, k < 2 ? PCLU : k < 4 ? PCILU : PCCHOLESKY));
  PetscCall(Origins());
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  const int status = TestMain(argc, argv, Body);
  return !status && NoDevice ? 125 : status;
}
