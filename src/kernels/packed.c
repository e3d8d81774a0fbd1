/* Choosing a packed form, and copying values into it. */
#include "pass.h"
#include <stdio.h>
#include <string.h>

kk_status kk_packed_alloc(kk_context *ctx, int64_t count, size_t size, kk_packed *packed, void *pointer)
{
  packed->bytes += count * (int64_t)size;
  return kk_alloc(ctx, count, size, pointer);
}

void kk_packed_clear(kk_context *ctx, kk_packed *packed)
{
  if (!packed->by_diagonals) {
    const kk_jagged *form     = &packed->jagged;
    void            *arrays[] = {form->start,     form->length,    form->rank,     form->wide,       form->page,
                                 form->low,       form->high,      form->long_row, form->first_long, form->piece,
                                 form->piece_col, form->piece_val, form->piece_sum};
    for (size_t k = 0; k < sizeof(arrays) / sizeof(*arrays); k++) kk_free(ctx, arrays[k]);
    kk_free(ctx->host, form->host_long_row);
  }
  kk_free(ctx, packed->val);
  memset(packed, 0, sizeof(*packed));
}

/* A refresh that can find nothing takes no tally, and so does not wait for the device. */
static kk_status fill(kk_context *ctx, const kk_rows *a, const kk_packed *packed, bool first, kk_tally *found)
{
  const kk_pass_job job = {.a = *a, .first = first, .packed = *packed};
  *found                = (kk_tally){0};
  if (packed->by_diagonals)
    return KK_OPS(ctx, kk_pass_ops)
        ->fill_diagonals(ctx, &job, first || packed->narrow || packed->diagonals.mirrored ? found : NULL);
  KK_TRY(kk_pass_run(ctx, KK_PASS_FILL_PIECES, &job, packed->jagged.pieces, NULL));
  return KK_OPS(ctx, kk_pass_ops)->fill_jagged(ctx, &job, packed->narrow ? found : NULL);
}

/* Diagonals are guessed from a sample, so the first fill may refute them, or their symmetry. */
static kk_status create(kk_context *ctx, const kk_rows *a, int allowed, kk_packed *packed, kk_tally *found)
{
  for (;;) {
    kk_packed_clear(ctx, packed);
    packed->rows   = a->rows;
    packed->cols   = a->cols;
    packed->nnz    = a->nnz;
    packed->narrow = !KK_SINGLE && (allowed & KK_PACK_NARROW);
    if (allowed & KK_PACK_DIAGONALS) KK_TRY(kk_diagonals_lay_out(ctx, a, allowed, packed));
    if (!packed->val && (allowed & KK_PACK_ONLY_DIAGONALS)) return KK_SUCCESS;
    if (!packed->val) KK_TRY(kk_jagged_lay_out(ctx, a, packed));
    KK_TRY(fill(ctx, a, packed, true, found));
    if (found->flags & KK_FOUND_STRAY) allowed &= ~KK_PACK_DIAGONALS;
    else if (found->sum) allowed &= ~KK_PACK_MIRROR;
    else return KK_SUCCESS;
  }
}

kk_status kk_packed_create(kk_context *ctx, const kk_rows *a, int allowed, kk_packed *packed, bool *fits)
{
  kk_tally        found  = {0};
  const kk_status status = create(ctx, a, allowed, packed, &found);
  if (status != KK_SUCCESS) kk_packed_clear(ctx, packed);
  if (fits) *fits = !(found.flags & KK_FOUND_MISFIT);
  return status;
}

kk_status kk_packed_refresh(kk_context *ctx, const kk_rows *a, kk_packed *packed, bool *fits)
{
  kk_tally found;
  KK_TRY(fill(ctx, a, packed, false, &found));
  if (found.sum)
    return kk_packed_create(ctx, a, KK_PACK_DIAGONALS | (packed->narrow ? KK_PACK_NARROW : 0), packed, fits);
  if (fits) *fits = !(found.flags & KK_FOUND_MISFIT);
  return KK_SUCCESS;
}

void kk_packed_describe(const kk_packed *packed, bool thinned, char *text, size_t length)
{
  const char *precision = packed->narrow ? " in single precision" : "", *zeros = thinned ? ", without zeros" : "";
  if (packed->by_diagonals)
    (void)snprintf(text, length, "%d diagonals%s%s%s", packed->diagonals.count,
                   packed->diagonals.mirrored ? ", stored as one triangle" : "", precision, zeros);
  else
    (void)snprintf(text, length, "jagged slices with %s indices%s%s%s", packed->jagged.high ? "mixed" : "16-bit",
                   packed->jagged.long_rows ? " and long rows" : "", precision, zeros);
}
