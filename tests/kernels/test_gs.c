/* The Gauss-Seidel smoothers against their definitions, worked out on dense matrices. */
#include "patterns.h"
#include <kk/gs.h>
#include <string.h>

enum { MAX_ROWS = 150 };

typedef struct {
  kk_int        n;
  kk_gs_options options;
  kk_real       gamma;
  kk_scalar     a[MAX_ROWS][MAX_ROWS]; /* with the l1 diagonal */
  bool          stored[MAX_ROWS][MAX_ROWS];
  kk_int        group[MAX_ROWS]; /* block or colour; L holds the entries whose column has the lower group */
} dense;

static void make_dense(const kk_csr *a, const kk_csr *outside, kk_gs_options options, dense *m)
{
  memset(m, 0, sizeof(*m));
  m->n       = a->rows;
  m->options = options;
  for (kk_int i = 0; i < a->rows; i++) {
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++) {
      m->a[i][a->col[p]]      = a->val[p];
      m->stored[i][a->col[p]] = true;
    }
    kk_real norm = 0;
    for (kk_int p = outside ? outside->row_start[i] : 0; outside && p < outside->row_start[i + 1]; p++)
      norm += kk_abs(outside->val[p]);
    if (3 * norm > 2 * kk_abs(m->a[i][i])) m->a[i][i] += norm / 2 * (m->a[i][i] / kk_abs(m->a[i][i]));
    m->group[i] = i / options.block;
  }
  for (kk_int i = 0; options.method == KK_GS_MULTICOLOUR && i < m->n; i++) {
    bool taken[MAX_ROWS + 1] = {false};
    for (kk_int j = 0; j < i; j++) taken[m->group[j]] |= m->stored[i][j] || m->stored[j][i];
    for (m->group[i] = 0; taken[m->group[i]];) m->group[i]++;
  }
}

/* y = b - c S x, where S is L for side -1, U for side 1, and A for side 0. */
static void subtract(const dense *m, int side, kk_real c, const kk_scalar *b, const kk_scalar *x, kk_scalar *y)
{
  for (kk_int i = 0; i < m->n; i++) {
    y[i] = b[i];
    for (kk_int j = 0; j < m->n; j++)
      if (m->stored[i][j] && (!side || side * (m->group[j] - m->group[i]) > 0)) y[i] -= c * m->a[i][j] * x[j];
  }
}

/* x = D^-1 x, for blocks with a dominant diagonal. */
static void divide(const dense *m, kk_scalar *x)
{
  const kk_int size = m->options.block;
  for (kk_int top = 0; top < m->n; top += size) {
    kk_scalar rows[5][6];
    for (kk_int i = 0; i < size; i++)
      for (kk_int j = 0; j <= size; j++) rows[i][j] = j < size ? m->a[top + i][top + j] : x[top + i];
    for (kk_int k = 0; k < size; k++)
      for (kk_int i = 0; i < size; i++)
        for (kk_int j = size; i != k && j >= k; j--) rows[i][j] -= rows[i][k] / rows[k][k] * rows[k][j];
    for (kk_int i = 0; i < size; i++) x[top + i] = rows[i][size] / rows[i][i];
  }
}

static void half_sweep(const dense *m, int side, const kk_scalar *b, kk_scalar *x)
{
  const kk_real omega = m->options.omega;
  kk_scalar     r[MAX_ROWS], z[MAX_ROWS], next[MAX_ROWS];
  subtract(m, 0, 1, b, x, r);
  if (m->options.method != KK_GS_TWO_STAGE) {
    for (kk_int g = side < 0 ? 0 : m->n - 1; g >= 0 && g < m->n; g -= side)
      for (kk_int i = 0; i < m->n; i++) {
        if (m->group[i] != g) continue;
        kk_scalar residual = b[i];
        for (kk_int j = 0; j < m->n; j++) residual -= m->a[i][j] * x[j];
        x[i] += omega * (residual / m->a[i][i]);
      }
    return;
  }
  for (kk_int i = 0; i < m->n; i++) z[i] = m->gamma * r[i];
  divide(m, z);
  for (int step = 0; step < m->options.inner_sweeps; step++) {
    subtract(m, side, omega, r, z, next);
    divide(m, next);
    for (kk_int i = 0; i < m->n; i++) z[i] = (1 - m->gamma) * z[i] + m->gamma * next[i];
  }
  for (kk_int i = 0; i < m->n; i++) x[i] += omega * z[i];
}

