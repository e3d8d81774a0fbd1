#include "plugin/plugin.h"

__attribute__((weak)) PetscErrorCode KKRegisterGS2(void)
{
  return PETSC_SUCCESS;
}
