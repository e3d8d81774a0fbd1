/* The primitives on packed triangles for CUDA, but for the sweep in tiles.cu and the work on single rows in rows.cu. */
#include "csr.h"
#include "ordered.cuh"
#include "poll.cuh"
#include "triangle_row.h"

static __global__ void mark_pending(int64_t count, kk_pending_space space)
{
  const int64_t i = kk_thread_index();
  if (i == 0) *static_cast<unsigned long long *>(space.counter) = 0;
  for (int64_t k = i; k < count; k += gridDim.x * KK_BLOCK) space.places[k] = kk_pending_mark();
}

kk_status kk_pending_scratch(kk_context *ctx, int64_t count, kk_pending_space *space)
{
  enum { COUNTER_BYTES = 128 };
  KK_TRY(kk_scratch(ctx, COUNTER_BYTES + static_cast<size_t>(count) * sizeof(kk_scalar), &space->counter));
  space->places = static_cast<kk_scalar *>(space->counter) + COUNTER_BYTES / sizeof(kk_scalar);
  return kk_launch(ctx, mark_pending, kk_min(count + 1, int64_t{8} * KK_BLOCK * ctx->multiprocessors), count, *space);
}

/* With what a block needs besides, this fits the second largest share of shared memory, and so leaves some L1 cache. */
enum { TILE_BYTES = 194 << 10 };

static kk_status plan(kk_context *ctx, int count, const kk_half halves[], bool factor, kk_schedule schedules[])
{
  int device = 0, shared = 0;
  KK_TRY_CUDA(ctx, cudaGetDevice(&device));
  KK_TRY_CUDA(ctx, cudaDeviceGetAttribute(&shared, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  const int64_t bytes = kk_min(TILE_BYTES, shared - 1024);
  return kk_plan_wavefront(ctx, static_cast<kk_int>(bytes / sizeof(kk_scalar)), count, halves, factor, schedules);
}

/* One warp for each row, in substitution order. */
static __global__ void substitute_rows(const kk_substitution job, kk_scalar *x, kk_pending_space space)
{
  const int64_t k = kk_draw_ticket(space.counter) * (KK_BLOCK / KK_WARP) + threadIdx.x / KK_WARP;
  if (k >= job.a.rows) return;
  const kk_int i    = kk_step_row(job.a.rows, job.upper, static_cast<kk_int>(k));
  const int    lane = static_cast<int>(threadIdx.x % KK_WARP);
  kk_scalar    sum = lane ? kk_zero() : x[i], d = kk_zero();
  for (int64_t p = static_cast<int64_t>(job.a.row_start[i]) + lane; p < job.a.row_start[i + 1]; p += KK_WARP) {
    const kk_int    j = job.a.col[p];
    const kk_scalar v = job.a.val[p];
    if (j == i) d += v;
    else if ((j > i) == job.upper) sum = kk_fma(-v, kk_await(space.places + j), sum);
  }
  sum = kk_lanes_sum(sum, KK_WARP);
  d   = kk_lanes_sum(d, KK_WARP);
  if (lane) return;
  x[i] = sum = job.unit ? sum : kk_div(sum, d);
  kk_publish(space.places + i, sum);
}

static kk_status substitute_columns(kk_context *ctx, const kk_substitution *job)
{
  for (kk_int c = 0; c < job->columns; c++) {
    kk_pending_space space;
    KK_TRY(kk_pending_scratch(ctx, job->a.rows, &space));
    KK_TRY(kk_launch(ctx, substitute_rows, static_cast<int64_t>(job->a.rows) * KK_WARP, *job, job->x + c * job->ldx,
                     space));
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

KK_CUDA_TABLE(kk_ordered_ops) = {plan, kk_walk_tiles, kk_each_row, substitute};
