/* Incomplete factorizations. On the GPU the rival is aijcusparse. On cores it is one stock rank, which computes the same
   factors, and MKL for the solves. */
#include "peers.h"

typedef struct {
  PCType   type;
  PetscInt levels;
  PC       pc;
  Vec     *want; /* stock PETSc's result; the first side makes it */
  double   apply, first, again, nonzeros, bytes;
} Factoring;

static PetscErrorCode SetUp(BenchCase *c, void *data)
{
  (void)c;
  return PCSetUp(((Factoring *)data)->pc);
}

static PetscErrorCode Apply(BenchCase *c, void *data)
{
  return PCApply(((Factoring *)data)->pc, c->x, c->y);
}

static PetscErrorCode Create(BenchCase *c, void *data)
{
  Factoring *f = data;

  PetscFunctionBeginUser;
  PetscCall(PCDestroy(&f->pc));
  PetscCall(PCCreate(c->comm, &f->pc));
  PetscCall(PCSetType(f->pc, f->type));
  PetscCall(PCFactorSetLevels(f->pc, f->levels));
  PetscCall(PCSetOperators(f->pc, c->A, c->A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Time(BenchCase *c, void *data)
{
  Factoring *f = data;
  Mat        F;
  MatInfo    info;

  PetscFunctionBeginUser;
  PetscCall(BenchMult(c, NULL)); /* so that the matrix is on the device beforehand */
  PetscCall(BenchTimeEach(c, Create, SetUp, f, &f->first));
  PetscCall(BenchTimeEach(c, BenchNewValues, SetUp, f, &f->again));
  PetscCall(BenchTime(c, Apply, f, &f->apply));
  if (*f->want) PetscCall(BenchCheck(f->type, c->y, *f->want, f->type[0] == 'k' ? (PetscReal)1e-4 : BENCH_ROUNDING));
  else PetscCall(BenchGather(c->y, f->want));
  PetscCall(PCFactorGetMatrix(f->pc, &F));
  if (c->side == BENCH_OURS) {
    PetscCall(MatGetInfo(F, MAT_LOCAL, &info));
    f->nonzeros = info.nz_used;
    f->bytes    = info.memory;
  }
  PetscCall(PCDestroy(&f->pc));
  PetscFunctionReturn(0);
}

#if BENCH_MKL
/* A triangle of the operator in arrays of its own. L is divided by the diagonal, and U has it. The time of a solve
   does not depend on the values, so these, the factors of symmetric Gauss-Seidel, stand in for those of ILU(0). */
typedef struct {
  MKL_INT            *start, *col;
  double             *val;
  sparse_matrix_t     handle;
  struct matrix_descr kind;
} MKLTriangle;

typedef struct {
  MKLTriangle   t[2];
  const double *b;
  double       *y, *x, *diagonal;
} MKLFactors;

static PetscErrorCode MKLTriangleCreate(bool upper, const double diagonal[], MKLTriangle *t)
{
  const kk_csr *a     = &bench.csr;
  MKL_INT       count = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(a->rows + 1, &t->start, a->nnz, &t->col, a->nnz, &t->val));
  for (kk_int i = 0; i <= a->rows; i++) {
    t->start[i] = count;
    for (kk_int p = a->row_start[i]; i < a->rows && p < a->row_start[i + 1]; p++) {
      if ((a->col[p] >= i) != upper) continue;
      t->col[count]   = a->col[p];
      t->val[count++] = upper ? a->val[p] : a->val[p] / diagonal[a->col[p]];
    }
  }
  t->kind =
      (struct matrix_descr){SPARSE_MATRIX_TYPE_TRIANGULAR, upper ? SPARSE_FILL_MODE_UPPER : SPARSE_FILL_MODE_LOWER,
                            upper ? SPARSE_DIAG_NON_UNIT : SPARSE_DIAG_UNIT};
  BenchCallVendor(mkl_sparse_d_create_csr(&t->handle, SPARSE_INDEX_BASE_ZERO, a->rows, a->cols, t->start, t->start + 1,
                                          t->col, t->val));
  BenchCallVendor(mkl_sparse_set_sv_hint(t->handle, SPARSE_OPERATION_NON_TRANSPOSE, t->kind, 1000000));
  BenchCallVendor(mkl_sparse_set_memory_hint(t->handle, SPARSE_MEMORY_AGGRESSIVE));
  BenchCallVendor(mkl_sparse_optimize(t->handle));
  PetscFunctionReturn(0);
}

static PetscErrorCode SolveMKL(BenchCase *c, void *data)
{
  const MKLFactors *m = data;

  PetscFunctionBeginUser;
  (void)c;
  BenchCallVendor(mkl_sparse_d_trsv(SPARSE_OPERATION_NON_TRANSPOSE, 1, m->t[0].handle, m->t[0].kind, m->b, m->y));
  BenchCallVendor(mkl_sparse_d_trsv(SPARSE_OPERATION_NON_TRANSPOSE, 1, m->t[1].handle, m->t[1].kind, m->y, m->x));
  PetscFunctionReturn(0);
}

/* The largest entry of L y - b and of U x - y. */
static double ResidualOfMKL(const MKLFactors *m)
{
  double worst = 0;
  for (int h = 0; h < 2; h++)
    for (kk_int i = 0; i < bench.csr.rows; i++) {
      double sum = h ? -m->y[i] : m->y[i] - m->b[i];
      for (MKL_INT p = m->t[h].start[i]; p < m->t[h].start[i + 1]; p++)
        sum += m->t[h].val[p] * (h ? m->x : m->y)[m->t[h].col[p]];
      if (!(fabs(sum) <= worst)) worst = isnan(sum) ? INFINITY : fabs(sum);
    }
  return worst;
}

static PetscErrorCode TimeMKL(BenchCase *c, void *seconds)
{
  const kk_csr *a = &bench.csr;
  MKLFactors    m;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc3(a->rows, &m.y, a->rows, &m.x, a->rows, &m.diagonal));
  for (kk_int i = 0; i < a->rows; i++)
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++)
      if (a->col[p] == i) m.diagonal[i] = a->val[p];
  for (int h = 0; h < 2; h++) PetscCall(MKLTriangleCreate(h, m.diagonal, &m.t[h]));
  PetscCall(VecGetArrayRead(c->x, &m.b));
  PetscCall(BenchTime(c, SolveMKL, &m, seconds));
  PetscCall(BenchExpect("MKL", ResidualOfMKL(&m), 1e-9));
  PetscCall(VecRestoreArrayRead(c->x, &m.b));
  for (int h = 0; h < 2; h++) {
    BenchCallVendor(mkl_sparse_destroy(m.t[h].handle));
    PetscCall(PetscFree3(m.t[h].start, m.t[h].col, m.t[h].val));
  }
  PetscCall(PetscFree3(m.y, m.x, m.diagonal));
  PetscFunctionReturn(0);
}
#endif

