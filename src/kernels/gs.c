/* What the Gauss-Seidel methods share: their checks, their work vectors and their transposes. */
#include "gs_methods.h"

kk_gs_options kk_gs_defaults(void)
{
  return (kk_gs_options){
      .method = KK_GS_TWO_STAGE, .omega = 1, .precision = KK_PRECISION_AUTO, .inner_sweeps = 1, .block = 1};
}

kk_status kk_gs_create(kk_context *ctx, const kk_gs_options *options, kk_gs **result)
{
  static const kk_gs_ops *const methods[] = {&kk_gs_two_stage, &kk_gs_exact, &kk_gs_multicolour};
  KK_REQUIRE(ctx, options && result, "options or gs is NULL");
  *result = NULL;
  KK_REQUIRE(ctx, (unsigned)options->method <= KK_GS_MULTICOLOUR, "method is %d, which is no kk_gs_method",
             (int)options->method);
  KK_REQUIRE(ctx, (unsigned)options->precision <= KK_PRECISION_SINGLE, "precision is %d, which is no kk_precision",
             (int)options->precision);
  KK_REQUIRE(ctx, options->omega > 0 && options->omega < 2, "omega is %g, not between 0 and 2", (double)options->omega);
  KK_REQUIRE(ctx, options->inner_sweeps >= 0, "inner_sweeps is %d", options->inner_sweeps);
  KK_REQUIRE(ctx, options->inner_damping >= 0 && options->inner_damping < 2, "inner_damping is %g, not from 0 to 2",
             (double)options->inner_damping);
  KK_REQUIRE(ctx, options->block >= 1 && options->block <= KK_GS_MAX_BLOCK, "the block size is %lld, not from 1 to %d",
             (long long)options->block, KK_GS_MAX_BLOCK);
  KK_REQUIRE(ctx, options->block == 1 || options->method == KK_GS_TWO_STAGE,
             "a block diagonal needs inner Jacobi sweeps");
  KK_TRY(kk_new(ctx, sizeof(**result), result));
  kk_gs *gs        = *result;
  gs->ctx          = ctx;
  gs->ops          = methods[options->method];
  gs->options      = *options;
  gs->info.bad_row = -1;
  gs->split.block  = options->block;
  gs->split.narrow = options->precision != KK_PRECISION_FULL;
  return KK_SUCCESS;
}

static void destroy_plain(kk_gs *gs)
{
  if (!gs) return;
  gs->ops->clear(gs);
  kk_free(gs->ctx, gs->work);
  kk_free(gs->ctx->host, gs);
}

static void forget_transposes(kk_gs *gs)
{
  for (int k = 0; k < 2; k++) {
    destroy_plain(gs->transposed[k].gs);
    gs->transposed[k].gs = NULL;
    kk_rearranged_clear(gs->ctx, &gs->transposed[k].copy);
  }
}

void kk_gs_destroy(kk_gs *gs)
{
  if (gs) forget_transposes(gs);
  destroy_plain(gs);
}

kk_status kk_gs_update_split(kk_gs *gs, const kk_csr *a)
{
  const kk_status status = kk_split_update(gs->ctx, a, &gs->outside, &gs->split);
  gs->info.bad_row       = gs->split.bad_row;
  gs->info.bytes         = kk_split_bytes(&gs->split) + kk_rearranged_bytes(&gs->thinned.copy);
  if (status == KK_SUCCESS)
    kk_packed_describe(gs->split.root ? &gs->split.mirrored : &gs->split.part[KK_LOWER], gs->thinned.copy.val,
                       gs->info.form, sizeof(gs->info.form));
  return status;
}

static kk_status reserve_work(kk_gs *gs, int64_t columns)
{
  if (gs->work && gs->work_held >= gs->work_length * columns) return KK_SUCCESS;
  kk_free(gs->ctx, gs->work);
  gs->work_held = gs->work_length * columns;
  return kk_alloc(gs->ctx, gs->work_held, sizeof(kk_scalar), &gs->work);
}

kk_status kk_gs_setup(kk_gs *gs, const kk_csr *a, const kk_csr *outside, bool same_pattern)
{
  kk_context *ctx = gs->ctx;
  same_pattern    = same_pattern && gs->ready;
  gs->ready       = false;
  gs->info        = (kk_gs_info){.bad_row = -1};
  KK_TRY(kk_csr_check(ctx, a));
  KK_REQUIRE(ctx, a->rows == a->cols, "the matrix is %lld x %lld, not square", (long long)a->rows, (long long)a->cols);
  KK_REQUIRE(ctx, !same_pattern || (a->rows == gs->a.rows && a->nnz == gs->a.nnz),
             "same_pattern is set, and the size has changed");
  if (outside) {
    KK_TRY(kk_csr_check(ctx, outside));
    KK_REQUIRE(ctx, outside->rows == a->rows, "outside has %lld rows, not %lld", (long long)outside->rows,
               (long long)a->rows);
    KK_REQUIRE(ctx, gs->options.method != KK_GS_EXACT, "an l1 diagonal does not go with exact triangular solves");
  }
  if (!same_pattern) {
    forget_transposes(gs);
    gs->ops->clear(gs);
  }
  for (int k = 0; k < 2; k++)
    if (gs->transposed[k].gs) gs->transposed[k].stale = true;
  gs->a       = *a;
  gs->outside = outside ? *outside : (kk_csr){0};
  KK_TRY(gs->ops->update(gs));
  KK_TRY(reserve_work(gs, 1));
  gs->ready = true;
  return KK_SUCCESS;
}

