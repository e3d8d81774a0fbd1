/* trmm, trsm and trtri on one problem or on a batch, where a context runs. <kk/dense_inline.h> gives the formulas and
   the arguments. Arrays live in the context's memory. Large triangles go to BLAS and LAPACK, or to cuBLAS.

   A problem that would divide by a zero on the diagonal is left unchanged, and the rest of its batch is done. The call
   then returns KK_ERROR_ZERO_PIVOT on every back end, for which it waits for the device. */
#ifndef KK_DENSE_H
#define KK_DENSE_H

#include <kk/context.h>
#include <kk/dense_inline.h>

KK_API kk_status kk_trmm(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n,
                         kk_scalar alpha, const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb);
KK_API kk_status kk_trsm(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m, kk_int n,
                         kk_scalar alpha, const kk_scalar *a, kk_int lda, kk_scalar *b, kk_int ldb);
KK_API kk_status kk_trtri(kk_context *ctx, kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda);

/* Problem k of count has its matrices at a + k stride_a and b + k stride_b. Results must not overlap each other;
   stride_a = 0 gives every product or solve the same triangle.

   info is NULL, or count entries. info[k] becomes 0, or i + 1 for problem k's first zero A(i, i). With info, a singular
   problem does not fail the call, and up to order 32 the call does not wait for the device. */
KK_API kk_status kk_trmm_batched(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m,
                                 kk_int n, kk_scalar alpha, const kk_scalar *a, kk_int lda, int64_t stride_a,
                                 kk_scalar *b, kk_int ldb, int64_t stride_b, int64_t count);
KK_API kk_status kk_trsm_batched(kk_context *ctx, kk_side side, kk_uplo uplo, kk_op op, kk_diag diag, kk_int m,
                                 kk_int n, kk_scalar alpha, const kk_scalar *a, kk_int lda, int64_t stride_a,
                                 kk_scalar *b, kk_int ldb, int64_t stride_b, int64_t count, int *info);
KK_API kk_status kk_trtri_batched(kk_context *ctx, kk_uplo uplo, kk_diag diag, kk_int n, kk_scalar *a, kk_int lda,
                                  int64_t stride_a, int64_t count, int *info);

#endif
