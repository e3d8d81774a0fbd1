/* The multiply in each of its forms, against a sum over the entries. */
#include "patterns.h"
#include <kk/sparse.h>
#include <string.h>

#define TOLERANCE (400 * KK_EPSILON)

static void reference(const kk_csr *a, kk_op op, kk_real alpha, const kk_scalar *x, const kk_scalar *z, kk_scalar *y)
{
  for (kk_int i = 0; i < (op ? a->cols : a->rows); i++) y[i] = z ? z[i] : 0;
  for (kk_int i = 0; i < a->rows; i++)
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++) {
      if (op == KK_NO_TRANSPOSE) y[i] += alpha * a->val[p] * x[a->col[p]];
      else y[a->col[p]] += alpha * (op == KK_TRANSPOSE ? a->val[p] : kk_conj(a->val[p])) * x[i];
    }
}

/* z is absent, apart, or y. */
static void check_product(kk_context *ctx, kk_matrix *m, const kk_csr *a, kk_op op, int z_kind)
{
  const kk_int  in = op ? a->rows : a->cols, out = op ? a->cols : a->rows;
  const kk_real alpha = z_kind ? -1 : 1;
  kk_scalar    *x = test_random_vector(in), *z = test_random_vector(out), *want = test_nan_vector(out);
  kk_scalar    *dx = test_upload(ctx, x, in, sizeof(*x)), *dz = test_upload(ctx, z, out, sizeof(*x));
  kk_scalar    *dy = test_upload(ctx, z_kind == 2 ? z : want, out, sizeof(*x));
  reference(a, op, alpha, x, z_kind ? z : NULL, want);
  CHECK_OK(kk_matrix_multiply(m, op, alpha, dx, z_kind == 2 ? dy : z_kind ? dz : NULL, dy));
  CHECK_CLOSE(ctx, dy, want, out, TOLERANCE);
  kk_free(ctx, dx), kk_free(ctx, dy), kk_free(ctx, dz);
  free(x), free(z), free(want);
}

static void check_block(kk_context *ctx, kk_matrix *m, const kk_csr *a, kk_op op, kk_int columns, bool add)
{
  const int64_t ldx = (op ? a->rows : a->cols) + 1, ldy = (op ? a->cols : a->rows) + 3;
  kk_scalar    *x = test_random_vector(ldx * columns), *y = test_random_vector(ldy * columns);
  kk_scalar *dx = test_upload(ctx, x, ldx * columns, sizeof(*x)), *dy = test_upload(ctx, y, ldy * columns, sizeof(*x));
  for (kk_int c = 0; c < columns; c++) reference(a, op, 1, x + c * ldx, add ? y + c * ldy : NULL, y + c * ldy);
  CHECK_OK(kk_matrix_multiply_block(m, op, columns, dx, ldx, add, dy, ldy));
  CHECK_CLOSE(ctx, dy, y, ldy * columns, TOLERANCE);
  kk_free(ctx, dx), kk_free(ctx, dy);
  free(x), free(y);
}

/* Doubles the values, and with `skew` spoils their symmetry. */
static void change_values(kk_context *ctx, kk_csr *host, const kk_csr *a, bool skew)
{
  kk_scalar *val = (kk_scalar *)host->val;
  for (kk_int p = 0; p < host->nnz; p++) val[p] = 2 * val[p] + (kk_real)(skew && (p == 1 || p == host->nnz / 2));
  CHECK_OK(kk_copy(ctx, val, a->nnz, sizeof(*val), (kk_scalar *)a->val));
}

static void check_matrix(kk_context *ctx, test_pattern pattern, kk_int rows, kk_int cols, int64_t pack_after,
                         const char *form)
{
  kk_csr     host = test_pattern_csr(pattern, rows, cols, false), a = test_upload_csr(ctx, &host);
  kk_matrix *m = NULL;
  CHECK_OK(kk_matrix_create(ctx, &a, &m));
  kk_matrix_set_pack_after(m, pack_after);
  for (int round = 0; round < 3; round++) {
    for (int op = KK_NO_TRANSPOSE; op <= KK_CONJUGATE_TRANSPOSE; op++) {
      for (int z_kind = 0; z_kind < 3; z_kind++) check_product(ctx, m, &host, (kk_op)op, z_kind);
      if (op == round)
        check_block(ctx, m, &host, (kk_op)op, 1 + (kk_int)test_random_below(rows > 9999 ? 5 : 19),
                    test_random_below(2));
    }
    const kk_matrix_info info = kk_matrix_describe(m);
    CHECK(!form || round == 2 || strstr(info.form, form), "the form is '%s', not '%s'", info.form, form);
    change_values(ctx, &host, &a, round == 1);
    if (pack_after != KK_PACK_NEVER) CHECK_OK(kk_matrix_set_values(m, &a));
  }
  kk_matrix_destroy(m);
  test_free_csr(ctx, &a);
  test_free_csr(NULL, &host);
}

