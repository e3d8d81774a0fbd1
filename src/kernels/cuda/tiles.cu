/* The sweep over a packed triangle, for CUDA. A block takes a tile, and deals its tasks to its warps in turn.

   Within the tile, rows meet in shared memory. A stage's tasks wait at a hardware barrier, at which those of the stage
   before arrive when they are done. A stage has a task, and there are as many barriers as warps, so a warp that has
   ended one task finds the barrier of its next one free.

   Between tiles, rows meet in an array that is ordered by position, so that a warp's stores and polls are contiguous.
   The sums of a long row's shares come the same way, from blocks with earlier tickets.
   poll.cuh says why no such wait can last. */
#include "ordered.cuh"
#include "poll.cuh"
#include "triangle_row.h"

enum { TILE_THREADS = KK_TILE_WARPS * KK_WARP };
static_assert(int{KK_WARP_LANES} == KK_WARP, "the schedule is made for warps of this size");

/* A task leads to its rows, and a row to its entries. Each is loaded a turn before the next needs it. */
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

static __device__ __forceinline__ int lanes_of(uint32_t shape)
{
  return 1 << kk_shape_field(shape, KK_SHAPE_LOG_LANES);
}

/* Which of its task's rows a lane works on. */
static __device__ __forceinline__ int row_in_task(uint32_t shape)
{
  return static_cast<int>(threadIdx.x % KK_WARP) >> kk_shape_field(shape, KK_SHAPE_LOG_LANES);
}

static __device__ __forceinline__ task_head load_task(const kk_schedule &s, kk_int task, kk_int end)
{
  if (task >= end) return {0, 0, 0};
  return {__ldg(s.task_start + task), __ldg(s.task_start + task + 1), __ldg(s.shape + task)};
}

static __device__ __forceinline__ row_head load_row(const kk_triangle &t, task_head task)
{
  if (row_in_task(task.shape) >= task.last - task.first) return {-1, 0, 0, task.shape};
  const kk_int position = task.first + row_in_task(task.shape);
  return {__ldg(t.schedule.row + position), __ldg(t.start + position), __ldg(t.start + position + 1), task.shape};
}

/* The part that starts `skip` entries after begin, of `length` that are left there. */
template <bool WIDE>
static __device__ __forceinline__ lane_part load_part(const kk_triangle &t, kk_int i, kk_int begin, kk_int length,
                                                      kk_int skip)
{
  lane_part part = {i, begin + (skip < length ? skip : 0), length - skip, {}};
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++)
    if (e < part.left) part.distance[e] = kk_load_distance(t.distance, static_cast<int64_t>(part.p) + e, WIDE);
  return part;
}

template <bool WIDE> static __device__ __forceinline__ lane_part first_part(const kk_triangle &t, row_head row)
{
  const int lane = static_cast<int>(threadIdx.x) & (lanes_of(row.shape) - 1);
  return load_part<WIDE>(t, row.i, row.begin, row.end - row.begin, KK_LANE_ENTRIES * lane);
}

/* Only a row that has the whole warp can have more entries than its lanes hold at once. */
template <bool WIDE> static __device__ __forceinline__ bool next_part(const kk_triangle &t, lane_part *part)
{
  if (!__any_sync(KK_FULL_WARP, part->left > KK_LANE_ENTRIES * KK_WARP)) return false;
  *part = load_part<WIDE>(t, part->i, part->p, part->left, KK_LANE_ENTRIES * KK_WARP);
  return true;
}

/* A tile's rows in substitution order, after one unused place. Each place holds the row's terms, and then its result. */
extern __shared__ kk_scalar tile[];

#if KK_SINGLE
  #define PTX_REAL      "f32"
  #define REAL_REGISTER "f"
#else
  #define PTX_REAL      "f64"
  #define REAL_REGISTER "d"
#endif

/* A place is an address in shared memory, or 0 for none. Through a pointer, the compiler would form the address only
   after the barrier. */
static __device__ __forceinline__ kk_scalar read_place(unsigned place)
{
  kk_real part[2] = {0, 0};
#pragma unroll
  for (int k = 0; k <= KK_COMPLEX; k++)
    asm volatile("ld.shared." PTX_REAL " %0, [%1];"
                 : "=" REAL_REGISTER(part[k])
                 : "r"(place + k * unsigned{sizeof(kk_real)})
                 : "memory");
  return kk_make(part[0], part[1]);
}

static __device__ __forceinline__ void write_place(unsigned place, kk_scalar a)
{
#pragma unroll
  for (int k = 0; k <= KK_COMPLEX; k++)
    asm volatile("st.shared." PTX_REAL " [%0], %1;" ::"r"(place + k * unsigned{sizeof(kk_real)}),
                 REAL_REGISTER(k ? kk_im(a) : kk_re(a))
                 : "memory");
}