static void check_sweep(kk_context *ctx, kk_gs *gs, const dense *m, kk_direction direction, kk_int columns, bool add)
{
  const double  tolerance = 100 * (m->options.precision == KK_PRECISION_FULL ? KK_EPSILON : FLT_EPSILON);
  const int64_t ldb = m->n + 1, ldx = m->n + 2;
  kk_scalar    *b = test_random_vector(ldb * columns), *x = test_calloc(ldx * columns, sizeof(*x));
  for (kk_int c = 0; c < columns; c++)
    for (kk_int i = 0; i < m->n; i++) x[c * ldx + i] = add ? test_random_scalar() / m->a[i][i] : NAN;
  kk_scalar *db = test_upload(ctx, b, ldb * columns, sizeof(*x)), *dx = test_upload(ctx, x, ldx * columns, sizeof(*x));
  for (kk_int c = 0; c < columns; c++) {
    kk_scalar z[MAX_ROWS] = {0};
    if (direction != KK_BACKWARD) half_sweep(m, -1, b + c * ldb, z);
    if (direction != KK_FORWARD) half_sweep(m, 1, b + c * ldb, z);
    for (kk_int i = 0; i < m->n; i++) x[c * ldx + i] = z[i] + (add ? x[c * ldx + i] : 0);
  }
  CHECK_OK(kk_gs_apply_block(gs, KK_NO_TRANSPOSE, direction, columns, db, ldb, add, dx, ldx));
  CHECK_CLOSE(ctx, dx, x, ldx * columns, tolerance);
  kk_free(ctx, db), kk_free(ctx, dx), free(b), free(x);
}

/* op(M) b on the host; release it with free(). */
static kk_scalar *applied(kk_context *ctx, kk_gs *gs, kk_op op, kk_direction direction, kk_int n, const kk_scalar *b)
{
  kk_scalar *db = test_upload(ctx, b, n, sizeof(*b)), *dx = test_upload(ctx, b, n, sizeof(*b));
  CHECK_OK(kk_gs_apply(gs, op, direction, db, false, dx));
  kk_scalar *x = test_download(ctx, dx, n, sizeof(*x));
  kk_free(ctx, db), kk_free(ctx, dx);
  return x;
}

/* c . M b = b . M^T c */
static void check_transpose(kk_context *ctx, kk_gs *gs, kk_int n, kk_op op, kk_direction direction, kk_real epsilon)
{
  kk_scalar *b = test_random_vector(n), *c = test_random_vector(n), difference = 0;
  kk_scalar *x = applied(ctx, gs, KK_NO_TRANSPOSE, direction, n, b), *y = applied(ctx, gs, op, direction, n, c);
  kk_real    size      = 0;
  const bool conjugate = op == KK_CONJUGATE_TRANSPOSE;
  for (kk_int i = 0; i < n; i++) {
    difference += kk_conj_if(conjugate, c[i]) * x[i] - b[i] * kk_conj_if(conjugate, y[i]);
    size += kk_abs(x[i]);
  }
  CHECK(kk_abs(difference) <= 50 * epsilon * size, "the transpose is off by %g of %g", (double)kk_abs(difference),
        (double)size);
  free(b), free(c), free(x), free(y);
}

static kk_gs_options random_options(kk_int n)
{
  kk_gs_options options = kk_gs_defaults();
  options.method        = test_random_below(2) ? KK_GS_TWO_STAGE : (kk_gs_method)test_random_below(3);
  options.precision     = (kk_precision)test_random_below(3);
  options.omega         = test_random_below(2) ? 1 : (kk_real)1.3;
  options.inner_sweeps  = test_random_below(2) ? 1 : (int)test_random_below(4);
  options.inner_damping = (kk_real)test_random_below(3) / 2;
  options.block         = (kk_int)test_random_below(6);
  if (options.method != KK_GS_TWO_STAGE || !options.block || n % options.block) options.block = 1;
  return options;
}

