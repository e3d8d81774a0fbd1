/* Makes the columns of a tall parallel matrix X orthonormal, as block eigensolvers and block Krylov methods must.
   Cholesky QR needs one reduction: factor X^H X = L L^H on every rank, and then Q = X L^-H. A second pass removes the
   error that the first leaves, and the product of the two L^H is the R of X = Q R.

     mpiexec -n 4 ./cholesky_qr -rows 1000000 -columns 8 [-mat_type densecuda] */
// test: 1
// test: 2 -columns 5
#include <petsckk.h>

/* X^H X, as a sequential matrix on every rank. */
static PetscErrorCode Gram(Mat X, Mat *G)
{
  Mat          local, conjugate;
  PetscScalar *g;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(MatDenseGetLocalMatrix(X, &local));
  PetscCall(MatDuplicate(local, MAT_COPY_VALUES, &conjugate));
  PetscCall(MatConjugate(conjugate));
  PetscCall(MatTransposeMatMult(conjugate, local, MAT_INITIAL_MATRIX, PETSC_DEFAULT, G));
  PetscCall(MatProductClear(*G));
  PetscCall(MatDestroy(&conjugate));
  PetscCall(MatGetSize(*G, &n, NULL));
  PetscCall(MatDenseGetArray(*G, &g));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, g, (int)(n * n), MPIU_SCALAR, MPIU_SUM, PetscObjectComm((PetscObject)X)));
  PetscCall(MatDenseRestoreArray(*G, &g));
  PetscFunctionReturn(0);
}

/* X becomes Q. PETSc leaves the factor in the lower triangle; what is above it does not matter. */
static PetscErrorCode CholeskyQR(Mat X, Mat *L)
{
  PetscFunctionBeginUser;
  PetscCall(Gram(X, L));
  PetscCall(MatSetOption(*L, MAT_SPD, PETSC_TRUE));
  PetscCall(MatCholeskyFactor(*L, NULL, NULL));
  PetscCall(MatDenseKKTrsm(*L, PETSCKK_RIGHT, PETSCKK_LOWER, PETSCKK_CONJUGATE_TRANSPOSE, PETSCKK_NON_UNIT, 1, X));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  PetscInt  rows = 2000, columns = 8;
  Mat       X, Q, L[2], G;
  PetscReal orthogonality, residual, size;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscKKInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-rows", &rows, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-columns", &columns, NULL));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &X));
  PetscCall(MatSetSizes(X, PETSC_DECIDE, PETSC_DECIDE, rows, columns));
  PetscCall(MatSetType(X, MATDENSE));
  PetscCall(MatSetFromOptions(X));
  PetscCall(MatSetUp(X));
  PetscCall(MatSetRandom(X, NULL));
  PetscCall(MatDuplicate(X, MAT_COPY_VALUES, &Q));

  for (int pass = 0; pass < 2; pass++) PetscCall(CholeskyQR(Q, &L[pass]));

  PetscCall(Gram(Q, &G));
  PetscCall(MatShift(G, -1));
  PetscCall(MatNorm(G, NORM_FROBENIUS, &orthogonality));
  for (int pass = 1; pass >= 0; pass--)
    PetscCall(
        MatDenseKKTrmm(L[pass], PETSCKK_RIGHT, PETSCKK_LOWER, PETSCKK_CONJUGATE_TRANSPOSE, PETSCKK_NON_UNIT, 1, Q));
  PetscCall(MatAXPY(Q, -1, X, SAME_NONZERO_PATTERN));
  PetscCall(MatNorm(Q, NORM_FROBENIUS, &residual));
  PetscCall(MatNorm(X, NORM_FROBENIUS, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "|Q^H Q - I| = %.1e, |Q R - X| / |X| = %.1e\n", (double)orthogonality,
                        (double)(residual / size)));
  PetscCheck(orthogonality + residual / size < 1000 * PETSC_MACHINE_EPSILON, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "The factorization is not accurate");

  PetscCall(MatDestroy(&G));
  PetscCall(MatDestroy(&L[0]));
  PetscCall(MatDestroy(&L[1]));
  PetscCall(MatDestroy(&Q));
  PetscCall(MatDestroy(&X));
  PetscCall(PetscFinalize());
  return 0;
}
