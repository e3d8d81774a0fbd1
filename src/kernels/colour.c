/* Greedy colouring of the rows of a pattern. */
#include "colour.h"
#include "csr.h"

/* taken[c] = i says that a neighbour of row i has colour c. */
static void mark_neighbours(const kk_int *row_start, const kk_int *col, kk_int i, const kk_int *colour, kk_int *taken)
{
  for (kk_int p = row_start[i]; p < row_start[i + 1]; p++)
    if (col[p] < i) taken[colour[col[p]]] = i;
}

kk_status kk_colour_rows(kk_context *ctx, const kk_csr *pattern, kk_int *colour, kk_int *colours)
{
  kk_rearranged transposed = {0};
  kk_int       *taken      = NULL;
  KK_TRY(kk_alloc(ctx->host, pattern->rows, sizeof(*taken), &taken));
  const kk_status status = kk_rearranged_transpose(ctx->host, pattern, &transposed);
  *colours               = 0;
  for (kk_int i = 0; status == KK_SUCCESS && i < pattern->rows; i++) {
    mark_neighbours(pattern->row_start, pattern->col, i, colour, taken);
    mark_neighbours(transposed.row_start, transposed.col, i, colour, taken);
    kk_int c = 0;
    while (c < *colours && taken[c] == i) c++;
    if (c == *colours) taken[(*colours)++] = -1;
    colour[i] = c;
  }
  kk_rearranged_clear(ctx->host, &transposed);
  kk_free(ctx->host, taken);
  return status;
}
