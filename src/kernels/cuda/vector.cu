/* Vector updates and reductions on the device. */
#include "reduce.cuh"
#include "vector_row.h"

/* Each thread takes two entries, so that enough loads are in flight even with one term. */
static __global__ void combine_kernel(const __grid_constant__ kk_combination job)
{
  const int64_t i = 2 * kk_thread_index() - threadIdx.x, k = i + KK_BLOCK < job.n ? i + KK_BLOCK : i;
  if (i >= job.n) return;
  const bool       keep  = !kk_is_zero(job.beta);
  const kk_scalar  scale = keep ? job.beta : job.alpha[0];
  const kk_scalar *start = keep ? job.y : job.x[0];
  kk_scalar        a = kk_scaled(scale, start[i]), b = kk_scaled(scale, start[k]);
#pragma unroll 4
  for (int j = !keep; j < job.count; j++) {
    a = kk_fma(job.alpha[j], job.x[j][i], a);
    b = kk_fma(job.alpha[j], job.x[j][k], b);
  }
  job.y[i] = a;
  job.y[k] = b;
}

static kk_status combine(kk_context *ctx, const kk_combination *job)
{
  return kk_launch(ctx, combine_kernel, KK_BLOCK * kk_ceil_div(job->n, 2 * KK_BLOCK), *job);
}

static __global__ void pointwise_kernel(const kk_pointwise job)
{
  const int64_t i = kk_thread_index();
  if (i < job.n) job.w[i] = kk_pointwise_entry(&job, job.kind, i);
}

static kk_status pointwise(kk_context *ctx, const kk_pointwise *job)
{
  return kk_launch(ctx, pointwise_kernel, job->n, *job);
}

/* Each block's share of up to GROUP products from the given one on. */
template <int GROUP>
static __global__ void dots_kernel(const __grid_constant__ kk_products job, int first, kk_scalar *partial)
{
  constexpr int depth       = GROUP > 1 ? 1 : KK_PASS_DEPTH;
  kk_scalar     sums[GROUP] = {};
#pragma unroll depth
  for (int64_t i = kk_thread_index(); i < job.n; i += kk_grid_threads()) {
    const kk_scalar x = job.x[i];
    kk_scalar       y[GROUP];
#pragma unroll
    for (int j = 0; j < GROUP; j++) y[j] = first + j < job.count ? job.y[first + j][i] : kk_zero();
#pragma unroll
    for (int j = 0; j < GROUP; j++) sums[j] = kk_fma(x, kk_conj_if(job.conjugate >> (first + j) & 1, y[j]), sums[j]);
  }
#pragma unroll
  for (int j = 0; j < GROUP; j++) {
    if (first + j >= job.count) break;
    const kk_scalar sum = kk_block_sum(sums[j]);
    if (threadIdx.x == 0) partial[(first + j) * KK_PASS_BLOCKS + blockIdx.x] = sum;
  }
}

static __global__ void finish_kernel(const kk_scalar *partial, int blocks, kk_scalar *results)
{
  const kk_scalar sum = kk_partials_sum(partial + blockIdx.x * KK_PASS_BLOCKS, blocks);
  if (threadIdx.x == 0) results[blockIdx.x] = sum;
}

static kk_status dots(kk_context *ctx, const kk_products *job, kk_scalar results[])
{
  enum { GROUP = 8 };
  kk_scalar *partial = nullptr;
  KK_TRY(kk_scratch(ctx, sizeof(kk_scalar) * job->count * (KK_PASS_BLOCKS + 1), &partial));
  kk_scalar    *sums    = partial + job->count * KK_PASS_BLOCKS;
  const int64_t threads = kk_pass_threads(job->n);
  for (int first = 0; first < job->count; first += GROUP)
    KK_TRY(kk_launch(ctx, job->count - first > 1 ? dots_kernel<GROUP> : dots_kernel<1>, threads, *job, first, partial));
  KK_TRY(kk_launch(ctx, finish_kernel, job->count * KK_BLOCK, partial, static_cast<int>(threads / KK_BLOCK), sums));
  KK_TRY_CUDA(ctx, cudaMemcpyAsync(results, sums, sizeof(*sums) * job->count, cudaMemcpyDeviceToHost, kk_stream(ctx)));
  return kk_context_synchronize(ctx);
}

KK_CUDA_TABLE(kk_vector_ops) = {combine, pointwise, dots};
