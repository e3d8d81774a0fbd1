/* SOR on two packed triangles, L' = E^-1 L and U' = E^-1 U. With c = (1 - omega) x - U' x from the old x,

     forward:        (I + L') h = E^-1 b + c
     then backward:  (I + U') x = (2 - omega) h - c

   so a symmetric sweep passes over the matrix one and a half times, and once for a zero guess, where c = 0. */
#include "triangle.h"
#include <kk/sor.h>
#include <kk/vector.h>

struct kk_sor {
  kk_context *ctx;
  kk_int      nnz;
  int         width; /* of the largest block */
  bool        ready;
  kk_real     omega, shift;
  kk_triangle t[2];    /* by kk_uplo */
  uint8_t    *nodes;   /* owned, rows, in the context's memory; NULL without blocks */
  kk_scalar  *inverse; /* owned, rows x width, in the context's memory: E^-1 */
  kk_scalar  *work[2]; /* owned, rows each from their first use on, in the context's memory */
  kk_report  *report;  /* owned, in the context's memory */
  int64_t     bytes;
};

static kk_status mark_nodes(kk_sor *sor, const kk_csr *a, const kk_int *node_start, uint8_t *nodes)
{
  for (kk_int first = 0; first < a->rows; first = *++node_start) {
    const int64_t size = (int64_t)node_start[1] - first;
    KK_REQUIRE(sor->ctx, *node_start == first && size > 0 && size <= kk_min(KK_NODE_LIMIT, a->rows - first),
               "the block at row %lld has %lld rows", (long long)*node_start, (long long)size);
    const kk_int *start = a->row_start + first;
    for (int r = 0; r < size; r++) {
      KK_REQUIRE(sor->ctx, (int64_t)start[r + 1] - start[r] == (int64_t)start[1] - start[0],
                 "the rows of the block at row %lld differ in length", (long long)first);
      nodes[first + r] = (uint8_t)(16 * r + size);
    }
    sor->width = (int)kk_max(sor->width, size);
  }
  return KK_SUCCESS;
}

static kk_status analyse(kk_sor *sor, const kk_csr *a, const kk_csr *host_pattern, const kk_int *node_start)
{
  kk_context *ctx       = sor->ctx;
  kk_host_csr host      = {0};
  kk_half     halves[2] = {{0}, {0}};
  uint8_t    *nodes     = NULL;
  kk_status   status    = kk_host_csr_get(ctx, a, host_pattern, &host);
  if (!status && node_start) status = kk_alloc(ctx->host, a->rows, sizeof(*nodes), &nodes);
  if (!status && nodes) status = mark_nodes(sor, &host.csr, node_start, nodes);
  if (!status && nodes) status = kk_provide(ctx, a->rows, sizeof(*nodes), &sor->nodes, &sor->bytes);
  if (!status && nodes) status = kk_copy(ctx, nodes, a->rows, sizeof(*nodes), sor->nodes);
  if (!status) status = kk_half_split(ctx->host, &host.csr, nodes, true, halves);
  if (!status) status = kk_triangle_build(ctx, 2, halves, false, sor->t);
  for (int h = 0; h < 2; h++) kk_half_free(ctx->host, &halves[h]);
  kk_free(ctx->host, nodes);
  kk_host_csr_release(ctx, &host);
  KK_TRY(status);
  sor->nnz = a->nnz;
  KK_TRY(kk_provide(ctx, a->rows, sor->width * sizeof(kk_scalar), &sor->inverse, &sor->bytes));
  return kk_report_create(ctx, &sor->report);
}

kk_status kk_sor_create(kk_context *ctx, const kk_csr *a, const kk_csr *host_pattern, const kk_int *node_start,
                        kk_sor **result)
{
  KK_REQUIRE(ctx, result, "the place for the result is NULL");
  *result     = NULL;
  kk_sor *sor = NULL;
  KK_TRY(kk_new(ctx, sizeof(*sor), &sor));
  sor->ctx               = ctx;
  sor->width             = 1;
  sor->omega             = 1;
  const kk_status status = analyse(sor, a, host_pattern, node_start);
  if (status) kk_sor_destroy(sor);
  else *result = sor;
  return status;
}

