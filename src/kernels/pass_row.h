/* The work of each set-up pass on one item. Where a pass walks entries, `parts` callers share an item, and caller `part`
   takes every parts-th entry. */
#ifndef KK_PASS_ROW_H
#define KK_PASS_ROW_H

#include "pass.h"
#include <string.h>

/* How many GPU threads share an item: enough to read whole memory sectors. */
KK_INLINE int kk_pass_parts(kk_pass pass)
{
  if (pass == KK_PASS_SAMPLE || pass == KK_PASS_FILL_PIECES) return 32;
  return pass == KK_PASS_FILL_DIAGONALS || pass == KK_PASS_PAGES ? 4 : 1;
}

KK_INLINE void kk_tally_max(kk_tally *tally, unsigned long long value)
{
  if (value > tally->max) tally->max = value;
}

KK_INLINE kk_scalar kk_rows_value(const kk_rows *a, int64_t p)
{
  return a->scale ? kk_mul(a->val[p], a->scale[a->col[p]]) : a->val[p];
}

KK_INLINE void kk_packed_store(const kk_packed *packed, int64_t position, kk_scalar value, kk_tally *tally)
{
  if (packed->narrow && !kk_fits_narrow(value)) tally->flags |= KK_FOUND_MISFIT;
  else kk_store_value(packed->val, position, packed->narrow, value);
}

/* A bijection that spreads each bit over all: the finalizer of Steele, Lea and Flood's SplitMix. */
KK_INLINE uint64_t kk_mix(uint64_t bits)
{
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31);
}

KK_INLINE uint64_t kk_real_bits(kk_real value)
{
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(value));
  return bits;
}

/* A hash of a value and its place in the upper triangle. The entries above the diagonal add theirs and those below
   subtract it, so the sum is 0 for a symmetric matrix, and for another by a chance of 2^-64. */
KK_INLINE uint64_t kk_entry_hash(int64_t row, int diagonal, kk_scalar value)
{
  const uint64_t place = ((uint64_t)row * KK_MAX_DIAGONALS + (uint64_t)diagonal) * 0x9e3779b97f4a7c15ULL;
  const uint64_t hash  = kk_mix((place ^ (place >> 32)) + kk_real_bits(kk_re(value)));
  return KK_COMPLEX ? kk_mix(hash + kk_real_bits(kk_im(value))) : hash;
}

KK_INLINE bool kk_has_mirror_image(const kk_rows *a, int64_t i, int64_t p)
{
  const kk_int j = a->col[p];
  if (a->end[j] - a->begin[j] > KK_MAX_DIAGONALS) return false;
  for (kk_int q = a->begin[j]; q < a->end[j]; q++)
    if (a->col[q] == i) return kk_is_zero(a->val[q] - a->val[p]);
  return false;
}

/* The samples come in runs of 8 rows, so that they meet each row of a block. */
KK_INLINE void kk_pass_sample(const kk_pass_job *job, int64_t sample, int part, int parts, kk_tally *tally)
{
  const kk_rows *a       = &job->a;
  const int64_t  i       = a->rows <= KK_SAMPLES
                               ? sample
                               : (int64_t)(kk_mix((uint64_t)sample / 8 + 1) % (uint64_t)(a->rows - 7)) + sample % 8;
  const int64_t  length  = kk_min(a->end[i] - a->begin[i], KK_MAX_DIAGONALS);
  int32_t       *offsets = job->sample.offsets + sample * (KK_MAX_DIAGONALS + 1);
  if (part == 0) offsets[0] = (int32_t)length;
  for (int64_t k = part; k < length; k += parts) {
    const int64_t p = a->begin[i] + k, offset = a->col[p] - i;
    if (offset < -INT32_MAX || offset > INT32_MAX) tally->flags |= KK_FOUND_STRAY;
    offsets[k + 1] = (int32_t)offset;
    if (job->sample.mirror && !tally->flags && !kk_has_mirror_image(a, i, p)) tally->flags |= KK_FOUND_ASYMMETRY;
  }
}

