/* Multicolour Gauss-Seidel. The matrix is permuted so that each colour is a range of whole slices, whose rows do not
   refer to each other. In terms of u = D x, and in place on the permuted right-hand side, colour c gets

     u_c = omega (b_c - L' u)   going forward,   and then   u_c = (2 - omega) u_c - omega U' u   going back,

   so a symmetric sweep reads each entry once. */
#include "colour.h"
#include "gs_methods.h"
#include "half.h"
#include "pass.h"

/* All arrays are owned. */
typedef struct {
  kk_int        colours;
  int64_t      *first;            /* colours + 1, on the host: each colour's first row */
  kk_int       *order, *position; /* in the context's memory: new row to old, or -1 for padding; old to new */
  kk_rearranged permuted;
} colouring;

/* Host arrays that last for the analysis. */
typedef struct {
  kk_host_csr pattern;
  kk_int     *position, *order, *permuted_start;
} host_arrays;

/* Colours the rows, and sorts them by colour. */
static kk_status number_rows(kk_context *ctx, const kk_csr *pattern, host_arrays *host, colouring *c)
{
  KK_TRY(kk_alloc(ctx->host, pattern->rows, sizeof(kk_int), &host->position));
  kk_int *colour = host->position;
  KK_TRY(kk_colour_rows(ctx, pattern, colour, &c->colours));
  KK_TRY(kk_new(ctx, ((size_t)c->colours + 2) * sizeof(*c->first), &c->first));
  for (kk_int i = 0; i < pattern->rows; i++) c->first[colour[i] + 2]++;
  for (kk_int k = 2; k < c->colours + 2; k++) c->first[k] = c->first[k - 1] + kk_slices(c->first[k]) * KK_SLICE;
  const int64_t rows = c->first[c->colours + 1];
  if (rows >= KK_INT_MAX) return kk_fail(ctx, KK_ERROR_TOO_LARGE, "the coloured matrix has too many rows");

  KK_TRY(kk_alloc(ctx->host, rows, sizeof(kk_int), &host->order));
  KK_TRY(kk_fill_bytes(ctx->host, 0xff, rows, sizeof(kk_int), host->order));
  for (kk_int i = 0; i < pattern->rows; i++) {
    host->position[i]              = (kk_int)c->first[colour[i] + 1]++;
    host->order[host->position[i]] = i;
  }
  for (kk_int k = 1; k <= c->colours; k++) c->first[k] = kk_slices(c->first[k]) * KK_SLICE;
  return KK_SUCCESS;
}

static kk_status analyse(kk_gs *gs, host_arrays *host, colouring *c)
{
  kk_context *ctx = gs->ctx;
  KK_TRY(kk_host_csr_get(ctx, &gs->a, NULL, &host->pattern));
  const kk_csr pattern = host->pattern.csr;
  KK_TRY(number_rows(ctx, &pattern, host, c));
  const kk_int rows = (kk_int)c->first[c->colours];
  KK_TRY(kk_alloc(ctx->host, rows + 1, sizeof(kk_int), &host->permuted_start));
  kk_int *start = host->permuted_start;
  start[0]      = 0;
  for (kk_int i = 0; i < rows; i++) {
    const kk_int old = host->order[i];
    start[i + 1]     = start[i] + (old < 0 ? 0 : pattern.row_start[old + 1] - pattern.row_start[old]);
  }
  KK_TRY(kk_alloc(ctx, rows, sizeof(kk_int), &c->order));
  KK_TRY(kk_alloc(ctx, pattern.rows, sizeof(kk_int), &c->position));
  KK_TRY(kk_rearranged_alloc(ctx, rows, rows, pattern.nnz, &c->permuted));
  KK_TRY(kk_copy(ctx, host->order, rows, sizeof(kk_int), c->order));
  KK_TRY(kk_copy(ctx, host->position, pattern.rows, sizeof(kk_int), c->position));
  KK_TRY(kk_copy(ctx, start, rows + 1, sizeof(kk_int), c->permuted.row_start));
  gs->split.name        = c->order;
  gs->split.jagged      = true;
  const kk_pass_job job = {
      .a       = kk_rows_of(&gs->a),
      .permute = {c->order, c->position, c->permuted.row_start, c->permuted.col, c->permuted.source}};
  return kk_pass_run(ctx, KK_PASS_PERMUTE, &job, rows, NULL);
}

