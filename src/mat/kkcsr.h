/* kkcsr is PETSc's AIJ storage, under its own names, with some operations replaced. */
#ifndef PETSCKK_KKCSR_H
#define PETSCKK_KKCSR_H

#include "plugin/plugin.h"
#include <kk/sparse.h>

/* PETSc's own operations for a sequential matrix that has ours. */
const struct _MatOps *KKMatParentOps(Mat block);

PetscErrorCode MatSOR_KKCSR(Mat A, Vec b, PetscReal omega, MatSORType flag, PetscReal shift, PetscInt its,
                            PetscInt lits, Vec x);
PetscErrorCode MatSetOption_KKCSR(Mat A, MatOption option, PetscBool on);

/* ---- kkcsr.c ---- */

/* PETSc's operations for MATSEQAIJ, which work on the host arrays of any of its subtypes. */
const struct _MatOps *KKMatHostOps(void);

/* PETSc's choice of a product for a sequential AIJ matrix on the device, or NULL for any other matrix. */
PetscErrorCode (*KKMatParentProduct(Mat A))(Mat);

/* ---- kkcsr_host.c and kkcsr_factors.c ---- */

/* Mends the operations of a matrix that is, or may become or meet, an aijcusparse matrix.
   parent holds those of its AIJ type, in static memory. */
#if KK_CUDA
PetscErrorCode KKMatGuardHostValues(Mat A, PetscBool sequential, const struct _MatOps *parent);
PetscErrorCode KKMatGuardOrderings(void);
PetscErrorCode KKMatGuardFactors(PetscBool on);
#else
  #define KKMatGuardFactors(on)                       PETSC_SUCCESS
  #define KKMatGuardOrderings()                       PETSC_SUCCESS
  #define KKMatGuardHostValues(A, sequential, parent) PETSC_SUCCESS
#endif

/* ---- kkcsr_dense.c ---- */

PetscErrorCode MatProductSetFromOptions_KKCSR_Dense(Mat C);

/* ---- kkcsr_data.c ---- */

/* What a sequential block holds once it has multiplied. */
typedef struct {
  KKMatStamp stamp;
  kk_matrix *matrix;        /* owned; it borrows the block's arrays */
  kk_csr     csr;           /* the sizes, and the arrays that matrix borrows */
  PetscInt   nonempty_rows; /* for the count of flops */
  PetscBool  user_arrays;
  PetscBool  subtract; /* while set, MatMultAdd() gives z - A x */
  PetscBool  narrowed; /* while set, products go to the twin */
  PetscBool  twin;     /* this is the block's second set of data, whose values may be rounded */
  KKRecord  *record;   /* owned */
} Mat_KKCSR;

extern PetscLogEvent MAT_KKCSRPack;

/* The block's data: as it is; up to date; and also set up for the next product with op. Once it is up to date, its
   context is (*kk)->stamp.ctx. */
PetscErrorCode MatKKCSRGetData(Mat block, Mat_KKCSR **kk);
PetscErrorCode MatKKCSRUpdate(Mat block, Mat_KKCSR **result);
PetscErrorCode MatKKCSRPrepare(Mat block, kk_op op, Mat_KKCSR **kk);
PetscInt       KKCountNonemptyRows(const kk_csr *csr);
/* Adds our line to an ASCII view of a sequential or parallel matrix. */
PetscErrorCode MatKKCSRViewInfo(Mat A, PetscViewer viewer);

/* ---- kkcsr_multiply.c ---- */

/* Whether a sequential block, which may be NULL, multiplies on our kernels. */
PetscBool KKMatIsOurs(Mat block);
/* For -kk_check: compares host arrays that should hold y = alpha op(A) x + z with PETSc's product. z may be NULL. */
PetscErrorCode MatKKCSRCheck(Mat block, kk_op op, PetscReal alpha, const PetscScalar x[], const PetscScalar z[],
                             const PetscScalar y[]);

PetscErrorCode MatMult_KKCSR(Mat A, Vec x, Vec y);
PetscErrorCode MatMultAdd_KKCSR(Mat A, Vec x, Vec z, Vec y);
PetscErrorCode MatMultTranspose_KKCSR(Mat A, Vec x, Vec y);
PetscErrorCode MatMultTransposeAdd_KKCSR(Mat A, Vec x, Vec z, Vec y);
PetscErrorCode MatMultHermitianTranspose_KKCSR(Mat A, Vec x, Vec y);
PetscErrorCode MatMultHermitianTransposeAdd_KKCSR(Mat A, Vec x, Vec z, Vec y);
/* For sequential and parallel matrices. fused says that A's multiplications are those that its type came with. */
PetscErrorCode MatKKCSRResidual(Mat A, PetscBool fused, Vec b, Vec x, Vec r);

#endif
