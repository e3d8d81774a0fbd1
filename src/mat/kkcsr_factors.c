/* PETSc's own factors on the CUDA back end. A kkcsr matrix gets them by default, as aij does, since cuSPARSE's lack
   MatGetInertia() and the half solves. Those of LU and ILU refuse blocks that are on the device, which the switch brings
   about. Each step of a factorization sets the operation of the next, so each is wrapped in turn. */
#include "kkcsr.h"

#if KK_CUDA
typedef PetscErrorCode Creator(Mat, MatFactorType, Mat *);

static Creator *ParentCreate;

static PetscErrorCode GetParentOps(Mat F, struct _MatOps **parent)
{
  return KKObjectGetData((PetscObject)F, "KKFactorOps", sizeof(**parent), NULL, parent);
}

static PetscErrorCode SolveBlock(Mat F, PetscBool transpose, Mat B, Mat X)
{
  struct _MatOps *parent;
  PetscBool       host[2];

  PetscFunctionBegin;
  PetscCall(GetParentOps(F, &parent));
  PetscCall(PetscObjectTypeCompare((PetscObject)B, MATSEQDENSE, &host[0]));
  PetscCall(PetscObjectTypeCompare((PetscObject)X, MATSEQDENSE, &host[1]));
  PetscErrorCode (*const whole)(Mat, Mat, Mat) = transpose ? parent->matsolvetranspose : parent->matsolve;
  if (whole && host[0] && host[1]) {
    PetscCall(whole(F, B, X));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (PetscInt j = 0; j < B->cmap->N; j++) {
    Vec b, x;
    PetscCall(MatDenseGetColumnVecRead(B, j, &b));
    PetscCall(MatDenseGetColumnVecWrite(X, j, &x));
    PetscCall(transpose ? MatSolveTranspose(F, b, x) : MatSolve(F, b, x));
    PetscCall(MatDenseRestoreColumnVecWrite(X, j, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMatSolve_KKHost(Mat F, Mat B, Mat X)
{
  return SolveBlock(F, PETSC_FALSE, B, X);
}

static PetscErrorCode MatMatSolveTranspose_KKHost(Mat F, Mat B, Mat X)
{
  return SolveBlock(F, PETSC_TRUE, B, X);
}

  #define WRAP(op, ours)                                                                                               \
    if (F->ops->op && F->ops->op != (ours)) parent->op = F->ops->op, F->ops->op = (ours)

static PetscErrorCode MatLUFactorNumeric_KKHost(Mat F, Mat A, const MatFactorInfo *info)
{
  struct _MatOps *parent;

  PetscFunctionBegin;
  PetscCall(GetParentOps(F, &parent));
  PetscCall(parent->lufactornumeric(F, A, info));
  WRAP(matsolve, MatMatSolve_KKHost);
  WRAP(matsolvetranspose, MatMatSolveTranspose_KKHost);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatLUFactorSymbolic_KKHost(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  struct _MatOps *parent;

  PetscFunctionBegin;
  PetscCall(GetParentOps(F, &parent));
  PetscCall(parent->lufactorsymbolic(F, A, rows, columns, info));
  WRAP(lufactornumeric, MatLUFactorNumeric_KKHost);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatILUFactorSymbolic_KKHost(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo *info)
{
  struct _MatOps *parent;

  PetscFunctionBegin;
  PetscCall(GetParentOps(F, &parent));
  PetscCall(parent->ilufactorsymbolic(F, A, rows, columns, info));
  WRAP(lufactornumeric, MatLUFactorNumeric_KKHost);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetFactor_KKHost(Mat A, MatFactorType type, Mat *factors)
{
  struct _MatOps *parent;

  PetscFunctionBegin;
  PetscCall(ParentCreate(A, type, factors));
  Mat F = *factors;
  PetscCall(GetParentOps(F, &parent));
  WRAP(lufactorsymbolic, MatLUFactorSymbolic_KKHost);
  WRAP(ilufactorsymbolic, MatILUFactorSymbolic_KKHost);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Without a solver type, PETSc takes the first solver that names the matrix's very type. One function makes all of its
   own factors. */
PetscErrorCode KKMatGuardFactors(PetscBool on)
{
  PetscFunctionBegin;
  PetscCall(MatSolverTypeGet(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_CHOLESKY, NULL, NULL, &ParentCreate));
  Creator *const lu = on ? MatGetFactor_KKHost : ParentCreate;
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_LU, lu));
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSEQAIJ, MAT_FACTOR_ILU, lu));
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSEQAIJCUSPARSE, MAT_FACTOR_LU, on ? lu : NULL));
  PetscCall(MatSolverTypeRegister(MATSOLVERPETSC, MATSEQAIJCUSPARSE, MAT_FACTOR_CHOLESKY, on ? ParentCreate : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
