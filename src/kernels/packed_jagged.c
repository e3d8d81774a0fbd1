/* Laying a matrix out in jagged slices, with its long rows in pieces. */
#include "pass.h"

/* Turns spans of entries into spans of pieces, in host memory, and copies both to the form. */
static kk_status cut_long_rows(kk_context *ctx, kk_piece **host_pieces, kk_packed *packed)
{
  kk_jagged *form = &packed->jagged;
  kk_span   *row  = form->host_long_row;
  KK_TRY(kk_copy(ctx, form->long_row, form->long_rows, sizeof(*row), row));
  for (kk_int r = 0; r < form->long_rows; r++) form->pieces += (kk_int)kk_ceil_div(row[r].end - row[r].begin, KK_PIECE);
  KK_TRY(kk_alloc(ctx->host, form->pieces, sizeof(kk_piece), host_pieces));

  kk_int pieces = 0, entries = 0;
  for (kk_int r = 0; r < form->long_rows; r++) {
    const kk_int first = pieces;
    for (int64_t p = row[r].begin; p < row[r].end; p += KK_PIECE) {
      const kk_int length      = (kk_int)kk_min(KK_PIECE, row[r].end - p);
      (*host_pieces)[pieces++] = (kk_piece){(kk_int)p, entries, entries + length};
      entries += length;
    }
    row[r] = (kk_span){row[r].row, first, pieces};
  }
  row[form->long_rows] = (kk_span){packed->rows, pieces, pieces};
  KK_TRY(kk_packed_alloc(ctx, pieces, sizeof(kk_piece), packed, &form->piece));
  KK_TRY(kk_packed_alloc(ctx, entries, sizeof(kk_int), packed, &form->piece_col));
  KK_TRY(kk_packed_alloc(ctx, entries, sizeof(kk_scalar), packed, &form->piece_val));
  KK_TRY(kk_packed_alloc(ctx, (int64_t)pieces * KK_MAX_COLUMNS, sizeof(kk_scalar), packed, &form->piece_sum));
  KK_TRY(kk_copy(ctx, *host_pieces, pieces, sizeof(kk_piece), form->piece));
  return kk_copy(ctx, row, form->long_rows, sizeof(*row), form->long_row);
}

static kk_status index_long_rows(kk_context *ctx, kk_packed *packed)
{
  kk_jagged    *form   = &packed->jagged;
  const int64_t slices = kk_slices(packed->rows);
  kk_int       *first  = NULL;
  KK_TRY(kk_packed_alloc(ctx, slices, sizeof(*first), packed, &form->first_long));
  KK_TRY(kk_alloc(ctx->host, slices, sizeof(*first), &first));
  kk_int r = 0;
  for (int64_t s = 0; s < slices; s++) {
    while (form->host_long_row[r].row < s * KK_SLICE) r++;
    first[s] = r;
  }
  const kk_status status = kk_copy(ctx, first, slices, sizeof(*first), form->first_long);
  kk_free(ctx->host, first);
  return status;
}

static kk_status lay_out_long_rows(kk_context *ctx, const kk_rows *a, kk_packed *packed)
{
  kk_jagged *form   = &packed->jagged;
  kk_piece  *pieces = NULL;
  KK_TRY(kk_rows_longer_than(ctx, a, form->limit, &form->long_row, &form->long_rows));
  packed->bytes += form->long_rows * (int64_t)sizeof(kk_span);
  KK_TRY(kk_alloc(ctx->host, form->long_rows + 1, sizeof(kk_span), &form->host_long_row));
  const kk_status status = cut_long_rows(ctx, &pieces, packed);
  kk_free(ctx->host, pieces);
  return status == KK_SUCCESS ? index_long_rows(ctx, packed) : status;
}

kk_status kk_jagged_lay_out(kk_context *ctx, const kk_rows *a, kk_packed *packed)
{
  kk_jagged    *form   = &packed->jagged;
  const int64_t slices = kk_slices(a->rows);
  form->limit          = kk_jagged_limit(a->rows, a->nnz);
  KK_TRY(kk_packed_alloc(ctx, slices + 1, sizeof(*form->start), packed, &form->start));
  KK_TRY(kk_packed_alloc(ctx, slices, KK_SLICE, packed, &form->length));
  KK_TRY(kk_packed_alloc(ctx, slices, KK_SLICE, packed, &form->rank));
  KK_TRY(kk_packed_alloc(ctx, slices, 1, packed, &form->wide));
  KK_TRY(kk_packed_alloc(ctx, slices * KK_PAGE_SLOTS, sizeof(*form->page), packed, &form->page));
  KK_TRY(kk_fill_bytes(ctx, 0, slices, 1, form->wide));
  KK_TRY(kk_fill_bytes(ctx, 0xff, slices * KK_PAGE_SLOTS, sizeof(*form->page), form->page));

  const kk_pass_job job = {.a = *a, .packed = *packed};
  kk_tally          ranked, paged;
  int64_t           positions = 0;
  KK_TRY(kk_pass_run(ctx, KK_PASS_RANK, &job, slices, &ranked));
  KK_TRY(kk_pass_run(ctx, KK_PASS_PAGES, &job, a->rows, &paged));
  KK_TRY(kk_running_sums(ctx, slices, form->start, &positions));
  form->reach = (kk_int)paged.max;

  if (ranked.flags & KK_FOUND_LONG) KK_TRY(lay_out_long_rows(ctx, a, packed));
  if (paged.flags & KK_FOUND_WIDE) {
    KK_TRY(kk_pass_run(ctx, KK_PASS_WIDE, &job, slices, &paged));
    form->wide_slices = (int64_t)paged.sum;
    KK_TRY(kk_packed_alloc(ctx, positions, sizeof(*form->high), packed, &form->high));
  }
  KK_TRY(kk_packed_alloc(ctx, positions, sizeof(*form->low), packed, &form->low));
  return kk_packed_alloc(ctx, positions, kk_packed_value_size(packed), packed, &packed->val);
}
