/* The inside of a kk_matrix. */
#ifndef KK_MATRIX_H
#define KK_MATRIX_H

#include "thinned.h"
#include <kk/sparse.h>

typedef struct {
  kk_rearranged copy;
  kk_matrix    *matrix; /* owned; on the arrays of the copy */
  bool          stale, refused;
  int64_t       scatters;
} kk_transposed_form;

struct kk_matrix {
  kk_context        *ctx;
  kk_csr             a; /* borrowed */
  kk_packed          packed;
  kk_thinned         thinned;  /* what is packed, if it has a copy */
  bool               stale;    /* the packed values are not a's */
  bool               refused;  /* packing ran out of memory */
  bool               unsuited; /* no packed form is faster */
  bool               narrow;   /* wanted; it is given up when a value does not fit */
  int64_t            pack_after;
  int64_t            products, recent, earlier; /* in all; with these values; with those before */
  int64_t            packs, refreshes;
  bool               measured, ragged; /* whether many rows are too long for slices */
  int64_t            longest;          /* row, if measured; else 0 */
  kk_int            *shares;           /* owned, in the context's memory; NULL unless the rows are uneven */
  bool               surveyed;         /* for empty rows */
  kk_span           *nonempty;         /* owned, in the context's memory; NULL unless most rows are empty */
  kk_int             nonempty_rows;
  kk_transposed_form transposed[2]; /* plain and conjugated */
};

static inline bool kk_matrix_is_packed(const kk_matrix *m)
{
  return m->packed.val && !m->stale;
}

/* Whether one row would keep the rest of a device waiting in the block product on CSR. */
static inline bool kk_matrix_lopsided(const kk_matrix *m)
{
  return m->longest > kk_max(KK_OPS(m->ctx, kk_csr_ops)->slow_row, m->a.nnz / 40);
}

/* The matrix that op(A) is, up to date; or NULL if the product is to be scattered, which eager puts an end to. */
KK_INTERN kk_status kk_matrix_operand(kk_matrix *m, kk_op op, bool eager, kk_matrix **result);
KK_INTERN kk_status kk_check_vectors(kk_context *ctx, const kk_csr *a, kk_op op, const kk_scalar *x,
                                     const kk_scalar *y);

/* The steps of set-up before a product. Each does nothing unless it is due. */
KK_INTERN kk_status kk_matrix_measure(kk_matrix *m);
KK_INTERN kk_status kk_matrix_list_nonempty_rows(kk_matrix *m);
KK_INTERN kk_status kk_matrix_pack_if_due(kk_matrix *m, int64_t columns);

#endif
