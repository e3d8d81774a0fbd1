/* A CSR product whose blocks get equal work however long the rows are (Merrill and Garland, "Merge-based parallel sparse
   matrix-vector multiplication", 2016). The entries and the ends of the rows form one sequence, which is cut into shares.
   A row that spans several shares is finished by a second kernel. */
#ifndef KK_BALANCED_CUH
#define KK_BALANCED_CUH

#include "csr.h"
#include "pass.h"
#include "row_dot.cuh"
#include "sweep.h"

static __device__ __forceinline__ void kk_store_row(const kk_product &job, kk_int i, kk_scalar sum)
{
  job.y[i] = kk_scale_add(job.alpha, sum, job.z ? job.z[i] : kk_zero());
}

/* head receives a share's part of a row that began earlier and ends in it, and tail its part of one that goes on. */
static __global__ __launch_bounds__(KK_BLOCK) void kk_share_kernel(const __grid_constant__ kk_product job,
                                                                   kk_scalar *head, kk_scalar *tail)
{
  enum { BATCH = KK_SHARE / KK_BLOCK };
  __shared__ kk_scalar products[KK_SHARE];
  const int            thread = static_cast<int>(threadIdx.x);
  kk_await_earlier_kernels();
  const int64_t first = job.shares[blockIdx.x], last = job.shares[blockIdx.x + 1];
  const int64_t top     = int64_t{blockIdx.x} * KK_SHARE - first;
  const int     entries = static_cast<int>(kk_min(KK_SHARE - (last - first), job.a.nnz - top));
  const auto    start   = [&](int64_t i) { return job.a.row_start[kk_min(i, job.a.rows)] - top; };
  kk_int        j[BATCH];
  kk_scalar     value[BATCH], factor[BATCH];
#pragma unroll
  for (int k = 0; k < BATCH; k++) {
    j[k]     = kk_load_index_if<true>(thread + k * KK_BLOCK < entries, job.a.col + (top + thread + k * KK_BLOCK));
    value[k] = kk_load_if<true>(thread + k * KK_BLOCK < entries, job.a.val + (top + thread + k * KK_BLOCK));
  }
  int64_t i = first + thread, begin = start(kk_min(i, last + 1)), end = start(kk_min(i, last) + 1);
#pragma unroll
  for (int k = 0; k < BATCH; k++) factor[k] = kk_load_if<false>(thread + k * KK_BLOCK < entries, job.x + j[k]);
#pragma unroll
  for (int k = 0; k < BATCH; k++) products[thread + k * KK_BLOCK] = kk_mul(value[k], factor[k]);
  __syncthreads();
  while (i - thread % KK_WARP <= last) {
    const kk_scalar sum = kk_range_sum(products, static_cast<int>(kk_max(0, kk_min(begin, entries))),
                                       static_cast<int>(kk_min(end, entries)));
    if (i == last) tail[blockIdx.x] = sum;
    else if (i < last && begin < 0) head[blockIdx.x] = sum;
    else if (i < last) kk_store_row(job, static_cast<kk_int>(i), sum);
    i += KK_BLOCK;
    if (i - thread % KK_WARP <= last) begin = start(i), end = start(i + 1);
  }
}

/* A thread takes a share, and the row that began before it and ends in it. */
static __global__ void kk_spanning_kernel(const __grid_constant__ kk_product job, int64_t shares, const kk_scalar *head,
                                          const kk_scalar *tail)
{
  const int64_t s = kk_min(kk_thread_index(), shares - 1);
  kk_await_earlier_kernels();
  const kk_int  i = job.shares[s];
  const int64_t from =
      kk_thread_index() < shares && i < job.shares[s + 1] ? (job.a.row_start[i] + int64_t{i}) / KK_SHARE : s;
  const kk_scalar begun = kk_range_sum(tail, from, s);
  if (from < s) kk_store_row(job, i, begun + head[s]);
}

static kk_status kk_multiply_balanced(kk_context *ctx, const kk_product &job)
{
  const int64_t shares = kk_shares(job.a.rows, job.a.nnz);
  kk_scalar    *parts  = nullptr;
  KK_TRY(kk_scratch(ctx, 2 * static_cast<size_t>(shares) * sizeof(*parts), &parts));
  KK_TRY(kk_launch_early(ctx, kk_share_kernel, shares * KK_BLOCK, job, parts, parts + shares));
  return kk_launch_early(ctx, kk_spanning_kernel, shares, job, shares, parts, parts + shares);
}

#endif
