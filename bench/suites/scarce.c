/* A team that gets fewer cores or threads than it asks for, against the serial back end. The shortage comes from how
   the program is started: under taskset, OMP_THREAD_LIMIT, OMP_DYNAMIC or a cgroup's quota, with -pin 0. */
#include "peers.h"
#include <kk/gs.h>
#include <kk/sparse.h>
#include <kk/vector.h>

enum { THREADS = 16 };
typedef enum {
  TWO_STAGE   = KK_GS_TWO_STAGE,
  EXACT       = KK_GS_EXACT,
  MULTICOLOUR = KK_GS_MULTICOLOUR,
  MULTIPLY,
  UPDATE,
  JOBS
} Job;
typedef enum { SERIAL, TEAM, NESTED, WAYS } Way;

static const char *const job_names[] = {"two-stage sweep", "exact sweep", "multicolour sweep", "multiply",
                                        "update and norm"};

typedef struct {
  Job              job;
  kk_context      *ctx;
  kk_matrix       *matrix;
  kk_gs           *gs;
  const kk_scalar *x;
  kk_scalar       *y;
  Vec              want; /* the serial result */
  double           seconds[WAYS];
} Trial;

static PetscErrorCode Work(BenchCase *c, void *trial)
{
  const Trial *t = trial;
  kk_real      norm;

  PetscFunctionBeginUser;
  (void)c;
  if (t->gs) BenchCallVendor(kk_gs_apply(t->gs, KK_NO_TRANSPOSE, KK_SYMMETRIC, t->x, false, t->y));
  else if (t->matrix) BenchCallVendor(kk_matrix_multiply(t->matrix, KK_NO_TRANSPOSE, 1, t->x, NULL, t->y));
  else {
    BenchCallVendor(kk_vector_multiply(t->ctx, bench.csr.rows, t->x, t->x, t->y));
    BenchCallVendor(kk_vector_norm(t->ctx, bench.csr.rows, t->y, &norm));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode SetUp(Way way, Trial *t)
{
  kk_gs_options options = kk_gs_defaults();

  PetscFunctionBeginUser;
  BenchCallVendor(kk_context_create(way == SERIAL ? KK_BACKEND_SERIAL : KK_BACKEND_OPENMP, THREADS, &t->ctx));
  if (t->job == MULTIPLY) {
    BenchCallVendor(kk_matrix_create(t->ctx, &bench.csr, &t->matrix));
    BenchCallVendor(kk_matrix_pack(t->matrix, KK_NO_TRANSPOSE));
  } else if (t->job != UPDATE) {
    options.method = (kk_gs_method)t->job;
    BenchCallVendor(kk_gs_create(t->ctx, &options, &t->gs));
    BenchCallVendor(kk_gs_setup(t->gs, &bench.csr, NULL, false));
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeWay(BenchCase *c, Way way, Trial *t)
{
  PetscErrorCode error = 0;

  PetscFunctionBeginUser;
  PetscCall(VecSet(c->y, 0));
  PetscCall(VecGetArray(c->y, (PetscScalar **)&t->y));
  if (way == NESTED) {
#pragma omp parallel num_threads(2)
#pragma omp          master
    error = BenchTime(c, Work, t, &t->seconds[way]);
  } else error = BenchTime(c, Work, t, &t->seconds[way]);
  PetscCall(error);
  PetscCall(VecRestoreArray(c->y, (PetscScalar **)&t->y));
  PetscCall(way == SERIAL ? BenchGather(c->y, &t->want) : BenchCheck(job_names[t->job], c->y, t->want, 0));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeJob(BenchCase *c, void *trial)
{
  Trial *t = trial;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayRead(c->x, (const PetscScalar **)&t->x));
  for (Way way = SERIAL; way <= TEAM; way++) {
    PetscCall(SetUp(way, t));
    PetscCall(TimeWay(c, way, t));
    if (way == TEAM) PetscCall(TimeWay(c, NESTED, t));
    kk_gs_destroy(t->gs);
    kk_matrix_destroy(t->matrix);
    kk_context_destroy(t->ctx);
  }
  PetscCall(VecRestoreArrayRead(c->x, (const PetscScalar **)&t->x));
  PetscCall(VecDestroy(&t->want));
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(void)
{
  char nested[64];

  PetscFunctionBeginUser;
  PetscCheck(KK_OPENMP && !bench.device && !bench.pin, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG,
             "The suite scarce needs -kk_backend openmp and -pin 0");
  for (Job job = 0; job < JOBS; job++) {
    Trial t = {.job = job};
    PetscCall(BenchRun(BENCH_ARRAYS, TimeJob, &t));
    PetscCall(PetscSNPrintf(nested, sizeof nested, "%s in a parallel region", job_names[job]));
    PetscCall(BenchCost(job_names[job], "serial times", t.seconds[TEAM], t.seconds[SERIAL]));
    PetscCall(BenchCost(nested, "serial times", t.seconds[NESTED], t.seconds[SERIAL]));
  }
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_scarce = {"16 threads with too few cores, against the serial back end", Run, NULL};
