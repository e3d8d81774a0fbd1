/* MatSOR() of a sequential kkcsr block, with PETSc's results. PETSc's own routine serves until packing the triangles
   will pay, and wherever the diagonal is missing or has a zero pivot, so that it reports those in its own way. */
#include "inodes.h"
#include <kk/sor.h>
#include <petsctime.h>

enum {
  FORWARD  = SOR_FORWARD_SWEEP | SOR_LOCAL_FORWARD_SWEEP,
  BACKWARD = SOR_BACKWARD_SWEEP | SOR_LOCAL_BACKWARD_SWEEP
};

typedef struct {
  PetscReal  omega, shift;
  MatSORType flag;
  int64_t    sweeps;
  PetscBool  blocks; /* over inodes */
} Request;

typedef struct {
  KKMatStamp  stamp;                    /* of the matrix at the latest call */
  Request     request;                  /* likewise */
  kk_sor     *sor;                      /* owned; NULL until the pattern is analysed */
  PetscBool   loaded;                   /* sor has the present values */
  const char *bad_pattern, *bad_values; /* why PETSc serves them, or NULL */
  int64_t     on_pattern, on_values;    /* sweeps so far */
  int64_t     on_earlier_values;
  PetscInt    nnz;
  KKInodes   *inodes;  /* borrowed from the matrix */
  PetscBool   flagged; /* an earlier call left the error flag on the matrix */
  KKRecord   *record;  /* owned */
} Mat_KKSOR;

static PetscErrorCode (*ParentMultDiagonalBlock)(Mat, Vec, Vec);

static PetscErrorCode Clear(void *data)
{
  Mat_KKSOR *kk = data;

  kk_sor_destroy(kk->sor);
  return KKRecordClose(&kk->record);
}

static PetscErrorCode GetData(Mat A, Mat_KKSOR **kk)
{
  return KKObjectGetData((PetscObject)A, "KKSOR", sizeof(**kk), Clear, kk);
}

