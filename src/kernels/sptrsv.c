/* Sparse triangular solves with an analysis. The triangle is kept as D (I + S), so that T x = b is (I + S) x = D^-1 b,
   and its transpose is solved by (I + S^T) y = b and x = D^-1 y. */
#include "triangle.h"

struct kk_sptrsv {
  kk_context *ctx;
  kk_int      nnz; /* of the whole matrix */
  bool        unit;
  bool        ready, scaled, mirrored; /* there are values; D is not I; the transpose has them too */
  kk_int      zero_pivot;
  kk_triangle s[2];    /* S, and its transpose from the first use on */
  kk_scalar  *inverse; /* owned, rows, in the context's memory: D^-1 */
  kk_report  *report;  /* owned, in the context's memory */
  int64_t     bytes;
};

static kk_status analyse(kk_sptrsv *solver, const kk_csr *a, kk_uplo uplo)
{
  kk_context *ctx       = solver->ctx;
  kk_host_csr host      = {0};
  kk_half     halves[2] = {{0}, {0}};
  kk_status   status    = kk_host_csr_get(ctx, a, NULL, &host);
  if (!status) status = kk_half_split(ctx->host, &host.csr, NULL, !solver->unit, halves);
  if (!status) status = kk_triangle_build(ctx, 1, &halves[uplo], false, solver->s);
  for (int h = 0; h < 2; h++) kk_half_free(ctx->host, &halves[h]);
  kk_host_csr_release(ctx, &host);
  KK_TRY(status);
  solver->nnz = a->nnz;
  return kk_report_create(ctx, &solver->report);
}

kk_status kk_sptrsv_create(kk_context *ctx, const kk_csr *a, kk_uplo uplo, kk_diag diag, kk_sptrsv **result)
{
  KK_REQUIRE(ctx, result, "the place for the solver is NULL");
  *result = NULL;
  KK_REQUIRE(ctx, (unsigned)uplo <= KK_UPPER && (unsigned)diag <= KK_UNIT, "uplo is %d and diag is %d", (int)uplo,
             (int)diag);
  kk_sptrsv *solver = NULL;
  KK_TRY(kk_new(ctx, sizeof(*solver), &solver));
  solver->ctx            = ctx;
  solver->unit           = diag == KK_UNIT;
  solver->zero_pivot     = -1;
  const kk_status status = analyse(solver, a, uplo);
  if (status) kk_sptrsv_destroy(solver);
  else *result = solver;
  return status;
}

void kk_sptrsv_destroy(kk_sptrsv *solver)
{
  if (!solver) return;
  for (int h = 0; h < 2; h++) kk_triangle_free(solver->ctx, &solver->s[h]);
  kk_free(solver->ctx, solver->inverse);
  kk_free(solver->ctx, solver->report);
  kk_free(solver->ctx->host, solver);
}

kk_status kk_sptrsv_set_relaxed_values(kk_sptrsv *solver, const kk_csr *a, const kk_scalar *diagonal, kk_real omega)
{
  kk_context           *ctx = solver->ctx;
  const kk_ordered_ops *ops = KK_OPS(ctx, kk_ordered_ops);
  KK_TRY(kk_check_values(ctx, a, solver->s->rows, solver->nnz));
  KK_REQUIRE(ctx, isfinite(omega) && omega != 0, "omega is %g", (double)omega);
  solver->ready = solver->mirrored = false;
  solver->scaled                   = !solver->unit || diagonal || omega != 1;

  kk_row_job job = {
      .kind = KK_ROW_SCALE, .rows = a->rows, .a = *a, .t = *solver->s, .omega = omega, .unit = solver->unit};
  job.report = solver->report;
  if (solver->scaled) {
    KK_TRY(kk_provide(ctx, a->rows, sizeof(kk_scalar), &solver->inverse, &solver->bytes));
    job.walk = (kk_walk){.d = solver->inverse, .width = 1, .b = diagonal, .y = solver->inverse};
  }
  KK_TRY(ops->each_row(ctx, &job));

  kk_report report;
  KK_TRY(kk_report_take(ctx, solver->report, &report));
  solver->zero_pivot = kk_noted_row(report.first);
  if (report.first)
    return kk_fail(ctx, KK_ERROR_ZERO_PIVOT, "row %lld has a zero on the diagonal", (long long)solver->zero_pivot);
  solver->ready = true;
  return KK_SUCCESS;
}

kk_status kk_sptrsv_set_values(kk_sptrsv *solver, const kk_csr *a)
{
  return kk_sptrsv_set_relaxed_values(solver, a, NULL, 1);
}

kk_int kk_sptrsv_zero_pivot(const kk_sptrsv *solver)
{
  return solver->zero_pivot;
}

/* T^H x = b is T^T conj(x) = conj(b). */
static kk_status solve_columns(kk_sptrsv *solver, kk_op op, kk_walk walk)
{
  kk_context      *ctx       = solver->ctx;
  const kk_int     rows      = solver->s->rows;
  const bool       conjugate = KK_COMPLEX && op == KK_CONJUGATE_TRANSPOSE;
  const kk_scalar *inverse   = solver->scaled ? solver->inverse : NULL;
  if (conjugate) {
    KK_TRY(kk_move_rows(ctx, rows, NULL, NULL, true, walk));
    walk.b   = walk.y;
    walk.ldb = walk.ldy;
  }
  if (op == KK_NO_TRANSPOSE) {
    walk.d = inverse;
    return kk_triangle_solve(ctx, &solver->s[0], walk);
  }
  KK_TRY(kk_triangle_solve(ctx, &solver->s[1], walk));
  walk.d   = inverse;
  walk.b   = walk.y;
  walk.ldb = walk.ldy;
  return kk_move_rows(ctx, rows, NULL, NULL, conjugate, walk);
}

kk_status kk_sptrsv_solve_block(kk_sptrsv *solver, kk_op op, kk_int columns, const kk_scalar *b, int64_t ldb,
                                kk_scalar *x, int64_t ldx)
{
  kk_context *ctx = solver->ctx;
  KK_TRY(kk_check_block(ctx, solver->s->rows, op, columns, b, ldb, x, ldx));
  KK_REQUIRE(ctx, solver->ready, "the solver has no usable values; call kk_sptrsv_set_values()");
  if (!solver->s->rows) return KK_SUCCESS;
  if (op != KK_NO_TRANSPOSE && !solver->mirrored) {
    KK_TRY(kk_triangle_mirror(ctx, &solver->s[0], &solver->s[1]));
    solver->mirrored = true;
  }
  for (int64_t c = 0; c < columns; c += KK_WORK_COLUMNS) {
    const kk_int count = (kk_int)kk_min(KK_WORK_COLUMNS, columns - c);
    KK_TRY(solve_columns(solver, op,
                         (kk_walk){.b = b + c * ldb, .y = x + c * ldx, .columns = count, .ldb = ldb, .ldy = ldx}));
  }
  return KK_SUCCESS;
}

kk_status kk_sptrsv_solve(kk_sptrsv *solver, kk_op op, const kk_scalar *b, kk_scalar *x)
{
  return kk_sptrsv_solve_block(solver, op, 1, b, solver->s->rows, x, solver->s->rows);
}

kk_triangular_info kk_sptrsv_describe(const kk_sptrsv *solver)
{
  kk_triangular_info info = kk_triangle_describe(2, solver->s);
  info.entries            = solver->s->entries;
  info.bytes += solver->bytes;
  return info;
}
