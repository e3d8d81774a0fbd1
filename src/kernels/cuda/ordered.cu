/* The primitives on packed triangles, for CUDA. poll.cuh says why no wait can last. Within a piece the tasks are dealt
   to the warps in turn and each warp keeps their order, so the earliest unfinished task can always run. */
#include "csr.h"
#include "poll.cuh"
#include "triangle_row.h"

enum { TILE_THREADS = 1024, TILE_BYTES = 192 << 10 };
enum sweep_kind { MULTIPLY, SOLVE, SOLVE_TILES };

struct knobs {
  int patience, gate, nap, prefetch;
};

/* A task's positions, and one lane's part of a row. Each is loaded a turn before the next needs it. */
struct task_head {
  kk_int first, last;
  int    shape;
};
struct lane_head {
  kk_int i, begin, end; /* i is -1 for an idle lane */
  int    shape;
};

/* A block's rows in shared memory. One more place, which holds zero, serves the entries that lie elsewhere. */
struct tile_view {
  kk_scalar *x;
  kk_int     first, rows;
  int       *front; /* the latest task that is done, counted within the piece */
};

static __device__ __forceinline__ task_head load_task(const kk_schedule &s, int64_t task, kk_int end)
{
  if (task >= end) return {0, 0, 0};
  return {__ldg(s.task_start + task), __ldg(s.task_start + task + 1),
          __ldg(reinterpret_cast<const uint16_t *>(s.shape) + task)};
}

static __device__ __forceinline__ lane_head load_lane(const kk_triangle &t, task_head task)
{
  const kk_int k = static_cast<kk_int>(threadIdx.x % KK_WARP >> (task.shape & 0xff));
  if (k >= task.last - task.first) return {-1, 0, 0, task.shape};
  return {__ldg(t.schedule.row + task.first + k), __ldg(t.start + task.first + k), __ldg(t.start + task.first + k + 1),
          task.shape};
}

/* sum - v . tile[slot], once all of those are known. */
static __device__ __forceinline__ kk_scalar subtract_near(const tile_view &tile, const int (&slot)[KK_LANE_ENTRIES],
                                                          const kk_scalar (&v)[KK_LANE_ENTRIES], kk_scalar sum)
{
  for (;;) {
    kk_scalar result  = sum;
    bool      pending = false;
#pragma unroll
    for (int e = 0; e < KK_LANE_ENTRIES; e++) {
      const kk_scalar x = kk_peek(tile.x + slot[e]);
      pending |= kk_pending(x);
      result = kk_fma(-v[e], x, result);
    }
    if (!__any_sync(KK_FULL_WARP, pending)) return result;
  }
}

template <sweep_kind KIND>
static __device__ __forceinline__ void run_task(const kk_triangle &t, const kk_walk &walk, lane_head row,
                                                const tile_view &tile, int task, knobs knob)
{
  const int  lanes = 1 << (row.shape & 0xff), lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  const bool leader = row.i >= 0 && lane == 0;
  kk_scalar  sum    = leader ? kk_walk_terms(&walk, row.i) : kk_zero();
  kk_int     left   = row.end - row.begin - lane;
  int64_t    p      = static_cast<int64_t>(row.begin) + lane;
  do {
    kk_scalar        v[KK_LANE_ENTRIES], x[KK_LANE_ENTRIES];
    const kk_scalar *far[KK_LANE_ENTRIES];
    int              slot[KK_LANE_ENTRIES];
    kk_int           distance[KK_LANE_ENTRIES];
#pragma unroll
    for (int e = 0; e < KK_LANE_ENTRIES; e++) {
      const bool active = e * lanes < left;
      distance[e]       = active ? kk_load_distance(t.distance, p + e * lanes, kk_is_wide(&t)) : 0;
      v[e]              = !active ? kk_zero() : t.narrow ? kk_widen(t.narrow_val[p + e * lanes]) : t.val[p + e * lanes];
    }
#pragma unroll
    for (int e = 0; e < KK_LANE_ENTRIES; e++) {
      const kk_int j    = t.upper ? row.i + distance[e] : row.i - distance[e];
      const bool   near = KIND == SOLVE_TILES && distance[e] && j >= tile.first && j - tile.first < tile.rows;
      far[e]            = distance[e] && !near ? walk.x + j : nullptr;
      slot[e]           = static_cast<int>(near ? j - tile.first : tile.rows);
      if (KIND == MULTIPLY) x[e] = far[e] ? *far[e] : kk_zero();
    }
    if (KIND != MULTIPLY) kk_await_all(far, x, knob.patience);
#pragma unroll
    for (int e = 0; e < KK_LANE_ENTRIES; e++)
      if (far[e]) {
        sum  = kk_fma(-v[e], x[e], sum);
        v[e] = kk_zero();
      }
    if (KIND == SOLVE_TILES) {
      const int gate = task - (row.shape >> 8);
      if (knob.gate)
        while (*static_cast<volatile int *>(tile.front) < gate) {
          if (knob.nap) __nanosleep(knob.nap);
        }
      sum = subtract_near(tile, slot, v, sum);
    }
    p += KK_LANE_ENTRIES * lanes;
    left -= KK_LANE_ENTRIES * lanes;
  } while (lanes == KK_WARP && __any_sync(KK_FULL_WARP, left > 0));

  sum = kk_lanes_sum(sum, lanes);
  if (leader && KIND == SOLVE_TILES) kk_publish(tile.x + (row.i - tile.first), sum);
  if (leader) kk_publish(walk.y + row.i, sum);
  if (KIND == SOLVE_TILES && threadIdx.x % KK_WARP == 0) atomicMax(tile.front, task);
}

