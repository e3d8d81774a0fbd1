/* sptrsv and trsv. A solution is drawn at random, and the right-hand side is its product with the triangle. */
#include "ordered_large.h"
#include <kk/triangular.h>

typedef struct {
  kk_uplo uplo;
  kk_diag diag;
  kk_op   op;
  kk_real omega;
} variant;

/* b = op(D / omega + T) x */
static void multiply(const kk_csr *a, variant v, const kk_scalar *x, kk_scalar *b)
{
  for (kk_int i = 0; i < a->rows; i++) b[i] = v.diag == KK_UNIT ? (1 / v.omega) * x[i] : kk_zero();
  for (kk_int i = 0; i < a->rows; i++)
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++) {
      const kk_int j = a->col[p];
      if (j == i ? v.diag == KK_UNIT : (j > i) != (v.uplo == KK_UPPER)) continue;
      const kk_scalar value = (j == i ? 1 / v.omega : 1) * kk_conj_if(v.op == KK_CONJUGATE_TRANSPOSE, a->val[p]);
      if (v.op == KK_NO_TRANSPOSE) b[i] += kk_mul(value, x[j]);
      else b[j] += kk_mul(value, x[i]);
    }
}

/* With no solver it checks kk_trsv(). */
static void check_solve(kk_context *ctx, const kk_csr *host, const kk_csr *a, kk_sptrsv *solver, variant v)
{
  const kk_int  n = a->rows, columns = n < 200 && test_random_below(3) == 0 ? 10 : 1 + (kk_int)test_random_below(2);
  const bool    in_place = test_random_below(2);
  const int64_t ldb = n + 1, ldx = in_place ? ldb : n + 2;
  kk_scalar    *want = test_random_vector((int64_t)n * columns), *host_b = test_nan_vector(ldb * columns);
  for (kk_int c = 0; c < columns; c++) multiply(host, v, want + c * n, host_b + c * ldb);
  kk_scalar *b = test_upload(ctx, host_b, ldb * columns, sizeof(*b)),
            *x = in_place ? b : upload_nans(ctx, ldx * columns);
  if (solver) CHECK_OK(kk_sptrsv_solve_block(solver, v.op, columns, b, ldb, x, ldx));
  else CHECK_OK(kk_trsv(ctx, a, v.uplo, v.diag, v.op, columns, b, ldb, x, ldx));
  kk_scalar *got = test_download(ctx, x, ldx * columns, sizeof(*x));
  for (kk_int c = 0; c < columns; c++) {
    CHECK_CLOSE(ctx, x + c * ldx, want + c * n, n, ROUNDING);
    CHECK(isnan(kk_re(got[c * ldx + n])), "the gap after column %lld was written", (long long)c);
  }
  if (!in_place) kk_free(ctx, x);
  kk_free(ctx, b);
  free(got);
  free(want);
  free(host_b);
}

static void every_variant(kk_context *ctx)
{
  for (int s = 0; s < SHAPES; s++) {
    kk_csr host = shape_matrix(shapes[s]), a = test_upload_csr(ctx, &host);
    for (int k = 0; k < (s < SMALL_SHAPES ? 4 : 2); k++) {
      variant    v      = {(kk_uplo)(k % 2), (kk_diag)(k / 2), KK_NO_TRANSPOSE, 1};
      kk_sptrsv *solver = NULL;
      CHECK_OK(kk_sptrsv_create(ctx, &a, v.uplo, v.diag, &solver));
      for (int round = 0; round < 2; round++) {
        new_values(&host);
        CHECK_OK(kk_copy(ctx, host.val, a.nnz, sizeof(kk_scalar), (void *)a.val));
        v.omega = round ? (kk_real)0.8 : 1;
        CHECK_OK(kk_sptrsv_set_relaxed_values(solver, &a, NULL, v.omega));
        for (int op = KK_NO_TRANSPOSE; op <= KK_CONJUGATE_TRANSPOSE; op++) {
          v.op = (kk_op)op;
          check_solve(ctx, &host, &a, solver, v);
          if (!round) check_solve(ctx, &host, &a, NULL, v);
        }
      }
      const kk_triangular_info info = kk_sptrsv_describe(solver);
      CHECK(!strstr(info.form, "long rows") == (ctx == ctx->host || shapes[s].kind != HUBS), "shape %d has %s", s,
            info.form);
      kk_sptrsv_destroy(solver);
    }
    test_free_csr(ctx, &a);
    test_free_csr(NULL, &host);
  }
}

