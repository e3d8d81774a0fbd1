/* The two packed forms of a sparse matrix. Both keep the order in which a row is summed.

   Diagonals hold no indices: each is one array over the rows, with zeros where nothing is stored. A symmetric matrix
   stores the upper ones alone, and reads each twice.

   Jagged slices serve any pattern. The rows of a slice are ranked by falling length, and step k holds entry k of each
   row that has one, so there is no padding. A column is 16 bits: a slot in the slice's table of pages, and a place in
   that page. Rows that are far longer than the others are cut into pieces, which are summed beforehand. */
#ifndef KK_PACKED_H
#define KK_PACKED_H

#include "backend.h"

enum {
  KK_SLICE         = 32,  /* rows */
  KK_MAX_DIAGONALS = 128, /* of a matrix in that form */
  KK_PAGE_BITS     = 11,
  KK_PAGE_SLOTS    = 32, /* pages that a slice can name */
  KK_NO_PAGE       = 0xffff,
  KK_LONG_ROW      = 0x80, /* a flag in a row's rank */
  KK_PIECE         = 1024, /* entries */
  KK_MAX_COLUMNS   = 16    /* vectors in one sweep */
};

/* The bits of a column above the lowest 16. */
#if KK_INDEX64
typedef uint32_t kk_high_bits;
#else
typedef uint16_t kk_high_bits;
#endif

/* What gets packed: row i is positions begin[i] to end[i] of col and val, with column j multiplied by scale[j] unless
   scale is NULL; in a mirrored form, so is row j. The arrays are borrowed, in the context's memory. */
typedef struct {
  kk_int           rows, cols, nnz;
  const kk_int    *begin, *end, *col;
  const kk_scalar *val, *scale;
} kk_rows;

KK_INLINE kk_rows kk_rows_of(const kk_csr *a)
{
  const kk_rows rows = {a->rows, a->cols, a->nnz, a->row_start, a->rows ? a->row_start + 1 : NULL,
                        a->col,  a->val,  NULL};
  return rows;
}

typedef struct {
  int     count, mirrored; /* the first `mirrored` diagonals are not stored */
  int64_t stride;
  int32_t offset[KK_MAX_DIAGONALS]; /* column - row, ascending */
} kk_diagonals;

/* Where row i's value on diagonal d is, if its column exists. One slice of slack precedes the first diagonal. */
KK_INLINE int64_t kk_diagonal_position(const kk_diagonals *form, int d, int64_t i)
{
  if (d < form->mirrored) return KK_SLICE + (form->count - 1 - d - form->mirrored) * form->stride + form->offset[d] + i;
  return KK_SLICE + (d - form->mirrored) * form->stride + i;
}

/* A part of a row. */
typedef struct {
  kk_int row, begin, end;
} kk_span;

typedef struct {
  kk_int source, begin, end; /* its first position in the matrix, and its positions in the copy */
} kk_piece;

/* All arrays are owned, and in the context's memory. */
typedef struct {
  int           limit; /* longer rows count as empty here, and are in pieces */
  kk_int        reach; /* the largest |column - row| */
  int64_t       wide_slices;
  int64_t      *start;  /* slices + 1: each slice's first position */
  uint8_t      *length; /* KK_SLICE a slice, by rank */
  uint8_t      *rank;   /* KK_SLICE a slice, by row */
  uint8_t      *wide;   /* one a slice: its pages did not fit the table, so a column is high << 16 | low */
  uint16_t     *page;   /* KK_PAGE_SLOTS a slice */
  uint16_t     *low;    /* one a position */
  kk_high_bits *high;   /* one a position; NULL if no slice is wide */

  kk_int     long_rows, pieces;
  kk_span   *long_row;      /* long_rows, ascending; begin and end count pieces */
  kk_int    *first_long;    /* one a slice: where its long rows start in long_row */
  kk_span   *host_long_row; /* a copy in host memory, with an end mark */
  kk_piece  *piece;         /* pieces */
  kk_int    *piece_col;     /* one for each entry of a long row */
  kk_scalar *piece_val;     /* likewise */
  kk_scalar *piece_sum;     /* KK_MAX_COLUMNS * pieces; written by each sweep */
} kk_jagged;

/* A row far beyond the mean would keep a whole slice busy with one lane. */
KK_INLINE int kk_jagged_limit(int64_t rows, int64_t nnz)
{
  return (int)kk_min(UINT8_MAX, kk_max(48, 4 * nnz / kk_max(1, rows)));
}

KK_INLINE kk_int kk_wide_column(unsigned high, unsigned low)
{
  return (kk_int)high << 16 | (kk_int)low;
}

/* What a column of the page in a slot has beyond its 16 bits. */
KK_INLINE kk_int kk_page_bias(int page, int slot)
{
  return (kk_int)(page - slot) * (1 << KK_PAGE_BITS);
}

