/* The vector operations of Krylov methods, on vectors as long as the operator. */
#include "bench.h"
#include <petsc/private/petscimpl.h>

enum { BASIS = 10 };
typedef enum { DOT, NORM, AXPY, AYPX, AXPBYPCZ, POINTWISE, MDOT, MAXPY, OPERATIONS } Operation;
static const char *const names[] = {"VecDot",      "VecNorm",          "VecAXPY",         "VecAYPX",
                                    "VecAXPBYPCZ", "VecPointwiseMult", "VecMDot with 10", "VecMAXPY with 10"};

typedef struct {
  Operation   operation;
  Vec        *v;
  PetscScalar dots[BASIS];
  double      seconds[OPERATIONS], results[OPERATIONS];
} Side;

static PetscErrorCode Operate(BenchCase *c, void *side)
{
  Side             *s            = side;
  const PetscScalar alpha[BASIS] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  PetscReal         norm         = 0;

  PetscFunctionBeginUser;
  if (s->operation == DOT) PetscCall(VecDot(c->y, s->v[0], s->dots));
  if (s->operation == NORM) {
    PetscCall(PetscObjectStateIncrease((PetscObject)c->y)); /* forgets the cached norm */
    PetscCall(VecNorm(c->y, NORM_2, &norm));
  }
  if (s->operation == AXPY) PetscCall(VecAXPY(c->y, 2, s->v[0]));
  if (s->operation == AYPX) PetscCall(VecAYPX(c->y, (PetscReal)0.5, s->v[0]));
  if (s->operation == AXPBYPCZ) PetscCall(VecAXPBYPCZ(c->y, 2, 3, (PetscReal)0.5, s->v[0], s->v[1]));
  if (s->operation == POINTWISE) PetscCall(VecPointwiseMult(c->y, s->v[0], s->v[1]));
  if (s->operation == MDOT) PetscCall(VecMDot(c->y, BASIS, s->v, s->dots));
  if (s->operation == MAXPY) PetscCall(VecMAXPY(c->y, BASIS, alpha, s->v));
  PetscFunctionReturn(0);
}

static PetscErrorCode Measure(BenchCase *c, void *side)
{
  Side *s = side;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicateVecs(c->x, BASIS, &s->v));
  for (int j = 0; j < BASIS; j++) PetscCall(VecAXPY(s->v[j], j + 1, c->x));
  for (s->operation = DOT; s->operation < OPERATIONS; s->operation++) {
    PetscReal norm;
    PetscCall(VecCopy(c->x, c->y));
    PetscCall(Operate(c, s));
    PetscCall(VecNorm(c->y, NORM_2, &norm));
    s->results[s->operation] = s->operation == DOT    ? (double)PetscAbsScalar(s->dots[0])
                               : s->operation == MDOT ? (double)PetscAbsScalar(s->dots[BASIS - 1])
                                                      : (double)norm;
    PetscCall(BenchTime(c, Operate, s, &s->seconds[s->operation]));
  }
  PetscCall(VecDestroyVecs(BASIS, &s->v));
  PetscFunctionReturn(0);
}

static PetscErrorCode Vectors(void)
{
  Side stock = {0}, ours = {0};

  PetscFunctionBeginUser;
  PetscCall(BenchRun(BENCH_STOCK, Measure, &stock));
  PetscCall(BenchRun(BENCH_OURS, Measure, &ours));
  for (int k = 0; k < OPERATIONS; k++) {
    PetscCall(BenchExpect(names[k], fabs(ours.results[k] / stock.results[k] - 1), BENCH_ROUNDING));
    PetscCall(BenchSpeedup(names[k], "stock", ours.seconds[k], stock.seconds[k]));
  }
  PetscFunctionReturn(0);
}

const BenchSuite bench_suite_vectors = {"dot, norm and the axpy family", Vectors, NULL};
