#include "dense_cases.h"
#include "cpu/blas.h"
#include <stdlib.h>
#include <string.h>

kk_dense_batch dense_shape(kk_dense_task task, int flags, kk_int order, kk_int vectors, int64_t count)
{
  const kk_uplo   uplo = (kk_uplo)(flags % 2);
  const kk_diag   diag = (kk_diag)(flags / 2 % 2);
  const kk_side   side = (kk_side)(flags / 4 % 2);
  const kk_int    m = side == KK_LEFT ? order : vectors, n = side == KK_LEFT ? vectors : order;
  const kk_int    lda = order + (kk_int)test_random_below(3), ldb = m + (kk_int)test_random_below(3);
  const kk_scalar alpha    = test_random_below(3) ? test_random_scalar() + kk_make(2, 0) : kk_one();
  const int64_t   stride_a = (int64_t)lda * order + test_random_below(3);
  if (task == KK_TRTRI)
    return (kk_dense_batch){
        kk_dense_describe_trtri(uplo, diag, order, NULL, lda), stride_a, stride_a, count, NULL, NULL};
  return (kk_dense_batch){
      kk_dense_describe(task, side, uplo, (kk_op)(flags / 8), diag, m, n, alpha, NULL, lda, NULL, ldb),
      test_random_below(8) ? stride_a : 0,
      (int64_t)ldb * n + test_random_below(3),
      count,
      NULL,
      NULL};
}

static bool in_triangle(const kk_dense_problem *p, kk_int i, kk_int j)
{
  return i == j ? p->diag == KK_NON_UNIT : (i > j) == (p->uplo == KK_LOWER);
}

/* The triangle is diagonally dominant, so that the tolerance needs no condition number. */
static void fill_triangle(const kk_dense_problem *p, bool singular, kk_scalar *a)
{
  const kk_int order = kk_dense_order(p);
  if (kk_is_zero(p->alpha)) return;
  for (kk_int j = 0; j < order; j++)
    for (kk_int i = 0; i < order; i++)
      if (in_triangle(p, i, j))
        a[i + j * p->lda] = i == j ? test_random_scalar() + kk_make(3, 0) : 1 / (kk_real)order * test_random_scalar();
  for (int zeros = 0; singular && order && zeros < 2; zeros++) a[test_random_below(order) * (p->lda + 1)] = kk_zero();
}

/* The result in place of p.b, and the status. An inverse is BLAS's solve with the identity. */
static int reference(kk_dense_problem p)
{
  const kk_int order = p.side == KK_LEFT ? p.m : p.n;
  if (!p.m || !p.n) return 0;
  for (int i = 0; i < order && p.task != KK_TRMM && p.diag == KK_NON_UNIT; i++)
    if (kk_is_zero(p.a[i * (p.lda + 1)])) return i + 1;
  if (p.task != KK_TRTRI) {
    kk_blas_call(&p);
    return 0;
  }
  kk_scalar *result = p.b, *inverse = test_calloc((int64_t)p.ldb * order, sizeof(kk_scalar));
  for (kk_int i = 0; i < order; i++) inverse[i * (p.ldb + 1)] = kk_one();
  p.task = KK_TRSM, p.b = inverse;
  kk_blas_call(&p);
  for (kk_int j = 0; j < order; j++)
    for (kk_int i = 0; i < order; i++)
      if (in_triangle(&p, i, j)) result[i + j * p.ldb] = inverse[i + j * p.ldb];
  free(inverse);
  return 0;
}

static void compare(const kk_dense_batch *batch, const kk_scalar *got, const kk_scalar *want, int64_t length)
{
  const kk_dense_problem *p         = &batch->first;
  const kk_real           tolerance = 40 * KK_EPSILON * KK_MATH(sqrt)((kk_real)kk_dense_order(p) + 8);
  for (int64_t e = 0; e < length; e++) {
    const kk_scalar error = got[e] - want[e];
    CHECK(isnan(kk_re(want[e])) ? isnan(kk_re(got[e]))
                                : KK_MATH(fabs)(kk_re(error)) + KK_MATH(fabs)(kk_im(error)) <= tolerance,
          "task %d, side %d, uplo %d, op %d, diag %d, m %d, n %d, ldb %d, count %d: entry %lld is %g, not %g", p->task,
          p->side, p->uplo, p->op, p->diag, (int)p->m, (int)p->n, (int)p->ldb, (int)batch->count, (long long)e,
          (double)kk_re(got[e]), (double)kk_re(want[e]));
  }
}

