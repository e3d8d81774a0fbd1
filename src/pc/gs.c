/* Setting up, applying and viewing the Gauss-Seidel preconditioners. Each rank sweeps over its diagonal block. Ghost
   values enter through the residual before each sweep, and so stay frozen during it. */
#include "gs.h"
#include "failure.h"

static const char *TypeOf(PC pc)
{
  return ((PetscObject)pc)->type_name;
}

static void Forget(PC_KKGS *s)
{
  kk_gs_destroy(s->gs);
  s->gs = NULL;
}

PetscBool PCKKGSUsesL1(const PC_KKGS *s)
{
  if (s->l1 != PETSC_BOOL3_UNKNOWN) return (PetscBool)(s->l1 == PETSC_BOOL3_TRUE);
  return (PetscBool)(s->smoother && s->options.method != KK_GS_EXACT);
}

static kk_gs_options KernelOptions(PC pc)
{
  const PC_KKGS *s       = pc->data;
  kk_gs_options  options = s->options;

  if (options.block == PETSC_DECIDE) options.block = PetscMax(1, PetscAbsInt(pc->pmat->rmap->bs));
  options.compact = options.compact && !s->smoother;
  options.one_way = s->direction != PETSCKK_SYMMETRIC || s->smoother || PCKKGSUsesL1(s);
  return options;
}

/* Whether gs was made for the present options. It can sweep in any direction, so one_way does not count. */
static PetscBool OptionsHold(PC pc)
{
  const PC_KKGS *s = pc->data;

  if (!s->gs) return PETSC_FALSE;
  const kk_gs_options now = KernelOptions(pc), *made = &s->made;
  return (PetscBool)(now.method == made->method && now.omega == made->omega && now.precision == made->precision &&
                     now.inner_sweeps == made->inner_sweeps && now.inner_damping == made->inner_damping &&
                     now.block == made->block && now.compact == made->compact && PCKKGSUsesL1(s) == s->made_l1);
}

kk_gs_info PCKKGSInfo(PC pc)
{
  return OptionsHold(pc) ? kk_gs_describe(((const PC_KKGS *)pc->data)->gs) : (kk_gs_info){0};
}

