// test: 1 -kk_backend serial
// test: 1 -kk_threads 3 -kk_thread_threshold 0 -kk_pack_after 0
// test: 3 -kk_threads 1
/* kkgs2 and kkmcgs through their options, against PETSc's SOR and against their own definitions. */
#include "harness.h"

#define EXACT (1e4 * PETSC_MACHINE_EPSILON)
#define SOR   "-pc_type sor "
enum { N = 180 };

static PetscErrorCode MakePC(Mat A, const char options[], PC *pc)
{
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(TestKSPCreate(A, options, &ksp));
  PetscCall(KSPGetPC(ksp, pc));
  PetscCall(PetscObjectReference((PetscObject)*pc));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode Apply(Mat A, PC pc, PetscBool transpose, unsigned seed, Vec *b, Vec *x)
{
  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, x, b));
  PetscCall(TestVecRandom(*b, seed));
  PetscCall(VecSet(*x, PETSC_MAX_REAL));
  PetscCall(transpose ? PCApplyTranspose(pc, *b, *x) : PCApply(pc, *b, *x));
  PetscFunctionReturn(0);
}

/* The reference is made afresh, since PETSc 3.25 keeps the blocks of pbjacobi over a shift. */
static PetscErrorCode SameResult(const char *const options[2], Mat A, PC ours, PetscReal shift)
{
  Mat       stock;
  PC        theirs;
  Vec       v[4];
  PetscBool enabled;

  PetscFunctionBegin;
  PetscCall(Apply(A, ours, PETSC_FALSE, 1, &v[0], &v[1]));
  PetscCall(TestServed(PETSCKK_OP_GS2));
  PetscCall(PetscKKGetEnabled(&enabled));
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, N, N, 7, 70, PETSC_TRUE, 3, PETSC_FALSE, &stock));
  PetscCall(MatSetBlockSize(stock, 3));
  PetscCall(MatShift(stock, shift));
  PetscCall(MakePC(stock, options[1], &theirs));
  PetscCall(Apply(stock, theirs, PETSC_FALSE, 1, &v[2], &v[3]));
  PetscCall(PetscKKSetEnabled(enabled));
  PetscCall(TestVecClose(options[0], v[1], v[3], EXACT));
  for (int k = 0; k < 4; k++) PetscCall(VecDestroy(&v[k]));
  PetscCall(PCDestroy(&theirs));
  PetscCall(MatDestroy(&stock));
  PetscFunctionReturn(0);
}

