/* Error checks, launch shapes and warp shuffles for the CUDA primitives. */
#ifndef KK_LAUNCH_CUH
#define KK_LAUNCH_CUH

#include "backend.h"
#include <cuda_runtime.h>

enum { KK_WARP = 32, KK_BLOCK = 256 };
#define KK_FULL_WARP 0xffffffffu

static inline kk_status kk_cuda_status(kk_context *ctx, cudaError_t error)
{
  if (error == cudaSuccess) return KK_SUCCESS;
  (void)cudaGetLastError(); /* so that a failure that we survive does not surface in the caller's next check */
  return kk_fail(ctx, error == cudaErrorMemoryAllocation ? KK_ERROR_MEMORY : KK_ERROR_DEVICE, "CUDA: %s",
                 cudaGetErrorString(error));
}

#define KK_TRY_CUDA(ctx, call) KK_TRY(kk_cuda_status(ctx, call))

static inline cudaStream_t kk_stream(const kk_context *ctx)
{
  return static_cast<cudaStream_t>(ctx->stream);
}

template <typename... Parameters, typename... Arguments>
static kk_status kk_launch_as(kk_context *ctx, bool early, void (*kernel)(Parameters...), int64_t threads,
                              const Arguments &...arguments)
{
  if (threads <= 0) return KK_SUCCESS;
  const int64_t blocks = kk_ceil_div(threads, KK_BLOCK);
  if (blocks > INT32_MAX) return kk_fail(ctx, KK_ERROR_TOO_LARGE, "%lld threads exceed a grid", (long long)threads);
  cudaLaunchAttribute overlap                        = {};
  overlap.id                                         = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config                    = {
                         dim3(static_cast<unsigned>(blocks)), dim3(KK_BLOCK), 0, kk_stream(ctx), &overlap, early ? 1U : 0U};
  return kk_cuda_status(ctx, cudaLaunchKernelEx(&config, kernel, arguments...));
}

/* Launches at least this many threads in blocks of KK_BLOCK, or nothing if there are none. */
template <typename... Parameters, typename... Arguments>
static kk_status kk_launch(kk_context *ctx, void (*kernel)(Parameters...), int64_t threads,
                           const Arguments &...arguments)
{
  return kk_launch_as(ctx, false, kernel, threads, arguments...);
}

/* The same for a kernel whose every thread calls kk_await_earlier_kernels() before it touches memory. From Hopper on,
   it can then start while the kernel before it drains. */
template <typename... Parameters, typename... Arguments>
static kk_status kk_launch_early(kk_context *ctx, void (*kernel)(Parameters...), int64_t threads,
                                 const Arguments &...arguments)
{
  return kk_launch_as(ctx, ctx->early_launch, kernel, threads, arguments...);
}

static __device__ __forceinline__ void kk_await_earlier_kernels()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

static __device__ __forceinline__ int64_t kk_thread_index()
{
  return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

/* The value in one lane of each aligned group of LANES. The whole warp must call it. */
template <int LANES> static __device__ __forceinline__ kk_scalar kk_from_lane(kk_scalar a, int lane)
{
  return kk_make(__shfl_sync(KK_FULL_WARP, kk_re(a), lane, LANES),
                 KK_COMPLEX ? __shfl_sync(KK_FULL_WARP, kk_im(a), lane, LANES) : 0);
}

/* The sum over each aligned group of `lanes` lanes, in every lane. The whole warp must call it. */
static __device__ __forceinline__ kk_scalar kk_lanes_sum(kk_scalar a, int lanes)
{
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    a += kk_make(__shfl_xor_sync(KK_FULL_WARP, kk_re(a), distance),
                 KK_COMPLEX ? __shfl_xor_sync(KK_FULL_WARP, kk_im(a), distance) : 0);
  return a;
}

#endif
