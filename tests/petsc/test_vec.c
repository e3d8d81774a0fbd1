/* Vector operations with the switch on against PETSc's own, and the ways in which a vector comes to have them. */
// test: 1 -kk_backend serial
// test: 1
// test: 1 -kk_check
// test: 2 -kk_threads 2
#include "harness.h"
#include <petsc/private/kspimpl.h>

enum { N = 20011, COUNT = 35, RESULTS = COUNT + 1 };

/* One operation, with coefficients a and b. It updates v[0], or leaves numbers in r. */
static PetscErrorCode Operate(int operation, Vec v[], PetscScalar a, PetscScalar b, PetscScalar r[], PetscBool *last)
{
  PetscScalar alpha[COUNT];
  PetscReal   real[2] = {0, 0};

  PetscFunctionBeginUser;
  for (int j = 0; j < COUNT; j++) alpha[j] = j % 3 ? a / (PetscReal)j : b;
  switch (operation) {
    // clang-format off
  case 0:  PetscCall(VecSet(v[0], a)); break;
  case 1:  PetscCall(VecCopy(v[1], v[0])); break;
  case 2:  PetscCall(VecScale(v[0], a)); break;
  case 3:  PetscCall(VecAXPY(v[0], a, v[1])); break;
  case 4:  PetscCall(VecAYPX(v[0], a, v[1])); break;
  case 5:  PetscCall(VecAXPBY(v[0], a, b, v[1])); break;
  case 6:  PetscCall(VecWAXPY(v[0], a, v[1], v[2])); break;
  case 7:  PetscCall(VecAXPBYPCZ(v[0], a, 2, b, v[1], v[2])); break;
  case 8:  PetscCall(VecMAXPY(v[0], COUNT, alpha, v + 1)); break;
  case 9:  PetscCall(VecPointwiseMult(v[0], v[a == 0.0], v[b == 0.0 ? 0 : 2])); break;
  case 10: PetscCall(VecScale(v[2], a)); PetscCall(VecPointwiseDivide(v[0], v[b == 0.0], v[2])); break;
  case 11: PetscCall(VecDot(v[0], v[1], r)); break;
  case 12: PetscCall(VecTDot(v[0], v[1], r)); break;
  case 13: PetscCall(VecMDot(v[0], COUNT, v, r)); break;
  case 14: PetscCall(VecMTDot(v[0], COUNT, v, r)); break;
  case 15: PetscCall(VecDotNorm2(v[0], v[1], r, real)); break;
  case 16: PetscCall(VecNorm(v[0], NORM_2, real)); break;
  case 17: PetscCall(VecNorm(v[0], NORM_1_AND_2, real)); break;
  case 18: PetscCall(VecNorm(v[0], NORM_INFINITY, real)); break;
    // clang-format on
  default:
    PetscCall(VecDotBegin(v[0], v[1], r));
    PetscCall(VecTDotBegin(v[0], v[1], r + 1));
    PetscCall(VecMDotBegin(v[0], 3, v, r + 2));
    PetscCall(VecMTDotBegin(v[0], 3, v, r + 5));
    PetscCall(VecNormBegin(v[0], NORM_2, real));
    PetscCall(VecNormBegin(v[0], NORM_1, real + 1));
    PetscCall(VecDotEnd(v[0], v[1], r));
    PetscCall(VecTDotEnd(v[0], v[1], r + 1));
    PetscCall(VecMDotEnd(v[0], 3, v, r + 2));
    PetscCall(VecMTDotEnd(v[0], 3, v, r + 5));
    PetscCall(VecNormEnd(v[0], NORM_2, real));
    PetscCall(VecNormEnd(v[0], NORM_1, real + 1));
    *last = PETSC_TRUE;
  }
  r[COUNT] = real[0] + 2 * real[1];
  PetscFunctionReturn(0);
}

static PetscErrorCode Served(PetscInt64 *since)
{
  static PetscInt64 seen;
  PetscInt64        count;

  PetscFunctionBeginUser;
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_VECTOR, &count));
  *since = count - seen;
  seen   = count;
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(Vec *v[2], int operation, PetscScalar a, PetscScalar b, PetscBool *last)
{
  PetscScalar results[2][RESULTS] = {{0}};
  PetscInt64  served[2];
  PetscBool   device;

  PetscFunctionBeginUser;
  for (int ours = 0; ours < 2; ours++) {
    for (unsigned j = 0; j < 3; j++) PetscCall(TestVecRandom(v[ours][j], j));
    PetscCall(Served(&served[ours]));
    PetscCall(Operate(operation, v[ours], a, b, results[ours], last));
    PetscCall(Served(&served[ours]));
  }
  PetscCall(PetscObjectTypeCompareAny((PetscObject)v[1][0], &device, VECSEQCUDA, VECMPICUDA, ""));
  Expect(!served[0], "the reference ran on our kernels");
  Expect(served[1] || a == 0.0 || a == 1.0 || (device && operation < 2) || operation == 17 || operation == 18,
         "operation %d was not ours", operation);
  PetscCall(TestVecClose("an update", v[1][0], v[0][0], 100 * PETSC_MACHINE_EPSILON));
  for (int j = 0; j < RESULTS; j++)
    Expect(PetscAbsScalar(results[0][j] - results[1][j]) <=
               (10 * N + 500 * PetscAbsScalar(results[0][j])) * PETSC_MACHINE_EPSILON,
           "result %d of operation %d differs", j, operation);
  PetscFunctionReturn(0);
}

