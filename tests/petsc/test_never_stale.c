/* Seeded random sequences of changes to a matrix, with products, sweeps and solves in between. The reference is a dense
   copy that is read out of the matrix afterwards, through MatGetRow(). */
// test: 1 -mat_no_inode -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 2 -episodes 18
// test: 1 -mat_no_inode -plain -kk_pack_after 3 -seed 100 -episodes 18
// test: 2 -mat_no_inode -kk_pack_after 0 -seed 200
// test: 3 -mat_no_inode -kk_pack_after 1 -seed 300 -episodes 3
#include "changes.h"
#include <petsc/private/petscimpl.h>

#define TOLERANCE (2000 * PETSC_MACHINE_EPSILON)

/* The entries and pattern of a whole matrix, and a whole vector, on every rank. */
typedef struct {
  PetscScalar a[ORDER][ORDER];
  int         stored[ORDER][ORDER];
} Dense;
static PetscScalar Input[ORDER];

typedef enum { MULT, TRANSPOSE, RESIDUAL, SWEEP, SOLVE } Operation;

static PetscErrorCode ReadOut(Mat A, Dense *dense)
{
  const PetscInt    *cols;
  const PetscScalar *vals;
  PetscInt           first, last, length;

  PetscFunctionBeginUser;
  PetscCall(PetscMemzero(dense, sizeof(*dense)));
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    PetscCall(MatGetRow(A, i, &length, &cols, &vals));
    for (PetscInt p = 0; p < length; p++) {
      dense->a[i][cols[p]]      = vals[p];
      dense->stored[i][cols[p]] = 1;
    }
    PetscCall(MatRestoreRow(A, i, &length, &cols, &vals));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dense->a, ORDER * ORDER, MPIU_SCALAR, MPIU_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

/* A symmetric Gauss-Seidel sweep from zero, on rows and columns first to last. */
static void DenseSweep(const Dense *d, PetscInt first, PetscInt last, PetscScalar y[])
{
  for (PetscInt step = 0; step < 2 * (last - first); step++) {
    const PetscInt i   = first + step < last ? first + step : 2 * last - first - step - 1;
    PetscScalar    sum = Input[i];
    for (PetscInt j = first; j < last; j++) sum -= j == i ? 0 : d->a[i][j] * y[j];
    y[i] = sum / d->a[i][i];
  }
}

/* A solve with the ILU(0) factors of rows and columns first to last. */
static void DenseSolve(const Dense *d, PetscInt first, PetscInt last, PetscScalar y[])
{
  static Dense f;

  f = *d;
  for (PetscInt i = first; i < last; i++) {
    y[i] = Input[i];
    for (PetscInt k = first; k < i; k++) {
      f.a[i][k] /= f.a[k][k];
      for (PetscInt j = k + 1; j < last; j++) f.a[i][j] -= f.stored[i][j] ? f.a[i][k] * f.a[k][j] : 0;
      y[i] -= f.a[i][k] * y[k];
    }
  }
  for (PetscInt i = last - 1; i >= first; i--) {
    for (PetscInt j = i + 1; j < last; j++) y[i] -= f.a[i][j] * y[j];
    y[i] /= f.a[i][i];
  }
}

static PetscErrorCode ExpectResult(const char what[], const Dense *d, Operation operation, Vec got)
{
  PetscScalar y[ORDER] = {0};
  PetscInt    first, last;
  Vec         want;

  PetscFunctionBeginUser;
  PetscCall(VecGetOwnershipRange(got, &first, &last));
  if (operation == SWEEP) DenseSweep(d, first, last, y);
  if (operation == SOLVE) DenseSolve(d, first, last, y);
  for (PetscInt i = first; i < last && operation < SWEEP; i++) {
    for (PetscInt j = 0; j < ORDER; j++) y[i] += (operation == TRANSPOSE ? d->a[j][i] : d->a[i][j]) * Input[j];
    if (operation == RESIDUAL) y[i] = Input[i] - y[i];
  }
  PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, last - first, ORDER, y + first, &want));
  PetscCall(TestVecClose(what, got, want, TOLERANCE));
  PetscCall(VecDestroy(&want));
  PetscFunctionReturn(0);
}

/* What lives as long as the matrix, and so could go stale. */
typedef struct {
  Vec x, y[6], frozen_result;
  Mat X, AX, square, transpose;
  PC  sor, ilu, gs2, frozen;
} Users;

