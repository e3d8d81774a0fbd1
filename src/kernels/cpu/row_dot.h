/* One sparse row times a vector. */
#ifndef KK_ROW_DOT_H
#define KK_ROW_DOT_H

#include "backend.h"

/* Two sums halve the chain of dependent additions; a long row takes four. */
KK_INLINE kk_scalar kk_row_dot(const kk_int *col, const kk_scalar *val, int64_t p, int64_t end, const kk_scalar *x)
{
  kk_scalar even = kk_zero(), odd = kk_zero();
  if (end - p >= 16) {
    kk_scalar third = kk_zero(), fourth = kk_zero();
    for (; p + 4 <= end; p += 4) {
      even   = kk_fma(val[p], x[col[p]], even);
      odd    = kk_fma(val[p + 1], x[col[p + 1]], odd);
      third  = kk_fma(val[p + 2], x[col[p + 2]], third);
      fourth = kk_fma(val[p + 3], x[col[p + 3]], fourth);
    }
    even += third;
    odd += fourth;
  }
  for (; p + 2 <= end; p += 2) {
    even = kk_fma(val[p], x[col[p]], even);
    odd  = kk_fma(val[p + 1], x[col[p + 1]], odd);
  }
  if (p < end) even = kk_fma(val[p], x[col[p]], even);
  return even + odd;
}

#endif
