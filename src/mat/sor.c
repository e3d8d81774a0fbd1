#include "kkcsr.h"

PetscErrorCode MatSOR_KKCSR(Mat A, Vec b, PetscReal omega, MatSORType flag, PetscReal shift, PetscInt its,
                            PetscInt lits, Vec x)
{
  return KKMatParentOps(A)->sor(A, b, omega, flag, shift, its, lits, x);
}
