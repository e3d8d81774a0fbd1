/* The elimination of one row on a CPU.

   In a narrow or a regular band, a row is spread out in a window, indexed by j - i, which updates outside the pattern
   may litter. Otherwise it stays packed behind a few places for the litter, and a map of short integers leads to its
   entries. */
#ifndef KK_WORK_ROW_H
#define KK_WORK_ROW_H

#include "factor_row.h"

enum {
  HINTS  = 64,
  NODE   = 4, /* pivots that are taken together */
  LITTER = 8  /* several, so that one useless update does not wait for the one before */
};

/* Constants that select a variant. */
typedef struct {
  bool windowed, wide_window; /* a window that is not wide implies 16-bit distances */
  bool wide_map, cholesky, diagonal, nodes;
  bool plain; /* the natural order, without fill or a rounded copy */
} variant;

typedef struct {
  kk_factor_row         at;
  kk_scalar            *w; /* the centre of the window, or the first place for litter */
  void                 *map;
  kk_int               *hints; /* HINTS */
  bool                 *leads; /* rows, shared by the threads: leads_next() of each finished row; only with nodes */
  const kk_elimination *job; /* for calls that are not inlined, so that the address of the copy in use stays unknown */
} work_row;

KK_INLINE int64_t distance_at(const kk_triangle *t, int64_t p, variant v)
{
  return kk_load_distance(t->distance, p, (!v.windowed || v.wide_window) && kk_is_wide(t));
}

/* The place of the entry in column i - back + distance. */
KK_INLINE kk_scalar *entry(const work_row *row, int64_t back, int64_t distance, variant v)
{
  if (v.windowed) return (row->w - back) + distance;
  const int64_t j = (row->at.i - back) + distance;
  return row->w + (kk_load_distance(row->map, j, v.wide_map) + (j & (LITTER - 1)));
}

/* The places of entry p of L or of U. */
KK_INLINE kk_scalar *lower_entry(const kk_elimination *job, const work_row *row, int64_t p, variant v)
{
  return row->w + (v.windowed ? -distance_at(&job->l, p, v) : LITTER + 1 + (p - row->at.l_begin));
}

KK_INLINE kk_scalar *upper_entry(const kk_elimination *job, const work_row *row, int64_t p, variant v)
{
  return v.windowed ? row->w + distance_at(&job->u, p, v)
                    : lower_entry(job, row, row->at.l_end, v) + (p - row->at.u_begin);
}

KK_INLINE kk_scalar *pivot_entry(const work_row *row, variant v)
{
  return row->w + (v.windowed ? 0 : LITTER);
}

KK_INLINE void map_column(const work_row *row, int64_t j, const kk_scalar *place, bool open, variant v)
{
  const int64_t item = open ? place - row->w - (j & (LITTER - 1)) : 0;
  if (v.wide_map) ((kk_int *)row->map)[j] = (kk_int)item;
  else ((uint16_t *)row->map)[j] = (uint16_t)item;
}

/* Enters the row's columns in the map, or removes them. */
KK_INLINE void map_row(const kk_elimination *job, const work_row *row, bool open, variant v)
{
  if (v.windowed) return;
  for (int64_t p = row->at.l_begin; !v.cholesky && p < row->at.l_end; p++)
    map_column(row, row->at.i - distance_at(&job->l, p, v), lower_entry(job, row, p, v), open, v);
  for (int64_t p = row->at.u_begin; p < row->at.u_end; p++)
    map_column(row, row->at.i + distance_at(&job->u, p, v), upper_entry(job, row, p, v), open, v);
  map_column(row, row->at.i, pivot_entry(row, v), open, v);
}

