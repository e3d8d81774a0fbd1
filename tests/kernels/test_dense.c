/* trmm, trsm and trtri on single problems and batches, and inline on the host. */
#include "dense_cases.h"
#include <stdlib.h>
#include <string.h>

static kk_status library(kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem p      = batch->first;
  const bool             single = batch->count == 1 && !batch->info;
  if (p.task == KK_TRTRI)
    return single ? kk_trtri(ctx, p.uplo, p.diag, p.n, p.b, p.lda)
                  : kk_trtri_batched(ctx, p.uplo, p.diag, p.n, p.b, p.lda, batch->stride_a, batch->count, batch->info);
  if (single)
    return (p.task == KK_TRMM ? kk_trmm : kk_trsm)(ctx, p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda,
                                                   p.b, p.ldb);
  if (p.task == KK_TRMM)
    return kk_trmm_batched(ctx, p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, batch->stride_a, p.b,
                           p.ldb, batch->stride_b, batch->count);
  return kk_trsm_batched(ctx, p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, batch->stride_a, p.b, p.ldb,
                         batch->stride_b, batch->count, batch->info);
}

static int one_inline(kk_dense_problem p)
{
  if (p.task == KK_TRTRI) return kk_trtri_thread(p.uplo, p.diag, p.n, p.b, p.lda);
  if (p.task == KK_TRMM) return kk_trmm_thread(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb);
  return kk_trsm_thread(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb);
}

static kk_status inline_loop(kk_context *ctx, const kk_dense_batch *batch)
{
  int singular = 0;
  (void)ctx;
#if KK_OPENMP
  #pragma omp parallel for num_threads(2) reduction(+ : singular)
#endif
  for (int64_t k = 0; k < batch->count; k++) {
    const int info = one_inline(kk_dense_member(batch, k));
    if (batch->info) batch->info[k] = info;
    else singular += info != 0;
  }
  return singular ? KK_ERROR_ZERO_PIVOT : KK_SUCCESS;
}

static void large_orders(kk_context *ctx, dense_form *form)
{
  for (kk_dense_task task = KK_TRMM; task <= KK_TRTRI; task++)
    for (int flags = 0; flags < (task == KK_TRTRI ? 4 : DENSE_FLAG_SETS); flags++) {
      dense_check(ctx, form, dense_shape(task, flags, 257 + flags, 9, 1), false);
      dense_check(ctx, form, dense_shape(task, flags, flags % 3 ? 128 : 100, 10, 3), flags % 5 == 0);
    }
  dense_check(ctx, form, dense_shape(KK_TRTRI, 1, 256, 0, 1), false);
}

static void many_problems_or_vectors(kk_context *ctx)
{
  for (kk_dense_task task = KK_TRMM; task <= KK_TRTRI; task++)
    for (int flags = 0; flags < DENSE_FLAG_SETS; flags++) {
      dense_check(ctx, library, dense_shape(task, flags, 1 + flags % 9, 1 + flags % 5, 300), true);
      dense_check(ctx, library, dense_shape(task, flags, 2 + flags, 777, 1 + flags % 3), flags % 4 == 0);
    }
}

/* Row blocks of one tall B, and the diagonal blocks of one A. */
static void blocks_of_one_matrix(kk_context *ctx)
{
  for (kk_int order = 4; order <= 64; order *= 4)
    for (kk_dense_task task = KK_TRMM; task <= KK_TRTRI; task++) {
      kk_dense_batch shape = dense_shape(task, 1, order, 3, 3);
      shape.first.lda = shape.first.ldb = 3 * order;
      shape.stride_a                    = (int64_t)order * (3 * order + 1);
      shape.stride_b                    = task == KK_TRTRI ? shape.stride_a : order;
      dense_check(ctx, library, shape, false);
    }
}

static void expect_refusal(kk_context *ctx, kk_dense_batch batch, const char *words, int inline_status)
{
  CHECK(library(ctx, &batch) == KK_ERROR_ARGUMENT && strstr(kk_context_error(ctx), words), "no error with '%s'", words);
  CHECK(!inline_status || one_inline(batch.first) == inline_status, "the inline form missed '%s'", words);
}

static void bad_arguments(kk_context *ctx)
{
  kk_scalar unused[64] = {0};
  for (kk_dense_task task = KK_TRMM; task <= KK_TRTRI; task++) {
    kk_dense_batch good = dense_shape(task, 0, 5, 4, 2), bad;
    good.first.a = good.first.b = unused;
    bad = good, bad.first.uplo = (kk_uplo)'L', expect_refusal(ctx, bad, "uplo is 76", KK_BAD_UPLO);
    bad = good, bad.first.diag = (kk_diag)2, expect_refusal(ctx, bad, "diag is 2", KK_BAD_DIAG);
    bad = good, bad.first.n = -1, expect_refusal(ctx, bad, " n is -1", KK_BAD_N);
    bad = good, bad.first.lda = 4, expect_refusal(ctx, bad, "lda is 4", KK_BAD_LDA);
    bad = good, bad.first.a = bad.first.b = NULL, expect_refusal(ctx, bad, " a is", KK_BAD_A);
    bad = good, bad.count = -2, expect_refusal(ctx, bad, "count is -2", 0);
    bad = good, bad.stride_a = -1, expect_refusal(ctx, bad, "stride_a is -1", 0);
    bad = good, bad.stride_a = bad.stride_b = 3, expect_refusal(ctx, bad, " is 3, and must keep", 0);
    bad = good, bad.count = 0, bad.first.a = bad.first.b = NULL;
    CHECK_OK(library(ctx, &bad));
    if (task == KK_TRTRI) continue;
    bad = good, bad.first.side = (kk_side)2, expect_refusal(ctx, bad, "side is 2", KK_BAD_SIDE);
    bad = good, bad.first.op = (kk_op)3, expect_refusal(ctx, bad, "op is 3", KK_BAD_OP);
    bad = good, bad.first.m = -1, expect_refusal(ctx, bad, " m is -1", KK_BAD_M);
    bad = good, bad.first.b = NULL, expect_refusal(ctx, bad, " b is", KK_BAD_B);
    bad = good, bad.first.ldb = 4, expect_refusal(ctx, bad, "ldb is 4", KK_BAD_LDB);
  }
}

static void names_the_first_zero(kk_context *ctx)
{
  for (kk_int n = 6; n < 400; n *= 50) {
    kk_scalar *host           = test_random_vector((int64_t)3 * n * n);
    host[n * n + 2 * (n + 1)] = host[n * n + 4 * (n + 1)] = host[2 * n * n] = kk_zero();
    kk_scalar *a = test_upload(ctx, host, (int64_t)3 * n * n, sizeof(*a));
    CHECK(kk_trtri_batched(ctx, KK_UPPER, KK_NON_UNIT, n, a, n, n * n, 3, NULL) == KK_ERROR_ZERO_PIVOT &&
              strstr(kk_context_error(ctx), "entry (2, 2) of triangle 1 is zero"),
          "the message does not name the zero");
    kk_free(ctx, a);
    free(host);
  }
}

static void all(kk_context *ctx)
{
  bad_arguments(ctx);
  names_the_first_zero(ctx);
  dense_check_all_flags(ctx, library);
  large_orders(ctx, library);
  many_problems_or_vectors(ctx);
  blocks_of_one_matrix(ctx);
}

int main(void)
{
  kk_context *host = NULL;
  test_on_every_context(all);
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &host));
  dense_check_all_flags(host, inline_loop);
  large_orders(host, inline_loop);
  kk_context_destroy(host);
  return 0;
}
