/* Incomplete factorizations, P A Q ~ L D U with unit triangles L and U.

   The factors and the results of solves have the same bits on every run and for any number of threads. */
#ifndef KK_FACTOR_H
#define KK_FACTOR_H

#include <kk/triangular.h>

typedef struct kk_factor kk_factor;

/* Both kinds of incomplete Cholesky read only the upper triangle of P A Q. L is then U^T, or U^H for a Hermitian A. */
typedef enum { KK_ILU, KK_ICC, KK_ICC_HERMITIAN } kk_factor_kind;

/* Which entries the factors have. They always have those of A. */
typedef enum {
  KK_FILL_LEVELS,   /* fill up to a level */
  KK_FILL_DIAGONAL, /* no fill, and elimination changes only the pivots */
  KK_FILL_THRESHOLD /* the largest fill of the values that kk_factor_create() is given */
} kk_fill;

/* All zero is ILU(0) in the natural order, with exact solves. */
typedef struct {
  kk_factor_kind kind;
  kk_fill        fill;
  kk_int         levels;         /* for KK_FILL_LEVELS */
  kk_real        drop_tolerance; /* for KK_FILL_THRESHOLD: fill below this times the 2-norm of A's row is dropped, */
  kk_int         fill_limit;     /* and a row of each triangle keeps at most so many entries of the rest */
  kk_int         sweeps;         /* if positive, that many Jacobi sweeps stand in for each triangular solve */
  kk_precision   precision;      /* of L and U in solves; AUTO is full for very short rows, or if nothing drops */
  /* These are in host memory, and may be NULL. Entry (i, j) of P A Q is entry (row_order[i], col_order[j]) of A. */
  const kk_int *row_order;
  const kk_int *col_order;    /* NULL is row_order, which Cholesky always uses */
  const kk_csr *host_pattern; /* A's pattern, to spare a copy from the device */
  kk_int entry_limit; /* factors with more entries, counting L, D and U, are refused; 0 is all that kk_int can index */
} kk_factor_options;

/* What is done about a small pivot d. s is the sum of the sizes of the other entries in its row of the factors. */
typedef enum {
  KK_SHIFT_NONE,              /* |d| <= tolerance is KK_ERROR_ZERO_PIVOT */
  KK_SHIFT_NONZERO,           /* while some |d| <= tolerance s, start again on A + amount I, doubling amount */
  KK_SHIFT_POSITIVE_DEFINITE, /* if some Re d <= tolerance s, search by bisection for a shift of A that avoids it */
  KK_SHIFT_PIVOT              /* where |d| <= tolerance, add amount to d */
} kk_shift;

typedef struct {
  kk_shift shift;
  kk_real  amount, tolerance;
} kk_pivoting;

typedef struct {
  kk_triangular_info triangles;
  bool               narrow; /* solves read L and U in single precision */
  kk_real            shift;  /* that the latest factorization added to the diagonal of A */
  /* After KK_ERROR_ZERO_PIVOT, the first and the last such row of P A Q, and the sizes of their pivots; otherwise -1. */
  kk_int  zero_pivot_row[2];
  kk_real zero_pivot_size[2];
} kk_factor_info;

/* Analyses a, whose columns must ascend in each row and whose diagonal must be stored. It keeps no pointer into its
   arguments, and reads values only for KK_FILL_THRESHOLD. Factors past the entry limit are KK_ERROR_TOO_LARGE. */
KK_API kk_status kk_factor_create(kk_context *ctx, const kk_csr *a, const kk_factor_options *options,
                                  kk_factor **factor);
KK_API void      kk_factor_destroy(kk_factor *factor);

/* Factors a, which has the analysed pattern. It waits for the device. With NULL for pivoting, only a pivot of exactly
   zero fails. After a failure, solves are refused until other values are set. */
KK_API kk_status kk_factor_set_values(kk_factor *factor, const kk_csr *a, const kk_pivoting *pivoting);

/* Solves op(M) x = b, where P M Q = L D U. x may be b. The first transposed solve of an ILU keeps the transposes. */
KK_API kk_status kk_factor_solve(kk_factor *factor, kk_op op, const kk_scalar *b, kk_scalar *x);

/* The same for blocks stored by columns, with leading dimensions ldb and ldx. x may be b if those are equal. */
KK_API kk_status kk_factor_solve_block(kk_factor *factor, kk_op op, kk_int columns, const kk_scalar *b, int64_t ldb,
                                       kk_scalar *x, int64_t ldx);

/* Half of a solve: x = L^-1 P b for KK_LOWER, and x = Q U^-1 D^-1 b for KK_UPPER. For Cholesky each half takes D^-1/2,
   and the pivots must be positive. x must not be b. */
KK_API kk_status kk_factor_solve_half(kk_factor *factor, kk_uplo half, const kk_scalar *b, kk_scalar *x);

/* Copies D to host memory. */
KK_API kk_status kk_factor_get_pivots(kk_factor *factor, kk_scalar *pivots);

KK_API kk_factor_info kk_factor_describe(const kk_factor *factor);

/* An order of the rows by the colours of a greedy colouring. Without fill, the solves then have one level for each
   colour. The square pattern and the order are in host memory. */
KK_API kk_status kk_order_by_colours(kk_context *ctx, const kk_csr *pattern, kk_int *order);

#endif
