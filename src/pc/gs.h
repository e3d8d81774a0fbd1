/* What PCKKGS2 and PCKKMCGS share: everything but their options. */
#ifndef PETSCKK_PC_GS_H
#define PETSCKK_PC_GS_H

#include "plugin/plugin.h"
#include <kk/gs.h>

typedef struct {
  kk_gs_options    options; /* block is PETSC_DECIDE for the matrix's */
  PetscInt         sweeps;
  PetscKKDirection direction;
  PetscBool3       l1;       /* unknown until the user chooses */
  PetscBool        smoother; /* the KSP is kksmooth */

  kk_gs           *gs;       /* owned; NULL before set-up */
  kk_gs_options    made;     /* the options that gs was made with, */
  PetscBool        made_l1;  /* and whether it has the l1 diagonal */
  KKMatStamp       stamp[2]; /* of the diagonal and off-diagonal blocks */
  const kk_scalar *values;   /* borrowed: the array that gs was last given */
  PetscInt         bad_row;  /* global: the first zero pivot, or -1 */
  Vec              residual; /* owned; made at first use */
  KKRecord        *record;
} PC_KKGS;

/* ---- gs.c ---- */

/* All of the constructor but setfromoptions. */
PetscErrorCode PCCreate_KKGS(PC pc, kk_gs_method method);

/* The data of a PC of the given type. For another type it is NULL, or if required an error. */
PetscErrorCode PCKKGSGetData(PC pc, PCType type, PetscBool required, PC_KKGS **data);
/* Whether the l1 diagonal is on, by the user's choice or by default. */
PetscBool PCKKGSUsesL1(const PC_KKGS *s);
/* All zero unless the PC is set up with its present options. */
kk_gs_info PCKKGSInfo(PC pc);

/* ---- gs_options.c ---- */

/* The options that both types have. The setters pass over a PC of another type. */
PetscErrorCode PCKKGSSetSweeps(PC pc, PCType type, PetscInt sweeps);
PetscErrorCode PCKKGSSetOmega(PC pc, PCType type, PetscReal omega);
PetscErrorCode PCKKGSSetDirection(PC pc, PCType type, PetscKKDirection direction);
PetscErrorCode PCKKGSSetPrecision(PC pc, PCType type, PetscKKPrecision precision);
PetscErrorCode PCKKGSSetL1(PC pc, PCType type, PetscBool l1);
/* Reads them, under the given names of the options and setters, in the order above. */
PetscErrorCode PCKKGSSetFromOptions(PC pc, KKOptionItems PetscOptionsObject, const char *const names[5][2]);

/* ---- kkgs2_inner.c ---- */

PetscErrorCode PCKKGS2SetInnerFromOptions(PC pc, KKOptionItems PetscOptionsObject);
PetscErrorCode PCKKGS2ViewInner(PC pc, PetscViewer viewer);

#endif