static kk_scalar *solve_both(kk_context *ctx, const kk_csr *host, const kk_scalar *b)
{
  kk_csr     a = test_upload_csr(ctx, host);
  kk_scalar *x = test_upload(ctx, b, a.rows, sizeof(*x));
  for (int uplo = KK_LOWER; uplo <= KK_UPPER; uplo++) {
    kk_sptrsv *solver = NULL;
    CHECK_OK(kk_sptrsv_create(ctx, &a, (kk_uplo)uplo, KK_NON_UNIT, &solver));
    CHECK_OK(kk_sptrsv_set_values(solver, &a));
    for (int op = KK_NO_TRANSPOSE; op <= KK_TRANSPOSE; op++) {
      CHECK_OK(kk_sptrsv_solve(solver, (kk_op)op, x, x));
      CHECK_OK(kk_trsv(ctx, &a, (kk_uplo)uplo, KK_NON_UNIT, (kk_op)op, 1, x, a.rows, x, a.rows));
    }
    if (a.rows > 2000 && host->row_start[1] < a.rows / 4 && kk_context_backend(ctx) == KK_BACKEND_OPENMP)
      CHECK(strstr(kk_sptrsv_describe(solver).form, "pieces"), "one thread did all the work");
    kk_sptrsv_destroy(solver);
  }
  kk_scalar *result = test_download(ctx, x, a.rows, sizeof(*x));
  kk_free(ctx, x);
  test_free_csr(ctx, &a);
  return result;
}

static void same_bits(kk_context *ctx)
{
  for (int s = SMALL_SHAPES - 3; s < SHAPES; s++) {
    kk_csr a = shape_matrix(shapes[s]);
    check_repeatable(ctx, &a, solve_both);
    test_free_csr(NULL, &a);
  }
}

/* One thread sorts short, scattered rows by length. Rows that need their neighbours leave it too little choice. */
static void uneven_rows(kk_context *ctx)
{
  for (int near = 0; near < 2; near++) {
    kk_csr host = scatter_matrix((scatter){9000, 5, 20, near ? 20 : 5000}), a = test_upload_csr(ctx, &host);
    for (int uplo = KK_LOWER; uplo <= KK_UPPER; uplo++) {
      kk_sptrsv *solver = NULL;
      CHECK_OK(kk_sptrsv_create(ctx, &a, (kk_uplo)uplo, KK_NON_UNIT, &solver));
      CHECK_OK(kk_sptrsv_set_values(solver, &a));
      if (kk_context_backend(ctx) == KK_BACKEND_SERIAL)
        CHECK(strstr(kk_sptrsv_describe(solver).form, near ? "natural" : "sorted"), "it took the wrong order");
      for (int op = 0; op < 2; op++)
        check_solve(ctx, &host, &a, solver, (variant){(kk_uplo)uplo, KK_NON_UNIT, (kk_op)op, 1});
      kk_sptrsv_destroy(solver);
    }
    check_repeatable(ctx, &host, solve_both);
    test_free_csr(ctx, &a);
    test_free_csr(NULL, &host);
  }
}

/* A unit lower bidiagonal with -1 below carries the first entry to all. That may be any NaN, also the one with every bit
   set. */
