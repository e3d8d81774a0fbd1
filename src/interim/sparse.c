/* A plain host multiply, linked only while the kernel library has none. */
#include "plugin/plugin.h"
#include <kk/sparse.h>

struct kk_matrix {
  kk_csr a;
};
kk_status kk_matrix_create(kk_context *ctx, const kk_csr *a, kk_matrix **m)
{
  if (KKOnDevice(ctx)) return KK_ERROR_UNAVAILABLE;
  *m = malloc(sizeof(**m));
  return *m ? kk_matrix_set_values(*m, a) : KK_ERROR_MEMORY;
}
void kk_matrix_destroy(kk_matrix *m)
{
  free(m);
}
kk_status kk_matrix_set_values(kk_matrix *m, const kk_csr *a)
{
  m->a = *a;
  return KK_SUCCESS;
}
void kk_matrix_set_pack_after(kk_matrix *m, int64_t n)
{
  (void)m, (void)n;
}
bool kk_matrix_setup_due(const kk_matrix *m, kk_op op)
{
  return (void)m, (void)op, false;
}
kk_status kk_matrix_pack(kk_matrix *m, kk_op op)
{
  return (void)m, (void)op, KK_SUCCESS;
}
kk_status kk_matrix_setup(kk_matrix *m, kk_op op)
{
  return kk_matrix_pack(m, op);
}
kk_matrix_info kk_matrix_describe(const kk_matrix *m)
{
  return (void)m, (kk_matrix_info){0, 0, 0, "CSR"};
}
kk_status kk_matrix_multiply(kk_matrix *m, kk_op op, kk_real alpha, const kk_scalar *x, const kk_scalar *z,
                             kk_scalar *y)
{
  const kk_csr *a = &m->a;
  for (kk_int i = 0; i < (op ? a->cols : a->rows); i++) y[i] = z ? z[i] : kk_zero();
  for (kk_int i = 0; i < a->rows; i++)
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++)
      y[op ? a->col[p] : i] +=
          alpha * kk_mul(kk_conj_if(op == KK_CONJUGATE_TRANSPOSE, a->val[p]), x[op ? i : a->col[p]]);
  return KK_SUCCESS;
}
kk_status kk_matrix_multiply_block(kk_matrix *m, kk_op op, kk_int columns, const kk_scalar *x, int64_t ldx, bool add,
                                   kk_scalar *y, int64_t ldy)
{
  for (kk_int j = 0; j < columns; j++) kk_matrix_multiply(m, op, 1, x + j * ldx, add ? y + j * ldy : NULL, y + j * ldy);
  return KK_SUCCESS;
}
