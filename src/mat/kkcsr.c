/* The type kkcsr. PETSc chooses factorizations, products and much else by a matrix's exact type name, so a kkcsr
   matrix keeps the name of its AIJ type and has some operations replaced. While the switch is on, the constructors of
   those types are wrappers that replace them, which reaches every matrix that PETSc makes for itself. */
#include "kkcsr.h"

/*MC
  MATKKCSR - "kkcsr": a `MATAIJ` matrix whose products and sweeps run on petsckk's kernels

  Options Database Keys:
+ -mat_type kkcsr    - for matrices that call `MatSetFromOptions()`
. -dm_mat_type kkcsr - for the matrices of a `DM`
- -kk_enable         - for every AIJ matrix, leaving matrices of other types as they are

  Level: beginner

  Notes:
  `MatGetType()` gives `MATSEQAIJ` or `MATMPIAIJ`, or their `MATAIJCUSPARSE` twins on the CUDA back end, and all that
  those types can do works. The first use of this type turns the kernels on for every AIJ matrix that is made later. An
  AIJ matrix that is older than that takes them through `MatConvert()`.

  On the CUDA back end, a matrix that is given the type `MATAIJ` keeps it: our kernels run on the device, while PETSc
  assembles it and forms its products with other sparse matrices on the host.

.seealso: `MatIsKKCSR()`, `MatKKCSRPack()`, `PetscKKSetEnabled()`, `MATAIJ`
M*/

/* While the switch is off, the root name kkcsr stands for these. MatSetType() keeps the entries of an assembled matrix
   only if the new name begins with the old, and these begin with the names of both AIJ types. */
#define SEQ_PROXY "seqaijcusparsekkcsr"
#define MPI_PROXY "mpiaijcusparsekkcsr"

typedef PetscErrorCode Converter(Mat, MatType, MatReuse, Mat *);
typedef enum { SEQ, MPI, SEQ_CUDA, MPI_CUDA, KINDS } Kind;

static const char *const Names[KINDS] = {MATSEQAIJ, MATMPIAIJ, MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE};

static struct {
  PetscErrorCode (*create)(Mat);
  struct _MatOps ops; /* those of a new matrix, once one was made */
} Parents[KINDS];
static PetscErrorCode (*ViewOfDM)(Mat, PetscViewer);
static Converter *ParentToCUDA;
static PetscBool  OnCUDA, NextCannotConvert;

static PetscErrorCode Patch(Mat A);

/* KINDS for any type that we leave alone. */
static Kind KindOf(Mat A)
{
  const char *type = ((PetscObject)A)->type_name;
  for (int kind = 0; type && kind < (OnCUDA ? KINDS : SEQ_CUDA); kind++)
    if (strcmp(type, Names[kind]) == 0) return (Kind)kind;
  return KINDS;
}

static PetscBool IsSequential(Kind kind)
{
  return (PetscBool)(kind == SEQ || kind == SEQ_CUDA);
}

const struct _MatOps *KKMatHostOps(void)
{
  return &Parents[SEQ].ops;
}

const struct _MatOps *KKMatParentOps(Mat block)
{
  PetscBool bound = PETSC_TRUE;

  if (KK_CUDA && KindOf(block) == SEQ_CUDA && MatBoundToCPU(block, &bound)) bound = PETSC_TRUE;
  return &Parents[bound ? SEQ : SEQ_CUDA].ops;
}

PetscErrorCode (*KKMatParentProduct(Mat A))(Mat)
{
  return KindOf(A) == SEQ_CUDA ? Parents[SEQ_CUDA].ops.productsetfromoptions : NULL;
}

