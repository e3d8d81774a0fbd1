/* petsckk-try: ranks stock PETSc's solvers and ours on the user's own system. */
#include "try.h"
#include <errno.h>
#include <kk/config.h>
#include <signal.h>
#include <sys/stat.h>

enum { SOLVED, UNSOLVED, REFUSED };

static const char usage[] =
    "Usage: [mpiexec -n RANKS] petsckk-try FILE [OPTION...]\n"
    "Ranks stock PETSc's solvers and petsckk's on the matrix in FILE, and prints the options to paste.\n"
    "FILE is Matrix Market text, or what a PETSc program writes with -ksp_view_mat binary -ksp_view_rhs binary.\n\n"
    "  -rhs FILE          the right-hand side, in either format (default: the vector after the matrix, or A times a "
    "random x)\n"
    "  -block_size N      unknowns at each node (default: from FILE.info, or 1)\n"
    "  -ksp_rtol R        the relative residual to reach (default: 1e-8, or 1e-4 in single precision)\n"
    "  -time_limit S      seconds for each candidate (default: 30)\n"
    "  -candidates FILE   your own list, with the options of one solver on each line\n"
    "  -csv FILE          write the table there too\n\n"
    "Other PETSc and petsckk options apply to every candidate, such as -kk_backend serial or -ksp_gmres_restart 100.\n"
    "The exit status is 0 if a candidate converged, 1 if none did, and 2 for bad input.\n";