static void random_cases(kk_context *ctx)
{
  const kk_int  sizes[] = {0, 1, 2, 31, 32, 33, 60, 120, MAX_ROWS};
  const kk_real huge    = KK_SINGLE ? (kk_real)1e15 : (kk_real)1e150;
  dense        *m       = test_calloc(1, sizeof(*m));
  for (int trial = 0; trial < 140; trial++) {
    const kk_int        n       = sizes[test_random_below(9)];
    const kk_gs_options options = random_options(n);
    const bool          l1      = options.method != KK_GS_EXACT && trial % 4 == 0;
    kk_csr host = test_pattern_csr((test_pattern)(trial % PATTERNS), n, n, true), a = test_upload_csr(ctx, &host);
    kk_csr host_outside = test_pattern_csr(POWER_LAW, n, 99, false), outside = test_upload_csr(ctx, &host_outside);
    kk_gs *gs = NULL;
    CHECK_OK(kk_gs_create(ctx, &options, &gs));
    for (int round = 0; round < 2; round++) {
      const kk_real scale = !round || l1 ? 1 + (kk_real)round : trial % 2 ? huge : 1 / huge;
      for (kk_int p = 0; p < host.nnz; p++) ((kk_scalar *)host.val)[p] = host.val[p] * scale * scale;
      CHECK_OK(kk_copy(ctx, host.val, a.nnz, sizeof(kk_scalar), (kk_scalar *)a.val));
      CHECK_OK(kk_gs_setup(gs, &a, l1 ? &outside : NULL, round));
      make_dense(&host, l1 ? &host_outside : NULL, options, m);
      m->gamma = options.inner_damping > 0 ? options.inner_damping : kk_gs_describe(gs).damping;
      for (kk_direction direction = KK_SYMMETRIC; direction <= KK_BACKWARD; direction++) {
        check_sweep(ctx, gs, m, direction, test_random_below(4) ? 1 : 10, test_random_below(2));
        check_transpose(ctx, gs, n, (kk_op)(1 + test_random_below(2)), direction,
                        options.precision == KK_PRECISION_FULL ? KK_EPSILON : FLT_EPSILON);
      }
    }
    kk_gs_destroy(gs);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host), test_free_csr(ctx, &outside),
        test_free_csr(NULL, &host_outside);
  }
  free(m);
}

static bool in_band(kk_int i, kk_int j, void *data)
{
  (void)data;
  return i == j || (i + j) % 13;
}

/* A symmetric band is stored as one triangle, until its values lose their symmetry or the diagonal its sign. */
static void symmetric_bands(kk_context *ctx)
{
  dense *m = test_calloc(1, sizeof(*m));
  for (int trial = 0; trial < 12; trial++) {
    const kk_int  n       = MAX_ROWS - trial;
    kk_gs_options options = kk_gs_defaults();
    options.precision     = (kk_precision)(trial % 2);
    options.inner_sweeps  = 1 + trial / 8;
    options.omega         = trial % 4 < 2 ? 1 : (kk_real)1.2;
    kk_csr     host = test_csr_from(n, n, 12, in_band, NULL), a = test_upload_csr(ctx, &host);
    kk_scalar *val = (kk_scalar *)host.val;
    kk_gs     *gs  = NULL;
    CHECK_OK(kk_gs_create(ctx, &options, &gs));
    for (int round = 0; round < 3; round++) {
      kk_scalar *shared = test_random_vector(2 * n);
      for (kk_int i = 0; i < n; i++)
        for (kk_int p = host.row_start[i]; p < host.row_start[i + 1]; p++) {
          val[p] = host.col[p] == i ? kk_make((kk_real)(8 + i % 5), 0) : shared[i + host.col[p]];
          if (round == 2 && i == 40 && host.col[p] == i + trial % 3) val[p] = -val[p];
        }
      free(shared);
      CHECK_OK(kk_copy(ctx, val, a.nnz, sizeof(*val), (kk_scalar *)a.val));
      CHECK_OK(kk_gs_setup(gs, &a, NULL, round));
      const kk_gs_info info = kk_gs_describe(gs);
      CHECK(!strstr(info.form, "one triangle") == (round == 2), "round %d has the form '%s'", round, info.form);
      make_dense(&host, NULL, options, m);
      m->gamma = info.damping;
      for (kk_direction direction = KK_SYMMETRIC; direction <= KK_BACKWARD; direction++) {
        check_sweep(ctx, gs, m, direction, test_random_below(2) ? 1 : 10, test_random_below(2));
        check_transpose(ctx, gs, n, KK_CONJUGATE_TRANSPOSE, direction, FLT_EPSILON);
      }
    }
    kk_gs_destroy(gs);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
  free(m);
}

/* The two-stage method leaves out stored zeros for as long as they all stay zero. */
static void leaves_out_zeros(kk_context *ctx)
{
  dense *m = test_calloc(1, sizeof(*m));
  for (kk_int block = 1; block <= 3; block++) {
    kk_gs_options options = kk_gs_defaults();
    options.block         = block;
    kk_csr host = test_csr_from(MAX_ROWS, MAX_ROWS, 30, in_band, NULL), a = test_upload_csr(ctx, &host);
    kk_gs *gs = NULL;
    CHECK_OK(kk_gs_create(ctx, &options, &gs));
    for (int round = 0; round < 4; round++) {
      test_values_with_zeros(ctx, round, &host, &a);
      CHECK_OK(kk_gs_setup(gs, &a, NULL, true));
      const kk_gs_info info = kk_gs_describe(gs);
      CHECK(!strstr(info.form, "without zeros") == (round >= 2), "round %d has the form '%s'", round, info.form);
      make_dense(&host, NULL, options, m);
      m->gamma = info.damping;
      check_sweep(ctx, gs, m, KK_SYMMETRIC, 1 + round, round % 2);
      check_transpose(ctx, gs, MAX_ROWS, KK_TRANSPOSE, KK_FORWARD, FLT_EPSILON);
    }
    kk_gs_destroy(gs);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host);
  }
  free(m);
}

