/* kkcsr is PETSc's AIJ storage, under its own names, with some operations replaced. */
#ifndef PETSCKK_KKCSR_H
#define PETSCKK_KKCSR_H

#include "plugin/plugin.h"

/* PETSc's own operations for a sequential matrix that has ours. */
const struct _MatOps *KKMatParentOps(Mat block);

PetscErrorCode MatSOR_KKCSR(Mat A, Vec b, PetscReal omega, MatSORType flag, PetscReal shift, PetscInt its,
                            PetscInt lits, Vec x);

#endif
