/* The primitives on packed triangles, for CUDA. poll.cuh says why no wait for another block can last. */
#include "csr.h"
#include "poll.cuh"
#include "triangle_row.h"

enum {
  LEVEL_THREADS = 128,
  LEVEL_BLOCKS  = 4
}; /* of a sweep by levels, and how many fit a multiprocessor for certain */

struct knobs {
  int patience, probe;
};

/* A task leads to its rows, and a row to its entries. A tile loads each of these a turn before the next needs it. */
struct task_head {
  kk_int   first, last;
  uint32_t shape;
};
struct row_head {
  kk_int   i, begin, end; /* i is -1 for an idle lane */
  uint32_t shape;
};

/* Up to KK_LANE_ENTRIES consecutive entries of a row, from p on. */
struct lane_part {
  kk_int i, p;
  kk_int left;                      /* the row's entries from p on */
  kk_int distance[KK_LANE_ENTRIES]; /* 0 where the lane has no entry */
};

static __device__ __forceinline__ task_head load_task(const kk_schedule &s, kk_int task, kk_int end)
{
  if (task >= end) return {0, 0, 0};
  return {__ldg(s.task_start + task), __ldg(s.task_start + task + 1), __ldg(s.shape + task)};
}

static __device__ __forceinline__ row_head load_row(const kk_triangle &t, task_head task)
{
  const int k = static_cast<int>(threadIdx.x % KK_WARP) >> kk_shape_field(task.shape, KK_SHAPE_LOG_LANES);
  if (k >= task.last - task.first) return {-1, 0, 0, task.shape};
  const kk_int position = task.first + k;
  return {__ldg(t.schedule.row + position), __ldg(t.start + position), __ldg(t.start + position + 1), task.shape};
}

static __device__ __forceinline__ int lanes_of(uint32_t shape)
{
  return 1 << kk_shape_field(shape, KK_SHAPE_LOG_LANES);
}

/* The part that starts `skip` entries after begin, of `length` that are left there. */
static __device__ __forceinline__ lane_part load_part(const kk_triangle &t, bool wide, kk_int i, kk_int begin,
                                                      kk_int length, int skip)
{
  lane_part part = {i, begin + (skip < length ? skip : 0), length - skip, {}};
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++)
    if (e < part.left) part.distance[e] = kk_load_distance(t.distance, static_cast<int64_t>(part.p) + e, wide);
  return part;
}

static __device__ __forceinline__ lane_part first_part(const kk_triangle &t, bool wide, row_head row)
{
  const int lane = static_cast<int>(threadIdx.x) & (lanes_of(row.shape) - 1);
  return load_part(t, wide, row.i, row.begin, row.end - row.begin, KK_LANE_ENTRIES * lane);
}

/* Only a row that has the whole warp can have more entries than its lanes hold at once. */
static __device__ __forceinline__ bool next_part(const kk_triangle &t, bool wide, lane_part *part)
{
  if (!__any_sync(KK_FULL_WARP, part->left > KK_LANE_ENTRIES * KK_WARP)) return false;
  *part = load_part(t, wide, part->i, part->p, part->left, KK_LANE_ENTRIES * KK_WARP);
  return true;
}

struct factors {
  kk_scalar        v[KK_LANE_ENTRIES], x[KK_LANE_ENTRIES];
  const kk_scalar *place[KK_LANE_ENTRIES]; /* of x */
};

/* The part's values, and a first look at x at the distances beyond `near`. All else is zero. */
static __device__ __forceinline__ factors load_factors(const kk_triangle &t, bool narrow, const lane_part &part,
                                                       const kk_scalar *x, kk_int near, bool solve, int probe)
{
  const void  *val  = narrow ? static_cast<const void *>(t.narrow_val) : t.val;
  const kk_int step = t.upper ? 1 : -1;
  factors      f;
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++) {
    f.v[e]     = e < part.left ? kk_load_value(val, static_cast<int64_t>(part.p) + e, narrow) : kk_zero();
    f.place[e] = x + (part.i + step * part.distance[e]);
    f.x[e]     = part.distance[e] <= near ? kk_zero()
                 : !solve                 ? *f.place[e]
                 : probe                  ? kk_pending_mark()
                                          : kk_peek(f.place[e]);
  }
  return f;
}

static __device__ __forceinline__ kk_scalar subtract(kk_scalar sum, const factors &f)
{
  return kk_fma(-f.v[1], f.x[1], kk_fma(-f.v[0], f.x[0], sum)) - kk_fma(f.v[3], f.x[3], kk_mul(f.v[2], f.x[2]));
}

static __device__ __forceinline__ bool leads(kk_int i, uint32_t shape)
{
  return i >= 0 && (threadIdx.x & (lanes_of(shape) - 1)) == 0;
}

