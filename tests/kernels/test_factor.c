/* Incomplete factorizations and their variants. */
#include "factor_reference.h"
#include "ordered_large.h"

#define NARROW_ROUNDING (100 * (double)FLT_EPSILON)

static kk_status set_host_values(kk_context *ctx, kk_factor *f, const kk_csr *a, const kk_pivoting *pivoting)
{
  kk_csr          there  = test_upload_csr(ctx, a);
  const kk_status status = kk_factor_set_values(f, &there, pivoting);
  test_free_csr(ctx, &there);
  return status;
}

static kk_status create(kk_context *ctx, const kk_csr *a, kk_factor_options options, kk_factor **f)
{
  kk_csr          there  = test_upload_csr(ctx, a);
  const kk_status status = kk_factor_create(ctx, &there, &options, f);
  test_free_csr(ctx, &there);
  return status;
}

static kk_int *shuffled(kk_int n)
{
  kk_int *order = test_calloc(n, sizeof(*order));
  for (kk_int i = 0; i < n; i++) {
    const int64_t k = test_random_below(i + 1);
    order[i]        = order[k];
    order[k]        = i;
  }
  return order;
}

static void check_solve(kk_context *ctx, kk_factor *f, const dense_factor *want, kk_op op, double tolerance)
{
  const kk_int  n = want->n, columns = test_random_below(4) ? 1 : 10;
  const int64_t ld       = n + 1;
  const bool    in_place = !test_random_below(3);
  kk_scalar    *host = test_random_vector(ld * columns), *exact = test_calloc(n, sizeof(*exact));
  kk_scalar *b = test_upload(ctx, host, ld * columns, sizeof(*b)), *x = in_place ? b : upload_nans(ctx, ld * columns);
  CHECK_OK(columns == 1 ? kk_factor_solve(f, op, b, x) : kk_factor_solve_block(f, op, columns, b, ld, x, ld));
  for (kk_int c = 0; c < columns; c += 3) {
    dense_solve(want, op, host + c * ld, exact);
    CHECK_CLOSE(ctx, x + c * ld, exact, n, tolerance);
  }
  if (!in_place) kk_free(ctx, x);
  kk_free(ctx, b);
  free(host);
  free(exact);
}

static void check_halves(kk_context *ctx, kk_factor *f, const dense_factor *want, double tolerance)
{
  const kk_int n = want->n;
  if (KK_COMPLEX && want->options.kind == KK_ICC) return;
  kk_scalar *host = test_random_vector(n), *exact = test_calloc(n, sizeof(*exact));
  kk_scalar *b = test_upload(ctx, host, n, sizeof(*b)), *y = upload_nans(ctx, n);
  for (kk_int i = 0; i < n; i++) exact[i] = host[ordered_row(&want->options, i)];
  dense_triangle_solve(want, false, KK_NO_TRANSPOSE, exact);
  for (kk_int i = 0; want->options.kind != KK_ILU && i < n; i++)
    exact[i] = (1 / KK_MATH(sqrt)(kk_re(want->lu[i * n + i]))) * exact[i];
  CHECK_OK(kk_factor_solve_half(f, KK_LOWER, b, y));
  CHECK_CLOSE(ctx, y, exact, n, tolerance);
  dense_solve(want, KK_NO_TRANSPOSE, host, exact);
  CHECK_OK(kk_factor_solve_half(f, KK_UPPER, y, b));
  CHECK_CLOSE(ctx, b, exact, n, tolerance);
  kk_free(ctx, b);
  kk_free(ctx, y);
  free(host);
  free(exact);
}

