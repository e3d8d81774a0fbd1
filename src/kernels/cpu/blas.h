/* The triangular routines of Fortran's BLAS and LAPACK, for kk_scalar. The last arguments are the lengths of the
   strings. */
#ifndef KK_BLAS_H
#define KK_BLAS_H

#include "backend.h"
#include <kk/triangle.h>

#if KK_BLAS_INDEX64
typedef int64_t kk_blas_int;
#else
typedef int32_t kk_blas_int;
#endif

#if KK_COMPLEX && KK_SINGLE
  #define KK_BLAS(name) c##name##_
#elif KK_COMPLEX
  #define KK_BLAS(name) z##name##_
#elif KK_SINGLE
  #define KK_BLAS(name) s##name##_
#else
  #define KK_BLAS(name) d##name##_
#endif

typedef void kk_blas_routine(const char *side, const char *uplo, const char *op, const char *diag, const kk_blas_int *m,
                             const kk_blas_int *n, const kk_scalar *alpha, const kk_scalar *a, const kk_blas_int *lda,
                             kk_scalar *b, const kk_blas_int *ldb, size_t, size_t, size_t, size_t);
typedef void kk_lapack_routine(const char *uplo, const char *diag, const kk_blas_int *n, kk_scalar *a,
                               const kk_blas_int *lda, kk_blas_int *info, size_t, size_t);
KK_API kk_blas_routine   KK_BLAS(trmm), KK_BLAS(trsm);
KK_API kk_lapack_routine KK_BLAS(trtri);

/* One problem that is neither empty nor singular, and whose sizes fit kk_blas_int. */
static inline void kk_blas_call(const kk_dense_problem *p)
{
  const kk_blas_int m = (kk_blas_int)p->m, n = (kk_blas_int)p->n, lda = (kk_blas_int)p->lda, ldb = (kk_blas_int)p->ldb;
  const char        side = "LR"[p->side], uplo = "LU"[p->uplo], op = "NTC"[p->op], diag = "NU"[p->diag];
  kk_blas_int       info    = 0;
  kk_blas_routine  *routine = p->task == KK_TRMM ? KK_BLAS(trmm) : KK_BLAS(trsm);
  if (p->task == KK_TRTRI) KK_BLAS(trtri)(&uplo, &diag, &n, p->b, &ldb, &info, 1, 1);
  else routine(&side, &uplo, &op, &diag, &m, &n, &p->alpha, p->a, &lda, p->b, &ldb, 1, 1, 1, 1);
}

#endif
