/* Times our kernels beside stock PETSc and the vendor libraries, and checks each result. */
#include "harness.h"

static const char help[] = "Times petsckk beside stock PETSc. On N cores: mpiexec -n N --bind-to none petsckk-bench\n";

#define SUITE(name) extern const BenchSuite bench_suite_##name;
#include <suites.h>
#undef SUITE

static const struct {
  const char       *name;
  const BenchSuite *suite;
} suites[] = {
#define SUITE(name) {#name, &bench_suite_##name},
#include <suites.h>
#undef SUITE
};

enum { SUITES = sizeof suites / sizeof *suites, MOST = 64 };

/* The size, as a share of the full one, of the operator that a rehearsal runs on. */
static const double rehearsal_scale = 0.005;

BenchState bench;

typedef struct {
  PetscInt  suite[MOST], suites;
  char     *operator_name[MOST]; /* owned */
  PetscInt  operators;
  PetscReal scale[MOST];
  PetscInt  scales;
  char      csv_file[PETSC_MAX_PATH_LEN];
  PetscBool list, rehearse;
} Plan;

/* A list of words from an option, or from the default. */
static PetscErrorCode ReadWords(const char option[], const char fallback[], char *words[], PetscInt *count)
{
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, option, &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, option, fallback));
  *count = MOST;
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, option, words, count, NULL));
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadSuites(Plan *plan)
{
  char *names[MOST];

  PetscFunctionBeginUser;
  PetscCall(ReadWords("-suites", "mult", names, &plan->suites));
  for (PetscInt k = 0; k < plan->suites; k++) {
    PetscInt s = 0;
    while (s < SUITES && strcmp(names[k], suites[s].name) != 0) s++;
    PetscCheck(s < SUITES, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "There is no suite %s; -list shows them", names[k]);
    plan->suite[k] = s;
    PetscCall(PetscFree(names[k]));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode ReadPlan(Plan *plan)
{
  PetscInt our_ranks = 1;

  PetscFunctionBeginUser;
  *plan     = (Plan){.scale = {1}, .scales = MOST, .rehearse = PETSC_TRUE};
  bench.pin = bench.vendors = PETSC_TRUE;
  bench.seconds             = (PetscReal)0.05;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &bench.cores));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Benchmark: -suites a,b and -operators a,b,FILE choose what runs", NULL);
  PetscCall(PetscOptionsBool("-list", "List the suites and operators", NULL, plan->list, &plan->list, NULL));
  PetscCall(
      PetscOptionsRealArray("-scale", "Sizes, as shares of the full one", NULL, plan->scale, &plan->scales, NULL));
  PetscCall(PetscOptionsInt("-our_ranks", "The ranks that share the cores on our side", NULL, 1, &our_ranks, NULL));
  PetscCall(PetscOptionsBool("-pin", "Pin ranks and threads to cores", NULL, bench.pin, &bench.pin, NULL));
  PetscCall(PetscOptionsBool("-vendors", "Time cuSPARSE and MKL too", NULL, bench.vendors, &bench.vendors, NULL));
  PetscCall(PetscOptionsBool("-rehearse", "Load code by a small run", NULL, plan->rehearse, &plan->rehearse, NULL));
  PetscCall(PetscOptionsReal("-seconds", "Time to spend on one figure", NULL, bench.seconds, &bench.seconds, NULL));
  PetscCall(
      PetscOptionsString("-csv", "Append the figures to a file", NULL, "", plan->csv_file, PETSC_MAX_PATH_LEN, NULL));
  PetscOptionsEnd();
  PetscCheck(our_ranks > 0 && bench.cores % our_ranks == 0, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-our_ranks %" PetscInt_FMT " must divide the %d ranks", our_ranks, bench.cores);
  bench.our_ranks = (int)our_ranks;
  plan->scales    = PetscMax(plan->scales, 1);
  PetscCall(ReadSuites(plan));
  PetscCall(ReadWords("-operators", "var7,var27,block81,cloud,var5", plan->operator_name, &plan->operators));
  PetscFunctionReturn(0);
}

static PetscErrorCode List(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Suites:\n"));
  for (int s = 0; s < SUITES; s++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %-12s %s\n", suites[s].name, suites[s].suite->about));
  PetscCall(BenchOperatorsList());
  PetscFunctionReturn(0);
}

static PetscErrorCode RunOperator(const Plan *plan, const char name[], double scale)
{
  sparse matrix;

  PetscFunctionBeginUser;
  PetscCall(BenchOperatorBegin(name, scale, &matrix));
  if (plan->scales > 1) {
    char column[64];
    PetscCall(PetscSNPrintf(column, sizeof column, "%s@%.3g", bench.name, scale));
    BenchColumn(column);
  } else BenchColumn(bench.name);
  for (PetscInt k = 0; k < plan->suites; k++) {
    const BenchSuite *suite = suites[plan->suite[k]].suite;
    BenchReportSuite(suites[plan->suite[k]].name);
    if (!suite->each) continue;
    const double start = MPI_Wtime();
    PetscCall(suite->each());
    if (!bench.rehearsal)
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %s took %.2f s\n", suites[plan->suite[k]].name, MPI_Wtime() - start));
  }
  PetscCall(BenchOperatorEnd(&matrix));
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(const Plan *plan)
{
  PetscBool needs_operators = PETSC_FALSE;

  PetscFunctionBeginUser;
  for (PetscInt k = 0; k < plan->suites; k++) {
    const BenchSuite *suite = suites[plan->suite[k]].suite;
    BenchReportSuite(suites[plan->suite[k]].name);
    BenchColumn("all");
    if (suite->once) PetscCall(suite->once());
    if (suite->each) needs_operators = PETSC_TRUE;
  }
  for (PetscInt k = 0; needs_operators && k < plan->operators; k++) {
    const char *name = plan->operator_name[k];
    if (plan->rehearse) {
      bench.rehearsal = PETSC_TRUE;
      PetscCall(RunOperator(plan, operator_find(name) ? name : "cloud", rehearsal_scale));
      bench.rehearsal = PETSC_FALSE;
    }
    for (PetscInt s = 0; s < plan->scales; s++) PetscCall(RunOperator(plan, name, (double)plan->scale[s]));
  }
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  Plan      plan;
  PetscBool failed = PETSC_FALSE;

  /* MKL shares our OpenMP threads. */
  setenv("MKL_THREADING_LAYER", "GNU", 0);
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadPlan(&plan));
  if (plan.list) PetscCall(List());
  else {
    PetscCall(BenchSidesBegin());
    PetscCall(BenchReportBegin(plan.csv_file));
    PetscCall(Run(&plan));
    PetscCall(BenchReportEnd(&failed));
    PetscCall(BenchSidesEnd());
  }
  for (PetscInt k = 0; k < plan.operators; k++) PetscCall(PetscFree(plan.operator_name[k]));
  PetscCall(PetscFinalize());
  return failed ? 1 : 0;
}
