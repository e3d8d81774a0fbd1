/* Products from plain CSR arrays, and the transposed pattern. */
#include "csr.h"
#include "cpu/panel.h"
#include "cpu/row_dot.h"
#include "cpu/row_eights.h"
#include "cpu/stream.h"
#include "cpu/team.h"
#include "pass.h"
#include "sweep.h"

/* The first row of a thread, so that all get the same sum of rows and entries. */
static kk_int first_row(const kk_csr *a, kk_team team, int rank)
{
  if (rank == 0 || rank == team.size || !a->rows) return rank ? a->rows : 0;
  return kk_rows_before(a->row_start + 1, a->rows, kk_team_share(team, rank, (int64_t)a->nnz + a->rows));
}

/* Rows this short overlap one another in the processor, so one sum is as fast as two and has fewer branches. */
KK_INLINE void multiply_short_rows(const kk_product job, kk_int first, kk_int last, bool plain)
{
  const kk_csr *a = &job.a;
  for (int64_t i = first, p = first < last ? a->row_start[first] : 0; i < last; i++) {
    kk_running_sum running = kk_running_zero();
    for (const int64_t end = a->row_start[i + 1]; p < end; p++)
      running = kk_running_add(running, a->val, p, false, job.x, a->col[p]);
    const kk_scalar sum = kk_running_total(running);
    job.y[i]            = plain ? sum : kk_scale_add(job.alpha, sum, job.z ? job.z[i] : kk_zero());
  }
}

static bool has_long_rows(const kk_csr *a)
{
  return a->nnz / 20 >= a->rows;
}

/* Gathers spare the mispredicted branches of short rows. On long rows they gain only if they are quick. */
static bool gathers(const kk_context *ctx, const kk_csr *a)
{
  return KK_ROW_EIGHTS && a->nnz / 4 >= kk_max(1, a->rows) && (ctx->quick_gathers || !has_long_rows(a));
}

/* Without quick gathers, slices cost more for each entry than long rows do. They must then save many bytes. */
static bool suits_jagged(const kk_context *ctx, const kk_csr *a, bool narrow)
{
  if (a->nnz < 400000) return false;
  return narrow || (KK_ROW_EIGHTS && ctx->quick_gathers) || (!KK_COMPLEX && !has_long_rows(a));
}

static void gather_share(void *argument, kk_team team)
{
  const kk_product *job = argument;
  kk_multiply_eights(*job, first_row(&job->a, team, team.rank), first_row(&job->a, team, team.rank + 1));
}

static void multiply_share(void *argument, kk_team team)
{
  enum { AHEAD = 256, SHORT = 16, CACHED = 1 << 19 };
  const kk_product job = *(const kk_product *)argument;
  const kk_csr    *a   = &job.a;
  if (job.list) {
    const int64_t last = kk_team_share(team, team.rank + 1, job.listed);
    for (int64_t k = kk_team_share(team, team.rank, job.listed); k < last; k++) {
      const kk_span row = job.list[k];
      job.y[row.row] = kk_scale_add(job.alpha, kk_row_dot(a->col, a->val, row.begin, row.end, job.x), job.z[row.row]);
    }
    return;
  }
  const kk_int first = first_row(a, team, team.rank), last = first_row(a, team, team.rank + 1);
  if (a->nnz < CACHED && a->nnz / SHORT < a->rows) {
    if (job.alpha == 1 && !job.z) multiply_short_rows(job, first, last, true);
    else multiply_short_rows(job, first, last, false);
    return;
  }
  for (kk_int i = first; i < last; i++) {
    const int64_t begin = a->row_start[i];
    kk_prefetch(a->val, (begin + AHEAD) * (int64_t)sizeof(kk_scalar), 1);
    kk_prefetch(a->col, (begin + AHEAD) * (int64_t)sizeof(kk_int), 1);
    const kk_scalar sum = kk_row_dot(a->col, a->val, begin, a->row_start[i + 1], job.x);
    job.y[i]            = kk_scale_add(job.alpha, sum, job.z ? job.z[i] : kk_zero());
  }
}

static kk_status multiply(kk_context *ctx, const kk_product *product)
{
  kk_product job = *product;
  kk_team_run(ctx, (int64_t)job.a.nnz + (job.list ? 0 : job.a.rows),
              !job.list && gathers(ctx, &job.a) ? gather_share : multiply_share, &job);
  return KK_SUCCESS;
}

typedef struct {
  kk_block_product product;
  int              width;
  kk_scalar       *panel;
} panel_job;

KK_INLINE void panel_steps(const panel_job *job, int width, kk_team team)
{
  const kk_block_product product = job->product;
  kk_panel_fill(&product, width, kk_team_share(team, team.rank, product.a.cols),
                kk_team_share(team, team.rank + 1, product.a.cols), job->panel);
  kk_team_barrier(team);
  kk_panel_multiply(&product, width, first_row(&product.a, team, team.rank), first_row(&product.a, team, team.rank + 1),
                    job->panel);
}

static void panel_share(void *argument, kk_team team)
{
  const panel_job *job = argument;
  if (job->width == KK_MAX_COLUMNS) panel_steps(job, KK_MAX_COLUMNS, team);
  else panel_steps(job, KK_MAX_COLUMNS / 2, team);
}

