/* trmm, trsm and trtri on MATDENSE and MATDENSECUDA. They run where the result lives. */
#include "plugin/plugin.h"
#include <kk/dense.h>

_Static_assert((int)PETSCKK_RIGHT == KK_RIGHT && (int)PETSCKK_UPPER == KK_UPPER && (int)PETSCKK_UNIT == KK_UNIT &&
                   (int)PETSCKK_TRANSPOSE == KK_TRANSPOSE && (int)PETSCKK_CONJUGATE_TRANSPOSE == KK_CONJUGATE_TRANSPOSE,
               "the flags are the kernels'");

/* Refuses a matrix that is not dense, or that is spread over ranks although it must be whole. */
static PetscErrorCode Inspect(Mat A, const char name[], PetscBool whole)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PetscBool      dense;
  PetscMPIInt    ranks;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)A, &dense, MATSEQDENSE, MATMPIDENSE, ""));
  PetscCheck(dense, comm, PETSC_ERR_ARG_WRONG, "%s has the type %s, and must be dense", name,
             ((PetscObject)A)->type_name ? ((PetscObject)A)->type_name : "(none)");
  PetscCheck(A->preallocated, comm, PETSC_ERR_ARG_WRONGSTATE, "%s has no entries yet; call MatSetUp() and fill it",
             name);
  PetscCheck(A->insertmode == NOT_SET_VALUES, comm, PETSC_ERR_ARG_WRONGSTATE,
             "%s has values in transit; call MatAssemblyBegin() and MatAssemblyEnd()", name);
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCheck(ranks == 1 || !whole, comm, PETSC_ERR_SUP,
             "%s is spread over %d ranks. Only B may be, with the triangle on the right and whole on each rank", name,
             ranks);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static kk_status Dispatch(kk_context *ctx, kk_dense_problem p)
{
  if (p.task == KK_TRTRI) return kk_trtri(ctx, p.uplo, p.diag, p.n, p.b, p.ldb);
  return (p.task == KK_TRMM ? kk_trmm : kk_trsm)(ctx, p.side, p.uplo, p.op, p.diag, p.m, p.n, p.alpha, p.a, p.lda, p.b,
                                                 p.ldb);
}

