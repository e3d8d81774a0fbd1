/* Turns the user's files into a matrix and a right-hand side. Rank 0 reads or checks a file before any rank allocates
   by its sizes. */
#include "try.h"
#include <errno.h>

/* What rank 0 found in a file. */
typedef struct {
  struct {
    bool           binary;
    BinaryContents shape; /* of a text file too */
  } shared;
  Triplets triplets; /* of a text file, on rank 0 */
} Input;

PetscErrorCode ComplaintShare(const char path[], Complaint *complaint)
{
  const Complaint cause = *complaint;

  PetscFunctionBeginUser;
  if (cause.text[0]) Complain(complaint, "%s: %s", path, cause.text);
  PetscCallMPI(MPI_Bcast(complaint, sizeof *complaint, MPI_BYTE, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ReadFile(FILE *file, Input *input, Complaint *complaint)
{
  /* PETSc's class ids open with a zero byte. The others open gzip, xz, bzip2, zip and zstd files. */
  const int first = getc(file);

  if (first == EOF) return Complain(complaint, "%s.", ferror(file) ? strerror(errno) : "the file is empty");
  ungetc(first, file);
  if (first > 0 && strchr("\x1F\xFD"
                          "BP(",
                          first))
    return Complain(complaint, "line 1: this is no matrix. If the file is compressed, unpack it first.");
  input->shared.binary = first == 0;
  if (input->shared.binary) return BinaryCheck(file, &input->shared.shape, complaint);
  if (!MarketRead(file, &input->triplets, complaint)) return false;
  input->shared.shape = (BinaryContents){.rows = input->triplets.rows, .columns = input->triplets.columns};
  return true;
}

/* rows is the length that a right-hand side must have, or 0 for the matrix. */
static bool CheckShape(const Input *input, PetscInt rows, Complaint *complaint)
{
  const BinaryContents *shape = &input->shared.shape;
  const long long       m = shape->rows, n = shape->columns, entries = input->triplets.count;
  char                  place[32] = "";

  if (!input->shared.binary) snprintf(place, sizeof place, "line %lld: ", (long long)input->triplets.size_line);
  else if (shape->is_matrix != !rows)
    return Complain(complaint, "it holds %s.", rows ? "a matrix, not a vector" : "a vector, not a matrix");
  if (rows)
    return (PetscMin(m, n) == 1 && PetscMax(m, n) == rows) ||
           Complain(complaint, "%sit is %lld x %lld, and the right-hand side must be %lld x 1.", place, m, n,
                    (long long)rows);
  if (m != n || !m)
    return Complain(complaint, "%sthe matrix is %lld x %lld. A solve needs a square one with rows.", place, m, n);
  if (!input->shared.binary && m > 2 * entries)
    return Complain(complaint, "%sthe matrix has %lld rows and only %lld entries, so most rows are empty.", place, m,
                    entries);
  return true;
}

static PetscErrorCode InputOpen(const Settings *settings, const char path[], PetscInt rows, Input *input,
                                Complaint *complaint)
{
  PetscFunctionBeginUser;
  *input = (Input){0};
  if (settings->rank == 0) {
    FILE *file = fopen(path, "rb");
    if (!file) Complain(complaint, "%s.", strerror(errno));
    else if (!ReadFile(file, input, complaint) || !CheckShape(input, rows, complaint)) TripletsFree(&input->triplets);
    if (file) fclose(file);
  }
  PetscCall(ComplaintShare(path, complaint));
  PetscCallMPI(MPI_Bcast(&input->shared, sizeof input->shared, MPI_BYTE, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Opening a binary file puts the block size of its .info file among the options. */
static PetscErrorCode SetBlockSize(const Settings *settings, PetscInt rows, Mat A, Complaint *complaint)
{
  PetscInt size = 1;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-matload_block_size", &size, NULL));
  PetscCall(PetscOptionsClearValue(NULL, "-matload_block_size"));
  if (settings->block_size) size = settings->block_size;
  if (size < 1 || rows % size)
    Complain(complaint,
             "%s: the block size %" PetscInt_FMT " does not divide its %" PetscInt_FMT " rows. Set -block_size.",
             settings->matrix, size, rows);
  else PetscCall(MatSetBlockSize(A, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadVector(PetscViewer viewer, Vec b)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsClearValue(NULL, "-vecload_block_size"));
  PetscCall(VecLoad(b, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillMatrix(Triplets *triplets, Mat A)
{
  PetscFunctionBeginUser;
  PetscCall(MatSetPreallocationCOO(A, triplets->count, triplets->i, triplets->j));
  PetscCall(MatSetValuesCOO(A, triplets->values, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadMatrix(const Settings *settings, System *system, Complaint *complaint)
{
  Input       input;
  PetscViewer viewer = NULL;

  PetscFunctionBeginUser;
  PetscCall(InputOpen(settings, settings->matrix, 0, &input, complaint));
  if (complaint->text[0]) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscInt rows = input.shared.shape.rows;

  if (input.shared.binary)
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, settings->matrix, FILE_MODE_READ, &viewer));
  if (viewer) PetscCall(PetscViewerSetUp(viewer));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &system->A));
  PetscCall(MatSetSizes(system->A, PETSC_DECIDE, PETSC_DECIDE, rows, rows));
  PetscCall(MatSetType(system->A, MATAIJ));
  PetscCall(SetBlockSize(settings, rows, system->A, complaint));
  if (!complaint->text[0]) {
    PetscCall(viewer ? MatLoad(system->A, viewer) : FillMatrix(&input.triplets, system->A));
    PetscCall(MatCreateVecs(system->A, NULL, &system->b));
    system->b_given = (PetscBool)input.shared.shape.vector_follows;
    if (system->b_given) PetscCall(LoadVector(viewer, system->b));
  }
  PetscCall(PetscViewerDestroy(&viewer));
  TripletsFree(&input.triplets);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadRightHandSide(const Settings *settings, System *system, Complaint *complaint)
{
  Input       input;
  PetscViewer viewer;
  PetscInt    rows;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(system->b, &rows));
  PetscCall(InputOpen(settings, settings->rhs, rows, &input, complaint));
  if (complaint->text[0]) PetscFunctionReturn(PETSC_SUCCESS);
  system->b_given = PETSC_TRUE;
  if (input.shared.binary) {
    PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, settings->rhs, FILE_MODE_READ, &viewer));
    PetscCall(PetscViewerSetUp(viewer));
    PetscCall(LoadVector(viewer, system->b));
    PetscCall(PetscViewerDestroy(&viewer));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  const Triplets *t = &input.triplets;
  PetscCall(VecZeroEntries(system->b));
  PetscCall(VecSetValues(system->b, (PetscInt)t->count, t->columns == 1 ? t->i : t->j, t->values, ADD_VALUES));
  PetscCall(VecAssemblyBegin(system->b));
  PetscCall(VecAssemblyEnd(system->b));
  TripletsFree(&input.triplets);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SystemLoad(const Settings *settings, System *system, Complaint *complaint)
{
  PetscFunctionBeginUser;
  PetscCall(LoadMatrix(settings, system, complaint));
  if (!complaint->text[0] && settings->rhs[0]) PetscCall(LoadRightHandSide(settings, system, complaint));
  PetscFunctionReturn(PETSC_SUCCESS);
}
