/* The multicolour ordering. */
#include "colour.h"
#include "factor.h"

kk_status kk_order_by_colours(kk_context *ctx, const kk_csr *pattern, kk_int *order)
{
  kk_context *host      = ctx->host;
  kk_host_csr a         = {0};
  kk_half     halves[2] = {{0}, {0}};
  kk_int     *colour = NULL, colours = 0;
  KK_TRY(kk_host_csr_get(host, pattern, pattern, &a));
  KK_REQUIRE(host, order || !a.csr.rows, "the place for the order is NULL");
  if (!a.csr.rows) return KK_SUCCESS;
  kk_status status = kk_half_split(host, &a.csr, NULL, false, halves);
  if (!status) status = kk_alloc(host, a.csr.rows, sizeof(*colour), &colour);
  if (!status) status = kk_colour_rows(host, &a.csr, colour, &colours);
  if (!status) status = kk_half_sort(host, &halves[KK_LOWER], colour, 1, 1, (kk_int[]){0, a.csr.rows}, order);
  for (int h = 0; h < 2; h++) kk_half_free(host, &halves[h]);
  kk_free(host, colour);
  return status;
}