/* What a tile's tasks share. */
struct tile_view {
  kk_int     origin; /* the first row */
  unsigned   start;  /* its place */
  kk_scalar *x;      /* for a product, by row; for a solve, by position */
  kk_scalar *sums;   /* of the shares */
};

/* What a sweep is compiled for. With SHARES the triangle has long rows. */
template <bool SOLVE_, bool WIDE_, bool NARROW_, bool SHARES_> struct variant {
  static constexpr bool SOLVE = SOLVE_, WIDE = WIDE_, NARROW = NARROW_, SHARES = SHARES_;
};

/* The same value, which the compiler must now work out here and hold in a register. */
static __device__ __forceinline__ unsigned held(unsigned value)
{
  asm volatile("" : "+r"(value));
  return value;
}

static __device__ __forceinline__ unsigned place_of(const tile_view &view, bool present, kk_int k)
{
  return held(present ? view.start + static_cast<unsigned>(k) * unsigned{sizeof(kk_scalar)} : 0);
}

/* A part's values and the x that they multiply, or zeros. An x that has a place in the tile is yet to be read. */
struct factors {
  kk_scalar v[KK_LANE_ENTRIES], x[KK_LANE_ENTRIES];
  unsigned  place[KK_LANE_ENTRIES];
};

/* For a solve this waits for the rows of other tiles. own is the row's number within its tile. */
template <class V>
static __device__ __forceinline__ factors load_factors(const kk_triangle &t, const lane_part &part, int own,
                                                       const tile_view &view)
{
  const void      *val  = V::NARROW ? static_cast<const void *>(t.narrow_val) : t.val;
  const kk_int     step = t.upper ? 1 : -1, near = V::SOLVE ? own : 0;
  const kk_scalar *far[KK_LANE_ENTRIES];
  factors          f;
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++) {
    const kk_int d = part.distance[e], j = part.i + step * d;
    far[e] = view.x + (V::SOLVE && d > near ? __ldg(t.place + j) : j);
    f.v[e] = e < part.left ? kk_load_value(val, static_cast<int64_t>(part.p) + e, V::NARROW) : kk_zero();
  }
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++) {
    const kk_int d = part.distance[e];
    f.x[e]         = d <= near ? kk_zero() : V::SOLVE ? kk_peek(far[e]) : *far[e];
    f.place[e]     = V::SOLVE ? place_of(view, d && d <= near, own - d) : 0;
  }
  if (V::SOLVE) kk_await_all(far, f.x);
  return f;
}

static __device__ __forceinline__ kk_scalar subtract(kk_scalar sum, factors f)
{
#pragma unroll
  for (int e = 0; e < KK_LANE_ENTRIES; e++)
    if (f.place[e]) f.x[e] = read_place(f.place[e]);
  return kk_fma(-f.v[1], f.x[1], kk_fma(-f.v[0], f.x[0], sum)) - kk_fma(f.v[3], f.x[3], kk_mul(f.v[2], f.x[2]));
}

/* As kk_lanes_sum() for two lanes or more, with no loop on the critical path. */
static __device__ __forceinline__ kk_scalar row_sum(kk_scalar sum, int lanes)
{
#pragma unroll
  for (int other = 1; other < KK_WARP; other *= 2) {
    sum += kk_make(__shfl_xor_sync(KK_FULL_WARP, kk_re(sum), other),
                   KK_COMPLEX ? __shfl_xor_sync(KK_FULL_WARP, kk_im(sum), other) : 0);
    if (2 * other == lanes) break;
  }
  return sum;
}

static __device__ __forceinline__ void wait_at(int barrier, int warps)
{
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(KK_WARP * warps) : "memory");
}

