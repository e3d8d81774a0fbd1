/* Runs the set-up passes on the device. */
#include "launch.cuh"
#include "pass_row.h"

/* The whole warp must call it. */
static __device__ void combine(kk_tally mine, kk_tally *total)
{
  if (!total) return;
  for (int distance = KK_WARP / 2; distance > 0; distance /= 2) {
    mine.sum += __shfl_xor_sync(KK_FULL_WARP, mine.sum, distance);
    mine.second_sum += __shfl_xor_sync(KK_FULL_WARP, mine.second_sum, distance);
    mine.flags |= __shfl_xor_sync(KK_FULL_WARP, mine.flags, distance);
    kk_tally_max(&mine, __shfl_xor_sync(KK_FULL_WARP, mine.max, distance));
  }
  if (threadIdx.x % KK_WARP) return;
  if (mine.sum) atomicAdd(&total->sum, mine.sum);
  if (mine.second_sum) atomicAdd(&total->second_sum, mine.second_sum);
  if (mine.max) atomicMax(&total->max, mine.max);
  if (mine.flags) atomicOr(&total->flags, mine.flags);
}

template <int PASS>
static __global__ void pass_kernel(const __grid_constant__ kk_pass_job job, int64_t count, kk_tally *total)
{
  const kk_pass pass  = static_cast<kk_pass>(PASS);
  const int     parts = kk_pass_parts(pass);
  kk_tally      tally = {};
  for (int64_t item = kk_thread_index() / parts; item < count; item += gridDim.x * (KK_BLOCK / parts))
    kk_pass_item(pass, &job, item, static_cast<int>(threadIdx.x) % parts, parts, &tally);
  combine(tally, total);
}

/* Four lanes share a row, and so read whole memory sectors. */
enum { ROW_LANES = 4 };
static __global__ void fill_diagonals_kernel(const __grid_constant__ kk_pass_job job, int64_t rows, kk_tally *total)
{
  const kk_rows      *a     = &job.a;
  const kk_diagonals *form  = &job.packed.diagonals;
  kk_tally            tally = {};
  for (int64_t i = kk_thread_index() / ROW_LANES; i < rows; i += int64_t{gridDim.x} * (KK_BLOCK / ROW_LANES)) {
    const int64_t begin = a->begin[i], end = a->end[i];
    const bool    known = !job.first && end - begin == form->count;
    int           d     = static_cast<int>(threadIdx.x % ROW_LANES);
    for (int64_t p = begin + d; p < end; p += ROW_LANES, d += ROW_LANES) {
      const kk_scalar value =
          a->scale ? kk_mul(a->val[p], kk_diagonals_factor(form, a->scale, i, a->col[p])) : a->val[p];
      if (!known) d = kk_find_diagonal(form, d, a->col[p] - i);
      if (d == form->count || (job.first && p > begin && a->col[p - 1] >= a->col[p])) {
        tally.flags |= KK_FOUND_STRAY;
        break;
      }
      if (form->mirrored && d != form->count - 1 - d) tally.sum += kk_symmetry_share(form, d, i, value);
      if (d >= form->mirrored) kk_packed_store(&job.packed, kk_diagonal_position(form, d, i), value, &tally);
    }
  }
  combine(tally, total);
}

/* A warp takes a slice and a lane its row. A lane reads several entries at once, since they share a memory sector. */
static __global__ void fill_jagged_kernel(const __grid_constant__ kk_pass_job job, int64_t slices, kk_tally *total)
{
  enum { BATCH = 8 };
  const kk_jagged *form  = &job.packed.jagged;
  kk_tally         tally = {};
  for (int64_t i = kk_thread_index(); i / KK_SLICE < slices; i += gridDim.x * KK_BLOCK) {
    const int64_t s = i / KK_SLICE, begin = i < job.a.rows ? job.a.begin[i] : 0;
    const int     length = kk_jagged_length(&job, i), steps = form->length[s * KK_SLICE];
    int64_t       position = form->start[s] + form->rank[i] % KK_SLICE;
    for (int first = 0; first < steps; first += BATCH) {
      kk_scalar value[BATCH];
#pragma unroll
      for (int k = 0; k < BATCH; k++)
        value[k] = first + k < length ? kk_rows_value(&job.a, begin + first + k) : kk_zero();
#pragma unroll
      for (int k = 0; k < BATCH; k++) {
        const bool on = first + k < length;
        if (on) kk_packed_store(&job.packed, position, value[k], &tally);
        if (on && job.first) kk_jagged_store_column(&job, s, begin + first + k, position);
        position += __popc(__ballot_sync(KK_FULL_WARP, on));
      }
    }
  }
  combine(tally, total);
}

/* The grid is bounded, so that few warps add to the tally. */
static kk_status launch(kk_context *ctx, void (*kernel)(kk_pass_job, int64_t, kk_tally *), int64_t threads,
                        const kk_pass_job *job, int64_t count, kk_tally *tally)
{
  kk_tally *total = nullptr;
  if (tally) {
    KK_TRY(kk_scratch(ctx, sizeof(*total), &total));
    KK_TRY(kk_fill_bytes(ctx, 0, 1, sizeof(*total), total));
  }
  KK_TRY(kk_launch(ctx, kernel, kk_min(threads, int64_t{32} * KK_BLOCK * ctx->multiprocessors), *job, count, total));
  return tally ? kk_copy(ctx, total, 1, sizeof(*total), tally) : KK_SUCCESS;
}

template <int PASS = 0>
static kk_status run(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count, kk_tally *tally)
{
  if constexpr (PASS < KK_PASS_GATHER)
    if (pass != PASS) return run<PASS + 1>(ctx, pass, job, count, tally);
  return launch(ctx, pass_kernel<PASS>, count * kk_pass_parts(pass), job, count, tally);
}

static kk_status fill_diagonals(kk_context *ctx, const kk_pass_job *job, kk_tally *tally)
{
  return launch(ctx, fill_diagonals_kernel, int64_t{job->a.rows} * ROW_LANES, job, job->a.rows, tally);
}

static kk_status fill_jagged(kk_context *ctx, const kk_pass_job *job, kk_tally *tally)
{
  return launch(ctx, fill_jagged_kernel, job->a.rows, job, kk_slices(job->a.rows), tally);
}

KK_CUDA_TABLE(kk_pass_ops) = {run<>, fill_diagonals, fill_jagged};
