/* The passes that split a matrix into L, D and U for the smoothers. */
#ifndef KK_SPLIT_ROW_H
#define KK_SPLIT_ROW_H

#include "half.h"
#include "pass.h"

KK_INLINE int64_t kk_row_name(const kk_pass_job *job, int64_t i)
{
  return job->split.name ? job->split.name[i] : i;
}

KK_INLINE void kk_report_row(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  if (kk_row_name(job, i) >= 0) kk_tally_max(tally, kk_first_row((unsigned long long)kk_row_name(job, i)));
}

/* A row must hold its entries left of the diagonal block, then those in it, then those to the right. */
KK_INLINE void kk_pass_split(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  const kk_rows *a     = &job->a;
  const kk_int   left  = (kk_int)i - (job->split.block > 1 ? (kk_int)i % job->split.block : 0);
  const kk_int   begin = a->begin[i], end = a->end[i], lower_end = kk_first_at_least(a->col, begin, end, left);
  kk_int         p = lower_end;
  while (p < end && a->col[p] < left + job->split.block) p++;
  job->split.lower_end[i]   = lower_end;
  job->split.upper_begin[i] = p;
  tally->sum += (unsigned long long)(lower_end - begin);
  tally->second_sum += (unsigned long long)(end - p);
  if (p == lower_end) kk_report_row(job, i, tally);
}

/* Entry p descends if its column is below the one before. In a sorted matrix only the first entries of rows do. */
KK_INLINE void kk_pass_descents(const kk_pass_job *job, int64_t item, kk_tally *tally)
{
  const kk_rows *a = &job->a;
  if (item < a->nnz && item > 0) tally->sum += a->col[item - 1] > a->col[item];
  if (item >= a->rows) return;
  const kk_int p = a->begin[item];
  if (p > 0 && p < a->end[item]) tally->sum -= a->col[p - 1] > a->col[p];
}

KK_INLINE kk_real kk_norm1(const kk_scalar *val, int64_t p, int64_t end)
{
  kk_real sum = 0;
  for (; p < end; p++) sum += kk_abs(val[p]);
  return sum;
}

/* Row i's diagonal entry d, with its modulus grown for the row's couplings to the outside. A row of zeros, which
   coarsening can leave behind, gets 1. */
KK_INLINE kk_scalar kk_l1_diagonal(const kk_pass_job *job, int64_t i, kk_scalar d)
{
  const kk_rows *outside = &job->split.outside;
  const int64_t  name    = kk_row_name(job, i);
  if (!outside->rows || name < 0) return d;
  const kk_real growth = outside->nnz ? kk_norm1(outside->val, outside->begin[name], outside->end[name]) / 2 : 0;
  if (kk_is_zero(d) && growth == 0 && kk_norm1(job->a.val, job->a.begin[i], job->a.end[i]) == 0) return kk_one();
  if (3 * growth <= kk_abs(d)) return d;
  return kk_is_zero(d) ? kk_make(growth, 0) : (1 + growth / kk_abs(d)) * d;
}

KK_INLINE void kk_pass_diagonal(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  const kk_rows *a         = &job->a;
  const kk_int   lower_end = job->split.lower_end[i], upper_begin = job->split.upper_begin[i];
  kk_scalar      d = kk_zero();
  for (kk_int p = lower_end; p < upper_begin; p++) d += a->val[p];
  d = kk_l1_diagonal(job, i, d);
  if (kk_is_zero(d)) kk_report_row(job, i, tally);
  job->split.inverse[i] = kk_is_zero(d) ? d : kk_div(kk_one(), d);
  if (tally->flags) return;
  /* A very long row would hold up the pass, and it is safe to assume the worst. */
  const kk_real others = a->end[i] - a->begin[i] > KK_PIECE
                             ? INFINITY
                             : kk_norm1(a->val, a->begin[i], lower_end) + kk_norm1(a->val, upper_begin, a->end[i]);
  if (others > (kk_real)1.0001 * kk_abs(d)) tally->flags |= KK_FOUND_UNDOMINATED;
}

KK_INLINE void kk_pass_root(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  const kk_scalar inverse = job->split.inverse[i];
  if (kk_re(inverse) > 0 && kk_re(inverse) < INFINITY && kk_im(inverse) == 0)
    job->split.root[i] = kk_make(KK_MATH(sqrt)(kk_re(inverse)), 0);
  else tally->flags |= KK_FOUND_MISFIT;
}

KK_INLINE void kk_swap_rows(kk_scalar *a, int64_t n, int64_t one, int64_t other)
{
  for (int64_t c = 0; c < n; c++) {
    const kk_scalar kept = a[one + c * n];
    a[one + c * n]       = a[other + c * n];
    a[other + c * n]     = kept;
  }
}

/* Gaussian elimination with row exchanges. Stored by columns, the block's rows are its transpose. */
KK_INLINE void kk_pass_block(const kk_pass_job *job, int64_t block, kk_tally *tally)
{
  const int64_t n = job->split.block, top = block * n;
  kk_scalar    *lu = job->split.factors + top * n, *pivots = job->split.pivots + top * n;
  for (int64_t c = 0; c < n; c++) {
    for (int64_t r = 0; r < n; r++) lu[r + c * n] = kk_zero(), pivots[r + c * n] = r == c ? kk_one() : kk_zero();
    for (kk_int p = job->split.lower_end[top + c]; p < job->split.upper_begin[top + c]; p++)
      lu[job->a.col[p] - top + c * n] += job->a.val[p];
    lu[c + c * n] = kk_l1_diagonal(job, top + c, lu[c + c * n]);
  }
  for (int64_t k = 0; k < n; k++) {
    int64_t largest = k;
    for (int64_t r = k + 1; r < n; r++)
      if (kk_abs(lu[r + k * n]) > kk_abs(lu[largest + k * n])) largest = r;
    if (kk_is_zero(lu[largest + k * n])) {
      kk_report_row(job, top + k, tally);
      return;
    }
    kk_swap_rows(lu, n, k, largest);
    kk_swap_rows(pivots, n, k, largest);
    for (int64_t r = k + 1; r < n; r++) {
      lu[r + k * n] = kk_div(lu[r + k * n], lu[k + k * n]);
      for (int64_t c = k + 1; c < n; c++) lu[r + c * n] = kk_fma(-lu[r + k * n], lu[k + c * n], lu[r + c * n]);
    }
  }
}

KK_INLINE void kk_pass_weights(const kk_pass_job *job, int64_t i)
{
  const kk_real size           = kk_abs(job->weights.inverse[i * job->weights.block + i % job->weights.block]);
  const kk_real root           = size > 0 ? KK_MATH(sqrt)(size) : 1;
  job->weights.inverse_root[i] = kk_make(root, 0);
  job->weights.root[i]         = kk_make(1 / root, 0);
  job->weights.start[i]        = kk_make((kk_real)(kk_mix((uint64_t)i + 1) >> 40) / (1 << 23) - 1, 0);
}

/* The entries come in the order that kk_pass_split() needs, and otherwise in their old order. */
KK_INLINE void kk_pass_permute(const kk_pass_job *job, int64_t i)
{
  const kk_int old = job->permute.order[i];
  kk_int       q   = job->permute.row_start[i];
  for (int side = -1; old >= 0 && side <= 1; side++)
    for (kk_int p = job->a.begin[old]; p < job->a.end[old]; p++) {
      const kk_int j = job->permute.position[job->a.col[p]];
      if ((j > i) - (j < i) != side) continue;
      job->permute.col[q]      = j;
      job->permute.source[q++] = p;
    }
}

#endif
