/* Solves with a triangle of a sparse matrix. <kk/triangular.h> has the same on plain arrays. */
#ifndef PETSCKKTRIANGULAR_H
#define PETSCKKTRIANGULAR_H

#include <petsckkdense.h>

PETSC_EXTERN PetscErrorCode MatAIJKKSptrsv(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Vec b,
                                           Vec x);
PETSC_EXTERN PetscErrorCode MatAIJKKSptrsm(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Mat B,
                                           Mat X);
PETSC_EXTERN PetscErrorCode MatAIJKKTrsv(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Vec b, Vec x);

#endif
