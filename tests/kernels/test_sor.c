/* SOR against its definition, row by row, and against worked examples. */
#include "ordered_cases.h"
#include <kk/sor.h>

typedef struct {
  kk_int  node;
  kk_real omega, shift;
} relaxation;

/* Relaxes a node by iterating on its rows, which converges since the diagonal dominates. */
static void relax(const kk_csr *a, relaxation r, kk_int first, const kk_scalar *b, kk_scalar *x)
{
  for (int k = 0; k < (r.node == 1 ? 1 : 40 * r.node); k++) {
    const kk_int i   = first + k % r.node;
    kk_scalar    sum = b[i];
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++)
      if (a->col[p] != i) sum -= kk_mul(a->val[p], x[a->col[p]]);
    x[i] = (1 - r.omega) * x[i] + r.omega * kk_div(sum, *entry_of(a, i, i) + kk_make(r.shift, 0));
  }
}

static void reference(const kk_csr *a, relaxation r, kk_direction direction, const kk_scalar *b, kk_scalar *x)
{
  for (kk_int i = 0; direction != KK_BACKWARD && i < a->rows; i += r.node) relax(a, r, i, b, x);
  for (kk_int i = a->rows - r.node; direction != KK_FORWARD && i >= 0; i -= r.node) relax(a, r, i, b, x);
}

static kk_status create(kk_context *ctx, const kk_csr *a, kk_int node, kk_sor **sor)
{
  kk_int *start = test_calloc(a->rows / node + 1, sizeof(*start));
  for (kk_int k = 0; k <= a->rows / node; k++) start[k] = k * node;
  const kk_status status = kk_sor_create(ctx, a, NULL, node > 1 ? start : NULL, sor);
  free(start);
  return status;
}

static void check_apply_upper(kk_context *ctx, kk_sor *sor, const kk_csr *host, const kk_csr *a, relaxation r,
                              const kk_scalar *host_b)
{
  const kk_int n    = a->rows;
  kk_scalar   *want = test_calloc(n, sizeof(*want)), *b = test_upload(ctx, host_b, n, sizeof(*b)),
            *x = upload_nans(ctx, n);
  for (kk_int i = 0; i < n; i++)
    for (kk_int p = host->row_start[i]; p < host->row_start[i + 1]; p++) {
      const kk_int j = host->col[p];
      if (j >= i)
        want[i] += kk_mul(j > i ? host->val[p] : (1 / r.omega) * (host->val[p] + kk_make(r.shift, 0)), host_b[j]);
    }
  CHECK_OK(kk_sor_apply_upper(sor, a, r.shift, b, x));
  CHECK_CLOSE(ctx, x, want, n, ROUNDING);
  kk_free(ctx, b);
  kk_free(ctx, x);
  free(want);
}

static void check_sweeps(kk_context *ctx, const kk_csr *host, const kk_csr *a, relaxation r)
{
  const kk_int n   = a->rows;
  kk_sor      *sor = NULL;
  CHECK_OK(create(ctx, a, r.node, &sor));
  CHECK_OK(kk_sor_set_values(sor, a, r.omega, r.shift, 0));
  kk_scalar *host_b = test_random_vector(n), *b = test_upload(ctx, host_b, n, sizeof(*b));
  for (int k = 0; k < (n < 2000 ? 6 : 2); k++) {
    const bool zero   = k % 2;
    const int  sweeps = 1 + (int)test_random_below(2);
    kk_scalar *want   = zero ? test_calloc(n, sizeof(*want)) : test_random_vector(n);
    kk_scalar *x      = zero ? upload_nans(ctx, n) : test_upload(ctx, want, n, sizeof(*x));
    for (int s = 0; s < sweeps; s++) reference(host, r, (kk_direction)(k / 2), host_b, want);
    CHECK_OK(kk_sor_sweep(sor, (kk_direction)(k / 2), sweeps, zero, b, x));
    CHECK_CLOSE(ctx, x, want, n, ROUNDING);
    kk_free(ctx, x);
    free(want);
  }
  if (r.node == 1) check_apply_upper(ctx, sor, host, a, r, host_b);
  kk_free(ctx, b);
  free(host_b);
  kk_sor_destroy(sor);
}

