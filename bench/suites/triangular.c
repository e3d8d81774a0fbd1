/* A solve with the operator's lower triangle against cuSPARSE's SpSV, and PCSOR against stock PETSc. */
#include "peers.h"
#include <kk/triangular.h>

#if KK_CUDA
typedef struct {
  BenchCUSPARSE       peer;
  cusparseSpSVDescr_t analysis;
  void               *buffer;
  kk_context         *ctx;
  kk_sptrsv          *solver;
  double              solve[2], setup[2]; /* ours, and cuSPARSE's */
} LowerSolve;

static const PetscScalar one = 1;

  #define SPSV_ARGUMENTS(s)                                                                                            \
    (s)->peer.handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, (s)->peer.A, (s)->peer.x, (s)->peer.y,                   \
        BENCH_CUDA_SCALAR, CUSPARSE_SPSV_ALG_DEFAULT, (s)->analysis

static PetscErrorCode Discard(BenchCase *c, void *data)
{
  LowerSolve *s = data;

  PetscFunctionBeginUser;
  (void)c;
  if (s->analysis) BenchCallVendor(cusparseSpSV_destroyDescr(s->analysis));
  BenchCallVendor(cudaFree(s->buffer));
  kk_sptrsv_destroy(s->solver);
  s->analysis = NULL, s->buffer = NULL, s->solver = NULL;
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUpSpSV(BenchCase *c, void *data)
{
  LowerSolve *s = data;
  size_t      bytes;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(cusparseSpSV_createDescr(&s->analysis));
  BenchCallVendor(cusparseSpSV_bufferSize(SPSV_ARGUMENTS(s), &bytes));
  BenchCallVendor(cudaMalloc(&s->buffer, bytes));
  BenchCallVendor(cusparseSpSV_analysis(SPSV_ARGUMENTS(s), s->buffer));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveSpSV(BenchCase *c, void *data)
{
  const LowerSolve *s = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(cusparseSpSV_solve(SPSV_ARGUMENTS(s)));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUpOurs(BenchCase *c, void *data)
{
  LowerSolve *s = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(kk_sptrsv_create(s->ctx, &s->peer.csr, KK_LOWER, KK_NON_UNIT, &s->solver));
  BenchCallVendor(kk_sptrsv_set_values(s->solver, &s->peer.csr));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveOurs(BenchCase *c, void *data)
{
  const LowerSolve *s = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(kk_sptrsv_solve(s->solver, KK_NO_TRANSPOSE, s->peer.x_array, s->peer.y_array));
  PetscFunctionReturn(0);
}

/* Drops the upper triangle from the peer's arrays, so that SpSV does not read it. */
static PetscErrorCode KeepLower(BenchCUSPARSE *peer)
{
  const kk_csr      *a    = &bench.csr;
  cusparseFillMode_t fill = CUSPARSE_FILL_MODE_LOWER;
  kk_int            *start, *col, nnz = 0;
  kk_scalar         *val;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(a->rows + 1, &start, a->nnz, &col, a->nnz, &val));
  start[0] = 0;
  for (kk_int i = 0; i < a->rows; start[++i] = nnz)
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1] && a->col[p] <= i; p++)
      col[nnz] = a->col[p], val[nnz++] = a->val[p];
  BenchCallVendor(
      cudaMemcpy((void *)peer->csr.row_start, start, (size_t)(a->rows + 1) * sizeof(*start), cudaMemcpyDefault));
  BenchCallVendor(cudaMemcpy((void *)peer->csr.col, col, (size_t)nnz * sizeof(*col), cudaMemcpyDefault));
  BenchCallVendor(cudaMemcpy((void *)peer->csr.val, val, (size_t)nnz * sizeof(*val), cudaMemcpyDefault));
  PetscCall(PetscFree3(start, col, val));
  peer->csr.nnz = nnz;
  PetscCall(BenchCUSPARSERenew(peer));
  BenchCallVendor(cusparseSpMatSetAttribute(peer->A, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof(fill)));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeLowerSolve(BenchCase *c, void *data)
{
  LowerSolve *s = data;
  Vec         want;

  PetscFunctionBeginUser;
  PetscCall(BenchCUSPARSECreate(c, &s->peer));
  PetscCall(KeepLower(&s->peer));
  BenchCallVendor(kk_context_create(KK_BACKEND_CUDA, bench.cores, &s->ctx));
  PetscCall(BenchTimeEach(c, Discard, SetUpSpSV, s, &s->setup[1]));
  PetscCall(BenchTime(c, SolveSpSV, s, &s->solve[1]));
  PetscCall(BenchCUSPARSEGetResult(&s->peer, c));
  PetscCall(BenchGather(c->y, &want));
  BenchCallVendor(cudaMemset(s->peer.y_array, 0, (size_t)bench.csr.rows * sizeof(kk_scalar)));
  PetscCall(BenchTimeEach(c, Discard, SetUpOurs, s, &s->setup[0]));
  PetscCall(BenchTime(c, SolveOurs, s, &s->solve[0]));
  PetscCall(BenchCUSPARSEGetResult(&s->peer, c));
  PetscCall(BenchCheck("sptrsv", c->y, want, BENCH_ROUNDING));
  PetscCall(VecDestroy(&want));
  PetscCall(Discard(c, s));
  kk_context_destroy(s->ctx);
  PetscCall(BenchCUSPARSEDestroy(&s->peer));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunLowerSolve(void)
{
  LowerSolve s = {0};

  PetscFunctionBeginUser;
  if (!bench.device || !bench.vendors) PetscFunctionReturn(0);
  PetscCall(BenchRun(BENCH_ARRAYS, TimeLowerSolve, &s));
  PetscCall(BenchSpeedup("lower solve", "cuSPARSE", s.solve[0], s.solve[1]));
  PetscCall(BenchSpeedup("analysis and values", "cuSPARSE", s.setup[0], s.setup[1]));
  PetscFunctionReturn(0);
}
#else
static PetscErrorCode RunLowerSolve(void)
{
  return 0;
}
#endif

typedef struct {
  PC     pc;
  Vec    want; /* the result of one stock rank */
  double apply, first;
} Relaxing;

static PetscErrorCode Apply(BenchCase *c, void *data)
{
  return PCApply(((Relaxing *)data)->pc, c->x, c->y);
}

/* Ten applications from a new pattern on, which include our analysis. */
static PetscErrorCode ApplyTen(BenchCase *c, void *data)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 10; k++) PetscCall(Apply(c, data));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeSOR(BenchCase *c, void *data)
{
  Relaxing *r = data;

  PetscFunctionBeginUser;
  PetscCall(PCCreate(c->comm, &r->pc));
  PetscCall(PCSetType(r->pc, PCSOR));
  PetscCall(PCSetOperators(r->pc, c->A, c->A));
  PetscCall(PCSetUp(r->pc));
  if (c->side == BENCH_OURS) PetscCall(BenchTimeOnce(c, ApplyTen, r, &r->first));
  PetscCall(BenchTime(c, Apply, r, &r->apply));
  /* aijcusparse sweeps by rows, where we sweep over inodes as aij does. */
  if (c->side == BENCH_SINGLE) PetscCall(BenchGather(c->y, &r->want));
  else if (c->side == BENCH_OURS && bench.our_ranks == 1 && !(bench.device && bench.block_size > 1))
    PetscCall(BenchCheck("PCSOR", c->y, r->want, BENCH_ROUNDING));
  PetscCall(PCDestroy(&r->pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunSOR(void)
{
  Relaxing r = {0};

  PetscFunctionBeginUser;
  PetscCall(BenchRun(BENCH_SINGLE, TimeSOR, &r));
  const double stock = r.apply;
  PetscCall(BenchRun(BENCH_OURS, TimeSOR, &r));
  const double ours = r.apply;
  PetscCall(BenchSpeedup("PCSOR application", bench.device ? "stock" : "one stock rank", ours, stock));
  PetscCall(BenchSpeedup("the first ten", bench.device ? "stock" : "one stock rank", r.first, 10 * stock));
  if (!bench.device && bench.cores > 1) {
    PetscCall(BenchRun(BENCH_STOCK, TimeSOR, &r));
    PetscCall(BenchSpeedup("PCSOR application", "stock, whose ranks sweep apart", ours, r.apply));
  }
  PetscCall(VecDestroy(&r.want));
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_sptrsv = {"a lower solve against cuSPARSE's SpSV, on the GPU", RunLowerSolve, NULL};
const BenchSuite bench_suite_sor    = {"PCSOR against stock", RunSOR, NULL};
