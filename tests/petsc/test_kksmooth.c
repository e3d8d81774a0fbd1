/* kksmooth under GAMG and geometric multigrid: against the same cycle spelled out with Richardson smoothers, for
   symmetry, and as a solver. */
// test: 1 -kk_backend serial
// test: 1 -dm_mat_type kkcsr -kk_threads 2 -kk_thread_threshold 0 -kk_pack_after 0
// test: 3 -kk_threads 1 -kk_pack_after 0
#include "harness.h"
#include <petscdmda.h>

#define TOLERANCE (PetscDefined(USE_REAL_SINGLE) ? 1e-3 : 1e-10)
#define GAMG      "-pc_type gamg "
#define MG        "-pc_type mg -pc_mg_levels 3 -pc_mg_galerkin both "
#define SHORT     "-mg_levels_ksp_type kksmooth "
#define FULL      "-mg_levels_pc_kkgs2_precision full "

static const char spelled_out[] =
    "-pc_mg_distinct_smoothup -mg_levels_ksp_type richardson -mg_levels_ksp_max_it 1 -mg_levels_pc_type kkgs2 "
    "-mg_levels_pc_kkgs2_direction forward -mg_levels_up_ksp_type richardson -mg_levels_up_ksp_max_it 1 "
    "-mg_levels_up_pc_type kkgs2 -mg_levels_up_pc_kkgs2_direction backward -mg_levels_up_pc_kkgs2_precision full "
    "-mg_levels_pc_kkgs2_l1 -mg_levels_up_pc_kkgs2_l1 " FULL;

typedef struct {
  DM  grid;
  Mat A, P;
  Vec b, x, y;
} Problem;

/* Diffusion with varied weights, plus shift times the identity, and convection of the given strength. */
static PetscErrorCode MakeMatrix(DM grid, PetscReal shift, PetscReal wind, Mat *A)
{
  DMDALocalInfo g;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(grid, A));
  PetscCall(DMDAGetLocalInfo(grid, &g));
  for (PetscInt k = 0; k < g.xm * g.ym; k++) {
    const MatStencil at = {.i = g.xs + k % g.xm, .j = g.ys + k / g.xm};
    for (int side = 0; side < 4; side++) {
      const MatStencil to[]   = {at, {.i = at.i + (side == 0) - (side == 1), .j = at.j + (side == 2) - (side == 3)}};
      const PetscReal  weight = 1 + (PetscReal)((at.i + to[1].i + 3 * (at.j + to[1].j)) % 7) / 7 + (side ? 0 : wind);
      if (to[1].i < 0 || to[1].i >= g.mx || to[1].j < 0 || to[1].j >= g.my) continue;
      PetscCall(MatSetValuesStencil(*A, 1, &at, 2, to, (PetscScalar[]){weight, -weight}, ADD_VALUES));
    }
  }
  PetscCall(TestAssemble(*A));
  PetscCall(MatShift(*A, shift));
  PetscFunctionReturn(0);
}

