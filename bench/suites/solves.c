/* Whole solves. Each side tries its candidates, which are strings of PETSc options, and its best time counts.
   -SUITE_stock and -SUITE_ours replace the candidates of a suite, each after a semicolon: -cg_ours ";-pc_type sor".
   A candidate that begins with + changes the levels of the multigrid solver before it, and inherits its set-up. */
#include "bench.h"

#define TOLERANCE (KK_SINGLE ? 1e-4 : 1e-8)
#define ONCE      "-mg_levels_ksp_max_it 1"
#define BLOCKS    "-pc_type kkgs2 -pc_kkgs2_block_size decide"
#define SMOOTHER  "-pc_type gamg -mg_levels_ksp_type kksmooth"

enum { LENGTH = 2048 };

typedef struct {
  double   setup, first, solve, residual; /* seconds of KSPSetUp(), of the first solve, and of the best solve */
  PetscInt its;
} Timing;

typedef struct {
  const char *common, *options;
  KSP         ksp;
  Mat         A;    /* owned on our side */
  PetscBool   kept; /* the next candidate goes on with this solver */
  Timing      time;
} Trial;

static PetscErrorCode SetUp(BenchCase *c, void *ksp)
{
  PetscFunctionBeginUser;
  (void)c;
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPSetUpOnBlocks(ksp));
  PetscFunctionReturn(0);
}

static PetscErrorCode Solve(BenchCase *c, void *ksp)
{
  return KSPSolve(ksp, c->x, c->y);
}

/* Sets or clears the options in a string, under the prefix of our solvers. */
static PetscErrorCode UseOptions(const char options[], PetscBool set)
{
  char words[LENGTH], *rest = NULL;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPrefixPush(NULL, "solve_"));
  if (set) PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscOptionsPrefixPop(NULL));
  PetscCall(PetscStrncpy(words, options, sizeof words));
  for (char *word = strtok_r(words, " ", &rest); word && !set; word = strtok_r(NULL, " ", &rest)) {
    char name[LENGTH];
    PetscCall(PetscSNPrintf(name, sizeof name, "-solve_%s", word + 1));
    if (word[0] == '-') PetscCall(PetscOptionsClearValue(NULL, name));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ChangeLevels(BenchCase *c, void *ksp)
{
  PC       pc;
  PetscInt levels;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCMGGetLevels(pc, &levels));
  for (PetscInt l = 0; l < levels; l++) {
    KSP level;
    PetscCall(PCMGGetSmoother(pc, l, &level));
    PetscCall(KSPSetFromOptions(level));
    PetscCall(SetUp(c, level));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Begin(BenchCase *c, Mat A, Trial *t)
{
  PetscFunctionBeginUser;
  PetscCall(UseOptions(t->common, PETSC_TRUE));
  PetscCall(UseOptions(t->options, PETSC_TRUE));
  if (t->ksp) {
    /* What the earlier candidate left to its first solve was set-up too. */
    const double inherited = t->time.setup + t->time.first - t->time.solve;
    PetscCall(BenchTimeOnce(c, ChangeLevels, t->ksp, &t->time.setup));
    t->time.setup += inherited;
  } else {
    PetscCall(KSPCreate(c->comm, &t->ksp));
    PetscCall(KSPSetOptionsPrefix(t->ksp, "solve_"));
    PetscCall(KSPSetOperators(t->ksp, A, A));
    PetscCall(KSPSetTolerances(t->ksp, TOLERANCE, 0, PETSC_DEFAULT, 10000));
    PetscCall(KSPSetFromOptions(t->ksp));
    PetscCall(BenchTimeOnce(c, SetUp, t->ksp, &t->time.setup));
  }
  PetscCall(BenchTimeOnce(c, Solve, t->ksp, &t->time.first));
  t->time.solve = t->time.first;
  PetscFunctionReturn(0);
}

static PetscErrorCode End(BenchCase *c, Mat A, Trial *t)
{
  Vec       r;
  PetscReal residual, size;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(c->x, &r));
  PetscCall(MatMult(A, c->y, r));
  PetscCall(VecAXPY(r, -1, c->x));
  PetscCall(VecNorm(r, NORM_2, &residual));
  PetscCall(VecNorm(c->x, NORM_2, &size));
  PetscCall(VecDestroy(&r));
  t->time.residual = (double)(residual / size);
  PetscCall(KSPGetIterationNumber(t->ksp, &t->time.its));
  if (!t->kept) PetscCall(KSPDestroy(&t->ksp));
  PetscCall(UseOptions(t->common, PETSC_FALSE));
  PetscCall(UseOptions(t->options, PETSC_FALSE));
  if (!bench.rehearsal)
    PetscCall(PetscPrintf(c->comm,
                          "  %-5s set-up %8.1f, first solve %7.1f, best %8.2f ms, %4d iterations, residual %.1e: %s\n",
                          c->side == BENCH_OURS ? "ours" : "stock", 1e3 * t->time.setup, 1e3 * t->time.first,
                          1e3 * t->time.solve, (int)t->time.its, t->time.residual, t->options));
  PetscFunctionReturn(0);
}

/* A solve is repeated unless it is long. Our first one includes packing, which matters up to about a second. */
static PetscErrorCode TimeSolves(BenchCase *c, void *trial)
{
  Trial *t = trial;

  PetscFunctionBeginUser;
  if (c->side == BENCH_OURS && !t->A) {
    /* Nothing is left of an earlier candidate's packing, and as on the stock side the matrix is on the device. */
    PetscCall(BenchMatCreate(c, &t->A));
    PetscCall(MatMult(t->A, c->x, c->y));
  }
  Mat A = t->A ? t->A : c->A;
  PetscCall(Begin(c, A, t));
  for (int k = 0; k < 3 && !bench.rehearsal; k++) {
    double seconds;
    if ((k + 1) * t->time.solve > 10 * (double)bench.seconds && (k || c->side != BENCH_OURS || t->time.solve > 1))
      break;
    PetscCall(BenchTimeOnce(c, Solve, t->ksp, &seconds));
    t->time.solve = PetscMin(t->time.solve, seconds);
  }
  PetscCall(End(c, A, t));
  if (!t->kept) PetscCall(MatDestroy(&t->A));
  PetscFunctionReturn(0);
}

/* Reports a candidate, and keeps what it has done best. */
static PetscErrorCode Compete(BenchSide side, const Trial *t, Timing *best)
{
  const char *const who = side == BENCH_OURS ? "ours" : "stock";
  char              measure[LENGTH];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(measure, sizeof measure, "%s %s, iterations", who, t->options));
  PetscCall(BenchCount(measure, (double)t->time.its));
  PetscCall(PetscSNPrintf(measure, sizeof measure, "%s %s, solve phase", who, t->options));
  PetscCall(BenchSeconds(measure, t->time.solve));
  PetscCall(PetscSNPrintf(measure, sizeof measure, "%s %s, with set-up", who, t->options));
  PetscCall(BenchSeconds(measure, t->time.setup + t->time.first));
  const double total = fmin(best->first, t->time.setup + t->time.first);
  if (!(t->time.solve >= best->solve)) *best = t->time;
  best->first = total;
  PetscFunctionReturn(0);
}

