/* Counts of what we served and declined, and the report at exit. */
#include "plugin.h"

enum { REASONS = 4, MOST_RECORDS = 500 };

struct KKRecord {
  char           title[128], place[64], description[256];
  PetscInt64     objects, bytes, served[PETSCKK_OP_COUNT], declined[REASONS];
  const char    *reasons[REASONS]; /* static */
  PetscLogDouble setup_seconds;
  PetscBool      open;
  KKRecord      *next;
};

static const char *const Operations[PETSCKK_OP_COUNT] = {[PETSCKK_OP_MULT]           = "multiply",
                                                         [PETSCKK_OP_MULT_TRANSPOSE] = "transposed multiply",
                                                         [PETSCKK_OP_MULT_DENSE]     = "block multiply",
                                                         [PETSCKK_OP_PACK]           = "pack",
                                                         [PETSCKK_OP_GS2]            = "Gauss-Seidel",
                                                         [PETSCKK_OP_SOR]            = "SOR",
                                                         [PETSCKK_OP_ANALYSE]        = "analyse",
                                                         [PETSCKK_OP_FACTOR]         = "factor",
                                                         [PETSCKK_OP_SOLVE]          = "solve",
                                                         [PETSCKK_OP_VECTOR]         = "vector",
                                                         [PETSCKK_OP_CG]             = "CG",
                                                         [PETSCKK_OP_DENSE]          = "dense triangle"};

static KKRecord   Total, *Records;
static PetscInt64 HostVectorBytes, Unlisted;

