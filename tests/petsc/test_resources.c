/* Right results when memory or cores are scarce, and no growth over many cycles. dropin.cmake adds more runs. */
// test: 1 -kk_backend serial -kk_pack_after 0 -starve
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 4 -nested
#include "harness.h"
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const PCType Types[] = {PCKKGS2, PCSOR, PCILU, PCICC};

static PetscErrorCode Solve(KSP ksp, PCType type, Mat A, Vec b, Vec x, Vec want)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 100 * PETSC_MACHINE_EPSILON, 0, PETSC_DEFAULT, 60));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(TestVecClose(type, x, want, PETSC_SQRT_MACHINE_EPSILON));
  PetscCall(KSPReset(ksp));
  PetscFunctionReturn(0);
}

/* Cycles of set-up, solve and reset with each preconditioner in turn, on new values or a new matrix each time. */
static PetscErrorCode Cycles(PetscInt rows, PetscInt cycles)
{
  size_t settled = 0;
  Mat    reference, A;
  Vec    b, x, want;
  KSP    ksp;

  PetscFunctionBeginUser;
  PetscCall(TestMatRandom(PETSC_COMM_SELF, rows, rows, 6, 50, PETSC_TRUE, 1, PETSC_FALSE, &reference));
  PetscCall(MatCreateVecs(reference, &want, &b));
  PetscCall(VecDuplicate(want, &x));
  PetscCall(TestVecRandom(want, 2));
  PetscCall(MatMult(reference, want, b));
  PetscCall(MatConvert(reference, MATKKCSR, MAT_INITIAL_MATRIX, &A));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  for (PetscInt cycle = 0; cycle < cycles; cycle++) {
    if (cycle % 5 == 4) {
      PetscCall(MatDestroy(&A));
      PetscCall(MatConvert(reference, MATKKCSR, MAT_INITIAL_MATRIX, &A));
    }
    PetscCall(MatShift(A, 0));
    PetscCall(TestAssemble(A));
    PetscCall(Solve(ksp, Types[cycle % 4], A, b, x, want));
    if (cycle == 99) settled = mallinfo2().uordblks;
  }
  const size_t used = mallinfo2().uordblks;
  /* A leak of one smallest block in every fourth cycle is 8 bytes a cycle. */
  Expect(!settled || used <= settled + 4 * (size_t)cycles, "the heap grew from %zu to %zu bytes", settled, used);
  PetscCall(TestServed(PETSCKK_OP_MULT));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&want));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&reference));
  PetscFunctionReturn(0);
}

/* Lets the process map this many more bytes, or for a negative number lifts the limit. */
static PetscErrorCode LimitMemory(long more)
{
  struct rlimit limit;
  char          pages[32] = "";
  FILE         *file      = fopen("/proc/self/statm", "r");

  PetscFunctionBeginUser;
  const int read = file && fgets(pages, sizeof(pages), file);
  if (file) (void)fclose(file);
  Expect(read && getrlimit(RLIMIT_AS, &limit) == 0, "cannot read the size of the process");
  limit.rlim_cur = more < 0 ? limit.rlim_max : (rlim_t)(strtol(pages, NULL, 10) * sysconf(_SC_PAGESIZE) + more);
  Expect(setrlimit(RLIMIT_AS, &limit) == 0, "cannot limit the size of the process");
  PetscFunctionReturn(0);
}

/* With no room to pack or transpose, products carry on from the CSR arrays, and a preconditioner fails cleanly. */
static PetscErrorCode Starve(void)
{
  PetscInt64 bytes;
  Mat        A[2];
  Vec        x, y[2][2];
  PC         pc;

  PetscFunctionBeginUser;
  Expect(mallopt(M_MMAP_THRESHOLD, 1 << 16) == 1, "cannot keep large blocks out of the heap");
  for (int k = 0; k < 2; k++) {
    PetscCall(TestMatRandom(PETSC_COMM_SELF, 60000, 60000, 20, 40000, PETSC_TRUE, 1, (PetscBool)k, &A[k]));
    PetscCall(MatCreateVecs(A[k], &y[k][0], &y[k][1]));
  }
  PetscCall(VecDuplicate(y[0][0], &x));
  PetscCall(TestVecRandom(x, 2));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetType(pc, PCKKGS2));
  PetscCall(PCSetOperators(pc, A[1], A[1]));
  PetscCall(LimitMemory(1 << 21));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMult(A[k], x, y[k][0]));
    PetscCall(MatMultTranspose(A[k], x, y[k][1]));
  }
  ExpectError(PCSetUp(pc), PETSC_ERR_MEM);
  PetscCall(LimitMemory(-1));
  PetscCall(MatKKCSRGetMemory(A[1], &bytes));
  Expect(bytes < 1 << 21, "%" PetscInt64_FMT " bytes were found under the limit", bytes);
  for (int k = 0; k < 2; k++)
    PetscCall(TestVecClose("a starved product", y[1][k], y[0][k], 100 * PETSC_MACHINE_EPSILON));
  PetscCall(TestServed(PETSCKK_OP_MULT));
  PetscCall(PCApply(pc, x, y[1][0]));
  PetscCall(TestServed(PETSCKK_OP_GS2));
  PetscCall(PCDestroy(&pc));
  for (int k = 0; k < 4; k++) PetscCall(VecDestroy(&y[k / 2][k % 2]));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

#if defined(_OPENMP)
/* The other thread of the caller's team goes on to a barrier of its own, which ours must not be taken for. */
static PetscErrorCode InsideParallelRegion(void)
{
  PetscErrorCode       code = PETSC_ERR_PLIB;
  #pragma omp parallel num_threads(2)
  #pragma omp          master
  code = Cycles(5000, 4);
  return code;
}
#else
  #define InsideParallelRegion() Cycles(5000, 4)
#endif

/* The parent's threads have run, and the child has none of them. */
static PetscErrorCode AfterFork(void)
{
  int status = 1;

  PetscFunctionBeginUser;
  PetscCall(Cycles(5000, 4));
  const pid_t child = fork();
  if (child == 0) {
    (void)alarm(300);
    _exit(Cycles(5000, 4) != 0);
  }
  Expect(child > 0 && waitpid(child, &status, 0) == child && status == 0, "the child ended with status %d", status);
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscBool starve, nested, forked;
  PetscInt  cycles = 0, threads, want = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-starve", &starve));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-nested", &nested));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-fork", &forked));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cycles", &cycles, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-expect_threads", &want, NULL));
  PetscCall(PetscKKGetBackend(NULL, &threads));
  Expect(!want || threads == want, "%" PetscInt_FMT " threads, not %" PetscInt_FMT, threads, want);
  if (starve) PetscCall(Starve());
  else if (forked) PetscCall(AfterFork());
  else if (nested) PetscCall(InsideParallelRegion());
  else PetscCall(cycles ? Cycles(24, cycles) : Cycles(5000, 4));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
