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

/* Each block's share of up to GROUP products. Neighbouring blocks take the groups of the same entries, and so share x
   in the cache. */
template <int GROUP, int DEPTH>
static __global__ void dots_kernel(const __grid_constant__ kk_products job, int groups, kk_scalar *partial)
{
  const int     first = static_cast<int>(blockIdx.x % groups) * GROUP, block = static_cast<int>(blockIdx.x / groups);
  const int64_t stride      = int64_t{gridDim.x / groups} * KK_BLOCK * DEPTH;
  kk_scalar     sums[GROUP] = {};
  for (int64_t i = int64_t{block} * KK_BLOCK * DEPTH + threadIdx.x; i < job.n; i += stride) {
    kk_scalar x[DEPTH], y[DEPTH][GROUP];
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      const bool on = i + k * KK_BLOCK < job.n;
      x[k]          = on ? job.x[i + k * KK_BLOCK] : kk_zero();
#pragma unroll
      for (int j = 0; j < GROUP; j++)
        y[k][j] = on && first + j < job.count ? job.y[first + j][i + k * KK_BLOCK] : kk_zero();
    }
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
#pragma unroll
      for (int j = 0; j < GROUP; j++)
        sums[j] = kk_fma(x[k], kk_conj_if(job.conjugate >> (first + j) & 1, y[k][j]), sums[j]);
  }
#pragma unroll
  for (int j = 0; j < GROUP; j++) {
    if (first + j >= job.count) break;
    const kk_scalar sum = kk_block_sum(sums[j]);
    if (threadIdx.x == 0) partial[(first + j) * KK_PASS_BLOCKS + block] = sum;
  }
}

static __global__ void finish_kernel(const kk_scalar *partial, int blocks, kk_scalar *results)
{
  const kk_scalar sum = kk_partials_sum(partial + blockIdx.x * KK_PASS_BLOCKS, blocks);
  if (threadIdx.x == 0) results[blockIdx.x] = sum;
}

static kk_status dots(kk_context *ctx, const kk_products *job, kk_scalar results[])
{
  enum { GROUP = 4 };
  kk_scalar *partial = nullptr;
  KK_TRY(kk_scratch(ctx, sizeof(kk_scalar) * job->count * (KK_PASS_BLOCKS + 1), &partial));
  kk_scalar    *sums    = partial + job->count * KK_PASS_BLOCKS;
  const int64_t threads = kk_pass_threads(job->n);
  const int     groups  = static_cast<int>(kk_ceil_div(job->count, GROUP));
  KK_TRY(kk_launch(ctx, job->count > 1 ? dots_kernel<GROUP, 2> : dots_kernel<1, KK_PASS_DEPTH>, threads * groups, *job,
                   groups, partial));
  KK_TRY(kk_launch(ctx, finish_kernel, job->count * KK_BLOCK, partial, static_cast<int>(threads / KK_BLOCK), sums));
  KK_TRY_CUDA(ctx, cudaMemcpyAsync(results, sums, sizeof(*sums) * job->count, cudaMemcpyDeviceToHost, kk_stream(ctx)));
  return kk_context_synchronize(ctx);
}

KK_CUDA_TABLE(kk_vector_ops) = {combine, pointwise, dots};
