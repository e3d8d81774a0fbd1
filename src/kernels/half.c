/* Patterns of strict triangles: splitting a matrix into them, transposing them, and ordering their rows by level. */
#include "half.h"
#include "cpu/team.h"
#include <string.h>

kk_status kk_host_view(kk_context *ctx, const void *array, int64_t count, size_t size, void *view, void **owned)
{
  if (ctx != ctx->host && array) {
    KK_TRY(kk_alloc(ctx->host, count, size, owned));
    KK_TRY(kk_fill_bytes(ctx->host, 0, count, size, *owned)); /* so that all threads share the page faults */
    KK_TRY(kk_copy(ctx, array, count, size, *owned));
    array = *owned;
  }
  memcpy(view, &array, sizeof(array));
  return KK_SUCCESS;
}

kk_status kk_host_csr_get(kk_context *ctx, const kk_csr *a, const kk_csr *at_hand, kk_host_csr *host)
{
  KK_REQUIRE(ctx, a, "the matrix is NULL");
  kk_csr pattern = at_hand ? *at_hand : *a;
  pattern.val    = (const kk_scalar *)(const void *)pattern.col; /* a pattern needs no values to pass the check */
  KK_TRY(kk_csr_check(ctx, &pattern));
  KK_REQUIRE(ctx, a->rows == a->cols, "the matrix is %lld by %lld, and must be square", (long long)a->rows,
             (long long)a->cols);
  KK_REQUIRE(ctx, pattern.rows == a->rows && pattern.nnz == a->nnz, "the host pattern is that of another matrix");
  host->csr     = pattern;
  host->csr.val = NULL;
  if (at_hand) return KK_SUCCESS;
  KK_TRY(kk_host_view(ctx, a->row_start, a->rows + (int64_t)1, sizeof(kk_int), &host->csr.row_start, &host->owned[0]));
  return kk_host_view(ctx, a->col, a->nnz, sizeof(kk_int), &host->csr.col, &host->owned[1]);
}

void kk_host_csr_release(kk_context *ctx, kk_host_csr *host)
{
  for (int k = 0; k < 3; k++) kk_free(ctx->host, host->owned[k]);
  memset(host, 0, sizeof(*host));
}

void kk_half_free(kk_context *ctx, kk_half *half)
{
  for (int k = 0; k < 2; k++) kk_free(ctx, half->owned[k]);
  memset(half, 0, sizeof(*half));
}

void kk_lengths_to_starts(kk_int count, kk_int *start)
{
  kk_int total = start[0] = 0;
  for (kk_int k = 0; k < count; k++) start[k + 1] = total += start[k + 1];
}

static void measure_share(void *argument, kk_team team)
{
  kk_half     *half    = argument;
  kk_int       entries = 0, reach = 0;
  const kk_int last = (kk_int)kk_team_share(team, team.rank + 1, half->rows);
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, half->rows); i < last; i++) {
    if (!kk_half_length(half, i)) continue;
    entries += kk_half_length(half, i);
    reach = (kk_int)kk_max(reach, half->upper ? half->col[half->end[i] - 1] - i : i - half->col[half->begin[i]]);
  }
  __atomic_fetch_add(&half->entries, entries, __ATOMIC_RELAXED);
  kk_raise(&half->reach, reach);
}

void kk_half_measure(kk_context *ctx, kk_half *half)
{
  half->entries = half->reach = 0;
  kk_team_run(ctx, half->rows, measure_share, half);
}

typedef struct {
  kk_int entries, reach;
} extent;

typedef struct {
  const kk_csr  *a;
  const uint8_t *nodes;
  kk_half       *halves;
  kk_int         malformed, incomplete; /* noted rows */
} split_job;

KK_INLINE bool split_row(split_job *job, const kk_csr *a, kk_int i, extent found[2])
{
  const kk_int begin = a->row_start[i], end = a->row_start[i + 1];
  if (begin < 0 || end < begin || end > a->nnz) return false;
  const kk_int first = kk_node_first(job->nodes, i), size = kk_node_size(job->nodes, i);
  kk_int       previous = -1, lower_end = begin, upper_begin = begin;
  bool         sorted = true;
  for (kk_int p = begin; p < end; p++) {
    sorted &= a->col[p] > previous;
    previous = a->col[p];
    lower_end += previous < first;
    upper_begin += previous < first + size;
  }
  job->halves[KK_LOWER].owned[0][i] = lower_end;
  job->halves[KK_UPPER].owned[0][i] = upper_begin;
  if (upper_begin - lower_end != size) kk_note_row(&job->incomplete, i);
  if (!sorted || previous >= a->cols) return false;
  found[KK_LOWER].entries += lower_end - begin;
  found[KK_UPPER].entries += end - upper_begin;
  if (lower_end > begin) found[KK_LOWER].reach = (kk_int)kk_max(found[KK_LOWER].reach, i - a->col[begin]);
  if (upper_begin < end) found[KK_UPPER].reach = (kk_int)kk_max(found[KK_UPPER].reach, previous - i);
  return true;
}

