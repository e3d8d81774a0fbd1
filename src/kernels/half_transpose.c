/* Transposing the pattern of a strict triangle, and matching it with its transpose. */
#include "cpu/team.h"
#include "half.h"
#include "pass.h"

typedef struct {
  const kk_half *half;
  kk_int        *cursor; /* rows: counts at first, then where each row's next entry goes */
  kk_int        *col;    /* NULL while counting */
} transpose_job;

/* Each thread makes its own rows of the transpose, from the rows within reach of them. */
static void transpose_share(void *argument, kk_team team)
{
  const transpose_job job   = *(transpose_job *)argument;
  const kk_half       half  = *job.half;
  const kk_int        first = (kk_int)kk_team_share(team, team.rank, half.rows);
  const kk_int        last  = (kk_int)kk_team_share(team, team.rank + 1, half.rows);
  const kk_int        from  = half.upper ? (kk_int)kk_max(0, first - half.reach) : first;
  const kk_int        to    = half.upper ? last : (kk_int)kk_min(half.rows, (int64_t)last + half.reach);
  for (kk_int i = from; i < to; i++)
    for (kk_int p = half.begin[i], end = half.end[i]; p < end; p++) {
      const kk_int j = half.col[p];
      if (j < first || j >= last) continue;
      const kk_int q = job.cursor[j]++;
      if (job.col) job.col[q] = i;
    }
}

kk_status kk_half_transpose(kk_context *ctx, const kk_half *half, kk_half *transpose)
{
  *transpose = (kk_half){.rows = half->rows, .upper = !half->upper, .entries = half->entries, .reach = half->reach};
  KK_TRY(kk_alloc(ctx, half->rows + (int64_t)2, sizeof(kk_int), &transpose->owned[0]));
  KK_TRY(kk_alloc(ctx, half->entries, sizeof(kk_int), &transpose->owned[1]));
  kk_int *start = transpose->owned[0];
  KK_TRY(kk_fill_bytes(ctx, 0, half->rows + (int64_t)2, sizeof(kk_int), start));
  /* The starts are formed one place too far on. Filling moves each to the next row's, which puts them right. */
  kk_team_run(ctx, half->entries, transpose_share, &(transpose_job){half, start + 2, NULL});
  kk_int longest = 0;
  for (kk_int j = 0; j < half->rows; j++) longest = start[j + (int64_t)2] > longest ? start[j + (int64_t)2] : longest;
  transpose->longest = longest;
  kk_lengths_to_starts(half->rows, start + 1);
  kk_team_run(ctx, half->entries, transpose_share, &(transpose_job){half, start + 1, transpose->owned[1]});
  transpose->begin = start;
  transpose->end   = start + 1;
  transpose->col   = transpose->owned[1];
  return KK_SUCCESS;
}

typedef struct {
  const kk_half *half;
  uint64_t       sum;
} checksum_job;

static void checksum_share(void *argument, kk_team team)
{
  checksum_job *job  = argument;
  const kk_half half = *job->half;
  const kk_int  last = (kk_int)kk_team_share(team, team.rank + 1, half.rows);
  uint64_t      sum  = 0;
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, half.rows); i < last; i++)
    for (kk_int p = half.begin[i]; p < half.end[i]; p++)
      sum += kk_mix((uint64_t)kk_min(i, half.col[p]) * (uint64_t)half.rows + (uint64_t)kk_max(i, half.col[p]));
  __atomic_fetch_add(&job->sum, sum, __ATOMIC_RELAXED);
}

uint64_t kk_half_checksum(kk_context *ctx, const kk_half *half)
{
  checksum_job job = {half, 0};
  kk_team_run(ctx, half->entries, checksum_share, &job);
  return job.sum;
}

typedef struct {
  const kk_half *halves;
  kk_int        *left;  /* rows: the entries of each row of the upper half that are not yet matched */
  bool           check; /* the halves may not be transposes */
  kk_int         mismatch;
} mirror_job;

/* Each thread matches its own rows of the upper half, which the rows of the lower one meet in ascending order. */
static void mirror_share(void *argument, kk_team team)
{
  mirror_job         *job   = argument;
  const kk_half       lower = job->halves[KK_LOWER], upper = job->halves[KK_UPPER];
  const kk_int        first = (kk_int)kk_team_share(team, team.rank, lower.rows);
  const kk_int        last  = (kk_int)kk_team_share(team, team.rank + 1, lower.rows);
  const bool          check = job->check;
  kk_int *KK_RESTRICT left  = job->left;
  for (kk_int i = first; i < kk_min(lower.rows, (int64_t)last + lower.reach); i++) {
    if (i < last) left[i] = kk_half_length(&upper, i);
    for (kk_int p = lower.begin[i], end = lower.end[i]; p < end; p++) {
      const kk_int k = lower.col[p];
      if (k < first || k >= last) continue;
      const kk_int count = left[k]--;
      lower.mirror[p]    = count > UINT8_MAX ? 0 : (uint8_t)count;
      if (!check || (count && upper.col[upper.end[k] - count] == i)) continue;
      kk_raise(&job->mismatch, 1);
      return;
    }
  }
}

static kk_status find_mirrors(kk_context *ctx, kk_half *lower, mirror_job *job)
{
  KK_TRY(kk_alloc(ctx, lower->rows ? lower->end[lower->rows - 1] : 0, sizeof(*lower->mirror), &lower->mirror));
  KK_TRY(kk_alloc(ctx, lower->rows, sizeof(*job->left), &job->left));
  kk_team_run(ctx, lower->entries, mirror_share, job);
  kk_free(ctx, job->left);
  return KK_SUCCESS;
}

/* Checking each mirror is cheap in a local pattern. Where each would miss the cache, checksums decide. */
kk_status kk_half_mirror(kk_context *ctx, kk_half halves[2])
{
  kk_half   *lower = &halves[KK_LOWER], *upper = &halves[KK_UPPER];
  mirror_job job = {.halves = halves, .check = kk_half_is_local(upper)};
  if (lower->entries == upper->entries && (job.check || kk_half_checksum(ctx, lower) == kk_half_checksum(ctx, upper))) {
    KK_TRY(find_mirrors(ctx, lower, &job));
    if (!job.mismatch) return KK_SUCCESS;
  }
  kk_half_free(ctx, lower);
  KK_TRY(kk_half_transpose(ctx, upper, lower));
  return find_mirrors(ctx, lower, &(mirror_job){.halves = halves});
}
