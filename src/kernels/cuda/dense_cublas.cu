/* Dense triangles above order 32 on the device. A few large problems go to cuBLAS's trmm and trsm. cuBLAS has no trtri
   and no batched trmm, so otherwise the triangle is halved until our own kernels take it, and batched gemm joins the
   halves. */
#include "dense.cuh"
#include "vendor.cuh"

static kk_status status_of(kk_context *ctx, cublasStatus_t status)
{
  if (status == CUBLAS_STATUS_SUCCESS) return KK_SUCCESS;
  return kk_fail(ctx, status == CUBLAS_STATUS_ALLOC_FAILED ? KK_ERROR_MEMORY : KK_ERROR_DEVICE, "cuBLAS: %s",
                 cublasGetStatusString(status));
}

/* What ctx->blas points to. It is pinned host memory, which a kernel can write sooner than a copy could. */
struct vendor {
  cublasHandle_t handle; /* owned */
  bool           singular;
};

static cublasHandle_t handle(const kk_context *ctx)
{
  return static_cast<vendor *>(ctx->blas)->handle;
}

static void release(void *blas)
{
  if (const cublasHandle_t created = static_cast<vendor *>(blas)->handle) (void)cublasDestroy(created);
  (void)cudaFreeHost(blas);
}

static kk_status prepare(kk_context *ctx)
{
  if (!ctx->blas) {
    KK_TRY_CUDA(ctx, cudaMallocHost(&ctx->blas, sizeof(vendor)));
    *static_cast<vendor *>(ctx->blas) = {};
    ctx->release_blas                 = release;
  }
  if (!handle(ctx)) KK_TRY(status_of(ctx, cublasCreate(&static_cast<vendor *>(ctx->blas)->handle)));
  return status_of(ctx, cublasSetStream(handle(ctx), kk_stream(ctx)));
}

/* A block for each problem. */
static __global__ void find_zeros(const kk_dense_batch batch, bool *singular)
{
  __shared__ int         least;
  const kk_dense_problem p = kk_dense_member(&batch, blockIdx.x);
  if (!threadIdx.x) least = INT32_MAX;
  __syncthreads();
  bool any = false;
#pragma unroll 8
  for (int i = threadIdx.x; i < kk_dense_order(&p); i += KK_BLOCK) any |= kk_is_zero(p.a[i * (p.lda + 1LL)]);
  for (int i = threadIdx.x; any && i < kk_dense_order(&p); i += KK_BLOCK)
    if (kk_is_zero(p.a[i * (p.lda + 1LL)])) atomicMin(&least, i + 1);
  __syncthreads();
  if (!threadIdx.x) batch.info[blockIdx.x] = least == INT32_MAX ? 0 : least;
  if (!threadIdx.x && least != INT32_MAX) *singular = true;
}

kk_status kk_dense_cuda_scan(kk_context *ctx, const kk_dense_batch *batch, bool *singular)
{
  KK_TRY(prepare(ctx));
  bool *pinned = &static_cast<vendor *>(ctx->blas)->singular;
  *pinned      = false;
  KK_TRY(kk_launch(ctx, find_zeros, batch->count * KK_BLOCK, *batch, pinned));
  KK_TRY(kk_context_synchronize(ctx));
  *singular = *pinned;
  return KK_SUCCESS;
}

/* The largest power of two below the order, so that most leaves are full. */
static kk_int split_of(kk_int order)
{
  kk_int split = KK_DENSE_LEAF;
  while (split < order - split) split *= 2;
  return split;
}

/* The part of the batch that the diagonal block of the given order at (first, first) acts on. */
static kk_dense_batch block(kk_dense_batch batch, kk_int first, kk_int order, kk_scalar alpha)
{
  kk_dense_problem &p = batch.first;
  p.a += first * (p.lda + 1LL);
  p.b += first * (p.side == KK_LEFT ? 1LL : p.ldb);
  (p.side == KK_LEFT ? p.m : p.n) = order;
  p.alpha                         = alpha;
  return batch;
}

/* Where the stored block between the two halves starts. */
static int64_t corner(const kk_dense_problem &p, kk_int split)
{
  return split * (p.uplo == KK_LOWER ? 1LL : p.lda);
}

