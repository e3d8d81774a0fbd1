/* The variants of kkicc, or of kkilu for an unsymmetric operator, in the step of a Newton or time loop: factor new values,
   then solve. -ksp_* options reach the solver; the default tolerance is 1e-8. */
#include "bench.h"

static const struct {
  const char     *name;
  PetscInt        levels, sweeps;
  PCKKFactorFill  fill;
  MatOrderingType ordering;
} variants[] = {{"level 0", 0, 0, PC_KKFACTOR_FILL_LEVELS, MATORDERINGNATURAL},
                {"level 1", 1, 0, PC_KKFACTOR_FILL_LEVELS, MATORDERINGNATURAL},
                {"multicolour", 0, 0, PC_KKFACTOR_FILL_LEVELS, MATORDERINGKKMULTICOLOR},
                {"2 sweeps", 0, 2, PC_KKFACTOR_FILL_LEVELS, MATORDERINGNATURAL},
                {"diagonal", 0, 0, PC_KKFACTOR_FILL_DIAGONAL, MATORDERINGNATURAL},
                {"threshold", 0, 0, PC_KKFACTOR_FILL_THRESHOLD, MATORDERINGNATURAL}};

typedef struct {
  int      variant;
  KSP      ksp;
  PetscInt iterations;
  double   first, again, solve, error;
} Step;

/* Without its operators set again, a KSP would leave the factorization to the solve. */
static PetscErrorCode SetUp(BenchCase *c, void *data)
{
  const Step *s = data;

  PetscFunctionBeginUser;
  PetscCall(KSPSetOperators(s->ksp, c->A, c->A));
  PetscCall(KSPSetUp(s->ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(BenchCase *c, void *data)
{
  return KSPSolve(((Step *)data)->ksp, c->x, c->y);
}

static PetscErrorCode Create(BenchCase *c, Step *s)
{
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(c->comm, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, c->A, c->A));
  PetscCall(KSPSetType(s->ksp, bench.spd ? KSPKKCG : KSPBCGS));
  PetscCall(KSPSetNormType(s->ksp, KSP_NORM_UNPRECONDITIONED));
  PetscCall(KSPSetTolerances(s->ksp, PetscMax((PetscReal)1e-8, BENCH_ROUNDING), 0, PETSC_MAX_REAL, 10000));
  PetscCall(KSPGetPC(s->ksp, &pc));
  PetscCall(PCSetType(pc, bench.spd && !KK_COMPLEX ? PCKKICC : PCKKILU));
  PetscCall(KSPSetFromOptions(s->ksp));
  PetscCall(PCFactorSetLevels(pc, variants[s->variant].levels));
  PetscCall(PCFactorSetMatOrderingType(pc, variants[s->variant].ordering));
  PetscCall(PCKKFactorSetSweeps(pc, variants[s->variant].sweeps));
  PetscCall(PCKKFactorSetFill(pc, variants[s->variant].fill));
  PetscCall(PCKKFactorSetReuseFill(pc, PETSC_TRUE));
  PetscFunctionReturn(0);
}

static PetscErrorCode Time(BenchCase *c, void *data)
{
  Step     *s = data;
  Vec       r;
  PetscReal residual, size, tolerance;

  PetscFunctionBeginUser;
  PetscCall(Create(c, s));
  PetscCall(BenchTimeOnce(c, SetUp, s, &s->first));
  PetscCall(BenchTimeEach(c, BenchNewValues, SetUp, s, &s->again));
  PetscCall(MatKKCSRPack(c->A));
  PetscCall(BenchTimeEach(c, SetUp, Solve, s, &s->solve));
  PetscCall(KSPGetIterationNumber(s->ksp, &s->iterations));
  PetscCall(KSPGetTolerances(s->ksp, &tolerance, NULL, NULL, NULL));
  PetscCall(VecDuplicate(c->x, &r));
  PetscCall(MatResidual(c->A, c->x, c->y, r));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(c->x, NORM_2, &size));
  s->error = (double)(residual / (size * tolerance));
  PetscCall(VecDestroy(&r));
  PetscCall(KSPDestroy(&s->ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(void)
{
  char measure[64];

  PetscFunctionBeginUser;
  for (int v = 0; v < (int)(sizeof variants / sizeof *variants); v++) {
    Step s = {.variant = v};
    PetscCall(BenchRun(BENCH_OURS, Time, &s));
    PetscCall(BenchExpect(variants[v].name, s.error, 2));
    PetscCall(PetscSNPrintf(measure, sizeof measure, "%s: iterations", variants[v].name));
    PetscCall(BenchCount(measure, (double)s.iterations));
    PetscCall(PetscSNPrintf(measure, sizeof measure, "%s: first set-up", variants[v].name));
    PetscCall(BenchSeconds(measure, s.first));
    PetscCall(PetscSNPrintf(measure, sizeof measure, "%s: new values and solve", variants[v].name));
    PetscCall(BenchSeconds(measure, s.again + s.solve));
  }
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_variants = {"the variants of kkilu and kkicc: new values and a solve", Run, NULL};