static void chains(kk_context *ctx)
{
  const kk_int sizes[] = {2, 33, 1000000};
  for (int s = 0; s < 3; s++) {
    const kk_int n    = sizes[s];
    kk_csr       host = test_csr_from(n, n, 1, shape_stores, &(shape){CHAIN, n, 1, 1, 0});
    for (kk_int p = 0; p < host.nnz; p++) ((kk_scalar *)host.val)[p] = -kk_one();
    kk_csr     a      = test_upload_csr(ctx, &host);
    kk_sptrsv *solver = NULL;
    CHECK_OK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_UNIT, &solver));
    CHECK_OK(kk_sptrsv_set_values(solver, &a));
    kk_scalar *x = upload_nans(ctx, n), one = kk_one();
    for (int k = 0; k < (s < 2 ? 4 : 2); k++) {
      const bool poisoned = k % 2 != (k < 2);
      CHECK_OK(kk_fill_bytes(ctx, 0, n, sizeof(*x), x));
      CHECK_OK(poisoned ? kk_fill_bytes(ctx, 0xff, 1, sizeof(*x), x) : kk_copy(ctx, &one, 1, sizeof(*x), x));
      CHECK_OK(k < 2 ? kk_sptrsv_solve(solver, KK_NO_TRANSPOSE, x, x)
                     : kk_trsv(ctx, &a, KK_LOWER, KK_UNIT, KK_NO_TRANSPOSE, 1, x, n, x, n));
      kk_scalar *got = test_download(ctx, x, n, sizeof(*x));
      for (kk_int i = 0; i < n; i++) CHECK(poisoned ? isnan(kk_re(got[i])) : kk_re(got[i]) == 1, "row %d", (int)i);
      free(got);
    }
    kk_free(ctx, x);
    kk_sptrsv_destroy(solver);
    test_free_csr(ctx, &a);
    test_free_csr(NULL, &host);
  }
}

static void worked_examples(kk_context *ctx)
{
  kk_sptrsv *solver = NULL;
  kk_csr     a      = upload_table(ctx, 3, (double[]){NAN, NAN, NAN, 2, 77, NAN, NAN, 3, NAN});
  kk_scalar *x = table_vector(ctx, 3, (double[]){3, 4, 1}), *d = table_vector(ctx, 3, (double[]){1, 2, 4});
  CHECK_OK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_UNIT, &solver));
  CHECK(kk_sptrsv_solve(solver, KK_TRANSPOSE, x, x) == KK_ERROR_ARGUMENT, "it solved with no values");
  CHECK_OK(kk_sptrsv_set_values(solver, &a));
  CHECK_OK(kk_sptrsv_solve(solver, KK_TRANSPOSE, x, x));
  CHECK_TABLE(ctx, x, 0, 1, 1, 1);
  CHECK_OK(kk_sptrsv_set_relaxed_values(solver, &a, d, 2));
  CHECK_OK(kk_sptrsv_solve(solver, KK_NO_TRANSPOSE, x, x));
  CHECK_TABLE(ctx, x, 0, 2, -3, 5);
  CHECK(kk_sptrsv_solve_block(solver, KK_NO_TRANSPOSE, 2, x, 2, d, 3) == KK_ERROR_ARGUMENT, "a short ldb passed");
  kk_sptrsv_destroy(solver);

  CHECK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_NON_UNIT, &solver) == KK_ERROR_MISSING_DIAGONAL && !solver &&
            strstr(kk_context_error(ctx), "row 0"),
        "a missing diagonal passed");
  CHECK(kk_trsv(ctx, &a, KK_LOWER, KK_NON_UNIT, KK_NO_TRANSPOSE, 1, d, 3, x, 3) == KK_ERROR_MISSING_DIAGONAL,
        "a missing diagonal passed");
  test_free_csr(ctx, &a);

  a = upload_table(ctx, 3, (double[]){2, 9, NAN, 1, 0, NAN, NAN, 1, 0});
  CHECK_OK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_NON_UNIT, &solver));
  CHECK(kk_sptrsv_set_values(solver, &a) == KK_ERROR_ZERO_PIVOT && kk_sptrsv_zero_pivot(solver) == 1, "a zero passed");
  CHECK(kk_trsv(ctx, &a, KK_LOWER, KK_NON_UNIT, KK_NO_TRANSPOSE, 1, d, 3, x, 3) == KK_ERROR_ZERO_PIVOT &&
            strstr(kk_context_error(ctx), "row 1"),
        "a zero passed");
  CHECK_TABLE(ctx, x, 0, 2, -3, 5);
  test_free_csr(ctx, &a);
  a = upload_table(ctx, 3, (double[]){2, 9, NAN, 1, 1, NAN, NAN, 1, 2});
  CHECK_OK(kk_sptrsv_set_values(solver, &a));
  CHECK_OK(kk_sptrsv_solve(solver, KK_NO_TRANSPOSE, d, x));
  CHECK_TABLE(ctx, x, 0, 0.5, 1.5, 1.25);
  kk_sptrsv_destroy(solver);
  test_free_csr(ctx, &a);
  kk_free(ctx, x);
  kk_free(ctx, d);
}

