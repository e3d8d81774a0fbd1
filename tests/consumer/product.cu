/* trmm by a warp, inside a kernel. */
#include "product.cuh"

static __global__ void by_warp(product *p)
{
  const int status =
      kk_trmm_warp(KK_LEFT, KK_LOWER, KK_NO_TRANSPOSE, KK_NON_UNIT, ORDER, 1, kk_one(), p->a, ORDER, p->x, ORDER);
  if (!threadIdx.x) p->status = status;
}

void launch_by_warp(product *p)
{
  by_warp<<<1, 32>>>(p);
}
