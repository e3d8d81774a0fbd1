/* The readers of petsckk-try: the values that files give, the messages for bad ones, and seeded mutations of both. */
#include "fuzz_readers.h"
#include <petscmat.h>
#include <stdlib.h>

#define BANNER(words) "%%MatrixMarket matrix " words "\n"
#define REAL          BANNER("coordinate real general")

/* Each of these is a 2 x 2 matrix, given here by rows. */
static const struct {
  const char *text;
  double      re[4], im[4];
} good[] = {
    {REAL "2 2 3\n1 1 1.5\n2 1 -2\n2 2 3e1\n", {1.5, 0, -2, 30}, {0}},
    {"\xEF\xBB\xBF %%MATRIXMARKET Matrix COORDINATE Real GENERAL\r\n%\r\n\r\n2\t2\t2\r\n1\t1\t+.5 \r\n2 2 4.",
     {.5, 0, 0, 4},
     {0}},
    {"%MatrixMarket matrix coordinate real symmetric\r2 2 2\r1 2 7\r\r% note\r2 2 1 % note\r\x1A", {0, 7, 7, 1}, {0}},
    {REAL "2 2 4\n1 1 1.5D+01\n1 2 25d-1\n2 1 0.5E+001\n2 2 0.25+002\n", {15, 2.5, 5, 25}, {0}},
    {REAL "2 2 5\n1 1 1\n1 1 2\n2 2 1\n2 2 -1\n1 1 4\n", {7, 0, 0, 0}, {0}},
    {REAL "2.0e0 2.0e0 1.0e0\n2.000e+00 1.000e+00 3\n", {0, 0, 3, 0}, {0}},
    {"2 2 2\n1 2 3\n2 1 4\n", {0, 3, 4, 0}, {0}},
    {BANNER("coordinate real") "2 2 2\n1 2 3\n2 1 4\n", {0, 3, 4, 0}, {0}},
    {BANNER("coordinate integer\xC2\xA0symmetric") "2 2 2\n1 1\xC2\xA0 2\n2 1 -1\n", {2, -1, -1, 0}, {0}},
    {BANNER("coordinate real skew-symmetric") "2 2 1\n2 1 5\n", {0, -5, 5, 0}, {0}},
    {BANNER("coordinate pattern symmetric") "2 2 2\n2 1\n2 2\n", {0, 1, 1, 1}, {0}},
    {BANNER("array real general") "2 2\n1\n2\n3\n4\n", {1, 3, 2, 4}, {0}},
    {BANNER("array real symmetric") "2 2\n1\n2\n4\n", {1, 2, 2, 4}, {0}},
    {BANNER("array real skew-symmetric") "2 2\n2\n", {0, -2, 2, 0}, {0}},
#if defined(PETSC_USE_COMPLEX)
    {BANNER("coordinate complex general") "2 2 1\n1 2 3 -4\n", {0, 3, 0, 0}, {0, -4, 0, 0}},
    {BANNER("coordinate complex symmetric") "2 2 1\n2 1 3 4\n", {0, 3, 3, 0}, {0, 4, 4, 0}},
    {BANNER("coordinate complex skew-symmetric") "2 2 1\n2 1 3 4\n", {0, -3, 3, 0}, {0, -4, 4, 0}},
    {BANNER("array complex hermitian") "2 2\n1 0\n3 4\n2 0\n", {1, 3, 3, 2}, {0, -4, 4, 0}},
#endif
};

