/* The arithmetic of one row of an incomplete factorization.

   Row i starts as w = row i of P A Q. For each column k of its part in L, ascending, l_ik = w_k / d_k, and w loses l_ik
   times row k of D U, where it has an entry. What remains is d_i and row i of D U. Cholesky reads w_k from row k of
   D U, and so needs no updates left of the diagonal. */
#ifndef KK_FACTOR_ROW_H
#define KK_FACTOR_ROW_H

#include "factor.h"
#include "triangle_row.h"

/* Row i, and where its entries lie in l and in u. */
typedef struct {
  kk_int i, l_begin, l_end, u_begin, u_end;
} kk_factor_row;

KK_INLINE kk_factor_row kk_factor_row_at(const kk_elimination *job, kk_int position)
{
  const kk_int        i     = kk_row_at(&job->l, position);
  const kk_int       *lower = job->l.start + position, *upper = job->u.start + kk_place_of(&job->u, i);
  const kk_factor_row row = {i, lower[0], lower[1], upper[0], upper[1]};
  return row;
}

KK_INLINE kk_int kk_factor_row_length(kk_factor_row row)
{
  return row.l_end - row.l_begin + 1 + (row.u_end - row.u_begin);
}

/* j - i of the entry that many places right of the diagonal, or left for a negative side. */
KK_INLINE kk_int kk_factor_row_offset(const kk_elimination *job, kk_factor_row row, kk_int side)
{
  return side < 0 ? -kk_distance(&job->l, row.l_end + side) : side ? kk_distance(&job->u, row.u_end - side) : 0;
}

/* The entries of a pivot's row of u that update a later row. For Cholesky the last one lies in that row's column. */
typedef struct {
  kk_int first, count;
} kk_updates;

/* The whole row k of u. */
KK_INLINE kk_updates kk_row_of_u(const kk_elimination *job, kk_int k)
{
  const kk_int    *range   = job->u.start + kk_place_of(&job->u, k);
  const kk_updates updates = {range[0], range[1] - range[0]};
  return updates;
}

/* For the pivot of entry p of L, which lies that far back from row i. */
KK_INLINE kk_updates kk_updates_of(const kk_elimination *job, kk_int i, kk_int p, kk_int back, bool cholesky,
                                   bool diagonal)
{
  kk_updates updates = kk_row_of_u(job, i - back);
  if (!cholesky && !diagonal) return updates;
  const kk_int known = cholesky ? job->l.mirror[p] : 0;
  updates.count =
      known ? known
            : (kk_int)kk_max(0, kk_find_distance(&job->u, updates.first, updates.first + updates.count, back) + 1 -
                                    updates.first);
  if (diagonal && updates.count) {
    updates.first += updates.count - 1;
    updates.count = 1;
  }
  return updates;
}

/* Whether it is cheaper to look up each entry of the row in the pivot's row. Otherwise a dense row of U would make the
   time quadratic. */
KK_INLINE bool kk_updates_outnumber(kk_updates updates, kk_int length)
{
  return updates.count > 16 * (int64_t)length;
}

/* A zero entry eliminates nothing, even under a zero pivot. */
KK_INLINE kk_scalar kk_multiplier(kk_scalar entry, kk_scalar inverse)
{
  return kk_is_zero(entry) ? entry : kk_mul(entry, inverse);
}

KK_INLINE bool kk_pivot_test_is_relative(const kk_elimination *job)
{
  return job->pivoting.shift == KK_SHIFT_NONZERO || job->pivoting.shift == KK_SHIFT_POSITIVE_DEFINITE;
}

/* Mends or reports a bad pivot of row i, and says whether it is good now. others is the sum of the sizes of the other
   entries in the row of L and D U, or for Cholesky of D U alone. NaN passes. */
KK_INLINE bool kk_accept_pivot(const kk_elimination *job, kk_int i, kk_real others, kk_scalar *pivot)
{
  const kk_pivoting rule  = job->pivoting;
  const kk_real     size  = rule.shift == KK_SHIFT_POSITIVE_DEFINITE ? kk_re(*pivot) : kk_abs(*pivot);
  const bool        small = size <= (kk_pivot_test_is_relative(job) ? rule.tolerance * others : rule.tolerance);
  if (!small) return true;
  if (rule.shift == KK_SHIFT_PIVOT) {
    *pivot += kk_make(rule.amount, 0);
    if (!kk_is_zero(*pivot)) return true;
  }
  kk_report_pivot(job->report, i);
  return false;
}

/* The pivots of a Hermitian matrix are real but for rounding. */
KK_INLINE kk_scalar kk_invert_pivot(const kk_elimination *job, kk_scalar pivot)
{
  return job->kind == KK_ICC_HERMITIAN ? kk_make(1 / kk_re(pivot), 0) : kk_div(kk_one(), pivot);
}

KK_INLINE void kk_store_factor_entry(const kk_elimination *job, const kk_triangle *t, kk_int p, kk_scalar value)
{
  if (!t->val) t->narrow_val[p] = kk_to_narrow(value);
  if (t->val ? !kk_store_entry(t, p, value) : !kk_fits_narrow(value)) kk_raise(&job->report->misfit, 1);
}

#endif