static void every_shape(kk_context *ctx)
{
  for (int s = 0; s < SHAPES; s++) {
    kk_csr host = shape_matrix(shapes[s]), a = test_upload_csr(ctx, &host);
    check_sweeps(ctx, &host, &a, (relaxation){shapes[s].node, 1, 0});
    check_sweeps(ctx, &host, &a, (relaxation){1, (kk_real)1.25, (kk_real)0.5});
    test_free_csr(ctx, &a);
    test_free_csr(NULL, &host);
  }
}

static void worked_examples(kk_context *ctx)
{
  kk_sor    *sor = NULL;
  kk_scalar *b = table_vector(ctx, 4, (double[]){1, 2, 3, 4}), *x = upload_nans(ctx, 4);
  kk_csr     a = upload_table(ctx, 3, (double[]){4, -1, NAN, -2, 5, -1, NAN, -3, 6});
  CHECK_OK(create(ctx, &a, 1, &sor));
  CHECK(kk_sor_sweep(sor, KK_SYMMETRIC, 1, true, b, x) == KK_ERROR_ARGUMENT, "it swept with no values");
  CHECK_OK(kk_sor_set_values(sor, &a, 1, 0, 0));
  CHECK_OK(kk_sor_sweep(sor, KK_SYMMETRIC, 1, true, b, x));
  CHECK_TABLE(ctx, x, ROUNDING, 0.4125, 0.65, 0.75);
  CHECK_OK(kk_sor_set_values(sor, &a, (kk_real)1.5, 0, 0));
  CHECK_OK(kk_sor_eisenstat(sor, b, x));
  CHECK_TABLE(ctx, x, 1e-6, 0.717188, 1.032188, 1.280391);
  CHECK_OK(kk_sor_apply_upper(sor, &a, 0, b, x));
  CHECK_TABLE(ctx, x, ROUNDING, 2.0 / 3, 11.0 / 3, 12);
  CHECK(kk_sor_set_values(sor, &a, 1, -5, 0) == KK_ERROR_ZERO_PIVOT && strstr(kk_context_error(ctx), "row 1"),
        "a zero passed");
  kk_sor_destroy(sor);
  CHECK(create(ctx, &a, 3, &sor) == KK_ERROR_ARGUMENT && !sor, "a block of unlike rows passed");
  test_free_csr(ctx, &a);

  a = upload_table(ctx, 4, (double[]){0, 1, NAN, NAN, 1, 0, NAN, NAN, 1, 1, 5, 2, 1, 1, 1, 6});
  CHECK_OK(create(ctx, &a, 2, &sor));
  CHECK_OK(kk_sor_set_values(sor, &a, 1, 0, 0));
  CHECK_OK(kk_sor_sweep(sor, KK_FORWARD, 1, true, b, x));
  CHECK_TABLE(ctx, x, ROUNDING, 2, 1, -1.0 / 14, 5.0 / 28);
  kk_sor_destroy(sor);
  test_free_csr(ctx, &a);
  kk_free(ctx, b);
  kk_free(ctx, x);
}

/* In copies of [2 1; . 2], a forward sweep must read the second entry before it writes that. */
static bool upper_pairs(kk_int i, kk_int j, void *data)
{
  (void)data;
  return j == i || (j == i + 1 && i % 2 == 0);
}

