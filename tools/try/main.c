/* petsckk-try: ranks stock PETSc's solvers and ours on the user's own system.

   A candidate can crash, exhaust memory or spend hours in a set-up that nothing can interrupt. So a worker process runs
   the trials, and this one, which never starts PETSc, outlives it: it starts another for the remaining candidates, and
   prints the ranking. */
#include "try.h"
#include <errno.h>
#include <kk/config.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOLVED, UNSOLVED, REFUSED, ENDED_EARLY };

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
    "The exit status is 0 if a candidate converged, 1 if none did, 2 for bad input, and 3 if the run ended early.\n";

static volatile sig_atomic_t worker, interrupt;

static void Interrupt(int number)
{
  interrupt = number;
  if (worker > 0) kill(worker, SIGKILL);
}

static int Work(int argc, char **argv, Progress *progress)
{
  Complaint complaint = {""};

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  PetscCall(PetscInitialize(&argc, &argv, NULL, usage));
  /* PETSc would turn a crash, or a closed pipe, into an error that hides the signal. */
  PetscCall(PetscPopSignalHandler());
  PetscCall(Compare(argv[1], progress, &complaint));
  if (complaint.text[0]) PetscCall(PetscFPrintf(PETSC_COMM_WORLD, stderr, "petsckk-try: %s\n", complaint.text));
  PetscCall(PetscFinalize());
  return complaint.text[0] ? REFUSED : 0;
}

/* Returns the worker's wait status. */
static int RunWorker(int argc, char **argv, Progress *progress)
{
  const pid_t child  = fork();
  int         status = 0;

  if (child == 0) exit(Work(argc, argv, progress));
  worker = child;
  signal(SIGINT, Interrupt);
  signal(SIGTERM, Interrupt);
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    perror("petsckk-try");
    exit(REFUSED);
  }
  signal(SIGINT, SIG_DFL);
  signal(SIGTERM, SIG_DFL);
  return status;
}

/* Marks the trial that the worker died in. */
static void Bury(int status, Progress *progress)
{
  Trial       *trial  = &progress->trials.trials[progress->trials.finished++];
  const int    number = interrupt ? interrupt : WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  const size_t size   = sizeof trial->cause;

  trial->outcome = KILLED;
  if (number == SIGALRM) snprintf(trial->cause, size, "it could not be stopped at the time limit");
  else if (number) snprintf(trial->cause, size, "by the signal '%s'", strsignal(number));
  else snprintf(trial->cause, size, "it ended the process with status %d", WEXITSTATUS(status));
  progress->running = false;
  if (progress->settings.rank == 0) ReportProgress(trial);
}

static int Conclude(const Settings *settings, Trials *trials)
{
  for (Trial *trial = trials->trials + trials->finished; trials->finished < trials->count; trials->finished++) {
    trial->outcome = SKIPPED;
    snprintf(trial++->cause, sizeof trial->cause, "the run ended first");
  }
  ReportRanking(settings, trials);
  if (settings->csv[0] && !ReportCSV(trials, settings->csv)) {
    fprintf(stderr, "petsckk-try: %s: %s.\n", settings->csv, strerror(errno));
    return REFUSED;
  }
  return trials->trials[0].outcome == CONVERGED ? SOLVED : UNSOLVED;
}

int main(int argc, char **argv)
{
  const char *path = argc > 1 ? argv[1] : "-";

  if (!strcmp(path, "--version")) return puts("petsckk " KK_VERSION) < 0;
  if (!strcmp(path, "-h") || !strcmp(path, "-help") || !strcmp(path, "--help")) return fputs(usage, stdout) < 0;
  if (path[0] == '-') {
    fprintf(stderr, "petsckk-try: the first argument must be the matrix file.\n%s", usage);
    return REFUSED;
  }
  Progress *progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (progress == MAP_FAILED) {
    perror("petsckk-try");
    return REFUSED;
  }

  int status;
  while ((status = RunWorker(argc, argv, progress))) {
    if (!progress->running && !WIFEXITED(status)) return 128 + WTERMSIG(status);
    if (!progress->running) return progress->trials.finished ? ENDED_EARLY : REFUSED;
    Bury(status, progress);
    if (interrupt || !progress->can_restart) break;
  }
  /* mpiexec ends all ranks once one fails, so the others leave rank 0 the time to print. */
  if (progress->settings.rank > 0 && status) sleep(2);
  const int result = progress->settings.rank > 0 ? SOLVED : Conclude(&progress->settings, &progress->trials);
  return status ? ENDED_EARLY : result;
}
