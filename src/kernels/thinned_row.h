/* The passes that leave out stored zeros. */
#ifndef KK_THINNED_ROW_H
#define KK_THINNED_ROW_H

#include "pass.h"

KK_INLINE void kk_pass_zeros(const kk_pass_job *job, int64_t sample, kk_tally *tally)
{
  tally->sum += kk_is_zero(job->a.val[kk_mix((uint64_t)sample + 1) % (uint64_t)job->a.nnz]);
}

/* The entries that stay in the rows of a slice before row i. */
KK_INLINE int64_t kk_kept_before(const kk_pass_job *job, int64_t s, int64_t i)
{
  int64_t kept = 0;
  for (int64_t other = s * KK_SLICE; other < i; other++) kept += job->thin.length[other];
  return kept;
}

KK_INLINE void kk_pass_thin_row(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  enum { LONGEST = 4096 };
  const kk_rows       *a    = &job->a;
  const kk_rearranged *copy = &job->thin.copy;
  const int64_t        left = i - i % job->thin.block, s = i / KK_SLICE;
  const bool           too_long = a->end[i] - a->begin[i] > LONGEST;
  kk_int               q        = copy->col ? (kk_int)(job->thin.start[s] + kk_kept_before(job, s, i)) : 0;
  if (too_long) tally->flags |= KK_FOUND_LONG;
  if (copy->col && i == 0) copy->row_start[0] = 0;
  for (kk_int p = a->begin[i], end = too_long ? p : a->end[i]; p < end; p++) {
    if (kk_is_zero(a->val[p]) && (a->col[p] < left || a->col[p] - left >= job->thin.block)) continue;
    if (copy->col) copy->col[q] = a->col[p], copy->source[q] = p;
    q++;
  }
  *(copy->col ? &copy->row_start[i + 1] : &job->thin.length[i]) = q;
}

/* The copy has as many nonzero values as the matrix only if it lacks none. */
KK_INLINE void kk_pass_thin_value(const kk_pass_job *job, int64_t p, kk_tally *tally)
{
  const kk_rearranged *copy = &job->thin.copy;
  tally->sum += !kk_is_zero(job->a.val[p]);
  if (p >= copy->nnz) return;
  const kk_scalar value = job->a.val[copy->source[p]];
  copy->val[p]          = value;
  tally->sum -= !kk_is_zero(value);
}

#endif
