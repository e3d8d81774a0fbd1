/* Incomplete factorization on a CPU, in the order of the sweep with L. This chooses and runs a variant of work_row.h. */
#include "cpu/pipeline.h"
#include "cpu/work_row.h"
#include <string.h>

/* Arrays are owned, and in host memory. */
typedef struct {
  kk_elimination job;
  kk_scalar     *values; /* width for each line */
  int64_t        width;
  char          *maps; /* rows items for each line, zero between rows; or NULL for windows */
  bool           wide_maps;
  bool          *leads; /* rows: leads_next() of each finished row; or NULL */
  kk_int lag; /* rows after which a row of U is normalised, still in the cache; the last ones wait for the end */
} factoring;

/* Rows in a sorted order are far apart in A and in U, and so are their pivots. Each address comes from data that was
   fetched a few rows before. */
KK_INLINE void prefetch_rows(const kk_elimination *job, kk_int position, variant v)
{
  const kk_triangle *l = &job->l, *u = &job->u;
  const size_t       size = (!v.windowed || v.wide_window) && kk_is_wide(u) ? sizeof(kk_int) : sizeof(uint16_t);
  if (position >= l->rows - 6) return;
  const kk_int *row = l->schedule.row + position, *start = l->start + position;
  __builtin_prefetch(job->row_order ? job->row_order + row[6] : job->a.row_start + row[6]);
  if (u->place) __builtin_prefetch(u->place + row[6]);
  __builtin_prefetch(u->start + kk_place_of(u, row[4]));
  const kk_int *own = job->a.row_start + (job->row_order ? job->row_order[row[2]] : row[2]);
  for (int64_t p = own[0]; p < own[1] + 7; p += 8) {
    __builtin_prefetch(job->a.val + p);
    __builtin_prefetch(job->a.col + p);
  }
  const kk_int first = u->start[kk_place_of(u, row[2])];
  __builtin_prefetch(u->val + first, 1);
  __builtin_prefetch((const char *)u->distance + (size_t)first * size);
  for (int64_t p = start[2]; p < start[3]; p++) {
    const kk_int k = row[2] - (kk_int)distance_at(l, p, v);
    __builtin_prefetch(u->start + kk_place_of(u, k));
  }
  for (int64_t p = start[1]; p < start[2]; p++) {
    const kk_int k = row[1] - (kk_int)distance_at(l, p, v), *range = u->start + kk_place_of(u, k);
    __builtin_prefetch(job->inverse + k);
    __builtin_prefetch((const char *)u->distance + (size_t)range[0] * size);
    __builtin_prefetch(u->val + range[0]);
    __builtin_prefetch(u->val + range[1] - 1);
  }
}

static size_t map_item_size(const factoring *f)
{
  return f->wide_maps ? sizeof(kk_int) : sizeof(uint16_t);
}

/* For the plain variant. */
KK_INLINE void normalise_row(const kk_elimination *job, kk_int k)
{
  const kk_updates row     = kk_row_of_u(job, k);
  const kk_scalar  inverse = job->inverse[k];
  for (int64_t p = row.first; p < row.first + row.count; p++) job->u.val[p] = kk_mul(job->u.val[p], inverse);
}

static bool is_plain(const kk_elimination *job)
{
  return job->aligned && !job->l.schedule.row && !job->u.place && !job->u.narrow_val;
}

/* A copy of the job, in which the compiler can see what the variant implies. */
KK_INLINE kk_elimination job_for(const factoring *f, variant v)
{
  kk_elimination job = f->job;
  job.l.upper        = false;
  job.u.upper        = true;
  if (!v.plain) return job;
  job.aligned   = true;
  job.row_order = job.l.schedule.row = job.u.place = NULL;
  job.l.narrow_val                                 = NULL;
  if (!job.l.val) __builtin_unreachable();
  return job;
}

/* A range that is skipped is needed only by ranges that start later, and they see the report too. */
KK_INLINE void eliminate_rows(const factoring *f, int line, kk_int first, kk_int last, variant v)
{
  const kk_elimination job          = job_for(f, v);
  const kk_int         lag          = f->lag;
  kk_int               hints[HINTS] = {0};
  work_row             row          = {.hints = hints,
                                       .leads = f->leads,
                                       .job   = &f->job,
                                       .w     = f->values + line * f->width + (v.windowed ? job.l.reach : 0)};
  if (!v.windowed) row.map = f->maps + (size_t)line * (size_t)job.l.rows * map_item_size(f);
  if (job.hasty && __atomic_load_n(&job.report->first, __ATOMIC_RELAXED)) return;
  for (kk_int position = first; position < last; position++) {
    if (job.l.schedule.row) prefetch_rows(&job, position, v);
    row.at = kk_factor_row_at(&job, position);
    if (!eliminate_row(&job, &row, v) && job.hasty) return;
    if (v.plain && position >= lag) normalise_row(&job, position - lag);
  }
}

KK_INLINE variant plain(variant v)
{
  v.plain = true;
  return v;
}

/* These add to a variant what only the job can tell. */
KK_INLINE void choose_plain(const factoring *f, int line, kk_int first, kk_int last, variant v)
{
  if (v.windowed && is_plain(&f->job)) eliminate_rows(f, line, first, last, plain(v));
  else eliminate_rows(f, line, first, last, v);
}

