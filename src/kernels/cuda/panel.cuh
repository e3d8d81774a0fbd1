/* A CSR matrix times several vectors. They are first interleaved into a panel of WIDTH columns, so that an entry of the
   matrix meets all of them in one cache line. */
#ifndef KK_PANEL_CUH
#define KK_PANEL_CUH

#include "csr.h"
#include "launch.cuh"
#include "load.cuh"

/* What a lane holds of a row of the panel. */
struct alignas(sizeof(kk_scalar) < 8 ? 8 : 16) kk_pair {
  kk_scalar of[2];
};

/* A block transposes four entries for each thread. Columns beyond the vectors' are zero. */
template <int WIDTH> constexpr int kk_panel_tile = 4 * KK_BLOCK / WIDTH;

template <int WIDTH>
static __global__ void kk_panel_fill_kernel(const __grid_constant__ kk_block_product job, kk_scalar *panel)
{
  constexpr int        ROWS = kk_panel_tile<WIDTH>;
  __shared__ kk_scalar tile[WIDTH][ROWS + 1];
  const int64_t        top = int64_t{blockIdx.x} * ROWS;
  kk_await_earlier_kernels();
#pragma unroll
  for (int k = static_cast<int>(threadIdx.x); k < ROWS * WIDTH; k += KK_BLOCK) {
    const int c = k / ROWS, l = k % ROWS;
    tile[c][l] = kk_load_if<false>(c < job.columns && top + l < job.a.cols, job.x + (c * job.ldx + top + l));
  }
  __syncthreads();
#pragma unroll
  for (int k = static_cast<int>(threadIdx.x); k < ROWS * WIDTH; k += KK_BLOCK)
    if (top + k / WIDTH < job.a.cols) panel[top * WIDTH + k] = tile[k % WIDTH][k / WIDTH];
}

/* The products of the entries from p on, `stride` apart, with two columns. */
template <int WIDTH>
static __device__ __forceinline__ kk_pair kk_panel_dot(const kk_csr &a, int64_t p, int64_t end, int stride,
                                                       const kk_pair *panel)
{
  enum { BATCH = KK_COMPLEX || WIDTH < 16 ? 4 : 8 };
  kk_pair sum = {};
  for (; p < end; p += int64_t{BATCH} * stride) {
    const int left = static_cast<int>(kk_min(end - p, INT32_MAX));
    kk_int    j[BATCH];
    kk_scalar value[BATCH];
    kk_pair   factor[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      j[k]     = kk_load_index_if(k * stride < left, a.col + p + k * stride);
      value[k] = kk_load_if<false>(k * stride < left, a.val + p + k * stride);
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++) factor[k] = k * stride < left ? panel[int64_t{j[k]} * (WIDTH / 2)] : kk_pair{};
#pragma unroll
    for (int k = 0; k < BATCH; k++)
      for (int c = 0; c < 2; c++) sum.of[c] = kk_fma(value[k], factor[k].of[c], sum.of[c]);
  }
  return sum;
}

/* A row gets eight lanes. Each takes two columns, of all entries or of every second or fourth. Rows too long for that are
   left to the whole block, one after another. */
enum { KK_PANEL_LANES = KK_MAX_COLUMNS / 2 };

template <int WIDTH>
static __global__ __launch_bounds__(KK_BLOCK) void kk_panel_kernel(const __grid_constant__ kk_block_product job,
                                                                   const kk_pair                           *panel)
{
  enum { PAIRS = WIDTH / 2, PARTS = KK_PANEL_LANES / PAIRS, ROWS = KK_BLOCK / KK_PANEL_LANES, LONG = 128 * PARTS };
  __shared__ kk_pair total[ROWS][KK_PANEL_LANES + 1], partial[ROWS][KK_PANEL_LANES];
  __shared__ bool    left[ROWS];
  const int lane = static_cast<int>(threadIdx.x % KK_PANEL_LANES), r = static_cast<int>(threadIdx.x / KK_PANEL_LANES);
  const int64_t top = int64_t{blockIdx.x} * ROWS, part = lane / PAIRS;
  const kk_int *start = job.a.row_start;
  kk_await_earlier_kernels();
  const kk_int begin = start[kk_min(top + r, job.a.rows)], end = start[kk_min(top + r + 1, job.a.rows)];
  const bool   mine = end - begin <= LONG;
  panel += lane % PAIRS;
  total[r][lane] = kk_panel_dot<WIDTH>(job.a, begin + part, mine ? end : 0, PARTS, panel);
  if (lane == 0) left[r] = !mine;
  for (int t = __syncthreads_or(!mine) ? 0 : ROWS; t < ROWS; t++) {
    if (!left[t]) continue;
    partial[r][lane] =
        kk_panel_dot<WIDTH>(job.a, start[top + t] + part + r * PARTS, start[top + t + 1], ROWS * PARTS, panel);
    __syncthreads();
    if (threadIdx.x < 2 * KK_PANEL_LANES) {
      kk_scalar sum = kk_zero();
      for (const kk_pair *row : partial) sum += row[threadIdx.x / 2].of[threadIdx.x % 2];
      total[t][threadIdx.x / 2].of[threadIdx.x % 2] = sum;
    }
    __syncthreads();
  }
  const int l = static_cast<int>(threadIdx.x % ROWS);
  for (int c = static_cast<int>(threadIdx.x / ROWS); c < job.columns && top + l < job.a.rows; c += KK_PANEL_LANES) {
    kk_scalar *y = job.y + (c * job.ldy + top + l), sum = job.add ? *y : kk_zero();
    for (int k = 0; k < PARTS; k++) sum += total[l][k * PAIRS + c / 2].of[c % 2];
    *y = sum;
  }
}

template <int WIDTH> static kk_status kk_panel_multiply(kk_context *ctx, const kk_block_product &job)
{
  kk_scalar *panel = nullptr;
  KK_TRY(kk_scratch(ctx, static_cast<size_t>(job.a.cols) * WIDTH * sizeof(kk_scalar), &panel));
  KK_TRY(kk_launch_early(ctx, kk_panel_fill_kernel<WIDTH>, kk_ceil_div(job.a.cols, kk_panel_tile<WIDTH>) * KK_BLOCK,
                         job, panel));
  return kk_launch_early(ctx, kk_panel_kernel<WIDTH>, int64_t{job.a.rows} * KK_PANEL_LANES, job,
                         reinterpret_cast<const kk_pair *>(panel));
}

#endif
