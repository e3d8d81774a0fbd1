/* Conjugate gradients as a sequence of passes (Hestenes and Stiefel, 1952). */
#include "cg_row.h"

kk_status kk_cg_create(kk_context *ctx, kk_cg **result)
{
  KK_REQUIRE(ctx, result, "cg is NULL");
  kk_cg *cg = *result = NULL;
  KK_TRY(kk_new(ctx, sizeof(*cg), &cg));
  cg->ctx          = ctx;
  kk_status status = kk_alloc(ctx, 1, sizeof(*cg->scalars), &cg->scalars);
  if (status == KK_SUCCESS) status = KK_OPS(ctx, kk_cg_ops)->acquire(cg);
  if (status == KK_SUCCESS) status = kk_cg_start(cg, 0);
  if (status == KK_SUCCESS) *result = cg;
  else kk_cg_destroy(cg);
  return status;
}

void kk_cg_destroy(kk_cg *cg)
{
  if (!cg) return;
  kk_free(cg->ctx, cg->scalars);
  kk_free(cg->ctx, cg->watch.dots.sums);
  KK_OPS(cg->ctx, kk_cg_ops)->release(cg);
  kk_free(cg->ctx->host, cg);
}

kk_status kk_cg_start(kk_cg *cg, int64_t n)
{
  KK_REQUIRE(cg->ctx, n >= 0, "n is %lld", (long long)n);
  cg->n      = n;
  cg->first  = true;
  cg->lags   = false;
  cg->latest = cg->marked = -1;
  cg->watch.formed        = false;
  if (kk_slices(n) > cg->slices_held) {
    kk_free(cg->ctx, cg->watch.dots.sums);
    cg->slices_held = 0;
    KK_TRY(kk_alloc(cg->ctx, 2 * kk_slices(n), sizeof(kk_scalar), &cg->watch.dots.sums));
    cg->slices_held = kk_slices(n);
  }
  return kk_fill_bytes(cg->ctx, 0, 1, sizeof(*cg->scalars), cg->scalars);
}

static kk_status run(kk_cg *cg, bool vectors_given, kk_cg_pass pass)
{
  KK_REQUIRE(cg->ctx, vectors_given || !cg->n, "a vector is NULL");
  pass.n       = pass.summed ? kk_slices(cg->n) : cg->n;
  pass.scalars = cg->scalars;
  if (kk_cg_forms_scalars(pass.kind)) {
    cg->latest = cg->latest == 0;
    pass.copy  = &cg->copies[cg->latest];
  }
  return KK_OPS(cg->ctx, kk_cg_ops)->run(cg, &pass);
}

kk_status kk_cg_watch(kk_cg *cg, const kk_scalar *operand, const kk_scalar *result, bool square)
{
  KK_REQUIRE(cg->ctx, (operand && result) || !cg->n, "a vector is NULL");
  kk_scalar *sums = cg->watch.dots.sums;
  if (!cg->n) return KK_SUCCESS;
  cg->watch      = (kk_watch){result, cg->n, {operand, sums, square ? sums + cg->slices_held : NULL}, false};
  cg->ctx->watch = &cg->watch;
  return KK_SUCCESS;
}

void kk_cg_unwatch(kk_cg *cg)
{
  cg->ctx->watch = NULL;
}

/* Runs PROJECT or CURVE, on what the watch has formed of these vectors if it can. */
static kk_status reduce(kk_cg *cg, const kk_scalar *operand, const kk_scalar *result, kk_cg_pass pass)
{
  const kk_slice_dots dots = cg->watch.dots;
  if (cg->watch.formed && dots.v == operand && cg->watch.y == result)
    pass = (kk_cg_pass){
        .kind = pass.kind, .summed = true, .in = dots.sums, .in2 = dots.squares ? dots.squares : dots.sums};
  cg->watch.formed = false;
  return run(cg, operand && result, pass);
}

kk_status kk_cg_project(kk_cg *cg, const kk_scalar *r, const kk_scalar *z)
{
  return reduce(cg, r, z, (kk_cg_pass){.kind = KK_CG_PROJECT, .in = z, .in2 = r});
}

kk_status kk_cg_direct(kk_cg *cg, const kk_scalar *z, kk_scalar *p, kk_scalar *x)
{
  KK_REQUIRE(cg->ctx, (z && p && x) || !cg->n, "a vector is NULL");
  const kk_cg_pass pass  = {.kind = KK_CG_DIRECT, .in = z, .out = p, .x = cg->lags ? x : NULL};
  const bool       first = cg->first;
  cg->first = cg->lags = false;
  return first ? kk_copy(cg->ctx, z, cg->n, sizeof(*p), p) : run(cg, true, pass);
}

kk_status kk_cg_curve(kk_cg *cg, const kk_scalar *p, const kk_scalar *w)
{
  return reduce(cg, p, w, (kk_cg_pass){.kind = KK_CG_CURVE, .in = p, .in2 = w});
}

kk_status kk_cg_step(kk_cg *cg, const kk_scalar *w, kk_scalar *r)
{
  KK_TRY(run(cg, w && r, (kk_cg_pass){.kind = KK_CG_STEP, .in = w, .out = r}));
  cg->lags = true;
  return KK_SUCCESS;
}

kk_status kk_cg_settle(kk_cg *cg, const kk_scalar *p, kk_scalar *x)
{
  if (cg->lags) KK_TRY(run(cg, p && x, (kk_cg_pass){.kind = KK_CG_SETTLE, .in = p, .x = x}));
  cg->lags = false;
  return KK_SUCCESS;
}

kk_status kk_cg_mark(kk_cg *cg)
{
  cg->marked = cg->latest;
  return KK_OPS(cg->ctx, kk_cg_ops)->mark(cg);
}

kk_status kk_cg_read(kk_cg *cg, kk_cg_scalars *scalars)
{
  KK_REQUIRE(cg->ctx, scalars, "scalars is NULL");
  KK_REQUIRE(cg->ctx, cg->marked >= 0, "no pass has formed scalars before a mark");
  KK_TRY(KK_OPS(cg->ctx, kk_cg_ops)->wait(cg));
  *scalars = cg->copies[cg->marked];
  return KK_SUCCESS;
}

kk_status kk_cg_write(kk_cg *cg, const kk_cg_scalars *scalars)
{
  KK_REQUIRE(cg->ctx, scalars, "scalars is NULL");
  KK_TRY(kk_copy(cg->ctx, scalars, 1, sizeof(*scalars), cg->scalars));
  cg->latest             = cg->latest == 1;
  cg->copies[cg->latest] = *scalars;
  return KK_SUCCESS;
}
