/* The readers of users' files. They use PETSc's types and none of its functions, so they can be fuzzed alone. Each
   returns false for a file that it refuses, and leaves the place and the cause in the complaint. */
#ifndef TRY_READERS_H
#define TRY_READERS_H

#include <petscsys.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
  char text[1024];
} Complaint;

/* Entries counted from 0, with symmetric halves written out. One position may repeat; its values add. */
typedef struct {
  PetscInt     rows, columns;
  int64_t      size_line;       /* where the file gives its size */
  PetscCount   count, capacity; /* entries held, and room for them */
  PetscInt    *i, *j;           /* owned */
  PetscScalar *values;          /* owned */
} Triplets;

/* The first object of a PETSc binary file, and the one after it. */
typedef struct {
  bool     is_matrix; /* else a vector */
  PetscInt rows, columns;
  bool     vector_follows;
} BinaryContents;

/* Formats the complaint and returns false. */
bool Complain(Complaint *complaint, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Reads Matrix Market text. Memory grows with the entries found, never with what the size line claims. Free the
   triplets after a refusal too. */
bool MarketRead(FILE *file, Triplets *triplets, Complaint *complaint);
void TripletsFree(Triplets *triplets);

/* Checks all that MatLoad() and VecLoad() take on trust, in a seekable file. Allocates nothing. */
bool BinaryCheck(FILE *file, BinaryContents *contents, Complaint *complaint);

#endif
