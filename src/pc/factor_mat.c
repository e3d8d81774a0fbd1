/* The factor matrix of the solver type kk: its analysis, its values, and what it tells about itself. */
#include "factor.h"

_Static_assert((int)MAT_SHIFT_NONZERO == KK_SHIFT_NONZERO && (int)MAT_SHIFT_INBLOCKS == KK_SHIFT_PIVOT &&
                   (int)MAT_SHIFT_POSITIVE_DEFINITE == KK_SHIFT_POSITIVE_DEFINITE &&
                   (int)PC_KKFACTOR_FILL_DIAGONAL == KK_FILL_DIAGONAL &&
                   (int)PC_KKFACTOR_FILL_THRESHOLD == KK_FILL_THRESHOLD,
               "the flags are the kernels'");

/* PETSc's set-up makes the factor matrix and factors it in one call, so what it cannot pass on waits here meanwhile. */
static struct {
  const KKFactorSettings *settings;
  PetscBool               nonzero_shift;
} Running;

/* PCILU takes a failure of the old values for one of the analysis. It also turns the shift NONZERO into INBLOCKS for all
   but two matrix types, which would make the result depend on the back end. */
PetscErrorCode KKFactorRunSetUp(PC pc, const struct _PCOps *parent, const KKFactorSettings *settings)
{
  MatFactorShiftType asked, used;
  Mat                F;

  PetscFunctionBegin;
  if (pc->failedreason == PC_SETUP_ERROR) {
    PetscCall(parent->reset(pc));
    pc->setupcalled = PETSC_FALSE;
  }
  if (pc->setupcalled && pc->flag == SAME_NONZERO_PATTERN) {
    PetscCall(PCFactorGetMatrix(pc, &F));
    PetscCall(MatFactorClearError(F));
  }
  PetscCall(PCFactorGetShiftType(pc, &asked));
  Running.settings          = settings;
  Running.nonzero_shift     = (PetscBool)(asked == MAT_SHIFT_NONZERO);
  const PetscErrorCode code = parent->setup(pc);
  Running.settings          = NULL;
  Running.nonzero_shift     = PETSC_FALSE;
  if (code) pc->failedreason = PC_SETUP_ERROR;
  /* KSPSolve() calls this and then reads the failed reason, which must not be that of a matrix repaired since. */
  pc->ops->setuponblocks = PCSetUp;
  PetscCall(PCFactorGetShiftType(pc, &used));
  if (used != asked) PetscCall(PCFactorSetShiftType(pc, asked));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

kk_factor_kind KKFactorKind(Mat A, MatFactorType type)
{
  if (type == MAT_FACTOR_ILU) return KK_ILU;
  return KK_COMPLEX && A->hermitian == PETSC_BOOL3_TRUE && A->symmetric != PETSC_BOOL3_TRUE ? KK_ICC_HERMITIAN : KK_ICC;
}

static void CountEntries(Mat_KKFactor *kk, const kk_csr *a)
{
  const PetscLogDouble rows = a->rows, off = (PetscLogDouble)kk_factor_describe(kk->factor).triangles.entries;

  kk->info.block_size = 1;
  kk->info.nz_used = kk->info.nz_allocated = rows + (kk->options.kind == KK_ILU ? off : off / 2);
  if (!a->nnz) return;
  kk->info.fill_ratio_needed = kk->info.nz_used / (kk->options.kind == KK_ILU ? a->nnz : (a->nnz + rows) / 2);
}

static PetscErrorCode Analyse(Mat F, Mat A)
{
  Mat_KKFactor     *kk = F->data;
  kk_factor_options options;
  kk_context       *ctx;
  kk_csr            a, pattern;
  PetscLogDouble    start, end;

  PetscFunctionBegin;
  PetscCall(PetscTime(&start));
  kk_factor_destroy(kk->factor);
  kk->factor       = NULL;
  kk->stamp        = (KKMatStamp){0};
  kk->options.kind = KKFactorKind(A, F->factortype);
  PetscCall(KKMatGetContext(A, &ctx));
  PetscCall(KKMatGetHostPattern(A, &pattern));
  a = pattern;
  if (kk->options.fill == KK_FILL_THRESHOLD) PetscCall(KKMatGetCSR(A, ctx, &a));
  options              = kk->options;
  options.host_pattern = &pattern;
  if (kk->rows) PetscCall(ISGetIndices(kk->rows, &options.row_order));
  if (kk->cols) PetscCall(ISGetIndices(kk->cols, &options.col_order));
  PetscCall(KKKernelsBegin(ctx));
  const kk_status status = kk_factor_create(ctx, &a, &options, &kk->factor);
  PetscCall(KKKernelsEnd(ctx, 0));
  if (kk->rows) PetscCall(ISRestoreIndices(kk->rows, &options.row_order));
  if (kk->cols) PetscCall(ISRestoreIndices(kk->cols, &options.col_order));
  PetscCheck(status != KK_ERROR_MISSING_DIAGONAL, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "Matrix is missing diagonal entries: %s", kk_context_error(ctx));
  PetscCallKK(ctx, status);
  kk->stamp = KKMatStampOf(A, ctx);
  CountEntries(kk, &a);
  PetscCall(PetscTime(&end));
  if (!kk->record)
    PetscCall(KKRecordOpen(F->factortype == MAT_FACTOR_ILU ? "ilu" : "icc", (PetscObject)F, &kk->record));
  KKRecordSetUpTime(kk->record, end - start);
  KKServed(kk->record, PETSCKK_OP_ANALYSE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Copies an ordering, unless it is that of `implied`, for which NULL is the natural one. It goes by the entries alone:
   MatReorderForNonzeroDiagonal() permutes an IS and leaves it marked as the identity. */
static PetscErrorCode KeepOrder(PetscInt n, IS order, IS implied, IS *kept)
{
  const PetscInt *given, *known = NULL;
  PetscInt        size, same    = 0;

  PetscFunctionBegin;
  PetscCall(ISDestroy(kept));
  if (!order || !n) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISGetLocalSize(order, &size));
  PetscCheck(size == n, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "An ordering has %" PetscInt_FMT " entries, and the matrix %" PetscInt_FMT " rows", size, n);
  PetscCall(ISGetIndices(order, &given));
  if (implied) PetscCall(ISGetIndices(implied, &known));
  while (same < n && given[same] == (known ? known[same] : same)) same++;
  if (same < n) PetscCall(ISCreateGeneral(PETSC_COMM_SELF, n, given, PETSC_COPY_VALUES, kept));
  if (implied) PetscCall(ISRestoreIndices(implied, &known));
  PetscCall(ISRestoreIndices(order, &given));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatILUFactorSymbolic_KK(Mat F, Mat A, IS rows, IS cols, const MatFactorInfo *info)
{
  Mat_KKFactor          *kk = F->data;
  const KKFactorSettings s =
      Running.settings ? *Running.settings : (KKFactorSettings){.precision = PETSCKK_PRECISION_FULL};

  PetscFunctionBegin;
  PetscCheck(A->rmap->n == F->rmap->n && A->cmap->n == F->rmap->n, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "Must be square matrix of order %" PetscInt_FMT ", rows %" PetscInt_FMT " columns %" PetscInt_FMT,
             F->rmap->n, A->rmap->n, A->cmap->n);
  PetscCall(MatFactorClearError(F));
  PetscCheck(!rows == !cols, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "Give both orderings, or neither");
  PetscCall(KeepOrder(F->rmap->n, rows, NULL, &kk->rows));
  PetscCall(KeepOrder(F->rmap->n, cols, kk->rows, &kk->cols));
  if (kk->cols && !kk->rows) PetscCall(ISCreateStride(PETSC_COMM_SELF, F->rmap->n, 0, 1, &kk->rows));
  kk->options    = (kk_factor_options){.fill           = (kk_fill)s.fill,
                                       .levels         = info->levels < F->rmap->n ? (kk_int)info->levels : F->rmap->n,
                                       .drop_tolerance = s.drop_tolerance,
                                       .fill_limit     = s.fill_limit,
                                       .sweeps         = s.sweeps,
                                       .precision      = (kk_precision)s.precision};
  kk->reuse_fill = s.reuse_fill;
  kk->info       = (MatInfo){.fill_ratio_given = info->fill};
  PetscCall(Analyse(F, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatICCFactorSymbolic_KK(Mat F, Mat A, IS order, const MatFactorInfo *info)
{
  return MatILUFactorSymbolic_KK(F, A, order, order, info);
}

/* For -kk_check. PETSc has no twin of the variants. */
static PetscErrorCode FactorReference(Mat F, Mat A, MatFactorInfo info)
{
  Mat_KKFactor *kk   = F->data;
  IS            rows = kk->rows;

  PetscFunctionBegin;
  PetscCall(MatDestroy(&kk->reference));
  if (kk->options.fill != KK_FILL_LEVELS || kk->options.sweeps || kk->options.kind == KK_ICC_HERMITIAN || !F->rmap->n)
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!kk->rows) PetscCall(ISCreateStride(PETSC_COMM_SELF, F->rmap->n, 0, 1, &rows));
  PetscCall(ISSetPermutation(rows));
  if (kk->cols) PetscCall(ISSetPermutation(kk->cols));
  info.levels = (PetscReal)kk->options.levels;
  info.fill   = 1;
  PetscCall(MatGetFactor(A, MATSOLVERPETSC, F->factortype, &kk->reference));
  if (F->factortype == MAT_FACTOR_ILU) {
    PetscCall(MatILUFactorSymbolic(kk->reference, A, rows, kk->cols ? kk->cols : rows, &info));
    PetscCall(MatLUFactorNumeric(kk->reference, A, &info));
  } else {
    PetscCall(MatICCFactorSymbolic(kk->reference, A, rows, &info));
    PetscCall(MatCholeskyFactorNumeric(kk->reference, A, &info));
  }
  if (!kk->rows) PetscCall(ISDestroy(&rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's error names the first zero pivot, and its record the last. */
static PetscErrorCode ReportZeroPivot(Mat F, Mat A, const kk_factor_info *result, PetscReal tolerance)
{
  PetscFunctionBegin;
  F->factorerrortype             = MAT_FACTOR_NUMERIC_ZEROPIVOT;
  F->factorerror_zeropivot_row   = result->zero_pivot_row[1];
  F->factorerror_zeropivot_value = result->zero_pivot_size[1];
  PetscCheck(!A->erroriffailure, PETSC_COMM_SELF, PETSC_ERR_MAT_LU_ZRPVT,
             "Zero pivot row %" PetscInt_FMT " value %g tolerance %g", (PetscInt)result->zero_pivot_row[0],
             (double)result->zero_pivot_size[0], (double)tolerance);
  PetscCall(PetscInfo(A, "Detected zero pivot in factorization in row %" PetscInt_FMT " value %g tolerance %g\n",
                      (PetscInt)result->zero_pivot_row[0], (double)result->zero_pivot_size[0], (double)tolerance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool AnalysisHolds(Mat F, Mat A, const kk_context *ctx)
{
  const Mat_KKFactor *kk     = F->data;
  const KKMatChange   change = KKMatChangeSince(A, ctx, kk->stamp);

  if (change == KK_MAT_NEW_PATTERN || kk->options.kind != KKFactorKind(A, F->factortype)) return PETSC_FALSE;
  return (PetscBool)(change == KK_MAT_SAME || kk->options.fill != KK_FILL_THRESHOLD || kk->reuse_fill);
}

static PetscErrorCode MatFactorNumeric_KK(Mat F, Mat A, const MatFactorInfo *given)
{
  Mat_KKFactor  *kk   = F->data;
  MatFactorInfo  info = *given;
  kk_context    *ctx;
  kk_csr         a;
  PetscLogDouble start, end;

  PetscFunctionBegin;
  if (Running.nonzero_shift) info.shifttype = (PetscReal)MAT_SHIFT_NONZERO;
  PetscCall(MatFactorClearError(F));
  PetscCall(KKMatGetContext(A, &ctx));
  if (!AnalysisHolds(F, A, ctx)) PetscCall(Analyse(F, A));
  PetscCall(PetscTime(&start));
  PetscCall(KKMatGetCSR(A, ctx, &a));
  PetscCall(KKKernelsBegin(ctx));
  const kk_pivoting    pivoting = {(kk_shift)info.shifttype, info.shiftamount, info.zeropivot};
  const kk_status      status   = kk_factor_set_values(kk->factor, &a, &pivoting);
  const PetscLogDouble used     = kk->info.nz_used;
  /* The flops are those of rows of equal length. */
  PetscCall(KKKernelsEnd(ctx, a.rows ? used * used / (kk->options.kind == KK_ILU ? 2.0 : 1.0) / a.rows : 0));
  if (status != KK_ERROR_ZERO_PIVOT) PetscCallKK(ctx, status);
  PetscCall(PetscTime(&end));
  F->assembled = PETSC_TRUE;
  KKRecordSetUpTime(kk->record, end - start);
  KKServed(kk->record, PETSCKK_OP_FACTOR);
  if (!status && KKOptions.check) PetscCall(FactorReference(F, A, info));
  if (!status && !kk->record && !PetscLogPrintInfo) PetscFunctionReturn(PETSC_SUCCESS);

  const kk_factor_info result = kk_factor_describe(kk->factor);
  PetscCall(KKRecordDescribe(kk->record, ctx, result.triangles.bytes, "%" PetscInt_FMT " rows, %.0f nonzeros, %s",
                             F->rmap->n, used, result.triangles.form));
  if (result.shift != 0) PetscCall(PetscInfo(A, "Shifted the diagonal by %g\n", (double)result.shift));
  if (status) PetscCall(ReportZeroPivot(F, A, &result, info.zeropivot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetInfo_KK(Mat F, MatInfoType type, MatInfo *info)
{
  const Mat_KKFactor *kk = F->data;

  (void)type;
  *info = kk->info;
  if (kk->factor) info->memory = (PetscLogDouble)kk_factor_describe(kk->factor).triangles.bytes;
  return PETSC_SUCCESS;
}

static PetscErrorCode MatView_KK(Mat F, PetscViewer viewer)
{
  const Mat_KKFactor *kk = F->data;
  PetscBool           ascii;
  char                place[64];

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &ascii));
  if (!ascii || !kk->factor) PetscFunctionReturn(PETSC_SUCCESS);
  const kk_factor_info result = kk_factor_describe(kk->factor);
  PetscCall(KKDescribeContext(kk->stamp.ctx, place, sizeof(place)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "kk factors: %s; %s\n", place, result.triangles.form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_KK(Mat F)
{
  Mat_KKFactor *kk = F->data;

  PetscFunctionBegin;
  kk_factor_destroy(kk->factor);
  PetscCall(ISDestroy(&kk->rows));
  PetscCall(ISDestroy(&kk->cols));
  PetscCall(MatDestroy(&kk->reference));
  PetscCall(KKRecordClose(&kk->record));
  PetscCall(PetscFree(F->data));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatFactorGetSolverType_KK(Mat F, MatSolverType *type)
{
  (void)F;
  *type = MATSOLVERKK;
  return PETSC_SUCCESS;
}

/*MC
  MATSOLVERKK - ILU(k) and ICC(k) of a sequential AIJ matrix, computed and applied on threads or on the GPU

  Options Database Key:
. -pc_factor_mat_solver_type kk - use it in `PCILU` or `PCICC`

  Level: beginner

  Notes:
  `PCILU` and `PCICC` choose it for a `MATKKCSR` matrix unless another solver type is set or the factorization is in
  place. It has the orderings, shifts and pivot tolerance of `MATSOLVERPETSC`, and its results but for rounding. Unlike
  those, the factors recover from a zero pivot once the matrix is repaired.

  `MatGetInfo()` on the factors gives their bytes as `memory`, and `MatGetDiagonal()` their pivots.

.seealso: `PCKKILU`, `PCKKICC`, `PCFactorSetMatSolverType()`, `MatGetFactor()`
M*/
PetscErrorCode MatGetFactor_KK(Mat A, MatFactorType type, Mat *factors)
{
  Mat_KKFactor *kk;
  VecType       vectors;
  Mat           F;

  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), &F));
  PetscCall(PetscLayoutReference(A->rmap, &F->rmap));
  PetscCall(PetscLayoutReference(A->rmap, &F->cmap));
  PetscCall(PetscObjectChangeTypeName((PetscObject)F, MATSOLVERKK));
  PetscCall(MatGetVecType(A, &vectors));
  PetscCall(MatSetVecType(F, vectors));
  PetscCall(PetscNew(&kk));
  F->data           = kk;
  F->factortype     = type;
  F->preallocated   = PETSC_TRUE;
  F->canuseordering = PETSC_TRUE;
  PetscCall(PetscFree(F->solvertype));
  PetscCall(PetscStrallocpy(MATSOLVERKK, &F->solvertype));
  PetscCall(PetscStrallocpy(MATORDERINGNATURAL, (char **)&F->preferredordering[type]));
  PetscCall(PetscObjectComposeFunction((PetscObject)F, "MatFactorGetSolverType_C", MatFactorGetSolverType_KK));
  if (type == MAT_FACTOR_ILU) {
    F->ops->ilufactorsymbolic = MatILUFactorSymbolic_KK;
    F->ops->lufactornumeric   = MatFactorNumeric_KK;
  } else {
    F->ops->iccfactorsymbolic     = MatICCFactorSymbolic_KK;
    F->ops->choleskyfactornumeric = MatFactorNumeric_KK;
    F->ops->getinertia            = MatGetInertia_KK;
  }
  F->ops->solve             = MatSolve_KK;
  F->ops->solvetranspose    = MatSolveTranspose_KK;
  F->ops->forwardsolve      = MatForwardSolve_KK;
  F->ops->backwardsolve     = MatBackwardSolve_KK;
  F->ops->matsolve          = MatMatSolve_KK;
  F->ops->matsolvetranspose = MatMatSolveTranspose_KK;
  F->ops->getdiagonal       = MatGetDiagonal_KK;
  F->ops->getinfo           = MatGetInfo_KK;
  F->ops->view              = MatView_KK;
  F->ops->destroy           = MatDestroy_KK;
  *factors                  = F;
  PetscFunctionReturn(PETSC_SUCCESS);
}