/* Returns whether long rows were split. */
static bool check_against_dense(kk_context *ctx, const kk_csr *a, kk_factor_options options)
{
  dense_factor want = dense_analyse(a, options);
  kk_factor   *f    = NULL;
  CHECK_OK(create(ctx, a, options, &f));
  CHECK(kk_factor_describe(f).triangles.entries == want.entries, "%lld entries in place of %lld",
        (long long)kk_factor_describe(f).triangles.entries, (long long)want.entries);
  const bool split = strstr(kk_factor_describe(f).triangles.form, "long rows");
  for (int round = 0; round < 2; round++) {
    if (round) new_values(a);
    dense_eliminate(&want, a, 0);
    CHECK_OK(set_host_values(ctx, f, a, &(kk_pivoting){.shift = (kk_shift)test_random_below(4)}));
    const bool narrow = kk_factor_describe(f).narrow;
    const bool rounds = options.precision == KK_PRECISION_AUTO ? want.entries >= 3 * a->rows && dense_drops(&want)
                                                               : options.precision == KK_PRECISION_SINGLE;
    CHECK(!a->rows || narrow == (!KK_SINGLE && rounds), "narrow is %d", narrow);
    for (int op = 0; op < 3; op++) check_solve(ctx, f, &want, (kk_op)op, narrow ? NARROW_ROUNDING : ROUNDING);
    check_halves(ctx, f, &want, narrow ? NARROW_ROUNDING : ROUNDING);
  }
  kk_factor_destroy(f);
  dense_free(&want);
  return split;
}

/* Each kind with each fill on each shape; the other options are drawn. */
static void test_small_shapes(kk_context *ctx)
{
  for (int s = 0; s < SMALL_SHAPES; s++) {
    kk_csr  a     = shape_matrix(shapes[s]);
    kk_int *order = shuffled(a.rows);
    for (int c = 0; c < (KK_COMPLEX ? 12 : 8); c++) {
      kk_factor_options o = {.kind = (kk_factor_kind)(c / 4), .precision = (kk_precision)test_random_below(3)};
      if (c % 4 == 1) o.levels = 1 + (kk_int)test_random_below(3);
      if (c % 4 == 2) o.fill = KK_FILL_DIAGONAL;
      if (c % 4 == 3) {
        o.fill           = KK_FILL_THRESHOLD;
        o.drop_tolerance = (kk_real)1e-4;
        o.fill_limit     = (kk_int)test_random_below(6);
        o.precision      = KK_PRECISION_FULL;
      }
      if (!test_random_below(3)) o.sweeps = 1 + (kk_int)test_random_below(3);
      if (!test_random_below(3)) o.row_order = order;
      if (test_random_below(2)) o.host_pattern = &a;
      check_against_dense(ctx, &a, o);
    }
    free(order);
    test_free_csr(NULL, &a);
  }
}

/* The rows of a dense matrix are shuffled, and the orders bring its large entries back to the diagonal. */
static void test_two_orders(kk_context *ctx)
{
  kk_csr a = shape_matrix((shape){BAND, 20, 20, 1, 100});
  kk_int n = 5, rows[] = {3, 0, 4, 1, 2}, cols[] = {1, 2, 0, 4, 3};
  double table[25];
  for (kk_int p = 0; p < n * n; p++) table[p] = p % 6 && p % 4 == 1 ? NAN : (double)kk_re(a.val[p + 1]);
  for (kk_int i = 0; i < n; i++) table[rows[i] * n + cols[i]] = 7 + (double)i;
  test_free_csr(NULL, &a);
  a                            = table_matrix(n, table);
  const kk_factor_options o    = {.row_order = rows, .col_order = cols, .precision = KK_PRECISION_FULL};
  dense_factor            want = dense_analyse(&a, o);
  kk_factor              *f    = NULL;
  dense_eliminate(&want, &a, 0);
  CHECK_OK(create(ctx, &a, o, &f));
  CHECK_OK(set_host_values(ctx, f, &a, NULL));
  for (int op = 0; op < 3; op++) check_solve(ctx, f, &want, (kk_op)op, ROUNDING);
  kk_factor_destroy(f);
  dense_free(&want);
  test_free_csr(NULL, &a);
}

static kk_factor_options large_options;

static kk_scalar *factor_and_solve(kk_context *ctx, const kk_csr *a, const kk_scalar *b)
{
  kk_factor *f = NULL;
  kk_scalar *x = test_upload(ctx, b, a->rows, sizeof(*b));
  CHECK_OK(create(ctx, a, large_options, &f));
  CHECK_OK(set_host_values(ctx, f, a, NULL));
  CHECK_OK(kk_factor_solve(f, KK_NO_TRANSPOSE, x, x));
  kk_scalar *host = test_download(ctx, x, a->rows, sizeof(*x));
  kk_free(ctx, x);
  kk_factor_destroy(f);
  return host;
}

