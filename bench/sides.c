/* The ranks, cores and matrices of each side of a comparison. */
#include "harness.h"
#include <sched.h>
#include <unistd.h>
#if KK_OPENMP
  #include <omp.h>
#endif
#if BENCH_MKL
  #include <mkl_service.h>
#endif

static BenchCase cases[BENCH_SIDES]; /* comm is MPI_COMM_NULL on the ranks that sleep */
static double    stock_multiply;     /* 0 until it is measured */
static int       world_rank;
static int       cpus[CPU_SETSIZE], cpu_count; /* those that the process could use at its start */

static void PinThread(int first_core, int cores)
{
  cpu_set_t set;
  CPU_ZERO(&set);
  for (int core = first_core; core < first_core + cores; core++) CPU_SET((size_t)cpus[core % cpu_count], &set);
  (void)sched_setaffinity(0, sizeof set, &set);
}

/* The first thread keeps all the team's cores, since libraries size their teams by its mask; the others leave it one.
   Beside a GPU, the host's cores are left to the system. */
static void PinTeam(int threads)
{
  if (bench.device) return;
#if KK_OPENMP
  omp_set_num_threads(threads);
  #if BENCH_MKL
  /* Left to itself, MKL takes one thread under mpiexec. */
  mkl_set_dynamic(0);
  mkl_set_num_threads(threads);
  #endif
  if (!bench.pin) return;
  #pragma omp parallel
  PinThread(world_rank + omp_get_thread_num(), omp_get_thread_num() ? 1 : threads);
#else
  (void)threads;
  if (bench.pin) PinThread(world_rank, 1);
#endif
}

void BenchPin(BenchSide side)
{
  PinTeam(side == BENCH_STOCK ? 1 : bench.cores / (side == BENCH_OURS ? bench.our_ranks : 1));
}

void BenchUseAllCores(void)
{
  PinTeam(cpu_count);
}

static PetscErrorCode FindCores(void)
{
  cpu_set_t set;

  PetscFunctionBeginUser;
  PetscCheck(!sched_getaffinity(0, sizeof set, &set), PETSC_COMM_SELF, PETSC_ERR_SYS, "sched_getaffinity() failed");
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET((size_t)cpu, &set)) cpus[cpu_count++] = cpu;
  PetscCheck(!bench.pin || cpu_count >= bench.cores, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "%d ranks were started, and this one may use %d cores. Pass --bind-to none to mpiexec, or -pin 0",
             bench.cores, cpu_count);
  PetscFunctionReturn(0);
}

PetscErrorCode BenchSidesBegin(void)
{
  const int threads = bench.cores / bench.our_ranks;
  const int step[]  = {
       [BENCH_STOCK] = 1, [BENCH_OURS] = threads, [BENCH_SINGLE] = bench.cores, [BENCH_ARRAYS] = bench.cores};
  char           backend_name[16] = "";
  PetscBool      given;
  PetscKKBackend backend;
  PetscInt       our_threads;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &world_rank));
  PetscCall(FindCores());
  for (int side = 0; side < BENCH_SIDES; side++) {
    cases[side].side = (BenchSide)side;
    PetscCallMPI(MPI_Comm_split(PETSC_COMM_WORLD, world_rank % step[side] ? MPI_UNDEFINED : 0, 0, &cases[side].comm));
  }
  /* On CPUs we get as many cores as stock PETSc has ranks. Beside a GPU the plugin keeps its own default. */
  PetscCall(PetscOptionsGetString(NULL, NULL, "-kk_backend", backend_name, sizeof backend_name, &given));
  if (!KK_CUDA || (given && strcmp(backend_name, "cuda") != 0)) {
    char count[16];
    PetscCall(PetscSNPrintf(count, sizeof count, "%d", threads));
    PetscCall(PetscOptionsSetValue(NULL, "-kk_threads", count));
  } else PetscCall(PetscOptionsSetValue(NULL, "-kk_backend", "cuda"));
  PetscCall(PetscKKInitializePackage());
  PetscCall(PetscKKGetBackend(&backend, &our_threads));
  bench.device = (PetscBool)(backend == PETSCKK_BACKEND_CUDA);
  PetscFunctionReturn(0);
}

