// test: 1
// test: 1 -kk_threads 3 -kk_thread_threshold 0 -kk_check
// test: 3
/* kkilu, kkicc and the solver type kk against PETSc's own ILU and ICC. */
#include "harness.h"
#include <kk/config.h>

#define ROUNDING (10000 * PETSC_MACHINE_EPSILON)

static PetscMPIInt Ranks;

/* Index 0 is PETSc's, and 1 is ours. */
typedef struct {
  Mat A[2];
  Vec b[2], x[2];
  KSP ksp[2];
  PC  pc[2];
} Pair;

static PetscErrorCode PairCreate(PetscInt n, PetscBool dominant, Pair *p)
{
  PetscFunctionBeginUser;
  *p = (Pair){0};
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscKKSetEnabled((PetscBool)k));
    PetscCall(TestMatRandom(PETSC_COMM_WORLD, n, n, 6, 20, PETSC_TRUE, 7, (PetscBool)k, &p->A[k]));
    if (!dominant) PetscCall(MatShift(p->A[k], -9));
    PetscCall(MatCreateVecs(p->A[k], &p->x[k], &p->b[k]));
    PetscCall(TestVecRandom(p->b[k], 3));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode PairSolvers(Pair *p, const char theirs[], const char ours[])
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscKKSetEnabled((PetscBool)k));
    PetscCall(KSPDestroy(&p->ksp[k]));
    PetscCall(TestKSPCreate(p->A[k], k ? ours : theirs, &p->ksp[k]));
    PetscCall(KSPGetPC(p->ksp[k], &p->pc[k]));
    PetscCall(KSPSetUp(p->ksp[k]));
    PetscCall(KSPSetUpOnBlocks(p->ksp[k]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode PairDestroy(Pair *p)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPDestroy(&p->ksp[k]));
    PetscCall(VecDestroy(&p->b[k]));
    PetscCall(VecDestroy(&p->x[k]));
    PetscCall(MatDestroy(&p->A[k]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Agree(Pair *p, PetscErrorCode (*apply)(PC, Vec, Vec), const char what[], PetscReal tolerance)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscKKSetEnabled((PetscBool)k));
    PetscCall(PCSetUp(p->pc[k]));
    PetscCall(PCSetUpOnBlocks(p->pc[k]));
    PetscCall(apply(p->pc[k], p->b[k], p->x[k]));
  }
  PetscCall(TestVecClose(what, p->x[1], p->x[0], tolerance));
  PetscCall(TestServed(PETSCKK_OP_SOLVE));
  PetscFunctionReturn(0);
}

static PetscErrorCode ApplyInBlock(PC pc, Vec b, Vec x)
{
  Mat B[2];

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) PetscCall(TestBlockCreate(b, 3, &B[k]));
  PetscCall(PCMatApply(pc, B[0], B[1]));
  PetscCall(MatGetColumnVector(B[1], x, 2));
  for (int k = 0; k < 2; k++) PetscCall(MatDestroy(&B[k]));
  PetscFunctionReturn(0);
}

/* PETSc's ILU has no halves, so ours are compared with its whole. */
static PetscErrorCode ApplyByHalves(PC pc, Vec b, Vec x)
{
  PetscBool ours;
  Vec       y;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetEnabled(&ours));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(ours ? PCApplySymmetricLeft(pc, b, y) : PCApply(pc, b, x));
  if (ours) PetscCall(PCApplySymmetricRight(pc, y, x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectAnalyses(PetscInt64 more)
{
  static PetscInt64 before;
  PetscInt64        count;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_ANALYSE, &count));
  Expect(more < 0 || count - before == more, "%d analyses in place of %d", (int)(count - before), (int)more);
  before = count;
  PetscFunctionReturn(0);
}

