/* Application matrices, from Matrix Market files in the working directory. */
#ifndef PETSCKK_TEST_MATRICES_H
#define PETSCKK_TEST_MATRICES_H

#include "harness.h"

/* NAME.mtx as a sequential AIJ matrix. It sets the switch to `ours`, and leaves it so. */
PetscErrorCode TestMatLoad(const char name[], PetscBool ours, Mat *A);

#endif
