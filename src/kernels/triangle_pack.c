/* Packing a triangle's pattern in the order of its schedule, and from it that of its transpose. */
#include "cpu/team.h"
#include "triangle_row.h"
#include <stdio.h>
#include <string.h>

void kk_schedule_free(kk_context *ctx, kk_schedule *s)
{
  const kk_elimination_order *e = &s->elimination;
  void *arrays[] = {s->row,         s->piece_start, s->task_start, s->progress, s->needs,  s->shape,       s->share,
                    s->piece_share, s->task_share,  e->slot,       e->task,     e->column, e->above_start, e->above};
  for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(ctx, arrays[k]);
  memset(s, 0, sizeof(*s));
}

void kk_triangle_free(kk_context *ctx, kk_triangle *t)
{
  void *arrays[] = {t->start, t->distance, t->val, t->narrow_val, t->place, t->fellows, t->mirror};
  for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(ctx, arrays[k]);
  kk_schedule_free(ctx, &t->schedule);
  memset(t, 0, sizeof(*t));
}

static size_t distance_size(const kk_triangle *t)
{
  return kk_is_wide(t) ? sizeof(kk_int) : sizeof(uint16_t);
}

typedef struct {
  const kk_half *half;
  kk_triangle   *t;
} pack_job;

static void measure_rows(void *argument, kk_team team)
{
  const pack_job   *job  = argument;
  const kk_triangle t    = *job->t;
  const kk_int      last = (kk_int)kk_team_share(team, team.rank + 1, t.rows);
  for (kk_int k = (kk_int)kk_team_share(team, team.rank, t.rows); k < last; k++) {
    const kk_int i = kk_row_at(&t, k);
    t.start[k + 1] = kk_half_length(job->half, i);
    if (t.place) t.place[i] = k;
  }
}

KK_INLINE void pack_rows(const pack_job *job, kk_team team, bool upper, bool wide)
{
  const kk_triangle t    = *job->t;
  const kk_half     half = *job->half;
  const kk_int      last = (kk_int)kk_team_share(team, team.rank + 1, t.rows);
  for (kk_int k = (kk_int)kk_team_share(team, team.rank, t.rows); k < last; k++) {
    const kk_int  i = kk_row_at(&t, k), begin = t.start[k], length = t.start[k + 1] - begin;
    const int64_t from = upper ? half.end[i] - 1 : half.begin[i];
    if (t.schedule.row && k < last - 16) __builtin_prefetch(half.col + half.begin[t.schedule.row[k + 16]]);
    for (int64_t q = 0; q < length; q++) {
      const kk_int distance = upper ? half.col[from - q] - i : i - half.col[from + q];
      if (wide) ((kk_int *)t.distance)[begin + q] = distance;
      else ((uint16_t *)t.distance)[begin + q] = (uint16_t)distance;
      if (!upper && t.mirror) t.mirror[begin + q] = half.mirror[from + q];
    }
  }
}

static void pack_share(void *argument, kk_team team)
{
  const pack_job *job = argument;
  if (kk_is_wide(job->t)) pack_rows(job, team, job->t->upper, true);
  else pack_rows(job, team, job->t->upper, false);
}

/* Packs the pattern in host memory, beside the schedule that t already has. */
static kk_status pack(kk_context *host, const kk_half *half, bool with_places, kk_triangle *t)
{
  t->rows    = half->rows;
  t->entries = half->entries;
  t->reach   = half->reach;
  t->longest = half->longest;
  t->upper   = half->upper;
  t->local   = kk_half_is_local(half);
  KK_TRY(kk_alloc(host, t->rows + (int64_t)1, sizeof(kk_int), &t->start));
  KK_TRY(kk_alloc(host, t->entries, distance_size(t), &t->distance));
  if (half->mirror) KK_TRY(kk_alloc(host, t->entries, sizeof(*t->mirror), &t->mirror));
  if (with_places && t->schedule.row) KK_TRY(kk_alloc(host, t->rows, sizeof(kk_int), &t->place));
  kk_team_run(host, t->rows, measure_rows, &(pack_job){half, t});
  kk_lengths_to_starts(t->rows, t->start);
  kk_team_run(host, t->entries, pack_share, &(pack_job){half, t});
  return KK_SUCCESS;
}

