/* Registering the factorizations, and making the solver type kk the default of PCILU and PCICC for kkcsr matrices. */
#include "factor.h"

/* PCILU, then PCICC. */
static struct {
  PetscErrorCode (*create)(PC);
  struct _PCOps ops;
} Parents[2];

static PetscErrorCode (*ParentSetMatSolverType)(PC, MatSolverType);

PetscErrorCode KKFactorCreateParent(PC pc, PetscBool cholesky)
{
  PetscFunctionBegin;
  PetscCall(Parents[cholesky].create(pc));
  Parents[cholesky].ops = *pc->ops;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const struct _PCOps *KKFactorParentOps(PetscBool cholesky)
{
  return &Parents[cholesky].ops;
}

static PetscErrorCode PCSetUp_ICC_KK(PC pc);

static const struct _PCOps *ParentOf(PC pc)
{
  return &Parents[pc->ops->setup == PCSetUp_ICC_KK].ops;
}

/* A PC has this reset while its solver type is our choice and not the user's. */
static PetscErrorCode PCReset_Chosen(PC pc)
{
  PetscFunctionBegin;
  pc->ops->reset = ParentOf(pc)->reset;
  PetscUseTypeMethod(pc, reset);
  PetscCall(PCFactorSetMatSolverType(pc, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropChoice(PC pc)
{
  PetscFunctionBegin;
  if (pc->ops->reset != PCReset_Chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCReset_Chosen(pc));
  pc->setupcalled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After a solve, PETSc takes only the solver type in use, and a program expects that to be petsc. */
static PetscErrorCode PCFactorSetMatSolverType_KK(PC pc, MatSolverType type)
{
  PetscBool ours;

  PetscFunctionBegin;
  PetscCall(PetscStrcasecmp(type, MATSOLVERKK, &ours));
  if (!ours) PetscCall(DropChoice(pc));
  PetscCall(ParentSetMatSolverType(pc, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own refuses Hermitian Cholesky, and that stays so. */
static PetscErrorCode Suits(PC pc, MatFactorType type, PetscBool *suits)
{
  PetscBool in_place = PETSC_FALSE;
  Mat       block, offdiagonal;

  PetscFunctionBegin;
  PetscCall(MatIsKKCSR(pc->pmat, suits));
  if (!*suits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKMatGetBlocks(pc->pmat, &block, &offdiagonal));
  PetscCall(PCFactorGetUseInPlace(pc, &in_place));
  *suits = (PetscBool)(block == pc->pmat && !in_place && KKFactorKind(block, type) != KK_ICC_HERMITIAN);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(PC pc, MatFactorType type)
{
  MatSolverType solver;
  PetscBool     suits, ours;

  PetscFunctionBegin;
  PetscCall(Suits(pc, type, &suits));
  if (!suits) PetscCall(DropChoice(pc));
  PetscCall(PCFactorGetMatSolverType(pc, &solver));
  if (suits && !solver) {
    PetscCall(PCFactorSetMatSolverType(pc, solver = MATSOLVERKK));
    pc->ops->reset = PCReset_Chosen;
  }
  PetscCall(PetscStrcasecmp(solver, MATSOLVERKK, &ours));
  PetscCall(ours ? KKFactorRunSetUp(pc, ParentOf(pc), NULL) : ParentOf(pc)->setup(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_ILU_KK(PC pc)
{
  return SetUp(pc, MAT_FACTOR_ILU);
}

static PetscErrorCode PCSetUp_ICC_KK(PC pc)
{
  return SetUp(pc, MAT_FACTOR_ICC);
}

static PetscErrorCode Create(PC pc, PetscBool cholesky)
{
  PetscFunctionBegin;
  PetscCall(KKFactorCreateParent(pc, cholesky));
  pc->ops->setup = cholesky ? PCSetUp_ICC_KK : PCSetUp_ILU_KK;
  PetscCall(PetscObjectQueryFunction((PetscObject)pc, "PCFactorSetMatSolverType_C", &ParentSetMatSolverType));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCFactorSetMatSolverType_C", PCFactorSetMatSolverType_KK));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_ILU_KK(PC pc)
{
  return Create(pc, PETSC_FALSE);
}

static PetscErrorCode PCCreate_ICC_KK(PC pc)
{
  return Create(pc, PETSC_TRUE);
}

/*MC
  MATORDERINGKKMULTICOLOR - Orders the rows of an AIJ matrix by the colours of a greedy colouring

  Options Database Key:
. -pc_factor_mat_ordering_type kkmulticolor - use it in a factorization

  Level: intermediate

  Note:
  A triangular solve without fill then takes one parallel step for each colour. The preconditioner is weaker.

.seealso: `PCKKILU`, `PCKKICC`, `MatGetOrdering()`
M*/
static PetscErrorCode MatGetOrdering_KKMulticolor(Mat A, MatOrderingType type, IS *rows, IS *cols)
{
  Mat         block;
  kk_context *ctx;
  kk_csr      pattern;
  PetscInt   *order;

  PetscFunctionBegin;
  PetscCall(KKMatGetBlock(A, type, &block));
  PetscCheck(block == A, PETSC_COMM_SELF, PETSC_ERR_SUP, "%s orders a sequential matrix or a rank's block", type);
  PetscCall(KKGetContext(PETSC_FALSE, &ctx));
  PetscCall(KKMatGetHostPattern(A, &pattern));
  PetscCall(PetscMalloc1(pattern.rows, &order));
  const kk_status status = kk_order_by_colours(ctx, &pattern, order);
  if (status) PetscCall(PetscFree(order));
  PetscCallKK(ctx, status);
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, pattern.rows, order, PETSC_OWN_POINTER, rows));
  PetscCall(ISDuplicate(*rows, cols));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The wrappers of PCILU and PCICC change nothing until they meet a kkcsr matrix or the solver type kk. They are there
   from the start, since a program may make its solver before its first matrix. */
PetscErrorCode KKRegisterFactor(void)
{
  PetscFunctionBegin;
  PetscCall(PCRegister(PCKKILU, PCCreate_KKILU));
  PetscCall(PCRegister(PCKKICC, PCCreate_KKICC));
  PetscCall(PetscFunctionListFind(PCList, PCILU, &Parents[0].create));
  PetscCall(PetscFunctionListFind(PCList, PCICC, &Parents[1].create));
  PetscCall(PCRegister(PCILU, PCCreate_ILU_KK));
  PetscCall(PCRegister(PCICC, PCCreate_ICC_KK));
  PetscCall(MatSolverTypeRegister(MATSOLVERKK, MATSEQAIJ, MAT_FACTOR_ILU, MatGetFactor_KK));
  PetscCall(MatSolverTypeRegister(MATSOLVERKK, MATSEQAIJ, MAT_FACTOR_ICC, MatGetFactor_KK));
  PetscCall(MatOrderingRegister(MATORDERINGKKMULTICOLOR, MatGetOrdering_KKMulticolor));
  PetscFunctionReturn(PETSC_SUCCESS);
}
