/* Every way that PETSc offers to change an AIJ matrix, for the test that nothing goes stale. */
#ifndef PETSCKK_TEST_CHANGES_H
#define PETSCKK_TEST_CHANGES_H

#include "harness.h"

enum { ORDER = 70, PER_ROW = 5 };

typedef struct {
  Mat          A;
  unsigned     seed;                   /* the same on all ranks */
  PetscCount   coo;                    /* the local entries of A's COO pattern, or -1 if it has none */
  PetscScalar *coo_values;             /* coo */
  PetscInt    *starts[2], *columns[2]; /* if A is over our arrays: those of its two blocks */
  PetscScalar *values[2];
  PetscBool    user;
} Subject;

typedef struct {
  const char *name;
  PetscErrorCode (*apply)(Subject *);
  PetscBool pattern; /* whether it may change the pattern or the arrays */
} Change;

extern const Change Changes[];
extern const int    ChangeCount;

/* Makes A by assembly (0), from COO (1) or over arrays that the subject owns (2). */
PetscErrorCode SubjectCreate(int how, unsigned seed, Subject *subject);
PetscErrorCode SubjectDestroy(Subject *subject);

#endif
