/* What turning the plugin on costs where set-up cannot pay: small matrices, and matrices that are soon replaced. Each
   job runs with the plugin on and off on the same ranks, and a ratio above 1 is a loss. Choose sizes with -scale. */
#include "bench.h"

enum { MOST_MATRICES = 64, DOUBLINGS = 9, ITERATIONS = 20, ROUNDS = 3 };

static const struct {
  const char *name;
  KSPType     ksp;
  PCType      pc; /* NULL for PETSc's default */
} solvers[] = {{"GMRES + ILU", KSPGMRES, NULL}, {"GMRES + SOR", KSPGMRES, PCSOR}, {"CG + Jacobi", KSPCG, PCJACOBI}};

enum { SOLVERS = sizeof solvers / sizeof *solvers };

/* The figures: whole lives of a matrix; 1, 2, 4, ... multiplies; first solves; solves with new values. */
enum { LIFE, MULTIPLIES, FIRST = MULTIPLIES + DOUBLINGS, AGAIN = FIRST + SOLVERS, FIGURES = AGAIN + SOLVERS };

typedef struct {
  double best[BENCH_SIDES][FIGURES]; /* the least of the rounds; 0 before the first */
  Vec    want[1 + SOLVERS];          /* stock PETSc's product and solutions */
  /* Small jobs are timed on several new matrices in a row. */
  Mat A[MOST_MATRICES];
  KSP ksp[MOST_MATRICES];
  int matrices, multiplies, solver;
} Small;

static void Keep(const BenchCase *c, Small *s, int figure, double seconds)
{
  double *best = &s->best[c->side == BENCH_OURS ? BENCH_OURS : BENCH_STOCK][figure];
  if (*best == 0 || seconds < *best) *best = seconds;
}

static PetscErrorCode Compare(BenchCase *c, const char what[], Vec *want, PetscReal tolerance)
{
  PetscFunctionBeginUser;
  if (c->side == BENCH_OURS) PetscCall(BenchCheck(what, c->y, *want, tolerance));
  else if (!*want) PetscCall(BenchGather(c->y, want));
  PetscFunctionReturn(0);
}

