/* Every product of a kkcsr matrix with a vector, against PETSc's AIJ. */
// test: 1 -kk_backend serial
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 3 -kk_check
// test: 2 -kk_pack_after 0
// test: 3 -kk_pack_after 1 -kk_check
#include "harness.h"

#define TOLERANCE (200 * PETSC_MACHINE_EPSILON)

typedef PetscErrorCode Product(Mat, Vec, Vec);
typedef PetscErrorCode ProductAdd(Mat, Vec, Vec, Vec);

static PetscErrorCode Residual(Mat A, Vec x, Vec b, Vec r)
{
  return MatResidual(A, b, x, r);
}

/* Vectors of the matrix's own kind, so that they are on the device if it is. */
static PetscErrorCode MakeVecs(Mat A, PetscBool transposed, Vec *x, Vec *z, Vec *y)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, transposed ? z : x, transposed ? x : z));
  PetscCall(VecDuplicate(*z, y));
  PetscCall(TestVecRandom(*x, 1));
  PetscCall(TestVecRandom(*z, 2));
  PetscFunctionReturn(0);
}

/* PETSc makes the other operations of several steps, and -kk_check adds PETSc's product to ours. */
static PetscBool Counted(ProductAdd *add)
{
  PetscBool check;
  return (PetscBool)((add == MatMultAdd || add == MatMultTransposeAdd) &&
                     !PetscOptionsHasName(NULL, NULL, "-kk_check", &check) && !check);
}

/* The addend is apart from the other vectors, then the output, then the input. Locks, cached norms and the
   count of flops are as with PETSc. */
static PetscErrorCode Compare(Mat A, Mat reference, PetscBool transposed, Product *product, ProductAdd *add)
{
  Vec      x[2], z[2], y[2];
  Mat      mats[2] = {A, reference};
  PetscInt m, n;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(A, &m, &n));
  for (int k = 0; k < 2; k++) PetscCall(MakeVecs(mats[k], transposed, &x[k], &z[k], &y[k]));
  for (int variant = 0; variant < 4; variant++) {
    if ((variant == 0 && !product) || (variant == 2 && add == Residual) || (variant == 3 && m != n)) continue;
    PetscLogDouble flops[2], before;
    PetscReal      norm[2];
    for (int k = 0; k < 2; k++) {
      PetscCall(variant == 2 ? VecCopy(z[k], y[k]) : VecSet(y[k], NAN));
      PetscCall(VecNorm(y[k], NORM_INFINITY, &norm[k]));
      PetscCall(VecLockReadPush(z[k]));
      PetscCall(PetscGetFlops(&before));
      if (variant == 0) PetscCall(product(mats[k], x[k], y[k]));
      else PetscCall(add(mats[k], x[k], variant == 1 ? z[k] : variant == 2 ? y[k] : x[k], y[k]));
      PetscCall(PetscGetFlops(&flops[k]));
      flops[k] -= before;
      PetscCall(VecLockReadPop(z[k]));
      PetscCall(VecNorm(y[k], NORM_INFINITY, &norm[k]));
    }
    PetscCall(TestVecClose("product", y[0], y[1], TOLERANCE));
    Expect(PetscAbsReal(norm[0] - norm[1]) <= TOLERANCE * norm[1], "the output kept its old norm");
    Expect(!Counted(add) || flops[0] == flops[1], "%g flops were logged, and PETSc logs %g", flops[0], flops[1]);
    PetscCall(TestServed(transposed ? PETSCKK_OP_MULT_TRANSPOSE : PETSCKK_OP_MULT));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&x[k]));
    PetscCall(VecDestroy(&z[k]));
    PetscCall(VecDestroy(&y[k]));
  }
  PetscFunctionReturn(0);
}

/* PETSc multiplies with a user's arrays whose rows are not sorted. */
static PetscErrorCode Unsorted(void)
{
  PetscInt    starts[] = {0, 3, 3, 5}, columns[] = {2, 0, 1, 2, 1};
  PetscScalar values[] = {1, 2, 3, 4, 5};
  Mat         A[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscKKSetEnabled((PetscBool)k));
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 3, 3, starts, columns, values, &A[k]));
  }
  PetscCall(Compare(A[1], A[0], PETSC_FALSE, MatMult, MatMultAdd));
  PetscCall(Compare(A[1], A[0], PETSC_TRUE, MatMultTranspose, MatMultTransposeAdd));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&A[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  static const PetscInt shapes[][4] = {{1, 1, 1, 1},     {2, 2, 1, 1},      {65, 65, 5, 9},     {40, 300, 7, 300},
                                       {300, 40, 3, 20}, {500, 500, 0, 10}, {900, 900, 30, 900}};

  PetscFunctionBeginUser;
  for (unsigned s = 0; s < PETSC_STATIC_ARRAY_LENGTH(shapes); s++) {
    const PetscInt *shape = shapes[s];
    Mat             A, reference;
    PetscBool       ours, theirs;

    PetscCall(TestMatRandom(PETSC_COMM_WORLD, shape[0], shape[1], shape[2], shape[3], PETSC_FALSE, s, PETSC_FALSE,
                            &reference));
    PetscCall(TestMatRandom(PETSC_COMM_WORLD, shape[0], shape[1], shape[2], shape[3], PETSC_FALSE, s, PETSC_TRUE, &A));
    PetscCall(MatIsKKCSR(A, &ours));
    PetscCall(MatIsKKCSR(reference, &theirs));
    Expect(ours && !theirs, "the switch did not decide the kernels");
    PetscCall(Compare(A, reference, PETSC_FALSE, MatMult, MatMultAdd));
    PetscCall(Compare(A, reference, PETSC_FALSE, NULL, Residual));
    PetscCall(Compare(A, reference, PETSC_TRUE, MatMultTranspose, MatMultTransposeAdd));
    PetscCall(Compare(A, reference, PETSC_TRUE, MatMultHermitianTranspose, MatMultHermitianTransposeAdd));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&reference));
  }
  if (!PetscDefined(USE_DEBUG)) PetscCall(Unsorted());
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