/* Enough undamped inner sweeps are an exact solve. The matrix changes under a reused preconditioner. */
static PetscErrorCode MatchesSOR(PetscBool kkcsr)
{
  const char *const cases[][2] = {
      {"-pc_type kkgs2 -pc_kkgs2_inner_solve sptrsv", SOR},
      {"-pc_type kkgs2 -pc_kkgs2_inner_solve sptrsv -pc_kkgs2_omega 1.4 -pc_kkgs2_outer_sweeps 3",
       SOR "-pc_sor_omega 1.4 -pc_sor_its 3"},
      {"-pc_type kkgs2 -pc_kkgs2_inner_solve sptrsv -pc_kkgs2_direction backward", SOR "-pc_sor_local_backward"},
      {"-pc_type kkgs2 -pc_kkgs2_inner_sweeps 180 -pc_kkgs2_inner_damping 1 -pc_kkgs2_precision full -pc_kkgs2_omega "
       "0.8",
       SOR "-pc_sor_omega 0.8"},
      {"-pc_type kkgs2 -pc_kkgs2_inner_sweeps 180 -pc_kkgs2_precision full -pc_kkgs2_compact -pc_kkgs2_omega 1.2",
       SOR "-pc_sor_omega 1.2"},
      {"-pc_type kkgs2 -pc_kkgs2_inner_sweeps 180 -pc_kkgs2_precision full -pc_kkgs2_direction forward "
       "-pc_kkgs2_outer_sweeps 2",
       SOR "-pc_sor_local_forward -pc_sor_its 2"},
      {"-pc_type kkgs2 -pc_kkgs2_inner_sweeps 0 -pc_kkgs2_inner_damping 1 -pc_kkgs2_direction forward "
       "-pc_kkgs2_block_size 3 -pc_kkgs2_precision full",
       "-pc_type pbjacobi"}};

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    Mat A;
    PC  pc;
    PetscCall(TestMatRandom(PETSC_COMM_WORLD, N, N, 7, 70, PETSC_TRUE, 3, kkcsr, &A));
    PetscCall(MakePC(A, cases[k][0], &pc));
    for (int shifts = 0; shifts < 3; shifts++) {
      PetscCall(PCSetReusePreconditioner(pc, (PetscBool)(shifts == 2)));
      PetscCall(SameResult(cases[k], A, pc, (PetscReal)shifts));
      PetscCall(MatShift(A, 1));
    }
    PetscCall(PCDestroy(&pc));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode CheckTransposeAndBlock(const char what[], Mat A, PC pc)
{
  Vec         v[4], b, x;
  Mat         B, X;
  PetscScalar left, right;

  PetscFunctionBegin;
  PetscCall(Apply(A, pc, PETSC_FALSE, 1, &v[0], &v[1]));
  PetscCall(Apply(A, pc, PETSC_TRUE, 2, &v[2], &v[3]));
  PetscCall(VecTDot(v[1], v[2], &left));
  PetscCall(VecTDot(v[0], v[3], &right));
  Expect(PetscAbsScalar(left - right) < 1e-4, "%s: the transpose is off by %g", what,
         (double)PetscAbsScalar(left - right));

  PetscCall(MatCreateDense(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, N, 11, NULL, &B));
  PetscCall(MatSetRandom(B, NULL));
  PetscCall(MatDuplicate(B, MAT_COPY_VALUES, &X));
  PetscCall(PCMatApply(pc, B, X));
  for (PetscInt j = 0; j < 11; j += 5) {
    PetscCall(MatDenseGetColumnVecRead(B, j, &b));
    PetscCall(MatDenseGetColumnVecRead(X, j, &x));
    PetscCall(PCApply(pc, b, v[1]));
    PetscCall(TestVecClose(what, x, v[1], EXACT));
    PetscCall(MatDenseRestoreColumnVecRead(X, j, &x));
    PetscCall(MatDenseRestoreColumnVecRead(B, j, &b));
  }
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  for (int k = 0; k < 4; k++) PetscCall(VecDestroy(&v[k]));
  PetscFunctionReturn(0);
}

/* Richardson's iteration from a nonzero guess has the solution as its fixed point. */
static PetscErrorCode CheckRichardson(const char what[], Mat A, PC pc)
{
  KSP ksp;
  Vec solution, b, x;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &solution, &b));
  PetscCall(VecDuplicate(solution, &x));
  PetscCall(TestVecRandom(solution, 4));
  PetscCall(TestVecRandom(x, 5));
  PetscCall(MatMult(A, solution, b));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetPC(ksp, pc));
  PetscCall(KSPSetType(ksp, KSPRICHARDSON));
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
  PetscCall(KSPSetTolerances(ksp, EXACT / 100, PETSC_DEFAULT, PETSC_DEFAULT, 200));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(TestVecClose(what, x, solution, EXACT));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&solution));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Properties(void)
{
  const char *const cases[] = {
      "-pc_type kkgs2",
      "-pc_type kkgs2 -pc_kkgs2_direction forward -pc_kkgs2_outer_sweeps 2 -pc_kkgs2_l1",
      "-pc_type kkgs2 -pc_kkgs2_block_size 5 -pc_kkgs2_inner_sweeps 2",
      "-pc_type kkgs2 -pc_kkgs2_inner_solve sptrsv -pc_kkgs2_omega 1.1",
      "-pc_type kkmcgs",
      "-pc_type kkmcgs -pc_kkmcgs_direction backward -pc_kkmcgs_omega 1.1 -pc_kkmcgs_outer_sweeps 2 -pc_kkmcgs_l1"};
  Mat A;

  PetscFunctionBegin;
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, N, N, 7, 70, PETSC_TRUE, 6, PETSC_TRUE, &A));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PC pc;
    PetscCall(MakePC(A, cases[k], &pc));
    PetscCall(CheckTransposeAndBlock(cases[k], A, pc));
    PetscCall(PCReset(pc));
    PetscCall(PCSetOperators(pc, A, A));
    PetscCall(CheckRichardson(cases[k], A, pc));
    PetscCall(TestServed(PETSCKK_OP_GS2));
    PetscCall(PCDestroy(&pc));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* A small dense matrix, from which NAN leaves entries out. On three ranks, two rows leave one rank empty. */
