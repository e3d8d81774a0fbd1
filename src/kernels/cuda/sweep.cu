/* Sweeps on the device, one kernel each. */
#include "sweep.cuh"

static kk_status run(kk_context *ctx, const kk_sweep *sweeps, int count)
{
  for (int k = 0; k < count; k++) {
    const kk_packed    *a    = sweeps[k].a[0];
    const kk_sweep_grid grid = {sweeps[k], 0, 1, k % 2 == 1};
    KK_TRY(!a || a->by_diagonals ? kk_sweep_diagonals(ctx, grid) : kk_sweep_jagged(ctx, grid));
  }
  return KK_SUCCESS;
}

KK_CUDA_TABLE(kk_sweep_ops) = {run};
