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

/* These are the options that PETSc is tested with on a GPU. Making every standard vector a CUDA vector would go
   further, and gives wrong results with some types of matrix. Another -vec_type from the user keeps vectors as they are,
   and so does PETSc's Landau operator, whose kernels for the host refuse device vectors. */
PetscErrorCode KKDefaultVecsOnDevice(PetscBool on)
{
  static const char *const options[] = {"-vec_type", "-dm_vec_type"};
  static PetscBool         added[2];
  PetscBool                stated, landau;
  char                     type[64] = VECCUDA;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, options[0], type, sizeof(type), &stated));
  PetscCall(KKOptionsMention("dm_landau_", &landau));
  KKOptions.device_vectors = (PetscBool)(on && strstr(type, VECCUDA) && (stated || !landau));
  for (int k = 0; k < 2; k++) {
    if (!on && added[k]) PetscCall(PetscOptionsClearValue(NULL, options[k]));
    PetscCall(PetscOptionsHasName(NULL, NULL, options[k], &stated));
    added[k] = (PetscBool)(KKOptions.device_vectors && !stated);
    if (added[k]) PetscCall(PetscOptionsSetValue(NULL, options[k], VECCUDA));
    /* Asking again marks the option as used, so that -options_left does not blame the user for it. */
    PetscCall(PetscOptionsHasName(NULL, NULL, options[k], &stated));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
