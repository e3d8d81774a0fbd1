/* The pattern of an incomplete factorization: A's, reordered, mirrored for Cholesky, and then filled. */
#include "cpu/team.h"
#include "factor.h"
#include <stdlib.h>

static kk_status invert_order(kk_context *host, kk_int rows, const kk_int *order, kk_int *place)
{
  KK_TRY(kk_fill_bytes(host, 0xff, rows, sizeof(kk_int), place));
  for (kk_int i = 0; i < rows; i++) {
    KK_REQUIRE(host, order[i] >= 0 && order[i] < rows && place[order[i]] < 0,
               "entry %lld of an ordering is %lld, which is out of range or repeated", (long long)i,
               (long long)order[i]);
    place[order[i]] = i;
  }
  return KK_SUCCESS;
}

static int ascending(const void *a, const void *b)
{
  return (*(const kk_int *)a > *(const kk_int *)b) - (*(const kk_int *)a < *(const kk_int *)b);
}

typedef struct {
  const kk_factor_pattern *pattern;
  const kk_int            *row_order;
} permutation;

/* Short rows are sorted by insertion as they are copied. */
static void permute_share(void *argument, kk_team team)
{
  enum { SHORT_ROW = 128 };
  const permutation *job   = argument;
  const kk_csr       a     = job->pattern->a.csr;
  const kk_int      *start = job->pattern->permuted[0], *place = job->pattern->col_place;
  const kk_int       last = (kk_int)kk_team_share(team, team.rank + 1, a.rows);
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, a.rows); i < last; i++) {
    const kk_int *from = a.col + a.row_start[job->row_order[i]], length = start[i + 1] - start[i];
    kk_int       *to = job->pattern->permuted[1] + start[i];
    for (kk_int p = 0; p < length; p++) {
      const kk_int j = place[from[p]];
      kk_int       q = p;
      for (; length <= SHORT_ROW && q > 0 && to[q - 1] > j; q--) to[q] = to[q - 1];
      to[q] = j;
    }
    if (length > SHORT_ROW) qsort(to, (size_t)length, sizeof(*to), ascending);
  }
}

static kk_status permute(kk_context *host, const kk_factor_options *o, kk_factor_pattern *pattern)
{
  kk_csr a = pattern->a.csr;
  KK_TRY(kk_alloc(host, a.rows, sizeof(kk_int), &pattern->col_place));
  if (o->row_order != o->col_order) KK_TRY(invert_order(host, a.rows, o->row_order, pattern->col_place));
  KK_TRY(invert_order(host, a.rows, o->col_order, pattern->col_place));
  for (int h = 0; h < 2; h++) kk_half_free(host, &pattern->halves[h]);
  KK_TRY(kk_alloc(host, a.rows + (int64_t)1, sizeof(kk_int), &pattern->permuted[0]));
  KK_TRY(kk_alloc(host, a.nnz, sizeof(kk_int), &pattern->permuted[1]));
  kk_int *start = pattern->permuted[0];
  for (kk_int i = 0; i < a.rows; i++) start[i + 1] = a.row_start[o->row_order[i] + 1] - a.row_start[o->row_order[i]];
  kk_lengths_to_starts(a.rows, start);
  kk_team_run(host, a.nnz, permute_share, &(permutation){pattern, o->row_order});
  a.row_start = start;
  a.col       = pattern->permuted[1];
  return kk_half_split(host, &a, NULL, false, pattern->halves);
}

/* Checks the size, and for Cholesky makes the lower half the transpose of the upper one. */
static kk_status complete_halves(kk_context *host, const kk_factor_options *o, kk_half halves[2])
{
  const int64_t entries =
      (int64_t)halves[o->kind == KK_ILU ? KK_LOWER : KK_UPPER].entries + halves[KK_UPPER].entries + halves->rows;
  if (entries > o->entry_limit) return kk_fill_refuse(host, o, "at least", (double)entries);
  return o->kind == KK_ILU ? KK_SUCCESS : kk_half_mirror(host, halves);
}

kk_status kk_factor_pattern_make(kk_context *ctx, const kk_csr *a, const kk_factor_options *o,
                                 kk_factor_pattern *pattern)
{
  kk_context *host   = ctx->host;
  kk_half    *halves = pattern->halves;
  KK_TRY(kk_host_csr_get(ctx, a, o->host_pattern, &pattern->a));
  KK_TRY(kk_half_split(host, &pattern->a.csr, NULL, true, halves));
  if (o->row_order) KK_TRY(permute(host, o, pattern));
  KK_TRY(complete_halves(host, o, halves));
  if (o->levels) KK_TRY(kk_fill_by_levels(host, o, halves));
  else if (o->fill == KK_FILL_THRESHOLD) {
    KK_TRY(kk_csr_check(ctx, a));
    KK_TRY(kk_host_view(ctx, a->val, a->nnz, sizeof(kk_scalar), &pattern->a.csr.val, &pattern->a.owned[2]));
    KK_TRY(kk_fill_by_threshold(host, &pattern->a.csr, o, halves));
  } else return KK_SUCCESS;
  return complete_halves(host, o, halves);
}

void kk_factor_pattern_release(kk_context *ctx, kk_factor_pattern *pattern)
{
  for (int h = 0; h < 2; h++) {
    kk_half_free(ctx->host, &pattern->halves[h]);
    kk_free(ctx->host, pattern->permuted[h]);
  }
  kk_free(ctx->host, pattern->col_place);
  kk_host_csr_release(ctx, &pattern->a);
}

static bool holds(const kk_half *half, kk_int i, kk_int j)
{
  const kk_int p = kk_first_at_least(half->col, half->begin[i], half->end[i], j);
  return p < half->end[i] && half->col[p] == j;
}

/* If row i has the pivots k and j, and row j has the pivot k, then what row k has beyond column j is checked by way of
   row j. So a symmetric pattern takes time linear in its entries. */
bool kk_factor_pattern_complete(const kk_factor_pattern *pattern, bool diagonal)
{
  const kk_half *lower = &pattern->halves[KK_LOWER], *upper = &pattern->halves[KK_UPPER];
  for (kk_int i = 0; i < lower->rows; i++)
    for (kk_int p = lower->begin[i]; p < lower->end[i]; p++)
      for (kk_int q = upper->begin[lower->col[p]]; q < upper->end[lower->col[p]]; q++) {
        const kk_int j = upper->col[q];
        if (j != i && (diagonal || !holds(j < i ? lower : upper, i, j))) return false;
        if (j < i && holds(lower, j, lower->col[p])) break;
      }
  return true;
}