PetscErrorCode BenchSidesEnd(void)
{
  PetscFunctionBeginUser;
  for (int side = 0; side < BENCH_SIDES; side++)
    if (cases[side].comm != MPI_COMM_NULL) PetscCallMPI(MPI_Comm_free(&cases[side].comm));
  PetscFunctionReturn(0);
}

/* Rank 0 works on every side, so it wakes the others. Their naps grow, and seldom disturb a long measurement. */
PetscErrorCode BenchSleepUntilAll(void)
{
  const int tag    = 1;
  int       called = !world_rank;

  PetscFunctionBeginUser;
  for (int r = 1; r < bench.cores && !world_rank; r++) PetscCallMPI(MPI_Send(NULL, 0, MPI_INT, r, tag, MPI_COMM_WORLD));
  for (useconds_t nap = 100; !called; nap = PetscMin(2 * nap, 10000)) {
    usleep(nap);
    for (int poll = 0; poll < 2 && !called; poll++)
      PetscCallMPI(MPI_Iprobe(0, tag, MPI_COMM_WORLD, &called, MPI_STATUS_IGNORE));
  }
  if (world_rank) PetscCallMPI(MPI_Recv(NULL, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

/* Fills PETSc's own arrays in place, which is many times as fast as MatSetValues(). */
static PetscErrorCode FillSequential(Mat A)
{
  const kk_csr *csr = &bench.csr;
  PetscInt     *lengths;
  PetscScalar  *values;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(csr->rows, &lengths));
  for (PetscInt i = 0; i < csr->rows; i++) lengths[i] = csr->row_start[i + 1] - csr->row_start[i];
  PetscCall(MatSeqAIJSetPreallocation(A, 0, lengths));
  PetscCall(PetscFree(lengths));
  PetscCall(MatSeqAIJSetColumnIndices(A, (PetscInt *)csr->col));
  PetscCall(MatSeqAIJGetArrayWrite(A, &values));
#pragma omp parallel for schedule(static)
  for (PetscInt p = 0; p < csr->nnz; p++) values[p] = ((const PetscScalar *)csr->val)[p];
  PetscCall(MatSeqAIJRestoreArrayWrite(A, &values));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

/* Rank 0 sends each rank its rows. */
static PetscErrorCode FillParallel(MPI_Comm comm, int ranks, Mat A)
{
  const kk_csr   *csr = &bench.csr;
  const PetscInt *range;
  PetscInt       *row_start, *col, rows;
  PetscScalar    *val;
  int            *count, *offset;

  PetscFunctionBeginUser;
  PetscCall(MatMPIAIJSetPreallocation(A, 0, NULL, 0, NULL));
  PetscCall(MatGetOwnershipRanges(A, &range));
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(PetscMalloc3(ranks, &count, ranks, &offset, rows + 1, &row_start));
  for (int r = 0; r < ranks; r++) count[r] = (int)(range[r + 1] - range[r]), offset[r] = (int)range[r];
  PetscCallMPI(MPI_Scatterv(csr->row_start, count, offset, MPIU_INT, row_start, (int)rows, MPIU_INT, 0, comm));
  for (int r = 0; r < ranks && !world_rank; r++) {
    PetscCall(PetscMPIIntCast(csr->row_start[range[r]], &offset[r]));
    count[r] = (int)(csr->row_start[range[r + 1]] - offset[r]);
  }
  int entries;
  PetscCallMPI(MPI_Scatter(count, 1, MPI_INT, &entries, 1, MPI_INT, 0, comm));
  for (PetscInt i = rows - 1; i >= 0; i--) row_start[i] -= row_start[0];
  row_start[rows] = entries;
  PetscCall(PetscMalloc2(entries, &col, entries, &val));
  PetscCallMPI(MPI_Scatterv(csr->col, count, offset, MPIU_INT, col, entries, MPIU_INT, 0, comm));
  PetscCallMPI(MPI_Scatterv(csr->val, count, offset, MPIU_SCALAR, val, entries, MPIU_SCALAR, 0, comm));
  PetscCall(MatMPIAIJSetPreallocationCSR(A, row_start, col, val));
  PetscCall(PetscFree2(col, val));
  PetscCall(PetscFree3(count, offset, row_start));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchMatCreate(const BenchCase *c, Mat *A)
{
  int ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(c->comm, &ranks));
  PetscCall(MatCreate(c->comm, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, bench.csr.rows, bench.csr.cols));
  PetscCall(MatSetBlockSize(*A, bench.block_size));
  PetscCall(MatSetType(*A, bench.device ? MATAIJCUSPARSE : MATAIJ));
  PetscCall(ranks == 1 ? FillSequential(*A) : FillParallel(c->comm, ranks, *A));
  if (bench.spd) {
    PetscCall(MatSetOption(*A, MAT_SPD, PETSC_TRUE));
    PetscCall(MatSetOption(*A, MAT_SPD_ETERNAL, PETSC_TRUE));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CaseCreate(BenchCase *c)
{
  PetscScalar *x;
  PetscInt     first, last;

  PetscFunctionBeginUser;
  if (c == &cases[BENCH_ARRAYS]) {
    PetscCall(VecCreateSeq(c->comm, bench.csr.rows, &c->x));
    PetscCall(VecDuplicate(c->x, &c->y));
  } else {
    PetscCall(BenchMatCreate(c, &c->A));
    PetscCall(MatCreateVecs(c->A, &c->x, &c->y));
  }
  PetscCall(VecGetOwnershipRange(c->x, &first, &last));
  PetscCall(VecGetArrayWrite(c->x, &x));
#pragma omp parallel for schedule(static)
  for (PetscInt i = first; i < last; i++)
    ((kk_scalar *)x)[i - first] = kk_make((kk_real)(2 * uniform(i, -1) - 1), (kk_real)(2 * uniform(i, -2) - 1));
  PetscCall(VecRestoreArrayWrite(c->x, &x));
  /* This puts the matrix and both vectors on the device. */
  if (c->A) PetscCall(BenchMult(c, NULL));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchSideClear(BenchSide side)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&cases[side].A));
  PetscCall(VecDestroy(&cases[side].x));
  PetscCall(VecDestroy(&cases[side].y));
  if (side == BENCH_STOCK) stock_multiply = 0;
  PetscFunctionReturn(0);
}

PetscErrorCode BenchRun(BenchSide side, BenchCall *body, void *data)
{
  /* On one rank the two stock sides are the same, and share their matrix. */
  BenchCase *c = &cases[side == BENCH_SINGLE && bench.cores == 1 ? BENCH_STOCK : side];

  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled((PetscBool)(side == BENCH_OURS)));
  if (c->comm != MPI_COMM_NULL) {
    BenchPin(side);
    if (bench.name && !c->x) PetscCall(CaseCreate(c));
    c->side = side;
    PetscCall(body(c, data));
  }
  PetscCall(BenchSleepUntilAll());
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchNewValues(BenchCase *c, void *unused)
{
  PetscFunctionBeginUser;
  (void)unused;
  PetscCall(MatScale(c->A, 2));
  PetscCall(MatScale(c->A, (PetscReal)0.5));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchMult(BenchCase *c, void *unused)
{
  (void)unused;
  return MatMult(c->A, c->x, c->y);
}

static PetscErrorCode TimeMultiply(BenchCase *c, void *seconds)
{
  return BenchTime(c, BenchMult, NULL, seconds);
}

PetscErrorCode BenchStockMultiply(double *seconds)
{
  PetscFunctionBeginUser;
  if (stock_multiply == 0) PetscCall(BenchRun(BENCH_STOCK, TimeMultiply, &stock_multiply));
  *seconds = stock_multiply;
  PetscFunctionReturn(0);
}
