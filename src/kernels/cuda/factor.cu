/* Incomplete factorization on CUDA. A group of lanes holds one row in shared memory, finds the places of a batch of
   updates, and only then polls the values of D U and D^-1 that they need.

   Blocks draw rows in the order of their levels, so poll.cuh's argument holds. The rows of one warp are of one level,
   and never wait for each other. In place of a long row, warps draw its entry tasks. */
#include "factor_entries.cuh"
#include "ordered.cuh"

enum { THREADS = 128 };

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
#pragma unroll 1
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
#pragma unroll 2
  for (int64_t s = lane; s < row.length; s += LANES) {
    const kk_int side = static_cast<kk_int>(s) - row.lower;
    row.offset[s]     = kk_factor_row_offset(&job, at, side);
    row.w[s] = job.aligned && (side >= 0 || job.kind == KK_ILU) ? job.a.val[end - (row.length - s)] : kk_zero();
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

/* LANES work on a row. They take BATCH pivots at a time, and for each of those a lane holds EACH updates. BLOCKS is
   how many should share a multiprocessor. */
template <int LANES_, int BATCH_, int EACH_, int BLOCKS_ = 1> struct shape {
  static constexpr int LANES = LANES_, BATCH = BATCH_, EACH = EACH_, BLOCKS = KK_COMPLEX || KK_INDEX64 ? 1 : BLOCKS_;
};

/* The pivot that a lane looks after. Those before the row's first have a negative slot. */
struct lane_pivot {
  kk_int     slot, back;
  kk_updates updates;
};

/* Waits for value[h] = entry q[h] of u where target[h] is a slot, and for the lane's own pivot if it is active. Returns
   that pivot's inverse, or for Cholesky its multiplier. */
template <int COUNT>
static __device__ __forceinline__ kk_scalar await_pivots(const kk_elimination &job, kk_int i, const lane_pivot &mine,
                                                         bool active, const kk_int (&q)[COUNT],
                                                         const kk_int (&target)[COUNT], kk_scalar (&value)[COUNT])
{
  enum { INVERSE = COUNT, MIRROR };
  const kk_scalar *place[COUNT + 2];
  kk_scalar        seen[COUNT + 2];
#pragma unroll
  for (int h = 0; h < COUNT + 2; h++) {
    place[h]          = h == INVERSE ? job.inverse + (i - mine.back)
                                     : job.u.val + (h == MIRROR ? mine.updates.first + mine.updates.count - 1 : q[h]);
    const bool needed = h < COUNT ? target[h] >= 0 : active && (h == INVERSE || job.kind != KK_ILU);
    seen[h]           = needed ? kk_peek(place[h]) : kk_zero();
  }
  kk_await_all<false>(place, seen);
#pragma unroll
  for (int h = 0; h < COUNT; h++) value[h] = seen[h];
  if (job.kind == KK_ILU) return seen[INVERSE];
  return kk_multiplier(kk_conj_if(job.kind == KK_ICC_HERMITIAN, seen[MIRROR]), seen[INVERSE]);
}

/* The multiplier of the owner's entry, from what await_pivots() gave it. */
template <int LANES>
static __device__ __forceinline__ kk_scalar share_multiplier(const kk_elimination &job, const work_row &row,
                                                             const lane_pivot &mine, kk_scalar factor, int owner)
{
  const kk_int    slot   = mine.slot + (owner - static_cast<int>(threadIdx.x % LANES));
  const kk_scalar theirs = kk_from_lane<LANES>(factor, owner);
  return job.kind != KK_ILU || slot < 0 ? theirs : kk_multiplier(row.w[slot], theirs);
}

static __device__ __forceinline__ void update(const work_row &row, kk_int slot, kk_scalar multiplier, kk_scalar value)
{
  if (slot >= 0 && !kk_is_zero(multiplier)) row.w[slot] -= kk_mul(multiplier, value);
}

/* Eliminates the entries of the lanes from first to before last, whose updates the lanes can hold all at once. */
template <class S>
static __device__ __forceinline__ void eliminate_batch(const kk_elimination &job, kk_int i, const work_row &row,
                                                       const lane_pivot &mine, int first, int last)
{
  constexpr int HOLD   = S::BATCH * S::EACH;
  const int     lane   = threadIdx.x % S::LANES;
  const bool    active = lane >= first && lane < last && mine.slot >= 0;
  kk_int        q[HOLD], target[HOLD];
  kk_scalar     value[HOLD];
#pragma unroll
  for (int g = 0; g < S::BATCH; g++) {
    const kk_int begin = __shfl_sync(KK_FULL_WARP, mine.updates.first, first + g, S::LANES);
    const kk_int count = __shfl_sync(KK_FULL_WARP, mine.updates.count, first + g, S::LANES);
#pragma unroll
    for (int e = 0; e < S::EACH; e++)
      q[g * S::EACH + e] = first + g < last && lane + e * S::LANES < count ? begin + lane + e * S::LANES : -1;
  }
  kk_load_distances(job.u, q, target);
#pragma unroll
  for (int g = 0; g < S::BATCH; g++) {
    const kk_int back = __shfl_sync(KK_FULL_WARP, mine.back, first + g, S::LANES);
#pragma unroll
    for (int h = g * S::EACH; h < (g + 1) * S::EACH; h++) target[h] -= q[h] < 0 ? 0 : back;
  }
  find_slots(row, target);
  const kk_scalar factor = await_pivots(job, i, mine, active, q, target, value);
#pragma unroll
  for (int g = 0; g < S::BATCH; g++) {
    if (first + g == last) break;
    const kk_scalar multiplier = share_multiplier<S::LANES>(job, row, mine, factor, first + g);
#pragma unroll
    for (int h = g * S::EACH; h < (g + 1) * S::EACH; h++) update(row, target[h], multiplier, value[h]);
    __syncwarp();
  }
  if (active) row.w[mine.slot] = job.kind == KK_ILU ? kk_multiplier(row.w[mine.slot], factor) : factor;
}

/* Eliminates the entry of one lane, which may have any number of updates. */
template <int LANES>
static __device__ __forceinline__ void eliminate_one(const kk_elimination &job, kk_int i, const work_row &row,
                                                     const lane_pivot &mine, int owner)
{
  constexpr int    HOLD    = 4;
  const int        lane    = threadIdx.x % LANES;
  const bool       active  = lane == owner && mine.slot >= 0;
  const kk_updates updates = {__shfl_sync(KK_FULL_WARP, mine.updates.first, owner, LANES),
                              __shfl_sync(KK_FULL_WARP, mine.updates.count, owner, LANES)};
  const kk_int     back    = __shfl_sync(KK_FULL_WARP, mine.back, owner, LANES);
  const bool       seek    = kk_updates_outnumber(updates, row.length);
  kk_scalar        multiplier;
  kk_int           left = seek ? row.length : updates.count;
  do {
    kk_int    q[HOLD], target[HOLD];
    kk_scalar value[HOLD];
#pragma unroll
    for (int h = 0; h < HOLD; h++) {
      const kk_int k = left - 1 - lane - h * LANES;
      q[h]           = k < 0 ? -1
                       : seek ? kk_find_distance(&job.u, updates.first, updates.first + updates.count, back + row.offset[k])
                              : updates.first + k;
    }
    kk_load_distances(job.u, q, target);
#pragma unroll
    for (int h = 0; h < HOLD; h++) target[h] -= q[h] < 0 ? 0 : back;
    find_slots(row, target);
    multiplier = share_multiplier<LANES>(job, row, mine, await_pivots(job, i, mine, active, q, target, value), owner);
#pragma unroll
    for (int h = 0; h < HOLD; h++) update(row, target[h], multiplier, value[h]);
    left = static_cast<kk_int>(kk_max(0, left - HOLD * LANES));
  } while (__any_sync(KK_FULL_WARP, left > 0));
  __syncwarp();
  if (active) row.w[mine.slot] = multiplier;
}

/* Bit k says whether lane k of any group in the warp has the property. */
template <int LANES> static __device__ __forceinline__ unsigned any_group(bool property)
{
  unsigned lanes = __ballot_sync(KK_FULL_WARP, property);
  for (int width = KK_WARP / 2; width >= LANES; width /= 2) lanes = (lanes | lanes >> width) & ((1u << width) - 1);
  return lanes;
}

/* Leaves the multipliers in the places of the entries that they eliminate. The last batch is a full one, since the nearest pivots tend to come last, and what follows the wait delays others. */
template <class S>
static __device__ __forceinline__ void eliminate_row(const kk_elimination &job, kk_factor_row at, const work_row &row)
{
  const int lane = threadIdx.x % S::LANES;
  load_row<S::LANES>(job, at, row);
  for (kk_int base = -(-row.lower & (S::LANES - 1)); __any_sync(KK_FULL_WARP, base < row.lower); base += S::LANES) {
    lane_pivot mine = {base < row.lower ? base + lane : lane - S::LANES, 0, {0, 0}};
    if (mine.slot >= 0) {
      mine.back    = -row.offset[mine.slot];
      mine.updates = kk_updates_of(&job, at.i, at.l_begin + mine.slot, mine.back, job.kind != KK_ILU, job.diagonal);
    }
    const unsigned large = any_group<S::LANES>(mine.updates.count > S::EACH * S::LANES || !S::EACH);
#pragma unroll 1
    for (int first = __ffs(static_cast<int>(any_group<S::LANES>(mine.slot >= 0))) - 1, last; first < S::LANES;
         first     = last) {
      last = (first / S::BATCH + 1) * S::BATCH;
      if (large >> first) last = min(last, first + __ffs(static_cast<int>(large >> first)) - 1);
      if (last == first) eliminate_one<S::LANES>(job, at.i, row, mine, last++);
      else if constexpr (S::EACH > 0) eliminate_batch<S>(job, at.i, row, mine, first, last);
    }
  }
  __syncwarp();

  kk_real others = 0;
#pragma unroll 1
  for (kk_int side = lane; side < at.u_end - at.u_begin; side += S::LANES) {
    kk_publish(job.u.val + (at.u_end - 1 - side), row.w[row.lower + 1 + side]);
    others += kk_abs(row.w[row.lower + 1 + side]);
  }
  if (kk_pivot_test_is_relative(&job)) {
#pragma unroll 1
    for (kk_int s = lane; job.kind == KK_ILU && s < row.lower; s += S::LANES) others += kk_abs(row.w[s]);
    others = kk_re(kk_lanes_sum(kk_make(others, 0), S::LANES));
  }
  if (!lane && row.length) {
    kk_scalar pivot = row.w[row.lower];
    (void)kk_accept_pivot(&job, at.i, others, &pivot);
    kk_publish(job.inverse + at.i, kk_invert_pivot(&job, pivot));
  }
  __syncwarp();
#pragma unroll 1
  for (kk_int s = lane; s < row.lower; s += S::LANES) kk_store_factor_entry(&job, &job.l, at.l_begin + s, row.w[s]);
}

/* With UNEVEN, some rows are long or spill. */
template <class S, bool UNEVEN>
static __global__ void __launch_bounds__(THREADS, UNEVEN ? (S::BLOCKS + 1) / 2 : S::BLOCKS)
    eliminate_rows(const __grid_constant__ kk_elimination job, kk_pending_space multipliers, spill_area spill)
{
  extern __shared__ kk_scalar held[];
  constexpr int               GROUPS = THREADS / S::LANES;
  static_assert(KK_LEVEL_PADDING % (KK_WARP / S::LANES) == 0, "a warp's rows must be of one level");
  const kk_elimination_order &order    = job.l.schedule.elimination;
  const int                   group    = threadIdx.x / S::LANES;
  const int64_t               slot     = kk_draw_ticket(multipliers.counter) * GROUPS + group;
  const int32_t               position = slot < order.slots ? order.slot[slot] : -1;
  const int32_t               task     = UNEVEN ? -2 - __shfl_sync(KK_FULL_WARP, position, 0) : -1;
  if (task >= 0) return kk_eliminate_entries(job, order.task[task], multipliers.places);

  const kk_int        capacity = order.capacity;
  const kk_factor_row at       = position < 0 ? kk_factor_row{} : kk_factor_row_at(&job, position);
  const work_row      row      = {held + group * capacity,
                                  reinterpret_cast<kk_int *>(held + GROUPS * capacity) + group * capacity, at.l_end - at.l_begin,
                        position < 0 ? 0 : kk_factor_row_length(at)};
  const bool          spills   = row.length > capacity;
  if (!UNEVEN || !__any_sync(KK_FULL_WARP, spills)) return eliminate_row<S>(job, at, row);
  unsigned long long first = spills && threadIdx.x % S::LANES == 0 ? atomicAdd(spill.used, row.length) : 0;
  first                    = __shfl_sync(KK_FULL_WARP, first, 0, S::LANES);
  eliminate_row<shape<S::LANES, 1, 0>>(
      job, at, spills ? work_row{spill.w + first, spill.offset + first, row.lower, row.length} : row);
}

/* spill->used owns the area. */
static kk_status make_spill(kk_context *ctx, int64_t entries, spill_area *spill)
{
  KK_TRY(kk_alloc(ctx, entries + 2, sizeof(kk_scalar) + sizeof(kk_int), &spill->used));
  spill->w      = reinterpret_cast<kk_scalar *>(spill->used + 2);
  spill->offset = reinterpret_cast<kk_int *>(spill->w + entries);
  return kk_fill_bytes(ctx, 0, 1, sizeof(*spill->used), spill->used);
}

template <class S> static kk_status eliminate_with(kk_context *ctx, const kk_elimination *job, spill_area spill)
{
  const kk_elimination_order &order  = job->l.schedule.elimination;
  const size_t                bytes  = THREADS / S::LANES * order.capacity * (sizeof(kk_scalar) + sizeof(kk_int));
  const auto                  blocks = static_cast<unsigned>(kk_ceil_div(order.slots, THREADS / S::LANES));
  const auto       kernel = order.tasks || order.spilled ? eliminate_rows<S, true> : eliminate_rows<S, false>;
  kk_pending_space multipliers;
  KK_TRY(kk_pending_scratch(ctx, order.multipliers, &multipliers));
  KK_TRY(kk_fill_bytes(ctx, 0xff, job->u.entries, sizeof(kk_scalar), job->u.val));
  KK_TRY(kk_fill_bytes(ctx, 0xff, job->u.rows, sizeof(kk_scalar), job->inverse));
  kernel<<<blocks, THREADS, bytes, kk_stream(ctx)>>>(*job, multipliers, spill);
  return kk_cuda_status(ctx, cudaGetLastError());
}

static kk_status eliminate(kk_context *ctx, const kk_elimination *job)
{
  const kk_elimination_order &order  = job->l.schedule.elimination;
  spill_area                  spill  = {};
  kk_status                   status = order.spilled ? make_spill(ctx, order.spilled, &spill) : KK_SUCCESS;
  if (!status)
    status = order.lanes == 8    ? eliminate_with<shape<8, 4, 1, 8>>(ctx, job, spill)
             : order.lanes == 16 ? eliminate_with<shape<16, 4, 1, 8>>(ctx, job, spill)
                                 : eliminate_with<shape<32, 4, 2, 6>>(ctx, job, spill);
  kk_free(ctx, spill.used);
  return status ? status : kk_normalise(ctx, job, job->u.rows);
}

KK_CUDA_TABLE(kk_factor_ops) = {eliminate};
