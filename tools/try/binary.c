/* Checks a PETSc binary file before PETSc loads it. The file is a series of big-endian objects:

     matrix:  MAT_FILE_CLASSID, rows, columns, entries, the length of each row, the column of each entry, the values
     vector:  VEC_FILE_CLASSID, rows, the values

   It does not record the size of its integers and scalars, so those show only in where each object ends. */
#include "readers.h"
#include <petscmat.h>

enum { CHUNK = 4096 };

/* A buffered run of integers. Two of them walk the row lengths and the columns side by side. */
typedef struct {
  FILE         *file;
  int64_t       offset; /* in the file, of the next refill */
  size_t        next, filled;
  unsigned char bytes[CHUNK * sizeof(PetscInt)];
} Integers;

/* -1 past the end of the file. */
static int64_t Next(Integers *run)
{
  uint64_t value = 0;

  if (run->next == run->filled) {
    run->next   = 0;
    run->filled = fseeko(run->file, run->offset, SEEK_SET) ? 0 : fread(run->bytes, sizeof(PetscInt), CHUNK, run->file);
    run->offset += (int64_t)(run->filled * sizeof(PetscInt));
    if (!run->filled) return -1;
  }
  for (size_t b = 0; b < sizeof(PetscInt); b++) value = value << 8 | run->bytes[run->next * sizeof(PetscInt) + b];
  run->next++;
  return (PetscInt)value;
}

static int64_t IntegerAt(FILE *file, int64_t offset)
{
  return Next(&(Integers){.file = file, .offset = offset});
}

static bool IsObjectEnd(FILE *file, int64_t length, int64_t offset)
{
  const int64_t id = offset < length ? IntegerAt(file, offset) : 0;
  return offset == length || (id >= PETSC_SMALLEST_CLASSID && id < PETSC_SMALLEST_CLASSID + 100);
}

/* Checks that count scalars of this PETSc's size run from start to the end of an object, and finds that end. The
   nearest end counts, since scalars of a larger size may reach that of the next object. */
static bool CheckValues(FILE *file, int64_t length, int64_t start, int64_t count, int64_t *end, Complaint *complaint)
{
  *end = start + count * (int64_t)sizeof(PetscScalar);
  for (int64_t size = 4; size <= 16; size *= 2)
    if (IsObjectEnd(file, length, start + count * size))
      return start + count * size == *end ||
             Complain(complaint, "its values take %d bytes each (%s), and this PETSc's take %d (%s, in %s precision).",
                      (int)size,
                      size == 4   ? "single precision"
                      : size == 8 ? "real, in double precision"
                                  : "complex",
                      (int)sizeof(PetscScalar), PetscDefined(USE_COMPLEX) ? "complex" : "real",
                      sizeof(PetscReal) == 4 ? "single" : "double");
  return Complain(complaint, "byte %lld: %s", (long long)PetscMin(*end, length),
                  *end > length ? "the file ends before its last value."
                                : "the values are followed by no PETSc object.");
}

static bool CheckPattern(FILE *file, const BinaryContents *matrix, int64_t start, int64_t entries, Complaint *complaint)
{
  Integers lengths = {.file = file, .offset = start + 4 * (int64_t)sizeof(PetscInt)};
  Integers columns = {.file = file, .offset = lengths.offset + matrix->rows * (int64_t)sizeof(PetscInt)};

  for (long long i = 0; i < matrix->rows; i++) {
    const long long count = Next(&lengths);
    if (count < 0 || count > entries)
      return Complain(complaint, "row %lld has the length %lld, which the count of entries does not allow.", i, count);
    entries -= count;
    for (long long p = 0, last = -1; p < count; p++) {
      const long long j = Next(&columns);
      if (j < 0 || j >= matrix->columns)
        return Complain(complaint, "row %lld has the column %lld, outside 0 to %lld.", i, j, matrix->columns - 1LL);
      if (j <= last)
        return Complain(complaint, "row %lld has the column %lld after %lld. PETSc needs rising columns.", i, j, last);
      last = j;
    }
  }
  return !entries || Complain(complaint, "the rows hold %lld entries fewer than the header says.", (long long)entries);
}

/* Checks the matrix or vector at start, and finds its end. */
static bool CheckObject(FILE *file, int64_t length, int64_t start, BinaryContents *object, int64_t *end,
                        Complaint *complaint)
{
  Integers      header  = {.file = file, .offset = start};
  const bool    matrix  = Next(&header) == MAT_FILE_CLASSID;
  const int64_t rows    = Next(&header);
  const int64_t columns = matrix ? Next(&header) : 1;
  const int64_t entries = matrix ? Next(&header) : rows;

  if (length - start < (matrix ? 4 : 2) * (int64_t)sizeof(PetscInt))
    return Complain(complaint, "byte %lld: the file ends inside a header.", (long long)length);
  if (matrix && entries == MATRIX_BINARY_FORMAT_DENSE)
    return Complain(complaint, "it holds a dense matrix. Save it as AIJ.");
  if (rows < 0 || columns < 0 || entries < 0 || rows > length / 4 || entries > length / 4)
    return Complain(complaint,
                    "byte %lld: the header promises %lld rows, %lld columns and %lld entries, which a file of %lld "
                    "bytes cannot hold.",
                    (long long)start, (long long)rows, (long long)columns, (long long)entries, (long long)length);
  *object = (BinaryContents){.is_matrix = matrix, .rows = (PetscInt)rows, .columns = (PetscInt)columns};

  const int64_t integers = matrix ? 4 + rows + entries : 2;
  return CheckValues(file, length, start + integers * (int64_t)sizeof(PetscInt), entries, end, complaint) &&
         (!matrix || CheckPattern(file, object, start, entries, complaint));
}

static bool IsSupported(int64_t id)
{
  return id == MAT_FILE_CLASSID || id == VEC_FILE_CLASSID;
}

bool BinaryCheck(FILE *file, BinaryContents *contents, Complaint *complaint)
{
  BinaryContents vector = {0};
  int64_t        end    = 0;

  if (fseeko(file, 0, SEEK_END)) return Complain(complaint, "a PETSc binary file cannot come through a pipe.");
  const int64_t length = ftello(file), id = IntegerAt(file, 0);
  if (sizeof(PetscInt) == 4 ? id == 0 && IsSupported(IntegerAt(file, 4)) : IsSupported(id >> 32))
    return Complain(complaint, "it has %d-bit indices, and this PETSc has %d-bit ones.",
                    sizeof(PetscInt) == 4 ? 64 : 32, (int)(8 * sizeof(PetscInt)));
  if (!IsSupported(id))
    return Complain(complaint, "it is neither Matrix Market text nor a matrix or vector in PETSc's binary format.");
  if (!CheckObject(file, length, 0, contents, &end, complaint)) return false;

  contents->vector_follows = contents->is_matrix && IntegerAt(file, end) == VEC_FILE_CLASSID;
  if (!contents->vector_follows) return true;
  if (!CheckObject(file, length, end, &vector, &end, complaint)) return false;
  return vector.rows == contents->rows ||
         Complain(complaint, "the matrix has %" PetscInt_FMT " rows, and the vector after it has %" PetscInt_FMT ".",
                  contents->rows, vector.rows);
}
