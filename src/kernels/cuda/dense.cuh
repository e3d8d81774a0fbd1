/* What the two halves of the CUDA dense primitives call in each other. */
#ifndef KK_DENSE_CUH
#define KK_DENSE_CUH

#include "dense_ops.h"
#include "launch.cuh"

/* The largest order that our own kernels take. */
enum { KK_DENSE_LEAF = 32 };

kk_status kk_dense_cuda_small(kk_context *ctx, const kk_dense_batch *batch);
kk_status kk_dense_cuda_scan(kk_context *ctx, const kk_dense_batch *batch, bool *singular);
kk_status kk_dense_cuda_large(kk_context *ctx, const kk_dense_batch *batch);

#endif
