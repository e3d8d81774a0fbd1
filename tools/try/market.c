/* Reads the Matrix Market format of Boisvert, Pozo and Remington (NIST). It takes the liberties that real files take
   wherever they leave one meaning, and refuses the rest. */
#include "lines.h"
#include <math.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

enum { COORDINATE, ARRAY };
/* The number of words that a value takes. */
enum { PATTERN, REAL, COMPLEX };
enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN };
enum { UNSTATED = -1 };

typedef struct {
  Lines     lines;
  Triplets *triplets;
  int       format, field, symmetry;
  double    promised;     /* entry lines, by the size line */
  int64_t   below, above; /* the first line with an entry on that side of the diagonal, or 0 */
  PetscInt  i, j;         /* the position of the next value of an array */
} Market;

static bool ReadBanner(Market *m)
{
  const struct {
    const char *word;
    int        *property, value;
  } known[]          = {{"coordinate", &m->format, COORDINATE},
                        {"array", &m->format, ARRAY},
                        {"real", &m->field, REAL},
                        {"double", &m->field, REAL},
                        {"integer", &m->field, REAL},
                        {"unsigned-integer", &m->field, REAL},
                        {"complex", &m->field, COMPLEX},
                        {"pattern", &m->field, PATTERN},
                        {"general", &m->symmetry, GENERAL},
                        {"symmetric", &m->symmetry, SYMMETRIC},
                        {"skew-symmetric", &m->symmetry, SKEW},
                        {"hermitian", &m->symmetry, HERMITIAN}};
  const size_t count = sizeof known / sizeof *known;

  for (int k = 2; k < m->lines.count && k < 5; k++) {
    size_t w = 0;
    while (w < count && strcasecmp(m->lines.words[k], known[w].word) != 0) w++;
    if (w == count)
      return LinesComplain(&m->lines,
                           "the banner has the unknown word '%.40s'. It should read like "
                           "'%%%%MatrixMarket matrix coordinate real general'.",
                           m->lines.words[k]);
    *known[w].property = known[w].value;
  }
  return true;
}

static bool CheckField(const Market *m)
{
  if (m->field == COMPLEX && !PetscDefined(USE_COMPLEX))
    return LinesComplain(&m->lines, "%s",
                         "the values are complex, and this PETSc is real. Build with a complex PETSc.");
  if (m->field == PATTERN && m->format == ARRAY) return LinesComplain(&m->lines, "%s", "an array cannot be a pattern.");
  return true;
}

/* Leaves the size line current. */
static bool ReadHeader(Market *m)
{
  Lines *lines = &m->lines;

  do {
    if (!LinesNext(lines)) return false;
    if (!lines->count) return LinesComplain(lines, "%s", "the file ends before its size line.");
    if (lines->count > 1 && !strcasecmp(lines->words[0], "MatrixMarket") && !strcasecmp(lines->words[1], "matrix")) {
      if (m->symmetry == UNSTATED && (!ReadBanner(m) || !CheckField(m))) return false;
      lines->comment = true;
    }
  } while (lines->comment);
  return true;
}

static bool ReadSize(Market *m)
{
  const Lines *lines = &m->lines;
  double       rows, columns;
  struct stat  status;

  if (lines->count != (m->format == ARRAY ? 2 : 3))
    return LinesComplain(lines,
                         "expected the size line of a Matrix Market file, '%s', and found %d word%s, starting with "
                         "'%.40s'. A comment must start with %%.",
                         m->format == ARRAY ? "ROWS COLUMNS" : "ROWS COLUMNS ENTRIES", lines->count,
                         lines->count == 1 ? "" : "s", lines->words[0]);
  if (!LinesWhole(lines, 0, &rows) || !LinesWhole(lines, 1, &columns)) return false;
  if (fmax(rows, columns) >= (double)PETSC_MAX_INT)
    return LinesComplain(lines, "a %.15g x %.15g matrix is too large for this PETSc's %d-bit indices.", rows, columns,
                         (int)(8 * sizeof(PetscInt)));
  if (m->symmetry > GENERAL && rows != columns)
    return LinesComplain(lines, "the banner gives a symmetry, but the matrix is %.0f x %.0f.", rows, columns);
  m->triplets->rows      = (PetscInt)rows;
  m->triplets->columns   = (PetscInt)columns;
  m->triplets->size_line = lines->number;

  m->promised = m->symmetry <= GENERAL ? rows * columns : rows * (rows + (m->symmetry == SKEW ? -1 : 1)) / 2;
  if (m->format == COORDINATE && !LinesWhole(lines, 2, &m->promised)) return false;
  /* An entry takes a digit and a line end at the least. */
  if (!fstat(fileno(lines->file), &status) && S_ISREG(status.st_mode) && 2 * m->promised > (double)status.st_size)
    return LinesComplain(lines, "the size line promises %.15g entries, which a file of %lld bytes cannot hold.",
                         m->promised, (long long)status.st_size);
  m->i = m->symmetry == SKEW;
  return true;
}

static bool Grow(Triplets *t)
{
  const size_t capacity = 2 * (size_t)t->capacity + 1024;
  void        *moved;

  if (!(moved = realloc(t->i, capacity * sizeof *t->i))) return false;
  t->i = moved;
  if (!(moved = realloc(t->j, capacity * sizeof *t->j))) return false;
  t->j = moved;
  if (!(moved = realloc(t->values, capacity * sizeof *t->values))) return false;
  t->values   = moved;
  t->capacity = (PetscCount)capacity;
  return true;
}

