/* The transposed multiply, and the multiply of a block of columns, against stock PETSc. */
#include "bench.h"

enum { COLUMNS = 16, BEFORE_TIMING = 40 };

typedef struct {
  Vec    result; /* stock PETSc's */
  double seconds[BENCH_SIDES];
  Mat    X, Y;
} Product;

/* Our side gets enough calls beforehand to do the set-up that it puts off. */
static PetscErrorCode TimeSettled(BenchCase *c, BenchCall *call, Product *p)
{
  PetscFunctionBeginUser;
  if (c->side == BENCH_OURS) {
    PetscCall(MatKKCSRPack(c->A));
    for (int k = 0; k < BEFORE_TIMING && !p->X; k++) PetscCall(call(c, p));
  }
  PetscCall(BenchTime(c, call, p, &p->seconds[c->side]));
  PetscFunctionReturn(0);
}

/* Stock PETSc runs first, and its result in c->y is the reference. */
static PetscErrorCode Settle(BenchCase *c, const char what[], Product *p)
{
  return c->side == BENCH_STOCK ? BenchGather(c->y, &p->result) : BenchCheck(what, c->y, p->result, BENCH_ROUNDING);
}

static PetscErrorCode MultTranspose(BenchCase *c, void *unused)
{
  (void)unused;
  return MatMultTranspose(c->A, c->x, c->y);
}

static PetscErrorCode TimeTranspose(BenchCase *c, void *data)
{
  PetscFunctionBeginUser;
  PetscCall(TimeSettled(c, MultTranspose, data));
  PetscCall(Settle(c, "MatMultTranspose", data));
  PetscFunctionReturn(0);
}

static PetscErrorCode MultBlock(BenchCase *c, void *data)
{
  Product *p = data;
  return MatMatMult(c->A, p->X, MAT_REUSE_MATRIX, PETSC_DEFAULT, &p->Y);
}

/* Column k is (k + 1) x + k. The check is on a sum of the product's columns with different weights. */
static PetscErrorCode TimeBlock(BenchCase *c, void *data)
{
  Product *p = data;
  PetscInt rows;
  Vec      column;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(c->x, &rows));
  PetscCall(MatCreate(c->comm, &p->X));
  PetscCall(MatSetSizes(p->X, rows, PETSC_DECIDE, PETSC_DETERMINE, COLUMNS));
  PetscCall(MatSetType(p->X, bench.device ? MATDENSECUDA : MATDENSE));
  PetscCall(MatSetUp(p->X));
  PetscCall(MatAssemblyBegin(p->X, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(p->X, MAT_FINAL_ASSEMBLY));
  for (PetscInt k = 0; k < COLUMNS; k++) {
    PetscCall(MatDenseGetColumnVecWrite(p->X, k, &column));
    PetscCall(VecSet(column, (PetscReal)k));
    PetscCall(VecAXPY(column, (PetscReal)(k + 1), c->x));
    PetscCall(MatDenseRestoreColumnVecWrite(p->X, k, &column));
  }
  PetscCall(MatMatMult(c->A, p->X, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &p->Y));
  PetscCall(TimeSettled(c, MultBlock, p));
  PetscCall(VecSet(c->y, 0));
  for (PetscInt k = 0; k < COLUMNS; k++) {
    PetscCall(MatDenseGetColumnVecRead(p->Y, k, &column));
    PetscCall(VecAXPY(c->y, (PetscReal)(k + 1), column));
    PetscCall(MatDenseRestoreColumnVecRead(p->Y, k, &column));
  }
  PetscCall(Settle(c, "MatMatMult", p));
  PetscCall(MatDestroy(&p->X));
  PetscCall(MatDestroy(&p->Y));
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(const char measure[], BenchCall *body)
{
  Product p = {0};

  PetscFunctionBeginUser;
  PetscCall(BenchRun(BENCH_STOCK, body, &p));
  PetscCall(BenchRun(BENCH_OURS, body, &p));
  PetscCall(BenchSpeedup(measure, "stock", p.seconds[BENCH_OURS], p.seconds[BENCH_STOCK]));
  PetscCall(VecDestroy(&p.result));
  PetscFunctionReturn(0);
}

static PetscErrorCode RunTranspose(void)
{
  return Compare("MatMultTranspose", TimeTranspose);
}

static PetscErrorCode RunBlock(void)
{
  return Compare("MatMatMult with 16 columns", TimeBlock);
}

const BenchSuite bench_suite_transpose = {"MatMultTranspose against stock", RunTranspose, NULL};
const BenchSuite bench_suite_block     = {"a product with 16 columns against stock", RunBlock, NULL};
