/* Device memory. */
#include "launch.cuh"

static __global__ void probe()
{
}

/* A device works only if the library holds code that it can run. */
static kk_status start(kk_context *ctx)
{
  int                device = 0;
  cudaFuncAttributes attributes;
  if (kk_cuda_status(ctx, cudaGetDevice(&device)) || kk_cuda_status(ctx, cudaFuncGetAttributes(&attributes, probe)))
    return KK_ERROR_UNAVAILABLE;
  ctx->early_launch = attributes.ptxVersion >= 90;
  return kk_cuda_status(ctx, cudaDeviceGetAttribute(&ctx->multiprocessors, cudaDevAttrMultiProcessorCount, device));
}

static kk_status alloc(kk_context *ctx, size_t bytes, void **memory)
{
  return kk_cuda_status(ctx, cudaMalloc(memory, bytes));
}

static void release(void *memory)
{
  (void)cudaFree(memory);
}

static kk_status synchronize(kk_context *ctx)
{
  return kk_cuda_status(ctx, cudaStreamSynchronize(kk_stream(ctx)));
}

static kk_status copy(kk_context *ctx, const void *from, size_t bytes, void *to)
{
  cudaPointerAttributes source, target;
  KK_TRY_CUDA(ctx, cudaPointerGetAttributes(&source, from));
  KK_TRY_CUDA(ctx, cudaPointerGetAttributes(&target, to));
  const bool from_device = source.type == cudaMemoryTypeDevice, to_device = target.type == cudaMemoryTypeDevice;
  KK_TRY_CUDA(ctx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, kk_stream(ctx)));
  if (from_device && to_device) return KK_SUCCESS;
  if (to_device) ctx->to_device += static_cast<int64_t>(bytes);
  if (from_device) ctx->to_host += static_cast<int64_t>(bytes);
  return synchronize(ctx);
}

static kk_status fill(kk_context *ctx, int byte, size_t bytes, void *memory)
{
  return kk_cuda_status(ctx, cudaMemsetAsync(memory, byte, bytes, kk_stream(ctx)));
}

KK_CUDA_TABLE(kk_memory_ops) = {start, alloc, release, copy, fill, synchronize};
