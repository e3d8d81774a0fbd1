/* trmm, trsm and trtri inside the caller's own OpenMP loop or CUDA kernel, by one thread or by a warp. Nothing here
   needs linking, allocates or keeps state. The arguments are those of BLAS and LAPACK, with matrices stored by columns:

     trmm   B := alpha op(A) B      or  alpha B op(A)        B is m x n; A is m x m on the left, n x n on the right
     trsm   B := alpha op(A)^-1 B   or  alpha B op(A)^-1
     trtri  A := A^-1

   The other triangle of A, and a unit diagonal, are neither read nor written. B must not overlap A's triangle.
   Each function returns 0; or a negative kk_dense_argument; or i + 1 if it would divide by a zero A(i, i), for the
   first such i. Unless it returns 0, it changes nothing. */
#ifndef KK_DENSE_INLINE_H
#define KK_DENSE_INLINE_H

#include <kk/triangle_schedule.h>

typedef enum {
  KK_BAD_SIDE = -1,
  KK_BAD_UPLO = -2,
  KK_BAD_OP   = -3,
  KK_BAD_DIAG = -4,
  KK_BAD_M    = -5,
  KK_BAD_N    = -6,
  KK_BAD_A    = -8,
  KK_BAD_LDA  = -9,
  KK_BAD_B    = -10,
  KK_BAD_LDB  = -11
} kk_dense_argument;

/* ---- How the functions at the end of this file work ---- */

KK_INLINE kk_dense_problem kk_dense_describe(kk_dense_task task, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag,
                                             kk_int m, kk_int n, kk_scalar alpha, const kk_scalar *a, kk_int lda,
                                             kk_scalar *b, kk_int ldb)
{
  const kk_dense_problem p = {task, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb};
  return p;
}

KK_INLINE kk_dense_problem kk_dense_describe_trtri(kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda)
{
  return kk_dense_describe(KK_TRTRI, KK_LEFT, uplo, KK_NO_TRANSPOSE, diag, n, n, kk_one(), a, lda, a, lda);
}

KK_INLINE int kk_dense_check(const kk_dense_problem *p)
{
  if ((unsigned)p->side > KK_RIGHT) return KK_BAD_SIDE;
  if ((unsigned)p->uplo > KK_UPPER) return KK_BAD_UPLO;
  if ((unsigned)p->op > KK_CONJUGATE_TRANSPOSE) return KK_BAD_OP;
  if ((unsigned)p->diag > KK_UNIT) return KK_BAD_DIAG;
  if (p->m < 0 && p->task != KK_TRTRI) return KK_BAD_M;
  if (p->n < 0) return KK_BAD_N;
  if (!p->a && p->m && p->n && !kk_is_zero(p->alpha)) return KK_BAD_A;
  if (p->lda < kk_dense_order(p)) return KK_BAD_LDA;
  if (!p->b && p->m && p->n) return KK_BAD_B;
  return p->ldb < p->m ? KK_BAD_LDB : 0;
}

KK_INLINE int kk_dense_run(kk_dense_problem p, int lane, int lanes)
{
  int status = kk_dense_check(&p);
  kk_lanes_wait(lanes);
  if (!status) status = kk_dense_singular(&p);
  kk_lanes_wait(lanes);
  if (!status && p.m && p.n) kk_dense_compute(&p, kk_dense_vectors(&p), lane, lanes);
  kk_lanes_wait(lanes);
  return status;
}

/* ---- By one thread, on the host or the device ---- */

KK_INLINE int kk_trmm_thread(kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n, kk_scalar alpha,
                             const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb)
{
  return kk_dense_run(kk_dense_describe(KK_TRMM, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb), 0, 1);
}

KK_INLINE int kk_trsm_thread(kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n, kk_scalar alpha,
                             const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb)
{
  return kk_dense_run(kk_dense_describe(KK_TRSM, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb), 0, 1);
}

KK_INLINE int kk_trtri_thread(kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda)
{
  return kk_dense_run(kk_dense_describe_trtri(uplo, diag, n, a, lda), 0, 1);
}

/* ---- By a warp. All 32 lanes call with the same arguments, in global or shared memory, and get the same status. The
   call sees what any lane wrote before it, and every lane sees its result. ---- */

#ifdef __CUDACC__
  #define KK_WARP_INLINE static __device__ __forceinline__ __attribute__((unused))

KK_WARP_INLINE int kk_dense_run_warp(kk_dense_problem p)
{
  return kk_dense_run(p, (int)((threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32), 32);
}

KK_WARP_INLINE int kk_trmm_warp(kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n, kk_scalar alpha,
                                const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb)
{
  return kk_dense_run_warp(kk_dense_describe(KK_TRMM, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb));
}

KK_WARP_INLINE int kk_trsm_warp(kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n, kk_scalar alpha,
                                const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb)
{
  return kk_dense_run_warp(kk_dense_describe(KK_TRSM, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb));
}

KK_WARP_INLINE int kk_trtri_warp(kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda)
{
  return kk_dense_run_warp(kk_dense_describe_trtri(uplo, diag, n, a, lda));
}
#endif

#endif
