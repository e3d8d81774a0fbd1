/* Vector updates and reductions on the CPU. A chunk meets its vectors four at a time, which keeps the streams few. */
#include "cpu/chunks.h"
#include "vector_row.h"

enum { GROUP = 4 };

/* y = the sum of alpha[j] x[j], for a constant count from 1 to GROUP + 1. */
KK_INLINE void add_terms(int count, const kk_scalar *KK_RESTRICT alpha, const kk_scalar *const *KK_RESTRICT x,
                         int64_t first, int64_t last, kk_scalar *y)
{
  KK_INDEPENDENT
  for (int64_t i = first; i < last; i++) {
    kk_scalar sum = kk_scaled(alpha[0], x[0][i]);
    for (int j = 1; j < count; j++) sum = kk_fma(alpha[j], x[j][i], sum);
    y[i] = sum;
  }
}

static void combine_chunk(const void *argument, int64_t first, int64_t last, kk_scalar sums[])
{
  const kk_combination *job = argument;
  (void)sums;
  for (int start = 0; start == 0 || start < job->count; start += GROUP) {
    kk_scalar        alpha[GROUP + 1] = {start ? kk_one() : job->beta};
    const kk_scalar *x[GROUP + 1]     = {job->y};
    int              count            = !kk_is_zero(alpha[0]);
    for (int j = start; j < kk_min(job->count, start + GROUP); j++, count++) {
      alpha[count] = job->alpha[j];
      x[count]     = job->x[j];
    }
    if (count == 1) add_terms(1, alpha, x, first, last, job->y);
    else if (count == 2) add_terms(2, alpha, x, first, last, job->y);
    else if (count == 3) add_terms(3, alpha, x, first, last, job->y);
    else if (count == 4) add_terms(4, alpha, x, first, last, job->y);
    else if (count == 5) add_terms(5, alpha, x, first, last, job->y);
  }
}

static kk_status combine(kk_context *ctx, const kk_combination *job)
{
  return kk_chunks_run(ctx, job->n, job->count + 2, false, combine_chunk, job, 0, NULL);
}

KK_INLINE void pointwise_loop(kk_pointwise job, kk_pointwise_kind kind, int64_t first, int64_t last)
{
  KK_INDEPENDENT
  for (int64_t i = first; i < last; i++) job.w[i] = kk_pointwise_entry(&job, kind, i);
}

static void pointwise_chunk(const void *argument, int64_t first, int64_t last, kk_scalar sums[])
{
  const kk_pointwise *job = argument;
  (void)sums;
  if (job->kind == KK_POINTWISE_SET) pointwise_loop(*job, KK_POINTWISE_SET, first, last);
  else if (job->kind == KK_POINTWISE_MULTIPLY) pointwise_loop(*job, KK_POINTWISE_MULTIPLY, first, last);
  else pointwise_loop(*job, KK_POINTWISE_DIVIDE, first, last);
}

static kk_status pointwise(kk_context *ctx, const kk_pointwise *job)
{
  return kk_chunks_run(ctx, job->n, 3, false, pointwise_chunk, job, 0, NULL);
}

static void dots_chunk(const void *argument, int64_t first, int64_t last, kk_scalar sums[])
{
  const kk_products *job = argument;
  for (int j = 0; j < job->count; j += GROUP) {
    const int      count     = job->count - j;
    const uint32_t conjugate = job->conjugate >> j;
    if (count == 1) kk_chunk_dots(job->x, 1, job->y + j, conjugate, first, last, sums + j);
    else if (count == 2) kk_chunk_dots(job->x, 2, job->y + j, conjugate, first, last, sums + j);
    else if (count == 3) kk_chunk_dots(job->x, 3, job->y + j, conjugate, first, last, sums + j);
    else kk_chunk_dots(job->x, GROUP, job->y + j, conjugate, first, last, sums + j);
  }
}

static kk_status dots(kk_context *ctx, const kk_products *job, kk_scalar results[])
{
  return kk_chunks_run(ctx, job->n, job->count + 1, true, dots_chunk, job, job->count, results);
}

KK_ISA_TABLE(kk_vector_ops) = {combine, pointwise, dots};
