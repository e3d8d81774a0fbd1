/* Batches of dense triangles on the CPU: the inline form, on a team of threads. */
#include "cpu/team.h"
#include "dense_ops.h"

/* The threads share out pieces of this many vectors, so that one tall B keeps them all busy too. */
enum { PIECE = 256 };

static void report(const kk_dense_batch *batch, int64_t k, int info)
{
  if (batch->info) batch->info[k] = info;
  if (!info || !batch->least) return;
  const unsigned long long key  = kk_dense_key(k, kk_dense_order(&batch->first), info);
  unsigned long long       seen = __atomic_load_n(batch->least, __ATOMIC_RELAXED);
  while (key < seen && !__atomic_compare_exchange_n(batch->least, &seen, key, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    continue;
}

/* What to fetch during problem k: the matrices of a problem about a page further on, unless they have wide gaps or
   would not stay in the cache. */
typedef struct {
  int64_t distance, bytes[2];
  int     lines;
} fetch_plan;

static fetch_plan plan_fetches(const kk_dense_batch *batch, kk_vectors v)
{
  const kk_dense_problem *p     = &batch->first;
  const int64_t           order = kk_dense_order(p), size = sizeof(kk_scalar);
  const int64_t           a = p->lda * (order - 1) + order, b = p->ldb * (p->n - 1LL) + p->m;
  const bool              with_a = p->task != KK_TRTRI && batch->stride_a && a <= 2 * order * order;
  fetch_plan              plan   = {0, {with_a ? a * size : 0, b <= 2LL * p->m * p->n ? b * size : 0}, 0};
  const int64_t           bytes  = kk_max(1, kk_max(plan.bytes[0], plan.bytes[1]));
  const int64_t           steps  = kk_ceil_div(order, KK_TILE_ROWS) * kk_ceil_div(v.count, KK_TRIANGLE_WIDTH);
  plan.distance                  = bytes > 1 << 17 ? batch->count : kk_ceil_div(2048, bytes);
  plan.lines                     = (int)kk_min(64, kk_ceil_div(bytes, 64 * steps) * (p->task == KK_TRTRI ? 2 : 1));
  return plan;
}

static kk_lookahead fetches(const kk_dense_batch *batch, const fetch_plan *plan, int64_t k)
{
  if (k + plan->distance >= batch->count) return (kk_lookahead){0};
  const kk_dense_problem p = kk_dense_member(batch, k + plan->distance);
  const char            *b = (const char *)p.b, *a = plan->bytes[0] ? (const char *)p.a : b;
  return (kk_lookahead){{a, b}, {a + plan->bytes[0], b + plan->bytes[1]}, plan->lines};
}

static void small_share(void *argument, kk_team team)
{
  const kk_dense_batch *batch   = argument;
  const kk_vectors      vectors = kk_dense_vectors(&batch->first);
  const int64_t         size    = batch->first.task == KK_TRTRI ? vectors.count : PIECE;
  const int64_t         pieces  = kk_ceil_div(vectors.count, size);
  const int64_t         end     = kk_team_share(team, team.rank + 1, batch->count * pieces);
  int64_t               item    = kk_team_share(team, team.rank, batch->count * pieces);
  const fetch_plan      plan    = plan_fetches(batch, vectors);
  for (int64_t k = item / pieces; item < end; k++) {
    const int64_t          first = item - k * pieces, last = kk_min(pieces, end - k * pieces);
    const kk_dense_problem p    = kk_dense_member(batch, k);
    const int              info = kk_dense_singular(&p);
    kk_vectors             v    = vectors;
    v.x += k * batch->stride_b + first * size * v.next;
    v.count = kk_min(v.count, last * size) - first * size;
    if (!first) report(batch, k, info);
    kk_lookahead ahead = fetches(batch, &plan, k);
    if (!info) kk_dense_on_host(&p, v, &ahead);
    item += last - first;
  }
}

static kk_status small(kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem *p = &batch->first;
  kk_team_run(ctx, batch->count * p->m * p->n * (2 + kk_dense_order(p) / 8), small_share, (void *)batch);
  return KK_SUCCESS;
}

static kk_status scan(kk_context *ctx, const kk_dense_batch *batch, bool *singular)
{
  (void)ctx;
  *singular = false;
  for (int64_t k = 0; k < batch->count; k++) {
    const kk_dense_problem p = kk_dense_member(batch, k);
    batch->info[k]           = kk_dense_singular(&p);
    if (batch->info[k]) *singular = true;
  }
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_dense_ops) = {kk_dense_suits_blas, small, scan, kk_dense_blas};
