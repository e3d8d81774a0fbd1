/* CSR rows times a vector with AVX-512's gathers. A row of up to eight entries takes no branch, and eight rows share the
   shuffles that add up their lanes. */
#ifndef KK_ROW_EIGHTS_H
#define KK_ROW_EIGHTS_H

#include "cpu/stream.h"
#include "csr.h"

#if defined(__AVX512VL__) && !KK_COMPLEX && !KK_SINGLE
  #include <immintrin.h>
  #define KK_ROW_EIGHTS 1

/* Adds the products of the entries from p on that the mask names. */
KK_INLINE __m512d kk_eight_entries(const kk_csr *a, int64_t p, __mmask8 on, const double *x, __m512d sum)
{
  enum { AHEAD = 256 };
  kk_prefetch(a->val, (p + AHEAD) * (int64_t)sizeof(double), 1);
  kk_prefetch(a->col, (p + AHEAD) * (int64_t)sizeof(kk_int), 1);
  #if KK_INDEX64
  const __m512d factor =
      _mm512_mask_i64gather_pd(_mm512_setzero_pd(), on, _mm512_maskz_loadu_epi64(on, a->col + p), x, 8);
  #else
  const __m512d factor =
      _mm512_mask_i32gather_pd(_mm512_setzero_pd(), on, _mm256_maskz_loadu_epi32(on, a->col + p), x, 8);
  #endif
  return _mm512_fmadd_pd(_mm512_maskz_loadu_pd(on, a->val + p), factor, sum);
}

/* Lane r gets the sum of the lanes of s[r], in an order that is the same for every r. */
KK_INLINE __m512d kk_eight_totals(const __m512d s[8])
{
  __m512d two[4], four[2];
  for (int64_t k = 0; k < 4; k++)
    two[k] = _mm512_unpacklo_pd(s[2 * k], s[2 * k + 1]) + _mm512_unpackhi_pd(s[2 * k], s[2 * k + 1]);
  for (int64_t k = 0; k < 2; k++)
    four[k] =
        _mm512_shuffle_f64x2(two[2 * k], two[2 * k + 1], 0x88) + _mm512_shuffle_f64x2(two[2 * k], two[2 * k + 1], 0xdd);
  return _mm512_shuffle_f64x2(four[0], four[1], 0x88) + _mm512_shuffle_f64x2(four[0], four[1], 0xdd);
}

/* The n <= 8 rows from row i. */
KK_INLINE void kk_eight_rows(const kk_product *job, int64_t i, int n)
{
  const kk_csr *a = &job->a;
  __m512d       sums[8];
  for (int r = n; r < 8; r++) sums[r] = _mm512_setzero_pd();
  #pragma GCC unroll 1
  for (int r = 0; r < n; r++) {
    const int64_t end = a->row_start[i + r + 1];
    int64_t       p   = a->row_start[i + r];
    __m512d       sum = _mm512_setzero_pd();
    for (; p + 8 < end; p += 8) sum = kk_eight_entries(a, p, 0xff, job->x, sum);
    sums[r] = kk_eight_entries(a, p, (__mmask8)_bzhi_u32(0xff, (unsigned)(end - p)), job->x, sum);
  }
  const __mmask8 on = (__mmask8)_bzhi_u32(0xff, (unsigned)n);
  const __m512d  z  = job->z ? _mm512_maskz_loadu_pd(on, job->z + i) : _mm512_setzero_pd();
  _mm512_mask_storeu_pd(job->y + i, on, _mm512_fmadd_pd(_mm512_set1_pd(job->alpha), kk_eight_totals(sums), z));
}

/* Rows first to last of the product. */
KK_INLINE void kk_multiply_eights(const kk_product job, int64_t first, int64_t last)
{
  int64_t i = first;
  for (; i + 8 <= last; i += 8) kk_eight_rows(&job, i, 8);
  if (i < last) kk_eight_rows(&job, i, (int)(last - i));
}
#else
  #define KK_ROW_EIGHTS                        0
  #define kk_multiply_eights(job, first, last) ((void)(first), (void)(last))
#endif

#endif
