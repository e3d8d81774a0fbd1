/* Telling early that a level of fill gives factors that are too large, which counting them would take hours to show.

   Entry (i, j) of U has a level of at most k if a path from i to j in the graph of A has at most k vertices between
   its ends, all below i (Hysom and Pothen, Level-based incomplete LU factorization, 2002). So a search gives the length
   of any one row of U, and on the transpose, that of a column of L. */
#include "factor.h"
#include <stdlib.h>

enum { SAMPLES = 64, OUTLIERS = 4 };

/* With any fill, a row has as many entries as U has for each of its pivots. */
static double least_entries(const kk_half halves[2])
{
  const kk_half *lower   = &halves[KK_LOWER];
  double         entries = 0;
  for (kk_int i = 0; i < lower->rows; i++) {
    int64_t longest = 0;
    for (kk_int p = lower->begin[i]; p < lower->end[i]; p++)
      longest = kk_max(longest, kk_half_length(&halves[KK_UPPER], lower->col[p]));
    entries += (double)longest;
  }
  return entries;
}

/* seen and queue have a place for each row, and seen holds no i + 1. */
static kk_int upper_length(const kk_half halves[2], kk_int levels, kk_int i, kk_int *seen, kk_int *queue)
{
  kk_int length = 0, head = 0, tail = 0;
  seen[i]       = i + 1;
  queue[tail++] = i;
  for (int64_t depth = 0; depth <= levels && head < tail; depth++)
    for (const kk_int end = tail; head < end; head++)
      for (int h = 0; h < 2; h++)
        for (kk_int p = halves[h].begin[queue[head]]; p < halves[h].end[queue[head]]; p++) {
          const kk_int j = halves[h].col[p];
          if (seen[j] == i + 1) continue;
          seen[j] = i + 1;
          if (j > i) length++;
          else queue[tail++] = j;
        }
  return length;
}

static int ascending(const void *a, const void *b)
{
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Adds an estimate of the entries of U, from one row of each stretch. It errs low: the longest rows count as ordinary. */
static kk_status sample(kk_context *ctx, const kk_half halves[2], kk_int levels, double *entries)
{
  const kk_int rows = halves->rows, stretch = rows / SAMPLES;
  if (!stretch) return KK_SUCCESS;
  kk_int *seen = NULL;
  double  lengths[SAMPLES];
  KK_TRY(kk_new(ctx, 2 * (size_t)rows * sizeof(kk_int), &seen));
  for (int s = 0; s < SAMPLES; s++) {
    const kk_int within = (kk_int)((((uint64_t)s + 1) * 0x9e3779b97f4a7c15ULL >> 8) % (uint64_t)stretch);
    lengths[s]          = (double)upper_length(halves, levels, s * stretch + within, seen, seen + rows);
  }
  kk_free(ctx, seen);
  qsort(lengths, SAMPLES, sizeof(*lengths), ascending);
  for (int s = 0; s < SAMPLES; s++) *entries += (double)stretch * lengths[kk_min(s, SAMPLES - 1 - OUTLIERS)];
  return KK_SUCCESS;
}

kk_status kk_fill_forecast(kk_context *ctx, kk_int levels, const kk_half halves[2])
{
  const double limit = (double)KK_INT_MAX, rows = (double)halves->rows;
  if (rows * fmin(rows, 1.0 + (double)halves[KK_LOWER].reach + (double)halves[KK_UPPER].reach) <= limit)
    return KK_SUCCESS;
  const double least = least_entries(halves);
  if (least > limit) return kk_fill_refuse(ctx, "at least", least);

  kk_half   turned[2] = {{0}, {0}};
  double    entries   = rows;
  kk_status status    = sample(ctx, halves, levels, &entries);
  for (int h = 0; h < 2 && !status; h++) status = kk_half_transpose(ctx, &halves[h], &turned[1 - h]);
  if (!status) status = sample(ctx, turned, levels, &entries);
  for (int h = 0; h < 2; h++) kk_half_free(ctx, &turned[h]);
  KK_TRY(status);
  return entries > 1.1 * limit ? kk_fill_refuse(ctx, "about", entries) : KK_SUCCESS;
}
