/* How vectors come to have our operations while the switch is on: from their constructor, or, for those that PETSc
   makes outside its registry (over a user's array, or with ghosts), when a KSP is about to solve with them. The
   wrappers stay registered once they are, and do nothing more while the switch is off. */
#include "vec.h"
#include <petsc/private/kspimpl.h>

typedef PetscErrorCode VecConstructor(Vec);
typedef PetscErrorCode KSPMethod(KSP);

static VecConstructor *vec_parents[4];

static PetscErrorCode CreateVec(Vec v, int kind)
{
  PetscFunctionBegin;
  PetscCall(vec_parents[kind](v));
  if (KKOptions.enabled) PetscCall(KKVecTakeOver(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecCreate_KKSeq(Vec v)
{
  return CreateVec(v, 0);
}

static PetscErrorCode VecCreate_KKMPI(Vec v)
{
  return CreateVec(v, 1);
}

static PetscErrorCode VecCreate_KKSeqCUDA(Vec v)
{
  return CreateVec(v, 2);
}

static PetscErrorCode VecCreate_KKMPICUDA(Vec v)
{
  return CreateVec(v, 3);
}

static PetscErrorCode WrapVec(const char type[], VecConstructor *wrapper, VecConstructor **parent)
{
  VecConstructor *current;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(VecList, type, &current));
  if (!current || current == wrapper) PetscFunctionReturn(PETSC_SUCCESS);
  *parent = current;
  PetscCall(VecRegister(type, wrapper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeOverVecs(KSP ksp)
{
  PetscFunctionBegin;
  if (!KKOptions.enabled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKVecTakeOver(ksp->vec_rhs));
  PetscCall(KKVecTakeOver(ksp->vec_sol));
  for (PetscInt k = 0; ksp->work && k < ksp->nwork; k++) PetscCall(KKVecTakeOver(ksp->work[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each KSP keeps its own, since some types choose among several. */
static PetscErrorCode GetParentSolve(KSP ksp, KSPMethod ***solve)
{
  return KKObjectGetData((PetscObject)ksp, "KKParentSolve", sizeof(**solve), NULL, solve);
}

static PetscErrorCode KSPSolve_KK(KSP ksp)
{
  KSPMethod **solve;

  PetscFunctionBegin;
  PetscCall(TakeOverVecs(ksp));
  PetscCall(GetParentSolve(ksp, &solve));
  PetscCall((*solve)(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A KSP constructor is not told its type's name, so each type has a slot, with wrappers of its own. */
enum { KSP_SLOTS = 64 };
typedef struct {
  KSPMethod *create, *setup;
} Slot;
static Slot ksp_parents[KSP_SLOTS];

/* The set-up clones x, and the wrapped solve meets any later x. */
static __attribute__((noinline)) PetscErrorCode CreateKSP(KSP ksp, int slot, KSPMethod *setup)
{
  PetscFunctionBegin;
  PetscCall(ksp_parents[slot].create(ksp));
  if (!KKOptions.enabled || !ksp->ops->setup) PetscFunctionReturn(PETSC_SUCCESS);
  ksp_parents[slot].setup = ksp->ops->setup;
  ksp->ops->setup         = setup;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static __attribute__((noinline)) PetscErrorCode SetUpKSP(KSP ksp, int slot)
{
  KSPMethod **solve;

  PetscFunctionBegin;
  PetscCall(TakeOverVecs(ksp));
  PetscCall(ksp_parents[slot].setup(ksp));
  if (!ksp->ops->solve || ksp->ops->solve == KSPSolve_KK) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetParentSolve(ksp, &solve));
  *solve          = ksp->ops->solve;
  ksp->ops->solve = KSPSolve_KK;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Slots are named in octal. */
// clang-format off
#define EIGHT(F, k) F(k##0) F(k##1) F(k##2) F(k##3) F(k##4) F(k##5) F(k##6) F(k##7)
#define EACH_SLOT(F) EIGHT(F, 00) EIGHT(F, 01) EIGHT(F, 02) EIGHT(F, 03) EIGHT(F, 04) EIGHT(F, 05) EIGHT(F, 06) EIGHT(F, 07)
#define WRAPPERS(slot) \
  static PetscErrorCode KSPSetUp_KK##slot(KSP ksp) { return SetUpKSP(ksp, slot); } \
  static PetscErrorCode KSPCreate_KK##slot(KSP ksp) { return CreateKSP(ksp, slot, KSPSetUp_KK##slot); }
#define CONSTRUCTOR(slot) KSPCreate_KK##slot,
EACH_SLOT(WRAPPERS)
static KSPMethod *const ksp_wrappers[KSP_SLOTS] = {EACH_SLOT(CONSTRUCTOR)};
// clang-format on

static PetscErrorCode WrapKSP(const char type[])
{
  KSPMethod *current;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(KSPList, type, &current));
  for (int slot = 0; current && slot < KSP_SLOTS && ksp_wrappers[slot] != current; slot++) {
    if (ksp_parents[slot].create && ksp_parents[slot].create != current) continue;
    ksp_parents[slot].create = current;
    PetscCall(KSPRegister(type, ksp_wrappers[slot]));
    break;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKEnableVec(PetscBool on)
{
  const char **types;
  int          count;

  PetscFunctionBegin;
  if (!on) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecInitializePackage());
  PetscCall(WrapVec(VECSEQ, VecCreate_KKSeq, &vec_parents[0]));
  PetscCall(WrapVec(VECMPI, VecCreate_KKMPI, &vec_parents[1]));
  PetscCall(WrapVec(VECSEQCUDA, VecCreate_KKSeqCUDA, &vec_parents[2]));
  PetscCall(WrapVec(VECMPICUDA, VecCreate_KKMPICUDA, &vec_parents[3]));
  PetscCall(KSPInitializePackage());
  PetscCall(PetscFunctionListGet(KSPList, &types, &count));
  for (int k = 0; k < count && types[k]; k++) PetscCall(WrapKSP(types[k]));
  PetscCall(PetscFree(types));
  PetscFunctionReturn(PETSC_SUCCESS);
}