static void every_form(kk_context *ctx)
{
  check_matrix(ctx, STENCIL, 3000, 3000, 0, "7 diagonals");
  check_matrix(ctx, STENCIL, 3000, 2950, 0, "7 diagonals");
  check_matrix(ctx, SYMMETRIC_STENCIL, 3001, 3001, 0, "one triangle");
  check_matrix(ctx, ALMOST_STENCIL, 9000, 9000, 0, "7 diagonals");
  check_matrix(ctx, ALMOST_STENCIL, 9001, 9001, 0, "jagged");
  check_matrix(ctx, BANDED, 5000, 5000, 0, "16-bit");
  check_matrix(ctx, SCATTERED, 300, 200000, 0, "mixed");
  check_matrix(ctx, POWER_LAW, 2000, 5000, 0, "long rows");
  check_matrix(ctx, POWER_LAW, 2000, 5000, KK_PACK_NEVER, "CSR");
  check_matrix(ctx, MOSTLY_EMPTY, 4000, 300, KK_PACK_AUTO, "nonempty");
}

static void random_shapes(kk_context *ctx)
{
  const kk_int  sizes[] = {0, 1, 2, 31, 32, 33, 64, 65, 129, 257, 700};
  const int64_t after[] = {0, 0, 2, KK_PACK_AUTO, KK_PACK_NEVER};
  for (int trial = 0; trial < 80; trial++) {
    const kk_int rows = sizes[test_random_below(11)], cols = test_random_below(2) ? rows : sizes[test_random_below(11)];
    check_matrix(ctx, (test_pattern)(trial % PATTERNS), rows, cols, after[test_random_below(5)], NULL);
  }
}

static bool most_entries(kk_int i, kk_int j, void *data)
{
  (void)data;
  return i % 50 != 7 && (i + 3 * j) % 5;
}

