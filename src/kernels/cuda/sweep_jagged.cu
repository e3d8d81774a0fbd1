/* The sweep over jagged slices. A warp takes a slice, and a lane the row of its rank. */
#include "row_dot.cuh"
#include "sweep.cuh"

static_assert(int{KK_PAGE_SLOTS} == KK_WARP && int{KK_SLICE} == KK_WARP, "a lane holds a row and a page");

struct jagged_job {
  kk_sweep_grid grid;
  int           matrices;
  kk_jagged     form[2];
  const void   *val[2];
};

/* A warp takes a piece, for one column. */
static __global__ void pieces_kernel(const __grid_constant__ kk_jagged form, kk_span pieces, const kk_scalar *x,
                                     int64_t ldx, int columns)
{
  const int64_t warp = kk_thread_index() / KK_WARP, k = pieces.begin + warp / columns, c = warp % columns;
  kk_await_earlier_kernels();
  if (k >= pieces.end) return;
  const kk_piece  piece = form.piece[k];
  const kk_scalar part  = kk_lane_dot<8>(form.piece_col, form.piece_val, int64_t{piece.begin} + threadIdx.x % KK_WARP,
                                        piece.end, KK_WARP, x + c * ldx);
  const kk_scalar sum   = kk_lanes_sum(part, KK_WARP);
  if (threadIdx.x % KK_WARP == 0) form.piece_sum[c * form.pieces + k] = sum;
}

/* Adds the pieces of the slice's long rows. */
static __device__ kk_scalar sum_long_rows(const kk_jagged &form, kk_int first, bool is_long, const kk_scalar *piece_sum)
{
  const int     lane   = static_cast<int>(threadIdx.x % KK_WARP);
  const int     before = __popc(__ballot_sync(KK_FULL_WARP, is_long) & ((1U << lane) - 1));
  const kk_span row    = is_long ? form.long_row[first + before] : kk_span{};
  return kk_range_sum(piece_sum, row.begin, row.end);
}

/* Adds `steps` steps from a position on, of which this lane takes part in `length`. A column of a paged slice is its 16
   bits plus the bias that the lane of its slot holds. */
template <bool NARROW, bool WIDE, int COLUMNS, int BATCH>
static __device__ __forceinline__ void add_steps(const kk_jagged &form, const void *values, int64_t position, int steps,
                                                 int length, kk_int bias, const kk_scalar *const *x, kk_scalar *sum)
{
  const uint16_t     *low  = kk_pinned(form.low + position);
  const kk_high_bits *high = WIDE ? kk_pinned(form.high + position) : nullptr;
  const auto         *val  = kk_pinned(static_cast<const kk_stored<NARROW> *>(values) + position);
  unsigned            bits[BATCH], top[BATCH];
  kk_stored<NARROW>   value[BATCH]           = {};
  kk_scalar           factor[BATCH][COLUMNS] = {};
  const auto          load_columns           = [&](int p, int left) {
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      bits[k] = kk_stream_bits_if(k < left, low + p);
      top[k]  = WIDE ? kk_stream_bits_if(k < left, high + p) : 0;
      p += __popc(__ballot_sync(KK_FULL_WARP, k < left));
    }
  };
  const auto add_products = [&] {
#pragma unroll
    for (int k = 0; k < BATCH; k++)
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) sum[c] = kk_fma(kk_load_value(value, k, NARROW), factor[k][c], sum[c]);
  };
  /* Columns are loaded a round early and products added a round late, so a round waits for memory once. */
  load_columns(0, length);
#pragma unroll 1
  for (int p = 0; steps > 0; steps -= BATCH, length -= BATCH) {
    add_products();
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      const kk_int j = WIDE ? kk_wide_column(top[k], bits[k])
                            : __shfl_sync(KK_FULL_WARP, bias, static_cast<int>(bits[k] >> KK_PAGE_BITS)) +
                                  static_cast<kk_int>(bits[k]);
      value[k]       = kk_load_if<true>(k < length, val + p);
#pragma unroll
      for (int c = 0; c < COLUMNS; c++) factor[k][c] = kk_load_if<false>(k < length, x[c] + j);
      p += __popc(__ballot_sync(KK_FULL_WARP, k < length));
    }
    load_columns(p, length - BATCH);
  }
  add_products();
}

