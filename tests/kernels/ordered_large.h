/* Matrices large enough to fill a device and to keep threads waiting for each other. */
#ifndef KK_TEST_ORDERED_LARGE_H
#define KK_TEST_ORDERED_LARGE_H

#include "ordered_cases.h"

/* Each row has up to `length` random columns on each side, within reach. Every 1000th may have `longest`. */
typedef struct {
  kk_int rows, length, longest, reach;
} scatter;

static inline kk_csr scatter_matrix(scatter s)
{
  const int64_t room      = (int64_t)s.rows * (2 * s.length + 1) + 2 * (int64_t)s.longest * (s.rows / 1000 + 1);
  kk_int       *row_start = test_calloc(s.rows + 1, sizeof(kk_int)), *col = test_calloc(room, sizeof(kk_int)), nnz = 0;
  for (kk_int i = 0; i < s.rows; i++) {
    const kk_int length = 1 + (kk_int)test_random_below(i % 1000 == 999 ? s.longest : s.length), gap = s.reach / length;
    for (kk_int k = -length; k <= length; k++) {
      const int64_t distance = k ? (int64_t)(llabs(k) - 1) * gap + 1 + test_random_below(gap) : 0;
      const int64_t j        = k < 0 ? i - distance : i + distance;
      if (j >= 0 && j < s.rows) col[nnz++] = (kk_int)j;
    }
    row_start[i + 1] = nnz;
  }
  const kk_csr a = {s.rows, s.rows, nnz, row_start, col, test_calloc(nnz, sizeof(kk_scalar))};
  new_values(&a);
  return a;
}

#endif
