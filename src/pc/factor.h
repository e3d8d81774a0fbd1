/* The solver type kk, and the preconditioners on it. PETSc's PCILU and PCICC hold the options, get the ordering and call
   the factorizations, for PCKKILU and PCKKICC too. */
#ifndef PETSCKK_PC_FACTOR_H
#define PETSCKK_PC_FACTOR_H

#include "plugin/plugin.h"
#include <kk/factor.h>

/* What MatFactorInfo has no place for. */
typedef struct {
  PetscKKPrecision precision;
  PetscInt         sweeps;
  PCKKFactorFill   fill;
  PetscReal        drop_tolerance;
  PetscInt         fill_limit;
  PetscBool        reuse_fill;
} KKFactorSettings;

/* ---- factor_mat.c ---- */

typedef struct {
  kk_factor        *factor; /* owned */
  KKMatStamp        stamp;  /* of the matrix at its analysis */
  kk_factor_options options;
  PetscBool         reuse_fill;
  IS                rows, cols; /* owned; NULL for the natural order, and cols also if it is rows */
  MatInfo           info;
  Mat               reference; /* owned: PETSc's own factors, under -kk_check */
  KKRecord         *record;    /* owned */
} Mat_KKFactor;

PetscErrorCode MatGetFactor_KK(Mat A, MatFactorType type, Mat *F);
kk_factor_kind KKFactorKind(Mat A, MatFactorType type);
/* Runs the set-up of PCILU or PCICC. The factors that it makes get the settings, or with NULL PETSc's behaviour. */
PetscErrorCode KKFactorRunSetUp(PC pc, const struct _PCOps *parent, const KKFactorSettings *settings);

/* ---- factor_apply.c: on the local rows of vectors and blocks, which may be parallel ---- */

PetscErrorCode MatSolve_KK(Mat F, Vec b, Vec x);
PetscErrorCode MatSolveTranspose_KK(Mat F, Vec b, Vec x);
PetscErrorCode MatForwardSolve_KK(Mat F, Vec b, Vec x);
PetscErrorCode MatBackwardSolve_KK(Mat F, Vec b, Vec x);
PetscErrorCode MatMatSolve_KK(Mat F, Mat B, Mat X);
PetscErrorCode MatMatSolveTranspose_KK(Mat F, Mat B, Mat X);
PetscErrorCode MatGetDiagonal_KK(Mat F, Vec pivots);
PetscErrorCode MatGetInertia_KK(Mat F, PetscInt *negative, PetscInt *zero, PetscInt *positive);

/* ---- factor.c ---- */

/* PETSc's constructors of PCILU and PCICC, and the operations that they give. */
PetscErrorCode       KKFactorCreateParent(PC pc, PetscBool cholesky);
const struct _PCOps *KKFactorParentOps(PetscBool cholesky);

/* ---- kkilu.c ---- */

PetscErrorCode PCCreate_KKILU(PC pc);
PetscErrorCode PCCreate_KKICC(PC pc);
/* The settings of a PCKKILU or PCKKICC. For another type they are NULL, or if required, an error. */
PetscErrorCode PCKKFactorGetSettings(PC pc, PetscBool required, KKFactorSettings **settings);

/* ---- kkilu_options.c ---- */

/* Drops the factors if a setting changes, so that the next set-up starts afresh. */
PetscErrorCode PCKKFactorChange(PC pc, bool changes);
PetscErrorCode PCKKFactorSetFromOptions(PC pc, KKOptionItems PetscOptionsObject);
PetscErrorCode PCKKFactorViewSettings(PC pc, PetscViewer viewer);

#endif
