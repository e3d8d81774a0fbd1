/* Loading the plugin, switching it on, and asking what it did. */
#ifndef PETSCKKSYS_H
#define PETSCKKSYS_H

#include <petscksp.h>

/*E
  PetscKKBackend - Where the kernels run

  Values:
+ `PETSCKK_BACKEND_SERIAL` - on the calling thread
. `PETSCKK_BACKEND_OPENMP` - on a team of threads
- `PETSCKK_BACKEND_CUDA`   - on PETSc's CUDA device

  Level: beginner

.seealso: `PetscKKGetBackend()`
E*/
typedef enum { PETSCKK_BACKEND_SERIAL, PETSCKK_BACKEND_OPENMP, PETSCKK_BACKEND_CUDA } PetscKKBackend;

/*E
  PetscKKPrecision - How a preconditioner stores its values. It always computes in `PetscScalar`.

  Values:
+ `PETSCKK_PRECISION_AUTO`   - single precision where that is safe
. `PETSCKK_PRECISION_FULL`   - `PetscScalar`
- `PETSCKK_PRECISION_SINGLE` - single precision, unless a value does not fit it

  Level: intermediate

.seealso: `PCKKGS2SetPrecision()`
E*/
typedef enum { PETSCKK_PRECISION_AUTO, PETSCKK_PRECISION_FULL, PETSCKK_PRECISION_SINGLE } PetscKKPrecision;

/*E
  PetscKKOperation - A kind of call that the plugin serves

  Level: developer

.seealso: `PetscKKGetCallCount()`
E*/
typedef enum {
  PETSCKK_OP_MULT,
  PETSCKK_OP_MULT_TRANSPOSE,
  PETSCKK_OP_MULT_DENSE,
  PETSCKK_OP_PACK,
  PETSCKK_OP_GS2,
  PETSCKK_OP_SOR,
  PETSCKK_OP_ANALYSE,
  PETSCKK_OP_FACTOR,
  PETSCKK_OP_SOLVE,
  PETSCKK_OP_VECTOR,
  PETSCKK_OP_CG,
  PETSCKK_OP_DENSE,
  PETSCKK_OP_COUNT
} PetscKKOperation;

PETSC_EXTERN PetscErrorCode PetscKKInitializePackage(void);
PETSC_EXTERN PetscErrorCode PetscKKSetEnabled(PetscBool enabled);
PETSC_EXTERN PetscErrorCode PetscKKGetEnabled(PetscBool *enabled);
PETSC_EXTERN PetscErrorCode PetscKKGetBackend(PetscKKBackend *backend, PetscInt *threads);
PETSC_EXTERN PetscErrorCode PetscKKGetCallCount(PetscKKOperation operation, PetscInt64 *count);

#endif