KK_INLINE void kk_pass_fill_diagonals(const kk_pass_job *job, int64_t i, int part, int parts, kk_tally *tally)
{
  const kk_rows      *a     = &job->a;
  const kk_diagonals *form  = &job->packed.diagonals;
  const int64_t       begin = a->begin[i], end = a->end[i];
  int                 d = part;
  for (int64_t p = begin + part; p < end; p += parts, d += parts) {
    const int64_t   j     = a->col[p];
    const kk_scalar value = kk_rows_value(a, p);
    while (d < form->count && form->offset[d] < j - i) d++;
    if (d >= form->count || form->offset[d] != j - i || (parts > 1 && p > begin && a->col[p - 1] >= j)) {
      tally->flags |= KK_FOUND_STRAY;
      return;
    }
    if (d < form->mirrored) {
      tally->sum -= kk_entry_hash(j, form->count - 1 - d, value);
      continue;
    }
    if (form->mirrored && j > i) tally->sum += kk_entry_hash(i, d, value);
    kk_packed_store(&job->packed, kk_diagonal_position(form, d, i), value, tally);
  }
}

/* Row i's length in the slices: 0 for a long row, and beyond the last. */
KK_INLINE int kk_jagged_length(const kk_pass_job *job, int64_t i)
{
  const kk_int length = i < job->a.rows ? job->a.end[i] - job->a.begin[i] : 0;
  return length <= job->packed.jagged.limit ? (int)length : 0;
}

KK_INLINE void kk_pass_rank(const kk_pass_job *job, int64_t s, kk_tally *tally)
{
  const kk_jagged *form = &job->packed.jagged;
  const int64_t    top  = s * KK_SLICE;
  int16_t          key[KK_SLICE];
  int64_t          entries = 0;
  for (int l = 0; l < KK_SLICE; l++) key[l] = (int16_t)((kk_jagged_length(job, top + l) + 1) * KK_SLICE - 1 - l);
  for (int l = 0; l < KK_SLICE; l++) {
    int16_t rank = 0;
    for (int other = 0; other < KK_SLICE; other++) rank = (int16_t)(rank + (key[other] > key[l]));
    const bool is_long = top + l < job->a.rows && job->a.end[top + l] - job->a.begin[top + l] > form->limit;
    if (is_long) tally->flags |= KK_FOUND_LONG;
    form->rank[top + l]      = (uint8_t)(rank | (is_long ? KK_LONG_ROW : 0));
    form->length[top + rank] = (uint8_t)(key[l] / KK_SLICE);
    entries += key[l] / KK_SLICE;
  }
  form->start[s] = entries;
}

/* The slot of a column's page in a slice's table, entered if it is new; -1 if the table cannot take it. */
KK_INLINE int kk_page_slot(uint16_t *table, kk_int j)
{
  const kk_int page = j >> KK_PAGE_BITS;
  for (int probe = 0; probe < KK_PAGE_SLOTS && page < KK_NO_PAGE; probe++) {
    const int slot  = (int)((page + probe) % KK_PAGE_SLOTS);
    uint16_t  there = table[slot];
#ifdef __CUDA_ARCH__
    if (there == KK_NO_PAGE) there = atomicCAS(&table[slot], (uint16_t)KK_NO_PAGE, (uint16_t)page);
#else
    if (there == KK_NO_PAGE) table[slot] = (uint16_t)page;
#endif
    if (there == page || there == KK_NO_PAGE) return slot;
  }
  return -1;
}

KK_INLINE void kk_pass_pages(const kk_pass_job *job, int64_t i, int part, int parts, kk_tally *tally)
{
  const kk_jagged *form = &job->packed.jagged;
  const int64_t    s = i / KK_SLICE, end = job->a.begin[i] + kk_jagged_length(job, i);
  bool             wide = form->wide[s];
  for (int64_t p = job->a.begin[i] + part; p < end; p += parts) {
    const kk_int j = job->a.col[p];
    kk_tally_max(tally, (unsigned long long)(j > i ? j - i : i - j));
    if (wide || kk_page_slot(form->page + s * KK_PAGE_SLOTS, j) >= 0) continue;
    form->wide[s] = wide = true;
    tally->flags |= KK_FOUND_WIDE;
  }
}

/* Puts the column of entry p of the matrix at a position in slice s. */
KK_INLINE void kk_jagged_store_column(const kk_pass_job *job, int64_t s, int64_t p, int64_t position)
{
  const kk_jagged *form = &job->packed.jagged;
  const kk_int     j    = job->a.col[p];
  if (form->wide[s]) {
    form->low[position]  = (uint16_t)j;
    form->high[position] = (kk_high_bits)(j >> 16);
  } else {
    const unsigned slot = (unsigned)kk_page_slot(form->page + s * KK_PAGE_SLOTS, j);
    form->low[position] = (uint16_t)(slot << KK_PAGE_BITS | (unsigned)(j % (1 << KK_PAGE_BITS)));
  }
}