static void old_values_are_read(kk_context *ctx)
{
  enum { ROWS = 20000 };
  kk_csr     host   = test_csr_from(ROWS, ROWS, 1, upper_pairs, NULL);
  kk_scalar *host_b = test_calloc(ROWS, sizeof(*host_b)), *want = test_calloc(ROWS, sizeof(*want));
  for (kk_int i = 0; i < ROWS; i++) {
    *entry_of(&host, i, i) = kk_make(2, 0);
    if (i % 2 == 0) *entry_of(&host, i, i + 1) = kk_one();
    want[i]   = kk_make(i % 2 ? 1 : 2, 0);
    host_b[i] = 2 * want[i];
  }
  kk_csr     a = test_upload_csr(ctx, &host);
  kk_scalar *b = test_upload(ctx, host_b, ROWS, sizeof(*b)), *x = upload_nans(ctx, ROWS);
  kk_sor    *sor = NULL;
  CHECK_OK(create(ctx, &a, 1, &sor));
  CHECK_OK(kk_sor_set_values(sor, &a, 1, 0, 0));
  for (int run = 0; run < (kk_context_backend(ctx) == KK_BACKEND_SERIAL ? 2 : 1000); run++) {
    CHECK_OK(kk_fill_bytes(ctx, 0, ROWS, sizeof(*x), x));
    CHECK_OK(kk_sor_sweep(sor, KK_FORWARD, 1, run % 2, b, x));
    CHECK_CLOSE(ctx, x, want, ROWS, 0);
  }
  kk_sor_destroy(sor);
  kk_free(ctx, b);
  kk_free(ctx, x);
  free(host_b);
  free(want);
  test_free_csr(ctx, &a);
  test_free_csr(NULL, &host);
}

static kk_status whole_life(kk_context *ctx, const kk_csr *a, kk_int node, const kk_scalar *b, kk_scalar *x)
{
  kk_sor   *sor    = NULL;
  kk_status status = create(ctx, a, node, &sor);
  if (!status) status = kk_sor_set_values(sor, a, 1, 0, 0);
  if (!status) status = kk_sor_eisenstat(sor, b, x);
  if (!status) status = kk_sor_sweep(sor, KK_SYMMETRIC, 2, false, b, x);
  kk_sor_destroy(sor);
  return status;
}

static kk_scalar *sweep_twice(kk_context *ctx, const kk_csr *host, const kk_scalar *host_b)
{
  kk_csr     a = test_upload_csr(ctx, host);
  kk_scalar *b = test_upload(ctx, host_b, a.rows, sizeof(*b)), *x = upload_nans(ctx, a.rows);
  CHECK_OK(whole_life(ctx, &a, 1, b, x));
  kk_scalar *result = test_download(ctx, x, a.rows, sizeof(*x));
  kk_free(ctx, b);
  kk_free(ctx, x);
  test_free_csr(ctx, &a);
  return result;
}

static void same_bits(kk_context *ctx)
{
  for (int s = SMALL_SHAPES; s < SHAPES - 1; s++) {
    kk_csr a = shape_matrix(shapes[s]);
    check_repeatable(ctx, &a, sweep_twice);
    test_free_csr(NULL, &a);
  }
}

typedef struct {
  kk_csr     a;
  kk_scalar *vectors;
} problem;

static kk_status attempt(kk_context *ctx, void *data)
{
  const problem *p = data;
  return whole_life(ctx, &p->a, 3, p->vectors, p->vectors + p->a.rows);
}

static void failed_allocations(kk_context *ctx)
{
  kk_csr  host = shape_matrix((shape){BOX, 108, 3, 3, 0});
  problem p    = {test_upload_csr(ctx, &host), upload_nans(ctx, 2 * (int64_t)host.rows)};
  starve(ctx, attempt, &p);
  kk_free(ctx, p.vectors);
  test_free_csr(ctx, &p.a);
  test_free_csr(NULL, &host);
}

int main(void)
{
  test_on_every_context(worked_examples);
  test_on_every_context(every_shape);
  test_on_every_context(old_values_are_read);
  test_on_every_context(same_bits);
  test_on_every_context(failed_allocations);
  return 0;
}
