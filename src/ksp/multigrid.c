/* A V-cycle whose smoother is kksmooth stores its operators and prolongators as that stores its triangles: in single
   precision. The cycle stays PETSc's; its matrices are switched over for the length of one application.

   Rounding the values by eps moves the result x = B b, in the energy norm, by about eps sqrt(q) of itself, where
   q = x^H D x / x^H A x is at most the condition number. A cycle that visits a level twice moves by eps q. */
#include "ksp.h"
#include <petsc/private/pcmgimpl.h>

typedef PetscErrorCode Application(PC, Vec, Vec);

static struct {
  PetscErrorCode (*create)(PC);
  Application *apply, *applytranspose;
} parent;

/* What the first application after each change of the matrix found. */
typedef struct {
  PetscObjectId    id;
  PetscObjectState state;
  PetscBool        harmless;
} Verdict;

static PetscErrorCode SmoothsNarrowly(KSP smoother, PetscBool *narrow)
{
  PetscKKPrecision precision = PETSCKK_PRECISION_FULL;
  PetscBool        ours, two_stage = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)smoother, KSPKKSMOOTH, &ours));
  if (ours) PetscCall(PetscObjectTypeCompare((PetscObject)smoother->pc, PCKKGS2, &two_stage));
  if (two_stage) PetscCall(PCKKGS2GetPrecision(smoother->pc, &precision));
  *narrow = (PetscBool)(precision != PETSCKK_PRECISION_FULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The finest level decides, since all ranks share it. */
static PetscErrorCode MayNarrow(const PC_MG *mg, PetscBool *may)
{
  PetscFunctionBegin;
  *may = (PetscBool)(!KK_SINGLE && !KKOptions.check && mg->nlevels > 1 && mg->am == PC_MG_MULTIPLICATIVE &&
                     mg->cyclesperpcapply == 1);
  for (PetscInt l = 2; *may && l < mg->nlevels; l++) *may = (PetscBool)(mg->levels[l]->cycles == PC_MG_CYCLE_V);
  if (*may) PetscCall(SmoothsNarrowly(mg->levels[mg->nlevels - 1]->smoothd, may));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NarrowLevels(const PC_MG *mg, PetscBool on)
{
  PetscFunctionBegin;
  for (PetscInt l = 1; l < mg->nlevels; l++) {
    const PC_MG_Levels *level  = mg->levels[l];
    PetscBool           narrow = PETSC_FALSE;
    PetscCall(SmoothsNarrowly(level->smoothd, &narrow));
    if (!narrow) continue;
    PetscCall(KKMatSetNarrowed(level->smoothd->pc->mat, on));
    PetscCall(KKMatSetNarrowed(level->interpolate, on));
    if (level->restrct != level->interpolate) PetscCall(KKMatSetNarrowed(level->restrct, on));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* q is huge if the coarsest level is singular and is factored all the same. b = 0 shows nothing. */
static PetscErrorCode Judge(Mat A, Vec b, Vec x, Verdict *verdict)
{
  const PetscReal most = (PetscReal)1e-4 / (FLT_EPSILON * FLT_EPSILON);
  PetscScalar     dots[2];
  Vec             diagonal, scaled;

  PetscFunctionBegin;
  /* x may be a host vector, which a matrix on the device cannot fill. */
  PetscCall(MatCreateVecs(A, NULL, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecDuplicate(x, &scaled));
  PetscCall(VecCopy(diagonal, scaled));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecPointwiseMult(scaled, scaled, x));
  PetscCall(VecMDot(x, 2, (Vec[]){scaled, b}, dots));
  PetscCall(VecDestroy(&scaled));
  verdict->harmless = (PetscBool)(PetscAbsScalar(dots[0]) <= most * PetscAbsScalar(dots[1]));
  verdict->id       = dots[0] == 0.0 ? 0 : ((PetscObject)A)->id;
  verdict->state    = ((PetscObject)A)->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(PC pc, Application *cycle, Vec b, Vec x)
{
  const PC_MG *mg = pc->data;
  Verdict     *verdict;
  PetscBool    narrow = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(MayNarrow(mg, &narrow));
  if (narrow) {
    Mat A = mg->levels[mg->nlevels - 1]->smoothd->pc->pmat;
    PetscCall(KKObjectGetData((PetscObject)pc, "KKMultigrid", sizeof(*verdict), NULL, &verdict));
    const PetscBool known = verdict->id == ((PetscObject)A)->id && verdict->state == ((PetscObject)A)->state;
    if (!known || verdict->harmless) {
      PetscCall(NarrowLevels(mg, PETSC_TRUE));
      const PetscErrorCode code = cycle(pc, b, x);
      PetscCall(NarrowLevels(mg, PETSC_FALSE));
      PetscCall(code);
    }
    if (!known) PetscCall(Judge(A, b, x, verdict));
    narrow = verdict->harmless;
    if (!known && !narrow)
      PetscCall(PetscInfo(pc, "The levels keep full precision, as the cycle is nearly singular\n"));
  }
  if (!narrow) PetscCall(cycle(pc, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_KKMG(PC pc, Vec b, Vec x)
{
  return Apply(pc, parent.apply, b, x);
}

static PetscErrorCode PCApplyTranspose_KKMG(PC pc, Vec b, Vec x)
{
  return Apply(pc, parent.applytranspose, b, x);
}

/* PCGAMG and its kin begin by taking the type PCMG. */
static PetscErrorCode PCCreate_KKMG(PC pc)
{
  PetscFunctionBegin;
  PetscCall(parent.create(pc));
  if (!KKOptions.enabled) PetscFunctionReturn(PETSC_SUCCESS);
  parent.apply            = pc->ops->apply;
  parent.applytranspose   = pc->ops->applytranspose;
  pc->ops->apply          = PCApply_KKMG;
  pc->ops->applytranspose = PCApplyTranspose_KKMG;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKEnableMultigrid(PetscBool on)
{
  PetscErrorCode (*current)(PC);

  PetscFunctionBegin;
  if (!on) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCInitializePackage());
  PetscCall(PetscFunctionListFind(PCList, PCMG, &current));
  if (current != PCCreate_KKMG) parent.create = current;
  PetscCall(PCRegister(PCMG, PCCreate_KKMG));
  PetscFunctionReturn(PETSC_SUCCESS);
}
