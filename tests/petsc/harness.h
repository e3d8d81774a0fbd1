/* What the PETSc tests share. A test's main() is TestMain(argc, argv, body). The plugin is loaded and switched off when
   body starts. Objects made while it is off stay PETSc's own, so they are the reference. */
#ifndef PETSCKK_TEST_HARNESS_H
#define PETSCKK_TEST_HARNESS_H

#include <petsckk.h>

#define Expect(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)

/* Expects a call to fail with the given error, and a message that has the given words. Neither is printed. */
#define ExpectMessage(call, want, words)                                                                               \
  do {                                                                                                                 \
    PetscCall(TestCatchBegin());                                                                                       \
    const PetscErrorCode got_ = (call);                                                                                \
    PetscCall(TestCatchEnd(#call, got_, want, words));                                                                 \
  } while (0)
#define ExpectError(call, want) ExpectMessage(call, want, "")
PetscErrorCode TestCatchBegin(void);
PetscErrorCode TestCatchEnd(const char call[], PetscErrorCode got, PetscErrorCode want, const char words[]);

/* Also fails if PETSc's memory leaked. */
int TestMain(int argc, char **argv, PetscErrorCode (*body)(void));

/* The next of a seeded series of numbers from 0 to n - 1. */
int TestDraw(unsigned *seed, PetscInt n);

PetscErrorCode TestAssemble(Mat A);

/* A solver for A with these options. It has a prefix of its own, so they reach no other. */
PetscErrorCode TestKSPCreate(Mat A, const char options[], KSP *ksp);
/* Adds to the options of such a solver, and has it read them all again. */
PetscErrorCode TestKSPSetOptions(KSP ksp, const char options[]);

/* A seeded random m x n AIJ matrix, the same on any number of ranks, with about per_row entries in a row within reach
   of the diagonal. dominant makes it strictly diagonally dominant. ours makes it with the switch on, and leaves it on;
   otherwise the switch is off for the call. Ours has the type kkcsr, or with -plain aij, which differs on CUDA. */
PetscErrorCode TestMatRandom(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt per_row, PetscInt reach,
                             PetscBool dominant, unsigned seed, PetscBool ours, Mat *A);

/* Seeded random entries, the same on any number of ranks. */
PetscErrorCode TestVecRandom(Vec x, unsigned seed);

/* A dense matrix that lives where b does. Its last column is b, and the others are zero. */
PetscErrorCode TestBlockCreate(Vec b, PetscInt columns, Mat *B);

/* Expects max |got - want| <= tolerance max |want|. The vectors may differ in type. NaN never passes. */
PetscErrorCode TestVecClose(const char what[], Vec got, Vec want, PetscReal tolerance);

/* Expects that some rank's kernels served the operation since the last call for it. */
PetscErrorCode TestServed(PetscKKOperation operation);

#endif
