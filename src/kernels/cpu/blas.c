/* Large dense triangles on the CPU. BLAS is called from one thread, and uses its own. */
#include "blas.h"
#include "dense_ops.h"

/* Up to this order, BLAS's packing and call overhead outweigh its faster inner loop. Many vectors repay them
   sooner in a product, which BLAS runs at the speed of gemm. */
enum { SMALL_ORDER = 64, SMALL_PRODUCT_ORDER = 12, MANY_VECTORS = 256 };

bool kk_dense_suits_blas(const kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem *p       = &batch->first;
  const int64_t           longest = kk_max(p->n, kk_max(p->lda, p->ldb));
  if (longest != (kk_blas_int)longest) return false;
  /* A problem a thread scales better than threads within each problem. */
  if (ctx->threads > 1 && batch->count >= ctx->threads) return kk_dense_order(p) > KK_TILE_ORDER;
  const bool long_product = p->task == KK_TRMM && kk_dense_vectors(p).count >= MANY_VECTORS;
  return kk_dense_order(p) > (long_product ? SMALL_PRODUCT_ORDER : SMALL_ORDER);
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