static const struct {
  const char *text, *message;
} bad[] = {
    {"\n\n", "line 1: the file ends before its size line"},
    {REAL "2 2 3\n1 1 1\n2 2 1\n", "line 4: the file ends after 2 of the 3 entries that line 2"},
    {REAL "2 2 2\n1 1 1\n2 2", "line 4: an entry of a real matrix has 3 numbers, and this line has 2"},
    {REAL "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries than the 1"},
    {REAL "2 2 1\r\n\r\n3 1 1\r\n", "line 4: row 3 is outside 1 to 2"},
    {REAL "2 2 1\n1 0 1\n", "line 3: column 0 is outside 1 to 2. Matrix Market counts from 1"},
    {REAL "2 2 1\n1 99999999999999999999999 1\n", "line 3: column 1e+23 is outside"},
    {REAL "2 2 1\n1.5 1 1\n", "line 3: '1.5' stands where an index"},
    {REAL "2 -2 1\n1 1 1\n", "line 2: '-2' stands where an index or a size"},
    {REAL "2 2 1\n1 1 1,5\n", "line 3: '1,5' is not a number. Put spaces"},
    {REAL "2 2 1\n1 1 0x1d\n", "line 3: '0x1d' is not a number"},
    {REAL "2 2 1\n1 1 1-2\n", "line 3: '1-2' is not a number"},
    {REAL "2 2 1\n1 1 -inf\n", "line 3: '-inf' is not a finite number"},
    {REAL "2 2 1\n1 1 1e999\n", "line 3: '1e999' is not a finite number"},
    {REAL "2 2 99999999999999\n1 1 1\n", "line 2: the size line promises 99999999999999 entries"},
    {REAL "1e30 1e30 1\n1 1 1\n", "line 2: a 1e+30 x 1e+30 matrix is too large"},
    {REAL "2 2\n1 1 1\n", "line 2: expected the size line"},
    {"Stiffness\n" REAL "2 2 0\n", "found 1 word, starting with 'Stiffness'. A comment must start with %."},
    {BANNER("coordinate real lower") "2 2 0\n", "line 1: the banner has the unknown word 'lower'"},
    {BANNER("coordinate pattern general") "2 2 1\n1 1 5\n", "line 3: an entry of a pattern matrix has 2"},
    {BANNER("coordinate real symmetric") "2 3 0\n", "line 2: the banner gives a symmetry, but the matrix is 2 x 3"},
    {BANNER("coordinate real symmetric") "2 2 2\n2 1 1\n1 2 1\n",
     "line 4: the banner gives a symmetry, but this entry and that of line 3"},
    {BANNER("coordinate real skew-symmetric") "2 2 1\n1 1 1\n", "line 3: the diagonal of a skew-symmetric"},
    {"2 2 2\n1 1 1\n2 1 1\n", "line 1: the entries fill one triangle"},
#if defined(PETSC_USE_COMPLEX)
    {BANNER("coordinate complex hermitian") "2 2 1\n1 1 1 1\n", "line 3: the diagonal of a Hermitian"},
#else
    {BANNER("coordinate complex general") "2 2 1\n1 1 1 0\n", "line 1: the values are complex"},
    {"2 2 1\n1 1 1 1\n", "line 2: the values are complex"},
#endif
};

static int failures;

static void expect(bool condition, const char *input, const char *outcome)
{
  if (condition) return;
  fprintf(stderr, "FAILED on\n%s\nwith: %s\n\n", input, outcome);
  failures++;
}

static FILE *file_of(const void *bytes, size_t size)
{
  FILE *file = tmpfile();

  if (!file || fwrite(bytes, 1, size, file) != size || fseek(file, 0, SEEK_SET)) exit(2);
  return file;
}

static bool read_text(const char *text, Triplets *triplets, Complaint *complaint)
{
  FILE      *file = file_of(text, strlen(text));
  const bool read = MarketRead(file, triplets, complaint);

  fclose(file);
  return read;
}

/* Changes, drops or copies a few bytes at a time. */
static void fuzz(const void *seed, size_t size)
{
  static uint64_t state = 1;
  uint8_t         bytes[512];

  for (int round = 0; round < 1000; round++) {
    size_t length = size;
    memcpy(bytes, seed, size);
    for (int change = 0; change <= round % 4 && length; change++) {
      state           = state * 6364136223846793005ULL + 1442695040888963407ULL;
      const size_t at = (state >> 40) % length, kind = (state >> 32) % 4, byte = state >> 20;
      if (kind == 0) bytes[at] = (uint8_t)byte;
      if (kind == 1) bytes[at] = (uint8_t) "0129 \n\r-+.eD%\x7F\xFF"[byte % 16];
      if (kind == 2) memmove(bytes + at, bytes + at + 1, --length - at);
      if (kind == 3) memmove(bytes + at + 1, bytes + at, length++ - at);
    }
    LLVMFuzzerTestOneInput(bytes, length);
  }
}

