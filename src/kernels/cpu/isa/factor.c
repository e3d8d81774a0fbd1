/* Incomplete factorization on a CPU, in the order of the sweep with L.

   A row is spread out in a window, indexed by j - i, which updates outside the pattern may litter. Where a window for
   each thread would take too much memory, the row stays packed and each update searches for its place. */
#include "cpu/pipeline.h"
#include "factor_row.h"

enum { NODE = 4 }; /* pivots that are taken together */

typedef struct {
  kk_elimination job;
  kk_scalar     *windows; /* owned, width for each line; or NULL */
  int64_t        width;
  bool          *leads; /* owned, rows: leads_next() of each finished row; or NULL */
} factoring;

/* Constants that select a variant. */
typedef struct {
  bool windowed, cholesky, diagonal;
  bool near; /* both triangles have 16-bit distances */
  bool nodes;
} variant;

KK_INLINE int64_t distance_at(const kk_triangle *t, int64_t p, variant v)
{
  return kk_load_distance(t->distance, p, !v.near && kk_is_wide(t));
}

/* The place of the entry in column i + offset. w is the pivot's place; without a window, w + 1 takes the litter. */
KK_INLINE kk_scalar *entry(const kk_elimination *job, kk_factor_row row, kk_scalar *w, int64_t offset, variant v)
{
  if (v.windowed || !offset) return w + offset;
  const kk_int p = offset < 0 ? kk_find_distance(&job->l, row.l_begin, row.l_end, (kk_int)-offset)
                              : kk_find_distance(&job->u, row.u_begin, row.u_end, (kk_int)offset);
  return p < 0 ? w + 1 : offset < 0 ? job->l.val + p : job->u.val + p;
}

KK_INLINE kk_scalar *lower_entry(const kk_elimination *job, kk_scalar *w, int64_t p, variant v)
{
  return v.windowed ? w - distance_at(&job->l, p, v) : job->l.val + p;
}

KK_INLINE kk_scalar *upper_entry(const kk_elimination *job, kk_scalar *w, int64_t p, variant v)
{
  return v.windowed ? w + distance_at(&job->u, p, v) : job->u.val + p;
}

KK_INLINE void load_row(const kk_elimination *job, kk_factor_row row, kk_scalar *w, variant v)
{
  const kk_csr *a    = &job->a;
  const kk_int  from = job->row_order ? job->row_order[row.i] : row.i, end = a->row_start[from + 1];
  if (job->aligned) {
    const int64_t begin = v.cholesky ? end - (row.u_end - row.u_begin) - 1 : a->row_start[from];
    for (int64_t p = begin; p < end; p++) *entry(job, row, w, a->col[p] - row.i, v) = a->val[p];
  } else {
    for (int64_t p = row.l_begin; !v.cholesky && p < row.l_end; p++) *lower_entry(job, w, p, v) = kk_zero();
    for (int64_t p = row.u_begin; p < row.u_end; p++) *upper_entry(job, w, p, v) = kk_zero();
    *w = kk_zero();
    for (int64_t p = a->row_start[from]; p < end; p++) {
      const kk_int j = job->col_place ? job->col_place[a->col[p]] : a->col[p];
      if (!v.cholesky || j >= row.i) *entry(job, row, w, j - row.i, v) = a->val[p];
    }
  }
  if (job->shift != 0) *w += kk_make(job->shift, 0);
}

static __attribute__((noinline)) void update_by_search(const kk_elimination *job, kk_factor_row row, kk_scalar *w,
                                                       kk_int back, kk_updates updates, kk_scalar multiplier,
                                                       bool windowed)
{
  const kk_int lower = row.l_end - row.l_begin;
  for (kk_int s = 0; s < kk_factor_row_length(row); s++) {
    const kk_int offset = s < lower    ? -kk_distance(&job->l, row.l_begin + s)
                          : s == lower ? 0
                                       : kk_distance(&job->u, row.u_end - (s - lower));
    const kk_int q      = kk_find_distance(&job->u, updates.first, updates.first + updates.count, back + offset);
    if (q >= 0) *entry(job, row, w, offset, (variant){.windowed = windowed}) -= kk_mul(multiplier, job->u.val[q]);
  }
}

/* A walk along a short row finds the mirror sooner than a search. */
KK_INLINE kk_updates updates_of(const kk_elimination *job, kk_int i, kk_int back, variant v)
{
  enum { SHORT_ROW = 64 };
  kk_updates updates = kk_updates_of(job, i, back, false, v.diagonal);
  if (!v.cholesky || v.diagonal) return updates;
  if (updates.count > SHORT_ROW) return kk_updates_of(job, i, back, true, false);
  for (updates.count = 1; distance_at(&job->u, updates.first + updates.count - 1, v) != back;) updates.count++;
  return updates;
}