static PetscErrorCode Create(PC pc, kk_context *ctx)
{
  PC_KKGS *s = pc->data;

  PetscFunctionBegin;
  Forget(s);
  s->made    = KernelOptions(pc);
  s->made_l1 = PCKKGSUsesL1(s);
  if (!s->record) PetscCall(KKRecordOpen(TypeOf(pc), (PetscObject)pc, &s->record));
  PetscCallKK(ctx, kk_gs_create(ctx, &s->made, &s->gs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the smoother the matrix as it is now. A bad diagonal is no error here: it is left in status and bad_row. */
static PetscErrorCode Rebuild(PC pc, kk_context *ctx, Mat block, Mat outside, kk_status *status)
{
  PC_KKGS       *s = pc->data;
  kk_csr         a, b;
  PetscLogDouble begin, end;

  PetscFunctionBegin;
  PetscCall(PetscTime(&begin));
  const PetscBool anew = !OptionsHold(pc) || KKMatChangeSince(block, ctx, s->stamp[0]) == KK_MAT_NEW_PATTERN;
  s->stamp[0]          = (KKMatStamp){0};
  if (anew) PetscCall(Create(pc, ctx));
  PetscCall(KKMatGetCSR(block, ctx, &a));
  if (outside) PetscCall(KKMatGetCSR(outside, ctx, &b));
  else b = (kk_csr){.rows = a.rows, .row_start = a.row_start};
  const PetscBool l1 = (PetscBool)(outside || (s->made_l1 && s->options.method != KK_GS_EXACT));
  PetscCall(KKKernelsBegin(ctx));
  *status = kk_gs_setup(s->gs, &a, l1 ? &b : NULL, true);
  PetscCall(KKKernelsEnd(ctx, a.nnz));
  const kk_gs_info info = kk_gs_describe(s->gs);
  if (info.bad_row < 0) PetscCallKK(ctx, *status);

  s->values        = a.val;
  s->bad_row       = info.bad_row < 0 ? -1 : pc->pmat->rmap->rstart + info.bad_row;
  pc->failedreason = info.bad_row < 0 ? PC_NOERROR : PC_FACTOR_NUMERIC_ZEROPIVOT;
  if (*status != KK_ERROR_MISSING_DIAGONAL) s->stamp[0] = KKMatStampOf(block, ctx);
  if (outside) s->stamp[1] = KKMatStampOf(outside, ctx);
  PetscCall(PetscTime(&end));
  KKRecordSetUpTime(s->record, end - begin);
  PetscCall(KKRecordDescribe(s->record, ctx, info.bytes, "%" PetscInt_FMT " rows, %s", a.rows, info.form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As PCSOR does, the sweeps follow the matrix even where PETSc skips the set-up. The first transposed sweep reads the
   arrays again, so they must not have moved. */
static PetscErrorCode Update(PC pc, PetscBool always, PetscBool transpose, kk_status *status)
{
  const PC_KKGS *s = pc->data;
  Mat            block, outside;
  kk_context    *ctx;

  PetscFunctionBegin;
  *status = KK_SUCCESS;
  PetscCall(KKMatGetBlock(pc->pmat, TypeOf(pc), &block));
  PetscCall(KKMatGetBlocks(pc->pmat, &block, &outside));
  PetscCall(KKMatGetContext(block, &ctx));
  if (!PCKKGSUsesL1(s)) outside = NULL;
  PetscBool stale = always || KKMatChangeSince(block, ctx, s->stamp[0]) != KK_MAT_SAME ||
                    (outside && KKMatChangeSince(outside, ctx, s->stamp[1]) != KK_MAT_SAME);
  if (!stale && transpose) {
    kk_csr a;
    PetscCall(KKMatGetCSR(block, ctx, &a));
    stale = a.val != s->values;
  }
  if (stale) PetscCall(Rebuild(pc, ctx, block, outside, status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReportDiagonal(PC pc, MPI_Comm comm, PetscInt missing, PetscInt zero)
{
  PetscFunctionBegin;
  PetscCheck(missing < 0, comm, PETSC_ERR_ARG_WRONGSTATE,
             "Matrix is missing diagonal entry %" PetscInt_FMT ", which %s divides by", missing, TypeOf(pc));
  if (zero < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(!pc->erroriffailure, comm, PETSC_ERR_MAT_LU_ZRPVT,
             "Zero diagonal on row %" PetscInt_FMT ", which %s divides by", zero, TypeOf(pc));
  PetscCall(PetscInfo(pc, "Zero diagonal on row %" PetscInt_FMT "\n", zero));
  pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_KKGS(PC pc)
{
  PC_KKGS       *s    = pc->data;
  MPI_Comm       comm = PetscObjectComm((PetscObject)pc);
  const PetscInt rows = pc->pmat->rmap->N, columns = pc->pmat->cmap->N;
  PetscBool      congruent;
  kk_status      status;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(pc->pmat, &congruent));
  PetscCheck(
      congruent, comm, PETSC_ERR_ARG_SIZ,
      "%s needs a square matrix whose rows and columns are split alike over the ranks; this one is %" PetscInt_FMT
      " x %" PetscInt_FMT,
      TypeOf(pc), rows, columns);
  PetscCall(Update(pc, PETSC_TRUE, PETSC_FALSE, &status));

  /* Counted from the end, so that the maximum is the first bad row. */
  PetscInt found[2] = {0, 0};
  if (s->bad_row >= 0) found[status == KK_ERROR_ZERO_PIVOT] = rows - s->bad_row;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, found, 2, MPIU_INT, MPI_MAX, comm));
  s->bad_row = found[1] ? rows - found[1] : -1;
  PetscCall(ReportDiagonal(pc, comm, found[0] ? rows - found[0] : -1, s->bad_row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* New options reach all ranks alike, and get a whole set-up. New values may reach one rank's block alone. */
static PetscErrorCode Prepare(PC pc, PetscBool transpose)
{
  const PC_KKGS *s = pc->data;
  kk_status      status;

  PetscFunctionBegin;
  if (!OptionsHold(pc)) PetscCall(PCSetUp_KKGS(pc));
  PetscCall(Update(pc, PETSC_FALSE, transpose, &status));
  if (status != KK_SUCCESS)
    PetscCall(ReportDiagonal(pc, PETSC_COMM_SELF, status == KK_ERROR_ZERO_PIVOT ? -1 : s->bad_row, s->bad_row));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* KSPSolve() calls this and then reads the failed reason, which must not be that of a matrix repaired since. The set-up
   is collective, so it cannot depend on that reason, which only some ranks may have. */
static PetscErrorCode PCSetUpOnBlocks_KKGS(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCSetUp(pc));
  if (pc->failedreason || !OptionsHold(pc)) PetscCall(Prepare(pc, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SweepArrays(PC pc, PetscBool transpose, PetscKKDirection direction, PetscInt columns,
                                  const kk_scalar *b, PetscInt ldb, PetscBool add, kk_scalar *x, PetscInt ldx)
{
  const PC_KKGS *s   = pc->data;
  kk_context    *ctx = s->stamp[0].ctx;

  PetscFunctionBegin;
  PetscCall(KKKernelsBegin(ctx));
  PetscCallKK(ctx, kk_gs_apply_block(s->gs, transpose ? KK_TRANSPOSE : KK_NO_TRANSPOSE, (kk_direction)direction,
                                     columns, b, ldb, add, x, ldx));
  PetscCall(KKKernelsEnd(ctx, (PetscLogDouble)columns * (PetscLogDouble)kk_gs_flops(s->gs, (kk_direction)direction)));
  KKServed(s->record, PETSCKK_OP_GS2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x = [x +] M b, or Inf after a zero pivot. */
static PetscErrorCode Sweep(PC pc, PetscBool transpose, PetscKKDirection direction, Vec b, PetscBool add, Vec x)
{
  const PC_KKGS *s = pc->data;
  const PetscInt n = b->map->n;
  KKArray        from, to;

  PetscFunctionBegin;
  if (s->bad_row >= 0) {
    pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
    PetscCall(KKVecFlag(x, PETSC_TRUE));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KKVecGetArray(s->stamp[0].ctx, b, KK_READ, &from));
  PetscCall(KKVecGetArray(s->stamp[0].ctx, x, add ? KK_READ_WRITE : KK_WRITE, &to));
  PetscCall(SweepArrays(pc, transpose, direction, 1, from.data, n, add, to.data, n));
  PetscCall(KKVecRestoreArray(&to));
  PetscCall(KKVecRestoreArray(&from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCKKGS2Smooth_KKGS(PC pc, Vec b, Vec x, PetscKKDirection direction, PetscInt sweeps,
                                         PetscBool zero_guess, PetscBool transpose)
{
  PC_KKGS *s = pc->data;

  PetscFunctionBegin;
  PetscCall(Prepare(pc, transpose));
  if (zero_guess) PetscCall(Sweep(pc, transpose, direction, b, PETSC_FALSE, x));
  for (PetscInt k = zero_guess ? 1 : 0; k < sweeps; k++) {
    if (!s->residual) PetscCall(MatCreateVecs(pc->pmat, NULL, &s->residual));
    if (transpose) {
      PetscCall(MatMultTranspose(pc->pmat, x, s->residual));
      PetscCall(VecAYPX(s->residual, -1, b));
    } else PetscCall(MatResidual(pc->pmat, b, x, s->residual));
    PetscCall(Sweep(pc, transpose, direction, s->residual, PETSC_TRUE, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCKKGS2SetSmoother_KKGS(PC pc, PetscBool smoother)
{
  ((PC_KKGS *)pc->data)->smoother = smoother;
  return PETSC_SUCCESS;
}

static PetscErrorCode PCApply_KKGS(PC pc, Vec b, Vec x)
{
  const PC_KKGS *s = pc->data;
  return PCKKGS2Smooth_KKGS(pc, b, x, s->direction, s->sweeps, PETSC_TRUE, PETSC_FALSE);
}

static PetscErrorCode PCApplyTranspose_KKGS(PC pc, Vec b, Vec x)
{
  const PC_KKGS *s = pc->data;
  return PCKKGS2Smooth_KKGS(pc, b, x, s->direction, s->sweeps, PETSC_TRUE, PETSC_TRUE);
}

/* Sweep() for all columns at once. */
static PetscErrorCode SweepBlock(PC pc, Mat B, PetscBool add, Mat X)
{
  const PC_KKGS *s = pc->data;
  KKDenseArray   from, to;

  PetscFunctionBegin;
  if (s->bad_row >= 0) {
    pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
    PetscCall(KKDenseSetInf(X));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(KKDenseGetArray(s->stamp[0].ctx, B, KK_READ, &from));
  PetscCall(KKDenseGetArray(s->stamp[0].ctx, X, add ? KK_READ_WRITE : KK_WRITE, &to));
  PetscCall(SweepArrays(pc, PETSC_FALSE, s->direction, from.columns, from.data, from.lda, add, to.data, to.lda));
  PetscCall(KKDenseRestoreArray(&to));
  PetscCall(KKDenseRestoreArray(&from));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCMatApply_KKGS(PC pc, Mat B, Mat X)
{
  const PC_KKGS *s = pc->data;
  Mat            R = NULL;

  PetscFunctionBegin;
  PetscCall(Prepare(pc, PETSC_FALSE));
  PetscCall(SweepBlock(pc, B, PETSC_FALSE, X));
  for (PetscInt k = 1; k < s->sweeps; k++) {
    PetscCall(MatMatMult(pc->pmat, X, R ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, PETSC_DEFAULT, &R));
    PetscCall(MatAYPX(R, -1, B, SAME_NONZERO_PATTERN));
    PetscCall(SweepBlock(pc, R, PETSC_TRUE, X));
  }
  PetscCall(MatDestroy(&R));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCView_KKGS(PC pc, PetscViewer viewer)
{
  const PC_KKGS *s = pc->data;
  PetscBool      ascii;
  char           where[96];

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscViewerASCIIPrintf(
      viewer, "  direction = %s, outer sweeps = %" PetscInt_FMT ", omega = %g, precision = %s, l1 diagonal = %s\n",
      KKDirections[s->direction], s->sweeps, (double)s->options.omega, KKPrecisions[s->options.precision],
      PCKKGSUsesL1(s) ? "yes" : "no"));
  const kk_gs_info info = PCKKGSInfo(pc);
  if (s->options.method != KK_GS_MULTICOLOUR) PetscCall(PCKKGS2ViewInner(pc, viewer));
  else if (OptionsHold(pc)) PetscCall(PetscViewerASCIIPrintf(viewer, "  colours = %" PetscInt_FMT "\n", info.colours));
  if (s->bad_row >= 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  failed: zero diagonal on row %" PetscInt_FMT "\n", s->bad_row));
  else if (OptionsHold(pc) && s->stamp[0].ctx) {
    PetscCall(KKDescribeContext(s->stamp[0].ctx, where, sizeof(where)));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  on the first rank: %s; %s\n", where, info.form));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCReset_KKGS(PC pc)
{
  PC_KKGS *s = pc->data;

  PetscFunctionBegin;
  Forget(s);
  s->bad_row       = -1;
  pc->failedreason = PC_NOERROR;
  PetscCall(VecDestroy(&s->residual));
  PetscCall(KKRecordClose(&s->record));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCDestroy_KKGS(PC pc)
{
  PetscFunctionBegin;
  PetscCall(PCReset_KKGS(pc));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCKKGS2Smooth_C", NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCKKGS2SetSmoother_C", NULL));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCCreate_KKGS(PC pc, kk_gs_method method)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PetscNew(&s));
  *s                = (PC_KKGS){.options = kk_gs_defaults(), .sweeps = 1, .l1 = PETSC_BOOL3_UNKNOWN, .bad_row = -1};
  s->options.method = method;
  pc->data          = s;
  pc->ops->setup    = PCSetUp_KKGS;
  pc->ops->setuponblocks  = PCSetUpOnBlocks_KKGS;
  pc->ops->apply          = PCApply_KKGS;
  pc->ops->applytranspose = PCApplyTranspose_KKGS;
  pc->ops->matapply       = PCMatApply_KKGS;
  pc->ops->view           = PCView_KKGS;
  pc->ops->reset          = PCReset_KKGS;
  pc->ops->destroy        = PCDestroy_KKGS;
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCKKGS2Smooth_C", PCKKGS2Smooth_KKGS));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCKKGS2SetSmoother_C", PCKKGS2SetSmoother_KKGS));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGSGetData(PC pc, PCType type, PetscBool required, PC_KKGS **data)
{
  PetscBool same;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(pc, PC_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, type, &same));
  *data = same ? pc->data : NULL;
  PetscCheck(same || !required, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_WRONG,
             "The preconditioner is %s, not %s", TypeOf(pc) ? TypeOf(pc) : "of no type", type);
  PetscFunctionReturn(PETSC_SUCCESS);
}
