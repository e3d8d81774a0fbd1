/* A = L + D + U, packed for sweeps.

   With a pointwise D the triangles are stored as L D^-1 and U D^-1. The smoothers then work on u = D x, so that a
   product needs no pass to scale its vector, and the stored values lie near 1, where single precision holds them. With
   blocks, the triangles are stored as they are, and D^-1 is a matrix of its own.

   A wide symmetric stencil with a positive diagonal is stored as one triangle of S A S, with S = D^(-1/2). Its smoothers
   work on u = S^-1 x, and have to scale b first. */
#ifndef KK_SPLIT_H
#define KK_SPLIT_H

#include "sweep.h"

/* The arrays are owned, in the context's memory, unless marked. */
typedef struct {
  kk_int        block;
  bool          narrow;     /* wanted; it is given up when a value does not fit */
  bool          jagged;     /* wanted, for sweeps in place */
  bool          may_mirror; /* for sweeps that read both triangles at once */
  bool          unpacked;   /* only the diagonal is wanted */
  const kk_int *name;       /* borrowed; see kk_pass_job */
  kk_int        rows, bad_row;
  bool          dominated; /* no row outweighs its diagonal entry */
  kk_int        nnz[2];    /* by kk_uplo */
  kk_packed     part[2];   /* borrowed from mirrored, if that is packed */
  kk_packed     mirrored;
  kk_scalar    *root;                    /* rows: S, if mirrored is packed */
  kk_int       *lower_end, *upper_begin; /* rows */
  kk_scalar    *inverse;                 /* rows * block: D^-1, by rows */
  kk_packed     blocks;                  /* D^-1, if block > 1 */
} kk_split;

/* Analyses the pattern unless that is done, and takes the values. Set the members up to name before the first call. */
KK_INTERN kk_status kk_split_update(kk_context *ctx, const kk_csr *a, const kk_csr *outside, kk_split *split);
/* Forgets the pattern, and keeps the members up to name. */
KK_INTERN void    kk_split_clear(kk_context *ctx, kk_split *split);
KK_INTERN int64_t kk_split_bytes(const kk_split *split);

/* An estimate of the spectral radius of D^-1 A, from below. */
KK_INTERN kk_status kk_split_spectral_radius(kk_context *ctx, const kk_split *split, kk_real *radius);

#endif
