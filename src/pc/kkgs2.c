/* PCKKGS2: the options of two-stage Gauss-Seidel. */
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
- l1 - the default is `PETSC_FALSE`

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
  *l1 = s->l1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetInnerSweeps - Sets the number of Jacobi sweeps that stand for a triangular solve

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- sweeps - 0 or more; the default is 1

  Options Database Key:
. -pc_kkgs2_inner_sweeps n - the number

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2GetInnerSweeps()`
@*/
PetscErrorCode PCKKGS2SetInnerSweeps(PC pc, PetscInt sweeps)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSChangeData(pc, PCKKGS2, &s));
  PetscCheck(sweeps >= 0 && sweeps == (int)sweeps, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "kkgs2 needs 0 or more inner sweeps, not %" PetscInt_FMT, sweeps);
  if (s) s->options.inner_sweeps = (int)sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2GetInnerSweeps - Gets the number of Jacobi sweeps that stand for a triangular solve

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. sweeps - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetInnerSweeps()`
@*/
PetscErrorCode PCKKGS2GetInnerSweeps(PC pc, PetscInt *sweeps)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *sweeps = s->options.inner_sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetInnerDamping - Sets the damping of the inner Jacobi sweeps

  Logically Collective

  Input Parameters:
+ pc      - the preconditioner
- damping - between 0 and 2, or `PETSC_DECIDE`, which is the default

  Options Database Key:
. -pc_kkgs2_inner_damping gamma - the damping, or decide

  Level: intermediate

  Note:
  `PETSC_DECIDE` takes min(1, 2 / lambda), where lambda is an estimate of the spectral radius of D^-1 A on each rank.

.seealso: `PCKKGS2`, `PCKKGS2GetInnerDamping()`
@*/
PetscErrorCode PCKKGS2SetInnerDamping(PC pc, PetscReal damping)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSChangeData(pc, PCKKGS2, &s));
  PetscCheck(damping == PETSC_DECIDE || (damping > 0 && damping < 2), PetscObjectComm((PetscObject)pc),
             PETSC_ERR_ARG_OUTOFRANGE, "kkgs2 needs an inner damping between 0 and 2, or decide, not %g",
             (double)damping);
  if (s) s->options.inner_damping = PetscMax(0, damping);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2GetInnerDamping - Gets the damping of the inner Jacobi sweeps

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. damping - the damping in use on this rank; `PETSC_DECIDE` if set-up has yet to choose it

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetInnerDamping()`
@*/
PetscErrorCode PCKKGS2GetInnerDamping(PC pc, PetscReal *damping)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *damping = s->options.inner_damping > 0 ? s->options.inner_damping
             : PCKKGSInfo(s).damping > 0  ? PCKKGSInfo(s).damping
                                          : PETSC_DECIDE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetInnerSolve - Sets how a half-sweep solves with its triangle

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- solve - the default is `PC_KKGS2_INNER_JACOBI`

  Options Database Key:
. -pc_kkgs2_inner_solve jacobi|sptrsv - the solve

  Level: intermediate

  Note:
  The exact solve keeps full precision, and takes neither a block diagonal nor an l1 diagonal.

.seealso: `PCKKGS2`, `PCKKGS2GetInnerSolve()`
@*/
PetscErrorCode PCKKGS2SetInnerSolve(PC pc, PCKKGS2InnerSolve solve)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSChangeData(pc, PCKKGS2, &s));
  PetscCheck((unsigned)solve <= PC_KKGS2_INNER_SPTRSV, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "The inner solve %d is no PCKKGS2InnerSolve", (int)solve);
  if (s) s->options.method = solve == PC_KKGS2_INNER_SPTRSV ? KK_GS_EXACT : KK_GS_TWO_STAGE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2GetInnerSolve - Gets how a half-sweep solves with its triangle

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. solve - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetInnerSolve()`
@*/
PetscErrorCode PCKKGS2GetInnerSolve(PC pc, PCKKGS2InnerSolve *solve)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *solve = s->options.method == KK_GS_EXACT ? PC_KKGS2_INNER_SPTRSV : PC_KKGS2_INNER_JACOBI;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetBlockSize - Sets the order of the dense blocks that make the diagonal D

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- size - from 1, the default, to 64; or `PETSC_DECIDE` for the block size of the matrix

  Options Database Key:
. -pc_kkgs2_block_size n - the order, or decide

  Level: intermediate

  Note:
  It must divide the number of rows on each rank.