static PetscErrorCode Report(const char precision[], const Factoring *ours, const Factoring *stock, double mkl)
{
  const char *rival = bench.device ? "aijcusparse" : "one stock rank";
  /* PETSc's factors have a value and an index for each entry, and two indices and a work value for each row. */
  const double petsc_bytes = (ours->nonzeros + bench.csr.rows) * (sizeof(PetscScalar) + sizeof(PetscInt)) +
                             (double)bench.csr.rows * sizeof(PetscInt);
  char measure[64];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(measure, sizeof measure, "application, %s", precision));
  PetscCall(BenchSpeedup(measure, rival, ours->apply, stock->apply));
  if (mkl > 0) PetscCall(BenchSpeedup(measure, "MKL", ours->apply, mkl));
  PetscCall(PetscSNPrintf(measure, sizeof measure, "first set-up, %s", precision));
  PetscCall(BenchSpeedup(measure, rival, ours->first, stock->first));
  PetscCall(PetscSNPrintf(measure, sizeof measure, "new values, %s", precision));
  PetscCall(BenchSpeedup(measure, rival, ours->again, stock->again));
  PetscCall(PetscSNPrintf(measure, sizeof measure, "memory, %s", precision));
  PetscCall(BenchMemory(measure, "PETSc's factors", ours->bytes, petsc_bytes));
  PetscFunctionReturn(0);
}

/* PETSc's name gives our factors in full precision, and our name gives them under auto. */
static PetscErrorCode Compare(PCType type, PCType own_type, PetscInt levels)
{
  Vec       want  = NULL;
  Factoring stock = {.type = type, .levels = levels, .want = &want}, full = stock, automatic = stock;
  double    mkl = 0;

  PetscFunctionBeginUser;
  PetscCheck(bench.our_ranks == 1, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "Factorizations are compared on one rank");
  automatic.type = own_type;
  PetscCall(BenchRun(bench.cores == 1 ? BENCH_STOCK : BENCH_SINGLE, Time, &stock));
  if (!levels) PetscCall(BenchRun(BENCH_OURS, Time, &full));
  PetscCall(BenchRun(BENCH_OURS, Time, &automatic));
#if BENCH_MKL
  if (bench.vendors && !bench.device && !levels && !strcmp(type, PCILU))
    PetscCall(BenchRun(BENCH_ARRAYS, TimeMKL, &mkl));
#endif
  if (!levels) PetscCall(Report("full", &full, &stock, mkl));
  PetscCall(Report("auto", &automatic, &stock, mkl));
  PetscCall(VecDestroy(&want));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunILU(void)
{
  return Compare(PCILU, PCKKILU, 0);
}

static PetscErrorCode RunILU1(void)
{
  return Compare(PCILU, PCKKILU, 1);
}

static PetscErrorCode RunICC(void)
{
  return bench.spd && !KK_COMPLEX ? Compare(PCICC, PCKKICC, 0) : 0;
}

const BenchSuite bench_suite_ilu  = {"ILU(0): application, set-up, new values and memory", RunILU, NULL};
const BenchSuite bench_suite_ilu1 = {"the same for ILU(1)", RunILU1, NULL};
const BenchSuite bench_suite_icc  = {"the same for ICC(0)", RunICC, NULL};
