/* From a dense matrix to its local entries in the memory of a context. */
#include "plugin.h"

static PetscErrorCode GetOnHost(Mat mat, KKAccess access, PetscScalar **own)
{
  if (access == KK_READ) return MatDenseGetArrayRead(mat, (const PetscScalar **)own);
  return access == KK_WRITE ? MatDenseGetArrayWrite(mat, own) : MatDenseGetArray(mat, own);
}

static PetscErrorCode RestoreOnHost(Mat mat, KKAccess access, PetscScalar **own)
{
  if (access == KK_READ) return MatDenseRestoreArrayRead(mat, (const PetscScalar **)own);
  return access == KK_WRITE ? MatDenseRestoreArrayWrite(mat, own) : MatDenseRestoreArray(mat, own);
}

#if KK_CUDA
static PetscErrorCode GetAnywhere(Mat mat, KKAccess access, PetscScalar **own, PetscMemType *memory)
{
  if (access == KK_READ) return MatDenseGetArrayReadAndMemType(mat, (const PetscScalar **)own, memory);
  return access == KK_WRITE ? MatDenseGetArrayWriteAndMemType(mat, own, memory)
                            : MatDenseGetArrayAndMemType(mat, own, memory);
}

static PetscErrorCode RestoreAnywhere(Mat mat, KKAccess access, PetscScalar **own)
{
  if (access == KK_READ) return MatDenseRestoreArrayReadAndMemType(mat, (const PetscScalar **)own);
  return access == KK_WRITE ? MatDenseRestoreArrayWriteAndMemType(mat, own) : MatDenseRestoreArrayAndMemType(mat, own);
}
#else
  #define GetAnywhere(mat, access, own, memory) GetOnHost(mat, access, own)
  #define RestoreAnywhere                       RestoreOnHost
#endif

/* Column by column, since the gaps between columns may belong to another matrix. */
static PetscErrorCode CopyColumns(const KKDenseArray *array, const kk_scalar *from, kk_scalar *to)
{
  PetscFunctionBegin;
  for (int64_t j = 0; j < array->columns; j++)
    PetscCallKK(array->ctx, kk_copy(array->ctx, from + j * array->lda, array->rows, sizeof(*to), to + j * array->lda));
  KKHostVectorCopied((int64_t)array->rows * array->columns * (int64_t)sizeof(*to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKDenseGetArray(kk_context *ctx, Mat mat, KKAccess access, KKDenseArray *array)
{
  PetscMemType memory = PETSC_MEMTYPE_HOST;
  PetscScalar *own;
  PetscInt     lda;

  PetscFunctionBegin;
  PetscCall(MatDenseGetLDA(mat, &lda));
  /* PETSc takes writing as leave to drop the other copy of the whole array, gaps included. */
  const KKAccess asked = access == KK_WRITE && lda > mat->rmap->n ? KK_READ_WRITE : access;
  if (KKOnDevice(ctx)) PetscCall(GetAnywhere(mat, asked, &own, &memory));
  else PetscCall(GetOnHost(mat, asked, &own));
  *array = (KKDenseArray){(kk_scalar *)own, mat->rmap->n, mat->cmap->N, lda, mat, ctx, asked, (kk_scalar *)own};
  if (KKOnDevice(ctx) && PetscMemTypeHost(memory) && array->rows && array->columns) {
    PetscCallKK(ctx, kk_alloc(ctx, (int64_t)lda * array->columns, sizeof(kk_scalar), &array->data));
    if (access != KK_WRITE) PetscCall(CopyColumns(array, array->own, array->data));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKDenseRestoreArray(KKDenseArray *array)
{
  PetscScalar *own = (PetscScalar *)array->own;

  PetscFunctionBegin;
  if (array->data != array->own) {
    if (array->access != KK_READ) PetscCall(CopyColumns(array, array->data, array->own));
    kk_free(array->ctx, array->data);
  }
  if (KKOnDevice(array->ctx)) PetscCall(RestoreAnywhere(array->mat, array->access, &own));
  else PetscCall(RestoreOnHost(array->mat, array->access, &own));
  array->data = array->own = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
