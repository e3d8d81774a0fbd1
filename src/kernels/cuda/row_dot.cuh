/* Sums over one row, shared among lanes. */
#ifndef KK_ROW_DOT_CUH
#define KK_ROW_DOT_CUH

#include "launch.cuh"
#include "load.cuh"

/* One lane's part of the product: the entries from p on, `lanes` apart. */
template <int BATCH = 4>
static __device__ __forceinline__ kk_scalar kk_lane_dot(const kk_int *col, const kk_scalar *val, int64_t p, int64_t end,
                                                        int lanes, const kk_scalar *x)
{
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

/* The sum of numbers[begin] to before numbers[end], for each lane its own range. The whole warp must call it, since it
   shares the long ones. */
template <typename Index>
static __device__ __forceinline__ kk_scalar kk_range_sum(const kk_scalar *numbers, Index begin, Index end)
{
  const bool alone = end - begin <= KK_WARP;
  const int  lane  = static_cast<int>(threadIdx.x % KK_WARP);
  kk_scalar  sum   = kk_zero();
#pragma unroll 4
  for (Index k = alone ? begin : end; k < end; k++) sum += numbers[k];
  for (unsigned rest = __ballot_sync(KK_FULL_WARP, !alone); rest; rest &= rest - 1) {
    const int   owner = __ffs(static_cast<int>(rest)) - 1;
    const Index last  = __shfl_sync(KK_FULL_WARP, end, owner);
    kk_scalar   part  = kk_zero();
#pragma unroll 8
    for (Index k = __shfl_sync(KK_FULL_WARP, begin, owner) + lane; k < last; k += KK_WARP) part += numbers[k];
    part = kk_lanes_sum(part, KK_WARP);
    if (lane == owner) sum = part;
  }
  return sum;
}

#endif
