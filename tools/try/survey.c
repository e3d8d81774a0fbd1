/* Finds out which solvers suit a system, and makes a right-hand side if the user gave none. */
#include "try.h"

/* Sums over the rows. */
enum { ENTRIES, FACTOR_STEPS, COARSEN_STEPS, ZERO_DIAGONALS, OTHER_DIAGONALS, NOT_FINITE, SUMS };

/* Entries in [0, 1) that look random, and are the same on any number of ranks. */
static PetscErrorCode SetRough(Vec x)
{
  PetscScalar *array;
  PetscInt     first, last;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(x, &first, &last));
  PetscCall(VecGetArrayWrite(x, &array));
  for (PetscInt i = first; i < last; i++) {
    const uint64_t bits = ((uint64_t)i + 1) * 0x9e3779b97f4a7c15ULL;
    array[i - first]    = (PetscReal)(((bits ^ bits >> 29) * bits) >> 44) / (1 << 20);
  }
  PetscCall(VecRestoreArrayWrite(x, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumRows(Mat A, double sums[SUMS])
{
  PetscInt first, last;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    const PetscInt    *columns;
    const PetscScalar *values;
    PetscScalar        diagonal = 0;
    PetscInt           count;
    double             upper = 0;

    PetscCall(MatGetRow(A, i, &count, &columns, &values));
    for (PetscInt p = 0; p < count; p++) {
      if (columns[p] == i) diagonal = values[p];
      upper += columns[p] > i && columns[p] < last;
      sums[NOT_FINITE] += PetscIsInfOrNanScalar(values[p]);
    }
    sums[ENTRIES] += (double)count;
    sums[FACTOR_STEPS] += upper * upper;
    sums[COARSEN_STEPS] += (double)count * (double)count;
    sums[ZERO_DIAGONALS] += diagonal == 0;
    sums[OTHER_DIAGONALS] += PetscRealPart(diagonal) <= 0;
    PetscCall(MatRestoreRow(A, i, &count, &columns, &values));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, SUMS, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whether A x = A^H x for a rough x, in each row relative to its diagonal, which must not be zero. */
static PetscErrorCode IsHermitian(Mat A, Vec x, PetscBool *hermitian)
{
  Vec       difference, other;
  PetscReal largest;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &difference, &other));
  PetscCall(MatMult(A, x, difference));
  PetscCall(MatMultHermitianTranspose(A, x, other));
  PetscCall(VecAXPY(difference, -1, other));
  PetscCall(MatGetDiagonal(A, other));
  PetscCall(VecPointwiseDivide(difference, difference, other));
  PetscCall(VecNorm(difference, NORM_INFINITY, &largest));
  *hermitian = (PetscBool)(largest < PETSC_SQRT_MACHINE_EPSILON);
  PetscCall(VecDestroy(&difference));
  PetscCall(VecDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SystemSurvey(System *system, Complaint *complaint)
{
  double    sums[SUMS] = {0};
  Vec       x;
  PetscReal size;

  PetscFunctionBeginUser;
  PetscCall(SumRows(system->A, sums));
  if (sums[NOT_FINITE] > 0) {
    Complain(complaint, "%.0f entries of the matrix are Inf or NaN.", sums[NOT_FINITE]);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  system->entries          = sums[ENTRIES];
  system->factor_steps     = sums[FACTOR_STEPS];
  system->coarsen_steps    = sums[COARSEN_STEPS];
  system->zero_on_diagonal = (PetscBool)(sums[ZERO_DIAGONALS] > 0);

  PetscCall(MatCreateVecs(system->A, &x, NULL));
  PetscCall(SetRough(x));
  if (sums[OTHER_DIAGONALS] == 0) PetscCall(IsHermitian(system->A, x, &system->for_cg));
  if (!system->b_given) PetscCall(MatMult(system->A, x, system->b));
  PetscCall(VecDestroy(&x));
  PetscCall(VecNorm(system->b, NORM_2, &size));
  if (size == 0 || PetscIsInfOrNanReal(size))
    Complain(complaint, "the norm of the right-hand side is %g.", (double)size);
  PetscFunctionReturn(PETSC_SUCCESS);
}
