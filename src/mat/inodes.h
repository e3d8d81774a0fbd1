/* What MatSOR() must know of the inodes of a sequential block. */
#ifndef PETSCKK_INODES_H
#define PETSCKK_INODES_H

#include "kkcsr.h"

typedef struct {
  PetscObjectId id;             /* of the contents that the rest describes */
  PetscBool     off;            /* the program has turned MAT_USE_INODES off */
  int64_t       entries;        /* of the diagonal blocks; 0 without inodes */
  int64_t       petscs_entries; /* the same, when PETSc first swept over them */
} KKInodes;

/* Brings the block's own record up to a change. *result is what the latest call gave, unless the pattern is new. */
PetscErrorCode KKInodesUpdate(Mat A, KKMatChange change, KKInodes **result);

/* The first row of each node, and then the number of rows; for PetscFree(). */
PetscErrorCode KKInodesGetStarts(Mat A, PetscInt **start);

/* PETSc sizes its copy of the diagonal blocks once, and sweeps wrongly if a new pattern needs another size. */
static inline PetscBool KKInodesOutgrown(const KKInodes *inodes)
{
  return (PetscBool)(inodes->petscs_entries && inodes->petscs_entries != inodes->entries);
}

/* PETSc's MatSOR() over the inodes, on a passing copy of the matrix if they have outgrown it. */
PetscErrorCode KKInodesSweep(Mat A, KKInodes *inodes, Vec b, MatSORType flag, PetscInt its, Vec x);

#endif
