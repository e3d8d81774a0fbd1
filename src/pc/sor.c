/* PCSOR keeps the reason of a failure, and the next solve then starts from Inf even if the matrix was repaired. While
   the switch is on it gets a set-up, which runs when the matrix has changed, to forget that reason. */
#include "plugin/plugin.h"

static PetscErrorCode (*ParentCreate)(PC);

static PetscErrorCode PCSetUp_KKSOR(PC pc)
{
  pc->failedreason = PC_NOERROR;
  return PETSC_SUCCESS;
}

static PetscErrorCode PCCreate_KKSOR(PC pc)
{
  PetscFunctionBegin;
  PetscCall(ParentCreate(pc));
  if (!pc->ops->setup) pc->ops->setup = PCSetUp_KKSOR;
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
