/* Choosing a schedule for a team of threads. No one order suits all matrices, so a few are laid out, cheapest first,
   and timed by a simulation that counts entries:

   - natural order, cut where the wavefront starts again, as at each plane of a grid. Every access streams.
   - blocks of consecutive rows, each sorted into bands of levels. This suits banded unstructured matrices.
   - level by level, each shared among the threads. This suits matrices with few levels.

   The schedule never changes a result, since each row adds up its entries in one fixed order. */
#include "pipeline.h"
#include <string.h>

/* In matrix entries: the cost of a row's vector entries, and of signalling another core. */
enum { ROW_COST = 4, SIGNAL_COST = 400 };

typedef struct {
  kk_context    *ctx;
  const kk_half *half;
  int            lines;
  double         row_cost; /* of the average row */
  double         grain;    /* the cost of signalling another core; no task is smaller */
  kk_int        *level;    /* owned, rows, once they are needed */
  kk_int         levels;
  kk_int        *task_of; /* owned, rows */
  kk_int        *cuts;    /* owned, rows + 1: the first positions of the candidate's pieces */
  uint8_t       *line_of; /* owned, for each of the candidate's tasks */
  float         *time;    /* owned, likewise: its cost, and then when it ends */
  kk_schedule    candidate, best;
  double         best_time;
} planner;

static kk_int row_at(const planner *p, kk_int k)
{
  return p->candidate.row ? p->candidate.row[k] : kk_step_row(p->half->rows, p->half->upper, k);
}

static kk_int rows_costing(const planner *p, double cost)
{
  return (kk_int)fmin(p->half->rows, ceil(cost / p->row_cost));
}

/* The threads can all be busy only if each starts after a small part of the piece before. */
static kk_int tasks_in(const planner *p, kk_int piece)
{
  const kk_int rows = p->cuts[piece + 1] - p->cuts[piece];
  const kk_int size = (kk_int)kk_min(rows / (8 * p->lines), rows_costing(p, 8 * p->grain));
  return (kk_int)kk_max(1, rows / kk_max(size, rows_costing(p, p->grain)));
}

static kk_status cut_tasks(planner *p)
{
  kk_schedule *s = &p->candidate;
  s->lines       = p->lines;
  KK_TRY(kk_alloc(p->ctx, s->pieces + (int64_t)1, sizeof(kk_int), &s->piece_start));
  for (kk_int piece = 0; piece < s->pieces; piece++) s->piece_start[piece + 1] = tasks_in(p, piece);
  kk_lengths_to_starts(s->pieces, s->piece_start);
  s->tasks = s->piece_start[s->pieces];
  kk_free(p->ctx, p->line_of);
  kk_free(p->ctx, p->time);
  p->time = NULL;
  KK_TRY(kk_alloc(p->ctx, s->tasks, sizeof(*p->line_of), &p->line_of));
  KK_TRY(kk_alloc(p->ctx, s->tasks, sizeof(*p->time), &p->time));
  KK_TRY(kk_alloc(p->ctx, s->tasks + (int64_t)1, sizeof(kk_int), &s->task_start));
  for (kk_int piece = 0; piece < s->pieces; piece++) {
    const kk_int first = s->piece_start[piece], count = s->piece_start[piece + 1] - first;
    for (kk_int k = 0; k < count; k++) {
      s->task_start[first + k] = p->cuts[piece] + (kk_int)((int64_t)(p->cuts[piece + 1] - p->cuts[piece]) * k / count);
      p->line_of[first + k]    = (uint8_t)(piece % p->lines);
    }
  }
  s->task_start[s->tasks] = p->half->rows;
  return kk_alloc(p->ctx, s->tasks, (size_t)p->lines * sizeof(kk_int), &s->needs);
}

