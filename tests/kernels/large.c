/* Usage: kernels_large [ROWS]
   One lower triangular matrix through the multiply, the smoother and the triangular solve, on the CPU and on CUDA. By
   default it has more than 2^31 entries, which needs 64-bit indices and, in single precision, 60 GB on each side. All
   numbers are small integers or binary fractions, so the results are exact. */
#include "harness.h"
#include <kk/gs.h>
#include <kk/sparse.h>
#include <kk/triangular.h>
#include <stdio.h>
#include <stdlib.h>

#if KK_OPENMP
  #define ON_ALL_THREADS _Pragma("omp parallel for")
#else
  #define ON_ALL_THREADS
#endif

/* The first rows hold their diagonal alone, and the others refer to those only. So one inner sweep is exact. */
enum { FIRST = 1024, LENGTH = 128 };

static kk_int start_of(kk_int i)
{
  return i < FIRST ? i : FIRST + (i - FIRST) * LENGTH;
}

static kk_csr make_system(kk_int rows, kk_scalar *x, kk_scalar *b)
{
  kk_int    *start = test_calloc(rows + 1, sizeof(*start)), *col = test_calloc(start_of(rows), sizeof(*col));
  kk_scalar *val = test_calloc(start_of(rows), sizeof(*val));
  for (kk_int i = 0; i < rows; i++) x[i] = (kk_real)(i % 13 - 6);
  ON_ALL_THREADS
  for (kk_int i = 0; i < rows; i++) {
    start[i + 1] = start_of(i + 1);
    for (kk_int p = start_of(i), k = 0; p < start[i + 1]; p++, k++) {
      col[p] = p + 1 == start[i + 1] ? i : 8 * k + i % 7;
      val[p] = (kk_real)(col[p] == i ? 1024 : p % 5 + 1);
      b[i] += val[p] * x[col[p]];
    }
  }
  return (kk_csr){rows, rows, start_of(rows), start, col, val};
}

static void check(kk_context *ctx, const char *what, const kk_csr *a, kk_scalar *got, const kk_scalar *want)
{
  CHECK_CLOSE(ctx, got, want, a->rows, 0);
  CHECK_OK(kk_fill_bytes(ctx, 0xff, a->rows, sizeof(*got), got));
  printf("%s, %lld entries: %s is exact\n", ctx == ctx->host ? "CPU" : "CUDA", (long long)a->nnz, what);
  (void)fflush(stdout);
}

static void run(kk_context *ctx, const kk_csr *host, const kk_scalar *x, const kk_scalar *b)
{
  kk_csr     a  = ctx == ctx->host ? *host : test_upload_csr(ctx, host);
  kk_scalar *dx = test_upload(ctx, x, a.rows, sizeof(*x)), *db = test_upload(ctx, b, a.rows, sizeof(*b));
  kk_scalar *y = test_upload(ctx, x, a.rows, sizeof(*x));

  kk_matrix *matrix = NULL;
  CHECK_OK(kk_matrix_create(ctx, &a, &matrix));
  CHECK_OK(kk_matrix_multiply(matrix, KK_NO_TRANSPOSE, 1, dx, NULL, y));
  check(ctx, "the CSR multiply", &a, y, b);
  kk_matrix_set_pack_after(matrix, 0);
  CHECK_OK(kk_matrix_pack(matrix, KK_NO_TRANSPOSE));
  CHECK(kk_matrix_describe(matrix).packs == 1, "there was no room to pack");
  CHECK_OK(kk_matrix_multiply(matrix, KK_NO_TRANSPOSE, 1, dx, NULL, y));
  check(ctx, "the packed multiply", &a, y, b);
  kk_matrix_destroy(matrix);

  const kk_gs_options options = kk_gs_defaults();
  kk_gs              *gs      = NULL;
  CHECK_OK(kk_gs_create(ctx, &options, &gs));
  CHECK_OK(kk_gs_setup(gs, &a, NULL, false));
  CHECK_OK(kk_gs_apply(gs, KK_NO_TRANSPOSE, KK_SYMMETRIC, db, false, y));
  check(ctx, "two-stage Gauss-Seidel", &a, y, x);
  kk_gs_destroy(gs);

  kk_sptrsv *solver = NULL;
  CHECK_OK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_NON_UNIT, &solver));
  CHECK_OK(kk_sptrsv_set_values(solver, &a));
  CHECK_OK(kk_sptrsv_solve(solver, KK_NO_TRANSPOSE, db, y));
  check(ctx, "the triangular solve", &a, y, x);
  kk_sptrsv_destroy(solver);

  kk_free(ctx, dx), kk_free(ctx, db), kk_free(ctx, y);
  if (ctx != ctx->host) test_free_csr(ctx, &a);
}

int main(int argc, char **argv)
{
  const int64_t rows = argc > 1 ? strtoll(argv[1], NULL, 10) : 17000000;
  CHECK(rows > FIRST && rows < KK_INT_MAX / LENGTH, "%lld rows do not suit this build's indices", (long long)rows);
  kk_scalar *x = test_calloc(rows, sizeof(*x)), *b = test_calloc(rows, sizeof(*b));
  kk_csr     a = make_system((kk_int)rows, x, b);
  for (int device = 1; device >= 0; device--) {
    kk_context     *ctx    = NULL;
    const kk_status status = kk_context_create(device      ? KK_BACKEND_CUDA
                                               : KK_OPENMP ? KK_BACKEND_OPENMP
                                                           : KK_BACKEND_SERIAL,
                                               0, &ctx);
    if (device && status == KK_ERROR_UNAVAILABLE) continue;
    CHECK_OK(status);
    run(ctx, &a, x, b);
    kk_context_destroy(ctx);
  }
  test_free_csr(NULL, &a), free(x), free(b);
  return 0;
}
