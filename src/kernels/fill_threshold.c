/* Fill by size, with the two rules of Saad's ILUT (Numer. Linear Algebra Appl. 1, 1994): fill that is small beside its
   row of A is dropped at once, and each triangle keeps the largest of the rest, up to a limit. Entries of A always stay.

   A long row of U eliminates with its largest entries alone. Otherwise a dense first row and column would take
   quadratic time.

   Only the pattern is kept. The back end then computes the values on it, as it does for any other pattern. */
#include "fill.h"
#include <stdlib.h>

enum { LEAST_LONG = 1024 }; /* entries of A that a long row of U exceeds */

typedef struct {
  kk_filling    filling;
  const kk_csr *a;
  kk_scalar    *w;            /* owned, rows: the row at hand */
  kk_real      *sizes;        /* owned, rows: of the fill in one triangle of that row */
  kk_int        most_sources; /* in a row */
  /* The entries of U that eliminate. */
  kk_int *start; /* owned, rows + 1 */
  kk_list sources, values;
} chooser;

static kk_scalar value_at(const chooser *c, kk_int i, kk_int j)
{
  const kk_factor_options *o        = c->filling.options;
  const bool               mirrored = o->kind != KK_ILU && j < i;
  kk_int                   row = mirrored ? j : i, col = mirrored ? i : j;
  if (o->row_order) {
    row = o->row_order[row];
    col = o->col_order[col];
  }
  const kk_int end = c->a->row_start[row + 1], p = kk_first_at_least(c->a->col, c->a->row_start[row], end, col);
  return p < end && c->a->col[p] == col ? kk_conj_if(mirrored && o->kind == KK_ICC_HERMITIAN, c->a->val[p]) : kk_zero();
}

/* Returns the 2-norm of the row. */
static kk_real load_row(chooser *c, kk_int i)
{
  const kk_half *halves = c->filling.halves;
  kk_real        norm   = kk_abs(c->w[i] = value_at(c, i, i));
  for (int h = 0; h < 2; h++)
    for (kk_int p = halves[h].begin[i]; p < halves[h].end[i]; p++) {
      const kk_int j = halves[h].col[p];
      norm           = KK_MATH(hypot)(norm, kk_abs(c->w[j] = value_at(c, i, j)));
    }
  return norm;
}

static void eliminate(chooser *c, kk_int k)
{
  kk_filling      *f     = &c->filling;
  const kk_int    *col   = c->sources.data;
  const kk_scalar *upper = c->values.data, own = c->w[k];
  for (kk_int q = c->start[k]; q < c->start[k + 1]; q++) {
    const kk_int j = col[q];
    if (!kk_columns_have(&f->set, j)) {
      kk_columns_add(&f->set, j);
      f->level[j] = 1;
      c->w[j]     = kk_zero();
    }
    c->w[j] -= kk_mul(own, upper[q]);
  }
}

static int descending(const void *a, const void *b)
{
  return (*(const kk_real *)a < *(const kk_real *)b) - (*(const kk_real *)a > *(const kk_real *)b);
}

/* Of the columns in the list from first on that have at least that level, keeps those of the largest entries. Of
   equally large ones, the first stay. */
static void keep_largest(chooser *c, kk_int least_level, kk_int limit, int64_t first, kk_list *list)
{
  const kk_int *level = c->filling.level;
  kk_int       *col = list->data, count = 0, ties = 0;
  int64_t       kept = first;
  for (int64_t p = first; p < list->count; p++)
    if (level[col[p]] >= least_level) c->sizes[count++] = kk_abs(c->w[col[p]]);
  if (count <= limit) return;
  qsort(c->sizes, (size_t)count, sizeof(*c->sizes), descending);
  const kk_real cut = c->sizes[limit];
  while (ties < limit && c->sizes[limit - 1 - ties] == cut) ties++;
  for (int64_t p = first; p < list->count; p++) {
    const kk_real size = kk_abs(c->w[col[p]]);
    if (level[col[p]] < least_level || size > cut || (size == cut && ties-- > 0)) col[kept++] = col[p];
  }
  list->count = kept;
}

static kk_status add_sources(chooser *c, kk_int i, kk_scalar inverse)
{
  const kk_filling *f = &c->filling;
  for (int64_t p = f->start[KK_UPPER][i]; p < f->col[KK_UPPER].count; p++)
    KK_TRY(kk_list_push(f->ctx, &c->sources, ((const kk_int *)f->col[KK_UPPER].data)[p]));
  if (c->sources.count - c->start[i] > c->most_sources) keep_largest(c, 0, c->most_sources, c->start[i], &c->sources);
  c->start[i + 1] = (kk_int)c->sources.count;
  KK_TRY(kk_list_reserve(f->ctx, &c->values, c->sources.count - c->values.count, sizeof(kk_scalar)));
  const kk_int *col = c->sources.data;
  for (kk_scalar *value = c->values.data; c->values.count < c->sources.count; c->values.count++)
    value[c->values.count] = kk_mul(c->w[col[c->values.count]], inverse);
  return KK_SUCCESS;
}

static kk_status fill_row(chooser *c, kk_int i)
{
  kk_filling   *f    = &c->filling;
  const kk_real norm = load_row(c, i), least = c->filling.options->drop_tolerance * norm;
  for (kk_int j = kk_filling_open_row(f, i); f->set.count;) {
    j = kk_columns_take(&f->set, j);
    if (j == i || (f->level[j] && !(kk_abs(c->w[j]) > least))) continue;
    KK_TRY(kk_list_push(f->ctx, &f->col[j > i], j));
    if (j < i) eliminate(c, j);
  }
  if (f->options->kind != KK_ILU) f->col[KK_LOWER].count = 0; /* L will be the transpose of U */
  for (int h = 0; h < 2; h++) keep_largest(c, 1, f->options->fill_limit, f->start[h][i], &f->col[h]);
  KK_TRY(kk_filling_close_row(f, i));

  /* A vanishing pivot is left for the factorization to shift or report. Here it must not spoil the later rows. */
  const bool usable = kk_abs(c->w[i]) > KK_EPSILON * norm;
  return add_sources(c, i, usable ? kk_div(kk_one(), c->w[i]) : kk_zero());
}

kk_status kk_fill_by_threshold(kk_context *ctx, const kk_csr *a, const kk_factor_options *options, kk_half halves[2])
{
  chooser       c        = {.a = a};
  const int64_t long_row = kk_max(LEAST_LONG, KK_LONG_ROW_RATIO * (halves[KK_UPPER].entries / kk_max(1, a->rows)));
  c.most_sources         = (kk_int)kk_min(a->rows, long_row + kk_min(a->rows, options->fill_limit));
  kk_status status       = kk_filling_start(ctx, options, halves, &c.filling);
  if (!status) status = kk_alloc(ctx, a->rows, sizeof(*c.w), &c.w);
  if (!status) status = kk_alloc(ctx, a->rows, sizeof(*c.sizes), &c.sizes);
  if (!status) status = kk_new(ctx, ((size_t)a->rows + 1) * sizeof(*c.start), &c.start);
  for (kk_int i = 0; !status && i < a->rows; i++) status = fill_row(&c, i);
  kk_free(ctx, c.w);
  kk_free(ctx, c.sizes);
  kk_free(ctx, c.start);
  kk_free(ctx, c.sources.data);
  kk_free(ctx, c.values.data);
  return kk_filling_finish(&c.filling, status, halves);
}