/* PETSc has a value and an index for each entry, and for each row two indices, a work value and any orders. */
static void check_memory(const kk_factor *f, kk_int rows)
{
  const kk_triangular_info info  = kk_factor_describe(f).triangles;
  const double             entry = sizeof(kk_scalar) + sizeof(kk_int), lu = large_options.kind == KK_ILU;
  const double             petsc = entry * (double)info.entries / (2 - lu) +
                       (double)rows * (2 * entry + sizeof(kk_int) * (large_options.row_order ? 4.0 : 1.0));
  /* The tasks of long rows come on top, and these matrices have up to half of their entries in those. */
  const double tasks = strstr(info.form, "long rows") ? 0.5 : 0;
  CHECK((double)info.bytes <= (lu ? 1.5 : 2.5) * (1 + tasks) * petsc, "%lld rows take %.2f times PETSc's memory",
        (long long)rows, (double)info.bytes / petsc);
}

/* Every back end has the pivots of one thread, which the small shapes have checked. */
static void check_pivots(kk_context *ctx, const kk_csr *a)
{
  kk_context *contexts[2] = {ctx, NULL};
  kk_scalar  *pivots[2];
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &contexts[1]));
  for (int k = 0; k < 2; k++) {
    kk_factor *f = NULL;
    pivots[k]    = test_nan_vector(a->rows);
    CHECK_OK(create(contexts[k], a, large_options, &f));
    CHECK_OK(set_host_values(contexts[k], f, a, NULL));
    CHECK_OK(kk_factor_get_pivots(f, pivots[k]));
    /* The threads of a test get tasks of a few entries, and so an outsized schedule. */
    if (kk_context_backend(contexts[k]) != KK_BACKEND_OPENMP) check_memory(f, a->rows);
    kk_factor_destroy(f);
  }
  CHECK_CLOSE(contexts[1], pivots[0], pivots[1], a->rows, KK_COMPLEX ? ROUNDING : 0);
  kk_context_destroy(contexts[1]);
  free(pivots[0]);
  free(pivots[1]);
}

static void test_large_shapes(kk_context *ctx)
{
  for (int s = SMALL_SHAPES; s <= SHAPES; s++) {
    kk_csr     a     = shape_matrix(s < SHAPES ? shapes[s] : (shape){ARROW, 1500, 1, 1, 0});
    kk_int    *order = test_calloc(a.rows, sizeof(*order));
    const bool arrow = s == SHAPES || shapes[s].kind == HUBS;
    CHECK_OK(kk_order_by_colours(ctx, &a, order));
    for (int c = 0; c < 4; c++) {
      large_options = (kk_factor_options){.kind = c % 2 ? KK_ICC : KK_ILU, .levels = !arrow && c == s % 2};
      if (c == 2 + s % 2) large_options.row_order = order;
      check_pivots(ctx, &a);
      if (c == s % 4) check_repeatable(ctx, &a, factor_and_solve);
    }
    free(order);
    test_free_csr(NULL, &a);
  }
}

/* Long rows come first, in the middle, last or at all three. The updates by their pivots are found by search. */
static void test_hubs(kk_context *ctx)
{
  const shape each[] = {{HUBS, 600, FIRST_HUBS, 1, 100},
                        {HUBS, 600, MIDDLE_HUBS, 1, 80},
                        {HUBS, 600, LAST_HUBS, 1, 99},
                        {HUBS, 600, ALL_HUBS, 1, 40}};
  for (int c = 0; c < 4 * (KK_COMPLEX ? 3 : 2); c++) {
    kk_csr            a     = shape_matrix(each[c % 4]);
    kk_int           *order = shuffled(a.rows);
    kk_factor_options o     = {.kind = (kk_factor_kind)(c / 4), .precision = (kk_precision)(c % 3)};
    CHECK(check_against_dense(ctx, &a, o) == (ctx != ctx->host), "case %d took the wrong path", c);
    if (c % 4 == 0) o.fill = KK_FILL_DIAGONAL;
    else if (c % 4 == 1) o.sweeps = 2;
    else if (c % 4 == 2) o.levels = 1;
    else o.row_order = order;
    CHECK(check_against_dense(ctx, &a, o) == (ctx != ctx->host), "case %d took the wrong path", c);
    free(order);
    test_free_csr(NULL, &a);
  }
}

