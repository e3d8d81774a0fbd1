/* The passes of conjugate gradients against the textbook iteration, on a diagonal matrix and preconditioner. */
#include "patterns.h"
#include <kk/cg.h>
#include <kk/gs.h>
#include <kk/sparse.h>
#include <kk/vector.h>
#include <stdlib.h>

enum { A, B, X, R, Z, P, VECTORS };

static kk_scalar dot(int64_t n, const kk_scalar *x, const kk_scalar *y)
{
  long double _Complex sum = 0;
  for (int64_t i = 0; i < n; i++) sum += x[i] * kk_conj(y[i]);
  return (kk_scalar)sum;
}

/* One iteration on the host, given the previous rho. */
static kk_scalar textbook(int64_t n, kk_scalar *v[VECTORS], kk_scalar rho_old)
{
  for (int64_t i = 0; i < n; i++) v[Z][i] = v[B][i] * v[R][i];
  const kk_scalar rho = dot(n, v[Z], v[R]);
  for (int64_t i = 0; i < n; i++) {
    v[P][i] = rho_old == 0 ? v[Z][i] : v[Z][i] + rho / rho_old * v[P][i];
    v[Z][i] = v[A][i] * v[P][i];
  }
  const kk_scalar curvature = dot(n, v[P], v[Z]);
  for (int64_t i = 0; i < n; i++) {
    v[X][i] += rho / curvature * v[P][i];
    v[R][i] -= rho / curvature * v[Z][i];
  }
  return rho;
}

static kk_cg_scalars iterate(kk_context *ctx, kk_cg *cg, int64_t n, kk_scalar *v[VECTORS])
{
  kk_cg_scalars scalars;
  CHECK_OK(kk_vector_multiply(ctx, n, v[B], v[R], v[Z]));
  CHECK_OK(kk_cg_project(cg, v[R], v[Z]));
  CHECK_OK(kk_cg_direct(cg, v[Z], v[P], v[X]));
  CHECK_OK(kk_vector_multiply(ctx, n, v[A], v[P], v[Z]));
  CHECK_OK(kk_cg_curve(cg, v[P], v[Z]));
  CHECK_OK(kk_cg_step(cg, v[Z], v[R]));
  CHECK_OK(kk_cg_mark(cg));
  CHECK_OK(kk_cg_read(cg, &scalars));
  return scalars;
}

/* After three good iterations, the matrix or the preconditioner turns to a value that must stop the method. */
static void check(kk_context *ctx, kk_cg *cg, int64_t n, int spoiled, kk_scalar value)
{
  const kk_real tolerance = 1000 * KK_EPSILON;
  kk_scalar    *host[VECTORS], *v[VECTORS], rho = 0;
  for (int k = 0; k < VECTORS; k++) {
    host[k] = k < Z ? test_random_vector(n) : test_nan_vector(n);
    for (int64_t i = 0; i < n && k <= B; i++) host[k][i] = (kk_real)1.1 + kk_re(host[k][i]);
    v[k] = test_upload(ctx, host[k], n, sizeof(kk_scalar));
  }
  CHECK_OK(kk_cg_start(cg, n));
  for (int iteration = 0; iteration < 3; iteration++) {
    const kk_cg_scalars s = iterate(ctx, cg, n, v);
    rho                   = textbook(n, host, rho);
    CHECK(kk_abs(s.rho - rho) <= tolerance * kk_abs(rho), "rho is wrong at n = %lld", (long long)n);
    CHECK(kk_abs(s.square - dot(n, host[R], host[R])) <= tolerance * kk_abs(s.square), "the norm is wrong");
    if (iteration == 1) CHECK_OK(kk_cg_settle(cg, v[P], v[X]));
  }
  CHECK_OK(kk_vector_set(ctx, n, value, v[spoiled]));
  CHECK(kk_is_zero(iterate(ctx, cg, n, v).step), "a step followed a breakdown");
  CHECK_OK(kk_cg_settle(cg, v[P], v[X]));
  CHECK_CLOSE(ctx, v[X], host[X], n, tolerance);
  CHECK_CLOSE(ctx, v[R], host[R], n, tolerance);
  for (int k = 0; k < VECTORS; k++) {
    kk_free(ctx, v[k]);
    free(host[k]);
  }
}

