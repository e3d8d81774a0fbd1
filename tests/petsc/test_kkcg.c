/* kkcg against KSPCG: the same reason, iteration count, history and solution, in good cases and bad. */
// test: 1
// test: 1 -kk_pack_after 0
// test: 3 -kk_threads 1 -kk_pack_after 0
#include "harness.h"

typedef enum { DEFINITE, NEGATIVE, INDEFINITE, SINGULAR, IDENTITY, NO_PIVOT, SYMMETRIC } Kind;

typedef struct {
  const char *options;
  Kind        kind;
  int         reason; /* that KSPCG must give, or 0 for any; it keeps a case from passing for the wrong cause */
  PetscBool   declined;
} Case;

/* A shifted path Laplacian with varied weights. In complex builds it is Hermitian, unless its kind is SYMMETRIC. */
static PetscErrorCode MakeMatrix(Kind kind, PetscInt n, Mat *A)
{
  const PetscScalar phase = PetscDefined(USE_COMPLEX) && kind != SINGULAR ? PetscPowScalar(-1, 0.1) : 1;
  PetscInt          first, last;

  PetscFunctionBeginUser;
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 3, NULL, 2, NULL, A));
  PetscCall(MatGetOwnershipRange(*A, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    PetscScalar diagonal = kind == SINGULAR ? 0 : kind == INDEFINITE && i % 50 == 1 ? -3 : 1;
    for (PetscInt j = i - 1; j <= i + 1 && kind != IDENTITY; j += 2) {
      const PetscReal weight = 1 + (PetscReal)((i + j) % 7) / 4;
      if (j < 0 || j >= n) continue;
      PetscCall(
          MatSetValue(*A, i, j, -weight * (j < i || kind == SYMMETRIC ? phase : PetscConj(phase)), INSERT_VALUES));
      diagonal += weight;
    }
    PetscCall(MatSetValue(*A, i, i, kind == NO_PIVOT && i == 0 ? 0 : diagonal, INSERT_VALUES));
  }
  PetscCall(TestAssemble(*A));
  if (kind == NEGATIVE) PetscCall(MatScale(*A, -1));
  if (kind == SINGULAR) {
    MatNullSpace constants;
    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
    PetscCall(MatSetNullSpace(*A, constants));
    PetscCall(MatSetTransposeNullSpace(*A, constants));
    PetscCall(MatNullSpaceDestroy(&constants));
  }
  PetscFunctionReturn(0);
}

typedef struct {
  Vec                x;
  KSPConvergedReason reason;
  PetscInt           its, logged;
  PetscReal          history[200], watched; /* the sum of the norms of the iterates that a monitor saw */
} Outcome;

static PetscErrorCode Watch(KSP ksp, PetscInt iteration, PetscReal norm, void *sum)
{
  Vec x;

  PetscFunctionBeginUser;
  (void)iteration;
  PetscCall(KSPGetSolution(ksp, &x));
  PetscCall(VecNorm(x, NORM_2, &norm));
  *(PetscReal *)sum += norm;
  PetscFunctionReturn(0);
}

/* Solves twice, so that anything left over from a solve shows. */
static PetscErrorCode Solve(KSPType type, Mat A, PetscBool watch, Outcome *out)
{
  KSP ksp;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &out->x, &b));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, type));
  PetscCall(KSPSetTolerances(ksp, 1e-4, PETSC_DEFAULT, PETSC_DEFAULT, 100));
  PetscCall(KSPSetOptionsPrefix(ksp, "t_"));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetResidualHistory(ksp, out->history, 200, PETSC_TRUE));
  if (watch) PetscCall(KSPMonitorSet(ksp, Watch, &out->watched, NULL));
  for (unsigned seed = 0; seed < 2; seed++) {
    PetscCall(TestVecRandom(b, seed));
    PetscCall(TestVecRandom(out->x, seed + 2));
    PetscCall(KSPSolve(ksp, b, out->x));
  }
  PetscCall(KSPGetConvergedReason(ksp, &out->reason));
  PetscCall(KSPGetIterationNumber(ksp, &out->its));
  PetscCall(KSPGetResidualHistory(ksp, NULL, &out->logged));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(const Case *c, const char norm[], PetscInt n, PetscBool watch)
{
  const PetscReal tolerance = 100 * PETSC_SQRT_MACHINE_EPSILON;
  Outcome         cg = {0}, ours = {0};
  Mat             A;
  char            options[256];
  PetscInt64      before, after;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof(options), "-t_pc_type jacobi -t_ksp_norm_type %s %s", norm, c->options));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(MakeMatrix(c->kind, n, &A));
  PetscCall(Solve(KSPCG, A, watch, &cg));
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_CG, &before));
  PetscCall(Solve(KSPKKCG, A, watch, &ours));
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_CG, &after));
  Expect(after - before == (c->declined ? 0 : 2), "%s: the wrong loop ran", options);
  Expect(!c->reason || cg.reason == c->reason, "%s: KSPCG gave reason %d", options, (int)cg.reason);
  Expect(ours.reason == cg.reason && ours.its == cg.its && ours.logged == cg.logged,
         "%s, kind %d: reason %d after %d iterations, and not %d after %d", options, (int)c->kind, (int)ours.reason,
         (int)ours.its, (int)cg.reason, (int)cg.its);
  for (PetscInt i = 0; i < cg.logged; i++)
    Expect(PetscAbsReal(ours.history[i] - cg.history[i]) <= tolerance * cg.history[0], "%s: norm %d", options, (int)i);
  if (cg.reason != KSP_DIVERGED_PC_FAILED) {
    Expect(PetscAbsReal(ours.watched - cg.watched) <= tolerance * cg.watched, "%s: a monitor saw another x", options);
    PetscCall(TestVecClose(options, ours.x, cg.x, tolerance));
  }
  PetscCall(VecDestroy(&cg.x));
  PetscCall(VecDestroy(&ours.x));
  PetscCall(MatDestroy(&A));
  for (char *word = strtok(options, " "); word; word = strtok(NULL, " "))
    if (word[0] == '-') PetscCall(PetscOptionsClearValue(NULL, word));
  PetscFunctionReturn(0);
}

