/* The spectral radius of D^-1 A, from a few steps of the Arnoldi process on the similar matrix R^-1 A D^-1 R with
   R = |D|^(1/2), which is Hermitian when A is. */
#include "pass.h"
#include "split.h"
#include <kk/vector.h>
#include <string.h>

enum { STEPS = 10, VECTORS = STEPS + 5 };
typedef kk_scalar hessenberg[STEPS][STEPS]; /* by columns */

/* Gelfand's formula, the limit of |H^k|^(1/k), with k = 2^12 reached by squaring. */
static kk_real spectral_radius(hessenberg h, int n)
{
  kk_real radius = 1, power = 1;
  for (int squarings = 0; squarings <= 12; squarings++, power /= 2) {
    hessenberg square = {{0}};
    kk_real    size   = 0;
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) size = KK_MATH(fmax)(size, kk_abs(h[j][i]));
    if (!(size > 0)) return 0;
    radius *= KK_MATH(pow)(size, power);
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) h[j][i] = 1 / size * h[j][i];
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++) square[j][i] = kk_fma(h[k][i], h[j][k], square[j][i]);
    memcpy(h, square, sizeof(square));
  }
  return radius;
}

/* w = c R^-1 A D^-1 R v, with the work vectors u and x. */
static kk_status multiply(kk_context *ctx, const kk_split *split, const kk_pass_job *job, kk_real c, const kk_scalar *v,
                          kk_scalar *u, kk_scalar *x, kk_scalar *w)
{
  const kk_int n = split->rows;
  if (split->root) {
    const kk_sweep sweep = {.a = {&split->mirrored}, .alpha = c, .x = v, .y = w, .last = n};
    return kk_sweep_run(ctx, &sweep, 1);
  }
  kk_sweep sweeps[3] = {{.term = {{c, v, 0}}, .scale = job->weights.root, .y = u, .last = n}};
  int      count     = 1;
  if (split->block > 1) sweeps[count++] = (kk_sweep){.a = {&split->blocks}, .alpha = 1, .x = u, .y = x, .last = n};
  sweeps[count++] = (kk_sweep){.a     = {&split->part[KK_LOWER], &split->part[KK_UPPER]},
                               .alpha = 1,
                               .x     = split->block > 1 ? x : u,
                               .term  = {{1, u, 0}},
                               .scale = job->weights.inverse_root,
                               .y     = w,
                               .last  = n};
  return kk_sweep_run(ctx, sweeps, count);
}

/* The basis is not normalised; norm[j] has the length of vector j, which stays near 1. */
static kk_status arnoldi(kk_context *ctx, const kk_split *split, kk_scalar *work, kk_real *radius)
{
  const int64_t n = split->rows;
  kk_scalar    *basis[STEPS + 1], *rest = work + (STEPS + 1) * n, dots[STEPS];
  for (int j = 0; j <= STEPS; j++) basis[j] = work + j * n;
  const kk_scalar *const *vectors = (const kk_scalar *const *)basis;
  const kk_pass_job       job     = {.weights = {split->inverse, split->block, rest, rest + n, basis[0]}};
  hessenberg              h       = {{0}};
  kk_real                 norm[STEPS + 1];
  KK_TRY(kk_pass_run(ctx, KK_PASS_WEIGHTS, &job, n, NULL));
  KK_TRY(kk_vector_norm(ctx, n, basis[0], &norm[0]));

  int steps = 0;
  while (steps < kk_min(STEPS, n)) {
    const int j = steps++;
    KK_TRY(multiply(ctx, split, &job, 1 / norm[j], basis[j], rest + 2 * n, rest + 3 * n, basis[j + 1]));
    KK_TRY(kk_vector_dots(ctx, n, basis[j + 1], j + 1, vectors, true, dots));
    for (int i = 0; i <= j; i++) {
      h[j][i] = 1 / norm[i] * dots[i];
      dots[i] = -1 / norm[i] * h[j][i];
    }
    if (steps == STEPS) break;
    KK_TRY(kk_vector_combine(ctx, n, j + 1, dots, vectors, kk_one(), basis[j + 1]));
    KK_TRY(kk_vector_norm(ctx, n, basis[j + 1], &norm[j + 1]));
    if (!(norm[j + 1] > KK_MATH(sqrt)(KK_EPSILON)) || isinf(norm[j + 1])) break;
    h[j][j + 1] = kk_make(norm[j + 1], 0);
  }
  *radius = spectral_radius(h, steps);
  return KK_SUCCESS;
}

kk_status kk_split_spectral_radius(kk_context *ctx, const kk_split *split, kk_real *radius)
{
  kk_scalar *work = NULL;
  KK_TRY(kk_alloc(ctx, (int64_t)VECTORS * split->rows, sizeof(*work), &work));
  const kk_status status = arnoldi(ctx, split, work, radius);
  kk_free(ctx, work);
  return status;
}