static void find_needs(void *argument, kk_team team)
{
  const planner     *p     = argument;
  const kk_schedule *s     = &p->candidate;
  const kk_half      half  = *p->half;
  const kk_int       first = (kk_int)kk_team_share(team, team.rank, s->tasks);
  const kk_int       last  = (kk_int)kk_team_share(team, team.rank + 1, s->tasks);
  for (kk_int task = first; task < last; task++)
    for (kk_int k = s->task_start[task]; k < s->task_start[task + 1]; k++) p->task_of[row_at(p, k)] = task;
  kk_team_barrier(team);
  for (kk_int task = first; task < last; task++) {
    kk_int *needs = s->needs + (int64_t)task * s->lines;
    int64_t cost  = 0;
    memset(needs, 0, (size_t)s->lines * sizeof(*needs));
    for (kk_int k = s->task_start[task]; k < s->task_start[task + 1]; k++) {
      const kk_int i = row_at(p, k);
      cost += kk_half_length(&half, i) + ROW_COST;
      for (kk_int q = half.begin[i], end = half.end[i]; q < end; q++) {
        const kk_int other = p->task_of[half.col[q]];
        if (other >= needs[p->line_of[other]]) needs[p->line_of[other]] = other + 1;
      }
    }
    needs[p->line_of[task]] = 0;
    p->time[task]           = (float)cost;
  }
}

static double simulate(const planner *p)
{
  const kk_schedule *s                    = &p->candidate;
  double             clock[KK_LINE_LIMIT] = {0}, end = 0;
  for (kk_int task = 0; task < s->tasks; task++) {
    const kk_int *needs = s->needs + (int64_t)task * s->lines;
    double        start = clock[p->line_of[task]];
    for (int line = 0; line < s->lines; line++)
      if (needs[line] && p->time[needs[line] - 1] + p->grain > start) start = p->time[needs[line] - 1] + p->grain;
    clock[p->line_of[task]] = start + p->time[task] + p->grain / 4;
    p->time[task]           = (float)clock[p->line_of[task]];
    end                     = fmax(end, p->time[task]);
  }
  return end;
}

/* Completes the candidate from its order and cuts, and keeps it if it is the best. */
static kk_status judge(planner *p, double penalty)
{
  p->cuts[p->candidate.pieces] = p->half->rows;
  KK_TRY(cut_tasks(p));
  kk_team_run(p->ctx, p->half->entries, find_needs, p);
  const double time = penalty * simulate(p);
  if (time < p->best_time) {
    const kk_schedule beaten = p->best;
    p->best                  = p->candidate;
    p->best_time             = time;
    p->candidate             = beaten;
  }
  kk_schedule_free(p->ctx, &p->candidate);
  return KK_SUCCESS;
}

/* The distance to the farthest or the nearest column of the row at step k, or -1 for an empty row. */
static kk_int distance_at(const kk_half *half, kk_int k, bool farthest)
{
  const kk_int i = kk_step_row(half->rows, half->upper, k);
  if (!kk_half_length(half, i)) return -1;
  const kk_int j = half->col[farthest == half->upper ? half->end[i] - 1 : half->begin[i]];
  return half->upper ? j - i : i - j;
}

/* The median distance to the farthest column, over a sample of the rows. */
static kk_int typical_reach(const kk_half *half)
{
  enum { SAMPLES = 63 };
  kk_int sorted[SAMPLES], count = 0;
  for (int s = 0; s < SAMPLES; s++) {
    const kk_int reach = distance_at(half, kk_sample(s, half->rows), true);
    if (reach < 0) continue;
    kk_int k = count++;
    for (; k > 0 && sorted[k - 1] > reach; k--) sorted[k] = sorted[k - 1];
    sorted[k] = reach;
  }
  return count ? sorted[count / 2] : 1;
}

/* A piece may start at a row that needs nothing nearby, if the next row that needs anything also reaches far back.
   That passes over the empty rows of boundary conditions in the middle of a plane. */
static kk_status try_natural(planner *p)
{
  const kk_half *half  = p->half;
  const kk_int   reach = typical_reach(half), least = rows_costing(p, 16 * p->grain);
  kk_int         pieces = 0, empty = 0;
  p->cuts[pieces++] = 0;
  for (int64_t k = least; k < half->rows; k++) {
    const kk_int nearest = distance_at(half, (kk_int)k, false);
    empty                = nearest < 0 ? empty + 1 : 0;
    if (nearest < 0 ? empty < least : nearest <= reach / 2) continue;
    p->cuts[pieces++] = (kk_int)k;
    empty             = 0;
    k += least - 1;
  }
  p->candidate.pieces = pieces;
  return judge(p, 1);
}

/* Makes each block of that many rows a piece, and sorts it. */
static kk_status sort_candidate(planner *p, kk_int block, kk_int band)
{
  kk_schedule *s = &p->candidate;
  for (int64_t k = 0; k < p->half->rows; k += block) p->cuts[s->pieces++] = (kk_int)k;
  p->cuts[s->pieces] = p->half->rows;
  KK_TRY(kk_alloc(p->ctx, p->half->rows, sizeof(kk_int), &s->row));
  return kk_half_sort(p->ctx, p->half, p->level, band, s->pieces, p->cuts, s->row);
}