PetscErrorCode KKRecordOpen(const char kind[], PetscObject object, KKRecord **record)
{
  const char *name = object->name ? object->name : object->prefix;
  KKRecord  **link = &Records;

  PetscFunctionBegin;
  *record = NULL;
  if (!KKOptions.view) PetscFunctionReturn(PETSC_SUCCESS);
  int listed = 0;
  for (; *link; link = &(*link)->next) listed++;
  Unlisted += listed == MOST_RECORDS;
  if (listed == MOST_RECORDS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(link));
  *record          = *link;
  (*link)->objects = 1;
  (*link)->open    = PETSC_TRUE;
  PetscCall(PetscSNPrintf((*link)->title, sizeof((*link)->title), name ? "%s \"%s\"" : "%s%s", kind, name ? name : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last place takes the reasons that find no other. */
static void Decline(KKRecord *record, const char reason[], PetscInt64 calls)
{
  int k = 0;
  while (k < REASONS - 1 && record->reasons[k] && strcmp(record->reasons[k], reason) != 0) k++;
  const PetscBool mixed = (PetscBool)(record->reasons[k] && strcmp(record->reasons[k], reason) != 0);
  record->reasons[k]    = mixed ? "other reasons" : reason;
  record->declined[k] += calls;
}

/* Closed records that read alike become one, so that the report of a long run stays short. */
PetscErrorCode KKRecordClose(KKRecord **handle)
{
  KKRecord *record = *handle, *twin = Records, **link = &Records;

  PetscFunctionBegin;
  *handle = NULL;
  if (!record) PetscFunctionReturn(PETSC_SUCCESS);
  while (twin && (twin->open || strcmp(twin->title, record->title) != 0 || strcmp(twin->place, record->place) != 0 ||
                  strcmp(twin->description, record->description) != 0))
    twin = twin->next;
  record->open = PETSC_FALSE;
  if (!twin) PetscFunctionReturn(PETSC_SUCCESS);
  twin->objects++;
  twin->bytes = PetscMax(twin->bytes, record->bytes);
  twin->setup_seconds += record->setup_seconds;
  for (int op = 0; op < PETSCKK_OP_COUNT; op++) twin->served[op] += record->served[op];
  for (int k = 0; k < REASONS && record->reasons[k]; k++) Decline(twin, record->reasons[k], record->declined[k]);
  while (*link != record) link = &(*link)->next;
  *link = record->next;
  PetscCall(PetscFree(record));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKRecordDescribe(KKRecord *record, const kk_context *ctx, int64_t bytes, const char format[], ...)
{
  va_list arguments;

  PetscFunctionBegin;
  if (!record) PetscFunctionReturn(PETSC_SUCCESS);
  record->bytes = bytes;
  if (ctx) PetscCall(KKDescribeContext(ctx, record->place, sizeof(record->place)));
  va_start(arguments, format);
  const PetscErrorCode code = PetscVSNPrintf(record->description, sizeof(record->description), format, NULL, arguments);
  va_end(arguments);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void KKRecordSetUpTime(KKRecord *record, PetscLogDouble seconds)
{
  if (record) record->setup_seconds += seconds;
}

void KKServed(KKRecord *record, PetscKKOperation operation)
{
  Total.served[operation]++;
  if (record) record->served[operation]++;
}

void KKDeclined(KKRecord *record, const char reason[])
{
  Decline(&Total, reason, 1);
  if (record) Decline(record, reason, 1);
}

void KKHostVectorCopied(int64_t bytes)
{
  HostVectorBytes += bytes;
}

/*@
  PetscKKGetCallCount - Counts the calls of one kind that petsckk's kernels have served on this rank

  Not Collective

  Input Parameter:
. operation - the kind of call

  Output Parameter:
. count - the calls since `PetscInitialize()`

  Options Database Key:
. -kk_view - print the counts for each matrix and preconditioner in `PetscFinalize()`

  Level: developer

.seealso: `PetscKKOperation`
@*/
PetscErrorCode PetscKKGetCallCount(PetscKKOperation operation, PetscInt64 *count)
{
  PetscFunctionBegin;
  PetscCheck((unsigned)operation < PETSCKK_OP_COUNT, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "%d is no PetscKKOperation", (int)operation);
  PetscCheck(count, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "count is NULL");
  *count = Total.served[operation];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintCalls(const KKRecord *record)
{
  int printed = 0;

  PetscFunctionBegin;
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "    served:"));
  for (int op = 0; op < PETSCKK_OP_COUNT; op++)
    if (record->served[op])
      PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s %s %" PetscInt64_FMT, printed++ ? "," : "", Operations[op],
                            record->served[op]));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s\n", printed ? "" : " nothing"));
  for (int k = 0; k < REASONS && record->reasons[k]; k++)
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "    left to PETSc%s: %" PetscInt64_FMT " (%s)\n",
                          record == &Total ? " on rank 0" : "", record->declined[k], record->reasons[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintReport(PetscMPIInt ranks)
{
  PetscFunctionBegin;
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "petsckk " KK_VERSION ", objects on rank 0 of %d:\n", ranks));
  for (const KKRecord *record = Records; record; record = record->next) {
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "  %s", record->title));
    if (record->objects > 1) PetscCall(PetscPrintf(PETSC_COMM_SELF, " (%" PetscInt64_FMT " alike)", record->objects));
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s%s\n", *record->description ? ": " : "", record->description));
    if (*record->place)
      PetscCall(PetscPrintf(PETSC_COMM_SELF, "    %s; %" PetscInt64_FMT " bytes added; set-up %.3g s\n", record->place,
                            record->bytes, record->setup_seconds));
    PetscCall(PrintCalls(record));
  }
  if (Unlisted) PetscCall(PetscPrintf(PETSC_COMM_SELF, "  and more objects, past the first %d\n", MOST_RECORDS));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "  all objects on all ranks:\n"));
  PetscCall(PrintCalls(&Total));
  if (HostVectorBytes)
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "    host vectors copied to or from the device: %" PetscInt64_FMT " bytes\n",
                          HostVectorBytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKReportFinalize(void)
{
  PetscInt64  sums[2] = {HostVectorBytes, KKOptions.enabled}, served = 0;
  PetscMPIInt rank, ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, Total.served, PETSCKK_OP_COUNT, MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPIU_INT64, MPI_SUM, PETSC_COMM_WORLD));
  HostVectorBytes = sums[0];
  for (int op = 0; op < PETSCKK_OP_COUNT; op++) served += op == PETSCKK_OP_VECTOR ? 0 : Total.served[op];
  if (rank == 0 && KKOptions.view) PetscCall(PrintReport(ranks));
  if (rank == 0 && sums[1] && !served)
    PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR,
                           "petsckk was turned on and served no call on a matrix. It %s%s.\n",
                           Total.reasons[0] ? "left to PETSc: " : "serves AIJ matrices made after it is on",
                           Total.reasons[0] ? Total.reasons[0] : ""));
  while (Records) {
    KKRecord *record = Records;
    Records          = record->next;
    PetscCall(PetscFree(record));
  }
  Total           = (KKRecord){0};
  HostVectorBytes = Unlisted = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}