KK_INLINE void load_row(const kk_elimination *job, const work_row *row, variant v)
{
  const kk_csr       *a    = &job->a;
  const kk_factor_row at   = row->at;
  const kk_int        from = job->row_order ? job->row_order[at.i] : at.i, end = a->row_start[from + 1];
  if (job->aligned) {
    const int64_t begin = v.cholesky ? end - (at.u_end - at.u_begin) - 1 : a->row_start[from];
    for (int64_t p = begin; p < end; p++) *entry(row, 0, (int64_t)a->col[p] - at.i, v) = a->val[p];
  } else {
    for (int64_t p = at.l_begin; !v.cholesky && p < at.l_end; p++) *lower_entry(job, row, p, v) = kk_zero();
    for (int64_t p = at.u_begin; p < at.u_end; p++) *upper_entry(job, row, p, v) = kk_zero();
    *pivot_entry(row, v) = kk_zero();
    for (int64_t p = a->row_start[from]; p < end; p++) {
      const kk_int j = job->col_place ? job->col_place[a->col[p]] : a->col[p];
      if (!v.cholesky || j >= at.i) *entry(row, 0, (int64_t)j - at.i, v) = a->val[p];
    }
  }
  if (job->shift != 0) *pivot_entry(row, v) += kk_make(job->shift, 0);
}

static __attribute__((noinline)) void update_by_search(const kk_elimination *job, work_row row, kk_int back,
                                                       kk_updates updates, kk_scalar multiplier, variant v)
{
  const kk_int lower = row.at.l_end - row.at.l_begin;
  for (kk_int s = 0; s < kk_factor_row_length(row.at); s++) {
    const kk_int offset = kk_factor_row_offset(job, row.at, s - lower);
    const kk_int q      = kk_find_distance(&job->u, updates.first, updates.first + updates.count, back + offset);
    if (q >= 0) *entry(&row, 0, offset, v) -= kk_mul(multiplier, job->u.val[q]);
  }
}

/* For entry p of L. Diagonal ILU must look for the mirror of the entry. In a short row of U, a walk from where the row
   before found its own beats a search. */
KK_INLINE kk_updates updates_of(const kk_elimination *job, const work_row *row, int64_t p, variant v)
{
  const kk_int     back  = (kk_int)distance_at(&job->l, p, v);
  const kk_updates whole = kk_row_of_u(job, row->at.i - back);
  if (v.cholesky || !v.diagonal || !whole.count || whole.count > HINTS)
    return kk_updates_of(job, row->at.i, (kk_int)p, back, v.cholesky, v.diagonal);
  kk_int *hint = row->hints + (p - row->at.l_begin) % HINTS;
  kk_int  q    = (kk_int)kk_min(*hint, whole.count - 1);
  if (distance_at(&job->u, whole.first + q, v) != back) {
    while (q > 0 && distance_at(&job->u, whole.first + q, v) < back) q--;
    while (q < whole.count - 1 && distance_at(&job->u, whole.first + q, v) > back) q++;
    *hint = q;
    if (distance_at(&job->u, whole.first + q, v) != back) return (kk_updates){whole.first, 0};
  }
  return (kk_updates){whole.first + q, 1};
}

/* Sets and returns entry p of L. end is where its pivot's updates end. */
KK_INLINE kk_scalar take_multiplier(const kk_elimination *job, const work_row *row, int64_t p, int64_t end, variant v)
{
  const kk_scalar own        = v.cholesky ? kk_conj_if(KK_COMPLEX && job->kind == KK_ICC_HERMITIAN, job->u.val[end - 1])
                                          : *lower_entry(job, row, p, v);
  const kk_scalar multiplier = kk_multiplier(own, job->inverse[row->at.i - distance_at(&job->l, p, v)]);
  kk_store_factor_entry(job, &job->l, (kk_int)p, multiplier);
  return multiplier;
}

/* Whether row i of U has column i + 1, and otherwise just the columns of row i + 1, as in a node of several unknowns. */
KK_INLINE bool leads_next(const kk_elimination *job, kk_factor_row row, variant v)
{
  if (row.u_begin == row.u_end || distance_at(&job->u, row.u_end - 1, v) != 1) return false;
  const kk_int *next = job->u.start + kk_place_of(&job->u, row.i + 1), length = next[1] - next[0];
  if (length != row.u_end - row.u_begin - 1) return false;
  kk_int differences = 0;
  for (int64_t q = 0; q < length; q++)
    differences |=
        (kk_int)distance_at(&job->u, row.u_begin + q, v) ^ (kk_int)(distance_at(&job->u, next[0] + q, v) + 1);
  return !differences;
}

/* Eliminates size entries from p on, whose pivots each lead the next, in one pass over their common columns. updates
   are those of the first. */
