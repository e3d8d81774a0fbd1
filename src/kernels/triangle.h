/* A strict triangle packed in the order of its sweep, and the primitives on it. Triangular solves, incomplete
   factorizations and SOR all scale their rows to leave a unit diagonal, and so share one sweep. */
#ifndef KK_KERNELS_TRIANGLE_H
#define KK_KERNELS_TRIANGLE_H

#include "schedule.h"
#include <kk/triangular.h>

/* The entries of a row run from the farthest column to the nearest. Arrays are owned, and in the context's memory. */
typedef struct {
  kk_int     rows, entries;
  kk_int     reach, longest; /* the greatest distance, and length of a row */
  bool       upper;
  bool       local;      /* see kk_half_is_local() */
  bool       narrow;     /* sweeps read narrow_val */
  kk_int    *start;      /* rows + 1, by position */
  void      *distance;   /* entries: |i - j|, as uint16_t if the reach allows, else as kk_int */
  kk_scalar *val;        /* entries */
  kk_narrow *narrow_val; /* entries, or NULL: val, rounded */
  kk_int *place; /* rows: the position of each row; NULL for substitution order, and for a factorization's L on a CPU */
  uint8_t *fellows; /* rows, or NULL: how many positions from each on hold adjacent rows that begin with its columns */
  uint8_t *mirror;  /* entries, for Cholesky's L alone: those of its half */
  kk_schedule schedule;
  int64_t     bytes;
} kk_triangle;

/* y = d b + alpha[0] z[0] + alpha[1] z[1] - T x, where a NULL d is the identity and other NULL terms are left out. With
   x = y it is a triangular solve. y may be z, and without nodes b. */
typedef struct {
  const kk_scalar *d;     /* rows x width: a diagonal, or with nodes the rows of diagonal blocks */
  const uint8_t   *nodes; /* or NULL */
  int              width;
  const kk_scalar *b, *z[2];
  kk_real          alpha[2];
  const kk_scalar *x;
  kk_scalar       *y;
  kk_int           columns; /* z must be NULL if there are several */
  int64_t          ldb, ldx, ldy;
} kk_walk;

/* What rows tell the host. It starts as zero. */
typedef struct {
  kk_int first;  /* the noted row of the first bad pivot */
  kk_int last;   /* one more than the row of the last */
  kk_int misfit; /* a value does not fit single precision */
} kk_report;

/* Work on each row alone. triangle_row.h has the formulas, and says which fields each kind reads. */
typedef enum {
  KK_ROW_SCALE,
  KK_ROW_MIRROR,
  KK_ROW_NORMALISE,
  KK_ROW_MOVE,
  KK_ROW_PART,
  KK_ROW_CHECK,
  KK_ROW_DEFICIT
} kk_row_kind;
typedef struct {
  kk_row_kind   kind;
  kk_int        rows;
  kk_csr        a;
  kk_triangle   t, source;
  kk_walk       walk;
  const kk_int *from, *to;
  kk_real       omega, shift, tolerance;
  bool          unit, conjugate;
  kk_report    *report;
} kk_row_job;

/* The arguments of kk_trsv(), once they are checked. */
typedef struct {
  kk_csr     a;
  bool       upper, unit, transpose, conjugate;
  kk_int     columns;
  kk_scalar *x; /* holds the right-hand sides at first */
  int64_t    ldx;
} kk_substitution;

typedef struct {
  /* Makes a schedule in host memory for each of count halves. If factor is set, the first one will order a factorization. */
  kk_status (*plan)(kk_context *ctx, int count, const kk_half halves[], bool factor, kk_schedule schedules[]);
  kk_status (*walk)(kk_context *ctx, const kk_triangle *t, const kk_walk *walk);
  kk_status (*each_row)(kk_context *ctx, const kk_row_job *job);
  kk_status (*substitute)(kk_context *ctx, const kk_substitution *job);
} kk_ordered_ops;
KK_DECLARE_OPS(kk_ordered_ops);

/* Schedules and packs the patterns of one or two halves. The triangles start zeroed, and their values are left unset.
   For a factorization they are L and U. */
KK_INTERN kk_status kk_triangle_build(kk_context *ctx, int count, const kk_half halves[], bool factor,
                                      kk_triangle triangles[]);
KK_INTERN void      kk_triangle_free(kk_context *ctx, kk_triangle *t);

/* Allocates in the context's memory, unless the pointer is already set, and adds to *bytes. */
KK_INTERN kk_status kk_provide(kk_context *ctx, int64_t count, size_t size, void *pointer, int64_t *bytes);

/* Makes transpose, which is zeroed or comes from an earlier call, the transpose of t with its present values. */
KK_INTERN kk_status kk_triangle_mirror(kk_context *ctx, kk_triangle *t, kk_triangle *transpose);

/* A cleared report in the context's memory, for kk_free(). */
KK_INTERN kk_status kk_report_create(kk_context *ctx, kk_report **report);
/* Fetches the report from the context's memory, and clears it there. */
KK_INTERN kk_status kk_report_take(kk_context *ctx, kk_report *report, kk_report *taken);

/* y[to[i]] = d[i] b[from[i]], conjugated on request, in each column. NULL stands for the identity. */
KK_INTERN kk_status kk_move_rows(kk_context *ctx, kk_int rows, const kk_int *from, const kk_int *to, bool conjugate,
                                 kk_walk walk);

KK_INTERN kk_status kk_check_block(kk_context *ctx, kk_int rows, kk_op op, kk_int columns, const kk_scalar *b,
                                   int64_t ldb, const kk_scalar *x, int64_t ldx);
KK_INTERN kk_status kk_check_values(kk_context *ctx, const kk_csr *a, kk_int rows, kk_int nnz);

/* Adds up count triangles, and describes the first. */
KK_INTERN kk_triangular_info kk_triangle_describe(int count, const kk_triangle triangles[]);

/* Block solves go through work space of at most this many columns. */
enum { KK_WORK_COLUMNS = 8 };

/* Work space that grows on demand. */
typedef struct {
  kk_scalar *data; /* owned, count long, in the context's memory */
  int64_t    count;
} kk_work;
KK_INTERN kk_status kk_work_reserve(kk_context *ctx, int64_t count, kk_work *work);

/* The walk with x = y. */
KK_INTERN kk_status kk_triangle_solve(kk_context *ctx, const kk_triangle *t, kk_walk walk);

#endif
