/* Checks one form of trmm, trsm and trtri against the reference BLAS. */
#ifndef KK_TEST_DENSE_CASES_H
#define KK_TEST_DENSE_CASES_H

#include "dense_ops.h"
#include "harness.h"

/* Runs a batch that is in the context's memory. If batch->info is not NULL, it gets each problem's status. */
typedef kk_status dense_form(kk_context *ctx, const kk_dense_batch *batch);

enum { DENSE_FLAG_SETS = 24 };

/* A batch with the given set of flags, and with a random alpha, leading dimensions and strides. It has no arrays. */
KK_INTERN kk_dense_batch dense_shape(kk_dense_task task, int flags, kk_int order, kk_int vectors, int64_t count);

/* Fills a shape with random data and NaN wherever BLAS does not look, and checks the results and that all else
   stays. If singular is set, about half of the triangles get zeros on the diagonal. */
KK_INTERN void dense_check(kk_context *ctx, dense_form *form, kk_dense_batch shape, bool singular);

/* dense_check() of every task and set of flags at each order from 0 to 65; then of singular triangles, and alpha = 0. */
KK_INTERN void dense_check_all_flags(kk_context *ctx, dense_form *form);

#endif
