/* PETSc's inodes, which are runs of rows with one pattern, and PETSc's own SOR, which sweeps over them as blocks. */
#include "inodes.h"

/* Contents that take the place of the old ones, as in a transpose in place, have PETSc's defaults. */
static PetscErrorCode GetRecord(Mat A, KKInodes **inodes)
{
  PetscFunctionBegin;
  PetscCall(KKObjectGetData((PetscObject)A, "KKInodes", sizeof(**inodes), NULL, inodes));
  if ((*inodes)->id != ((PetscObject)A)->id) **inodes = (KKInodes){.id = ((PetscObject)A)->id};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc has no getter for MAT_USE_INODES, and keeps its list after that option is turned off. */
PetscErrorCode MatSetOption_KKCSR(Mat A, MatOption option, PetscBool on)
{
  KKInodes *inodes;

  PetscFunctionBegin;
  if (option == MAT_USE_INODES) {
    PetscCall(GetRecord(A, &inodes));
    inodes->off = (PetscBool)!on;
  }
  PetscCall(KKMatParentOps(A)->setoption(A, option, on));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* aijcusparse turns inodes off. Turning them on again gives the sweeps of aij on every back end. */
static PetscErrorCode Restore(Mat A)
{
  const PetscBool was_assembled = A->was_assembled;
  PetscBool       cusparse, off[2] = {PETSC_FALSE, PETSC_FALSE};

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSEQAIJCUSPARSE, &cusparse));
  if (!cusparse) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsGetBool(NULL, ((PetscObject)A)->prefix, "-mat_no_inode", &off[0], NULL));
  PetscCall(PetscOptionsGetBool(NULL, ((PetscObject)A)->prefix, "-mat_no_unroll", &off[1], NULL));
  if (off[0] || off[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKMatHostOps()->setoption(A, MAT_USE_INODES, PETSC_TRUE));
  /* To end the assembly of a matrix that was assembled already is to look for inodes and no more. */
  A->was_assembled = PETSC_TRUE;
  PetscCall(KKMatHostOps()->assemblyend(A, MAT_FINAL_ASSEMBLY));
  A->was_assembled = was_assembled;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some versions list the sizes of the nodes, and others their starts. */
static PetscInt SizeOf(const PetscInt list[], PetscInt k)
{
  return list[0] ? list[k] : list[k + 1] - list[k];
}

/* An assembly on the same pattern can also drop the inodes or find them, as the option then says. */
PetscErrorCode KKInodesUpdate(Mat A, KKMatChange change, KKInodes **result)
{
  PetscInt count = 0, *list = NULL;

  PetscFunctionBegin;
  if (change == KK_MAT_SAME) PetscFunctionReturn(PETSC_SUCCESS);
  if (change == KK_MAT_NEW_PATTERN) PetscCall(GetRecord(A, result));
  KKInodes *inodes = *result;
  if (change == KK_MAT_NEW_PATTERN && !inodes->off) PetscCall(Restore(A));
  PetscCall(MatInodeGetInodeSizes(A, &count, &list, NULL));
  if (change == KK_MAT_NEW_VALUES && list && inodes->entries) PetscFunctionReturn(PETSC_SUCCESS);
  inodes->entries = 0;
  for (PetscInt k = 0; list && k < count; k++) inodes->entries += (int64_t)SizeOf(list, k) * SizeOf(list, k);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKInodesGetStarts(Mat A, PetscInt **start)
{
  PetscInt count = 0, *list = NULL;

  PetscFunctionBegin;
  PetscCall(MatInodeGetInodeSizes(A, &count, &list, NULL));
  PetscCall(PetscCalloc1(count + 1, start));
  for (PetscInt k = 0; k < count; k++) (*start)[k + 1] = (*start)[k] + SizeOf(list, k);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The sweep reads the host's values without fetching them from the device. */
static PetscErrorCode Sweep(Mat A, Vec b, MatSORType flag, PetscInt its, Vec x)
{
  const PetscScalar *values;

  PetscFunctionBegin;
  if (KK_CUDA) {
    PetscCall(KKMatHostOps()->setoption(A, MAT_USE_INODES, PETSC_TRUE));
    PetscCall(MatSeqAIJGetArrayRead(A, &values));
    PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  }
  PetscCall(KKMatHostOps()->sor(A, b, 1, flag, 0, its, 1, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKInodesSweep(Mat A, KKInodes *inodes, Vec b, MatSORType flag, PetscInt its, Vec x)
{
  Mat copy;

  PetscFunctionBegin;
  if (!KKInodesOutgrown(inodes)) {
    inodes->petscs_entries = inodes->entries;
    PetscCall(Sweep(A, b, flag, its, x));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &copy));
  copy->erroriffailure      = A->erroriffailure;
  const PetscErrorCode code = Sweep(copy, b, flag, its, x);
  if (copy->factorerrortype) {
    A->factorerrortype             = copy->factorerrortype;
    A->factorerror_zeropivot_value = copy->factorerror_zeropivot_value;
    A->factorerror_zeropivot_row   = copy->factorerror_zeropivot_row;
  }
  PetscCall(MatDestroy(&copy));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