/* Copies of a small matrix down the diagonal. NAN stands for an entry that is not stored. */
static kk_csr tiled(kk_context *ctx, kk_int size, const double *entries, kk_int copies)
{
  const kk_int n   = size * copies;
  kk_int    *start = test_calloc(n + 1, sizeof(kk_int)), *col = test_calloc((int64_t)n * size, sizeof(kk_int)), nnz = 0;
  kk_scalar *val = test_calloc((int64_t)n * size, sizeof(*val));
  for (kk_int i = 0; i < n; start[++i] = nnz)
    for (kk_int j = 0; j < size; j++) {
      if (isnan(entries[i % size * size + j])) continue;
      col[nnz]   = i - i % size + j;
      val[nnz++] = (kk_real)entries[i % size * size + j];
    }
  kk_csr host = {n, n, nnz, start, col, val}, a = test_upload_csr(ctx, &host);
  test_free_csr(NULL, &host);
  return a;
}

static void check_known(kk_context *ctx, kk_gs_options options, kk_direction direction, kk_int size,
                        const double *entries, const double *b, const double *want)
{
  for (kk_int copies = 1; copies <= 10000; copies *= 10000) {
    kk_csr     a   = tiled(ctx, size, entries, copies);
    kk_scalar *rhs = test_calloc(a.rows, sizeof(*rhs));
    kk_gs     *gs  = NULL;
    for (kk_int i = 0; i < a.rows; i++) rhs[i] = (kk_real)b[i % size];
    CHECK_OK(kk_gs_create(ctx, &options, &gs));
    CHECK_OK(kk_gs_setup(gs, &a, NULL, false));
    for (int repeat = 0; repeat < 20; repeat++) {
      kk_scalar *x = applied(ctx, gs, KK_NO_TRANSPOSE, direction, a.rows, rhs);
      for (kk_int i = 0; i < a.rows; i++)
        CHECK(kk_abs(x[i] - (kk_real)want[i % size]) <= 4 * KK_EPSILON * fabs(want[i % size]), "x[%d] is %g", (int)i,
              (double)kk_re(x[i]));
      free(x);
    }
    kk_gs_destroy(gs);
    test_free_csr(ctx, &a), free(rhs);
  }
}

