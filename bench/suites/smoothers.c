/* Two-stage and multicolour Gauss-Seidel with their defaults, in stock multiplies. -pc_* options reach them. */
#include "bench.h"

typedef struct {
  PCType   type;
  PC       pc;
  double   apply, first, again, bytes;
  PetscInt colours;
} Smoother;

static PetscErrorCode SetUp(BenchCase *c, void *data)
{
  (void)c;
  return PCSetUp(((Smoother *)data)->pc);
}

static PetscErrorCode Apply(BenchCase *c, void *data)
{
  return PCApply(((Smoother *)data)->pc, c->x, c->y);
}

static PetscErrorCode Create(BenchCase *c, void *data)
{
  Smoother *s = data;

  PetscFunctionBeginUser;
  PetscCall(PCDestroy(&s->pc));
  PetscCall(PCCreate(c->comm, &s->pc));
  PetscCall(PCSetType(s->pc, s->type));
  PetscCall(PCSetOperators(s->pc, c->A, c->A));
  PetscCall(PCSetFromOptions(s->pc));
  PetscFunctionReturn(0);
}

typedef struct {
  kk_int             rows; /* of rank 0's diagonal block */
  PetscReal          omega, gamma;
  PetscInt           inner;
  const PetscScalar *b;
  PetscScalar       *x, *t, *z, *next;
} Reference;

/* base less row i of the operator times v, over the columns from low to high. */
static PetscScalar RowResidual(kk_int i, kk_int low, kk_int high, PetscScalar base, const PetscScalar *v,
                               PetscScalar *diagonal)
{
  const PetscScalar *val = (const PetscScalar *)bench.csr.val;

  for (kk_int p = bench.csr.row_start[i]; p < bench.csr.row_start[i + 1]; p++) {
    const kk_int j = bench.csr.col[p];
    if (j == i) *diagonal = val[p];
    if (j >= low && j < high) base -= val[p] * v[j];
  }
  return base;
}

static PetscScalar ScaledRow(kk_int i, kk_int low, kk_int high, PetscScalar base, const PetscScalar *v)
{
  PetscScalar       diagonal = 0;
  const PetscScalar residual = RowResidual(i, low, high, base, v, &diagonal);
  return residual / diagonal;
}

/* t = D^-1 (b - A x); z = gamma t; z = (1 - gamma) z + gamma (t - omega D^-1 T z), inner times; x += omega z. */
static void HalfSweep(Reference *r, bool forward)
{
#pragma omp parallel for
  for (kk_int i = 0; i < r->rows; i++) r->t[i] = ScaledRow(i, 0, r->rows, r->b[i], r->x), r->z[i] = r->gamma * r->t[i];
  for (PetscInt sweep = 0; sweep < r->inner; sweep++) {
    PetscScalar *z = r->z, *next = r->next;
#pragma omp parallel for
    for (kk_int i = 0; i < r->rows; i++) {
      const PetscScalar coupling = ScaledRow(i, forward ? 0 : i + 1, forward ? i : r->rows, 0, z);
      next[i]                    = (1 - r->gamma) * z[i] + r->gamma * (r->t[i] + r->omega * coupling);
    }
    r->z = next, r->next = z;
  }
#pragma omp parallel for
  for (kk_int i = 0; i < r->rows; i++) r->x[i] += r->omega * r->z[i];
}

/* Compares rank 0's rows of c->y with one outer sweep of the formula. Values may be stored in single precision. */
static PetscErrorCode CheckTwoStage(BenchCase *c, PC pc)
{
  Reference          r;
  PetscKKDirection   direction;
  PetscScalar       *work;
  const PetscScalar *y;
  PetscReal          error = 0, size = 0;

  PetscFunctionBeginUser;
  if (!bench.csr.row_start) PetscFunctionReturn(0);
  PetscCall(VecGetLocalSize(c->x, &r.rows));
  PetscCall(PCKKGS2GetOmega(pc, &r.omega));
  PetscCall(PCKKGS2GetInnerDamping(pc, &r.gamma));
  PetscCall(PCKKGS2GetInnerSweeps(pc, &r.inner));
  PetscCall(PCKKGS2GetDirection(pc, &direction));
  PetscCall(PetscCalloc1(4 * (size_t)r.rows, &work));
  r.x = work, r.t = r.x + r.rows, r.z = r.t + r.rows, r.next = r.z + r.rows;
  PetscCall(VecGetArrayRead(c->x, &r.b));
  if (direction != PETSCKK_BACKWARD) HalfSweep(&r, true);
  if (direction != PETSCKK_FORWARD) HalfSweep(&r, false);
  PetscCall(VecRestoreArrayRead(c->x, &r.b));
  PetscCall(VecGetArrayRead(c->y, &y));
  for (kk_int i = 0; i < r.rows; i++) {
    const PetscReal distance = PetscAbsScalar(y[i] - r.x[i]);
    if (distance > error || PetscIsNanReal(distance)) error = distance;
    size = PetscMax(size, PetscAbsScalar(r.x[i]));
  }
  PetscCall(VecRestoreArrayRead(c->y, &y));
  PetscCall(BenchExpect("PCApply", (double)(error / size), 1e-4));
  PetscCall(PetscFree(work));
  PetscFunctionReturn(0);
}