static kk_status update(kk_gs *gs)
{
  if (!gs->own) {
    host_arrays host = {0};
    KK_TRY(kk_new(gs->ctx, sizeof(colouring), &gs->own));
    const kk_status status   = analyse(gs, &host, gs->own);
    kk_int         *arrays[] = {host.position, host.order, host.permuted_start};
    for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(gs->ctx->host, arrays[k]);
    kk_host_csr_release(gs->ctx, &host.pattern);
    KK_TRY(status);
  }
  const colouring *c = gs->own;
  kk_csr           permuted;
  KK_TRY(kk_rearranged_refresh(gs->ctx, gs->a.val, false, &c->permuted, &permuted));
  KK_TRY(kk_gs_update_split(gs, &permuted));
  gs->work_length  = permuted.rows;
  gs->info.colours = c->colours;
  gs->info.bytes += kk_rearranged_bytes(&c->permuted) + ((int64_t)permuted.rows + gs->a.rows) * (int64_t)sizeof(kk_int);
  return KK_SUCCESS;
}

/* u_c = keep u_c - omega T' u for each colour in turn. The first has no entries in T. */
static void add_half_sweep(const kk_gs *gs, int columns, kk_uplo uplo, kk_real keep, kk_sweep_queue *queue)
{
  const colouring *c  = gs->own;
  const int64_t    ld = gs->work_length;
  for (kk_int k = keep == 1; k < c->colours; k++) {
    const kk_int colour = uplo == KK_LOWER ? k : c->colours - 1 - k;
    kk_queue_add(queue, (kk_sweep){.a       = {&gs->split.part[uplo]},
                                   .alpha   = -gs->options.omega,
                                   .x       = gs->work,
                                   .term    = {{keep, gs->work, ld}},
                                   .y       = gs->work,
                                   .first   = (kk_int)c->first[colour],
                                   .last    = (kk_int)c->first[colour + 1],
                                   .columns = columns,
                                   .ldx     = ld,
                                   .ldy     = ld});
  }
}

static kk_status apply(kk_gs *gs, const kk_gs_request *request)
{
  const colouring *c     = gs->own;
  const kk_real    omega = gs->options.omega;
  const int64_t    ld    = gs->work_length;
  kk_sweep_queue   queue;
  kk_queue_start(gs->ctx, &queue);
  for (int k = 0; k < request->columns; k++)
    KK_TRY(kk_gather(gs->ctx,
                     (kk_gathering){.source = c->order, .from = request->b + k * request->ldb, .to = gs->work + k * ld},
                     ld));
  if (request->direction != KK_BACKWARD) add_half_sweep(gs, request->columns, KK_LOWER, omega, &queue);
  if (request->direction != KK_FORWARD)
    add_half_sweep(gs, request->columns, KK_UPPER, request->direction == KK_SYMMETRIC ? 2 - omega : omega, &queue);
  KK_TRY(kk_queue_flush(&queue));
  for (int k = 0; k < request->columns; k++) {
    const kk_gathering back = {c->position, gs->work + k * ld, gs->split.inverse, request->x + k * request->ldx,
                               .add = request->add};
    KK_TRY(kk_gather(gs->ctx, back, gs->a.rows));
  }
  return KK_SUCCESS;
}

static void clear(kk_gs *gs)
{
  colouring *c = gs->own;
  kk_split_clear(gs->ctx, &gs->split);
  if (!c) return;
  kk_rearranged_clear(gs->ctx, &c->permuted);
  kk_free(gs->ctx, c->order);
  kk_free(gs->ctx, c->position);
  kk_free(gs->ctx->host, c->first);
  kk_free(gs->ctx->host, c);
  gs->own = NULL;
}

const kk_gs_ops kk_gs_multicolour = {update, apply, clear};
