/* Vector updates and reductions. Vectors have n entries and live in the context's memory; coefficients, results and
   arrays of pointers to vectors live on the host. Two vectors are the same array or do not overlap.

   A reduction adds in an order that n alone decides, so its bits do not depend on the run or on the number of threads.
   On CUDA it waits for the device, and an update does not. */
#ifndef KK_VECTOR_H
#define KK_VECTOR_H

#include <kk/context.h>

/* x_i = value. */
KK_API kk_status kk_vector_set(kk_context *ctx, int64_t n, kk_scalar value, kk_scalar *x);

/* y = beta y + alpha[0] x[0] + ... + alpha[count - 1] x[count - 1], added from the left. y is not read if beta is
   zero. x[j] may be y only for j < 4. With count = 0 this scales y. */
KK_API kk_status kk_vector_combine(kk_context *ctx, int64_t n, int64_t count, const kk_scalar alpha[],
                                   const kk_scalar *const x[], kk_scalar beta, kk_scalar *y);

/* w_i = x_i y_i. Any of the three may be the same. */
KK_API kk_status kk_vector_multiply(kk_context *ctx, int64_t n, const kk_scalar *x, const kk_scalar *y, kk_scalar *w);

/* w_i = x_i / y_i, and 0 where y_i is zero. Any of the three may be the same. */
KK_API kk_status kk_vector_divide(kk_context *ctx, int64_t n, const kk_scalar *x, const kk_scalar *y, kk_scalar *w);

/* dots[j] = y[j]^H x if conjugate, else y[j]^T x, for j < count. */
KK_API kk_status kk_vector_dots(kk_context *ctx, int64_t n, const kk_scalar *x, int64_t count,
                                const kk_scalar *const y[], bool conjugate, kk_scalar dots[]);

/* The square root of x^H x, formed without scaling. */
KK_API kk_status kk_vector_norm(kk_context *ctx, int64_t n, const kk_scalar *x, kk_real *norm);

#endif
