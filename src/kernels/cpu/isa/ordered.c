/* The primitives on packed triangles, for CPUs. */
#include "cpu/pipeline.h"
#include "triangle_row.h"

enum {
  PREFETCH_AHEAD = 256, /* entries */
  CACHED_ENTRIES = 2048 /* stay in the first-level cache while each column of a block visits them */
};

/* Long rows keep four partial sums. The nearest entry always comes last, since its column may only just be known. */
KK_INLINE void walk_rows(const kk_triangle *triangle, const kk_walk *column, kk_int first, kk_int last, bool upper,
                         bool wide, bool narrow)
{
  const kk_walk walk  = *column;
  const kk_int *start = triangle->start, *row = triangle->schedule.row, rows = triangle->rows;
  const void   *distance = triangle->distance;
  const void   *val      = narrow ? (const void *)triangle->narrow_val : triangle->val;
  const size_t  size     = narrow ? sizeof(kk_narrow) : sizeof(kk_scalar);
#define X(p)          x[(upper ? 1 : -1) * (int64_t)kk_load_distance(distance, p, wide)]
#define MINUS(p, sum) kk_fma(-kk_load_value(val, p, narrow), X(p), sum)
#define PREFETCH(p)   __builtin_prefetch((const void *)((uintptr_t)val + (size_t)((p) + PREFETCH_AHEAD) * size))
  int64_t p = start[first];
  for (kk_int k = first; k < last; k++) {
    const kk_int     i   = row ? row[k] : kk_step_row(rows, upper, k);
    const int64_t    end = start[k + 1];
    const kk_scalar *x   = walk.x + i;
    kk_scalar        sum = kk_walk_terms(&walk, i);
    PREFETCH(p);
    if (end - p > 8) {
      kk_scalar second = kk_zero(), third = kk_zero(), fourth = kk_zero();
      for (; end - p > 4; p += 4) {
        PREFETCH(p + 4);
        sum    = MINUS(p, sum);
        second = MINUS(p + 1, second);
        third  = MINUS(p + 2, third);
        fourth = MINUS(p + 3, fourth);
      }
      sum = (sum + second) + (third + fourth);
    }
    for (; p < end; p++) sum = MINUS(p, sum);
    walk.y[i] = sum;
  }
#undef X
#undef MINUS
#undef PREFETCH
}

KK_INLINE void walk_rows_of_side(const kk_triangle *t, const kk_walk *walk, kk_int first, kk_int last, bool upper)
{
  const bool narrow = !KK_SINGLE && t->narrow;
  if (kk_is_wide(t) && narrow) walk_rows(t, walk, first, last, upper, true, true);
  else if (kk_is_wide(t)) walk_rows(t, walk, first, last, upper, true, false);
  else if (narrow) walk_rows(t, walk, first, last, upper, false, true);
  else walk_rows(t, walk, first, last, upper, false, false);
}

typedef struct {
  const kk_triangle *t;
  const kk_walk     *walk;
} walk_job;

static void walk_range(const void *argument, int line, kk_int first, kk_int last)
{
  (void)line;
  const walk_job    *job  = argument;
  const kk_triangle *t    = job->t;
  const int64_t      step = job->walk->columns == 1 ? last : 1 + CACHED_ENTRIES / (t->entries / t->rows + 1);
  for (int64_t from = first; from < last; from += step)
    for (kk_int c = 0; c < job->walk->columns; c++) {
      const kk_walk column = kk_walk_column(*job->walk, c);
      if (t->upper) walk_rows_of_side(t, &column, (kk_int)from, (kk_int)kk_min(last, from + step), true);
      else walk_rows_of_side(t, &column, (kk_int)from, (kk_int)kk_min(last, from + step), false);
    }
}

static void walk_share(void *argument, kk_team team)
{
  const kk_int rows = ((walk_job *)argument)->t->rows;
  walk_range(argument, 0, (kk_int)kk_team_share(team, team.rank, rows),
             (kk_int)kk_team_share(team, team.rank + 1, rows));
}

static kk_status run_walk(kk_context *ctx, const kk_triangle *t, const kk_walk *walk)
{
  walk_job job = {t, walk};
  if (!t->rows) return KK_SUCCESS;
  if (walk->x == walk->y) kk_pipeline_run(ctx, t, walk_range, &job);
  else kk_team_run(ctx, (int64_t)t->entries + t->rows, walk_share, &job);
  return KK_SUCCESS;
}

KK_INLINE void do_rows(const kk_row_job *job, kk_row_kind kind, kk_team team)
{
  const kk_int last = (kk_int)kk_team_share(team, team.rank + 1, job->rows);
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, job->rows); i < last; i++) kk_do_row(job, kind, i);
}

static void rows_share(void *argument, kk_team team)
{
  const kk_row_job job = *(const kk_row_job *)argument;
  if (job.kind == KK_ROW_LOAD) do_rows(&job, KK_ROW_LOAD, team);
  else if (job.kind == KK_ROW_MOVE) do_rows(&job, KK_ROW_MOVE, team);
  else do_rows(&job, job.kind, team);
}

static kk_status each_row(kk_context *ctx, const kk_row_job *job)
{
  kk_team_run(ctx, job->rows + kk_max(job->t.entries, job->a.nnz), rows_share, (void *)job);
  return KK_SUCCESS;
}

/* By rows for T, and by columns for its transpose. */
static void substitute_column(const kk_substitution *job, kk_scalar *x)
{
  const kk_csr a = job->a;
  for (kk_int k = 0; k < a.rows; k++) {
    const kk_int i   = kk_step_row(a.rows, job->upper != job->transpose, k);
    kk_scalar    sum = x[i], d = kk_zero();
    for (kk_int p = a.row_start[i]; p < a.row_start[i + 1]; p++) {
      const kk_int j = a.col[p];
      if (j == i) d += a.val[p];
      else if (!job->transpose && (j > i) == job->upper) sum = kk_fma(-a.val[p], x[j], sum);
    }
    x[i] = sum = job->unit ? sum : kk_div(sum, kk_conj_if(job->conjugate, d));
    for (kk_int p = a.row_start[i]; job->transpose && p < a.row_start[i + 1]; p++) {
      const kk_int j = a.col[p];
      if (job->upper ? j > i : j < i) x[j] = kk_fma(-kk_conj_if(job->conjugate, a.val[p]), sum, x[j]);
    }
  }
}

static void substitute_share(void *argument, kk_team team)
{
  const kk_substitution job = *(const kk_substitution *)argument;
  for (int64_t c = team.rank; c < job.columns; c += team.size) substitute_column(&job, job.x + c * job.ldx);
}

static kk_status substitute(kk_context *ctx, const kk_substitution *job)
{
  kk_team_run(ctx, (int64_t)job->a.nnz * (job->columns - 1), substitute_share, (void *)job);
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_ordered_ops) = {true, kk_plan_pipeline, run_walk, each_row, substitute};
