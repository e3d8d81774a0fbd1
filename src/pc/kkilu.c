/* PCKKILU and PCKKICC: PETSc's PCILU and PCICC with the solver type kk, on each rank's diagonal block. */
#include "factor.h"

static const char SettingsKey[] = "KKFactorSettings";

static PetscErrorCode PCSetUp_KKICC(PC pc);
static PetscErrorCode PCSetUp_KKILU(PC pc);

static const struct _PCOps *ParentOf(PC pc)
{
  return KKFactorParentOps((PetscBool)(pc->ops->setup == PCSetUp_KKICC));
}

PetscErrorCode PCKKFactorGetSettings(PC pc, PetscBool required, KKFactorSettings **settings)
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  *settings = NULL;
  if (pc->ops->setup == PCSetUp_KKILU || pc->ops->setup == PCSetUp_KKICC)
    PetscCall(KKObjectGetData((PetscObject)pc, SettingsKey, sizeof(**settings), NULL, settings));
  PetscCheck(*settings || !required, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONG,
             "The preconditioner is %s, not kkilu or kkicc",
             ((PetscObject)pc)->type_name ? ((PetscObject)pc)->type_name : "of no type");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(PC pc, const char name[])
{
  KKFactorSettings *settings;
  MatSolverType     solver;
  PetscBool         ours, in_place;
  Mat               whole = pc->pmat, block;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &settings));
  PetscCall(PCFactorGetMatSolverType(pc, &solver));
  PetscCall(PetscStrcasecmp(solver, MATSOLVERKK, &ours));
  PetscCall(PCFactorGetUseInPlace(pc, &in_place));
  PetscCheck(ours && !in_place, PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
             "%s has no other solver type than kk, and does not factor in place. PETSc's ilu and icc offer those",
             name);
  PetscCall(KKMatGetBlock(whole, name, &block));
  /* The flags of a parallel matrix do not always reach its blocks. */
  if (block != whole && KKFactorKind(whole, MAT_FACTOR_ICC) == KK_ICC_HERMITIAN) block->hermitian = PETSC_BOOL3_TRUE;
  pc->pmat                  = block;
  const PetscErrorCode code = KKFactorRunSetUp(pc, ParentOf(pc), settings);
  pc->pmat                  = whole;
  /* Every rank gets the reason, which KSPPREONLY does not spread in all versions. One with an error takes part too. */
  int reason = pc->failedreason;
  if (block != whole)
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &reason, 1, MPI_INT, MPI_MAX, PetscObjectComm((PetscObject)pc)));
  PetscCall(code);
  pc->failedreason = (PCFailedReason)reason;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_KKILU(PC pc)
{
  return SetUp(pc, PCKKILU);
}

static PetscErrorCode PCSetUp_KKICC(PC pc)
{
  return SetUp(pc, PCKKICC);
}

