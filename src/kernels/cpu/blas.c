/* Large dense triangles on the CPU. BLAS is called from one thread, and uses its own. */
#include "blas.h"
#include "dense_ops.h"

/* Up to this order, BLAS's packing and call overhead outweigh its faster inner loop. */
enum { SMALL_ORDER = 64 };

bool kk_dense_suits_blas(const kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem *p       = &batch->first;
  const int64_t           longest = kk_max(p->n, kk_max(p->lda, p->ldb));
  if (longest != (kk_blas_int)longest) return false;
  /* A problem a thread scales better than threads within each problem. */
  const bool spread = ctx->threads > 1 && batch->count >= ctx->threads;
  return kk_dense_order(p) > (spread ? (int)KK_TILE_ORDER : (int)SMALL_ORDER);
}

kk_status kk_dense_blas(kk_context *ctx, const kk_dense_batch *batch)
{
  (void)ctx;
  for (int64_t k = 0; k < batch->count; k++) {
    const kk_dense_problem p = kk_dense_member(batch, k);
    kk_blas_call(&p);
  }
  return KK_SUCCESS;
}
