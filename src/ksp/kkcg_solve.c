/* The iteration of KSPKKCG. The device may run ahead of the tests for breakdown and convergence, so the kernels take no
   step after a breakdown, and the tests are made afterwards, in KSPCG's order. */
#include "ksp.h"
#include "vec/vec.h"

typedef struct {
  KSP           ksp;
  kk_context   *ctx;
  kk_cg        *cg;
  Mat           A;
  Vec           x, r, z, p; /* z also holds A p */
  PetscBool     fuses[2];   /* the multiply, and the preconditioner, may form the inner products of their result */
  PetscBool     monitored;  /* a monitor or a user's test may look at x after each iteration */
  PetscBool     projected;  /* z and rho belong to the present r */
  kk_cg_scalars known;      /* the latest scalars that the host has seen */
} Solve;

typedef enum { PROJECT, DIRECT, CURVE, STEP, SETTLE } Pass;

static PetscErrorCode ReadScalars(Solve *s)
{
  PetscFunctionBegin;
  PetscCallKK(s->ctx, kk_cg_mark(s->cg));
  PetscCallKK(s->ctx, kk_cg_read(s->cg, &s->known));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Turns the scalars that a pass formed into their sums over the ranks. */
static PetscErrorCode SumOverRanks(Solve *s, Pass pass)
{
  kk_cg_scalars *k = &s->known;

  PetscFunctionBegin;
  PetscCall(ReadScalars(s));
  PetscScalar *const formed = pass == PROJECT ? &k->rho : pass == CURVE ? &k->curvature : &k->square;
  PetscScalar        sums[] = {*formed, k->square};
  PetscCall(KKVecSumOverRanks(s->x, pass == PROJECT ? 2 : 1, sums));
  k->square = sums[1];
  *formed   = sums[0];
  PetscCallKK(s->ctx, kk_cg_write(s->cg, k));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(Solve *s, Pass pass)
{
  const struct {
    int count, read, flops; /* the first `read` vectors are only read */
    Vec vecs[3];
  } passes[]   = {[PROJECT] = {2, 2, 4, {s->r, s->z}},
                  [DIRECT]  = {3, 1, 4, {s->z, s->p, s->x}},
                  [CURVE]   = {2, 2, 2, {s->p, s->z}},
                  [STEP]    = {2, 1, 4, {s->z, s->r}},
                  [SETTLE]  = {2, 1, 0, {s->p, s->x}}},
    *use       = &passes[pass];
  KKArray a[3] = {{0}};

  PetscFunctionBegin;
  for (int k = 0; k < use->count; k++)
    PetscCall(KKVecGetArray(s->ctx, use->vecs[k], k < use->read ? KK_READ : KK_READ_WRITE, &a[k]));
  PetscCall(KKKernelsBegin(s->ctx));
  PetscCallKK(s->ctx, pass == PROJECT  ? kk_cg_project(s->cg, a[0].data, a[1].data)
                      : pass == DIRECT ? kk_cg_direct(s->cg, a[0].data, a[1].data, a[2].data)
                      : pass == CURVE  ? kk_cg_curve(s->cg, a[0].data, a[1].data)
                      : pass == STEP   ? kk_cg_step(s->cg, a[0].data, a[1].data)
                                       : kk_cg_settle(s->cg, a[0].data, a[1].data));
  PetscCall(KKKernelsEnd(s->ctx, (PetscLogDouble)use->flops * (PetscLogDouble)s->x->map->n));
  for (int k = 0; k < use->count; k++) PetscCall(KKVecRestoreArray(&a[k]));

  const PetscBool wanted =
      pass == STEP ? s->ksp->normtype == KSP_NORM_UNPRECONDITIONED : pass == PROJECT || pass == CURVE;
  if (wanted && s->x->map->size > 1) PetscCall(SumOverRanks(s, pass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* z = B r, or z = A p. */
static PetscErrorCode Operate(Solve *s, PetscBool precondition)
{
  Vec     operand = precondition ? s->r : s->p;
  KKArray in, out;

  PetscFunctionBegin;
  if (s->fuses[precondition]) {
    PetscCall(KKVecGetArray(s->ctx, operand, KK_READ, &in));
    PetscCall(KKVecGetArray(s->ctx, s->z, KK_WRITE, &out));
    const kk_scalar *const arrays[] = {in.data, out.data};
    PetscCall(KKVecRestoreArray(&out));
    PetscCall(KKVecRestoreArray(&in));
    PetscCallKK(s->ctx,
                kk_cg_watch(s->cg, arrays[0], arrays[1], precondition && s->ksp->normtype == KSP_NORM_PRECONDITIONED));
  }
  const PetscErrorCode code =
      precondition ? KSP_PCApply(s->ksp, operand, s->z) : KSP_MatMult(s->ksp, s->A, operand, s->z);
  kk_cg_unwatch(s->cg);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Precondition(Solve *s)
{
  PetscFunctionBegin;
  PetscCall(Operate(s, PETSC_TRUE));
  PetscCall(Run(s, PROJECT));
  s->projected = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first half of an iteration, which leaves r as it is and gives x only the step that it is owed. */
static PetscErrorCode Advance(Solve *s)
{
  PetscFunctionBegin;
  if (!s->projected) PetscCall(Precondition(s));
  PetscCall(Run(s, DIRECT));
  PetscCall(Operate(s, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool NormNeedsZ(KSP ksp)
{
  return (PetscBool)(ksp->normtype == KSP_NORM_PRECONDITIONED || ksp->normtype == KSP_NORM_NATURAL);
}

static PetscReal NormOf(const Solve *s)
{
  return PetscSqrtReal(PetscAbsScalar(s->ksp->normtype == KSP_NORM_NATURAL ? s->known.rho : s->known.square));
}

static PetscErrorCode TestConvergence(KSP ksp, PetscReal norm)
{
  PetscFunctionBegin;
  KSPCheckNorm(ksp, norm);
  ksp->rnorm = norm;
  PetscCall(KSPLogResidualHistory(ksp, norm));
  PetscCall(KSPMonitor(ksp, ksp->its, norm));
  PetscCall(ksp->converged(ksp, ksp->its, norm, &ksp->reason, ksp->cnvP));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Diverge(KSP ksp, KSPConvergedReason reason, const char what[], PetscScalar now, PetscScalar old)
{
  PetscFunctionBegin;
  PetscCheck(!ksp->errorifnotconverged, PetscObjectComm((PetscObject)ksp), PETSC_ERR_NOT_CONVERGED,
             "Diverged due to indefinite %s: an inner product went from %g to %g", what, (double)PetscRealPart(old),
             (double)PetscRealPart(now));
  ksp->reason = reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool Opposite(PetscScalar a, PetscScalar b)
{
  return (PetscBool)(PetscSign(PetscRealPart(a)) * PetscSign(PetscRealPart(b)) < 0);
}

/* Counts the iteration that used these scalars, and sets a reason if it broke down. */
static PetscErrorCode TestBreakdown(KSP ksp, PetscScalar rho_old, PetscScalar rho, const kk_cg_scalars *k)
{
  PetscFunctionBegin;
  KSPCheckDot(ksp, rho);
  ksp->its++;
  if (rho == 0.0) ksp->reason = KSP_CONVERGED_ATOL;
  else if (!KK_COMPLEX && Opposite(rho, rho_old))
    PetscCall(Diverge(ksp, KSP_DIVERGED_INDEFINITE_PC, "preconditioner", rho, rho_old));
  if (ksp->reason) PetscFunctionReturn(PETSC_SUCCESS);
  KSPCheckDot(ksp, k->curvature);
  if (k->curvature != 0.0 && !Opposite(k->curvature, k->curvature_old)) PetscFunctionReturn(PETSC_SUCCESS);
  ksp->reason = KKReasonForNegativeCurvature(ksp);
  if (ksp->reason < 0) PetscCall(Diverge(ksp, ksp->reason, "matrix", k->curvature, k->curvature_old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Begin(Solve *s)
{
  KSP       ksp  = s->ksp;
  PetscReal norm = 0;

  PetscFunctionBegin;
  ksp->its = 0;
  PetscCall(KKKernelsBegin(s->ctx));
  PetscCallKK(s->ctx, kk_cg_start(s->cg, s->x->map->n));
  PetscCall(KKKernelsEnd(s->ctx, 0));
  if (ksp->guess_zero) PetscCall(VecCopy(ksp->vec_rhs, s->r));
  else {
    PetscCall(KSP_MatMult(ksp, s->A, s->x, s->r));
    PetscCall(VecAYPX(s->r, -1, ksp->vec_rhs));
  }
  /* A failed set-up may be known to some ranks only. The first norm tells the others. */
  PetscCall(KKVecFlag(s->r, ksp->reason == KSP_DIVERGED_PC_FAILED));
  if (NormNeedsZ(ksp)) {
    PetscCall(Precondition(s));
    PetscCall(ReadScalars(s));
    norm = NormOf(s);
  } else if (ksp->normtype == KSP_NORM_UNPRECONDITIONED) PetscCall(VecNorm(s->r, NORM_2, &norm));
  PetscCall(TestConvergence(ksp, norm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether to queue half of the next iteration before this one's norm is known, which keeps the device from idling
   while the host tests it. That work is wasted on convergence, so the norm must be on course to stay too large. */
static PetscBool RunsAhead(const Solve *s, PetscReal previous_norm)
{
  KSP ksp = s->ksp;

  if (!KKOnDevice(s->ctx) || s->monitored || s->x->map->size > 1 || ksp->its + 1 >= ksp->max_it) return PETSC_FALSE;
  if (ksp->normtype == KSP_NORM_NONE) return PETSC_TRUE;
  const PetscReal rate = previous_norm > ksp->rnorm ? ksp->rnorm / previous_norm : 1;
  return (PetscBool)(ksp->its > 0 && ksp->rnorm * rate * rate > ksp->ttol);
}

static PetscErrorCode Iterate(Solve *s)
{
  KSP         ksp           = s->ksp;
  PetscBool   ahead         = PETSC_FALSE;
  PetscScalar rho_old       = 0;
  PetscReal   previous_norm = 0;

  PetscFunctionBegin;
  while (!ksp->reason) {
    const PetscBool measured =
        ksp->normtype == KSP_NORM_NATURAL || (ksp->normtype != KSP_NORM_NONE && ksp->chknorm < ksp->its + 2);
    const PetscBool early = measured && NormNeedsZ(ksp);

    if (!ahead) PetscCall(Advance(s));
    PetscCall(Run(s, CURVE));
    PetscCall(Run(s, STEP));
    s->projected = PETSC_FALSE;
    if (s->monitored) PetscCall(Run(s, SETTLE));
    if (early) PetscCall(Precondition(s));
    PetscCallKK(s->ctx, kk_cg_mark(s->cg));
    ahead = RunsAhead(s, previous_norm);
    if (ahead) PetscCall(Advance(s));
    PetscCallKK(s->ctx, kk_cg_read(s->cg, &s->known));

    const PetscScalar rho = early ? s->known.rho_old : s->known.rho;
    PetscCall(TestBreakdown(ksp, rho_old, rho, &s->known));
    rho_old       = rho;
    previous_norm = ksp->rnorm;
    if (!ksp->reason) PetscCall(TestConvergence(ksp, measured ? NormOf(s) : 0));
    if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
  }
  PetscCall(Run(s, SETTLE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds the operators whose last change to their result is a sweep of ours. A parallel multiply adds its ghosts later. */
static PetscErrorCode FindFusions(Solve *s)
{
  PCKKGS2InnerSolve inner = PC_KKGS2_INNER_SPTRSV;
  PetscBool         two_stage;
  MatNullSpace      null_space;

  PetscFunctionBegin;
  if (s->ksp->transpose_solve) PetscFunctionReturn(PETSC_SUCCESS);
  if (s->x->map->size == 1) PetscCall(MatIsKKCSR(s->A, &s->fuses[0]));
  PetscCall(PetscObjectTypeCompare((PetscObject)s->ksp->pc, PCKKGS2, &two_stage));
  if (two_stage) PetscCall(PCKKGS2GetInnerSolve(s->ksp->pc, &inner));
  PetscCall(MatGetNullSpace(s->A, &null_space));
  s->fuses[1] = (PetscBool)(inner == PC_KKGS2_INNER_JACOBI && !null_space);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKCGSolve(KSP ksp, kk_context *ctx, kk_cg *cg)
{
  Solve s = {
      .ksp = ksp, .ctx = ctx, .cg = cg, .x = ksp->vec_sol, .r = ksp->work[0], .z = ksp->work[1], .p = ksp->work[2]};

  PetscFunctionBegin;
  s.monitored = ksp->numbermonitors || (ksp->converged != KSPConvergedDefault && ksp->converged != KSPConvergedSkip);
  PetscCall(PCGetOperators(ksp->pc, &s.A, NULL));
  PetscCall(FindFusions(&s));
  PetscCall(Begin(&s));
  if (!ksp->reason) PetscCall(Iterate(&s));
  KKServed(NULL, PETSCKK_OP_CG);
  PetscFunctionReturn(PETSC_SUCCESS);
}