static PetscErrorCode Apply(PC pc, PetscErrorCode (*solve)(Mat, Vec, Vec), Vec b, Vec x)
{
  Mat F;

  PetscFunctionBegin;
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(solve(F, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCApply_KKFactor(PC pc, Vec b, Vec x)
{
  return Apply(pc, MatSolve_KK, b, x);
}

static PetscErrorCode PCApplyTranspose_KKFactor(PC pc, Vec b, Vec x)
{
  return Apply(pc, MatSolveTranspose_KK, b, x);
}

static PetscErrorCode PCApplySymmetricLeft_KKFactor(PC pc, Vec b, Vec x)
{
  return Apply(pc, MatForwardSolve_KK, b, x);
}

static PetscErrorCode PCApplySymmetricRight_KKFactor(PC pc, Vec b, Vec x)
{
  return Apply(pc, MatBackwardSolve_KK, b, x);
}

static PetscErrorCode PCMatApply_KKFactor(PC pc, Mat B, Mat X)
{
  Mat F;

  PetscFunctionBegin;
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(MatMatSolve_KK(F, B, X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own reads the levels without its setter, which would keep the old factors. */
static PetscErrorCode PCSetFromOptions_KKFactor(PC pc, KKOptionItems PetscOptionsObject)
{
  Mat      whole = pc->pmat;
  PetscInt before, after;

  PetscFunctionBegin;
  PetscCall(PCFactorGetLevels(pc, &before));
  pc->pmat                  = NULL; /* or it would look for factors of the parallel matrix */
  const PetscErrorCode code = ParentOf(pc)->setfromoptions(pc, PetscOptionsObject);
  pc->pmat                  = whole;
  PetscCall(code);
  PetscCall(PCFactorGetLevels(pc, &after));
  PetscCall(PCKKFactorChange(pc, after != before));
  PetscCall(PCKKFactorSetFromOptions(pc, PetscOptionsObject));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_KKFactor(PC pc, PetscViewer viewer)
{
  PetscBool   ascii;
  PetscMPIInt rank, ranks;
  PetscViewer own;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCKKFactorViewSettings(pc, viewer));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)pc), &ranks));
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)pc), &rank));
  if (ranks == 1) {
    PetscCall(ParentOf(pc)->view(pc, viewer));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscViewerASCIIPrintf(viewer, "  each of %d ranks factors its diagonal block; the first one's:\n", ranks));
  PetscCall(PetscViewerGetSubViewer(viewer, PETSC_COMM_SELF, &own));
  if (rank == 0) PetscCall(ParentOf(pc)->view(pc, own));
  PetscCall(PetscViewerRestoreSubViewer(viewer, PETSC_COMM_SELF, &own));
  PetscCall(PetscViewerFlush(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_KKFactor(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectCompose((PetscObject)pc, SettingsKey, NULL));
  PetscCall(ParentOf(pc)->destroy(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(PC pc, PetscBool cholesky)
{
  KKFactorSettings *settings;

  PetscFunctionBegin;
  PetscCall(KKFactorCreateParent(pc, cholesky));
  *pc->ops = (struct _PCOps){.setup               = cholesky ? PCSetUp_KKICC : PCSetUp_KKILU,
                             .apply               = PCApply_KKFactor,
                             .matapply            = PCMatApply_KKFactor,
                             .applytranspose      = PCApplyTranspose_KKFactor,
                             .applysymmetricleft  = PCApplySymmetricLeft_KKFactor,
                             .applysymmetricright = PCApplySymmetricRight_KKFactor,
                             .setfromoptions      = PCSetFromOptions_KKFactor,
                             .view                = PCView_KKFactor,
                             .destroy             = PCDestroy_KKFactor,
                             .reset               = KKFactorParentOps(cholesky)->reset,
                             .getfactoredmatrix   = KKFactorParentOps(cholesky)->getfactoredmatrix};
  PetscCall(PCFactorSetMatSolverType(pc, MATSOLVERKK));
  PetscCall(PCFactorSetMatOrderingType(pc, MATORDERINGNATURAL));
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &settings));
  *settings = (KKFactorSettings){.drop_tolerance = (PetscReal)1e-3, .fill_limit = 10};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCKKILU - Incomplete LU factorization of each rank's diagonal block, computed and applied on threads or on the GPU

  Options Database Keys:
+ -pc_kkilu_levels k                        - the level of fill; the same as -pc_factor_levels
. -pc_kkilu_precision auto|full|single      - the storage of the factors in solves
. -pc_kkilu_sweeps n                        - Jacobi sweeps in place of each triangular solve
. -pc_kkilu_fill levels|diagonal|threshold  - which entries the factors have
. -pc_kkilu_drop_tolerance t                - threshold ILU drops fill below t times the norm of its row
. -pc_kkilu_fill_limit n                    - and keeps at most n entries of fill in a row of each factor
. -pc_kkilu_reuse_fill true|false           - threshold ILU keeps its pattern for new values
- -pc_factor_mat_ordering_type kkmulticolor - an ordering that leaves few levels

  Level: beginner

  Notes:
  It takes any square `MATAIJ` matrix. The options and functions of `PCILU` for levels, orderings, shifts and the pivot
  tolerance apply, with the same defaults. `PCFactorGetMatrix()` gives this rank's factors.

  A zero pivot sets the failed reason, or is an error under `KSPSetErrorIfNotConverged()`. `MatFactorGetErrorZeroPivot()`
  gives its row within the ordered block. The next set-up starts afresh.

.seealso: `PCKKICC`, `PCILU`, `MATSOLVERKK`, `PCFactorSetLevels()`, `PCKKFactorSetPrecision()`, `PCKKFactorSetSweeps()`,
          `PCKKFactorSetFill()`, `MATORDERINGKKMULTICOLOR`
M*/
PetscErrorCode PCCreate_KKILU(PC pc)
{
  return Create(pc, PETSC_FALSE);
}

/*MC
  PCKKICC - Incomplete Cholesky factorization of each rank's diagonal block, on threads or on the GPU

  Level: beginner

  Notes:
  It has the options of `PCKKILU` under the prefix -pc_kkicc_, and the defaults of `PCICC`, which include a shift that
  keeps the pivots positive. It reads the upper triangle only.

  A complex matrix is taken as symmetric, unless `MAT_HERMITIAN` is set and `MAT_SYMMETRIC` is not.

.seealso: `PCKKILU`, `PCICC`, `MATSOLVERKK`
M*/
PetscErrorCode PCCreate_KKICC(PC pc)
{
  return Create(pc, PETSC_TRUE);
}