KK_INLINE void kk_pass_fill_pieces(const kk_pass_job *job, int64_t item, int part, int parts)
{
  const kk_jagged *form  = &job->packed.jagged;
  const kk_piece   piece = form->piece[item];
  for (int64_t k = part; k < piece.end - piece.begin; k += parts) {
    form->piece_col[piece.begin + k] = job->a.col[piece.source + k];
    form->piece_val[piece.begin + k] = kk_rows_value(&job->a, piece.source + k);
  }
}

KK_INLINE void kk_pass_select(const kk_pass_job *job, int64_t s)
{
  int64_t count = 0;
  for (int64_t i = s * KK_SLICE; i < kk_min((s + 1) * KK_SLICE, job->a.rows); i++) {
    const kk_span row = {(kk_int)i, job->a.begin[i], job->a.end[i]};
    if (row.end - row.begin <= job->select.length) continue;
    if (job->select.list) job->select.list[job->select.start[s] + count] = row;
    count++;
  }
  if (!job->select.list) job->select.start[s] = count;
}

/* A row must hold its entries left of the diagonal block, then those in it, then those to the right. */
KK_INLINE void kk_pass_split(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  const kk_rows *a    = &job->a;
  const kk_int   left = (kk_int)i - (kk_int)i % job->split.block, right = left + job->split.block, end = a->end[i];
  kk_int         p = a->begin[i];
  while (p < end && a->col[p] < left) p++;
  const kk_int lower_end = p;
  while (p < end && a->col[p] >= left && a->col[p] < right) p++;
  job->split.lower_end[i]   = lower_end;
  job->split.upper_begin[i] = p;
  tally->sum += (unsigned long long)(lower_end - a->begin[i]);
  if (p == lower_end) kk_tally_max(tally, kk_first_row((unsigned long long)i));
  while (p < end && a->col[p] >= right) p++;
  if (p < end) tally->flags |= KK_FOUND_STRAY;
}

/* d with its modulus increased by growth. */
KK_INLINE kk_scalar kk_grown(kk_scalar d, kk_real growth)
{
  return kk_is_zero(d) ? kk_make(growth, 0) : (1 + growth / kk_abs(d)) * d;
}

KK_INLINE void kk_pass_diagonal(const kk_pass_job *job, int64_t i, kk_tally *tally)
{
  const kk_rows *a         = &job->a;
  const kk_int   lower_end = job->split.lower_end[i], upper_begin = job->split.upper_begin[i];
  kk_scalar      d = kk_zero();
  for (kk_int p = lower_end; p < upper_begin; p++) d += a->val[p];
  if (job->split.growth) d = kk_grown(d, job->split.growth[i]);
  if (kk_is_zero(d)) {
    kk_tally_max(tally, kk_first_row((unsigned long long)i));
    return;
  }
  job->split.inverse[i] = kk_div(kk_one(), d);
  if (tally->flags) return;
  kk_real others = 0;
  for (kk_int p = a->begin[i]; p < lower_end; p++) others += kk_abs(a->val[p]);
  for (kk_int p = upper_begin; p < a->end[i]; p++) others += kk_abs(a->val[p]);
  if (others > (kk_real)1.0001 * kk_abs(d)) tally->flags |= KK_FOUND_UNDOMINATED;
}

KK_INLINE void kk_pass_item(kk_pass pass, const kk_pass_job *job, int64_t item, int part, int parts, kk_tally *tally)
{
  switch (pass) {
  case KK_PASS_SAMPLE:
    kk_pass_sample(job, item, part, parts, tally);
    break;
  case KK_PASS_FILL_DIAGONALS:
    kk_pass_fill_diagonals(job, item, part, parts, tally);
    break;
  case KK_PASS_RANK:
    kk_pass_rank(job, item, tally);
    break;
  case KK_PASS_PAGES:
    kk_pass_pages(job, item, part, parts, tally);
    break;
  case KK_PASS_FILL_PIECES:
    kk_pass_fill_pieces(job, item, part, parts);
    break;
  case KK_PASS_SELECT:
    kk_pass_select(job, item);
    break;
  case KK_PASS_SPLIT:
    kk_pass_split(job, item, tally);
    break;
  case KK_PASS_DIAGONAL:
    kk_pass_diagonal(job, item, tally);
    break;
  case KK_PASS_GATHER:
    job->gather.to[item] = kk_conj_if(job->gather.conjugate, job->gather.from[job->gather.source[item]]);
    break;
  }
}

#endif
