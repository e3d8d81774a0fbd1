/* The passes of conjugate gradients on the device. Each is one kernel, whose last block to end adds up the sums. */
#include "cg_row.h"
#include "reduce.cuh"

struct workspace {
  kk_scalar partial[2][KK_PASS_BLOCKS];
  unsigned  ended; /* blocks; zero between kernels */
};

/* A block counts as ended only after it has read the scalars, so the last one may replace them. */
template <int SUMS> static __device__ void finish(const kk_cg_pass &pass, kk_scalar sums[2], workspace *w)
{
  __shared__ bool last;
  for (int j = 0; j < SUMS; j++) sums[j] = kk_block_sum(sums[j]);
  if (threadIdx.x == 0) {
    for (int j = 0; j < SUMS; j++) w->partial[j][blockIdx.x] = sums[j];
    __threadfence();
    last = atomicInc(&w->ended, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!last) return;
  for (int j = 0; j < SUMS; j++) sums[j] = kk_partials_sum(w->partial[j], static_cast<int>(gridDim.x));
  if (threadIdx.x == 0) kk_cg_finish(&pass, sums);
}

/* The passes that only read run backward. They so begin with what the kernel before left in the cache, and end with
   what the kernel after needs first. */
template <kk_cg_kind KIND, bool SUMMED = false> static __global__ void sums_kernel(const kk_cg_pass pass, workspace *w)
{
  kk_await_earlier_kernels();
  const kk_scalar step    = KIND == KK_CG_STEP ? kk_cg_step_length(pass.scalars) : kk_zero();
  const int64_t   tiles   = kk_ceil_div(pass.n, KK_BLOCK * KK_PASS_DEPTH);
  kk_scalar       sums[2] = {};
  for (int64_t t = blockIdx.x; t < tiles; t += gridDim.x) {
    const int64_t first = (KIND == KK_CG_STEP ? t : tiles - 1 - t) * KK_BLOCK * KK_PASS_DEPTH + threadIdx.x;
    kk_scalar     a[KK_PASS_DEPTH], b[KK_PASS_DEPTH];
#pragma unroll
    for (int k = 0; k < KK_PASS_DEPTH; k++) {
      const int64_t i = first + k * KK_BLOCK;
      a[k]            = i < pass.n ? pass.in[i] : kk_zero();
      b[k]            = i < pass.n ? (KIND == KK_CG_STEP ? pass.out : pass.in2)[i] : kk_zero();
    }
#pragma unroll
    for (int k = 0; k < KK_PASS_DEPTH; k++) {
      const int64_t i = first + k * KK_BLOCK;
      if (KIND == KK_CG_STEP && i < pass.n && !kk_is_zero(step)) pass.out[i] = b[k] = kk_fma(-step, a[k], b[k]);
      sums[0] = SUMMED ? sums[0] + a[k] : kk_fma(KIND == KK_CG_STEP ? b[k] : a[k], kk_conj(b[k]), sums[0]);
      if (KIND == KK_CG_PROJECT) sums[1] = SUMMED ? sums[1] + b[k] : kk_fma(a[k], kk_conj(a[k]), sums[1]);
    }
  }
  finish<KIND == KK_CG_PROJECT ? 2 : 1>(pass, sums, w);
}

/* The loads of the vectors do not wait for those of the scalars. */
static __global__ void update_kernel(const kk_cg_pass pass)
{
  kk_await_earlier_kernels();
  const int64_t i = kk_thread_index();
  if (i >= pass.n) return;
  const kk_scalar     in = pass.in[i], p = pass.out ? pass.out[i] : in, x = pass.x ? pass.x[i] : kk_zero();
  const kk_cg_scalars s = *pass.scalars;
  if (pass.x && !kk_is_zero(s.step)) pass.x[i] = kk_fma(s.step, p, x);
  if (pass.out) pass.out[i] = kk_fma(kk_cg_memory(&s), p, in);
}

static kk_status run(kk_cg *cg, const kk_cg_pass *pass)
{
  if (!kk_cg_forms_scalars(pass->kind)) return kk_launch_early(cg->ctx, update_kernel, pass->n, *pass);
  const auto kernel = pass->kind == KK_CG_STEP ? sums_kernel<KK_CG_STEP>
                      : pass->kind == KK_CG_CURVE
                          ? (pass->summed ? sums_kernel<KK_CG_CURVE, true> : sums_kernel<KK_CG_CURVE>)
                          : (pass->summed ? sums_kernel<KK_CG_PROJECT, true> : sums_kernel<KK_CG_PROJECT>);
  return kk_launch_early(cg->ctx, kernel, kk_pass_threads(kk_max(pass->n, 1)), *pass,
                         static_cast<workspace *>(cg->workspace));
}

/* With unified addressing, kernels can write to pinned host memory by its own address. */
static kk_status acquire(kk_cg *cg)
{
  kk_context *ctx   = cg->ctx;
  cudaEvent_t event = nullptr;
  KK_TRY(kk_alloc(ctx, 1, sizeof(workspace), &cg->workspace));
  KK_TRY(kk_fill_bytes(ctx, 0, 1, sizeof(workspace), cg->workspace));
  KK_TRY_CUDA(ctx, cudaMallocHost(&cg->copies, 2 * sizeof(*cg->copies)));
  KK_TRY_CUDA(ctx, cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cg->event = event;
  return KK_SUCCESS;
}

static void release(kk_cg *cg)
{
  kk_free(cg->ctx, cg->workspace);
  if (cg->copies) (void)cudaFreeHost(cg->copies);
  if (cg->event) (void)cudaEventDestroy(static_cast<cudaEvent_t>(cg->event));
}

static kk_status mark(kk_cg *cg)
{
  return kk_cuda_status(cg->ctx, cudaEventRecord(static_cast<cudaEvent_t>(cg->event), kk_stream(cg->ctx)));
}

static kk_status wait(kk_cg *cg)
{
  return kk_cuda_status(cg->ctx, cudaEventSynchronize(static_cast<cudaEvent_t>(cg->event)));
}

KK_CUDA_TABLE(kk_cg_ops) = {acquire, release, run, mark, wait};