static PetscErrorCode MakeSolver(const Problem *p, const char cycle[], const char options[], KSP *ksp)
{
  char all[1024];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(all, sizeof(all), "-ksp_type preonly %s %s", cycle, options));
  PetscCall(TestKSPCreate(p->P, all, ksp));
  PetscCall(KSPSetOperators(*ksp, p->A, p->P));
  if (strstr(cycle, "-pc_mg_levels")) {
    PC pc;
    DM fine = p->grid, coarse[2];
    PetscCall(KSPGetPC(*ksp, &pc));
    for (int level = 2; level > 0; fine = coarse[--level]) {
      Mat interpolation;
      PetscCall(DMCoarsen(fine, PETSC_COMM_WORLD, &coarse[level - 1]));
      PetscCall(DMCreateInterpolation(coarse[level - 1], fine, &interpolation, NULL));
      PetscCall(PCMGSetInterpolation(pc, level, interpolation));
      PetscCall(MatDestroy(&interpolation));
    }
    for (int k = 0; k < 2; k++) PetscCall(DMDestroy(&coarse[k]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode MatchesSpelledOut(const Problem *p, const char cycle[])
{
  KSP ours, reference;

  PetscFunctionBeginUser;
  PetscCall(MakeSolver(p, cycle, SHORT FULL, &ours));
  PetscCall(MakeSolver(p, cycle, spelled_out, &reference));
  PetscCall(KSPSolve(reference, p->b, p->y));
  PetscCall(TestServed(PETSCKK_OP_GS2));
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPSolve(ours, p->b, p->x));
    PetscCall(TestVecClose(cycle, p->x, p->y, TOLERANCE));
  }
  PetscCall(TestServed(PETSCKK_OP_GS2));
  PetscCall(KSPDestroy(&ours));
  PetscCall(KSPDestroy(&reference));
  PetscFunctionReturn(0);
}

/* y^T (B b) = b^T (B^T y), where B^T is B itself unless transposed is set. A block gives what its columns give. */
static PetscErrorCode IsAdjoint(const Problem *p, const char cycle[], PetscBool transposed)
{
  KSP         ksp;
  Mat         B, X;
  Vec         column;
  PetscInt    n;
  PetscScalar one, other;
  PetscReal   size;
  MatType     type;

  PetscFunctionBeginUser;
  PetscCall(MakeSolver(p, cycle, SHORT FULL, &ksp));
  PetscCall(TestVecRandom(p->y, 2));
  PetscCall((transposed ? KSPSolveTranspose : KSPSolve)(ksp, p->y, p->x));
  PetscCall(VecTDot(p->b, p->x, &other));
  PetscCall(KSPSolve(ksp, p->b, p->x));
  PetscCall(VecTDot(p->y, p->x, &one));
  PetscCall(VecNorm(p->x, NORM_2, &size));
  Expect(PetscAbsScalar(one - other) <= TOLERANCE * size, "%s: the products differ by %g", cycle,
         (double)PetscAbsScalar(one - other));

  PetscCall(MatGetType(p->A, &type));
  PetscCall(VecGetLocalSize(p->b, &n));
  PetscCall(MatCreateDense(PETSC_COMM_WORLD, n, PETSC_DECIDE, PETSC_DECIDE, 2, NULL, &B));
  for (PetscInt j = 0; j < 2; j++) {
    PetscCall(MatDenseGetColumnVecWrite(B, j, &column));
    PetscCall(VecCopy(j ? p->b : p->y, column));
    PetscCall(MatDenseRestoreColumnVecWrite(B, j, &column));
  }
  if (strstr(type, "cusparse")) PetscCall(MatConvert(B, MATDENSECUDA, MAT_INPLACE_MATRIX, &B));
  PetscCall(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, &X));
  PetscCall(KSPMatSolve(ksp, B, X));
  PetscCall(MatGetColumnVector(X, p->y, 1));
  PetscCall(TestVecClose("a column of a block", p->y, p->x, TOLERANCE));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* A cycle of any shape is one operator, from its first application on. */
static PetscErrorCode Repeats(const Problem *p, const char cycle[])
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MakeSolver(p, cycle, SHORT, &ksp));
  PetscCall(KSPSolve(ksp, p->b, p->y));
  for (int k = 0; k < 2; k++) {
    PetscCall(KSPSolve(ksp, p->b, p->x));
    PetscCall(TestVecClose(cycle, p->x, p->y, TOLERANCE));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* With the default, narrow storage. The tolerance is beyond single precision, which a narrow residual would miss. */
static PetscErrorCode Converges(const Problem *p, const char cycle[], PetscInt most, PetscReal tolerance)
{
  KSP      ksp;
  PetscInt its;
  Vec      b;

  PetscFunctionBeginUser;
  PetscCall(MakeSolver(p, cycle, SHORT, &ksp));
  PetscCall(KSPSetTolerances(ksp, tolerance / 100, 0, PETSC_DEFAULT, 100));
  PetscCall(VecDuplicate(p->b, &b));
  PetscCall(MatMult(p->A, p->b, b));
  PetscCall(KSPSolve(ksp, b, p->x));
  PetscCall(KSPGetIterationNumber(ksp, &its));
  Expect(its <= most, "%s took %d iterations", cycle, (int)its);
  PetscCall(MatMult(p->A, p->x, p->y));
  PetscCall(TestVecClose(cycle, p->y, b, tolerance));
  PetscCall(VecDestroy(&b));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* Where the levels are narrowed, the matrix gains a second copy, and its own products stay exact. */
static PetscErrorCode Narrows(const Problem *p, const char cycle[], PetscBool expected)
{
  Problem    fresh = *p;
  KSP        ksp, full;
  PetscInt64 before, after;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(p->A, MAT_COPY_VALUES, &fresh.A));
  fresh.P = fresh.A;
  PetscCall(MatKKCSRPack(fresh.A));
  PetscCall(MakeSolver(&fresh, cycle, SHORT, &ksp));
  PetscCall(MakeSolver(&fresh, cycle, SHORT FULL, &full));
  /* The last values are too large for single precision. */
  for (int k = 0; k < 3; k++) {
    PetscCall(MatScale(fresh.A, k < 2 || PetscDefined(USE_REAL_SINGLE) ? 1.1 : 1e50));
    PetscCall(KSPSolve(full, p->b, p->y));
    PetscCall(MatKKCSRGetMemory(fresh.A, &before));
    PetscCall(KSPSolve(ksp, p->b, p->x));
    PetscCall(MatKKCSRGetMemory(fresh.A, &after));
    Expect(k || (after > before) == (expected && !PetscDefined(USE_REAL_SINGLE)), "%s: the wrong precision", cycle);
    PetscCall(TestVecClose(cycle, p->x, p->y, 1e-3));
    PetscCall(MatMult(fresh.A, p->b, p->x));
    PetscCall(MatMult(p->A, p->b, p->y));
    PetscCall(VecScale(p->y, k == 0 ? 1.1 : 1.1 * 1.1));
    if (k < 2) PetscCall(TestVecClose("a product outside the cycle", p->x, p->y, TOLERANCE / 100));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(KSPDestroy(&full));
  PetscCall(MatDestroy(&fresh.A));
  PetscFunctionReturn(0);
}

/* Groups of four rows, far apart, are coupled almost as strongly as they can be. A sweep that left out their couplings
   across ranks would amplify the error. */
static PetscErrorCode SurvivesCoupling(const Problem *p, const char cycle[])
{
  KSP       ksp;
  Problem   q = *p;
  PetscInt  n, first, last;
  PetscReal before, after;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(p->A, &first, &last));
  PetscCall(MatGetSize(p->A, &n, NULL));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, last - first, last - first, n, n, 5, NULL, 5, NULL, &q.A));
  for (PetscInt i = first; i < last; i++)
    for (PetscInt j = i % (n / 4); j < n; j += n / 4)
      PetscCall(MatSetValue(q.A, i, j, i == j ? 1 : 0.9, INSERT_VALUES));
  PetscCall(TestAssemble(q.A));
  q.P = q.A;
  PetscCall(MakeSolver(&q, "-ksp_type kksmooth -ksp_max_it 40", cycle, &ksp));
  PetscCall(KSPSolve(ksp, p->b, p->x));
  PetscCall(MatResidual(q.A, p->b, p->x, p->y));
  PetscCall(VecNorm(p->b, NORM_2, &before));
  PetscCall(VecNorm(p->y, NORM_2, &after));
  Expect(after < before / 2, "%s: the residual went from %g to %g", cycle, (double)before, (double)after);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&q.A));
  PetscFunctionReturn(0);
}

