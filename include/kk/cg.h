/* The vector work of preconditioned conjugate gradients for a Hermitian system, in four passes. The scalars stay in the
   context's memory, so on CUDA only kk_cg_read() and kk_cg_write() wait for the device. An iteration is

     z = B r;   kk_cg_project();   kk_cg_direct();   w = A p;   kk_cg_curve();   kk_cg_step();

   x lags by one step, which it takes in the pass that replaces p. kk_cg_settle() brings it up to date. */
#ifndef KK_CG_H
#define KK_CG_H

#include <kk/context.h>

typedef struct kk_cg kk_cg;

/* Each pass that forms rho or curvature first moves the previous one to its neighbour. All start as zero. */
typedef struct {
  kk_scalar rho_old, rho;             /* r^H z */
  kk_scalar square;                   /* z^H z after kk_cg_project(), and r^H r after kk_cg_step() */
  kk_scalar curvature_old, curvature; /* w^H p */
  kk_scalar step;                     /* the latest step length */
} kk_cg_scalars;

KK_API kk_status kk_cg_create(kk_context *ctx, kk_cg **cg);
KK_API void      kk_cg_destroy(kk_cg *cg);

/* Begins a solve with vectors of n entries. */
KK_API kk_status kk_cg_start(kk_cg *cg, int64_t n);

/* Put these around z = B r or w = A p, with the same two vectors, if that is a kk_matrix_multiply() or ends with a
   two-stage kk_gs_apply(). The kernel that stores the result may then form the inner products of the following
   kk_cg_project() or kk_cg_curve(), which reads neither vector. If square is not set, the square that follows is not z^H z. */
KK_API kk_status kk_cg_watch(kk_cg *cg, const kk_scalar *operand, const kk_scalar *result, bool square);
KK_API void      kk_cg_unwatch(kk_cg *cg);

/* Forms rho and square. */
KK_API kk_status kk_cg_project(kk_cg *cg, const kk_scalar *r, const kk_scalar *z);

/* x += step p if x lags; then p = z + (rho / rho_old) p. In the first iteration p = z, and p is not read. */
KK_API kk_status kk_cg_direct(kk_cg *cg, const kk_scalar *z, kk_scalar *p, kk_scalar *x);

/* Forms curvature. */
KK_API kk_status kk_cg_curve(kk_cg *cg, const kk_scalar *p, const kk_scalar *w);

/* step = rho / curvature; r -= step w; forms square. The step is zero, and neither r nor x changes, if the method broke
   down: if rho or curvature is zero or not finite, if curvature changed its sign, or if a real rho did. */
KK_API kk_status kk_cg_step(kk_cg *cg, const kk_scalar *w, kk_scalar *r);

/* x += step p if x lags. */
KK_API kk_status kk_cg_settle(kk_cg *cg, const kk_scalar *p, kk_scalar *x);

/* kk_cg_read() gives the scalars as they were at the latest kk_cg_mark(), and waits for nothing that was queued after
   it. Between the two, at most one pass may form scalars. */
KK_API kk_status kk_cg_mark(kk_cg *cg);
KK_API kk_status kk_cg_read(kk_cg *cg, kk_cg_scalars *scalars);

/* Replaces the scalars, as with their sums over several processes. */
KK_API kk_status kk_cg_write(kk_cg *cg, const kk_cg_scalars *scalars);

#endif
