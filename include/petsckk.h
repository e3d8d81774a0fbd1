/* petsckk: fast sparse kernels and preconditioners for PETSc. A program needs this header only to call the functions
   below; -dll_append and the options work without it. */
#ifndef PETSCKK_H
#define PETSCKK_H

#include <petsckkcg.h>
#include <petsckkdense.h>
#include <petsckkfactor.h>
#include <petsckkgs2.h>
#include <petsckksys.h>
#include <petsckktriangular.h>

#define MATKKCSR "kkcsr"

PETSC_EXTERN PetscErrorCode MatIsKKCSR(Mat A, PetscBool *is_kkcsr);
PETSC_EXTERN PetscErrorCode MatKKCSRPack(Mat A);
PETSC_EXTERN PetscErrorCode MatKKCSRGetMemory(Mat A, PetscInt64 *bytes);

#endif