static bool Append(Market *m, PetscInt i, PetscInt j, PetscScalar value)
{
  Triplets *t = m->triplets;

  if (t->count >= PETSC_MAX_INT)
    return LinesComplain(&m->lines, "%s", "so many entries need a PETSc with 64-bit indices.");
  if (t->count == t->capacity && !Grow(t)) return LinesComplain(&m->lines, "%s", "out of memory.");
  t->i[t->count]        = i;
  t->j[t->count]        = j;
  t->values[t->count++] = value;
  return true;
}

/* Stores the entry, and its mirror image if the file holds one triangle. Either triangle will do, but not both. */
static bool Store(Market *m, PetscInt i, PetscInt j, PetscScalar value)
{
  const Lines      *lines  = &m->lines;
  const PetscScalar mirror = m->symmetry == SKEW ? -value : m->symmetry == HERMITIAN ? PetscConj(value) : value;

  if (i > j && !m->below) m->below = lines->number;
  if (i < j && !m->above) m->above = lines->number;
  if (m->symmetry <= GENERAL) return Append(m, i, j, value);
  if (m->below && m->above)
    return LinesComplain(lines,
                         "the banner gives a symmetry, but this entry and that of line %lld lie on opposite sides of "
                         "the diagonal. If the file lists the whole matrix, make the banner say 'general'.",
                         (long long)PetscMin(m->below, m->above));
  if (i == j && PetscAbsScalar(mirror - value) > PETSC_SMALL * PetscAbsScalar(value))
    return LinesComplain(lines, "the diagonal of a %s.",
                         m->symmetry == SKEW ? "skew-symmetric matrix must be zero" : "Hermitian matrix must be real");
  return Append(m, i, j, value) && (i == j || Append(m, j, i, mirror));
}

static bool ReadIndex(const Lines *lines, int k, PetscInt size, PetscInt *index)
{
  double value;

  if (!LinesWhole(lines, k, &value)) return false;
  if (value < 1 || value > (double)size)
    return LinesComplain(lines, "%s %.15g is outside 1 to %" PetscInt_FMT ".%s", k ? "column" : "row", value, size,
                         value < 1 ? " Matrix Market counts from 1, so add 1 to every index." : "");
  *index = (PetscInt)value - 1;
  return true;
}

static bool ReadValue(const Market *m, int first, PetscScalar *value)
{
  double parts[2] = {1, 0};

  for (int k = 0; k < m->field && k < 2; k++) {
    if (!LinesNumber(&m->lines, first + k, &parts[k])) return false;
    if (fabs(parts[k]) > (double)PETSC_MAX_REAL)
      return LinesComplain(&m->lines, "%g is too large for this PETSc's precision.", parts[k]);
  }
  memcpy(value, (PetscReal[]){(PetscReal)parts[0], (PetscReal)parts[1]}, sizeof *value);
  return true;
}

static bool ReadEntry(Market *m)
{
  const Lines *lines   = &m->lines;
  const int    indices = m->format == COORDINATE ? 2 : 0;
  PetscInt     i = m->i, j = m->j;
  PetscScalar  value = 0;

  if (m->field == UNSTATED) {
    m->field = PetscMax(indices ? PATTERN : REAL, PetscMin(COMPLEX, lines->count - indices));
    if (!CheckField(m)) return false;
  }
  if (indices && lines->count >= 2)
    if (!ReadIndex(lines, 0, m->triplets->rows, &i) || !ReadIndex(lines, 1, m->triplets->columns, &j)) return false;
  if (lines->count != indices + m->field)
    return LinesComplain(lines, "an entry of a %s %s has %d numbers, and this line has %d.",
                         ((const char *[]){"pattern", "real", "complex"})[m->field], indices ? "matrix" : "array",
                         indices + m->field, lines->count);
  if (!ReadValue(m, indices, &value)) return false;
  if (indices) return Store(m, i, j, value);

  /* An array runs down the columns, each from the diagonal if it holds one triangle. */
  if (++m->i == m->triplets->rows) {
    m->j++;
    m->i = m->symmetry <= GENERAL ? 0 : m->j + (m->symmetry == SKEW);
  }
  return (value == 0 && i != j) || Store(m, i, j, value);
}

bool MarketRead(FILE *file, Triplets *triplets, Complaint *complaint)
{
  Market m = {
      .lines = {.file = file, .complaint = complaint}, .triplets = triplets, .field = UNSTATED, .symmetry = UNSTATED};
  Lines  *lines = &m.lines;
  int64_t found = 0;

  *triplets = (Triplets){0};
  if (!ReadHeader(&m) || !ReadSize(&m)) return false;
  for (;;) {
    if (!LinesNext(lines)) return false;
    if (!lines->count) break;
    if (lines->comment) continue;
    if ((double)++found > m.promised)
      return LinesComplain(lines, "there are more entries than the %.0f that line %lld promises.", m.promised,
                           (long long)triplets->size_line);
    if (!ReadEntry(&m)) return false;
  }
  if ((double)found < m.promised)
    return LinesComplain(lines, "the file ends after %lld of the %.15g entries that line %lld promises.",
                         (long long)found, m.promised, (long long)triplets->size_line);
  if (m.symmetry == UNSTATED && triplets->rows == triplets->columns && !m.below != !m.above)
    return Complain(complaint,
                    "line 1: the entries fill one triangle, and no banner says whether the matrix is symmetric. Begin "
                    "the file with a line like '%%%%MatrixMarket matrix coordinate real symmetric', or '... general'.");
  return true;
}

void TripletsFree(Triplets *triplets)
{
  free(triplets->i);
  free(triplets->j);
  free(triplets->values);
  *triplets = (Triplets){0};
}
