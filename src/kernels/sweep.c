/* Hands sweeps to the back end, with the inner products that the context's watch asks for. */
#include "sweep.h"
#include <string.h>

kk_status kk_sweep_run(kk_context *ctx, const kk_sweep *sweeps, int count)
{
  enum { TAIL = 4 }; /* the sweeps before the last still run together with it */
  const kk_sweep_ops *ops   = KK_OPS(ctx, kk_sweep_ops);
  kk_watch           *watch = ctx->watch;
  if (!watch || !count) return ops->run(ctx, sweeps, count);
  const kk_sweep *last = &sweeps[count - 1];
  watch->formed        = last->y == watch->y && last->first == 0 && last->last == watch->n && last->columns <= 1;
  if (!watch->formed) return ops->run(ctx, sweeps, count);

  kk_sweep  tail[TAIL];
  const int length = (int)kk_min(count, TAIL);
  memcpy(tail, sweeps + count - length, (size_t)length * sizeof(*tail));
  tail[length - 1].dots = watch->dots;
  if (count > length) KK_TRY(ops->run(ctx, sweeps, count - length));
  return ops->run(ctx, tail, length);
}
