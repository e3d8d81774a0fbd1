/* trmm, trsm and trtri: the checks, the choice between our kernels and the vendor's, and the report of singular
   triangles. */
#include "dense_ops.h"
#include <limits.h>

static const char *const names[] = {"trmm", "trsm", "trtri"};

static kk_status refuse(kk_context *ctx, const kk_dense_problem *p, int argument)
{
  const struct {
    const char *name, *rule;
    long long   value;
  } causes[] = {[-KK_BAD_SIDE] = {"side", "be a kk_side", p->side},
                [-KK_BAD_UPLO] = {"uplo", "be a kk_uplo", p->uplo},
                [-KK_BAD_OP]   = {"op", "be a kk_op", p->op},
                [-KK_BAD_DIAG] = {"diag", "be a kk_diag", p->diag},
                [-KK_BAD_M]    = {"m", "not be negative", p->m},
                [-KK_BAD_N]    = {"n", "not be negative", p->n},
                [-KK_BAD_A]    = {"a", "point to a matrix", 0},
                [-KK_BAD_LDA]  = {"lda", "be at least the order of the triangle", p->lda},
                [-KK_BAD_B]    = {"b", "point to a matrix", 0},
                [-KK_BAD_LDB]  = {"ldb", "be at least m", p->ldb}};
  return kk_fail(ctx, KK_ERROR_ARGUMENT, "%s: %s is %lld, and must %s", names[p->task], causes[-argument].name,
                 causes[-argument].value, causes[-argument].rule);
}

/* Results lie one after another, or one below another within the same columns. */
static bool results_apart(const kk_dense_batch *batch)
{
  const kk_dense_problem *p = &batch->first;
  if (batch->count < 2 || !p->m || !p->n) return true;
  if (batch->stride_b >= (int64_t)p->ldb * (p->n - 1) + p->m) return true;
  return batch->stride_b >= p->m && batch->stride_b <= (p->ldb - p->m) / (batch->count - 1);
}

static kk_status check(kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem *p        = &batch->first;
  const int               argument = kk_dense_check(p);
  if (argument) return refuse(ctx, p, argument);
  KK_REQUIRE(ctx, batch->count >= 0, "%s: count is %lld, and must not be negative", names[p->task],
             (long long)batch->count);
  KK_REQUIRE(ctx, batch->stride_a >= 0, "%s: stride_a is %lld, and must not be negative", names[p->task],
             (long long)batch->stride_a);
  KK_REQUIRE(ctx, results_apart(batch), "%s: %s is %lld, and must keep the results apart", names[p->task],
             p->task == KK_TRTRI ? "stride_a" : "stride_b", (long long)batch->stride_b);
  return KK_SUCCESS;
}

/* Our kernels find singular problems as they go. */
static kk_status run_small(kk_context *ctx, kk_dense_batch batch, unsigned long long *least)
{
  if (batch.info || !kk_dense_divides(&batch.first)) return KK_OPS(ctx, kk_dense_ops)->small(ctx, &batch);
  KK_TRY(kk_scratch(ctx, sizeof(*least), &batch.least));
  KK_TRY(kk_fill_bytes(ctx, 0xff, 1, sizeof(*least), batch.least));
  KK_TRY(KK_OPS(ctx, kk_dense_ops)->small(ctx, &batch));
  return kk_copy(ctx, batch.least, 1, sizeof(*least), least);
}

/* The vendor's library does not, so it gets the runs of problems between the singular ones. */
static kk_status run_large(kk_context *ctx, kk_dense_batch batch, unsigned long long *least)
{
  const kk_dense_ops *ops      = KK_OPS(ctx, kk_dense_ops);
  int                *info     = NULL;
  bool                singular = false;
  if (!batch.info) KK_TRY(kk_scratch(ctx, (size_t)batch.count * sizeof(int), &batch.info));
  KK_TRY(ops->scan(ctx, &batch, &singular));
  if (!singular) {
    batch.info = NULL;
    return ops->large(ctx, &batch);
  }
  KK_TRY(kk_alloc(ctx->host, batch.count, sizeof(int), &info));
  kk_status status = kk_copy(ctx, batch.info, batch.count, sizeof(int), info);
  for (int64_t first = 0, end = 0; first < batch.count && status == KK_SUCCESS; first = ++end) {
    while (end < batch.count && !info[end]) end++;
    const kk_dense_batch run = {
        kk_dense_member(&batch, first), batch.stride_a, batch.stride_b, end - first, NULL, NULL};
    if (run.count) status = ops->large(ctx, &run);
    if (end < batch.count && *least == ULLONG_MAX) *least = kk_dense_key(end, kk_dense_order(&run.first), info[end]);
  }
  kk_free(ctx->host, info);
  return status;
}

