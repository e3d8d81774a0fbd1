/* The ways to get a kkcsr matrix, what derives from one, and what must stay as PETSc has it. */
// test: 1 -kk_pack_after 100
// test: 2 -kk_pack_after 0
#include "harness.h"
#include <petscdmda.h>

static Mat Reference;

static PetscErrorCode Plain(Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, 60, 60, 6, 30, PETSC_TRUE, 7, PETSC_FALSE, A));
  PetscFunctionReturn(0);
}

/* A multiplies as the reference does, on our kernels or not, and is then destroyed. */
static PetscErrorCode Finish(const char what[], PetscBool ours, Mat *A)
{
  PetscInt64 before, after;
  PetscBool  is_kkcsr;
  Vec        x[2], y[2];

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_MULT, &before));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateVecs(k ? Reference : *A, &x[k], &y[k]));
    PetscCall(TestVecRandom(x[k], 1));
    PetscCall(MatMult(k ? Reference : *A, x[k], y[k]));
  }
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_MULT, &after));
  PetscCall(TestVecClose(what, y[0], y[1], 100 * PETSC_MACHINE_EPSILON));
  PetscCall(MatIsKKCSR(*A, &is_kkcsr));
  Expect(is_kkcsr == ours && (after > before) == ours, "%s: the wrong kernels ran", what);
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&y[k]));
  PetscCall(MatDestroy(A));
  PetscFunctionReturn(0);
}

/* Each conversion with the switch off beforehand, and then with it on. */
static PetscErrorCode Conversions(void)
{
  static const MatType sources[] = {MATAIJ, MATBAIJ, MATDENSE, MATSHELL};
  Mat                  A, B;

  PetscFunctionBeginUser;
  PetscCall(Plain(&A));
  PetscCall(MatSetType(A, MATKKCSR));
  PetscCall(Finish("MatSetType() of an assembled matrix", PETSC_TRUE, &A));
  for (int variant = 0; variant < 16; variant++) {
    const MatReuse reuse = variant & 1 ? MAT_INPLACE_MATRIX : MAT_INITIAL_MATRIX;
    /* Old versions of PETSc leak a shell that is converted in place. */
    if (PETSC_VERSION_LT(3, 22, 0) && variant >= 12 && reuse == MAT_INPLACE_MATRIX) continue;
    PetscCall(Plain(&B));
    PetscCall(MatConvert(B, sources[variant / 4], MAT_INITIAL_MATRIX, &A));
    PetscCall(MatDestroy(&B));
    PetscCall(PetscKKSetEnabled((PetscBool)(variant >> 1 & 1)));
    PetscCall(MatConvert(A, MATKKCSR, reuse, reuse == MAT_INPLACE_MATRIX ? &A : &B));
    if (B) PetscCall(Finish(sources[variant / 4], PETSC_TRUE, &B));
    PetscCall(Finish(sources[variant / 4], (PetscBool)(reuse == MAT_INPLACE_MATRIX), &A));
  }
  PetscFunctionReturn(0);
}

/* Without preallocation where PETSc allows that, and with the type set again in the middle. */
static PetscErrorCode FromOptions(void)
{
  const PetscInt    *cols;
  const PetscScalar *vals;
  PetscInt           first, last, length;
  Mat                A;

  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(PetscOptionsSetValue(NULL, "-a_mat_type", MATKKCSR));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetOptionsPrefix(A, "a_"));
  PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, 60, 60));
  PetscCall(MatSetFromOptions(A));
  PetscCall(MatSetUp(A));
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    PetscCall(MatGetRow(Reference, i, &length, &cols, &vals));
    PetscCall(MatSetValues(A, 1, &i, length, cols, vals, INSERT_VALUES));
    PetscCall(MatRestoreRow(Reference, i, &length, &cols, &vals));
    if (i == first + 5) PetscCall(MatSetFromOptions(A));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSetFromOptions(A));
  PetscCall(Finish("-mat_type", PETSC_TRUE, &A));
  PetscFunctionReturn(0);
}

/* Whether the text that PETSc's view gives has our line, exactly once. */
static PetscErrorCode ExpectView(Mat A)
{
  PetscViewer viewer;
  PetscMPIInt rank;
  FILE       *file = tmpfile();
  char        line[512];
  int         lines = 0;

  PetscFunctionBeginUser;
  Expect(file, "no temporary file");
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  Expect(fseek(file, 0, SEEK_SET) == 0, "cannot read the view");
  while (fgets(line, sizeof(line), file)) lines += strstr(line, "kkcsr: ") && strstr(line, "back end");
  (void)fclose(file);
  Expect(lines == (rank == 0), "the view has %d lines of ours", lines);
  PetscFunctionReturn(0);
}

static PetscErrorCode FromDM(void)
{
  PetscBool is_kkcsr;
  DM        dm;
  Mat       A;

  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 20, 1, 1, NULL, &dm));
  PetscCall(DMSetMatType(dm, MATKKCSR));
  PetscCall(DMSetUp(dm));
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(MatIsKKCSR(A, &is_kkcsr));
  Expect(is_kkcsr, "the DM's matrix is not ours");
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(ExpectView(A));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(0);
}

