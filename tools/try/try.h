/* The parts of petsckk-try. Functions that return a PetscErrorCode are collective, and the others need no PETSc. A
   fault of the user's is no PETSc error: it comes back as a complaint, the same on every rank, whose text is empty if
   all is well. */
#ifndef TRY_TRY_H
#define TRY_TRY_H

#include "readers.h"
#include <petsckk.h>

#if PETSC_VERSION_LT(3, 19, 0)
  #define PETSC_SUCCESS 0
#endif

enum { OPTIONS_LENGTH = 1024, MOST_TRIALS = 128 };

typedef struct {
  char      matrix[PETSC_MAX_PATH_LEN], rhs[PETSC_MAX_PATH_LEN];
  char      csv[PETSC_MAX_PATH_LEN], candidates[PETSC_MAX_PATH_LEN];
  PetscInt  block_size; /* 0 takes the file's */
  PetscReal tolerance, time_limit;
  char      common[PETSC_MAX_PATH_LEN]; /* the user's options for all candidates, as a shell takes them */
  /* Where petsckk runs. */
  PetscKKBackend backend;
  PetscInt       threads;
  PetscMPIInt    rank, ranks;
} Settings;

typedef struct {
  Mat       A; /* stock AIJ on the host, and so the judge of every answer */
  Vec       b;
  PetscBool b_given;
  /* What decides which candidates can run. */
  PetscBool for_cg;                      /* Hermitian, with a positive diagonal */
  PetscBool zero_on_diagonal;            /* stored or not */
  double    entries;                     /* of A */
  double    factor_steps, coarsen_steps; /* estimates of the inner loops of an ILU and of a multigrid set-up */
} System;

typedef enum { CONVERGED, INACCURATE, DIVERGED, STOPPED, FAILED, KILLED, SKIPPED } Outcome;

typedef struct {
  char     options[OPTIONS_LENGTH];
  bool     ours;
  Outcome  outcome;
  char     cause[256]; /* of the outcome; for CONVERGED, the options that had no effect, if any */
  PetscInt iterations;
  double   setup, solve; /* seconds */
  double   residual;     /* |b - A x| / |b| */
  double   memory;       /* bytes that the matrix and the solver hold, on all ranks and their devices */
} Trial;

typedef struct {
  unsigned count, finished;
  Trial    trials[MOST_TRIALS];
} Trials;

/* What a worker process shares with the process that started it. */
typedef struct {
  Settings settings;
  Trials   trials;
  bool     running; /* the first unfinished trial has begun */
  bool     can_restart;
} Progress;

PetscErrorCode Compare(const char path[], Progress *progress, Complaint *complaint);

/* Gives every rank the complaint of rank 0, with the file's name before it. */
PetscErrorCode ComplaintShare(const char path[], Complaint *complaint);

PetscErrorCode SystemLoad(const Settings *settings, System *system, Complaint *complaint);
PetscErrorCode SystemSurvey(System *system, Complaint *complaint);

/* Appends the built-in candidates that use conjugate gradients, or the others. */
PetscErrorCode CandidatesAdd(const Settings *settings, bool cg, Trials *trials);
/* Appends a candidate for each line of the user's file. */
PetscErrorCode CandidatesRead(const Settings *settings, Trials *trials, Complaint *complaint);

/* Runs the trial's options and fills in the rest of it. The solve is stopped once it and the set-up pass the limit. */
PetscErrorCode TrialRun(const Settings *settings, const System *system, double limit, Trial *trial);

/* Notes the options that are left for the candidates, once petsckk-try has taken its own. */
PetscErrorCode OptionsKeepCommon(Settings *settings);
/* Makes a trial's options current, and then those of the command line again. */
PetscErrorCode OptionsPush(const Settings *settings, const Trial *trial, PetscOptions *options);
PetscErrorCode OptionsPop(const Settings *settings, Trial *trial, PetscOptions *options);
/* Prints what gives a program the trial's solver, for a shell. */
void OptionsPrint(const Settings *settings, const Trial *trial);

/* The converged trial of that side with the least time, or NULL. */
const Trial   *ReportBest(const Trials *trials, bool ours, bool with_setup);
PetscErrorCode ReportSystem(const Settings *settings, const System *system);
void           ReportProgress(const Trial *trial);
/* Sorts the trials, and prints the table, the verdict and the options to paste. */
void ReportRanking(const Settings *settings, Trials *trials);
/* Returns false, with errno set, if writing failed. */
bool ReportCSV(const Trials *trials, const char path[]);

#endif
