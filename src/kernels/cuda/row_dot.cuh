/* One sparse row times a vector, shared among lanes. */
#ifndef KK_ROW_DOT_CUH
#define KK_ROW_DOT_CUH

#include "launch.cuh"

/* One lane's part of the product: the entries from p on, `lanes` apart. */
static __device__ __forceinline__ kk_scalar kk_lane_dot(const kk_int *col, const kk_scalar *val, int64_t p, int64_t end,
                                                        int lanes, const kk_scalar *x)
{
  enum { BATCH = 4 };
  kk_scalar sum = kk_zero();
  for (; p < end; p += BATCH * lanes) {
    kk_int    j[BATCH];
    kk_scalar value[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const bool on = p + k * lanes < end;
      j[k]          = on ? col[p + k * lanes] : -1;
      value[k]      = on ? val[p + k * lanes] : kk_zero();
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++) sum = kk_fma(value[k], j[k] >= 0 ? x[j[k]] : kk_zero(), sum);
  }
  return sum;
}

#endif
