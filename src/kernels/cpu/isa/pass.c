/* Runs the set-up passes on a team. */
#include "cpu/stream.h"
#include "cpu/team.h"
#include "pass_row.h"
#include <stdatomic.h>

typedef struct {
  kk_pass            pass;
  const kk_pass_job *job;
  int64_t            count;
  atomic_ullong      sum, second_sum, max, flags;
} team_pass;

static void combine(team_pass *work, kk_tally tally)
{
  work->sum += tally.sum;
  work->second_sum += tally.second_sum;
  work->flags |= tally.flags;
  unsigned long long max = work->max;
  while (max < tally.max && !atomic_compare_exchange_weak(&work->max, &max, tally.max)) continue;
}

/* The job is a copy, so that the compiler knows that no store changes it. */
KK_INLINE kk_tally run_items(kk_pass pass, const kk_pass_job *shared, int64_t first, int64_t last)
{
  const kk_pass_job job   = *shared;
  kk_tally          tally = {0};
  for (int64_t item = first; item < last; item++) kk_pass_item(pass, &job, item, 0, 1, &tally);
  return tally;
}

static void run_share(void *argument, kk_team team)
{
  team_pass    *work   = argument;
  const int64_t slices = kk_slices(work->count), first = kk_team_share(team, team.rank, slices) * KK_SLICE;
  const int64_t last = kk_min(work->count, kk_team_share(team, team.rank + 1, slices) * KK_SLICE);
  /* The longest passes get a loop of their own. */
  if (work->pass == KK_PASS_GATHER) run_items(KK_PASS_GATHER, work->job, first, last);
  else if (work->pass == KK_PASS_DESCENTS) combine(work, run_items(KK_PASS_DESCENTS, work->job, first, last));
  else if (work->pass == KK_PASS_DIAGONAL) combine(work, run_items(KK_PASS_DIAGONAL, work->job, first, last));
  else if (work->pass == KK_PASS_THIN_VALUES) combine(work, run_items(KK_PASS_THIN_VALUES, work->job, first, last));
  else combine(work, run_items(work->pass, work->job, first, last));
}

/* Copies row i to a lane of the tile; false if it has an entry off the diagonals, or out of order. */
KK_INLINE bool spread_row(const kk_pass_job *job, int64_t i, kk_scalar *KK_RESTRICT lane)
{
  enum { AHEAD = 2048 };
  const kk_diagonals *form  = &job->packed.diagonals;
  const int64_t       begin = job->a.begin[i], length = job->a.end[i] - begin, count = form->count;
  const kk_int       *col = job->a.col + begin;
  const kk_scalar    *val = job->a.val + begin;
  kk_prefetch(val, AHEAD, length * (int64_t)sizeof(*val));
  if (!job->first && length == count) {
    for (int64_t d = 0; d < count; d++) lane[d * KK_SLICE] = val[d];
    return true;
  }
  int64_t k = 0;
  for (int64_t d = 0; d < count; d++)
    lane[d * KK_SLICE] = k < length && col[k] - i == form->offset[d] ? val[k++] : kk_zero();
  return k == length;
}

/* Scales, hashes and stores the values of n rows from top on diagonal d. */
KK_INLINE void store_diagonal(const kk_pass_job *job, int64_t top, int n, int d, kk_scalar *KK_RESTRICT value,
                              kk_tally *tally)
{
  const kk_diagonals *form = &job->packed.diagonals;
  const int64_t       j = top + form->offset[d], p = kk_diagonal_position(form, d, top);
  for (int64_t l = kk_max(0, -j), end = job->a.scale ? kk_min(n, job->a.cols - j) : 0; l < end; l++)
    value[l] = // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the first n values are set
        kk_is_zero(value[l]) ? value[l] : kk_mul(value[l], kk_diagonals_factor(form, job->a.scale, top + l, j + l));
  uint64_t hash = 0, misfits = 0;
  if (form->mirrored && form->offset[d])
    for (int l = 0; l < n; l++) hash += kk_symmetry_share(form, d, top + l, value[l]);
  tally->sum += hash;
  if (d < form->mirrored) return;
  const int64_t size = (int64_t)kk_packed_value_size(&job->packed);
  kk_prefetch(job->packed.val, (p + KK_SLICE) * size, KK_SLICE * size);
  if (job->packed.narrow) {
    for (int l = 0; l < n; l++) misfits += !kk_fits_narrow(value[l]);
    if (misfits) tally->flags |= KK_FOUND_MISFIT;
    else
      for (int l = 0; l < n; l++) kk_store_value(job->packed.val, p + l, true, value[l]);
  } else memcpy((kk_scalar *)job->packed.val + p, value, (size_t)n * sizeof(*value));
}

