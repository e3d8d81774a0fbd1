/* From a vector to its entries in the memory of a context. */
#include "plugin.h"

/* A device buffer that stands in for a host vector. Buffers are kept, so that an iteration allocates nothing. */
typedef struct Stage {
  kk_context   *ctx;  /* borrowed */
  kk_scalar    *data; /* owned, on the device */
  PetscInt      length;
  PetscBool     taken;
  struct Stage *next;
} Stage;
static Stage *Stages;

static PetscErrorCode TakeStage(kk_context *ctx, PetscInt length, kk_scalar **data)
{
  Stage **link = &Stages;

  PetscFunctionBegin;
  while (*link && (*link)->taken) link = &(*link)->next;
  if (!*link) PetscCall(PetscNew(link));
  Stage *stage = *link;
  if (!stage->data || stage->length < length) {
    kk_free(ctx, stage->data);
    stage->ctx    = ctx;
    stage->length = length;
    PetscCallKK(ctx, kk_alloc(ctx, length, sizeof(kk_scalar), &stage->data));
  }
  stage->taken = PETSC_TRUE;
  *data        = stage->data;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyStage(const KKArray *array, const kk_scalar *from, kk_scalar *to)
{
  const PetscInt length = array->vec->map->n;

  PetscFunctionBegin;
  PetscCallKK(array->ctx, kk_copy(array->ctx, from, length, sizeof(kk_scalar), to));
  KKHostVectorCopied((int64_t)length * (int64_t)sizeof(kk_scalar));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKVecGetArray(kk_context *ctx, Vec vec, KKAccess access, KKArray *array)
{
  const PetscBool device = KKOnDevice(ctx);
  PetscMemType    memory = PETSC_MEMTYPE_HOST;
  PetscScalar    *own;

  PetscFunctionBegin;
  if (access == KK_READ) {
    const PetscScalar **read = (const PetscScalar **)&own;
    PetscCall(device ? VecGetArrayReadAndMemType(vec, read, &memory) : VecGetArrayRead(vec, read));
  } else if (access == KK_WRITE)
    PetscCall(device ? VecGetArrayWriteAndMemType(vec, &own, &memory) : VecGetArrayWrite(vec, &own));
  else PetscCall(device ? VecGetArrayAndMemType(vec, &own, &memory) : VecGetArray(vec, &own));
  *array = (KKArray){(kk_scalar *)own, vec, ctx, access, (kk_scalar *)own};
  if (device && PetscMemTypeHost(memory) && vec->map->n) {
    PetscCall(TakeStage(ctx, vec->map->n, &array->data));
    if (access != KK_WRITE) PetscCall(CopyStage(array, array->own, array->data));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKVecRestoreArray(KKArray *array)
{
  const PetscBool device = KKOnDevice(array->ctx);
  PetscScalar    *own    = (PetscScalar *)array->own;
  Vec             vec    = array->vec;

  PetscFunctionBegin;
  if (array->data != array->own) {
    for (Stage *stage = Stages; stage; stage = stage->next)
      if (stage->data == array->data) stage->taken = PETSC_FALSE;
    if (array->access != KK_READ) PetscCall(CopyStage(array, array->data, array->own));
  }
  if (array->access == KK_READ) {
    const PetscScalar **read = (const PetscScalar **)&own;
    PetscCall(device ? VecRestoreArrayReadAndMemType(vec, read) : VecRestoreArrayRead(vec, read));
  } else if (array->access == KK_WRITE)
    PetscCall(device ? VecRestoreArrayWriteAndMemType(vec, &own) : VecRestoreArrayWrite(vec, &own));
  else PetscCall(device ? VecRestoreArrayAndMemType(vec, &own) : VecRestoreArray(vec, &own));
  array->data = array->own = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKVecArraysFinalize(void)
{
  PetscFunctionBegin;
  while (Stages) {
    Stage *stage = Stages;
    Stages       = stage->next;
    kk_free(stage->ctx, stage->data);
    PetscCall(PetscFree(stage));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMs and MatCreateVecs() ask for the type "standard"; VecSetFromOptions() asks for -vec_type, else for a host type. A
   user who gives that option another type than cuda keeps PETSc's defaults. */
PetscErrorCode KKDefaultVecsOnDevice(PetscBool on)
{
  static PetscErrorCode (*standard)(Vec);
  static PetscBool stated;
  PetscErrorCode (*cuda)(Vec);
  char type[64] = VECCUDA;

  PetscFunctionBegin;
  if (on) {
    PetscCall(VecInitializePackage());
    PetscCall(PetscFunctionListFind(VecList, VECSTANDARD, &standard));
    PetscCall(PetscFunctionListFind(VecList, VECCUDA, &cuda));
    PetscCall(PetscOptionsHasName(NULL, NULL, "-vec_type", &stated));
    if (!stated) PetscCall(PetscOptionsSetValue(NULL, "-vec_type", VECCUDA));
    /* This also marks the option as used, so that -options_left does not blame the user for it. */
    PetscCall(PetscOptionsGetString(NULL, NULL, "-vec_type", type, sizeof(type), NULL));
    if (strstr(type, VECCUDA)) PetscCall(VecRegister(VECSTANDARD, cuda));
  } else {
    PetscCall(VecRegister(VECSTANDARD, standard));
    if (!stated) PetscCall(PetscOptionsClearValue(NULL, "-vec_type"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
