/* trmm, trsm and trtri: batched and inline against the vendor's batches and against a plain copy, and one large problem
   against the vendor's routine. Results are checked against the host's BLAS. */
#include "dense.h"
#include "cpu/blas.h"
#include "peers.h"

extern void openblas_set_num_threads(int) __attribute__((weak));

static const char *const tasks[] = {"trmm", "trsm", "trtri"};

static int Library(kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem p    = batch->first;
  int                   *info = batch->count > 1 ? batch->info : NULL;
  if (p.task == KK_TRTRI)
    return kk_trtri_batched(ctx, p.uplo, p.diag, p.n, p.b, p.lda, batch->stride_b, batch->count, info);
  if (p.task == KK_TRMM)
    return kk_trmm_batched(ctx, p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, batch->stride_a, p.b,
                           p.ldb, batch->stride_b, batch->count);
  return kk_trsm_batched(ctx, p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, batch->stride_a, p.b, p.ldb,
                         batch->stride_b, batch->count, info);
}

static int Copy(kk_context *ctx, const kk_dense_batch *batch)
{
  return kk_copy(ctx, batch->first.a, batch->count * batch->stride_a, sizeof(kk_scalar), batch->first.b);
}

static int InlineLoop(kk_context *ctx, const kk_dense_batch *batch)
{
  (void)ctx;
#pragma omp parallel for num_threads(ctx->threads)
  for (int64_t k = 0; k < batch->count; k++) {
    const kk_dense_problem p = kk_dense_member(batch, k);
    batch->info[k]           = p.task == KK_TRTRI ? kk_trtri_thread(p.uplo, p.diag, p.n, p.b, p.lda)
                               : p.task == KK_TRMM
                                   ? kk_trmm_thread(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb)
                                   : kk_trsm_thread(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb);
  }
  return 0;
}

/* One problem gets all cores from BLAS, and a batch gets them from the loop. */
static int PrepareBLAS(kk_context *ctx, const kk_dense_batch *batch)
{
  (void)ctx;
  if (openblas_set_num_threads) openblas_set_num_threads(batch->count > 1 ? 1 : bench.cores);
  return 0;
}

static int BLASLoop(kk_context *ctx, const kk_dense_batch *batch)
{
  (void)ctx;
#pragma omp parallel for num_threads(ctx->threads)
  for (int64_t k = 0; k < batch->count; k++) {
    const kk_dense_problem p = kk_dense_member(batch, k);
    kk_blas_call(&p);
  }
  return 0;
}

static int BLASOnce(kk_context *ctx, const kk_dense_batch *batch)
{
  (void)ctx;
  kk_blas_call(&batch->first);
  return 0;
}

static const DenseContestants dense_on_host = {InlineLoop,
                                               NULL,
                                               PrepareBLAS,
                                               BLASLoop,
                                               BLASOnce,
                                               NULL,
                                               {"BLAS loop", "BLAS loop", "LAPACK loop"},
                                               {"BLAS", "BLAS", "LAPACK"}};
#if KK_CUDA
  #define CONTESTANTS (bench.device ? &dense_on_device : &dense_on_host)
#else
  #define CONTESTANTS (&dense_on_host)
#endif

/* A batch that repeats a few distinct problems. */
typedef struct {
  kk_context    *ctx;
  kk_dense_batch batch;
  int64_t        distinct;
  kk_scalar     *a, *b, *want, *got; /* owned host arrays: the distinct problems, and the last result twice */
  DenseRun      *run;
  char           name[48];
} Contest;

static kk_scalar Number(int64_t seed)
{
  const uint64_t bits = (uint64_t)(seed + 1) * 0x9e3779b97f4a7c15ULL;
  return kk_make((kk_real)(bits >> 48) / 32768 - 1, (kk_real)(bits >> 32 & 0xffff) / 32768 - 1);
}

static PetscErrorCode Repeat(const Contest *t, const kk_scalar *host, int64_t stride, kk_scalar *to)
{
  const int64_t length = t->batch.count * stride;

  PetscFunctionBeginUser;
  BenchCallVendor(kk_copy(t->ctx, host, t->distinct * stride, sizeof(*to), to));
  for (int64_t done = t->distinct * stride; done < length; done *= 2)
    BenchCallVendor(kk_copy(t->ctx, to, kk_min(done, length - done), sizeof(*to), to + done));
  PetscFunctionReturn(0);
}

/* The triangles are near the identity, so that a result can be the next input many times over. */
static void MakeProblems(Contest *t)
{
  const kk_dense_batch *batch = &t->batch;
  kk_dense_problem      p     = batch->first;
  const int64_t         order = kk_dense_order(&p), last = (batch->count - 1) % t->distinct;
#pragma omp parallel for num_threads(t->ctx->threads)
  for (int64_t e = 0; e < t->distinct * batch->stride_a; e++) {
    const int64_t i = e % order, j = e / order % order;
    const bool    stored = p.uplo == KK_LOWER ? i >= j : i <= j;
    t->a[e]              = kk_make(i == j, 0) + (kk_real)(stored * 0.02 / (double)order) * Number(e);
  }
#pragma omp parallel for num_threads(t->ctx->threads)
  for (int64_t e = 0; e < t->distinct * batch->stride_b; e++) t->b[e] = p.task == KK_TRTRI ? t->a[e] : Number(-e);
  memcpy(t->want, t->b + last * batch->stride_b, (size_t)batch->stride_b * sizeof(kk_scalar));
  p.a = t->a + last * batch->stride_a, p.b = t->want;
  kk_blas_call(&p);
}