static PetscErrorCode MakePC(Mat A, PCType type, PC *pc)
{
  PetscFunctionBeginUser;
  PetscCall(PCCreate(PETSC_COMM_WORLD, pc));
  PetscCall(PCSetType(*pc, type));
  PetscCall(PCSetOperators(*pc, A, A));
  PetscCall(PCSetUp(*pc));
  PetscCall(PCSetUpOnBlocks(*pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode UsersCreate(Mat A, Users *u)
{
  PetscMPIInt size;
  PetscInt    first, last;
  Vec         column;

  PetscFunctionBeginUser;
  *u = (Users){0};
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(MatCreateVecs(A, &u->x, &u->frozen_result));
  PetscCall(VecGetOwnershipRange(u->x, &first, &last));
  for (PetscInt i = first; i < last; i++) PetscCall(VecSetValue(u->x, i, Input[i], INSERT_VALUES));
  PetscCall(VecAssemblyBegin(u->x));
  PetscCall(VecAssemblyEnd(u->x));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(u->y); k++) PetscCall(VecDuplicate(u->x, &u->y[k]));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, last - first, PETSC_DECIDE, ORDER, 2, NULL, &u->X));
  PetscCall(MatDenseGetColumnVecWrite(u->X, 1, &column));
  PetscCall(VecCopy(u->x, column));
  PetscCall(MatDenseRestoreColumnVecWrite(u->X, 1, &column));
  PetscCall(TestAssemble(u->X));
  PetscCall(MatMatMult(A, u->X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &u->AX));
  PetscCall(MakePC(A, PCSOR, &u->sor));
  PetscCall(MakePC(A, PCKKGS2, &u->gs2));
  PetscCall(MakePC(A, size > 1 ? PCBJACOBI : PCILU, &u->ilu));
  PetscCall(MakePC(A, size > 1 ? PCBJACOBI : PCILU, &u->frozen));
  PetscCall(PCSetReusePreconditioner(u->sor, PETSC_TRUE));
  PetscCall(PCSetReusePreconditioner(u->frozen, PETSC_TRUE));
  PetscCall(PCApply(u->frozen, u->x, u->frozen_result));
  PetscFunctionReturn(0);
}

static PetscErrorCode UsersDestroy(Users *u)
{
  Mat *mats[] = {&u->X, &u->AX, &u->square, &u->transpose};
  PC  *pcs[]  = {&u->sor, &u->ilu, &u->gs2, &u->frozen};

  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) PetscCall(MatDestroy(mats[k]));
  for (int k = 0; k < 4; k++) PetscCall(PCDestroy(pcs[k]));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(u->y); k++) PetscCall(VecDestroy(&u->y[k]));
  PetscCall(VecDestroy(&u->x));
  PetscCall(VecDestroy(&u->frozen_result));
  PetscFunctionReturn(0);
}

/* A^2 and A^T, which PETSc refills in place for as long as A's pattern stands. */
static PetscErrorCode CheckDerived(Mat A, Users *u)
{
  const MatReuse reuse = u->square ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX;
  static Dense   dense;

  PetscFunctionBeginUser;
  PetscCall(MatMatMult(A, A, reuse, PETSC_DEFAULT, &u->square));
  PetscCall(MatTranspose(A, reuse, &u->transpose));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMult(k ? u->square : u->transpose, u->x, u->y[0]));
    PetscCall(ReadOut(k ? u->square : u->transpose, &dense));
    PetscCall(ExpectResult("a reused product or transpose", &dense, MULT, u->y[0]));
  }
  PetscFunctionReturn(0);
}

/* A preconditioner follows the state of its matrix, which some changes leave as it was. */
static PetscErrorCode CheckPreconditioners(const Subject *s, Users *u, const Dense *dense)
{
  Mat A = s->A, block;
  PC  fresh;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  PetscCall(MatGetDiagonalBlock(A, &block));
  if (s->user) PetscCall(PetscObjectStateIncrease((PetscObject)block));
  PetscCall(PCApply(u->ilu, u->x, u->y[0]));
  PetscCall(ExpectResult("ILU", dense, SOLVE, u->y[0]));
  PetscCall(PCApply(u->gs2, u->x, u->y[0]));
  PetscCall(MakePC(A, PCKKGS2, &fresh));
  PetscCall(PCApply(fresh, u->x, u->y[1]));
  PetscCall(PCDestroy(&fresh));
  PetscCall(TestVecClose("kkgs2", u->y[0], u->y[1], TOLERANCE));
  PetscFunctionReturn(0);
}

