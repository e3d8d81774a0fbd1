/* A CSR matrix times several vectors. They are first interleaved into a panel, so that an entry of the matrix meets all of
   them in one or two cache lines, and needs no gather. */
#ifndef KK_PANEL_H
#define KK_PANEL_H

#include "cpu/stream.h"
#include "csr.h"

enum { KK_PANEL_ROWS = 128 }; /* that are transposed at a time */

/* Rows first to last of the panel, from the vectors. Columns beyond theirs are zero. */
KK_INLINE void kk_panel_fill(const kk_block_product *job, int width, int64_t first, int64_t last, kk_scalar *panel)
{
  const bool                  stream = job->a.cols * (int64_t)sizeof(kk_scalar) * width > KK_STREAMED_BYTES;
  _Alignas(KK_LINE) kk_scalar tile[KK_PANEL_ROWS * KK_MAX_COLUMNS] = {0};
  for (int64_t top = first; top < last; top += KK_PANEL_ROWS) {
    const int64_t n = kk_min(KK_PANEL_ROWS, last - top), bytes = n * width * (int64_t)sizeof(kk_scalar);
    for (int c = 0; c < job->columns; c++) {
      kk_prefetch_entries(job->x, c * job->ldx + top + KK_PANEL_ROWS, KK_PANEL_ROWS);
      for (int64_t l = 0; l < n; l++) tile[l * width + c] = job->x[c * job->ldx + top + l];
    }
    if (stream) kk_stream_copy(tile, bytes, panel + top * width);
    else memcpy(panel + top * width, tile, (size_t)bytes);
  }
  kk_stream_end();
}

KK_INLINE void kk_panel_row(const kk_csr *a, int width, int64_t i, const kk_scalar *panel, kk_scalar *KK_RESTRICT sum)
{
  enum { AHEAD = 48 };
  const int64_t end = a->row_start[i + 1];
  kk_scalar     total[KK_MAX_COLUMNS];
  for (int c = 0; c < width; c++) total[c] = kk_zero();
  for (int64_t p = a->row_start[i]; p < end; p++) {
    const kk_scalar value = a->val[p], *factor = panel + (int64_t)a->col[p] * width;
    kk_prefetch_entries(panel, (int64_t)a->col[kk_min(p + AHEAD, a->nnz - 1)] * width, width);
#pragma GCC unroll 1
    for (int c = 0; c < width; c++) total[c] = kk_fma(value, factor[c], total[c]);
  }
  for (int c = 0; c < width; c++) sum[c] = total[c];
}

/* Rows first to last of the product. */
KK_INLINE void kk_panel_multiply(const kk_block_product *job, int width, int64_t first, int64_t last,
                                 const kk_scalar *panel)
{
  const bool stream = !job->add && job->a.rows * (int64_t)sizeof(kk_scalar) * job->columns > KK_STREAMED_BYTES;
  _Alignas(KK_LINE) kk_scalar tile[KK_PANEL_ROWS * KK_MAX_COLUMNS], column[KK_PANEL_ROWS];
  for (int64_t top = first; top < last; top += KK_PANEL_ROWS) {
    const int64_t n = kk_min(KK_PANEL_ROWS, last - top);
    for (int64_t l = 0; l < n; l++) kk_panel_row(&job->a, width, top + l, panel, tile + l * width);
    for (int c = 0; c < job->columns; c++) {
      kk_scalar *y = job->y + c * job->ldy + top, *to = stream ? column : y;
      for (int64_t l = 0; l < n; l++) to[l] = job->add ? y[l] + tile[l * width + c] : tile[l * width + c];
      if (stream) kk_stream_copy(column, n * (int64_t)sizeof(*y), y);
    }
  }
  kk_stream_end();
}

#endif
