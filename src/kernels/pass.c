/* Counting and selecting rows, with passes. */
#include "pass.h"

kk_status kk_running_sums(kk_context *ctx, int64_t count, int64_t *numbers, int64_t *total)
{
  int64_t *host = NULL;
  KK_TRY(kk_alloc(ctx->host, count + 1, sizeof(*host), &host));
  kk_status status = kk_copy(ctx, numbers, count, sizeof(*host), host + 1);
  if (status == KK_SUCCESS) {
    host[0] = 0;
    for (int64_t k = 0; k < count; k++) host[k + 1] += host[k];
    *total = host[count];
    status = kk_copy(ctx, host, count + 1, sizeof(*host), numbers);
  }
  kk_free(ctx->host, host);
  return status;
}

static kk_status select_rows(kk_context *ctx, kk_pass_job *job, int64_t *total)
{
  const int64_t slices = kk_slices(job->a.rows);
  KK_TRY(kk_alloc(ctx, slices + 1, sizeof(int64_t), &job->select.start));
  KK_TRY(kk_pass_run(ctx, KK_PASS_SELECT, job, slices, NULL));
  KK_TRY(kk_running_sums(ctx, slices, job->select.start, total));
  KK_TRY(kk_alloc(ctx, *total, sizeof(kk_span), &job->select.list));
  return kk_pass_run(ctx, KK_PASS_SELECT, job, slices, NULL);
}

kk_status kk_rows_longer_than(kk_context *ctx, const kk_rows *a, kk_int length, kk_span **list, kk_int *count)
{
  kk_pass_job     job    = {.a = *a, .select = {.length = length}};
  int64_t         total  = 0;
  const kk_status status = select_rows(ctx, &job, &total);
  kk_free(ctx, job.select.start);
  if (status != KK_SUCCESS) kk_free(ctx, job.select.list);
  *list  = status == KK_SUCCESS ? job.select.list : NULL;
  *count = (kk_int)total;
  return status;
}
