/* The contestants of the dense suite. Each runs a whole batch in place, and returns 0 unless it fails. */
#ifndef BENCH_DENSE_H
#define BENCH_DENSE_H

#include "dense_ops.h"

typedef int DenseRun(kk_context *ctx, const kk_dense_batch *batch);

typedef struct {
  DenseRun   *thread, *warp; /* the inline forms; warp may be NULL */
  DenseRun   *prepare;       /* untimed work for the vendor, before each batch */
  DenseRun   *vendor_batched, *vendor_single;
  DenseRun   *finish; /* puts the result of vendor_batched in place, if it is not */
  const char *batched_names[3], *single_names[3];
} DenseContestants;

KK_INTERN DenseContestants dense_on_device;

#endif