static void unusual_rows(kk_context *ctx)
{
  kk_sptrsv   *solver = NULL;
  const kk_csr empty  = {0};
  CHECK_OK(kk_trsv(ctx, &empty, KK_LOWER, KK_NON_UNIT, KK_NO_TRANSPOSE, 1, NULL, 0, NULL, 0));
  CHECK_OK(kk_sptrsv_create(ctx, &empty, KK_UPPER, KK_NON_UNIT, &solver));
  CHECK_OK(kk_sptrsv_set_values(solver, &empty));
  CHECK_OK(kk_sptrsv_solve(solver, KK_TRANSPOSE, NULL, NULL));
  kk_sptrsv_destroy(solver);

  const kk_scalar val[] = {kk_make(2, 0), kk_make(4, 0), kk_one()};
  kk_scalar      *x     = table_vector(ctx, 2, (double[]){2, 5});
  kk_csr          a     = test_upload_csr(ctx, &(kk_csr){2, 2, 3, (kk_int[]){0, 1, 3}, (kk_int[]){0, 1, 0}, val});
  CHECK_OK(kk_trsv(ctx, &a, KK_LOWER, KK_NON_UNIT, KK_NO_TRANSPOSE, 1, x, 2, x, 2));
  CHECK_TABLE(ctx, x, 0, 1, 1);
  CHECK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_NON_UNIT, &solver) == KK_ERROR_ARGUMENT, "an unsorted row passed");
  test_free_csr(ctx, &a);
  for (kk_int bad = -1; bad <= 2; bad += 3) {
    a = test_upload_csr(
        ctx, &(kk_csr){2, 2, 3, (kk_int[]){0, 1, 3}, (kk_int[]){0, bad < 0 ? bad : 1, bad < 0 ? 1 : bad}, val});
    CHECK(kk_sptrsv_create(ctx, &a, KK_LOWER, KK_UNIT, &solver) == KK_ERROR_ARGUMENT, "a bad column passed");
    CHECK(kk_trsv(ctx, &a, KK_LOWER, KK_UNIT, KK_NO_TRANSPOSE, 1, x, 2, x, 2) == KK_ERROR_ARGUMENT,
          "a bad column passed");
    test_free_csr(ctx, &a);
  }
  kk_free(ctx, x);
}

typedef struct {
  kk_csr     a;
  kk_scalar *x;
} problem;

static kk_status whole_life(kk_context *ctx, void *data)
{
  const problem *p      = data;
  kk_sptrsv     *solver = NULL;
  kk_status      status = kk_sptrsv_create(ctx, &p->a, KK_UPPER, KK_NON_UNIT, &solver);
  if (!status) status = kk_sptrsv_set_values(solver, &p->a);
  if (!status) status = kk_sptrsv_solve(solver, KK_CONJUGATE_TRANSPOSE, p->x, p->x);
  if (!status) status = kk_trsv(ctx, &p->a, KK_LOWER, KK_UNIT, KK_TRANSPOSE, 1, p->x, p->a.rows, p->x, p->a.rows);
  kk_sptrsv_destroy(solver);
  return status;
}

static void failed_allocations(kk_context *ctx)
{
  kk_csr  host = shape_matrix(shapes[5]);
  problem p    = {test_upload_csr(ctx, &host), upload_nans(ctx, host.rows)};
  starve(ctx, whole_life, &p);
  kk_free(ctx, p.x);
  test_free_csr(ctx, &p.a);
  test_free_csr(NULL, &host);
}

int main(void)
{
  test_on_every_context(worked_examples);
  test_on_every_context(unusual_rows);
  test_on_every_context(every_variant);
  test_on_every_context(same_bits);
  test_on_every_context(uneven_rows);
  test_on_every_context(chains);
  test_on_every_context(failed_allocations);
  return 0;
}
