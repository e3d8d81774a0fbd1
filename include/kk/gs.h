/* Gauss-Seidel smoothers. With A = L + D + U, each applies a fixed linear operator M, which is one sweep from a zero
   guess. A sweep from the guess x is x += M (b - A x).

   A half-sweep takes T = L (forward) or U (backward), and sets x += omega z, where (D + omega T) z = b - A x.
   - Two-stage Gauss-Seidel (Berger-Vergiat, Kelley, Rajamanickam, Hu, Swirydowicz, Mullowney, Thomas and Yamazaki,
     2021) finds z by damped Jacobi sweeps, so that every step is a parallel sparse product.
   - The exact method solves with the triangle, which is classical SOR.
   - The multicolour method is classical SOR with the rows taken colour by colour. */
#ifndef KK_GS_H
#define KK_GS_H

#include <kk/context.h>

#define KK_GS_MAX_BLOCK 64

typedef struct kk_gs kk_gs;
typedef enum { KK_GS_TWO_STAGE, KK_GS_EXACT, KK_GS_MULTICOLOUR } kk_gs_method;

typedef struct {
  kk_gs_method method;
  kk_real      omega; /* between 0 and 2 */
  kk_precision precision;
  /* For the two-stage method only: */
  int     inner_sweeps;
  kk_real inner_damping; /* 0 for min(1, 2 / lambda_max(D^-1 A)) */
  kk_int  block;         /* D is made of dense blocks of this order */
  bool    compact; /* a symmetric sweep gives the forward half's result to the backward half in place of a residual */
  bool    one_way; /* a hint that sweeps will mostly be forward or backward */
} kk_gs_options;

typedef struct {
  kk_real damping; /* the inner damping in use */
  kk_int  colours; /* of the multicolour method */
  kk_int  bad_row; /* the first row with a zero or missing diagonal, or -1 */
  int64_t bytes;   /* held beside the CSR arrays, without work vectors */

  char form[96]; /* the storage form, in words */
} kk_gs_info;

/* Two-stage, with omega 1, automatic precision, one inner sweep, automatic damping and a pointwise diagonal. */
KK_API kk_gs_options kk_gs_defaults(void);

KK_API kk_status kk_gs_create(kk_context *ctx, const kk_gs_options *options, kk_gs **gs);
KK_API void      kk_gs_destroy(kk_gs *gs);

/* Sets up for a square matrix with sorted rows. same_pattern promises the pattern of the previous call, and spares its
   analysis. The arrays are read again by the first transposed application, and must last until then.

   outside is NULL, or for the two-stage and multicolour methods a matrix with the same rows, such as their coupling to
   other processes. Where the 1-norm of its row exceeds 2/3 of the modulus of the diagonal entry, that modulus
   grows by half of the norm (l1 Gauss-Seidel), and a row of zeros gets the diagonal 1.

   After KK_ERROR_MISSING_DIAGONAL or KK_ERROR_ZERO_PIVOT, kk_gs_describe() has the row. */
KK_API kk_status kk_gs_setup(kk_gs *gs, const kk_csr *a, const kk_csr *outside, bool same_pattern);

/* x = op(M) b, or x += op(M) b if add, for the sweep in the given direction. x must not overlap b. */
KK_API kk_status kk_gs_apply(kk_gs *gs, kk_op op, kk_direction direction, const kk_scalar *b, bool add, kk_scalar *x);
/* The same for blocks stored by columns, with leading dimensions ldb and ldx. */
KK_API kk_status kk_gs_apply_block(kk_gs *gs, kk_op op, kk_direction direction, kk_int columns, const kk_scalar *b,
                                   int64_t ldb, bool add, kk_scalar *x, int64_t ldx);

KK_API kk_gs_info kk_gs_describe(const kk_gs *gs);
/* The operations of one sweep on one column. */
KK_API int64_t kk_gs_flops(const kk_gs *gs, kk_direction direction);

#endif
