/* Making a schedule for a GPU, on the host. The rows are cut into tiles of consecutive rows, each sorted by level and
   solved by one block. Rows of a tile meet in shared memory, and since a chain of dependencies never returns to a tile,
   it makes at most one trip through L2 for each tile.

   What a long row takes from earlier tiles is cut into shares, which other blocks compute just before its tile.

   The schedule depends on the pattern and the device alone. */
#include "cpu/team.h"
#include "schedule.h"

enum {
  WARP       = KK_WARP_LANES,
  PART       = KK_LANE_ENTRIES * WARP, /* the entries that a warp takes at a time */
  LEAST_TILE = 512
};

typedef struct {
  kk_context    *ctx; /* the host's */
  const kk_half *half;
  kk_int        *level; /* owned, rows */
  kk_int         levels;
  int64_t        long_row; /* a long row has more entries */
  kk_int        *cuts;     /* owned, one more than the tiles: their first steps */
  uint8_t       *opens;    /* owned, rows: 1 + log2 of the lanes for a row where a task starts, and otherwise 0 */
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
  KK_TRY(kk_new(p->ctx, (size_t)p->levels * sizeof(*width), &width));
  kk_int tile = (kk_int)kk_min(limit, p->half->rows);
  while (tile >= 2 * LEAST_TILE && lanes_in_level(p, tile, width) > 1.5 * WARP) tile = (tile + 1) / 2;
  p->s->tile = tile;
  kk_free(p->ctx, width);
  return KK_SUCCESS;
}

/* The entries of row i in columns that come before that step. */
static kk_int entries_before(const kk_half *half, kk_int i, kk_int step)
{
  const kk_int p = kk_first_at_least(half->col, half->begin[i], half->end[i], half->upper ? half->rows - step : step);
  return half->upper ? half->end[i] - p : p - half->begin[i];
}

/* One warp takes all that a row needs from its own tile, so a long row that would need much starts a new one. */
static kk_status cut_tiles(planner *p)
{
  const kk_half half  = *p->half;
  const kk_int  tile  = p->s->tile;
  kk_int        tiles = 0, first = 0;
  KK_TRY(kk_alloc(p->ctx, half.rows / kk_min(tile, LEAST_TILE) + 2, sizeof(kk_int), &p->cuts));
  p->cuts[tiles++]    = 0;
  const kk_int stride = half.longest > p->long_row ? 1 : tile;
  for (int64_t k = 0; k < half.rows; k += stride) {
    const kk_int i = kk_step_row(half.rows, half.upper, (kk_int)k), length = kk_half_length(&half, i);
    if (k - first == tile || (length > p->long_row && length - entries_before(&half, i, first) > LEAST_TILE))
      p->cuts[tiles++] = first = (kk_int)k;
  }
  p->cuts[p->s->pieces = tiles] = half.rows;
  return KK_SUCCESS;
}

