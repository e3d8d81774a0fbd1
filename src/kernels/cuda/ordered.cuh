/* What the CUDA files for packed triangles share. */
#ifndef KK_ORDERED_CUH
#define KK_ORDERED_CUH

#include "triangle.h"

kk_status kk_walk_tiles(kk_context *ctx, const kk_triangle *t, const kk_walk *walk);
kk_status kk_each_row(kk_context *ctx, const kk_row_job *job);

/* Places that are all pending, and a ticket counter at zero, in the context's scratch memory. */
struct kk_pending_space {
  kk_scalar *places;
  void      *counter;
};
kk_status kk_pending_scratch(kk_context *ctx, int64_t count, kk_pending_space *space);

#endif
