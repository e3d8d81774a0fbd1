/* Fill by size, with the two rules of Saad's ILUT (Numer. Linear Algebra Appl. 1, 1994): fill that is small beside its
   row of A is dropped at once, and each triangle keeps the largest of the rest, up to a limit. Entries of A always stay.

   Only the pattern is kept. The back end then computes the values on it, as it does for any other pattern. */
#include "fill.h"
#include <stdlib.h>

typedef struct {
  kk_filling               filling;
  const kk_csr            *a;
  const kk_factor_options *options;
  kk_scalar               *w;     /* owned, rows: the row at hand */
  kk_real                 *sizes; /* owned, rows: of the fill in one triangle of that row */
  kk_list                  upper; /* the values of U */
} chooser;

static kk_scalar value_at(const chooser *c, kk_int i, kk_int j)
{
  const kk_factor_options *o        = c->options;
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
  const kk_int    *col   = f->col[KK_UPPER].data;
  const kk_scalar *upper = c->upper.data, own = c->w[k];
  for (kk_int q = f->start[KK_UPPER][k]; q < f->start[KK_UPPER][k + 1]; q++) {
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

/* Of equally large entries, those in the first columns stay. */
static void limit_fill(chooser *c, int h, kk_int i)
{
  kk_filling  *f   = &c->filling;
  kk_int      *col = f->col[h].data, count = 0, ties = 0;
  const kk_int limit = c->options->fill_limit;
  int64_t      kept  = f->start[h][i];
  for (int64_t p = kept; p < f->col[h].count; p++)
    if (f->level[col[p]]) c->sizes[count++] = kk_abs(c->w[col[p]]);
  if (count <= limit) return;
  qsort(c->sizes, (size_t)count, sizeof(*c->sizes), descending);
  const kk_real cut = c->sizes[limit];
  while (ties < limit && c->sizes[limit - 1 - ties] == cut) ties++;
  for (int64_t p = kept; p < f->col[h].count; p++) {
    const kk_real size = kk_abs(c->w[col[p]]);
    if (!f->level[col[p]] || size > cut || (size == cut && ties-- > 0)) col[kept++] = col[p];
  }
  f->col[h].count = kept;
}

static kk_status fill_row(chooser *c, kk_int i)
{
  kk_filling   *f    = &c->filling;
  const kk_real norm = load_row(c, i), least = c->options->drop_tolerance * norm;
  for (kk_int j = kk_filling_open_row(f, i); f->set.count;) {
    j = kk_columns_take(&f->set, j);
    if (j == i || (f->level[j] && !(kk_abs(c->w[j]) > least))) continue;
    KK_TRY(kk_list_push(f->ctx, &f->col[j > i], j));
    if (j < i) eliminate(c, j);
  }
  for (int h = 0; h < 2; h++) limit_fill(c, h, i);

  /* A vanishing pivot is left for the factorization to shift or report. Here it must not spoil the later rows. */
  const bool      usable  = kk_abs(c->w[i]) > KK_EPSILON * norm;
  const kk_scalar inverse = usable ? kk_div(kk_one(), c->w[i]) : kk_zero();
  const kk_int   *col     = f->col[KK_UPPER].data;
  KK_TRY(kk_list_reserve(f->ctx, &c->upper, f->col[KK_UPPER].count - c->upper.count, sizeof(kk_scalar)));
  for (kk_scalar *upper = c->upper.data; c->upper.count < f->col[KK_UPPER].count; c->upper.count++)
    upper[c->upper.count] = kk_mul(c->w[col[c->upper.count]], inverse);
  return kk_filling_close_row(f, i);
}

kk_status kk_fill_by_threshold(kk_context *ctx, const kk_csr *a, const kk_factor_options *options, kk_half halves[2])
{
  chooser   c      = {.a = a, .options = options};
  kk_status status = kk_filling_start(ctx, halves, &c.filling);
  if (!status) status = kk_alloc(ctx, a->rows, sizeof(*c.w), &c.w);
  if (!status) status = kk_alloc(ctx, a->rows, sizeof(*c.sizes), &c.sizes);
  for (kk_int i = 0; !status && i < a->rows; i++) status = fill_row(&c, i);
  kk_free(ctx, c.w);
  kk_free(ctx, c.sizes);
  kk_free(ctx, c.upper.data);
  return kk_filling_finish(&c.filling, status, halves);
}
