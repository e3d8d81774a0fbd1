/* What the sweep kernels of the two packed forms share. A lane takes ROWS rows, a slice apart, of COLUMNS vectors. */
#ifndef KK_SWEEP_CUH
#define KK_SWEEP_CUH

#include "launch.cuh"
#include "load.cuh"
#include "sweep.h"

struct kk_sweep_grid {
  kk_sweep sweep;
  int      shift;   /* 2^shift warps share the entries of the same rows */
  unsigned groups;  /* of columns; neighbouring blocks take the groups of the same rows, and so share them in L2 */
  bool     reverse; /* start at the last rows, which the sweep before left in L2 */
};

KK_INTERN kk_status kk_sweep_diagonals(kk_context *ctx, kk_sweep_grid grid);
KK_INTERN kk_status kk_sweep_jagged(kk_context *ctx, kk_sweep_grid grid);

template <int ROWS, int COLUMNS> struct kk_lane {
  int              part;                      /* of the entries, below 2^shift */
  int64_t          top;                       /* the warp's first row */
  int              leftmost, column[COLUMNS]; /* the last group repeats the last column */
  kk_int           row[ROWS];                 /* likewise */
  const kk_scalar *x[COLUMNS];
  kk_scalar        sum[ROWS][COLUMNS] = {}, term[2][ROWS][COLUMNS], scale[ROWS], against[ROWS];

  __device__ __forceinline__ kk_lane(const kk_sweep_grid &grid, unsigned warp)
  {
    const kk_sweep &sweep = grid.sweep;
    const unsigned  index = grid.reverse ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const unsigned  block = COLUMNS > 1 ? index / grid.groups : index;
    part                  = static_cast<int>(warp & ((1U << grid.shift) - 1));
    top      = sweep.first + ((int64_t{block} * (KK_BLOCK / KK_WARP) + warp) >> grid.shift) * (ROWS * KK_SLICE);
    leftmost = COLUMNS > 1 ? static_cast<int>(index % grid.groups) * COLUMNS : 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) row[r] = static_cast<kk_int>(kk_min(own_row(r), sweep.last - 1));
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) {
      column[c] = COLUMNS > 1 ? min(leftmost + c, sweep.columns - 1) : 0;
      x[c]      = sweep.x + column[c] * sweep.ldx;
    }
  }

  __device__ __forceinline__ int64_t own_row(int r) const
  {
    return top + r * KK_SLICE + threadIdx.x % KK_WARP;
  }

  __device__ __forceinline__ kk_scalar load(const kk_term &t, int r, int c) const
  {
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): the address of an absent term is never read
    return kk_load_if<false>(t.v && part == 0, t.v + (column[c] * t.ld + row[r]));
  }

  /* Starts the loads for store(). Before the products, it hides their latency at a cost in registers. */
  __device__ __forceinline__ void fetch(const kk_sweep &sweep)
  {
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      scale[r] = load({1, sweep.scale, 0}, r, 0);
      if (COLUMNS == 1) against[r] = load({1, sweep.dots.v, 0}, r, 0);
#pragma unroll
      for (int c = 0; c < COLUMNS; c++)
        for (int t = 0; t < 2; t++) term[t][r][c] = load(sweep.term[t], r, c);
    }
  }

  /* Adds up the parts, in part 0. The whole block must call it. */
  __device__ __forceinline__ void combine(int shift)
  {
    if (!shift) return;
    __shared__ kk_scalar partial[ROWS * COLUMNS][KK_BLOCK];
#pragma unroll
    for (int k = 0; k < ROWS * COLUMNS; k++) partial[k][threadIdx.x] = sum[k / COLUMNS][k % COLUMNS];
    __syncthreads();
#pragma unroll 1
    for (int other = 1; part == 0 && other < 1 << shift; other++)
#pragma unroll
      for (int k = 0; k < ROWS * COLUMNS; k++)
        sum[k / COLUMNS][k % COLUMNS] += partial[k][threadIdx.x + other * KK_WARP];
  }

  /* Adds up a number over the slice of row r. */
  __device__ __forceinline__ void store_sum(const kk_sweep &sweep, int r, kk_scalar a, kk_scalar *sums) const
  {
    const bool on = own_row(r) < sweep.last;
    a             = kk_lanes_sum(on ? a : kk_zero(), KK_WARP);
    if (on && threadIdx.x % KK_WARP == 0) sums[static_cast<uint64_t>(row[r]) / KK_SLICE] = a;
  }

  /* The whole warp must call it. */
  __device__ __forceinline__ void store(const kk_sweep &sweep)
  {
#pragma unroll
    for (int r = 0; r < ROWS; r++)
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) {
        if (part || own_row(r) >= sweep.last || column[c] != leftmost + c) continue;
        kk_scalar *y     = sweep.y + column[c] * sweep.ldy + row[r];
        kk_scalar  value = kk_scale_add(sweep.term[1].c, term[1][r][c], sweep.term[0].c * term[0][r][c]);
        if (sweep.term[2].v) value = kk_scale_add(sweep.term[2].c, load(sweep.term[2], r, c), value);
        value = kk_scale_add(sweep.alpha, sum[r][c], value);
        if (sweep.scale) value = kk_mul(scale[r], value);
        *y = sum[r][c] = sweep.add ? value + *y : value;
      }
    if (!sweep.dots.v || part) return;
#pragma unroll
    for (int r = 0; r < (COLUMNS == 1 ? ROWS : 0); r++) {
      store_sum(sweep, r, kk_mul(sum[r][0], kk_conj(against[r])), sweep.dots.sums);
      if (sweep.dots.squares) store_sum(sweep, r, kk_mul(sum[r][0], kk_conj(sum[r][0])), sweep.dots.squares);
    }
  }
};

/* The blocks on a multiprocessor that leave a kernel enough registers, given that number for real scalars. */
constexpr int kk_resident_blocks(int real)
{
  return KK_COMPLEX ? (real + 1) / 2 : KK_INDEX64 && real > 3 ? real - 1 : real;
}

/* Rows with many entries are shared among warps until the device is full. */
template <int ROWS, int COLUMNS, typename Job>
static kk_status kk_sweep_launch(kk_context *ctx, void (*kernel)(Job), int64_t entries_in_a_row, Job &job)
{
  kk_sweep_grid &grid   = job.grid;
  const int64_t  slices = kk_ceil_div(grid.sweep.last - grid.sweep.first, int64_t{ROWS} * KK_SLICE);
  grid.groups           = static_cast<unsigned>(kk_ceil_div(kk_max(1, grid.sweep.columns), COLUMNS));
  while (grid.shift < 3 && entries_in_a_row >> grid.shift >= 12 &&
         slices * grid.groups << grid.shift < int64_t{32} * ctx->multiprocessors)
    grid.shift++;
  const int64_t blocks = kk_ceil_div(slices << grid.shift, KK_BLOCK / KK_WARP) * grid.groups;
  return kk_launch_early(ctx, kernel, blocks * KK_BLOCK, job);
}

#endif