.seealso: `PCKKGS2`, `PCKKGS2GetBlockSize()`
@*/
PetscErrorCode PCKKGS2SetBlockSize(PC pc, PetscInt size)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSChangeData(pc, PCKKGS2, &s));
  PetscCheck(size == PETSC_DECIDE || (size >= 1 && size <= KK_GS_MAX_BLOCK), PetscObjectComm((PetscObject)pc),
             PETSC_ERR_ARG_OUTOFRANGE, "kkgs2 needs a block size from 1 to %d, or decide, not %" PetscInt_FMT,
             KK_GS_MAX_BLOCK, size);
  if (s) s->options.block = size;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2GetBlockSize - Gets the order of the dense blocks that make the diagonal D

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. size - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetBlockSize()`
@*/
PetscErrorCode PCKKGS2GetBlockSize(PC pc, PetscInt *size)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *size = s->options.block;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2SetCompact - Sets whether a symmetric sweep leaves out the residual between its halves

  Logically Collective

  Input Parameters:
+ pc      - the preconditioner
- compact - the default is `PETSC_FALSE`

  Options Database Key:
. -pc_kkgs2_compact true|false - use the compact form

  Level: intermediate

  Note:
  The backward half then acts on D times the result of the forward half, as in the product form of SSOR. That reads the
  matrix half as often, for some more iterations. It is for one sweep under a Krylov method, and is no smoother.

.seealso: `PCKKGS2`, `PCKKGS2GetCompact()`
@*/
PetscErrorCode PCKKGS2SetCompact(PC pc, PetscBool compact)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSChangeData(pc, PCKKGS2, &s));
  if (s) s->options.compact = compact;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKGS2GetCompact - Gets whether a symmetric sweep leaves out the residual between its halves

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. compact - the present setting

  Level: intermediate

.seealso: `PCKKGS2`, `PCKKGS2SetCompact()`
@*/
PetscErrorCode PCKKGS2GetCompact(PC pc, PetscBool *compact)
{
  PC_KKGS *s;

  PetscFunctionBegin;
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_TRUE, &s));
  *compact = (PetscBool)s->options.compact;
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
  *bytes = PCKKGSInfo(s).bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetFromOptions_KKGS2(PC pc, KKOptionItems PetscOptionsObject)
{
  static const char *const names[5][2] = {{"-pc_kkgs2_outer_sweeps", "PCKKGS2SetOuterSweeps"},
                                          {"-pc_kkgs2_omega", "PCKKGS2SetOmega"},
                                          {"-pc_kkgs2_direction", "PCKKGS2SetDirection"},
                                          {"-pc_kkgs2_precision", "PCKKGS2SetPrecision"},
                                          {"-pc_kkgs2_l1", "PCKKGS2SetL1"}};
  static const char *const solves[]    = {"jacobi", "sptrsv", "PCKKGS2InnerSolve", "PC_KKGS2_INNER_", NULL};
  const kk_gs_options      old         = ((const PC_KKGS *)pc->data)->options;
  const PetscEnum          old_solve   = (PetscEnum)(old.method == KK_GS_EXACT);
  const PetscReal          old_damping = old.inner_damping > 0 ? old.inner_damping : PETSC_DECIDE;
  PetscInt                 number;
  PetscReal                damping;
  PetscEnum                solve;
  PetscBool                compact, set;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Two-stage Gauss-Seidel options");
  PetscCall(PCKKGSSetFromOptions(pc, PetscOptionsObject, names));
  PetscCall(PetscOptionsInt("-pc_kkgs2_inner_sweeps", "Jacobi sweeps for a triangle", "PCKKGS2SetInnerSweeps",
                            old.inner_sweeps, &number, &set));
  if (set && number != old.inner_sweeps) PetscCall(PCKKGS2SetInnerSweeps(pc, number));
  PetscCall(PetscOptionsReal("-pc_kkgs2_inner_damping", "Their damping, or decide (-1)", "PCKKGS2SetInnerDamping",
                             old_damping, &damping, &set));
  if (set && damping != old_damping) PetscCall(PCKKGS2SetInnerDamping(pc, damping));
  PetscCall(PetscOptionsEnum("-pc_kkgs2_inner_solve", "How to solve with a triangle", "PCKKGS2SetInnerSolve", solves,
                             old_solve, &solve, &set));
  if (set && solve != old_solve) PetscCall(PCKKGS2SetInnerSolve(pc, (PCKKGS2InnerSolve)solve));
  PetscCall(PetscOptionsInt("-pc_kkgs2_block_size", "Order of the diagonal blocks, or decide (-1) for the matrix's",
                            "PCKKGS2SetBlockSize", old.block, &number, &set));
  if (set && number != old.block) PetscCall(PCKKGS2SetBlockSize(pc, number));
  PetscCall(PetscOptionsBool("-pc_kkgs2_compact", "Leave out the residual between the halves", "PCKKGS2SetCompact",
                             (PetscBool)old.compact, &compact, &set));
  if (set && compact != (PetscBool)old.compact) PetscCall(PCKKGS2SetCompact(pc, compact));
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