/* Rows too long for a GPU's shared memory, but none longer than the others. */
static void test_wide_band(kk_context *ctx)
{
  kk_csr a = shape_matrix((shape){BAND, 420, 400, 1, 100});
  for (int kind = KK_ILU; kind <= KK_ICC; kind++) {
    large_options = (kk_factor_options){.kind = (kk_factor_kind)kind};
    check_pivots(ctx, &a);
  }
  test_free_csr(NULL, &a);
}

/* A diagonal of 2 with a full last row and column of 1, too long for 16-bit places. Nothing is dropped. */
static void test_long_row(kk_context *ctx)
{
  enum { LAST = 66000 };
  kk_int    *start = test_calloc(LAST + 2, sizeof(kk_int)), *col = test_calloc(3 * LAST + 1, sizeof(kk_int));
  kk_scalar *val = test_calloc(3 * LAST + 1, sizeof(*val)), *pivots = test_nan_vector(LAST + 1);
  for (kk_int i = 0; i < LAST; i++) {
    col[2 * i] = col[2 * LAST + i] = i;
    col[2 * i + 1] = col[3 * LAST] = LAST;
    val[2 * i]                     = kk_make(2, 0);
    val[2 * i + 1] = val[2 * LAST + i] = val[3 * LAST] = kk_one();
    start[i + 1]                                       = 2 * i + 2;
  }
  kk_csr     a = {LAST + 1, LAST + 1, start[LAST + 1] = 3 * LAST + 1, start, col, val};
  kk_factor *f = NULL;
  CHECK_OK(create(ctx, &a, (kk_factor_options){0}, &f));
  CHECK_OK(set_host_values(ctx, f, &a, NULL));
  CHECK_OK(kk_factor_get_pivots(f, pivots));
  CHECK(fabs((double)kk_re(pivots[LAST]) + 32999) < 0.1, "the last pivot is %g", (double)kk_re(pivots[LAST]));
  /* The other entries of that row of L D U have sizes that add up to LAST / 2. The pivot is just below that, and then 0.8 of it. */
  *entry_of(&a, LAST, LAST) = kk_make(LAST - 1, 0);
  CHECK_OK(set_host_values(ctx, f, &a, &(kk_pivoting){KK_SHIFT_POSITIVE_DEFINITE, 0, (kk_real)0.9}));
  CHECK(kk_factor_describe(f).shift == 0, "a good pivot was shifted");
  *entry_of(&a, LAST, LAST) = kk_make((kk_real)0.9 * LAST, 0);
  CHECK_OK(set_host_values(ctx, f, &a, &(kk_pivoting){KK_SHIFT_POSITIVE_DEFINITE, 0, (kk_real)0.9}));
  /* The row lacks a tenth of LAST of being dominant, and the search ends at 1 / 32 of 1.1 times that. */
  const double shift = (double)kk_factor_describe(f).shift;
  CHECK(fabs(shift / (0.11 * LAST / 32) - 1) < 1e-3, "the shift is %g", shift);
  kk_factor_destroy(f);
  free(pivots);
  test_free_csr(NULL, &a);
}

/* Row 0 is full, and the last row needs it. Its fill lies under the largest entries of row 0, which all eliminate. */
static void test_long_threshold(kk_context *ctx)
{
  enum { ROWS = 3000, FILL = 5 };
  kk_int    *start = test_calloc(ROWS + 1, sizeof(kk_int)), *col = test_calloc(2 * ROWS, sizeof(kk_int)), nnz = 0;
  kk_scalar *val = test_calloc(2 * ROWS, sizeof(*val)), *want = test_calloc(ROWS, sizeof(*want));
  for (kk_int i = 0; i < ROWS; start[++i] = nnz)
    for (kk_int j = i == ROWS - 1 ? 0 : i; j < (i ? i + 1 : ROWS); j = i && !j ? i : j + 1) {
      col[nnz]   = j;
      val[nnz++] = kk_make(j == i || i ? 1 : j % 500 ? (kk_real)1e-3 : (kk_real)0.5, 0);
    }
  kk_csr     a = {ROWS, ROWS, nnz, start, col, val};
  kk_factor *f = NULL;
  CHECK_OK(create(
      ctx, &a, (kk_factor_options){.fill = KK_FILL_THRESHOLD, .fill_limit = FILL, .precision = KK_PRECISION_FULL}, &f));
  CHECK_OK(set_host_values(ctx, f, &a, NULL));
  /* With ones at those columns, and zeros elsewhere, L^-1 adds up the fill. */
  for (kk_int j = 500; j < ROWS; j += 500) want[j] = kk_one();
  kk_scalar *b = test_upload(ctx, want, ROWS, sizeof(*b)), *y = upload_nans(ctx, ROWS);
  want[ROWS - 1] = kk_make((kk_real)0.5 * FILL, 0);
  CHECK_OK(kk_factor_solve_half(f, KK_LOWER, b, y));
  CHECK_CLOSE(ctx, y, want, ROWS, ROUNDING);
  kk_factor_destroy(f);
  kk_free(ctx, b);
  kk_free(ctx, y);
  free(want);
  test_free_csr(NULL, &a);
}

