/* The products of a kkcsr matrix with a vector. A parallel matrix reaches them through its two sequential blocks. */
#include "kkcsr.h"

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

static PetscErrorCode MultiplyTiny(Mat A, kk_context *host, kk_csr *csr, Vec x, Vec y)
{
  const PetscScalar *val, *in;
  PetscScalar       *out;
  Mat_KKCSR         *kk = NULL;

  PetscFunctionBegin;
  if (KKOptions.view) PetscCall(MatKKCSRUpdate(A, &kk));
  KKServed(kk ? kk->record : NULL, PETSCKK_OP_MULT);
  PetscCall(MatSeqAIJGetArrayRead(A, &val));
  PetscCall(VecGetArrayRead(x, &in));
  PetscCall(VecGetArrayWrite(y, &out));
  csr->val = (const kk_scalar *)val;
  PetscCallKK(host, kk_csr_multiply(host, csr, 1, (const kk_scalar *)in, NULL, (kk_scalar *)out));
  PetscCall(VecRestoreArrayWrite(y, &out));
  PetscCall(VecRestoreArrayRead(x, &in));
  PetscCall(MatSeqAIJRestoreArrayRead(A, &val));
  PetscCall(PetscLogFlops(2.0 * csr->nnz - KKCountNonemptyRows(csr)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeping and finding data on a tiny matrix would cost as much as multiplying with it. */
PetscErrorCode MatMult_KKCSR(Mat A, Vec x, Vec y)
{
  enum { TINY = 2000 };
  kk_context *ctx = NULL;
  kk_csr      csr;

  PetscFunctionBegin;
  PetscCall(KKMatGetHostPattern(A, &csr));
  if (csr.nnz < TINY && csr.rows < TINY && KKOptions.pack_after < 0 && !KKOptions.check)
    PetscCall(KKMatGetContext(A, &ctx));
  PetscCall(ctx && !KKOnDevice(ctx) ? MultiplyTiny(A, ctx, &csr, x, y) : Multiply(A, KK_NO_TRANSPOSE, 1, x, NULL, y));
  PetscFunctionReturn(PETSC_SUCCESS);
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

PetscBool KKMatIsOurs(Mat block)
{
  return (PetscBool)(block && block->ops->mult == MatMult_KKCSR && block->ops->multadd == MatMultAdd_KKCSR);
}

/* PETSc's parallel multiply-add overlaps the exchange of ghosts with the diagonal block, and its scatter is private.
   So the residual is that operation, with both blocks told to subtract. */
static PetscErrorCode ParallelResidual(Mat A, Mat diagonal, Mat offdiagonal, Vec b, Vec x, Vec r)
{
  Mat_KKCSR *near, *far;

  PetscFunctionBegin;
  PetscCall(MatKKCSRGetData(diagonal, &near));
  PetscCall(MatKKCSRGetData(offdiagonal, &far));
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
  if (!fused || !KKMatIsOurs(diagonal) || (offdiagonal && !KKMatIsOurs(offdiagonal)) || !A->assembled ||
      A->factortype || x == r || x->map->n != A->cmap->n || b->map->n != rows || r->map->n != rows) {
    PetscCall(MatMult(A, x, r));
    PetscCall(VecAYPX(r, -1, b));
  } else if (offdiagonal) PetscCall(ParallelResidual(A, diagonal, offdiagonal, b, x, r));
  else PetscCall(Multiply(A, KK_NO_TRANSPOSE, -1, x, b, r));
  PetscFunctionReturn(PETSC_SUCCESS);
}
