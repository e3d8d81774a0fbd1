/* The switch gives CUDA vectors to programs that were written for standard ones, so the host must find the same entries
   in both. PETSc's CUDA vectors fall short of that in four ways:

   - VecGetArrayWrite() does not fetch the entries, and programs that change only some of them lose the others;
   - a vector that is bound to the CPU never fetches, though cuSPARSE writes to its device array;
   - VecCopy() to the host may return before the entries have arrived;
   - a duplicate that is bound before its first use does not start as zero. */
#include "vec.h"

#if KK_CUDA
static PetscErrorCode GetOwnOps(Vec v, PetscBool device, const struct _VecOps **own)
{
  PetscBool parallel;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &parallel, VECMPI, VECMPICUDA, ""));
  PetscCall(KKVecGetPetscOps(device, parallel, own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Binding resets all operations to PETSc's. */
static PetscErrorCode VecBindToCPU_KK(Vec v, PetscBool bind)
{
  const struct _VecOps *own;
  const PetscScalar    *zeros;

  PetscFunctionBegin;
  PetscCall(GetOwnOps(v, PETSC_TRUE, &own));
  if (v->offloadmask == PETSC_OFFLOAD_UNALLOCATED) {
    PetscCall(own->getarrayread(v, &zeros));
    PetscCall(own->restorearrayread(v, &zeros));
  }
  PetscCall(own->bindtocpu(v, bind));
  PetscCall(KKVecTakeOver(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecDuplicate_KKBound(Vec v, Vec *copy)
{
  const struct _VecOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwnOps(v, PETSC_TRUE, &own));
  PetscCall(own->duplicate(v, copy));
  PetscCall((*copy)->ops->set(*copy, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VecCopy_KKDevice(Vec x, Vec y)
{
  const struct _VecOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwnOps(x, (PetscBool)(y->ops->getarrayandmemtype != NULL), &own));
  PetscCall(own->copy(x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* VecSetFromOptions() makes a standard vector a CUDA vector in place, without a constructor, and then calls this. */
static PetscErrorCode VecSetFromOptions_KK(Vec v, PetscOptionItems items)
{
  const struct _VecOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwnOps(v, PETSC_FALSE, &own));
  if (own->setfromoptions) PetscCall(own->setfromoptions(v, items));
  PetscCall(KKVecTakeOver(v));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKVecGuardHostArray(Vec v)
{
  const struct _VecOps *own;
  PetscBool             standard, cuda;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &standard, VECSEQ, VECMPI, ""));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v, &cuda, VECSEQCUDA, VECMPICUDA, ""));
  if (standard && KKOptions.device_vectors) v->ops->setfromoptions = VecSetFromOptions_KK;
  if (!cuda) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetOwnOps(v, PETSC_TRUE, &own));
  v->ops->bindtocpu     = VecBindToCPU_KK;
  v->ops->getarraywrite = own->getarray;
  if (v->ops->copy == own->copy) v->ops->copy = VecCopy_KKDevice;
  if (v->ops->getarray) PetscFunctionReturn(PETSC_SUCCESS);
  v->ops->duplicate         = VecDuplicate_KKBound;
  v->ops->getarray          = own->getarray;
  v->ops->getarrayread      = own->getarrayread;
  v->ops->restorearrayread  = own->restorearrayread;
  v->ops->restorearraywrite = own->restorearraywrite;
  v->ops->placearray        = own->placearray;
  v->ops->resetarray        = own->resetarray;
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
