/* Splitting a matrix into its packed triangles and its inverted diagonal. */
#include "split.h"
#include "pass.h"
#include <kk/dense.h>
#include <string.h>

static void clear_mirrored(kk_context *ctx, kk_split *split)
{
  if (split->root) memset(split->part, 0, sizeof(split->part));
  kk_packed_clear(ctx, &split->mirrored);
  kk_free(ctx, split->root);
  split->root = NULL;
}

void kk_split_clear(kk_context *ctx, kk_split *split)
{
  clear_mirrored(ctx, split);
  kk_packed_clear(ctx, &split->part[KK_LOWER]);
  kk_packed_clear(ctx, &split->part[KK_UPPER]);
  kk_packed_clear(ctx, &split->blocks);
  kk_free(ctx, split->lower_end);
  kk_free(ctx, split->inverse);
  *split = (kk_split){.block      = split->block,
                      .narrow     = split->narrow,
                      .jagged     = split->jagged,
                      .may_mirror = split->may_mirror,
                      .unpacked   = split->unpacked,
                      .name       = split->name,
                      .bad_row    = split->bad_row};
}

int64_t kk_split_bytes(const kk_split *split)
{
  return split->part[KK_LOWER].bytes + split->part[KK_UPPER].bytes + split->blocks.bytes + split->mirrored.bytes +
         split->rows * (2 * (int64_t)sizeof(kk_int) + (split->block + !!split->root) * (int64_t)sizeof(kk_scalar));
}

static kk_status check_rows(kk_context *ctx, kk_tally found, kk_status status, const char *fault, kk_split *split)
{
  if (!found.max) return KK_SUCCESS;
  split->bad_row = (kk_int)kk_first_row(found.max);
  return kk_fail(ctx, status, "%s in row %lld", fault, (long long)split->bad_row);
}

static kk_status analyse(kk_context *ctx, kk_pass_job *job, kk_split *split)
{
  kk_tally found = {0};
  split->rows    = job->a.rows;
  KK_REQUIRE(ctx, split->rows % split->block == 0, "the block size %lld does not divide the %lld rows",
             (long long)split->block, (long long)split->rows);
  KK_TRY(kk_alloc(ctx, 2 * (int64_t)split->rows, sizeof(kk_int), &split->lower_end));
  job->split.lower_end   = split->lower_end;
  job->split.upper_begin = split->upper_begin = split->lower_end + split->rows;
  if (!split->name) KK_TRY(kk_pass_run(ctx, KK_PASS_DESCENTS, job, kk_max(job->a.nnz, split->rows), &found));
  KK_REQUIRE(ctx, !found.sum, "the columns of a row are not sorted");
  KK_TRY(kk_pass_run(ctx, KK_PASS_SPLIT, job, split->rows, &found));
  KK_TRY(check_rows(ctx, found, KK_ERROR_MISSING_DIAGONAL, "no diagonal entry is stored", split));
  split->nnz[KK_LOWER] = (kk_int)found.sum;
  split->nnz[KK_UPPER] = (kk_int)found.second_sum;
  return kk_alloc(ctx, (int64_t)split->rows * split->block, sizeof(kk_scalar), &split->inverse);
}

/* The inverse blocks get a CSR pattern for as long as it takes to pack them. */
static kk_status pack_blocks(kk_context *ctx, kk_int *host, kk_int *pattern, kk_split *split)
{
  const kk_int  n = split->block, rows = split->rows;
  kk_int       *col    = host + rows + 1;
  const kk_rows blocks = {rows, rows, rows * n, pattern, pattern + 1, pattern + rows + 1, split->inverse, NULL};
  for (int64_t i = 0; i <= rows; i++) host[i] = (kk_int)i * n;
  for (kk_int i = 0; i < rows; i++)
    for (kk_int k = 0; k < n; k++) *col++ = i - i % n + k;
  KK_TRY(kk_copy(ctx, host, col - host, sizeof(kk_int), pattern));
  if (split->blocks.val) return kk_packed_refresh(ctx, &blocks, &split->blocks, NULL);
  return kk_packed_create(ctx, &blocks, KK_PACK_DIAGONALS, &split->blocks, NULL);
}

/* B^-T = U^-1 L^-1 P by columns is B^-1 by rows. */
static kk_status solve_blocks(kk_context *ctx, const kk_pass_job *job, kk_split *split)
{
  const kk_int n = split->block, count = split->rows / n;
  kk_tally     found;
  KK_TRY(kk_pass_run(ctx, KK_PASS_BLOCKS, job, count, &found));
  KK_TRY(check_rows(ctx, found, KK_ERROR_ZERO_PIVOT, "a diagonal block is singular", split));
  for (kk_uplo uplo = KK_LOWER; uplo <= KK_UPPER; uplo++)
    KK_TRY(kk_trsm_batched(ctx, KK_LEFT, uplo, KK_NO_TRANSPOSE, uplo == KK_LOWER ? KK_UNIT : KK_NON_UNIT, n, n,
                           kk_one(), job->split.factors, n, (int64_t)n * n, split->inverse, n, (int64_t)n * n, count,
                           NULL));
  return KK_SUCCESS;
}

