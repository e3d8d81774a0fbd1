/* Sparse triangular solves, op(T) x = b.

   T is the lower or upper triangle of a square CSR matrix. Entries in the other triangle are ignored, and with KK_UNIT
   so is the diagonal. The result has the same bits on every run and for any number of threads. */
#ifndef KK_TRIANGULAR_H
#define KK_TRIANGULAR_H

#include <kk/context.h>

typedef struct kk_sptrsv kk_sptrsv;

typedef struct {
  int64_t bytes;    /* all that the object holds */
  int64_t entries;  /* off the diagonal */
  char    form[96]; /* the schedule and storage, in words */
} kk_triangular_info;

/* Analyses the pattern of a, whose columns must ascend in each row. It reads no values and keeps no pointer into a. */
KK_API kk_status kk_sptrsv_create(kk_context *ctx, const kk_csr *a, kk_uplo uplo, kk_diag diag, kk_sptrsv **solver);
KK_API void      kk_sptrsv_destroy(kk_sptrsv *solver);

/* Copies the values of a, which has the analysed pattern. It waits for the device. After KK_ERROR_ZERO_PIVOT, solves
   are refused until other values are set. */
KK_API kk_status kk_sptrsv_set_values(kk_sptrsv *solver, const kk_csr *a);

/* The same, with D / omega in place of the diagonal. D is the given array, in the context's memory; if that is NULL, it
   is the diagonal that kk_sptrsv_create() was told of. */
KK_API kk_status kk_sptrsv_set_relaxed_values(kk_sptrsv *solver, const kk_csr *a, const kk_scalar *diagonal,
                                              kk_real omega);

/* The first row with a zero on the diagonal in the latest values, or -1. */
KK_API kk_int kk_sptrsv_zero_pivot(const kk_sptrsv *solver);

/* Solves op(T) x = b. x may be b. The first transposed solve analyses and keeps the transpose. */
KK_API kk_status kk_sptrsv_solve(kk_sptrsv *solver, kk_op op, const kk_scalar *b, kk_scalar *x);

/* The same for blocks stored by columns, with leading dimensions ldb and ldx. x may be b if those are equal. */
KK_API kk_status kk_sptrsv_solve_block(kk_sptrsv *solver, kk_op op, kk_int columns, const kk_scalar *b, int64_t ldb,
                                       kk_scalar *x, int64_t ldx);

KK_API kk_triangular_info kk_sptrsv_describe(const kk_sptrsv *solver);

/* Solves op(T) X = B in one call, from the arrays of a and with no analysis, so on a CPU it uses one thread for each
   column. Rows need not be sorted, and repeated entries add up. It waits for the device. x may be b if ldx is ldb. On a
   missing or zero diagonal x is left as it was, and the message names the first such row. */
KK_API kk_status kk_trsv(kk_context *ctx, const kk_csr *a, kk_uplo uplo, kk_diag diag, kk_op op, kk_int columns,
                         const kk_scalar *b, int64_t ldb, kk_scalar *x, int64_t ldx);

#endif
