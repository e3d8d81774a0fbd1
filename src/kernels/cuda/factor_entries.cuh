/* The entries of a long row of the factors, for CUDA. Each is computed apart from the others, as

     w_ij = a_ij - sum over k < min(i, j) of l_ik (D U)_kj

   with k ascending, which gives the bits that elimination by rows does. The candidates for k come from row i of L or
   from column j of U, whichever is much shorter. An entry waits for rows of lower levels, and for the multipliers l_ik
   of earlier tasks. */
#ifndef KK_FACTOR_ENTRIES_CUH
#define KK_FACTOR_ENTRIES_CUH

#include "factor_row.h"
#include "poll.cuh"

enum { KK_LANE_TERMS = 8 }; /* that a lane has under way at once */

/* distance[h] = the distance of entry p[h] of t, or KK_INT_MAX where p[h] is negative. The loads overlap. */
template <int COUNT>
static __device__ __forceinline__ void kk_load_distances(const kk_triangle &t, const kk_int (&p)[COUNT],
                                                         kk_int (&distance)[COUNT])
{
  if (kk_is_wide(&t))
#pragma unroll
    for (int h = 0; h < COUNT; h++) distance[h] = p[h] < 0 ? KK_INT_MAX : kk_load_distance(t.distance, p[h], true);
  else
#pragma unroll
    for (int h = 0; h < COUNT; h++) distance[h] = p[h] < 0 ? KK_INT_MAX : kk_load_distance(t.distance, p[h], false);
}

/* Searches for entries of t, each among count from p on. */
struct kk_searches {
  kk_int p[KK_LANE_TERMS], count[KK_LANE_TERMS], distance[KK_LANE_TERMS];
};

/* Replaces each p by what kk_find_distance() gives. The searches overlap. */
static __device__ __forceinline__ void kk_search_all(const kk_triangle &t, kk_searches &s)
{
  kk_int probe[KK_LANE_TERMS], found[KK_LANE_TERMS];
  for (bool more = true; more;) {
#pragma unroll
    for (int h = 0; h < KK_LANE_TERMS; h++) probe[h] = s.count[h] ? s.p[h] + s.count[h] / 2 : -1;
    kk_load_distances(t, probe, found);
    more = false;
#pragma unroll
    for (int h = 0; h < KK_LANE_TERMS; h++) {
      more |= s.count[h] > 1;
      s.p[h] += found[h] >= s.distance[h] ? s.count[h] / 2 : 0;
      s.count[h] -= s.count[h] / 2;
    }
  }
#pragma unroll
  for (int h = 0; h < KK_LANE_TERMS; h++) s.p[h] = found[h] == s.distance[h] ? s.p[h] : -1;
}

/* Where column j of U starts, and where it ends. */
static __device__ __forceinline__ const kk_int *kk_column_range(const kk_triangle &l, kk_int j)
{
  const kk_int *start = l.schedule.elimination.above_start;
  return start ? start + j : l.start + l.place[j];
}

/* The row of entry q of that range. */
static __device__ __forceinline__ kk_int kk_row_above(const kk_triangle &l, kk_int j, kk_int q)
{
  return l.schedule.elimination.above_start ? l.schedule.elimination.above[q] : j - kk_distance(&l, q);
}

/* Entry (row.i, j), and the candidates for its terms. */
struct kk_entry {
  kk_factor_row    row;
  kk_int           j;
  kk_int           before;      /* the entries of the row of L that lie left of it */
  kk_int           terms;       /* candidates */
  kk_int           above;       /* where column j of U starts in kk_row_above(), if they come from there; or else -1 */
  const kk_scalar *multipliers; /* the row of L, once it is known */
};

/* The products for the candidates first, first + stride and so on, or zeros. The whole warp must call it. */
static __device__ __forceinline__ void kk_await_products(const kk_elimination &job, const kk_entry &e, int64_t first,
                                                         int stride, kk_scalar (&product)[KK_LANE_TERMS])
{
  kk_searches in_l, in_u;
#pragma unroll
  for (int h = 0; h < KK_LANE_TERMS; h++)
    in_l.p[h] = first + h * stride < e.terms ? e.row.l_begin + static_cast<kk_int>(first + h * stride) : -1;
  if (e.above < 0) kk_load_distances(job.l, in_l.p, in_l.distance);
  else {
#pragma unroll
    for (int h = 0; h < KK_LANE_TERMS; h++) {
      in_l.distance[h] =
          in_l.p[h] < 0 ? 0 : e.row.i - kk_row_above(job.l, e.j, e.above + static_cast<kk_int>(first + h * stride));
      in_l.count[h] = in_l.p[h] < 0 ? 0 : e.before;
      in_l.p[h]     = e.row.l_begin;
    }
    kk_search_all(job.l, in_l);
  }
#pragma unroll
  for (int h = 0; h < KK_LANE_TERMS; h++) {
    const kk_int  k     = in_l.p[h] < 0 ? 0 : e.row.i - in_l.distance[h];
    const kk_int *range = job.u.start + __ldg(job.u.place + k);
    in_u.p[h]           = __ldg(range);
    in_u.count[h]       = in_l.p[h] < 0 ? 0 : __ldg(range + 1) - in_u.p[h];
    in_u.distance[h]    = e.j - k;
  }
  kk_search_all(job.u, in_u);

  const kk_scalar *place[2 * KK_LANE_TERMS];
  kk_scalar        value[2 * KK_LANE_TERMS];
#pragma unroll
  for (int h = 0; h < 2 * KK_LANE_TERMS; h++) {
    place[h] = h % 2 ? job.u.val + in_u.p[h / 2] : e.multipliers + (in_l.p[h / 2] - e.row.l_begin);
    value[h] = in_u.p[h / 2] < 0 ? kk_zero() : kk_peek(place[h]);
  }
  kk_await_all(place, value);
#pragma unroll
  for (int h = 0; h < KK_LANE_TERMS; h++)
    product[h] = kk_is_zero(value[2 * h]) ? kk_zero() : kk_mul(value[2 * h], value[2 * h + 1]);
}

