/* Runs the set-up passes on a team. */
#include "cpu/team.h"
#include "pass_row.h"
#include <stdatomic.h>

typedef struct {
  kk_pass            pass;
  const kk_pass_job *job;
  int64_t            count;
  bool               indices;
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
  /* The passes that new values repeat get a loop of their own. */
  if (work->pass == KK_PASS_GATHER) run_items(KK_PASS_GATHER, work->job, first, last);
  else if (work->pass == KK_PASS_FILL_DIAGONALS)
    combine(work, run_items(KK_PASS_FILL_DIAGONALS, work->job, first, last));
  else combine(work, run_items(work->pass, work->job, first, last));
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
    step[0] = form->start[s];
    for (int k = 0, active = KK_SLICE; k < length[0]; k++) {
      while (length[active - 1] <= k) active--;
      step[k + 1] = step[k] + active;
    }
    for (int64_t i = s * KK_SLICE; i < kk_min((s + 1) * KK_SLICE, job.a.rows); i++) {
      const int     rank = form->rank[i] % KK_SLICE, entries = (int)kk_min(length[rank], length[0]);
      const int64_t begin = job.a.begin[i];
      for (int k = 0; k < entries; k++)
        kk_packed_store(&job.packed, step[k] + rank, kk_rows_value(&job.a, begin + k), &tally);
      for (int k = 0; work->indices && k < entries; k++) kk_jagged_store_column(&job, s, begin + k, step[k] + rank);
    }
  }
  combine(work, tally);
}

static kk_status run_team(kk_context *ctx, kk_team_job *share, team_pass *work, kk_tally *tally)
{
  const int64_t entries = work->pass == KK_PASS_SAMPLE ? work->count : work->count + work->job->a.nnz;
  if (work->count) kk_team_run(ctx, entries, share, work);
  if (tally) *tally = (kk_tally){work->sum, work->second_sum, work->max, work->flags};
  return KK_SUCCESS;
}

static kk_status run(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count, kk_tally *tally)
{
  team_pass work = {.pass = pass, .job = job, .count = count};
  return run_team(ctx, run_share, &work, tally);
}

static kk_status fill_jagged(kk_context *ctx, const kk_pass_job *job, bool indices, kk_tally *tally)
{
  team_pass work = {.pass = KK_PASS_RANK, .job = job, .count = kk_slices(job->a.rows), .indices = indices};
  return run_team(ctx, fill_jagged_share, &work, tally);
}

KK_ISA_TABLE(kk_pass_ops) = {run, fill_jagged};
