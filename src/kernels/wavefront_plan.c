/* Choosing a schedule for a GPU, on the host. There are two:

   - tiles of consecutive rows, each sorted by level and solved by one block. Rows of a tile meet in shared memory, and
     since a chain of dependencies never returns to a tile, it makes at most one trip through L2 for each tile.
   - all rows by level. Each level costs a trip through L2, but wide levels keep the whole device busy.

   The schedule depends on the pattern and the device alone. */
#include "cpu/team.h"
#include "triangle.h"
#include <string.h>

enum { WARP = 32, UNTILED_BLOCK = 1 << 14, LEAST_TILE = 1024 };

typedef struct {
  kk_context    *ctx; /* the host's */
  const kk_half *half;
  kk_int        *level; /* owned, rows */
  kk_int         levels;
  kk_int         block;  /* positions that are cut into tasks together */
  uint8_t       *opens;  /* owned, rows: 1 + log2 of the lanes for a row where a task starts, and otherwise 0 */
  kk_int        *counts; /* owned, blocks + 1: of tasks */
  kk_int         groups; /* the pairs of a block and a level that have rows */
  kk_schedule   *s;
} planner;

static int log_lanes(kk_int length)
{
  int log = 0;
  while (1 << log < WARP && KK_LANE_ENTRIES << log < length) log++;
  return log;
}

/* A task takes rows of one level while the warp has lanes for them. */
static void open_tasks(void *argument, kk_team team)
{
  planner      *p   = argument;
  const kk_int *row = p->s->row, rows = p->half->rows;
  kk_int        groups = 0;
  for (int64_t b = team.rank; b * p->block < rows; b += team.size) {
    const kk_int last  = (kk_int)kk_min(rows, (b + 1) * p->block);
    kk_int       tasks = 0, first = 0, level = -1;
    for (kk_int k = (kk_int)(b * p->block); k < last; k++) {
      const int  own   = log_lanes(kk_half_length(p->half, row[k]));
      const bool fresh = p->level[row[k]] != level;
      const int  log   = fresh ? own : (int)kk_max(own, p->opens[first] - 1);
      const bool joins = !fresh && (k - first + 1) << log <= WARP;
      if (!joins) first = k;
      p->opens[k]     = 0;
      p->opens[first] = (uint8_t)(1 + (joins ? log : own));
      tasks += !joins;
      groups += fresh;
      level = p->level[row[k]];
    }
    p->counts[b + 1] = tasks;
  }
  __atomic_fetch_add(&p->groups, groups, __ATOMIC_RELAXED);
}

/* A task starts to poll shared memory once the level before the previous one is done, so that few warps poll at once. */
static void list_tasks(void *argument, kk_team team)
{
  const planner     *p    = argument;
  const kk_schedule *s    = p->s;
  const kk_int       rows = p->half->rows;
  for (int64_t b = team.rank; b * p->block < rows; b += team.size) {
    const kk_int last = (kk_int)kk_min(rows, (b + 1) * p->block);
    kk_int       task = p->counts[b], group = task, previous = task, level = -1;
    for (kk_int k = (kk_int)(b * p->block); k < last; k++) {
      if (!p->opens[k]) continue;
      if (p->level[s->row[k]] != level) {
        previous = group;
        group    = task;
        level    = p->level[s->row[k]];
      }
      s->task_start[task]             = k;
      s->shape[2 * (int64_t)task]     = p->opens[k] - 1;
      s->shape[2 * (int64_t)task + 1] = (uint8_t)kk_min(UINT8_MAX, task - previous + 1);
      task++;
    }
  }
}

/* Orders the rows in tiles of that size, or by level for 0, and counts the tasks. */
static kk_status order(planner *p, kk_int tile)
{
  const kk_int rows = p->half->rows;
  p->s->tile        = tile;
  p->block          = tile ? tile : UNTILED_BLOCK;
  p->groups         = 0;
  KK_TRY(kk_half_sort(p->ctx, p->half, p->level, p->levels, tile ? tile : rows, 1, p->s->row));
  kk_team_run(p->ctx, rows, open_tasks, p);
  const kk_int blocks = (kk_int)kk_ceil_div(rows, p->block);
  kk_lengths_to_starts(blocks, p->counts);
  p->s->tasks  = p->counts[blocks];
  p->s->pieces = tile ? blocks : (kk_int)kk_ceil_div(p->s->tasks, KK_UNTILED_TASKS);
  return KK_SUCCESS;
}

