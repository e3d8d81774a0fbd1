#include "changes.h"
#include <unistd.h>

static PetscReal Factor(Subject *s)
{
  const PetscReal step = (PetscReal)(1 + TestDraw(&s->seed, 8)) / 32;
  return TestDraw(&s->seed, 2) ? 1 + step : 1 - step;
}

static PetscErrorCode Another(Subject *s, Mat *B)
{
  const unsigned seed = (unsigned)TestDraw(&s->seed, 900);
  return TestMatRandom(PETSC_COMM_WORLD, ORDER, ORDER, PER_ROW, 1 + TestDraw(&s->seed, ORDER), PETSC_TRUE, seed,
                       PETSC_TRUE, B);
}

static PetscErrorCode GetBlocks(Mat A, Mat blocks[2])
{
  PetscBool parallel;

  PetscFunctionBeginUser;
  blocks[0] = A;
  blocks[1] = NULL;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &parallel));
  if (parallel) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  PetscFunctionReturn(0);
}

static PetscErrorCode NearOne(Subject *s, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(s->A, v, NULL));
  PetscCall(TestVecRandom(*v, (unsigned)TestDraw(&s->seed, 900)));
  PetscCall(VecScale(*v, (PetscReal)0.0625));
  PetscCall(VecShift(*v, 1));
  PetscFunctionReturn(0);
}

static PetscErrorCode Scale(Subject *s)
{
  return MatScale(s->A, Factor(s));
}

static PetscErrorCode Shift(Subject *s)
{
  return MatShift(s->A, Factor(s));
}

static PetscErrorCode Conjugate(Subject *s)
{
  return TestDraw(&s->seed, 8) ? MatConjugate(s->A) : MatRealPart(s->A);
}

static PetscErrorCode ByDiagonal(Subject *s)
{
  const PetscInt how = TestDraw(&s->seed, 4);
  Vec            v;

  PetscFunctionBeginUser;
  PetscCall(NearOne(s, &v));
  PetscCall(how ? MatDiagonalScale(s->A, how & 1 ? v : NULL, how & 2 ? v : NULL) : MatDiagonalSet(s->A, v, ADD_VALUES));
  PetscCall(VecDestroy(&v));
  PetscFunctionReturn(0);
}

/* Every rank adds to one entry, so most send it away. */
static PetscErrorCode AddAt(Subject *s, PetscInt i, PetscInt j)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetOption(s->A, MAT_NO_OFF_PROC_ENTRIES, PETSC_FALSE));
  PetscCall(MatSetValue(s->A, i, j, Factor(s) / 8, ADD_VALUES));
  PetscCall(TestAssemble(s->A));
  PetscFunctionReturn(0);
}

static PetscErrorCode SetOld(Subject *s)
{
  const PetscInt i = TestDraw(&s->seed, ORDER);
  return AddAt(s, i, i);
}

static PetscErrorCode SetNew(Subject *s)
{
  const PetscInt i = TestDraw(&s->seed, ORDER);
  return AddAt(s, i, TestDraw(&s->seed, ORDER));
}

static PetscErrorCode ZeroRows(Subject *s)
{
  const PetscInt row = TestDraw(&s->seed, ORDER), how = TestDraw(&s->seed, 3);

  PetscFunctionBeginUser;
  PetscCall(MatSetOption(s->A, MAT_KEEP_NONZERO_PATTERN, (PetscBool)(how == 0)));
  PetscCall((how == 2 ? MatZeroRowsColumns : MatZeroRows)(s->A, 1, &row, 9, NULL, NULL));
  PetscFunctionReturn(0);
}

/* Through a copy with the same pattern: AXPY, AYPX, copy, and zeroing followed by AXPY. */
static PetscErrorCode ByTwin(Subject *s)
{
  const PetscInt how = TestDraw(&s->seed, 4);
  Mat            twin;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(s->A, MAT_COPY_VALUES, &twin));
  PetscCall(MatScale(twin, how < 2 ? Factor(s) - 1 : Factor(s)));
  if (how == 3) PetscCall(MatZeroEntries(s->A));
  if (how == 1) PetscCall(MatAYPX(s->A, Factor(s), twin, SAME_NONZERO_PATTERN));
  else if (how == 2) PetscCall(MatCopy(twin, s->A, SAME_NONZERO_PATTERN));
  else PetscCall(MatAXPY(s->A, 1, twin, SAME_NONZERO_PATTERN));
  PetscCall(MatDestroy(&twin));
  PetscFunctionReturn(0);
}

