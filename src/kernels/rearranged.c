/* Copies of a matrix in another order, which take new values with one gather. */
#include "csr.h"
#include "pass.h"

kk_status kk_rearranged_alloc(kk_context *ctx, kk_int rows, kk_int cols, kk_int nnz, kk_rearranged *copy)
{
  *copy = (kk_rearranged){.rows = rows, .cols = cols, .nnz = nnz};
  KK_TRY(kk_alloc(ctx, (int64_t)rows + 1, sizeof(kk_int), &copy->row_start));
  KK_TRY(kk_alloc(ctx, nnz, sizeof(kk_int), &copy->col));
  KK_TRY(kk_alloc(ctx, nnz, sizeof(kk_int), &copy->source));
  return kk_alloc(ctx, nnz, sizeof(kk_scalar), &copy->val);
}

kk_status kk_rearranged_transpose(kk_context *ctx, const kk_csr *a, kk_rearranged *copy)
{
  kk_status status = kk_rearranged_alloc(ctx, a->cols, a->rows, a->nnz, copy);
  if (status == KK_SUCCESS) status = KK_OPS(ctx, kk_csr_ops)->transpose(ctx, a, copy);
  if (status != KK_SUCCESS) kk_rearranged_clear(ctx, copy);
  return status;
}

kk_status kk_rearranged_refresh(kk_context *ctx, const kk_scalar *val, bool conjugate, const kk_rearranged *copy,
                                kk_csr *csr)
{
  *csr = kk_rearranged_csr(copy);
  return kk_gather(ctx, (kk_gathering){.source = copy->source, .from = val, .to = copy->val, .conjugate = conjugate},
                   copy->nnz);
}

int64_t kk_rearranged_bytes(const kk_rearranged *copy)
{
  return (copy->rows + 2 * (int64_t)copy->nnz) * (int64_t)sizeof(kk_int) + copy->nnz * (int64_t)sizeof(kk_scalar);
}

void kk_rearranged_clear(kk_context *ctx, kk_rearranged *copy)
{
  kk_free(ctx, copy->row_start);
  kk_free(ctx, copy->col);
  kk_free(ctx, copy->source);
  kk_free(ctx, copy->val);
  *copy = (kk_rearranged){0};
}
