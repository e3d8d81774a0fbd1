/* The worker's job: reads the options and the system, and runs the trials that are left. */
#include "try.h"
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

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
  PetscCall(OptionsKeepCommon(settings));
  PetscCall(PetscKKGetBackend(&settings->backend, &settings->threads));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &settings->rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &settings->ranks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Finds out, before the long part of the run, whether the CSV file can be written. */
static PetscErrorCode CheckCSV(const Settings *settings, Complaint *complaint)
{
  const char *inputs[] = {settings->matrix, settings->rhs, settings->candidates};
  struct stat output, input;

  PetscFunctionBeginUser;
  if (settings->rank == 0) {
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(inputs); k++)
      if (!stat(settings->csv, &output) && !stat(inputs[k], &input) && input.st_dev == output.st_dev &&
          input.st_ino == output.st_ino)
        Complain(complaint, "the table would overwrite an input. Give -csv another name.");
    FILE *file = fopen(settings->csv, "a");
    if (!file || fclose(file)) Complain(complaint, "%s.", strerror(errno));
  }
  PetscCall(ComplaintShare(settings->csv, complaint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsPipe(const char path[])
{
  struct stat status;
  return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* A trial that is far behind the best of its own side is stopped early. The alarm ends one that cannot be stopped. */
static PetscErrorCode RunTrials(const System *system, Progress *progress)
{
  const Settings *settings = &progress->settings;
  Trials         *trials   = &progress->trials;

  PetscFunctionBeginUser;
  while (trials->finished < trials->count) {
    Trial       *trial = &trials->trials[trials->finished];
    const Trial *best  = ReportBest(trials, trial->ours, true);
    const double limit = PetscMin((double)settings->time_limit, best ? 1 + 4 * (best->setup + best->solve) : INFINITY);

    /* mpiexec can splice an unfinished line into the other stream. */
    PetscCall(PetscFPrintf(PETSC_COMM_WORLD, stderr, "[%u/%u] %s %s:%c", trials->finished + 1, trials->count,
                           trial->ours ? "petsckk" : "PETSc", trial->options, settings->ranks > 1 ? '\n' : ' '));
    progress->running = true;
    alarm((unsigned)(1.5 * (double)settings->time_limit) + 5);
    PetscCall(TrialRun(settings, system, limit, trial));
    alarm(0);
    progress->running = false;
    trials->finished++;
    if (settings->rank == 0) ReportProgress(trial);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A symmetric matrix with a positive diagonal may still be indefinite. */
static bool CGBrokeDown(const Trials *trials)
{
  bool diverged = false;

  for (unsigned k = 0; k < trials->count; k++) diverged |= trials->trials[k].outcome == DIVERGED;
  return diverged && strstr(trials->trials[trials->count - 1].options, "cg ") && !ReportBest(trials, false, true) &&
         !ReportBest(trials, true, true);
}

static PetscErrorCode RunAll(const System *system, Progress *progress)
{
  const Settings *settings = &progress->settings;
  Trials         *trials   = &progress->trials;

  PetscFunctionBeginUser;
  /* MPI cannot start twice, nor a pipe be read twice. */
  progress->can_restart = settings->ranks == 1 && !IsPipe(settings->matrix) && !IsPipe(settings->rhs);
  if (!trials->finished) PetscCall(ReportSystem(settings, system));
  if (!trials->count) PetscCall(CandidatesAdd(settings, system->for_cg, trials));
  PetscCall(RunTrials(system, progress));
  if (!settings->candidates[0] && CGBrokeDown(trials)) PetscCall(CandidatesAdd(settings, false, trials));
  PetscCall(RunTrials(system, progress));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Compare(const char path[], Progress *progress, Complaint *complaint)
{
  Settings *settings = &progress->settings;
  System    system   = {0};

  PetscFunctionBeginUser;
  PetscCall(PetscKKInitializePackage());
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(ReadSettings(path, settings, complaint));
  if (!complaint->text[0] && settings->candidates[0] && !progress->trials.count)
    PetscCall(CandidatesRead(settings, &progress->trials, complaint));
  if (!complaint->text[0]) PetscCall(SystemLoad(settings, &system, complaint));
  if (!complaint->text[0]) PetscCall(SystemSurvey(&system, complaint));
  if (!complaint->text[0] && settings->csv[0]) PetscCall(CheckCSV(settings, complaint));
  if (!complaint->text[0]) PetscCall(RunAll(&system, progress));
  PetscCall(VecDestroy(&system.b));
  PetscCall(MatDestroy(&system.A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