/* As kk_lanes_sum(), with no loop on the critical path. */
static __device__ __forceinline__ kk_scalar row_sum(kk_scalar sum, int lanes)
{
#pragma unroll
  for (int other = 1; other < KK_WARP; other *= 2) {
    if (other >= lanes) break;
    sum += kk_make(__shfl_xor_sync(KK_FULL_WARP, kk_re(sum), other),
                   KK_COMPLEX ? __shfl_xor_sync(KK_FULL_WARP, kk_im(sum), other) : 0);
  }
  return sum;
}

static __device__ __forceinline__ void prefetch(const void *place)
{
  asm volatile("prefetch.global.L2 [%0];" ::"l"(place));
}

/* Calls run(part, shape) for every stride-th task from `task` to before `end`, with the next three on their way. */
template <bool WIDE, bool NARROW, bool PF, typename Run>
static __device__ __forceinline__ void take_tasks(const kk_triangle &t, kk_int task, kk_int end, int stride, Run run)
{
  const kk_schedule &s     = t.schedule;
  row_head           row   = load_row(t, load_task(s, task, end));
  uint32_t           shape = row.shape;
  lane_part          part  = first_part(t, WIDE, row);
  row                      = load_row(t, load_task(s, task + stride, end));
  task_head head           = load_task(s, task + 2 * stride, end);
#pragma unroll 1
  for (; task < end; task += stride) {
    const lane_part coming       = first_part(t, WIDE, row);
    const uint32_t  coming_shape = row.shape;
    if (coming.left > 0) prefetch(NARROW ? static_cast<const void *>(t.narrow_val + coming.p) : t.val + coming.p);
    [[maybe_unused]] const kk_int old = head.first;
    row                               = load_row(t, head);
    head                              = load_task(s, task + 3 * stride, end);
    if (PF) {
      if (coming.left > 0 && coming.p < t.entries - 4096)
        prefetch(static_cast<const char *>(t.distance) + (coming.p + 4096) * (WIDE ? sizeof(kk_int) : 2));
      if (threadIdx.x % KK_WARP < 4) {
        const int     lane  = threadIdx.x % KK_WARP;
        const kk_int *array = lane == 0   ? s.row
                              : lane == 1 ? t.start
                              : lane == 2 ? s.task_start
                                          : reinterpret_cast<const kk_int *>(s.shape);
        prefetch(array + (lane < 2 ? min(old + 1024, t.rows - 1) : min(task + 256, s.tasks - 1)));
      }
    }
    run(part, shape);
    part  = coming;
    shape = coming_shape;
  }
}

/* A solve by levels, or a product, with a column for each blockIdx.y. Each warp keeps the order of its tasks, and a
   solve is launched cooperatively, so the earliest unfinished task is always running. */
template <bool WIDE, bool NARROW, bool SOLVE>
static __global__ void __launch_bounds__(LEVEL_THREADS, LEVEL_BLOCKS)
    sweep_levels(const kk_triangle t, const kk_walk block, knobs knob)
{
  const kk_walk walk  = kk_walk_column(block, static_cast<kk_int>(blockIdx.y));
  const int     warps = static_cast<int>(gridDim.x * blockDim.x / KK_WARP);
  const auto    first = static_cast<kk_int>(threadIdx.x / KK_WARP * gridDim.x + blockIdx.x);
  take_tasks<WIDE, NARROW, false>(t, first, t.schedule.tasks, warps, [&](lane_part part, uint32_t shape) {
    const bool leader = leads(part.i, shape);
    factors    f      = load_factors(t, NARROW, part, walk.x, 0, SOLVE, knob.probe);
    kk_scalar  sum    = leader ? kk_walk_terms(&walk, part.i) : kk_zero();
    for (;; f = load_factors(t, NARROW, part, walk.x, 0, SOLVE, 0)) {
      if (SOLVE) kk_await_rest(f.place, f.x, knob.patience);
      sum = subtract(sum, f);
      if (lanes_of(shape) < KK_WARP || !next_part(t, WIDE, &part)) break;
    }
    sum = row_sum(sum, lanes_of(shape));
    if (leader) kk_publish(walk.y + part.i, sum);
  });
}

/* A tile's rows in substitution order. Each place holds its right-hand side, and then its solution. */
extern __shared__ kk_scalar tile[];

/* The tasks of a stage wait at a hardware barrier, at which those of the stage before arrive when they are done. */
static __device__ __forceinline__ void await_stage(uint32_t shape)
{
  asm volatile("bar.sync %0, %1;" ::"r"(kk_shape_field(shape, KK_SHAPE_BARRIER)),
               "r"(KK_WARP * kk_shape_field(shape, KK_SHAPE_WARPS_BEFORE))
               : "memory");
}

