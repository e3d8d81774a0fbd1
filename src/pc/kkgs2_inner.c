/* The options that only PCKKGS2 has, which say how a half-sweep solves with its triangle. */
#include "gs.h"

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
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_FALSE, &s));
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
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_FALSE, &s));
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
             : PCKKGSInfo(pc).damping > 0 ? PCKKGSInfo(pc).damping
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
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_FALSE, &s));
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
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_FALSE, &s));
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
  PetscCall(PCKKGSGetData(pc, PCKKGS2, PETSC_FALSE, &s));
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

PetscErrorCode PCKKGS2SetInnerFromOptions(PC pc, KKOptionItems PetscOptionsObject)
{
  static const char *const solves[] = {"jacobi", "sptrsv", "PCKKGS2InnerSolve", "PC_KKGS2_INNER_", NULL};
  const kk_gs_options      old      = ((const PC_KKGS *)pc->data)->options;
  PetscInt                 number;
  PetscReal                damping;
  PetscEnum                solve;
  PetscBool                compact, set;

  PetscFunctionBegin;
  PetscCall(PetscOptionsInt("-pc_kkgs2_inner_sweeps", "Jacobi sweeps for a triangle", "PCKKGS2SetInnerSweeps",
                            old.inner_sweeps, &number, &set));
  if (set) PetscCall(PCKKGS2SetInnerSweeps(pc, number));
  PetscCall(PetscOptionsReal("-pc_kkgs2_inner_damping", "Their damping, or decide (-1)", "PCKKGS2SetInnerDamping",
                             old.inner_damping > 0 ? old.inner_damping : PETSC_DECIDE, &damping, &set));
  if (set) PetscCall(PCKKGS2SetInnerDamping(pc, damping));
  PetscCall(PetscOptionsEnum("-pc_kkgs2_inner_solve", "How to solve with a triangle", "PCKKGS2SetInnerSolve", solves,
                             (PetscEnum)(old.method == KK_GS_EXACT), &solve, &set));
  if (set) PetscCall(PCKKGS2SetInnerSolve(pc, (PCKKGS2InnerSolve)solve));
  PetscCall(PetscOptionsInt("-pc_kkgs2_block_size", "Order of the diagonal blocks, or decide (-1) for the matrix's",
                            "PCKKGS2SetBlockSize", old.block, &number, &set));
  if (set) PetscCall(PCKKGS2SetBlockSize(pc, number));
  PetscCall(PetscOptionsBool("-pc_kkgs2_compact", "Leave out the residual between the halves", "PCKKGS2SetCompact",
                             (PetscBool)old.compact, &compact, &set));
  if (set) PetscCall(PCKKGS2SetCompact(pc, compact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKGS2ViewInner(PC pc, PetscViewer viewer)
{
  const PC_KKGS       *s           = pc->data;
  const kk_gs_options *options     = &s->options;
  const kk_real        chosen      = PCKKGSInfo(pc).damping;
  char                 damping[48] = "automatic", block[32] = "the matrix's";

  PetscFunctionBegin;
  if (options->method == KK_GS_EXACT) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "  inner solve = sptrsv\n"));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (options->inner_damping > 0)
    PetscCall(PetscSNPrintf(damping, sizeof(damping), "%g", (double)options->inner_damping));
  else if (chosen > 0) PetscCall(PetscSNPrintf(damping, sizeof(damping), "%.3g (automatic)", (double)chosen));
  if (options->block != PETSC_DECIDE) PetscCall(PetscSNPrintf(block, sizeof(block), "%" PetscInt_FMT, options->block));
  PetscCall(PetscViewerASCIIPrintf(viewer,
                                   "  inner solve = jacobi, inner sweeps = %d, inner damping = %s, block size = %s\n",
                                   options->inner_sweeps, damping, block));
  if (options->compact && !s->smoother) PetscCall(PetscViewerASCIIPrintf(viewer, "  compact form\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