/* One thread takes these rows in the order of their lengths, and a team does not. The band is narrow or wide, and the
   pattern is not symmetric. */
static void test_uneven_rows(kk_context *ctx)
{
  for (int c = 0; c < 4; c++) {
    kk_csr a      = scatter_matrix(c < 2 ? (scatter){9000, 5, 20, 5000} : (scatter){90000, 3, 3, 70000});
    large_options = (kk_factor_options){.kind = c % 2 ? KK_ICC : KK_ILU};
    check_repeatable(ctx, &a, factor_and_solve);
    test_free_csr(NULL, &a);
  }
}

/* Each row of the first half is tied to a random one of the second. */
static kk_csr paired_matrix(void)
{
  enum { HALF = 40000, ROWS = 2 * HALF };
  kk_int *start = test_calloc(ROWS + 1, sizeof(kk_int)), *col = test_calloc(2 * ROWS, sizeof(kk_int)),
         *other = shuffled(HALF);
  for (kk_int i = 0; i < HALF; i++) {
    const kk_int j = HALF + other[i];
    col[2 * i] = col[2 * j] = i;
    col[2 * i + 1] = col[2 * j + 1] = j;
  }
  for (kk_int i = 0; i <= ROWS; i++) start[i] = 2 * i;
  free(other);
  const kk_csr a = {ROWS, ROWS, 2 * ROWS, start, col, test_calloc(2 * ROWS, sizeof(kk_scalar))};
  new_values(&a);
  return a;
}

/* Cholesky ignores a lower triangle that has as many entries as the upper one, but one of them elsewhere. */
static void test_almost_symmetric(kk_context *ctx)
{
  for (int scattered = 0; scattered < 2; scattered++) {
    kk_csr a        = scattered ? paired_matrix() : shape_matrix(shapes[SMALL_SHAPES]);
    large_options   = (kk_factor_options){.kind = KK_ICC};
    kk_scalar *want = factor_and_solve(ctx, &a, a.val);
    ((kk_int *)a.col)[a.row_start[a.rows - 9]]--;
    kk_scalar *got = factor_and_solve(ctx, &a, a.val);
    CHECK_CLOSE(ctx->host, got, want, a.rows, 0);
    free(got);
    free(want);
    test_free_csr(NULL, &a);
  }
}

static void test_colours(kk_context *ctx)
{
  kk_csr a = shape_matrix((shape){STAR, 125, 5, 1, 0});
  kk_int order[125];
  CHECK_OK(kk_order_by_colours(ctx, &a, order));
  for (kk_int k = 0; k < 125; k++) CHECK(order[k] == (k < 63 ? 2 * k : 2 * (k - 63) + 1), "the order is not red-black");
  test_free_csr(NULL, &a);
}

static void test_precision(kk_context *ctx)
{
  const struct {
    shape  s;
    kk_int levels;
    bool   narrow;
  } cases[] = {{shapes[3], 0, false}, {shapes[6], 1000, false}, {shapes[6], 1, !KK_SINGLE}};
  for (int k = 0; k < 6; k++) {
    const int               c    = k / 2;
    const kk_factor_options o    = {.kind = k % 2 ? KK_ICC : KK_ILU, .levels = cases[c].levels};
    kk_csr                  a    = shape_matrix(cases[c].s);
    dense_factor            want = dense_analyse(&a, o);
    kk_factor              *f    = NULL;
    CHECK_OK(create(ctx, &a, o, &f));
    for (int round = 0; round < 3; round++) {
      *entry_of(&a, 0, 1) = kk_make(round == 1 && !KK_SINGLE ? (kk_real)1e-60 : (kk_real)0.1, 0);
      CHECK_OK(set_host_values(ctx, f, &a, NULL));
      CHECK(kk_factor_describe(f).narrow == (cases[c].narrow && round != 1), "case %d, round %d", k, round);
      dense_eliminate(&want, &a, 0);
      check_solve(ctx, f, &want, KK_NO_TRANSPOSE, kk_factor_describe(f).narrow ? NARROW_ROUNDING : ROUNDING);
    }
    dense_free(&want);
    kk_factor_destroy(f);
    test_free_csr(NULL, &a);
  }
}

