/* Incomplete factorizations. */
#ifndef PETSCKKFACTOR_H
#define PETSCKKFACTOR_H

#include <petsckksys.h>

#define PCKKILU                 "kkilu"
#define PCKKICC                 "kkicc"
#define MATSOLVERKK             "kk"
#define MATORDERINGKKMULTICOLOR "kkmulticolor"

/*E
  PCKKFactorFill - Which entries the factors of `PCKKILU` and `PCKKICC` have, beside those of the matrix

  Values:
+ `PC_KKFACTOR_FILL_LEVELS`    - fill up to the level of `PCFactorSetLevels()`
. `PC_KKFACTOR_FILL_DIAGONAL`  - none, and elimination changes only the pivots
- `PC_KKFACTOR_FILL_THRESHOLD` - the largest, as `PCKKFactorSetThreshold()` says

  Level: intermediate

.seealso: `PCKKFactorSetFill()`
E*/
typedef enum { PC_KKFACTOR_FILL_LEVELS, PC_KKFACTOR_FILL_DIAGONAL, PC_KKFACTOR_FILL_THRESHOLD } PCKKFactorFill;

PETSC_EXTERN PetscErrorCode PCKKFactorSetPrecision(PC pc, PetscKKPrecision precision);
PETSC_EXTERN PetscErrorCode PCKKFactorGetPrecision(PC pc, PetscKKPrecision *precision);
PETSC_EXTERN PetscErrorCode PCKKFactorSetSweeps(PC pc, PetscInt sweeps);
PETSC_EXTERN PetscErrorCode PCKKFactorGetSweeps(PC pc, PetscInt *sweeps);
PETSC_EXTERN PetscErrorCode PCKKFactorSetFill(PC pc, PCKKFactorFill fill);
PETSC_EXTERN PetscErrorCode PCKKFactorGetFill(PC pc, PCKKFactorFill *fill);
PETSC_EXTERN PetscErrorCode PCKKFactorSetThreshold(PC pc, PetscReal tolerance, PetscInt limit);
PETSC_EXTERN PetscErrorCode PCKKFactorGetThreshold(PC pc, PetscReal *tolerance, PetscInt *limit);
PETSC_EXTERN PetscErrorCode PCKKFactorSetReuseFill(PC pc, PetscBool reuse);
PETSC_EXTERN PetscErrorCode PCKKFactorGetReuseFill(PC pc, PetscBool *reuse);

#endif