/* GAMG can leave rows of zeros on a coarse level. */
static PetscErrorCode PassesOverZeroRows(const Problem *p, const char cycle[])
{
  const PetscInt row = 7;
  Problem        q   = *p;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(p->A, MAT_COPY_VALUES, &q.A));
  PetscCall(MatShift(q.A, 20));
  PetscCall(MatZeroRowsColumns(q.A, 1, &row, 0, NULL, NULL));
  q.P = q.A;
  PetscCall(Converges(&q, cycle, 10, TOLERANCE));
  PetscCall(MatDestroy(&q.A));
  PetscFunctionReturn(0);
}

/* A reused cycle has no set-up in which the ranks could tell each other of a new zero on the diagonal. */
static PetscErrorCode FailsTogether(const Problem *p, const char cycle[])
{
  Problem            q = *p;
  KSP                ksp;
  KSPConvergedReason reason;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(p->A, MAT_COPY_VALUES, &q.A));
  q.P = q.A;
  PetscCall(MakeSolver(&q, cycle, SHORT "-ksp_reuse_preconditioner", &ksp));
  for (int step = 0; step < 2; step++) {
    PetscCall(KSPSolve(ksp, q.b, q.x));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    Expect((reason < 0) == step, "step %d of '%s' ends with %s", step, cycle, KSPConvergedReasons[reason]);
    PetscCall(MatSetValue(q.A, 7, 7, 0, INSERT_VALUES));
    PetscCall(TestAssemble(q.A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&q.A));
  PetscFunctionReturn(0);
}

