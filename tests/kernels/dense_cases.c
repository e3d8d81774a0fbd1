#include "dense_cases.h"
#include "cpu/blas.h"
#include <stdlib.h>
#include <string.h>

enum { ORDERS = 66, UNSET = -99 };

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

static int64_t length_of_a(const kk_dense_batch *shape)
{
  return (shape->count - 1) * shape->stride_a + (int64_t)shape->first.lda * kk_dense_order(&shape->first);
}

static int64_t length_of_b(const kk_dense_batch *shape)
{
  return (shape->count - 1) * shape->stride_b + (int64_t)shape->first.ldb * shape->first.n;
}

/* The shape with B, A and the statuses one after another from the given place. */
static kk_dense_batch placed(kk_dense_batch shape, kk_scalar *place)
{
  shape.first.b = place;
  shape.first.a = shape.first.task == KK_TRTRI ? place : place + length_of_b(&shape);
  shape.info    = (int *)(place + length_of_b(&shape) + length_of_a(&shape));
  return shape;
}

/* What BLAS does not touch is NaN; but around results it is partly a number, which a stray store of NaN would change. */
static void fill(const kk_dense_batch *host, bool singular)
{
  const kk_dense_problem *p        = &host->first;
  const int64_t           length_b = length_of_b(host);
  kk_scalar              *a        = p->b + length_b;
  for (int64_t e = 0; e < length_b; e++) p->b[e] = test_random_scalar();
  for (int64_t e = 0; e < length_of_a(host); e++) a[e] = kk_make(NAN, NAN);
  for (int64_t k = 0; k < host->count; k++) {
    if (!k || host->stride_a) fill_triangle(p, singular && test_random_below(2), a + k * host->stride_a);
    if (kk_is_zero(p->alpha) && p->m && p->n) p->b[k * host->stride_b] = kk_make(NAN, NAN);
    host->info[k] = UNSET;
  }
  for (int64_t e = 0; p->task == KK_TRTRI && e < length_b; e++)
    if (!isnan(kk_re(a[e])) || e % 3) p->b[e] = a[e];
}

static void verify(const kk_dense_batch *host, const kk_dense_batch *got, bool with_info, kk_status status)
{
  bool any = false;
  for (int64_t k = 0; k < host->count; k++) {
    const int want = reference(kk_dense_member(host, k));
    CHECK(!with_info || got->info[k] == want, "problem %lld has status %d, not %d", (long long)k, got->info[k], want);
    any = any || want;
  }
  CHECK(status == (any && !with_info ? KK_ERROR_ZERO_PIVOT : KK_SUCCESS), "the status is %d", (int)status);
  compare(host, got->first.b, host->first.b, length_of_b(host) + length_of_a(host));
}

/* The shapes share one allocation and one copy each way, since each wait for a shared device is slow. */
static void check_shapes(kk_context *ctx, dense_form *form, const kk_dense_batch *shapes, int count, bool singular)
{
  int64_t   start[ORDERS + 1] = {0};
  bool      with_info[ORDERS];
  kk_status status[ORDERS];
  for (int s = 0; s < count; s++)
    start[s + 1] = start[s] + length_of_b(&shapes[s]) + length_of_a(&shapes[s]) + shapes[s].count;
  kk_scalar *want = test_calloc(start[count], sizeof(*want));
  for (int s = 0; s < count; s++) {
    const kk_dense_batch host = placed(shapes[s], want + start[s]);
    fill(&host, singular);
  }
  kk_scalar *memory = test_upload(ctx, want, start[count], sizeof(*want));
  for (int s = 0; s < count; s++) {
    kk_dense_batch batch = placed(shapes[s], memory + start[s]);
    with_info[s]         = batch.first.task != KK_TRMM && test_random_below(2);
    if (!with_info[s]) batch.info = NULL;
    status[s] = form(ctx, &batch);
  }
  kk_scalar *got = test_download(ctx, memory, start[count], sizeof(*got));
  for (int s = 0; s < count; s++) {
    const kk_dense_batch host = placed(shapes[s], want + start[s]), result = placed(shapes[s], got + start[s]);
    verify(&host, &result, with_info[s], status[s]);
  }
  kk_free(ctx, memory);
  free(got), free(want);
}

void dense_check(kk_context *ctx, dense_form *form, kk_dense_batch shape, bool singular)
{
  check_shapes(ctx, form, &shape, 1, singular);
}

void dense_check_all_flags(kk_context *ctx, dense_form *form)
{
  kk_dense_batch shapes[ORDERS];
  for (kk_dense_task task = KK_TRMM; task <= KK_TRTRI; task++)
    for (int flags = 0; flags < (task == KK_TRTRI ? 4 : DENSE_FLAG_SETS); flags++) {
      for (kk_int order = 0; order < ORDERS; order++) {
        const kk_int vectors = (kk_int)test_random_below(test_random_below(4) ? 10 : ORDERS);
        shapes[order]        = dense_shape(task, flags, order, vectors, 1 + test_random_below(order > 16 ? 2 : 12));
      }
      check_shapes(ctx, form, shapes, ORDERS, false);
      int count = 0;
      for (kk_int order = 1; order < 80; order += order + 1)
        shapes[count++] = dense_shape(task, flags, order, 1 + (kk_int)test_random_below(40), 5);
      check_shapes(ctx, form, shapes, count, true);
      for (int s = 0; s < count; s++) shapes[s].first.alpha = kk_zero();
      if (task != KK_TRTRI) check_shapes(ctx, form, shapes, count, false);
    }
}