/* Sets and returns entry p of L. end is where its pivot's updates end. */
KK_INLINE kk_scalar take_multiplier(const kk_elimination *job, kk_int i, kk_scalar *w, int64_t p, int64_t end,
                                    variant v)
{
  const kk_scalar own        = v.cholesky ? kk_conj_if(KK_COMPLEX && job->kind == KK_ICC_HERMITIAN, job->u.val[end - 1])
                                          : *lower_entry(job, w, p, v);
  const kk_scalar multiplier = kk_is_zero(own) ? own : kk_mul(own, job->inverse[i - distance_at(&job->l, p, v)]);
  kk_store_factor_entry(job, &job->l, (kk_int)p, multiplier);
  return multiplier;
}

/* Whether row i of U has column i + 1, and otherwise just the columns of row i + 1, as in a node of several unknowns. */
KK_INLINE bool leads_next(const kk_elimination *job, kk_factor_row row, variant v)
{
  if (row.u_begin == row.u_end || distance_at(&job->u, row.u_end - 1, v) != 1) return false;
  const kk_int *next = job->u.start + kk_place_of(&job->u, row.i + 1), length = next[1] - next[0];
  if (length != row.u_end - row.u_begin - 1) return false;
  int64_t differences = 0;
  for (int64_t q = 0; q < length; q++)
    differences |= distance_at(&job->u, row.u_begin + q, v) ^ (distance_at(&job->u, next[0] + q, v) + 1);
  return !differences;
}

/* Eliminates size entries from p on, whose pivots each lead the next, in one pass over their common columns. updates
   are those of the first. */
KK_INLINE void eliminate_node(const kk_elimination *job, kk_int i, kk_scalar *w, int64_t p, kk_updates updates,
                              int size, variant v)
{
  const int64_t    back = distance_at(&job->l, p, v), common = v.cholesky ? updates.count : updates.count - (size - 1);
  const kk_scalar *upper[NODE];
  kk_scalar        multiplier[NODE];
  for (int r = 0; r < size; r++) {
    const int64_t first = r ? job->u.start[kk_place_of(&job->u, (kk_int)(i - back + r))] : updates.first;
    upper[r]            = job->u.val + first;
    multiplier[r]       = take_multiplier(job, i, w, p + r, first + common, v);
    for (int c = r + 1; !v.cholesky && c < size; c++)
      w[c - back] -= kk_mul(multiplier[r], upper[r][common + size - 1 - c]);
  }
  for (int64_t q = 0; q < common; q++) {
    kk_scalar *place = w + (distance_at(&job->u, updates.first + q, v) - back), sum = *place;
    for (int r = 0; r < size; r++) sum -= kk_mul(multiplier[r], upper[r][q]);
    *place = sum;
  }
}

/* Eliminates entry p of L, or a few from p on, and returns how many. */
KK_INLINE int eliminate_entries(const kk_elimination *job, const factoring *f, kk_factor_row row, kk_scalar *w,
                                int64_t p, variant v)
{
  const kk_int     back    = (kk_int)distance_at(&job->l, p, v);
  const kk_updates updates = updates_of(job, row.i, back, v);
  const bool       search  = kk_updates_outnumber(updates, kk_factor_row_length(row));
  if (v.nodes && !search && f->leads[row.i - back]) {
    int size = 1;
    while (size < NODE && p + size < row.l_end && f->leads[row.i - back + size - 1] &&
           distance_at(&job->l, p + size, v) == back - size)
      size++;
    if (size == 2) eliminate_node(job, row.i, w, p, updates, 2, v);
    else if (size == 3) eliminate_node(job, row.i, w, p, updates, 3, v);
    else if (size == 4) eliminate_node(job, row.i, w, p, updates, 4, v);
    if (size > 1) return size;
  }
  const int64_t   end        = updates.first + updates.count;
  const kk_scalar multiplier = take_multiplier(job, row.i, w, p, end, v);
  if (kk_is_zero(multiplier)) return 1;
  if (search) update_by_search(&f->job, row, w, back, updates, multiplier, v.windowed);
  else
    for (int64_t q = updates.first; q < end; q++)
      *entry(job, row, w, distance_at(&job->u, q, v) - back, v) -= kk_mul(multiplier, job->u.val[q]);
  return 1;
}

