/* Patterns of strict triangles: splitting a matrix into them, and measuring them. */
#include "half.h"
#include "cpu/team.h"
#include <stdlib.h>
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
  KK_TRY(kk_host_view(ctx, a->row_start, a->rows ? a->rows + (int64_t)1 : 0, sizeof(kk_int), &host->csr.row_start,
                      &host->owned[0]));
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
  kk_free(ctx, half->mirror);
  memset(half, 0, sizeof(*half));
}

void kk_lengths_to_starts(kk_int count, kk_int *start)
{
  kk_int total = start[0] = 0;
  for (kk_int k = 0; k < count; k++) start[k + 1] = total += start[k + 1];
}

/* The measures of some rows of a half. */
typedef struct {
  kk_int entries, reach, longest;
} extent;

/* The distance counts only if the row has entries. */
KK_INLINE void extend(extent *e, kk_int length, kk_int distance)
{
  e->entries += length;
  e->longest = (kk_int)kk_max(e->longest, length);
  e->reach   = (kk_int)kk_max(e->reach, length ? distance : 0);
}

/* Any thread may call it. */
static void add_extent(kk_half *half, extent e)
{
  __atomic_fetch_add(&half->entries, e.entries, __ATOMIC_RELAXED);
  kk_raise(&half->reach, e.reach);
  kk_raise(&half->longest, e.longest);
}

static void measure_share(void *argument, kk_team team)
{
  kk_half     *half  = argument;
  extent       found = {0};
  const kk_int last  = (kk_int)kk_team_share(team, team.rank + 1, half->rows);
  for (kk_int i = (kk_int)kk_team_share(team, team.rank, half->rows); i < last; i++)
    if (kk_half_length(half, i))
      extend(&found, kk_half_length(half, i),
             half->upper ? half->col[half->end[i] - 1] - i : i - half->col[half->begin[i]]);
  add_extent(half, found);
}

void kk_half_measure(kk_context *ctx, kk_half *half)
{
  half->entries = half->reach = half->longest = 0;
  kk_team_run(ctx, half->rows, measure_share, half);
}

typedef struct {
  const kk_csr  *a;
  const uint8_t *nodes;
  kk_half       *halves;
  kk_int         malformed, incomplete; /* noted rows */
} split_job;

/* The places from begin + 1 to before end whose column does not exceed the one before. */
static kk_int descents(const kk_int *col, kk_int begin, kk_int end)
{
  kk_int count = 0;
  for (int64_t p = (int64_t)begin + 1; p < end; p++) count += col[p] <= col[p - 1];
  return count;
}

/* Says whether the rows from first to before last are well formed. They are sorted if their columns descend only where
   a row starts, which one pass over all of them shows. */
static bool split_rows(split_job *job, kk_int first, kk_int last, extent found[2])
{
  const kk_csr                     a           = *job->a;
  const uint8_t                   *nodes       = job->nodes;
  kk_int *KK_RESTRICT              lower_end   = job->halves[KK_LOWER].owned[0],
                      *KK_RESTRICT upper_begin = job->halves[KK_UPPER].owned[0];
  extent                           lower = found[KK_LOWER], upper = found[KK_UPPER];
  kk_int                           restarts = 0, previous = -1;
  for (kk_int i = first; i < last; i++) {
    const kk_int begin = a.row_start[i], end = a.row_start[i + 1];
    if (begin < 0 || end < begin || end > a.nnz) return false;
    const kk_int node = kk_node_first(nodes, i), size = kk_node_size(nodes, i);
    kk_int       p = begin;
    while (p < end && a.col[p] < node) p++;
    lower_end[i] = p;
    while (p < end && a.col[p] < node + size) p++;
    upper_begin[i] = p;
    if (p - lower_end[i] != size) kk_note_row(&job->incomplete, i);
    if (begin == end) continue;
    restarts += a.col[begin] <= previous;
    previous = a.col[end - 1];
    if (a.col[begin] < 0 || previous < 0 || previous >= a.cols) return false;
    extend(&lower, lower_end[i] - begin, i - a.col[begin]);
    extend(&upper, end - p, previous - i);
  }
  if (descents(a.col, a.row_start[first], a.row_start[last]) != restarts) return false;
  found[KK_LOWER] = lower;
  found[KK_UPPER] = upper;
  return true;
}

static void split_share(void *argument, kk_team team)
{
  enum { CACHED_ROWS = 256 };
  split_job   *job      = argument;
  const kk_int last     = (kk_int)kk_team_share(team, team.rank + 1, job->a->rows);
  extent       found[2] = {{0}, {0}};
  /* The first malformed row ends the share. Until then the starts ascend, so the counts cannot overflow. */
  for (int64_t first = kk_team_share(team, team.rank, job->a->rows); first < last; first += CACHED_ROWS) {
    if (split_rows(job, (kk_int)first, (kk_int)kk_min(last, first + CACHED_ROWS), found)) continue;
    kk_int i = (kk_int)first;
    while (split_rows(job, i, i + 1, found)) i++;
    kk_note_row(&job->malformed, i);
    return;
  }
  for (int h = 0; h < 2; h++) add_extent(&job->halves[h], found[h]);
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

bool kk_half_follows(const kk_half *half, kk_int k)
{
  const kk_int i = kk_step_row(half->rows, half->upper, k), before = kk_step_row(half->rows, half->upper, k - 1);
  const kk_int length = kk_half_length(half, before), more = kk_half_length(half, i) - length;
  if (length < 5 || more < 0 || more > 1) return false;
  const kk_int *own = half->col + half->begin[i] + (half->upper ? more : 0), *other = half->col + half->begin[before];
  return *own == *other && !memcmp(own, other, (size_t)length * sizeof(*own));
}

bool kk_half_has_fellows(const kk_half *half)
{
  enum { SAMPLES = 64 };
  const kk_int samples = (kk_int)kk_min(SAMPLES, half->rows - 1);
  kk_int       found   = 0;
  for (int s = 0; s < samples; s++)
    found += kk_half_follows(half, 1 + (samples < SAMPLES ? s : kk_sample(s, half->rows - 1)));
  return found && 3 * found >= samples;
}

/* j - i of the middle entry of row i, or 0. */
static int64_t middle_offset(const kk_half *half, kk_int i)
{
  const kk_int length = kk_half_length(half, i);
  return length ? half->col[half->begin[i] + length / 2] - i : 0;
}

bool kk_half_is_local(const kk_half *half)
{
  enum { SAMPLES = 32, APART = 8, NEAR = 1024 };
  if (half->reach <= UINT16_MAX) return true;
  int alike = 0;
  for (int s = 0; s < SAMPLES; s++) {
    const kk_int i = kk_sample(s, half->rows - APART);
    alike += llabs(middle_offset(half, i) - middle_offset(half, i + APART)) < NEAR;
  }
  return alike > 3 * SAMPLES / 4;
}
