/* The dense suite's CUDA kernels, and its calls of cuBLAS and cuSOLVER. */
#include "cuda/launch.cuh"
#include "cuda/vendor.cuh"
#include "dense.h"
#include <cusolverDn.h>

/* The vendors' handles and arrays last until the program ends. */
static cublasHandle_t     blas;
static cusolverDnHandle_t solver;
static kk_cublas_scalar **pointers; /* to each A, each B and each result */
static kk_scalar         *results;  /* of the routines that do not work in place */

template <typename Kernel, typename... Arguments>
static int launch(Kernel kernel, int64_t threads, Arguments... arguments)
{
  kernel<<<static_cast<unsigned>(kk_ceil_div(threads, KK_BLOCK)), KK_BLOCK>>>(arguments...);
  return cudaGetLastError();
}

struct workspace {
  void  *memory;
  size_t bytes;

  int reserve(kk_context *ctx, size_t needed)
  {
    if (needed <= bytes) return 0;
    kk_free(ctx, memory);
    return kk_alloc(ctx, 1, bytes = needed, &memory);
  }
};

template <int LANES, kk_dense_task TASK> static __global__ void in_kernel(kk_dense_batch batch)
{
  const int64_t k = kk_thread_index() / LANES;
  if (k >= batch.count) return;
  const kk_dense_problem p = kk_dense_member(&batch, k);
  if (TASK == KK_TRTRI) (LANES == 1 ? kk_trtri_thread : kk_trtri_warp)(p.uplo, p.diag, p.n, p.b, p.lda);
  else
    (TASK == KK_TRMM ? LANES == 1 ? kk_trmm_thread : kk_trmm_warp
     : LANES == 1    ? kk_trsm_thread
                     : kk_trsm_warp)(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb);
}

template <int LANES> static int run_inline(kk_context *, const kk_dense_batch *batch)
{
  void (*const kernels[])(kk_dense_batch) = {in_kernel<LANES, KK_TRMM>, in_kernel<LANES, KK_TRSM>,
                                             in_kernel<LANES, KK_TRTRI>};
  return launch(kernels[batch->first.task], batch->count * LANES, *batch);
}

static __global__ void point(kk_dense_batch batch, kk_scalar *to, const kk_scalar **list)
{
  const int64_t k = kk_thread_index();
  if (k >= batch.count) return;
  list[k]                   = kk_dense_member(&batch, k).a;
  list[k + batch.count]     = kk_dense_member(&batch, k).b;
  list[k + 2 * batch.count] = to + k * batch.stride_b;
}

static __global__ void identities(kk_dense_batch batch, kk_scalar *to)
{
  const int64_t e = kk_thread_index();
  if (e < batch.count * batch.stride_b) to[e] = kk_make(e % batch.stride_b % (batch.first.n + 1) == 0, 0);
}

static int prepare(kk_context *ctx, const kk_dense_batch *batch)
{
  if (!blas && (cublasCreate(&blas) || cusolverDnCreate(&solver))) return 1;
  kk_free(ctx, pointers), kk_free(ctx, results);
  return kk_alloc(ctx, 3 * batch->count, sizeof(*pointers), &pointers) ||
         kk_alloc(ctx, batch->count * batch->stride_b, sizeof(*results), &results) ||
         launch(point, batch->count, *batch, results, (const kk_scalar **)pointers) ||
         launch(identities, batch->count * batch->stride_b, *batch, results);
}

/* trmm is gemm on the zero-filled triangle, and trtri is trsm on identities that prepare() made. */
static int vendor_batched(kk_context *, const kk_dense_batch *batch)
{
  const kk_dense_problem &p     = batch->first;
  const auto              alpha = kk_cublas_value(p.alpha), zero = kk_cublas_value(kk_zero());
  const bool              left = p.side == KK_LEFT;
  const int               m = (int)p.m, n = (int)p.n, count = (int)batch->count;
  if (p.task != KK_TRMM)
    return KK_CUBLAS(trsmBatched)(blas, kk_cublas_side(p.side), kk_cublas_uplo(p.uplo), CUBLAS_OP_N,
                                  CUBLAS_DIAG_NON_UNIT, m, n, &alpha, pointers, (int)p.lda,
                                  pointers + (p.task == KK_TRSM ? 1 : 2) * count, m, count);
  return KK_CUBLAS(gemmStridedBatched)(
      blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, left ? m : n, &alpha, kk_cublas(left ? p.a : p.b), m,
      left ? batch->stride_a : batch->stride_b, kk_cublas(left ? p.b : p.a), left ? m : n,
      left ? batch->stride_b : batch->stride_a, &zero, kk_cublas(results), m, batch->stride_b, count);
}

static int finish(kk_context *ctx, const kk_dense_batch *batch)
{
  if (batch->first.task == KK_TRSM) return 0;
  return kk_copy(ctx, results, batch->count * batch->stride_b, sizeof(*results), batch->first.b);
}

static int vendor_single(kk_context *ctx, const kk_dense_batch *batch)
{
  const kk_dense_problem &p = batch->first;
  if (p.task != KK_TRTRI) return kk_cublas_call(blas, p);
  const cudaDataType type = KK_COMPLEX ? (KK_SINGLE ? CUDA_C_32F : CUDA_C_64F) : (KK_SINGLE ? CUDA_R_32F : CUDA_R_64F);
  const auto         uplo = kk_cublas_uplo(p.uplo);
  size_t             device_bytes = 0, host_bytes = 0;
  static workspace   device, host;
  return cusolverDnXtrtri_bufferSize(solver, uplo, CUBLAS_DIAG_NON_UNIT, p.n, type, p.b, p.lda, &device_bytes,
                                     &host_bytes) ||
         device.reserve(ctx, device_bytes) || host.reserve(ctx->host, host_bytes) ||
         cusolverDnXtrtri(solver, uplo, CUBLAS_DIAG_NON_UNIT, p.n, type, p.b, p.lda, device.memory, device_bytes,
                          host.memory, host_bytes, batch->info);
}

DenseContestants dense_on_device = {run_inline<1>,
                                    run_inline<KK_WARP>,
                                    prepare,
                                    vendor_batched,
                                    vendor_single,
                                    finish,
                                    {"batched gemm", "batched trsm", "batched trsm"},
                                    {"cuBLAS", "cuBLAS", "cuSOLVER"}};