static void known_results(kk_context *ctx)
{
  const double  laplacian[] = {2, -1, NAN, -1, 2, -1, NAN, -1, 2}, chain[] = {1, NAN, NAN, -2, 1, NAN, NAN, -2, 1};
  const double  rising[] = {1, 2, 3}, ones[] = {1, 1, 1}, inner[3][3] = {{1, 1, 1}, {1, 3, 3}, {1, 3, 7}};
  kk_gs_options options = kk_gs_defaults();
  check_known(ctx, options, KK_FORWARD, 3, laplacian, rising, (const double[]){0.5, 1.25, 2});
  check_known(ctx, options, KK_SYMMETRIC, 3, laplacian, rising, (const double[]){1.625, 2.3125, 2.125});
  for (options.method = KK_GS_TWO_STAGE; options.method <= KK_GS_MULTICOLOUR; options.method++)
    check_known(ctx, options, KK_FORWARD, 2, (const double[]){2, 1, NAN, 2}, (const double[]){4, 2},
                (const double[]){2, 1});
  options               = kk_gs_defaults();
  options.inner_damping = 1;
  for (options.inner_sweeps = 0; options.inner_sweeps < 3; options.inner_sweeps++)
    check_known(ctx, options, KK_FORWARD, 3, chain, ones, inner[options.inner_sweeps]);

  /* A block that needs a row exchange, and a coupling that single precision would flush. */
  options       = kk_gs_defaults();
  options.block = 2;
  check_known(ctx, options, KK_SYMMETRIC, 2, (const double[]){NAN, 1, 2, 0}, rising, ones);
  const double tiny = KK_SINGLE ? 1e-20 : 1e-60;
  check_known(ctx, kk_gs_defaults(), KK_FORWARD, 2, (const double[]){1, NAN, -tiny, 1}, (const double[]){1 / tiny, 1},
              (const double[]){1 / tiny, 2});
}

static kk_status set_up_tiled(kk_context *ctx, kk_gs *gs, kk_int size, const double *entries, kk_int copies)
{
  kk_csr          a      = tiled(ctx, size, entries, copies);
  const kk_status status = kk_gs_setup(gs, &a, NULL, false);
  CHECK_OK(kk_context_synchronize(ctx));
  test_free_csr(ctx, &a);
  return status;
}

static void bad_diagonals_and_damping(kk_context *ctx)
{
  const double  stiff[] = {1, 0.9, 0.9, 0.9, 1, 0.9, 0.9, 0.9, 1}; /* its largest eigenvalue is 2.8 */
  kk_gs_options options = kk_gs_defaults();
  for (options.method = KK_GS_TWO_STAGE; options.method <= KK_GS_MULTICOLOUR; options.method++)
    for (kk_int copies = 1; copies <= 3000; copies *= 3000) {
      kk_gs *gs = NULL;
      CHECK_OK(kk_gs_create(ctx, &options, &gs));
      CHECK(set_up_tiled(ctx, gs, 3, (const double[]){2, 1, NAN, 1, 0, 1, NAN, 1, 0}, copies) == KK_ERROR_ZERO_PIVOT &&
                kk_gs_describe(gs).bad_row == 1,
            "zero diagonal");
      CHECK(set_up_tiled(ctx, gs, 3, (const double[]){2, 1, NAN, 1, 2, 1, NAN, 1, NAN}, copies) ==
                    KK_ERROR_MISSING_DIAGONAL &&
                kk_gs_describe(gs).bad_row == 2,
            "missing diagonal");
      CHECK(kk_gs_apply(gs, KK_NO_TRANSPOSE, KK_FORWARD, NULL, false, NULL) == KK_ERROR_ARGUMENT,
            "applied after a failure");
      CHECK_OK(set_up_tiled(ctx, gs, 3, stiff, copies));
      const double damping = kk_gs_describe(gs).damping;
      CHECK(options.method != KK_GS_TWO_STAGE || fabs(damping - 2 / 2.8) < 0.01, "the damping is %g", damping);
      kk_gs_destroy(gs);
    }
}

static void refuses_unsorted_rows(kk_context *ctx)
{
  const kk_gs_options options = kk_gs_defaults();
  kk_csr              host    = test_pattern_csr(BANDED, 3000, 3000, true);
  kk_int             *col = (kk_int *)host.col, p = host.row_start[2000];
  while (col[p + 1] < col[p]) p++;
  const kk_int kept = col[p];
  col[p] = col[p + 1], col[p + 1] = kept;
  kk_csr a  = test_upload_csr(ctx, &host);
  kk_gs *gs = NULL;
  CHECK_OK(kk_gs_create(ctx, &options, &gs));
  CHECK(kk_gs_setup(gs, &a, NULL, false) == KK_ERROR_ARGUMENT && strstr(kk_context_error(ctx), "sorted"),
        "an unsorted row was accepted");
  kk_gs_destroy(gs);
  test_free_csr(ctx, &a), test_free_csr(NULL, &host);
}