static PetscErrorCode Begin(kk_context *ctx, kk_dense_task task, kk_side side, kk_int order, kk_int vectors,
                            int64_t count, Contest *t)
{
  const bool    left = side == KK_LEFT;
  const kk_int  m = left ? order : vectors, n = left ? vectors : order;
  const int64_t size_a = (int64_t)order * order, size_b = (int64_t)m * n;
  kk_scalar    *a, *b;

  PetscFunctionBeginUser;
  *t = (Contest){.ctx = ctx, .distinct = kk_min(count, 61)};
  (void)snprintf(t->name, sizeof t->name, "%s%s", tasks[task], left ? "" : " from the right");
  BenchCallVendor(kk_alloc(ctx, count * size_a, sizeof(*a), &a));
  BenchCallVendor(kk_alloc(ctx, count * size_b, sizeof(*b), &b));
  t->batch = (kk_dense_batch){kk_dense_describe(task, side, left ? KK_LOWER : KK_UPPER, KK_NO_TRANSPOSE, KK_NON_UNIT, m,
                                                n, kk_one(), task == KK_TRTRI ? b : a, order, b, m),
                              size_a,
                              size_b,
                              count,
                              NULL,
                              NULL};
  if (task == KK_TRTRI) kk_free(ctx, a);
  BenchCallVendor(kk_alloc(ctx, count, sizeof(int), &t->batch.info));
  PetscCall(PetscMalloc4(t->distinct * size_a, &t->a, t->distinct * size_b, &t->b, size_b, &t->want, size_b, &t->got));
  BenchCallVendor(CONTESTANTS->prepare(ctx, &t->batch));
  MakeProblems(t);
  if (task != KK_TRTRI) PetscCall(Repeat(t, t->a, size_a, a));
  PetscFunctionReturn(0);
}

static PetscErrorCode End(Contest *t)
{
  if (t->batch.first.task != KK_TRTRI) kk_free(t->ctx, (void *)t->batch.first.a);
  kk_free(t->ctx, t->batch.first.b), kk_free(t->ctx, t->batch.info);
  return PetscFree4(t->a, t->b, t->want, t->got);
}

static PetscErrorCode Call(BenchCase *c, void *data)
{
  const Contest *t = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(t->run(t->ctx, &t->batch));
  PetscFunctionReturn(0);
}