static kk_status try_blocks(planner *p, kk_int block)
{
  const kk_int rows = p->half->rows, middle = (rows - block) / 2;
  kk_int       low = p->levels, high = 0;
  for (kk_int i = middle; i < middle + block; i++) {
    if (p->level[i]) low = (kk_int)kk_min(low, p->level[i]);
    high = (kk_int)kk_max(high, p->level[i]);
  }
  /* Wide bands keep runs of consecutive rows together; but each thread starts a band after the one before. */
  KK_TRY(sort_candidate(p, block, (kk_int)kk_max(1, (high - low) / (3 * p->lines))));
  return judge(p, 1.3);
}

static kk_status try_levels(planner *p)
{
  const kk_int rows = p->half->rows, least = rows_costing(p, 2 * p->grain);
  KK_TRY(sort_candidate(p, rows, 1));
  const kk_int *row   = p->candidate.row;
  p->candidate.pieces = 0;
  for (kk_int first = 0, last = 0; first < rows; first = last) {
    /* Thin levels go together into one piece. */
    last = (kk_int)kk_min(rows, (int64_t)first + least);
    while (last < rows && p->level[row[last]] == p->level[row[last - 1]]) last++;
    const int64_t shares = kk_max(1, kk_min(p->lines, (last - first) / least));
    for (int64_t k = 0; k < shares; k++) p->cuts[p->candidate.pieces++] = first + (kk_int)((last - first) * k / shares);
  }
  return judge(p, 1.8);
}

static kk_status search(planner *p)
{
  const kk_int rows  = p->half->rows;
  const double ideal = p->row_cost * rows / p->lines;
  KK_TRY(kk_alloc(p->ctx, rows, sizeof(kk_int), &p->task_of));
  KK_TRY(kk_alloc(p->ctx, rows + (int64_t)1, sizeof(kk_int), &p->cuts));
  KK_TRY(try_natural(p));
  if (p->best_time < 1.7 * ideal && p->best.tasks) return KK_SUCCESS;

  KK_TRY(kk_alloc(p->ctx, rows, sizeof(kk_int), &p->level));
  p->levels = kk_half_levels(p->half, p->level);
  if (p->levels > rows / 2 && p->ctx->thread_threshold) return KK_SUCCESS;
  for (int rounds = 16; rounds >= 1; rounds /= 4) {
    const kk_int block = (kk_int)kk_ceil_div(rows, (int64_t)rounds * p->lines);
    if (rounds == 1 || block >= rows_costing(p, 32 * p->grain)) KK_TRY(try_blocks(p, block));
    if (p->best_time < 1.9 * ideal && p->best.tasks) return KK_SUCCESS;
  }
  return try_levels(p);
}

static kk_status plan(kk_context *ctx, const kk_half *half, kk_schedule *schedule)
{
  const double cost = half->entries + (double)ROW_COST * half->rows;
  /* A sweep waits more than a multiply does, so it needs a larger matrix to gain from threads. */
  if (ctx->threads == 1 || !half->rows || cost < 4 * (double)ctx->thread_threshold) return KK_SUCCESS;
  planner p   = {.ctx = ctx, .half = half, .lines = (int)kk_min(ctx->threads, KK_LINE_LIMIT)};
  p.row_cost  = cost / half->rows;
  p.grain     = ctx->thread_threshold ? SIGNAL_COST : 4;
  p.best_time = ctx->thread_threshold ? 0.85 * cost : INFINITY;

  const kk_status status = search(&p);
  *schedule              = p.best;
  kk_schedule_free(ctx, &p.candidate);
  void *arrays[] = {p.level, p.task_of, p.cuts, p.line_of, p.time};
  for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(ctx, arrays[k]);
  return status;
}

kk_status kk_plan_pipeline(kk_context *ctx, int count, const kk_half halves[], bool factor, kk_schedule schedules[])
{
  (void)factor;
  for (int h = 0; h < count; h++) {
    KK_TRY(plan(ctx, &halves[h], &schedules[h]));
    if (!schedules[h].tasks) KK_TRY(kk_plan_serial(ctx, &halves[h], &schedules[h]));
  }
  return KK_SUCCESS;
}
