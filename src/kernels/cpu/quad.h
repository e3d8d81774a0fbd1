/* Four partial sums of a row. They are one vector where the instruction set and the scalar allow, and give the same bits
   either way. */
#ifndef KK_QUAD_H
#define KK_QUAD_H

#include <kk/types.h>

#if defined(__FMA__) && !KK_COMPLEX && !KK_SINGLE
  #include <immintrin.h>

typedef __m256d kk_quad;

KK_INLINE kk_quad kk_quad_of(kk_scalar a, kk_scalar b, kk_scalar c, kk_scalar d)
{
  return (kk_quad){a, b, c, d};
}

/* sum - val[p, p + 4) x */
KK_INLINE kk_quad kk_quad_minus(const void *val, int64_t p, bool narrow, kk_quad x, kk_quad sum)
{
  const kk_quad v =
      narrow ? _mm256_cvtps_pd(_mm_loadu_ps((const float *)val + p)) : _mm256_loadu_pd((const double *)val + p);
  return _mm256_fnmadd_pd(v, x, sum);
}

KK_INLINE kk_scalar kk_quad_total(kk_quad sum)
{
  const __m128d pair = _mm256_castpd256_pd128(sum) + _mm256_extractf128_pd(sum, 1);
  return pair[0] + pair[1];
}
#else
typedef struct {
  kk_scalar of[4];
} kk_quad;

KK_INLINE kk_quad kk_quad_of(kk_scalar a, kk_scalar b, kk_scalar c, kk_scalar d)
{
  return (kk_quad){{a, b, c, d}};
}

KK_INLINE kk_quad kk_quad_minus(const void *val, int64_t p, bool narrow, kk_quad x, kk_quad sum)
{
  for (int q = 0; q < 4; q++) sum.of[q] = kk_fma(-kk_load_value(val, p + q, narrow), x.of[q], sum.of[q]);
  return sum;
}

KK_INLINE kk_scalar kk_quad_total(kk_quad sum)
{
  return (sum.of[0] + sum.of[2]) + (sum.of[1] + sum.of[3]);
}
#endif

KK_INLINE kk_quad kk_quad_zero(void)
{
  return kk_quad_of(kk_zero(), kk_zero(), kk_zero(), kk_zero());
}

#endif
