/* Greedy colouring of a square pattern, in host memory. */
#ifndef KK_COLOUR_H
#define KK_COLOUR_H

#include "backend.h"

/* Gives each row, in turn, the lowest colour that no row coupled to it has, through an entry on either side of the
   diagonal. So a matrix and its transpose get the same colours. val is not read. */
KK_INTERN kk_status kk_colour_rows(kk_context *ctx, const kk_csr *pattern, kk_int *colour, kk_int *colours);

#endif