/* sum minus the entry's terms. If the lanes work together, they all have one entry, and all get its result. */
static __device__ __forceinline__ kk_scalar kk_subtract_terms(const kk_elimination &job, const kk_entry &e,
                                                              bool together, kk_scalar sum)
{
  const int lanes = together ? KK_WARP : 1;
  for (int64_t first = 0; __any_sync(KK_FULL_WARP, first < e.terms); first += KK_LANE_TERMS * lanes) {
    kk_scalar product[KK_LANE_TERMS];
    kk_await_products(job, e, first + (together ? threadIdx.x % KK_WARP : 0), lanes, product);
#pragma unroll
    for (int h = 0; h < KK_LANE_TERMS; h++) {
      if (!together) sum -= product[h];
      else if (__any_sync(KK_FULL_WARP, !kk_is_zero(product[h])))
#pragma unroll
        for (int lane = 0; lane < KK_WARP; lane++) sum -= kk_from_lane<KK_WARP>(product[h], lane);
    }
  }
  return sum;
}

/* Entry (i, j) of P A Q + shift I. Left of the diagonal, where it is entry `own` of L, Cholesky takes it from D U. */
static __device__ __forceinline__ kk_scalar kk_first_value(const kk_elimination &job, kk_int i, kk_int j, kk_int own)
{
  if (j < i && job.kind != KK_ILU) {
    const kk_updates mirror = kk_updates_of(&job, i, own, i - j, true, true);
    return kk_conj_if(job.kind == KK_ICC_HERMITIAN, kk_await(job.u.val + mirror.first));
  }
  const kk_int   *range = job.a.row_start + (job.row_order ? job.row_order[i] : i);
  const kk_int    col = job.col_order ? job.col_order[j] : j, p = kk_first_at_least(job.a.col, range[0], range[1], col);
  const kk_scalar a = p < range[1] && job.a.col[p] == col ? job.a.val[p] : kk_zero();
  return j == i && job.shift != 0 ? a + kk_make(job.shift, 0) : a;
}

/* The whole warp must call it. */
static __device__ __forceinline__ void kk_finish_pivot(const kk_elimination &job, const kk_entry &e, kk_scalar pivot)
{
  kk_scalar others = kk_zero();
  if (kk_pivot_test_is_relative(&job)) {
    const auto size = [](kk_scalar a) { return kk_make(kk_abs(a), 0); };
    others          = kk_lanes_await_sum(job.u.val + e.row.u_begin, e.row.u_end - e.row.u_begin, size);
    if (job.kind == KK_ILU) others += kk_lanes_await_sum(e.multipliers, e.before, size);
    others = kk_lanes_sum(others, KK_WARP);
  }
  if (threadIdx.x % KK_WARP) return;
  (void)kk_accept_pivot(&job, e.j, kk_re(others), &pivot);
  kk_publish(job.inverse + e.j, kk_invert_pivot(&job, pivot));
}

/* One warp runs a task. A lane takes each entry, or all take the only one. multipliers are pending at first. */
static __device__ __forceinline__ void kk_eliminate_entries(const kk_elimination &job, kk_entry_task task,
                                                            kk_scalar *multipliers)
{
  const kk_elimination_order &order = job.l.schedule.elimination;
  const kk_factor_row         row   = kk_factor_row_at(&job, task.position);
  const int                   lane  = threadIdx.x % KK_WARP;
  const kk_int                i = row.i, j = order.column[task.first + lane % task.count];
  const kk_int                p      = j < i ? kk_find_distance(&job.l, row.l_begin, row.l_end, i - j)
                                             : kk_find_distance(&job.u, row.u_begin, row.u_end, j - i);
  const kk_int                before = (j < i ? p : row.l_end) - row.l_begin, *column = kk_column_range(job.l, j),
               above   = column[1] - column[0];
  const bool by_column = above < before / 2, updated = j == i || (!job.diagonal && (j > i || job.kind == KK_ILU));
  multipliers += task.multipliers;
  const kk_entry e = {row,        j, before, !updated ? 0 : by_column ? above : before, by_column ? column[0] : -1,
                      multipliers};

  kk_scalar w = kk_subtract_terms(job, e, task.count == 1, kk_first_value(job, i, j, p));
  if (j == i) return kk_finish_pivot(job, e, w);
  if (lane >= task.count) return;
  if (j > i) return kk_publish(job.u.val + p, w);
  w = kk_multiplier(w, kk_await(job.inverse + j));
  kk_publish(multipliers + before, w);
  kk_store_factor_entry(&job, &job.l, p, w);
}

#endif
