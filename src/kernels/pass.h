/* Set-up passes. A pass does the same work for each of its items, usually rows; pass_row.h has that work once, and a
   back end only runs it. */
#ifndef KK_PASS_H
#define KK_PASS_H

#include "packed.h"

typedef enum {
  KK_PASS_SAMPLE,         /* for a sample of rows: list the offsets, and look for asymmetry */
  KK_PASS_FILL_DIAGONALS, /* for each row: copy the values */
  KK_PASS_RANK,           /* for each slice: rank the rows, and count the entries */
  KK_PASS_PAGES,          /* for each row: enter the pages in the slice's table; max is the reach */
  KK_PASS_FILL_PIECES,    /* for each piece: copy the entries */
  KK_PASS_SELECT,         /* for each slice: count the longer rows, or list them */
  KK_PASS_SPLIT,          /* for each row: find where L ends and U begins; sum counts L and max names a bad row */
  KK_PASS_DIAGONAL,       /* for each row: invert the diagonal; max names a zero */
  KK_PASS_GATHER          /* for each entry: copy from another position */
} kk_pass;

enum { KK_SAMPLES = 128 };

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
  unsigned long long sum, max, flags;
} kk_tally;

/* A row as a tally's max, so that the first row wins; and the way back. */
KK_INLINE unsigned long long kk_first_row(unsigned long long row_or_max)
{
  return ~row_or_max;
}

typedef struct {
  kk_rows a;
  union {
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
      kk_int         block;
      kk_int        *lower_end, *upper_begin;
      const kk_real *growth; /* NULL, or what each diagonal entry's modulus gains */
      kk_scalar     *inverse, *blocks;
    } split;
    struct {
      const kk_int    *source;
      const kk_scalar *from;
      kk_scalar       *to;
      bool             conjugate;
    } gather;
  };
} kk_pass_job;

typedef struct {
  /* Runs a pass over items 0 to count. The rows of a slice go to one CPU thread. A tally waits for the device. */
  kk_status (*run)(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count, kk_tally *tally);
  /* Stores the value, and if indices the column, at each position of the slices of job->packed. */
  kk_status (*fill_jagged)(kk_context *ctx, const kk_pass_job *job, bool indices, kk_tally *tally);
} kk_pass_ops;
KK_DECLARE_OPS(kk_pass_ops);

static inline kk_status kk_pass_run(kk_context *ctx, kk_pass pass, const kk_pass_job *job, int64_t count,
                                    kk_tally *tally)
{
  return KK_OPS(ctx, kk_pass_ops)->run(ctx, pass, job, count, tally);
}

/* Replaces count numbers in the context's memory by their running sums from 0, and appends the total. */
KK_INTERN kk_status kk_running_sums(kk_context *ctx, int64_t count, int64_t *numbers, int64_t *total);

#endif