static PetscErrorCode Life(BenchCase *c, void *unused)
{
  Mat A;

  PetscFunctionBeginUser;
  (void)unused;
  PetscCall(MatDuplicate(c->A, MAT_COPY_VALUES, &A));
  PetscCall(MatMult(A, c->x, c->y));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multiply(BenchCase *c, void *data)
{
  const Small *s = data;

  PetscFunctionBeginUser;
  for (int m = 0; m < s->matrices; m++)
    for (int k = 0; k < s->multiplies; k++) PetscCall(MatMult(s->A[m], c->x, c->y));
  PetscFunctionReturn(0);
}

static PetscErrorCode CreateMatrices(BenchCase *c, Small *s)
{
  PetscFunctionBeginUser;
  for (int m = 0; m < s->matrices; m++) PetscCall(MatDuplicate(c->A, MAT_COPY_VALUES, &s->A[m]));
  PetscFunctionReturn(0);
}

static PetscErrorCode DestroyMatrices(Small *s)
{
  PetscFunctionBeginUser;
  for (int m = 0; m < s->matrices; m++) {
    PetscCall(KSPDestroy(&s->ksp[m]));
    PetscCall(MatDestroy(&s->A[m]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeMultiplies(BenchCase *c, Small *s)
{
  double total = 0, seconds;

  PetscFunctionBeginUser;
  PetscCall(BenchTime(c, Life, NULL, &seconds));
  Keep(c, s, LIFE, seconds);
  PetscCall(CreateMatrices(c, s));
  for (int d = 0; d < DOUBLINGS; d++) {
    s->multiplies = d ? 1 << (d - 1) : 1;
    PetscCall(BenchTimeOnce(c, Multiply, s, &seconds));
    total += seconds / s->matrices;
    Keep(c, s, MULTIPLIES + d, total);
  }
  PetscCall(Compare(c, "MatMult", &s->want[0], BENCH_ROUNDING));
  PetscCall(DestroyMatrices(s));
  PetscFunctionReturn(0);
}

/* Both sides take the same number of iterations, unless they converge. */
static PetscErrorCode Solve(BenchCase *c, void *data)
{
  Small *s = data;
  PC     pc;

  PetscFunctionBeginUser;
  for (int m = 0; m < s->matrices; m++) {
    if (!s->ksp[m]) {
      PetscCall(KSPCreate(c->comm, &s->ksp[m]));
      PetscCall(KSPSetOperators(s->ksp[m], s->A[m], s->A[m]));
      PetscCall(KSPSetType(s->ksp[m], solvers[s->solver].ksp));
      PetscCall(KSPSetTolerances(s->ksp[m], PETSC_SQRT_MACHINE_EPSILON, 0, PETSC_MAX_REAL, ITERATIONS));
      PetscCall(KSPGetPC(s->ksp[m], &pc));
      if (solvers[s->solver].pc) PetscCall(PCSetType(pc, solvers[s->solver].pc));
    }
    PetscCall(KSPSolve(s->ksp[m], c->x, c->y));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeSolves(BenchCase *c, Small *s)
{
  double seconds;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrices(c, s));
  PetscCall(BenchTimeOnce(c, Solve, s, &seconds));
  Keep(c, s, FIRST + s->solver, seconds / s->matrices);
  for (int m = 0; m < s->matrices; m++) PetscCall(BenchNewValues(&(BenchCase){.A = s->A[m]}, NULL));
  PetscCall(BenchTimeOnce(c, Solve, s, &seconds));
  Keep(c, s, AGAIN + s->solver, seconds / s->matrices);
  PetscCall(Compare(c, solvers[s->solver].name, &s->want[1 + s->solver], 1000 * PETSC_SQRT_MACHINE_EPSILON));
  PetscCall(DestroyMatrices(s));
  PetscFunctionReturn(0);
}

static PetscErrorCode Round(BenchCase *c, void *data)
{
  Small *s = data;

  PetscFunctionBeginUser;
  PetscCall(TimeMultiplies(c, s));
  for (s->solver = 0; s->solver < SOLVERS; s->solver++)
    if (bench.spd || strcmp(solvers[s->solver].ksp, KSPCG) != 0) PetscCall(TimeSolves(c, s));
  PetscFunctionReturn(0);
}

static PetscErrorCode Report(const double ours[], const double stock[])
{
  int  worst = MULTIPLIES + 1;
  char measure[64];

  PetscFunctionBeginUser;
  for (int f = worst; f < FIRST; f++)
    if (ours[f] / stock[f] > ours[worst] / stock[worst]) worst = f;
  PetscCall(BenchCost("copy, multiply once, destroy", "stock times", ours[LIFE], stock[LIFE]));
  PetscCall(BenchCost("the first multiply", "stock times", ours[MULTIPLIES], stock[MULTIPLIES]));
  PetscCall(BenchCost("2 to 256 multiplies, at worst", "stock times", ours[worst], stock[worst]));
  PetscCall(BenchCount("multiplies in that worst case", 1 << (worst - MULTIPLIES)));
  for (int f = FIRST; f < FIGURES; f++) {
    PetscCall(PetscSNPrintf(measure, sizeof measure, "%s, %s", solvers[(f - FIRST) % SOLVERS].name,
                            f < AGAIN ? "first solve" : "new values"));
    if (stock[f] > 0) PetscCall(BenchCost(measure, "stock times", ours[f], stock[f]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(void)
{
  const PetscInt work   = bench.csr.nnz + (bench.device ? 30000 : 0);
  const int      rounds = bench.rehearsal || work > 1000000 ? 1 : ROUNDS;
  Small          s      = {.matrices = (int)PetscClipInterval(100000 / (work + 1), 1, MOST_MATRICES)};

  PetscFunctionBeginUser;
  PetscCheck(bench.our_ranks == 1 || bench.our_ranks == bench.cores, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG,
             "The suite small compares on the same ranks, so -our_ranks must be 1 or %d", bench.cores);
  for (int round = 0; round < rounds; round++) {
    PetscCall(BenchRun(bench.our_ranks == 1 ? BENCH_SINGLE : BENCH_STOCK, Round, &s));
    PetscCall(BenchRun(BENCH_OURS, Round, &s));
  }
  PetscCall(Report(s.best[BENCH_OURS], s.best[BENCH_STOCK]));
  for (int k = 0; k <= SOLVERS; k++) PetscCall(VecDestroy(&s.want[k]));
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_small = {"the cost of the plugin on small and short-lived matrices", Run, NULL};
