/* The order in which a GPU factors, made on the host. Rows go by level, and a few lanes take each.

   Those lanes would meet the pivots of a long row one after the other, so its entries are dealt to tasks instead. Entry
   (i, j) of L needs (i, k) only if U has (k, j), so entries whose columns have one level in U^T can share a task. The
   entries of U need only those of L, and the pivot comes last. */
#include "schedule.h"

enum {
  LANE_CAPACITY = 12,  /* entries of a row that shared memory holds for each lane */
  LEAST_LONG    = 128, /* entries that a long row exceeds */
  LANE_TERMS    = 32   /* an entry that may have more terms gets a warp to itself */
};

/* Arrays are owned, and in host memory. */
typedef struct {
  kk_context           *ctx;
  const kk_half        *halves;   /* borrowed */
  kk_elimination_order *order;    /* borrowed */
  int64_t               long_row; /* a long row has more entries */
  int64_t               long_entries;
  const kk_half        *turned;       /* U^T, which is L or else `transpose` */
  const kk_int         *column_level; /* rows: its levels, which are those of L or else own_level */
  kk_half               transpose;
  kk_int               *own_level;
  kk_int               *spare; /* for sorting the longest row */
  int64_t              *next;  /* for each level, its number of slots, and then the next free one */
} planner;

static int64_t row_length(const planner *p, kk_int i)
{
  return (int64_t)kk_half_length(&p->halves[KK_LOWER], i) + 1 + kk_half_length(&p->halves[KK_UPPER], i);
}

static bool is_long(const planner *p, kk_int i)
{
  return p->long_entries && row_length(p, i) > p->long_row;
}

/* Chooses the lanes, which should hold nearly every row of U, and counts the rows that they cannot hold. */
static void measure(planner *p)
{
  const kk_half        *lower = &p->halves[KK_LOWER], *upper = &p->halves[KK_UPPER];
  kk_elimination_order *order = p->order;
  const int64_t         rows = lower->rows, longest = (int64_t)lower->longest + 1 + upper->longest;
  const int64_t width = kk_max(kk_min(upper->longest, 2 * kk_ceil_div(upper->entries, rows)), lower->entries / rows);
  p->long_row         = kk_max(LEAST_LONG, KK_LONG_ROW_RATIO * (((int64_t)lower->entries + upper->entries) / rows));
  order->lanes        = width <= 8 ? 8 : width <= 16 ? 16 : KK_WARP_LANES;
  order->capacity     = (kk_int)kk_min(kk_min(longest, p->long_row), LANE_CAPACITY * order->lanes);
  for (kk_int i = 0; longest > order->capacity && i < rows; i++) {
    const int64_t length = row_length(p, i);
    if (length > p->long_row) p->long_entries += length;
    else if (length > order->capacity) order->spilled += length;
  }
}

/* Takes the levels of L. */
static kk_status prepare_long_rows(planner *p, const kk_int *level)
{
  const kk_half *lower = &p->halves[KK_LOWER];
  if (p->long_entries > INT32_MAX - 2)
    return kk_fail(p->ctx, KK_ERROR_TOO_LARGE, "a factorization on a GPU takes fewer than 2^31 entries in long rows");
  const bool symmetric =
      lower->mirror || kk_half_checksum(p->ctx, lower) == kk_half_checksum(p->ctx, &p->halves[KK_UPPER]);
  if (!symmetric) {
    KK_TRY(kk_half_transpose(p->ctx, &p->halves[KK_UPPER], &p->transpose));
    KK_TRY(kk_alloc(p->ctx, lower->rows, sizeof(kk_int), &p->own_level));
    (void)kk_half_levels(&p->transpose, p->own_level);
  }
  p->turned       = symmetric ? lower : &p->transpose;
  p->column_level = symmetric ? level : p->own_level;
  KK_TRY(kk_alloc(p->ctx, kk_sort_room(lower->longest), sizeof(kk_int), &p->spare));
  KK_TRY(kk_alloc(p->ctx, p->long_entries, sizeof(kk_int), &p->order->column));
  return kk_alloc(p->ctx, p->long_entries, sizeof(kk_entry_task), &p->order->task);
}

