/* What the KSP types share. */
#ifndef PETSCKK_KSP_H
#define PETSCKK_KSP_H

#include "plugin/plugin.h"
#include <petsc/private/kspimpl.h>

/* KKRegisterCG() calls it. */
PetscErrorCode KKRegisterSmoother(void);

#endif
