/* Feeds any bytes to both readers, and aborts if one breaks its promises. test_readers.c calls this with seeded
   mutations; CONTRIBUTING.md says how to run it under libFuzzer. */
#include "fuzz_readers.h"
#include <math.h>
#include <stdlib.h>

static void require(bool condition)
{
  if (!condition) abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
  FILE          *file      = size ? fmemopen((void *)bytes, size, "rb") : NULL;
  Complaint      complaint = {""};
  Triplets       t;
  BinaryContents contents;

  if (!file) return 0;
  if (MarketRead(file, &t, &complaint)) {
    for (PetscCount p = 0; p < t.count; p++)
      require(t.i[p] >= 0 && t.i[p] < t.rows && t.j[p] >= 0 && t.j[p] < t.columns &&
              isfinite(PetscRealPart(t.values[p])) && isfinite(PetscImaginaryPart(t.values[p])));
  } else require(strncmp(complaint.text, "line ", 5) == 0);
  require((size_t)t.capacity <= 4 * size + 1024);
  TripletsFree(&t);

  complaint.text[0] = 0;
  if (BinaryCheck(file, &contents, &complaint)) require(contents.rows >= 0 && (size_t)contents.rows <= size);
  else require(complaint.text[0]);
  fclose(file);
  return 0;
}
