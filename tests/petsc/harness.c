#include "harness.h"

int TestMain(int argc, char **argv, PetscErrorCode (*body)(void))
{
  PetscLogDouble leaked = 0;

  PetscCall(PetscOptionsSetValue(NULL, "-malloc_dump", NULL));
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscKKInitializePackage());
  PetscCall(body());
  PetscCall(PetscFinalize());
  PetscCall(PetscMallocGetCurrentUsage(&leaked));
  if (leaked > 0) fprintf(stderr, "%.0f bytes leaked\n", leaked);
  return leaked > 0;
}

static char Message[512];

static PetscErrorCode KeepMessage(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                  PetscErrorType type, const char *text, void *context)
{
  (void)comm, (void)line, (void)function, (void)file, (void)context;
  if (type == PETSC_ERROR_INITIAL && text) (void)snprintf(Message, sizeof(Message), "%s", text);
  return code;
}

PetscErrorCode TestCatchBegin(void)
{
  Message[0] = '\0';
  return PetscPushErrorHandler(KeepMessage, NULL);
}

PetscErrorCode TestCatchEnd(const char call[], PetscErrorCode got, PetscErrorCode want, const char words[])
{
  PetscFunctionBeginUser;
  PetscCall(PetscPopErrorHandler());
  Expect(got == want && strstr(Message, words), "%s gave error %d, '%s', and not %d, '%s'", call, (int)got, Message,
         (int)want, words);
  PetscFunctionReturn(0);
}

int TestDraw(unsigned *seed, PetscInt n)
{
  *seed = *seed * 1664525U + 1013904223U;
  return (int)((*seed >> 8) % (unsigned)n);
}

PetscErrorCode TestAssemble(Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

PetscErrorCode TestKSPSetOptions(KSP ksp, const char options[])
{
  const char *prefix;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOptionsPrefix(ksp, &prefix));
  PetscCall(PetscOptionsPrefixPush(NULL, prefix));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(KSPSetFromOptions(ksp));
  PetscFunctionReturn(0);
}

PetscErrorCode TestKSPCreate(Mat A, const char options[], KSP *ksp)
{
  static int count;
  char       prefix[16];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(prefix, sizeof(prefix), "s%d_", count++));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), ksp));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(TestKSPSetOptions(*ksp, options));
  PetscFunctionReturn(0);
}

/* A number in [0, 1) that depends on its arguments alone. */
static PetscReal Uniform(unsigned seed, PetscInt i, PetscInt k)
{
  uint64_t bits = ((uint64_t)seed << 48) ^ ((uint64_t)i << 20) ^ (uint64_t)k;
  for (int round = 0; round < 3; round++) bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15ULL + 1;
  return (PetscReal)(bits >> 41) / (PetscReal)(1 << 23);
}

static PetscScalar Scalar(unsigned seed, PetscInt i, PetscInt k)
{
#if defined(PETSC_USE_COMPLEX)
  return PetscCMPLX(2 * Uniform(seed + 1000, i, k) - 1, 2 * Uniform(seed + 2000, i, k) - 1);
#else
  return 2 * Uniform(seed + 1000, i, k) - 1;
#endif
}

PetscErrorCode TestMatRandom(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt per_row, PetscInt reach,
                             PetscBool dominant, unsigned seed, PetscBool ours, Mat *A)
{
  PetscInt  first, last;
  PetscBool was, plain;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetEnabled(&was));
  PetscCall(PetscKKSetEnabled(ours));
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, m, n));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-plain", &plain));
  PetscCall(MatSetType(*A, ours && !plain ? MATKKCSR : MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(*A, PetscMin(n, per_row + 1), NULL));
  PetscCall(MatMPIAIJSetPreallocation(*A, per_row + 1, NULL, per_row + 1, NULL));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatGetOwnershipRange(*A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    const PetscInt low = PetscMax(0, i - reach), high = PetscMin(n, i + reach + 1);
    for (PetscInt k = 0; k < per_row && low < high; k++) {
      const PetscInt j = PetscMin(high - 1, low + (PetscInt)(Uniform(seed, i, k) * (PetscReal)(high - low)));
      PetscCall(MatSetValue(*A, i, j, Scalar(seed, i, k), ADD_VALUES));
    }
    if (dominant && i < n) PetscCall(MatSetValue(*A, i, i, (PetscReal)(1.5 * (double)per_row + 1), ADD_VALUES));
  }
  PetscCall(TestAssemble(*A));
  PetscCall(PetscKKSetEnabled((PetscBool)(was || ours)));
  PetscFunctionReturn(0);
}

PetscErrorCode TestVecRandom(Vec x, unsigned seed)
{
  PetscScalar *array;
  PetscInt     first, last;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(x, &first, &last));
  PetscCall(VecGetArrayWrite(x, &array));
  for (PetscInt i = first; i < last; i++) array[i - first] = Scalar(seed + 3000, i, 0);
  PetscCall(VecRestoreArrayWrite(x, &array));
  PetscFunctionReturn(0);
}

PetscErrorCode TestBlockCreate(Vec b, PetscInt columns, Mat *B)
{
  Vec      column;
  VecType  type;
  PetscInt rows;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(b, &rows));
  PetscCall(VecGetType(b, &type));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)b), B));
  PetscCall(MatSetSizes(*B, rows, PETSC_DECIDE, PETSC_DETERMINE, columns));
  PetscCall(MatSetType(*B, strstr(type, "cuda") ? MATDENSECUDA : MATDENSE));
  PetscCall(MatSetUp(*B));
  PetscCall(MatZeroEntries(*B));
  PetscCall(TestAssemble(*B));
  PetscCall(MatDenseGetColumnVecWrite(*B, columns - 1, &column));
  PetscCall(VecCopy(b, column));
  PetscCall(MatDenseRestoreColumnVecWrite(*B, columns - 1, &column));
  PetscFunctionReturn(0);
}

PetscErrorCode TestVecClose(const char what[], Vec got, Vec want, PetscReal tolerance)
{
  const PetscScalar *g, *w;
  PetscReal          size;
  PetscInt           n;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(want, NORM_INFINITY, &size));
  PetscCall(VecGetLocalSize(got, &n));
  PetscCall(VecGetArrayRead(got, &g));
  PetscCall(VecGetArrayRead(want, &w));
  for (PetscInt i = 0; i < n; i++)
    Expect(PetscAbsScalar(g[i] - w[i]) <= tolerance * size, "%s: local entry %" PetscInt_FMT " is %.17g, not %.17g",
           what, i, (double)PetscRealPart(g[i]), (double)PetscRealPart(w[i]));
  PetscCall(VecRestoreArrayRead(got, &g));
  PetscCall(VecRestoreArrayRead(want, &w));
  PetscFunctionReturn(0);
}

PetscErrorCode TestServed(PetscKKOperation operation)
{
  static PetscInt64 seen[PETSCKK_OP_COUNT];
  PetscInt64        count;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetCallCount(operation, &count));
  int served      = count > seen[operation];
  seen[operation] = count;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &served, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  Expect(served, "our kernels did not serve operation %d", (int)operation);
  PetscFunctionReturn(0);
}
