/* The comparisons of -kk_check. */
#include "plugin.h"

static PetscErrorCode CheckEntry(const char operation[], PetscInt i, PetscScalar ours, PetscScalar petscs,
                                 PetscReal allowed)
{
  PetscFunctionBegin;
  PetscCheck(PetscIsInfOrNanScalar(petscs) || PetscIsInfOrNanReal(allowed) ||
                 PetscAbsScalar(ours - petscs) <= allowed + (KK_SINGLE ? FLT_MIN : DBL_MIN),
             PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "-kk_check: local entry %" PetscInt_FMT
             " of %s is %.17g from petsckk and %.17g from PETSc; they differ by "
             "%.3e, and rounding explains %.3e. If the program writes to the matrix through a kept pointer, it must "
             "call MatSeqAIJGetArray() and MatSeqAIJRestoreArray() afterwards",
             i, operation, (double)PetscRealPart(ours), (double)PetscRealPart(petscs),
             (double)PetscAbsScalar(ours - petscs), (double)allowed);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKCheckAgree(const char operation[], Vec ours, Vec petscs, PetscReal tolerance, PetscReal scale)
{
  const PetscInt     n = ours->map->n;
  const PetscScalar *got, *want;
  PetscReal          largest = 0;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(ours, &got));
  PetscCall(VecGetArrayRead(petscs, &want));
  for (PetscInt i = 0; i < n; i++)
    if (!PetscIsInfOrNanScalar(want[i])) largest = PetscMax(largest, PetscAbsScalar(want[i]));
  for (PetscInt i = 0; i < n; i++)
    PetscCall(CheckEntry(operation, i, got[i], want[i], tolerance * (scale > 0 ? scale : largest)));
  PetscCall(VecRestoreArrayRead(petscs, &want));
  PetscCall(VecRestoreArrayRead(ours, &got));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two sums of the same k terms, in any orders, differ by at most about 2 k eps times the sum of the terms' sizes. */
PetscErrorCode KKCheckProduct(const char operation[], const kk_csr *a, kk_op op, const PetscScalar x[],
                              const PetscScalar z[], const PetscScalar ours[], const PetscScalar petscs[])
{
  const PetscScalar *val = (const PetscScalar *)a->val;
  const PetscInt     n   = op == KK_NO_TRANSPOSE ? a->rows : a->cols;
  PetscReal         *size, *terms;

  PetscFunctionBegin;
  PetscCall(PetscCalloc2(n, &size, n, &terms));
  for (PetscInt i = 0; i < a->rows; i++)
    for (PetscInt p = a->row_start[i]; p < a->row_start[i + 1]; p++) {
      const PetscInt from = op == KK_NO_TRANSPOSE ? a->col[p] : i, to = op == KK_NO_TRANSPOSE ? i : a->col[p];
      size[to] += PetscAbsScalar(val[p]) * PetscAbsScalar(x[from]);
      terms[to]++;
    }
  for (PetscInt i = 0; i < n; i++) {
    const PetscReal allowed = 4 * (terms[i] + 2) * PETSC_MACHINE_EPSILON * (size[i] + (z ? PetscAbsScalar(z[i]) : 0));
    PetscCall(CheckEntry(operation, i, ours[i], petscs[i], allowed));
  }
  PetscCall(PetscFree2(size, terms));
  PetscFunctionReturn(PETSC_SUCCESS);
}
