/* The primitives on packed triangles, for CPUs. */
#include "cpu/pipeline.h"
#include "cpu/quad.h"
#include "triangle_row.h"

enum {
  PREFETCH_AHEAD = 256,  /* entries */
  CACHED_ENTRIES = 2048, /* stay in the first-level cache while each column of a block visits them */
  LONG_ROW       = 12    /* from which on partial sums gain more than their loop's mispredicted end costs */
};

/* What the loops over rows are compiled for. The plain terms, b and d b, come with the natural order. */
typedef enum { PLAIN, SCALED, GENERAL, FELLOWS } loop_kind;
typedef struct {
  loop_kind kind;
  bool      upper, wide, narrow;
} variant;

typedef struct {
  const void *distance, *val;
} entries;

KK_INLINE kk_scalar x_at(variant v, entries e, int64_t p, const kk_scalar *x)
{
  return x[(v.upper ? 1 : -1) * (int64_t)kk_load_distance(e.distance, p, v.wide)];
}

KK_INLINE void prefetch(variant v, entries e, int64_t p)
{
  const size_t size = v.narrow ? sizeof(kk_narrow) : sizeof(kk_scalar);
  __builtin_prefetch((const void *)((uintptr_t)e.val + (size_t)(p + PREFETCH_AHEAD) * size));
}

KK_INLINE kk_quad gather(variant v, entries e, int64_t p, const kk_scalar *x)
{
  return kk_quad_of(x_at(v, e, p, x), x_at(v, e, p + 1, x), x_at(v, e, p + 2, x), x_at(v, e, p + 3, x));
}

/* sum minus the entries from p to before end times x, which points to the row's own place. */
KK_INLINE kk_scalar finish_short(variant v, entries e, int64_t p, int64_t end, const kk_scalar *x, kk_scalar sum)
{
#pragma GCC unroll 1
  for (; p < end; p++) sum = kk_fma(-kk_load_value(e.val, p, v.narrow), x_at(v, e, p, x), sum);
  return sum;
}

/* The same with partial sums. The nearest entry stays out of those, since its column may only just be known. */
KK_INLINE kk_scalar finish_long(variant v, entries e, int64_t p, int64_t end, const kk_scalar *x, kk_quad part,
                                kk_scalar sum)
{
  for (; end - p > 4; p += 4) {
    prefetch(v, e, p + 4);
    part = kk_quad_minus(e.val, p, v.narrow, gather(v, e, p, x), part);
  }
  return finish_short(v, e, p, end, x, sum + kk_quad_total(part));
}

/* Starts the partial sums of count rows that all begin with the columns of the first, loading those and their x once.
   Returns how many entries of each row that took. */
KK_INLINE int64_t start_fellows(variant v, entries e, const kk_int *start, const kk_scalar *x, int count, kk_quad *part)
{
  const int64_t length = start[1] - start[0];
  int64_t       q      = 0;
  for (int r = 0; r < count; r++) part[r] = kk_quad_zero();
  for (; length - q > 4; q += 4) {
    const kk_quad shared = gather(v, e, start[0] + q, x);
    prefetch(v, e, start[0] + count * q);
    if (count > 2 && !v.narrow) prefetch(v, e, start[0] + count * q + 8);
    for (int r = 0; r < count; r++) part[r] = kk_quad_minus(e.val, start[r] + q, v.narrow, shared, part[r]);
  }
  return q;
}

/* Each row adds up in the same order whichever fellows it is swept with. */
KK_INLINE void walk_fellows(variant v, entries e, const kk_triangle *t, const kk_walk *column, kk_int first,
                            kk_int last)
{
  const kk_walk walk = *column;
  for (int64_t k = first, count = 0; k < last; k += count) {
    const kk_int *start = t->start + k;
    kk_int        i     = kk_row_at(t, (kk_int)k);
    kk_quad       part[KK_MOST_FELLOWS];
    count              = kk_min(t->fellows[k], last - k);
    const int64_t done = count == 3   ? start_fellows(v, e, start, walk.x + i, 3, part)
                         : count == 2 ? start_fellows(v, e, start, walk.x + i, 2, part)
                         : count == 1 ? start_fellows(v, e, start, walk.x + i, 1, part)
                                      : start_fellows(v, e, start, walk.x + i, KK_MOST_FELLOWS, part);
#pragma GCC unroll 1
    for (int64_t r = 0; r < count; r++, i += v.upper ? -1 : 1)
      walk.y[i] = finish_long(v, e, start[r] + done, start[r + 1], walk.x + i, part[r], kk_walk_terms(&walk, i));
  }
}

