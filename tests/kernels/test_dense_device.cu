/* trmm, trsm and trtri inside a CUDA kernel, by one thread and by a warp. */
#include "cuda/launch.cuh"
#include "dense_cases.h"

template <int LANES> static __device__ int one(const kk_dense_problem &p)
{
  if (p.task == KK_TRTRI)
    return LANES == 1 ? kk_trtri_thread(p.uplo, p.diag, p.n, p.b, p.lda)
                      : kk_trtri_warp(p.uplo, p.diag, p.n, p.b, p.lda);
  if (p.task == KK_TRMM)
    return LANES == 1 ? kk_trmm_thread(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb)
                      : kk_trmm_warp(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb);
  return LANES == 1 ? kk_trsm_thread(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb)
                    : kk_trsm_warp(p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b, p.ldb);
}

/* The last lane of each team reports. The blocks are two-dimensional, as a user's may be. */
template <int LANES> static __global__ void kernel(kk_dense_batch batch, int *singular)
{
  const int thread = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x, k = thread / LANES;
  if (k >= batch.count) return;
  const int info = one<LANES>(kk_dense_member(&batch, k));
  if (thread % LANES != LANES - 1) return;
  if (batch.info) batch.info[k] = info;
  else if (info) *singular = 1;
}

template <int LANES> static kk_status form(kk_context *ctx, const kk_dense_batch *batch)
{
  static int *flag;
  int         singular = 0;
  const bool  asks     = !batch->info && batch->first.task != KK_TRMM;
  if (!flag) CHECK(cudaMalloc(&flag, sizeof(int)) == cudaSuccess, "no memory");
  if (asks) CHECK_OK(kk_fill_bytes(ctx, 0, 1, sizeof(int), flag));
  kernel<LANES><<<static_cast<unsigned>(kk_ceil_div(batch->count * LANES, 64)), dim3(8, 8)>>>(*batch, flag);
  CHECK(cudaGetLastError() == cudaSuccess, "the launch failed");
  if (asks) CHECK_OK(kk_copy(ctx, flag, 1, sizeof(int), &singular));
  return singular ? KK_ERROR_ZERO_PIVOT : KK_SUCCESS;
}

static bool ran;

static void on_device(kk_context *ctx)
{
  if (kk_context_backend(ctx) != KK_BACKEND_CUDA) return;
  dense_check_all_flags(ctx, form<1>);
  dense_check_all_flags(ctx, form<KK_WARP>);
  ran = true;
}

int main()
{
  test_on_every_context(on_device);
  return ran ? 0 : 125;
}