/* What holds for a symmetric sweep of rank 0's block with omega = 1, whatever the colours. The rows of the first colour
   are relaxed last and so have no residual, and every other row is coupled to one of them. For a positive definite
   matrix, y^H A y <= y^H b as well. */
static PetscErrorCode CheckMulticolour(BenchCase *c)
{
  const PetscScalar *b, *y;
  PetscReal         *residual, size;
  PetscInt           rows;
  double             worst = 0, slack = 0;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(c->y, NORM_INFINITY, &size));
  if (!bench.csr.row_start) PetscFunctionReturn(0);
  PetscCall(VecGetLocalSize(c->x, &rows));
  PetscCall(PetscMalloc1(rows, &residual));
  PetscCall(VecGetArrayRead(c->x, &b));
  PetscCall(VecGetArrayRead(c->y, &y));
#pragma omp parallel for reduction(+ : slack)
  for (kk_int i = 0; i < rows; i++) {
    PetscScalar       diagonal = 0;
    const PetscScalar r        = RowResidual(i, 0, rows, b[i], y, &diagonal);
    residual[i]                = PetscAbsScalar(r / diagonal);
    slack += (double)PetscRealPart(PetscConj(y[i]) * r);
  }
#pragma omp parallel for reduction(max : worst)
  for (kk_int i = 0; i < rows; i++) {
    double least = INFINITY;
    for (kk_int p = bench.csr.row_start[i]; p < bench.csr.row_start[i + 1] && bench.csr.col[p] < rows; p++)
      least = fmin(least, (double)residual[bench.csr.col[p]]);
    worst = fmax(worst, least);
  }
  PetscCall(VecRestoreArrayRead(c->y, &y));
  PetscCall(VecRestoreArrayRead(c->x, &b));
  PetscCall(PetscFree(residual));
  PetscCall(BenchExpect("the residual of the first colour", worst / (double)size, 1e-5));
  if (bench.spd) PetscCall(BenchExpect("y^H (A y - b)", -slack, 0));
  PetscFunctionReturn(0);
}

static PetscErrorCode TimeSmoother(BenchCase *c, Smoother *s)
{
  PetscFunctionBeginUser;
  PetscCall(BenchTimeEach(c, Create, SetUp, s, &s->first));
  PetscCall(BenchTimeEach(c, BenchNewValues, SetUp, s, &s->again));
  PetscCall(BenchTime(c, Apply, s, &s->apply));
  PetscFunctionReturn(0);
}

static PetscErrorCode TwoStage(BenchCase *c, void *data)
{
  Smoother  *s = data;
  PetscInt64 bytes;

  PetscFunctionBeginUser;
  PetscCall(TimeSmoother(c, s));
  PetscCall(CheckTwoStage(c, s->pc));
  PetscCall(PCKKGS2GetMemory(s->pc, &bytes));
  PetscCall(BenchSum(c, (double)bytes, &s->bytes));
  PetscCall(PCDestroy(&s->pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode Multicolour(BenchCase *c, void *data)
{
  Smoother  *s = data;
  PetscInt64 bytes;

  PetscFunctionBeginUser;
  PetscCall(TimeSmoother(c, s));
  PetscCall(CheckMulticolour(c));
  PetscCall(PCKKMCGSGetColourCount(s->pc, &s->colours));
  PetscCall(PCKKMCGSGetMemory(s->pc, &bytes));
  PetscCall(BenchSum(c, (double)bytes, &s->bytes));
  PetscCall(PCDestroy(&s->pc));
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(PCType type, BenchCall *body)
{
  Smoother s = {.type = type};
  double   stock;

  PetscFunctionBeginUser;
  PetscCall(BenchStockMultiply(&stock));
  PetscCall(BenchRun(BENCH_OURS, body, &s));
  PetscCall(BenchCost("application", "stock multiplies", s.apply, stock));
  PetscCall(BenchCost("first set-up", "stock multiplies", s.first, stock));
  PetscCall(BenchCost("new values", "stock multiplies", s.again, stock));
  PetscCall(BenchMemory("added memory", "CSR matrices", s.bytes, BenchCSRBytes()));
  if (s.colours) PetscCall(BenchCount("colours", (double)s.colours));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunTwoStage(void)
{
  return Run(PCKKGS2, TwoStage);
}

static PetscErrorCode RunMulticolour(void)
{
  return Run(PCKKMCGS, Multicolour);
}

const BenchSuite bench_suite_mcgs = {"kkmcgs: application, set-up and memory", RunMulticolour, NULL};
const BenchSuite bench_suite_gs2  = {"kkgs2: application, set-up and memory", RunTwoStage, NULL};
