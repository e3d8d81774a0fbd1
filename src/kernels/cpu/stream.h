/* Hints for data on its way from and to memory. */
#ifndef KK_STREAM_H
#define KK_STREAM_H

#include "backend.h"
#include <string.h>

/* A result larger than KK_STREAMED_BYTES would not stay in the caches. */
enum { KK_LINE = 64, KK_STREAMED_BYTES = 12 << 20 };

/* Asks for the cache lines of some bytes from an offset in an array, which may lie beyond its end. */
KK_INLINE void kk_prefetch(const void *array, int64_t offset, int64_t bytes)
{
  for (int64_t byte = 0; byte < bytes; byte += KK_LINE)
    __builtin_prefetch((const void *)((uintptr_t)array + (uintptr_t)(offset + byte)));
}

/* Asks for count entries of a vector from j on, which may lie beyond its end, into the second level of cache. That takes
   more requests at a time than the first. */
KK_INLINE void kk_prefetch_entries(const kk_scalar *x, int64_t j, int count)
{
  for (int k = 0; k < count; k += KK_LINE / (int)sizeof(*x))
    __builtin_prefetch((const void *)((uintptr_t)x + (uintptr_t)(j + k) * sizeof(*x)), 0, 2);
}

#ifdef __AVX__
  #include <immintrin.h>

/* memcpy() past the caches, which spares reading the target first. Call kk_stream_end() before other threads read it. */
KK_INLINE void kk_stream_copy(const void *from, int64_t bytes, void *to)
{
  int64_t done = kk_min(bytes, (int64_t)(-(uintptr_t)to % KK_LINE));
  memcpy(to, from, (size_t)done);
  for (const int64_t end = bytes - (bytes - done) % KK_LINE; done < end; done += 32)
    _mm256_stream_si256((__m256i *)((char *)to + done),
                        _mm256_loadu_si256((const __m256i *)((const char *)from + done)));
  memcpy((char *)to + done, (const char *)from + done, (size_t)(bytes - done));
}

KK_INLINE void kk_stream_end(void)
{
  _mm_sfence();
}
#else
KK_INLINE void kk_stream_copy(const void *from, int64_t bytes, void *to)
{
  memcpy(to, from, (size_t)bytes);
}

KK_INLINE void kk_stream_end(void)
{
}
#endif

#endif