static void follows_the_textbook(kk_context *ctx)
{
  const int64_t sizes[] = {0, 17, 1024, 1025, 7001};
  kk_cg        *cg      = NULL;
  CHECK_OK(kk_cg_create(ctx, &cg));
  for (size_t s = 0; s < sizeof(sizes) / sizeof(*sizes); s++) {
    check(ctx, cg, sizes[s], A, -1);
    check(ctx, cg, sizes[s], A, 0);
    check(ctx, cg, sizes[s], A, NAN);
    check(ctx, cg, sizes[s], B, KK_COMPLEX ? 0 : -1);
    check(ctx, cg, sizes[s], B, INFINITY);
  }
  if (kk_context_backend(ctx) == KK_BACKEND_CUDA) check(ctx, cg, 1200001, A, -1); /* past the largest grid */
  kk_cg_destroy(cg);
}

/* Runs z = M r or w = A p under a watch, and then spoils the result, so that only the kernel can have formed the sums. */
static void check_watched(kk_context *ctx, kk_cg *cg, int64_t n, kk_matrix *matrix, kk_gs *gs)
{
  kk_scalar *host = test_random_vector(n), *in = test_upload(ctx, host, n, sizeof(*in));
  kk_scalar *out = test_upload(ctx, host, n, sizeof(*in));
  CHECK_OK(kk_cg_watch(cg, in, out, gs != NULL));
  if (gs) CHECK_OK(kk_gs_apply(gs, KK_NO_TRANSPOSE, KK_SYMMETRIC, in, false, out));
  else CHECK_OK(kk_matrix_multiply(matrix, KK_NO_TRANSPOSE, 1, in, NULL, out));
  kk_cg_unwatch(cg);
  kk_scalar    *result = test_download(ctx, out, n, sizeof(*out));
  kk_cg_scalars s;
  CHECK_OK(kk_vector_set(ctx, n, NAN, out));
  CHECK_OK((gs ? kk_cg_project : kk_cg_curve)(cg, in, out));
  CHECK_OK(kk_cg_mark(cg));
  CHECK_OK(kk_cg_read(cg, &s));
  const kk_scalar square = dot(n, result, result);
  const kk_scalar error  = gs ? s.rho - dot(n, result, host) : s.curvature - dot(n, host, result);
  CHECK(kk_abs(error) <= 100 * KK_EPSILON * kk_abs(square + dot(n, host, host)), "a sum is wrong at n = %lld",
        (long long)n);
  CHECK(!gs || kk_abs(s.square - square) <= 100 * KK_EPSILON * kk_abs(square), "the square is wrong");
  kk_free(ctx, in), kk_free(ctx, out);
  free(host), free(result);
}

static void takes_sums_from_sweeps(kk_context *ctx)
{
  kk_cg *cg = NULL;
  CHECK_OK(kk_cg_create(ctx, &cg));
  for (int trial = 0; trial < 3 * PATTERNS; trial++) {
    const kk_int n    = trial == 1 ? 40001 : 1 + (kk_int)test_random_below(trial % 2 ? 70 : 3000);
    kk_csr       host = test_pattern_csr((test_pattern)(trial % PATTERNS), n, n, true), a = test_upload_csr(ctx, &host);
    kk_gs_options options = kk_gs_defaults();
    kk_matrix    *matrix  = NULL;
    kk_gs        *gs      = NULL;
    options.inner_sweeps  = trial % 4;
    CHECK_OK(kk_matrix_create(ctx, &a, &matrix));
    kk_matrix_set_pack_after(matrix, 0);
    CHECK_OK(kk_gs_create(ctx, &options, &gs));
    CHECK_OK(kk_gs_setup(gs, &a, NULL, false));
    CHECK_OK(kk_cg_start(cg, n));
    check_watched(ctx, cg, n, NULL, gs);
    check_watched(ctx, cg, n, matrix, NULL);
    kk_gs_destroy(gs);
    kk_matrix_destroy(matrix);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
  kk_cg_destroy(cg);
}

static void survives_failed_allocations(kk_context *ctx)
{
  kk_cg *cg = NULL;
  for (int64_t allowed = 0; !cg; allowed++) {
    ctx->host->allocations_left = allowed;
    const kk_status status      = kk_cg_create(ctx, &cg);
    CHECK(status == (cg ? KK_SUCCESS : KK_ERROR_MEMORY), "the status is %d", (int)status);
  }
  kk_cg_scalars scalars;
  CHECK(kk_cg_read(cg, &scalars) == KK_ERROR_ARGUMENT, "scalars were read before any were formed");
  kk_cg_destroy(cg);
}

int main(void)
{
  test_on_every_context(follows_the_textbook);
  test_on_every_context(takes_sums_from_sweeps);
  test_on_every_context(survives_failed_allocations);
  return 0;
}
