/* Checks of results, and the figures as CSV and as a closing table. Only rank 0 keeps them. */
#include "harness.h"

enum { MOST_FIGURES = 4096, COLUMN = 32, WORDS = 160 };

typedef enum { SPEEDUP, COST, MEMORY, SECONDS, COUNT } Kind;

typedef struct {
  const char *suite;
  char        row[WORDS], column[COLUMN];
  Kind        kind;
  double      ours, ratio;
} Figure;

static Figure      figures[MOST_FIGURES];
static int         figure_count, world_rank;
static const char *suite;
static char        column[COLUMN];
static FILE       *csv;
static int         failures;

PetscErrorCode BenchReportBegin(const char csv_file[])
{
  char version[128];

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &world_rank));
  PetscCall(PetscGetVersion(version, sizeof version));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s. Stock: %s on %d ranks. Ours: %d ranks x %d threads%s.\n", version,
                        bench.device ? "aijcusparse" : "aij", bench.cores, bench.our_ranks,
                        bench.cores / bench.our_ranks, bench.device ? ", CUDA" : ""));
  if (world_rank || !*csv_file) PetscFunctionReturn(0);
  PetscCall(PetscFOpen(PETSC_COMM_SELF, csv_file, "a", &csv));
  if (ftell(csv) <= 0)
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, csv,
                           "scalar,index_bits,device,cores,our_ranks,suite,operator,rows,nonzeros,kind,measure,against,"
                           "ours,theirs,ratio\n"));
  PetscFunctionReturn(0);
}

void BenchReportSuite(const char name[])
{
  suite = name;
}

void BenchColumn(const char name[])
{
  (void)snprintf(column, sizeof column, "%s", name);
}

PetscErrorCode BenchSum(const BenchCase *c, double local, double *sum)
{
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(&local, sum, 1, MPI_DOUBLE, MPI_SUM, c->comm));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchGather(Vec v, Vec *whole)
{
  const MPI_Comm     comm = PetscObjectComm((PetscObject)v);
  const PetscInt    *range;
  const PetscScalar *from;
  PetscScalar       *to;
  int                ranks, rank, *count, *offset;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(comm, &ranks));
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(VecGetOwnershipRanges(v, &range));
  PetscCall(PetscMalloc2(ranks, &count, ranks, &offset));
  for (int r = 0; r < ranks; r++) count[r] = (int)(range[r + 1] - range[r]), offset[r] = (int)range[r];
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, rank ? 0 : range[ranks], whole));
  PetscCall(VecGetArrayRead(v, &from));
  PetscCall(VecGetArrayWrite(*whole, &to));
  PetscCallMPI(MPI_Gatherv(from, count[rank], MPIU_SCALAR, to, count, offset, MPIU_SCALAR, 0, comm));
  PetscCall(VecRestoreArrayWrite(*whole, &to));
  PetscCall(VecRestoreArrayRead(v, &from));
  PetscCall(PetscFree2(count, offset));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchCheck(const char what[], Vec got, Vec want, PetscReal tolerance)
{
  Vec       error;
  PetscReal distance, size;

  PetscFunctionBeginUser;
  PetscCall(BenchGather(got, &error));
  if (!world_rank) {
    PetscCall(VecAXPY(error, -1, want));
    PetscCall(VecNorm(error, NORM_INFINITY, &distance));
    PetscCall(VecNorm(want, NORM_INFINITY, &size));
    PetscCall(BenchExpect(what, distance == 0 ? 0 : (double)(distance / size), (double)tolerance));
  }
  PetscCall(VecDestroy(&error));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchExpect(const char what[], double error, double tolerance)
{
  PetscFunctionBeginUser;
  if (world_rank || error <= tolerance) PetscFunctionReturn(0);
  failures++;
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "WRONG: %s, %s, %s%s: the error is %.3g, and may be %.3g\n", suite, column,
                        what, bench.rehearsal ? " (rehearsal)" : "", error, tolerance));
  PetscFunctionReturn(0);
}

/* A quoted field of CSV and its comma. A leading space keeps a spreadsheet from taking a file's name for a formula. */
static PetscErrorCode WriteField(const char text[])
{
  char field[2 * WORDS] = "";

  for (size_t k = 0; *text && k + 2 < sizeof field; text++) {
    if (*text == '"') field[k++] = '"';
    field[k++] = *text;
  }
  return PetscFPrintf(PETSC_COMM_SELF, csv, "\"%s%s\",", *field && strchr("=+-@", *field) ? " " : "", field);
}

