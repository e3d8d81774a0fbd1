/* MatMult() against stock PETSc, cuSPARSE and MKL, with the time and memory that packing takes. */
#include "peers.h"

typedef struct {
  Vec    product; /* stock PETSc's */
  double ours, pack, refresh, bytes, vendor;
  double vendor_symmetric; /* 0 unless it was timed */
} Figures;

static PetscErrorCode Stock(BenchCase *c, void *data)
{
  PetscFunctionBeginUser;
  PetscCall(BenchMult(c, NULL));
  PetscCall(BenchGather(c->y, &((Figures *)data)->product));
  PetscFunctionReturn(0);
}

static PetscErrorCode Pack(BenchCase *c, void *unused)
{
  (void)unused;
  return MatKKCSRPack(c->A);
}

static PetscErrorCode Ours(BenchCase *c, void *data)
{
  Figures   *f = data;
  PetscInt64 bytes;

  PetscFunctionBeginUser;
  PetscCall(BenchCheck("first MatMult", c->y, f->product, BENCH_ROUNDING));
  PetscCall(BenchTimeOnce(c, Pack, NULL, &f->pack));
  PetscCall(BenchTimeEach(c, BenchNewValues, Pack, NULL, &f->refresh));
  PetscCall(VecSet(c->y, 0));
  PetscCall(BenchTime(c, BenchMult, NULL, &f->ours));
  PetscCall(BenchCheck("MatMult", c->y, f->product, BENCH_ROUNDING));
  PetscCall(MatKKCSRGetMemory(c->A, &bytes));
  PetscCall(BenchSum(c, (double)bytes, &f->bytes));
  PetscFunctionReturn(0);
}

#if BENCH_MKL
typedef struct {
  sparse_matrix_t     A;
  struct matrix_descr kind;
  const double       *x;
  double             *y;
} MKLProduct;

static PetscErrorCode MultMKL(BenchCase *c, void *data)
{
  const MKLProduct *p = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, p->A, p->kind, p->x, 0, p->y));
  PetscFunctionReturn(0);
}

