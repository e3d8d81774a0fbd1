/* The settings that PCKKILU and PCKKICC add to those of PETSc's factorizations. */
#include "factor.h"

static const char *const Fills[] = {"levels", "diagonal", "threshold", "PCKKFactorFill", "PC_KKFACTOR_FILL_", NULL};

PetscErrorCode PCKKFactorChange(PC pc, bool changes)
{
  PetscFunctionBegin;
  if (!changes || !pc->setupcalled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscUseTypeMethod(pc, reset);
  pc->setupcalled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorSetPrecision - Sets how the factors are stored for solves

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
- precision - the default is `PETSCKK_PRECISION_AUTO`

  Options Database Key:
. -pc_kkilu_precision auto|full|single - the storage

  Level: intermediate

  Note:
  The factorization is always computed in full precision. `PETSCKK_PRECISION_AUTO` rounds the factors to single precision
  unless a value does not fit, the rows are very short, or nothing was dropped and the factors are exact.

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorGetPrecision()`
@*/
PetscErrorCode PCKKFactorSetPrecision(PC pc, PetscKKPrecision precision)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_FALSE, &s));
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck((unsigned)precision <= PETSCKK_PRECISION_SINGLE, PetscObjectComm((PetscObject)pc),
             PETSC_ERR_ARG_OUTOFRANGE, "%d is no PetscKKPrecision", (int)precision);
  PetscCall(PCKKFactorChange(pc, s->precision != precision));
  s->precision = precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorGetPrecision - Gets how the factors are stored for solves

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. precision - the present setting

  Level: intermediate

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorSetPrecision()`
@*/
PetscErrorCode PCKKFactorGetPrecision(PC pc, PetscKKPrecision *precision)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &s));
  if (precision) *precision = s->precision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorSetSweeps - Sets the number of Jacobi sweeps that stand in for each triangular solve

  Logically Collective

  Input Parameters:
+ pc     - the preconditioner
- sweeps - 0, the default, solves exactly

  Options Database Key:
. -pc_kkilu_sweeps n - the number

  Level: intermediate

  Note:
  A sweep has no dependencies between rows, so sweeps pay where the factors have many thin levels. `PCKKICC` stays
  symmetric and positive definite.

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorGetSweeps()`
@*/
PetscErrorCode PCKKFactorSetSweeps(PC pc, PetscInt sweeps)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_FALSE, &s));
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(sweeps >= 0, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "The number of sweeps is %" PetscInt_FMT ", and must not be negative", sweeps);
  PetscCall(PCKKFactorChange(pc, s->sweeps != sweeps));
  s->sweeps = sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorGetSweeps - Gets the number of Jacobi sweeps that stand in for each triangular solve

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. sweeps - the present setting

  Level: intermediate

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorSetSweeps()`
@*/
PetscErrorCode PCKKFactorGetSweeps(PC pc, PetscInt *sweeps)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &s));
  if (sweeps) *sweeps = s->sweeps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorSetFill - Sets which entries the factors have

  Logically Collective

  Input Parameters:
+ pc   - the preconditioner
- fill - the default is `PC_KKFACTOR_FILL_LEVELS`

  Options Database Key:
. -pc_kkilu_fill levels|diagonal|threshold - the kind of fill

  Level: intermediate

  Note:
  Levels above 0 are an error with the other two kinds.

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorGetFill()`
@*/
PetscErrorCode PCKKFactorSetFill(PC pc, PCKKFactorFill fill)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_FALSE, &s));
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck((unsigned)fill <= PC_KKFACTOR_FILL_THRESHOLD, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "%d is no PCKKFactorFill", (int)fill);
  PetscCall(PCKKFactorChange(pc, s->fill != fill));
  s->fill = fill;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorGetFill - Gets which entries the factors have

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. fill - the present setting

  Level: intermediate

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorSetFill()`
@*/
PetscErrorCode PCKKFactorGetFill(PC pc, PCKKFactorFill *fill)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &s));
  if (fill) *fill = s->fill;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorSetThreshold - Sets the rules of a threshold factorization

  Logically Collective

  Input Parameters:
+ pc        - the preconditioner
. tolerance - fill below this times the 2-norm of its row of the matrix is dropped; the default is 0.001
- limit     - the most fill in a row of each factor, beside the entries of the matrix; the default is 10

  Options Database Keys:
+ -pc_kkilu_drop_tolerance t - the tolerance
- -pc_kkilu_fill_limit n     - the limit

  Level: intermediate

  Note:
  This also selects `PC_KKFACTOR_FILL_THRESHOLD`.

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorGetThreshold()`
@*/
PetscErrorCode PCKKFactorSetThreshold(PC pc, PetscReal tolerance, PetscInt limit)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_FALSE, &s));
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(tolerance >= 0 && limit >= 0, PetscObjectComm((PetscObject)pc), PETSC_ERR_ARG_OUTOFRANGE,
             "The drop tolerance is %g and the fill limit %" PetscInt_FMT "; neither may be negative",
             (double)tolerance, limit);
  PetscCall(PCKKFactorChange(pc, s->drop_tolerance != tolerance || s->fill_limit != limit));
  s->drop_tolerance = tolerance;
  s->fill_limit     = limit;
  PetscCall(PCKKFactorSetFill(pc, PC_KKFACTOR_FILL_THRESHOLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorGetThreshold - Gets the rules of a threshold factorization

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameters:
+ tolerance - the present setting, or NULL if it is not wanted
- limit     - the present setting, or NULL if it is not wanted

  Level: intermediate

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorSetThreshold()`
@*/
PetscErrorCode PCKKFactorGetThreshold(PC pc, PetscReal *tolerance, PetscInt *limit)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &s));
  if (tolerance) *tolerance = s->drop_tolerance;
  if (limit) *limit = s->fill_limit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorSetReuseFill - Sets whether a threshold factorization keeps its pattern for new values

  Logically Collective

  Input Parameters:
+ pc    - the preconditioner
- reuse - the default is `PETSC_FALSE`

  Options Database Key:
. -pc_kkilu_reuse_fill true|false - keep the pattern

  Level: intermediate

  Note:
  One host thread chooses the pattern. Once it is kept, new values cost only a factorization on the back end.

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorGetReuseFill()`
@*/
PetscErrorCode PCKKFactorSetReuseFill(PC pc, PetscBool reuse)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_FALSE, &s));
  if (!s) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PCKKFactorChange(pc, s->reuse_fill != reuse));
  s->reuse_fill = reuse;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PCKKFactorGetReuseFill - Gets whether a threshold factorization keeps its pattern for new values

  Not Collective

  Input Parameter:
. pc - the preconditioner

  Output Parameter:
. reuse - the present setting

  Level: intermediate

.seealso: `PCKKILU`, `PCKKICC`, `PCKKFactorSetReuseFill()`
@*/
PetscErrorCode PCKKFactorGetReuseFill(PC pc, PetscBool *reuse)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &s));
  if (reuse) *reuse = s->reuse_fill;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* "-pc_kkilu_levels" and the like. The text lasts until the next call. */
static const char *Option(PC pc, const char name[])
{
  static char text[64];

  (void)snprintf(text, sizeof(text), "-pc_%s_%s", ((PetscObject)pc)->type_name, name);
  return text;
}

PetscErrorCode PCKKFactorSetFromOptions(PC pc, KKOptionItems PetscOptionsObject)
{
  KKFactorSettings *current;
  PetscInt          levels;
  PetscBool         set, set_too;
  PetscEnum         choice;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &current));
  PetscCall(PCFactorGetLevels(pc, &levels));
  KKFactorSettings s = *current;
  PetscOptionsHeadBegin(PetscOptionsObject, "petsckk factorization options");
  PetscCall(PetscOptionsInt(Option(pc, "levels"), "Levels of fill", "PCFactorSetLevels", levels, &levels, &set));
  if (set) PetscCall(PCFactorSetLevels(pc, levels));
  PetscCall(PetscOptionsEnum(Option(pc, "precision"), "Storage of the factors", "PCKKFactorSetPrecision", KKPrecisions,
                             (PetscEnum)s.precision, &choice, &set));
  if (set) PetscCall(PCKKFactorSetPrecision(pc, (PetscKKPrecision)choice));
  PetscCall(PetscOptionsInt(Option(pc, "sweeps"), "Jacobi sweeps for a triangle, or 0 to solve exactly",
                            "PCKKFactorSetSweeps", s.sweeps, &s.sweeps, &set));
  if (set) PetscCall(PCKKFactorSetSweeps(pc, s.sweeps));
  PetscCall(PetscOptionsReal(Option(pc, "drop_tolerance"), "Drop fill below this times its row's norm",
                             "PCKKFactorSetThreshold", s.drop_tolerance, &s.drop_tolerance, &set));
  PetscCall(PetscOptionsInt(Option(pc, "fill_limit"), "The most fill in a row of each factor", "PCKKFactorSetThreshold",
                            s.fill_limit, &s.fill_limit, &set_too));
  if (set || set_too) PetscCall(PCKKFactorSetThreshold(pc, s.drop_tolerance, s.fill_limit));
  PetscCall(PetscOptionsEnum(Option(pc, "fill"), "Which entries the factors have", "PCKKFactorSetFill", Fills,
                             (PetscEnum)current->fill, &choice, &set));
  if (set) PetscCall(PCKKFactorSetFill(pc, (PCKKFactorFill)choice));
  PetscCall(PetscOptionsBool(Option(pc, "reuse_fill"), "Keep a threshold pattern for new values",
                             "PCKKFactorSetReuseFill", s.reuse_fill, &s.reuse_fill, &set));
  if (set) PetscCall(PCKKFactorSetReuseFill(pc, s.reuse_fill));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCKKFactorViewSettings(PC pc, PetscViewer viewer)
{
  KKFactorSettings *s;

  PetscFunctionBegin;
  PetscCall(PCKKFactorGetSettings(pc, PETSC_TRUE, &s));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  precision %s, fill by %s\n", KKPrecisions[s->precision], Fills[s->fill]));
  if (s->fill == PC_KKFACTOR_FILL_THRESHOLD)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  drop tolerance %g, fill limit %" PetscInt_FMT ", pattern %s for new values\n",
                               (double)s->drop_tolerance, s->fill_limit, s->reuse_fill ? "kept" : "chosen again"));
  if (s->sweeps)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  triangular solves by %" PetscInt_FMT " Jacobi sweeps\n", s->sweeps));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "  exact triangular solves\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}