/* Each key holds the matrix's type name, so it has no effect once the type changes. */
static PetscErrorCode ComposeProducts(Mat A, int sequential)
{
  static const char *const keys[2][4] = {
      {"MatProductSetFromOptions_mpiaij_mpidense_C", "MatProductSetFromOptions_mpiaij_mpidensecuda_C",
       "MatProductSetFromOptions_mpiaijcusparse_mpidense_C", "MatProductSetFromOptions_mpiaijcusparse_mpidensecuda_C"},
      {"MatProductSetFromOptions_seqaij_seqdense_C", "MatProductSetFromOptions_seqaij_seqdensecuda_C",
       "MatProductSetFromOptions_seqaijcusparse_seqdense_C", "MatProductSetFromOptions_seqaijcusparse_seqdensecuda_C"}};

  PetscFunctionBegin;
  for (int k = 0; k < (OnCUDA ? 4 : 1); k++)
    PetscCall(PetscObjectComposeFunction((PetscObject)A, keys[sequential][k], MatProductSetFromOptions_KKCSR_Dense));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_SeqKKCSR(Mat A, PetscViewer viewer)
{
  PetscFunctionBegin;
  PetscCall(Parents[SEQ].ops.view(A, viewer));
  PetscCall(MatKKCSRViewInfo(A, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_MPIKKCSR(Mat A, PetscViewer viewer)
{
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCall(Parents[MPI].ops.view(A, viewer));
  /* On one rank PETSc has viewed the diagonal block instead. */
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
  if (size > 1) PetscCall(MatKKCSRViewInfo(A, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_DMKKCSR(Mat A, PetscViewer viewer)
{
  PetscFunctionBegin;
  PetscCall(ViewOfDM(A, viewer));
  PetscCall(MatKKCSRViewInfo(A, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A DMDA puts its own view over ours once it has made a parallel matrix. The next assembly adds our line to that. */
static PetscErrorCode MatAssemblyBegin_MPIKKCSR(Mat A, MatAssemblyType type)
{
  PetscObject dm = NULL;

  PetscFunctionBegin;
  if (A->ops->viewnative == MatView_MPIKKCSR) PetscCall(PetscObjectQuery((PetscObject)A, "__PETSc_dm", &dm));
  if (dm && !ViewOfDM) ViewOfDM = A->ops->view;
  if (dm && A->ops->view == ViewOfDM) A->ops->view = MatView_DMKKCSR;
  PetscCall(Parents[MPI].ops.assemblybegin(A, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatResidual_KKCSR(Mat A, Vec b, Vec x, Vec r)
{
  const Kind kind  = KindOf(A);
  PetscBool  fused = IsSequential(kind);

  if (kind == MPI || kind == MPI_CUDA)
    fused = (PetscBool)(A->ops->mult == Parents[kind].ops.mult && A->ops->multadd == Parents[kind].ops.multadd);
  return MatKKCSRResidual(A, fused, b, x, r);
}

/* Subtypes inherit this operation, so it must not assume the kind. */
static PetscErrorCode MatDuplicate_SeqKKCSR(Mat A, MatDuplicateOption values, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(Parents[KindOf(A) == SEQ_CUDA ? SEQ_CUDA : SEQ].ops.duplicate(A, values, B));
  PetscCall(Patch(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatBindToCPU_SeqKKCSR(Mat A, PetscBool bind)
{
  PetscFunctionBegin;
  PetscCall(Parents[SEQ_CUDA].ops.bindtocpu(A, bind));
  PetscCall(Patch(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatConvert_SeqKKCSR_CUDA(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(ParentToCUDA(A, type, reuse, B));
  PetscCall(Patch(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An operation that the user or a subtype has set stays. */
#define REPLACE(op, ours)                                                                                              \
  if (A->ops->op == host->op || A->ops->op == own->op) A->ops->op = (ours)

static PetscErrorCode PatchSequential(Mat A, Kind kind)
{
  const struct _MatOps *host = &Parents[SEQ].ops, *own = &Parents[kind].ops;
  Converter            *to_cuda = NULL;

  PetscFunctionBegin;
  REPLACE(mult, MatMult_KKCSR);
  REPLACE(multadd, MatMultAdd_KKCSR);
  REPLACE(multtranspose, MatMultTranspose_KKCSR);
  REPLACE(multtransposeadd, MatMultTransposeAdd_KKCSR);
  REPLACE(multhermitiantranspose, KK_COMPLEX ? MatMultHermitianTranspose_KKCSR : MatMultTranspose_KKCSR);
  REPLACE(multhermitiantransposeadd, KK_COMPLEX ? MatMultHermitianTransposeAdd_KKCSR : MatMultTransposeAdd_KKCSR);
  REPLACE(residual, MatResidual_KKCSR);
  REPLACE(sor, MatSOR_KKCSR);
  REPLACE(setoption, MatSetOption_KKCSR);
  REPLACE(view, MatView_SeqKKCSR);
  REPLACE(duplicate, MatDuplicate_SeqKKCSR);
  if (kind == SEQ_CUDA) REPLACE(bindtocpu, MatBindToCPU_SeqKKCSR);
  if (OnCUDA) PetscCall(PetscObjectQueryFunction((PetscObject)A, "MatConvert_seqaij_seqaijcusparse_C", &to_cuda));
  if (to_cuda && to_cuda != MatConvert_SeqKKCSR_CUDA) {
    ParentToCUDA = to_cuda;
    PetscCall(
        PetscObjectComposeFunction((PetscObject)A, "MatConvert_seqaij_seqaijcusparse_C", MatConvert_SeqKKCSR_CUDA));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Learns PETSc's operations for a kind from a matrix made for that purpose. */
static PetscErrorCode LearnParent(Kind kind)
{
  PetscOptions none;
  Mat          A;

  PetscFunctionBegin;
  if (Parents[kind].ops.mult) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscOptionsCreate(&none));
  PetscCall(PetscOptionsPush(none));
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(Parents[kind].create(A));
  Parents[kind].ops = *A->ops;
  PetscCall(MatDestroy(&A));
  PetscCall(PetscOptionsPop());
  PetscCall(PetscOptionsDestroy(&none));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives our operations to an AIJ matrix and its blocks, and leaves any other as it is. */
static PetscErrorCode Patch(Mat A)
{
  const Kind kind = KindOf(A);
  Mat        diagonal, offdiagonal;

  PetscFunctionBegin;
  if (kind == KINDS) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LearnParent(kind));
  PetscCall(LearnParent(IsSequential(kind) ? SEQ : MPI));
  PetscCall(ComposeProducts(A, IsSequential(kind)));
  if (OnCUDA) PetscCall(KKMatGuardHostValues(A, IsSequential(kind), &Parents[IsSequential(kind) ? SEQ : MPI].ops));
  if (IsSequential(kind)) PetscCall(PatchSequential(A, kind));
  else {
    const struct _MatOps *host = &Parents[MPI].ops, *own = &Parents[kind].ops;
    REPLACE(residual, MatResidual_KKCSR);
    REPLACE(view, MatView_MPIKKCSR);
    REPLACE(assemblybegin, MatAssemblyBegin_MPIKKCSR);
    PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
    if (diagonal) PetscCall(Patch(diagonal));
    if (offdiagonal) PetscCall(Patch(offdiagonal));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Some of PETSc's converters make a matrix over arrays of their own, which we would take for the user's. */
static PetscErrorCode ConvertToAIJ(Mat A, MatReuse reuse, Mat *B)
{
  PetscBool borrowed = PETSC_FALSE;
  Mat       copy;

  PetscFunctionBegin;
  PetscCall(MatConvert(A, MATAIJ, reuse, B));
  if (reuse != MAT_REUSE_MATRIX && IsSequential(KindOf(*B))) PetscCall(KKMatHasUserArrays(*B, &borrowed));
  if (!borrowed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDuplicate(*B, MAT_COPY_VALUES, &copy));
  PetscCall(MatHeaderReplace(*B, &copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertToKKCSR(Mat A, MatReuse reuse, Mat *B)
{
  PetscBool user = PETSC_FALSE;

  PetscFunctionBegin;
  if (KindOf(A) == KINDS) PetscCall(ConvertToAIJ(A, reuse, B));
  else if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatDuplicate(A, MAT_COPY_VALUES, B));
  else if (reuse == MAT_REUSE_MATRIX) PetscCall(MatCopy(A, *B, SAME_NONZERO_PATTERN));
  const Kind kind = KindOf(*B);
  if (OnCUDA && kind == SEQ) PetscCall(KKMatHasUserArrays(*B, &user));
  if (OnCUDA && (kind == SEQ || kind == MPI) && !user)
    PetscCall(MatConvert(*B, Names[kind == SEQ ? SEQ_CUDA : MPI_CUDA], MAT_INPLACE_MATRIX, B));
  PetscCall(Patch(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatConvert() asks an empty matrix of the new type for this operation before it turns to its general converters. Those
   are private, so for a plain AIJ name it is called again, and the matrix that it asks is made without the operation. */
static PetscErrorCode MatConvertFrom_KKCSR(Mat A, MatType type, MatReuse reuse, Mat *B)
{
  PetscBool ours;

  PetscFunctionBegin;
  PetscCall(PetscStrendswith(type, MATKKCSR, &ours));
  NextCannotConvert         = (PetscBool)!ours;
  const PetscErrorCode code = ours ? ConvertToKKCSR(A, reuse, B) : MatConvert(A, type, reuse, B);
  NextCannotConvert         = PETSC_FALSE;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Mat A, Kind kind)
{
  PetscFunctionBegin;
  PetscCall(Parents[kind].create(A));
  PetscCall(Patch(A));
  /* A plain AIJ matrix keeps its type and all that it can do, and our kernels use a copy of it on the device. */
  if (KKOptions.device_vectors) {
    PetscCall(MatBindToCPU(A, PETSC_FALSE));
    PetscCall(MatSetVecType(A, VECCUDA));
  }
  if (!NextCannotConvert) A->ops->convertfrom = MatConvertFrom_KKCSR;
  NextCannotConvert = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_SeqKKCSR(Mat A)
{
  return Create(A, SEQ);
}

static PetscErrorCode MatCreate_MPIKKCSR(Mat A)
{
  return Create(A, MPI);
}

static PetscErrorCode MatCreate_SeqKKCSRCUDA(Mat A)
{
  return Create(A, SEQ_CUDA);
}

static PetscErrorCode MatCreate_MPIKKCSRCUDA(Mat A)
{
  return Create(A, MPI_CUDA);
}

static PetscErrorCode MatCreate_SeqProxy(Mat A)
{
  PetscFunctionBegin;
  PetscCall(PetscKKSetEnabled(PETSC_TRUE));
  PetscCall(Create(A, OnCUDA ? SEQ_CUDA : SEQ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreate_MPIProxy(Mat A)
{
  PetscFunctionBegin;
  PetscCall(PetscKKSetEnabled(PETSC_TRUE));
  PetscCall(Create(A, OnCUDA ? MPI_CUDA : MPI));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static MatRootName FindRoot(MatRootName entry)
{
  while (entry && strcmp(entry->rname, MATKKCSR) != 0) entry = entry->next;
  return entry;
}

/* Exchanges what the name kkcsr stands for with a second entry under that name, which the first call adds for the AIJ
   types. No name is freed, since a MatSetType() that is under way may hold it. */
static PetscErrorCode ToggleRoot(void)
{
  const char *const *types = &Names[OnCUDA ? SEQ_CUDA : SEQ];
  MatRootName        first = FindRoot(MatRootNameList);

  PetscFunctionBegin;
  if (!FindRoot(first->next)) PetscCall(MatRegisterRootName(MATKKCSR, types[0], types[1]));
  MatRootName second     = FindRoot(first->next);
  char *const sequential = first->sname, *const parallel = first->mname;
  first->sname  = second->sname;
  first->mname  = second->mname;
  second->sname = sequential;
  second->mname = parallel;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKRegisterMat(void)
{
  PetscFunctionBegin;
  PetscCall(MatRegister(SEQ_PROXY, MatCreate_SeqProxy));
  PetscCall(MatRegister(MPI_PROXY, MatCreate_MPIProxy));
  PetscCall(MatRegisterRootName(MATKKCSR, SEQ_PROXY, MPI_PROXY));
  PetscCall(PetscLogEventRegister("MatKKCSRPack", MAT_CLASSID, &MAT_KKCSRPack));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKEnableMat(PetscBool on)
{
  static PetscErrorCode (*const wrappers[KINDS])(Mat) = {MatCreate_SeqKKCSR, MatCreate_MPIKKCSR, MatCreate_SeqKKCSRCUDA,
                                                         MatCreate_MPIKKCSRCUDA};

  PetscFunctionBegin;
  PetscCall(KKBackendIsCUDA(&OnCUDA));
  for (int kind = 0; kind < (OnCUDA ? KINDS : SEQ_CUDA); kind++) {
    if (on) PetscCall(PetscFunctionListFind(MatList, Names[kind], &Parents[kind].create));
    PetscCall(MatRegister(Names[kind], on ? wrappers[kind] : Parents[kind].create));
  }
  PetscCall(ToggleRoot());
  if (OnCUDA) PetscCall(KKMatGuardOrderings());
  if (OnCUDA) PetscCall(KKMatGuardFactors(on));
  PetscFunctionReturn(PETSC_SUCCESS);
}
