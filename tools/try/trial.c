/* Runs one candidate from a fresh copy of the matrix, so that its time includes all packing and analysis. */
#include "try.h"
#include <kk/config.h>
#include <malloc.h>
#include <petsctime.h>

#if KK_CUDA
  #include <cuda_runtime_api.h>

/* Waits for the device, and returns the bytes in use on it. */
static double DeviceSettle(const Settings *settings)
{
  size_t free_bytes = 0, total = 0;

  if (settings->backend != PETSCKK_BACKEND_CUDA || cudaDeviceSynchronize() || cudaMemGetInfo(&free_bytes, &total))
    return 0;
  return (double)(total - free_bytes);
}
#else
static double DeviceSettle(const Settings *settings PETSC_UNUSED)
{
  return 0;
}
#endif

/* One attempt at a trial. */
typedef struct {
  const Settings *settings;
  const System   *system;
  Trial          *trial;
  Mat             A;
  Vec             b, x;
  KSP             ksp;
  double          limit;    /* seconds for set-up and solve; 0 leaves PETSc's own convergence test in place */
  PetscLogDouble  deadline; /* by this rank's clock */
  void           *test;     /* the context of PETSc's test */
} Run;

static PetscErrorCode MemoryInUse(const Settings *settings, double *bytes)
{
  PetscFunctionBeginUser;
  const struct mallinfo2 heap = mallinfo2();
  *bytes                      = (double)(heap.uordblks + heap.hblkhd) + DeviceSettle(settings);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, bytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the message of a PETSc error in place of printing it. */
static PetscErrorCode KeepMessage(MPI_Comm comm PETSC_UNUSED, int line PETSC_UNUSED, const char *function PETSC_UNUSED,
                                  const char *file PETSC_UNUSED, PetscErrorCode code, PetscErrorType type,
                                  const char *message, void *context)
{
  Trial *trial = context;

  if (type == PETSC_ERROR_INITIAL && message && !trial->cause[0])
    snprintf(trial->cause, sizeof trial->cause, "%.*s", (int)strcspn(message, "\n"), message);
  return code;
}

/* Runs and times a step, unless an earlier one failed. An error on any rank fails the trial on all. */
static PetscErrorCode Step(PetscErrorCode (*step)(Run *), Run *run, double *seconds)
{
  const Settings *settings = run->settings;
  PetscLogDouble  start, end;

  PetscFunctionBeginUser;
  if (run->trial->outcome == FAILED) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscPushErrorHandler(KeepMessage, run->trial));
  PetscCall(PetscTime(&start));
  int failing = step(run) ? settings->rank : settings->ranks;
  DeviceSettle(settings);
  PetscCall(PetscTime(&end));
  PetscCall(PetscPopErrorHandler());

  double elapsed = end - start;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  if (seconds) *seconds += elapsed;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &failing, 1, MPI_INT, MPI_MIN, PETSC_COMM_WORLD));
  if (failing < settings->ranks) {
    run->trial->outcome = FAILED;
    PetscCallMPI(MPI_Bcast(run->trial->cause, sizeof run->trial->cause, MPI_CHAR, failing, PETSC_COMM_WORLD));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's test, and a look at the clock that all ranks agree on. */
static PetscErrorCode TestWithDeadline(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                                       void *context)
{
  Run           *run = context;
  PetscLogDouble now;

  PetscFunctionBeginUser;
  PetscCall(KSPConvergedDefault(ksp, iteration, norm, reason, run->test));
  if (*reason || iteration % 4 != 3) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscTime(&now));
  int late = now > run->deadline;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &late, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  if (late) {
    run->trial->outcome = STOPPED;
    *reason             = KSP_DIVERGED_ITS;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An application has its matrix and vectors in place before it solves, so this step is not timed. */
static PetscErrorCode Prepare(Run *run)
{
  const bool         on_device = run->settings->backend == PETSCKK_BACKEND_CUDA;
  const PetscScalar *from;
  PetscScalar       *to;
  PetscInt           rows;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(run->system->A, MAT_COPY_VALUES, &run->A));
  PetscCall(PetscKKSetEnabled((PetscBool)run->trial->ours));
  if (on_device) PetscCall(MatConvert(run->A, MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &run->A));
  if (run->trial->ours) PetscCall(MatConvert(run->A, MATKKCSR, MAT_INPLACE_MATRIX, &run->A));
  PetscCall(MatCreateVecs(run->A, &run->x, &run->b));
  PetscCall(VecGetLocalSize(run->b, &rows));
  PetscCall(VecGetArrayRead(run->system->b, &from));
  PetscCall(VecGetArrayWrite(run->b, &to));
  PetscCall(PetscArraycpy(to, from, rows));
  PetscCall(VecRestoreArrayWrite(run->b, &to));
  PetscCall(VecRestoreArrayRead(run->system->b, &from));
  if (on_device) PetscCall(MatMult(run->A, run->b, run->x));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &run->ksp));
  PetscCall(KSPSetOperators(run->ksp, run->A, run->A));
  PetscCall(KSPSetTolerances(run->ksp, run->settings->tolerance, 0, PETSC_DEFAULT, 100000));
  PetscCall(KSPSetFromOptions(run->ksp));
  if (run->limit > 0) {
    PetscCall(KSPConvergedDefaultCreate(&run->test));
    PetscCall(KSPSetConvergenceTest(run->ksp, TestWithDeadline, run, NULL));
  }
  PetscCall(PetscTime(&run->deadline));
  run->deadline += run->limit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUp(Run *run)
{
  return KSPSetUp(run->ksp);
}