static PetscErrorCode Life(PetscInt n, const char type[], PetscBool own_name, int levels, const char ordering[])
{
  Pair p;
  char theirs[256], ours[256];

  PetscFunctionBeginUser;
  PetscCall(
      PetscSNPrintf(theirs, sizeof(theirs),
                    "-pc_type bjacobi -sub_pc_type %s -sub_pc_factor_levels %d -sub_pc_factor_mat_ordering_type %s",
                    type, levels, ordering));
  PetscCall(PetscSNPrintf(ours, sizeof(ours),
                          "-pc_type kk%s -pc_kk%s_levels %d -pc_kk%s_precision full -pc_factor_mat_ordering_type %s",
                          type, type, levels, type, ordering));
  PetscCall(PairCreate(n, PETSC_TRUE, &p));
  PetscCall(PairSolvers(&p, theirs, own_name ? ours : theirs));
  PetscCall(ExpectAnalyses(-1));
  for (int round = 0; round < 3; round++) {
    for (int k = 0; k < 2 && round == 1; k++) PetscCall(MatShift(p.A[k], 2));
    for (int k = 0; k < 2 && round == 2; k++) {
      PetscInt first, last;
      PetscCall(MatGetOwnershipRange(p.A[k], &first, &last));
      if (last > first) PetscCall(MatSetValue(p.A[k], first, last - 1, 1, ADD_VALUES));
      PetscCall(TestAssemble(p.A[k]));
    }
    PetscCall(Agree(&p, PCApply, ours, ROUNDING));
    PetscCall(Agree(&p, PCApplyTranspose, "the transpose", ROUNDING));
    if (own_name) PetscCall(Agree(&p, ApplyInBlock, "a block", ROUNDING));
    if (own_name && !(KK_COMPLEX && type[1] == 'c')) PetscCall(Agree(&p, ApplyByHalves, "the halves", ROUNDING));
    if (n > 1) PetscCall(ExpectAnalyses(round == 2));
  }
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode TestLives(void)
{
  static const char *const orderings[] = {"natural", "rcm", "nd", MATORDERINGKKMULTICOLOR, "qmd"};

  PetscFunctionBeginUser;
  for (int c = 0; c < 20; c++)
    PetscCall(Life(200, c % 2 ? "icc" : "ilu", (PetscBool)(c % 4 < 2), c < 4 ? 0 : c % 3, orderings[c / 4]));
  PetscCall(Life(1, "ilu", PETSC_TRUE, 1, "natural"));
  PetscFunctionReturn(0);
}

/* Both sides must arrive at the same shift. A tolerance this large makes many pivots bad. */
static PetscErrorCode TestShifts(void)
{
  static const char *const shifts[] = {"nonzero", "positive_definite", "inblocks"};
  Pair                     p;
  char                     options[256];

  PetscFunctionBeginUser;
  PetscCall(PairCreate(60, PETSC_FALSE, &p));
  for (int c = 0; c < 6; c++) {
    PetscCall(PetscSNPrintf(options, sizeof(options),
                            "-pc_type bjacobi -sub_pc_type %s -sub_pc_factor_shift_type %s "
                            "-sub_pc_factor_shift_amount 1.5 -sub_pc_factor_zeropivot 0.4",
                            c % 2 ? "icc" : "ilu", shifts[c / 2]));
    PetscCall(PairSolvers(&p, options, options));
    PetscCall(Agree(&p, PCApply, options, 100 * ROUNDING));
  }
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

#define MULTIGRID                                                                                                      \
  "-pc_type gamg -pc_gamg_agg_nsmooths 0 -pc_gamg_coarse_eq_limit 20 -mg_levels_ksp_type richardson "                  \
  "-mg_levels_pc_type "

static PetscErrorCode TestNesting(void)
{
  static const char *const cases[][2] = {
      {"-pc_type asm -sub_pc_type ilu", "-pc_type asm -sub_pc_type kkilu"},
      {"-pc_type bjacobi -pc_bjacobi_local_blocks 2", "-pc_type bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_type kkilu"},
      {"-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_pc_type bjacobi",
       "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_pc_type kkilu"},
      {MULTIGRID "bjacobi", MULTIGRID "kkilu"}};
  Pair p;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(120, PETSC_TRUE, &p));
  for (int c = 0; c < 4; c++) {
    PetscCall(PairSolvers(&p, cases[c][0], cases[c][1]));
    PetscCall(Agree(&p, PCApply, cases[c][1], PetscMax(ROUNDING, (PetscReal)1e-5)));
  }
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

/* A kkcsr matrix from a dense table by rows, in which 9 marks what is not stored. The last rank has all of it. */
static PetscErrorCode Table(PetscInt n, const int table[], Mat *A)
{
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  const PetscInt own = rank == Ranks - 1 ? n : 0;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, own, own, n, n));
  PetscCall(MatSetType(*A, MATKKCSR));
  PetscCall(MatSetUp(*A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (PetscInt p = 0; p < own * n; p++)
    if (table[p] != 9) PetscCall(MatSetValue(*A, p / n, p % n, (PetscReal)table[p], INSERT_VALUES));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSolve(KSP ksp, Mat A, PetscErrorCode want, PetscBool fails)
{
  KSPConvergedReason reason;
  PCFailedReason     why;
  PetscReal          size;
  Vec                b, x;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(TestVecRandom(b, 1));
  if (want) PetscCall(KSPSetType(ksp, KSPPREONLY)); /* GMRES leaks if it is set up again after an error */
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode code = want ? KSPSetUp(ksp) : KSPSolve(ksp, b, x);
  PetscCall(PetscPopErrorHandler());
  Expect(code == want, "error %d in place of %d", (int)code, (int)want);
  if (!want) {
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCGetFailedReason(pc, &why));
    PetscCall(VecNorm(x, NORM_1, &size));
    Expect(fails ? reason == KSP_DIVERGED_PC_FAILED && why == PC_FACTOR_NUMERIC_ZEROPIVOT : reason > 0 && !why,
           "the reasons are %d and %d", (int)reason, (int)why);
    Expect(!fails == !PetscIsInfOrNanReal(size), "the solution has size %g", (double)size);
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Repair(Mat A, PetscInt row)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetValue(A, row, row, 5, INSERT_VALUES));
  PetscCall(TestAssemble(A));
  PetscFunctionReturn(0);
}

static PetscErrorCode TestFailure(const char options[])
{
  Mat       A, F;
  KSP       ksp;
  PC        pc;
  PetscInt  row, rows;
  PetscReal pivot;

  PetscFunctionBeginUser;
  for (int raise = 0; raise < (Ranks == 1 ? 2 : 1); raise++) {
    PetscCall(Table(2, (const int[]){1, 1, 1, 1}, &A));
    PetscCall(TestKSPCreate(A, options, &ksp));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(KSPSetErrorIfNotConverged(ksp, (PetscBool)raise));
    PetscCall(ExpectSolve(ksp, A, raise ? PETSC_ERR_MAT_LU_ZRPVT : 0, PETSC_TRUE));
    PetscCall(PCFactorGetMatrix(pc, &F));
    PetscCall(MatGetLocalSize(A, &rows, NULL));
    PetscCall(MatFactorGetErrorZeroPivot(F, &pivot, &row));
    Expect(!rows || (row == 1 && pivot == 0), "pivot %g in row %d", (double)pivot, (int)row);
    PetscCall(Repair(A, 1));
    PetscCall(ExpectSolve(ksp, A, 0, PETSC_FALSE));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(0);
}

/* Zeros on the diagonal are swapped away. The factors are complete, and so solve the system. */
static PetscErrorCode TestSwaps(const char type[])
{
  static const int         tables[][9] = {{0, 2, 1, 1, 3, 1, 2, 1, 4}, {0, 0, 2, 0, 3, 1, 1, 1, 0}};
  static const char *const orderings[] = {"natural", "rcm"};

  PetscFunctionBeginUser;
  for (int c = 0; c < 4; c++) {
    char options[128];
    Mat  A;
    KSP  ksp;
    Vec  b, x, want;
    PetscCall(PetscSNPrintf(
        options, sizeof(options),
        "-ksp_type preonly -pc_type %s -pc_factor_nonzeros_along_diagonal -pc_factor_mat_ordering_type %s", type,
        orderings[c % 2]));
    PetscCall(Table(3, tables[c / 2], &A));
    PetscCall(TestKSPCreate(A, options, &ksp));
    PetscCall(MatCreateVecs(A, &x, &b));
    PetscCall(VecDuplicate(x, &want));
    PetscCall(TestVecRandom(want, 1));
    PetscCall(MatMult(A, want, b));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(TestVecClose(options, x, want, ROUNDING));
    PetscCall(TestServed(PETSCKK_OP_SOLVE));
    PetscCall(VecDestroy(&want));
    PetscCall(VecDestroy(&b));
    PetscCall(VecDestroy(&x));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TestMissingDiagonal(const char options[])
{
  Mat A;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(Table(3, (const int[]){9, 1, 9, 1, 2, 1, 9, 1, 2}, &A));
  PetscCall(TestKSPCreate(A, options, &ksp));
  PetscCall(ExpectSolve(ksp, A, PETSC_ERR_ARG_WRONGSTATE, PETSC_TRUE));
  PetscCall(Repair(A, 0));
  PetscCall(ExpectSolve(ksp, A, 0, PETSC_FALSE));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode ExpectSolverType(PC pc, PetscBool ours)
{
  MatSolverType type;
  Mat           F;

  PetscFunctionBeginUser;
  PetscCall(PCSetUp(pc));
  PetscCall(PCFactorGetMatrix(pc, &F));
  PetscCall(MatFactorGetSolverType(F, &type));
  Expect(!strcmp(type, MATSOLVERKK) == !!ours, "the solver type is %s", type);
  PetscFunctionReturn(0);
}

static PetscErrorCode TestChoice(void)
{
  Pair p;
  Mat  blocked;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(40, PETSC_TRUE, &p));
  PetscCall(PairSolvers(&p, "-pc_factor_mat_solver_type kk", "-pc_factor_mat_solver_type petsc"));
  for (int k = 0; k < 2; k++) PetscCall(ExpectSolverType(p.pc[k], (PetscBool)!k));
  PetscCall(PairSolvers(&p, "", ""));
  for (int k = 0; k < 2; k++) PetscCall(ExpectSolverType(p.pc[k], (PetscBool)k));
  PetscCall(PCFactorSetMatSolverType(p.pc[1], MATSOLVERPETSC));
  PetscCall(ExpectSolverType(p.pc[1], PETSC_FALSE));
  PetscCall(PairSolvers(&p, "", ""));
  PetscCall(MatConvert(p.A[0], MATSEQBAIJ, MAT_INITIAL_MATRIX, &blocked));
  PetscCall(PCSetOperators(p.pc[1], blocked, blocked));
  PetscCall(ExpectSolverType(p.pc[1], PETSC_FALSE));
  PetscCall(MatDestroy(&blocked));
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode TestPivots(void)
{
  Pair     p;
  Mat      F;
  PetscInt inertia[2][3];

  PetscFunctionBeginUser;
  PetscCall(PairCreate(40, PETSC_FALSE, &p));
  PetscCall(PairSolvers(&p, "-pc_type ilu", "-pc_type ilu"));
  for (int k = 0; k < 2; k++) {
    PetscCall(PCFactorGetMatrix(p.pc[k], &F));
    PetscCall(MatGetDiagonal(F, p.x[k]));
  }
  PetscCall(TestVecClose("the pivots", p.x[1], p.x[0], 100 * ROUNDING));
  PetscCall(PairSolvers(&p, "-pc_type icc -pc_factor_shift_type none", "-pc_type icc -pc_factor_shift_type none"));
  for (int k = 0; k < 2 && !KK_COMPLEX; k++) {
    PetscCall(PCFactorGetMatrix(p.pc[k], &F));
    PetscCall(MatGetInertia(F, &inertia[k][0], &inertia[k][1], &inertia[k][2]));
  }
  Expect(KK_COMPLEX || (inertia[0][0] > 0 && !memcmp(inertia[0], inertia[1], sizeof(*inertia))), "the inertia differs");
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

/* On a Hermitian matrix, which PETSc's ICC refuses, ICC and ILU are the same. */
static PetscErrorCode TestHermitian(void)
{
  Pair p;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(60, PETSC_TRUE, &p));
  for (int k = 0; k < 2; k++) {
    Mat turned;
    PetscCall(PetscKKSetEnabled((PetscBool)k));
    PetscCall(MatHermitianTranspose(p.A[k], MAT_INITIAL_MATRIX, &turned));
    PetscCall(MatAXPY(p.A[k], 1, turned, DIFFERENT_NONZERO_PATTERN));
    PetscCall(MatSetOption(p.A[k], MAT_HERMITIAN, PETSC_TRUE));
    PetscCall(MatDestroy(&turned));
  }
  PetscCall(PairSolvers(&p, "-pc_type bjacobi", "-pc_type kkicc -pc_kkicc_precision full"));
  PetscCall(Agree(&p, PCApply, "Hermitian ICC", ROUNDING));
  PetscCall(Agree(&p, PCApplyTranspose, "its transpose", ROUNDING));
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

/* Each variant, pushed to its limit, is a plain factorization. */
static PetscErrorCode TestVariants(void)
{
  const PetscReal  narrow = PetscMax(ROUNDING, (PetscReal)1e-5);
  Pair             p;
  PetscKKPrecision precision;
  PCKKFactorFill   fill;
  PetscReal        tolerance;
  PetscInt         sweeps, limit;
  PetscBool        reuse;

  PetscFunctionBeginUser;
  PetscCall(PairCreate(90, PETSC_TRUE, &p));
  PetscCall(PairSolvers(&p, "-pc_type bjacobi", "-pc_type kkilu -pc_kkilu_sweeps 90 -pc_kkilu_precision single"));
  PetscCall(PCKKFactorGetSweeps(p.pc[1], &sweeps));
  PetscCall(PCKKFactorGetPrecision(p.pc[1], &precision));
  Expect(sweeps == 90 && precision == PETSCKK_PRECISION_SINGLE, "the options were not read");
  PetscCall(Agree(&p, PCApply, "sweeps", narrow));
  PetscCall(PCKKFactorSetPrecision(p.pc[1], PETSCKK_PRECISION_FULL));
  PetscCall(Agree(&p, PCApply, "a new precision", ROUNDING));

  PetscCall(PairSolvers(&p, "-pc_type bjacobi -sub_pc_type lu",
                        "-pc_type kkilu -pc_kkilu_drop_tolerance 0 -pc_kkilu_fill_limit 90"));
  PetscCall(PCKKFactorGetThreshold(p.pc[1], &tolerance, &limit));
  PetscCall(PCKKFactorGetFill(p.pc[1], &fill));
  PetscCall(PCKKFactorGetReuseFill(p.pc[1], &reuse));
  Expect(tolerance == 0 && limit == 90 && fill == PC_KKFACTOR_FILL_THRESHOLD && !reuse, "the options were not read");
  for (int keep = 0; keep < 2; keep++) {
    PetscCall(PCKKFactorSetReuseFill(p.pc[1], (PetscBool)keep));
    PetscCall(Agree(&p, PCApply, "no threshold", ROUNDING));
    PetscCall(ExpectAnalyses(-1));
    for (int k = 0; k < 2; k++) PetscCall(MatShift(p.A[k], 1));
    PetscCall(Agree(&p, PCApply, "new values", ROUNDING));
    PetscCall(ExpectAnalyses(!keep));
  }
  PetscCall(PCView(p.pc[1], PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(PairDestroy(&p));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &Ranks));
  PetscCall(TestLives());
  PetscCall(TestShifts());
  PetscCall(TestNesting());
  PetscCall(TestVariants());
  PetscCall(TestHermitian());
  PetscCall(TestFailure("-pc_type kkilu"));
  PetscCall(TestFailure("-pc_type kkicc -pc_factor_shift_type none -pc_kkicc_fill diagonal"));
  PetscCall(TestSwaps(PCKKILU));
  if (Ranks > 1) PetscFunctionReturn(0);
  PetscCall(TestSwaps(PCILU));
  PetscCall(TestFailure("-pc_type ilu"));
  PetscCall(TestMissingDiagonal("-pc_type kkilu"));
  PetscCall(TestChoice());
  PetscCall(TestPivots());
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
