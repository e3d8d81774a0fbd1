/* A sum of products of stored values and vector entries. A complex one keeps its four real products apart until the end,
   where the instruction set can form them in one step. */
#ifndef KK_RUNNING_SUM_H
#define KK_RUNNING_SUM_H

#include <kk/types.h>

#if defined(__AVX2__) && KK_COMPLEX && !KK_SINGLE
  #include <immintrin.h>

typedef __m256d kk_running_sum;

KK_INLINE kk_running_sum kk_running_zero(void)
{
  return _mm256_setzero_pd();
}

KK_INLINE __m256d kk_twice(const kk_scalar *a)
{
  return _mm256_broadcast_pd((const __m128d *)(const void *)a);
}

/* sum + val[p] x[j] */
KK_INLINE kk_running_sum kk_running_add(kk_running_sum sum, const void *val, int64_t p, bool narrow, const kk_scalar *x,
                                        int64_t j)
{
  __m256d value;
  if (narrow) {
    const __m128 parts = _mm_castsi128_ps(_mm_loadu_si64((const kk_narrow *)val + p));
    value              = _mm256_cvtps_pd(_mm_unpacklo_ps(parts, parts));
  } else value = _mm256_permute_pd(kk_twice((const kk_scalar *)val + p), 0xc);
  return _mm256_fmadd_pd(value, kk_twice(x + j), sum);
}

KK_INLINE kk_scalar kk_running_total(kk_running_sum sum)
{
  return kk_make(sum[0] - sum[3], sum[1] + sum[2]);
}
#else
typedef kk_scalar kk_running_sum;

KK_INLINE kk_running_sum kk_running_zero(void)
{
  return kk_zero();
}

KK_INLINE kk_running_sum kk_running_add(kk_running_sum sum, const void *val, int64_t p, bool narrow, const kk_scalar *x,
                                        int64_t j)
{
  return kk_fma(kk_load_value(val, p, narrow), x[j], sum);
}

KK_INLINE kk_scalar kk_running_total(kk_running_sum sum)
{
  return sum;
}
#endif

#endif
