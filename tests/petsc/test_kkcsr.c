/* Every product of a kkcsr matrix with a vector, against PETSc's AIJ. */
// test: 1 -kk_backend serial
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 3 -kk_check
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

/* The addend is apart from the other vectors, then the output, then the input. */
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
    for (int k = 0; k < 2; k++) {
      PetscCall(variant == 2 ? VecCopy(z[k], y[k]) : VecSet(y[k], NAN));
      if (variant == 0) PetscCall(product(mats[k], x[k], y[k]));
      else PetscCall(add(mats[k], x[k], variant == 1 ? z[k] : variant == 2 ? y[k] : x[k], y[k]));
    }
    PetscCall(TestVecClose("product", y[0], y[1], TOLERANCE));
    PetscCall(TestServed(transposed ? PETSCKK_OP_MULT_TRANSPOSE : PETSCKK_OP_MULT));
  }
  for (int k = 0; k < 2; k++) {
    PetscCall(VecDestroy(&x[k]));
    PetscCall(VecDestroy(&z[k]));
    PetscCall(VecDestroy(&y[k]));
  }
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
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