/* Before 3.25, PETSc's own sweep keeps an old diagonal after some changes, so there only ours is judged. */
static PetscErrorCode Sweep(Users *u, int *judged)
{
  PetscInt64 before, after;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_SOR, &before));
  PetscCall(PCApply(u->sor, u->x, u->y[3]));
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_SOR, &after));
  *judged = after > before || PETSC_VERSION_GE(3, 25, 0);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, judged, 1, MPI_INT, MPI_LAND, PETSC_COMM_WORLD));
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckAll(Subject *s, Users *u)
{
  static Dense dense;
  int          judged;

  PetscFunctionBeginUser;
  PetscCall(MatMult(s->A, u->x, u->y[0]));
  PetscCall(MatMultTranspose(s->A, u->x, u->y[1]));
  PetscCall(MatResidual(s->A, u->x, u->x, u->y[2]));
  PetscCall(Sweep(u, &judged));
  PetscCall(PCApply(u->frozen, u->x, u->y[4]));
  PetscCall(MatMatMult(s->A, u->X, MAT_REUSE_MATRIX, PETSC_DEFAULT, &u->AX));
  PetscCall(MatGetColumnVector(u->AX, u->y[5], 1));
  PetscCall(ReadOut(s->A, &dense));
  PetscCall(ExpectResult("multiply", &dense, MULT, u->y[0]));
  PetscCall(ExpectResult("transposed multiply", &dense, TRANSPOSE, u->y[1]));
  PetscCall(ExpectResult("residual", &dense, RESIDUAL, u->y[2]));
  if (judged) PetscCall(ExpectResult("SOR that is never set up again", &dense, SWEEP, u->y[3]));
  PetscCall(TestVecClose("ILU that is never set up again", u->y[4], u->frozen_result, TOLERANCE));
  PetscCall(ExpectResult("block multiply", &dense, MULT, u->y[5]));
  PetscCall(TestServed(PETSCKK_OP_MULT));
  if (TestDraw(&s->seed, 2)) PetscCall(CheckPreconditioners(s, u, &dense));
  if (TestDraw(&s->seed, 2)) PetscCall(CheckDerived(s->A, u));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(const Change *change, Subject *s, Users *u)
{
  const PetscObjectId id = ((PetscObject)s->A)->id;

  PetscFunctionBeginUser;
  if (change->pattern) {
    PetscCall(MatDestroy(&u->square));
    PetscCall(MatDestroy(&u->transpose));
    PetscCall(MatSetOption(s->A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
    s->coo = -1;
  }
  PetscCall(PetscInfo(NULL, "change: %s\n", change->name));
  PetscCall(change->apply(s));
  /* New contents under the old handle bring their own count of pattern changes, which can fool PETSc's PCILU. */
  if (((PetscObject)s->A)->id != id) {
    PetscCall(PCReset(u->ilu));
    PetscCall(PCSetOperators(u->ilu, s->A, s->A));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscInt seed = 0, episodes = 6, steps = 24;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &seed, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-episodes", &episodes, NULL));
  for (int i = 0; i < ORDER; i++) Input[i] = 1 + (PetscReal)(i * i % 17) / 8;
  for (PetscInt episode = seed; episode < seed + episodes; episode++) {
    Subject s;
    Users   u;

    PetscCall(SubjectCreate((int)(episode % 3), (unsigned)episode, &s));
    PetscCall(UsersCreate(s.A, &u));
    for (PetscInt step = 0; step < steps; step++) {
      /* Runs of changes that keep the pattern let COO and reused products come round again. */
      const PetscBool keep   = (PetscBool)(s.user || step % 8 < 4);
      const Change   *change = &Changes[TestDraw(&s.seed, ChangeCount)];
      while (keep && change->pattern) change = &Changes[TestDraw(&s.seed, ChangeCount)];
      PetscErrorCode code = Apply(change, &s, &u);
      if (!code && TestDraw(&s.seed, 5)) code = CheckAll(&s, &u);
      Expect(!code, "-seed %" PetscInt_FMT ", step %" PetscInt_FMT ": %s", episode, step, change->name);
    }
    PetscCall(UsersDestroy(&u));
    PetscCall(SubjectDestroy(&s));
  }
  PetscCall(TestServed(PETSCKK_OP_SOR));
  PetscCall(TestServed(PETSCKK_OP_SOLVE));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
