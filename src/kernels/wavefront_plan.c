/* Choosing a schedule for a GPU, on the host. There are two:

   - tiles of consecutive rows, each sorted by level and solved by one block. Rows of a tile meet in shared memory, and
     since a chain of dependencies never returns to a tile, it makes at most one trip through L2 for each tile.
   - all rows by level. Each level costs a trip through L2, but wide levels keep the whole device busy.

   The schedule depends on the pattern and the device alone. */
#include "cpu/team.h"
#include "triangle.h"
#include <string.h>

enum { WARP = 32, UNTILED_BLOCK = 1 << 14, LEAST_TILE = 1024 };

/* What a block of positions has. A level is lone if it makes a single task. */
typedef struct {
  kk_int tasks, levels, lone;
} census;

typedef struct {
  kk_context    *ctx; /* the host's */
  const kk_half *half;
  kk_int        *level; /* owned, rows */
  kk_int         levels;
  kk_int         block;      /* positions that are cut into tasks together */
  uint8_t       *opens;      /* owned, rows: 1 + log2 of the lanes for a row where a task starts, and otherwise 0 */
  census        *counts;     /* owned, blocks */
  kk_int        *first_task; /* owned, blocks + 1 */
  kk_int         groups;     /* the pairs of a block and a level that have rows */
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
  for (int64_t b = team.rank; b * p->block < rows; b += team.size) {
    const kk_int last  = (kk_int)kk_min(rows, (b + 1) * p->block);
    census       count = {0};
    for (kk_int k = (kk_int)(b * p->block); k < last;) {
      const kk_int level = p->level[row[k]], before = count.tasks;
      for (kk_int first = k; k < last && p->level[row[k]] == level; k++) {
        const int  own   = log_lanes(kk_half_length(p->half, row[k]));
        const int  log   = k == first ? own : (int)kk_max(own, p->opens[first] - 1);
        const bool joins = k > first && (k - first + 1) << log <= WARP;
        if (!joins) first = k;
        p->opens[k]     = 0;
        p->opens[first] = (uint8_t)(1 + (joins ? log : own));
        count.tasks += !joins;
      }
      count.levels++;
      count.lone += count.tasks == before + 1;
    }
    p->counts[b] = count;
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
  set_field(so_far->last, last, KK_SHAPE_BARRIER, so_far->count % KK_BARRIERS, shape);
  *so_far = (stages){so_far->count + 1, so_far->last, last};
}

/* No warp may come to a barrier twice, so a stage has at most half of the warps. Nor may it come to a barrier that an
   earlier stage still uses, so KK_BARRIERS stages have at least all of them, if need be with empty tasks. */
static void list_block(const planner *p, int64_t b)
{
  const kk_schedule *s    = p->s;
  const kk_int       last = (kk_int)kk_min(p->half->rows, (b + 1) * p->block);
  kk_int             task = p->first_task[b];
  stages             made = {0, task, task};
  for (kk_int k = (kk_int)(b * p->block); k < last;) {
    const kk_int level = p->level[s->row[k]], first = task;
    for (; k < last && (!p->opens[k] || p->level[s->row[k]] == level); k++)
      if (p->opens[k]) s->task_start[task] = k, s->shape[task++] = p->opens[k] - 1U;
    if (!s->tile) continue;
    if (task - first < s->warps / KK_BARRIERS) s->task_start[task] = k, s->shape[task++] = 0;
    const int64_t parts = kk_ceil_div(task - first, s->warps / 2);
    for (int64_t part = 1; part <= parts; part++)
      add_stage(first + (kk_int)((task - first) * part / parts), &made, s->shape);
  }
  if (s->tile) add_stage(task, &made, s->shape);
}

static void list_tasks(void *argument, kk_team team)
{
  const planner *p = argument;
  for (int64_t b = team.rank; b * p->block < p->half->rows; b += team.size) list_block(p, b);
}

/* Orders the rows in tiles of that size, or by level for 0, and counts the tasks. */
static kk_status order(planner *p, kk_int tile)
{
  kk_schedule *s    = p->s;
  const kk_int rows = p->half->rows;
  s->tile           = tile;
  p->block          = tile ? tile : UNTILED_BLOCK;
  KK_TRY(kk_half_sort(p->ctx, p->half, p->level, p->levels, tile ? tile : rows, 1, s->row));
  kk_team_run(p->ctx, rows, open_tasks, p);
  const kk_int blocks = (kk_int)kk_ceil_div(rows, p->block);
  int64_t      lone   = 0;
  p->groups           = 0;
  for (kk_int b = 0; b < blocks; b++) p->groups += p->counts[b].levels, lone += p->counts[b].lone;
  s->warps = !tile ? 0 : TUNE("KK_WARPS", 2 * lone > p->groups ? KK_BARRIERS : KK_TILE_WARPS);
  for (kk_int b = 0; b < blocks; b++)
    p->first_task[b + 1] = p->counts[b].tasks + (tile && s->warps == KK_TILE_WARPS ? p->counts[b].lone : 0);
  kk_lengths_to_starts(blocks, p->first_task);
  s->tasks  = p->first_task[blocks];
  s->pieces = tile ? blocks : 0;
  if (!tile) s->warps = (int)kk_min(1 << 16, 8 + 2 * (int64_t)s->tasks / p->levels);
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
  p->s->microseconds = 8 + fmin(tiled, untiled);
  if (TUNE("KK_TILED", -1) >= 0) return TUNE("KK_TILED", -1);
  return tiled < untiled;
}

static kk_status list_by_level(const planner *p)
{
  kk_schedule *s    = p->s;
  int64_t     *next = NULL;
  KK_TRY(kk_new(p->ctx, (size_t)p->levels * sizeof(*next), &next));
  for (kk_int task = 0; task < s->tasks; task++)
    if (s->task_start[task + 1] > s->task_start[task])
      next[p->level[s->row[s->task_start[task]]]] += s->task_start[task + 1] - s->task_start[task];
  for (kk_int level = 0; level < p->levels; level++) {
    const int64_t slots = kk_ceil_div(next[level], KK_LEVEL_PADDING) * KK_LEVEL_PADDING;
    next[level]         = s->level_slots;
    s->level_slots += slots;
  }
  kk_status status = kk_alloc(p->ctx, s->level_slots, sizeof(kk_int), &s->by_level);
  if (!status) status = kk_fill_bytes(p->ctx, 0xff, s->level_slots, sizeof(kk_int), s->by_level);
  for (kk_int task = 0; !status && task < s->tasks; task++) {
    if (s->task_start[task + 1] == s->task_start[task]) continue;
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
  const int64_t share  = kk_ceil_div(rows, (int64_t)multiprocessors * TUNE("KK_WAVES", 100) / 100);
  const kk_int  tile   = (kk_int)kk_min(kk_min(tile_limit, rows), TUNE("KK_TILE", kk_max(LEAST_TILE, share)));
  const int64_t blocks = kk_ceil_div(rows, kk_min(tile, UNTILED_BLOCK));
  KK_TRY(kk_alloc(p->ctx, blocks, sizeof(census), &p->counts));
  KK_TRY(kk_alloc(p->ctx, blocks + 1, sizeof(kk_int), &p->first_task));
  KK_TRY(order(p, tile));
  if (!tiles_pay(p, multiprocessors)) KK_TRY(order(p, 0));

  KK_TRY(kk_alloc(p->ctx, s->tasks + (int64_t)1, sizeof(kk_int), &s->task_start));
  KK_TRY(kk_alloc(p->ctx, s->tasks, sizeof(*s->shape), &s->shape));
  s->task_start[s->tasks] = rows;
  kk_team_run(p->ctx, rows, list_tasks, p);
  if (s->tile) s->piece_start = p->first_task, p->first_task = NULL;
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
    void *arrays[] = {planners[h].level, planners[h].opens, planners[h].counts, planners[h].first_task};
    for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(ctx->host, arrays[k]);
  }
  return status;
}
