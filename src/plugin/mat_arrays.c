/* From an AIJ matrix to CSR arrays in the memory of a context. */
#include "plugin.h"

static PetscBool TypeBeginsWith(Mat A, const char stem[])
{
  const char *type = ((PetscObject)A)->type_name;
  return (PetscBool)(type && strncmp(type, stem, strlen(stem)) == 0);
}

PetscErrorCode KKMatGetBlocks(Mat A, Mat *diagonal, Mat *offdiagonal)
{
  PetscFunctionBegin;
  *diagonal    = TypeBeginsWith(A, MATSEQAIJ) ? A : NULL;
  *offdiagonal = NULL;
  if (TypeBeginsWith(A, MATMPIAIJ)) PetscCall(MatMPIAIJGetSeqAIJ(A, diagonal, offdiagonal, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKMatGetBlock(Mat A, const char who[], Mat *block)
{
  const char *type = ((PetscObject)A)->type_name;
  Mat         offdiagonal;

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(A, block, &offdiagonal));
  PetscCheck(*block, PetscObjectComm((PetscObject)A), PETSC_ERR_SUP,
             "%s needs an assembled AIJ matrix, and this one's type is %s. Use MatConvert() or -mat_type kkcsr", who,
             type ? type : "not set");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatCreateSeqAIJWithArrays() allocates no entries, which is the only trace of it outside PETSc's private headers. */
PetscErrorCode KKMatHasUserArrays(Mat block, PetscBool *user)
{
  MatInfo info;

  PetscFunctionBegin;
  PetscUseTypeMethod(block, getinfo, MAT_LOCAL, &info);
  *user = (PetscBool)(info.nz_allocated < info.nz_used);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKMatGetContext(Mat block, kk_context **ctx)
{
  PetscBool bound = PETSC_TRUE, user = PETSC_FALSE;

  PetscFunctionBegin;
  if (KK_CUDA) PetscCall(MatBoundToCPU(block, &bound));
  if (!bound) PetscCall(KKMatHasUserArrays(block, &user));
  PetscCall(KKGetContext((PetscBool)(!bound && !user), ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zero-based and not symmetrized, these are the matrix's own arrays, and there is nothing to restore. */
PetscErrorCode KKMatGetHostPattern(Mat block, kk_csr *csr)
{
  const PetscInt *row_start = NULL, *col = NULL;
  PetscInt        rows;
  PetscBool       done = PETSC_TRUE;

  PetscFunctionBegin;
  PetscUseTypeMethod(block, getrowij, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &col, &done);
  *csr = (kk_csr){rows, block->cmap->n, rows ? row_start[rows] : 0, row_start, col, NULL};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetHostCSR(Mat block, kk_csr *csr)
{
  const PetscScalar *val;

  PetscFunctionBegin;
  PetscCall(KKMatGetHostPattern(block, csr));
  PetscCall(MatSeqAIJGetArrayRead(block, &val));
  csr->val = (const kk_scalar *)val;
  PetscCall(MatSeqAIJRestoreArrayRead(block, &val));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Our copy on the device of a matrix that PETSc does not keep there, or keeps with narrower indices. */
typedef struct {
  KKMatStamp  stamp;
  kk_context *ctx;             /* borrowed */
  kk_int     *row_start, *col; /* owned, on the device */
  kk_scalar  *val;             /* owned, on the device */
} Upload;

static PetscErrorCode UploadClear(void *data)
{
  Upload *upload = data;

  kk_free(upload->ctx, upload->row_start);
  kk_free(upload->ctx, upload->col);
  kk_free(upload->ctx, upload->val);
  *upload = (Upload){0};
  return PETSC_SUCCESS;
}

static PetscErrorCode GetUploadedCSR(Mat block, kk_context *ctx, kk_csr *csr)
{
  Upload   *upload;
  PetscBool user;

  PetscFunctionBegin;
  PetscCall(KKObjectGetData((PetscObject)block, "KKUpload", sizeof(*upload), UploadClear, &upload));
  PetscCall(KKMatHasUserArrays(block, &user));
  const KKMatChange change = KKMatChangeSince(block, ctx, upload->stamp);
  if (change == KK_MAT_NEW_PATTERN) {
    const int64_t starts = csr->rows ? (int64_t)csr->rows + 1 : 0;
    PetscCall(UploadClear(upload));
    upload->ctx = ctx;
    PetscCallKK(ctx, kk_alloc(ctx, starts, sizeof(kk_int), &upload->row_start));
    PetscCallKK(ctx, kk_alloc(ctx, csr->nnz, sizeof(kk_int), &upload->col));
    PetscCallKK(ctx, kk_alloc(ctx, csr->nnz, sizeof(kk_scalar), &upload->val));
    PetscCallKK(ctx, kk_copy(ctx, csr->row_start, starts, sizeof(kk_int), upload->row_start));
    PetscCallKK(ctx, kk_copy(ctx, csr->col, csr->nnz, sizeof(kk_int), upload->col));
  }
  if (change != KK_MAT_SAME || user) {
    PetscCall(GetHostCSR(block, csr));
    PetscCallKK(ctx, kk_copy(ctx, csr->val, csr->nnz, sizeof(kk_scalar), upload->val));
    upload->stamp = KKMatStampOf(block, ctx);
  }
  csr->row_start = upload->row_start;
  csr->col       = upload->col;
  csr->val       = upload->val;
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if KK_CUDA
static PetscErrorCode GetDeviceCSR(Mat block, kk_context *ctx, kk_csr *csr)
{
  const KKCusparseInt *row_start, *col;
  const PetscScalar   *val;

  PetscFunctionBegin;
  if (sizeof(*col) != sizeof(kk_int) || !TypeBeginsWith(block, MATSEQAIJCUSPARSE) || block->boundtocpu || !csr->nnz) {
    PetscCall(GetUploadedCSR(block, ctx, csr));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatSeqAIJCUSPARSEGetIJ(block, PETSC_FALSE, &row_start, &col));
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(block, &val));
  csr->row_start = (const kk_int *)row_start;
  csr->col       = (const kk_int *)col;
  csr->val       = (const kk_scalar *)val;
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(block, &val));
  PetscCall(MatSeqAIJCUSPARSERestoreIJ(block, PETSC_FALSE, &row_start, &col));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#else
  #define GetDeviceCSR GetUploadedCSR
#endif

static PetscErrorCode (*ParentRetrieveValues)(Mat);

/* PETSc's own overwrites the host values without raising the state, or marking a copy on the device as old. */
static PetscErrorCode MatRetrieveValues_Watched(Mat block)
{
  PetscScalar *val;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetArray(block, &val));
  PetscCall(ParentRetrieveValues(block));
  PetscCall(MatSeqAIJRestoreArray(block, &val));
  PetscCall(PetscObjectStateIncrease((PetscObject)block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKMatWatchRetrieveValues(Mat block)
{
  PetscErrorCode (*current)(Mat);

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)block, "MatRetrieveValues_C", &current));
  if (!current || current == MatRetrieveValues_Watched) PetscFunctionReturn(PETSC_SUCCESS);
  ParentRetrieveValues = current;
  PetscCall(PetscObjectComposeFunction((PetscObject)block, "MatRetrieveValues_C", MatRetrieveValues_Watched));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKMatGetCSR(Mat block, kk_context *ctx, kk_csr *csr)
{
  PetscFunctionBegin;
  PetscCall(KKMatWatchRetrieveValues(block));
  if (KKOnDevice(ctx)) {
    PetscCall(KKMatGetHostPattern(block, csr));
    PetscCall(GetDeviceCSR(block, ctx, csr));
  } else PetscCall(GetHostCSR(block, csr));
  PetscFunctionReturn(PETSC_SUCCESS);
}
