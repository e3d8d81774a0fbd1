/* Scalar and index types, and the arithmetic that lets real and complex code share one body. Valid as C, C++ and
   CUDA device code. Scalars add, subtract, negate and multiply by a kk_real with the ordinary operators. */
#ifndef KK_TYPES_H
#define KK_TYPES_H

#include <float.h>
#include <kk/config.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
  #define KK_API      extern "C" __attribute__((visibility("default")))
  #define KK_RESTRICT __restrict__
#else
  #define KK_API      extern __attribute__((visibility("default")))
  #define KK_RESTRICT restrict
#endif

#ifdef __CUDACC__
  #define KK_INLINE static __host__ __device__ __forceinline__ __attribute__((unused))
#else
  #define KK_INLINE static inline __attribute__((always_inline, unused))
#endif

#if KK_INDEX64
typedef int64_t kk_int;
  #define KK_INT_MAX INT64_MAX
#else
typedef int32_t kk_int;
  #define KK_INT_MAX INT32_MAX
#endif

#if KK_SINGLE
typedef float kk_real;
  #define KK_EPSILON    FLT_EPSILON
  #define KK_MATH(name) name##f
#else
typedef double  kk_real;
  #define KK_EPSILON    DBL_EPSILON
  #define KK_MATH(name) name
#endif

/* a b + c. It is fused wherever the hardware can; the library is compiled with no other contraction, so that the
   rounding of a formula does not depend on the loop around it. */
KK_INLINE kk_real kk_real_fma(kk_real a, kk_real b, kk_real c)
{
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return KK_MATH(fma)(a, b, c);
#else
  return a * b + c;
#endif
}

#if KK_COMPLEX
  #include <kk/scalar_complex.h>
#else
  #include <kk/scalar_real.h>
#endif

KK_INLINE bool kk_is_zero(kk_scalar a)
{
  return kk_re(a) == 0 && kk_im(a) == 0;
}

KK_INLINE kk_scalar kk_zero(void)
{
  return kk_make(0, 0);
}

KK_INLINE kk_scalar kk_one(void)
{
  return kk_make(1, 0);
}

KK_INLINE kk_scalar kk_conj_if(bool conjugate, kk_scalar a)
{
  return conjugate ? kk_conj(a) : a;
}

KK_INLINE bool kk_real_fits_narrow(kk_real a)
{
  const kk_real size = KK_MATH(fabs)(a);
  return (a == 0) | ((size >= FLT_MIN) & (size <= FLT_MAX)); /* without branches, so that loops vectorise */
}

/* Whether single precision holds a with neither overflow nor underflow. */
KK_INLINE bool kk_fits_narrow(kk_scalar a)
{
  return kk_real_fits_narrow(kk_re(a)) && kk_real_fits_narrow(kk_im(a));
}

/* Entry p of an array of kk_narrow if narrow, else of kk_scalar. */
KK_INLINE kk_scalar kk_load_value(const void *val, int64_t p, bool narrow)
{
  return narrow ? kk_widen(((const kk_narrow *)val)[p]) : ((const kk_scalar *)val)[p];
}

KK_INLINE void kk_store_value(void *val, int64_t p, bool narrow, kk_scalar a)
{
  if (narrow) ((kk_narrow *)val)[p] = kk_to_narrow(a);
  else ((kk_scalar *)val)[p] = a;
}

/* What every library call returns. kk_context_error() has the details of a failure. */
typedef enum {
  KK_SUCCESS = 0,
  KK_ERROR_ARGUMENT,         /* a bad flag, size or pointer, or a malformed matrix */
  KK_ERROR_MEMORY,           /* host or device memory ran out */
  KK_ERROR_UNAVAILABLE,      /* a back end or instruction set that this build or machine lacks */
  KK_ERROR_DEVICE,           /* CUDA, or one of its libraries, failed */
  KK_ERROR_TOO_LARGE,        /* a result that kk_int cannot index */
  KK_ERROR_MISSING_DIAGONAL, /* a diagonal entry is not stored */
  KK_ERROR_ZERO_PIVOT        /* a diagonal entry or pivot is zero */
} kk_status;

/* A, its transpose, or its conjugate transpose. */
typedef enum { KK_NO_TRANSPOSE, KK_TRANSPOSE, KK_CONJUGATE_TRANSPOSE } kk_op;
typedef enum { KK_LOWER, KK_UPPER } kk_uplo;
typedef enum { KK_NON_UNIT, KK_UNIT } kk_diag;
typedef enum { KK_SYMMETRIC, KK_FORWARD, KK_BACKWARD } kk_direction;

/* How a preconditioner stores its values; it always computes in kk_scalar. AUTO is single where that is safe. */
typedef enum { KK_PRECISION_AUTO, KK_PRECISION_FULL, KK_PRECISION_SINGLE } kk_precision;

/* A zero-based compressed sparse row matrix. The arrays are borrowed, and live in the memory of the context that they
   are used with: on the device for CUDA. They may be NULL where their length is 0, and row_start when rows is 0. */
typedef struct {
  kk_int           rows, cols, nnz;
  const kk_int    *row_start; /* rows + 1 */
  const kk_int    *col;       /* nnz */
  const kk_scalar *val;       /* nnz */
} kk_csr;

#endif