/* The transpose of a sweep is the opposite sweep on the transposed matrix, with the same damping. */
static kk_status update_transposed(kk_gs *gs, bool conjugate, kk_gs **result)
{
  kk_gs_transposed *t = &gs->transposed[conjugate];
  if (!t->copy.val) KK_TRY(kk_rearranged_transpose(gs->ctx, &gs->a, &t->copy));
  if (!t->gs) KK_TRY(kk_gs_create(gs->ctx, &gs->options, &t->gs));
  if (t->stale || !t->gs->ready) {
    kk_csr csr;
    t->gs->options.inner_damping = gs->info.damping;
    KK_TRY(kk_rearranged_refresh(gs->ctx, gs->a.val, conjugate, &t->copy, &csr));
    KK_TRY(kk_gs_setup(t->gs, &csr, gs->outside.rows ? &gs->outside : NULL, true));
    t->stale = false;
  }
  *result = t->gs;
  return KK_SUCCESS;
}

kk_status kk_gs_apply_block(kk_gs *gs, kk_op op, kk_direction direction, kk_int columns, const kk_scalar *b,
                            int64_t ldb, bool add, kk_scalar *x, int64_t ldx)
{
  kk_context *ctx = gs->ctx;
  KK_REQUIRE(ctx, gs->ready, "the smoother is not set up");
  KK_REQUIRE(ctx, (unsigned)op <= KK_CONJUGATE_TRANSPOSE, "op is %d, which is no kk_op", (int)op);
  KK_REQUIRE(ctx, (unsigned)direction <= KK_BACKWARD, "direction is %d, which is no kk_direction", (int)direction);
  KK_REQUIRE(ctx, columns >= 0, "columns is %lld", (long long)columns);
  if (gs->a.rows == 0 || columns == 0) return KK_SUCCESS;
  KK_REQUIRE(ctx, b && x && b != x, "b or x is NULL, or x is b");
  KK_REQUIRE(ctx, ldb >= gs->a.rows && ldx >= gs->a.rows, "ldb or ldx is less than a column");
  if (op != KK_NO_TRANSPOSE) {
    KK_TRY(update_transposed(gs, KK_COMPLEX && op == KK_CONJUGATE_TRANSPOSE, &gs));
    if (direction != KK_SYMMETRIC) direction = direction == KK_FORWARD ? KK_BACKWARD : KK_FORWARD;
  }
  const int64_t together =
      gs->options.method == KK_GS_TWO_STAGE && kk_packed_scattered(gs->split.part) ? 1 : KK_GS_COLUMNS;
  KK_TRY(reserve_work(gs, kk_min(columns, together)));
  for (int64_t c = 0; c < columns; c += together) {
    kk_gs_request request = {direction, (int)kk_min(together, columns - c), b + c * ldb, ldb, add, NULL, ldx};
    request.x             = x + c * ldx;
    KK_TRY(gs->ops->apply(gs, &request));
  }
  return KK_SUCCESS;
}

kk_status kk_gs_apply(kk_gs *gs, kk_op op, kk_direction direction, const kk_scalar *b, bool add, kk_scalar *x)
{
  return kk_gs_apply_block(gs, op, direction, 1, b, gs->a.rows, add, x, gs->a.rows);
}

int64_t kk_gs_flops(const kk_gs *gs, kk_direction direction)
{
  const bool    two_stage = gs->options.method == KK_GS_TWO_STAGE;
  const int64_t passes =
      two_stage ? gs->options.inner_sweeps + (int64_t)(direction == KK_SYMMETRIC && !gs->options.compact) : 1;
  const int64_t lower = direction == KK_BACKWARD ? 0 : gs->split.nnz[KK_LOWER],
                upper = direction == KK_FORWARD ? 0 : gs->split.nnz[KK_UPPER];
  return 2 * passes * (lower + upper) + (2 * passes + 1) * gs->a.rows * gs->options.block;
}

kk_gs_info kk_gs_describe(const kk_gs *gs)
{
  kk_gs_info info = gs->info;
  for (const kk_gs_transposed *t = gs->transposed; t < gs->transposed + 2; t++)
    info.bytes += kk_rearranged_bytes(&t->copy) + (t->gs ? t->gs->info.bytes : 0);
  return info;
}
