/* PCSOR keeps the reason of a failure, and the next solve then starts from Inf even if the matrix was repaired. While
   the switch is on it gets a set-up, which runs when the matrix has changed, to forget that reason. */
#include "plugin/plugin.h"

static PetscErrorCode (*ParentCreate)(PC);

static PetscErrorCode PCSetUp_KKSOR(PC pc)
{
  pc->failedreason = PC_NOERROR;
  return PETSC_SUCCESS;
}

/* Before 3.26, KSPSolve() calls this and reads the reason even if it has left the set-up to the first application. */
static PetscErrorCode PCSetUpOnBlocks_KKSOR(PC pc)
{
  return pc->failedreason ? PCSetUp(pc) : PETSC_SUCCESS;
}

static PetscErrorCode PCCreate_KKSOR(PC pc)
{
  PetscFunctionBegin;
  PetscCall(ParentCreate(pc));
  pc->ops->setup         = PCSetUp_KKSOR;
  pc->ops->setuponblocks = PCSetUpOnBlocks_KKSOR;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKEnableSOR(PetscBool on)
{
  PetscFunctionBegin;
  PetscCall(PCInitializePackage());
  if (on) PetscCall(PetscFunctionListFind(PCList, PCSOR, &ParentCreate));
  PetscCall(PCRegister(PCSOR, on ? PCCreate_KKSOR : ParentCreate));
  PetscFunctionReturn(PETSC_SUCCESS);
}
