/* Products, solves and inverses with a triangle of a dense matrix. <kk/dense.h> has batches on plain arrays, and
   <kk/dense_inline.h> the forms to call inside a kernel. */
#ifndef PETSCKKDENSE_H
#define PETSCKKDENSE_H

#include <petsckksys.h>

/*E
  PetscKKSide - Whether the triangle stands to the left or to the right of the other matrix

  Level: intermediate

.seealso: `MatDenseKKTrmm()`, `MatDenseKKTrsm()`
E*/
typedef enum { PETSCKK_LEFT, PETSCKK_RIGHT } PetscKKSide;

/*E
  PetscKKUplo - Which triangle of a matrix is used

  Level: intermediate

.seealso: `MatDenseKKTrmm()`, `MatDenseKKTrsm()`, `MatDenseKKTrtri()`
E*/
typedef enum { PETSCKK_LOWER, PETSCKK_UPPER } PetscKKUplo;

/*E
  PetscKKTranspose - Whether the triangle is used as it is, transposed, or conjugated and transposed

  Level: intermediate

.seealso: `MatDenseKKTrmm()`, `MatDenseKKTrsm()`
E*/
typedef enum { PETSCKK_NO_TRANSPOSE, PETSCKK_TRANSPOSE, PETSCKK_CONJUGATE_TRANSPOSE } PetscKKTranspose;

/*E
  PetscKKDiag - Whether the stored diagonal is used, or ones stand in for it

  Level: intermediate

.seealso: `MatDenseKKTrmm()`, `MatDenseKKTrsm()`, `MatDenseKKTrtri()`
E*/
typedef enum { PETSCKK_NON_UNIT, PETSCKK_UNIT } PetscKKDiag;

PETSC_EXTERN PetscErrorCode MatDenseKKTrmm(Mat A, PetscKKSide side, PetscKKUplo uplo, PetscKKTranspose op,
                                           PetscKKDiag diag, PetscScalar alpha, Mat B);
PETSC_EXTERN PetscErrorCode MatDenseKKTrsm(Mat A, PetscKKSide side, PetscKKUplo uplo, PetscKKTranspose op,
                                           PetscKKDiag diag, PetscScalar alpha, Mat B);
PETSC_EXTERN PetscErrorCode MatDenseKKTrtri(Mat A, PetscKKUplo uplo, PetscKKDiag diag);

#endif
