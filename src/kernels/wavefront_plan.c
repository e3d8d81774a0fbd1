/* Making a schedule for a GPU, on the host. The rows are cut into tiles of consecutive rows, each sorted by level and
   solved by one block. Rows of a tile meet in shared memory, and since a chain of dependencies never returns to a tile,
   it makes at most one trip through L2 for each tile.

   The schedule depends on the pattern and the device alone. */
#include "cpu/team.h"
#include "triangle.h"
#include <string.h>

enum { WARP = 32, LEAST_TILE = 512 };

typedef struct {
  kk_context    *ctx; /* the host's */
  const kk_half *half;
  kk_int        *level; /* owned, rows */
  uint8_t       *opens; /* owned, rows: 1 + log2 of the lanes for a row where a task starts, and otherwise 0 */
  kk_schedule   *s;
} planner;

static int log_lanes(kk_int length)
{
  int log = 0;
  while (1 << log < WARP && KK_LANE_ENTRIES << log < length) log++;
  return log;
}

/* The lanes that the level of a typical lane needs within its tile, from a few tiles of that size. width has a zero for
   each level. */
static double lanes_in_level(const planner *p, kk_int tile, int32_t *width)
{
  enum { SAMPLES = 5 };
  int64_t lanes = 0, squares = 0;
  for (int s = 0; s < kk_min(SAMPLES, p->half->rows / tile); s++) {
    const kk_int first = kk_sample(s, p->half->rows - tile + 1);
    for (kk_int i = first; i < first + tile; i++) width[p->level[i]] += 1 << log_lanes(kk_half_length(p->half, i));
    for (kk_int i = first; i < first + tile; i++) {
      const int64_t own = width[p->level[i]];
      lanes += own;
      squares += own * own;
      width[p->level[i]] = 0;
    }
  }
  return (double)squares / (double)lanes;
}

/* Large tiles save trips through L2, but a level with work for much more than a warp waits for its multiprocessor. */
static kk_status choose_tile(planner *p, kk_int limit)
{
  int32_t *width = NULL;
  KK_TRY(kk_new(p->ctx, (size_t)p->s->levels * sizeof(*width), &width));
  kk_int tile = (kk_int)kk_min(limit, p->half->rows);
  while (tile >= 2 * LEAST_TILE && lanes_in_level(p, tile, width) > 1.5 * WARP) tile = (tile + 1) / 2;
  p->s->tile   = tile;
  p->s->pieces = (kk_int)kk_ceil_div(p->half->rows, tile);
  kk_free(p->ctx, width);
  return KK_SUCCESS;
}

static kk_int tile_end(const planner *p, int64_t piece)
{
  return (kk_int)kk_min(p->half->rows, (piece + 1) * p->s->tile);
}

/* A task takes rows of one level while the warp has lanes for them. */
static void open_tasks(void *argument, kk_team team)
{
  const planner *p   = argument;
  const kk_int  *row = p->s->row;
  for (int64_t piece = team.rank; piece < p->s->pieces; piece += team.size) {
    kk_int tasks = 0, first = 0, level = -1;
    for (kk_int k = (kk_int)(piece * p->s->tile), last = tile_end(p, piece); k < last; k++) {
      const int  own   = log_lanes(kk_half_length(p->half, row[k]));
      const bool fresh = p->level[row[k]] != level;
      const int  log   = fresh ? own : (int)kk_max(own, p->opens[first] - 1);
      const bool joins = !fresh && (k - first + 1) << log <= WARP;
      if (!joins) first = k;
      p->opens[k]     = 0;
      p->opens[first] = (uint8_t)(1 + (joins ? log : own));
      tasks += !joins;
      level = p->level[row[k]];
    }
    p->s->piece_start[piece + 1] = tasks;
  }
}

static void set_field(kk_int first, kk_int last, kk_shape_part part, kk_int value, uint32_t *shape)
{
  for (kk_int task = first; task < last; task++) shape[task] |= (uint32_t)value << 8 * part;
}

/* The stages of a tile so far. The last one has the tasks from first to before last. */
typedef struct {
  kk_int count, first, last;
} stages;

static void add_stage(kk_int last, stages *so_far, uint32_t *shape)
{
  set_field(so_far->first, so_far->last, KK_SHAPE_WARPS_AFTER, last - so_far->first, shape);
  set_field(so_far->last, last, KK_SHAPE_WARPS_BEFORE, last - so_far->first, shape);
  set_field(so_far->last, last, KK_SHAPE_BARRIER, so_far->count % KK_TILE_WARPS, shape);
  *so_far = (stages){so_far->count + 1, so_far->last, last};
}

/* No warp may come to a barrier twice, so a stage has at most half of the warps. */
static void list_tasks(void *argument, kk_team team)
{
  const planner     *p = argument;
  const kk_schedule *s = p->s;
  for (int64_t piece = team.rank; piece < s->pieces; piece += team.size) {
    kk_int task = s->piece_start[piece];
    stages made = {0, task, task};
    for (kk_int k = (kk_int)(piece * s->tile), last = tile_end(p, piece); k < last;) {
      const kk_int level = p->level[s->row[k]], first = task;
      for (; k < last && (!p->opens[k] || p->level[s->row[k]] == level); k++) {
        if (!p->opens[k]) continue;
        s->task_start[task] = k;
        s->shape[task++]    = p->opens[k] - 1U;
      }
      const int64_t parts = kk_ceil_div(task - first, KK_TILE_WARPS / 2);
      for (int64_t part = 1; part <= parts; part++)
        add_stage(first + (kk_int)((task - first) * part / parts), &made, s->shape);
    }
  }
}

