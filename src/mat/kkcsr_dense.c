/* A X and A^T X for a kkcsr matrix A and a dense block X, reading A once for all columns. */
#include "kkcsr.h"
#include <petscsf.h>

/* The exchange of ghost rows for a whole block, with one message for each neighbour. It is kept on A, since programs
   make and clear a product for every call. */
typedef struct {
  KKMatStamp stamp;  /* of the off-diagonal block */
  PetscInt   lda;    /* of the block that owns the rows */
  PetscSF    forest; /* owned; its roots are that block's array, and its leaves the array of ghosts */
  Mat        ghosts; /* owned; sequential dense */
} Exchange;

static PetscErrorCode ExchangeClear(void *data)
{
  Exchange *exchange = data;

  PetscFunctionBegin;
  PetscCall(PetscSFDestroy(&exchange->forest));
  PetscCall(MatDestroy(&exchange->ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MakeForest(Mat A, PetscInt lda, PetscInt columns, PetscSF *forest)
{
  MPI_Comm        comm = PetscObjectComm((PetscObject)A);
  const PetscInt *global;
  PetscInt       *ldas, roots = 0, leaves = 0;
  PetscSFNode    *remote;
  PetscMPIInt     size;
  Mat             offdiagonal;

  PetscFunctionBegin;
  PetscCall(MatMPIAIJGetSeqAIJ(A, NULL, &offdiagonal, &global));
  const PetscInt ghosts = offdiagonal->cmap->n;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(PetscMalloc1(size, &ldas));
  PetscCallMPI(MPI_Allgather(&lda, 1, MPIU_INT, ldas, 1, MPIU_INT, comm));
  PetscCall(PetscIntMultError(lda, columns, &roots));
  PetscCall(PetscIntMultError(ghosts, columns, &leaves));
  PetscCall(PetscMalloc1(leaves, &remote));
  for (PetscInt g = 0; g < ghosts; g++) {
    PetscMPIInt owner;
    PetscInt    row;
    PetscCall(PetscLayoutFindOwnerIndex(A->cmap, global[g], &owner, &row));
    for (PetscInt j = 0; j < columns; j++) remote[g + j * ghosts] = (PetscSFNode){owner, row + j * ldas[owner]};
  }
  PetscCall(PetscFree(ldas));
  PetscCall(PetscSFCreate(comm, forest));
  PetscCall(PetscSFSetGraph(*forest, roots, leaves, NULL, PETSC_OWN_POINTER, remote, PETSC_OWN_POINTER));
  PetscCall(PetscSFSetFromOptions(*forest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* owner is the block whose rows follow A's columns. */
static PetscErrorCode GetExchange(Mat A, Mat offdiagonal, kk_context *ctx, kk_op op, Mat owner, Exchange **result)
{
  const PetscInt columns = owner->cmap->N, ghosts = offdiagonal->cmap->n;
  PetscInt       lda;

  PetscFunctionBegin;
  PetscCall(KKObjectGetData((PetscObject)A, op == KK_NO_TRANSPOSE ? "KKGather" : "KKReduce", sizeof(**result),
                            ExchangeClear, result));
  PetscCall(MatDenseGetLDA(owner, &lda));
  Exchange *exchange = *result;
  int       stale = KKMatChangeSince(offdiagonal, ctx, exchange->stamp) == KK_MAT_NEW_PATTERN || exchange->lda != lda ||
              exchange->ghosts->cmap->N != columns;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &stale, 1, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)A)));
  if (!stale) PetscFunctionReturn(PETSC_SUCCESS);
  exchange->stamp = (KKMatStamp){0};
  PetscCall(ExchangeClear(exchange));
  PetscCall(MakeForest(A, lda, columns, &exchange->forest));
  PetscCall(MatCreate(PETSC_COMM_SELF, &exchange->ghosts));
  PetscCall(MatSetSizes(exchange->ghosts, ghosts, columns, ghosts, columns));
  PetscCall(MatSetType(exchange->ghosts, KKOnDevice(ctx) ? MATSEQDENSECUDA : MATSEQDENSE));
  PetscCall(MatSetUp(exchange->ghosts));
  exchange->lda   = lda;
  exchange->stamp = KKMatStampOf(offdiagonal, ctx);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyToHost(const KKDenseArray *array, PetscScalar **copy)
{
  PetscFunctionBegin;
  PetscCall(PetscMalloc1((size_t)array->rows * (size_t)array->columns, copy));
  for (int64_t j = 0; j < array->columns && array->rows; j++)
    PetscCallKK(array->ctx, kk_copy(array->ctx, array->data + j * array->lda, array->rows, sizeof(**copy),
                                    *copy + j * array->rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Check(Mat block, kk_op op, const KKDenseArray *in, PetscScalar *before, const KKDenseArray *out)
{
  PetscScalar *x, *y;

  PetscFunctionBegin;
  PetscCall(CopyToHost(in, &x));
  PetscCall(CopyToHost(out, &y));
  for (int64_t j = 0; j < in->columns && in->rows && out->rows; j++)
    PetscCall(MatKKCSRCheck(block, op, 1, x + j * in->rows, before ? before + j * out->rows : NULL, y + j * out->rows));
  PetscCall(PetscFree(x));
  PetscCall(PetscFree(y));
  PetscCall(PetscFree(before));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Y = op(block) X, or Y += op(block) X, on the local rows of X and Y. */
static PetscErrorCode MultiplyLocal(Mat block, kk_op op, Mat X, PetscBool add, Mat Y)
{
  PetscScalar *before = NULL;
  KKDenseArray in, out;
  Mat_KKCSR   *kk;

  PetscFunctionBegin;
  PetscCall(MatKKCSRPrepare(block, op, &kk));
  KKServed(kk->record, PETSCKK_OP_MULT_DENSE);
  if (add && !kk->csr.nnz) PetscFunctionReturn(PETSC_SUCCESS);
  kk_context *ctx = kk->stamp.ctx;
  PetscCall(KKDenseGetArray(ctx, X, KK_READ, &in));
  PetscCall(KKDenseGetArray(ctx, Y, add ? KK_READ_WRITE : KK_WRITE, &out));
  if (KKOptions.check && add) PetscCall(CopyToHost(&out, &before));
  PetscCall(KKKernelsBegin(ctx));
  PetscCallKK(ctx, kk_matrix_multiply_block(kk->matrix, op, in.columns, in.data, in.lda, add, out.data, out.lda));
  PetscCall(KKKernelsEnd(ctx, 2.0 * kk->csr.nnz * in.columns));
  if (KKOptions.check) PetscCall(Check(block, op, &in, before, &out));
  PetscCall(KKDenseRestoreArray(&out));
  PetscCall(KKDenseRestoreArray(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscMemType MemoryOf(const kk_context *ctx)
{
  return KKOnDevice(ctx) ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST;
}

/* The ghost rows of X travel while the diagonal block multiplies. */
static PetscErrorCode MultiplyParallel(Mat A, Mat diagonal, Mat offdiagonal, Mat X, Mat Y)
{
  KKDenseArray roots, leaves;
  Exchange    *exchange;
  kk_context  *ctx;

  PetscFunctionBegin;
  PetscCall(KKMatGetContext(diagonal, &ctx));
  PetscCall(GetExchange(A, offdiagonal, ctx, KK_NO_TRANSPOSE, X, &exchange));
  PetscCall(KKDenseGetArray(ctx, X, KK_READ, &roots));
  PetscCall(KKDenseGetArray(ctx, exchange->ghosts, KK_WRITE, &leaves));
  PetscCall(PetscSFBcastWithMemTypeBegin(exchange->forest, MPIU_SCALAR, MemoryOf(ctx), roots.data, MemoryOf(ctx),
                                         leaves.data, MPI_REPLACE));
  PetscCall(MultiplyLocal(diagonal, KK_NO_TRANSPOSE, X, PETSC_FALSE, Y));
  PetscCall(PetscSFBcastEnd(exchange->forest, MPIU_SCALAR, roots.data, leaves.data, MPI_REPLACE));
  PetscCall(KKDenseRestoreArray(&leaves));
  PetscCall(KKDenseRestoreArray(&roots));
  PetscCall(MultiplyLocal(offdiagonal, KK_NO_TRANSPOSE, exchange->ghosts, PETSC_TRUE, Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyTransposeParallel(Mat A, Mat diagonal, Mat offdiagonal, Mat X, Mat Y)
{
  KKDenseArray roots, leaves;
  Exchange    *exchange;
  kk_context  *ctx;

  PetscFunctionBegin;
  PetscCall(KKMatGetContext(diagonal, &ctx));
  PetscCall(GetExchange(A, offdiagonal, ctx, KK_TRANSPOSE, Y, &exchange));
  PetscCall(MultiplyLocal(offdiagonal, KK_TRANSPOSE, X, PETSC_FALSE, exchange->ghosts));
  PetscCall(MultiplyLocal(diagonal, KK_TRANSPOSE, X, PETSC_FALSE, Y));
  PetscCall(KKDenseGetArray(ctx, exchange->ghosts, KK_READ, &leaves));
  PetscCall(KKDenseGetArray(ctx, Y, KK_READ_WRITE, &roots));
  PetscCall(PetscSFReduceWithMemTypeBegin(exchange->forest, MPIU_SCALAR, MemoryOf(ctx), leaves.data, MemoryOf(ctx),
                                          roots.data, MPIU_SUM));
  PetscCall(PetscSFReduceEnd(exchange->forest, MPIU_SCALAR, leaves.data, roots.data, MPIU_SUM));
  PetscCall(KKDenseRestoreArray(&roots));
  PetscCall(KKDenseRestoreArray(&leaves));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyBlock(Mat A, kk_op op, Mat X, Mat Y)
{
  Mat               diagonal, offdiagonal;
  const PetscLayout in = op == KK_NO_TRANSPOSE ? A->cmap : A->rmap, out = op == KK_NO_TRANSPOSE ? A->rmap : A->cmap;

  PetscFunctionBegin;
  PetscCheck(X->rmap->n == in->n && Y->rmap->n == out->n && X->cmap->N == Y->cmap->N, PETSC_COMM_SELF,
             PETSC_ERR_ARG_SIZ,
             "The product needs %" PetscInt_FMT " local rows in B and %" PetscInt_FMT " in C, and equal columns; B is "
             "%" PetscInt_FMT " x %" PetscInt_FMT " and C is %" PetscInt_FMT " x %" PetscInt_FMT,
             in->n, out->n, X->rmap->n, X->cmap->N, Y->rmap->n, Y->cmap->N);
  PetscCheck(X != Y, PetscObjectComm((PetscObject)Y), PETSC_ERR_ARG_IDN, "B and C must be different matrices");
  PetscCheck(A->assembled && !A->factortype, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "Not for an unassembled or factored matrix");
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  if (!X->cmap->N) PetscFunctionReturn(PETSC_SUCCESS);
  if (!offdiagonal) PetscCall(MultiplyLocal(diagonal, op, X, PETSC_FALSE, Y));
  else if (op == KK_NO_TRANSPOSE) PetscCall(MultiplyParallel(A, diagonal, offdiagonal, X, Y));
  else PetscCall(MultiplyTransposeParallel(A, diagonal, offdiagonal, X, Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_KKCSR_Dense(Mat Y)
{
  const Mat_Product *product = Y->product;
  return MultiplyBlock(product->A, product->type == MATPRODUCT_AB ? KK_NO_TRANSPOSE : KK_TRANSPOSE, product->B, Y);
}

/* PETSc's products of three matrices reach their last step through two operations of the result. Those that ours
   displace are kept, for a later product of two dense matrices into the same result. */
typedef PetscErrorCode Step(Mat, Mat, Mat);

static PetscErrorCode GetDisplaced(Mat Y, Step ***steps)
{
  return KKObjectGetData((PetscObject)Y, "KKDisplaced", 2 * sizeof(**steps), NULL, (void *)steps);
}

static PetscErrorCode LastStep(Mat A, kk_op op, Mat X, Mat Y)
{
  Mat    diagonal, offdiagonal;
  Step **displaced;

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  PetscCall(GetDisplaced(Y, &displaced));
  PetscCheck(diagonal || displaced[op], PETSC_COMM_SELF, PETSC_ERR_ORDER, "Call MatProductSymbolic() first");
  PetscCall(diagonal ? MultiplyBlock(A, op, X, Y) : displaced[op](A, X, Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMatMultNumeric_KKCSR_Dense(Mat A, Mat X, Mat Y)
{
  return LastStep(A, KK_NO_TRANSPOSE, X, Y);
}

static PetscErrorCode MatTransposeMatMultNumeric_KKCSR_Dense(Mat A, Mat X, Mat Y)
{
  return LastStep(A, KK_TRANSPOSE, X, Y);
}

static PetscErrorCode Displace(Mat Y, kk_op op)
{
  Step  *ours = op == KK_NO_TRANSPOSE ? MatMatMultNumeric_KKCSR_Dense : MatTransposeMatMultNumeric_KKCSR_Dense;
  Step **step = op == KK_NO_TRANSPOSE ? &Y->ops->matmultnumeric : &Y->ops->transposematmultnumeric, **displaced;

  PetscFunctionBegin;
  PetscCall(GetDisplaced(Y, &displaced));
  if (*step != ours) displaced[op] = *step;
  *step = ours;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSymbolic_KKCSR_Dense(Mat Y)
{
  Mat               A = Y->product->A, X = Y->product->B;
  const PetscLayout out = Y->product->type == MATPRODUCT_AB ? A->rmap : A->cmap;
  PetscBool         dense;

  PetscFunctionBegin;
  if (Y->rmap->n < 0 || Y->rmap->N < 0 || Y->cmap->n < 0 || Y->cmap->N < 0)
    PetscCall(MatSetSizes(Y, out->n, X->cmap->n, out->N, X->cmap->N));
  if (!Y->preallocated && out->bs > 0 && X->cmap->bs > 0) PetscCall(MatSetBlockSizes(Y, out->bs, X->cmap->bs));
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)Y, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  if (!dense) PetscCall(MatSetType(Y, ((PetscObject)X)->type_name));
  PetscCall(MatSetUp(Y));
  if (!Y->assembled) {
    PetscCall(MatAssemblyBegin(Y, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(Y, MAT_FINAL_ASSEMBLY));
  }
  PetscCall(Displace(Y, Y->product->type == MATPRODUCT_AB ? KK_NO_TRANSPOSE : KK_TRANSPOSE));
  Y->ops->productnumeric = MatProductNumeric_KKCSR_Dense;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether PetscInt can index every rank's block, with room for gaps and ghosts. All ranks give one answer. */
static PetscBool ExchangeFits(Mat A, PetscInt columns)
{
  for (PetscMPIInt rank = 0; rank < A->cmap->size; rank++)
    if (4.0 * (double)(A->cmap->range[rank + 1] - A->cmap->range[rank]) * (double)columns > (double)KK_INT_MAX)
      return PETSC_FALSE;
  return PETSC_TRUE;
}

/* Our function hides PETSc's for this pair of types, so the products that we do not take are handed back to it. */
PetscErrorCode MatProductSetFromOptions_KKCSR_Dense(Mat C)
{
  const Mat_Product *product    = C->product;
  PetscErrorCode (*parent)(Mat) = KKMatParentProduct(product->A);
  Mat  diagonal, offdiagonal;
  char key[256];

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(product->A, &diagonal, &offdiagonal));
  if (diagonal && (product->type == MATPRODUCT_AB || product->type == MATPRODUCT_AtB) &&
      (!offdiagonal || ExchangeFits(product->A, product->B->cmap->N))) {
    C->ops->productsymbolic = MatProductSymbolic_KKCSR_Dense;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscSNPrintf(key, sizeof(key), "MatProductSetFromOptions_%s_%s_C", ((PetscObject)product->A)->type_name,
                          ((PetscObject)product->B)->type_name));
  if (!parent) PetscCall(PetscObjectQueryFunction((PetscObject)product->B, key, &parent));
  if (parent) PetscCall(parent(C));
  PetscFunctionReturn(PETSC_SUCCESS);
}
