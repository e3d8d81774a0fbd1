/* The passes of conjugate gradients: their primitives, and their arithmetic on the scalars and on one entry. */
#ifndef KK_CG_ROW_H
#define KK_CG_ROW_H

#include "sweep.h"
#include <kk/cg.h>

typedef enum { KK_CG_PROJECT, KK_CG_CURVE, KK_CG_STEP, KK_CG_DIRECT, KK_CG_SETTLE } kk_cg_kind;

/*            in   in2  out  x
   PROJECT    z    r
   CURVE      p    w
   STEP       w         r
   DIRECT     z         p    x, or NULL if it does not lag
   SETTLE     p              x

   If summed, PROJECT and CURVE add up in and in2, which hold their products by slices. */
typedef struct {
  kk_cg_kind       kind;
  bool             summed;
  int64_t          n;
  const kk_scalar *in, *in2;
  kk_scalar       *out, *x;
  kk_cg_scalars   *scalars; /* in the context's memory */
  kk_cg_scalars   *copy;    /* in host memory; a pass that forms scalars also writes them here */
} kk_cg_pass;

struct kk_cg {
  kk_context    *ctx;       /* borrowed */
  kk_cg_scalars *scalars;   /* owned, 1, in the context's memory */
  kk_cg_scalars *copies;    /* owned by the back end, 2, in host memory; passes write them in turn */
  void          *workspace; /* owned by the back end, in the context's memory */
  void          *event;     /* owned by the back end */
  kk_watch       watch;     /* its sums are owned, 2 * slices_held, in the context's memory */
  int64_t        n, slices_held;
  int            latest, marked; /* indices into copies */
  bool           first, lags;
};

typedef struct {
  kk_status (*acquire)(kk_cg *cg);
  void (*release)(kk_cg *cg);
  kk_status (*run)(kk_cg *cg, const kk_cg_pass *pass);
  kk_status (*mark)(kk_cg *cg);
  kk_status (*wait)(kk_cg *cg);
} kk_cg_ops;
KK_DECLARE_OPS(kk_cg_ops);

KK_INLINE bool kk_cg_forms_scalars(kk_cg_kind kind)
{
  return kind <= KK_CG_STEP;
}

KK_INLINE bool kk_cg_usable(kk_scalar a)
{
  return isfinite(kk_re(a)) && isfinite(kk_im(a)) && !kk_is_zero(a);
}

KK_INLINE bool kk_cg_opposite(kk_scalar a, kk_scalar b)
{
  return (kk_re(a) < 0 && kk_re(b) > 0) || (kk_re(a) > 0 && kk_re(b) < 0);
}

KK_INLINE kk_scalar kk_cg_step_length(const kk_cg_scalars *s)
{
  const bool broken = !kk_cg_usable(s->rho) || !kk_cg_usable(s->curvature) ||
                      kk_cg_opposite(s->curvature, s->curvature_old) ||
                      (!KK_COMPLEX && kk_cg_opposite(s->rho, s->rho_old));
  return broken ? kk_zero() : kk_div(s->rho, s->curvature);
}

/* The factor of the old direction in the new one. */
KK_INLINE kk_scalar kk_cg_memory(const kk_cg_scalars *s)
{
  return kk_cg_usable(s->rho) && kk_cg_usable(s->rho_old) ? kk_div(s->rho, s->rho_old) : kk_zero();
}

/* Takes in the sums of a pass: in2^H in and in^H in, or out^H out. */
KK_INLINE void kk_cg_finish(const kk_cg_pass *pass, const kk_scalar sums[2])
{
  kk_cg_scalars s = *pass->scalars;
  if (pass->kind == KK_CG_PROJECT) {
    s.rho_old = s.rho;
    s.rho     = sums[0];
    s.square  = sums[1];
  } else if (pass->kind == KK_CG_CURVE) {
    s.curvature_old = s.curvature;
    s.curvature     = kk_conj_if(pass->summed, sums[0]);
  } else {
    s.step   = kk_cg_step_length(&s);
    s.square = sums[0];
  }
  *pass->scalars = *pass->copy = s;
}

#endif