KK_INLINE void walk_rows(variant v, const kk_triangle *t, const kk_walk *column, kk_int first, kk_int last)
{
  const entries e = {t->distance, v.narrow ? (const void *)t->narrow_val : t->val};
  if (v.kind == FELLOWS) {
    walk_fellows(v, e, t, column, first, last);
    return;
  }
  const kk_int *start = t->start, *row = v.kind == GENERAL ? t->schedule.row : NULL, rows = t->rows;
  const kk_walk walk =
      v.kind == GENERAL ? *column : (kk_walk){.d = column->d, .b = column->b, .x = column->x, .y = column->y};
  for (int64_t k = first, p = start[first], end = 0; k < last; k++, p = end) {
    const int64_t   i     = row ? row[k] : v.upper ? rows - 1 - k : k;
    const kk_scalar terms = v.kind == PLAIN    ? walk.b[i]
                            : v.kind == SCALED ? kk_mul(walk.d[i], walk.b[i])
                                               : kk_walk_terms(&walk, (kk_int)i);
    end                   = start[k + 1];
    prefetch(v, e, p);
    walk.y[i] = end - p < LONG_ROW ? finish_short(v, e, p, end, walk.x + i, terms)
                                   : finish_long(v, e, p, end, walk.x + i, kk_quad_zero(), terms);
  }
}

KK_INLINE void walk_side(loop_kind kind, bool upper, const kk_triangle *t, const kk_walk *walk, kk_int first,
                         kk_int last)
{
  const bool narrow = !KK_SINGLE && t->narrow;
  if (kk_is_wide(t) && narrow) walk_rows((variant){kind, upper, true, true}, t, walk, first, last);
  else if (kk_is_wide(t)) walk_rows((variant){kind, upper, true, false}, t, walk, first, last);
  else if (narrow) walk_rows((variant){kind, upper, false, true}, t, walk, first, last);
  else walk_rows((variant){kind, upper, false, false}, t, walk, first, last);
}

KK_INLINE void walk_kind(loop_kind kind, const kk_triangle *t, const kk_walk *walk, kk_int first, kk_int last)
{
  if (t->upper) walk_side(kind, true, t, walk, first, last);
  else walk_side(kind, false, t, walk, first, last);
}

static void walk_column(const kk_triangle *t, const kk_walk *walk, kk_int first, kk_int last)
{
  if (t->fellows) walk_kind(FELLOWS, t, walk, first, last);
  else if (t->schedule.row || walk->nodes || walk->z[0] || !walk->b) walk_kind(GENERAL, t, walk, first, last);
  else if (walk->d) walk_kind(SCALED, t, walk, first, last);
  else walk_kind(PLAIN, t, walk, first, last);
}

typedef struct {
  const kk_triangle *t;
  const kk_walk     *walk;
} walk_job;

static void walk_range(const void *argument, int line, kk_int first, kk_int last)
{
  (void)line;
  const walk_job    *job = argument;
  const kk_triangle *t   = job->t;
  if (job->walk->columns == 1) {
    walk_column(t, job->walk, first, last);
    return;
  }
  const int64_t step = 1 + CACHED_ENTRIES / (t->entries / t->rows + 1);
  for (int64_t from = first; from < last; from += step)
    for (kk_int c = 0; c < job->walk->columns; c++) {
      const kk_walk column = kk_walk_column(*job->walk, c);
      walk_column(t, &column, (kk_int)from, (kk_int)kk_min(last, from + step));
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
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, job->rows); i < last; i++)
    kk_end_row(job, kind, i, kk_do_row(job, kind, i, (kk_sharers){0, 1}));
}

static void rows_share(void *argument, kk_team team)
{
  const kk_row_job job = *(const kk_row_job *)argument;
  if (job.kind == KK_ROW_SCALE) do_rows(&job, KK_ROW_SCALE, team);
  else if (job.kind == KK_ROW_MOVE) do_rows(&job, KK_ROW_MOVE, team);
  else if (job.kind == KK_ROW_NORMALISE) do_rows(&job, KK_ROW_NORMALISE, team);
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

KK_ISA_TABLE(kk_ordered_ops) = {kk_plan_pipeline, run_walk, each_row, substitute};