static kk_status list_by_level(const planner *p)
{
  kk_schedule *s    = p->s;
  int64_t     *next = NULL;
  KK_TRY(kk_new(p->ctx, (size_t)s->levels * sizeof(*next), &next));
  for (kk_int task = 0; task < s->tasks; task++)
    next[p->level[s->row[s->task_start[task]]]] += s->task_start[task + 1] - s->task_start[task];
  for (kk_int level = 0; level < s->levels; level++) {
    const int64_t slots = kk_ceil_div(next[level], KK_LEVEL_PADDING) * KK_LEVEL_PADDING;
    next[level]         = s->level_slots;
    s->level_slots += slots;
  }
  kk_status status = kk_alloc(p->ctx, s->level_slots, sizeof(*s->by_level), &s->by_level);
  if (!status) status = kk_fill_bytes(p->ctx, 0xff, s->level_slots, sizeof(*s->by_level), s->by_level);
  for (kk_int task = 0; !status && task < s->tasks; task++) {
    int64_t *slot = &next[p->level[s->row[s->task_start[task]]]];
    for (kk_int k = s->task_start[task]; k < s->task_start[task + 1]; k++) s->by_level[(*slot)++] = (int32_t)k;
  }
  kk_free(p->ctx, next);
  return status;
}

/* Fitted on an H100: the launches, a barrier for each level, a trip through L2 for each tile, the traffic, and the
   longest row, which one warp works through. */
static double microseconds(const planner *p)
{
  const kk_schedule *s       = p->s;
  kk_int             longest = 0;
  for (kk_int task = 0; task < s->tasks; task++)
    if (1 << kk_shape_field(s->shape[task], KK_SHAPE_LOG_LANES) == WARP)
      longest = (kk_int)kk_max(longest, kk_half_length(p->half, s->row[s->task_start[task]]));
  return 10 + 0.2 * (double)s->levels + 0.3 * (double)kk_min(s->levels, s->pieces) + 0.001 * (double)s->tasks +
         0.01 * (double)longest;
}

static kk_status plan(planner *p, kk_int tile_limit, bool factor)
{
  kk_schedule *s    = p->s;
  const kk_int rows = p->half->rows;
  if (factor && rows != (int32_t)rows)
    return kk_fail(p->ctx, KK_ERROR_TOO_LARGE, "a factorization on a GPU takes fewer than 2^31 rows");
  KK_TRY(choose_tile(p, tile_limit));
  KK_TRY(kk_alloc(p->ctx, rows, sizeof(kk_int), &s->row));
  KK_TRY(kk_half_sort(p->ctx, p->half, p->level, s->levels, s->tile, 1, s->row));

  KK_TRY(kk_alloc(p->ctx, rows, sizeof(*p->opens), &p->opens));
  KK_TRY(kk_alloc(p->ctx, s->pieces + (int64_t)1, sizeof(kk_int), &s->piece_start));
  kk_team_run(p->ctx, rows, open_tasks, p);
  kk_lengths_to_starts(s->pieces, s->piece_start);
  s->tasks = s->piece_start[s->pieces];

  KK_TRY(kk_alloc(p->ctx, s->tasks + (int64_t)1, sizeof(kk_int), &s->task_start));
  KK_TRY(kk_alloc(p->ctx, s->tasks, sizeof(*s->shape), &s->shape));
  s->task_start[s->tasks] = rows;
  kk_team_run(p->ctx, rows, list_tasks, p);
  s->microseconds = microseconds(p);
  return factor ? list_by_level(p) : KK_SUCCESS;
}

/* Finding levels is sequential, so the two halves take a thread each. */
static void find_levels(void *argument, kk_team team)
{
  planner *planners = argument;
  for (int h = team.rank; h < 2; h += team.size)
    if (planners[h].level) planners[h].s->levels = kk_half_levels(planners[h].half, planners[h].level);
}

kk_status kk_plan_wavefront(kk_context *ctx, kk_int tile_limit, int count, const kk_half halves[], bool factor,
                            kk_schedule schedules[])
{
  if (!halves->rows) return KK_SUCCESS;
  planner   planners[2] = {{0}, {0}};
  kk_status status      = KK_SUCCESS;
  for (int h = 0; h < count && !status; h++) {
    planners[h] = (planner){.ctx = ctx->host, .half = &halves[h], .s = &schedules[h]};
    status      = kk_alloc(ctx->host, halves->rows, sizeof(kk_int), &planners[h].level);
    if (!status) status = kk_fill_bytes(ctx->host, 0, halves->rows, sizeof(kk_int), planners[h].level);
  }
  if (!status) kk_team_run(ctx->host, halves->entries, find_levels, planners);
  for (int h = 0; h < count; h++) {
    if (!status) status = plan(&planners[h], tile_limit, factor && h == 0);
    kk_free(ctx->host, planners[h].level);
    kk_free(ctx->host, planners[h].opens);
  }
  return status;
}
