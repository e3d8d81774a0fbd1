/* Products from plain CSR arrays, and the transposed pattern. */
#include "balanced.cuh"
#include "half.h"
#include "panel.cuh"
#include <cub/device/device_radix_sort.cuh>

static __device__ __forceinline__ kk_span row_of(const kk_product &job, int64_t item)
{
  return job.list ? job.list[item]
                  : kk_span{static_cast<kk_int>(item), job.a.row_start[item], job.a.row_start[item + 1]};
}

/* A row gets 2^shift lanes. Rows too long for them are left to the whole block, one after another. */
static __global__ void multiply_kernel(const __grid_constant__ kk_product job, int64_t count, int shift)
{
  __shared__ bool      left[KK_BLOCK];
  __shared__ kk_scalar partial[KK_BLOCK / KK_WARP];
  kk_await_earlier_kernels();
  const int       lanes = 1 << shift, lane = static_cast<int>(threadIdx.x) & (lanes - 1);
  const int64_t   item = kk_thread_index() >> shift;
  const kk_span   row  = item < count ? row_of(job, item) : kk_span{};
  const bool      mine = row.end - row.begin <= 64 * lanes;
  const kk_scalar sum  = kk_lanes_sum(
       kk_lane_dot(job.a.col, job.a.val, int64_t{row.begin} + lane, mine ? row.end : 0, lanes, job.x), lanes);
  if (item < count && mine && lane == 0) kk_store_row(job, row.row, sum);

  left[threadIdx.x] = !mine;
  if (!__syncthreads_or(!mine)) return;
  for (int t = 0; t < KK_BLOCK; t += lanes) {
    if (!left[t]) continue;
    const kk_span   other = row_of(job, (int64_t{blockIdx.x} * KK_BLOCK + t) >> shift);
    const kk_scalar part =
        kk_lane_dot(job.a.col, job.a.val, int64_t{other.begin} + threadIdx.x, other.end, KK_BLOCK, job.x);
    partial[threadIdx.x / KK_WARP] = kk_lanes_sum(part, KK_WARP);
    __syncthreads();
    const kk_scalar total = kk_lanes_sum(partial[threadIdx.x % (KK_BLOCK / KK_WARP)], KK_BLOCK / KK_WARP);
    if (threadIdx.x == 0) kk_store_row(job, other.row, total);
    __syncthreads();
  }
}

static kk_status multiply(kk_context *ctx, const kk_product *product)
{
  if (product->shares && !product->list) {
    const kk_status status = kk_multiply_balanced(ctx, *product);
    if (status != KK_ERROR_MEMORY) return status;
  }
  const int64_t count = product->list ? product->listed : product->a.rows;
  int           shift = 0;
  while (shift < 5 && (4 * count << shift) < product->a.nnz) shift++;
  /* A small matrix leaves lanes to spare. */
  while (shift < 5 && (count << shift) < kk_min(product->a.nnz, int64_t{256} * ctx->multiprocessors)) shift++;
  return kk_launch_early(ctx, multiply_kernel, count << shift, *product, count, shift);
}

static kk_status multiply_block(kk_context *ctx, const kk_block_product *product)
{
  if (product->columns > 8) return kk_panel_multiply<KK_MAX_COLUMNS>(ctx, *product);
  return product->columns > 4 ? kk_panel_multiply<8>(ctx, *product) : kk_panel_multiply<4>(ctx, *product);
}

static __global__ void number_kernel(kk_int count, kk_int *position)
{
  if (kk_thread_index() < count) position[kk_thread_index()] = static_cast<kk_int>(kk_thread_index());
}

static __global__ void transposed_kernel(kk_csr a, const kk_int *sorted, kk_rearranged t)
{
  const int64_t k = kk_thread_index();
  if (k <= t.rows) t.row_start[k] = kk_first_at_least(sorted, 0, t.nnz, static_cast<kk_int>(k));
  if (k < t.nnz) t.col[k] = kk_first_at_least(a.row_start, 0, a.rows, t.source[k] + 1) - 1;
}

/* A stable sort of the positions by column. */
static kk_status transpose(kk_context *ctx, const kk_csr *a, const kk_rearranged *t)
{
  int bits = 1;
  while (bits < 8 * static_cast<int>(sizeof(kk_int)) - 1 && int64_t{1} << bits < a->cols) bits++;
  kk_int    *sorted = nullptr;
  void      *work   = nullptr;
  size_t     bytes  = 0;
  const auto sort   = [&] {
    return kk_cuda_status(ctx, cub::DeviceRadixSort::SortPairs(work, bytes, a->col, sorted, t->col, t->source, a->nnz,
                                                                 0, bits, kk_stream(ctx)));
  };
  KK_TRY(kk_launch(ctx, number_kernel, a->nnz, a->nnz, t->col));
  KK_TRY(sort());
  kk_status status = kk_alloc(ctx, a->nnz, sizeof(kk_int), &sorted);
  if (status == KK_SUCCESS) status = kk_alloc(ctx, 1, bytes, &work);
  if (status == KK_SUCCESS) status = sort();
  if (status == KK_SUCCESS)
    status = kk_launch(ctx, transposed_kernel, kk_max(t->nnz, int64_t{t->rows} + 1), *a, sorted, *t);
  kk_free(ctx, work);
  kk_free(ctx, sorted);
  return status;
}

KK_CUDA_TABLE(kk_csr_ops) = {multiply, nullptr, multiply_block, transpose, nullptr,   100000000,
                             1000000,  128,     false,          8192,      INT64_MAX, 9};