/* Appends the tasks of row i, which has that position in L. Returns their number. */
static kk_int list_tasks(const planner *p, kk_int i, kk_int position)
{
  kk_elimination_order *order = p->order;
  const kk_int          lower = kk_half_length(&p->halves[KK_LOWER], i), first = order->columns, before = order->tasks;
  for (const kk_half *half = p->halves; half < p->halves + 2; half++)
    for (kk_int q = half->begin[i]; q < half->end[i]; q++) order->column[order->columns++] = half->col[q];
  order->column[order->columns++] = i;
  kk_sort_by_key(p->column_level, 1, lower, order->column + first, p->spare);

  kk_entry_task *open = NULL;
  for (kk_int c = first, open_level = 0; c < order->columns; c++) {
    const kk_int j = order->column[c], level = j < i ? p->column_level[j] : -1;
    const bool   alone = j == i || kk_min(lower, kk_half_length(p->turned, j)) > LANE_TERMS;
    if (alone || !open || level != open_level || open->count == KK_WARP_LANES) {
      open  = &order->task[order->tasks++];
      *open = (kk_entry_task){position, c, 0, order->multipliers};
    }
    open->count++;
    open_level = level;
    if (alone) open = NULL;
  }
  order->multipliers += lower;
  return order->tasks - before;
}

/* The rows of a task of the sweep have one level. */
static kk_int level_of(const kk_schedule *s, const kk_int *level, kk_int task)
{
  return level[s->row[s->task_start[task]]];
}

/* In each level the entry tasks come first, so that each starts a warp. */
static kk_status list_slots(planner *p, const kk_int *level, kk_int levels, const kk_schedule *s)
{
  kk_elimination_order *order = p->order;
  KK_TRY(kk_new(p->ctx, (size_t)levels * sizeof(*p->next), &p->next));
  for (kk_int task = 0; task < s->tasks; task++) {
    int64_t slots = s->task_start[task + 1] - s->task_start[task];
    for (kk_int k = s->task_start[task]; p->long_entries && k < s->task_start[task + 1]; k++)
      if (is_long(p, s->row[k])) slots += KK_LEVEL_PADDING * (int64_t)list_tasks(p, s->row[k], k) - 1;
    p->next[level_of(s, level, task)] += slots;
  }
  for (kk_int l = 0; l < levels; l++) {
    const int64_t slots = kk_ceil_div(p->next[l], KK_LEVEL_PADDING) * KK_LEVEL_PADDING;
    p->next[l]          = order->slots;
    order->slots += slots;
  }
  KK_TRY(kk_alloc(p->ctx, order->slots, sizeof(*order->slot), &order->slot));
  KK_TRY(kk_fill_bytes(p->ctx, 0xff, order->slots, sizeof(*order->slot), order->slot));
  for (kk_int task = 0; task < order->tasks; task++) {
    int64_t *next      = &p->next[level[s->row[order->task[task].position]]];
    order->slot[*next] = (int32_t)(-2 - task);
    *next += KK_LEVEL_PADDING;
  }
  for (kk_int task = 0; task < s->tasks; task++) {
    int64_t *next = &p->next[level_of(s, level, task)];
    for (kk_int k = s->task_start[task]; k < s->task_start[task + 1]; k++)
      if (!is_long(p, s->row[k])) order->slot[(*next)++] = (int32_t)k;
  }
  return KK_SUCCESS;
}

kk_status kk_plan_elimination(kk_context *ctx, const kk_half halves[2], const kk_int *level, kk_int levels,
                              kk_schedule *s)
{
  if (halves->rows != (int32_t)halves->rows)
    return kk_fail(ctx, KK_ERROR_TOO_LARGE, "a factorization on a GPU takes fewer than 2^31 rows");
  planner p = {.ctx = ctx, .halves = halves, .order = &s->elimination};
  measure(&p);
  kk_status status = p.long_entries ? prepare_long_rows(&p, level) : KK_SUCCESS;
  if (!status) status = list_slots(&p, level, levels, s);
  s->elimination.aboves      = p.transpose.entries;
  s->elimination.above_start = p.transpose.owned[0];
  s->elimination.above       = p.transpose.owned[1];
  kk_free(ctx, p.own_level);
  kk_free(ctx, p.spare);
  kk_free(ctx, p.next);
  return status;
}
