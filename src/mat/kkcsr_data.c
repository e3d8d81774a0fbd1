/* What a kkcsr block keeps for its products: how that follows the matrix, and what users may ask about it. */
#include "kkcsr.h"
#include <petsctime.h>

PetscLogEvent MAT_KKCSRPack;

static PetscErrorCode Clear(void *data)
{
  Mat_KKCSR *kk = data;

  PetscFunctionBegin;
  kk_matrix_destroy(kk->matrix);
  PetscCall(KKRecordClose(&kk->record));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetCopy(Mat block, PetscBool twin, Mat_KKCSR **kk)
{
  PetscFunctionBegin;
  PetscCall(KKObjectGetData((PetscObject)block, twin ? "KKCSR twin" : "KKCSR", sizeof(**kk), Clear, kk));
  (*kk)->twin = twin;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatKKCSRGetData(Mat block, Mat_KKCSR **kk)
{
  PetscFunctionBegin;
  PetscCall(GetCopy(block, PETSC_FALSE, kk));
  if ((*kk)->narrowed) PetscCall(GetCopy(block, PETSC_TRUE, kk));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKMatSetNarrowed(Mat A, PetscBool narrowed)
{
  Mat        diagonal = NULL, offdiagonal;
  Mat_KKCSR *kk;

  PetscFunctionBegin;
  if (A) PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  if (!diagonal) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetCopy(diagonal, PETSC_FALSE, &kk));
  kk->narrowed = narrowed;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *Form(const Mat_KKCSR *kk, const kk_matrix_info *info)
{
  return kk->user_arrays ? "the user's own CSR arrays, never packed" : kk->matrix ? info->form : "CSR, not yet used";
}

static PetscErrorCode Record(const Mat_KKCSR *kk)
{
  PetscFunctionBegin;
  if (!kk->record) PetscFunctionReturn(PETSC_SUCCESS);
  const kk_matrix_info info = kk_matrix_describe(kk->matrix);
  PetscCall(KKRecordDescribe(kk->record, kk->stamp.ctx, info.bytes,
                             "%" PetscInt_FMT " x %" PetscInt_FMT ", %" PetscInt_FMT " nonzeros, %s", kk->csr.rows,
                             kk->csr.cols, kk->csr.nnz, Form(kk, &info)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscInt KKCountNonemptyRows(const kk_csr *csr)
{
  PetscInt count = 0;
  for (PetscInt i = 0; i < csr->rows; i++) count += csr->row_start[i + 1] > csr->row_start[i];
  return count;
}

static PetscErrorCode TakePattern(Mat block, kk_context *ctx, Mat_KKCSR *kk)
{
  kk_csr pattern;

  PetscFunctionBegin;
  kk_matrix_destroy(kk->matrix);
  kk->matrix = NULL;
  kk->stamp  = (KKMatStamp){0};
  PetscCall(KKMatGetHostPattern(block, &pattern));
  kk->nonempty_rows = KKCountNonemptyRows(&pattern);
  PetscCall(KKMatHasUserArrays(block, &kk->user_arrays));
  PetscCall(KKMatGetCSR(block, ctx, &kk->csr));
  PetscCallKK(ctx, kk_matrix_create(ctx, &kk->csr, &kk->matrix));
  if (kk->user_arrays) kk_matrix_set_pack_after(kk->matrix, KK_PACK_NEVER);
  else if (KKOptions.pack_after >= 0) kk_matrix_set_pack_after(kk->matrix, kk->twin ? 0 : KKOptions.pack_after);
  else if (kk->twin) kk_matrix_set_pack_after(kk->matrix, KK_PACK_SOON);
  if (kk->twin) kk_matrix_allow_narrow(kk->matrix);
  if (!kk->record) PetscCall(KKRecordOpen("kkcsr", (PetscObject)block, &kk->record));
  kk->stamp = KKMatStampOf(block, ctx);
  PetscCall(Record(kk));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatKKCSRUpdate(Mat block, Mat_KKCSR **result)
{
  kk_context *ctx;

  PetscFunctionBegin;
  PetscCall(MatKKCSRGetData(block, result));
  PetscCall(KKMatGetContext(block, &ctx));
  Mat_KKCSR        *kk     = *result;
  const KKMatChange change = KKMatChangeSince(block, ctx, kk->stamp);
  if (change == KK_MAT_NEW_PATTERN) PetscCall(TakePattern(block, ctx, kk));
  else if (change == KK_MAT_NEW_VALUES) {
    PetscCall(KKMatGetCSR(block, ctx, &kk->csr));
    PetscCallKK(ctx, kk_matrix_set_values(kk->matrix, &kk->csr));
    kk->stamp = KKMatStampOf(block, ctx);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs kk_matrix_setup() or kk_matrix_pack() under our event. */
static PetscErrorCode SetUp(Mat block, Mat_KKCSR *kk, kk_status (*step)(kk_matrix *, kk_op), kk_op op)
{
  kk_context    *ctx = kk->stamp.ctx;
  PetscLogDouble start, end;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MAT_KKCSRPack, block, 0, 0, 0));
  PetscCall(PetscTime(&start));
  PetscCall(KKKernelsBegin(ctx));
  PetscCallKK(ctx, step(kk->matrix, op));
  if (kk->record) PetscCallKK(ctx, kk_context_synchronize(ctx));
  PetscCall(KKKernelsEnd(ctx, 0));
  PetscCall(PetscTime(&end));
  PetscCall(PetscLogEventEnd(MAT_KKCSRPack, block, 0, 0, 0));
  KKRecordSetUpTime(kk->record, end - start);
  KKServed(kk->record, PETSCKK_OP_PACK);
  PetscCall(Record(kk));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatKKCSRPrepare(Mat block, kk_op op, Mat_KKCSR **kk)
{
  PetscFunctionBegin;
  PetscCall(MatKKCSRUpdate(block, kk));
  if (kk_matrix_setup_due((*kk)->matrix, op)) PetscCall(SetUp(block, *kk, kk_matrix_setup, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatKKCSRViewInfo(Mat A, PetscViewer viewer)
{
  PetscViewerFormat format;
  PetscBool         ascii;
  Mat               diagonal, offdiagonal;
  Mat_KKCSR        *kk;
  kk_context       *ctx;
  kk_matrix_info    info = {0};
  char              place[64];

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  if (!ascii || (format != PETSC_VIEWER_ASCII_INFO && format != PETSC_VIEWER_ASCII_INFO_DETAIL) || A->factortype ||
      !KKMatIsOurs(diagonal))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatKKCSRGetData(diagonal, &kk));
  PetscCall(KKMatGetContext(diagonal, &ctx));
  PetscCall(KKDescribeContext(ctx, place, sizeof(place)));
  if (kk->matrix) info = kk_matrix_describe(kk->matrix);
  PetscCall(PetscViewerASCIIPrintf(viewer, "kkcsr: %s; %s%s\n", place, Form(kk, &info),
                                   offdiagonal ? " (diagonal block on process 0)" : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatIsKKCSR - Says whether petsckk's kernels multiply with a matrix

  Not Collective

  Input Parameter:
. A - the matrix; a parallel one must be preallocated or set up

  Output Parameter:
. is_kkcsr - `PETSC_TRUE` if they do

  Level: beginner

  Note:
  `MatGetType()` cannot tell, since a `MATKKCSR` matrix keeps the name of PETSc's AIJ type.

.seealso: `MATKKCSR`, `PetscKKSetEnabled()`
@*/
PetscErrorCode MatIsKKCSR(Mat A, PetscBool *is_kkcsr)
{
  Mat diagonal, offdiagonal;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscCheck(A && is_kkcsr, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "An argument is NULL");
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  *is_kkcsr = KKMatIsOurs(diagonal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The blocks of a kkcsr matrix that have our kernels, and NULL for the others. */
static PetscErrorCode GetOurBlocks(Mat A, Mat blocks[2])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscCheck(A, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix is NULL");
  PetscCall(KKMatGetBlocks(A, &blocks[0], &blocks[1]));
  PetscCheck(KKMatIsOurs(blocks[0]), PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The matrix is not a kkcsr matrix. Use MatConvert() or -mat_type kkcsr");
  if (!KKMatIsOurs(blocks[1])) blocks[1] = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatKKCSRPack - Packs a `MATKKCSR` matrix now, and not after the products that show that packing will pay

  Logically Collective

  Input Parameter:
. A - the assembled matrix

  Options Database Key:
. -kk_pack_after n - pack every matrix after `n` products

  Level: intermediate

  Note:
  A matrix stays on its CSR arrays if they belong to the user, or if memory runs out. Unless `-kk_pack_after` is given
  it also does where they are as fast, as for a small matrix.

.seealso: `MATKKCSR`, `MatKKCSRGetMemory()`
@*/
PetscErrorCode MatKKCSRPack(Mat A)
{
  Mat        blocks[2];
  Mat_KKCSR *kk;

  PetscFunctionBegin;
  PetscCall(GetOurBlocks(A, blocks));
  PetscCheck(A->assembled && !A->factortype, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "Not for an unassembled or factored matrix");
  for (int k = 0; k < 2 && blocks[k]; k++) {
    PetscCall(MatKKCSRUpdate(blocks[k], &kk));
    if (!kk->user_arrays) PetscCall(SetUp(blocks[k], kk, kk_matrix_pack, KK_NO_TRANSPOSE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatKKCSRGetMemory - Gets the memory that a `MATKKCSR` matrix holds on this rank beside its CSR arrays

  Not Collective

  Input Parameter:
. A - the matrix

  Output Parameter:
. bytes - the size of its packed forms, on the host or the device

  Level: intermediate

.seealso: `MATKKCSR`, `MatKKCSRPack()`, `MatGetInfo()`
@*/
PetscErrorCode MatKKCSRGetMemory(Mat A, PetscInt64 *bytes)
{
  Mat        blocks[2];
  Mat_KKCSR *kk;

  PetscFunctionBegin;
  PetscCall(GetOurBlocks(A, blocks));
  PetscCheck(bytes, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "bytes is NULL");
  *bytes = 0;
  for (int k = 0; k < 4 && blocks[k / 2]; k++) {
    PetscCall(GetCopy(blocks[k / 2], (PetscBool)(k % 2), &kk));
    if (kk->matrix) *bytes += kk_matrix_describe(kk->matrix).bytes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
