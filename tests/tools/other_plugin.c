/* Stands for a plugin of the user's own. */
#include <petscsys.h>

PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_other(void);

PetscErrorCode PetscDLLibraryRegister_other(void)
{
  return PetscPrintf(PETSC_COMM_WORLD, "The other plugin is loaded.\n");
}
