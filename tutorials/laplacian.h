/* The matrix that the Helmholtz and eigenvalue tutorials start from. */
#ifndef TUTORIALS_LAPLACIAN_H
#define TUTORIALS_LAPLACIAN_H

#include <petscmat.h>

/* -laplace u by the 5-point scheme, on the n x n interior points of the unit square, with u = 0 on the boundary. */
static PetscErrorCode CreateLaplacian(PetscInt n, Mat *A)
{
  const PetscScalar values[] = {4, -1, -1, -1, -1};
  PetscInt          first, last;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n * n, n * n, 5, NULL, 4, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    /* PETSc ignores negative columns. */
    const PetscInt columns[] = {i, i % n ? i - 1 : -1, (i + 1) % n ? i + 1 : -1, i - n, i + n < n * n ? i + n : -1};
    PetscCall(MatSetValues(*A, 1, &i, 5, columns, values, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatScale(*A, PetscSqr((PetscReal)(n + 1))));
  PetscFunctionReturn(0);
}

#endif