/* B2 := beta B2 + alpha T21 B1, with T21 at a. */
static kk_status join(kk_context *ctx, const kk_scalar *a, kk_scalar alpha, const kk_dense_batch &from, kk_scalar beta,
                      const kk_dense_batch &to)
{
  const kk_dense_problem &p       = to.first;
  const kk_cublas_scalar  scale[] = {kk_cublas_value(alpha), kk_cublas_value(beta)};
  struct {
    cublasOperation_t op;
    const kk_scalar  *data;
    int64_t           ld, stride;
  } const t21 = {kk_cublas_op(p.op), a, p.lda, to.stride_a}, b1 = {CUBLAS_OP_N, from.first.b, p.ldb, to.stride_b},
          left = p.side == KK_LEFT ? t21 : b1, right = p.side == KK_LEFT ? b1 : t21;
  return status_of(ctx, KK_CUBLAS(gemmStridedBatched_64)(
                            handle(ctx), left.op, right.op, p.m, p.n, kk_dense_order(&from.first), &scale[0],
                            kk_cublas(left.data), left.ld, left.stride, kk_cublas(right.data), right.ld, right.stride,
                            &scale[1], kk_cublas(p.b), p.ldb, to.stride_b, to.count));
}

/* With T = [T11 0; T21 T22], a product is B2 := T22 B2 + T21 B1 and then B1 := T11 B1. A solve undoes the steps. */
static kk_status by_halves(kk_context *ctx, const kk_dense_batch &batch)
{
  const kk_dense_problem &p     = batch.first;
  const kk_int            order = kk_dense_order(&p), split = split_of(order);
  if (order <= KK_DENSE_LEAF) return kk_dense_cuda_small(ctx, &batch);
  const kk_dense_batch head = block(batch, 0, split, p.alpha), tail = block(batch, split, order - split, p.alpha);
  kk_dense_batch       one = kk_dense_reversed(&p) ? tail : head, two = kk_dense_reversed(&p) ? head : tail;
  if (p.task == KK_TRMM) {
    KK_TRY(by_halves(ctx, two));
    KK_TRY(join(ctx, p.a + corner(p, split), p.alpha, one, kk_one(), two));
    return by_halves(ctx, one);
  }
  KK_TRY(by_halves(ctx, one));
  KK_TRY(join(ctx, p.a + corner(p, split), -kk_one(), one, p.alpha, two));
  two.first.alpha = kk_one();
  return by_halves(ctx, two);
}

static kk_status multiply_or_solve(kk_context *ctx, const kk_dense_batch &batch)
{
  const kk_int order = kk_dense_order(&batch.first);
  if (batch.count > 1 || order <= KK_DENSE_LEAF) return by_halves(ctx, batch);
  return status_of(ctx, kk_cublas_call(handle(ctx), batch.first));
}

/* The block between the halves becomes -T22^-1 T21 T11^-1, and then the halves are inverted. */
static kk_status invert(kk_context *ctx, const kk_dense_batch &batch)
{
  const kk_dense_problem &p = batch.first;
  if (p.n <= KK_DENSE_LEAF) return kk_dense_cuda_small(ctx, &batch);
  const kk_int   split = split_of(p.n), orders[] = {split, p.n - split};
  const bool     lower    = p.uplo == KK_LOWER;
  kk_scalar     *starts[] = {p.b, p.b + split * (p.lda + 1LL)};
  kk_dense_batch part     = batch;
  for (int h = 0; h < 2; h++) {
    part.first =
        kk_dense_describe(KK_TRSM, h == lower ? KK_LEFT : KK_RIGHT, p.uplo, KK_NO_TRANSPOSE, p.diag, orders[lower],
                          orders[!lower], h ? kk_one() : -kk_one(), starts[h], p.lda, p.b + corner(p, split), p.lda);
    KK_TRY(multiply_or_solve(ctx, part));
  }
  /* Equal halves that follow each other down one diagonal make a batch of twice the count. */
  const bool merge = 2 * split == p.n && (batch.count == 1 || batch.stride_a == p.n * (p.lda + 1LL));
  if (merge) part.count *= 2, part.stride_a = part.stride_b = starts[1] - starts[0];
  for (int h = 0; h < 2 - merge; h++) {
    part.first = kk_dense_describe_trtri(p.uplo, p.diag, orders[h], starts[h], p.lda);
    KK_TRY(invert(ctx, part));
  }
  return KK_SUCCESS;
}

kk_status kk_dense_cuda_large(kk_context *ctx, const kk_dense_batch *batch)
{
  KK_TRY(prepare(ctx));
  return batch->first.task == KK_TRTRI ? invert(ctx, *batch) : multiply_or_solve(ctx, *batch);
}
