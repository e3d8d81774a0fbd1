/* Sweeps on the device. A warp takes a slice, and a lane a row, for COLUMNS vectors at once. */
#include "row_dot.cuh"
#include "sweep.h"
#include <stdlib.h>
#include <type_traits>

struct sweep_job {
  kk_sweep  sweep;
  int       matrices;
  int       shift;  /* 2^shift warps share a jagged slice */
  int       groups; /* of columns; neighbouring blocks take the groups of the same rows, and so share them in L2 */
  kk_packed a[2];
};

static __device__ __forceinline__ kk_scalar shuffle(kk_scalar a, int lane)
{
  return kk_make(__shfl_sync(KK_FULL_WARP, kk_re(a), lane), KK_COMPLEX ? __shfl_sync(KK_FULL_WARP, kk_im(a), lane) : 0);
}

template <bool NARROW, int COLUMNS, int BATCH>
static __device__ __forceinline__ void add_diagonals(const kk_packed &a, kk_int i, const kk_scalar *const *x,
                                                     kk_scalar *sum)
{
  using unsigned_int       = std::make_unsigned_t<kk_int>;
  const kk_diagonals &form = a.diagonals;
  for (int first = 0; first < form.count; first += BATCH) {
    kk_scalar value[BATCH], factor[BATCH][COLUMNS];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const int          d  = first + k;
      const unsigned_int j  = static_cast<unsigned_int>(i) + static_cast<unsigned_int>(form.offset[d]);
      const bool         on = d < form.count && j < static_cast<unsigned_int>(a.cols);
      const int64_t      p  = kk_diagonal_position(&form, d, i);
      /* Narrow values belong to smoothers, whose vectors are worth more in L2; others may be read again as mirrored. */
      value[k] = !on ? kk_zero() : NARROW ? kk_stream_value(a.val, p, true) : kk_load_value(a.val, p, false);
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) factor[k][c] = on ? x[c][j] : kk_zero();
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++)
#pragma unroll
      for (int c = 0; c < COLUMNS; c++)
        if (!kk_is_zero(value[k])) sum[c] = kk_fma(value[k], factor[k][c], sum[c]);
  }
}

/* Adds the pieces of the slice's long rows. */
static __device__ kk_scalar sum_long_rows(const kk_jagged &form, int64_t i, bool is_long, const kk_scalar *piece_sum)
{
  const int     lane = static_cast<int>(threadIdx.x % KK_WARP);
  const kk_span row  = is_long ? *kk_find_long_row(form.long_row, form.long_rows, i) : kk_span{};
  kk_scalar     sum  = row.end - row.begin == 1 ? piece_sum[row.begin] : kk_zero();
  for (unsigned rest = __ballot_sync(KK_FULL_WARP, row.end - row.begin > 1); rest; rest &= rest - 1) {
    const int    owner = __ffs(static_cast<int>(rest)) - 1;
    const kk_int begin = __shfl_sync(KK_FULL_WARP, row.begin, owner), end = __shfl_sync(KK_FULL_WARP, row.end, owner);
    kk_scalar    part = kk_zero();
    for (kk_int piece = begin + lane; piece < end; piece += KK_WARP) part += piece_sum[piece];
    part = kk_lanes_sum(part, KK_WARP);
    if (lane == owner) sum = part;
  }
  return sum;
}

/* Adds one of 2^shift parts of the steps. The whole warp must call it. */
template <bool NARROW, int COLUMNS, int BATCH>
static __device__ __forceinline__ void add_jagged(const kk_packed &a, int64_t i, int part, int shift,
                                                  const kk_scalar *const *x, const int *column, kk_scalar *sum)
{
  const kk_jagged &form   = a.jagged;
  const int64_t    s      = i / KK_SLICE;
  const unsigned   page   = form.page[i];
  const int        rank   = form.rank[i];
  const bool       wide   = form.wide[s];
  int              length = form.length[i], first = 0, steps = __shfl_sync(KK_FULL_WARP, length, 0);
  int              p = static_cast<int>(threadIdx.x % KK_WARP);
  if (shift) {
    first      = steps * part >> shift;
    steps      = steps * (part + 1) >> shift;
    int before = min(length, first);
    for (int distance = KK_WARP / 2; distance > 0; distance /= 2)
      before += __shfl_xor_sync(KK_FULL_WARP, before, distance);
    p += before;
    length = min(length, steps);
  }
  const int64_t start           = form.start[s];
  kk_scalar     ranked[COLUMNS] = {};
  for (; first < steps; first += BATCH) {
    unsigned  low[BATCH], high[BATCH];
    kk_scalar value[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const bool on = first + k < length;
      low[k]        = on ? __ldcs(form.low + start + p) : 0;
      high[k]       = on && wide ? __ldcs(form.high + start + p) : 0;
      value[k]      = on ? kk_stream_value(a.val, start + p, NARROW) : kk_zero();
      p += __popc(__ballot_sync(KK_FULL_WARP, on));
    }
    kk_scalar factor[BATCH][COLUMNS];
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const unsigned named = __shfl_sync(KK_FULL_WARP, page, static_cast<int>(low[k] >> KK_PAGE_BITS));
      const kk_int   j     = wide ? kk_wide_column(high[k], low[k]) : kk_paged_column(named, low[k]);
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) factor[k][c] = first + k < length ? x[c][j] : kk_zero();
    }