/* On a device PETSc scales its 2-norm, so a norm whose square is out of range still comes out. */
static PetscErrorCode KeepsRange(Vec x)
{
  PetscReal norm, scaled;
  PetscBool device;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)x, VECSEQCUDA, &device));
  for (int k = 0; k < 2 && device; k++) {
    const PetscReal factor = PetscPowReal(PETSC_MAX_REAL, k ? 0.6 : -0.6);
    PetscCall(TestVecRandom(x, 1));
    PetscCall(VecNorm(x, NORM_2, &norm));
    PetscCall(VecScale(x, factor));
    PetscCall(PetscObjectStateIncrease((PetscObject)x)); /* forgets the cached norm */
    PetscCall(VecNorm(x, NORM_2, &scaled));
    Expect(PetscAbsReal(scaled / factor - norm) < PETSC_SMALL * norm, "the norm is %g", (double)scaled);
  }
  PetscFunctionReturn(0);
}

/* With lopsided set, one rank has every entry. */
static PetscErrorCode MatchesPetsc(PetscBool lopsided)
{
  const PetscScalar coefficients[] = {0, 1, PetscSqrtScalar((PetscScalar)(PetscDefined(USE_COMPLEX) ? -0.3 : 0.3)) - 1};
  Vec               first, *v[2];
  PetscMPIInt       rank;
  PetscBool         last = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  for (int ours = 0; ours < 2; ours++) {
    PetscCall(PetscKKSetEnabled((PetscBool)ours));
    PetscCall(VecCreate(PETSC_COMM_WORLD, &first));
    PetscCall(VecSetSizes(first, lopsided ? N * (rank == 0) : PETSC_DECIDE, N));
    PetscCall(VecSetFromOptions(first));
    PetscCall(VecDuplicateVecs(first, COUNT + 1, &v[ours]));
    PetscCall(VecDestroy(&first));
    for (unsigned j = 0; j <= COUNT; j++) PetscCall(TestVecRandom(v[ours][j], j));
  }
  for (int operation = 0; !last; operation++)
    for (int k = 0; k < 9; k++) PetscCall(Compare(v, operation, coefficients[k % 3], coefficients[k / 3], &last));
  PetscCall(KeepsRange(v[1][0]));
  for (int ours = 0; ours < 2; ours++) PetscCall(VecDestroyVecs(COUNT + 1, &v[ours]));
  PetscFunctionReturn(0);
}

/* Every reduction of a solve must be ours, although x and b were made outside PETSc's registry. */
static PetscErrorCode ReachesClones(KSPType type, PetscBool ghosted)
{
  static PetscScalar arrays[2][N];
  const PetscInt     ghost = N - 1;
  Mat                A;
  KSP                ksp;
  PC                 pc;
  Vec                v[2], r;
  PetscInt           n, its;
  PetscInt64         served;

  PetscFunctionBeginUser;
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, N, N, 4, 30, PETSC_TRUE, 1, PETSC_TRUE, &A));
  PetscCall(MatGetLocalSize(A, &n, NULL));
  for (int k = 0; k < 2; k++)
    PetscCall(ghosted ? VecCreateGhost(PETSC_COMM_WORLD, n, N, 1, &ghost, &v[k])
                      : VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, n, N, arrays[k], &v[k]));
  PetscCall(TestVecRandom(v[0], 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, type));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  if (ghosted) PetscCall(KSPSetUp(ksp)); /* before it has seen a vector */
  PetscCall(Served(&served));
  PetscCall(KSPSolve(ksp, v[0], v[1]));
  PetscCall(Served(&served));
  PetscCall(KSPGetIterationNumber(ksp, &its));
  Expect(its > 2 && served >= 4 * its, "%s made %d iterations with %d of our operations", type, (int)its, (int)served);
  Expect(!ksp->presolve, "PCKSP solves in place with a KSP that has this hook");
  PetscCall(VecScale(v[1], 2));
  PetscCall(VecScale(v[1], 0.5));
  PetscCall(Served(&served));
  Expect(served == 2, "the solution did not get our operations");
  PetscCall(VecDuplicate(v[0], &r));
  PetscCall(MatMult(A, v[1], r));
  PetscCall(TestVecClose("A x", r, v[0], 1e-3));
  PetscCall(VecDestroy(&r));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&v[k]));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatchesPetsc((PetscBool)k));
    PetscCall(ReachesClones(KSPGMRES, (PetscBool)k));
    PetscCall(ReachesClones(KSPBCGS, (PetscBool)k));
  }
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