/* Brings the counts up to this call, and drops whatever the matrix or the request has outdated. */
static PetscErrorCode Follow(Mat A, kk_context *ctx, PetscInt lits, Request *request, Mat_KKSOR *kk)
{
  const KKMatChange change = KKMatChangeSince(A, ctx, kk->stamp);

  PetscFunctionBegin;
  PetscCall(KKInodesUpdate(A, change, &kk->inodes));
  request->blocks = (PetscBool)(request->omega == 1 && request->shift == 0 && !kk->inodes->off && kk->inodes->entries);
  if (!request->blocks) request->sweeps *= lits; /* which PETSc's sweep over inodes ignores */
  if (change == KK_MAT_NEW_PATTERN || request->blocks != kk->request.blocks) {
    PetscBool user;
    kk_csr    pattern;
    PetscCall(KKMatGetHostPattern(A, &pattern));
    kk->nnz = pattern.nnz;
    PetscCall(KKMatHasUserArrays(A, &user));
    kk_sor_destroy(kk->sor);
    kk->sor         = NULL;
    kk->bad_pattern = user ? "MatSOR() on the user's own arrays" : NULL;
    kk->on_pattern = kk->on_values = 0;
  }
  if (!kk->on_pattern || change != KK_MAT_SAME || request->omega != kk->request.omega ||
      request->shift != kk->request.shift) {
    kk->on_earlier_values = kk->on_values;
    kk->on_values         = 0;
    kk->loaded            = PETSC_FALSE;
    kk->bad_values        = NULL;
    if (kk->flagged) PetscCall(MatFactorClearError(A));
    kk->flagged = PETSC_FALSE;
  }
  kk->stamp   = KKMatStampOf(A, ctx);
  kk->request = *request;
  kk->on_pattern += request->sweeps;
  kk->on_values += request->sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On one core, copying the values costs what about `repay` sweeps gain. In cache the gain is less, and none for short
   rows in inodes. The counts ignore the threads, so that the bits of a result do too. A device gains so much that only
   the fixed cost of an analysis matters. */
static PetscBool PackingIsDue(Mat A, const Mat_KKSOR *kk)
{
  enum { LEAST_ROWS = 200, CACHED_ENTRIES = 1 << 19, SHORT_ROW = 56 };
  const int64_t rows   = A->rmap->n;
  const bool    cached = kk->nnz < CACHED_ENTRIES;
  const int     repay  = cached ? 24 : 6;

  if (KKOptions.pack_after >= 0) return (PetscBool)(rows && kk->on_pattern > KKOptions.pack_after);
  if (kk->request.blocks && KKInodesOutgrown(kk->inodes)) return PETSC_TRUE;
  if (rows < LEAST_ROWS) return PETSC_FALSE;
  if (KKOnDevice(kk->stamp.ctx)) return (PetscBool)(kk->on_pattern > 1 + (1 << 15) / rows);
  if (cached && kk->request.blocks && kk->nnz < SHORT_ROW * rows) return PETSC_FALSE;
  return (PetscBool)(PetscMax(kk->on_earlier_values, kk->on_values) > repay);
}

static PetscErrorCode Analyse(Mat A, const kk_csr *csr, Mat_KKSOR *kk)
{
  kk_csr    pattern;
  PetscInt *node_start = NULL;

  PetscFunctionBegin;
  PetscCall(KKMatGetHostPattern(A, &pattern));
  if (kk->request.blocks) PetscCall(KKInodesGetStarts(A, &node_start));
  const kk_status status = kk_sor_create(kk->stamp.ctx, csr, &pattern, node_start, &kk->sor);
  PetscCall(PetscFree(node_start));
  if (status == KK_ERROR_MISSING_DIAGONAL) kk->bad_pattern = "MatSOR() with a diagonal entry missing";
  else if (status == KK_ERROR_ARGUMENT) kk->bad_pattern = "MatSOR() on a matrix that is not square or not sorted";
  else if (status == KK_ERROR_MEMORY) kk->bad_pattern = "no memory to pack the triangles for MatSOR()";
  else PetscCallKK(kk->stamp.ctx, status);
  if (kk->sor && KKOptions.pack_after < 0 && !kk_sor_pays(kk->sor)) {
    kk->bad_pattern = "MatSOR() on chains of rows that are too long for the device";
    kk_sor_destroy(kk->sor);
    kk->sor = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Load(const kk_csr *csr, Mat_KKSOR *kk)
{
  const Request r = kk->request;

  PetscFunctionBegin;
  /* At omega = 1 a negative shift only asks PETSc to bear with zeros. */
  const kk_status status = kk_sor_set_values(kk->sor, csr, r.omega, r.omega == 1 ? PetscMax(r.shift, 0) : r.shift,
                                             r.blocks ? 100 * PETSC_MACHINE_EPSILON : 0);
  if (status == KK_ERROR_ZERO_PIVOT) kk->bad_values = "MatSOR() with a zero pivot";
  else if (status == KK_ERROR_ARGUMENT)
    kk->bad_values = "MatSOR() with a zero omega, or a parameter that is not finite";
  else PetscCallKK(kk->stamp.ctx, status);
  kk->loaded = (PetscBool)!status;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's product with the diagonal blocks reads a copy that only its own sweep makes, even one with no direction. */
static PetscErrorCode MatMultDiagonalBlock_KKCSR(Mat A, Vec x, Vec y)
{
  Mat_KKSOR  *kk;
  kk_context *ctx;
  kk_csr      csr;
  KKArray     in, out;

  PetscFunctionBegin;
  PetscCall(GetData(A, &kk));
  PetscCall(KKMatGetContext(A, &ctx));
  if (!kk->sor || !kk->request.blocks || KKMatChangeSince(A, ctx, kk->stamp) == KK_MAT_NEW_PATTERN) {
    PetscCall(KKMatHostOps()->sor(A, x, 1, (MatSORType)0, 0, 1, 1, y));
    PetscCall(ParentMultDiagonalBlock(A, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KKMatGetCSR(A, ctx, &csr));
  PetscCall(KKVecGetArray(ctx, x, KK_READ, &in));
  PetscCall(KKVecGetArray(ctx, y, KK_WRITE, &out));
  PetscCall(KKKernelsBegin(ctx));
  PetscCallKK(ctx, kk_sor_apply_blocks(kk->sor, &csr, in.data, out.data));
  PetscCall(KKKernelsEnd(ctx, 2 * (PetscLogDouble)kk->inodes->entries));
  PetscCall(KKVecRestoreArray(&out));
  PetscCall(KKVecRestoreArray(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pack(Mat A, Mat_KKSOR *kk)
{
  kk_context    *ctx = kk->stamp.ctx;
  kk_csr         csr;
  PetscLogDouble start, end;

  PetscFunctionBegin;
  PetscCall(KKMatGetCSR(A, ctx, &csr));
  PetscCall(PetscLogEventBegin(MAT_KKCSRPack, A, 0, 0, 0));
  PetscCall(PetscTime(&start));
  PetscCall(KKKernelsBegin(ctx));
  if (!kk->sor) PetscCall(Analyse(A, &csr, kk));
  if (kk->sor) PetscCall(Load(&csr, kk));
  PetscCall(KKKernelsEnd(ctx, 0));
  PetscCall(PetscTime(&end));
  PetscCall(PetscLogEventEnd(MAT_KKCSRPack, A, 0, 0, 0));
  KKRecordSetUpTime(kk->record, end - start);
  if (kk->sor && kk->record) {
    const kk_triangular_info info = kk_sor_describe(kk->sor);
    PetscCall(KKRecordDescribe(kk->record, ctx, info.bytes, "%" PetscInt_FMT " rows%s, %s", csr.rows,
                               kk->request.blocks ? " in inodes" : "", info.form));
  }
  if (kk->request.blocks && A->ops->multdiagonalblock && A->ops->multdiagonalblock != MatMultDiagonalBlock_KKCSR) {
    ParentMultDiagonalBlock   = A->ops->multdiagonalblock;
    A->ops->multdiagonalblock = MatMultDiagonalBlock_KKCSR;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sweep(Mat A, const Mat_KKSOR *kk, Vec b, Vec x)
{
  kk_context      *ctx     = kk->stamp.ctx;
  const MatSORType flag    = kk->request.flag;
  const bool       forward = flag & FORWARD, backward = flag & BACKWARD, zero_guess = flag & SOR_ZERO_INITIAL_GUESS;
  const bool       upper = flag == SOR_APPLY_UPPER, eisenstat = flag & SOR_EISENSTAT;
  const double     halves = forward && backward ? 3 : 2;
  KKArray          in, out;
  kk_csr           csr;
  kk_status        status;

  PetscFunctionBegin;
  if (upper) PetscCall(KKMatGetCSR(A, ctx, &csr));
  PetscCall(KKVecGetArray(ctx, b, KK_READ, &in));
  PetscCall(KKVecGetArray(ctx, x, zero_guess || upper || eisenstat ? KK_WRITE : KK_READ_WRITE, &out));
  PetscCall(KKKernelsBegin(ctx));
  if (upper) status = kk_sor_apply_upper(kk->sor, &csr, kk->request.shift, in.data, out.data);
  else if (eisenstat) status = kk_sor_eisenstat(kk->sor, in.data, out.data);
  else
    status = kk_sor_sweep(kk->sor,
                          !backward  ? KK_FORWARD
                          : !forward ? KK_BACKWARD
                                     : KK_SYMMETRIC,
                          kk->request.sweeps, zero_guess, in.data, out.data);
  PetscCall(KKKernelsEnd(ctx, (double)kk->nnz * (upper       ? 1
                                                 : eisenstat ? 2
                                                             : halves * (double)kk->request.sweeps - zero_guess)));
  PetscCall(KKVecRestoreArray(&out));
  PetscCall(KKVecRestoreArray(&in));
  PetscCallKK(ctx, status);
  KKServed(kk->record, PETSCKK_OP_SOR);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PetscsSOR(Mat A, const Mat_KKSOR *kk, Vec b, PetscInt its, PetscInt lits, Vec x)
{
  const Request r = kk->request;

  PetscFunctionBegin;
  /* Binding aijcusparse to the CPU turns its inodes on, even against the program's choice. */
  if (KK_CUDA && kk->inodes->off) PetscCall(KKMatHostOps()->setoption(A, MAT_USE_INODES, PETSC_FALSE));
  if (r.blocks) PetscCall(KKInodesSweep(A, kk->inodes, b, r.flag, its, x));
  else PetscCall(KKMatHostOps()->sor(A, b, r.omega, r.flag, r.shift, its, lits, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSOR_KKCSR(Mat A, Vec b, PetscReal omega, MatSORType flag, PetscReal shift, PetscInt its,
                            PetscInt lits, Vec x)
{
  Request     request = {omega, shift, flag, its, PETSC_FALSE};
  Mat_KKSOR  *kk;
  kk_context *ctx;
  Vec         petscs = NULL;

  PetscFunctionBegin;
  PetscCall(GetData(A, &kk));
  if (!kk->stamp.ctx) PetscCall(KKRecordOpen("sor", (PetscObject)A, &kk->record));
  PetscCall(KKMatGetContext(A, &ctx));
  PetscCall(Follow(A, ctx, lits, &request, kk));
  /* PETSc does nothing for the other flags, or refuses them. */
  const PetscBool acts =
      (PetscBool)(flag & (FORWARD | BACKWARD | SOR_EISENSTAT) || (flag == SOR_APPLY_UPPER && !request.blocks));
  if (acts && !kk->loaded && !kk->bad_pattern && !kk->bad_values && PackingIsDue(A, kk)) PetscCall(Pack(A, kk));
  if (!acts || !kk->loaded) {
    const MatFactorError before = A->factorerrortype;
    KKDeclined(kk->record, kk->bad_pattern  ? kk->bad_pattern
                           : kk->bad_values ? kk->bad_values
                                            : "MatSOR() before packing would pay");
    PetscCall(PetscsSOR(A, kk, b, its, lits, x));
    if (A->factorerrortype != before) kk->flagged = PETSC_TRUE;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (KKOptions.check) {
    PetscCall(VecDuplicate(x, &petscs));
    PetscCall(VecCopy(x, petscs));
    PetscCall(PetscsSOR(A, kk, b, its, lits, petscs));
  }
  PetscCall(Sweep(A, kk, b, x));
  if (petscs) PetscCall(KKCheckAgree("MatSOR()", x, petscs, PETSC_SQRT_MACHINE_EPSILON, 0));
  PetscCall(VecDestroy(&petscs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