static kk_status multiply_block(kk_context *ctx, const kk_block_product *product)
{
  panel_job job = {*product, product->columns > KK_MAX_COLUMNS / 2 ? KK_MAX_COLUMNS : KK_MAX_COLUMNS / 2, NULL};
  KK_TRY(kk_scratch(ctx, (size_t)product->a.cols * (size_t)job.width * sizeof(kk_scalar), &job.panel));
  kk_team_run(ctx, 4 * (int64_t)product->a.nnz, panel_share, &job);
  return KK_SUCCESS;
}

static void scatter(const kk_product *product, bool conjugate)
{
  const kk_product job = *product;
  for (kk_int j = 0; j < job.a.cols && job.z != job.y; j++) job.y[j] = job.z ? job.z[j] : kk_zero();
  for (kk_int i = 0; i < job.a.rows; i++) {
    const kk_scalar factor = job.alpha * job.x[i];
    for (kk_int p = job.a.row_start[i]; p < job.a.row_start[i + 1]; p++)
      job.y[job.a.col[p]] = kk_fma(kk_conj_if(conjugate, job.a.val[p]), factor, job.y[job.a.col[p]]);
  }
}

/* Each thread owns a range of columns, and reads only the chunks of rows that reach into it. */
enum { CHUNK = 256 };

typedef struct {
  const kk_csr        *a;
  const kk_rearranged *t;
  kk_span             *chunk; /* begin and end bound the columns of each */
  kk_int              *total; /* the entries of each thread */
} transposition;

static void bound_chunks(const transposition *job, int64_t first, int64_t last)
{
  const kk_csr *a = job->a;
  for (int64_t c = first; c < last; c++) {
    const kk_int end = a->row_start[kk_min((c + 1) * CHUNK, a->rows)];
    kk_int       low = a->cols, high = -1;
    for (kk_int p = a->row_start[c * CHUNK]; p < end; p++) {
      low  = a->col[p] < low ? a->col[p] : low;
      high = a->col[p] > high ? a->col[p] : high;
    }
    job->chunk[c] = (kk_span){0, low, high + 1};
  }
}

/* Advances next[j] for each entry in columns left to right, and if asked puts the entry where it pointed. */
KK_INLINE void visit_columns(const transposition *job, kk_int left, kk_int right, bool place)
{
  const kk_csr        a    = *job->a;
  const kk_rearranged t    = *job->t;
  kk_int             *next = t.row_start + 1;
  for (int64_t c = 0; c * CHUNK < a.rows; c++) {
    if (job->chunk[c].end <= left || job->chunk[c].begin >= right) continue;
    for (kk_int i = (kk_int)(c * CHUNK); i < kk_min((c + 1) * CHUNK, a.rows); i++)
      for (kk_int p = a.row_start[i], end = a.row_start[i + 1]; p < end; p++) {
        if (a.col[p] < left || a.col[p] >= right) continue;
        const kk_int q = next[a.col[p]]++;
        if (!place) continue;
        t.col[q]    = i;
        t.source[q] = p;
      }
  }
}

static void transpose_share(void *argument, kk_team team)
{
  const transposition *job    = argument;
  const int64_t        chunks = kk_ceil_div(job->a->rows, CHUNK);
  const kk_int         left   = (kk_int)kk_team_share(team, team.rank, job->a->cols);
  const kk_int         right  = (kk_int)kk_team_share(team, team.rank + 1, job->a->cols);
  kk_int              *next = job->t->row_start + 1, start = 0;
  bound_chunks(job, kk_team_share(team, team.rank, chunks), kk_team_share(team, team.rank + 1, chunks));
  kk_team_barrier(team);

  for (kk_int j = left; j < right; j++) next[j] = 0;
  visit_columns(job, left, right, false);
  job->total[team.rank] = 0;
  for (kk_int j = left; j < right; j++) job->total[team.rank] += next[j];
  kk_team_barrier(team);

  for (int rank = 0; rank < team.rank; rank++) start += job->total[rank];
  for (kk_int j = left; j < right; j++) {
    const kk_int length = next[j];
    next[j]             = start;
    start += length;
  }
  visit_columns(job, left, right, true);
}

static kk_status transpose(kk_context *ctx, const kk_csr *a, const kk_rearranged *transposed)
{
  const size_t  chunks = (size_t)kk_ceil_div(a->rows, CHUNK);
  transposition job    = {a, transposed, NULL, NULL};
  KK_TRY(kk_scratch(ctx, chunks * sizeof(kk_span) + (size_t)ctx->threads * sizeof(kk_int), &job.chunk));
  job.total                = (kk_int *)(job.chunk + chunks);
  transposed->row_start[0] = 0;
  kk_team_run(ctx, a->nnz, transpose_share, &job);
  return KK_SUCCESS;
}

KK_ISA_TABLE(kk_csr_ops) = {.multiply        = multiply,
                            .scatter         = scatter,
                            .multiply_block  = multiply_block,
                            .transpose       = transpose,
                            .suits_jagged    = suits_jagged,
                            .packing_entries = 100000,
                            .longest_mean    = INT64_MAX,
                            .suits_scattered = true,
                            .slow_row        = INT64_MAX,
                            .panel_mean      = 10};
