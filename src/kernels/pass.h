/* Set-up passes. A pass does the same work for each of its items, usually rows; pass_row.h has that work once, and a
   back end only runs it. */
#ifndef KK_PASS_H
#define KK_PASS_H

#include "csr.h"

typedef enum {
  KK_PASS_SAMPLE,      /* for a sample of rows: list the offsets, and look for asymmetry */
  KK_PASS_RANK,        /* for each slice: rank the rows, and count the entries */
  KK_PASS_PAGES,       /* for each row: enter the pages in the slice's table; max is the reach */
  KK_PASS_WIDE,        /* for each slice: sum counts the wide ones */
  KK_PASS_FILL_PIECES, /* for each piece: copy the entries */
  KK_PASS_SELECT,      /* for each slice: count the longer rows, or list them */
  KK_PASS_LENGTH,      /* for each row: max is its length, and sum counts those longer than select.length */
  KK_PASS_SHARES,      /* for each share, and one more: the rows that end before it */
  KK_PASS_DESCENTS,    /* for each entry and each row: sum counts the entries that are out of order */
  KK_PASS_SPLIT,       /* for each row: find where L ends and U begins; the sums count them, and max names a bad row */
  KK_PASS_DIAGONAL,    /* for each row: invert the diagonal; max names a zero */
  KK_PASS_ROOT,        /* for each row: the root of the inverse diagonal; flags if that is not positive */
  KK_PASS_BLOCKS,      /* for each diagonal block: factor it; max names a zero pivot */
  KK_PASS_WEIGHTS,     /* for each row: the scaling and the first vector of the Arnoldi process */
  KK_PASS_PERMUTE,     /* for each row of a permuted matrix: its columns, and where its values come from */
  KK_PASS_ZEROS,       /* for a sample of entries: sum counts the zeros */
  KK_PASS_THIN_ROWS,   /* for each row: count the entries that stay, or list them; flags for a very long row */
  KK_PASS_THIN_SLICES, /* for each slice: add up those counts */
  KK_PASS_THIN_VALUES, /* for each entry: fill the copy; sum counts the nonzeros that it lacks */
  KK_PASS_GATHER       /* for each entry: copy from another position */
} kk_pass;

enum { KK_SAMPLES = 128, KK_SHARE = 1024 };

/* A matrix is a sequence of entries and ends of rows, and a share is KK_SHARE of those. */
KK_INLINE int64_t kk_shares(int64_t rows, int64_t nnz)
{
  return kk_ceil_div(rows + nnz, KK_SHARE);
}

/* The flags of a tally. */
enum {
  KK_FOUND_STRAY       = 1,  /* an entry off the diagonals, or out of order */
  KK_FOUND_ASYMMETRY   = 2,  /* in a sample */
  KK_FOUND_MISFIT      = 4,  /* a value that narrow storage cannot hold */
  KK_FOUND_WIDE        = 8,  /* a slice with too many pages */
  KK_FOUND_LONG        = 16, /* a row beyond the limit */
  KK_FOUND_UNDOMINATED = 32  /* a row that outweighs its diagonal */
};

/* What a pass finds, combined over its items by sum, maximum and bitwise or, and so in any order. */
typedef struct {
  unsigned long long sum, second_sum, max, flags;
} kk_tally;

KK_INLINE void kk_tally_max(kk_tally *tally, unsigned long long value)
{
  if (value > tally->max) tally->max = value;
}

/* The rows that end before a place in that sequence. */
KK_INLINE kk_int kk_rows_before(const kk_int *row_end, kk_int rows, int64_t place)
{
  kk_int low = 0;
  while (low < rows) {
    const kk_int middle = low + (rows - low) / 2;
    if ((int64_t)row_end[middle] + middle < place) low = middle + 1;
    else rows = middle;
  }
  return low;
}

/* A bijection that spreads each bit over all: the finalizer of Steele, Lea and Flood's SplitMix. */
KK_INLINE uint64_t kk_mix(uint64_t bits)
{
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31);
}

/* A row as a tally's max, so that the first row wins; and the way back. */
KK_INLINE unsigned long long kk_first_row(unsigned long long row_or_max)
{
  return ~row_or_max;
}

/* to[k] = [to[k] +] scale[s] from[s] with s = source[k], where scale may be NULL. Without one, a negative s gives 0. */
typedef struct {
  const kk_int    *source;
  const kk_scalar *from, *scale;
  kk_scalar       *to;
  bool             conjugate, add;
} kk_gathering;

typedef struct {
  kk_rows a;
  bool    first; /* a fill that also takes or checks the columns */
  __extension__ union {
    kk_packed packed; /* the passes that lay out or fill one */
    struct {
      bool     mirror;
      int32_t *offsets; /* KK_MAX_DIAGONALS + 1 a sample: their number, then the offsets */
    } sample;
    struct {
      kk_int   length;
      int64_t *start; /* one a slice: receives the counts if list is NULL */
      kk_span *list;
    } select;
    struct {
      kk_int        block;
      const kk_int *name;    /* NULL, or each row's number in reports; negative for an empty row that only pads */
      kk_rows       outside; /* adds to the diagonal, by the rows' names, if it has rows */
      kk_int       *lower_end, *upper_begin;
      kk_scalar    *inverse, *root;
      kk_scalar    *factors, *pivots; /* block * block a block: P B^T = L U and P, by columns */
    } split;
    struct {
      const kk_scalar *inverse; /* row i's diagonal entry is at i * block + i % block */
      kk_int           block;
      kk_scalar       *root, *inverse_root, *start;
    } weights;
    struct {
      const kk_int *order, *position; /* new row to old, or negative; old to new */
      const kk_int *row_start;
      kk_int       *col, *source;
    } permute;
    struct {
      kk_int        block, *length; /* one a row */
      int64_t      *start;          /* one a slice */
      kk_rearranged copy;           /* zeroed while the entries are counted */
    } thin;
    kk_gathering gather;
    kk_int      *shares;
  };
} kk_pass_job;

typedef struct {
  /* Runs a pass over items 0 to count. The rows of a slice go to one CPU thread. A tally waits for the device. */
  kk_status (*run)(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count, kk_tally *tally);
  /* Stores each value on the diagonals of job->packed, which start as zero. The tally's sum is the symmetry hash. */
  kk_status (*fill_diagonals)(kk_context *ctx, const kk_pass_job *job, kk_tally *tally);
  /* Stores the value, and at first the column, at each position of the slices of job->packed. */
  kk_status (*fill_jagged)(kk_context *ctx, const kk_pass_job *job, kk_tally *tally);
} kk_pass_ops;
KK_DECLARE_OPS(kk_pass_ops);

static inline kk_status kk_pass_run(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count,
                                    kk_tally *tally)
{
  return KK_OPS(ctx, kk_pass_ops)->run(ctx, pass, job, count, tally);
}

static inline kk_status kk_gather(kk_context *ctx, kk_gathering gathering, int64_t count)
{
  kk_pass_job job;
  job.a.nnz  = 0;
  job.gather = gathering;
  return kk_pass_run(ctx, KK_PASS_GATHER, &job, count, NULL);
}

/* Replaces count numbers in the context's memory by their running sums from 0, and appends the total. */
KK_INTERN kk_status kk_running_sums(kk_context *ctx, int64_t count, int64_t *numbers, int64_t *total);

#endif
