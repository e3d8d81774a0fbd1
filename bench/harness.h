/* What the files of the harness share, and suites do not need. */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include "bench.h"
#include "operators/operators.h"

PetscErrorCode BenchSidesBegin(void);
PetscErrorCode BenchSidesEnd(void);
/* Puts this rank's threads on their cores. OpenMP may have replaced threads since the last call. */
void BenchPin(BenchSide side);
/* For work that is not timed, on rank 0. */
void BenchUseAllCores(void);
/* Returns when rank 0 has called it, and leaves the core free meanwhile. */
PetscErrorCode BenchSleepUntilAll(void);

/* Makes an operator on rank 0, from its name or from a PETSc binary file, and sets it as the current one. */
PetscErrorCode BenchOperatorBegin(const char name[], double scale, sparse *matrix);
PetscErrorCode BenchOperatorEnd(sparse *matrix);
PetscErrorCode BenchOperatorsList(void);

PetscErrorCode BenchReportBegin(const char csv_file[]);
void           BenchReportSuite(const char name[]);
/* Prints the table. */
PetscErrorCode BenchReportEnd(PetscBool *failed);

#endif
