/* Building the pattern of the factors row by row. */
#include "fill.h"

kk_status kk_list_reserve(kk_context *ctx, kk_list *list, int64_t more, size_t size)
{
  if (list->count + more <= list->capacity) return KK_SUCCESS;
  const int64_t capacity = kk_max(2 * list->capacity, list->count + more);
  void         *data     = NULL;
  KK_TRY(kk_alloc(ctx, capacity, size, &data));
  const kk_status status = kk_copy(ctx, list->data, list->count, size, data);
  kk_free(ctx, list->data);
  list->data     = data;
  list->capacity = capacity;
  return status;
}

kk_status kk_fill_refuse(kk_context *ctx, const kk_factor_options *options, const char *how, double entries)
{
  if (options->entry_limit < KK_INT_MAX)
    return kk_fail(ctx, KK_ERROR_TOO_LARGE, "the factors would have %s %.3g entries, and the limit is %lld", how,
                   entries, (long long)options->entry_limit);
  return kk_fail(ctx, KK_ERROR_TOO_LARGE,
                 "the factors would have %s %.3g entries, more than %d-bit indices can count; use less fill, another "
                 "ordering, more ranks or wider indices",
                 how, entries, (int)(8 * sizeof(kk_int)));
}

kk_status kk_filling_start(kk_context *ctx, const kk_factor_options *options, const kk_half halves[2],
                           kk_filling *filling)
{
  const int64_t rows = halves->rows, words[3] = {(rows >> 6) + 1, (rows >> 12) + 1, (rows >> 18) + 1};
  *filling = (kk_filling){.ctx = ctx, .options = options, .halves = halves};
  for (int h = 0; h < 2; h++) {
    KK_TRY(kk_alloc(ctx, rows + 1, sizeof(kk_int), &filling->start[h]));
    KK_TRY(kk_list_reserve(ctx, &filling->col[h], 2 * (int64_t)halves[h].entries + 1, sizeof(kk_int)));
    filling->start[h][0] = 0;
  }
  uint64_t **tier = filling->set.tier;
  KK_TRY(kk_new(ctx, (size_t)(words[0] + words[1] + words[2]) * sizeof(uint64_t), &tier[0]));
  tier[1] = tier[0] + words[0];
  tier[2] = tier[1] + words[1];
  return kk_alloc(ctx, rows, sizeof(kk_int), &filling->level);
}

kk_int kk_filling_open_row(kk_filling *filling, kk_int i)
{
  const kk_half *halves = filling->halves;
  for (int h = 0; h < 2; h++)
    for (kk_int p = halves[h].begin[i], end = halves[h].end[i]; p < end; p++) {
      kk_columns_add(&filling->set, halves[h].col[p]);
      filling->level[halves[h].col[p]] = 0;
    }
  kk_columns_add(&filling->set, i);
  filling->level[i] = 0;
  return kk_half_length(halves, i) ? halves->col[halves->begin[i]] : i;
}

kk_status kk_filling_close_row(kk_filling *filling, kk_int i)
{
  const int64_t entries = kk_filling_entries(filling);
  if (entries > filling->options->entry_limit)
    return kk_fill_refuse(filling->ctx, filling->options, "at least", (double)entries);
  for (int h = 0; h < 2; h++) filling->start[h][i + 1] = (kk_int)filling->col[h].count;
  return KK_SUCCESS;
}

kk_status kk_filling_finish(kk_filling *filling, kk_status status, kk_half halves[2])
{
  kk_context *ctx = filling->ctx;
  for (int h = 0; h < 2; h++) {
    kk_int *start = filling->start[h], *col = filling->col[h].data;
    kk_half filled = {.rows = halves[h].rows, .upper = halves[h].upper, .owned = {start, col}};
    kk_half_free(ctx, status ? &filled : &halves[h]);
    if (status) continue;
    filled.begin = start;
    filled.end   = start + 1;
    filled.col   = col;
    kk_half_measure(ctx, &filled);
    halves[h] = filled;
  }
  kk_free(ctx, filling->set.tier[0]);
  kk_free(ctx, filling->level);
  return status;
}
