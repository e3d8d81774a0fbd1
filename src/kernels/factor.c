/* Making an incomplete factorization, and computing its values. The search for a shift is Manteuffel's, with the steps
   that PETSc takes, so that both arrive at the same one. */
#include "factor.h"

static kk_status check_options(kk_context *ctx, const kk_factor_options *o)
{
  KK_REQUIRE(ctx, o, "the options are NULL");
  KK_REQUIRE(ctx,
             (unsigned)o->kind <= KK_ICC_HERMITIAN && (unsigned)o->fill <= KK_FILL_THRESHOLD &&
                 (unsigned)o->precision <= KK_PRECISION_SINGLE,
             "kind is %d, fill is %d and precision is %d", (int)o->kind, (int)o->fill, (int)o->precision);
  KK_REQUIRE(ctx, o->levels >= 0 && o->fill_limit >= 0 && o->sweeps >= 0,
             "levels is %lld, fill_limit is %lld and sweeps is %lld; none may be negative", (long long)o->levels,
             (long long)o->fill_limit, (long long)o->sweeps);
  KK_REQUIRE(ctx, !o->levels || o->fill == KK_FILL_LEVELS,
             "a diagonal or threshold factorization has no levels of fill, but %lld were asked for",
             (long long)o->levels);
  KK_REQUIRE(ctx, o->drop_tolerance >= 0, "the drop tolerance is %g", (double)o->drop_tolerance);
  KK_REQUIRE(ctx, o->entry_limit >= 0, "the entry limit is %lld", (long long)o->entry_limit);
  KK_REQUIRE(ctx, o->row_order || !o->col_order, "there is an order of the columns, but none of the rows");
  return KK_SUCCESS;
}

static kk_status keep_order(kk_factor *f, const kk_int *order, kk_int **kept)
{
  KK_TRY(kk_provide(f->ctx, f->rows, sizeof(kk_int), kept, &f->bytes));
  return kk_copy(f->ctx, order, f->rows, sizeof(kk_int), *kept);
}

/* In very short rows the values are too small a part of a solve to be worth a copy. A complete factorization may be
   serving as a direct solver. */
static bool should_narrow(const kk_factor *f, kk_precision precision, const kk_factor_pattern *pattern)
{
  if (precision != KK_PRECISION_AUTO) return precision == KK_PRECISION_SINGLE;
  const int64_t entries = (int64_t)f->t[KK_LOWER].entries + f->t[KK_UPPER].entries;
  return entries / 3 >= f->rows && !kk_factor_pattern_complete(pattern, f->diagonal);
}

static kk_status build(kk_factor *f, const kk_factor_options *o, const kk_factor_pattern *pattern)
{
  kk_context *ctx = f->ctx;
  KK_TRY(kk_triangle_build(ctx, 2, pattern->halves, true, f->t));
  if (o->row_order) {
    KK_TRY(keep_order(f, o->row_order, &f->row_order));
    KK_TRY(keep_order(f, pattern->col_place, &f->col_place));
    if (o->col_order == o->row_order) f->col_order = f->row_order;
    else KK_TRY(keep_order(f, o->col_order, &f->col_order));
  }
  const bool narrow = !KK_SINGLE && should_narrow(f, o->precision, pattern);
  for (kk_triangle *t = f->t + (f->kind != KK_ILU); narrow && t < f->t + 2; t++)
    KK_TRY(kk_provide(ctx, t->entries, sizeof(kk_narrow), &t->narrow_val, &t->bytes));
  /* Cholesky never reads L but in solves, so L has one precision at a time, in one array. */
  if (narrow && f->kind != KK_ILU) f->t[KK_LOWER].narrow_val = (kk_narrow *)f->t[KK_LOWER].val;
  KK_TRY(kk_provide(ctx, f->rows, sizeof(kk_scalar), &f->inverse, &f->bytes));
  KK_TRY(kk_provide(ctx, 1, sizeof(kk_report), &f->report, &f->bytes));
  return kk_fill_bytes(ctx, 0, 1, sizeof(kk_report), f->report);
}

