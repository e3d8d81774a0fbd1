/* Primitives on plain CSR arrays, and copies of a matrix in another order. */
#ifndef KK_CSR_H
#define KK_CSR_H

#include "packed.h"

/* y = alpha A x + z, where z = NULL stands for zero. With a list, only those rows are touched. */
typedef struct {
  kk_csr           a;
  const kk_span   *list;
  kk_int           listed;
  kk_real          alpha;
  const kk_scalar *x, *z;
  kk_scalar       *y;
  const kk_int    *shares; /* NULL, or from KK_PASS_SHARES for a back end that balances uneven rows */
} kk_product;

/* Y = [Y +] A X for up to KK_MAX_COLUMNS columns. */
typedef struct {
  kk_csr           a;
  int              columns;
  bool             add;
  const kk_scalar *x;
  kk_scalar       *y;
  int64_t          ldx, ldy;
} kk_block_product;

/* A matrix whose entry p is entry source[p] of another. All arrays are owned, in the context's memory. */
typedef struct {
  kk_int     rows, cols, nnz;
  kk_int    *row_start, *col, *source;
  kk_scalar *val;
} kk_rearranged;

KK_INLINE kk_csr kk_rearranged_csr(const kk_rearranged *copy)
{
  const kk_csr csr = {copy->rows, copy->cols, copy->nnz, copy->row_start, copy->col, copy->val};
  return csr;
}

typedef struct {
  kk_status (*multiply)(kk_context *ctx, const kk_product *product);
  /* The product with the transpose, by adding row after row into y. NULL where that cannot be repeatable and fast. */
  void (*scatter)(const kk_product *product, bool conjugate);
  /* It takes scratch memory as large as X. */
  kk_status (*multiply_block)(kk_context *ctx, const kk_block_product *product);
  /* Fills row_start, col and source of the transpose. Its rows come out sorted. */
  kk_status (*transpose)(kk_context *ctx, const kk_csr *a, const kk_rearranged *transposed);
  /* Whether jagged slices would multiply one vector faster than multiply(). NULL for always. */
  bool (*suits_jagged)(const kk_context *ctx, const kk_csr *a, bool narrow);
  /* The fixed cost of packing, as the entries that products must have read before packing can save as much. */
  int64_t packing_entries;
  /* For one vector, multiply() is as fast as a packed form with fewer entries than least_entries, or with rows longer
     on average than longest_mean; and maybe with scattered columns. */
  int64_t least_entries, longest_mean;
  bool    suits_scattered;
  /* A row with this many entries, and a good part of all, holds up multiply() unless that is given shares. */
  int64_t slow_row;
  /* multiply_block() beats diagonals from this many entries in the mean row, and jagged slices from this many columns. */
  int64_t panel_mean, panel_columns;
} kk_csr_ops;
KK_DECLARE_OPS(kk_csr_ops);

KK_INTERN kk_status kk_rearranged_alloc(kk_context *ctx, kk_int rows, kk_int cols, kk_int nnz, kk_rearranged *copy);
/* The pattern of the transpose, in a zeroed object, which stays clear on failure. */
KK_INTERN kk_status kk_rearranged_transpose(kk_context *ctx, const kk_csr *a, kk_rearranged *copy);
/* Takes the values of the other matrix, and gives the copy's arrays. */
KK_INTERN kk_status kk_rearranged_refresh(kk_context *ctx, const kk_scalar *val, bool conjugate,
                                          const kk_rearranged *copy, kk_csr *csr);
KK_INTERN int64_t   kk_rearranged_bytes(const kk_rearranged *copy);
KK_INTERN void      kk_rearranged_clear(kk_context *ctx, kk_rearranged *copy);

#endif
