/* Vectors whose arithmetic runs on our kernels. They keep PETSc's storage and type names. */
#ifndef PETSCKK_VEC_H
#define PETSCKK_VEC_H

#include "plugin/plugin.h"

/* The least normal number. */
#define KK_LEAST_REAL ((PetscReal)(KK_SINGLE ? FLT_MIN : DBL_MIN))

/* Gives a vector our operations, which its duplicates inherit. It passes over NULL, short vectors, types that we do not
   serve, and any operation that was replaced before. All ranks of the vector must call it. */
PetscErrorCode KKVecTakeOver(Vec v);

/* PETSc's own operations for a standard or CUDA vector, in static memory. */
PetscErrorCode KKVecGetPetscOps(PetscBool device, PetscBool parallel, const struct _VecOps **own);

/* The context in whose memory a vector keeps its entries, or NULL for a type that we do not serve. */
PetscErrorCode KKVecGetContext(Vec v, kk_context **ctx);

/* Adds up count scalars over the ranks of a vector. */
PetscErrorCode KKVecSumOverRanks(Vec v, PetscInt count, PetscScalar sums[]);

/* The arrays of one kernel call: a lead vector, and up to KK_BATCH others that are only read. */
enum { KK_BATCH = 32 };
typedef struct {
  kk_context      *ctx;
  PetscInt         n, count;
  KKArray          lead, other[KK_BATCH];
  const kk_scalar *data[KK_BATCH];
  Vec copy[KK_BATCH + 1]; /* owned, under -kk_check: the lead and the others before the call, on the host */
} KKOperands;

/* ---- cuda_vectors.c: makes the host array of a vector that is, or may become, a CUDA vector act as a standard one's ---- */

#if KK_CUDA
PetscErrorCode KKVecGuardHostArray(Vec v);
#else
  #define KKVecGuardHostArray(v) PETSC_SUCCESS
#endif

/* ---- check.c: makes the copies; and after the call, raises an error unless PETSc gets the same from them ---- */

PetscErrorCode KKOperandsCopy(KKOperands *o);
PetscErrorCode KKCheckCombine(KKOperands *o, PetscScalar beta, const PetscScalar alpha[]);
PetscErrorCode KKCheckPointwise(KKOperands *o, PetscBool divide);
PetscErrorCode KKCheckDots(KKOperands *o, PetscBool conjugate, const PetscScalar dots[]);

#endif
