/* The order of a sweep on one thread. Where short rows differ in length at random, the end of each row's loop is
   mispredicted, which costs more than its entries do. Each block of rows is then sorted by its own levels, and within
   those by length. */
#include "pipeline.h"

enum {
  BLOCK     = 1024, /* rows */
  LENGTHS   = 16,   /* longer rows count as equal */
  LEAST_RUN = 6     /* rows of one length, on average, that make the order worth its cost */
};

typedef struct {
  const kk_half *half;
  kk_int        *key, *spare; /* owned: BLOCK, and room to sort as many */
} planner;

static kk_int length_at(const kk_half *half, kk_int step)
{
  return (kk_int)kk_min(LENGTHS - 1, kk_half_length(half, kk_step_row(half->rows, half->upper, step)));
}

/* Orders count steps from first on, as numbers from 0. */
static void sort_block(const planner *p, kk_int first, kk_int count, kk_int *order)
{
  const kk_half half = *p->half;
  for (kk_int k = 0; k < count; k++) {
    const kk_int i = kk_step_row(half.rows, half.upper, first + k), length = kk_half_length(&half, i);
    kk_int       level = 0;
    for (kk_int q = 0; q < length; q++) {
      const kk_int back = half.upper ? half.col[half.begin[i] + q] - i : i - half.col[half.end[i] - 1 - q];
      if (back > k) break;
      level = (kk_int)kk_max(level, p->key[k - back] / LENGTHS + 1);
    }
    p->key[k] = level * LENGTHS + (kk_int)kk_min(LENGTHS - 1, length);
    order[k]  = k;
  }
  kk_sort_by_key(p->key, 1, count, order, p->spare);
}

/* The block in the middle stands for all. */
static bool pays(const planner *p, kk_int *order)
{
  const kk_int first  = (p->half->rows - BLOCK) / 2;
  kk_int       before = 0, after = 0;
  for (kk_int k = 1; k < BLOCK; k++) before += length_at(p->half, first + k) != length_at(p->half, first + k - 1);
  if (before < BLOCK / 2) return false;
  sort_block(p, first, BLOCK, order);
  for (kk_int k = 1; k < BLOCK; k++) after += (p->key[order[k]] - p->key[order[k - 1]]) % LENGTHS != 0;
  return after < BLOCK / LEAST_RUN;
}

kk_status kk_plan_serial(kk_context *ctx, const kk_half *half, kk_schedule *s)
{
  if (half->rows < 4 * BLOCK || half->entries / half->rows >= LENGTHS || kk_half_has_fellows(half)) return KK_SUCCESS;
  planner p = {.half = half};
  KK_TRY(kk_alloc(ctx, 2 * BLOCK + kk_sort_room(BLOCK), sizeof(kk_int), &p.key));
  p.spare                = p.key + 2 * BLOCK;
  const kk_status status = pays(&p, p.key + BLOCK) ? kk_alloc(ctx, half->rows, sizeof(kk_int), &s->row) : KK_SUCCESS;
  for (int64_t first = 0; s->row && first < half->rows; first += BLOCK) {
    const kk_int count = (kk_int)kk_min(BLOCK, half->rows - first);
    kk_int      *row   = s->row + first;
    sort_block(&p, (kk_int)first, count, row);
    for (kk_int k = 0; k < count; k++) row[k] = kk_step_row(half->rows, half->upper, (kk_int)first + row[k]);
  }
  kk_free(ctx, p.key);
  return status;
}
