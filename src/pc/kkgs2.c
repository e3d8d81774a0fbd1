/* PCKKGS2: the type, and its names for the options that it shares with PCKKMCGS. */
#include "gs.h"

/*@
  PCKKGS2SetOuterSweeps - Sets the number of sweeps in one application

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- sweeps - at least 1, which is the default

  Options Database Key:
. -pc_kkgs2_outer_sweeps n - the number

  Level: intermediate

  Note:
  Ranks exchange ghost values before each sweep but the first.

.seealso: `PCKKGS2`, `PCKKGS2GetOuterSweeps()`
@*/
PetscErrorCode PCKKGS2SetOuterSweeps(PC pc, PetscInt sweeps)
{
  return PCKKGSSetSweeps(pc, PCKKGS2, sweeps);
}

/*@
  PCKKGS2GetOuterSweeps - Gets the number of sweeps in one application

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. sweeps - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetOuterSweeps()`
@*/
PetscErrorCode PCKKGS2GetOuterSweeps(PC pc, PetscInt *sweeps)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *sweeps = s->sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetOmega - Sets the relaxation factor

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- omega - between 0 and 2; the default is 1

  Options Database Key:
. -pc_kkgs2_omega omega - the factor

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2GetOmega()`
@*/
PetscErrorCode PCKKGS2SetOmega(PC pc, PetscReal omega)
{
  return PCKKGSSetOmega(pc, PCKKGS2, omega);
}

/*@
  PCKKGS2GetOmega - Gets the relaxation factor

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. omega - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetOmega()`
@*/
PetscErrorCode PCKKGS2GetOmega(PC pc, PetscReal *omega)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *omega = s->options.omega;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetDirection - Sets the half-sweeps that make a sweep

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- direction - the default is `PETSCKK_SYMMETRIC`, which `KSPCG` needs

  Options Database Key:
. -pc_kkgs2_direction symmetric|forward|backward - the direction

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2GetDirection()`
@*/
PetscErrorCode PCKKGS2SetDirection(PC pc, PetscKKDirection direction)
{
  return PCKKGSSetDirection(pc, PCKKGS2, direction);
}

/*@
  PCKKGS2GetDirection - Gets the half-sweeps that make a sweep

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. direction - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetDirection()`
@*/
PetscErrorCode PCKKGS2GetDirection(PC pc, PetscKKDirection *direction)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *direction = s->direction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetPrecision - Sets how the values are stored

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- precision - the default is `PETSCKK_PRECISION_AUTO`

  Options Database Key:
. -pc_kkgs2_precision auto|full|single - the storage

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2GetPrecision()`
@*/
PetscErrorCode PCKKGS2SetPrecision(PC pc, PetscKKPrecision precision)
{
  return PCKKGSSetPrecision(pc, PCKKGS2, precision);
}

/*@
  PCKKGS2GetPrecision - Gets how the values are stored

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. precision - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetPrecision()`
@*/
PetscErrorCode PCKKGS2GetPrecision(PC pc, PetscKKPrecision *precision)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *precision = (PetscKKPrecision)s->options.precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetL1 - Sets whether the diagonal grows in rows that couple strongly to other ranks

  Logically Collective

  Input Parameters:
+ pc - the preconditioner
- l1 - the default is `PETSC_FALSE`, except under `KSPKKSMOOTH`

  Options Database Key:
. -pc_kkgs2_l1 true|false - use the l1 diagonal

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2GetL1()`
@*/
PetscErrorCode PCKKGS2SetL1(PC pc, PetscBool l1)
{
  return PCKKGSSetL1(pc, PCKKGS2, l1);
}

/*@
  PCKKGS2GetL1 - Gets whether the diagonal grows in rows that couple strongly to other ranks

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. l1 - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetL1()`
@*/
PetscErrorCode PCKKGS2GetL1(PC pc, PetscBool *l1)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *l1 = PCKKGSUsesL1(s);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2GetMemory - Gets the memory that this rank's preconditioner holds, without work vectors

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. bytes - 0 before set-up

  Level: intermediate

.seealso: `PCKKGS2`
@*/
PetscErrorCode PCKKGS2GetMemory(PC pc, PetscInt64 *bytes)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *bytes = PCKKGSInfo(pc).bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetFromOptions_KKGS2(PC pc, KKOptionItems PetscOptionsObject)
{
  static const char *const names[5][2] = {{"-pc_kkgs2_outer_sweeps", "PCKKGS2SetOuterSweeps"},
                                          {"-pc_kkgs2_omega", "PCKKGS2SetOmega"},
                                          {"-pc_kkgs2_direction", "PCKKGS2SetDirection"},
                                          {"-pc_kkgs2_precision", "PCKKGS2SetPrecision"},
                                          {"-pc_kkgs2_l1", "PCKKGS2SetL1"}};

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Two-stage Gauss-Seidel options");
  PetscCall(PCKKGSSetFromOptions(pc, PetscOptionsObject, names));
  PetscCall(PCKKGS2SetInnerFromOptions(pc, PetscOptionsObject));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCKKGS2 - Two-stage Gauss-Seidel: each triangular solve of SOR gives way to a few damped Jacobi sweeps, so that all of
  the work is parallel

  Options Database Keys:
+ -pc_kkgs2_direction symmetric|forward|backward - the half-sweeps of a sweep
. -pc_kkgs2_outer_sweeps n                       - sweeps in one application
. -pc_kkgs2_omega omega                          - the relaxation factor
. -pc_kkgs2_inner_solve jacobi|sptrsv            - sptrsv gives classical SOR
. -pc_kkgs2_inner_sweeps n                       - Jacobi sweeps for a triangle
. -pc_kkgs2_inner_damping gamma                  - their damping; automatic by default
. -pc_kkgs2_block_size n                         - the order of the diagonal blocks
. -pc_kkgs2_compact true|false                   - leave out the residual between the halves
. -pc_kkgs2_l1 true|false                        - strengthen rows that couple to other ranks
- -pc_kkgs2_precision auto|full|single           - the storage of the values

  Level: beginner

  Notes:
  It takes any square `MATAIJ` matrix. Each rank sweeps over its own rows, as `PCSOR` does.

  A missing diagonal entry is an error. A zero one sets `PC_FACTOR_NUMERIC_ZEROPIVOT` on all ranks, and `PCView()` names
  its row.

.seealso: `PCSOR`, `PCKKMCGS`, `KSPKKSMOOTH`, `PCKKGS2SetDirection()`, `PCKKGS2SetInnerSweeps()`
M*/
static PetscErrorCode PCCreate_KKGS2(PC pc)
{
  pc->ops->setfromoptions = PCSetFromOptions_KKGS2;
  return PCCreate_KKGS(pc, KK_GS_TWO_STAGE);
}

PetscErrorCode KKRegisterGS2(void)
{
  return PCRegister(PCKKGS2, PCCreate_KKGS2);
}
