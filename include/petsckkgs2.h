/* The two-stage and multicolour Gauss-Seidel preconditioners. */
#ifndef PETSCKKGS2_H
#define PETSCKKGS2_H

#include <petsckksys.h>

#define PCKKGS2  "kkgs2"
#define PCKKMCGS "kkmcgs"

/*E
  PetscKKDirection - The half-sweeps of a Gauss-Seidel sweep

  Values:
+ `PETSCKK_SYMMETRIC` - forward, then backward
. `PETSCKK_FORWARD`   - with the lower triangle
- `PETSCKK_BACKWARD`  - with the upper triangle

  Level: intermediate

.seealso: `PCKKGS2SetDirection()`
E*/
typedef enum { PETSCKK_SYMMETRIC, PETSCKK_FORWARD, PETSCKK_BACKWARD } PetscKKDirection;

/*E
  PCKKGS2InnerSolve - How `PCKKGS2` solves with a triangle

  Values:
+ `PC_KKGS2_INNER_JACOBI` - approximately, by damped Jacobi sweeps
- `PC_KKGS2_INNER_SPTRSV` - exactly, which gives classical Gauss-Seidel

  Level: intermediate

.seealso: `PCKKGS2SetInnerSolve()`
E*/
typedef enum { PC_KKGS2_INNER_JACOBI, PC_KKGS2_INNER_SPTRSV } PCKKGS2InnerSolve;

PETSC_EXTERN PetscErrorCode PCKKGS2SetOuterSweeps(PC pc, PetscInt sweeps);
PETSC_EXTERN PetscErrorCode PCKKGS2GetOuterSweeps(PC pc, PetscInt *sweeps);
PETSC_EXTERN PetscErrorCode PCKKGS2SetOmega(PC pc, PetscReal omega);
PETSC_EXTERN PetscErrorCode PCKKGS2GetOmega(PC pc, PetscReal *omega);
PETSC_EXTERN PetscErrorCode PCKKGS2SetDirection(PC pc, PetscKKDirection direction);
PETSC_EXTERN PetscErrorCode PCKKGS2GetDirection(PC pc, PetscKKDirection *direction);
PETSC_EXTERN PetscErrorCode PCKKGS2SetPrecision(PC pc, PetscKKPrecision precision);
PETSC_EXTERN PetscErrorCode PCKKGS2GetPrecision(PC pc, PetscKKPrecision *precision);
PETSC_EXTERN PetscErrorCode PCKKGS2SetL1(PC pc, PetscBool l1);
PETSC_EXTERN PetscErrorCode PCKKGS2GetL1(PC pc, PetscBool *l1);
PETSC_EXTERN PetscErrorCode PCKKGS2SetInnerSweeps(PC pc, PetscInt sweeps);
PETSC_EXTERN PetscErrorCode PCKKGS2GetInnerSweeps(PC pc, PetscInt *sweeps);
PETSC_EXTERN PetscErrorCode PCKKGS2SetInnerDamping(PC pc, PetscReal damping);
PETSC_EXTERN PetscErrorCode PCKKGS2GetInnerDamping(PC pc, PetscReal *damping);
PETSC_EXTERN PetscErrorCode PCKKGS2SetInnerSolve(PC pc, PCKKGS2InnerSolve solve);
PETSC_EXTERN PetscErrorCode PCKKGS2GetInnerSolve(PC pc, PCKKGS2InnerSolve *solve);
PETSC_EXTERN PetscErrorCode PCKKGS2SetBlockSize(PC pc, PetscInt size);
PETSC_EXTERN PetscErrorCode PCKKGS2GetBlockSize(PC pc, PetscInt *size);
PETSC_EXTERN PetscErrorCode PCKKGS2SetCompact(PC pc, PetscBool compact);
PETSC_EXTERN PetscErrorCode PCKKGS2GetCompact(PC pc, PetscBool *compact);
PETSC_EXTERN PetscErrorCode PCKKGS2GetMemory(PC pc, PetscInt64 *bytes);

PETSC_EXTERN PetscErrorCode PCKKMCGSSetOuterSweeps(PC pc, PetscInt sweeps);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetOuterSweeps(PC pc, PetscInt *sweeps);
PETSC_EXTERN PetscErrorCode PCKKMCGSSetOmega(PC pc, PetscReal omega);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetOmega(PC pc, PetscReal *omega);
PETSC_EXTERN PetscErrorCode PCKKMCGSSetDirection(PC pc, PetscKKDirection direction);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetDirection(PC pc, PetscKKDirection *direction);
PETSC_EXTERN PetscErrorCode PCKKMCGSSetPrecision(PC pc, PetscKKPrecision precision);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetPrecision(PC pc, PetscKKPrecision *precision);
PETSC_EXTERN PetscErrorCode PCKKMCGSSetL1(PC pc, PetscBool l1);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetL1(PC pc, PetscBool *l1);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetColourCount(PC pc, PetscInt *colours);
PETSC_EXTERN PetscErrorCode PCKKMCGSGetMemory(PC pc, PetscInt64 *bytes);

#endif