void kk_sor_destroy(kk_sor *sor)
{
  if (!sor) return;
  void *arrays[] = {sor->nodes, sor->inverse, sor->work[0], sor->work[1], sor->report};
  for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(sor->ctx, arrays[k]);
  for (int h = 0; h < 2; h++) kk_triangle_free(sor->ctx, &sor->t[h]);
  kk_free(sor->ctx->host, sor);
}

/* The walk y = E^-1 b. */
static kk_walk scaled(const kk_sor *sor, const kk_scalar *b, kk_scalar *y)
{
  return (kk_walk){.d = sor->inverse, .nodes = sor->nodes, .width = sor->width, .b = b, .y = y, .columns = 1};
}

kk_status kk_sor_set_values(kk_sor *sor, const kk_csr *a, kk_real omega, kk_real shift, kk_real tolerance)
{
  kk_context *ctx = sor->ctx;
  KK_TRY(kk_check_values(ctx, a, sor->t->rows, sor->nnz));
  KK_REQUIRE(ctx, isfinite(omega) && omega != 0 && isfinite(shift) && (!sor->nodes || (omega == 1 && shift == 0)),
             "omega is %g and the shift is %g%s", (double)omega, (double)shift, sor->nodes ? ", with blocks" : "");
  sor->ready     = false;
  sor->omega     = omega;
  sor->shift     = shift;
  kk_row_job job = {.kind = KK_ROW_SCALE, .rows = a->rows, .a = *a, .walk = scaled(sor, NULL, sor->inverse)};
  job.t          = sor->t[KK_LOWER];
  job.source     = sor->t[KK_UPPER];
  job.omega      = omega;
  job.shift      = shift;
  job.tolerance  = tolerance;
  job.report     = sor->report;
  KK_TRY(KK_OPS(ctx, kk_ordered_ops)->each_row(ctx, &job));
  kk_report report;
  KK_TRY(kk_report_take(ctx, sor->report, &report));
  if (report.first)
    return kk_fail(ctx, KK_ERROR_ZERO_PIVOT, "row %lld has a zero pivot", (long long)kk_noted_row(report.first));
  sor->ready = true;
  return KK_SUCCESS;
}

static kk_status check_vectors(const kk_sor *sor, const kk_scalar *b, const kk_scalar *x)
{
  KK_REQUIRE(sor->ctx, !sor->t->rows || (b && x && b != x), "b and x must be two arrays");
  return KK_SUCCESS;
}

static kk_status check_call(const kk_sor *sor, const kk_scalar *b, const kk_scalar *x)
{
  KK_REQUIRE(sor->ctx, sor->ready, "there are no usable values; call kk_sor_set_values()");
  return check_vectors(sor, b, x);
}

static kk_status need_work(kk_sor *sor, int k)
{
  return kk_provide(sor->ctx, sor->t->rows, sizeof(kk_scalar), &sor->work[k], &sor->bytes);
}

static kk_status sweep_once(kk_sor *sor, kk_direction direction, bool zero_guess, const kk_scalar *b, kk_scalar *x)
{
  kk_context           *ctx   = sor->ctx;
  const kk_ordered_ops *ops   = KK_OPS(ctx, kk_ordered_ops);
  const int             first = direction == KK_BACKWARD ? KK_UPPER : KK_LOWER;
  kk_walk               half  = scaled(sor, b, x);
  if (!zero_guess) {
    KK_TRY(need_work(sor, 0));
    const kk_walk old = {.z = {x}, .alpha = {1 - sor->omega}, .x = x, .y = sor->work[0], .columns = 1};
    KK_TRY(ops->walk(ctx, &sor->t[1 - first], &old));
    half.z[0]     = old.y;
    half.alpha[0] = 1;
  }
  KK_TRY(kk_triangle_solve(ctx, &sor->t[first], half));
  if (direction != KK_SYMMETRIC) return KK_SUCCESS;
  kk_walk back = {.z = {x, half.z[0]}, .alpha = {2 - sor->omega, -1}, .y = x, .columns = 1};
  if (zero_guess && sor->omega == 1) back = (kk_walk){.b = x, .y = x, .columns = 1};
  return kk_triangle_solve(ctx, &sor->t[KK_UPPER], back);
}