static void test_text(void)
{
  Complaint complaint;
  Triplets  t;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(good); k++) {
    PetscScalar dense[4] = {0};
    const bool  read     = read_text(good[k].text, &t, &complaint);
    bool        right    = read && t.rows == 2 && t.columns == 2;

    for (PetscCount p = 0; right && p < t.count; p++) dense[2 * t.i[p] + t.j[p]] += t.values[p];
    for (int p = 0; p < 4; p++)
      right &= PetscRealPart(dense[p]) == good[k].re[p] && PetscImaginaryPart(dense[p]) == good[k].im[p];
    expect(right, good[k].text, read ? "wrong values" : complaint.text);
    TripletsFree(&t);
    fuzz(good[k].text, strlen(good[k].text));
  }
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(bad); k++) {
    const bool read = read_text(bad[k].text, &t, &complaint);
    expect(!read && strstr(complaint.text, bad[k].message), bad[k].text, read ? "accepted" : complaint.text);
    TripletsFree(&t);
  }
}

/* The binary file of [1 2; . 3] and a vector, as a PETSc with those sizes would write it if all values were zero. */
static size_t write_binary(size_t index_size, size_t scalar_size, int changed, int64_t value, uint8_t bytes[256])
{
  int64_t integers[] = {MAT_FILE_CLASSID, 2, 2, 3, 2, 1, 0, 1, 1, VEC_FILE_CLASSID, 2};
  size_t  size       = 0;

  if (changed >= 0) integers[changed] = value;
  memset(bytes, 0, 256);
  for (int k = 0; k < 11; k++) {
    if (k == 9) size += 3 * scalar_size;
    for (size_t b = index_size; b--;) bytes[size++] = (uint8_t)((uint64_t)integers[k] >> 8 * b);
  }
  return size + (size_t)integers[10] * scalar_size;
}

/* message = NULL expects the file to be accepted. */
static void expect_binary(const uint8_t *bytes, size_t size, const char *message)
{
  FILE          *file      = file_of(bytes, size);
  Complaint      complaint = {"accepted"};
  BinaryContents contents;
  const bool     accepted = BinaryCheck(file, &contents, &complaint);

  if (message) expect(!accepted && strstr(complaint.text, message), message, complaint.text);
  else
    expect(accepted && contents.is_matrix && contents.rows == 2 && contents.vector_follows, "a good file",
           complaint.text);
  fclose(file);
}

static void test_binary(void)
{
  const size_t index = sizeof(PetscInt), scalar = sizeof(PetscScalar);
  const struct {
    int         position;
    int64_t     value;
    const char *message;
  } changes[] = {
      {0, 77, "neither Matrix Market"}, {1, 2000000000, "cannot hold"},      {3, -1, "dense"},
      {4, 4, "row 0 has the length 4"}, {5, 0, "1 entries fewer"},           {7, 2, "row 0 has the column 2, outside"},
      {7, 0, "rising columns"},         {10, 1, "the vector after it has 1"}};
  uint8_t bytes[256];

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(changes); k++)
    expect_binary(bytes, write_binary(index, scalar, changes[k].position, changes[k].value, bytes), changes[k].message);
  expect_binary(bytes, write_binary(12 - index, scalar, -1, 0, bytes), "-bit indices, and this PETSc");
  expect_binary(bytes, write_binary(index, scalar == 8 ? 16 : 8, -1, 0, bytes), "bytes each");

  const size_t size = write_binary(index, scalar, -1, 0, bytes);
  expect_binary(bytes, size, NULL);
  for (size_t cut = 0; cut < size; cut++)
    if (cut != 9 * index + 3 * scalar) expect_binary(bytes, cut, "");
  for (int repeat = 0; repeat < 10; repeat++) fuzz(bytes, size);
}

int main(void)
{
  test_text();
  test_binary();
  return failures > 0;
}
