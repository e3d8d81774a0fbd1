/* For -kk_check: repeats a vector operation with PETSc's own code, on host copies of its operands. */
#include "vec.h"

/* A vector over a user's array comes from outside the registry, and so has PETSc's operations. */
static PetscErrorCode CopyCreate(kk_context *ctx, PetscInt n, const kk_scalar *data, Vec *copy)
{
  PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n, &array));
  PetscCallKK(ctx, kk_copy(ctx, data, n, sizeof(*data), array));
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, NULL, copy));
  PetscCall(VecReplaceArray(*copy, array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKOperandsCopy(KKOperands *o)
{
  PetscFunctionBegin;
  for (PetscInt j = 0; j <= o->count; j++)
    PetscCall(CopyCreate(o->ctx, o->n, j ? o->data[j - 1] : o->lead.data, &o->copy[j]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares the lead vector with its copy. */
static PetscErrorCode Agree(const KKOperands *o, const char operation[], PetscReal scale)
{
  Vec ours;

  PetscFunctionBegin;
  PetscCall(CopyCreate(o->ctx, o->n, o->lead.data, &ours));
  PetscCall(KKCheckAgree(operation, ours, o->copy[0], 4 * (PetscReal)(o->count + 2) * PETSC_MACHINE_EPSILON, scale));
  PetscCall(VecDestroy(&ours));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKCheckCombine(KKOperands *o, PetscScalar beta, const PetscScalar alpha[])
{
  PetscReal scale, size;

  PetscFunctionBegin;
  PetscCall(beta == 0.0 ? VecSet(o->copy[0], 0) : VecScale(o->copy[0], beta));
  PetscCall(VecNorm(o->copy[0], NORM_INFINITY, &scale));
  for (PetscInt j = 0; j < o->count; j++) {
    PetscCall(VecNorm(o->copy[j + 1], NORM_INFINITY, &size));
    PetscCall(VecAXPY(o->copy[0], alpha[j], o->copy[j + 1]));
    scale += PetscAbsScalar(alpha[j]) * size;
  }
  PetscCall(Agree(o, "a vector update", scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKCheckPointwise(KKOperands *o, PetscBool divide)
{
  PetscFunctionBegin;
  PetscCall((divide ? VecPointwiseDivide : VecPointwiseMult)(o->copy[0], o->copy[1], o->copy[2]));
  PetscCall(Agree(o, "a pointwise operation", 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKCheckDots(KKOperands *o, PetscBool conjugate, const PetscScalar dots[])
{
  const PetscReal tolerance = (PetscReal)(o->n + 4) * PETSC_MACHINE_EPSILON;
  PetscReal       sizes[2];

  PetscFunctionBegin;
  PetscCall(VecNorm(o->copy[0], NORM_2, &sizes[0]));
  for (PetscInt j = 0; j < o->count; j++) {
    PetscScalar petscs;
    PetscCall(VecNorm(o->copy[j + 1], NORM_2, &sizes[1]));
    PetscCall((conjugate ? VecDot : VecTDot)(o->copy[0], o->copy[j + 1], &petscs));
    const PetscReal bound = tolerance * sizes[0] * sizes[1] + (PetscReal)o->n * KK_LEAST_REAL;
    PetscCheck(PetscIsInfOrNanScalar(petscs) || PetscIsInfOrNanReal(bound) || PetscAbsScalar(dots[j] - petscs) <= bound,
               PETSC_COMM_SELF, PETSC_ERR_PLIB, "-kk_check: an inner product has the real part %g, and PETSc's has %g",
               (double)PetscRealPart(dots[j]), (double)PetscRealPart(petscs));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
