/* What the two ways of choosing fill share. Both eliminate one row after another, on the host. */
#ifndef KK_FILL_H
#define KK_FILL_H

#include "factor.h"

/* An array that grows. */
typedef struct {
  void   *data; /* owned, capacity long, in host memory */
  int64_t count, capacity;
} kk_list;

/* Makes room for that many more items. */
KK_INTERN kk_status kk_list_reserve(kk_context *ctx, kk_list *list, int64_t more, size_t size);

/* A set of columns that gives them up in ascending order. A bit in one tier says that a word in the one before has
   some. */
typedef struct {
  uint64_t *tier[3]; /* tier[0] owns all three, in host memory */
  kk_int    count;
} kk_column_set;

KK_INLINE bool kk_columns_have(const kk_column_set *set, kk_int j)
{
  return set->tier[0][j >> 6] >> (j & 63) & 1;
}

/* j must not be in the set. */
KK_INLINE void kk_columns_add(kk_column_set *set, kk_int j)
{
  for (int t = 0; t < 3; t++, j >>= 6) set->tier[t][j >> 6] |= (uint64_t)1 << (j & 63);
  set->count++;
}

/* Removes and returns the least column of a set that has some, none of them below floor. */
KK_INLINE kk_int kk_columns_take(kk_column_set *set, kk_int floor)
{
  int64_t j = floor >> 6;
  if (!set->tier[0][j]) {
    for (j >>= 12; !set->tier[2][j];) j++;
    j = j * 64 + __builtin_ctzll(set->tier[2][j]);
    j = j * 64 + __builtin_ctzll(set->tier[1][j]);
  }
  const kk_int least = (kk_int)(j * 64 + __builtin_ctzll(set->tier[0][j]));
  for (int t = 0; t < 3; t++, j >>= 6) {
    set->tier[t][j] &= set->tier[t][j] - 1;
    if (set->tier[t][j]) break;
  }
  set->count--;
  return least;
}

/* The factors' pattern so far, and the columns of the row at hand. Arrays are owned, and in host memory. */
typedef struct {
  kk_context              *ctx;
  const kk_factor_options *options;  /* borrowed */
  const kk_half           *halves;   /* borrowed: those without fill */
  kk_int                  *start[2]; /* rows + 1 each */
  kk_list                  col[2];
  kk_column_set            set;
  kk_int *level; /* rows: of each column in the set; 0 for the entries of the halves and the diagonal */
} kk_filling;

KK_INTERN kk_status kk_filling_start(kk_context *ctx, const kk_factor_options *options, const kk_half halves[2],
                                     kk_filling *filling);
/* Puts row i of the halves, and its diagonal, into the empty set. Returns its first column. */
KK_INTERN kk_int    kk_filling_open_row(kk_filling *filling, kk_int i);
KK_INTERN kk_status kk_filling_close_row(kk_filling *filling, kk_int i);
/* Releases the filling. If status is success, the new pattern first replaces the halves. Returns status. */
KK_INTERN kk_status kk_filling_finish(kk_filling *filling, kk_status status, kk_half halves[2]);

/* Refuses fill by levels that passes the entry limit, without storing it. It sets *trusted to that limit if the factors
   fit. Unless told to be sure, it may set a lower number of entries, which a sample says that they will not reach. */
KK_INTERN kk_status kk_fill_forecast(kk_context *ctx, const kk_factor_options *options, const kk_half halves[2],
                                     bool sure, int64_t *trusted);

KK_INLINE int64_t kk_filling_entries(const kk_filling *filling)
{
  return filling->col[KK_LOWER].count + filling->col[KK_UPPER].count + filling->halves->rows;
}

KK_INLINE kk_status kk_list_push(kk_context *ctx, kk_list *list, kk_int value)
{
  if (list->count == list->capacity) KK_TRY(kk_list_reserve(ctx, list, 1, sizeof(value)));
  ((kk_int *)list->data)[list->count++] = value;
  return KK_SUCCESS;
}

#endif