static kk_status invert_blocks(kk_context *ctx, kk_pass_job *job, kk_split *split)
{
  const int64_t entries = (int64_t)split->rows * split->block;
  kk_int       *host = NULL, *pattern = NULL;
  if (entries > KK_INT_MAX) return kk_fail(ctx, KK_ERROR_TOO_LARGE, "the diagonal blocks have too many entries");
  job->split.pivots = split->inverse;
  kk_status status  = kk_alloc(ctx, entries, sizeof(kk_scalar), &job->split.factors);
  if (status == KK_SUCCESS) status = solve_blocks(ctx, job, split);
  if (status == KK_SUCCESS) status = kk_alloc(ctx->host, split->rows + 1 + entries, sizeof(kk_int), &host);
  if (status == KK_SUCCESS) status = kk_alloc(ctx, split->rows + 1 + entries, sizeof(kk_int), &pattern);
  if (status == KK_SUCCESS) status = pack_blocks(ctx, host, pattern, split);
  kk_free(ctx, job->split.factors);
  kk_free(ctx->host, host);
  kk_free(ctx, pattern);
  return status;
}

static kk_status invert_diagonal(kk_context *ctx, kk_pass_job *job, kk_split *split)
{
  kk_tally found;
  job->split.inverse = split->inverse;
  KK_TRY(kk_pass_run(ctx, KK_PASS_DIAGONAL, job, split->rows, &found));
  split->dominated = !found.flags;
  return check_rows(ctx, found, KK_ERROR_ZERO_PIVOT, "the diagonal entry is zero", split);
}

static kk_status pack_triangle(kk_context *ctx, kk_rows a, kk_uplo uplo, int allowed, kk_split *split, bool *fits)
{
  a.scale = split->block == 1 ? split->inverse : NULL;
  a.nnz   = split->nnz[uplo];
  if (uplo == KK_LOWER) a.end = split->lower_end;
  else a.begin = split->upper_begin;
  if (split->part[uplo].val) return kk_packed_refresh(ctx, &a, &split->part[uplo], fits);
  return kk_packed_create(ctx, &a, allowed, &split->part[uplo], fits);
}

/* Both triangles take the same form. */
static kk_status pack_triangles(kk_context *ctx, kk_rows a, bool narrow, kk_split *split, bool *fits)
{
  const int jagged = narrow ? KK_PACK_NARROW : 0, any = jagged | KK_PACK_DIAGONALS;
  KK_TRY(pack_triangle(ctx, a, KK_LOWER, split->jagged ? jagged : any, split, fits));
  if (*fits) KK_TRY(pack_triangle(ctx, a, KK_UPPER, split->part[KK_LOWER].by_diagonals ? any : jagged, split, fits));
  if (!*fits || split->part[KK_LOWER].by_diagonals == split->part[KK_UPPER].by_diagonals) return KK_SUCCESS;
  kk_packed_clear(ctx, &split->part[KK_LOWER]);
  return pack_triangle(ctx, a, KK_LOWER, jagged, split, fits);
}

/* Leaves root NULL if the matrix does not suit. With few diagonals, scaling b would cost more than the mirror saves. */
static kk_status pack_mirrored(kk_context *ctx, kk_pass_job *job, kk_split *split)
{
  enum { LEAST_MEAN = 16, FORM = KK_PACK_DIAGONALS | KK_PACK_MIRROR | KK_PACK_ONLY_DIAGONALS | KK_PACK_ONLY_MIRROR };
  const bool separate = split->part[KK_LOWER].val && !split->root;
  if (separate || split->block > 1 || job->split.outside.nnz || job->a.nnz / LEAST_MEAN <= split->rows) {
    clear_mirrored(ctx, split);
    return KK_SUCCESS;
  }
  kk_tally found;
  if (!split->root) KK_TRY(kk_alloc(ctx, split->rows, sizeof(kk_scalar), &split->root));
  job->split.root = split->root;
  KK_TRY(kk_pass_run(ctx, KK_PASS_ROOT, job, split->rows, &found));
  kk_rows a    = job->a;
  bool    fits = !found.flags;
  a.scale      = split->root;
  if (fits && split->mirrored.val) KK_TRY(kk_packed_refresh(ctx, &a, &split->mirrored, &fits));
  else if (fits)
    KK_TRY(kk_packed_create(ctx, &a, FORM | (split->narrow ? KK_PACK_NARROW : 0), &split->mirrored, &fits));
  if (!fits || !split->mirrored.by_diagonals || !split->mirrored.diagonals.mirrored) clear_mirrored(ctx, split);
  for (kk_uplo uplo = KK_LOWER; split->root && uplo <= KK_UPPER; uplo++)
    split->part[uplo] = kk_mirrored_triangle(&split->mirrored, uplo);
  return KK_SUCCESS;
}

static kk_status update(kk_context *ctx, const kk_csr *a, const kk_csr *outside, kk_split *split)
{
  kk_pass_job job  = {.a     = kk_rows_of(a),
                      .split = {split->block, split->name, .lower_end = split->lower_end, split->upper_begin}};
  bool        fits = true;
  if (outside) job.split.outside = kk_rows_of(outside);
  if (!split->inverse) KK_TRY(analyse(ctx, &job, split));
  KK_TRY(split->block == 1 ? invert_diagonal(ctx, &job, split) : invert_blocks(ctx, &job, split));
  if (split->may_mirror) KK_TRY(pack_mirrored(ctx, &job, split));
  if (!split->unpacked && !split->root) KK_TRY(pack_triangles(ctx, job.a, split->narrow, split, &fits));
  if (fits) return KK_SUCCESS;
  kk_packed_clear(ctx, &split->part[KK_LOWER]);
  kk_packed_clear(ctx, &split->part[KK_UPPER]);
  return pack_triangles(ctx, job.a, false, split, &fits);
}

kk_status kk_split_update(kk_context *ctx, const kk_csr *a, const kk_csr *outside, kk_split *split)
{
  split->bad_row         = -1;
  const kk_status status = update(ctx, a, outside, split);
  if (status != KK_SUCCESS) kk_split_clear(ctx, split);
  return status;
}
