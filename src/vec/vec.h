/* Vectors whose arithmetic runs on our kernels. They keep PETSc's storage and type names. */
#ifndef PETSCKK_VEC_H
#define PETSCKK_VEC_H

#include "plugin/plugin.h"

/* Gives a vector our operations, which its duplicates inherit. It passes over NULL, short vectors, types that we do not
   serve, and any operation that was replaced before. All ranks of the vector must call it. */
PetscErrorCode KKVecTakeOver(Vec v);

/* The context in whose memory a vector keeps its entries, or NULL for a type that we do not serve. */
PetscErrorCode KKVecGetContext(Vec v, kk_context **ctx);

/* Adds up count scalars over the ranks of a vector. */
PetscErrorCode KKVecSumOverRanks(Vec v, PetscInt count, PetscScalar sums[]);

#endif