/* Small unsymmetric patterns with enough fill to be complete, or nearly so. Only those that drop something are rounded. */
static void test_nearly_complete(kk_context *ctx)
{
  for (int c = 0; c < 60; c++) {
    kk_csr a = shape_matrix((shape){BAND, 14 + c / 3, 9, 1, 25});
    check_against_dense(ctx, &a, (kk_factor_options){.levels = 2 + c % 3, .precision = KK_PRECISION_AUTO});
    test_free_csr(NULL, &a);
  }
}

static void test_bad_pivots(kk_context *ctx, kk_factor_kind kind)
{
  const double table[] = {2, NAN, NAN, NAN, NAN, 1, 1, NAN, NAN, 1, 1, NAN, NAN, NAN, NAN, 0.0078125};
  kk_csr       a       = table_matrix(4, table);
  kk_scalar   *x       = table_vector(ctx, 4, (const double[]){2, 3, 4, 1});
  kk_factor   *f       = NULL;
  CHECK_OK(create(ctx, &a, (kk_factor_options){.kind = kind}, &f));
  CHECK(kk_factor_solve(f, KK_NO_TRANSPOSE, x, x) == KK_ERROR_ARGUMENT, "solved without values");
  CHECK(set_host_values(ctx, f, &a, &(kk_pivoting){.tolerance = (kk_real)0.01}) == KK_ERROR_ZERO_PIVOT, "no failure");
  kk_factor_info info = kk_factor_describe(f);
  CHECK(info.zero_pivot_row[0] == 2 && info.zero_pivot_row[1] == 3 && info.zero_pivot_size[0] == 0 &&
            info.zero_pivot_size[1] == (kk_real)0.0078125,
        "wrong rows or sizes");
  CHECK(kk_factor_solve(f, KK_NO_TRANSPOSE, x, x) == KK_ERROR_ARGUMENT, "solved after a failure");
  /* A shift that cannot help must not be tried for ever. */
  for (int shift = KK_SHIFT_NONZERO; shift <= KK_SHIFT_PIVOT; shift += 2) {
    CHECK(set_host_values(ctx, f, &a, &(kk_pivoting){(kk_shift)shift, 0, 0}) == KK_ERROR_ZERO_PIVOT, "no failure");
    CHECK(kk_factor_describe(f).zero_pivot_row[0] == 2, "wrong row");
  }
  CHECK_OK(set_host_values(ctx, f, &a, &(kk_pivoting){KK_SHIFT_PIVOT, 1, 0}));
  CHECK_OK(kk_factor_solve(f, KK_NO_TRANSPOSE, x, x));
  CHECK_TABLE(ctx, x, ROUNDING, 1, 2, 1, 128);

  *entry_of(&a, 2, 2) = kk_make(-3, 0);
  CHECK_OK(set_host_values(ctx, f, &a, &(kk_pivoting){KK_SHIFT_POSITIVE_DEFINITE, 0, 0}));
  /* The safe shift is 4.4, and the least that works is sqrt(5) + 1. */
  const kk_real shift = kk_factor_describe(f).shift;
  CHECK(fabs((double)shift - 3.3) < 1e-5, "the shift is %g", (double)shift);
  dense_factor want = dense_analyse(&a, (kk_factor_options){.kind = kind});
  dense_eliminate(&want, &a, shift);
  check_solve(ctx, f, &want, KK_NO_TRANSPOSE, 100 * ROUNDING);
  dense_free(&want);
  kk_free(ctx, x);
  kk_factor_destroy(f);
  test_free_csr(NULL, &a);
}

