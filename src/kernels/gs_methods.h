/* The inside of a Gauss-Seidel smoother, and what each method supplies. */
#ifndef KK_GS_METHODS_H
#define KK_GS_METHODS_H

#include "split.h"
#include "thinned.h"
#include <kk/gs.h>

/* The columns that a method is given at a time; each needs its own work vectors. */
enum { KK_GS_COLUMNS = 8 };

/* x = [x +] M b */
typedef struct {
  kk_direction     direction;
  int              columns;
  const kk_scalar *b;
  int64_t          ldb;
  bool             add;
  kk_scalar       *x;
  int64_t          ldx;
} kk_gs_request;

typedef struct {
  /* Analyses the pattern unless that is done, takes the values, and fills in info and work_length. */
  kk_status (*update)(kk_gs *gs);
  kk_status (*apply)(kk_gs *gs, const kk_gs_request *request);
  /* Forgets the pattern. */
  void (*clear)(kk_gs *gs);
} kk_gs_ops;
KK_INTERN const kk_gs_ops kk_gs_two_stage, kk_gs_exact, kk_gs_multicolour;

typedef struct {
  kk_rearranged copy;
  kk_gs        *gs; /* owned; on the arrays of the copy */
  bool          stale;
} kk_gs_transposed;

struct kk_gs {
  kk_context      *ctx;
  const kk_gs_ops *ops;
  kk_gs_options    options;
  kk_gs_info       info;
  kk_csr           a, outside; /* borrowed */
  bool             ready;
  kk_thinned       thinned; /* for the two-stage method, whose result the pattern does not affect */
  kk_split         split;
  void            *own;         /* the method's further data */
  int64_t          work_length; /* for each column */
  int64_t          work_held;
  kk_scalar       *work;          /* owned, work_held long, in the context's memory */
  kk_gs_transposed transposed[2]; /* plain and conjugated */
};

/* Updates the split of a, and the parts of info that follow from it. */
KK_INTERN kk_status kk_gs_update_split(kk_gs *gs, const kk_csr *a);

/* Sweeps that wait to run together. The first failure sticks. */
typedef struct {
  kk_context *ctx;
  kk_status   status;
  int         count;
  kk_sweep    sweep[32];
} kk_sweep_queue;

static inline kk_status kk_queue_flush(kk_sweep_queue *queue)
{
  if (queue->status == KK_SUCCESS && queue->count) queue->status = kk_sweep_run(queue->ctx, queue->sweep, queue->count);
  queue->count = 0;
  return queue->status;
}

static inline void kk_queue_start(kk_context *ctx, kk_sweep_queue *queue)
{
  queue->ctx    = ctx;
  queue->status = KK_SUCCESS;
  queue->count  = 0;
}

static inline void kk_queue_add(kk_sweep_queue *queue, kk_sweep sweep)
{
  if (queue->count == sizeof(queue->sweep) / sizeof(sweep)) (void)kk_queue_flush(queue);
  queue->sweep[queue->count++] = sweep;
}

#endif