static __device__ __forceinline__ void arrive_at(unsigned barrier, unsigned threads)
{
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

static __device__ __forceinline__ int barrier_after(uint32_t shape)
{
  return (kk_shape_field(shape, KK_SHAPE_BARRIER) + 1) % KK_TILE_WARPS;
}

/* One warp's work in a piece of shares. Every column lies in an earlier tile. */
template <class V>
static __device__ __forceinline__ void run_share(const kk_triangle &t, kk_int s, const tile_view &view)
{
  const kk_share share = t.schedule.share[s];
  const int      lane  = threadIdx.x % KK_WARP;
  lane_part      part  = load_part<V::WIDE>(t, t.schedule.row[share.position], t.start[share.position] + share.first,
                                      share.count, KK_LANE_ENTRIES * lane);
  kk_scalar      sum   = kk_zero();
  do sum = subtract(sum, load_factors<V>(t, part, 0, view));
  while (next_part<V::WIDE>(t, &part));
  sum = row_sum(sum, KK_WARP);
  if (!lane) kk_publish(view.sums + s, sum);
}

/* Returns the lane's part of the sum of the task's shares, and moves its entries past them. */
template <class V>
static __device__ __forceinline__ kk_scalar take_shares(const kk_triangle &t, kk_int task, const tile_view &view,
                                                        lane_part *part)
{
  const kk_int first = t.schedule.task_share[task], last = t.schedule.task_share[task + 1];
  if (first == last) return kk_zero();
  const kk_share nearest = t.schedule.share[last - 1];
  *part                  = load_part<V::WIDE>(t, part->i, part->p, part->left, nearest.first + nearest.count);
  return kk_lanes_await_sum(view.sums + first, last - first, [](kk_scalar a) { return a; });
}

/* All that needs no row of this tile happens before the barrier, while earlier stages are still at work. */
template <class V>
static __device__ __forceinline__ void run_task(const kk_triangle &t, kk_int task, lane_part part, uint32_t shape,
                                                const tile_view &view)
{
  const int      own      = part.i < 0 ? 0 : static_cast<int>(t.upper ? view.origin - part.i : part.i - view.origin);
  const int      lanes    = lanes_of(shape);
  const unsigned place    = place_of(view, part.i >= 0 && (threadIdx.x & (lanes - 1)) == 0, own);
  const kk_int   position = __ldg(t.schedule.task_start + task) + row_in_task(shape);
  kk_scalar      sum      = place ? read_place(place) : kk_zero();
  if (V::SHARES && lanes == KK_WARP) sum += take_shares<V>(t, task, view, &part);
  const factors  f    = load_factors<V>(t, part, own, view);
  const unsigned next = held(barrier_after(shape)), after = held(KK_WARP * kk_shape_field(shape, KK_SHAPE_WARPS_AFTER));
  const auto     begin = [&] {
    if (V::SOLVE) wait_at(kk_shape_field(shape, KK_SHAPE_BARRIER), kk_shape_field(shape, KK_SHAPE_WARPS_BEFORE));
    sum = subtract(sum, f);
  };
  /* Branching before the barrier keeps the branch off the critical path. */
  if (lanes == 1) begin();
  else {
    begin();
    if (lanes == KK_WARP)
      while (next_part<V::WIDE>(t, &part)) sum = subtract(sum, load_factors<V>(t, part, own, view));
    sum = row_sum(sum, lanes);
  }
  if (place) write_place(place, sum);
  if (V::SOLVE && after) arrive_at(next, after);
  if (V::SOLVE && place) kk_publish(view.x + position, sum);
}

static __device__ __forceinline__ void prefetch(const void *place)
{
  asm volatile("prefetch.global.L2 [%0];" ::"l"(place));
}

/* Runs every KK_TILE_WARPS-th task from `task` to before `end`, with the next three on their way. */
template <class V>
static __device__ __forceinline__ void run_tasks(const kk_triangle &t, kk_int task, kk_int end, const tile_view &view)
{
  const kk_schedule &s     = t.schedule;
  row_head           row   = load_row(t, load_task(s, task, end));
  uint32_t           shape = row.shape;
  lane_part          part  = first_part<V::WIDE>(t, row);
  row                      = load_row(t, load_task(s, task + KK_TILE_WARPS, end));
  task_head head           = load_task(s, task + 2 * KK_TILE_WARPS, end);
#pragma unroll 1
  for (; task < end; task += KK_TILE_WARPS) {
    const lane_part coming       = first_part<V::WIDE>(t, row);
    const uint32_t  coming_shape = row.shape;
    if (coming.left > 0) prefetch(V::NARROW ? static_cast<const void *>(t.narrow_val + coming.p) : t.val + coming.p);
    row  = load_row(t, head);
    head = load_task(s, task + 3 * KK_TILE_WARPS, end);
    run_task<V>(t, task, part, shape, view);
    part  = coming;
    shape = coming_shape;
  }
}

/* The rows of a piece. Reading them again after the tasks spares registers. */
struct tile_rows {
  kk_int origin;
  int    count;
};

static __device__ __forceinline__ tile_rows rows_of(const kk_triangle &t, kk_int piece)
{
  const kk_int *tasks = t.schedule.piece_start + piece, first = t.schedule.task_start[tasks[0]];
  return {kk_step_row(t.rows, t.upper, first), static_cast<int>(t.schedule.task_start[tasks[1]] - first)};
}

/* The plain terms have a loop of their own, which keeps several loads under way. */
static __device__ __forceinline__ void fill_tile(const kk_walk &walk, kk_int origin, int step, int rows)
{
  if (walk.nodes || walk.z[0] || !walk.b) {
#pragma unroll 2
    for (int k = threadIdx.x; k < rows; k += TILE_THREADS) tile[1 + k] = kk_walk_terms(&walk, origin + step * k);
    return;
  }
#pragma unroll 8
  for (int k = threadIdx.x; k < rows; k += TILE_THREADS) {
    const kk_int i = origin + step * k;
    tile[1 + k]    = walk.d ? kk_mul(walk.d[i], walk.b[i]) : walk.b[i];
  }
}

/* For each column, exchange has a place for each share, and in a solve one for each row. All are pending at first. */
template <class V>
static __global__ void __launch_bounds__(TILE_THREADS, KK_COMPLEX || KK_INDEX64 ? 1 : 2)
    sweep(const kk_triangle t, const kk_walk block, kk_scalar *exchange, void *counter)
{
  const kk_schedule &s      = t.schedule;
  const unsigned     ticket = V::SOLVE || V::SHARES ? static_cast<unsigned>(kk_draw_ticket(counter)) : blockIdx.x;
  const auto         piece  = static_cast<kk_int>(ticket / static_cast<unsigned>(block.columns));
  const auto         column = static_cast<kk_int>(ticket % static_cast<unsigned>(block.columns));
  const kk_walk      walk   = kk_walk_column(block, column);
  const kk_int       begin = s.piece_start[piece], end = s.piece_start[piece + 1];
  const int          step = t.upper ? -1 : 1;
  tile_rows          rows = rows_of(t, piece);
  fill_tile(walk, rows.origin, step, rows.count);
  /* The shuffles tell the compiler that a whole warp has one value, and stop it from working that out anew. */
  const kk_int warp = __shfl_sync(KK_FULL_WARP, threadIdx.x / KK_WARP, 0);
  kk_scalar   *sums = exchange + static_cast<int64_t>(column) * s.shares;
  kk_scalar   *x =
      V::SOLVE
            ? exchange +
                __shfl_sync(KK_FULL_WARP,
                              static_cast<int64_t>(block.columns) * s.shares + static_cast<int64_t>(column) * t.rows, 0)
            : const_cast<kk_scalar *>(block.x) + column * block.ldx;
  const unsigned  start = __shfl_sync(KK_FULL_WARP, static_cast<unsigned>(__cvta_generic_to_shared(tile + 1)), 0);
  const tile_view view  = {rows.origin, start, x, sums};
  if (V::SHARES && !rows.count) {
    if (s.piece_share[piece] + warp < s.piece_share[piece + 1]) run_share<V>(t, s.piece_share[piece] + warp, view);
    return;
  }
  __syncthreads();
  run_tasks<V>(t, begin + warp, end, view);
  rows = rows_of(t, piece);
  wait_at(V::SOLVE ? barrier_after(s.shape[end - 1]) : 0, KK_TILE_WARPS);
  for (int k = threadIdx.x; k < rows.count; k += TILE_THREADS) walk.y[rows.origin + step * k] = tile[1 + k];
}

/* The sweep for the flags of a variant, of which the first few are chosen. */
template <bool... CHOSEN> static auto sweep_for(const bool (&flags)[4])
{
  if constexpr (sizeof...(CHOSEN) == 4) return sweep<variant<CHOSEN...>>;
  else return flags[sizeof...(CHOSEN)] ? sweep_for<CHOSEN..., true>(flags) : sweep_for<CHOSEN..., false>(flags);
}

kk_status kk_walk_tiles(kk_context *ctx, const kk_triangle *t, const kk_walk *walk)
{
  if (!t->rows) return KK_SUCCESS;
  const bool       solve  = walk->x == walk->y;
  const auto       kernel = sweep_for({solve, kk_is_wide(t), t->narrow, t->schedule.shares > 0});
  const int        bytes  = static_cast<int>((t->schedule.tile + 1) * sizeof(kk_scalar));
  const int64_t    places = t->schedule.shares + static_cast<int64_t>(solve ? t->rows : 0);
  kk_pending_space space  = {};
  if (places) KK_TRY(kk_pending_scratch(ctx, places * walk->columns, &space));
  if (bytes > 40 << 10)
    KK_TRY_CUDA(ctx, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  const auto blocks = static_cast<unsigned>(t->schedule.pieces * walk->columns);
  kernel<<<blocks, TILE_THREADS, bytes, kk_stream(ctx)>>>(*t, *walk, space.places, space.counter);
  return kk_cuda_status(ctx, cudaGetLastError());
}
