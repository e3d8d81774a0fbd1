/* On CUDA a kkcsr matrix is an aijcusparse matrix, with values on both the host and the device. That type inherits some
   AIJ operations that use the host's values without fetching them, or without saying that they changed them, and it
   lacks some products and the parallel orderings. These stand in for them. */
#include "kkcsr.h"

#if KK_CUDA
static const struct _MatOps *Seq, *Parallel;
static PetscErrorCode (*ParentStoreValues)(Mat);
static PetscErrorCode (*ParentIsHermitianTranspose)(Mat, Mat, PetscReal, PetscBool *);

static PetscErrorCode UseHostValues(Mat A, KKAccess access)
{
  const PetscScalar *read;
  PetscScalar       *write;
  Mat                blocks[2];

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(A, &blocks[0], &blocks[1]));
  for (int k = 0; k < 2 && blocks[k]; k++) {
    if (access == KK_READ) {
      PetscCall(MatSeqAIJGetArrayRead(blocks[k], &read));
      PetscCall(MatSeqAIJRestoreArrayRead(blocks[k], &read));
    } else {
      PetscCall(MatSeqAIJGetArrayWrite(blocks[k], &write));
      PetscCall(MatSeqAIJRestoreArrayWrite(blocks[k], &write));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatTranspose_KKHost(Mat A, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(Seq->transpose(A, reuse, B));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(UseHostValues(*B, KK_WRITE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatEliminateZeros_KKHost(Mat A, PetscBool keep)
{
  Mat diagonal, offdiagonal;

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  PetscCall(UseHostValues(A, KK_READ));
  PetscCall(UseHostValues(A, KK_WRITE));
  PetscCall((offdiagonal ? Parallel : Seq)->eliminatezeros(A, keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's zeroes the device's arrays and makes them the current ones, even if they have an old pattern. */
static PetscErrorCode MatZeroEntries_KKHost(Mat A)
{
  return (A->offloadmask == PETSC_OFFLOAD_CPU ? Seq : KKMatParentOps(A))->zeroentries(A);
}

static PetscErrorCode MatLoad_KKHost(Mat A, PetscViewer viewer)
{
  Mat diagonal, offdiagonal;

  PetscFunctionBegin;
  PetscCall(KKMatGetBlocks(A, &diagonal, &offdiagonal));
  PetscCall((diagonal == A ? Seq : Parallel)->load(A, viewer));
  PetscCall(UseHostValues(A, KK_WRITE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetColumnReductions_KKHost(Mat A, PetscInt type, PetscReal reductions[])
{
  PetscFunctionBegin;
  PetscCall(UseHostValues(A, KK_READ));
  PetscCall(Seq->getcolumnreductions(A, type, reductions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatGetMultiProcBlock_KKHost(Mat A, MPI_Comm comm, MatReuse reuse, Mat *B)
{
  PetscFunctionBegin;
  PetscCall(UseHostValues(A, KK_READ));
  PetscCall(Parallel->getmultiprocblock(A, comm, reuse, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatStoreValues_KKHost(Mat A)
{
  PetscFunctionBegin;
  PetscCall(UseHostValues(A, KK_READ));
  PetscCall(ParentStoreValues(A));
  PetscCall(KKMatWatchRetrieveValues(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatIsHermitianTranspose_KKHost(Mat A, Mat B, PetscReal tolerance, PetscBool *is)
{
  PetscFunctionBegin;
  PetscCall(UseHostValues(A, KK_READ));
  PetscCall(UseHostValues(B, KK_READ));
  PetscCall(ParentIsHermitianTranspose(A, B, tolerance, is));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductNumeric_Dense_KKHost(Mat C)
{
  PetscFunctionBegin;
  PetscCall(UseHostValues(C->product->B, KK_READ));
  PetscCall(C->ops->matmultnumeric(C->product->A, C->product->B, C));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSymbolic_Dense_KKHost(Mat C)
{
  PetscFunctionBegin;
  PetscCall(C->ops->matmultsymbolic(C->product->A, C->product->B, C->product->fill, C));
  C->ops->productnumeric = MatProductNumeric_Dense_KKHost;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatProductSetFromOptions_Dense_KKHost(Mat C)
{
  PetscErrorCode (*aij)(Mat);

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)C->product->B, "MatProductSetFromOptions_seqdense_seqaij_C", &aij));
  if (!aij || C->product->type != MATPRODUCT_AB) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(aij(C));
  C->ops->productsymbolic = MatProductSymbolic_Dense_KKHost;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's last resort for a product. An aij or maij operand of an aijcusparse matrix, such as a DM's interpolation,
   takes that type. With any other operand, the last resort of that one, which ours hides, has its turn. */
static PetscErrorCode MatProductSetFromOptions_Mixed(Mat P)
{
  Mat       operands[] = {P->product->A, P->product->B, P->product->C};
  PetscBool device[3] = {PETSC_FALSE}, plain, repeated[3], mixed = PETSC_FALSE, foreign = PETSC_FALSE;
  PetscErrorCode (*theirs)(Mat) = NULL;

  PetscFunctionBegin;
  for (int k = 0; k < 3 && operands[k]; k++) {
    PetscObject operand = (PetscObject)operands[k];
    PetscCall(PetscObjectTypeCompareAny(operand, &device[k], MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE, ""));
    PetscCall(PetscObjectTypeCompareAny(operand, &plain, MATSEQAIJ, MATMPIAIJ, ""));
    PetscCall(PetscObjectTypeCompareAny(operand, &repeated[k], MATSEQMAIJ, MATMPIMAIJ, ""));
    if (plain || repeated[k]) mixed = PETSC_TRUE;
    else if (!device[k]) foreign = PETSC_TRUE;
    if (!theirs) PetscCall(PetscObjectQueryFunction(operand, "MatProductSetFromOptions_anytype_C", &theirs));
    if (theirs == MatProductSetFromOptions_Mixed) theirs = NULL;
  }
  if (theirs) PetscCall(theirs(P));
  if (foreign || !mixed || !(device[0] || device[1] || device[2])) PetscFunctionReturn(PETSC_SUCCESS);
  for (int k = 0; k < 3 && operands[k]; k++) {
    if (repeated[k]) PetscCall(MatConvert(operands[k], MATAIJ, MAT_INPLACE_MATRIX, &operands[k]));
    PetscCall(MatConvert(operands[k], MATAIJCUSPARSE, MAT_INPLACE_MATRIX, &operands[k]));
  }
  PetscCall(operands[0]->ops->productsetfromoptions(P));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscFunctionList ParentOrderings;

static PetscErrorCode ForgetOrderings(void)
{
  return PetscFunctionListDestroy(&ParentOrderings);
}

/* MatGetOrdering() orders each rank's diagonal block only for the very name mpiaij. */
static PetscErrorCode MatGetOrdering_KKHost(Mat A, MatOrderingType type, IS *rows, IS *columns)
{
  static char aij[]                                         = MATMPIAIJ;
  char *const name                                          = ((PetscObject)A)->type_name;
  PetscErrorCode (*order)(Mat, MatOrderingType, IS *, IS *) = MatGetOrdering;

  PetscFunctionBegin;
  if (strcmp(name, MATMPIAIJCUSPARSE) == 0) ((PetscObject)A)->type_name = aij;
  else PetscCall(PetscFunctionListFind(ParentOrderings, type, &order));
  const PetscErrorCode code   = order(A, type, rows, columns);
  ((PetscObject)A)->type_name = name;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKMatGuardOrderings(void)
{
  const char **types;
  int          count;

  PetscFunctionBegin;
  if (ParentOrderings) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFunctionListDuplicate(MatOrderingList, &ParentOrderings));
  PetscCall(PetscRegisterFinalize(ForgetOrderings));
  PetscCall(PetscFunctionListGet(ParentOrderings, &types, &count));
  for (int k = 0; k < count && types[k]; k++) PetscCall(MatOrderingRegister(types[k], MatGetOrdering_KKHost));
  PetscCall(PetscFree(types));
  PetscFunctionReturn(PETSC_SUCCESS);
}

  #define STAND_IN(op, ours)                                                                                           \
    if (A->ops->op && A->ops->op == parent->op) A->ops->op = (ours)

  #define COMPOSE_OVER(key, saved, ours)                                                                               \
    do {                                                                                                               \
      if (!(saved)) PetscCall(PetscObjectQueryFunction((PetscObject)A, key, &(saved)));                                \
      PetscCall(PetscObjectComposeFunction((PetscObject)A, key, ours));                                                \
    } while (0)

PetscErrorCode KKMatGuardHostValues(Mat A, PetscBool sequential, const struct _MatOps *parent)
{
  PetscFunctionBegin;
  *(sequential ? &Seq : &Parallel) = parent;
  STAND_IN(eliminatezeros, MatEliminateZeros_KKHost);
  STAND_IN(load, MatLoad_KKHost);
  PetscCall(
      PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_anytype_C", MatProductSetFromOptions_Mixed));
  if (!sequential) {
    STAND_IN(getmultiprocblock, MatGetMultiProcBlock_KKHost);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (A->ops->zeroentries == KKMatParentOps(A)->zeroentries) A->ops->zeroentries = MatZeroEntries_KKHost;
  STAND_IN(transpose, MatTranspose_KKHost);
  STAND_IN(getcolumnreductions, MatGetColumnReductions_KKHost);
  COMPOSE_OVER("MatStoreValues_C", ParentStoreValues, MatStoreValues_KKHost);
  if (KK_COMPLEX) COMPOSE_OVER("MatIsHermitianTranspose_C", ParentIsHermitianTranspose, MatIsHermitianTranspose_KKHost);
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatProductSetFromOptions_seqdense_seqaijcusparse_C",
                                       MatProductSetFromOptions_Dense_KKHost));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif
