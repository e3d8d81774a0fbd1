/* The products of a kkcsr matrix with a vector. A parallel matrix reaches them through its two sequential blocks. */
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

static PetscErrorCode GetData(Mat block, Mat_KKCSR **kk)
{
  return KKObjectGetData((PetscObject)block, "KKCSR", sizeof(**kk), Clear, kk);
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

static PetscErrorCode TakePattern(Mat block, kk_context *ctx, Mat_KKCSR *kk)
{
  kk_csr pattern;

  PetscFunctionBegin;
  kk_matrix_destroy(kk->matrix);
  kk->matrix = NULL;
  kk->stamp  = (KKMatStamp){0};
  PetscCall(KKMatGetHostPattern(block, &pattern));
  kk->nonempty_rows = 0;
  for (PetscInt i = 0; i < pattern.rows; i++) kk->nonempty_rows += pattern.row_start[i + 1] > pattern.row_start[i];
  PetscCall(KKMatHasUserArrays(block, &kk->user_arrays));
  PetscCall(KKMatGetCSR(block, ctx, &kk->csr));
  PetscCallKK(ctx, kk_matrix_create(ctx, &kk->csr, &kk->matrix));
  if (kk->user_arrays) kk_matrix_set_pack_after(kk->matrix, KK_PACK_NEVER);
  else if (KKOptions.pack_after >= 0) kk_matrix_set_pack_after(kk->matrix, KKOptions.pack_after);
  if (!kk->record) PetscCall(KKRecordOpen("kkcsr", (PetscObject)block, &kk->record));
  kk->stamp = KKMatStampOf(block, ctx);
  PetscCall(Record(kk));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(Mat block, Mat_KKCSR **data)
{
  kk_context *ctx;

  PetscFunctionBegin;
  PetscCall(GetData(block, data));
  PetscCall(KKMatGetContext(block, &ctx));
  Mat_KKCSR        *kk     = *data;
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
  PetscCall(Update(block, kk));
  if (kk_matrix_setup_due((*kk)->matrix, op)) PetscCall(SetUp(block, *kk, kk_matrix_setup, op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatKKCSRCheck(Mat block, kk_op op, PetscReal alpha, const PetscScalar x[], const PetscScalar z[],
                             const PetscScalar y[])
{
  const PetscBool plain = (PetscBool)(op == KK_NO_TRANSPOSE), conjugate = (PetscBool)(op == KK_CONJUGATE_TRANSPOSE);
  const PetscInt  n = plain ? block->cmap->n : block->rmap->n, m = plain ? block->rmap->n : block->cmap->n;
  PetscScalar    *input, *petscs;
  Vec             in, out;
  kk_context     *host;
  kk_csr          csr;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n, &input, m, &petscs));
  for (PetscInt j = 0; j < n; j++) input[j] = conjugate ? PetscConj(x[j]) : x[j];
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, input, &in));
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, m, petscs, &out));
  PetscCall(KKGetContext(PETSC_FALSE, &host));
  PetscCall(KKMatGetCSR(block, host, &csr));
  if (csr.nnz) PetscCall((plain ? KKMatHostOps()->mult : KKMatHostOps()->multtranspose)(block, in, out));
  PetscCall(VecDestroy(&in));
  PetscCall(VecDestroy(&out));
  for (PetscInt i = 0; i < m; i++) petscs[i] = alpha * (conjugate ? PetscConj(petscs[i]) : petscs[i]) + (z ? z[i] : 0);
  PetscCall(KKCheckProduct(plain ? "a multiply" : "a transposed multiply", &csr, op, x, z, y, petscs));
  PetscCall(PetscFree2(input, petscs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = alpha op(A) x + z, where z may be NULL, x or y. */
static PetscErrorCode MultiplyUnchecked(Mat_KKCSR *kk, kk_op op, PetscReal alpha, Vec x, Vec z, Vec y)
{
  kk_context     *ctx   = kk->stamp.ctx;
  const PetscBool own_z = (PetscBool)(z && z != x && z != y);
  KKArray         in, addend, out;

  PetscFunctionBegin;
  KKServed(kk->record, op == KK_NO_TRANSPOSE ? PETSCKK_OP_MULT : PETSCKK_OP_MULT_TRANSPOSE);
  if (!kk->csr.nnz && z == y) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKVecGetArray(ctx, x, KK_READ, &in));
  PetscCall(KKVecGetArray(ctx, y, z == y ? KK_READ_WRITE : KK_WRITE, &out));
  if (own_z) PetscCall(KKVecGetArray(ctx, z, KK_READ, &addend));
  const kk_scalar *zdata = own_z ? addend.data : z == y ? out.data : z ? in.data : NULL;
  PetscCall(KKKernelsBegin(ctx));
  PetscCallKK(ctx, kk_matrix_multiply(kk->matrix, op, alpha, in.data, zdata, out.data));
  PetscCall(KKKernelsEnd(ctx, 2.0 * kk->csr.nnz - (z || op != KK_NO_TRANSPOSE ? 0 : kk->nonempty_rows)));
  if (own_z) PetscCall(KKVecRestoreArray(&addend));
  PetscCall(KKVecRestoreArray(&out));
  PetscCall(KKVecRestoreArray(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyToHost(Vec v, PetscScalar **copy)
{
  const PetscScalar *array;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(v->map->n, copy));
  PetscCall(VecGetArrayRead(v, &array));
  PetscCall(PetscArraycpy(*copy, array, v->map->n));
  PetscCall(VecRestoreArrayRead(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Multiply(Mat block, kk_op op, PetscReal alpha, Vec x, Vec z, Vec y)
{
  PetscScalar *xs, *zs = NULL, *ys;
  Mat_KKCSR   *kk;

  PetscFunctionBegin;
  PetscCall(MatKKCSRPrepare(block, op, &kk));
  if (kk->subtract) alpha = -alpha;
  if (KKOptions.check && z) PetscCall(CopyToHost(z, &zs));
  PetscCall(MultiplyUnchecked(kk, op, alpha, x, z, y));
  if (!KKOptions.check) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CopyToHost(x, &xs));
  PetscCall(CopyToHost(y, &ys));
  PetscCall(MatKKCSRCheck(block, op, alpha, xs, zs, ys));
  PetscCall(PetscFree(xs));
  PetscCall(PetscFree(zs));
  PetscCall(PetscFree(ys));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMult_KKCSR(Mat A, Vec x, Vec y)
{
  return Multiply(A, KK_NO_TRANSPOSE, 1, x, NULL, y);
}

PetscErrorCode MatMultAdd_KKCSR(Mat A, Vec x, Vec z, Vec y)
{
  return Multiply(A, KK_NO_TRANSPOSE, 1, x, z, y);
}

PetscErrorCode MatMultTranspose_KKCSR(Mat A, Vec x, Vec y)
{
  return Multiply(A, KK_TRANSPOSE, 1, x, NULL, y);
}

PetscErrorCode MatMultTransposeAdd_KKCSR(Mat A, Vec x, Vec z, Vec y)
{
  return Multiply(A, KK_TRANSPOSE, 1, x, z, y);
}

PetscErrorCode MatMultHermitianTranspose_KKCSR(Mat A, Vec x, Vec y)
{
  return Multiply(A, A->hermitian == PETSC_BOOL3_TRUE ? KK_NO_TRANSPOSE : KK_CONJUGATE_TRANSPOSE, 1, x, NULL, y);
}

PetscErrorCode MatMultHermitianTransposeAdd_KKCSR(Mat A, Vec x, Vec z, Vec y)
{
  return Multiply(A, KK_CONJUGATE_TRANSPOSE, 1, x, z, y);
}

static PetscBool IsOurs(Mat block)
{
  return (PetscBool)(block && block->ops->mult == MatMult_KKCSR && block->ops->multadd == MatMultAdd_KKCSR);
}

/* PETSc's parallel multiply-add overlaps the exchange of ghosts with the diagonal block, and its scatter is private.
   So the residual is that operation, with both blocks told to subtract. */
static PetscErrorCode ParallelResidual(Mat A, Mat diagonal, Mat offdiagonal, Vec b, Vec x, Vec r)
{
  Mat_KKCSR *near, *far;

  PetscFunctionBegin;
  PetscCall(GetData(diagonal, &near));
  PetscCall(GetData(offdiagonal, &far));
  near->subtract = far->subtract = PETSC_TRUE;
  const PetscErrorCode code      = A->ops->multadd(A, x, b, r);
  near->subtract = far->subtract = PETSC_FALSE;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatResidual() checks nothing, so whatever is amiss goes to MatMult() for its error. */
PetscErrorCode MatKKCSRResidual(Mat A, PetscBool fused, Vec b, Vec x, Vec r)
{
  const PetscInt rows = A->rmap->n;
  Mat            diagonal, offdiagonal;

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  if (!fused || !IsOurs(diagonal) || (offdiagonal && !IsOurs(offdiagonal)) || !A->assembled || A->factortype ||
      x == r || x->map->n != A->cmap->n || b->map->n != rows || r->map->n != rows) {
    PetscCall(MatMult(A, x, r));
    PetscCall(VecAYPX(r, -1, b));
  } else if (offdiagonal) PetscCall(ParallelResidual(A, diagonal, offdiagonal, b, x, r));
  else PetscCall(Multiply(A, KK_NO_TRANSPOSE, -1, x, b, r));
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
      !IsOurs(diagonal))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetData(diagonal, &kk));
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
  *is_kkcsr = IsOurs(diagonal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The blocks of a kkcsr matrix that have our kernels, and NULL for the others. */
static PetscErrorCode GetOurBlocks(Mat A, Mat blocks[2])
{
  PetscFunctionBegin;
  PetscValidHeaderSpecific(A, MAT_CLASSID, 1);
  PetscCheck(A, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The matrix is NULL");
  PetscCall(KKMatGetBlocks(A, &blocks[0], &blocks[1]));
  PetscCheck(IsOurs(blocks[0]), PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONG,
             "The matrix is not a kkcsr matrix. Use MatConvert() or -mat_type kkcsr");
  if (!IsOurs(blocks[1])) blocks[1] = NULL;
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
  A matrix stays on its CSR arrays if they belong to the user, or if memory runs out.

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
    PetscCall(Update(blocks[k], &kk));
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
  for (int k = 0; k < 2 && blocks[k]; k++) {
    PetscCall(GetData(blocks[k], &kk));
    if (kk->matrix) *bytes += kk_matrix_describe(kk->matrix).bytes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
