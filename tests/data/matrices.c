#include "matrices.h"
#include "readers.h"

PetscErrorCode TestMatLoad(const char name[], PetscBool ours, Mat *A)
{
  char      path[PETSC_MAX_PATH_LEN];
  FILE     *file;
  Triplets  triplets  = {0};
  Complaint complaint = {""};

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(path, sizeof(path), "%s.mtx", name));
  PetscCall(PetscFOpen(PETSC_COMM_SELF, path, "r", &file));
  Expect(MarketRead(file, &triplets, &complaint), "%s: %s", path, complaint.text);
  PetscCall(PetscFClose(PETSC_COMM_SELF, file));
  PetscCall(PetscKKSetEnabled(ours));
  PetscCall(MatCreate(PETSC_COMM_SELF, A));
  PetscCall(MatSetSizes(*A, triplets.rows, triplets.columns, triplets.rows, triplets.columns));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSetPreallocationCOO(*A, triplets.count, triplets.i, triplets.j));
  PetscCall(MatSetValuesCOO(*A, triplets.values, INSERT_VALUES));
  TripletsFree(&triplets);
  PetscFunctionReturn(0);
}