static PetscErrorCode Small(PetscInt rows, PetscInt columns, const double entries[], Mat *A)
{
  PetscInt first, last;

  PetscFunctionBegin;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, columns, 3, NULL, 3, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &last));
  for (PetscInt p = first * columns; p < last * columns; p++)
    if (!isnan(entries[p])) PetscCall(MatSetValue(*A, p / columns, p % columns, (PetscReal)entries[p], INSERT_VALUES));
  PetscCall(TestAssemble(*A));
  PetscFunctionReturn(0);
}

static PetscErrorCode L1Diagonal(void)
{
  PetscMPIInt ranks;
  PetscScalar sum;
  Mat         A;
  PC          pc;
  Vec         b, x;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCall(Small(2, 2, (const double[]){2, -2, -2, 6}, &A));
  PetscCall(MakePC(A, "-pc_type kkgs2 -pc_kkgs2_l1 -pc_kkgs2_direction forward", &pc));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 6));
  PetscCall(PCApply(pc, b, x));
  PetscCall(VecSum(x, &sum));
  Expect(PetscAbsScalar(sum - (ranks == 1 ? 3 + 2 : 2 + 1)) < EXACT, "the sum is %g", (double)PetscRealPart(sum));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Refused(Mat A, const char options[], PetscErrorCode code, const char cause[])
{
  PC pc;

  PetscFunctionBegin;
  PetscCall(MakePC(A, options, &pc));
  PetscCall(PCSetErrorIfFailure(pc, PETSC_TRUE));
  ExpectMessage(PCSetUp(pc), code, cause);
  PetscCall(PCDestroy(&pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode ZeroDiagonal(const char options[])
{
  KSPConvergedReason reason;
  Mat                A;
  KSP                ksp;
  PC                 pc;
  Vec                b, x;

  PetscFunctionBegin;
  PetscCall(Small(3, 3, (const double[]){2, 1, NAN, 1, 0, 1, NAN, 1, 2}, &A));
  PetscCall(Refused(A, options, PETSC_ERR_MAT_LU_ZRPVT, "Zero diagonal on row 1"));
  PetscCall(MakePC(A, options, &pc));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetPC(ksp, pc));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  for (int repaired = 0; repaired < 2; repaired++) {
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    Expect(repaired ? reason > 0 : reason == KSP_DIVERGED_PC_FAILED, "%s: reason %d", options, (int)reason);
    PetscCall(MatShift(A, 3));
  }
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode BadInput(void)
{
  Mat A, B;

  PetscFunctionBegin;
  PetscCall(Small(3, 3, (const double[]){2, 1, NAN, 1, 2, 1, NAN, 1, NAN}, &A));
  PetscCall(Refused(A, "-pc_type kkgs2", PETSC_ERR_ARG_WRONGSTATE, "missing diagonal entry 2"));
  PetscCall(Refused(A, "-pc_type kkmcgs", PETSC_ERR_ARG_WRONGSTATE, "missing diagonal entry 2"));
  PetscCall(Refused(A, "-pc_type kkgs2 -pc_kkgs2_block_size 2", PETSC_ERR_ARG_WRONG, "block size 2"));
  PetscCall(MatConvert(A, MATDENSE, MAT_INITIAL_MATRIX, &B));
  PetscCall(Refused(B, "-pc_type kkgs2", PETSC_ERR_SUP, "dense"));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&A));
  PetscCall(Small(2, 3, (const double[]){2, NAN, 1, NAN, 2, 1}, &A));
  PetscCall(Refused(A, "-pc_type kkgs2", PETSC_ERR_ARG_SIZ, "square"));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Settings(void)
{
  PetscInt          inner, outer, block, colours;
  PetscReal         omega, damping;
  PetscKKDirection  direction;
  PetscKKPrecision  precision;
  PCKKGS2InnerSolve solve;
  PetscBool         l1;
  PC                pc;
  Mat               A;

  PetscFunctionBegin;
  PetscCall(Small(2, 2, (const double[]){2, -1, -1, 2}, &A));
  PetscCall(MakePC(A,
                   "-pc_type kkgs2 -pc_kkgs2_inner_sweeps 2 -pc_kkgs2_outer_sweeps 3 -pc_kkgs2_omega 1.5 "
                   "-pc_kkgs2_inner_damping 0.5 -pc_kkgs2_direction backward -pc_kkgs2_precision single "
                   "-pc_kkgs2_inner_solve sptrsv -pc_kkgs2_block_size decide -pc_kkgs2_l1",
                   &pc));
  PetscCall(PCKKGS2GetInnerSweeps(pc, &inner));
  PetscCall(PCKKGS2GetOuterSweeps(pc, &outer));
  PetscCall(PCKKGS2GetOmega(pc, &omega));
  PetscCall(PCKKGS2GetInnerDamping(pc, &damping));
  PetscCall(PCKKGS2GetDirection(pc, &direction));
  PetscCall(PCKKGS2GetPrecision(pc, &precision));
  PetscCall(PCKKGS2GetInnerSolve(pc, &solve));
  PetscCall(PCKKGS2GetBlockSize(pc, &block));
  PetscCall(PCKKGS2GetL1(pc, &l1));
  Expect(inner == 2 && outer == 3 && omega == 1.5 && damping == 0.5 && direction == PETSCKK_BACKWARD &&
             precision == PETSCKK_PRECISION_SINGLE && solve == PC_KKGS2_INNER_SPTRSV && block == PETSC_DECIDE && l1,
         "a getter differs from its option");

  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscBool refused = PCKKGS2SetOmega(pc, 2) && PCKKGS2SetInnerSweeps(pc, -1) && PCKKGS2SetOuterSweeps(pc, 0) &&
                            PCKKGS2SetInnerDamping(pc, 0) && PCKKGS2SetBlockSize(pc, 65) &&
                            PCKKMCGSGetColourCount(pc, &colours);
  PetscCall(PetscPopErrorHandler());
  Expect(refused, "a bad value was accepted");

  PetscCall(PCSetType(pc, PCKKMCGS));
  PetscCall(PCKKGS2SetOmega(pc, 0.5));
  PetscCall(PCKKMCGSGetOmega(pc, &omega));
  PetscCall(PCSetUp(pc));
  PetscCall(PCKKMCGSGetColourCount(pc, &colours));
  PetscCall(MatGetLocalSize(A, &block, NULL));
  Expect(omega == 1 && colours == block, "omega %g and %" PetscInt_FMT " colours", (double)omega, colours);
  PetscCall(PCDestroy(&pc));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscFunctionBegin;
  PetscCall(MatchesSOR(PETSC_FALSE));
  PetscCall(MatchesSOR(PETSC_TRUE));
  PetscCall(Properties());
  PetscCall(L1Diagonal());
  PetscCall(ZeroDiagonal("-pc_type kkgs2"));
  PetscCall(ZeroDiagonal("-pc_type kkgs2 -pc_kkgs2_inner_solve sptrsv"));
  PetscCall(ZeroDiagonal("-pc_type kkmcgs"));
  PetscCall(BadInput());
  PetscCall(Settings());
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
