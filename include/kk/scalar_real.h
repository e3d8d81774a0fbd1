/* Scalar arithmetic of a real build. Include <kk/types.h>, not this file. */
#ifndef KK_SCALAR_REAL_H
#define KK_SCALAR_REAL_H

typedef kk_real kk_scalar;
typedef float   kk_narrow;

KK_INLINE kk_scalar kk_make(kk_real re, kk_real im)
{
  (void)im;
  return re;
}

KK_INLINE kk_real kk_re(kk_scalar a)
{
  return a;
}

KK_INLINE kk_real kk_im(kk_scalar a)
{
  (void)a;
  return 0;
}

KK_INLINE kk_scalar kk_conj(kk_scalar a)
{
  return a;
}

KK_INLINE kk_real kk_abs(kk_scalar a)
{
  return KK_MATH(fabs)(a);
}

KK_INLINE kk_scalar kk_mul(kk_scalar a, kk_scalar b)
{
  return a * b;
}

/* a b + c */
KK_INLINE kk_scalar kk_fma(kk_scalar a, kk_scalar b, kk_scalar c)
{
  return kk_real_fma(a, b, c);
}

KK_INLINE kk_scalar kk_div(kk_scalar a, kk_scalar b)
{
  return a / b;
}

KK_INLINE kk_scalar kk_widen(kk_narrow a)
{
  return a;
}

KK_INLINE kk_narrow kk_to_narrow(kk_scalar a)
{
  return (kk_narrow)a;
}

#endif