#pragma unroll
    for (int k = 0; k < BATCH; k++)
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) ranked[c] = kk_fma(value[k], factor[k][c], ranked[c]);
  }
#pragma unroll
  for (int c = 0; c < COLUMNS; c++) {
    sum[c] += shuffle(ranked[c], rank % KK_SLICE);
    if (form.long_rows && part == 0)
      sum[c] += sum_long_rows(form, i, rank & KK_LONG_ROW, form.piece_sum + int64_t{column[c]} * form.pieces);
  }
}

/* Starts the loads that the end of the sweep needs, without holding registers for them. */
static __device__ __forceinline__ void prefetch_terms(const kk_sweep &sweep, int64_t i)
{
  const kk_scalar *vectors[] = {sweep.term[0].v, sweep.term[1].v, sweep.term[2].v, sweep.scale,
                                sweep.add ? sweep.y : nullptr};
#pragma unroll
  for (const kk_scalar *v : vectors)
    if (v && v != sweep.x) asm volatile("prefetch.global.L2 [%0];" ::"l"(v + i));
}

template <bool JAGGED, bool NARROW, int COLUMNS, int BATCH, int BLOCKS>
static __global__ __launch_bounds__(KK_BLOCK, BLOCKS) void sweep_kernel(const __grid_constant__ sweep_job job)
{
  static_assert(int{KK_PAGE_SLOTS} == KK_WARP && int{KK_SLICE} == KK_WARP, "a lane holds a row and a page");
  const kk_sweep &sweep = job.sweep;
  const unsigned  block = COLUMNS > 1 ? blockIdx.x / job.groups : blockIdx.x;
  const int       shift = JAGGED ? job.shift : 0, warp = static_cast<int>(threadIdx.x / KK_WARP),
            part       = warp & ((1 << shift) - 1);
  const int64_t top    = sweep.first + ((int64_t{block} * (KK_BLOCK / KK_WARP) + warp) >> shift) * KK_SLICE;
  const int64_t i      = top + threadIdx.x % KK_WARP;
  const bool    stores = i < sweep.last && part == 0;

  /* The last group repeats the last column. */
  const int        leftmost = COLUMNS > 1 ? static_cast<int>(blockIdx.x % job.groups) * COLUMNS : 0;
  int              column[COLUMNS];
  const kk_scalar *x[COLUMNS];
  kk_scalar        sum[COLUMNS] = {};
#pragma unroll
  for (int c = 0; c < COLUMNS; c++) {
    column[c] = COLUMNS > 1 ? min(leftmost + c, sweep.columns - 1) : 0;
    x[c]      = sweep.x + column[c] * sweep.ldx;
  }
  if (stores && COLUMNS == 1) prefetch_terms(sweep, i);
  for (int k = 0; k < job.matrices && top < sweep.last; k++) {
    if (JAGGED && !job.a[k].by_diagonals) add_jagged<NARROW, COLUMNS, BATCH>(job.a[k], i, part, shift, x, column, sum);
    else if (stores) add_diagonals<NARROW, COLUMNS, JAGGED ? 2 : BATCH>(job.a[k], static_cast<kk_int>(i), x, sum);
  }
  if (JAGGED && shift) {
    __shared__ kk_scalar partial[COLUMNS][KK_BLOCK];
#pragma unroll
    for (int c = 0; c < COLUMNS; c++) partial[c][threadIdx.x] = sum[c];
    __syncthreads();
    for (int other = 1; stores && other < 1 << shift; other++)
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) sum[c] += partial[c][threadIdx.x + other * KK_WARP];
  }
  if (!stores) return;
  kk_scalar terms[COLUMNS];