KK_INLINE void choose_nodes(const factoring *f, int line, kk_int first, kk_int last, bool windowed, bool cholesky)
{
  if (f->leads)
    choose_plain(f, line, first, last, (variant){.windowed = windowed, .cholesky = cholesky, .nodes = true});
  else choose_plain(f, line, first, last, (variant){.windowed = windowed, .cholesky = cholesky});
}

static void lu_in_window(const void *f, int line, kk_int first, kk_int last)
{
  choose_nodes(f, line, first, last, true, false);
}

static void cholesky_in_window(const void *f, int line, kk_int first, kk_int last)
{
  choose_nodes(f, line, first, last, true, true);
}

static void lu_by_map(const void *f, int line, kk_int first, kk_int last)
{
  choose_nodes(f, line, first, last, false, false);
}

static void cholesky_by_map(const void *f, int line, kk_int first, kk_int last)
{
  choose_nodes(f, line, first, last, false, true);
}

static void in_wide_window(const void *argument, int line, kk_int first, kk_int last)
{
  const factoring *f = argument;
  if (f->job.kind == KK_ILU) choose_plain(f, line, first, last, (variant){.windowed = true, .wide_window = true});
  else choose_plain(f, line, first, last, (variant){.windowed = true, .wide_window = true, .cholesky = true});
}

static void diagonal_in_window(const void *argument, int line, kk_int first, kk_int last)
{
  const factoring *f = argument;
  if (f->job.kind == KK_ILU) eliminate_rows(f, line, first, last, (variant){.windowed = true, .diagonal = true});
  else eliminate_rows(f, line, first, last, (variant){.windowed = true, .cholesky = true, .diagonal = true});
}

static void any_by_map(const void *argument, int line, kk_int first, kk_int last)
{
  const factoring *f = argument;
  eliminate_rows(f, line, first, last,
                 (variant){.wide_map = f->wide_maps, .cholesky = f->job.kind != KK_ILU, .diagonal = f->job.diagonal});
}

static bool is_wide(const kk_elimination *job)
{
  return kk_is_wide(&job->l) || kk_is_wide(&job->u);
}

static kk_pipeline_body *body_for(const factoring *f)
{
  const bool lu = f->job.kind == KK_ILU;
  if (!f->maps && is_wide(&f->job)) return in_wide_window;
  if (!f->maps) return f->job.diagonal ? diagonal_in_window : lu ? lu_in_window : cholesky_in_window;
  return f->job.diagonal || f->wide_maps ? any_by_map : lu ? lu_by_map : cholesky_by_map;
}

/* Whether a good part of the middle rows form nodes. */
static bool has_nodes(const kk_elimination *job)
{
  int found = 0;
  if (job->diagonal || job->u.entries / job->u.rows < NODE) return false;
  for (kk_int k = job->l.rows / 2; k < job->l.rows && k - job->l.rows / 2 < 32; k++)
    found += leads_next(job, kk_factor_row_at(job, k), (variant){0});
  return found >= 8;
}

static kk_status allocate_zeroed(kk_context *ctx, int64_t count, size_t size, void *pointer)
{
  void *memory = NULL;
  KK_TRY(kk_alloc(ctx, count, size, &memory));
  memcpy(pointer, &memory, sizeof(memory));
  return kk_fill_bytes(ctx, 0, count, size, memory);
}

static kk_status prepare(kk_context *ctx, factoring *f)
{
  enum { APART = 128 / sizeof(kk_scalar) }; /* so that two threads share no cache line */
  const kk_triangle *l = &f->job.l, *u = &f->job.u;
  const int64_t      lines = kk_max(1, l->schedule.lines);
  f->width                 = (int64_t)l->reach + u->reach + APART;
  const bool nodes         = has_nodes(&f->job);
  if ((is_wide(&f->job) && (nodes || f->job.diagonal || !l->local)) ||
      (lines > 1 && lines * f->width > ((int64_t)l->entries + u->entries) / 4)) {
    f->width     = (int64_t)LITTER + l->longest + u->longest + APART;
    f->wide_maps = f->width > UINT16_MAX;
    KK_TRY(allocate_zeroed(ctx, lines * l->rows, map_item_size(f), &f->maps));
  }
  KK_TRY(allocate_zeroed(ctx, lines * f->width, sizeof(kk_scalar), &f->values));
  return nodes ? kk_alloc(ctx, l->rows, sizeof(bool), &f->leads) : KK_SUCCESS;
}

static kk_status eliminate(kk_context *ctx, const kk_elimination *job)
{
  factoring       f      = {.job = *job};
  const kk_status status = prepare(ctx, &f);
  /* On one thread, a row has served as a pivot for the last time once the reach of L has passed it. */
  const bool early = is_plain(job) && !f.maps && !job->diagonal && !job->l.schedule.tasks;
  f.lag            = early ? job->l.reach : job->l.rows;
  if (!status) kk_pipeline_run(ctx, &job->l, body_for(&f), &f);
  kk_free(ctx, f.values);
  kk_free(ctx, f.maps);
  kk_free(ctx, f.leads);
  return status ? status : kk_normalise(ctx, job, f.lag);
}

KK_ISA_TABLE(kk_factor_ops) = {eliminate};
