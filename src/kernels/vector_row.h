/* The vector primitives, and their arithmetic on one entry. */
#ifndef KK_VECTOR_ROW_H
#define KK_VECTOR_ROW_H

#include "backend.h"

/* The most vectors in one call of a primitive. */
enum { KK_VECTOR_TERMS = 32 };

/* y = beta y + the sum of alpha[j] x[j]. */
typedef struct {
  int64_t          n;
  int              count;
  kk_scalar        beta;
  kk_scalar       *y;
  kk_scalar        alpha[KK_VECTOR_TERMS];
  const kk_scalar *x[KK_VECTOR_TERMS];
} kk_combination;

/* The products y[j]^H x, or y[j]^T x where bit j of conjugate is clear. */
typedef struct {
  int64_t          n;
  int              count;
  uint32_t         conjugate;
  const kk_scalar *x;
  const kk_scalar *y[KK_VECTOR_TERMS];
} kk_products;

typedef enum { KK_POINTWISE_SET, KK_POINTWISE_MULTIPLY, KK_POINTWISE_DIVIDE } kk_pointwise_kind;

/* w = value, x .* y or x ./ y. */
typedef struct {
  int64_t           n;
  kk_pointwise_kind kind;
  kk_scalar         value;
  const kk_scalar  *x, *y;
  kk_scalar        *w;
} kk_pointwise;

/* n is positive in every call. The results of dots are on the host. */
typedef struct {
  kk_status (*combine)(kk_context *ctx, const kk_combination *job);
  kk_status (*pointwise)(kk_context *ctx, const kk_pointwise *job);
  kk_status (*dots)(kk_context *ctx, const kk_products *job, kk_scalar dots[]);
} kk_vector_ops;
KK_DECLARE_OPS(kk_vector_ops);

/* a x. A complex product with 1 would spread an infinite part into NaN. */
KK_INLINE kk_scalar kk_scaled(kk_scalar a, kk_scalar x)
{
  return KK_COMPLEX && kk_im(a) == 0 ? kk_re(a) * x : kk_mul(a, x);
}

KK_INLINE kk_scalar kk_pointwise_entry(const kk_pointwise *job, kk_pointwise_kind kind, int64_t i)
{
  if (kind == KK_POINTWISE_SET) return job->value;
  if (kind == KK_POINTWISE_MULTIPLY) return kk_mul(job->x[i], job->y[i]);
  return kk_is_zero(job->y[i]) ? kk_zero() : kk_div(job->x[i], job->y[i]);
}

#endif
