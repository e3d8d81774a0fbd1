/* Sparse matrix times vector, and times a block of vectors.

   A kk_matrix multiplies from the caller's CSR arrays until packing them into slices will pay for itself, which it
   decides from a count of calls. The two forms differ by rounding. One sequence of calls on one kind of processor gives
   the same bits on every run and for any number of threads. Rows need not be sorted. */
#ifndef KK_SPARSE_H
#define KK_SPARSE_H

#include <kk/context.h>

typedef struct kk_matrix kk_matrix;

/* For kk_matrix_set_pack_after(). SOON is for a matrix with many products ahead: it packs at the first, if the packed
   form is the faster. NEVER keeps no copy of the values, so they may change without notice. */
#define KK_PACK_SOON  (-2)
#define KK_PACK_AUTO  (-1)
#define KK_PACK_NEVER INT64_MAX

typedef struct {
  int64_t bytes;     /* held beside the CSR arrays */
  int64_t packs;     /* analyses of the pattern so far */
  int64_t refreshes; /* copies of new values into an existing packed form */
  char    form[96];  /* the storage form, in words */
} kk_matrix_info;

/* The arrays of a stay borrowed. They must not change without a call of kk_matrix_set_values(). */
KK_API kk_status kk_matrix_create(kk_context *ctx, const kk_csr *a, kk_matrix **matrix);
KK_API void      kk_matrix_destroy(kk_matrix *matrix);

/* a has the same pattern and new values. Its arrays may have moved. The work is left to the next product. */
KK_API kk_status kk_matrix_set_values(kk_matrix *matrix, const kk_csr *a);

/* Pack once this many products were served from the CSR arrays; 0 packs before the first. */
KK_API void kk_matrix_set_pack_after(kk_matrix *matrix, int64_t products);

/* Lets the packed forms round the values to single precision, where all of them fit, as a preconditioner may. Call it
   before the first product. */
KK_API void kk_matrix_allow_narrow(kk_matrix *matrix);

/* Whether the next product with op will begin by packing, refreshing or transposing. */
KK_API bool kk_matrix_setup_due(const kk_matrix *matrix, kk_op op);
/* Packs or refreshes now, for products with op. The matrix stays on its CSR arrays if memory runs out; and also if
   they are as fast, unless a count was set. */
KK_API kk_status kk_matrix_pack(kk_matrix *matrix, kk_op op);
/* Does now whatever set-up the next product with op would do. */
KK_API kk_status kk_matrix_setup(kk_matrix *matrix, kk_op op);

/* y = alpha op(A) x + z, where z = NULL stands for zero. z may be y or x; y must not overlap x. */
KK_API kk_status kk_matrix_multiply(kk_matrix *matrix, kk_op op, kk_real alpha, const kk_scalar *x, const kk_scalar *z,
                                    kk_scalar *y);

/* y = alpha A x + z straight from CSR arrays, for a matrix that is not worth a kk_matrix. */
KK_API kk_status kk_csr_multiply(kk_context *ctx, const kk_csr *a, kk_real alpha, const kk_scalar *x,
                                 const kk_scalar *z, kk_scalar *y);

/* Y = op(A) X, or Y += op(A) X if add, for blocks stored by columns with leading dimensions ldx and ldy. */
KK_API kk_status kk_matrix_multiply_block(kk_matrix *matrix, kk_op op, kk_int columns, const kk_scalar *x, int64_t ldx,
                                          bool add, kk_scalar *y, int64_t ldy);

KK_API kk_matrix_info kk_matrix_describe(const kk_matrix *matrix);

#endif
