/* The arithmetic of one row of a packed triangle. */
#ifndef KK_TRIANGLE_ROW_H
#define KK_TRIANGLE_ROW_H

#include "triangle.h"

KK_INLINE bool kk_is_wide(const kk_triangle *t)
{
  return t->reach > UINT16_MAX;
}

KK_INLINE kk_int kk_load_distance(const void *distance, int64_t p, bool wide)
{
  return wide ? ((const kk_int *)distance)[p] : ((const uint16_t *)distance)[p];
}

KK_INLINE kk_int kk_distance(const kk_triangle *t, kk_int p)
{
  return kk_load_distance(t->distance, p, kk_is_wide(t));
}

KK_INLINE kk_int kk_column(const kk_triangle *t, kk_int i, kk_int p)
{
  return t->upper ? i + kk_distance(t, p) : i - kk_distance(t, p);
}

KK_INLINE kk_int kk_row_at(const kk_triangle *t, kk_int k)
{
  return t->schedule.row ? t->schedule.row[k] : kk_step_row(t->rows, t->upper, k);
}

KK_INLINE kk_int kk_place_of(const kk_triangle *t, kk_int i)
{
  return t->place ? t->place[i] : kk_step_row(t->rows, t->upper, i);
}

/* The position of the entry at that distance, among those of one row from begin to before end, or -1. */
KK_INLINE kk_int kk_find_distance(const kk_triangle *t, kk_int begin, kk_int end, kk_int distance)
{
  if (begin == end) return -1;
  for (kk_int count = end - begin; count > 1; count -= count / 2)
    begin += kk_distance(t, begin + count / 2) >= distance ? count / 2 : 0;
  return kk_distance(t, begin) == distance ? begin : -1;
}

/* Stores a value in each precision that the triangle has, and says whether it fits them. */
KK_INLINE bool kk_store_entry(const kk_triangle *t, kk_int p, kk_scalar value)
{
  t->val[p] = value;
  if (!t->narrow_val) return true;
  t->narrow_val[p] = kk_to_narrow(value);
  return kk_fits_narrow(value);
}

KK_INLINE void kk_report_pivot(kk_report *report, kk_int i)
{
  kk_note_row(&report->first, i);
  kk_raise(&report->last, i + 1);
}

/* A walk on column c alone. */
KK_INLINE kk_walk kk_walk_column(kk_walk walk, kk_int c)
{
  if (walk.b) walk.b += c * walk.ldb;
  if (walk.x) walk.x += c * walk.ldx;
  walk.y += c * walk.ldy;
  return walk;
}

/* Row i of d times a vector, of which v points to the entry for the first row of i's node. */
KK_INLINE kk_scalar kk_node_product(const kk_walk *walk, kk_int i, const kk_scalar *v, int64_t stride)
{
  const kk_scalar *d    = walk->d + (int64_t)i * walk->width;
  kk_scalar        sum  = kk_mul(d[0], v[0]);
  const int        size = kk_node_size(walk->nodes, i);
  for (int c = 1; c < KK_NODE_LIMIT && c < size; c++) sum = kk_fma(d[c], v[c * stride], sum);
  return sum;
}

/* The terms of a walk other than T x. */
KK_INLINE kk_scalar kk_walk_terms(const kk_walk *walk, kk_int i)
{
  kk_scalar sum = kk_zero();
  if (walk->nodes) sum = kk_node_product(walk, i, walk->b + kk_node_first(walk->nodes, i), 1);
  else if (walk->d) sum = kk_mul(walk->d[i], walk->b[i]);
  else if (walk->b) sum = walk->b[i];
  if (!walk->z[0]) return sum;
  sum += walk->alpha[0] * walk->z[0][i];
  return walk->z[1] ? sum + walk->alpha[1] * walk->z[1][i] : sum;
}

KK_INLINE kk_int kk_diagonal_position(const kk_csr *a, kk_int i)
{
  return kk_first_at_least(a->col, a->row_start[i], a->row_start[i + 1], i);
}

/* Inverts the diagonal block of the node that starts at row i, by Gauss-Jordan elimination with row exchanges. */
KK_INLINE void kk_invert_node(const kk_row_job *job, kk_int i, int size)
{
  const kk_int corner = kk_diagonal_position(&job->a, i), length = job->a.row_start[i + 1] - job->a.row_start[i];
  kk_scalar    m[KK_NODE_LIMIT][2 * KK_NODE_LIMIT];
  for (int r = 0; r < size; r++)
    for (int c = 0; c < size; c++) {
      m[r][c]        = job->a.val[corner + r * length + c];
      m[r][size + c] = kk_make(r == c, 0);
    }
  for (int k = 0; k < size; k++) {
    int best = k;
    for (int r = k + 1; r < size; r++) best = kk_abs(m[r][k]) > kk_abs(m[best][k]) ? r : best;
    if (kk_is_zero(m[best][k])) kk_report_pivot(job->report, i + k);
    const kk_scalar inverse = kk_div(kk_one(), m[best][k]);
    for (int c = k; c < 2 * size; c++) {
      const kk_scalar scaled = kk_mul(m[best][c], inverse);
      m[best][c]             = m[k][c];
      m[k][c]                = scaled;
    }
    for (int r = 0; r < size; r++)
      for (int c = k + 1; r != k && c < 2 * size; c++) m[r][c] = kk_fma(-m[r][k], m[k][c], m[r][c]);
  }
  for (int r = 0; r < size; r++)
    for (int c = 0; c < size; c++) job->walk.y[(int64_t)(i + r) * job->walk.width + c] = m[r][size + c];
}