static __device__ __forceinline__ void end_stage(uint32_t shape)
{
  asm volatile("bar.arrive %0, %1;" ::"r"((kk_shape_field(shape, KK_SHAPE_BARRIER) + 1) % KK_BARRIERS),
               "r"(KK_WARP * kk_shape_field(shape, KK_SHAPE_WARPS_AFTER))
               : "memory");
}

/* The same value, which the compiler must now hold in a register rather than work it out again after a barrier. */
static __device__ __forceinline__ unsigned held(unsigned value)
{
  asm volatile("" : "+r"(value));
  return value;
}

static __device__ __forceinline__ kk_scalar *in_tile(unsigned address)
{
  return reinterpret_cast<kk_scalar *>(reinterpret_cast<char *>(tile) + address) - 1;
}

/* Where a scalar ends in the tile, in bytes: for a lane's row, and for its columns, with 0 for those outside the tile. */
struct tile_places {
  unsigned row, column[KK_LANE_ENTRIES];
};

static __device__ __forceinline__ tile_places places_of(const lane_part &part, int own)
{
  tile_places at = {held((own + 1) * sizeof(kk_scalar)), {}};
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++) {
    const kk_int d = part.distance[e];
    at.column[e]   = held(d && d <= own ? at.row - static_cast<unsigned>(d) * sizeof(kk_scalar) : 0);
  }
  return at;
}

static __device__ __forceinline__ kk_scalar subtract_in_tile(kk_scalar sum, factors f, const tile_places &at)
{
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++)
    if (at.column[e]) f.x[e] = *in_tile(at.column[e]);
  return subtract(sum, f);
}

/* All that needs no row of this tile happens before the barrier, while earlier stages are still at work. */
template <bool WIDE, bool NARROW>
static __device__ __forceinline__ void run_tile_task(const kk_triangle &t, lane_part part, uint32_t shape,
                                                     kk_int origin, kk_scalar *y, knobs knob)
{
  const int         own    = part.i < 0 ? 0 : static_cast<int>(t.upper ? origin - part.i : part.i - origin);
  const int         lanes  = lanes_of(shape);
  const bool        leader = leads(part.i, shape);
  factors           f      = load_factors(t, NARROW, part, y, own, true, knob.probe);
  const tile_places at     = places_of(part, own);
  kk_scalar         sum    = leader ? *in_tile(at.row) : kk_zero();
  kk_await_rest(f.place, f.x, knob.patience);
  await_stage(shape);
  sum = subtract_in_tile(sum, f, at);
  if (lanes > 1) {
    while (lanes == KK_WARP && next_part(t, WIDE, &part)) {
      f = load_factors(t, NARROW, part, y, own, true, 0);
      kk_await_rest(f.place, f.x, knob.patience);
      sum = subtract_in_tile(sum, f, places_of(part, own));
    }
    sum = row_sum(sum, lanes);
  }
  if (leader) *in_tile(at.row) = sum;
  end_stage(shape);
  if (leader) kk_publish(y + part.i, sum);
}

/* The plain terms have a loop of their own, which keeps several loads under way. */
static __device__ __forceinline__ void fill_tile(const kk_walk &walk, kk_int origin, int step, int rows)
{
  if (walk.nodes || walk.z[0] || !walk.b) {
    for (int k = threadIdx.x; k < rows; k += blockDim.x) tile[k] = kk_walk_terms(&walk, origin + step * k);
    return;
  }
#pragma unroll 4
  for (int k = threadIdx.x; k < rows; k += blockDim.x) {
    const kk_int i = origin + step * k;
    tile[k]        = walk.d ? kk_mul(walk.d[i], walk.b[i]) : walk.b[i];
  }
}

/* One tile for each block. Its tasks are dealt to the warps in turn. */
template <bool WIDE, bool NARROW, bool PF>
static __global__ void __launch_bounds__(KK_TILE_WARPS *KK_WARP)
    sweep_tiles(const kk_triangle t, const kk_walk block, knobs knob)
{
  const kk_schedule &s      = t.schedule;
  const unsigned     ticket = static_cast<unsigned>(kk_draw_ticket(s.progress));
  const kk_int       piece  = static_cast<kk_int>(ticket % static_cast<unsigned>(s.pieces));
  const kk_walk      walk   = kk_walk_column(block, static_cast<kk_int>(ticket / static_cast<unsigned>(s.pieces)));
  const kk_int       origin = kk_step_row(t.rows, t.upper, piece * s.tile);
  fill_tile(walk, origin, t.upper ? -1 : 1, static_cast<int>(kk_min(s.tile, t.rows - piece * s.tile)));
  /* The shuffles tell the compiler that a whole warp has one value, and stop it from working that out anew. */
  const kk_int task = s.piece_start[piece] + __shfl_sync(KK_FULL_WARP, threadIdx.x / KK_WARP, 0);
  kk_scalar   *y    = block.y + __shfl_sync(KK_FULL_WARP, walk.y - block.y, 0);
  __syncthreads();
  take_tasks<WIDE, NARROW, PF>(t, task, s.piece_start[piece + 1], s.warps, [&](const lane_part &part, uint32_t shape) {
    run_tile_task<WIDE, NARROW>(t, part, shape, origin, y, knob);
  });
}

