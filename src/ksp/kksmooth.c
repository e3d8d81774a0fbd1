/* KSPKKSMOOTH: the multigrid smoother that sweeps forward before the coarse correction and backward after it.

   PCMG does not tell a smoother which of the two a call is. But in a V- or W-cycle the first call for a right-hand side
   starts from zero, and the calls alternate from there. Any other call sweeps backward, so that a cycle of any shape is
   the same linear operator each time. */
#include "ksp.h"

typedef struct {
  PetscObjectId    id; /* of the right-hand side of the latest call that started from zero */
  PetscObjectState state;
  PetscBool        before; /* the latest call came before the correction */
} KSP_KKSmooth;

typedef PetscErrorCode Sweeps(PC pc, Vec b, Vec x, PetscKKDirection direction, PetscInt sweeps, PetscBool zero_guess,
                              PetscBool transpose);

static void Advance(KSP_KKSmooth *s, PetscObject b, PetscBool zero_guess)
{
  if (zero_guess) *s = (KSP_KKSmooth){b->id, b->state, PETSC_TRUE};
  else s->before = (PetscBool)(!s->before && s->id == b->id && s->state == b->state);
}

/* The PC sweeps with its own matrix. Where that is not the operator, or a null space must go, it only corrects. */
static PetscErrorCode Smooth(KSP ksp, Vec b, Vec x, PetscBool zero_guess)
{
  const KSP_KKSmooth    *s         = ksp->data;
  const PetscBool        transpose = ksp->transpose_solve;
  const PetscKKDirection direction = s->before != transpose ? PETSCKK_FORWARD : PETSCKK_BACKWARD;
  Sweeps                *sweeps;
  Mat                    A, P;
  MatNullSpace           null_space;

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)ksp->pc, "PCKKGS2Smooth_C", &sweeps));
  PetscCheck(sweeps, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "The smoother kksmooth needs the preconditioner kkgs2 or kkmcgs, and has %s; use richardson with that one",
             ((PetscObject)ksp->pc)->type_name);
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
  Advance(ksp->data, (PetscObject)ksp->vec_rhs, ksp->guess_zero);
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
  if (ksp->guess_zero) PetscCall(MatZeroEntries(X));
  PetscCall(MatNorm(X, NORM_FROBENIUS, &size));
  PetscCall(MatGetSize(B, NULL, &columns));
  Advance(ksp->data, (PetscObject)B, (PetscBool)(size == 0));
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
  (void)ksp;
  return PETSC_SUCCESS;
}

/* KSPSetFromOptions() may have read the PC's options before the constructor changed its type. */
static PetscErrorCode KSPSetFromOptions_KKSmooth(KSP ksp, KKOptionItems options)
{
  (void)options;
  return PCSetFromOptions(ksp->pc);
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
  return PetscFree(ksp->data);
}

/*MC
  KSPKKSMOOTH - A smoother for `PCMG` and `PCGAMG`: two-stage Gauss-Seidel, forward before the coarse correction and
  backward after it. A multiplicative cycle so stays symmetric, with half the sweeps of a symmetric smoother.

  Options Database Keys:
+ -mg_levels_ksp_type kksmooth - use it on every level but the coarsest
- -mg_levels_ksp_max_it n      - sweeps on each side of the correction; the default is 1

  Level: beginner

  Notes:
  It sets its `PC` to `PCKKGS2`, whose options apply, except the direction and the outer sweeps. It also takes
  `PCKKMCGS`.

  Additive, full and Kaskade cycles are not symmetric with it.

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
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKRegisterSmoother(void)
{
  return KSPRegister(KSPKKSMOOTH, KSPCreate_KKSmooth);
}