/* Reads an option whose value must be there. A bad number is a complaint too, hence the parsing by hand. */
static PetscErrorCode GetText(const char name[], char text[PETSC_MAX_PATH_LEN], Complaint *complaint)
{
  PetscBool set;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, name, text, PETSC_MAX_PATH_LEN, &set));
  PetscCall(PetscOptionsClearValue(NULL, name));
  if (set && !text[0]) Complain(complaint, "%s needs a value.", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPositive(const char name[], double below, PetscReal *value, Complaint *complaint)
{
  char text[PETSC_MAX_PATH_LEN] = "", *end;

  PetscFunctionBeginUser;
  PetscCall(GetText(name, text, complaint));
  if (!text[0]) PetscFunctionReturn(PETSC_SUCCESS);
  const double number = strtod(text, &end);
  if (*end || !(number > 0 && number < below))
    Complain(complaint, "%s must be above 0 and below %g, not %s.", name, below, text);
  else *value = (PetscReal)number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadSettings(const char path[], Settings *settings, Complaint *complaint)
{
  PetscReal block_size = 0;

  PetscFunctionBeginUser;
  *settings =
      (Settings){.tolerance = PetscDefined(USE_REAL_SINGLE) ? (PetscReal)1e-4 : (PetscReal)1e-8, .time_limit = 30};
  PetscCall(PetscStrncpy(settings->matrix, path, sizeof settings->matrix));
  PetscCall(GetText("-rhs", settings->rhs, complaint));
  PetscCall(GetText("-csv", settings->csv, complaint));
  PetscCall(GetText("-candidates", settings->candidates, complaint));
  PetscCall(GetPositive("-ksp_rtol", 1, &settings->tolerance, complaint));
  PetscCall(GetPositive("-time_limit", 1e9, &settings->time_limit, complaint));
  PetscCall(GetPositive("-block_size", 1e6, &block_size, complaint));
  settings->block_size = (PetscInt)block_size;
  if ((PetscReal)settings->block_size != block_size) Complain(complaint, "-block_size must be a whole number.");
  PetscCall(PetscKKGetBackend(&settings->backend, &settings->threads));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &settings->rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &settings->ranks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Opens the CSV file on rank 0, before the long part of the run. */
static PetscErrorCode OpenCSV(const Settings *settings, FILE **file, Complaint *complaint)
{
  const char *inputs[] = {settings->matrix, settings->rhs, settings->candidates};
  struct stat output, input;

  PetscFunctionBeginUser;
  if (settings->rank == 0) {
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(inputs); k++)
      if (!stat(settings->csv, &output) && !stat(inputs[k], &input) && input.st_dev == output.st_dev &&
          input.st_ino == output.st_ino)
        Complain(complaint, "the table would overwrite an input. Give -csv another name.");
    if (!complaint->text[0] && !(*file = fopen(settings->csv, "w"))) Complain(complaint, "%s.", strerror(errno));
  }
  PetscCall(ComplaintShare(settings->csv, complaint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs the trials from first on. One that is far behind the best of its own side is stopped early. */
static PetscErrorCode RunTrials(const Settings *settings, const System *system, int first, Trials *trials)
{
  const int count = trials->count;

  PetscFunctionBeginUser;
  for (trials->count = first; trials->count < count; trials->count++) {
    Trial       *trial = &trials->trials[trials->count];
    const Trial *best  = ReportBest(trials, trial->ours, true);
    const double limit = PetscMin((double)settings->time_limit, best ? 1 + 4 * (best->setup + best->solve) : INFINITY);

    PetscCall(PetscFPrintf(PETSC_COMM_WORLD, stderr, "[%d/%d] %s %s: ", trials->count + 1, count,
                           trial->ours ? "petsckk" : "PETSc", trial->options));
    PetscCall(TrialRun(settings, system, limit, trial));
    PetscCall(ReportProgress(trial));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool AnyConverged(const Trials *trials)
{
  return ReportBest(trials, false, true) || ReportBest(trials, true, true);
}

static PetscErrorCode Compare(const Settings *settings, const System *system, Trials *trials)
{
  PetscFunctionBeginUser;
  PetscCall(ReportSystem(settings, system));
  if (!settings->candidates[0]) PetscCall(CandidatesAdd(settings, system->for_cg, trials));
  PetscCall(RunTrials(settings, system, 0, trials));
  /* A symmetric matrix with a positive diagonal may still be indefinite. */
  bool indefinite = false;
  for (int k = 0; k < trials->count; k++) indefinite |= trials->trials[k].outcome == DIVERGED;
  if (!settings->candidates[0] && system->for_cg && indefinite && !AnyConverged(trials)) {
    const int first = trials->count;
    PetscCall(CandidatesAdd(settings, false, trials));
    PetscCall(RunTrials(settings, system, first, trials));
  }
  PetscCall(ReportRanking(settings, trials));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(const char path[], Trials *trials, Complaint *complaint)
{
  Settings settings;
  System   system = {0};
  FILE    *csv    = NULL;

  PetscFunctionBeginUser;
  PetscCall(PetscKKInitializePackage());
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(ReadSettings(path, &settings, complaint));
  if (!complaint->text[0] && settings.candidates[0]) PetscCall(CandidatesRead(&settings, trials, complaint));
  if (!complaint->text[0]) PetscCall(SystemLoad(&settings, &system, complaint));
  if (!complaint->text[0]) PetscCall(SystemSurvey(&system, complaint));
  if (!complaint->text[0] && settings.csv[0]) PetscCall(OpenCSV(&settings, &csv, complaint));
  if (!complaint->text[0]) PetscCall(Compare(&settings, &system, trials));
  if (csv && !ReportCSV(trials, csv)) Complain(complaint, "%s: %s.", settings.csv, strerror(errno));
  PetscCall(VecDestroy(&system.b));
  PetscCall(MatDestroy(&system.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  static Trials trials;
  Complaint     complaint = {""};
  const char   *path      = argc > 1 ? argv[1] : "-";

  if (!strcmp(path, "--version")) return puts("petsckk " KK_VERSION) < 0;
  if (!strcmp(path, "-h") || !strcmp(path, "-help") || !strcmp(path, "--help")) return fputs(usage, stdout) < 0;
  if (path[0] == '-') {
    fprintf(stderr, "petsckk-try: the first argument must be the matrix file.\n%s", usage);
    return REFUSED;
  }
  PetscCall(PetscInitialize(&argc, &argv, NULL, usage));
  /* PETSc takes a closed pipe, as in "petsckk-try FILE | head", for a crash. */
  signal(SIGPIPE, SIG_DFL);
  PetscCall(Try(path, &trials, &complaint));
  if (complaint.text[0]) PetscCall(PetscFPrintf(PETSC_COMM_WORLD, stderr, "petsckk-try: %s\n", complaint.text));
  PetscCall(PetscFinalize());
  return complaint.text[0] ? REFUSED : AnyConverged(&trials) ? SOLVED : UNSOLVED;
}