static kk_status run(kk_context *ctx, kk_dense_problem p, int64_t stride_a, int64_t stride_b, int64_t count, int *info)
{
  if (!ctx) return KK_ERROR_ARGUMENT;
  const kk_dense_ops *ops   = KK_OPS(ctx, kk_dense_ops);
  kk_dense_batch      batch = {p, stride_a, stride_b, count, info, NULL};
  /* An empty batch has no matrices, so its pointers are free to be NULL. */
  kk_scalar none = kk_zero();
  if (!count) batch.first.a = batch.first.b = &none;
  KK_TRY(check(ctx, &batch));
  /* With alpha = 0, A is not read and may be NULL. */
  if (kk_is_zero(p.alpha)) batch.first.a = &none, batch.stride_a = 0;
  if (info && !kk_dense_divides(&p)) {
    KK_TRY(kk_fill_bytes(ctx, 0, count, sizeof(*info), info));
    batch.info = NULL;
  }
  if (!count || !p.m || !p.n) return KK_SUCCESS;

  unsigned long long least = ULLONG_MAX;
  if (kk_is_zero(p.alpha) || !ops->is_large(ctx, &batch)) KK_TRY(run_small(ctx, batch, &least));
  else KK_TRY(kk_dense_divides(&p) ? run_large(ctx, batch, &least) : ops->large(ctx, &batch));
  if (info || least == ULLONG_MAX) return KK_SUCCESS;
  const unsigned long long order = (unsigned long long)kk_dense_order(&p), i = least % order;
  if (count == 1)
    return kk_fail(ctx, KK_ERROR_ZERO_PIVOT, "%s: entry (%llu, %llu) of the triangle is zero", names[p.task], i, i);
  return kk_fail(ctx, KK_ERROR_ZERO_PIVOT, "%s: entry (%llu, %llu) of triangle %llu is zero", names[p.task], i, i,
                 least / order);
}

kk_status kk_trmm_batched(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n,
                          kk_scalar alpha, const kk_scalar *a, kk_int lda, int64_t stride_a, kk_scalar *b, kk_int ldb,
                          int64_t stride_b, int64_t count)
{
  return run(ctx, kk_dense_describe(KK_TRMM, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb), stride_a, stride_b,
             count, NULL);
}

kk_status kk_trsm_batched(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n,
                          kk_scalar alpha, const kk_scalar *a, kk_int lda, int64_t stride_a, kk_scalar *b, kk_int ldb,
                          int64_t stride_b, int64_t count, int *info)
{
  return run(ctx, kk_dense_describe(KK_TRSM, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb), stride_a, stride_b,
             count, info);
}

kk_status kk_trtri_batched(kk_context *ctx, kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda,
                           int64_t stride_a, int64_t count, int *info)
{
  return run(ctx, kk_dense_describe_trtri(uplo, diag, n, a, lda), stride_a, stride_a, count, info);
}

kk_status kk_trmm(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n,
                  kk_scalar alpha, const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb)
{
  return kk_trmm_batched(ctx, side, uplo, op, diag, m, n, alpha, a, lda, 0, b, ldb, 0, 1);
}

kk_status kk_trsm(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n,
                  kk_scalar alpha, const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb)
{
  return kk_trsm_batched(ctx, side, uplo, op, diag, m, n, alpha, a, lda, 0, b, ldb, 0, 1, NULL);
}

kk_status kk_trtri(kk_context *ctx, kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda)
{
  return kk_trtri_batched(ctx, uplo, diag, n, a, lda, 0, 1, NULL);
}