/* A task takes rows of one level while the warp has lanes for them. */
static void open_tasks(void *argument, kk_team team)
{
  const planner *p   = argument;
  const kk_int  *row = p->s->row;
  for (int64_t piece = team.rank; piece < p->s->pieces; piece += team.size) {
    kk_int tasks = 0, first = 0, level = -1;
    for (kk_int k = p->cuts[piece], last = p->cuts[piece + 1]; k < last; k++) {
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
    for (kk_int k = p->cuts[piece], last = p->cuts[piece + 1]; k < last;) {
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

/* Returns the number of a task's shares, and lists them unless share is NULL. Their size is about the root of their
   total, so that computing one takes as long as adding them up. */
static kk_int cut_shares(const planner *p, kk_int tile, kk_int task, kk_share *share)
{
  const kk_int position = p->s->task_start[task], i = p->s->row[position];
  if (kk_half_length(p->half, i) <= p->long_row) return 0;
  const kk_int  far  = entries_before(p->half, i, p->cuts[tile]);
  const int64_t size = PART * (1 + (int64_t)sqrt((double)far) / PART);
  for (int64_t first = 0; share && first < far; first += size)
    *share++ = (kk_share){position, (kk_int)first, (kk_int)kk_min(size, far - first)};
  return (kk_int)kk_ceil_div(far, size);
}

/* So far the pieces are the tiles, whose first tasks tile_start has. This puts the pieces for the shares between them. */
static kk_status list_shares(const planner *p, const kk_int *tile_start)
{
  kk_schedule *s     = p->s;
  const kk_int tiles = s->pieces;
  KK_TRY(kk_alloc(p->ctx, s->tasks + (int64_t)1, sizeof(kk_int), &s->task_share));
  for (kk_int tile = 0; tile < tiles; tile++)
    for (kk_int task = tile_start[tile]; task < tile_start[tile + 1]; task++)
      s->task_share[task + 1] = cut_shares(p, tile, task, NULL);
  kk_lengths_to_starts(s->tasks, s->task_share);
  s->shares = s->task_share[s->tasks];

  const int64_t room = 2 * (int64_t)tiles + s->shares / KK_TILE_WARPS + 1;
  KK_TRY(kk_alloc(p->ctx, s->shares, sizeof(*s->share), &s->share));
  KK_TRY(kk_alloc(p->ctx, room, sizeof(kk_int), &s->piece_share));
  KK_TRY(kk_alloc(p->ctx, room, sizeof(kk_int), &s->piece_start));
  s->pieces = s->piece_start[0] = s->piece_share[0] = 0;
  for (kk_int tile = 0; tile < tiles; tile++) {
    const kk_int first = tile_start[tile], last = tile_start[tile + 1];
    for (kk_int task = first; task < last; task++)
      if (s->task_share[task] < s->task_share[task + 1]) cut_shares(p, tile, task, s->share + s->task_share[task]);
    for (kk_int share = s->task_share[first]; share < s->task_share[last];) {
      share                       = (kk_int)kk_min(share + KK_TILE_WARPS, s->task_share[last]);
      s->piece_start[++s->pieces] = first;
      s->piece_share[s->pieces]   = share;
    }
    s->piece_start[++s->pieces] = last;
    s->piece_share[s->pieces]   = s->task_share[last];
  }
  return KK_SUCCESS;
}

/* Fitted on an H100: the launches, a barrier for each level, a trip through L2 for each tile, the traffic, and the
   longest row that one warp works through. */
static double microseconds(const planner *p)
{
  const kk_schedule *s       = p->s;
  const kk_int       longest = p->half->longest;
  return 10 + 0.2 * (double)p->levels + 0.3 * (double)kk_min(p->levels, s->pieces) + 0.001 * (double)s->tasks +
         0.01 * (double)kk_min(longest, p->long_row + 2 * (int64_t)sqrt((double)longest));
}

static kk_status plan(planner *p, kk_int tile_limit)
{
  kk_schedule *s    = p->s;
  const kk_int rows = p->half->rows;
  p->long_row       = kk_max(PART, KK_LONG_ROW_RATIO * (int64_t)(p->half->entries / rows));
  KK_TRY(choose_tile(p, tile_limit));
  KK_TRY(cut_tiles(p));
  KK_TRY(kk_alloc(p->ctx, rows, sizeof(kk_int), &s->row));
  KK_TRY(kk_half_sort(p->ctx, p->half, p->level, 1, s->pieces, p->cuts, s->row));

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
  if (p->half->longest <= p->long_row) return KK_SUCCESS;

  kk_int *tile_start     = s->piece_start;
  s->piece_start         = NULL;
  const kk_status status = list_shares(p, tile_start);
  kk_free(p->ctx, tile_start);
  return status;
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
    if (!status) status = plan(&planners[h], tile_limit);
    if (!status && factor && h == KK_LOWER)
      status = kk_plan_elimination(ctx->host, halves, planners[h].level, planners[h].levels, &schedules[h]);
    kk_free(ctx->host, planners[h].cuts);
    kk_free(ctx->host, planners[h].level);
    kk_free(ctx->host, planners[h].opens);
  }
  return status;
}