static void split_share(void *argument, kk_team team)
{
  split_job   *job      = argument;
  const kk_csr a        = *job->a;
  const kk_int last     = (kk_int)kk_team_share(team, team.rank + 1, a.rows);
  extent       found[2] = {{0}, {0}};
  /* The first malformed row ends the share. Until then the starts ascend, so the counts cannot overflow. */
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, a.rows); i < last; i++)
    if (!split_row(job, &a, i, found)) {
      kk_note_row(&job->malformed, i);
      return;
    }
  for (int h = 0; h < 2; h++) {
    __atomic_fetch_add(&job->halves[h].entries, found[h].entries, __ATOMIC_RELAXED);
    kk_raise(&job->halves[h].reach, found[h].reach);
  }
}

kk_status kk_half_split(kk_context *ctx, const kk_csr *a, const uint8_t *nodes, bool need_diagonal, kk_half halves[2])
{
  kk_half *lower = &halves[KK_LOWER], *upper = &halves[KK_UPPER];
  *lower = (kk_half){.rows = a->rows, .begin = a->row_start, .col = a->col};
  *upper = (kk_half){.rows = a->rows, .upper = true, .end = a->rows ? a->row_start + 1 : NULL, .col = a->col};
  KK_TRY(kk_alloc(ctx, a->rows, sizeof(kk_int), &lower->owned[0]));
  KK_TRY(kk_alloc(ctx, a->rows, sizeof(kk_int), &upper->owned[0]));
  lower->end   = lower->owned[0];
  upper->begin = upper->owned[0];

  split_job job = {a, nodes, halves, 0, 0};
  kk_team_run(ctx, a->nnz, split_share, &job);
  KK_REQUIRE(ctx, !job.malformed, "row %lld has a start or column out of range, or columns that do not ascend",
             (long long)kk_noted_row(job.malformed));
  if (need_diagonal && job.incomplete)
    return kk_fail(ctx, KK_ERROR_MISSING_DIAGONAL, "row %lld has no stored diagonal entry",
                   (long long)kk_noted_row(job.incomplete));
  return KK_SUCCESS;
}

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
  kk_lengths_to_starts(half->rows, start + 1);
  kk_team_run(ctx, half->entries, transpose_share, &(transpose_job){half, start + 1, transpose->owned[1]});
  transpose->begin = start;
  transpose->end   = start + 1;
  transpose->col   = transpose->owned[1];
  return KK_SUCCESS;
}

kk_int kk_half_levels(const kk_half *half, kk_int *KK_RESTRICT level)
{
  const kk_half h      = *half;
  kk_int        levels = 0;
  for (kk_int k = 0; k < h.rows; k++) {
    const kk_int i    = kk_step_row(h.rows, h.upper, k);
    kk_int       deep = -1;
    /* The nearest column comes last, since its level was only just stored. */
    if (h.upper)
      for (kk_int p = h.end[i] - 1; p >= h.begin[i]; p--) deep = level[h.col[p]] > deep ? level[h.col[p]] : deep;
    else
      for (kk_int p = h.begin[i]; p < h.end[i]; p++) deep = level[h.col[p]] > deep ? level[h.col[p]] : deep;
    level[i] = deep + 1;
    levels   = deep + 2 > levels ? deep + 2 : levels;
  }
  return levels;
}

typedef struct {
  const kk_half *half;
  const kk_int  *level;
  kk_int         block, band;
  kk_int         keys, sorters;
  kk_int        *counts; /* keys + 1 for each sorter */
  kk_int        *row;
} sort_job;

static void sort_block(sort_job job, kk_int first, kk_int last, kk_int *counts)
{
  const kk_int rows  = job.half->rows;
  const bool   upper = job.half->upper;
#define KEY(i) (job.band == 1 ? job.level[i] : job.level[i] / job.band)
  kk_int low = job.keys, high = 0;
  for (kk_int k = first; k < last; k++) {
    const kk_int key = KEY(kk_step_row(rows, upper, k));
    low              = key < low ? key : low;
    high             = key > high ? key : high;
  }
  memset(counts, 0, (size_t)(high - low + 2) * sizeof(kk_int));
  for (kk_int k = first; k < last; k++) counts[KEY(kk_step_row(rows, upper, k)) - low + 1]++;
  kk_lengths_to_starts(high - low + 1, counts);
  for (kk_int k = first; k < last; k++) {
    const kk_int i                          = kk_step_row(rows, upper, k);
    job.row[first + counts[KEY(i) - low]++] = i;
  }
#undef KEY
}

static void sort_share(void *argument, kk_team team)
{
  const sort_job *job     = argument;
  const int64_t   sorters = kk_min(job->sorters, team.size), rows = job->half->rows;
  if (team.rank >= sorters) return;
  for (int64_t first = (int64_t)team.rank * job->block; first < rows; first += sorters * job->block)
    sort_block(*job, (kk_int)first, (kk_int)kk_min(rows, first + job->block),
               job->counts + team.rank * (job->keys + (int64_t)1));
}

kk_status kk_half_sort(kk_context *ctx, const kk_half *half, const kk_int *level, kk_int levels, kk_int block,
                       kk_int band, kk_int *row)
{
  const kk_int keys = levels / band + 1;
  /* So few threads sort that their counters take no more room than the rows. */
  const kk_int sorters = (kk_int)kk_max(1, kk_min(ctx->threads, half->rows / keys));
  sort_job     job     = {half, level, block, band, keys, sorters, NULL, row};
  KK_TRY(kk_alloc(ctx, sorters * (keys + (int64_t)1), sizeof(kk_int), &job.counts));
  kk_team_run(ctx, half->rows, sort_share, &job);
  kk_free(ctx, job.counts);
  return KK_SUCCESS;
}