/* Compares estimates in microseconds, fitted on an H100. The tiles that share a level work at the same time. */
static bool tiles_pay(const planner *p, int multiprocessors)
{
  const double near_level = 0.15, far_level = 0.5, task = 1.2 / WARP;
  const double busy    = fmin(multiprocessors, (double)p->groups / p->levels);
  const double tiled   = near_level * p->levels + far_level * fmin(p->levels, p->s->pieces) + task * p->s->tasks / busy;
  const double untiled = far_level * p->levels + task * p->s->tasks / multiprocessors;
  TRACE("  levels %d tiles %d of %d tasks %d busy %.1f: tiled %.0f untiled %.0f\n", (int)p->levels, (int)p->s->pieces,
        (int)p->s->tile, (int)p->s->tasks, busy, tiled, untiled);
  if (TUNE("KK_TILED", -1) >= 0) return TUNE("KK_TILED", -1);
  return tiled < untiled;
}

static kk_status list_by_level(const planner *p)
{
  kk_schedule *s    = p->s;
  int64_t     *next = NULL;
  KK_TRY(kk_new(p->ctx, (size_t)p->levels * sizeof(*next), &next));
  for (kk_int task = 0; task < s->tasks; task++)
    next[p->level[s->row[s->task_start[task]]]] += s->task_start[task + 1] - s->task_start[task];
  for (kk_int level = 0; level < p->levels; level++) {
    const int64_t slots = kk_ceil_div(next[level], KK_LEVEL_PADDING) * KK_LEVEL_PADDING;
    next[level]         = s->level_slots;
    s->level_slots += slots;
  }
  kk_status status = kk_alloc(p->ctx, s->level_slots, sizeof(kk_int), &s->by_level);
  if (!status) status = kk_fill_bytes(p->ctx, 0xff, s->level_slots, sizeof(kk_int), s->by_level);
  for (kk_int task = 0; !status && task < s->tasks; task++) {
    int64_t *slot = &next[p->level[s->row[s->task_start[task]]]];
    for (kk_int k = s->task_start[task]; k < s->task_start[task + 1]; k++) s->by_level[(*slot)++] = k;
  }
  kk_free(p->ctx, next);
  return status;
}

static kk_status plan(planner *p, int multiprocessors, kk_int tile_limit, bool factor)
{
  kk_schedule *s    = p->s;
  const kk_int rows = p->half->rows;
  s->levels         = p->levels;
  KK_TRY(kk_alloc(p->ctx, rows, sizeof(kk_int), &s->row));
  KK_TRY(kk_alloc(p->ctx, rows, sizeof(*p->opens), &p->opens));
  const int64_t share = kk_ceil_div(rows, (int64_t)multiprocessors * TUNE("KK_WAVES", 100) / 100);
  const kk_int  tile  = (kk_int)kk_min(kk_min(tile_limit, rows), kk_max(LEAST_TILE, share));
  KK_TRY(kk_alloc(p->ctx, rows / kk_min(tile, UNTILED_BLOCK) + 2, sizeof(kk_int), &p->counts));
  KK_TRY(order(p, tile));
  if (!tiles_pay(p, multiprocessors)) KK_TRY(order(p, 0));

  KK_TRY(kk_alloc(p->ctx, s->pieces + (int64_t)1, sizeof(kk_int), &s->piece_start));
  KK_TRY(kk_alloc(p->ctx, s->tasks + (int64_t)1, sizeof(kk_int), &s->task_start));
  KK_TRY(kk_alloc(p->ctx, s->tasks, 2, &s->shape));
  for (kk_int piece = 0; piece < s->pieces; piece++)
    s->piece_start[piece] = s->tile ? p->counts[piece] : piece * KK_UNTILED_TASKS;
  s->piece_start[s->pieces] = s->tasks;
  s->task_start[s->tasks]   = rows;
  kk_team_run(p->ctx, rows, list_tasks, p);
  return factor ? list_by_level(p) : KK_SUCCESS;
}

/* Finding levels is sequential, so the two halves take a thread each. */
static void find_levels(void *argument, kk_team team)
{
  planner *planners = argument;
  for (int h = team.rank; h < 2; h += team.size)
    if (planners[h].level) planners[h].levels = kk_half_levels(planners[h].half, planners[h].level);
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
    if (!status) status = plan(&planners[h], ctx->multiprocessors, tile_limit, factor && h == 0);
    void *arrays[] = {planners[h].level, planners[h].opens, planners[h].counts};
    for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(ctx->host, arrays[k]);
  }
  return status;
}
