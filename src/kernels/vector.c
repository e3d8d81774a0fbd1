/* Vector updates and reductions: the checks, and the split into calls of a bounded number of vectors. */
#include "vector_row.h"
#include <kk/vector.h>

static kk_status check(kk_context *ctx, int64_t n, const kk_scalar *one, int64_t count, const kk_scalar *const more[])
{
  KK_REQUIRE(ctx, n >= 0 && count >= 0, "n is %lld and count is %lld", (long long)n, (long long)count);
  KK_REQUIRE(ctx, more || !count, "the array of vectors is NULL");
  KK_REQUIRE(ctx, one || !n, "a vector is NULL");
  for (int64_t j = 0; j < count; j++) KK_REQUIRE(ctx, more[j] || !n, "vector %lld is NULL", (long long)j);
  return KK_SUCCESS;
}

static kk_status pointwise(kk_context *ctx, const kk_pointwise *job)
{
  const kk_scalar *const inputs[] = {job->x, job->y};
  KK_TRY(check(ctx, job->n, job->w, job->kind == KK_POINTWISE_SET ? 0 : 2, inputs));
  return job->n ? KK_OPS(ctx, kk_vector_ops)->pointwise(ctx, job) : KK_SUCCESS;
}

kk_status kk_vector_set(kk_context *ctx, int64_t n, kk_scalar value, kk_scalar *x)
{
  return pointwise(ctx, &(kk_pointwise){.n = n, .kind = KK_POINTWISE_SET, .value = value, .w = x});
}

kk_status kk_vector_multiply(kk_context *ctx, int64_t n, const kk_scalar *x, const kk_scalar *y, kk_scalar *w)
{
  return pointwise(ctx, &(kk_pointwise){.n = n, .kind = KK_POINTWISE_MULTIPLY, .x = x, .y = y, .w = w});
}

kk_status kk_vector_divide(kk_context *ctx, int64_t n, const kk_scalar *x, const kk_scalar *y, kk_scalar *w)
{
  return pointwise(ctx, &(kk_pointwise){.n = n, .kind = KK_POINTWISE_DIVIDE, .x = x, .y = y, .w = w});
}

kk_status kk_vector_combine(kk_context *ctx, int64_t n, int64_t count, const kk_scalar alpha[],
                            const kk_scalar *const x[], kk_scalar beta, kk_scalar *y)
{
  KK_TRY(check(ctx, n, y, count, x));
  KK_REQUIRE(ctx, alpha || !count, "alpha is NULL");
  if (!n) return KK_SUCCESS;
  for (int64_t j = 4; j < count; j++) KK_REQUIRE(ctx, x[j] != y, "vector %lld is also the result", (long long)j);
  if (!count && kk_is_zero(beta)) return kk_vector_set(ctx, n, kk_zero(), y);

  kk_combination job;
  job.n = n;
  job.y = y;
  for (int64_t first = 0; first == 0 || first < count; first += KK_VECTOR_TERMS) {
    job.count = (int)kk_min(KK_VECTOR_TERMS, count - first);
    job.beta  = first ? kk_one() : beta;
    for (int j = 0; j < job.count; j++) {
      job.alpha[j] = alpha[first + j];
      job.x[j]     = x[first + j];
    }
    KK_TRY(KK_OPS(ctx, kk_vector_ops)->combine(ctx, &job));
  }
  return KK_SUCCESS;
}

kk_status kk_vector_dots(kk_context *ctx, int64_t n, const kk_scalar *x, int64_t count, const kk_scalar *const y[],
                         bool conjugate, kk_scalar dots[])
{
  KK_TRY(check(ctx, n, x, count, y));
  KK_REQUIRE(ctx, dots || !count, "dots is NULL");
  for (int64_t j = 0; j < count; j++) dots[j] = kk_zero();

  kk_products job;
  job.n         = n;
  job.x         = x;
  job.conjugate = conjugate ? UINT32_MAX : 0;
  for (int64_t first = 0; n && first < count; first += KK_VECTOR_TERMS) {
    job.count = (int)kk_min(KK_VECTOR_TERMS, count - first);
    for (int j = 0; j < job.count; j++) job.y[j] = y[first + j];
    KK_TRY(KK_OPS(ctx, kk_vector_ops)->dots(ctx, &job, dots + first));
  }
  return KK_SUCCESS;
}

kk_status kk_vector_norm(kk_context *ctx, int64_t n, const kk_scalar *x, kk_real *norm)
{
  KK_REQUIRE(ctx, norm, "norm is NULL");
  kk_scalar square = kk_zero();
  KK_TRY(kk_vector_dots(ctx, n, x, 1, &x, true, &square));
  *norm = KK_MATH(sqrt)(kk_re(square));
  return KK_SUCCESS;
}
