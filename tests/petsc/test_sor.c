/* MatSOR() on kkcsr against PETSc's on aij: every flag, inodes, changes to the matrix, and failures. */
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 3
// test: 1 -kk_pack_after 0 -kk_check -mat_inode_limit 2 -plain
// test: 1 -kk_pack_after 0 -mat_no_inode
// test: 3 -kk_pack_after 0
// test: 1
#include "harness.h"

#define ROUNDING (2000 * PETSC_MACHINE_EPSILON)

enum { OURS, STOCK };
typedef struct {
  Mat A[2];
  Vec b[2], x[2];
} Pair;

static PetscBool   eager; /* our kernels serve from the first call on */
static PetscBool   plain; /* ours are of type aij, which on CUDA is not aijcusparse */
static PetscMPIInt ranks;

static PetscErrorCode Begin(int side, PetscInt rows, Pair *p)
{
  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled((PetscBool)(side == OURS)));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &p->A[side]));
  PetscCall(MatSetSizes(p->A[side], PETSC_DECIDE, PETSC_DECIDE, rows, rows));
  PetscCall(MatSetType(p->A[side], side == OURS && !plain ? MATKKCSR : MATAIJ));
  PetscCall(MatSeqAIJSetPreallocation(p->A[side], 40, NULL));
  PetscCall(MatMPIAIJSetPreallocation(p->A[side], 40, NULL, 40, NULL));
  PetscCall(MatSetOption(p->A[side], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(0);
}

static PetscErrorCode End(int side, Pair *p)
{
  PetscFunctionBeginUser;
  PetscCall(TestAssemble(p->A[side]));
  PetscCall(MatCreateVecs(p->A[side], &p->x[side], &p->b[side]));
  PetscCall(TestVecRandom(p->b[side], 1));
  PetscFunctionReturn(0);
}

/* Nodes of 1 to `most` rows in turn, each coupled to a few others. The pattern is not symmetric. */
static PetscErrorCode MakeNodes(PetscInt nodes, PetscInt most, Pair *p)
{
  const PetscInt offsets[] = {-17, -4, -1, 0, 1, 6, 23};
  PetscInt      *start, first, last;

  PetscFunctionBeginUser;
  PetscCall(PetscCalloc1(nodes + 1, &start));
  for (PetscInt k = 0; k < nodes; k++) start[k + 1] = start[k] + 1 + k % most;
  for (int side = OURS; side <= STOCK; side++) {
    PetscCall(Begin(side, start[nodes], p));
    PetscCall(MatGetOwnershipRange(p->A[side], &first, &last));
    for (PetscInt k = 0; k < nodes * 7; k++) {
      const PetscInt own = k / 7, other = own + offsets[k % 7];
      if (other < 0 || other >= nodes || (other != own && own % 40 == 0)) continue;
      for (PetscInt i = PetscMax(first, start[own]); i < PetscMin(last, start[own + 1]); i++)
        for (PetscInt j = start[other]; j < start[other + 1]; j++) {
          PetscScalar value = PetscSinReal((PetscReal)(3 * i + 7 * j)) + (i == j ? 6 * (PetscReal)most : 0);
#if defined(PETSC_USE_COMPLEX)
          value += PETSC_i * PetscCosReal((PetscReal)(5 * i + j)) / 2;
#endif
          PetscCall(MatSetValue(p->A[side], i, j, value, INSERT_VALUES));
        }
    }
    PetscCall(End(side, p));
  }
  PetscCall(PetscFree(start));
  PetscFunctionReturn(0);
}

/* Copies of a table by rows along the diagonal. NAN marks what is not stored. */
static PetscErrorCode MakeTable(PetscInt n, PetscInt copies, const double table[], Pair *p)
{
  PetscFunctionBeginUser;
  for (int side = OURS; side <= STOCK; side++) {
    PetscCall(Begin(side, n * copies, p));
    for (PetscInt i = 0; i < n * copies; i++)
      for (PetscInt j = 0; j < n; j++)
        if (!isnan(table[i % n * n + j]))
          PetscCall(MatSetValue(p->A[side], i, i / n * n + j, (PetscReal)table[i % n * n + j], INSERT_VALUES));
    PetscCall(End(side, p));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Destroy(Pair *p)
{
  PetscFunctionBeginUser;
  for (int side = OURS; side <= STOCK; side++) {
    PetscCall(MatDestroy(&p->A[side]));
    PetscCall(VecDestroy(&p->b[side]));
    PetscCall(VecDestroy(&p->x[side]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(const Pair *p, PetscReal omega, int flag, PetscReal shift, PetscInt its, PetscInt lits)
{
  char what[128];

  PetscFunctionBeginUser;
  for (int side = OURS; side <= STOCK; side++) {
    PetscCall(flag & SOR_ZERO_INITIAL_GUESS ? VecSet(p->x[side], NAN) : TestVecRandom(p->x[side], 2));
    PetscCall(MatSOR(p->A[side], p->b[side], omega, (MatSORType)flag, shift, its, lits, p->x[side]));
  }
  PetscCall(PetscSNPrintf(what, sizeof(what), "omega %g, flag %d, shift %g, its %d, lits %d", (double)omega, flag,
                          (double)shift, (int)its, (int)lits));
  PetscCall(TestVecClose(what, p->x[OURS], p->x[STOCK], ROUNDING));
  PetscFunctionReturn(0);
}

static PetscErrorCode EveryFlag(PetscInt most)
{
  const int       directions[] = {4, 8, 12, 1, 2, 3, 1 | 8};
  const PetscReal omegas[] = {1, 1, 1, 1.3, 0.7, 0.8}, shifts[] = {0, 0.5, -1, 0, 0.25, -0.5};
  Pair            p;

  PetscFunctionBeginUser;
  PetscCall(MakeNodes(200, most, &p));
  for (int k = 0; k < 6; k++) {
    for (int d = 0; d < (ranks > 1 ? 3 : 7); d++)
      for (int variant = 0; variant < 8; variant++) {
        PetscCall(Compare(&p, omegas[k], directions[d] | (variant & 1 ? SOR_ZERO_INITIAL_GUESS : 0), shifts[k],
                          variant & 2 ? 2 : 1, variant & 4 ? 3 : 1));
        if (eager) PetscCall(TestServed(PETSCKK_OP_SOR));
      }
    PetscCall(Compare(&p, omegas[k], SOR_APPLY_UPPER, shifts[k], 1, 1));
    /* In parallel, PETSc's Eisenstat needs inodes, and a sweep over them. */
    if (ranks == 1 || (most > 1 && !k)) PetscCall(Compare(&p, omegas[k], SOR_EISENSTAT, shifts[k], 2, 1));
    if (ranks == 1) PetscCall(Compare(&p, omegas[k], 0, shifts[k], 1, 1));
  }
  PetscCall(Destroy(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode Change(Mat A, int step)
{
  PetscInt first, last;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &first, &last));
  if (step == 1) PetscCall(MatScale(A, 0.5));
  if (step == 2) PetscCall(MatShift(A, 2));
  if (step == 3) PetscCall(MatSetValue(A, last - 1, first, 3, INSERT_VALUES));
  if (step == 3) PetscCall(TestAssemble(A));
  if (step == 4) PetscCall(MatZeroRows(A, 1, (PetscInt[]){first + 7}, 2, NULL, NULL));
  if (step == 5) PetscCall(MatSetOption(A, MAT_USE_INODES, PETSC_FALSE));
  if (step == 6) PetscCall(MatBindToCPU(A, PETSC_TRUE));
  PetscFunctionReturn(0);
}

/* With default settings the sweeps pass from PETSc's routine to ours and back. */
static PetscErrorCode Changes(PetscInt most)
{
  PetscKKBackend backend;
  Pair           p;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetBackend(&backend, NULL));
  PetscCall(MakeNodes(2500, most, &p));
  for (int step = 0; step < 7; step++) {
    for (int side = OURS; side <= STOCK; side++) PetscCall(Change(p.A[side], step));
    /* PETSc's own sweep goes wrong once the inodes have changed. */
    Mat fresh;
    PetscCall(PetscKKSetEnabled(PETSC_FALSE));
    PetscCall(MatDuplicate(p.A[STOCK], MAT_COPY_VALUES, &fresh));
    PetscCall(MatSetOption(fresh, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(MatDestroy(&p.A[STOCK]));
    p.A[STOCK] = fresh;
    for (int call = 0; call < (eager ? 1 : 30); call++) PetscCall(Compare(&p, 1, SOR_LOCAL_SYMMETRIC_SWEEP, 0, 1, 1));
    /* These rows form chains that a device leaves to the host. */
    if (eager || (most == 1 && backend != PETSCKK_BACKEND_CUDA)) PetscCall(TestServed(PETSCKK_OP_SOR));
  }
  PetscCall(Destroy(&p));
  PetscFunctionReturn(0);
}

/* The sweep goes over inodes whenever PETSc's does, as the option goes off and on and the contents are replaced. */
static PetscErrorCode InodeChoices(void)
{
  Pair p;

  PetscFunctionBeginUser;
  PetscCall(MakeNodes(200, 5, &p));
  for (int step = 0; step < 4; step++) {
    for (int side = OURS; side <= STOCK; side++) {
      Mat *A = &p.A[side];
      PetscCall(PetscKKSetEnabled((PetscBool)(side == OURS)));
      PetscCall(MatSetOption(*A, MAT_USE_INODES, (PetscBool)(step == 1)));
      if (step == 0) PetscCall(MatSetValue(*A, 0, 1, 1, ADD_VALUES));
      PetscCall(step == 3 ? MatTranspose(*A, MAT_INPLACE_MATRIX, A) : TestAssemble(*A));
    }
    PetscCall(Compare(&p, 1, SOR_LOCAL_SYMMETRIC_SWEEP, 0, 1, 1));
    if (eager) PetscCall(TestServed(PETSCKK_OP_SOR));
  }
  PetscCall(Destroy(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeSolver(Mat A, PCType type, KSP *ksp)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscFunctionReturn(0);
}

/* PCEISENSTAT also multiplies by the diagonal blocks, which must have the present values. */
static PetscErrorCode Solves(PCType type, PetscInt most)
{
  Pair p;
  KSP  ksp[2];

  PetscFunctionBeginUser;
  PetscCall(MakeNodes(200, most, &p));
  for (int side = OURS; side <= STOCK; side++) PetscCall(MakeSolver(p.A[side], type, &ksp[side]));
  for (int round = 0; round < 2; round++) {
    PetscInt iterations[2];
    for (int side = OURS; side <= STOCK; side++) {
      PetscCall(MatShift(p.A[side], -1));
      PetscCall(KSPSolve(ksp[side], p.b[side], p.x[side]));
      PetscCall(KSPGetIterationNumber(ksp[side], &iterations[side]));
    }
    Expect(iterations[OURS] == iterations[STOCK], "%s took %d iterations, not %d", type, (int)iterations[OURS],
           (int)iterations[STOCK]);
    PetscCall(TestVecClose(type, p.x[OURS], p.x[STOCK], ROUNDING));
    if (eager) PetscCall(TestServed(PETSCKK_OP_SOR));
  }
  for (int side = OURS; side <= STOCK; side++) PetscCall(KSPDestroy(&ksp[side]));
  PetscCall(Destroy(&p));
  PetscFunctionReturn(0);
}

/* The error, the flag and its row must be PETSc's. Then the middle entry is repaired, and all must be well. */
static PetscErrorCode Failure(const double table[9], PetscReal omega, PetscReal shift, PetscBool raise)
{
  PetscErrorCode code[2];
  MatFactorError flag[2];
  PetscInt       row[2];
  PetscReal      pivot;
  Pair           p;

  PetscFunctionBeginUser;
  PetscCall(MakeTable(3, 40, table, &p));
  for (int side = OURS; side <= STOCK; side++) {
    PetscCall(MatSetErrorIfFailure(p.A[side], raise));
    PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
    code[side] = MatSOR(p.A[side], p.b[side], omega, SOR_SYMMETRIC_SWEEP, shift, 1, 1, p.x[side]);
    PetscCall(PetscPopErrorHandler());
    PetscCall(MatFactorGetError(p.A[side], &flag[side]));
    PetscCall(MatFactorGetErrorZeroPivot(p.A[side], &pivot, &row[side]));
  }
  Expect(code[OURS] == code[STOCK] && flag[OURS] == flag[STOCK] && row[OURS] == row[STOCK],
         "error %d, flag %d and row %d, where PETSc has %d, %d and %d", (int)code[OURS], (int)flag[OURS],
         (int)row[OURS], (int)code[STOCK], (int)flag[STOCK], (int)row[STOCK]);
  for (int side = OURS; side <= STOCK; side++) {
    for (PetscInt i = 1; i < 120; i += 3) PetscCall(MatSetValue(p.A[side], i, i, 7, INSERT_VALUES));
    PetscCall(TestAssemble(p.A[side]));
  }
  PetscCall(Compare(&p, omega, SOR_SYMMETRIC_SWEEP, shift, 1, 1));
  if (eager) PetscCall(TestServed(PETSCKK_OP_SOR));
  PetscCall(MatFactorGetError(p.A[OURS], &flag[OURS]));
  Expect(flag[OURS] == MAT_FACTOR_NOERROR, "the flag outlasted the repair");
  PetscCall(Destroy(&p));
  PetscFunctionReturn(0);
}

/* The solver that failed on a singular block must work once that is repaired. */
static PetscErrorCode SolveAfterRepair(KSPType method)
{
  KSPConvergedReason reason;
  Pair               p;
  KSP                ksp;

  PetscFunctionBeginUser;
  PetscCall(MakeTable(3, 40, (double[]){1, 2, NAN, 2, 4, NAN, NAN, 1, 0}, &p));
  PetscCall(PetscKKSetEnabled(PETSC_TRUE));
  PetscCall(MakeSolver(p.A[OURS], PCSOR, &ksp));
  PetscCall(KSPSetType(ksp, method));
  PetscCall(KSPSolve(ksp, p.b[OURS], p.x[OURS]));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Expect(reason == KSP_DIVERGED_PC_FAILED, "a zero pivot gave %s", KSPConvergedReasons[reason]);
  PetscCall(MatShift(p.A[OURS], 3));
  PetscCall(KSPSolve(ksp, p.b[OURS], p.x[OURS]));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Expect(reason > 0, "%s gave %s after the repair", method, KSPConvergedReasons[reason]);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(Destroy(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode Failures(void)
{
  const double missing[] = {2, 1, NAN, 1, NAN, 1, NAN, 1, 2}, zero[] = {2, 1, NAN, 1, 0, 1, NAN, 1, 2};
  const double singular[] = {1, 2, NAN, 2, 4, NAN, NAN, 1, 2}, tiny[] = {2, NAN, NAN, 1, 1e-20, NAN, 1, 1, 2};
  PetscBool    pointwise;

  PetscFunctionBeginUser;
  PetscCall(Failure(missing, 1, 0, PETSC_FALSE));
  PetscCall(Failure(missing, 1, 1, PETSC_FALSE));
  PetscCall(Failure(zero, 1, 0, PETSC_FALSE));
  PetscCall(Failure(zero, 1, -1, PETSC_FALSE));
  PetscCall(Failure(zero, 1.2, 0, PETSC_FALSE));
  PetscCall(Failure(zero, 1, 1, PETSC_FALSE));
  PetscCall(Failure(tiny, 1, 0, PETSC_FALSE));
  PetscCall(Failure(singular, 1, 0, PETSC_FALSE));
  PetscCall(Failure(singular, 1, 0, PETSC_TRUE));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_no_inode", &pointwise));
  if (!pointwise) PetscCall(SolveAfterRepair(KSPGMRES));
  if (!pointwise) PetscCall(SolveAfterRepair(KSPCG));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-kk_pack_after", &eager));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-plain", &plain));
  for (PetscInt most = 1; most <= 5; most += 4) {
    PetscCall(EveryFlag(most));
    PetscCall(Changes(most));
    PetscCall(Solves(PCSOR, most));
    if (ranks == 1 || most > 1) PetscCall(Solves(PCEISENSTAT, most));
  }
  PetscCall(InodeChoices());
  if (ranks == 1) PetscCall(Failures());
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