static PetscErrorCode AddAnother(Subject *s)
{
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(Another(s, &B));
  PetscCall(MatAXPY(s->A, (PetscReal)0.25, B, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(0);
}

/* The product in between packs the values that are then taken back. */
static PetscErrorCode StoreAndRetrieve(Subject *s)
{
  Vec x, y;

  PetscFunctionBeginUser;
  /* PETSc keeps the room for stored values from the first call. */
  PetscCall(PetscObjectQuery((PetscObject)s->A, "stored", (PetscObject *)&x));
  if (x) PetscFunctionReturn(0);
  PetscCall(MatSetOption(s->A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(s->A));
  PetscCall(MatScale(s->A, 3));
  PetscCall(NearOne(s, &x));
  PetscCall(VecDuplicate(x, &y));
  PetscCall(MatMult(s->A, x, y));
  PetscCall(MatMultTranspose(s->A, x, y));
  PetscCall(MatRetrieveValues(s->A));
  PetscCall(MatSetOption(s->A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscCall(PetscObjectCompose((PetscObject)s->A, "stored", (PetscObject)x));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(0);
}

static PetscErrorCode ThroughArray(Subject *s)
{
  const PetscReal factor = Factor(s);
  const PetscInt  write  = TestDraw(&s->seed, 2);
  Mat             blocks[2];
  PetscScalar    *array;
  MatInfo         info;

  PetscFunctionBeginUser;
  PetscCall(GetBlocks(s->A, blocks));
  for (int k = 0; k < 2 && blocks[k]; k++) {
    PetscCall(MatGetInfo(blocks[k], MAT_LOCAL, &info));
    PetscCall((write && k ? MatSeqAIJGetArrayWrite : MatSeqAIJGetArray)(blocks[k], &array));
    for (PetscInt p = 0; p < (PetscInt)info.nz_used; p++) array[p] = write && k ? factor / 16 : factor * array[p];
    PetscCall((write && k ? MatSeqAIJRestoreArrayWrite : MatSeqAIJRestoreArray)(blocks[k], &array));
  }
  PetscFunctionReturn(0);
}

/* PETSc's SOR keeps the diagonal, so that is left alone. */
static PetscErrorCode EditOwnArrays(Subject *s)
{
  const PetscReal factor = -Factor(s);
  PetscInt        rows;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(s->A, &rows, NULL));
  for (int k = 0; k < 2 && s->user; k++)
    for (PetscInt i = 0; i < rows; i++)
      for (PetscInt p = s->starts[k][i]; p < s->starts[k][i + 1]; p++)
        if (k || s->columns[k][p] != i) s->values[k][p] *= factor;
  PetscFunctionReturn(0);
}

static PetscErrorCode ValuesCOO(Subject *s)
{
  const PetscReal factor = Factor(s);

  PetscFunctionBeginUser;
  if (s->coo < 0) PetscFunctionReturn(0);
  for (PetscCount p = 0; p < s->coo; p++) s->coo_values[p] *= factor;
  PetscCall(MatSetValuesCOO(s->A, s->coo_values, TestDraw(&s->seed, 3) ? INSERT_VALUES : ADD_VALUES));
  PetscFunctionReturn(0);
}

/* The same count of entries every time, so that new arrays are likely to lie where the old ones did. */
static PetscErrorCode PatternCOO(Subject *s)
{
  const PetscInt stride = 1 + TestDraw(&s->seed, 13);
  PetscInt       first, last, *rows, *cols;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(s->A, &first, &last));
  s->coo = (PetscCount)(last - first) * PER_ROW;
  PetscCall(PetscFree(s->coo_values));
  PetscCall(PetscMalloc1(s->coo, &s->coo_values));
  PetscCall(PetscMalloc2(s->coo, &rows, s->coo, &cols));
  for (PetscInt p = 0; p < s->coo; p++) {
    rows[p]          = (first + p / PER_ROW + 3) % ORDER;
    cols[p]          = (rows[p] + stride * (p % PER_ROW)) % ORDER;
    s->coo_values[p] = p % PER_ROW ? (PetscReal)(p % 7 - 3) / 4 : 8;
  }
  PetscCall(MatSetOption(s->A, MAT_NO_OFF_PROC_ENTRIES, PETSC_FALSE));
  PetscCall(MatSetPreallocationCOO(s->A, s->coo, rows, cols));
  PetscCall(PetscFree2(rows, cols));
  PetscCall(MatSetValuesCOO(s->A, s->coo_values, INSERT_VALUES));
  PetscFunctionReturn(0);
}

static PetscErrorCode Transpose(Subject *s)
{
  return MatTranspose(s->A, MAT_INPLACE_MATRIX, &s->A);
}

static PetscErrorCode Preallocate(Subject *s)
{
  const PetscInt    *cols;
  const PetscScalar *vals;
  PetscInt           first, last, length;
  Mat                B;

  PetscFunctionBeginUser;
  PetscCall(Another(s, &B));
  PetscCall(MatSeqAIJSetPreallocation(s->A, PER_ROW + 1, NULL));
  PetscCall(MatMPIAIJSetPreallocation(s->A, PER_ROW + 1, NULL, PER_ROW + 1, NULL));
  PetscCall(MatGetOwnershipRange(B, &first, &last));
  for (PetscInt i = first; i < last; i++) {
    PetscCall(MatGetRow(B, i, &length, &cols, &vals));
    PetscCall(MatSetValues(s->A, 1, &i, length, cols, vals, INSERT_VALUES));
    PetscCall(MatRestoreRow(B, i, &length, &cols, &vals));
  }
  PetscCall(TestAssemble(s->A));
  PetscCall(MatDestroy(&B));
  PetscFunctionReturn(0);
}

static PetscErrorCode Load(Subject *s)
{
  PetscViewer viewer;
  char        file[64];
  int         process = (int)getpid(), rank;
  Mat         B;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Bcast(&process, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  PetscCall(PetscSNPrintf(file, sizeof(file), "never_stale_%d.bin", process));
  PetscCall(Another(s, &B));
  for (int read = 0; read < 2; read++) {
    PetscCall(PetscViewerCreate(PETSC_COMM_WORLD, &viewer));
    PetscCall(PetscViewerSetType(viewer, PETSCVIEWERBINARY));
    PetscCall(PetscViewerFileSetMode(viewer, read ? FILE_MODE_READ : FILE_MODE_WRITE));
    PetscCall(PetscViewerBinarySkipInfo(viewer));
    PetscCall(PetscViewerFileSetName(viewer, file));
    PetscCall(read ? MatLoad(s->A, viewer) : MatView(B, viewer));
    PetscCall(PetscViewerDestroy(&viewer));
  }
  PetscCall(MatDestroy(&B));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  Expect(rank || remove(file) == 0, "cannot remove %s", file);
  PetscFunctionReturn(0);
}

static PetscErrorCode Replace(Subject *s)
{
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(TestDraw(&s->seed, 2) ? Another(s, &B) : MatDuplicate(s->A, MAT_COPY_VALUES, &B));
  PetscCall(MatHeaderReplace(s->A, &B));
  PetscFunctionReturn(0);
}

static PetscErrorCode ThereAndBack(Subject *s)
{
  PetscFunctionBeginUser;
  PetscCall(MatConvert(s->A, MATDENSE, MAT_INPLACE_MATRIX, &s->A));
  PetscCall(MatScale(s->A, Factor(s)));
  PetscCall(MatConvert(s->A, MATKKCSR, MAT_INPLACE_MATRIX, &s->A));
  PetscFunctionReturn(0);
}

#if PETSC_VERSION_GE(3, 20, 0)
static PetscErrorCode DropSmall(Subject *s)
{
  return MatFilter(s->A, (PetscReal)0.125, (PetscBool)TestDraw(&s->seed, 2), PETSC_TRUE);
}
#else
static PetscErrorCode DropSmall(Subject *s)
{
  return MatChop(s->A, (PetscReal)0.125);
}
#endif

static PetscErrorCode Bind(Subject *s)
{
  return MatBindToCPU(s->A, (PetscBool)(TestDraw(&s->seed, 3) == 0));
}

const Change Changes[]   = {{"scale", Scale, PETSC_FALSE},
                            {"shift", Shift, PETSC_FALSE},
                            {"conjugate", Conjugate, PETSC_FALSE},
                            {"diagonal scale or set", ByDiagonal, PETSC_FALSE},
                            {"set a stored entry", SetOld, PETSC_FALSE},
                            {"AXPY or copy", ByTwin, PETSC_FALSE},
                            {"store and retrieve", StoreAndRetrieve, PETSC_FALSE},
                            {"get and restore the array", ThroughArray, PETSC_FALSE},
                            {"edit the user's arrays", EditOwnArrays, PETSC_FALSE},
                            {"COO values", ValuesCOO, PETSC_FALSE},
                            {"bind", Bind, PETSC_TRUE},
                            {"set a new entry", SetNew, PETSC_TRUE},
                            {"zero rows", ZeroRows, PETSC_TRUE},
                            {"AXPY with another pattern", AddAnother, PETSC_TRUE},
                            {"COO pattern", PatternCOO, PETSC_TRUE},
                            {"transpose in place", Transpose, PETSC_TRUE},
                            {"preallocate again", Preallocate, PETSC_TRUE},
                            {"load", Load, PETSC_TRUE},
                            {"replace the header", Replace, PETSC_TRUE},
                            {"convert and back", ThereAndBack, PETSC_TRUE},
                            {"drop small entries", DropSmall, PETSC_TRUE}};
const int    ChangeCount = (int)PETSC_STATIC_ARRAY_LENGTH(Changes);

/* Replaces A with a matrix of the same entries over the subject's own arrays. */
static PetscErrorCode MoveToOwnArrays(Subject *s)
{
  const PetscInt    *cols;
  const PetscScalar *vals;
  PetscInt           first, last, length, used[2] = {0, 0};

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(s->A, &first, &last));
  const PetscInt rows = last - first, room = rows * (PER_ROW + 1);
  for (int k = 0; k < 2; k++)
    PetscCall(PetscCalloc3(rows + 1, &s->starts[k], room, &s->columns[k], room, &s->values[k]));
  for (PetscInt i = first; i < last; i++) {
    PetscCall(MatGetRow(s->A, i, &length, &cols, &vals));
    for (PetscInt p = 0; p < length; p++) {
      const int k             = cols[p] < first || cols[p] >= last;
      s->columns[k][used[k]]  = k ? cols[p] : cols[p] - first;
      s->values[k][used[k]++] = vals[p];
    }
    for (int k = 0; k < 2; k++) s->starts[k][i - first + 1] = used[k];
    PetscCall(MatRestoreRow(s->A, i, &length, &cols, &vals));
  }
  PetscCall(MatDestroy(&s->A));
  if (rows == ORDER)
    PetscCall(
        MatCreateSeqAIJWithArrays(PETSC_COMM_WORLD, rows, rows, s->starts[0], s->columns[0], s->values[0], &s->A));
  else
    PetscCall(MatCreateMPIAIJWithSplitArrays(PETSC_COMM_WORLD, rows, rows, ORDER, ORDER, s->starts[0], s->columns[0],
                                             s->values[0], s->starts[1], s->columns[1], s->values[1], &s->A));
  s->user = PETSC_TRUE;
  PetscFunctionReturn(0);
}

PetscErrorCode SubjectCreate(int how, unsigned seed, Subject *s)
{
  PetscFunctionBeginUser;
  *s = (Subject){.seed = seed * 2654435761U, .coo = -1};
  PetscCall(Another(s, &s->A));
  if (how == 1) PetscCall(PatternCOO(s));
  if (how == 2) PetscCall(MoveToOwnArrays(s));
  PetscFunctionReturn(0);
}

PetscErrorCode SubjectDestroy(Subject *s)
{
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&s->A));
  PetscCall(PetscFree(s->coo_values));
  for (int k = 0; k < 2 && s->user; k++) PetscCall(PetscFree3(s->starts[k], s->columns[k], s->values[k]));
  PetscFunctionReturn(0);
}
