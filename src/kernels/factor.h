/* The inside of an incomplete factorization, and its primitives. */
#ifndef KK_KERNELS_FACTOR_H
#define KK_KERNELS_FACTOR_H

#include "triangle.h"
#include <kk/factor.h>

/* One attempt to factor P A Q + shift I on the patterns of l and u. Arrays are borrowed, in the context's memory. */
typedef struct {
  kk_csr         a;
  const kk_int  *row_order, *col_order; /* rows each, or NULL: A's row for each row, and likewise for columns */
  const kk_int  *col_place;             /* the inverse of col_order */
  kk_triangle    l, u;                  /* for Cholesky, l may have narrow values only */
  kk_scalar     *inverse;               /* rows: D^-1 */
  kk_factor_kind kind;
  bool           diagonal; /* only the pivots are updated */
  bool           aligned;  /* the rows of the factors have just the entries that they read from A, in A's order */
  bool           hasty;    /* the attempt may end at any bad pivot */
  kk_pivoting    pivoting;
  kk_real        shift;
  kk_report     *report;
} kk_elimination;

typedef struct {
  /* Sets l to L, u to U and inverse to D^-1, and reports bad pivots. Each entry takes its updates in the order of the
     pivots, with products rounded, so that in real arithmetic all back ends get the same bits. */
  kk_status (*eliminate)(kk_context *ctx, const kk_elimination *job);
} kk_factor_ops;
KK_DECLARE_OPS(kk_factor_ops);

/* Elimination works with D U. This turns the rows of u at the first positions into those of U. */
KK_INTERN kk_status kk_normalise(kk_context *ctx, const kk_elimination *job, kk_int positions);

/* Arrays are owned, and in the context's memory. */
struct kk_factor {
  kk_context    *ctx;
  kk_factor_kind kind;
  kk_int         rows, nnz, sweeps; /* nnz is A's */
  bool           diagonal, aligned;
  bool           ready, mirrored, rooted; /* there are factors; the transposes have their values; so has root */
  kk_triangle    t[4];                    /* L and U, and from their first use on, U^T and L^T */
  kk_int        *row_order, *col_order;   /* rows each, or NULL; they may be one array */
  kk_int        *col_place;               /* rows, or NULL: the inverse of col_order */
  kk_scalar     *inverse, *root;          /* rows each: D^-1, and from its first use on, D^-1/2 */
  kk_report     *report;
  kk_work        work;
  int64_t        bytes; /* beside the triangles and work */
  kk_factor_info latest;
};

/* ---- The analysis works in host memory, on the halves of P A Q. ---- */

typedef struct {
  kk_host_csr a;
  kk_int     *col_place;   /* owned, rows; NULL for the natural order */
  kk_int     *permuted[2]; /* owned: the starts and columns of P A Q */
  kk_half     halves[2];   /* of the factors, in the end */
} kk_factor_pattern;

/* The pattern starts zeroed, and must be released even after a failure. The options have both orders or neither. */
KK_INTERN kk_status kk_factor_pattern_make(kk_context *ctx, const kk_csr *a, const kk_factor_options *options,
                                           kk_factor_pattern *pattern);
KK_INTERN void      kk_factor_pattern_release(kk_context *ctx, kk_factor_pattern *pattern);

/* Whether elimination on the pattern would drop nothing. */
KK_INTERN bool kk_factor_pattern_complete(const kk_factor_pattern *pattern, bool diagonal);

/* These take the host context, and replace the halves by those with fill. The options have a positive entry limit. */
KK_INTERN kk_status kk_fill_by_levels(kk_context *ctx, const kk_factor_options *options, kk_half halves[2]);
KK_INTERN kk_status kk_fill_by_threshold(kk_context *ctx, const kk_csr *a, const kk_factor_options *options,
                                         kk_half halves[2]);
KK_INTERN kk_status kk_fill_refuse(kk_context *ctx, const kk_factor_options *options, const char *how, double entries);

#endif
