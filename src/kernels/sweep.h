/* The fused row sweep, of which the multiply, the residual and the smoothers are made:

     y = [y +] scale .* (alpha (A0 + A1) x + c0 v0 + c1 v1 + c2 v2)

   A zero in A, stored or not, may be passed over, so it need not spread a NaN or Inf in x. */
#ifndef KK_SWEEP_H
#define KK_SWEEP_H

#include "packed.h"

enum { KK_MAX_TERMS = 3 };

typedef struct {
  kk_real          c;
  const kk_scalar *v; /* NULL ends the terms */
  int64_t          ld;
} kk_term;

/* Inner products with a sweep's result y, one for each slice: v^H y, and y^H y unless squares is NULL. */
typedef struct {
  const kk_scalar *v; /* NULL for none */
  kk_scalar       *sums, *squares;
} kk_slice_dots;

/* Each v may be x or y. y may be x only for jagged matrices whose rows in the range do not refer to each other. */
typedef struct {
  const kk_packed *a[2]; /* NULL ends the matrices; both have the same size, form and precision */
  kk_real          alpha;
  const kk_scalar *x;
  kk_term          term[KK_MAX_TERMS];
  const kk_scalar *scale; /* or NULL */
  bool             add;
  kk_scalar       *y;
  kk_int           first, last; /* the rows; first is a multiple of KK_SLICE */
  int              columns;     /* 0 for one vector; else up to KK_MAX_COLUMNS of x, y and each v */
  int64_t          ldx, ldy;
  kk_slice_dots    dots; /* for one vector only */
} kk_sweep;

/* While a context has a watch, a run of sweeps that ends by storing all n entries of y also forms these products. */
typedef struct kk_watch {
  const kk_scalar *y;
  int64_t          n;
  kk_slice_dots    dots;
  bool             formed; /* by the latest run */
} kk_watch;

typedef struct {
  /* Runs the sweeps with the result of running them one after another. */
  kk_status (*run)(kk_context *ctx, const kk_sweep *sweeps, int count);
} kk_sweep_ops;
KK_DECLARE_OPS(kk_sweep_ops);

KK_INTERN kk_status kk_sweep_run(kk_context *ctx, const kk_sweep *sweeps, int count);

/* c a + b */
KK_INLINE kk_scalar kk_scale_add(kk_real c, kk_scalar a, kk_scalar b)
{
  return kk_make(kk_real_fma(c, kk_re(a), kk_re(b)), kk_real_fma(c, kk_im(a), kk_im(b)));
}

#endif