/* Host arrays for a shape. What BLAS does not touch is NaN; but around results it is partly a number, which a stray
   store of NaN would change. */
static void fill(kk_dense_batch *host, bool singular, int64_t length_a, int64_t length_b)
{
  kk_dense_problem *p = &host->first;
  kk_scalar        *a = test_nan_vector(length_a);
  p->a                = a;
  p->b                = test_random_vector(length_b);
  for (int64_t k = 0; k < host->count; k++) {
    if (!k || host->stride_a) fill_triangle(p, singular && test_random_below(2), a + k * host->stride_a);
    if (kk_is_zero(p->alpha) && p->m && p->n) p->b[k * host->stride_b] = kk_make(NAN, NAN);
  }
  for (int64_t e = 0; p->task == KK_TRTRI && e < length_b; e++)
    if (!isnan(kk_re(a[e])) || e % 3) p->b[e] = a[e];
}

void dense_check(kk_context *ctx, dense_form *form, kk_dense_batch shape, bool singular)
{
  const kk_dense_problem *p        = &shape.first;
  const int64_t           length_a = (shape.count - 1) * shape.stride_a + (int64_t)p->lda * kk_dense_order(p);
  const int64_t           length_b = (shape.count - 1) * shape.stride_b + (int64_t)p->ldb * p->n;
  kk_dense_batch          host = shape, batch = shape;
  fill(&host, singular, length_a, length_b);

  /* One allocation holds B, A and the statuses. */
  kk_scalar *memory = NULL;
  CHECK_OK(kk_alloc(ctx, length_a + length_b + shape.count, sizeof(kk_scalar), &memory));
  CHECK_OK(kk_copy(ctx, host.first.b, length_b, sizeof(kk_scalar), memory));
  CHECK_OK(kk_copy(ctx, host.first.a, length_a, sizeof(kk_scalar), memory + length_b));
  batch.first.b = memory;
  batch.first.a = p->task == KK_TRTRI ? memory : memory + length_b;
  batch.info    = p->task != KK_TRMM && test_random_below(2) ? (int *)(memory + length_a + length_b) : NULL;
  if (batch.info) CHECK_OK(kk_fill_bytes(ctx, 1, shape.count, sizeof(int), batch.info));
  const kk_status status = form(ctx, &batch);

  kk_scalar *got  = test_download(ctx, memory, length_b, sizeof(kk_scalar));
  int       *info = test_download(ctx, batch.info, batch.info ? shape.count : 0, sizeof(int));
  bool       any  = false;
  for (int64_t k = 0; k < shape.count; k++) {
    const int want = reference(kk_dense_member(&host, k));
    CHECK(!batch.info || info[k] == want, "problem %lld has status %d, not %d", (long long)k, info[k], want);
    any = any || want;
  }
  CHECK(status == (any && !batch.info ? KK_ERROR_ZERO_PIVOT : KK_SUCCESS), "the status is %d", (int)status);
  compare(&shape, got, host.first.b, length_b);
  kk_free(ctx, memory);
  free(info), free(got), free(host.first.b), free((void *)host.first.a);
}

void dense_check_all_flags(kk_context *ctx, dense_form *form)
{
  for (kk_dense_task task = KK_TRMM; task <= KK_TRTRI; task++)
    for (int flags = 0; flags < (task == KK_TRTRI ? 4 : DENSE_FLAG_SETS); flags++) {
      for (kk_int order = 0; order <= 65; order++) {
        const kk_int vectors = (kk_int)test_random_below(test_random_below(4) ? 10 : 66);
        dense_check(ctx, form, dense_shape(task, flags, order, vectors, 1 + test_random_below(order > 16 ? 2 : 12)),
                    false);
      }
      for (kk_int order = 1; order < 80; order += order + 1) {
        kk_dense_batch shape = dense_shape(task, flags, order, 1 + (kk_int)test_random_below(40), 5);
        dense_check(ctx, form, shape, true);
        shape.first.alpha = kk_zero();
        if (task != KK_TRTRI && order % 5) dense_check(ctx, form, shape, false);
      }
    }
}
