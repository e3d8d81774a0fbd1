/* Leaving out the stored zeros of a matrix, for as long as they stay zero. */
#include "thinned.h"
#include "pass.h"

/* Leaves the copy clear if a row is too long for one thread. */
static kk_status lay_out(kk_context *ctx, kk_pass_job *job, kk_rearranged *copy)
{
  const int64_t slices = kk_slices(job->a.rows);
  int64_t       kept   = 0;
  kk_tally      found;
  KK_TRY(kk_alloc(ctx, job->a.rows, sizeof(kk_int), &job->thin.length));
  KK_TRY(kk_alloc(ctx, slices + 1, sizeof(int64_t), &job->thin.start));
  KK_TRY(kk_pass_run(ctx, KK_PASS_THIN_ROWS, job, job->a.rows, &found));
  if (found.flags) return KK_SUCCESS;
  KK_TRY(kk_pass_run(ctx, KK_PASS_THIN_SLICES, job, slices, NULL));
  KK_TRY(kk_running_sums(ctx, slices, job->thin.start, &kept));
  KK_TRY(kk_rearranged_alloc(ctx, job->a.rows, job->a.cols, (kk_int)kept, copy));
  job->thin.copy = *copy;
  return kk_pass_run(ctx, KK_PASS_THIN_ROWS, job, job->a.rows, NULL);
}

static kk_status thin_if_worthwhile(kk_context *ctx, kk_pass_job job, kk_rearranged *copy)
{
  enum { SAMPLES = 2048 };
  kk_tally found = {0};
  if (job.a.nnz < SAMPLES) return KK_SUCCESS;
  kk_status status = kk_pass_run(ctx, KK_PASS_ZEROS, &job, SAMPLES, &found);
  if (status == KK_SUCCESS && 20 * found.sum >= 9 * SAMPLES) status = lay_out(ctx, &job, copy);
  if (status != KK_SUCCESS) kk_rearranged_clear(ctx, copy);
  kk_free(ctx, job.thin.length);
  kk_free(ctx, job.thin.start);
  return status == KK_ERROR_MEMORY ? KK_SUCCESS : status;
}

kk_status kk_thinned_update(kk_context *ctx, const kk_csr *a, kk_int block, kk_thinned *thinned, kk_csr *csr,
                            bool *relapsed)
{
  kk_pass_job job = {.a = kk_rows_of(a), .thin = {.block = block}};
  kk_tally    found;
  *csr      = *a;
  *relapsed = false;
  if (!thinned->tried) KK_TRY(thin_if_worthwhile(ctx, job, &thinned->copy));
  thinned->tried = true;
  if (!thinned->copy.val) return KK_SUCCESS;
  job.thin.copy = thinned->copy;
  KK_TRY(kk_pass_run(ctx, KK_PASS_THIN_VALUES, &job, a->nnz, &found));
  *relapsed = found.sum != 0;
  if (*relapsed) kk_rearranged_clear(ctx, &thinned->copy);
  else *csr = kk_rearranged_csr(&thinned->copy);
  return KK_SUCCESS;
}
