#include "plugin/plugin.h"

PetscErrorCode KKRegisterFactor(void)
{
  return PETSC_SUCCESS;
}

PetscErrorCode KKEnableFactor(PetscBool on)
{
  (void)on;
  return PETSC_SUCCESS;
}
