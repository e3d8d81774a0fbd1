/* How a thread or a warp goes through the vectors of one dense triangular problem. Include <kk/dense_inline.h>, not
   this file. */
#ifndef KK_TRIANGLE_SCHEDULE_H
#define KK_TRIANGLE_SCHEDULE_H

#include <kk/triangle.h>

/* A team is one thread, or the 32 lanes of a warp. */
KK_INLINE void kk_lanes_wait(int lanes)
{
#ifdef __CUDA_ARCH__
  if (lanes > 1) __syncwarp();
#else
  (void)lanes;
#endif
}

KK_INLINE void kk_triangle_apply_one(kk_triangle t, kk_scalar alpha, kk_scalar *x, int64_t entry)
{
  kk_triangle_apply(t, alpha, 4, 1, (kk_real *)x, KK_PARTS * entry);
}

/* With T = [T11 0; T21 T22], the inverse has -T22^-1 T21 T11^-1 in place of T21. That is a solve on each column of T21
   and then one on each row. The diagonal blocks are halved in turn, all of one size at the same time. */
KK_INLINE void kk_triangle_invert(kk_triangle t, kk_scalar *a, int lane, int lanes)
{
  int split = 1;
  while (2 * split < t.order) split *= 2;
  for (; split; split /= 2) {
    for (int by_rows = 0; by_rows < 2; by_rows++) {
      for (int j = lane; j < t.order; j += lanes) {
        const int middle = (j & -2 * split) + split, below = t.order - middle < split ? t.order - middle : split;
        if (below <= 0 || (j >= middle) != by_rows) continue;
        kk_triangle block = by_rows ? kk_triangle_block(t, middle - 1, split) : kk_triangle_block(t, middle, below);
        if (by_rows) block.row = -t.col, block.col = -t.row;
        kk_scalar *x = by_rows ? a + j * t.row + (middle - 1) * t.col : a + middle * t.row + j * t.col;
        kk_triangle_apply_one(block, by_rows ? kk_one() : -kk_one(), x, block.row);
      }
      kk_lanes_wait(lanes);
    }
  }
  for (int i = lane; i < t.order && !t.unit; i += lanes) a[i * (t.row + t.col)] = kk_triangle_factor(t, i);
}

/* Works on each vector where it lies. The problem is neither empty nor singular. */
KK_INLINE void kk_dense_in_place(const kk_dense_problem *p, kk_vectors v, int lane, int lanes)
{
  if (kk_is_zero(p->alpha))
    for (int64_t j = lane; j < v.count; j += lanes)
      for (int i = 0; i < kk_dense_order(p); i++) v.x[i * v.entry + j * v.next] = kk_zero();
  else if (p->task == KK_TRTRI) kk_triangle_invert(kk_dense_triangle(p), v.x, lane, lanes);
  else
    for (int64_t j = lane; j < v.count; j += lanes)
      kk_triangle_apply_one(kk_dense_triangle(p), p->alpha, v.x + j * v.next, v.entry);
}

/* The largest order whose vectors the host copies into a tile on its stack. */
enum { KK_TILE_ORDER = 256, KK_TILE_LINE = KK_PARTS * KK_TRIANGLE_WIDTH };

#ifdef __CUDA_ARCH__
KK_INLINE void kk_dense_compute(const kk_dense_problem *p, kk_vectors v, int lane, int lanes)
{
  kk_dense_in_place(p, v, lane, lanes);
}
#else
/* Copies between a tile and the first `width` vectors. With a constant width the inner loop unrolls. */
KK_INLINE void kk_tile_copy(bool load, kk_vectors v, int order, int width, kk_real *tile)
{
  for (int i = 0; i < order; i++)
    for (int w = 0; w < width; w++) {
      kk_scalar *x = v.x + i * v.entry + w * v.next;
      if (load) kk_line_set(tile + i * KK_TILE_LINE, KK_TRIANGLE_WIDTH, w, *x);
      else *x = kk_line_get(tile + i * KK_TILE_LINE, KK_TRIANGLE_WIDTH, w);
    }
}

KK_INLINE void kk_tile_move(bool load, kk_vectors v, int order, kk_real *tile)
{
  const kk_vectors adjacent = {v.x, v.entry, 1, v.count};
  if (v.count < KK_TRIANGLE_WIDTH) kk_tile_copy(load, v, order, (int)v.count, tile);
  else if (v.next == 1) kk_tile_copy(load, adjacent, order, KK_TRIANGLE_WIDTH, tile);
  else kk_tile_copy(load, v, order, KK_TRIANGLE_WIDTH, tile);
}

/* Each row of T meets a whole line of a tile in one vector instruction. An inverse is the solve with the identity: its
   columns from j on need only the block of T from (j, j), so each tile can overwrite its own columns. */
KK_INLINE void kk_dense_in_tiles(const kk_dense_problem *p, kk_vectors v)
{
  __attribute__((aligned(64))) kk_real tile[KK_TILE_ORDER * KK_TILE_LINE];
  kk_scalar factors[KK_TILE_ORDER];
  const bool invert = p->task == KK_TRTRI;
  kk_triangle t = kk_dense_triangle(p);
  for (int i = 0; i < t.order; i++) factors[i] = kk_triangle_factor(t, i);
  t.factors = factors;
  for (;;) {
    if (invert || v.count < KK_TRIANGLE_WIDTH)
      for (int k = 0; k < t.order * KK_TILE_LINE; k++) tile[k] = 0;
    if (!invert) kk_tile_move(true, v, t.order, tile);
    else
      for (int w = 0; w < KK_TRIANGLE_WIDTH && w < t.order; w++) tile[w * KK_TILE_LINE + w] = 1;
    kk_triangle_apply(t, p->alpha, 4, KK_TRIANGLE_WIDTH, tile, KK_TILE_LINE);
    if (!invert) kk_tile_move(false, v, t.order, tile);
    else
      for (int w = 0; w < KK_TRIANGLE_WIDTH; w++)
        for (int i = w + t.unit; i < t.order; i++)
          v.x[i * v.entry + w * v.next] = kk_line_get(tile + i * KK_TILE_LINE, KK_TRIANGLE_WIDTH, w);
    if ((v.count -= KK_TRIANGLE_WIDTH) <= 0) return;
    v.x += KK_TRIANGLE_WIDTH * (v.next + (invert ? v.entry : 0));
    if (invert) t = kk_triangle_block(t, KK_TRIANGLE_WIDTH, t.order - KK_TRIANGLE_WIDTH);
  }
}

/* Not forced inline, so that many calls in one file can share one copy. */
static inline void kk_dense_on_host(const kk_dense_problem *p, kk_vectors v)
{
  if (v.count < 3 || kk_dense_order(p) > KK_TILE_ORDER || kk_is_zero(p->alpha)) kk_dense_in_place(p, v, 0, 1);
  else kk_dense_in_tiles(p, v);
}

KK_INLINE void kk_dense_compute(const kk_dense_problem *p, kk_vectors v, int lane, int lanes)
{
  (void)lane, (void)lanes;
  kk_dense_on_host(p, v);
}
#endif

#endif