static kk_status analyse(kk_factor *f, const kk_csr *a, kk_factor_options o)
{
  if (!o.col_order || o.kind != KK_ILU) o.col_order = o.row_order;
  if (!o.entry_limit) o.entry_limit = KK_INT_MAX;
  kk_factor_pattern pattern = {0};
  kk_status         status  = kk_factor_pattern_make(f->ctx, a, &o, &pattern);
  if (!status) {
    f->kind     = o.kind;
    f->rows     = a->rows;
    f->nnz      = a->nnz;
    f->sweeps   = o.sweeps;
    f->diagonal = o.fill == KK_FILL_DIAGONAL;
    f->aligned  = !o.row_order && !o.levels && o.fill != KK_FILL_THRESHOLD;
    status      = build(f, &o, &pattern);
  }
  kk_factor_pattern_release(f->ctx, &pattern);
  return status;
}

static void forget_values(kk_factor *f)
{
  f->ready = f->mirrored = f->rooted = false;
  f->latest                          = (kk_factor_info){.zero_pivot_row = {-1, -1}, .zero_pivot_size = {-1, -1}};
}

kk_status kk_factor_create(kk_context *ctx, const kk_csr *a, const kk_factor_options *options, kk_factor **result)
{
  KK_REQUIRE(ctx, result, "the place for the factorization is NULL");
  *result = NULL;
  KK_TRY(check_options(ctx, options));
  kk_factor *f = NULL;
  KK_TRY(kk_new(ctx, sizeof(*f), &f));
  f->ctx = ctx;
  forget_values(f);
  const kk_status status = analyse(f, a, *options);
  if (status) kk_factor_destroy(f);
  else *result = f;
  return status;
}

void kk_factor_destroy(kk_factor *f)
{
  if (!f) return;
  if (f->kind != KK_ILU) f->t[KK_LOWER].narrow_val = NULL;
  for (int k = 0; k < 4; k++) kk_triangle_free(f->ctx, &f->t[k]);
  void *arrays[] = {
      f->row_order, f->col_order == f->row_order ? NULL : f->col_order, f->col_place, f->inverse, f->root, f->report,
      f->work.data};
  for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(f->ctx, arrays[k]);
  kk_free(f->ctx->host, f);
}

kk_status kk_normalise(kk_context *ctx, const kk_elimination *job, kk_int positions)
{
  const kk_row_job rows = {
      .kind = KK_ROW_NORMALISE, .rows = positions, .t = job->u, .walk.d = job->inverse, .report = job->report};
  return KK_OPS(ctx, kk_ordered_ops)->each_row(ctx, &rows);
}

static kk_status attempt(kk_factor *f, const kk_elimination *job, kk_report *report)
{
  KK_TRY(KK_OPS(f->ctx, kk_factor_ops)->eliminate(f->ctx, job));
  return kk_report_take(f->ctx, f->report, report);
}

static kk_status shift_by_doubling(kk_factor *f, kk_elimination *job, kk_report *report)
{
  kk_real shift = job->pivoting.amount;
  while (report->first && shift != 0 && isfinite(shift)) {
    job->shift = shift;
    KK_TRY(attempt(f, job, report));
    shift *= 2;
  }
  return KK_SUCCESS;
}

/* A shift that makes the diagonal of A dominant. */
static kk_status safe_shift(kk_factor *f, const kk_elimination *job, kk_real *shift)
{
  const kk_scalar *deficits = NULL;
  void            *copy     = NULL;
  const kk_row_job rows     = {.kind = KK_ROW_DEFICIT, .rows = f->rows, .a = job->a, .walk.y = f->inverse};
  KK_TRY(KK_OPS(f->ctx, kk_ordered_ops)->each_row(f->ctx, &rows));
  const kk_status status = kk_host_view(f->ctx, f->inverse, f->rows, sizeof(kk_scalar), &deficits, &copy);
  kk_real         worst  = job->pivoting.tolerance;
  for (kk_int i = 0; !status && i < f->rows; i++) worst = kk_re(deficits[i]) > worst ? kk_re(deficits[i]) : worst;
  kk_free(f->ctx->host, copy);
  *shift = (kk_real)(1.1 * worst);
  return status;
}

/* Bisects the fraction of the safe shift. After a few tries ILU settles for one that works, and Cholesky
   settles for the first. */
