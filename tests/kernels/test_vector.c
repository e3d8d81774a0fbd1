/* Vector updates and reductions against plain loops, at sizes beside every boundary of lanes, chunks and blocks. */
#include "harness.h"
#include <kk/vector.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 37 };
static const int64_t sizes[]  = {0, 1, 7, 16, 33, 255, 257, 513, 1024, 1025, 2049, 5000};
static const int     counts[] = {0, 1, 2, 3, 4, 5, 8, 9, 32, 33, MOST};

typedef struct {
  kk_scalar       *host[MOST];
  const kk_scalar *x[MOST];
} basis;

static basis basis_create(kk_context *ctx, int64_t n)
{
  basis b;
  for (int j = 0; j < MOST; j++) {
    b.host[j] = test_random_vector(n);
    b.x[j]    = test_upload(ctx, b.host[j], n, sizeof(kk_scalar));
  }
  return b;
}

static void basis_destroy(kk_context *ctx, basis *b)
{
  for (int j = 0; j < MOST; j++) {
    free(b->host[j]);
    kk_free(ctx, (void *)b->x[j]);
  }
}

/* With beta = 0 the result starts as NaN. If aliased, it is also the first term. */
static void check_combine(kk_context *ctx, int64_t n, basis b, int count, kk_scalar beta, bool aliased)
{
  const bool unread = kk_is_zero(beta) && !aliased;
  kk_scalar *want = unread ? test_nan_vector(n) : test_random_vector(n), *alpha = test_random_vector(count);
  kk_scalar *y = test_upload(ctx, want, n, sizeof(*y));
  if (aliased) b.host[0] = want, b.x[0] = y;
  for (int64_t i = 0; i < n; i++) {
    kk_scalar sum = unread ? kk_zero() : beta * want[i];
    for (int j = 0; j < count; j++) sum += alpha[j] * b.host[j][i];
    want[i] = sum;
  }
  CHECK_OK(kk_vector_combine(ctx, n, count, alpha, b.x, beta, y));
  CHECK_CLOSE(ctx, y, want, n, 1000 * KK_EPSILON);
  kk_free(ctx, y);
  free(want);
  free(alpha);
}

static void check_dots(kk_context *ctx, int64_t n, const basis *b, int count, bool conjugate)
{
  kk_scalar *dots = test_nan_vector(count);
  CHECK_OK(kk_vector_dots(ctx, n, b->x[1], count, b->x, conjugate, dots));
  for (int j = 0; j < count; j++) {
    long double _Complex want = 0;
    for (int64_t i = 0; i < n; i++) want += b->host[1][i] * kk_conj_if(conjugate, b->host[j][i]);
    CHECK(kk_abs(dots[j] - (kk_scalar)want) <= 8 * KK_EPSILON * (kk_real)n, "dot %d of %d is wrong at n = %lld", j,
          count, (long long)n);
  }
  free(dots);
}

static void check_pointwise(kk_context *ctx, int64_t n, const basis *b)
{
  kk_scalar *want = test_nan_vector(n), *w = test_upload(ctx, want, n, sizeof(*w));
  kk_real    norm = -1;
  CHECK_OK(kk_vector_multiply(ctx, n, b->x[0], b->x[1], w));
  CHECK_OK(kk_vector_multiply(ctx, n, w, w, w));
  CHECK_OK(kk_vector_divide(ctx, n, w, b->x[1], w));
  for (int64_t i = 0; i < n; i++) want[i] = b->host[0][i] * b->host[0][i] * b->host[1][i];
  CHECK_CLOSE(ctx, w, want, n, 20 * KK_EPSILON);

  CHECK_OK(kk_vector_set(ctx, n, kk_make(-3, 4), w));
  CHECK_OK(kk_vector_norm(ctx, n, w, &norm));
  CHECK(fabs(norm - (KK_COMPLEX ? 5 : 3) * sqrt((double)n)) <= KK_EPSILON * norm, "the norm is %g", (double)norm);

  CHECK_OK(kk_vector_set(ctx, n, kk_zero(), w));
  CHECK_OK(kk_vector_divide(ctx, n, b->x[0], w, w));
  CHECK_OK(kk_vector_norm(ctx, n, w, &norm));
  CHECK(norm == 0, "a division by zero did not give zero");
  kk_free(ctx, w);
  free(want);
}

static void matches_plain_loops(kk_context *ctx)
{
  for (size_t s = 0; s < sizeof(sizes) / sizeof(*sizes); s++) {
    basis b = basis_create(ctx, sizes[s]);
    for (size_t c = 0; c < sizeof(counts) / sizeof(*counts); c++) {
      for (int k = 0; k < 4; k++) check_combine(ctx, sizes[s], b, counts[c], k & 1 ? test_random_scalar() : 0, k & 2);
      for (int k = 0; k < 2; k++) check_dots(ctx, sizes[s], &b, counts[c], k);
    }
    check_pointwise(ctx, sizes[s], &b);
    basis_destroy(ctx, &b);
  }
}

/* The size is past the largest grid of a reduction. */
static void sums_as_one_thread_does(kk_context *ctx)
{
  enum { N = 1100003 };
  kk_scalar       *host = test_random_vector(N), *x = test_upload(ctx, host, N, sizeof(*x)), got = 0, want = 0;
  const kk_scalar *on_host = host, *on_ctx = x;
  kk_context      *serial = NULL;
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &serial));
  CHECK_OK(kk_context_set_isa(serial, kk_context_isa(ctx)));
  CHECK_OK(kk_vector_dots(serial, N, host, 1, &on_host, true, &want));
  CHECK_OK(kk_vector_dots(ctx, N, x, 1, &on_ctx, true, &got));
  const kk_real tolerance = kk_context_backend(ctx) == KK_BACKEND_CUDA ? 100 * KK_EPSILON : 0;
  CHECK(kk_abs(got - want) <= tolerance * kk_abs(want), "the sum depends on the threads");
  kk_context_destroy(serial);
  kk_free(ctx, x);
  free(host);
}

static void refuses_bad_arguments(kk_context *ctx)
{
  basis     b        = basis_create(ctx, 3);
  kk_scalar alpha[5] = {0}, *y = (kk_scalar *)b.x[4];
  CHECK(kk_vector_set(ctx, -1, 0, y) == KK_ERROR_ARGUMENT, "a negative size was accepted");
  CHECK(kk_vector_multiply(ctx, 3, y, NULL, y) == KK_ERROR_ARGUMENT, "a NULL vector was accepted");
  CHECK(kk_vector_dots(ctx, 3, y, 2, NULL, true, alpha) == KK_ERROR_ARGUMENT, "a NULL array was accepted");
  CHECK(kk_vector_combine(ctx, 3, 5, alpha, b.x, 1, y) == KK_ERROR_ARGUMENT, "a late overlap was accepted");
  CHECK(strstr(kk_context_error(ctx), "vector 4"), "the message does not name the vector");
  basis_destroy(ctx, &b);
}

int main(void)
{
  test_on_every_context(matches_plain_loops);
  test_on_every_context(sums_as_one_thread_does);
  test_on_every_context(refuses_bad_arguments);
  return 0;
}
