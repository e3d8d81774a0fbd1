/* What the KSP types share. */
#ifndef PETSCKK_KSP_H
#define PETSCKK_KSP_H

#include "plugin/plugin.h"
#include <kk/cg.h>
#include <petsc/private/kspimpl.h>

/* A whole solve on KSPCG's work vectors, with the kernels of a context. */
PetscErrorCode KKCGSolve(KSP ksp, kk_context *ctx, kk_cg *cg);

/* KKRegisterCG() calls it. */
PetscErrorCode KKRegisterSmoother(void);

#endif