static PetscErrorCode Record(Kind kind, const char measure[], const char against[], double ours, double theirs)
{
  static const char *const kinds[] = {"speedup", "cost", "memory", "seconds", "count"};
  static const char *const links[] = {", speed-up over ", ", in ", ", in ", ", milliseconds", ""};
  const double             ratio   = kind == SPEEDUP ? theirs / ours : ours / theirs;

  PetscFunctionBeginUser;
  if (world_rank || bench.rehearsal) PetscFunctionReturn(0);
  PetscCheck(figure_count < MOST_FIGURES, PETSC_COMM_SELF, PETSC_ERR_SUP, "A run has at most %d figures", MOST_FIGURES);
  Figure *figure = &figures[figure_count++];
  *figure        = (Figure){.suite = suite, .kind = kind, .ours = ours, .ratio = ratio};
  (void)snprintf(figure->row, WORDS, "%s%s%s", measure, links[kind], against);
  memcpy(figure->column, column, COLUMN);
  if (!csv) PetscFunctionReturn(0);
  PetscCall(PetscFPrintf(PETSC_COMM_SELF, csv, "%s %s,%d,%s,%d,%d,%s,", KK_COMPLEX ? "complex" : "real",
                         KK_SINGLE ? "single" : "double", KK_INDEX64 ? 64 : 32, bench.device ? "cuda" : "cpu",
                         bench.cores, bench.our_ranks, suite));
  PetscCall(WriteField(bench.name ? bench.name : column));
  PetscCall(PetscFPrintf(PETSC_COMM_SELF, csv, "%" PetscInt_FMT ",%" PetscInt_FMT ",%s,", bench.csr.rows, bench.csr.nnz,
                         kinds[kind]));
  PetscCall(WriteField(measure));
  PetscCall(WriteField(against));
  PetscCall(PetscFPrintf(PETSC_COMM_SELF, csv, "%.5e,%.5e,%.4e\n", ours, theirs, ratio));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchSpeedup(const char measure[], const char rival[], double our_seconds, double rival_seconds)
{
  return Record(SPEEDUP, measure, rival, our_seconds, rival_seconds);
}

PetscErrorCode BenchCost(const char measure[], const char unit[], double our_seconds, double unit_seconds)
{
  return Record(COST, measure, unit, our_seconds, unit_seconds);
}

PetscErrorCode BenchMemory(const char measure[], const char unit[], double our_bytes, double unit_bytes)
{
  return Record(MEMORY, measure, unit, our_bytes, unit_bytes);
}

PetscErrorCode BenchSeconds(const char measure[], double seconds)
{
  return Record(SECONDS, measure, "", seconds, 1e-3);
}

PetscErrorCode BenchCount(const char measure[], double count)
{
  return Record(COUNT, measure, "", count, 1);
}

double BenchCSRBytes(void)
{
  return (double)(bench.csr.rows + 1) * sizeof(PetscInt) +
         (double)bench.csr.nnz * (sizeof(PetscInt) + sizeof(PetscScalar));
}

/* The first figure of the same suite as like, in the row and column given; NULL matches any. */
static const Figure *Find(const Figure *like, const char row[], const char in_column[])
{
  for (const Figure *f = figures; f < figures + figure_count; f++)
    if (f->suite == like->suite && (!row || !strcmp(f->row, row)) && (!in_column || !strcmp(f->column, in_column)))
      return f;
  return NULL;
}

static bool OpensColumn(const Figure *like, const Figure *f)
{
  return f->suite == like->suite && Find(like, NULL, f->column) == f;
}

static void PrintRow(const Figure *first)
{
  double log_sum = 0;
  int    count   = 0;

  printf("%-60s", first->row);
  for (const Figure *head = figures; head < figures + figure_count; head++) {
    if (!OpensColumn(first, head)) continue;
    const Figure *f = Find(first, first->row, head->column);
    if (!f) printf(" %16s", "");
    else if (f->kind == COUNT || f->kind == SECONDS) printf(" %16.6g", f->ratio);
    else printf(" %6.2f (%7.4g)", f->ratio, f->ours * (f->kind == MEMORY ? 1e-6 : 1e3));
    if (f) log_sum += log(f->ratio), count++;
  }
  printf(" %8.2f\n", exp(log_sum / count));
}

static void PrintSuite(const Figure *first)
{
  printf("\n%-60s", first->suite);
  for (const Figure *f = first; f < figures + figure_count; f++)
    if (OpensColumn(first, f)) printf(" %16s", f->column);
  printf(" %8s\n", "geomean");
  for (const Figure *f = first; f < figures + figure_count; f++)
    if (Find(first, f->row, NULL) == f) PrintRow(f);
}

PetscErrorCode BenchReportEnd(PetscBool *failed)
{
  PetscFunctionBeginUser;
  for (const Figure *f = figures; f < figures + figure_count; f++)
    if (Find(f, NULL, NULL) == f) PrintSuite(f);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\nIn brackets: our milliseconds or megabytes. %s\n",
                        failures ? "SOME RESULTS WERE WRONG." : "Every result was right."));
  if (csv) PetscCall(PetscFClose(PETSC_COMM_SELF, csv));
  *failed = (PetscBool)(failures > 0);
  PetscFunctionReturn(0);
}
