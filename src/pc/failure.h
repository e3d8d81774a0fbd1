/* How a failed preconditioner tells the other ranks: its result is Inf. */
#ifndef PETSCKK_PC_FAILURE_H
#define PETSCKK_PC_FAILURE_H

#include "plugin/plugin.h"

/* Fills this rank's rows of a dense matrix. Before 3.26, MatSetInf() has no method for those. */
static inline PetscErrorCode KKDenseSetInf(Mat X)
{
  kk_context  *host;
  KKDenseArray x;

  PetscFunctionBegin;
  PetscCall(KKGetContext(PETSC_FALSE, &host));
  PetscCall(KKDenseGetArray(host, X, KK_WRITE, &x));
  for (int64_t j = 0; j < x.columns; j++)
    for (PetscInt i = 0; i < x.rows; i++) x.data[i + j * x.lda] = kk_make(INFINITY, 0);
  PetscCall(KKDenseRestoreArray(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