/* Several threads may share a row's entries. Each repeats the rest of the row's work, but for kk_end_row(). */
typedef struct {
  int64_t own, count;
} kk_sharers;

/* Row i of t = that triangle of a, times d or, with nodes, times the inverted block. */
KK_INLINE void kk_load_row(const kk_row_job *job, const kk_triangle *t, kk_int i, kk_scalar d, kk_sharers part)
{
  if (!t->start) return;
  const kk_int    *range = t->start + kk_place_of(t, i), first = kk_node_first(job->walk.nodes, i);
  const kk_int     begin = job->a.row_start[first], end = job->a.row_start[first + 1], length = range[1] - range[0];
  const kk_scalar *from = job->a.val + (t->upper ? end - 1 : begin);
  const int        step = t->upper ? -1 : 1;
  kk_scalar       *to   = t->val + range[0];
  if (kk_node_size(job->walk.nodes, i) > 1)
    for (int64_t q = part.own; q < length; q += part.count)
      to[q] = kk_node_product(&job->walk, i, from + step * q, end - begin);
  else
    for (int64_t q = part.own; q < length; q += part.count) to[q] = kk_mul(d, from[step * q]);
}

/* The diagonal entry of row i, which lies next to the entries of either triangle. */
KK_INLINE kk_scalar kk_stored_diagonal(const kk_row_job *job, kk_int i)
{
  const kk_int *range = job->t.start + kk_place_of(&job->t, i), length = range[1] - range[0];
  return job->a.val[job->t.upper ? job->a.row_start[i + 1] - 1 - length : job->a.row_start[i] + length];
}

/* KK_ROW_SCALE: walk.y = omega / (D + shift), where D is walk.b, or else 1 if unit, or else the diagonal of a. With
   walk.nodes it is the inverses of the blocks instead. Then t, and source unless that is zeroed, become walk.y times
   their triangles of a. walk.d must be walk.y, which may be NULL without nodes. It reports divisors that are zero or
   below the tolerance. */
KK_INLINE void kk_scale_row(const kk_row_job *job, kk_int i, kk_sharers part)
{
  if (kk_node_first(job->walk.nodes, i) != i) return;
  const int size    = kk_node_size(job->walk.nodes, i);
  kk_scalar inverse = kk_one();
  if (size > 1) kk_invert_node(job, i, size);
  else if (job->walk.y) {
    const kk_scalar d     = job->walk.b ? job->walk.b[i] : job->unit ? kk_one() : kk_stored_diagonal(job, i);
    const kk_scalar pivot = d + kk_make(job->shift, 0);
    if (kk_is_zero(pivot) || (job->tolerance > 0 && kk_abs(pivot) < job->tolerance)) kk_report_pivot(job->report, i);
    job->walk.y[(int64_t)i * job->walk.width] = inverse = kk_div(kk_make(job->omega, 0), pivot);
  }
  for (int r = 0; r < size; r++) {
    kk_load_row(job, &job->t, i + r, inverse, part);
    kk_load_row(job, &job->source, i + r, inverse, part);
  }
}

/* KK_ROW_MIRROR: t = the transpose of source, for the row at position k. */
KK_INLINE void kk_mirror_row(const kk_row_job *job, kk_int k, kk_sharers part)
{
  const kk_triangle *t = &job->t, *source = &job->source;
  const kk_int       i = kk_row_at(t, k);
  for (int64_t q = (int64_t)t->start[k] + part.own; q < t->start[k + 1]; q += part.count) {
    const kk_int  p     = (kk_int)q;
    const kk_int *range = source->start + kk_place_of(source, kk_column(t, i, p));
    (void)kk_store_entry(t, p, source->val[kk_find_distance(source, range[0], range[1], kk_distance(t, p))]);
  }
}

/* KK_ROW_NORMALISE: t = walk.d t, for the row at position k. It reports values that misfit. */
KK_INLINE void kk_normalise_row(const kk_row_job *job, kk_int k, kk_sharers part)
{
  const kk_triangle *t = &job->t;
  const kk_scalar    d = job->walk.d[kk_row_at(t, k)];
  for (int64_t p = t->start[k] + part.own, end = t->start[k + 1]; p < end; p += part.count)
    if (!kk_store_entry(t, (kk_int)p, kk_mul(t->val[p], d))) kk_raise(&job->report->misfit, 1);
}