/* Large enough for threads to stagger their sweeps, which must give the bits of one thread. */
static void agrees_with_one_thread(kk_context *ctx)
{
  enum { N = 21000 };
  kk_context *serial = NULL;
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &serial));
  CHECK_OK(kk_context_set_isa(serial, kk_context_isa(ctx->host)));
  for (int trial = 0; trial < 2 * PATTERNS; trial++) {
    const kk_gs_options options = trial < PATTERNS ? kk_gs_defaults() : random_options(N);
    kk_csr     host = test_pattern_csr((test_pattern)(trial % PATTERNS), N, N, true), a = test_upload_csr(ctx, &host);
    kk_scalar *b  = test_random_vector(N);
    kk_gs     *gs = NULL, *plain = NULL;
    CHECK_OK(kk_gs_create(ctx, &options, &gs));
    CHECK_OK(kk_gs_create(serial, &options, &plain));
    CHECK_OK(kk_gs_setup(gs, &a, NULL, false));
    CHECK_OK(kk_gs_setup(plain, &host, NULL, false));
    kk_scalar *x    = applied(ctx, gs, KK_NO_TRANSPOSE, KK_SYMMETRIC, N, b),
              *want = applied(serial, plain, KK_NO_TRANSPOSE, KK_SYMMETRIC, N, b);
    CHECK_CLOSE(serial, x, want, N, ctx == ctx->host ? 0 : 1000 * KK_EPSILON);
    kk_gs_destroy(gs), kk_gs_destroy(plain);
    test_free_csr(ctx, &a), test_free_csr(NULL, &host), free(b), free(x), free(want);
  }
  kk_context_destroy(serial);
}

static void survives_failed_allocations(kk_context *ctx)
{
  enum { N = 120 };
  kk_csr     host = test_pattern_csr(POWER_LAW, N, N, true), a = test_upload_csr(ctx, &host);
  kk_scalar *x = test_upload(ctx, host.val, N, sizeof(*x));
  dense     *m = test_calloc(1, sizeof(*m));
  for (int variant = 0; variant < 4; variant++) {
    kk_gs_options options = kk_gs_defaults();
    options.method        = (kk_gs_method)(variant % 3);
    options.block         = variant == 3 ? 3 : 1;
    make_dense(&host, NULL, options, m);
    kk_status status = KK_ERROR_MEMORY;
    for (int64_t allowed = 0; status != KK_SUCCESS; allowed++) {
      kk_gs *gs = NULL;
      CHECK_OK(kk_gs_create(ctx, &options, &gs));
      ctx->host->allocations_left = allowed;
      status                      = kk_gs_setup(gs, &a, NULL, false);
      const bool ready            = status == KK_SUCCESS;
      if (ready) status = kk_gs_apply(gs, KK_TRANSPOSE, KK_SYMMETRIC, a.val, false, x);
      ctx->host->allocations_left = -1;
      CHECK(status == KK_SUCCESS || status == KK_ERROR_MEMORY, "status %d", (int)status);
      if (!ready) CHECK_OK(kk_gs_setup(gs, &a, NULL, true));
      m->gamma = kk_gs_describe(gs).damping;
      check_sweep(ctx, gs, m, KK_SYMMETRIC, 1, false);
      check_transpose(ctx, gs, N, KK_TRANSPOSE, KK_FORWARD, FLT_EPSILON);
      kk_gs_destroy(gs);
    }
  }
  kk_free(ctx, x), free(m);
  test_free_csr(ctx, &a), test_free_csr(NULL, &host);
}

int main(void)
{
  test_on_every_context(known_results);
  test_on_every_context(bad_diagonals_and_damping);
  test_on_every_context(refuses_unsorted_rows);
  test_on_every_context(random_cases);
  test_on_every_context(symmetric_bands);
  test_on_every_context(leaves_out_zeros);
  test_on_every_context(agrees_with_one_thread);
  test_on_every_context(survives_failed_allocations);
  return 0;
}