/* Finds the position of each step of slice s, and returns their number. */
KK_INLINE int kk_jagged_steps(const kk_jagged *form, int64_t s, int64_t step[UINT8_MAX + 1])
{
  const uint8_t *length = form->length + s * KK_SLICE;
  const int      steps  = length[0];
  step[0]               = form->start[s];
  for (int k = 0; k < steps; k++) {
    uint8_t active = 0;
    for (int r = 0; r < KK_SLICE; r++) active = (uint8_t)(active + (length[r] > (uint8_t)k));
    step[k + 1] = step[k] + active;
  }
  return steps;
}

/* The first of count long rows from row i on, or the end mark. */
KK_INLINE const kk_span *kk_find_long_row(const kk_span *long_row, kk_int count, int64_t i)
{
  kk_int first = 0;
  while (first < count) {
    const kk_int middle = first + (count - first) / 2;
    if (long_row[middle].row < i) first = middle + 1;
    else count = middle;
  }
  return &long_row[first];
}

typedef struct {
  kk_int  rows, cols, nnz;
  bool    by_diagonals, narrow;
  int64_t bytes;
  void   *val; /* owned, in the context's memory; kk_narrow if narrow. NULL until packed. */
  union {
    kk_diagonals diagonals;
    kk_jagged    jagged;
  };
} kk_packed;

/* What a packed form may use. */
enum {
  KK_PACK_DIAGONALS      = 1,
  KK_PACK_MIRROR         = 2,
  KK_PACK_NARROW         = 4,
  KK_PACK_ONLY_DIAGONALS = 8,
  KK_PACK_ONLY_MIRROR    = 16
};

/* Packs a into a zeroed or cleared object, which stays clear on failure, or if no allowed form suits. If a value does not fit narrow storage, fits
   comes back false and the form must not be used. fits may be NULL without KK_PACK_NARROW. */
KK_INTERN kk_status kk_packed_create(kk_context *ctx, const kk_rows *a, int allowed, kk_packed *packed, bool *fits);
/* Takes new values on the same pattern. A mirrored form whose values are no longer symmetric is laid out again. */
KK_INTERN kk_status kk_packed_refresh(kk_context *ctx, const kk_rows *a, kk_packed *packed, bool *fits);
KK_INTERN void      kk_packed_clear(kk_context *ctx, kk_packed *packed);
KK_INTERN void      kk_packed_describe(const kk_packed *packed, bool thinned, char *text, size_t length);

/* A strict triangle of a mirrored form with a main diagonal. It borrows the values, and must not be cleared. */
KK_INTERN kk_packed kk_mirrored_triangle(const kk_packed *whole, kk_uplo uplo);

/* The rows with more than `length` entries, ascending, in the context's memory. The caller frees the list. */
KK_INTERN kk_status kk_rows_longer_than(kk_context *ctx, const kk_rows *a, kk_int length, kk_span **list,
                                        kk_int *count);

/* Between packed.c and the files of the two forms. A layout by diagonals leaves val NULL if a does not suit it. */
KK_INTERN kk_status kk_packed_alloc(kk_context *ctx, int64_t count, size_t size, kk_packed *packed, void *pointer);
KK_INTERN kk_status kk_diagonals_lay_out(kk_context *ctx, const kk_rows *a, int allowed, kk_packed *packed);
KK_INTERN kk_status kk_jagged_lay_out(kk_context *ctx, const kk_rows *a, kk_packed *packed);

/* The largest |column - row| that a sweep reads, apart from long rows. */
KK_INLINE int64_t kk_packed_reach(const kk_packed *packed)
{
  const kk_diagonals *form = &packed->diagonals;
  if (!packed->by_diagonals) return packed->jagged.reach;
  return form->count ? kk_max(-(int64_t)form->offset[0], form->offset[form->count - 1]) : 0;
}

/* Whether the rows read all over a vector. Several vectors at once would then drive each other from the cache. */
KK_INLINE bool kk_packed_scattered(const kk_packed *packed)
{
  return !packed->by_diagonals && 8 * packed->jagged.wide_slices * KK_SLICE > packed->rows &&
         packed->jagged.reach > 1 << 18;
}

/* The pieces of the long rows from first to last, as begin and end. packed may be NULL. */
KK_INLINE kk_span kk_packed_pieces(const kk_packed *packed, kk_int first, kk_int last)
{
  kk_span pieces = {first, 0, 0};
  if (!packed || packed->by_diagonals || !packed->jagged.long_rows) return pieces;
  pieces.begin = kk_find_long_row(packed->jagged.host_long_row, packed->jagged.long_rows, first)->begin;
  pieces.end   = kk_find_long_row(packed->jagged.host_long_row, packed->jagged.long_rows, last)->begin;
  return pieces;
}

KK_INLINE size_t kk_packed_value_size(const kk_packed *packed)
{
  return packed->narrow ? sizeof(kk_narrow) : sizeof(kk_scalar);
}

KK_INLINE int64_t kk_slices(int64_t rows)
{
  return kk_ceil_div(rows, KK_SLICE);
}

#endif
