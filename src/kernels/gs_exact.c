/* Classical SOR through sparse triangular solves. With E = D / omega, a half-sweep is (E + T)^-1, and a symmetric sweep
   is (2 - omega) (E + U)^-1 E (E + L)^-1. */
#include "gs_methods.h"
#include <kk/triangular.h>
#include <kk/vector.h>
#include <stdio.h>

typedef struct {
  kk_sptrsv *triangle[2]; /* owned; by kk_uplo */
} triangles;

static kk_status update(kk_gs *gs)
{
  gs->split.unpacked = true;
  KK_TRY(kk_gs_update_split(gs, &gs->a));
  if (!gs->own) KK_TRY(kk_new(gs->ctx, sizeof(triangles), &gs->own));
  for (kk_uplo uplo = KK_LOWER; uplo <= KK_UPPER; uplo++) {
    kk_sptrsv **triangle = &((triangles *)gs->own)->triangle[uplo];
    if (!*triangle) KK_TRY(kk_sptrsv_create(gs->ctx, &gs->a, uplo, KK_NON_UNIT, triangle));
    KK_TRY(kk_sptrsv_set_relaxed_values(*triangle, &gs->a, NULL, gs->options.omega));
    const kk_triangular_info info = kk_sptrsv_describe(*triangle);
    gs->info.bytes += info.bytes;
    (void)snprintf(gs->info.form, sizeof(gs->info.form), "%s", info.form);
  }
  gs->work_length = gs->a.rows;
  return KK_SUCCESS;
}

static kk_status apply(kk_gs *gs, const kk_gs_request *request)
{
  kk_sptrsv *const *triangle = ((const triangles *)gs->own)->triangle;
  const kk_int      n = gs->a.rows, columns = request->columns;
  const kk_real     omega = gs->options.omega;
  const kk_scalar  *b = request->b, one = kk_one();
  int64_t           ldb = request->ldb;
  if (request->direction == KK_SYMMETRIC) {
    KK_TRY(kk_sptrsv_solve_block(triangle[KK_LOWER], KK_NO_TRANSPOSE, columns, b, ldb, gs->work, n));
    for (kk_scalar *y = gs->work; y < gs->work + (int64_t)columns * n; y += n) {
      KK_TRY(kk_vector_divide(gs->ctx, n, y, gs->split.inverse, y));
      if (omega != 1) KK_TRY(kk_vector_combine(gs->ctx, n, 0, NULL, NULL, kk_make((2 - omega) / omega, 0), y));
    }
    b   = gs->work;
    ldb = n;
  }
  kk_sptrsv *last = triangle[request->direction == KK_FORWARD ? KK_LOWER : KK_UPPER];
  if (!request->add) return kk_sptrsv_solve_block(last, KK_NO_TRANSPOSE, columns, b, ldb, request->x, request->ldx);
  KK_TRY(kk_sptrsv_solve_block(last, KK_NO_TRANSPOSE, columns, b, ldb, gs->work, n));
  for (int64_t c = 0; c < columns; c++) {
    const kk_scalar *z = gs->work + c * n;
    KK_TRY(kk_vector_combine(gs->ctx, n, 1, &one, &z, one, request->x + c * request->ldx));
  }
  return KK_SUCCESS;
}

static void clear(kk_gs *gs)
{
  triangles *own = gs->own;
  kk_split_clear(gs->ctx, &gs->split);
  for (int k = 0; own && k < 2; k++) kk_sptrsv_destroy(own->triangle[k]);
  kk_free(gs->ctx->host, own);
  gs->own = NULL;
}

const kk_gs_ops kk_gs_exact = {update, apply, clear};