/* KK_ROW_MOVE: see kk_move_rows(). */
KK_INLINE void kk_move_row(const kk_row_job *job, kk_int i)
{
  const kk_walk *walk = &job->walk;
  const kk_int   from = job->from ? job->from[i] : i, to = job->to ? job->to[i] : i;
  for (kk_int c = 0; c < walk->columns; c++) {
    const kk_scalar b           = walk->b[from + c * walk->ldb];
    walk->y[to + c * walk->ldy] = kk_conj_if(job->conjugate, walk->d ? kk_mul(walk->d[i], b) : b);
  }
}

/* KK_ROW_PART: walk.y = (U + (D + shift) / omega) walk.b, from a; or with walk.nodes, its diagonal blocks times walk.b. */
KK_INLINE kk_scalar kk_part_row(const kk_row_job *job, kk_int i, kk_sharers part)
{
  const kk_csr  *a     = &job->a;
  const uint8_t *nodes = job->walk.nodes;
  const kk_int   own = kk_diagonal_position(a, i), first = own - (i - kk_node_first(nodes, i));
  const kk_int   last = nodes ? first + kk_node_size(nodes, i) : a->row_start[i + 1];
  kk_scalar      sum =
      part.own ? kk_zero() : kk_mul((1 / job->omega) * (a->val[own] + kk_make(job->shift, 0)), job->walk.b[i]);
  for (int64_t p = first + part.own; p < last; p += part.count)
    if (p != own) sum = kk_fma(a->val[p], job->walk.b[a->col[p]], sum);
  return sum;
}

/* KK_ROW_CHECK: notes the rows of a that are malformed in report[0], and unless unit is set, those with no diagonal in
   report[1] and with a zero there in report[2]. The rows need not be sorted. */
KK_INLINE kk_scalar kk_check_row(const kk_row_job *job, kk_int i, kk_sharers part)
{
  const kk_csr *a     = &job->a;
  const kk_int  begin = a->row_start[i], end = a->row_start[i + 1];
  bool          valid = begin >= 0 && begin <= end && end <= a->nnz;
  kk_scalar     d     = kk_zero();
  for (int64_t p = begin + part.own, last = valid ? end : begin; p < last; p += part.count) {
    valid &= a->col[p] >= 0 && a->col[p] < a->cols;
    if (a->col[p] == i) d += a->val[p];
  }
  if (valid) return d;
  kk_note_row(&job->report[0].first, i);
  return kk_make(NAN, 0); /* which is no zero, and so ends the row's checks */
}

KK_INLINE void kk_note_zero_diagonal(const kk_row_job *job, kk_int i)
{
  bool stored = false;
  for (kk_int p = job->a.row_start[i]; p < job->a.row_start[i + 1]; p++) stored |= job->a.col[p] == i;
  kk_note_row(&job->report[stored ? 2 : 1].first, i);
}

/* KK_ROW_DEFICIT: walk.y = what each row of a lacks of having a dominant positive diagonal. */
KK_INLINE kk_scalar kk_row_deficit(const kk_row_job *job, kk_int i, kk_sharers part)
{
  const kk_csr   *a       = &job->a;
  const kk_scalar d       = a->val[kk_diagonal_position(a, i)];
  kk_real         deficit = part.own ? 0 : -kk_abs(d) - kk_re(d);
  for (int64_t p = a->row_start[i] + part.own; p < a->row_start[i + 1]; p += part.count) deficit += kk_abs(a->val[p]);
  return kk_make(deficit, 0);
}

/* Returns the sharer's part of the sum that kk_end_row() takes, for the kinds that have one. */
KK_INLINE kk_scalar kk_do_row(const kk_row_job *job, kk_row_kind kind, kk_int i, kk_sharers part)
{
  if (kind == KK_ROW_PART) return kk_part_row(job, i, part);
  if (kind == KK_ROW_CHECK) return kk_check_row(job, i, part);
  if (kind == KK_ROW_DEFICIT) return kk_row_deficit(job, i, part);
  if (kind == KK_ROW_SCALE) kk_scale_row(job, i, part);
  else if (kind == KK_ROW_MIRROR) kk_mirror_row(job, i, part);
  else if (kind == KK_ROW_NORMALISE) kk_normalise_row(job, i, part);
  else kk_move_row(job, i);
  return kk_zero();
}

KK_INLINE bool kk_row_kind_sums(kk_row_kind kind)
{
  return kind == KK_ROW_PART || kind == KK_ROW_CHECK || kind == KK_ROW_DEFICIT;
}

KK_INLINE void kk_end_row(const kk_row_job *job, kk_row_kind kind, kk_int i, kk_scalar sum)
{
  if (!kk_row_kind_sums(kind)) return;
  if (kind != KK_ROW_CHECK) job->walk.y[i] = sum;
  else if (!job->unit && kk_is_zero(sum)) kk_note_zero_diagonal(job, i);
}

#endif
