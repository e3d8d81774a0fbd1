/* KSPKKCG is KSPCG with another solve, which it leaves to KSPCG for what the fused kernels cannot do. */
#include "ksp.h"
#include "vec/vec.h"

/* What KSPCG's constructor installs. */
static struct {
  struct _KSPOps ops;
  PetscErrorCode (*set_radius)(KSP, PetscReal);
  PetscErrorCode (*set_target)(KSP, PetscReal);
  PetscErrorCode (*get_objective)(KSP, PetscReal *);
} parent;

typedef struct {
  kk_context *ctx;            /* borrowed; where cg lives */
  kk_cg      *cg;             /* owned */
  PetscReal   radius, target; /* of a trust region, as KSPCG was told */
  const char *declined;       /* why the latest solve was KSPCG's, or NULL */
} KSP_KKCG;

static const char key[] = "KSP_KKCG";

static PetscErrorCode Clear(void *data)
{
  kk_cg_destroy(((KSP_KKCG *)data)->cg);
  return PETSC_SUCCESS;
}

static PetscErrorCode GetData(KSP ksp, KSP_KKCG **data)
{
  return KKObjectGetData((PetscObject)ksp, key, sizeof(**data), Clear, data);
}

/* Sets the context of a solve, or the reason to leave it to KSPCG. All ranks decide alike. */
static PetscErrorCode Choose(KSP ksp, KSP_KKCG *data, kk_context **ctx)
{
  PetscFunctionBegin;
  PetscCall(KKVecGetContext(ksp->work[0], ctx));
  data->declined = NULL;
  if (!*ctx) data->declined = "this type of vector";
  else if (ksp->calc_sings) data->declined = "eigenvalue estimates";
  else if (data->radius != 0 || data->target < 0) data->declined = "a trust region";
  else if (KK_COMPLEX && KKCGType(ksp) == KSP_CG_SYMMETRIC) data->declined = "a complex symmetric matrix";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPSolve_KKCG(KSP ksp)
{
  KSP_KKCG   *data;
  kk_context *ctx;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &data));
  PetscCall(Choose(ksp, data, &ctx));
  if (data->declined) {
    PetscCall(parent.ops.solve(ksp));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!data->cg || data->ctx != ctx) {
    kk_cg_destroy(data->cg);
    data->ctx = ctx;
    PetscCallKK(ctx, kk_cg_create(ctx, &data->cg));
  }
  PetscCall(KKCGSolve(ksp, ctx, data->cg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSPCGUseSingleReduction() installs one of KSPCG's two solves. */
static PetscErrorCode KSPSetUp_KKCG(KSP ksp)
{
  PetscFunctionBegin;
  if (ksp->ops->solve == parent.ops.solve) ksp->ops->solve = KSPSolve_KKCG;
  PetscCall(parent.ops.setup(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPView_KKCG(KSP ksp, PetscViewer viewer)
{
  KSP_KKCG *data;
  PetscBool ascii;
  char      where[128];

  PetscFunctionBegin;
  PetscCall(parent.ops.view(ksp, viewer));
  PetscCall(GetData(ksp, &data));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (ascii && data->declined) PetscCall(PetscViewerASCIIPrintf(viewer, "  runs as cg for %s\n", data->declined));
  else if (ascii && data->ctx) {
    PetscCall(KKDescribeContext(data->ctx, where, sizeof(where)));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  fused kernels: %s\n", where));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPDestroy_KKCG(KSP ksp)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)ksp, key, NULL));
  PetscCall(parent.ops.destroy(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCGSetRadius_KKCG(KSP ksp, PetscReal radius)
{
  KSP_KKCG *data;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &data));
  data->radius = radius;
  PetscCall(parent.set_radius(ksp, radius));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KSPCGSetObjectiveTarget_KKCG(KSP ksp, PetscReal target)
{
  KSP_KKCG *data;

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &data));
  data->target = target;
  PetscCall(parent.set_target(ksp, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x^H A x / 2 - x^H b = -x^H (r + b) / 2 */
static PetscErrorCode KSPCGGetObjFcn_KKCG(KSP ksp, PetscReal *objective)
{
  KSP_KKCG   *data;
  PetscScalar dots[2];

  PetscFunctionBegin;
  PetscCall(GetData(ksp, &data));
  if (data->cg && !data->declined && ksp->work) {
    PetscCall(VecMDot(ksp->vec_sol, 2, (Vec[]){ksp->work[0], ksp->vec_rhs}, dots));
    *objective = -PetscRealPart(dots[0] + dots[1]) / 2;
  } else PetscCall(parent.get_objective(ksp, objective));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Puts ours in place of a composed function, if this PETSc's KSPCG has it. */
#define WRAP(name, saved, ours)                                                                                        \
  do {                                                                                                                 \
    PetscCall(PetscObjectQueryFunction((PetscObject)ksp, name, &(saved)));                                             \
    if (saved) PetscCall(PetscObjectComposeFunction((PetscObject)ksp, name, ours));                                    \
  } while (0)

/*MC
  KSPKKCG - Conjugate gradients with the vector work fused into four passes, and on a GPU with the scalars kept on the
  device. It takes any `PC`, and has the options, norms, monitors, convergence tests and reasons of `KSPCG`.

  Level: beginner

  Note:
  Eigenvalue estimates, trust regions, the single-reduction variant, complex symmetric matrices, and vector types other
  than the standard and CUDA ones run on `KSPCG`'s own loop.

.seealso: `KSPCG`, `PCKKGS2`, `MATKKCSR`
M*/
static PetscErrorCode KSPCreate_KKCG(KSP ksp)
{
  PetscErrorCode (*create)(KSP);

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(KSPList, KSPCG, &create));
  PetscCall(create(ksp));
  parent.ops        = *ksp->ops;
  ksp->ops->setup   = KSPSetUp_KKCG;
  ksp->ops->view    = KSPView_KKCG;
  ksp->ops->destroy = KSPDestroy_KKCG;
  WRAP("KSPCGSetRadius_C", parent.set_radius, KSPCGSetRadius_KKCG);
  WRAP("KSPCGSetObjectiveTarget_C", parent.set_target, KSPCGSetObjectiveTarget_KKCG);
  WRAP("KSPCGGetObjFcn_C", parent.get_objective, KSPCGGetObjFcn_KKCG);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKRegisterCG(void)
{
  PetscFunctionBegin;
  PetscCall(KSPRegister(KSPKKCG, KSPCreate_KKCG));
  PetscCall(KKRegisterSmoother());
  PetscFunctionReturn(PETSC_SUCCESS);
}
