/* Sums over a grid, in an order that its size alone decides. */
#ifndef KK_REDUCE_CUH
#define KK_REDUCE_CUH

#include "launch.cuh"

/* A pass has at most KK_PASS_BLOCKS blocks, whose threads take KK_PASS_DEPTH entries in each step of their loop. */
enum { KK_PASS_BLOCKS = 1024, KK_PASS_DEPTH = 4 };

static inline int64_t kk_pass_threads(int64_t n)
{
  return KK_BLOCK * kk_min(KK_PASS_BLOCKS, kk_ceil_div(n, KK_BLOCK * KK_PASS_DEPTH));
}

/* The sum over the block, in its first warp. The whole block must call it. */
static __device__ __forceinline__ kk_scalar kk_block_sum(kk_scalar a)
{
  enum { WARPS = KK_BLOCK / KK_WARP };
  __shared__ kk_scalar of_warp[WARPS];
  a = kk_lanes_sum(a, KK_WARP);
  __syncthreads();
  if (threadIdx.x % KK_WARP == 0) of_warp[threadIdx.x / KK_WARP] = a;
  __syncthreads();
  return kk_lanes_sum(of_warp[threadIdx.x % WARPS], WARPS);
}

/* The sum of count partial sums, in the block's first warp. */
static __device__ __forceinline__ kk_scalar kk_partials_sum(const kk_scalar *partial, int count)
{
  kk_scalar sum = kk_zero();
  for (int k = static_cast<int>(threadIdx.x); k < count; k += KK_BLOCK) sum += partial[k];
  return kk_block_sum(sum);
}

#endif