/* Seeded mixtures of a size, a matrix, a preconditioner and the options that change the order of the passes. */
static PetscErrorCode CompareMixtures(const char *const norms[3])
{
  const char *const pcs[] = {
      "kkgs2",  "kkgs2 -t_pc_kkgs2_outer_sweeps 2", "kkgs2 -t_pc_kkgs2_compact", "kkgs2 -t_pc_kkgs2_inner_solve sptrsv",
      "kkmcgs", "bjacobi -t_sub_pc_type kkgs2"};
  const char *const extras[] = {"", "-t_ksp_initial_guess_nonzero", "-t_ksp_max_it 2", "-t_ksp_check_norm_iteration 2"};
  uint32_t          state    = 1;

  PetscFunctionBeginUser;
  for (int trial = 0; trial < 24; trial++) {
    unsigned pick[5];
    char     options[160];
    for (int k = 0; k < 5; k++) pick[k] = (state = state * 1664525 + 1013904223) >> 16;
    PetscCall(PetscSNPrintf(options, sizeof(options), "-t_ksp_max_it 12 -t_pc_type %s %s", pcs[trial % 6],
                            extras[pick[0] % 4]));
    const Case c = {options, pick[1] % 4 ? DEFINITE : SINGULAR, 0, PETSC_FALSE};
    PetscCall(Compare(&c, norms[pick[2] % 3], 100 + (PetscInt)(pick[3] % 3000), (PetscBool)(pick[4] % 4 == 0)));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  const char *const norms[] = {"preconditioned", "unpreconditioned", "natural"};
  const Case        cases[] = {
             {"", DEFINITE, KSP_CONVERGED_RTOL, PETSC_FALSE},
             {"-t_pc_type sor -t_ksp_initial_guess_nonzero", DEFINITE, KSP_CONVERGED_RTOL, PETSC_FALSE},
             {"-t_ksp_max_it 3", DEFINITE, KSP_DIVERGED_ITS, PETSC_FALSE},
             {"-t_ksp_norm_type none -t_ksp_convergence_test skip -t_ksp_max_it 5", DEFINITE, KSP_CONVERGED_ITS, PETSC_FALSE},
             {"-t_ksp_check_norm_iteration 4", DEFINITE, 0, PETSC_FALSE},
             {"-t_pc_type none", NEGATIVE, KSP_CONVERGED_RTOL, PETSC_FALSE},
             {"-t_pc_type none", INDEFINITE, KSP_DIVERGED_INDEFINITE_MAT, PETSC_FALSE},
             {"-t_ksp_max_it 12", INDEFINITE, 0, PETSC_FALSE},
             {"-t_ksp_max_it 12", SINGULAR, KSP_DIVERGED_ITS, PETSC_FALSE},
             {"-t_ksp_norm_type none", IDENTITY, KSP_CONVERGED_ATOL, PETSC_FALSE},
             {"-t_pc_type bjacobi", NO_PIVOT, KSP_DIVERGED_PC_FAILED, PETSC_FALSE},
             {"-t_ksp_cg_single_reduction", DEFINITE, KSP_CONVERGED_RTOL, PETSC_TRUE},
             {"-t_ksp_view_singularvalues :/dev/null", DEFINITE, KSP_CONVERGED_RTOL, PETSC_TRUE},
             {PetscDefined(USE_COMPLEX) ? "-t_ksp_cg_type symmetric -t_ksp_max_it 5" : "", SYMMETRIC, 0,
              PetscDefined(USE_COMPLEX)},
  };

  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled(PETSC_TRUE));
  /* With one unknown the residual vanishes exactly, whatever the order of a sum. */
  for (size_t c = 0; c < sizeof(cases) / sizeof(*cases); c++)
    for (int k = 0; k < 4; k++)
      PetscCall(Compare(&cases[c], norms[k % 3], cases[c].kind == IDENTITY ? 1 : 3001, (PetscBool)(k == 3)));
  PetscCall(CompareMixtures(norms));
  PetscCall(Compare(&cases[0], norms[0], 2, PETSC_FALSE));
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(Compare(&cases[0], norms[1], 300, PETSC_FALSE));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