/* p has the task, the flags and alpha. For trtri, B is A. */
static PetscErrorCode Run(Mat A, Mat B, kk_dense_problem p)
{
  KKDenseArray a, b;
  PetscBool    cuda, bound;
  kk_context  *ctx;

  PetscFunctionBegin;
  PetscCall(PetscKKInitializePackage());
  PetscCheck(A && B, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "%s is NULL", A ? "B" : "A");
  PetscCheck(A != B || p.task == KK_TRTRI, PETSC_COMM_SELF, PETSC_ERR_ARG_IDN, "A and B must be different matrices");
  PetscCall(Inspect(A, "A", PETSC_TRUE));
  PetscCall(Inspect(B, "B", (PetscBool)(p.side == KK_LEFT)));
  p.m = B->rmap->n, p.n = B->cmap->N;
  const PetscInt order = A->rmap->N;
  PetscCheck(order == A->cmap->N, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "A is %" PetscInt_FMT " x %" PetscInt_FMT ", and must be square", order, A->cmap->N);
  PetscCheck(order == kk_dense_order(&p) || (unsigned)p.side > KK_RIGHT, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "A has order %" PetscInt_FMT ", and B has %" PetscInt_FMT " %s", order, (PetscInt)kk_dense_order(&p),
             p.side == KK_LEFT ? "rows" : "columns");

  PetscCall(PetscObjectTypeCompareAny((PetscObject)B, &cuda, MATSEQDENSECUDA, MATMPIDENSECUDA, ""));
  PetscCall(MatBoundToCPU(B, &bound));
  PetscCall(KKGetContext((PetscBool)(cuda && !bound), &ctx));
  PetscCall(KKDenseGetArray(ctx, B, KK_READ_WRITE, &b));
  if (A != B) PetscCall(KKDenseGetArray(ctx, A, KK_READ, &a));
  else a = b;
  p.a = a.data, p.lda = a.lda, p.b = b.data, p.ldb = b.lda;
  PetscCall(KKKernelsBegin(ctx));
  const kk_status      status = Dispatch(ctx, p);
  const PetscLogDouble flops  = (PetscLogDouble)p.m * (PetscLogDouble)p.n * (PetscLogDouble)order;
  PetscCall(KKKernelsEnd(ctx, p.task == KK_TRTRI ? flops / 3 : flops));
  if (A != B) PetscCall(KKDenseRestoreArray(&a));
  PetscCall(KKDenseRestoreArray(&b));
  PetscCallKK(ctx, status);
  KKServed(NULL, PETSCKK_OP_DENSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static kk_dense_problem Describe(kk_dense_task task, PetscKKSide side, PetscKKUplo uplo, PetscKKTranspose op,
                                 PetscKKDiag diag, PetscScalar alpha)
{
  return kk_dense_describe(task, (kk_side)side, (kk_uplo)uplo, (kk_op)op, (kk_diag)diag, 0, 0, alpha, NULL, 0, NULL, 0);
}

/*@
  MatDenseKKTrmm - Multiplies a dense matrix by a triangle: B = alpha op(A) B, or B = alpha B op(A)

  Logically Collective on `B`

  Input Parameters:
+ A     - a square `MATDENSE` or `MATDENSECUDA` on one rank
. side  - where the triangle stands
. uplo  - which triangle of `A` to use; the other is not read
. op    - whether to transpose it
. diag  - whether ones stand in for its diagonal, which is then not read
- alpha - the factor

  Input/Output Parameter:
. B - a `MATDENSE` or `MATDENSECUDA`. With `PETSCKK_RIGHT` it may be parallel, and each rank passes its own copy of `A`.

  Level: intermediate

  Note:
  The work is done on the device if `B` is a `MATDENSECUDA` that is not bound to the CPU and the back end is CUDA.

.seealso: `MatDenseKKTrsm()`, `MatDenseKKTrtri()`
@*/
PetscErrorCode MatDenseKKTrmm(Mat A, PetscKKSide side, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag,
                              PetscScalar alpha, Mat B)
{
  return Run(A, B, Describe(KK_TRMM, side, uplo, op, diag, alpha));
}

/*@
  MatDenseKKTrsm - Solves with a triangle: B = alpha op(A)^-1 B, or B = alpha B op(A)^-1

  Logically Collective on `B`

  The parameters are those of `MatDenseKKTrmm()`.

  Level: intermediate

  Note:
  A zero on the diagonal is the error `PETSC_ERR_MAT_LU_ZRPVT`, and leaves `B` unchanged.

.seealso: `MatDenseKKTrmm()`, `MatDenseKKTrtri()`
@*/
PetscErrorCode MatDenseKKTrsm(Mat A, PetscKKSide side, PetscKKUplo uplo, PetscKKTranspose op, PetscKKDiag diag,
                              PetscScalar alpha, Mat B)
{
  return Run(A, B, Describe(KK_TRSM, side, uplo, op, diag, alpha));
}

/*@
  MatDenseKKTrtri - Replaces a triangle of a dense matrix by its inverse

  Not Collective

  Input Parameters:
+ uplo - which triangle; the other is neither read nor written
- diag - whether ones stand in for its diagonal, which is then neither read nor written

  Input/Output Parameter:
. A - a square `MATDENSE` or `MATDENSECUDA` on one rank

  Level: intermediate

  Note:
  A zero on the diagonal is the error `PETSC_ERR_MAT_LU_ZRPVT`, and leaves `A` unchanged.

.seealso: `MatDenseKKTrmm()`, `MatDenseKKTrsm()`
@*/
PetscErrorCode MatDenseKKTrtri(Mat A, PetscKKUplo uplo, PetscKKDiag diag)
{
  return Run(A, A, Describe(KK_TRTRI, PETSCKK_LEFT, uplo, PETSCKK_NO_TRANSPOSE, diag, 1));
}