template <sweep_kind KIND>
static __global__ void __launch_bounds__(KIND == SOLVE_TILES ? TILE_THREADS : KK_UNTILED_TASKS * KK_WARP)
    sweep(const kk_triangle t, const kk_walk block, knobs knob)
{
  extern __shared__ kk_scalar tile_x[];
  __shared__ int              front;
  const kk_schedule          &s      = t.schedule;
  const int64_t               ticket = KIND == MULTIPLY ? blockIdx.x : kk_draw_ticket(s.progress);
  const kk_int                piece  = static_cast<kk_int>(ticket % s.pieces);
  const kk_walk               walk   = kk_walk_column(block, static_cast<kk_int>(ticket / s.pieces));
  const int                   warp = static_cast<int>(threadIdx.x / KK_WARP), warps = blockDim.x / KK_WARP;
  const int64_t               first = s.piece_start[piece];
  const kk_int                end   = s.piece_start[piece + 1];
  lane_head                   row   = load_lane(t, load_task(s, first + warp, end));
  task_head                   next  = load_task(s, first + warp + warps, end);

  tile_view tile = {tile_x, 0, 0, &front};
  if (KIND == SOLVE_TILES) {
    tile.rows  = static_cast<kk_int>(kk_min(s.tile, t.rows - piece * s.tile));
    tile.first = t.upper ? t.rows - piece * s.tile - tile.rows : piece * s.tile;
    for (kk_int k = threadIdx.x; k <= tile.rows; k += blockDim.x)
      tile_x[k] = k < tile.rows ? kk_pending_mark() : kk_zero();
    if (threadIdx.x == 0) front = -1;
    __syncthreads();
  }
  for (int task = warp; first + task < end; task += warps) {
    const lane_head coming = load_lane(t, next);
    next                   = load_task(s, first + task + 2 * warps, end);
    run_task<KIND>(t, walk, row, tile, task, knob);
    row = coming;
  }
}

static __global__ void mark_pending(kk_int rows, kk_int columns, kk_scalar *x, int64_t ldx, void *counter)
{
  const int64_t i = kk_thread_index();
  if (i == 0) *static_cast<unsigned long long *>(counter) = 0;
  for (kk_int c = 0; i < rows && c < columns; c++) x[i + c * ldx] = kk_pending_mark();
}

static kk_status run_walk(kk_context *ctx, const kk_triangle *t, const kk_walk *walk)
{
  if (!t->rows) return KK_SUCCESS;
  const kk_schedule &s      = t->schedule;
  const bool         solve  = walk->x == walk->y;
  const unsigned     blocks = static_cast<unsigned>(s.pieces) * static_cast<unsigned>(walk->columns);
  const knobs        knob   = {TUNE("KK_PATIENCE", 16), TUNE("KK_GATE", 1), TUNE("KK_NAP", 0), 0};
  if (solve) KK_TRY(kk_launch(ctx, mark_pending, t->rows, t->rows, walk->columns, walk->y, walk->ldy, s.progress));
  if (solve && s.tile) {
    const size_t bytes = (s.tile + 1) * sizeof(kk_scalar);
    if (bytes > 40 << 10)
      KK_TRY_CUDA(ctx, cudaFuncSetAttribute(sweep<SOLVE_TILES>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                            static_cast<int>(bytes)));
    sweep<SOLVE_TILES><<<blocks, TUNE("KK_THREADS", TILE_THREADS), bytes, kk_stream(ctx)>>>(*t, *walk, knob);
  } else {
    const auto kernel = solve ? sweep<SOLVE> : sweep<MULTIPLY>;
    kernel<<<blocks, KK_UNTILED_TASKS * KK_WARP, 0, kk_stream(ctx)>>>(*t, *walk, knob);
  }
  return kk_cuda_status(ctx, cudaGetLastError());
}

