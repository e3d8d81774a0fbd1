/* Sparse times dense products, against PETSc's AIJ times each column. */
// test: 1 -kk_check
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 3
// test: 3 -kk_pack_after 1 -kk_check
#include "harness.h"

/* A random block whose rows follow those of a vector. gap lengthens the leading dimension. */
static PetscErrorCode MakeBlock(Vec like, PetscInt columns, PetscBool device, PetscInt gap, Mat *X)
{
  PetscInt rows;
  Vec      column;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(like, &rows));
  PetscCall(MatCreate(PETSC_COMM_WORLD, X));
  PetscCall(MatSetSizes(*X, rows, PETSC_DECIDE, PETSC_DETERMINE, columns));
  PetscCall(MatSetType(*X, MATDENSE));
  PetscCall(MatDenseSetLDA(*X, rows + gap));
  PetscCall(MatSetUp(*X));
  PetscCall(MatAssemblyBegin(*X, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*X, MAT_FINAL_ASSEMBLY));
  for (PetscInt j = 0; j < columns; j++) {
    PetscCall(MatDenseGetColumnVecWrite(*X, j, &column));
    PetscCall(TestVecRandom(column, (unsigned)j));
    PetscCall(MatDenseRestoreColumnVecWrite(*X, j, &column));
  }
  if (device) PetscCall(MatConvert(*X, MATDENSECUDA, MAT_INPLACE_MATRIX, X));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectProduct(Mat reference, PetscBool transposed, Mat X, Mat Y)
{
  PetscInt columns;
  Vec      x, y, want;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(X, NULL, &columns));
  PetscCall(MatCreateVecs(reference, transposed ? &want : NULL, transposed ? NULL : &want));
  for (PetscInt j = 0; j < columns; j++) {
    PetscCall(MatDenseGetColumnVecRead(X, j, &x));
    PetscCall(MatDenseGetColumnVecRead(Y, j, &y));
    PetscCall(transposed ? MatMultTranspose(reference, x, want) : MatMult(reference, x, want));
    PetscCall(TestVecClose("column", y, want, 200 * PETSC_MACHINE_EPSILON));
    PetscCall(MatDenseRestoreColumnVecRead(Y, j, &y));
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &x));
  }
  PetscCall(VecDestroy(&want));
  PetscCall(TestServed(PETSCKK_OP_MULT_DENSE));
  PetscFunctionReturn(0);
}

/* Into a new result, into it again after the values changed, and into a result of the caller's with gaps. */
static PetscErrorCode Compare(Mat A, Mat reference, PetscBool transposed, PetscInt columns, PetscBool device)
{
  PetscErrorCode (*multiply)(Mat, Mat, MatReuse, PetscReal, Mat *) = transposed ? MatTransposeMatMult : MatMatMult;
  PetscMPIInt rank;
  Mat         X, Y;
  Vec         in, out;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(MatCreateVecs(A, transposed ? &out : &in, transposed ? &in : &out));
  PetscCall(MakeBlock(in, columns, device, rank == 1 ? 0 : columns % 4, &X));
  PetscCall(multiply(A, X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &Y));
  PetscCall(ExpectProduct(reference, transposed, X, Y));
  PetscCall(MatScale(A, -1));
  PetscCall(MatScale(reference, -1));
  PetscCall(multiply(A, X, MAT_REUSE_MATRIX, PETSC_DEFAULT, &Y));
  PetscCall(ExpectProduct(reference, transposed, X, Y));
  PetscCall(MatDestroy(&Y));
  PetscCall(MakeBlock(out, columns, device, rank == 1 ? 3 : 0, &Y));
  PetscCall(multiply(A, X, MAT_REUSE_MATRIX, PETSC_DEFAULT, &Y));
  PetscCall(ExpectProduct(reference, transposed, X, Y));
  PetscCall(MatDestroy(&Y));
  PetscCall(MatDestroy(&X));
  PetscCall(VecDestroy(&in));
  PetscCall(VecDestroy(&out));
  PetscFunctionReturn(0);
}

/* Products that PETSc composes of several, with one of ours first, last, or both. D is dense and square. */
static PetscErrorCode Composed(int which, Mat A, Mat D, MatReuse reuse, Mat *C)
{
  if (which == 2) return MatMatMatMult(A, A, D, reuse, PETSC_DEFAULT, C);
  return which ? MatPtAP(D, A, reuse, PETSC_DEFAULT, C) : MatPtAP(A, D, reuse, PETSC_DEFAULT, C);
}

static PetscErrorCode OtherProducts(Mat A, Mat reference)
{
  Mat       D, C[2];
  Vec       x;
  PetscInt  n;
  PetscReal size, gap;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, NULL));
  PetscCall(VecGetSize(x, &n));
  PetscCall(MakeBlock(x, n, PETSC_FALSE, 0, &D));
  for (int which = 0; which < 3; which++) {
    PetscCall(Composed(which, A, D, MAT_INITIAL_MATRIX, &C[0]));
    PetscCall(MatScale(D, 2));
    PetscCall(Composed(which, A, D, MAT_REUSE_MATRIX, &C[0]));
    if (which) PetscCall(TestServed(PETSCKK_OP_MULT_DENSE));
    PetscCall(Composed(which, reference, D, MAT_INITIAL_MATRIX, &C[1]));
    PetscCall(MatAXPY(C[0], -1, C[1], SAME_NONZERO_PATTERN));
    PetscCall(MatNorm(C[0], NORM_FROBENIUS, &gap));
    PetscCall(MatNorm(C[1], NORM_FROBENIUS, &size));
    Expect(gap <= 1000 * PETSC_MACHINE_EPSILON * size, "product %d is off by %g of %g", which, (double)gap,
           (double)size);
    PetscCall(MatDestroy(&C[0]));
    PetscCall(MatDestroy(&C[1]));
  }
  PetscCall(MatDestroy(&D));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  static const PetscInt shapes[][4] = {{2, 2, 1, 1},      {60, 60, 5, 9},    {70, 70, 5, 0},
                                       {300, 300, 9, 40}, {40, 200, 7, 200}, {200, 40, 3, 20}};
  static const PetscInt widths[]    = {1, 3, 16, 21};
  PetscKKBackend        backend;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetBackend(&backend, NULL));
  for (unsigned s = 0; s < PETSC_STATIC_ARRAY_LENGTH(shapes); s++) {
    const PetscInt *shape = shapes[s];
    Mat             A[2];

    for (int ours = 0; ours < 2; ours++)
      PetscCall(TestMatRandom(PETSC_COMM_WORLD, shape[0], shape[1], shape[2], shape[3], PETSC_FALSE, s, (PetscBool)ours,
                              &A[ours]));
    for (unsigned w = 0; w < PETSC_STATIC_ARRAY_LENGTH(widths); w++)
      for (int transposed = 0; transposed < 2; transposed++)
        PetscCall(Compare(A[1], A[0], (PetscBool)transposed, widths[w],
                          (PetscBool)(backend == PETSCKK_BACKEND_CUDA && (w + s) % 3)));
    if (s == 1) PetscCall(OtherProducts(A[1], A[0]));
    PetscCall(MatDestroy(&A[0]));
    PetscCall(MatDestroy(&A[1]));
  }
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