KK_INLINE bool eliminate_row(const kk_elimination *job, const factoring *f, kk_int position, kk_scalar *w, variant v)
{
  const kk_factor_row row    = kk_factor_row_at(job, position);
  const kk_scalar    *upper  = job->u.val;
  kk_real             others = 0;
  load_row(job, row, w, v);
  for (int64_t p = row.l_begin; p < row.l_end;) p += eliminate_entries(job, f, row, w, p, v);
  if (v.nodes) f->leads[row.i] = leads_next(job, row, v);
  for (int64_t p = row.u_begin; v.windowed && p < row.u_end; p++) job->u.val[p] = *upper_entry(job, w, p, v);
  if (kk_pivot_test_is_relative(job)) {
    for (int64_t p = row.l_begin; !v.cholesky && p < row.l_end; p++) others += kk_abs(job->l.val[p]);
    for (int64_t p = row.u_begin; p < row.u_end; p++) others += kk_abs(upper[p]);
  }
  kk_scalar  pivot    = *w;
  const bool good     = kk_accept_pivot(job, row.i, others, &pivot);
  job->inverse[row.i] = kk_invert_pivot(job, pivot);
  return good;
}

/* A range that is skipped is needed only by ranges that start later, and they see the report too. */
KK_INLINE void eliminate_rows(const factoring *f, int line, kk_int first, kk_int last, variant v)
{
  const kk_elimination job       = f->job;
  kk_scalar            packed[2] = {kk_zero(), kk_zero()};
  kk_scalar           *w         = v.windowed ? f->windows + line * f->width + job.l.reach : packed;
  if (job.hasty && __atomic_load_n(&job.report->first, __ATOMIC_RELAXED)) return;
  for (kk_int position = first; position < last; position++)
    if (!eliminate_row(&job, f, position, w, v) && job.hasty) return;
}

static void eliminate_range(const void *argument, int line, kk_int first, kk_int last)
{
  const factoring *f        = argument;
  const bool       cholesky = f->job.kind != KK_ILU, diagonal = f->job.diagonal;
  const bool       near = !kk_is_wide(&f->job.l) && !kk_is_wide(&f->job.u);
  if (!f->windows) eliminate_rows(f, line, first, last, (variant){false, cholesky, diagonal, false, false});
  else if (diagonal || !near)
    eliminate_rows(f, line, first, last, (variant){true, cholesky, diagonal, false, f->leads});
  else if (cholesky && f->leads) eliminate_rows(f, line, first, last, (variant){true, true, false, true, true});
  else if (cholesky) eliminate_rows(f, line, first, last, (variant){true, true, false, true, false});
  else if (f->leads) eliminate_rows(f, line, first, last, (variant){true, false, false, true, true});
  else eliminate_rows(f, line, first, last, (variant){true, false, false, true, false});
}

/* Whether some of the middle rows form nodes. */
static bool has_nodes(const kk_elimination *job)
{
  int found = 0;
  if (job->diagonal || job->u.entries / job->u.rows < NODE) return false;
  for (kk_int k = job->l.rows / 2; k < job->l.rows && k - job->l.rows / 2 < 32; k++)
    found += leads_next(job, kk_factor_row_at(job, k), (variant){0});
  return found >= 8;
}

static kk_status eliminate(kk_context *ctx, const kk_elimination *job)
{
  enum { APART = 128 / sizeof(kk_scalar) }; /* so that two threads share no cache line */
  const int64_t lines = kk_max(1, job->l.schedule.lines);
  factoring     f     = {*job, NULL, (int64_t)job->l.reach + job->u.reach + APART, NULL};
  if (lines == 1 || lines * f.width <= ((int64_t)job->l.entries + job->u.entries) / 2) {
    KK_TRY(kk_alloc(ctx, lines * f.width, sizeof(kk_scalar), &f.windows));
    (void)kk_fill_bytes(ctx, 0, lines * f.width, sizeof(kk_scalar), f.windows);
  }
  const kk_status status =
      f.windows && has_nodes(job) ? kk_alloc(ctx, job->l.rows, sizeof(bool), &f.leads) : KK_SUCCESS;
  if (!status) kk_pipeline_run(ctx, &job->l, eliminate_range, &f);
  kk_free(ctx, f.windows);
  kk_free(ctx, f.leads);
  return status;
}

static void normalise_share(void *argument, kk_team team)
{
  const kk_elimination job  = *(const kk_elimination *)argument;
  const kk_int         last = (kk_int)kk_team_share(team, team.rank + 1, job.u.rows);
  for (kk_int k = (kk_int)kk_team_share(team, team.rank, job.u.rows); k < last; k++) kk_normalise_row(&job, k, 0, 1);
}

static kk_status normalise(kk_context *ctx, const kk_elimination *job)
{
  kk_team_run(ctx, job->u.entries, normalise_share, (void *)job);
  return KK_SUCCESS;
}

static void deficits_share(void *argument, kk_team team)
{
  const kk_elimination *job  = argument;
  const kk_int          last = (kk_int)kk_team_share(team, team.rank + 1, job->a.rows);
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, job->a.rows); i < last; i++) kk_row_deficit(job, i);
}

static kk_status deficits(kk_context *ctx, const kk_elimination *job)
{
  kk_team_run(ctx, job->a.nnz, deficits_share, (void *)job);
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_factor_ops) = {eliminate, normalise, deficits};
