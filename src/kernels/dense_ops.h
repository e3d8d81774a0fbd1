/* The primitives for batches of dense triangles. */
#ifndef KK_DENSE_OPS_H
#define KK_DENSE_OPS_H

#include "backend.h"
#include <kk/dense.h>

/* A checked batch that is not empty. Its pointers are borrowed, and in the context's memory. */
typedef struct {
  kk_dense_problem    first;
  int64_t             stride_a, stride_b, count;
  int                *info;  /* NULL, or count entries that get kk_dense_singular() */
  unsigned long long *least; /* NULL, or one entry that is lowered to kk_dense_key() of each singular problem */
} kk_dense_batch;

typedef struct {
  /* Whether a batch is faster with the vendor's library. */
  bool (*is_large)(const kk_context *ctx, const kk_dense_batch *batch);
  /* Our own kernels, which report singular problems and pass over them. */
  kk_status (*small)(kk_context *ctx, const kk_dense_batch *batch);
  /* Fills info, and tells the host whether any problem is singular. */
  kk_status (*scan)(kk_context *ctx, const kk_dense_batch *batch, bool *singular);
  /* The vendor's library, on a batch with no singular problem and a nonzero alpha. */
  kk_status (*large)(kk_context *ctx, const kk_dense_batch *batch);
} kk_dense_ops;
KK_DECLARE_OPS(kk_dense_ops);

KK_INTERN kk_status kk_dense_blas(kk_context *ctx, const kk_dense_batch *batch);
KK_INTERN bool      kk_dense_suits_blas(const kk_context *ctx, const kk_dense_batch *batch);

KK_INLINE kk_dense_problem kk_dense_member(const kk_dense_batch *batch, int64_t k)
{
  kk_dense_problem p = batch->first;
  p.a += k * batch->stride_a;
  p.b += k * batch->stride_b;
  return p;
}

/* Orders the zeros of a batch by problem and then by row. */
KK_INLINE unsigned long long kk_dense_key(int64_t k, int64_t order, int info)
{
  return (unsigned long long)(k * order + info - 1);
}

#endif
