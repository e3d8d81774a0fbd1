/* The passes that lay out and fill the packed forms. */
#ifndef KK_PACK_ROW_H
#define KK_PACK_ROW_H

#include "pass.h"
#include <string.h>

KK_INLINE kk_scalar kk_rows_value(const kk_rows *a, int64_t p)
{
  return a->scale ? kk_mul(a->val[p], a->scale[a->col[p]]) : a->val[p];
}

KK_INLINE void kk_packed_store(const kk_packed *packed, int64_t position, kk_scalar value, kk_tally *tally)
{
  if (packed->narrow && !kk_fits_narrow(value)) tally->flags |= KK_FOUND_MISFIT;
  else kk_store_value(packed->val, position, packed->narrow, value);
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

/* The share in the symmetry hash of row i's value on diagonal d. */
KK_INLINE uint64_t kk_symmetry_share(const kk_diagonals *form, int d, int64_t i, kk_scalar value)
{
  const bool     lower = d < form->mirrored;
  const uint64_t hash  = kk_entry_hash(lower ? i + form->offset[d] : i, lower ? form->count - 1 - d : d, value);
  return kk_is_zero(value) ? 0 : lower ? -hash : hash;
}

/* The factor of entry (i, j) of a scaled matrix on diagonals. */
KK_INLINE kk_scalar kk_diagonals_factor(const kk_diagonals *form, const kk_scalar *scale, int64_t i, int64_t j)
{
  return form->mirrored ? kk_re(scale[i]) * scale[j] : scale[j];
}

/* The diagonal of the given offset, from d on; count if there is none. */
KK_INLINE int kk_find_diagonal(const kk_diagonals *form, int d, int64_t offset)
{
  while (d < form->count && form->offset[d] < offset) d++;
  return d < form->count && form->offset[d] == offset ? d : form->count;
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

#endif