/* NaN, even with the bits that the device takes for "not yet written", ends in the result. */
static void test_nan(kk_context *ctx)
{
  kk_csr a = shape_matrix(shapes[SMALL_SHAPES]);
  memset(entry_of(&a, 5, 5), 0xff, sizeof(kk_scalar));
  memset(entry_of(&a, 3, 4), 0xff, sizeof(kk_scalar));
  for (int kind = KK_ILU; kind <= KK_ICC; kind++) {
    large_options = (kk_factor_options){.kind = (kk_factor_kind)kind};
    kk_scalar *x  = factor_and_solve(ctx, &a, a.val);
    CHECK(isnan(kk_re(x[a.rows - 1])), "NaN was lost");
    free(x);
  }
  test_free_csr(NULL, &a);
}

static void test_refusals(kk_context *ctx)
{
  kk_csr     a = table_matrix(3, (const double[]){NAN, 1, NAN, 1, 2, 1, NAN, 1, 2});
  kk_factor *f = NULL;
  CHECK(create(ctx, &a, (kk_factor_options){0}, &f) == KK_ERROR_MISSING_DIAGONAL && !f, "no failure");
  test_free_csr(NULL, &a);
  a                             = shape_matrix((shape){CHAIN, 3, 1, 1, 0});
  const kk_int            bad[] = {0, 2, 2}, far[] = {0, 1, 3};
  const kk_factor_options wrong[] = {{.levels = -1},     {.sweeps = -1},     {.fill = KK_FILL_DIAGONAL, .levels = 1},
                                     {.row_order = bad}, {.row_order = far}, {.drop_tolerance = NAN},
                                     {.entry_limit = -1}};
  for (size_t k = 0; k < sizeof(wrong) / sizeof(*wrong); k++)
    CHECK(create(ctx, &a, wrong[k], &f) == KK_ERROR_ARGUMENT && !f, "options %zu were accepted", k);
  test_free_csr(NULL, &a);
}

static kk_status create_within(kk_context *ctx, const kk_csr *a, kk_factor_options options, int64_t limit)
{
  kk_factor *f           = NULL;
  options.entry_limit    = (kk_int)limit;
  const kk_status status = create(ctx, a, options, &f);
  kk_factor_destroy(f);
  return status;
}

/* The limit is exact, and fill by levels is refused by a count or a bound, before the storing gets there. */
static void test_entry_limit(kk_context *ctx)
{
  const shape each[] = {shapes[5], shapes[6], shapes[9], {HUBS, 300, MIDDLE_HUBS, 1, 30}};
  for (int c = 0; c < 32; c++) {
    const kk_int      levels[] = {0, 2, 1000, 0};
    kk_csr            a        = shape_matrix(each[c % 4]);
    kk_factor_options o        = {.kind = c / 16 ? KK_ICC : KK_ILU, .levels = levels[c / 4 % 4], .fill_limit = 3};
    if (c / 4 % 4 == 3) o.fill = KK_FILL_THRESHOLD;
    dense_factor  want    = dense_analyse(&a, o);
    const int64_t entries = want.entries + a.rows;
    CHECK_OK(create_within(ctx, &a, o, entries));
    CHECK(create_within(ctx, &a, o, entries - 1) == KK_ERROR_TOO_LARGE, "case %d passed", c);
    if (o.levels && c % 4 != 2) CHECK(strstr(kk_context_error(ctx), "over"), "case %d: %s", c, kk_context_error(ctx));
    dense_free(&want);
    test_free_csr(NULL, &a);
  }
}

/* Row 0 is full, row 1 needs row 0, and a few later rows need row 1. Level 2 fills those, which a sample is likely to miss. */
static void test_hidden_fill(kk_context *ctx)
{
  enum { ROWS = 40000, FULL = 20 };
  kk_int *start = test_calloc(ROWS + 1, sizeof(kk_int)), *col = test_calloc(3 * ROWS, sizeof(kk_int)), nnz = 0;
  for (kk_int i = 0; i < ROWS; start[++i] = nnz) {
    if (i && i < 2 + FULL) col[nnz++] = i > 1;
    for (kk_int j = i; j < (i ? i + 1 : ROWS); j++) col[nnz++] = j;
  }
  kk_csr        a       = {ROWS, ROWS, nnz, start, col, test_random_vector(nnz)};
  const int64_t entries = 2 * ROWS + FULL * (ROWS - 1) + (ROWS - 2 - FULL);
  CHECK_OK(create_within(ctx, &a, (kk_factor_options){.levels = 2}, entries));
  CHECK(create_within(ctx, &a, (kk_factor_options){.levels = 2}, entries - 1) == KK_ERROR_TOO_LARGE &&
            strstr(kk_context_error(ctx), "over"),
        "it was not counted");
  test_free_csr(NULL, &a);
}