KK_INLINE void eliminate_node(const kk_elimination *job, const work_row *row, int64_t p, kk_updates updates, int size,
                              variant v)
{
  const int64_t    back = distance_at(&job->l, p, v), common = v.cholesky ? updates.count : updates.count - (size - 1);
  const kk_scalar *upper[NODE];
  kk_scalar        multiplier[NODE];
  for (int r = 0; r < size; r++) {
    const int64_t first = r ? job->u.start[kk_place_of(&job->u, (kk_int)(row->at.i - back + r))] : updates.first;
    upper[r]            = job->u.val + first;
    multiplier[r]       = take_multiplier(job, row, p + r, first + common, v);
    for (int c = r + 1; !v.cholesky && c < size; c++)
      *lower_entry(job, row, p + c, v) -= kk_mul(multiplier[r], upper[r][common + size - 1 - c]);
  }
  for (int64_t q = 0; q < common; q++) {
    kk_scalar *place = entry(row, back, distance_at(&job->u, updates.first + q, v), v), sum = *place;
    for (int r = 0; r < size; r++) sum -= kk_mul(multiplier[r], upper[r][q]);
    *place = sum;
  }
}

/* Subtracts the multiple of the entries of U from q to before end. */
KK_INLINE void update(const kk_elimination *job, const work_row *row, int64_t back, int64_t q, int64_t end,
                      kk_scalar multiplier, variant v)
{
  work_row moved = *row;
  if (v.windowed) {
    moved.w -= back;
    back = 0;
    __asm__("" : "+r"(moved.w)); /* or else the compiler subtracts anew for each entry */
  }
  for (; q < end; q++) *entry(&moved, back, distance_at(&job->u, q, v), v) -= kk_mul(multiplier, job->u.val[q]);
}

/* Eliminates entry p of L, or a few from p on, and returns how many. */
KK_INLINE int eliminate_entries(const kk_elimination *job, const work_row *row, int64_t p, variant v)
{
  const kk_int     back    = (kk_int)distance_at(&job->l, p, v);
  const kk_updates updates = updates_of(job, row, p, v);
  const bool       search  = !v.diagonal && kk_updates_outnumber(updates, kk_factor_row_length(row->at));
  if (v.nodes && !search) {
    int size = 1;
    while (size < NODE && p + size < row->at.l_end && row->leads[row->at.i - back + size - 1] &&
           distance_at(&job->l, p + size, v) == back - size)
      size++;
    if (size == 2) eliminate_node(job, row, p, updates, 2, v);
    else if (size == 3) eliminate_node(job, row, p, updates, 3, v);
    else if (size == 4) eliminate_node(job, row, p, updates, 4, v);
    if (size > 1) return size;
  }
  const int64_t   end        = updates.first + updates.count;
  const kk_scalar multiplier = take_multiplier(job, row, p, end, v);
  if (kk_is_zero(multiplier)) return 1;
  if (v.diagonal && updates.count) *pivot_entry(row, v) -= kk_mul(multiplier, job->u.val[updates.first]);
  else if (__builtin_expect(search, 0)) update_by_search(row->job, *row, back, updates, multiplier, v);
  else update(job, row, back, updates.first, end, multiplier, v);
  return 1;
}

KK_INLINE bool eliminate_row(const kk_elimination *job, const work_row *row, variant v)
{
  const kk_factor_row at = row->at;
  map_row(job, row, true, v);
  load_row(job, row, v);
  for (int64_t p = at.l_begin; p < at.l_end;) p += eliminate_entries(job, row, p, v);
  for (int64_t p = at.u_begin; p < at.u_end; p++) job->u.val[p] = *upper_entry(job, row, p, v);
  map_row(job, row, false, v);
  if (v.nodes) row->leads[at.i] = leads_next(job, at, v);

  kk_real others = 0;
  if (kk_pivot_test_is_relative(job)) {
    for (int64_t p = at.l_begin; !v.cholesky && p < at.l_end; p++) others += kk_abs(job->l.val[p]);
    for (int64_t p = at.u_begin; p < at.u_end; p++) others += kk_abs(job->u.val[p]);
  }
  kk_scalar  pivot   = *pivot_entry(row, v);
  const bool good    = kk_accept_pivot(job, at.i, others, &pivot);
  job->inverse[at.i] = kk_invert_pivot(job, pivot);
  return good;
}

#endif