kk_status kk_sor_sweep(kk_sor *sor, kk_direction direction, int64_t sweeps, bool zero_guess, const kk_scalar *b,
                       kk_scalar *x)
{
  KK_TRY(check_call(sor, b, x));
  KK_REQUIRE(sor->ctx, (unsigned)direction <= KK_BACKWARD && sweeps > 0, "direction is %d and sweeps is %lld",
             (int)direction, (long long)sweeps);
  for (int64_t k = 0; sor->t->rows && k < sweeps; k++) KK_TRY(sweep_once(sor, direction, zero_guess && !k, b, x));
  return KK_SUCCESS;
}

/* x = (E + U)^-1 b, and then x += (E + L)^-1 (b - (2 / omega - 1) D x), where D = omega E - shift. */
kk_status kk_sor_eisenstat(kk_sor *sor, const kk_scalar *b, kk_scalar *x)
{
  kk_context  *ctx  = sor->ctx;
  const kk_int rows = sor->t->rows;
  KK_TRY(check_call(sor, b, x));
  if (!rows) return KK_SUCCESS;
  KK_TRY(need_work(sor, 0));
  KK_TRY(kk_triangle_solve(ctx, &sor->t[KK_UPPER], scaled(sor, b, x)));
  const kk_scalar weights[] = {kk_one(), kk_make((2 / sor->omega - 1) * sor->shift, 0)};
  if (sor->shift != 0) {
    KK_TRY(need_work(sor, 1));
    KK_TRY(kk_vector_combine(ctx, rows, 2, weights, (const kk_scalar *[]){b, x}, kk_zero(), sor->work[1]));
    b = sor->work[1];
  }
  kk_walk rest  = scaled(sor, b, sor->work[0]);
  rest.z[0]     = x;
  rest.alpha[0] = sor->omega - 2;
  KK_TRY(kk_triangle_solve(ctx, &sor->t[KK_LOWER], rest));
  return kk_vector_combine(ctx, rows, 1, weights, (const kk_scalar *[]){rest.y}, kk_one(), x);
}

static kk_status apply_part(const kk_sor *sor, const kk_csr *a, bool blocks, kk_real shift, const kk_scalar *b,
                            kk_scalar *x)
{
  KK_TRY(check_vectors(sor, b, x));
  KK_TRY(kk_check_values(sor->ctx, a, sor->t->rows, sor->nnz));
  KK_REQUIRE(sor->ctx, blocks == (sor->nodes != NULL), "the analysis has %sblocks", blocks ? "no " : "");
  kk_row_job job = {.kind = KK_ROW_PART, .rows = a->rows, .a = *a, .omega = sor->omega, .shift = shift};
  job.walk       = (kk_walk){.nodes = sor->nodes, .b = b, .y = x};
  return KK_OPS(sor->ctx, kk_ordered_ops)->each_row(sor->ctx, &job);
}

kk_status kk_sor_apply_upper(kk_sor *sor, const kk_csr *a, kk_real shift, const kk_scalar *b, kk_scalar *x)
{
  return apply_part(sor, a, false, shift, b, x);
}

kk_status kk_sor_apply_blocks(kk_sor *sor, const kk_csr *a, const kk_scalar *b, kk_scalar *x)
{
  return apply_part(sor, a, true, 0, b, x);
}

/* In microseconds: two copies that wait for the device, and a core's time for each row and entry. */
bool kk_sor_pays(const kk_sor *sor)
{
  const double on_host   = 25 + 0.008 * (double)sor->t->rows + 0.001 * (double)sor->nnz;
  double       on_device = 0;
  for (int h = 0; h < 2; h++) on_device += sor->t[h].schedule.microseconds;
  return on_device < on_host;
}

kk_triangular_info kk_sor_describe(const kk_sor *sor)
{
  kk_triangular_info info = kk_triangle_describe(2, sor->t);
  info.bytes += sor->bytes;
  return info;
}
