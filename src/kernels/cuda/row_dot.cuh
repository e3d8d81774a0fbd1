/* One sparse row times a vector, shared among lanes. */
#ifndef KK_ROW_DOT_CUH
#define KK_ROW_DOT_CUH

#include "launch.cuh"
#include "load.cuh"

/* One lane's part of the product: the entries from p on, `lanes` apart. */
static __device__ __forceinline__ kk_scalar kk_lane_dot(const kk_int *col, const kk_scalar *val, int64_t p, int64_t end,
                                                        int lanes, const kk_scalar *x)
{
  enum { BATCH = 4 };
  kk_scalar sum = kk_zero();
  for (; p < end; p += int64_t{BATCH} * lanes) {
    const int left = static_cast<int>(kk_min(end - p, INT32_MAX));
    kk_int    j[BATCH];
    kk_scalar value[BATCH], factor[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      j[k]     = kk_load_index_if(k * lanes < left, col + p + k * lanes);
      value[k] = kk_load_if<false>(k * lanes < left, val + p + k * lanes);
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++) factor[k] = kk_load_if<false>(k * lanes < left, x + j[k]);
#pragma unroll
    for (int k = 0; k < BATCH; k++) sum = kk_fma(value[k], factor[k], sum);
  }
  return sum;
}

#endif