/* A step of its own, since it can fail on one rank alone. */
static PetscErrorCode SetUpBlocks(Run *run)
{
  return KSPSetUpOnBlocks(run->ksp);
}

static PetscErrorCode Solve(Run *run)
{
  return KSPSolve(run->ksp, run->b, run->x);
}

/* Takes the true residual with the stock matrix, and names the outcome. */
static PetscErrorCode Judge(Run *run)
{
  Trial             *trial = run->trial;
  KSPConvergedReason reason;
  const PetscScalar *solution;
  Vec                x, r;
  PetscReal          size, error, tolerance;

  PetscFunctionBeginUser;
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(MatCreateVecs(run->system->A, &x, &r));
  PetscCall(VecGetArrayRead(run->x, &solution));
  PetscCall(VecPlaceArray(x, solution));
  PetscCall(MatResidual(run->system->A, run->system->b, x, r));
  PetscCall(VecResetArray(x));
  PetscCall(VecRestoreArrayRead(run->x, &solution));
  PetscCall(VecNorm(r, NORM_2, &error));
  PetscCall(VecNorm(run->system->b, NORM_2, &size));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&r));
  trial->residual = fabs((double)(error / size)); /* a NaN prints without a sign */

  PetscCall(KSPGetIterationNumber(run->ksp, &trial->iterations));
  PetscCall(KSPGetConvergedReason(run->ksp, &reason));
  PetscCall(KSPGetTolerances(run->ksp, &tolerance, NULL, NULL, NULL));
  tolerance = PetscMin(tolerance, run->settings->tolerance);
  if (trial->outcome == STOPPED) snprintf(trial->cause, sizeof trial->cause, "ran past %.3g s", run->limit);
  else if (reason < 0) {
    trial->outcome = DIVERGED;
    snprintf(trial->cause, sizeof trial->cause, "%s", KSPConvergedReasons[reason]);
  } else if (!(error <= 10 * tolerance * size)) {
    trial->outcome = INACCURATE;
    snprintf(trial->cause, sizeof trial->cause, "the true residual is over ten times the tolerance");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Attempt(const Settings *settings, const System *system, double limit, Trial *trial)
{
  Run    run = {.settings = settings, .system = system, .trial = trial, .limit = limit};
  double before, after;

  PetscFunctionBeginUser;
  trial->setup = trial->solve = 0;
  PetscCall(MemoryInUse(settings, &before));
  PetscCall(Step(Prepare, &run, NULL));
  PetscCall(Step(SetUp, &run, &trial->setup));
  PetscCall(Step(SetUpBlocks, &run, &trial->setup));
  PetscCall(Step(Solve, &run, &trial->solve));
  PetscCall(MemoryInUse(settings, &after));
  trial->memory = PetscMax(0, after - before);
  PetscCall(Step(Judge, &run, NULL));

  /* An error leaves objects locked or half made. They are given up, since the next candidate needs none of them. */
  PetscCall(PetscKKSetEnabled(PETSC_FALSE));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  (void)(KSPDestroy(&run.ksp) || VecDestroy(&run.b) || VecDestroy(&run.x) || MatDestroy(&run.A));
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscFree(run.test));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only killing the worker ends a set-up, or frees the other ranks when one raises an error inside a solve. So built-in
   candidates that would need that are not started. A step of a set-up takes a nanosecond at the least. */
static bool Refuse(const Settings *settings, const System *system, Trial *trial)
{
  const char *options   = trial->options;
  const bool  multigrid = strstr(options, "gamg") || strstr(options, "hypre");
  double      steps     = 0;

  if (strstr(options, "ilu") || strstr(options, "icc")) steps = system->factor_steps;
  if (multigrid) steps = system->coarsen_steps;
  const double seconds = 1e-9 * steps / settings->ranks;
  if (seconds > (double)settings->time_limit)
    snprintf(trial->cause, sizeof trial->cause, "long rows would hold up its set-up for %.3g s or more", seconds);
  else if (system->zero_on_diagonal && (multigrid || strstr(options, "pc_type sor")))
    snprintf(trial->cause, sizeof trial->cause, "the diagonal has a zero");
  return trial->cause[0];
}

PetscErrorCode TrialRun(const Settings *settings, const System *system, double limit, Trial *trial)
{
  PetscOptions options;

  PetscFunctionBeginUser;
  if (!settings->candidates[0] && Refuse(settings, system, trial)) {
    trial->outcome = SKIPPED;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(OptionsPush(settings, trial, &options));
  PetscCall(Attempt(settings, system, limit, trial));

  /* A short run is at the mercy of noise and of first-use costs, so it is repeated, and the best times count. */
  double spent = trial->setup + trial->solve;
  for (int repeat = 0; repeat < 3 && trial->outcome == CONVERGED && spent < (repeat ? 1 : 3); repeat++) {
    const Trial last = *trial;
    PetscCall(Attempt(settings, system, 0, trial));
    spent += trial->setup + trial->solve;
    trial->setup = PetscMin(trial->setup, last.setup);
    trial->solve = PetscMin(trial->solve, last.solve);
  }
  PetscCall(OptionsPop(settings, trial, &options));
  PetscFunctionReturn(PETSC_SUCCESS);
}
