/* The kernel library without PETSc: explicit steps of the heat equation on a ring, on the GPU if there is one. The code
   is the same for every back end and scalar type.

     cc kernels.c $(pkg-config --cflags --libs petsckk-kernels) */
#include <kk/sparse.h>
#include <kk/vector.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 20000, WAVES = 500, STEPS = 100 };

static kk_context *ctx;

static void check(kk_status status)
{
  if (status == KK_SUCCESS) return;
  fprintf(stderr, "%s\n", ctx ? kk_context_error(ctx) : kk_status_string(status));
  exit(1);
}

/* Kernels take arrays in the context's memory, which on CUDA is the device's. */
static void *upload(const void *host, int64_t count, size_t size)
{
  void *copy;

  check(kk_alloc(ctx, count, size, &copy));
  check(kk_copy(ctx, host, count, size, copy));
  return copy;
}

int main(void)
{
  static kk_int    row_start[N + 1], col[3 * N];
  static kk_scalar val[3 * N], wave[N];
  const double     angle = 2 * acos(-1.0) * WAVES / N;
  kk_matrix       *matrix;
  kk_real          before, after;

  /* A is the second difference on the ring, and the wave is one of its eigenvectors. */
  for (kk_int i = 0; i < N; i++) {
    for (kk_int k = 0; k < 3; k++) {
      col[3 * i + k] = (i + k - 1 + N) % N;
      val[3 * i + k] = kk_make(k == 1 ? 2 : -1, 0);
    }
    row_start[i + 1] = 3 * (i + 1);
    wave[i]          = kk_make((kk_real)sin(angle * (double)i), 0);
  }

  if (kk_context_create(KK_BACKEND_CUDA, 0, &ctx) != KK_SUCCESS)
    check(kk_context_create(KK_OPENMP ? KK_BACKEND_OPENMP : KK_BACKEND_SERIAL, 0, &ctx));
  void        *arrays[] = {upload(row_start, N + 1, sizeof *row_start), upload(col, 3 * N, sizeof *col),
                           upload(val, 3 * N, sizeof *val), upload(wave, N, sizeof *wave), upload(wave, N, sizeof *wave)};
  const kk_csr a   = {.rows = N, .cols = N, .nnz = 3 * N, .row_start = arrays[0], .col = arrays[1], .val = arrays[2]};
  kk_scalar   *u[] = {arrays[3], arrays[4]};
  check(kk_matrix_create(ctx, &a, &matrix));

  /* Each step, u - A u / 4, is one pass. The matrix packs itself once that will pay. */
  check(kk_vector_norm(ctx, N, u[0], &before));
  for (int step = 0; step < STEPS; step++)
    check(kk_matrix_multiply(matrix, KK_NO_TRANSPOSE, (kk_real)-0.25, u[step % 2], u[step % 2], u[1 - step % 2]));
  check(kk_vector_norm(ctx, N, u[STEPS % 2], &after));

  const double decay = (double)(after / before), exact = pow(cos(angle / 2), 2 * STEPS);
  printf("The wave decayed to %.6f; in theory, %.6f. Storage: %s.\n", decay, exact, kk_matrix_describe(matrix).form);

  kk_matrix_destroy(matrix);
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) kk_free(ctx, arrays[k]);
  kk_context_destroy(ctx);
  return !(fabs(decay - exact) < 10 * STEPS * KK_EPSILON);
}
