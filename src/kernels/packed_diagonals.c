/* Laying a matrix out by diagonals, which a sample of its rows suggests. */
#include "pass.h"
#include <string.h>

/* Adds an offset to the ascending set; false if the set is full. d is where to start looking, and moves on. */
static bool add_offset(kk_diagonals *form, int32_t offset, int *d)
{
  while (*d < form->count && form->offset[*d] < offset) ++*d;
  if (*d < form->count && form->offset[*d] == offset) return true;
  if (form->count == KK_MAX_DIAGONALS || (*d > 0 && form->offset[*d - 1] >= offset)) return false;
  memmove(form->offset + *d + 1, form->offset + *d, (size_t)(form->count++ - *d) * sizeof(offset));
  form->offset[*d] = offset;
  return true;
}

static bool merge_samples(const int32_t *offsets, int64_t samples, kk_diagonals *form)
{
  for (int64_t sample = 0; sample < samples; sample++, offsets += KK_MAX_DIAGONALS + 1)
    for (int k = 1, d = 0; k <= offsets[0]; k++)
      if (!add_offset(form, offsets[k], &d)) return false;
  return true;
}

static kk_status sample_rows(kk_context *ctx, const kk_rows *a, bool mirror, kk_diagonals *form, kk_tally *found)
{
  const int64_t samples = kk_min(a->rows, KK_SAMPLES), numbers = samples * (KK_MAX_DIAGONALS + 1);
  kk_pass_job   job  = {.a = *a, .sample = {.mirror = mirror}};
  int32_t      *host = NULL;
  KK_TRY(kk_alloc(ctx->host, numbers, sizeof(*host), &host));
  job.sample.offsets = host;
  kk_status status   = ctx == ctx->host ? KK_SUCCESS : kk_alloc(ctx, numbers, sizeof(*host), &job.sample.offsets);
  if (status == KK_SUCCESS) status = kk_pass_run(ctx, KK_PASS_SAMPLE, &job, samples, found);
  if (ctx != ctx->host) {
    if (status == KK_SUCCESS) status = kk_copy(ctx, job.sample.offsets, numbers, sizeof(*host), host);
    kk_free(ctx, job.sample.offsets);
  }
  if (status == KK_SUCCESS && !merge_samples(host, samples, form)) found->flags |= KK_FOUND_STRAY;
  kk_free(ctx->host, host);
  return status;
}

static bool symmetric_offsets(const kk_diagonals *form)
{
  for (int d = 0; d < form->count; d++)
    if (form->offset[d] != -form->offset[form->count - 1 - d]) return false;
  return true;
}

kk_status kk_diagonals_lay_out(kk_context *ctx, const kk_rows *a, int allowed, kk_packed *packed)
{
  if (a->nnz > (int64_t)a->rows * KK_MAX_DIAGONALS) return KK_SUCCESS;
  kk_diagonals form   = {0};
  kk_tally     found  = {0};
  const bool   mirror = (allowed & KK_PACK_MIRROR) && a->rows == a->cols;
  KK_TRY(sample_rows(ctx, a, mirror, &form, &found));
  if (found.flags & KK_FOUND_STRAY) return KK_SUCCESS;
  if (mirror && !found.flags && symmetric_offsets(&form)) form.mirrored = form.count / 2;
  if (!form.mirrored && (allowed & KK_PACK_ONLY_MIRROR)) return KK_SUCCESS;

  /* Padding may add what the indices of CSR take; twice that where half of the values are saved. */
  const int64_t padded = (int64_t)form.count * a->rows;
  if (padded < a->nnz || 2 * padded > (form.mirrored ? 4 : 3) * (int64_t)a->nnz) return KK_SUCCESS;

  /* An odd number of slices keeps the diagonals in different cache sets. */
  form.stride          = (kk_slices(a->rows) | 1) * KK_SLICE;
  packed->by_diagonals = true;
  packed->diagonals    = form;
  const int64_t count  = KK_SLICE + (form.count - form.mirrored) * form.stride;
  KK_TRY(kk_packed_alloc(ctx, count, kk_packed_value_size(packed), packed, &packed->val));
  return kk_fill_bytes(ctx, 0, count, kk_packed_value_size(packed), packed->val);
}

/* The values start where kk_diagonal_position() then finds those of the whole. */
kk_packed kk_mirrored_triangle(const kk_packed *whole, kk_uplo uplo)
{
  kk_packed     part = *whole;
  kk_diagonals *form = &part.diagonals;
  const int     half = form->mirrored, skipped = uplo == KK_LOWER ? half + 1 : 1;
  if (uplo == KK_UPPER) memcpy(form->offset, whole->diagonals.offset + half + 1, (size_t)half * sizeof(*form->offset));
  form->count    = half;
  form->mirrored = uplo == KK_LOWER ? half : 0;
  part.val       = (char *)whole->val + skipped * form->stride * (int64_t)kk_packed_value_size(whole);
  part.bytes     = 0;
  return part;
}
