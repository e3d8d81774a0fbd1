/* A matrix without its stored zeros. Assembly by blocks leaves many: two thirds of a vector Laplacian in 3D. */
#ifndef KK_THINNED_H
#define KK_THINNED_H

#include "csr.h"

typedef struct {
  kk_rearranged copy;  /* its val is NULL unless the matrix is thinned */
  bool          tried; /* on this pattern */
} kk_thinned;

/* Sets *csr to a's present values: the copy's if about half were zero at the first call, and a itself if not. The entries
   in diagonal blocks of the given order stay. Once an entry that was left out is not zero, the copy is given up for good,
   and *relapsed says so. A lack of memory for the copy is no failure. Start with a zeroed object. */
KK_INTERN kk_status kk_thinned_update(kk_context *ctx, const kk_csr *a, kk_int block, kk_thinned *thinned, kk_csr *csr,
                                      bool *relapsed);

/* Forgets the pattern. */
static inline void kk_thinned_clear(kk_context *ctx, kk_thinned *thinned)
{
  kk_rearranged_clear(ctx, &thinned->copy);
  thinned->tried = false;
}

#endif
