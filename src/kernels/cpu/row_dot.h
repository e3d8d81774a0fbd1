/* One sparse row times a vector. */
#ifndef KK_ROW_DOT_H
#define KK_ROW_DOT_H

#include "backend.h"
#include "cpu/running_sum.h"

/* Two sums halve the chain of dependent additions; a long row takes four. */
KK_INLINE kk_scalar kk_row_dot(const kk_int *col, const kk_scalar *val, int64_t p, int64_t end, const kk_scalar *x)
{
  kk_running_sum even = kk_running_zero(), odd = kk_running_zero();
  if (end - p >= 16) {
    kk_running_sum third = kk_running_zero(), fourth = kk_running_zero();
    for (; p + 4 <= end; p += 4) {
      even   = kk_running_add(even, val, p, false, x, col[p]);
      odd    = kk_running_add(odd, val, p + 1, false, x, col[p + 1]);
      third  = kk_running_add(third, val, p + 2, false, x, col[p + 2]);
      fourth = kk_running_add(fourth, val, p + 3, false, x, col[p + 3]);
    }
    even += third;
    odd += fourth;
  }
  for (; p + 2 <= end; p += 2) {
    even = kk_running_add(even, val, p, false, x, col[p]);
    odd  = kk_running_add(odd, val, p + 1, false, x, col[p + 1]);
  }
  if (p < end) even = kk_running_add(even, val, p, false, x, col[p]);
  return kk_running_total(even + odd);
}

#endif
