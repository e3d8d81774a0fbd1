/* The options that PCKKGS2 and PCKKMCGS have in common. */
#include "gs.h"

PetscErrorCode PCKKGSSetSweeps(PC pc, PCType type, PetscInt sweeps)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, type, PETSC_FALSE, &s));
  PetscCheck(sweeps >= 1, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "%s needs at least 1 outer sweep, not %" PetscInt_FMT, type, sweeps);
  if (s) s->sweeps = sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGSSetOmega(PC pc, PCType type, PetscReal omega)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, type, PETSC_FALSE, &s));
  PetscCheck(omega > 0 && omega < 2, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "%s needs an omega between 0 and 2, not %g", type, (double)omega);
  if (s) s->options.omega = omega;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGSSetDirection(PC pc, PCType type, PetscKKDirection direction)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, type, PETSC_FALSE, &s));
  PetscCheck((unsigned)direction <= PETSCKK_BACKWARD, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "The direction %d is no PetscKKDirection", (int)direction);
  if (s) s->direction = direction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGSSetPrecision(PC pc, PCType type, PetscKKPrecision precision)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, type, PETSC_FALSE, &s));
  PetscCheck((unsigned)precision <= PETSCKK_PRECISION_SINGLE, PetscObjectComm((PetscObject)pc),
             PETSC_ERR_ARG_OUTOFRANGE, "The precision %d is no PetscKKPrecision", (int)precision);
  if (s) s->options.precision = (kk_precision)precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGSSetL1(PC pc, PCType type, PetscBool l1)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, type, PETSC_FALSE, &s));
  if (s) s->l1 = l1 ? PETSC_BOOL3_TRUE : PETSC_BOOL3_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGSSetFromOptions(PC pc, KKOptionItems PetscOptionsObject, const char *const names[5][2])
{
  const PC_KKGS *s    = pc->data;
  const PCType   type = ((PetscObject)pc)->type_name;
  PetscInt       sweeps;
  PetscReal      omega;
  PetscEnum      choice;
  PetscBool      l1, set;

  PetscFunctionBegin;
  PetscCall(PetscOptionsInt(names[0][0], "Sweeps in one application", names[0][1], s->sweeps, &sweeps, &set));
  if (set) PetscCall(PCKKGSSetSweeps(pc, type, sweeps));
  PetscCall(
      PetscOptionsReal(names[1][0], "Relaxation factor, between 0 and 2", names[1][1], s->options.omega, &omega, &set));
  if (set) PetscCall(PCKKGSSetOmega(pc, type, omega));
  PetscCall(PetscOptionsEnum(names[2][0], "Half-sweeps of a sweep", names[2][1], KKDirections, (PetscEnum)s->direction,
                             &choice, &set));
  if (set) PetscCall(PCKKGSSetDirection(pc, type, (PetscKKDirection)choice));
  PetscCall(PetscOptionsEnum(names[3][0], "Storage of the values", names[3][1], KKPrecisions,
                             (PetscEnum)s->options.precision, &choice, &set));
  if (set) PetscCall(PCKKGSSetPrecision(pc, type, (PetscKKPrecision)choice));
  PetscCall(PetscOptionsBool(names[4][0], "Strengthen rows that couple to other ranks", names[4][1], PCKKGSUsesL1(s),
                             &l1, &set));
  if (set) PetscCall(PCKKGSSetL1(pc, type, l1));
  PetscFunctionReturn(PETSC_SUCCESS);
}
