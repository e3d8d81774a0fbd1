/* All that petsckk-try prints about its trials. */
#include "try.h"

static const char *const outcomes[] = {"converged", "inaccurate", "diverged", "stopped", "failed", "killed", "skipped"};

static const char *Side(const Trial *trial)
{
  return trial->ours ? "petsckk" : "PETSc";
}

static double Time(const Trial *trial, bool with_setup)
{
  return trial->solve + (with_setup ? trial->setup : 0);
}

/* Whether the first time is less by more than the noise of a measurement. */
static bool Beats(double first, double second)
{
  return 1.05 * first < second && first + 1e-4 < second;
}

const Trial *ReportBest(const Trials *trials, bool ours, bool with_setup)
{
  const Trial *best = NULL;

  for (const Trial *t = trials->trials; t < trials->trials + trials->finished; t++)
    if (t->ours == ours && t->outcome == CONVERGED && (!best || Time(t, with_setup) < Time(best, with_setup))) best = t;
  return best;
}

PetscErrorCode ReportSystem(const Settings *settings, const System *system)
{
  PetscInt rows, block_size;

  PetscFunctionBeginUser;
  if (settings->rank > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetSize(system->A, &rows, NULL));
  PetscCall(MatGetBlockSize(system->A, &block_size));
  printf("%" PetscInt_FMT " rows, %.0f entries, block size %" PetscInt_FMT "%s.\n", rows, system->entries, block_size,
         !system->for_cg             ? ""
         : PetscDefined(USE_COMPLEX) ? ", Hermitian with a positive diagonal"
                                     : ", symmetric with a positive diagonal");
  printf("Solving to a relative residual of %.3g, with %s.\n", (double)settings->tolerance,
         system->b_given ? "your right-hand side" : "b = A x for a random x");
  if (settings->backend == PETSCKK_BACKEND_CUDA) printf("Ranks: %d. Both sides run on the GPU.\n\n", settings->ranks);
  else printf("Ranks: %d. Threads for petsckk on each: %" PetscInt_FMT ".\n\n", settings->ranks, settings->threads);
  fflush(stdout);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ReportProgress(const Trial *trial)
{
  if (trial->outcome == CONVERGED) fprintf(stderr, "%.3g s\n", Time(trial, true));
  else fprintf(stderr, "%s\n", outcomes[trial->outcome]);
}

static int Order(const void *first, const void *second)
{
  const Trial *a = first, *b = second;

  if (a->outcome != b->outcome) return a->outcome < b->outcome ? -1 : 1;
  return (Time(a, true) > Time(b, true)) - (Time(a, true) < Time(b, true));
}

static void PrintTable(const Trials *trials)
{
  printf("\n%-7s %9s %10s %9s %10s %9s %11s  options\n", "", "total (s)", "set-up (s)", "solve (s)", "iterations",
         "residual", "memory (MB)");
  for (const Trial *t = trials->trials; t < trials->trials + trials->count; t++) {
    char figures[128] = "";
    if (t->outcome < FAILED)
      snprintf(figures, sizeof figures, "%9.3g %10.3g %9.3g %10lld %9.1e %11.1f", Time(t, true), t->setup, t->solve,
               (long long)t->iterations, t->residual, t->memory / 1e6);
    printf("%-7s %-63s  %s", Side(t), figures, t->options);
    if (t->outcome != CONVERGED || t->cause[0]) printf("  [%s: %s]", outcomes[t->outcome], t->cause);
    printf("\n");
  }
}

/* Says which side wins, and returns its best trial. A tie goes to stock PETSc. */
static const Trial *PrintVerdict(const Trials *trials, bool with_setup)
{
  const Trial *stock = ReportBest(trials, false, with_setup), *ours = ReportBest(trials, true, with_setup);

  printf("%s: ", with_setup ? "Set-up and one solve" : "Solve alone");
  if (!stock || !ours) {
    printf("%s wins; no candidate of the other side converged.\n", stock ? "stock PETSc" : "petsckk");
    return stock ? stock : ours;
  }
  const double theirs = Time(stock, with_setup), mine = Time(ours, with_setup);
  if (Beats(mine, theirs)) printf("petsckk wins, at %.2f times the speed of stock PETSc's best.\n", theirs / mine);
  else if (Beats(theirs, mine)) printf("stock PETSc wins, at %.2f times the speed of petsckk's best.\n", mine / theirs);
  else printf("a tie, so stay with stock PETSc.\n");
  return Beats(mine, theirs) ? ours : stock;
}

void ReportRanking(const Settings *settings, Trials *trials)
{
  qsort(trials->trials, (size_t)trials->count, sizeof(Trial), Order);
  PrintTable(trials);
  printf("\n");
  if (trials->trials[0].outcome != CONVERGED) {
    printf("No candidate converged. Raise -time_limit or -ksp_rtol, or list other solvers with -candidates, such as\n"
           "  -ksp_type preonly -pc_type lu\n");
    return;
  }
  const Trial *once  = PrintVerdict(trials, true);
  const Trial *often = PrintVerdict(trials, false);
  if (settings->backend != PETSCKK_BACKEND_CUDA && settings->threads > 1)
    printf("petsckk had more cores than stock PETSc. For equal terms, run this under mpiexec -n %" PetscInt_FMT ".\n",
           settings->ranks * settings->threads);
  if (Beats(often->solve, once->solve) && often->setup > once->setup) {
    printf("\nOptions for %.0f or more solves with one matrix:\n",
           ceil((often->setup - once->setup) / (once->solve - often->solve) + 1e-9));
    OptionsPrint(settings, often);
  }
  printf("\nOptions to paste:\n");
  OptionsPrint(settings, once);
}

/* The leading space keeps a spreadsheet from taking "-ksp_type ..." for a formula. */
static void WriteText(const char *text, FILE *file)
{
  fputs(*text && strchr("=+-@\t\r", *text) ? "\" " : "\"", file);
  for (; *text; text++) {
    if (*text == '"') fputc('"', file);
    fputc(*text, file);
  }
  fputc('"', file);
}

bool ReportCSV(const Trials *trials, const char path[])
{
  FILE *file = fopen(path, "w");

  if (!file) return false;
  fputs("side,outcome,setup_seconds,solve_seconds,iterations,true_residual,memory_bytes,options,cause\n", file);
  for (const Trial *t = trials->trials; t < trials->trials + trials->count; t++) {
    fprintf(file, "%s,%s,", Side(t), outcomes[t->outcome]);
    if (t->outcome >= FAILED) fputs(",,,,,", file);
    else
      fprintf(file, "%.6g,%.6g,%lld,%.3e,%.0f,", t->setup, t->solve, (long long)t->iterations, t->residual, t->memory);
    WriteText(t->options, file);
    fputc(',', file);
    WriteText(t->cause, file);
    fputc('\n', file);
  }
  const bool written = !ferror(file);
  return !fclose(file) && written;
}
