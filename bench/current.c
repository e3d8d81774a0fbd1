/* The current operator: made by a generator, or loaded from a PETSc binary file. */
#include "harness.h"
#include <petscdmplex.h>

PetscErrorCode BenchOperatorsList(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Operators; any other name is a PETSc binary file:\n"));
  for (const operator_kind *kind = operator_kinds; kind->name; kind++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %-12s %s\n", kind->name, kind->about));
  PetscFunctionReturn(0);
}

static PetscErrorCode Load(const char file[], sparse *matrix)
{
  PetscViewer        viewer;
  Mat                A;
  PetscBool          done, readable;
  PetscInt           rows, cols;
  const PetscInt    *row_start, *col;
  const PetscScalar *val;

  PetscFunctionBeginUser;
  PetscCall(PetscTestFile(file, 'r', &readable));
  PetscCheck(readable, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "%s is no operator of -list, and no readable file", file);
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_SELF, file, FILE_MODE_READ, &viewer));
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetType(A, MATSEQAIJ));
  PetscCall(MatLoad(A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(MatGetSize(A, &rows, &cols));
  PetscCheck(rows == cols && rows > 0, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "The benchmark needs a square matrix, and %s is %" PetscInt_FMT " x %" PetscInt_FMT, file, rows, cols);
  PetscCall(MatGetBlockSize(A, &bench.block_size));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-spd", &bench.spd, NULL));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &col, &done));
  PetscCall(MatSeqAIJGetArrayRead(A, &val));
  *matrix = sparse_copy(&(kk_csr){rows, cols, row_start[rows], row_start, col, (const kk_scalar *)val});
  PetscCall(MatSeqAIJRestoreArrayRead(A, &val));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &row_start, &col, &done));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

/* The tetrahedra of the file that -mesh names, in any format that DMPlex reads. */
static PetscErrorCode LoadMesh(const char user[], mesh *m)
{
  char               file[PETSC_MAX_PATH_LEN];
  PetscBool          given;
  DM                 dm;
  Vec                coordinates;
  const PetscScalar *x;
  PetscInt           cells, first, last, size;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mesh", file, sizeof file, &given));
  PetscCheck(given, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The operator %s needs -mesh FILE, a mesh of tetrahedra",
             user);
  PetscCall(DMPlexCreateFromFile(PETSC_COMM_SELF, file, NULL, PETSC_FALSE, &dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &cells));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &first, &last));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetSize(coordinates, &size));
  PetscCheck(cells > 0 && size == 3 * (last - first), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s is no 3D mesh", file);
  *m = mesh_create(last - first, cells, 4);
  PetscCall(VecGetArrayRead(coordinates, &x));
  for (PetscInt k = 0; k < size; k++) m->point[k / 3][k % 3] = (double)PetscRealPart(x[k]), m->outer[k / 3] = true;
  PetscCall(VecRestoreArrayRead(coordinates, &x));
  for (PetscInt cell = 0; cell < cells; cell++) {
    const PetscInt *cone;
    PetscCall(DMPlexGetConeSize(dm, cell, &size));
    PetscCheck(size == 4, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "%s has cells that are not tetrahedra", file);
    PetscCall(DMPlexGetCone(dm, cell, &cone));
    for (int k = 0; k < 4; k++) m->node[4 * cell + k] = cone[k] - first;
  }
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(0);
}

static PetscErrorCode Generate(const operator_kind *kind, double scale, sparse *matrix)
{
  PetscFunctionBeginUser;
  PetscCheck(scale > 0 && scale <= 50, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE, "-scale %g is not in (0, 50]", scale);
  if (kind->make_on) {
    mesh coarse = {0};
    PetscCall(LoadMesh(kind->name, &coarse));
    *matrix = kind->make_on(coarse, scale);
  } else *matrix = kind->make(scale);
  bench.block_size = kind->block_size;
  bench.spd        = (PetscBool)kind->spd;
  PetscFunctionReturn(0);
}

PetscErrorCode BenchOperatorBegin(const char name[], double scale, sparse *matrix)
{
  const operator_kind *kind  = operator_find(name);
  const char          *slash = strrchr(name, '/');
  const double         start = MPI_Wtime();
  int                  rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  *matrix   = (sparse){0};
  bench.spd = PETSC_FALSE;
  if (!rank) {
    BenchUseAllCores();
    PetscCall(kind ? Generate(kind, scale, matrix) : Load(name, matrix));
  }
  PetscCall(BenchSleepUntilAll());
  PetscInt facts[] = {matrix->rows, rank ? 0 : matrix->row_start[matrix->rows], bench.block_size, bench.spd};
  PetscCallMPI(MPI_Bcast(facts, 4, MPIU_INT, 0, PETSC_COMM_WORLD));
  bench.name       = slash ? slash + 1 : name;
  bench.csr        = (kk_csr){facts[0], facts[0], facts[1], matrix->row_start, matrix->col, matrix->val};
  bench.block_size = facts[2];
  bench.spd        = (PetscBool)facts[3];
  if (!bench.rehearsal)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s: %" PetscInt_FMT " rows, %" PetscInt_FMT " nonzeros, made in %.2f s\n",
                          bench.name, bench.csr.rows, bench.csr.nnz, MPI_Wtime() - start));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchOperatorEnd(sparse *matrix)
{
  PetscFunctionBeginUser;
  for (int side = 0; side < BENCH_SIDES; side++) PetscCall(BenchSideClear((BenchSide)side));
  sparse_free(matrix);
  bench.name = NULL;
  bench.csr  = (kk_csr){0};
  PetscFunctionReturn(0);
}