/* The inspector-executor multiply, told to expect a great many calls. */
static PetscErrorCode TimeMKLAs(BenchCase *c, sparse_matrix_type_t type, Vec product, double *seconds)
{
  MKLProduct p = {.kind = {type, SPARSE_FILL_MODE_UPPER, SPARSE_DIAG_NON_UNIT}};

  PetscFunctionBeginUser;
  PetscCall(BenchMKLCreate(&p.A));
  BenchCallVendor(mkl_sparse_set_mv_hint(p.A, SPARSE_OPERATION_NON_TRANSPOSE, p.kind, 1000000));
  BenchCallVendor(mkl_sparse_set_memory_hint(p.A, SPARSE_MEMORY_AGGRESSIVE));
  BenchCallVendor(mkl_sparse_optimize(p.A));
  PetscCall(VecSet(c->y, 0));
  PetscCall(VecGetArrayRead(c->x, &p.x));
  PetscCall(VecGetArray(c->y, &p.y));
  PetscCall(BenchTime(c, MultMKL, &p, seconds));
  PetscCall(VecRestoreArray(c->y, &p.y));
  PetscCall(VecRestoreArrayRead(c->x, &p.x));
  PetscCall(BenchCheck("MKL", c->y, product, BENCH_ROUNDING));
  BenchCallVendor(mkl_sparse_destroy(p.A));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeMKL(BenchCase *c, void *data)
{
  Figures *f = data;

  PetscFunctionBeginUser;
  PetscCall(TimeMKLAs(c, SPARSE_MATRIX_TYPE_GENERAL, f->product, &f->vendor));
  if (bench.spd) PetscCall(TimeMKLAs(c, SPARSE_MATRIX_TYPE_SYMMETRIC, f->product, &f->vendor_symmetric));
  PetscFunctionReturn(0);
}
static BenchCall *const time_mkl = TimeMKL;
#else
static BenchCall *const time_mkl      = NULL;
#endif

#if KK_CUDA
typedef struct {
  BenchCUSPARSE     peer;
  cusparseSpMVAlg_t algorithm;
  void             *buffer;
} CUSPARSEProduct;

static const PetscScalar one = 1, zero = 0;

static PetscErrorCode MultCUSPARSE(BenchCase *c, void *data)
{
  const CUSPARSEProduct *p = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(cusparseSpMV(p->peer.handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, p->peer.A, p->peer.x, &zero,
                               p->peer.y, BENCH_CUDA_SCALAR, p->algorithm, p->buffer));
  PetscFunctionReturn(0);
}

/* The better of cuSPARSE's two CSR algorithms, each after its preprocessing. That is tied to the descriptor. */
static PetscErrorCode TimeCUSPARSE(BenchCase *c, void *data)
{
  const cusparseSpMVAlg_t algorithms[] = {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2};
  Figures                *f            = data;
  CUSPARSEProduct         p;
  BenchCUSPARSE          *peer = &p.peer;

  PetscFunctionBeginUser;
  PetscCall(BenchCUSPARSECreate(c, peer));
  for (int k = 0; k < 2; k++) {
    size_t bytes;
    double seconds;
    p.algorithm = algorithms[k];
    PetscCall(BenchCUSPARSERenew(peer));
    BenchCallVendor(cusparseSpMV_bufferSize(peer->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, peer->A, peer->x,
                                            &zero, peer->y, BENCH_CUDA_SCALAR, p.algorithm, &bytes));
    BenchCallVendor(cudaMalloc(&p.buffer, bytes));
    BenchCallVendor(cusparseSpMV_preprocess(peer->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, peer->A, peer->x,
                                            &zero, peer->y, BENCH_CUDA_SCALAR, p.algorithm, p.buffer));
    PetscCall(BenchTime(c, MultCUSPARSE, &p, &seconds));
    if (!k || seconds < f->vendor) f->vendor = seconds;
    BenchCallVendor(cudaFree(p.buffer));
  }
  PetscCall(BenchCUSPARSEGetResult(peer, c));
  PetscCall(BenchCheck("cuSPARSE", c->y, f->product, BENCH_ROUNDING));
  PetscCall(BenchCUSPARSEDestroy(peer));
  PetscFunctionReturn(0);
}
static BenchCall *const time_cusparse = TimeCUSPARSE;
#else
static BenchCall *const time_cusparse = NULL;
#endif

static PetscErrorCode Run(void)
{
  BenchCall *const vendor = bench.device ? time_cusparse : time_mkl;
  Figures          f      = {0};
  double           stock;

  PetscFunctionBeginUser;
  PetscCall(BenchStockMultiply(&stock));
  PetscCall(BenchRun(BENCH_STOCK, Stock, &f));
  PetscCall(BenchSideClear(BENCH_OURS));
  PetscCall(BenchRun(BENCH_OURS, Ours, &f));
  PetscCall(BenchSpeedup("MatMult", "stock", f.ours, stock));
  if (vendor && bench.vendors) {
    PetscCall(BenchRun(BENCH_ARRAYS, vendor, &f));
    PetscCall(BenchSpeedup("MatMult", bench.device ? "cuSPARSE" : "MKL", f.ours, f.vendor));
    if (f.vendor_symmetric > 0)
      PetscCall(BenchSpeedup("MatMult", "MKL told of the symmetry", f.ours, f.vendor_symmetric));
  }
  PetscCall(BenchCost("first packing", "stock multiplies", f.pack, stock));
  PetscCall(BenchCost("new values", "stock multiplies", f.refresh, stock));
  PetscCall(BenchMemory("added memory", "CSR matrices", f.bytes, BenchCSRBytes()));
  PetscCall(VecDestroy(&f.product));
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_mult = {"MatMult against stock, cuSPARSE and MKL; packing; memory", Run, NULL};
