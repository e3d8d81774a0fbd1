/* One slice of rows of a matrix stored by diagonals, times a vector. */
#ifndef KK_SLICE_DIAGONALS_H
#define KK_SLICE_DIAGONALS_H

#include "cpu/stream.h"
#include "packed.h"
#include <string.h>

/* Row i's product, with the zeros passed over. */
static inline kk_scalar kk_diagonals_row(const kk_packed *a, int64_t i, const kk_scalar *x)
{
  kk_scalar sum = kk_zero();
  for (int d = 0; d < a->diagonals.count; d++) {
    const int64_t j = i + a->diagonals.offset[d];
    if (j < 0 || j >= a->cols) continue;
    const kk_scalar value = kk_load_value(a->val, kk_diagonal_position(&a->diagonals, d, i), a->narrow);
    if (!kk_is_zero(value)) sum = kk_fma(value, x[j], sum);
  }
  return sum;
}

/* Adds diagonals first to last to the products of the slice that starts at row i. Padding is multiplied like any value,
   which changes nothing unless it meets an Inf or NaN. Then the row comes out as NaN, and must be done again. */
KK_INLINE void kk_diagonals_slice(const kk_packed *a, int64_t i, int first, int last, bool narrow, const kk_scalar *x,
                                  kk_scalar *KK_RESTRICT sum)
{
  enum { AHEAD = 768, X_AHEAD = 256 }; /* in bytes, and in entries */
  const kk_diagonals *form = &a->diagonals;
  const int64_t       size = narrow ? sizeof(kk_narrow) : sizeof(kk_scalar);
  kk_scalar           total[KK_SLICE], edge[KK_SLICE];
  for (int l = 0; l < KK_SLICE; l++) total[l] = sum[l];
  for (int d = first; d < last; d++) {
    const int64_t    j      = i + form->offset[d];
    const kk_scalar *factor = edge;
    if (__builtin_expect(j >= 0 && j + KK_SLICE <= a->cols, 1)) factor = x + j;
    else {
      const int64_t left = kk_max(j, 0), right = kk_min(j + KK_SLICE, a->cols);
      if (left >= right) continue;
      memset(edge, 0, sizeof(edge));
      memcpy(edge + (left - j), x + left, (size_t)(right - left) * sizeof(*x));
    }
    const int64_t p = kk_diagonal_position(form, d, i);
    kk_prefetch(a->val, p * size + AHEAD, KK_SLICE * size);
    if (d == form->count - 1 || (int64_t)form->offset[d + 1] - form->offset[d] > X_AHEAD)
      kk_prefetch_entries(x, j + X_AHEAD, KK_SLICE);
    for (int l = 0; l < KK_SLICE; l++) total[l] = kk_fma(kk_load_value(a->val, p + l, narrow), factor[l], total[l]);
  }
  for (int l = 0; l < KK_SLICE; l++) sum[l] = total[l];
}

#endif
