/* Incomplete factorization on CUDA. A group of lanes holds one row in shared memory, finds the places of a batch of
   updates, and only then polls the values of D U and D^-1 that they need.

   Blocks draw rows in the order of their levels, so poll.cuh's argument holds. The rows of one warp are of one level,
   and never wait for each other. */
#include "factor_row.h"
#include "poll.cuh"

enum { HELD = 7 }; /* entries of a row that shared memory holds for each lane */

/* The entries of a row, by ascending column. */
struct work_row {
  kk_scalar *w;
  kk_int    *offset; /* j - i */
  kk_int     lower, length;
};

/* Where rows go that are too long for shared memory. */
struct spill_area {
  kk_scalar          *w;
  kk_int             *offset;
  unsigned long long *used;
};

/* Replaces each offset by its slot in the row, or by -1. The searches overlap. */
template <int COUNT> static __device__ __forceinline__ void find_slots(const work_row &row, kk_int (&target)[COUNT])
{
  kk_int slot[COUNT] = {};
  for (kk_int count = row.length; count > 1; count -= count / 2)
#pragma unroll
    for (int g = 0; g < COUNT; g++) slot[g] += row.offset[slot[g] + count / 2] <= target[g] ? count / 2 : 0;
#pragma unroll
  for (int g = 0; g < COUNT; g++) target[g] = row.length && row.offset[slot[g]] == target[g] ? slot[g] : -1;
}

template <int LANES>
static __device__ __forceinline__ void load_row(const kk_elimination &job, kk_factor_row at, const work_row &row)
{
  const int    lane = threadIdx.x % LANES;
  const kk_int from = !row.length ? 0 : job.row_order ? job.row_order[at.i] : at.i;
  const kk_int end  = job.a.row_start[from + 1];
  for (int64_t s = lane; s < row.length; s += LANES) {
    const kk_int side = static_cast<kk_int>(s) - row.lower;
    row.offset[s] = side < 0 ? -kk_distance(&job.l, at.l_end + side) : side ? kk_distance(&job.u, at.u_end - side) : 0;
    row.w[s]      = job.aligned && (side >= 0 || job.kind == KK_ILU) ? job.a.val[end - (row.length - s)] : kk_zero();
  }
  __syncwarp();
  if (!job.aligned && row.length)
    for (int64_t p = static_cast<int64_t>(job.a.row_start[from]) + lane; p < end; p += LANES) {
      kk_int target[1] = {(job.col_place ? job.col_place[job.a.col[p]] : job.a.col[p]) - at.i};
      find_slots(row, target);
      if (target[0] >= 0) row.w[target[0]] = job.a.val[p];
    }
  __syncwarp();
  if (row.length && !lane && job.shift != 0) row.w[row.lower] += kk_make(job.shift, 0);
  __syncwarp();
}

template <int LANES> static __device__ __forceinline__ kk_scalar from_lane(kk_scalar a, int lane)
{
  return kk_make(__shfl_sync(KK_FULL_WARP, kk_re(a), lane, LANES),
                 KK_COMPLEX ? __shfl_sync(KK_FULL_WARP, kk_im(a), lane, LANES) : 0);
}

/* Eliminates up to LANES entries, from slot base on, and returns the sum of the sizes of their multipliers. A step gives
   each lane one update by one pivot. In a batch, lane g polls the pivot of step g, and lane BATCH + g its mirror. */