/* Rows long enough for panels; the last block is large enough to be streamed. */
static void wide_blocks(kk_context *ctx)
{
  const kk_int sizes[] = {129, 1000, 100000};
  for (int k = 0; k < 3; k++) {
    kk_csr     host = test_csr_from(sizes[k], sizes[k] - 3, 9, most_entries, NULL), a = test_upload_csr(ctx, &host);
    kk_matrix *m = NULL;
    CHECK_OK(kk_matrix_create(ctx, &a, &m));
    for (kk_int columns = k < 2 ? 3 : 16; columns < (k < 2 ? 38 : 17); columns += 3)
      check_block(ctx, m, &host, k == 1 ? KK_CONJUGATE_TRANSPOSE : KK_NO_TRANSPOSE, columns, columns % 4 == 1);
    kk_matrix_destroy(m);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

/* Long rows at both ends, long runs of empty rows, and rows of every length up to a few shares. */
static kk_csr uneven_csr(kk_int rows, kk_int cols)
{
  kk_int *row_start = test_calloc(rows + 1, sizeof(kk_int)), *col = test_calloc(40 * (int64_t)cols, sizeof(kk_int));
  kk_int  nnz = 0;
  for (kk_int i = 0; i < rows; i++) {
    const int64_t length = i == 0 || i == rows - 1 ? cols : i / 3000 % 2 ? 0 : test_random_below(i % 97 ? 9 : 3000);
    for (int64_t k = 0; k < length; k++) col[nnz++] = (kk_int)(k * cols / length);
    row_start[i + 1] = nnz;
  }
  return (kk_csr){rows, cols, nnz, row_start, col, test_random_vector(nnz)};
}

/* A device shares such rows out evenly, once some products have passed. */
static void uneven_rows(kk_context *ctx)
{
  const kk_int rows[] = {1, 2, 3001, 6000, 8999}, cols[] = {9000, 70000, 8192, 9001, 40000};
  for (int k = 0; k < 5; k++) {
    kk_csr     host = uneven_csr(rows[k], cols[k]), a = test_upload_csr(ctx, &host);
    kk_matrix *m = NULL;
    CHECK_OK(kk_matrix_create(ctx, &a, &m));
    if (k % 2) kk_matrix_set_pack_after(m, KK_PACK_NEVER);
    check_block(ctx, m, &host, KK_NO_TRANSPOSE, 4 + 3 * k, k % 2);
    for (int product = 0; product < 20; product++)
      check_product(ctx, m, &host, KK_NO_TRANSPOSE, product % 2 + (product > 17));
    CHECK(ctx == ctx->host || strstr(kk_matrix_describe(m).form, "equal shares"), "case %d has the form '%s'", k,
          kk_matrix_describe(m).form);
    check_block(ctx, m, &host, KK_NO_TRANSPOSE, 16 - 3 * k, k % 2 == 0);
    kk_matrix_destroy(m);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

/* Stored zeros are left out for as long as they all stay zero, unless a row is very long. */
static void leaves_out_zeros(kk_context *ctx)
{
  const test_pattern patterns[] = {STENCIL, BANDED, SCATTERED, POWER_LAW, POWER_LAW};
  for (int k = 0; k < 5; k++) {
    kk_csr     host = test_pattern_csr(patterns[k], 3001, k < 4 ? 2990 : 5000, false), a = test_upload_csr(ctx, &host);
    kk_matrix *m = NULL;
    CHECK_OK(kk_matrix_create(ctx, &a, &m));
    kk_matrix_set_pack_after(m, 0);
    for (int round = 0; round < 4; round++) {
      test_values_with_zeros(ctx, round, &host, &a);
      CHECK_OK(kk_matrix_set_values(m, &a));
      check_product(ctx, m, &host, KK_NO_TRANSPOSE, round % 3);
      check_product(ctx, m, &host, KK_TRANSPOSE, 0);
      check_block(ctx, m, &host, KK_NO_TRANSPOSE, 3 + 4 * round, false);
      const kk_matrix_info info = kk_matrix_describe(m);
      CHECK(!strstr(info.form, "without zeros") == (round >= 2 || k == 4), "case %d has the form '%s' in round %d", k,
            info.form, round);
    }
    kk_matrix_destroy(m);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

/* An Inf in x reaches the rows that store its column, and no other. */
static void padding_takes_no_part(kk_context *ctx)
{
  enum { N = 1000 };
  for (int pattern = 0; pattern < PATTERNS; pattern++) {
    kk_csr     host = test_pattern_csr((test_pattern)pattern, N, N, false), a = test_upload_csr(ctx, &host);
    kk_scalar *x = test_random_vector(N), want[N];
    for (kk_int j = 0; j < N; j += 37) x[j] = kk_make(j % 2 ? INFINITY : NAN, 0);
    kk_scalar *dx = test_upload(ctx, x, N, sizeof(*x)), *dy = test_upload(ctx, x, N, sizeof(*x));
    kk_matrix *m = NULL;
    CHECK_OK(kk_matrix_create(ctx, &a, &m));
    kk_matrix_set_pack_after(m, 0);
    CHECK_OK(kk_matrix_multiply(m, KK_NO_TRANSPOSE, 1, dx, NULL, dy));
    reference(&host, KK_NO_TRANSPOSE, 1, x, NULL, want);
    kk_scalar *y = test_download(ctx, dy, N, sizeof(*y));
    for (kk_int i = 0; i < N; i++)
      CHECK(isfinite(kk_abs(want[i])) ? kk_abs(y[i] - want[i]) < 10 * TOLERANCE : !isfinite(kk_abs(y[i])), "row %d",
            (int)i);
    kk_matrix_destroy(m);
    kk_free(ctx, dx), kk_free(ctx, dy), free(x), free(y);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

/* A narrow matrix is the matrix of the rounded values, until one of them no longer fits. */
static void rounds_if_allowed(kk_context *ctx)
{
  const test_pattern patterns[] = {STENCIL, SYMMETRIC_STENCIL, BANDED};
  for (int k = 0; k < 3 && !KK_SINGLE; k++) {
    kk_csr     host = test_pattern_csr(patterns[k], 700, 700, false), a = test_upload_csr(ctx, &host);
    kk_scalar *val = (kk_scalar *)host.val;
    kk_matrix *m   = NULL;
    CHECK_OK(kk_matrix_create(ctx, &a, &m));
    kk_matrix_set_pack_after(m, 0);
    kk_matrix_allow_narrow(m);
    for (kk_int p = 0; p < host.nnz; p++) val[p] = kk_widen(kk_to_narrow(val[p]));
    for (int round = 0; round < 2; round++) {
      check_product(ctx, m, &host, KK_NO_TRANSPOSE, 0);
      check_product(ctx, m, &host, KK_TRANSPOSE, 0);
      CHECK((strstr(kk_matrix_describe(m).form, "single") == NULL) == round, "the form is '%s'",
            kk_matrix_describe(m).form);
      for (kk_int p = 0; p < host.nnz; p++) val[p] *= (kk_real)1e-50;
      change_values(ctx, &host, &a, false);
      CHECK_OK(kk_matrix_set_values(m, &a));
    }
    kk_matrix_destroy(m);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

static void survives_failed_allocations(kk_context *ctx)
{
  for (int pattern = 0; pattern < PATTERNS; pattern++) {
    kk_csr host = test_pattern_csr((test_pattern)pattern, 500, 500, false), a = test_upload_csr(ctx, &host);
    if (pattern == SCATTERED) test_values_with_zeros(ctx, 0, &host, &a);
    for (int64_t allowed = 0, packs = 0; !packs; allowed++) {
      kk_matrix *m = NULL;
      CHECK_OK(kk_matrix_create(ctx, &a, &m));
      kk_matrix_set_pack_after(m, 0);
      ctx->host->allocations_left = allowed;
      CHECK_OK(kk_matrix_pack(m, KK_NO_TRANSPOSE));
      const kk_status status = kk_matrix_pack(m, KK_TRANSPOSE);
      CHECK(status == KK_SUCCESS || status == KK_ERROR_MEMORY, "status %d", (int)status);
      packs                       = ctx->host->allocations_left ? kk_matrix_describe(m).packs : 0;
      ctx->host->allocations_left = -1;
      check_product(ctx, m, &host, KK_NO_TRANSPOSE, 0);
      check_product(ctx, m, &host, KK_TRANSPOSE, 1);
      kk_matrix_destroy(m);
    }
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

/* Packing waits for a count of products, and new values need no new analysis. */
static void packs_when_it_pays(kk_context *ctx)
{
  kk_csr     host = test_pattern_csr(STENCIL, 170000, 170000, false), a = test_upload_csr(ctx, &host);
  kk_scalar *x = test_upload(ctx, host.val, a.cols, sizeof(*x)), *y = test_upload(ctx, host.val, a.rows, sizeof(*y));
  kk_matrix *m = NULL;
  CHECK_OK(kk_matrix_create(ctx, &a, &m));
  int products = 0;
  for (; !kk_matrix_setup_due(m, KK_NO_TRANSPOSE) && products < 1000; products++)
    CHECK_OK(kk_matrix_multiply(m, KK_NO_TRANSPOSE, 1, x, NULL, y));
  CHECK(products > 10 && products < 1000 && kk_matrix_describe(m).bytes == 0, "packing is due after %d", products);
  check_product(ctx, m, &host, KK_NO_TRANSPOSE, 0);
  for (int step = 0; step < 3; step++) {
    change_values(ctx, &host, &a, true);
    CHECK_OK(kk_matrix_set_values(m, &a));
    check_product(ctx, m, &host, KK_NO_TRANSPOSE, 0);
  }
  const kk_matrix_info info = kk_matrix_describe(m);
  CHECK(info.packs == 1 && info.refreshes == 1, "%d packs and %d refreshes", (int)info.packs, (int)info.refreshes);
  CHECK(kk_matrix_multiply(m, KK_NO_TRANSPOSE, 1, x, NULL, x) == KK_ERROR_ARGUMENT, "y = x was accepted");
  kk_matrix_destroy(m);
  kk_free(ctx, x), kk_free(ctx, y);
  test_free_csr(ctx, &a), test_free_csr(NULL, &host);
}

/* Each back end keeps on CSR the shapes for which that is as fast. */
static void packs_by_shape(kk_context *ctx)
{
  const struct {
    test_pattern pattern;
    kk_int       rows, cols;
    bool         on_host, on_device;
  } cases[]         = {{STENCIL, 2000, 2000, true, false},
                       {BANDED, 200, 20000, false, false},
                       {POWER_LAW, 200, 20000, false, false},
                       {SCATTERED, 120000, 400000, false, true}};
  const bool device = ctx != ctx->host;
  for (int k = 0; k < 4; k++) {
    kk_csr host  = test_pattern_csr(cases[k].pattern, cases[k].rows, cases[k].cols, false),
           a     = test_upload_csr(ctx, &host);
    kk_matrix *m = NULL;
    CHECK_OK(kk_matrix_create(ctx, &a, &m));
    kk_matrix_set_pack_after(m, KK_PACK_SOON);
    for (int product = 0; product < (device && k < 3 ? 20 : 2); product++)
      check_product(ctx, m, &host, KK_NO_TRANSPOSE, 0);
    CHECK(kk_matrix_describe(m).packs == (device ? cases[k].on_device : cases[k].on_host), "case %d has the form '%s'",
          k, kk_matrix_describe(m).form);
    check_block(ctx, m, &host, KK_NO_TRANSPOSE, 2, false);
    kk_matrix_destroy(m);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
}

int main(void)
{
  test_on_every_context(every_form);
  test_on_every_context(random_shapes);
  test_on_every_context(wide_blocks);
  test_on_every_context(uneven_rows);
  test_on_every_context(leaves_out_zeros);
  test_on_every_context(padding_takes_no_part);
  test_on_every_context(rounds_if_allowed);
  test_on_every_context(survives_failed_allocations);
  test_on_every_context(packs_when_it_pays);
  test_on_every_context(packs_by_shape);
  return 0;
}
