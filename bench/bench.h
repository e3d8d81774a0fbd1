/* The benchmark's harness. A suite runs on every rank. It measures on each side with BenchRun(), keeps the figures in
   its own variables, and then reports them. Rank 0 belongs to every side, and its figures are the ones reported. */
#ifndef BENCH_H
#define BENCH_H

#include <kk/types.h>
#include <petsckk.h>

/* A file suites/NAME.c defines `const BenchSuite bench_suite_NAME`, with one of the two functions or both. */
typedef struct {
  const char *about;
  PetscErrorCode (*each)(void); /* called for each operator */
  PetscErrorCode (*once)(void); /* called once, with no operator */
} BenchSuite;

typedef struct {
  PetscBool device;    /* the back end is CUDA, and stock PETSc uses aijcusparse */
  PetscBool rehearsal; /* a run on a small operator that loads code and is not reported */
  int       cores;     /* stock PETSc has this many ranks, and we have this many threads in all */
  int       our_ranks;
  PetscBool pin;
  PetscBool vendors; /* whether to time cuSPARSE and MKL as well */
  PetscReal seconds; /* to spend on one call of BenchTime() */
  /* The current operator. All ranks have its sizes, and only rank 0 its arrays, on the host. */
  const char *name;
  kk_csr      csr;
  PetscInt    block_size;
  PetscBool   spd;
} BenchState;
extern BenchState bench;

/* ---- sides.c ---- */

typedef enum {
  BENCH_STOCK,  /* the plugin off, on all ranks */
  BENCH_OURS,   /* the plugin on; on rank 0 with all cores as threads, unless -our_ranks asks for more ranks */
  BENCH_SINGLE, /* the plugin off, on rank 0 with all cores free: one stock rank */
  BENCH_ARRAYS, /* the same without c->A, for what takes bench.csr: MKL, cuSPARSE, our C API */
  BENCH_SIDES
} BenchSide;

/* Everything is borrowed, and NULL without an operator. x holds the same numbers in [-1, 1] on each side and must not
   be changed; y is for results. A lasts for all suites, so it must keep its values, and ours may be packed already. */
typedef struct {
  BenchSide side;
  MPI_Comm  comm;
  Mat       A;
  Vec       x, y;
} BenchCase;

typedef PetscErrorCode BenchCall(BenchCase *c, void *data);

/* Calls body on the ranks of a side, while the other ranks sleep. */
PetscErrorCode BenchRun(BenchSide side, BenchCall *body, void *data);
/* Destroys the matrix and vectors of a side; its next run makes new ones. */
PetscErrorCode BenchSideClear(BenchSide side);
/* A further matrix of the current operator for the side, which the caller destroys. */
PetscErrorCode BenchMatCreate(const BenchCase *c, Mat *A);
/* Makes c->A count as having new values, which are the old ones. On CUDA they stay on the device. */
PetscErrorCode BenchNewValues(BenchCase *c, void *unused);
/* c->y = c->A c->x */
PetscErrorCode BenchMult(BenchCase *c, void *unused);
/* The seconds of one stock MatMult() on the current operator, measured once. Call it outside BenchRun(). */
PetscErrorCode BenchStockMultiply(double *seconds);

/* ---- timing.c: collective on the side; each waits for the device ---- */

/* The median of repeated calls, after one that is not timed. */
PetscErrorCode BenchTime(BenchCase *c, BenchCall *call, void *data, double *seconds);
/* The median of up to five calls, each after an untimed call of prepare; fewer if they are slow. */
PetscErrorCode BenchTimeEach(BenchCase *c, BenchCall *prepare, BenchCall *call, void *data, double *seconds);
PetscErrorCode BenchTimeOnce(BenchCase *c, BenchCall *call, void *data, double *seconds);

/* ---- report.c ---- */

/* A tolerance for results that differ by rounding alone, in rows of any length. */
#define BENCH_ROUNDING (10000 * PETSC_MACHINE_EPSILON)

/* The sum of a number over the ranks of a side. */
PetscErrorCode BenchSum(const BenchCase *c, double local, double *sum);
/* A sequential host vector with all of v on rank 0, and empty on the other ranks of v. The caller destroys it. */
PetscErrorCode BenchGather(Vec v, Vec *whole);
/* Fails the run unless |got - want| <= tolerance |want| in the maximum norm. want comes from BenchGather(), on any
   side, and is read only on rank 0. */
PetscErrorCode BenchCheck(const char what[], Vec got, Vec want, PetscReal tolerance);
/* Fails the run unless error <= tolerance on rank 0. The run goes on, marks its table, and exits with status 1. */
PetscErrorCode BenchExpect(const char what[], double error, double tolerance);

/* One figure of the current suite and operator. Rows with equal words are averaged together. */
PetscErrorCode BenchSpeedup(const char measure[], const char rival[], double our_seconds, double rival_seconds);
PetscErrorCode BenchCost(const char measure[], const char unit[], double our_seconds, double unit_seconds);
/* Bytes, as a multiple of other bytes; BenchCSRBytes() is the usual unit. */
PetscErrorCode BenchMemory(const char measure[], const char unit[], double our_bytes, double unit_bytes);
PetscErrorCode BenchSeconds(const char measure[], double seconds);
PetscErrorCode BenchCount(const char measure[], double count);
double         BenchCSRBytes(void);
/* For a suite with no operator: names the column of the figures that follow, such as "order 8". */
void BenchColumn(const char name[]);

#endif