template <int LANES>
static __device__ __forceinline__ kk_real eliminate_some(const kk_elimination &job, kk_factor_row at,
                                                         const work_row &row, kk_int base, int patience)
{
  constexpr int BATCH = LANES < 16 ? LANES / 2 : 8;
  const int     lane = threadIdx.x % LANES, pivots = static_cast<int>(kk_min(LANES, row.lower - base));
  const bool    cholesky = job.kind != KK_ILU;
  kk_updates    mine     = {0, 0};
  if (lane < pivots) mine = kk_updates_of(&job, at.i, -row.offset[base + lane], cholesky, job.diagonal);

  kk_real sizes = 0;
  int     next  = 0;
  kk_int  done  = 0;
  while (__any_sync(KK_FULL_WARP, next < pivots)) {
    const kk_scalar *place[BATCH + 1] = {};
    kk_int           target[BATCH];
    int              pivot[BATCH];
#pragma unroll
    for (int g = 0; g < BATCH; g++) {
      const kk_updates updates = {__shfl_sync(KK_FULL_WARP, mine.first, next, LANES),
                                  __shfl_sync(KK_FULL_WARP, mine.count, next, LANES)};
      pivot[g]                 = next < pivots ? next : -1;
      target[g]                = KK_INT_MAX;
      if (pivot[g] < 0) continue;
      const kk_int back = -row.offset[base + next], end = updates.first + updates.count;
      const bool   seek = kk_updates_outnumber(updates, row.length);
      const kk_int left = (seek ? row.length : updates.count) - done;
      if (lane < left) {
        const kk_int q = seek ? kk_find_distance(&job.u, updates.first, end, back + row.offset[done + lane])
                              : updates.first + done + lane;
        if (q >= 0) {
          place[g]  = job.u.val + q;
          target[g] = kk_distance(&job.u, q) - back;
        }
      }
      if (lane == g) place[BATCH] = job.inverse + (at.i - back);
      if (lane == BATCH + g && cholesky) place[BATCH] = job.u.val + (end - 1);
      next += left <= LANES;
      done = left <= LANES ? 0 : done + LANES;
      if (!done) pivot[g] += LANES; /* marks a pivot's last step */
    }
    find_slots(row, target);
#pragma unroll
    for (int g = 0; g < BATCH; g++) place[g] = target[g] < 0 ? nullptr : place[g];

    kk_scalar value[BATCH + 1];
    kk_await_all(place, value, patience);
#pragma unroll
    for (int g = 0; g < BATCH; g++) {
      const kk_scalar inverse = from_lane<LANES>(value[BATCH], g), mirror = from_lane<LANES>(value[BATCH], BATCH + g);
      if (pivot[g] >= 0) {
        const kk_int    slot       = base + pivot[g] % LANES;
        const kk_scalar own        = cholesky ? kk_conj_if(job.kind == KK_ICC_HERMITIAN, mirror) : row.w[slot];
        const kk_scalar multiplier = kk_is_zero(own) ? own : kk_mul(own, inverse);
        if (target[g] >= 0 && !kk_is_zero(own)) row.w[target[g]] -= kk_mul(multiplier, value[g]);
        if (pivot[g] == LANES + lane) {
          kk_store_factor_entry(&job, &job.l, at.l_begin + slot, multiplier);
          sizes += cholesky ? 0 : kk_abs(multiplier);
        }
      }
      __syncwarp();
    }
  }
  return sizes;
}

template <int LANES>
static __global__ void __launch_bounds__(KK_BLOCK)
    eliminate_rows(const kk_elimination job, kk_int capacity, spill_area spill, int patience)
{
  extern __shared__ kk_scalar held[];
  constexpr int               GROUPS = KK_BLOCK / LANES;
  static_assert(KK_LEVEL_PADDING % (KK_WARP / LANES) == 0, "a warp's rows must be of one level");
  const kk_schedule &s    = job.l.schedule;
  const int          lane = threadIdx.x % LANES, group = threadIdx.x / LANES;
  const int64_t      slot     = kk_draw_ticket(s.progress) * GROUPS + group;
  const kk_int       position = slot < s.level_slots ? s.by_level[slot] : -1;

  const kk_factor_row at = position < 0 ? kk_factor_row{} : kk_factor_row_at(&job, position);
  work_row row = {held + group * capacity, reinterpret_cast<kk_int *>(held + GROUPS * capacity) + group * capacity,
                  at.l_end - at.l_begin, position < 0 ? 0 : kk_factor_row_length(at)};
  if (spill.w) {
    unsigned long long first = !lane && row.length > capacity ? atomicAdd(spill.used, row.length) : 0;
    first                    = __shfl_sync(KK_FULL_WARP, first, 0, LANES);
    if (row.length > capacity) row = {spill.w + first, spill.offset + first, row.lower, row.length};
  }
  load_row<LANES>(job, at, row);

  kk_real others = 0;
  for (kk_int base = 0; __any_sync(KK_FULL_WARP, base < row.lower); base += LANES)
    others += eliminate_some<LANES>(job, at, row, base, patience);
  for (int64_t side = 1 + lane; side < row.length - row.lower; side += LANES) {
    kk_publish(job.u.val + (at.u_end - side), row.w[row.lower + side]);
    others += kk_abs(row.w[row.lower + side]);
  }
  if (kk_pivot_test_is_relative(&job)) others = kk_re(kk_lanes_sum(kk_make(others, 0), LANES));
  if (lane || !row.length) return;
  kk_scalar pivot = row.w[row.lower];
  (void)kk_accept_pivot(&job, at.i, others, &pivot);
  kk_publish(job.inverse + at.i, kk_invert_pivot(&job, pivot));
}

