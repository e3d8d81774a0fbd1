#include "plugin/plugin.h"

PetscErrorCode KKRegisterCG(void)
{
  return PETSC_SUCCESS;
}