static __global__ void mark_pending(kk_int rows, kk_int columns, kk_scalar *x, int64_t ldx, void *counter)
{
  const int64_t i = kk_thread_index();
  if (i == 0) *static_cast<unsigned long long *>(counter) = 0;
  for (kk_int c = 0; i < rows && c < columns; c++) x[i + c * ldx] = kk_pending_mark();
}

template <bool WIDE, bool NARROW> static kk_status launch_walk(kk_context *ctx, kk_triangle t, kk_walk walk)
{
  const kk_schedule &s       = t.schedule;
  const auto         columns = static_cast<unsigned>(walk.columns);
  const int64_t      room    = kk_max(1, int64_t{LEVEL_BLOCKS} * ctx->multiprocessors / columns);
  knobs              knob    = {TUNE("KK_PATIENCE", s.tile ? 2 : 16), TUNE("KK_PROBE", 0)};
  if (walk.x != walk.y) {
    const auto blocks = static_cast<unsigned>(kk_min(2 * room, kk_ceil_div(s.tasks, LEVEL_THREADS / KK_WARP)));
    sweep_levels<WIDE, NARROW, false><<<dim3(blocks, columns), LEVEL_THREADS, 0, kk_stream(ctx)>>>(t, walk, knob);
    return kk_cuda_status(ctx, cudaGetLastError());
  }
  KK_TRY(kk_launch(ctx, mark_pending, t.rows, t.rows, walk.columns, walk.y, walk.ldy, s.progress));
  if (!s.tile) {
    const int64_t warps  = s.warps * TUNE("KK_AHEAD", 100) / 100;
    const int64_t per    = kk_min(LEVEL_THREADS / KK_WARP, kk_ceil_div(warps, ctx->multiprocessors));
    int64_t       blocks = kk_min(room, kk_ceil_div(warps, per));
    if (blocks > ctx->multiprocessors)
      blocks = kk_min(room, (blocks + ctx->multiprocessors / 2) / ctx->multiprocessors * ctx->multiprocessors);
    void *arguments[] = {&t, &walk, &knob};
    return kk_cuda_status(
        ctx, cudaLaunchCooperativeKernel(sweep_levels<WIDE, NARROW, true>, dim3(static_cast<unsigned>(blocks), columns),
                                         static_cast<unsigned>(per) * KK_WARP, arguments, 0, kk_stream(ctx)));
  }
  const auto kernel = TUNE("KK_PF", 0) ? sweep_tiles<WIDE, NARROW, true> : sweep_tiles<WIDE, NARROW, false>;
  const int  bytes  = static_cast<int>(s.tile * sizeof(kk_scalar));
  if (bytes > 40 << 10)
    KK_TRY_CUDA(ctx, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  kernel<<<static_cast<unsigned>(s.pieces) * columns, s.warps * KK_WARP, bytes, kk_stream(ctx)>>>(t, walk, knob);
  return kk_cuda_status(ctx, cudaGetLastError());
}

static kk_status run_walk(kk_context *ctx, const kk_triangle *t, const kk_walk *walk)
{
  if (!t->rows) return KK_SUCCESS;
  if (kk_is_wide(t)) return (t->narrow ? launch_walk<true, true> : launch_walk<true, false>)(ctx, *t, *walk);
  return (t->narrow ? launch_walk<false, true> : launch_walk<false, false>)(ctx, *t, *walk);
}

static kk_status plan(kk_context *ctx, int count, const kk_half halves[], bool factor, kk_schedule schedules[])
{
  int device = 0, shared = 0;
  KK_TRY_CUDA(ctx, cudaGetDevice(&device));
  KK_TRY_CUDA(ctx, cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  const int64_t bytes = kk_min(TUNE("KK_TILE_KB", 194) << 10, shared - 1024);
  return kk_plan_wavefront(ctx, static_cast<kk_int>(bytes / sizeof(kk_scalar)), count, halves, factor, schedules);
}

template <kk_row_kind KIND> static __global__ void do_rows(const kk_row_job job)
{
  if (kk_thread_index() < job.rows) kk_do_row(&job, KIND, static_cast<kk_int>(kk_thread_index()));
}

static kk_status each_row(kk_context *ctx, const kk_row_job *job)
{
  static void (*const kernels[])(kk_row_job) = {do_rows<KK_ROW_SCALE>, do_rows<KK_ROW_MIRROR>, do_rows<KK_ROW_MOVE>,
                                                do_rows<KK_ROW_PART>, do_rows<KK_ROW_CHECK>};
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