/* The least times of a side's candidates. first is that of set-up and first solve together, and setup belongs to the
   candidate with the best solve. */
static PetscErrorCode Best(BenchSide side, const char suite[], const char candidates[], Timing *best)
{
  char list[LENGTH], option[64], *rest = NULL;

  PetscFunctionBeginUser;
  PetscCall(PetscStrncpy(list, candidates, sizeof list));
  PetscCall(PetscSNPrintf(option, sizeof option, "-%s_%s", suite, side == BENCH_OURS ? "ours" : "stock"));
  PetscCall(PetscOptionsGetString(NULL, NULL, option, list, sizeof list, NULL));
  *best   = (Timing){NAN, NAN, NAN, NAN, 0};
  Trial t = {.common = side == BENCH_OURS ? "-ksp_type kkcg -ksp_norm_type unpreconditioned"
                                          : "-ksp_type cg -ksp_norm_type unpreconditioned"};
  for (char *options = strtok_r(list, ";", &rest); options; options = strtok_r(NULL, ";", &rest)) {
    t.options = options;
    t.kept    = (PetscBool)(rest && rest[0] == '+');
    if (bench.block_size == 1 && strstr(options, "pbjacobi")) continue;
    PetscCall(BenchRun(side, TimeSolves, &t));
    /* The recurrence's residual drifts from the true one by rounding. */
    const double allowed = (KK_SINGLE ? 10 : 1.05) * TOLERANCE;
    if (side == BENCH_OURS) PetscCall(BenchExpect(options, t.time.residual, allowed));
    /* A candidate that breaks down does not compete. */
    if (t.time.residual <= allowed) PetscCall(Compete(side, &t, best));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(const char name[], const Timing *ours, const Timing *stock)
{
  char measure[64];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(measure, sizeof measure, "%s, solve phase", name));
  PetscCall(BenchSpeedup(measure, "stock's best", ours->solve, stock->solve));
  PetscCall(PetscSNPrintf(measure, sizeof measure, "%s, with set-up", name));
  PetscCall(BenchSpeedup(measure, "stock's best", ours->first, stock->first));
  PetscFunctionReturn(0);
}

/* On a GPU, PETSc's SOR runs on the host, hundreds of times as slowly as a multiply. */
static PetscErrorCode OneLevel(void)
{
  Timing stock, ours, plain;

  PetscFunctionBeginUser;
  if (!bench.spd) PetscFunctionReturn(0);
  PetscCall(Best(BENCH_STOCK, "cg",
                 bench.device ? "-pc_type jacobi;-pc_type pbjacobi;-pc_type icc"
                              : "-pc_type jacobi;-pc_type pbjacobi;-pc_type sor;-pc_type sor -pc_sor_omega "
                                "1.2;-pc_type bjacobi -sub_pc_type icc",
                 &stock));
  PetscCall(Best(BENCH_OURS, "cg", BLOCKS ";" BLOCKS " -pc_kkgs2_compact -pc_kkgs2_omega 1.2", &ours));
  PetscCall(Best(BENCH_OURS, "plain", "-ksp_type cg -pc_type kkgs2", &plain));
  PetscCall(Report("one-level CG", &ours, &stock));
  PetscCall(BenchSpeedup("PETSc's cg with kkgs2, solve phase", "stock's best", plain.solve, stock.solve));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multigrid(void)
{
  Timing stock, ours;

  PetscFunctionBeginUser;
  if (!bench.spd) PetscFunctionReturn(0);
  PetscCall(Best(BENCH_STOCK, "gamg",
                 bench.device ? "-pc_type gamg;+ " ONCE ";+ " ONCE
                                " -mg_coarse_pc_type jacobi;+ -mg_levels_ksp_max_it 2 -mg_coarse_pc_type jacobi"
                              : "-pc_type gamg;+ " ONCE ";+ " ONCE
                                " -mg_levels_ksp_type richardson -mg_levels_pc_type sor",
                 &stock));
  PetscCall(Best(BENCH_OURS, "gamg", bench.device ? SMOOTHER ";+ -mg_coarse_pc_type kkgs2" : SMOOTHER, &ours));
  PetscCall(Report("CG with GAMG", &ours, &stock));
  /* Set-up that either side leaves to its first solve counts too. */
  PetscCall(BenchSpeedup("GAMG's set-up", "stock's", ours.first - ours.solve, stock.first - stock.solve));
  PetscFunctionReturn(0);
}

/* A step of Newton's method: new values, a new factorization, and a fixed number of iterations. */
static PetscErrorCode TimeNewtonStep(BenchCase *c, void *trial)
{
  Trial *t = trial;
  int    ranks;

  PetscFunctionBeginUser;
  /* The default would be ICC for a matrix that is flagged as symmetric. */
  PetscCallMPI(MPI_Comm_size(c->comm, &ranks));
  t->common = ranks == 1 ? "-ksp_rtol 0 -pc_type ilu" : "-ksp_rtol 0 -pc_type bjacobi -sub_pc_type ilu";
  PetscCall(Begin(c, c->A, t));
  PetscCall(BenchTimeEach(c, BenchNewValues, Solve, t->ksp, &t->time.solve));
  PetscCall(End(c, c->A, t));
  PetscFunctionReturn(0);
}

static PetscErrorCode Newton(void)
{
  Trial stock = {.options = "-ksp_max_it 20"}, ours = stock;

  PetscFunctionBeginUser;
  PetscCall(BenchRun(BENCH_STOCK, TimeNewtonStep, &stock));
  PetscCall(BenchRun(BENCH_OURS, TimeNewtonStep, &ours));
  /* With as many ranks, the two sides run one method. With fewer, ours has larger blocks, and should do no worse. */
  PetscCall(BenchExpect("the residual of GMRES", ours.time.residual,
                        (bench.our_ranks == bench.cores ? 1.01 : 1.5) * stock.time.residual + TOLERANCE));
  PetscCall(BenchSpeedup("GMRES with ILU, refactoring and solve", "stock", ours.time.solve, stock.time.solve));
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_cg     = {"one-level CG to 1e-8, against stock's best preconditioner", OneLevel, NULL};
const BenchSuite bench_suite_gamg   = {"CG with GAMG to 1e-8, against stock's best smoother", Multigrid, NULL};
const BenchSuite bench_suite_newton = {"a Newton step with default GMRES and ILU", Newton, NULL};
