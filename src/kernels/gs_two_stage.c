/* Two-stage Gauss-Seidel. In terms of u = D x and T' = T D^-1, a half-sweep on the residual r is

     w_0 = gamma r;   w_(j+1) = (1 - gamma) w_j + gamma (r - omega T' w_j);   u += omega w_s.

   w_0 is never stored, and the last step also adds to u, so the default symmetric sweep is three passes. The compact
   form is two: it follows the product omega (2 - omega) (D + omega U)^-1 D (D + omega L)^-1, which is SSOR. */
#include "gs_methods.h"

/* Undamped inner sweeps make the operator indefinite once D^-1 A has eigenvalues well above 2. Without inner sweeps a
   half-sweep is a Jacobi step, whose limit is sharp and so needs a margin. */
static kk_status choose_damping(kk_gs *gs)
{
  kk_real radius = 2;
  if (!gs->split.dominated) KK_TRY(kk_split_spectral_radius(gs->ctx, &gs->split, &radius));
  const kk_real limit = gs->options.inner_sweeps ? 2 : (kk_real)1.8 / gs->options.omega;
  gs->info.damping    = radius > limit && isfinite(radius) ? limit / radius : 1;
  return KK_SUCCESS;
}

/* The work vectors. The last three are there only if needed. */
enum { U, R, SCALED, INNER };

static kk_status update(kk_gs *gs)
{
  const int sweeps     = gs->options.inner_sweeps;
  gs->split.may_mirror = sweeps && !gs->options.compact && !gs->options.one_way;
  kk_csr a;
  bool   relapsed = false;
  KK_TRY(kk_thinned_update(gs->ctx, &gs->a, gs->split.block, &gs->thinned, &a, &relapsed));
  if (relapsed) kk_split_clear(gs->ctx, &gs->split);
  KK_TRY(kk_gs_update_split(gs, &a));
  gs->work_length = kk_slices(gs->a.rows) * KK_SLICE *
                    (sweeps > 1                              ? INNER + 2
                     : gs->split.block > 1 || gs->split.root ? INNER
                                                             : SCALED);

  gs->info.damping = gs->options.inner_damping;
  return gs->info.damping > 0 ? KK_SUCCESS : choose_damping(gs);
}

typedef struct {
  const kk_gs         *gs;
  const kk_gs_request *request;
  int64_t              ld;
  kk_sweep_queue       queue;
} plan;

static kk_scalar *work(const plan *p, int which)
{
  // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): the work vectors are reserved before a sweep
  return p->gs->work + (int64_t)which * p->request->columns * p->ld;
}

static kk_term term(const plan *p, kk_real c, const kk_scalar *v)
{
  return (kk_term){c, v, v == p->request->b ? p->request->ldb : v == p->request->x ? p->request->ldx : p->ld};
}

static void enqueue(plan *p, kk_sweep sweep)
{
  sweep.last    = p->gs->a.rows;
  sweep.columns = p->request->columns;
  sweep.ldx     = term(p, 0, sweep.x).ld;
  sweep.ldy     = term(p, 0, sweep.y).ld;
  kk_queue_add(&p->queue, sweep);
}

/* Queues a sweep whose triangles stand for T D^-1. With y = NULL, its result is the final u, and x = [x +] D^-1 u. */
static void add_sweep(plan *p, kk_sweep sweep)
{
  const kk_split *split = &p->gs->split;
  const bool      final = !sweep.y;
  if (split->block == 1 && final) {
    sweep.scale = split->root ? split->root : split->inverse;
    sweep.add   = p->request->add;
    sweep.y     = p->request->x;
  } else if (split->block > 1 && sweep.a[0]) {
    enqueue(p, (kk_sweep){.a = {&split->blocks}, .alpha = 1, .x = sweep.x, .y = work(p, SCALED)});
    sweep.x = work(p, SCALED);
  }
  if (!sweep.y) sweep.y = work(p, U);
  enqueue(p, sweep);
  if (split->block > 1 && final)
    enqueue(p, (kk_sweep){.a = {&split->blocks}, .alpha = 1, .x = sweep.y, .add = p->request->add, .y = p->request->x});
}

/* result = u + weight w_s, where u may be NULL. */
static void add_half_sweep(plan *p, kk_uplo uplo, kk_real weight, const kk_scalar *r, const kk_scalar *u,
                           kk_scalar *result)
{
  const kk_real gamma = p->gs->info.damping, omega = p->gs->options.omega;
  const int     steps = p->gs->options.inner_sweeps;
  if (steps == 0) add_sweep(p, (kk_sweep){.term = {term(p, weight * gamma, r), term(p, 1, u)}, .y = result});
  for (int j = 0; j < steps; j++) {
    const bool    last   = j == steps - 1;
    const kk_real factor = last ? weight : 1;
    kk_sweep      sweep  = {.a = {&p->gs->split.part[uplo]}, .y = last ? result : work(p, INNER + j % 2)};
    int           terms  = 0;
    sweep.x              = j == 0 ? r : work(p, INNER + (j - 1) % 2);
    sweep.alpha          = -factor * gamma * omega * (j == 0 ? gamma : 1);
    sweep.term[terms++]  = term(p, factor * gamma * (j == 0 ? 2 - gamma : 1), r);
    if (j > 0 && gamma != 1) sweep.term[terms++] = term(p, factor * (1 - gamma), sweep.x);
    if (last) sweep.term[terms] = term(p, 1, u);
    add_sweep(p, sweep);
  }
}

static kk_status apply(kk_gs *gs, const kk_gs_request *request)
{
  const kk_real omega = gs->options.omega;
  plan          p;
  p.gs      = gs;
  p.request = request;
  p.ld      = kk_slices(gs->a.rows) * KK_SLICE;
  kk_queue_start(gs->ctx, &p.queue);
  const kk_scalar *b = request->b;
  if (gs->split.root) {
    enqueue(&p, (kk_sweep){.term = {term(&p, 1, b)}, .scale = gs->split.root, .y = work(&p, SCALED)});
    b = work(&p, SCALED);
  }
  if (request->direction == KK_SYMMETRIC && gs->options.compact) {
    add_half_sweep(&p, KK_LOWER, omega, b, NULL, work(&p, R));
    add_half_sweep(&p, KK_UPPER, 2 - omega, work(&p, R), NULL, NULL);
  } else if (request->direction == KK_SYMMETRIC) {
    /* The last pass reads u only in the row that it writes. */
    kk_scalar *u = request->add || gs->split.block > 1 ? work(&p, U) : request->x, *r = work(&p, R);
    add_half_sweep(&p, KK_LOWER, omega, b, NULL, u);
    add_sweep(&p, (kk_sweep){.a     = {&gs->split.part[KK_LOWER], &gs->split.part[KK_UPPER]},
                             .alpha = -1,
                             .x     = u,
                             .term  = {term(&p, 1, b), term(&p, -1, u)},
                             .y     = r});
    add_half_sweep(&p, KK_UPPER, omega, r, u, NULL);
  } else add_half_sweep(&p, request->direction == KK_FORWARD ? KK_LOWER : KK_UPPER, omega, b, NULL, NULL);
  return kk_queue_flush(&p.queue);
}

static void clear(kk_gs *gs)
{
  kk_split_clear(gs->ctx, &gs->split);
  kk_thinned_clear(gs->ctx, &gs->thinned);
}

const kk_gs_ops kk_gs_two_stage = {update, apply, clear};