static kk_status shift_by_bisection(kk_factor *f, kk_elimination *job, kk_report *report)
{
  enum { TRIES = 5 };
  kk_real top = 0, low = 0, high = 1, fraction = 0;
  KK_TRY(safe_shift(f, job, &top));
  for (int tries = 0; report->first || (f->kind == KK_ILU && tries < TRIES); tries++) {
    const kk_real before = fraction;
    if (!report->first) high = fraction;
    else if (tries != TRIES) low = fraction;
    fraction = report->first && tries == TRIES ? high : (low + high) / 2;
    if (fraction == before) break;
    job->shift = fraction * top;
    KK_TRY(attempt(f, job, report));
  }
  return KK_SUCCESS;
}

static kk_status report_failure(kk_factor *f, kk_report report)
{
  kk_factor_info *info = &f->latest;
  for (int k = 0; k < 2; k++) {
    kk_scalar inverse;
    info->zero_pivot_row[k] = k ? report.last - 1 : kk_noted_row(report.first);
    KK_TRY(kk_copy(f->ctx, f->inverse + info->zero_pivot_row[k], 1, sizeof(inverse), &inverse));
    info->zero_pivot_size[k] = isfinite(kk_abs(inverse)) ? 1 / kk_abs(inverse) : 0;
  }
  return kk_fail(f->ctx, KK_ERROR_ZERO_PIVOT, "the pivot of row %lld has size %g", (long long)info->zero_pivot_row[0],
                 (double)info->zero_pivot_size[0]);
}

static kk_status factor(kk_factor *f, kk_elimination job)
{
  kk_report report;
  if (job.kind != KK_ILU && job.l.narrow_val) job.l.val = NULL;
  KK_TRY(attempt(f, &job, &report));
  if (report.first && job.hasty) {
    KK_TRY((job.pivoting.shift == KK_SHIFT_NONZERO ? shift_by_doubling : shift_by_bisection)(f, &job, &report));
    /* Which row ends a hasty attempt depends on the threads. */
    job.hasty = false;
    if (report.first) KK_TRY(attempt(f, &job, &report));
  }
  f->latest.shift = job.shift;
  if (report.first) return report_failure(f, report);
  const bool misfit = report.misfit;
  if (misfit && !job.l.val) {
    job.l.val        = f->t[KK_LOWER].val;
    job.l.narrow_val = NULL;
    KK_TRY(attempt(f, &job, &report));
  }
  for (int h = 0; h < 2; h++) f->t[h].narrow = job.u.narrow_val && !misfit;
  return KK_SUCCESS;
}

kk_status kk_factor_set_values(kk_factor *f, const kk_csr *a, const kk_pivoting *pivoting)
{
  const kk_pivoting rule = pivoting ? *pivoting : (kk_pivoting){KK_SHIFT_NONE, 0, 0};
  KK_TRY(kk_check_values(f->ctx, a, f->rows, f->nnz));
  KK_REQUIRE(f->ctx, (unsigned)rule.shift <= KK_SHIFT_PIVOT && isfinite(rule.amount) && !isnan(rule.tolerance),
             "the kind of shift is %d, its amount is %g and the pivot tolerance is %g", (int)rule.shift,
             (double)rule.amount, (double)rule.tolerance);
  forget_values(f);
  const bool restarts = rule.shift == KK_SHIFT_NONZERO || rule.shift == KK_SHIFT_POSITIVE_DEFINITE;
  if (f->rows)
    KK_TRY(factor(f, (kk_elimination){*a, f->row_order, f->col_order, f->col_place, f->t[KK_LOWER], f->t[KK_UPPER],
                                      f->inverse, f->kind, f->diagonal, f->aligned, restarts, rule, 0, f->report}));
  f->ready = true;
  return KK_SUCCESS;
}

kk_factor_info kk_factor_describe(const kk_factor *f)
{
  kk_factor_info info    = f->latest;
  info.narrow            = f->t->narrow;
  info.triangles         = kk_triangle_describe(4, f->t);
  info.triangles.entries = (int64_t)f->t[KK_LOWER].entries + f->t[KK_UPPER].entries;
  info.triangles.bytes += f->bytes + f->work.count * (int64_t)sizeof(kk_scalar);
  return info;
}
