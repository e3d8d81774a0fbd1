#include "plugin/plugin.h"

PetscErrorCode KKEnableVec(PetscBool on)
{
  (void)on;
  return PETSC_SUCCESS;
}
