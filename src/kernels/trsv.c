/* Sparse triangular solves straight from CSR arrays. */
#include "triangle.h"

static kk_status check_rows(kk_context *ctx, const kk_csr *a, bool unit)
{
  kk_report  found[3];
  kk_row_job job = {.kind = KK_ROW_CHECK, .rows = a->rows, .a = *a, .unit = unit};
  KK_TRY(kk_scratch(ctx, sizeof(found), &job.report));
  KK_TRY(kk_fill_bytes(ctx, 0, 1, sizeof(found), job.report));
  KK_TRY(KK_OPS(ctx, kk_ordered_ops)->each_row(ctx, &job));
  KK_TRY(kk_copy(ctx, job.report, 1, sizeof(found), found));

  static const kk_status   statuses[] = {KK_ERROR_ARGUMENT, KK_ERROR_MISSING_DIAGONAL, KK_ERROR_ZERO_PIVOT};
  static const char *const faults[]   = {"a start or column out of range", "no stored diagonal entry",
                                         "a zero on the diagonal"};
  for (int k = 0; k < 3; k++)
    if (found[k].first)
      return kk_fail(ctx, statuses[k], "row %lld has %s", (long long)kk_noted_row(found[k].first), faults[k]);
  return KK_SUCCESS;
}

kk_status kk_trsv(kk_context *ctx, const kk_csr *a, kk_uplo uplo, kk_diag diag, kk_op op, kk_int columns,
                  const kk_scalar *b, int64_t ldb, kk_scalar *x, int64_t ldx)
{
  KK_TRY(kk_csr_check(ctx, a));
  KK_REQUIRE(ctx, a->rows == a->cols, "the matrix is %lld by %lld, and must be square", (long long)a->rows,
             (long long)a->cols);
  KK_REQUIRE(ctx, (unsigned)uplo <= KK_UPPER && (unsigned)diag <= KK_UNIT, "uplo is %d and diag is %d", (int)uplo,
             (int)diag);
  KK_TRY(kk_check_block(ctx, a->rows, op, columns, b, ldb, x, ldx));
  if (!a->rows || !columns) return KK_SUCCESS;
  KK_TRY(check_rows(ctx, a, diag == KK_UNIT));
  KK_TRY(kk_move_rows(ctx, a->rows, NULL, NULL, false,
                      (kk_walk){.b = b, .y = x, .columns = columns, .ldb = ldb, .ldy = ldx}));
  const kk_substitution job = {
      *a, uplo == KK_UPPER, diag == KK_UNIT, op != KK_NO_TRANSPOSE, op == KK_CONJUGATE_TRANSPOSE, columns, x, ldx};
  return KK_OPS(ctx, kk_ordered_ops)->substitute(ctx, &job);
}