/* A matrix that PETSc made over arrays of its own must not be taken for one over the user's, which is never packed. */
static PetscErrorCode FinishPacked(const char what[], Mat *A)
{
  PetscInt64 bytes;

  PetscFunctionBeginUser;
  PetscCall(MatKKCSRPack(*A));
  PetscCall(MatKKCSRGetMemory(*A, &bytes));
  Expect(bytes > 0, "%s was not packed", what);
  PetscCall(ExpectView(*A));
  PetscCall(Finish(what, PETSC_TRUE, A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Derived(void)
{
  Mat A, B, identity, transpose;

  PetscFunctionBeginUser;
  PetscCall(Plain(&A));
  PetscCall(MatSetType(A, MATKKCSR));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &B));
  PetscCall(FinishPacked("a duplicate", &B));
  PetscCall(MatTranspose(A, MAT_INITIAL_MATRIX, &transpose));
  PetscCall(MatTranspose(transpose, MAT_INITIAL_MATRIX, &B));
  PetscCall(FinishPacked("a transpose", &B));
  PetscCall(MatDuplicate(A, MAT_DO_NOT_COPY_VALUES, &identity));
  PetscCall(MatShift(identity, 1));
  PetscCall(MatMatMult(A, identity, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &B));
  PetscCall(FinishPacked("a product", &B));
  PetscCall(MatPtAP(A, identity, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &B));
  PetscCall(FinishPacked("a Galerkin product", &B));
  PetscCall(MatTransposeMatMult(transpose, identity, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &B));
  PetscCall(FinishPacked("a transposed product", &B));
  PetscCall(MatCreateNest(PETSC_COMM_WORLD, 1, NULL, 1, NULL, &A, &B));
  PetscCall(MatConvert(B, MATKKCSR, MAT_INPLACE_MATRIX, &B));
  PetscCall(FinishPacked("a converted nest", &B));
  PetscCall(MatDestroy(&identity));
  PetscCall(MatDestroy(&transpose));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* On CUDA the factors have different types. */
static PetscErrorCode MixedProducts(void)
{
  Mat A, identity, repeated, B;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(Reference, MATKKCSR, MAT_INITIAL_MATRIX, &A));
  for (PetscInt copies = 1; copies <= 2; copies++) {
    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, 60 / copies, 60 / copies, 1, NULL, 0, NULL,
                           &identity));
    PetscCall(MatAssemblyBegin(identity, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(identity, MAT_FINAL_ASSEMBLY));
    PetscCall(MatShift(identity, 1));
    PetscCall(MatCreateMAIJ(identity, copies, &repeated));
    PetscCall(MatPtAP(A, repeated, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &B));
    PetscCall(Finish("a Galerkin product with an aij or maij matrix", PETSC_TRUE, &B));
    PetscCall(MatDestroy(&repeated));
    PetscCall(MatDestroy(&identity));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Ordering(void)
{
  PetscBool equal;
  IS        rows[2], columns[2];
  Mat       A;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(Reference, MATKKCSR, MAT_INITIAL_MATRIX, &A));
  for (int k = 0; k < 2; k++) PetscCall(MatGetOrdering(k ? A : Reference, MATORDERINGRCM, &rows[k], &columns[k]));
  PetscCall(ISEqualUnsorted(rows[0], rows[1], &equal));
  Expect(equal, "the ordering is not that of aij");
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&rows[k]));
  for (int k = 0; k < 2; k++) PetscCall(ISDestroy(&columns[k]));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Doubling(Mat A, Vec x, Vec y)
{
  (void)A;
  return VecAXPBY(y, 2, 0, x);
}

/* A multiply that the user put in place also makes the residual, and what is refused stays refused. */
static PetscErrorCode OverriddenAndRefused(void)
{
  Mat A;
  Vec x, r, odd;

  PetscFunctionBeginUser;
  PetscCall(Plain(&A));
  ExpectError(MatKKCSRPack(A), PETSC_ERR_ARG_WRONG);
  PetscCall(MatSetType(A, MATKKCSR));
  PetscCall(MatCreateVecs(A, &x, &r));
  PetscCall(VecCreateMPI(PETSC_COMM_WORLD, 7, PETSC_DETERMINE, &odd));
  PetscCall(TestVecRandom(x, 3));
  ExpectError(MatResidual(A, r, x, x), PETSC_ERR_ARG_WRONGSTATE);
  ExpectError(MatResidual(A, x, odd, r), PETSC_ERR_ARG_SIZ);
  PetscCall(MatSetOperation(A, MATOP_MULT, (void (*)(void))Doubling));
  PetscCall(MatResidual(A, x, x, r));
  PetscCall(VecScale(r, -1));
  PetscCall(TestVecClose("the residual of a user's multiply", r, x, 0));
  PetscCall(VecDestroy(&odd));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscFunctionBeginUser;
  PetscCall(Plain(&Reference));
  PetscCall(Conversions());
  PetscCall(FromOptions());
  PetscCall(FromDM());
  PetscCall(Derived());
  PetscCall(MixedProducts());
  PetscCall(Ordering());
  PetscCall(OverriddenAndRefused());
  PetscCall(Finish("a matrix made with the switch off", PETSC_FALSE, &Reference));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