static void count_fellows(void *argument, kk_team team)
{
  const pack_job    *job   = argument;
  const kk_triangle *t     = job->t;
  const kk_int       first = (kk_int)kk_team_share(team, team.rank, t->rows);
  const kk_int       last  = (kk_int)kk_team_share(team, team.rank + 1, t->rows);
  for (kk_int k = last - 1; k >= first; k--) {
    const kk_int step   = kk_step_row(t->rows, t->upper, kk_row_at(t, k));
    const bool   joined = k + 1 < last && kk_step_row(t->rows, t->upper, kk_row_at(t, k + 1)) == step + 1 &&
                        kk_half_follows(job->half, step + 1);
    t->fellows[k] = (uint8_t)(joined ? kk_min(KK_MOST_FELLOWS, t->fellows[k + 1] + 1) : 1);
  }
}

/* Whether there are fellows must not depend on the schedule, since it decides the order in which a long row adds up. */
static kk_status find_fellows(kk_context *host, const kk_half *half, kk_triangle *t)
{
  if (!kk_half_has_fellows(half)) return KK_SUCCESS;
  KK_TRY(kk_alloc(host, t->rows, sizeof(*t->fellows), &t->fellows));
  kk_team_run(host, t->entries, count_fellows, &(pack_job){half, t});
  return KK_SUCCESS;
}

/* Makes t from a triangle in host memory, taking its arrays or else copying them to the device. */
static kk_status adopt(kk_context *ctx, kk_triangle *packed, kk_triangle *t)
{
  *t                   = *packed;
  const kk_schedule *s = &t->schedule;
#define ARRAY(member, count, size)                                                                                     \
  {                                                                                                                    \
    offsetof(kk_triangle, member), (int64_t)(count), size                                                              \
  }
  const struct {
    size_t  offset;
    int64_t count;
    size_t  size;
  } arrays[] = {ARRAY(start, t->rows + (int64_t)1, sizeof(kk_int)),
                ARRAY(distance, t->entries, distance_size(t)),
                ARRAY(place, t->rows, sizeof(kk_int)),
                ARRAY(fellows, t->rows, sizeof(*t->fellows)),
                ARRAY(mirror, t->entries, sizeof(*t->mirror)),
                ARRAY(schedule.row, t->rows, sizeof(kk_int)),
                ARRAY(schedule.piece_start, s->pieces + (int64_t)1, sizeof(kk_int)),
                ARRAY(schedule.task_start, s->tasks + (int64_t)1, sizeof(kk_int)),
                ARRAY(schedule.needs, (int64_t)s->tasks * s->lines, sizeof(kk_int)),
                ARRAY(schedule.shape, s->tasks, sizeof(*s->shape)),
                ARRAY(schedule.share, s->shares, sizeof(*s->share)),
                ARRAY(schedule.piece_share, s->pieces + (int64_t)1, sizeof(kk_int)),
                ARRAY(schedule.task_share, s->tasks + (int64_t)1, sizeof(kk_int)),
                ARRAY(schedule.elimination.slot, s->elimination.slots, sizeof(int32_t)),
                ARRAY(schedule.elimination.task, s->elimination.tasks, sizeof(kk_entry_task)),
                ARRAY(schedule.elimination.column, s->elimination.columns, sizeof(kk_int)),
                ARRAY(schedule.elimination.above_start, t->rows + (int64_t)1, sizeof(kk_int)),
                ARRAY(schedule.elimination.above, s->elimination.aboves, sizeof(kk_int))};
#undef ARRAY
  kk_status status = KK_SUCCESS;
  for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) {
    void *from = NULL, *to = NULL;
    memcpy(&from, (char *)packed + arrays[k].offset, sizeof(from));
    if (!from) continue;
    t->bytes += arrays[k].count * (int64_t)arrays[k].size;
    if (ctx == ctx->host) continue;
    if (!status) status = kk_alloc(ctx, arrays[k].count, arrays[k].size, &to);
    if (!status) status = kk_copy(ctx, from, arrays[k].count, arrays[k].size, to);
    memcpy((char *)t + arrays[k].offset, &to, sizeof(to));
  }
  if (ctx == ctx->host) memset(packed, 0, sizeof(*packed));
  KK_TRY(status);
  if (s->tasks)
    KK_TRY(kk_provide(ctx, kk_max(1, s->lines) * KK_PROGRESS_STRIDE, sizeof(kk_int), &t->schedule.progress, &t->bytes));
  return kk_provide(ctx, t->entries, sizeof(kk_scalar), &t->val, &t->bytes);
}

kk_status kk_triangle_build(kk_context *ctx, int count, const kk_half halves[], bool factor, kk_triangle triangles[])
{
  kk_schedule schedules[2] = {{0}, {0}};
  kk_status   status       = KK_OPS(ctx, kk_ordered_ops)->plan(ctx, count, halves, factor, schedules);
  for (int h = 0; h < count; h++) {
    kk_triangle packed = {.schedule = schedules[h]};
    if (!status) status = pack(ctx->host, &halves[h], !factor || halves[h].upper || ctx != ctx->host, &packed);
    if (!status && ctx == ctx->host) status = find_fellows(ctx, &halves[h], &packed);
    if (!status) status = adopt(ctx, &packed, &triangles[h]);
    kk_triangle_free(ctx->host, &packed);
  }
  return status;
}

/* The inverse of pack(). It gives t its places too. views receives any copies of the arrays. */
static kk_status unpack(kk_context *ctx, kk_triangle *t, void *views[4], kk_half *half)
{
  kk_triangle view = *t;
  KK_TRY(kk_host_view(ctx, t->start, t->rows + (int64_t)1, sizeof(kk_int), &view.start, &views[0]));
  KK_TRY(kk_host_view(ctx, t->distance, t->entries, distance_size(t), &view.distance, &views[1]));
  KK_TRY(kk_host_view(ctx, t->schedule.row, t->rows, sizeof(kk_int), &view.schedule.row, &views[2]));
  KK_TRY(kk_alloc(ctx->host, t->rows, sizeof(kk_int), &views[3]));
  KK_TRY(kk_alloc(ctx->host, t->rows, 2 * sizeof(kk_int), &half->owned[0]));
  KK_TRY(kk_alloc(ctx->host, t->entries, sizeof(kk_int), &half->owned[1]));
  kk_int *begin = half->owned[0], *end = begin + t->rows, *col = half->owned[1], *place = views[3];
  for (kk_int k = 0; k < t->rows; k++) {
    const kk_int i = kk_row_at(&view, k), first = view.start[k], last = view.start[k + 1];
    place[i] = k;
    begin[i] = first;
    end[i]   = last;
    for (kk_int p = first; p < last; p++) col[t->upper ? first + (last - 1 - p) : p] = kk_column(&view, i, p);
  }
  *half = (kk_half){t->rows, t->upper, t->entries, t->reach, t->longest, begin, end, col, {begin, col}, NULL};
  if (!t->schedule.row) return KK_SUCCESS;
  KK_TRY(kk_provide(ctx, t->rows, sizeof(kk_int), &t->place, &t->bytes));
  return kk_copy(ctx, place, t->rows, sizeof(kk_int), t->place);
}

static kk_status build_transpose(kk_context *ctx, kk_triangle *t, kk_triangle *transpose)
{
  void     *views[4] = {NULL};
  kk_half   half = {0}, turned = {0};
  kk_status status = unpack(ctx, t, views, &half);
  for (int k = 0; k < 4; k++) kk_free(ctx->host, views[k]);
  if (!status) status = kk_half_transpose(ctx->host, &half, &turned);
  kk_half_free(ctx->host, &half);
  if (!status) status = kk_triangle_build(ctx, 1, &turned, false, transpose);
  kk_half_free(ctx->host, &turned);
  if (status) kk_triangle_free(ctx, transpose);
  return status;
}

kk_status kk_triangle_mirror(kk_context *ctx, kk_triangle *t, kk_triangle *transpose)
{
  if (!transpose->val) KK_TRY(build_transpose(ctx, t, transpose));
  if (t->narrow) KK_TRY(kk_provide(ctx, t->entries, sizeof(kk_narrow), &transpose->narrow_val, &transpose->bytes));
  transpose->narrow    = t->narrow;
  const kk_row_job job = {.kind = KK_ROW_MIRROR, .rows = t->rows, .t = *transpose, .source = *t};
  return KK_OPS(ctx, kk_ordered_ops)->each_row(ctx, &job);
}

kk_triangular_info kk_triangle_describe(int count, const kk_triangle triangles[])
{
  kk_triangular_info info  = {0};
  bool               split = false;
  for (int h = 0; h < count; h++) {
    info.bytes += triangles[h].bytes;
    info.entries += triangles[h].entries;
    split |= triangles[h].schedule.shares || triangles[h].schedule.elimination.tasks;
  }
  const kk_schedule *s = &triangles->schedule;
  (void)snprintf(info.form, sizeof(info.form), "%s order in %lld %s%s, %d-bit distances, %s values%s",
                 s->row ? "sorted" : "natural", (long long)kk_max(1, s->pieces), s->tile ? "tile" : "piece",
                 s->pieces > 1 ? "s" : "", (int)(8 * distance_size(triangles)), triangles->narrow ? "single" : "full",
                 split ? ", long rows split" : "");
  return info;
}
