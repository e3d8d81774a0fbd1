/* PCKKMCGS: the options of multicolour Gauss-Seidel. */
#include "gs.h"

/*@
  PCKKMCGSSetOuterSweeps - Sets the number of sweeps in one application

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- sweeps - at least 1, which is the default

  Options Database Key:
. -pc_kkmcgs_outer_sweeps n - the number

  Level: intermediate

  Note:
  Ranks exchange ghost values before each sweep but the first.

.seealso: `PCKKMCGS`, `PCKKMCGSGetOuterSweeps()`
@*/
PetscErrorCode PCKKMCGSSetOuterSweeps(PC pc, PetscInt sweeps)
{
  return PCKKGSSetSweeps(pc, PCKKMCGS, sweeps);
}

/*@
  PCKKMCGSGetOuterSweeps - Gets the number of sweeps in one application

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. sweeps - the present setting

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSSetOuterSweeps()`
@*/
PetscErrorCode PCKKMCGSGetOuterSweeps(PC pc, PetscInt *sweeps)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *sweeps = s->sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKMCGSSetOmega - Sets the relaxation factor

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- omega - between 0 and 2; the default is 1

  Options Database Key:
. -pc_kkmcgs_omega omega - the factor

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSGetOmega()`
@*/
PetscErrorCode PCKKMCGSSetOmega(PC pc, PetscReal omega)
{
  return PCKKGSSetOmega(pc, PCKKMCGS, omega);
}

/*@
  PCKKMCGSGetOmega - Gets the relaxation factor

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. omega - the present setting

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSSetOmega()`
@*/
PetscErrorCode PCKKMCGSGetOmega(PC pc, PetscReal *omega)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *omega = s->options.omega;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKMCGSSetDirection - Sets the half-sweeps that make a sweep

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- direction - the default is `PETSCKK_SYMMETRIC`, which `KSPCG` needs

  Options Database Key:
. -pc_kkmcgs_direction symmetric|forward|backward - the direction

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSGetDirection()`
@*/
PetscErrorCode PCKKMCGSSetDirection(PC pc, PetscKKDirection direction)
{
  return PCKKGSSetDirection(pc, PCKKMCGS, direction);
}

/*@
  PCKKMCGSGetDirection - Gets the half-sweeps that make a sweep

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. direction - the present setting

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSSetDirection()`
@*/
PetscErrorCode PCKKMCGSGetDirection(PC pc, PetscKKDirection *direction)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *direction = s->direction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKMCGSSetPrecision - Sets how the values are stored

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- precision - the default is `PETSCKK_PRECISION_AUTO`

  Options Database Key:
. -pc_kkmcgs_precision auto|full|single - the storage

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSGetPrecision()`
@*/
PetscErrorCode PCKKMCGSSetPrecision(PC pc, PetscKKPrecision precision)
{
  return PCKKGSSetPrecision(pc, PCKKMCGS, precision);
}

/*@
  PCKKMCGSGetPrecision - Gets how the values are stored

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. precision - the present setting

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSSetPrecision()`
@*/
PetscErrorCode PCKKMCGSGetPrecision(PC pc, PetscKKPrecision *precision)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *precision = (PetscKKPrecision)s->options.precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKMCGSSetL1 - Sets whether the diagonal grows in rows that couple strongly to other ranks

  Logically Collective

  Input Parameters:
+ pc - the preconditioner
- l1 - the default is `PETSC_FALSE`, except under `KSPKKSMOOTH`

  Options Database Key:
. -pc_kkmcgs_l1 true|false - use the l1 diagonal

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSGetL1()`
@*/
PetscErrorCode PCKKMCGSSetL1(PC pc, PetscBool l1)
{
  return PCKKGSSetL1(pc, PCKKMCGS, l1);
}

/*@
  PCKKMCGSGetL1 - Gets whether the diagonal grows in rows that couple strongly to other ranks

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. l1 - the present setting

  Level: intermediate

.seealso: `PCKKMCGS`, `PCKKMCGSSetL1()`
@*/
PetscErrorCode PCKKMCGSGetL1(PC pc, PetscBool *l1)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *l1 = PCKKGSUsesL1(s);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKMCGSGetColourCount - Gets the number of colours on this rank

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. colours - 0 before set-up

  Level: intermediate

.seealso: `PCKKMCGS`
@*/
PetscErrorCode PCKKMCGSGetColourCount(PC pc, PetscInt *colours)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *colours = PCKKGSInfo(pc).colours;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKMCGSGetMemory - Gets the memory that this rank's preconditioner holds, without work vectors

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. bytes - 0 before set-up

  Level: intermediate

.seealso: `PCKKMCGS`
@*/
PetscErrorCode PCKKMCGSGetMemory(PC pc, PetscInt64 *bytes)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKMCGS, PETSC_TRUE, &s));
  *bytes = PCKKGSInfo(pc).bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetFromOptions_KKMCGS(PC pc, KKOptionItems PetscOptionsObject)
{
  static const char *const names[5][2] = {{"-pc_kkmcgs_outer_sweeps", "PCKKMCGSSetOuterSweeps"},
                                          {"-pc_kkmcgs_omega", "PCKKMCGSSetOmega"},
                                          {"-pc_kkmcgs_direction", "PCKKMCGSSetDirection"},
                                          {"-pc_kkmcgs_precision", "PCKKMCGSSetPrecision"},
                                          {"-pc_kkmcgs_l1", "PCKKMCGSSetL1"}};

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Multicolour Gauss-Seidel options");
  PetscCall(PCKKGSSetFromOptions(pc, PetscOptionsObject, names));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCKKMCGS - Multicolour Gauss-Seidel: SOR with the rows taken colour by colour, where no two rows of a colour couple

  Options Database Keys:
+ -pc_kkmcgs_direction symmetric|forward|backward - the half-sweeps of a sweep
. -pc_kkmcgs_outer_sweeps n                       - sweeps in one application
. -pc_kkmcgs_omega omega                          - the relaxation factor
. -pc_kkmcgs_l1 true|false                        - strengthen rows that couple to other ranks
- -pc_kkmcgs_precision auto|full|single           - the storage of the values

  Level: beginner

  Notes:
  It takes any square `MATAIJ` matrix, with a symmetric pattern or not. Each rank colours its own rows, greedily in their
  order. It reports a zero or missing diagonal entry as `PCKKGS2` does.

.seealso: `PCSOR`, `PCKKGS2`, `PCKKMCGSGetColourCount()`
M*/
static PetscErrorCode PCCreate_KKMCGS(PC pc)
{
  pc->ops->setfromoptions = PCSetFromOptions_KKMCGS;
  return PCCreate_KKGS(pc, KK_GS_MULTICOLOUR);
}

PetscErrorCode KKRegisterMCGS(void)
{
  return PCRegister(PCKKMCGS, PCCreate_KKMCGS);
}