#pragma unroll
  for (int c = 0; c < COLUMNS; c++) kk_sweep_terms(&sweep, i, 1, column[c], &terms[c]);
#pragma unroll
  for (int c = 0; c < COLUMNS; c++)
    if (column[c] == leftmost + c) kk_sweep_store(&sweep, i, 1, column[c], &terms[c], &sum[c]);
}

/* A warp takes a piece. */
static __global__ void pieces_kernel(const __grid_constant__ kk_jagged form, kk_span pieces, const kk_scalar *x,
                                     int64_t ldx, int columns)
{
  const int64_t k = pieces.begin + kk_thread_index() / KK_WARP;
  if (k >= pieces.end) return;
  const kk_piece piece = form.piece[k];
  for (int64_t c = 0; c < columns; c++) {
    const kk_scalar part = kk_lane_dot(form.piece_col, form.piece_val, int64_t{piece.begin} + threadIdx.x % KK_WARP,
                                       piece.end, KK_WARP, x + c * ldx);
    const kk_scalar sum  = kk_lanes_sum(part, KK_WARP);
    if (threadIdx.x % KK_WARP == 0) form.piece_sum[c * form.pieces + k] = sum;
  }
}

static int tune(const char *name, int otherwise)
{
  const char *v = getenv(name);
  return v ? atoi(v) : otherwise;
}

template <bool JAGGED, bool NARROW> static void (*variant(int v))(sweep_job)
{
  switch (v) {
  case 0:
    return sweep_kernel<JAGGED, NARROW, 1, 4, 8>;
  case 1:
    return sweep_kernel<JAGGED, NARROW, 1, 4, 6>;
  case 2:
    return sweep_kernel<JAGGED, NARROW, 1, 8, 5>;
  default:
    return sweep_kernel<JAGGED, NARROW, 1, 8, 4>;
  }
}

template <bool JAGGED> static kk_status launch(kk_context *ctx, const sweep_job &job, int64_t blocks)
{
  const int64_t threads = blocks * job.groups * KK_BLOCK;
  const int     v       = tune("KKV", 1);
  if (job.sweep.columns > 1 && job.matrices && job.a[0].narrow)
    return kk_launch(ctx, sweep_kernel<JAGGED, !KK_SINGLE, 4, 4, 3>, threads, job);
  if (job.sweep.columns > 1)
    return kk_launch(ctx, v == 0 ? sweep_kernel<JAGGED, false, 4, 2, 4> : sweep_kernel<JAGGED, false, 4, 4, 3>, threads,
                     job);
  if (!KK_SINGLE && job.matrices && job.a[0].narrow)
    return kk_launch(ctx, variant<JAGGED, !KK_SINGLE>(v), threads, job);
  return kk_launch(ctx, variant<JAGGED, false>(v), threads, job);
}

static kk_status run_one(kk_context *ctx, const kk_sweep &sweep)
{
  const int columns = static_cast<int>(kk_max(1, sweep.columns));
  sweep_job job     = {sweep, 0, 0, static_cast<int>(kk_ceil_div(columns, 4)), {}};
  int64_t   steps   = -1;
  for (const kk_packed *a : sweep.a) {
    if (!a) break;
    job.a[job.matrices++] = *a;
    if (a->by_diagonals) continue;
    steps                = kk_max(steps, a->nnz / kk_max(1, a->rows));
    const kk_span pieces = kk_packed_pieces(a, sweep.first, sweep.last);
    KK_TRY(kk_launch(ctx, pieces_kernel, int64_t{pieces.end - pieces.begin} * KK_WARP, a->jagged, pieces, sweep.x,
                     sweep.ldx, columns));
  }
  /* Few slices with many steps are shared until they fill the device. */
  const int64_t slices = kk_slices(sweep.last - sweep.first);
  while (job.shift < 3 && steps >> job.shift >= 8 &&
         slices * job.groups << job.shift < tune("KKFILL", 256) * ctx->multiprocessors)
    job.shift++;
  const int64_t blocks = kk_ceil_div(slices << job.shift, KK_BLOCK / KK_WARP);
  return steps >= 0 ? launch<true>(ctx, job, blocks) : launch<false>(ctx, job, blocks);
}

static kk_status run(kk_context *ctx, const kk_sweep *sweeps, int count)
{
  for (int k = 0; k < count; k++) KK_TRY(run_one(ctx, sweeps[k]));
  return KK_SUCCESS;
}

KK_CUDA_TABLE(kk_sweep_ops) = {run};
