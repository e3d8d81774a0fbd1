/* What the consumer's two files share. Both hold device code from the header, which must not clash when linked. */
#ifndef CONSUMER_PRODUCT_CUH
#define CONSUMER_PRODUCT_CUH

#include <kk/dense_inline.h>

constexpr int ORDER = 20;

/* x := the lower triangle of a, times x. */
struct product {
  kk_scalar a[ORDER * ORDER], x[ORDER];
  int       status;
};

static __host__ __device__ inline void multiply_by_thread(product *p)
{
  p->status =
      kk_trmm_thread(KK_LEFT, KK_LOWER, KK_NO_TRANSPOSE, KK_NON_UNIT, ORDER, 1, kk_one(), p->a, ORDER, p->x, ORDER);
}

/* p is in device memory. */
void launch_by_warp(product *p);

#endif