/* A slice is transposed into a tile first, so that all further work is vectorised. */
static void fill_diagonals_share(void *argument, kk_team team)
{
  team_pass                  *work  = argument;
  const kk_pass_job           job   = *work->job;
  const int64_t               last  = kk_team_share(team, team.rank + 1, work->count);
  kk_tally                    tally = {0};
  _Alignas(KK_LINE) kk_scalar tile[KK_MAX_DIAGONALS * KK_SLICE];
  for (int64_t s = kk_team_share(team, team.rank, work->count); s < last && !(tally.flags & KK_FOUND_STRAY); s++) {
    const int64_t top = s * KK_SLICE;
    const int     n   = (int)kk_min(KK_SLICE, job.a.rows - top);
    for (int l = 0; l < n; l++)
      if (!spread_row(&job, top + l, tile + l)) tally.flags |= KK_FOUND_STRAY;
    for (int d = 0; d < job.packed.diagonals.count; d++) {
      if (n == KK_SLICE) store_diagonal(&job, top, KK_SLICE, d, tile + (int64_t)d * KK_SLICE, &tally);
      else store_diagonal(&job, top, n, d, tile + (int64_t)d * KK_SLICE, &tally);
    }
  }
  combine(work, tally);
}

static void fill_jagged_share(void *argument, kk_team team)
{
  team_pass        *work  = argument;
  const kk_pass_job job   = *work->job;
  const kk_jagged  *form  = &job.packed.jagged;
  const int64_t     last  = kk_team_share(team, team.rank + 1, work->count);
  kk_tally          tally = {0};
  for (int64_t s = kk_team_share(team, team.rank, work->count); s < last; s++) {
    const uint8_t *length = form->length + s * KK_SLICE;
    int64_t        step[UINT8_MAX + 1];
    kk_jagged_steps(form, s, step);
    for (int64_t i = s * KK_SLICE; i < kk_min((s + 1) * KK_SLICE, job.a.rows); i++) {
      const int     rank = form->rank[i] % KK_SLICE, entries = length[rank];
      const int64_t begin = job.a.begin[i];
      for (int k = 0; k < entries; k++)
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): no row is longer than the first
        kk_packed_store(&job.packed, step[k] + rank, kk_rows_value(&job.a, begin + k), &tally);
      for (int k = 0; job.first && k < entries; k++) kk_jagged_store_column(&job, s, begin + k, step[k] + rank);
    }
  }
  combine(work, tally);
}

static kk_status run_team(kk_context *ctx, kk_team_job *share, team_pass *work, kk_tally *tally)
{
  const int64_t entries =
      work->pass == KK_PASS_SAMPLE || work->pass == KK_PASS_ZEROS ? work->count : work->count + work->job->a.nnz;
  if (work->count) kk_team_run(ctx, entries, share, work);
  if (tally) *tally = (kk_tally){work->sum, work->second_sum, work->max, work->flags};
  return KK_SUCCESS;
}

static kk_status run(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count, kk_tally *tally)
{
  team_pass work = {.pass = pass, .job = job, .count = count};
  return run_team(ctx, run_share, &work, tally);
}

static kk_status fill_diagonals(kk_context *ctx, const kk_pass_job *job, kk_tally *tally)
{
  team_pass work = {.pass = KK_PASS_RANK, .job = job, .count = kk_slices(job->a.rows)};
  return run_team(ctx, fill_diagonals_share, &work, tally);
}

static kk_status fill_jagged(kk_context *ctx, const kk_pass_job *job, kk_tally *tally)
{
  team_pass work = {.pass = KK_PASS_RANK, .job = job, .count = kk_slices(job->a.rows)};
  return run_team(ctx, fill_jagged_share, &work, tally);
}

KK_ISA_TABLE(kk_pass_ops) = {run, fill_diagonals, fill_jagged};
