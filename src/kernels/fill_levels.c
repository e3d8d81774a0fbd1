/* Fill by levels. An entry of A has level 0, and elimination with pivot k gives (i, j) the level
   level(i, k) + level(k, j) + 1, or keeps a lower one. Entries above the limit are dropped. */
#include "fill.h"

typedef struct {
  kk_filling filling;
  kk_int     limit;
  /* The entries of U whose level is below the limit, as pairs of a column and a level. No others cause fill. */
  int64_t *start; /* owned, rows + 1 */
  kk_list  sources;
} leveller;

static void eliminate(leveller *l, kk_int k)
{
  kk_column_set set     = l->filling.set;
  kk_int       *level   = l->filling.level;
  const kk_int *sources = l->sources.data, own = level[k] + 1, room = l->limit - own;
  for (int64_t q = l->start[k], end = l->start[k + 1]; q < end; q += 2) {
    if (sources[q + 1] > room) continue;
    const kk_int j = sources[q], reached = own + sources[q + 1];
    const bool   known = kk_columns_have(&set, j);
    if (!known) kk_columns_add(&set, j);
    if (!known || reached < level[j]) level[j] = reached;
  }
  l->filling.set.count = set.count;
}

static kk_status fill_row(leveller *l, kk_int i)
{
  kk_filling *f = &l->filling;
  for (kk_int j = kk_filling_open_row(f, i); f->set.count;) {
    j = kk_columns_take(&f->set, j);
    if (j == i) continue;
    KK_TRY(kk_list_push(f->ctx, &f->col[j > i], j));
    if (f->level[j] == l->limit) continue;
    if (j < i) eliminate(l, j);
    else {
      KK_TRY(kk_list_push(f->ctx, &l->sources, j));
      KK_TRY(kk_list_push(f->ctx, &l->sources, f->level[j]));
    }
  }
  l->start[i + 1] = l->sources.count;
  return kk_filling_close_row(f, i);
}

kk_status kk_fill_by_levels(kk_context *ctx, const kk_factor_options *options, kk_half halves[2])
{
  int64_t trusted = 0;
  KK_TRY(kk_fill_forecast(ctx, options, halves, false, &trusted));
  leveller  l      = {.limit = options->levels};
  kk_status status = kk_filling_start(ctx, options, halves, &l.filling);
  if (!status) status = kk_list_reserve(ctx, &l.sources, 2 * (int64_t)halves[KK_UPPER].entries, sizeof(kk_int));
  if (!status) status = kk_alloc(ctx, halves->rows + (int64_t)1, sizeof(*l.start), &l.start);
  if (!status) l.start[0] = 0;
  for (kk_int i = 0; !status && i < halves->rows; i++) {
    status = fill_row(&l, i);
    if (!status && kk_filling_entries(&l.filling) > trusted)
      status = kk_fill_forecast(ctx, options, halves, true, &trusted);
  }
  kk_free(ctx, l.start);
  kk_free(ctx, l.sources.data);
  return kk_filling_finish(&l.filling, status, halves);
}