/* Checks one run on fresh data, and times further ones. */
static PetscErrorCode Time(BenchCase *c, Contest *t, DenseRun *run, double *seconds)
{
  const int64_t size  = t->batch.stride_b;
  double        error = 0;

  PetscFunctionBeginUser;
  t->run = run;
  PetscCall(Repeat(t, t->b, size, t->batch.first.b));
  PetscCall(Call(c, t));
  if (run == CONTESTANTS->vendor_batched && CONTESTANTS->finish)
    BenchCallVendor(CONTESTANTS->finish(t->ctx, &t->batch));
  BenchCallVendor(kk_copy(t->ctx, t->batch.first.b + (t->batch.count - 1) * size, size, sizeof(kk_scalar), t->got));
  for (int64_t e = 0; e < size && !isnan(error); e++)
    if (!(kk_abs(t->got[e] - t->want[e]) <= error)) error = kk_abs(t->got[e] - t->want[e]);
  PetscCall(BenchExpect(t->name, error, (double)BENCH_ROUNDING));
  PetscCall(BenchTime(c, Call, t, seconds));
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(const Contest *t, const char form[], const char rival[], double ours, double theirs)
{
  char measure[80];
  (void)snprintf(measure, sizeof measure, "%s %s", form, t->name);
  return BenchSpeedup(measure, rival, ours, theirs);
}

/* OpenBLAS's threads queue at one lock for each call, which would take minutes over a whole batch. So on the host
   the vendor is timed on the batch's start, and the time is scaled. */
static PetscErrorCode TimeVendor(BenchCase *c, const Contest *t, double *seconds)
{
  enum { ROUNDS = 200 };
  Contest start = *t;

  PetscFunctionBeginUser;
  if (!bench.device) start.batch.count = kk_min(t->batch.count, ROUNDS * t->distinct + t->batch.count % t->distinct);
  PetscCall(Time(c, &start, CONTESTANTS->vendor_batched, seconds));
  *seconds *= (double)t->batch.count / (double)start.batch.count;
  PetscFunctionReturn(0);
}

/* The bytes that count against the copy's are the triangle alone, read, and the result, read and written. */
static PetscErrorCode Batched(BenchCase *c, Contest *t, double on_ranks, double *copy_per_entry)
{
  const kk_dense_problem *p        = &t->batch.first;
  const double            triangle = 0.5 * (double)(t->batch.stride_a + kk_dense_order(p));
  const double            entries  = p->task == KK_TRTRI ? 2 * triangle : triangle + 2 * (double)t->batch.stride_b;
  const char             *rival    = CONTESTANTS->batched_names[p->task];
  double                  ours, theirs;

  PetscFunctionBeginUser;
  if (*copy_per_entry == 0) {
    t->run = Copy;
    PetscCall(BenchTime(c, Call, t, copy_per_entry));
    *copy_per_entry /= 2 * (double)(t->batch.count * t->batch.stride_a);
  }
  PetscCall(TimeVendor(c, t, &theirs));
  PetscCall(Time(c, t, Library, &ours));
  PetscCall(Report(t, "batched", "copy", ours, *copy_per_entry * entries * (double)t->batch.count));
  PetscCall(Report(t, "batched", rival, ours, theirs));
  if (!bench.device) PetscCall(Report(t, "batched", "BLAS on ranks", ours, on_ranks));
  for (int warp = 0; p->side == KK_LEFT && warp <= (CONTESTANTS->warp != NULL); warp++) {
    PetscCall(Time(c, t, warp ? CONTESTANTS->warp : CONTESTANTS->thread, &ours));
    PetscCall(Report(t, warp ? "warp" : "thread", rival, ours, theirs));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Single(BenchCase *c, Contest *t)
{
  const bool tall = t->batch.first.m != t->batch.first.n;
  double     ours, theirs;

  PetscFunctionBeginUser;
  PetscCall(Time(c, t, CONTESTANTS->vendor_single, &theirs));
  PetscCall(Time(c, t, Library, &ours));
  PetscCall(Report(t, tall ? "one tall" : "one", CONTESTANTS->single_names[t->batch.first.task], ours, theirs));
  PetscFunctionReturn(0);
}

/* What the sides share for one order. */
typedef struct {
  bool    batched;
  kk_int  order;
  int64_t entries;        /* of all B */
  double  on_ranks[2][3]; /* by side and task: the seconds of BLAS with a process for each core, and so with no lock */
} Round;

/* Square batches; or single problems, square on the left and tall on the right. */
static PetscErrorCode Contests(BenchCase *c, void *data)
{
  Round           *r     = data;
  const bool       stock = c->side == BENCH_STOCK;
  const kk_backend host  = KK_OPENMP && !stock ? KK_BACKEND_OPENMP : KK_BACKEND_SERIAL;
  const int64_t    count = r->batched ? kk_max(2, r->entries / r->order / r->order / (stock ? bench.cores : 1)) : 1;
  double           copy  = 0;
  kk_context      *ctx;
  Contest          t;

  PetscFunctionBeginUser;
  BenchCallVendor(kk_context_create(bench.device ? KK_BACKEND_CUDA : host, bench.cores, &ctx));
  for (kk_side side = KK_LEFT; side <= KK_RIGHT; side++)
    for (kk_dense_task task = KK_TRMM; task <= (side == KK_LEFT ? KK_TRTRI : KK_TRSM); task++) {
      if (!r->batched && (side == KK_LEFT) != (r->order >= 256)) continue;
      const kk_int vectors = r->batched || side == KK_LEFT ? r->order : (kk_int)(r->entries / r->order / 4);
      PetscCall(Begin(ctx, task, side, r->order, vectors, count, &t));
      if (stock) PetscCall(Time(c, &t, BLASLoop, &r->on_ranks[side][task]));
      else PetscCall(r->batched ? Batched(c, &t, r->on_ranks[side][task], &copy) : Single(c, &t));
      PetscCall(End(&t));
    }
  kk_context_destroy(ctx);
  PetscFunctionReturn(0);
}

static PetscErrorCode Orders(bool batched)
{
  PetscInt orders[16] = {batched ? 4 : 8, batched ? 8 : 32, batched ? 16 : 1024, batched ? 32 : 4096};
  PetscInt count = 16, megabytes = 512;
  char     column[32];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetIntArray(NULL, NULL, batched ? "-dense_orders" : "-dense_one_orders", orders, &count, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dense_megabytes", &megabytes, NULL));
  for (PetscInt k = 0; k < (count ? count : 4); k++) {
    PetscCheck(orders[k] > 0 && megabytes > 0, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
               "The dense orders and -dense_megabytes must be positive");
    Round round = {batched, orders[k], ((int64_t)megabytes << 20) / (int64_t)sizeof(kk_scalar), {{0}}};
    (void)snprintf(column, sizeof column, "order %d", (int)orders[k]);
    BenchColumn(column);
    if (batched && !bench.device) PetscCall(BenchRun(BENCH_STOCK, Contests, &round));
    PetscCall(BenchRun(BENCH_SINGLE, Contests, &round));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode RunBatched(void)
{
  return Orders(true);
}

static PetscErrorCode RunSingle(void)
{
  return Orders(false);
}

const BenchSuite bench_suite_dense = {"batched and inline trmm, trsm and trtri; -dense_orders, -dense_megabytes of B",
                                      NULL, RunBatched};
const BenchSuite bench_suite_dense_one = {"one large trmm, trsm or trtri; -dense_one_orders", NULL, RunSingle};
