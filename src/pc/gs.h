/* What PCKKGS2 and PCKKMCGS share: everything but their options. */
#ifndef PETSCKK_PC_GS_H
#define PETSCKK_PC_GS_H

#include "plugin/plugin.h"
#include <kk/gs.h>

typedef struct {
  kk_gs_options    options; /* block is PETSC_DECIDE for the matrix's */
  PetscInt         sweeps;
  PetscKKDirection direction;
  PetscBool        l1;

  kk_gs           *gs;       /* owned; NULL before set-up, and after a change of options */
  KKMatStamp       stamp[2]; /* of the diagonal and off-diagonal blocks */
  const kk_scalar *values;   /* borrowed: the array that gs was last given */
  PetscInt         bad_row;  /* global: the first zero pivot, or -1 */
  Vec              residual; /* owned; made at first use */
  KKRecord        *record;
} PC_KKGS;

/* All of the constructor but setfromoptions. */
PetscErrorCode PCCreate_KKGS(PC pc, kk_gs_method method);

/* The data of a PC of the given type. For another type it is NULL, or if required an error. */
PetscErrorCode PCKKGSGetData(PC pc, PCType type, PetscBool required, PC_KKGS **data);
/* The same for a setter of an option that set-up depends on. */
PetscErrorCode PCKKGSChangeData(PC pc, PCType type, PC_KKGS **data);
/* All zero before set-up. */
kk_gs_info PCKKGSInfo(const PC_KKGS *s);

/* The options that both types have. The setters pass over a PC of another type. */
PetscErrorCode PCKKGSSetSweeps(PC pc, PCType type, PetscInt sweeps);
PetscErrorCode PCKKGSSetOmega(PC pc, PCType type, PetscReal omega);
PetscErrorCode PCKKGSSetDirection(PC pc, PCType type, PetscKKDirection direction);
PetscErrorCode PCKKGSSetPrecision(PC pc, PCType type, PetscKKPrecision precision);
PetscErrorCode PCKKGSSetL1(PC pc, PCType type, PetscBool l1);
/* Reads them, under the given names of the options and setters, in the order above. */
PetscErrorCode PCKKGSSetFromOptions(PC pc, KKOptionItems PetscOptionsObject, const char *const names[5][2]);

#endif