/* On a GPU, vectors over the user's arrays stay on the host. */
static PetscErrorCode TakesUserArrays(const Problem *p)
{
  Problem      q      = *p;
  Vec *const   vecs[] = {&q.b, &q.x, &q.y};
  PetscScalar *arrays;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(p->b, &n));
  PetscCall(PetscCalloc1(3 * n, &arrays));
  for (PetscInt k = 0; k < 3; k++)
    PetscCall(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, n, PETSC_DECIDE, arrays + k * n, vecs[k]));
  PetscCall(TestVecRandom(q.b, 1));
  PetscCall(Converges(&q, GAMG "-ksp_type kkcg", 30, TOLERANCE));
  for (int k = 0; k < 3; k++) PetscCall(VecDestroy(vecs[k]));
  PetscCall(PetscFree(arrays));
  PetscFunctionReturn(0);
}

/* The defaults hold also when the program, and not an option, changes the PC. Its own choice of l1 stands. */
static PetscErrorCode DefaultsFollowPC(const Problem *p)
{
  KSP       ksp;
  PC        pc;
  PetscBool l1[4];

  PetscFunctionBeginUser;
  PetscCall(MakeSolver(p, "", "-ksp_type kksmooth", &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCKKGS2GetL1(pc, &l1[0]));
  PetscCall(PCKKGS2SetInnerSolve(pc, PC_KKGS2_INNER_SPTRSV));
  PetscCall(KSPSolve(ksp, p->b, p->x));
  PetscCall(PCKKGS2GetL1(pc, &l1[1]));
  PetscCall(PCSetType(pc, PCKKMCGS));
  PetscCall(KSPSolve(ksp, p->b, p->x));
  PetscCall(PCKKMCGSGetL1(pc, &l1[2]));
  PetscCall(PCKKMCGSSetL1(pc, PETSC_FALSE));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(PCKKMCGSGetL1(pc, &l1[3]));
  for (int k = 0; k < 4; k++) Expect((int)l1[k] != k % 2, "l1 is %d at step %d", (int)l1[k], k);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

/* The compact form is no smoother. */
static PetscErrorCode IgnoresCompact(const Problem *p, const char cycle[])
{
  KSP ksp;

  PetscFunctionBeginUser;
  for (int compact = 0; compact < 2; compact++) {
    PetscCall(MakeSolver(p, cycle, compact ? SHORT "-mg_levels_pc_kkgs2_compact" : SHORT, &ksp));
    PetscCall(KSPSolve(ksp, p->b, compact ? p->x : p->y));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(TestVecClose(cycle, p->x, p->y, TOLERANCE));
  PetscFunctionReturn(0);
}

static PetscErrorCode RefusesOtherPC(const Problem *p)
{
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(MakeSolver(p, "", "-ksp_type kksmooth -pc_type jacobi", &ksp));
  ExpectMessage(KSPSetUp(ksp), PETSC_ERR_SUP, "has jacobi");
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  Problem      p;
  Mat          definite, windy, singular;
  MatNullSpace constants;

  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled(PETSC_TRUE));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 49, 49, PETSC_DECIDE,
                         PETSC_DECIDE, 1, 1, NULL, NULL, &p.grid));
  PetscCall(DMSetFromOptions(p.grid));
  PetscCall(DMSetUp(p.grid));
  PetscCall(MakeMatrix(p.grid, 0.02, 0, &definite));
  PetscCall(MakeMatrix(p.grid, 0.02, 0.2, &windy));
  PetscCall(MakeMatrix(p.grid, 0, 0, &singular));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(singular, constants));
  PetscCall(MatCreateVecs(definite, &p.x, &p.b));
  PetscCall(VecDuplicate(p.x, &p.y));
  PetscCall(TestVecRandom(p.b, 1));

  p.A = p.P = definite;
  PetscCall(MatchesSpelledOut(&p, MG));
  PetscCall(IsAdjoint(&p, GAMG, PETSC_FALSE));
  PetscCall(IsAdjoint(&p,
                      GAMG "-mg_coarse_ksp_type kksmooth -mg_coarse_pc_type kkgs2 -mg_coarse_pc_kkgs2_precision full",
                      PETSC_FALSE));
  PetscCall(IsAdjoint(&p, "-pc_type mg", PETSC_FALSE)); /* of one level, as GAMG is where nothing coarsens */
  PetscCall(IsAdjoint(&p, MG "-pc_mg_cycle_type w -mg_levels_ksp_max_it 2", PETSC_FALSE));
  PetscCall(Converges(&p, GAMG "-ksp_type kkcg", 30, TOLERANCE));
  PetscCall(Converges(&p, MG "-ksp_type richardson", 30, TOLERANCE));
  PetscCall(Converges(&p, MG "-ksp_type gmres -pc_mg_type full", 20, TOLERANCE));
  PetscCall(Converges(&p, MG "-ksp_type kkcg -mg_levels_pc_type kkmcgs", 20, TOLERANCE));
  PetscCall(Converges(&p, MG "-ksp_type kkcg -pc_mg_type full", 20, TOLERANCE));
  PetscCall(Converges(&p, MG "-ksp_type kkcg -pc_mg_distinct_smoothup -mg_levels_up_ksp_type kksmooth", 25, TOLERANCE));
  PetscCall(Repeats(&p, MG "-pc_mg_type full"));
  PetscCall(Repeats(&p, MG "-pc_mg_type kaskade"));
  PetscCall(Repeats(&p, MG "-pc_mg_type additive"));
  PetscCall(Repeats(&p, MG "-pc_mg_cycle_type w -pc_mg_multiplicative_cycles 2"));
  PetscCall(Repeats(&p, MG "-pc_mg_cycle_type w -pc_mg_distinct_smoothup -mg_levels_up_ksp_type kksmooth"));
  PetscCall(Narrows(&p, MG, PETSC_TRUE));
  PetscCall(Narrows(&p, MG "-pc_mg_cycle_type w", PETSC_FALSE));
  PetscCall(PassesOverZeroRows(&p, MG "-ksp_type kkcg"));
  PetscCall(PassesOverZeroRows(&p, MG "-ksp_type kkcg -mg_levels_pc_type kkmcgs"));
  PetscCall(FailsTogether(&p, MG "-ksp_type kkcg"));
  PetscCall(FailsTogether(&p, GAMG "-ksp_type gmres"));
  PetscCall(FailsTogether(&p, "-ksp_type cg -pc_type kkgs2"));
  PetscCall(TakesUserArrays(&p));
  PetscCall(DefaultsFollowPC(&p));
  PetscCall(IgnoresCompact(&p, MG "-pc_mg_type full"));
  p.A = p.P = windy;
  PetscCall(MatchesSpelledOut(&p, MG));
  PetscCall(IsAdjoint(&p, MG, PETSC_TRUE));
  p.P = definite;
  PetscCall(Converges(&p, MG "-ksp_type richardson", 40, TOLERANCE));
  p.A = p.P = singular;
  PetscCall(Converges(&p, MG "-ksp_type kkcg -mg_coarse_pc_type svd", 20, TOLERANCE));
  /* Nothing tells the solver that the matrix is singular, and it factors the coarsest level. */
  PetscCall(MatSetNullSpace(singular, NULL));
  if (!PetscDefined(USE_REAL_SINGLE))
    PetscCall(Converges(&p, GAMG "-ksp_type kkcg -ksp_norm_type unpreconditioned", 30, 1e-6));
  PetscCall(SurvivesCoupling(&p, ""));
  PetscCall(SurvivesCoupling(&p, "-pc_type kkmcgs"));
  PetscCall(RefusesOtherPC(&p));

  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(MatDestroy(&definite));
  PetscCall(MatDestroy(&windy));
  PetscCall(MatDestroy(&singular));
  PetscCall(VecDestroy(&p.b));
  PetscCall(VecDestroy(&p.x));
  PetscCall(VecDestroy(&p.y));
  PetscCall(DMDestroy(&p.grid));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
