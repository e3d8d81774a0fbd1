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
enum { KK_TILE_ORDER = 256, KK_TILE_ROWS = 4, KK_TILE_LINE = KK_PARTS * KK_TRIANGLE_WIDTH };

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

/* Two ranges of bytes that will be needed next. A few lines are requested after each piece of work, so that they
   arrive while the work goes on. */
typedef struct {
  const char *next[2], *end[2];
  int lines;
} kk_lookahead;

KK_INLINE void kk_lookahead_step(kk_lookahead *ahead)
{
  for (int r = 0; ahead && r < 2; r++) {
    const char *next = ahead->next[r];
    for (int k = 0; k < ahead->lines && next < ahead->end[r]; k++, next += 64) __builtin_prefetch(next, 0, 2);
    ahead->next[r] = next;
  }
}

/* The tiles read a matrix in an order that the hardware's prefetcher cannot follow. */
KK_INLINE void kk_dense_prefetch(const kk_scalar *a, int64_t rows, int64_t columns, int64_t ld)
{
  const int64_t length = ld * (columns - 1) + rows, line = 64 / sizeof(kk_scalar);
  if (length <= 2 * rows * columns && length <= 1024 * line)
    for (int64_t e = 0; e < length; e += line) __builtin_prefetch(a + e);
}

KK_INLINE void kk_tile_apply(kk_triangle t, bool solve, kk_scalar alpha, kk_real *tile, kk_lookahead *ahead)
{
  t.solve = solve;
  for (int piece = 0; piece < kk_triangle_pieces(t, KK_TILE_ROWS); piece++) {
    kk_triangle_piece(t, alpha, piece, KK_TILE_ROWS, KK_TRIANGLE_WIDTH, tile, KK_TILE_LINE);
    kk_lookahead_step(ahead);
  }
}

/* Each entry of T meets a whole line of a tile in one vector instruction. An inverse is the solve with the identity:
   its columns from j on need only the block of T from (j, j), so each tile can overwrite its own columns. */
KK_INLINE void kk_dense_in_tiles(const kk_dense_problem *p, kk_vectors v, kk_lookahead *ahead)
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
    if (t.solve) kk_tile_apply(t, true, p->alpha, tile, ahead);
    else kk_tile_apply(t, false, p->alpha, tile, ahead);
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

/* A triangle of one piece stays in registers while the vectors pass by. */
KK_INLINE void kk_dense_in_registers(const kk_dense_problem *p, kk_vectors v)
{
  const kk_triangle t = kk_dense_triangle(p);
  kk_scalar a[KK_TILE_ROWS * KK_TILE_ROWS], factors[KK_TILE_ROWS];
  KK_TRIANGLE_UNROLL
  for (int i = 0; i < KK_TILE_ROWS; i++) {
    factors[i] = i < t.order ? kk_triangle_factor(t, i) : kk_zero();
    KK_TRIANGLE_UNROLL
    for (int k = 0; k < i; k++) a[i * KK_TILE_ROWS + k] = i < t.order ? kk_triangle_entry(t, i, k) : kk_zero();
  }
  const kk_triangle copy = {a, KK_TILE_ROWS, 1, t.order, false, t.unit, t.solve, factors};
  const kk_scalar alpha = p->alpha;
  if (p->task != KK_TRTRI)
    for (int64_t j = 0; j < v.count; j++)
      kk_triangle_rows(copy, alpha, 0, t.order, KK_TILE_ROWS, 1, (kk_real *)(v.x + j * v.next), KK_PARTS * v.entry);
  else
    for (int j = 0; j < t.order; j++) {
      kk_scalar x[KK_TILE_ROWS];
      KK_TRIANGLE_UNROLL
      for (int i = 0; i < KK_TILE_ROWS; i++) x[i] = kk_make(i == j, 0);
      kk_triangle_rows(copy, alpha, 0, KK_TILE_ROWS, KK_TILE_ROWS, 1, (kk_real *)x, KK_PARTS);
      KK_TRIANGLE_UNROLL
      for (int i = 0; i < KK_TILE_ROWS; i++)
        if (i >= j + t.unit && i < t.order) v.x[i * v.entry + j * v.next] = x[i];
    }
}

/* Not forced inline, so that many calls in one file can share one copy. ahead may be NULL. */
static inline void kk_dense_on_host(const kk_dense_problem *p, kk_vectors v, kk_lookahead *ahead)
{
  const bool tiny = kk_dense_order(p) <= KK_TILE_ROWS && v.count < KK_TRIANGLE_WIDTH;
  if (kk_dense_order(p) > KK_TILE_ORDER || kk_is_zero(p->alpha) || (!tiny && v.count < 3))
    kk_dense_in_place(p, v, 0, 1);
  else if (tiny) kk_dense_in_registers(p, v);
  else kk_dense_in_tiles(p, v, ahead);
}

KK_INLINE void kk_dense_compute(const kk_dense_problem *p, kk_vectors v, int lane, int lanes)
{
  (void)lane, (void)lanes;
  kk_dense_on_host(p, v, NULL);
}
#endif

#endif
