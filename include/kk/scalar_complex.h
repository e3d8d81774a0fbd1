/* Scalar arithmetic of a complex build. Include <kk/types.h>, not this file. C uses its own complex type, as PETSc
   does; C++ and CUDA get a struct with the same layout and calling convention. */
#ifndef KK_SCALAR_COMPLEX_H
#define KK_SCALAR_COMPLEX_H

typedef struct {
  float re, im;
} kk_narrow;

#ifdef __cplusplus
struct kk_scalar {
  kk_real re, im;
};

KK_INLINE kk_scalar kk_make(kk_real re, kk_real im)
{
  return kk_scalar{re, im};
}

KK_INLINE kk_real kk_re(kk_scalar a)
{
  return a.re;
}

KK_INLINE kk_real kk_im(kk_scalar a)
{
  return a.im;
}

KK_INLINE kk_scalar operator+(kk_scalar a, kk_scalar b)
{
  return kk_make(a.re + b.re, a.im + b.im);
}

KK_INLINE kk_scalar operator-(kk_scalar a, kk_scalar b)
{
  return kk_make(a.re - b.re, a.im - b.im);
}

KK_INLINE kk_scalar operator-(kk_scalar a)
{
  return kk_make(-a.re, -a.im);
}

KK_INLINE kk_scalar operator*(kk_real a, kk_scalar b)
{
  return kk_make(a * b.re, a * b.im);
}

KK_INLINE kk_scalar &operator+=(kk_scalar &a, kk_scalar b)
{
  return a = a + b;
}

KK_INLINE kk_scalar &operator-=(kk_scalar &a, kk_scalar b)
{
  return a = a - b;
}
#else
  #if KK_SINGLE
typedef float _Complex kk_scalar;
  #else
typedef double _Complex kk_scalar;
  #endif

KK_INLINE kk_scalar kk_make(kk_real re, kk_real im)
{
  return __builtin_complex(re, im);
}

KK_INLINE kk_real kk_re(kk_scalar a)
{
  return __extension__ __real__ a;
}

KK_INLINE kk_real kk_im(kk_scalar a)
{
  return __extension__ __imag__ a;
}
#endif

KK_INLINE kk_scalar kk_conj(kk_scalar a)
{
  return kk_make(kk_re(a), -kk_im(a));
}

KK_INLINE kk_real kk_abs(kk_scalar a)
{
  return KK_MATH(hypot)(kk_re(a), kk_im(a));
}

KK_INLINE kk_scalar kk_mul(kk_scalar a, kk_scalar b)
{
  return kk_make(kk_real_fma(kk_re(a), kk_re(b), -kk_im(a) * kk_im(b)),
                 kk_real_fma(kk_re(a), kk_im(b), kk_im(a) * kk_re(b)));
}

/* a b + c */
KK_INLINE kk_scalar kk_fma(kk_scalar a, kk_scalar b, kk_scalar c)
{
  return kk_make(kk_real_fma(kk_re(a), kk_re(b), kk_real_fma(-kk_im(a), kk_im(b), kk_re(c))),
                 kk_real_fma(kk_re(a), kk_im(b), kk_real_fma(kk_im(a), kk_re(b), kk_im(c))));
}

/* a / b, with b scaled first so that its squared modulus neither overflows nor underflows. */
KK_INLINE kk_scalar kk_div(kk_scalar a, kk_scalar b)
{
  const kk_real size = KK_MATH(fmax)(KK_MATH(fabs)(kk_re(b)), KK_MATH(fabs)(kk_im(b)));
  if (size == 0) return kk_make(kk_re(a) / size, kk_im(a) / size);
  const kk_scalar unit    = kk_make(kk_re(b) / size, kk_im(b) / size);
  const kk_real   modulus = kk_re(unit) * kk_re(unit) + kk_im(unit) * kk_im(unit);
  const kk_scalar top     = kk_mul(a, kk_conj(unit));
  return kk_make(kk_re(top) / modulus / size, kk_im(top) / modulus / size);
}

KK_INLINE kk_scalar kk_widen(kk_narrow a)
{
  return kk_make(a.re, a.im);
}

KK_INLINE kk_narrow kk_to_narrow(kk_scalar a)
{
  const kk_narrow result = {(float)kk_re(a), (float)kk_im(a)};
  return result;
}

#endif
