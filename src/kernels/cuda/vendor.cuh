/* cuBLAS's names, types and flags for kk_scalar. */
#ifndef KK_VENDOR_CUH
#define KK_VENDOR_CUH

#include <cublas_v2.h>
#include <kk/triangle.h>

#if KK_COMPLEX && KK_SINGLE
typedef cuComplex kk_cublas_scalar;
  #define KK_CUBLAS(name) cublasC##name
#elif KK_COMPLEX
typedef cuDoubleComplex kk_cublas_scalar;
  #define KK_CUBLAS(name) cublasZ##name
#elif KK_SINGLE
typedef float kk_cublas_scalar;
  #define KK_CUBLAS(name) cublasS##name
#else
typedef double kk_cublas_scalar;
  #define KK_CUBLAS(name) cublasD##name
#endif

static inline kk_cublas_scalar *kk_cublas(const kk_scalar *a)
{
  return reinterpret_cast<kk_cublas_scalar *>(const_cast<kk_scalar *>(a));
}

/* cuBLAS's complex types are aligned more strictly than kk_scalar, so a coefficient is copied. */
static inline kk_cublas_scalar kk_cublas_value(kk_scalar a)
{
  kk_cublas_scalar value;
  __builtin_memcpy(&value, &a, sizeof(value));
  return value;
}

static inline cublasOperation_t kk_cublas_op(kk_op op)
{
  return op == KK_NO_TRANSPOSE ? CUBLAS_OP_N : op == KK_TRANSPOSE ? CUBLAS_OP_T : CUBLAS_OP_C;
}

static inline cublasSideMode_t kk_cublas_side(kk_side side)
{
  return side == KK_LEFT ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
}

static inline cublasFillMode_t kk_cublas_uplo(kk_uplo uplo)
{
  return uplo == KK_LOWER ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
}

/* One trmm or trsm, in place. */
static inline cublasStatus_t kk_cublas_call(cublasHandle_t handle, const kk_dense_problem &p)
{
  const auto side  = kk_cublas_side(p.side);
  const auto uplo  = kk_cublas_uplo(p.uplo);
  const auto diag  = p.diag == KK_UNIT ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  const auto alpha = kk_cublas_value(p.alpha);
  const auto a = kk_cublas(p.a), b = kk_cublas(p.b);
  if (p.task == KK_TRSM)
    return KK_CUBLAS(trsm_64)(handle, side, uplo, kk_cublas_op(p.op), diag, p.m, p.n, &alpha, a, p.lda, b, p.ldb);
  return KK_CUBLAS(trmm_64)(handle, side, uplo, kk_cublas_op(p.op), diag, p.m, p.n, &alpha, a, p.lda, b, p.ldb, b,
                            p.ldb);
}

#endif
