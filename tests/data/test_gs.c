/* With its defaults, kkgs2 needs at most 1.5 times the iterations of PETSc's pointwise symmetric SOR. */
#include "matrices.h"
#include <kk/config.h>

/* Solves A x = A 1 to 1e-8. */
static PetscErrorCode Solve(const char name[], KSPType method, PCType type, PetscInt *iterations)
{
  const PetscBool    ours = strcmp(type, PCSOR) != 0;
  KSPConvergedReason reason;
  Mat                A;
  Vec                b, x;
  KSP                ksp;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(TestMatLoad(name, ours, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, method));
  if (!strcmp(method, KSPGMRES)) PetscCall(KSPSetPCSide(ksp, PC_RIGHT));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 30000));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, type));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  Expect(reason > 0, "%s with %s and %s: %s", name, method, type, KSPConvergedReasons[reason]);
  if (ours) PetscCall(TestServed(PETSCKK_OP_GS2));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(KSPType method, const char *const names[])
{
  PetscFunctionBeginUser;
  for (; *names; names++) {
    PetscInt sor, ours;
    PetscCall(Solve(*names, method, PCSOR, &sor));
    PetscCall(Solve(*names, method, PCKKGS2, &ours));
    Expect(2 * ours <= 3 * sor, "%s with %s: %" PetscInt_FMT " iterations, and SOR needs %" PetscInt_FMT, *names,
           method, ours, sor);
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_no_inode", NULL));
  PetscCall(Compare(KSPCG, (const char *[]){"bcsstk16", "bcsstk18", "s3rmt3m3", "nos3", "1138_bus",
                                            KK_COMPLEX ? "mhd1280b" : NULL, NULL}));
  PetscCall(Compare(KSPGMRES, (const char *[]){"bcsstk16", "bcsstk18", "nos3", "sherman3", "orsirr_1", "epb1", "cage9",
                                               "memplus", NULL}));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
