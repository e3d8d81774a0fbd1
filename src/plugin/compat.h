/* Everything that depends on PETSc's version, from 3.18 on. */
#ifndef PETSCKK_COMPAT_H
#define PETSCKK_COMPAT_H

#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include <petsc/private/vecimpl.h>

#if PETSC_VERSION_LT(3, 19, 0)
  #define PETSC_SUCCESS 0
#endif

#if PETSC_VERSION_LT(3, 23, 0)
/* The type of PetscOptionsObject in a setfromoptions function. */
typedef PetscOptionItems *KKOptionItems;
  /* The pointer that a container holds, from the argument of its destructor. */
  #define KKContainerArgument(argument)              (argument)
  #define KKContainerSetDestroy(container, function) PetscContainerSetUserDestroy(container, function)
#else
typedef PetscOptionItems KKOptionItems;
  #define KKContainerArgument(argument) (*(void **)(argument))
  #define KKContainerSetDestroy(container, function)                                                                   \
    PetscContainerSetCtxDestroy(container, (PetscCtxDestroyFn *)(function))
#endif

/* The index type of aijcusparse's arrays on the device. */
#if PETSC_VERSION_LT(3, 26, 0)
typedef int KKCusparseInt;
#else
typedef PetscInt         KKCusparseInt;
#endif

/* Fills x with Inf if failed. All ranks must call it. */
#if PETSC_VERSION_LT(3, 22, 0)
  #define KKVecFlag(x, failed) ((failed) ? VecSetInf(x) : PetscObjectStateIncrease((PetscObject)(x)))
#else
  #define KKVecFlag(x, failed) VecFlag(x, failed)
#endif

/* Why CG stops at a direction of negative curvature. */
#if PETSC_VERSION_LT(3, 19, 0)
  #define KKReasonForNegativeCurvature(ksp) KSP_DIVERGED_INDEFINITE_MAT
#else
  #define KKReasonForNegativeCurvature(ksp)                                                                            \
    ((ksp)->converged_neg_curve ? KSP_CONVERGED_NEG_CURVE : KSP_DIVERGED_INDEFINITE_MAT)
#endif

/* KSPCG has no getter for its type, which is the first member of its data in every version. */
#define KKCGType(ksp) (*(const KSPCGType *)(ksp)->data)

#endif