static void check_too_large(kk_context *ctx, const kk_csr *a, kk_factor_options options, const char *how)
{
  kk_factor *f = NULL;
  CHECK(kk_factor_create(ctx, a, &options, &f) == KK_ERROR_TOO_LARGE && strstr(kk_context_error(ctx), how) &&
            strstr(kk_context_error(ctx), "32-bit"),
        "%lld rows: %s", (long long)a->rows, kk_context_error(ctx));
}

/* Just past 2^31 entries: by 4,634 in an arrow at level 1, and by a twentieth in a complete factorization of a band. */
static void test_too_large(void)
{
  enum { ROWS = 46341 };
  kk_context *ctx   = NULL;
  kk_int     *start = test_calloc(ROWS + 1, sizeof(kk_int)), *col = test_calloc(3 * ROWS, sizeof(kk_int));
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &ctx));
  for (kk_int i = 0; i < ROWS; i++) {
    col[i] = col[ROWS + 2 * i - 1] = i;
    start[i + 1]                   = ROWS + 2 * i;
  }
  col[ROWS - 1] = ROWS - 1;
  kk_csr arrow = {ROWS, ROWS, start[ROWS], start, col, NULL}, band = far_pattern((shape){FAR, 131000, 10001, 1, 0});
  check_too_large(ctx, &arrow, (kk_factor_options){.levels = 1}, "at least");
  check_too_large(ctx, &band, (kk_factor_options){.kind = KK_ICC, .levels = 1000000}, "about");
  CHECK_OK(create_within(ctx, &band, (kk_factor_options){.levels = 2}, 0));
  test_free_csr(NULL, &arrow);
  test_free_csr(NULL, &band);
  kk_context_destroy(ctx);
}

typedef struct {
  kk_csr            a;
  kk_factor_options options;
  kk_scalar        *b, *x;
} starved_case;

static kk_status whole_life(kk_context *ctx, void *data)
{
  const starved_case *c      = data;
  kk_factor          *f      = NULL;
  kk_status           status = kk_factor_create(ctx, &c->a, &c->options, &f);
  if (!status) status = kk_factor_set_values(f, &c->a, NULL);
  if (!status) status = kk_factor_solve(f, KK_TRANSPOSE, c->b, c->x);
  if (!status) status = kk_factor_solve_half(f, KK_LOWER, c->b, c->x);
  kk_factor_destroy(f);
  return status;
}

static void test_failed_allocations(kk_context *ctx)
{
  kk_csr                  a      = shape_matrix((shape){STAR, 27, 3, 1, 0});
  kk_int                 *order  = shuffled(a.rows);
  const kk_factor_options each[] = {{.levels = 2, .row_order = order},
                                    {.kind = KK_ICC_HERMITIAN, .fill = KK_FILL_THRESHOLD, .fill_limit = 9}};
  starved_case c = {.a = test_upload_csr(ctx, &a), .b = upload_nans(ctx, a.rows), .x = upload_nans(ctx, a.rows)};
  for (int k = 0; k < 2; k++) {
    c.options = each[k];
    starve(ctx, whole_life, &c);
  }
  kk_free(ctx, c.b);
  kk_free(ctx, c.x);
  free(order);
  test_free_csr(ctx, &c.a);
  test_free_csr(NULL, &a);
}

static void run_all(kk_context *ctx)
{
  test_small_shapes(ctx);
  test_two_orders(ctx);
  test_hubs(ctx);
  test_wide_band(ctx);
  test_long_row(ctx);
  test_large_shapes(ctx);
  test_long_threshold(ctx);
  test_uneven_rows(ctx);
  test_almost_symmetric(ctx);
  test_colours(ctx);
  test_precision(ctx);
  test_nearly_complete(ctx);
  test_bad_pivots(ctx, KK_ILU);
  test_bad_pivots(ctx, KK_ICC);
  test_nan(ctx);
  test_refusals(ctx);
  test_entry_limit(ctx);
  test_hidden_fill(ctx);
  test_failed_allocations(ctx);
}

int main(void)
{
  test_on_every_context(run_all);
  if (!KK_INDEX64) test_too_large();
  return 0;
}