static kk_status plan(kk_context *ctx, int count, const kk_half halves[], bool factor, kk_schedule schedules[])
{
  int device = 0, shared = 0;
  KK_TRY_CUDA(ctx, cudaGetDevice(&device));
  KK_TRY_CUDA(ctx, cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  const int64_t bytes = kk_min(TUNE("KK_TILE_KB", TILE_BYTES >> 10) << 10, shared - 1024);
  return kk_plan_wavefront(ctx, static_cast<kk_int>(bytes / sizeof(kk_scalar)), count, halves, factor, schedules);
}

template <kk_row_kind KIND> static __global__ void do_rows(const kk_row_job job)
{
  if (kk_thread_index() < job.rows) kk_do_row(&job, KIND, static_cast<kk_int>(kk_thread_index()));
}

static kk_status each_row(kk_context *ctx, const kk_row_job *job)
{
  static void (*const kernels[])(kk_row_job) = {do_rows<KK_ROW_INVERT>, do_rows<KK_ROW_LOAD>,  do_rows<KK_ROW_MIRROR>,
                                                do_rows<KK_ROW_MOVE>,   do_rows<KK_ROW_UPPER>, do_rows<KK_ROW_CHECK>};
  return kk_launch(ctx, kernels[job->kind], job->rows, *job);
}

/* One warp for each row, in substitution order. b is a copy of the right-hand side. */
static __global__ void substitute_rows(const kk_substitution job, const kk_scalar *b, kk_scalar *x, void *counter)
{
  const int64_t k = kk_draw_ticket(counter) * (KK_BLOCK / KK_WARP) + threadIdx.x / KK_WARP;
  if (k >= job.a.rows) return;
  const kk_int i    = kk_step_row(job.a.rows, job.upper, static_cast<kk_int>(k));
  const int    lane = static_cast<int>(threadIdx.x % KK_WARP);
  kk_scalar    sum = lane ? kk_zero() : b[i], d = kk_zero();
  for (int64_t p = static_cast<int64_t>(job.a.row_start[i]) + lane; p < job.a.row_start[i + 1]; p += KK_WARP) {
    const kk_int    j = job.a.col[p];
    const kk_scalar v = job.a.val[p];
    if (j == i) d += v;
    else if ((j > i) == job.upper) sum = kk_fma(-v, kk_await(x + j), sum);
  }
  sum = kk_lanes_sum(sum, KK_WARP);
  d   = kk_lanes_sum(d, KK_WARP);
  if (!lane) kk_publish(x + i, job.unit ? sum : kk_div(sum, d));
}

static kk_status substitute_columns(kk_context *ctx, const kk_substitution *job)
{
  const kk_int rows    = job->a.rows;
  kk_scalar   *scratch = nullptr;
  KK_TRY(kk_scratch(ctx, (static_cast<size_t>(rows) + 2) * sizeof(kk_scalar), &scratch));
  for (kk_int c = 0; c < job->columns; c++) {
    kk_scalar *x = job->x + c * job->ldx, *b = scratch + 2;
    KK_TRY(kk_copy(ctx, x, rows, sizeof(*x), b));
    KK_TRY(kk_launch(ctx, mark_pending, rows, rows, 1, x, 0, scratch));
    KK_TRY(kk_launch(ctx, substitute_rows, static_cast<int64_t>(rows) * KK_WARP, *job, b, x, scratch));
  }
  return KK_SUCCESS;
}

/* Adding columns into x from many threads would not be repeatable, so a transposed solve makes a passing copy. */
static kk_status substitute(kk_context *ctx, const kk_substitution *job)
{
  if (!job->transpose) return substitute_columns(ctx, job);
  kk_substitution turned = *job;
  kk_rearranged   copy   = {};
  turned.upper           = !job->upper;
  kk_status status       = kk_rearranged_transpose(ctx, &job->a, &copy);
  if (!status) status = kk_rearranged_refresh(ctx, job->a.val, job->conjugate, &copy, &turned.a);
  if (!status) status = substitute_columns(ctx, &turned);
  kk_rearranged_clear(ctx, &copy);
  return status;
}

KK_CUDA_TABLE(kk_ordered_ops) = {false, plan, run_walk, each_row, substitute};
