/* One jagged slice times a vector: sum[r] is the product of the row of rank r. The AVX-512 version and its plain twin
   add in the same order. */
#ifndef KK_SLICE_JAGGED_H
#define KK_SLICE_JAGGED_H

#include "cpu/running_sum.h"
#include "cpu/stream.h"
#include "packed.h"

KK_INLINE void kk_jagged_prefetch(const kk_packed *a, int64_t p, int entries, bool narrow, bool wide)
{
  const int64_t size = narrow ? sizeof(kk_narrow) : sizeof(kk_scalar);
  kk_prefetch(a->val, p * size, entries * size);
  kk_prefetch(a->jagged.low, p * 2, 1);
  if (wide) kk_prefetch(a->jagged.high, p * (int64_t)sizeof(kk_high_bits), entries * (int64_t)sizeof(kk_high_bits));
}

/* Four rows at a time, with their sums in registers. */
KK_INLINE void kk_jagged_fours(const kk_packed *a, int64_t s, bool narrow, bool wide, const kk_scalar *x,
                               kk_scalar *KK_RESTRICT sum)
{
  const kk_jagged *form   = &a->jagged;
  const uint8_t   *length = form->length + s * KK_SLICE;
  int64_t          step[UINT8_MAX + 1], bias[KK_PAGE_SLOTS];
  for (int slot = 0; !wide && slot < KK_PAGE_SLOTS; slot++)
    bias[slot] = kk_page_bias(form->page[s * KK_PAGE_SLOTS + slot], slot);
  /* The slice is not read in order, so each round asks in order for as much of what follows it. */
  int64_t ahead = step[kk_jagged_steps(form, s, step)] + 256;
  for (int r = 0; r < KK_SLICE; r += 4) {
    kk_running_sum total[4] = {kk_running_zero(), kk_running_zero(), kk_running_zero(), kk_running_zero()};
    int            k        = 0;
#pragma GCC unroll 4
    for (int rows = 4; rows > 0; rows--)
      for (; k < length[r + rows - 1]; k++, ahead += rows) {
        kk_jagged_prefetch(a, ahead, 1, narrow, wide);
#pragma GCC unroll 4
        for (int l = 0; l < rows; l++) {
          const int64_t  p   = step[k] + r + l;
          const unsigned low = form->low[p];
          const int64_t  j   = wide ? kk_wide_column(form->high[p], low) : bias[low >> KK_PAGE_BITS] + low;
          total[l]           = kk_running_add(total[l], a->val, p, narrow, x, j);
        }
      }
    for (int l = 0; l < 4; l++) sum[r + l] = kk_running_total(total[l]);
  }
}

KK_INLINE void kk_jagged_plain(const kk_packed *a, int64_t s, bool narrow, const kk_scalar *x, kk_scalar *sum)
{
  if (a->jagged.wide[s]) kk_jagged_fours(a, s, narrow, true, x, sum);
  else kk_jagged_fours(a, s, narrow, false, x, sum);
}

#if defined(__AVX512BW__) && !KK_COMPLEX && !KK_SINGLE
  #include <immintrin.h>

KK_INLINE __m512d kk_jagged_eight(const kk_packed *a, int64_t p, bool narrow, __mmask8 on, __m256i j, const double *x,
                                  __m512d sum)
{
  const __m512d value = narrow ? _mm512_cvtps_pd(_mm256_maskz_loadu_ps(on, (const float *)a->val + p))
                               : _mm512_maskz_loadu_pd(on, (const double *)a->val + p);
  return _mm512_fmadd_pd(value, _mm512_mask_i32gather_pd(_mm512_setzero_pd(), on, j, x, 8), sum);
}

KK_INLINE void kk_jagged_slice(const kk_packed *a, int64_t s, bool narrow, const kk_scalar *x, kk_scalar *sum)
{
  enum { AHEAD = 640 };
  if (KK_INDEX64 && a->jagged.wide[s]) {
    kk_jagged_plain(a, s, narrow, x, sum);
    return;
  }
  const kk_jagged *form     = &a->jagged;
  const __m256i    length   = _mm256_loadu_si256((const __m256i *)(form->length + s * KK_SLICE));
  const __m512i    pages    = _mm512_loadu_si512(form->page + s * KK_PAGE_SLOTS);
  const bool       wide     = form->wide[s];
  const int        steps    = form->length[s * KK_SLICE];
  const __m128i    shift    = _mm_cvtsi32_si128(wide ? 16 : KK_PAGE_BITS);
  int64_t          p        = form->start[s];
  __m512d          total[4] = {_mm512_setzero_pd(), _mm512_setzero_pd(), _mm512_setzero_pd(), _mm512_setzero_pd()};
  for (int k = 0; k < steps; k++) {
    const __mmask32 on = _mm256_cmpgt_epu8_mask(length, _mm256_set1_epi8((char)k));
    kk_jagged_prefetch(a, p + AHEAD, KK_SLICE, narrow, wide);
    __m512i low = _mm512_maskz_loadu_epi16(on, form->low + p), high;
    if (wide) high = _mm512_maskz_loadu_epi16(on, form->high + p);
    else {
      high = _mm512_permutexvar_epi16(_mm512_srli_epi16(low, KK_PAGE_BITS), pages);
      low  = _mm512_and_si512(low, _mm512_set1_epi16((1 << KK_PAGE_BITS) - 1));
    }
    for (int half = 0; half < 2 && on >> 16 * half; half++) {
      const __m512i high_half =
          _mm512_cvtepu16_epi32(half ? _mm512_extracti64x4_epi64(high, 1) : _mm512_castsi512_si256(high));
      const __m512i low_half =
          _mm512_cvtepu16_epi32(half ? _mm512_extracti64x4_epi64(low, 1) : _mm512_castsi512_si256(low));
      const __m512i j = _mm512_or_si512(_mm512_sll_epi32(high_half, shift), low_half);
      const int     l = 16 * half, g = 2 * half;
      total[g]     = kk_jagged_eight(a, p + l, narrow, (__mmask8)(on >> l), _mm512_castsi512_si256(j), x, total[g]);
      total[g + 1] = kk_jagged_eight(a, p + l + 8, narrow, (__mmask8)(on >> (l + 8)), _mm512_extracti64x4_epi64(j, 1),
                                     x, total[g + 1]);
    }
    p += __builtin_popcount(on);
  }
  for (int64_t g = 0; g < 4; g++) _mm512_storeu_pd(sum + 8 * g, total[g]);
}
#else
KK_INLINE void kk_jagged_slice(const kk_packed *a, int64_t s, bool narrow, const kk_scalar *x, kk_scalar *sum)
{
  kk_jagged_plain(a, s, narrow, x, sum);
}
#endif

#endif
