/* Passes over vectors in chunks. A chunk stays in the first-level cache while several loops visit it. Its bounds do not
   depend on the team, so neither does a sum that is formed within each chunk and then across them. */
#ifndef KK_CHUNKS_H
#define KK_CHUNKS_H

#include "team.h"

/* For a loop over arrays that are the same or do not overlap, and so can be vectorised. */
#if defined(__clang__)
  #define KK_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
  #define KK_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Handles the entries from first to before last, and sets its share of the pass's sums. */
typedef void kk_chunk_job(const void *job, int64_t first, int64_t last, kk_scalar sums[]);

/* Runs body on each chunk of n > 0 entries, and adds up their `count` sums. It touches that many vectors. With
   backward, a thread takes its chunks from last to first, and so begins with what a forward pass left in its cache. */
kk_status kk_chunks_run(kk_context *ctx, int64_t n, int vectors, bool backward, kk_chunk_job *body, const void *job,
                        int count, kk_scalar sums[]);

/* sums[j] = y[j]^H x on a chunk, or y[j]^T x where bit j of conjugate is clear, for a constant count of at most 4. */
KK_INLINE void kk_chunk_dots(const kk_scalar *x, int count, const kk_scalar *const y[], uint32_t conjugate,
                             int64_t first, int64_t last, kk_scalar sums[])
{
  enum { LANES = 128 / sizeof(kk_scalar) };
  kk_scalar lanes[4][LANES];
  for (int j = 0; j < count; j++)
    for (int l = 0; l < LANES; l++) lanes[j][l] = kk_zero();
  int64_t i = first;
  for (; i + LANES <= last; i += LANES)
    for (int j = 0; j < count; j++) {
      /* GCC would unroll this loop wholly before it vectorises, and then fail to. */
#pragma GCC unroll 4
      for (int l = 0; l < LANES; l++)
        lanes[j][l] = kk_fma(x[i + l], kk_conj_if(conjugate >> j & 1, y[j][i + l]), lanes[j][l]);
    }
  for (int j = 0; j < count; j++) {
    kk_scalar sum = kk_zero();
    for (int64_t k = i; k < last; k++) sum = kk_fma(x[k], kk_conj_if(conjugate >> j & 1, y[j][k]), sum);
    for (int l = 0; l < LANES / 2; l++) sum += lanes[j][l] + lanes[j][l + LANES / 2];
    sums[j] = sum;
  }
}

#endif
