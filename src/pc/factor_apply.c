/* Solves with the factors of the solver type kk. Failed factors give Inf, which is how the other ranks learn of it. */
#include "factor.h"
#include "failure.h"

typedef enum { WHOLE, TRANSPOSED, FORWARD, BACKWARD } Part;

static PetscErrorCode GetFactored(Mat F, Mat_KKFactor **kk)
{
  PetscFunctionBegin;
  *kk = F->data;
  PetscCheck((*kk)->factor && F->assembled, PETSC_COMM_SELF, PETSC_ERR_ORDER, "The matrix has not been factored");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscLogDouble SolveFlops(Mat F, Part part)
{
  const PetscLogDouble rows = F->rmap->n, used = ((const Mat_KKFactor *)F->data)->info.nz_used;
  const PetscLogDouble off    = (used - rows) * (F->factortype == MAT_FACTOR_ILU ? 1 : 2);
  const PetscLogDouble passes = PetscMax(1, ((const Mat_KKFactor *)F->data)->options.sweeps);

  return (part >= FORWARD ? 1 : 2) * passes * off + rows;
}

/* For -kk_check. A solve magnifies rounding by the condition of the factors, so the tolerances are wide. */
static PetscErrorCode Check(const Mat_KKFactor *kk, Part part, const PetscScalar b[], const PetscScalar x[])
{
  static PetscErrorCode (*const solves[])(Mat, Vec, Vec) = {MatSolve, MatSolveTranspose, MatForwardSolve,
                                                            MatBackwardSolve};
  const PetscReal tolerance =
      kk_factor_describe(kk->factor).narrow ? (PetscReal)0.05 : 100 * PETSC_SQRT_MACHINE_EPSILON;
  Mat R = kk->reference;
  Vec given, ours, petscs;

  PetscFunctionBegin;
  if (part >= FORWARD && !R->ops->forwardsolve) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, R->rmap->n, b, &given));
  PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, R->rmap->n, x, &ours));
  PetscCall(VecDuplicate(given, &petscs));
  PetscCall(solves[part](R, given, petscs));
  PetscCall(KKCheckAgree("a solve with incomplete factors", ours, petscs, tolerance, 0));
  PetscCall(VecDestroy(&given));
  PetscCall(VecDestroy(&ours));
  PetscCall(VecDestroy(&petscs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat F, Part part, Vec b, Vec x)
{
  Mat_KKFactor *kk;
  KKArray       in, out;

  PetscFunctionBegin;
  if (F->factorerrortype) {
    PetscCall(KKVecFlag(x, PETSC_TRUE));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(GetFactored(F, &kk));
  PetscCheck(b->map->n == F->rmap->n && x->map->n == F->rmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The factors have %" PetscInt_FMT " rows, and the vectors %" PetscInt_FMT " and %" PetscInt_FMT,
             F->rmap->n, b->map->n, x->map->n);
  kk_context *ctx = kk->stamp.ctx;
  PetscCall(KKVecGetArray(ctx, b, KK_READ, &in));
  PetscCall(KKVecGetArray(ctx, x, KK_WRITE, &out));
  PetscCall(KKKernelsBegin(ctx));
  const kk_status status =
      part >= FORWARD ? kk_factor_solve_half(kk->factor, part == FORWARD ? KK_LOWER : KK_UPPER, in.data, out.data)
                      : kk_factor_solve(kk->factor, part == WHOLE ? KK_NO_TRANSPOSE : KK_TRANSPOSE, in.data, out.data);
  PetscCall(KKKernelsEnd(ctx, SolveFlops(F, part)));
  PetscCall(KKVecRestoreArray(&out));
  PetscCall(KKVecRestoreArray(&in));
  PetscCallKK(ctx, status);
  KKServed(kk->record, PETSCKK_OP_SOLVE);
  if (kk->reference) {
    const PetscScalar *given, *got;
    PetscCall(VecGetArrayRead(b, &given));
    PetscCall(VecGetArrayRead(x, &got));
    PetscCall(Check(kk, part, given, got));
    PetscCall(VecRestoreArrayRead(x, &got));
    PetscCall(VecRestoreArrayRead(b, &given));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSolve_KK(Mat F, Vec b, Vec x)
{
  return Solve(F, WHOLE, b, x);
}

PetscErrorCode MatSolveTranspose_KK(Mat F, Vec b, Vec x)
{
  return Solve(F, TRANSPOSED, b, x);
}

PetscErrorCode MatForwardSolve_KK(Mat F, Vec b, Vec x)
{
  return Solve(F, FORWARD, b, x);
}

PetscErrorCode MatBackwardSolve_KK(Mat F, Vec b, Vec x)
{
  return Solve(F, BACKWARD, b, x);
}

static PetscErrorCode CheckBlock(const Mat_KKFactor *kk, Part part, Mat B, Mat X)
{
  kk_context  *host;
  KKDenseArray b, x;

  PetscFunctionBegin;
  PetscCall(KKGetContext(PETSC_FALSE, &host));
  PetscCall(KKDenseGetArray(host, B, KK_READ, &b));
  PetscCall(KKDenseGetArray(host, X, KK_READ, &x));
  for (int64_t j = 0; j < x.columns; j++)
    PetscCall(Check(kk, part, (PetscScalar *)b.data + j * b.lda, (PetscScalar *)x.data + j * x.lda));
  PetscCall(KKDenseRestoreArray(&x));
  PetscCall(KKDenseRestoreArray(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveBlock(Mat F, Part part, Mat B, Mat X)
{
  Mat_KKFactor *kk;
  KKDenseArray  b, x;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) {
    PetscBool dense;
    PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)(k ? X : B), &dense, MATSEQDENSE, MATMPIDENSE, ""));
    PetscCheck(dense, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s must be a dense matrix", k ? "X" : "B");
  }
  if (F->factorerrortype) {
    PetscCall(KKDenseSetInf(X));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(GetFactored(F, &kk));
  kk_context *ctx = kk->stamp.ctx;
  PetscCall(KKDenseGetArray(ctx, X, B == X ? KK_READ_WRITE : KK_WRITE, &x));
  if (B == X) b = x;
  else PetscCall(KKDenseGetArray(ctx, B, KK_READ, &b));
  PetscCall(KKKernelsBegin(ctx));
  const kk_op     op     = part == WHOLE ? KK_NO_TRANSPOSE : KK_TRANSPOSE;
  const kk_status status = kk_factor_solve_block(kk->factor, op, b.columns, b.data, b.lda, x.data, x.lda);
  PetscCall(KKKernelsEnd(ctx, b.columns * SolveFlops(F, part)));
  if (B != X) PetscCall(KKDenseRestoreArray(&b));
  PetscCall(KKDenseRestoreArray(&x));
  PetscCallKK(ctx, status);
  KKServed(kk->record, PETSCKK_OP_SOLVE);
  if (kk->reference && B != X) PetscCall(CheckBlock(kk, part, B, X));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatMatSolve_KK(Mat F, Mat B, Mat X)
{
  return SolveBlock(F, WHOLE, B, X);
}

PetscErrorCode MatMatSolveTranspose_KK(Mat F, Mat B, Mat X)
{
  return SolveBlock(F, TRANSPOSED, B, X);
}

PetscErrorCode MatGetDiagonal_KK(Mat F, Vec pivots)
{
  Mat_KKFactor *kk;
  PetscScalar  *d;

  PetscFunctionBegin;
  PetscCall(GetFactored(F, &kk));
  PetscCheck(pivots->map->n == F->rmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ, "Nonconforming matrix and vector");
  PetscCall(VecGetArrayWrite(pivots, &d));
  const kk_status status = kk_factor_get_pivots(kk->factor, (kk_scalar *)d);
  PetscCall(VecRestoreArrayWrite(pivots, &d));
  PetscCallKK(kk->stamp.ctx, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatGetInertia_KK(Mat F, PetscInt *negative, PetscInt *zero, PetscInt *positive)
{
  PetscInt           below = 0, above = 0;
  Vec                pivots;
  const PetscScalar *d;

  PetscFunctionBegin;
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, F->rmap->n, &pivots));
  PetscCall(MatGetDiagonal_KK(F, pivots));
  PetscCall(VecGetArrayRead(pivots, &d));
  for (PetscInt i = 0; i < F->rmap->n; i++) {
    below += PetscRealPart(d[i]) < 0;
    above += PetscRealPart(d[i]) > 0;
  }
  PetscCall(VecRestoreArrayRead(pivots, &d));
  PetscCall(VecDestroy(&pivots));
  if (negative) *negative = below;
  if (zero) *zero = F->rmap->n - below - above;
  if (positive) *positive = above;
  PetscFunctionReturn(PETSC_SUCCESS);
}