static __global__ void count_spill(const kk_elimination job, kk_int capacity, unsigned long long *count)
{
  if (kk_thread_index() >= job.l.rows) return;
  const kk_int length = kk_factor_row_length(kk_factor_row_at(&job, static_cast<kk_int>(kk_thread_index())));
  if (length > capacity) atomicAdd(count, length);
}

static kk_status make_spill(kk_context *ctx, const kk_elimination *job, kk_int capacity, spill_area *spill)
{
  unsigned long long count = 0;
  KK_TRY(kk_scratch(ctx, sizeof(count), &spill->used));
  KK_TRY(kk_fill_bytes(ctx, 0, 1, sizeof(count), spill->used));
  KK_TRY(kk_launch(ctx, count_spill, job->l.rows, *job, capacity, spill->used));
  KK_TRY(kk_copy(ctx, spill->used, 1, sizeof(count), &count));
  if (!count) return KK_SUCCESS;
  KK_TRY(kk_fill_bytes(ctx, 0, 1, sizeof(count), spill->used));
  KK_TRY(kk_alloc(ctx, static_cast<int64_t>(count), sizeof(kk_scalar) + sizeof(kk_int), &spill->w));
  spill->offset = reinterpret_cast<kk_int *>(spill->w + count);
  return KK_SUCCESS;
}

template <int LANES> static kk_status eliminate_with(kk_context *ctx, const kk_elimination *job)
{
  const int64_t longest  = static_cast<int64_t>(job->l.longest) + 1 + job->u.longest;
  const kk_int  capacity = static_cast<kk_int>(kk_min(longest, HELD * LANES));
  const size_t  bytes    = KK_BLOCK / LANES * capacity * (sizeof(kk_scalar) + sizeof(kk_int));
  const auto    blocks   = static_cast<unsigned>(kk_ceil_div(job->l.schedule.level_slots, KK_BLOCK / LANES));
  KK_TRY(kk_fill_bytes(ctx, 0xff, job->u.entries, sizeof(kk_scalar), job->u.val));
  KK_TRY(kk_fill_bytes(ctx, 0xff, job->u.rows, sizeof(kk_scalar), job->inverse));
  KK_TRY(kk_fill_bytes(ctx, 0, 1, sizeof(unsigned long long), job->l.schedule.progress));
  spill_area spill = {};
  if (longest > capacity) KK_TRY(make_spill(ctx, job, capacity, &spill));
  eliminate_rows<LANES><<<blocks, KK_BLOCK, bytes, kk_stream(ctx)>>>(*job, capacity, spill, 16);
  const kk_status status = kk_cuda_status(ctx, cudaGetLastError());
  kk_free(ctx, spill.w);
  return status;
}

static kk_status eliminate(kk_context *ctx, const kk_elimination *job)
{
  const int64_t upper = kk_ceil_div(kk_max(job->l.entries, job->u.entries), job->u.rows);
  return upper <= 8    ? eliminate_with<8>(ctx, job)
         : upper <= 16 ? eliminate_with<16>(ctx, job)
                       : eliminate_with<32>(ctx, job);
}

static __global__ void normalise_rows(const kk_elimination job, int lanes)
{
  const int64_t position = kk_thread_index() / lanes;
  if (position < job.u.rows) kk_normalise_row(&job, static_cast<kk_int>(position), threadIdx.x % lanes, lanes);
}

static kk_status normalise(kk_context *ctx, const kk_elimination *job)
{
  int lanes = 1;
  while (lanes < KK_WARP && 2 * lanes < job->u.entries / job->u.rows) lanes *= 2;
  return kk_launch(ctx, normalise_rows, static_cast<int64_t>(job->u.rows) * lanes, *job, lanes);
}

static __global__ void find_deficits(const kk_elimination job)
{
  if (kk_thread_index() < job.a.rows) kk_row_deficit(&job, static_cast<kk_int>(kk_thread_index()));
}

static kk_status deficits(kk_context *ctx, const kk_elimination *job)
{
  return kk_launch(ctx, find_deficits, job->a.rows, *job);
}

KK_CUDA_TABLE(kk_factor_ops) = {eliminate, normalise, deficits};
