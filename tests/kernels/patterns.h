/* Seeded matrices in the shapes that reach each storage form and each of its corners. */
#ifndef KK_TEST_PATTERNS_H
#define KK_TEST_PATTERNS_H

#include "harness.h"
#include <stdlib.h>

typedef enum {
  STENCIL,           /* few diagonals, with gaps */
  SYMMETRIC_STENCIL, /* the same, with symmetric values */
  ALMOST_STENCIL,    /* the same, with a flaw that a sample of rows is likely to miss */
  BANDED,            /* random columns near the diagonal, and some empty rows */
  SCATTERED,         /* random columns anywhere */
  POWER_LAW,         /* lengths up to a dense row */
  MOSTLY_EMPTY,
  PATTERNS
} test_pattern;

static inline int test_compare_columns(const void *a, const void *b)
{
  return (*(const kk_int *)a > *(const kk_int *)b) - (*(const kk_int *)a < *(const kk_int *)b);
}

/* Candidate columns for row i, in any order and maybe out of range. */
static inline int64_t test_pattern_row(test_pattern pattern, kk_int i, kk_int rows, kk_int cols, kk_int *col)
{
  int64_t count = 0;
  if (pattern <= ALMOST_STENCIL) {
    const kk_int offsets[] = {-70, -9, -1, 0, 1, 9, 70};
    for (int d = 0; d < 7; d++)
      if (!offsets[d] || (2 * i + offsets[d]) % 11) col[count++] = i + offsets[d];
    if (pattern == ALMOST_STENCIL && i == rows / 3 && rows % 2) col[count++] = i + 5;
    return count;
  }
  int64_t length = test_random_below(20);
  if (pattern == POWER_LAW) length = kk_min(cols, 600 / (1 + test_random_below(300)));
  if (pattern == MOSTLY_EMPTY && test_random_below(9)) length = 0;
  if (pattern == POWER_LAW && i == rows / 2)
    for (; count < cols; count++) col[count] = (kk_int)count;
  else
    for (; count < length && cols; count++)
      col[count] = (kk_int)(pattern == BANDED ? i + test_random_below(81) - 40 : test_random_below(cols));
  return count;
}

/* A host matrix with sorted rows. With `dominant` it has a diagonal that outweighs the rest of its row. */
static inline kk_csr test_pattern_csr(test_pattern pattern, kk_int rows, kk_int cols, bool dominant)
{
  kk_int *row_start = test_calloc(rows + 1, sizeof(kk_int)), *candidate = test_calloc(cols + 32, sizeof(kk_int));
  kk_int *col = test_calloc(40 * (int64_t)rows + 4 * (int64_t)cols + 2000, sizeof(kk_int)), nnz = 0;
  for (kk_int i = 0; i < rows; i++) {
    int64_t count = test_pattern_row(pattern, i, rows, cols, candidate);
    if (dominant) candidate[count++] = i;
    qsort(candidate, (size_t)count, sizeof(kk_int), test_compare_columns);
    for (int64_t k = 0; k < count; k++)
      if (candidate[k] >= 0 && candidate[k] < cols && (!k || candidate[k] != candidate[k - 1]))
        col[nnz++] = candidate[k];
    row_start[i + 1] = nnz;
  }
  kk_scalar *val = test_random_vector(nnz), *shared = test_random_vector((int64_t)rows + cols);
  for (kk_int i = 0; i < rows; i++)
    for (kk_int p = row_start[i]; p < row_start[i + 1]; p++) {
      const bool flawed = pattern == ALMOST_STENCIL && i == rows / 3;
      if ((pattern == SYMMETRIC_STENCIL || pattern == ALMOST_STENCIL) && !flawed) val[p] = shared[i + col[p]];
      if (dominant && col[p] == i) val[p] += kk_make((kk_real)(2 * (row_start[i + 1] - row_start[i])), 0);
    }
  free(shared);
  free(candidate);
  return (kk_csr){rows, cols, nnz, row_start, col, val};
}

/* New values for a host matrix and its copy, of which about two thirds are zeros, with a diagonal that dominates. In
   round 1 a few more are zero, and in round 2 one of the first zeros is not. */
static inline void test_values_with_zeros(kk_context *ctx, int round, const kk_csr *host, const kk_csr *a)
{
  kk_scalar *val   = (kk_scalar *)host->val;
  int64_t    first = round == 2 ? test_random_below(host->nnz / 2) : host->nnz;
  for (kk_int i = 0; i < host->rows; i++)
    for (kk_int p = host->row_start[i]; p < host->row_start[i + 1]; p++) {
      const kk_int j    = host->col[p];
      const bool   zero = (i + 2 * j) % 3 && i != j, back = zero && p >= first && i / 6 != j / 6;
      val[p] = (zero && !back) || (round == 1 && p % 17 == 0) ? 0 : test_random_scalar();
      if (i == j) val[p] += (kk_real)(2 * (host->row_start[i + 1] - host->row_start[i]));
      if (back) first = host->nnz;
    }
  CHECK_OK(kk_copy(ctx, val, a->nnz, sizeof(*val), (kk_scalar *)a->val));
}

#endif
