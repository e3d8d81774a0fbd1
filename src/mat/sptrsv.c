/* Solves with a triangle of an AIJ matrix, with an analysis that the matrix keeps, or with none. */
#include "plugin/plugin.h"
#include <kk/triangular.h>

typedef struct {
  Mat         block; /* borrowed */
  kk_context *ctx;   /* borrowed */
  kk_uplo     uplo;
  kk_op       op;
  kk_diag     diag;
} Triangle;

typedef struct {
  KKMatStamp stamp;
  kk_sptrsv *solver; /* owned */
  PetscBool  loaded; /* with the values of the stamp */
  KKRecord  *record; /* owned */
} Analysis;

static PetscErrorCode Clear(void *data)
{
  Analysis *analysis = data;

  kk_sptrsv_destroy(analysis->solver);
  return KKRecordClose(&analysis->record);
}

static PetscErrorCode Inspect(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Triangle *t)
{
  PetscMPIInt ranks;

  PetscFunctionBegin;
  PetscCall(PetscKKInitializePackage());
  PetscCheck(A, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "A is NULL");
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PetscCheck((unsigned)uplo <= PETSCKK_UPPER && (unsigned)op <= PETSCKK_CONJUGATE_TRANSPOSE &&
                 (unsigned)diag <= PETSCKK_UNIT,
             comm, PETSC_ERR_ARG_OUTOFRANGE, "uplo is %d, op is %d and diag is %d", (int)uplo, (int)op, (int)diag);
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCheck(ranks == 1, comm, PETSC_ERR_SUP,
             "A is spread over %d ranks. To solve with each rank's block, pass that of MatGetDiagonalBlock()", ranks);
  PetscCheck(A->assembled && !A->factortype, comm, PETSC_ERR_ARG_WRONGSTATE, "A must be assembled, and not factored");
  PetscCheck(A->rmap->N == A->cmap->N, comm, PETSC_ERR_ARG_SIZ,
             "A is %" PetscInt_FMT " x %" PetscInt_FMT ", and must be square", A->rmap->N, A->cmap->N);
  *t = (Triangle){NULL, NULL, (kk_uplo)uplo, (kk_op)op, (kk_diag)diag};
  PetscCall(KKMatGetBlock(A, "A sparse triangular solve", &t->block));
  PetscCall(KKMatGetContext(t->block, &t->ctx));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRows(const Triangle *t, const char name[], PetscLayout layout)
{
  const PetscInt rows = t->block->rmap->n;

  PetscFunctionBegin;
  PetscCheck(layout->N == rows && layout->n == rows, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "%s has %" PetscInt_FMT " rows, %" PetscInt_FMT " of them on this rank, and A has %" PetscInt_FMT, name,
             layout->N, layout->n, rows);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix's analysis of this triangle, with its present values. */
static PetscErrorCode Prepare(const Triangle *t, Analysis **result)
{
  static const char *const keys[2][2] = {{"KKSptrsvL", "KKSptrsvL1"}, {"KKSptrsvU", "KKSptrsvU1"}};
  kk_context              *ctx        = t->ctx;
  kk_csr                   csr;
  PetscBool                user;

  PetscFunctionBegin;
  PetscCall(KKObjectGetData((PetscObject)t->block, keys[t->uplo][t->diag], sizeof(**result), Clear, result));
  Analysis         *analysis = *result;
  const KKMatChange change   = KKMatChangeSince(t->block, ctx, analysis->stamp);
  PetscCall(KKMatHasUserArrays(t->block, &user));
  if (change == KK_MAT_SAME && analysis->loaded && !user) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKMatGetCSR(t->block, ctx, &csr));
  analysis->loaded = PETSC_FALSE;
  if (change == KK_MAT_NEW_PATTERN) {
    analysis->stamp = (KKMatStamp){0};
    kk_sptrsv_destroy(analysis->solver);
    PetscCallKK(ctx, kk_sptrsv_create(ctx, &csr, t->uplo, t->diag, &analysis->solver));
    if (!analysis->record) PetscCall(KKRecordOpen("sptrsv", (PetscObject)t->block, &analysis->record));
    KKServed(analysis->record, PETSCKK_OP_ANALYSE);
  }
  analysis->stamp = KKMatStampOf(t->block, ctx);
  PetscCallKK(ctx, kk_sptrsv_set_values(analysis->solver, &csr));
  analysis->loaded              = PETSC_TRUE;
  const kk_triangular_info info = kk_sptrsv_describe(analysis->solver);
  PetscCall(KKRecordDescribe(analysis->record, ctx, info.bytes, "%" PetscInt_FMT " rows, %s", csr.rows, info.form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscLogDouble Flops(const Analysis *analysis, PetscInt rows)
{
  return 2 * (PetscLogDouble)kk_sptrsv_describe(analysis->solver).entries + (PetscLogDouble)rows;
}

static PetscErrorCode SolveVector(const Triangle *t, PetscBool analysed, Vec b, Vec x)
{
  const PetscInt rows     = t->block->rmap->n;
  Analysis      *analysis = NULL;
  kk_csr         csr;
  KKArray        in, out;

  PetscFunctionBegin;
  PetscCheck(b && x, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "%s is NULL", b ? "x" : "b");
  PetscCall(CheckRows(t, "b", b->map));
  PetscCall(CheckRows(t, "x", x->map));
  PetscCall(analysed ? Prepare(t, &analysis) : KKMatGetCSR(t->block, t->ctx, &csr));
  /* kk_trsv() leaves x as it was if it finds a fault in the matrix. */
  PetscCall(KKVecGetArray(t->ctx, x, b == x || !analysed ? KK_READ_WRITE : KK_WRITE, &out));
  if (b == x) in = out;
  else PetscCall(KKVecGetArray(t->ctx, b, KK_READ, &in));
  PetscCall(KKKernelsBegin(t->ctx));
  const kk_status status = analysed ? kk_sptrsv_solve(analysis->solver, t->op, in.data, out.data)
                                    : kk_trsv(t->ctx, &csr, t->uplo, t->diag, t->op, 1, in.data, rows, out.data, rows);
  PetscCall(KKKernelsEnd(t->ctx, analysed ? Flops(analysis, rows) : (PetscLogDouble)csr.nnz));
  if (b != x) PetscCall(KKVecRestoreArray(&in));
  PetscCall(KKVecRestoreArray(&out));
  PetscCallKK(t->ctx, status);
  KKServed(analysed ? analysis->record : NULL, PETSCKK_OP_SOLVE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatAIJKKSptrsv - Solves op(T) x = b, where T is a triangle of a sparse matrix

  Not Collective

  Input Parameters:
+ A    - a square, assembled `MATAIJ` on one rank
. uplo - which triangle of `A` to use; the other is ignored
. op   - whether to transpose it
. diag - whether ones stand in for its diagonal, which is then ignored and need not be stored
- b    - the right-hand side

  Output Parameter:
. x - the solution, which may be `b`

  Level: intermediate

  Notes:
  The first call analyses the triangle, and `A` keeps the analysis until its pattern changes or it is destroyed. New
  values are noticed and copied. A missing diagonal entry is the error `PETSC_ERR_ARG_WRONGSTATE` and a zero one is
  `PETSC_ERR_MAT_LU_ZRPVT`. Both name the row, and leave `x` unchanged.

.seealso: `MatAIJKKSptrsm()`, `MatAIJKKTrsv()`
@*/
PetscErrorCode MatAIJKKSptrsv(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Vec b, Vec x)
{
  Triangle t;

  PetscFunctionBegin;
  PetscCall(Inspect(A, uplo, op, diag, &t));
  PetscCall(SolveVector(&t, PETSC_TRUE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatAIJKKTrsv - Solves op(T) x = b straight from the arrays of a sparse matrix, with no analysis and no copy

  Not Collective

  The parameters and errors are those of `MatAIJKKSptrsv()`, which is faster for repeated solves.

  Level: intermediate

.seealso: `MatAIJKKSptrsv()`
@*/
PetscErrorCode MatAIJKKTrsv(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Vec b, Vec x)
{
  Triangle t;

  PetscFunctionBegin;
  PetscCall(Inspect(A, uplo, op, diag, &t));
  PetscCall(SolveVector(&t, PETSC_FALSE, b, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlock(const Triangle *t, const char name[], Mat B)
{
  PetscBool dense;

  PetscFunctionBegin;
  PetscCheck(B, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "%s is NULL", name);
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)B, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(dense && B->preallocated, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s must be dense, and set up", name);
  PetscCall(CheckRows(t, name, B->rmap));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  MatAIJKKSptrsm - Solves op(T) X = B for many right-hand sides

  Not Collective

  `B` and `X` are `MATDENSE` or `MATDENSECUDA` of one size, and may be the same. The other parameters, the analysis and
  the errors are those of `MatAIJKKSptrsv()`.

  Level: intermediate

.seealso: `MatAIJKKSptrsv()`
@*/
PetscErrorCode MatAIJKKSptrsm(Mat A, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag, Mat B, Mat X)
{
  Triangle     t;
  Analysis    *analysis;
  KKDenseArray in, out;

  PetscFunctionBegin;
  PetscCall(Inspect(A, uplo, op, diag, &t));
  PetscCall(CheckBlock(&t, "B", B));
  PetscCall(CheckBlock(&t, "X", X));
  PetscCheck(B->cmap->N == X->cmap->N, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "B has %" PetscInt_FMT " columns, and X has %" PetscInt_FMT, B->cmap->N, X->cmap->N);
  PetscCall(Prepare(&t, &analysis));
  PetscCall(KKDenseGetArray(t.ctx, X, B == X ? KK_READ_WRITE : KK_WRITE, &out));
  if (B == X) in = out;
  else PetscCall(KKDenseGetArray(t.ctx, B, KK_READ, &in));
  PetscCall(KKKernelsBegin(t.ctx));
  const kk_status status =
      kk_sptrsv_solve_block(analysis->solver, t.op, in.columns, in.data, in.lda, out.data, out.lda);
  PetscCall(KKKernelsEnd(t.ctx, (PetscLogDouble)in.columns * Flops(analysis, in.rows)));
  if (B != X) PetscCall(KKDenseRestoreArray(&in));
  PetscCall(KKDenseRestoreArray(&out));
  PetscCallKK(t.ctx, status);
  KKServed(analysis->record, PETSCKK_OP_SOLVE);
  PetscFunctionReturn(PETSC_SUCCESS);
}
