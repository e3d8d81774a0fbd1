/* KSPKKSMOOTH: the multigrid smoother that sweeps forward before the coarse correction and backward after it.

   PCMG does not tell a smoother which of the two a call is. But in a V- or W-cycle the first call for a right-hand side
   starts from zero, and the calls alternate from there. Any other call sweeps both ways. A cycle of any shape is so the
   same linear operator each time. */
#include "ksp.h"

typedef struct {
  PetscObjectId    id; /* of the right-hand side of the latest call that started from zero */
  PetscObjectState state;
  PetscKKDirection direction; /* of the latest call */
} KSP_KKSmooth;

typedef PetscErrorCode Sweeps(PC pc, Vec b, Vec x, PetscKKDirection direction, PetscInt sweeps, PetscBool zero_guess,
                              PetscBool transpose);

/* PCMGSetDistinctSmoothUp() gives the calls after the correction to a smoother of their own, and marks its prefix.
   Level 0 has no correction, and gets the options of the other levels if it is the only one. */
static PetscErrorCode Advance(KSP ksp, PetscObject b, PetscBool zero_guess)
{
  KSP_KKSmooth *s      = ksp->data;
  const char   *prefix = ((PetscObject)ksp)->prefix;
  PetscBool     after  = PETSC_FALSE, in_cycle;
  PetscInt      level  = 0;

  PetscFunctionBegin;
  if (prefix) PetscCall(PetscStrendswith(prefix, "_up_", &after));
  PetscCall(PetscObjectComposedDataGetInt((PetscObject)ksp, PetscMGLevelId, level, in_cycle));
  if (in_cycle && level == 0) s->direction = PETSCKK_SYMMETRIC;
  else if (zero_guess) *s = (KSP_KKSmooth){b->id, b->state, PETSCKK_FORWARD};
  else if (after || s->direction == PETSCKK_FORWARD) s->direction = PETSCKK_BACKWARD;
  else s->direction = s->id == b->id && s->state == b->state ? PETSCKK_FORWARD : PETSCKK_SYMMETRIC;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells a PC of ours whether it serves this KSP, which changes its defaults. */
static PetscErrorCode TellPC(KSP ksp, PetscBool smoother)
{
  PetscFunctionBegin;
  if (ksp->pc) PetscTryMethod(ksp->pc, "PCKKGS2SetSmoother_C", (PC, PetscBool), (ksp->pc, smoother));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The PC may have a new type at any call. */
static PetscErrorCode GetSweeps(KSP ksp, Sweeps **sweeps)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)ksp->pc, "PCKKGS2Smooth_C", sweeps));
  PetscCheck(*sweeps, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "The smoother kksmooth needs the preconditioner kkgs2 or kkmcgs, and has %s; use richardson with that one",
             ((PetscObject)ksp->pc)->type_name);
  PetscCall(TellPC(ksp, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The PC sweeps with its own matrix. Where that is not the operator, or a null space must go, it only corrects. */
static PetscErrorCode Smooth(KSP ksp, Vec b, Vec x, PetscBool zero_guess)
{
  const PetscBool  transpose = ksp->transpose_solve;
  PetscKKDirection direction = ((const KSP_KKSmooth *)ksp->data)->direction;
  Sweeps          *sweeps;
  Mat              A, P;
  MatNullSpace     null_space;

  PetscFunctionBegin;
  /* A transposed cycle begins with the transpose of the sweep that ends a plain one. */
  if (transpose && direction != PETSCKK_SYMMETRIC)
    direction = direction == PETSCKK_FORWARD ? PETSCKK_BACKWARD : PETSCKK_FORWARD;
  PetscCall(GetSweeps(ksp, &sweeps));
  PetscCall(PCGetOperators(ksp->pc, &A, &P));
  PetscCall(transpose ? MatGetTransposeNullSpace(A, &null_space) : MatGetNullSpace(A, &null_space));
  if (A == P && !null_space && ksp->max_it) {
    PetscCall(sweeps(ksp->pc, b, x, direction, ksp->max_it, zero_guess, transpose));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!ksp->work) PetscCall(KSPSetWorkVecs(ksp, 2));
  Vec r = ksp->work[0], z = ksp->work[1];
  for (PetscInt k = 0; k < ksp->max_it; k++) {
    const PetscBool from_zero = zero_guess && !k;
    if (!from_zero) PetscCall(KSP_MatMult(ksp, A, x, r));
    if (!from_zero) PetscCall(VecAYPX(r, -1, b));
    PetscCall(sweeps(ksp->pc, from_zero ? b : r, z, direction, 1, PETSC_TRUE, transpose));
    if (null_space) PetscCall(MatNullSpaceRemove(null_space, z));
    PetscCall(VecAXPY(x, 1, z));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Finish(KSP ksp)
{
  PCFailedReason failed;

  PetscFunctionBegin;
  PetscCall(PCGetFailedReason(ksp->pc, &failed));
  ksp->its    = ksp->max_it;
  ksp->reason = failed ? KSP_DIVERGED_PC_FAILED : KSP_CONVERGED_ITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_KKSmooth(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(Advance(ksp, (PetscObject)ksp->vec_rhs, ksp->guess_zero));
  PetscCall(Smooth(ksp, ksp->vec_rhs, ksp->vec_sol, ksp->guess_zero));
  PetscCall(Finish(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All columns are one call of the cycle. A block, unlike a vector, does not remember that it is zero. */
static PetscErrorCode KSPMatSolve_KKSmooth(KSP ksp, Mat B, Mat X)
{
  PetscReal size;
  PetscInt  columns;

  PetscFunctionBegin;
  /* 3.18 has no transposed block solve, and leaves the flag as the latest solve with a vector set it. */
  if (PETSC_VERSION_LT(3, 19, 0)) ksp->transpose_solve = PETSC_FALSE;
  if (ksp->guess_zero) PetscCall(MatZeroEntries(X));
  PetscCall(MatNorm(X, NORM_FROBENIUS, &size));
  PetscCall(MatGetSize(B, NULL, &columns));
  PetscCall(Advance(ksp, (PetscObject)B, (PetscBool)(size == 0)));
  for (PetscInt j = 0; j < columns; j++) {
    Vec b, x;
    PetscCall(MatDenseGetColumnVecRead(B, j, &b));
    PetscCall(MatDenseGetColumnVec(X, j, &x));
    PetscCall(Smooth(ksp, b, x, (PetscBool)(size == 0)));
    PetscCall(MatDenseRestoreColumnVec(X, j, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &b));
  }
  PetscCall(Finish(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSetUp_KKSmooth(KSP ksp)
{
  Sweeps *sweeps;
  return GetSweeps(ksp, &sweeps);
}

/* KSPSetFromOptions() may have read the PC's options before the constructor changed its type. */
static PetscErrorCode KSPSetFromOptions_KKSmooth(KSP ksp, KKOptionItems options)
{
  PetscFunctionBegin;
  (void)options;
  PetscCall(PCSetFromOptions(ksp->pc));
  PetscCall(TellPC(ksp, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_KKSmooth(KSP ksp, PetscViewer viewer)
{
  PetscBool ascii;

  PetscFunctionBegin;
  (void)ksp;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii) PetscCall(PetscViewerASCIIPrintf(viewer, "  forward before the coarse correction, backward after it\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_KKSmooth(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(TellPC(ksp, PETSC_FALSE));
  PetscCall(PetscFree(ksp->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  KSPKKSMOOTH - A smoother for `PCMG` and `PCGAMG`: two-stage Gauss-Seidel, forward before the coarse correction and
  backward after it. A multiplicative cycle so stays symmetric, with half the sweeps of a symmetric smoother.

  Options Database Keys:
+ -mg_levels_ksp_type kksmooth - use it on every level but the coarsest
- -mg_levels_ksp_max_it n      - sweeps on each side of the correction; the default is 1

  Level: beginner

  Notes:
  It sets its `PC` to `PCKKGS2`, whose options apply, except the direction, the outer sweeps and the compact form. It
  also takes `PCKKMCGS`. Unless the inner solve is exact, the l1 diagonal is on by default, since a sweep that ignores
  other ranks can amplify the error.

  A V-cycle with it keeps its operators and prolongators in single precision, unless
  `-mg_levels_pc_kkgs2_precision full` is given or the cycle is nearly singular.

  It sweeps both ways on the coarsest level, which may be the only one, and where a level is not entered from a zero
  guess, as in full and Kaskade cycles. An additive cycle gets only the forward sweep, and so is not symmetric.

.seealso: `PCKKGS2`, `PCMG`, `PCGAMG`, `KSPKKCG`
M*/
static PetscErrorCode KSPCreate_KKSmooth(KSP ksp)
{
  KSP_KKSmooth *s;
  PC            pc;

  PetscFunctionBegin;
  PetscCall(PetscNew(&s));
  ksp->data                = s;
  ksp->max_it              = 1;
  ksp->ops->setup          = KSPSetUp_KKSmooth;
  ksp->ops->solve          = KSPSolve_KKSmooth;
  ksp->ops->matsolve       = KSPMatSolve_KKSmooth;
  ksp->ops->setfromoptions = KSPSetFromOptions_KKSmooth;
  ksp->ops->view           = KSPView_KKSmooth;
  ksp->ops->destroy        = KSPDestroy_KKSmooth;
  PetscCall(KSPSetSupportedNorm(ksp, KSP_NORM_NONE, PC_LEFT, 1));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCKKGS2));
  PetscCall(TellPC(ksp, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKRegisterSmoother(void)
{
  return KSPRegister(KSPKKSMOOTH, KSPCreate_KKSmooth);
}