/* Without IRREGULAR, no slice is wide and no row is long. The whole warp must call it. */
template <bool NARROW, bool IRREGULAR, int COLUMNS, int BATCH>
static __device__ __forceinline__ void add_slice(const kk_jagged &form, const void *val, int shift,
                                                 kk_lane<1, COLUMNS> &lane)
{
  const int     slot = static_cast<int>(threadIdx.x % KK_WARP);
  const int64_t s = static_cast<int64_t>(static_cast<uint64_t>(lane.top) / KK_SLICE), i = lane.top + slot;
  const kk_int  bias       = kk_page_bias(form.page[i], slot);
  const int     rank       = form.rank[i];
  const bool    wide       = IRREGULAR && __any_sync(KK_FULL_WARP, form.wide[s]);
  const kk_int  first_long = IRREGULAR && form.long_rows ? form.first_long[s] : 0;
  int64_t       position   = form.start[s] + slot;
  int           length = form.length[i], steps = __shfl_sync(KK_FULL_WARP, length, 0);
  if (shift) {
    const int first  = steps * lane.part >> shift;
    int       before = min(length, first);
    for (int distance = KK_WARP / 2; distance > 0; distance /= 2)
      before += __shfl_xor_sync(KK_FULL_WARP, before, distance);
    position += before;
    steps  = (steps * (lane.part + 1) >> shift) - first;
    length = min(length - first, steps);
  }
  kk_scalar ranked[COLUMNS] = {};
  if (wide) add_steps<NARROW, true, COLUMNS, BATCH>(form, val, position, steps, length, bias, lane.x, ranked);
  else add_steps<NARROW, false, COLUMNS, BATCH>(form, val, position, steps, length, bias, lane.x, ranked);
#pragma unroll
  for (int c = 0; c < COLUMNS; c++) {
    lane.sum[0][c] += kk_from_lane<KK_WARP>(ranked[c], rank % KK_SLICE);
    if (IRREGULAR && form.long_rows && lane.part == 0)
      lane.sum[0][c] +=
          sum_long_rows(form, first_long, rank & KK_LONG_ROW, form.piece_sum + int64_t{lane.column[c]} * form.pieces);
  }
}

template <bool NARROW, bool IRREGULAR, int COLUMNS, int BATCH, int BLOCKS>
static __global__ __launch_bounds__(KK_BLOCK, BLOCKS) void jagged_kernel(const __grid_constant__ jagged_job job)
{
  /* The shuffle tells the compiler that the warp stays together, which frees many registers. */
  kk_lane<1, COLUMNS> lane(job.grid, __shfl_sync(KK_FULL_WARP, threadIdx.x / KK_WARP, 0));
  kk_await_earlier_kernels();

#pragma unroll 1
  for (int k = 0; k < job.matrices && lane.top < job.grid.sweep.last; k++)
    add_slice<NARROW, IRREGULAR, COLUMNS, BATCH>(job.form[k], job.val[k], job.grid.shift, lane);
  lane.fetch(job.grid.sweep);
  lane.combine(job.grid.shift);
  lane.store(job.grid.sweep);
}

template <bool NARROW, bool IRREGULAR> static kk_status launch(kk_context *ctx, int64_t steps, jagged_job &job)
{
  constexpr int BATCH = NARROW || IRREGULAR ? 4 : 6, BLOCKS = kk_resident_blocks(NARROW && !IRREGULAR ? 5 : 4);
  if (job.grid.sweep.columns > 1)
    return kk_sweep_launch<1, 4>(ctx, jagged_kernel<NARROW, IRREGULAR, 4, 2, kk_resident_blocks(4)>, steps, job);
  return kk_sweep_launch<1, 1>(ctx, jagged_kernel<NARROW, IRREGULAR, 1, BATCH, BLOCKS>, steps, job);
}

kk_status kk_sweep_jagged(kk_context *ctx, kk_sweep_grid grid)
{
  const kk_sweep &sweep     = grid.sweep;
  jagged_job      job       = {grid, 0, {}, {}};
  const int       columns   = static_cast<int>(kk_max(1, sweep.columns));
  int64_t         steps     = 0;
  bool            irregular = false, narrow = false;
  for (const kk_packed *a : sweep.a) {
    if (!a) break;
    job.form[job.matrices]  = a->jagged;
    job.val[job.matrices++] = a->val;
    steps                   = kk_max(steps, a->nnz / kk_max(1, a->rows));
    narrow                  = a->narrow;
    irregular               = irregular || a->jagged.high || a->jagged.long_rows;
    const kk_span pieces    = kk_packed_pieces(a, sweep.first, sweep.last);
    KK_TRY(kk_launch_early(ctx, pieces_kernel, int64_t{pieces.end - pieces.begin} * columns * KK_WARP, a->jagged,
                           pieces, sweep.x, sweep.ldx, columns));
  }
  if (narrow) return irregular ? launch<!KK_SINGLE, true>(ctx, steps, job) : launch<!KK_SINGLE, false>(ctx, steps, job);
  return irregular ? launch<false, true>(ctx, steps, job) : launch<false, false>(ctx, steps, job);
}
