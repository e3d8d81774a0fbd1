/* Loading the plugin, which only registers names, and the switch, which puts our kernels behind PETSc's. */
#include "plugin.h"

static PetscBool Initialized;

static PetscErrorCode PetscKKFinalizePackage(void)
{
  PetscFunctionBegin;
  Initialized = PETSC_FALSE;
  PetscCall(KKReportFinalize());
  PetscCall(KKVecArraysFinalize());
  PetscCall(KKSettingsFinalize());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PetscKKInitializePackage - Registers petsckk's types and reads its options

  Collective on `PETSC_COMM_WORLD`

  Options Database Keys:
+ -kk_enable              - turn the kernels on, as `PetscKKSetEnabled()` does
. -kk_view                - print in `PetscFinalize()` what ran where
. -kk_check               - compare each result with PETSc's own, and stop at a difference
. -kk_pack_after n        - pack a matrix after `n` products, and not when that will pay
. -kk_thread_threshold n  - run jobs of fewer than `n` entries on one thread
- -kk_isa (baseline|avx2|avx512) - the instruction set of the CPU kernels

  Level: beginner

  Note:
  A program that links petsckk calls this after `PetscInitialize()`. `-dll_append libpetsckk.so` calls it for one that
  does not. Further calls do nothing.

.seealso: `PetscKKSetEnabled()`, `PetscKKGetBackend()`, `MATKKCSR`
@*/
PetscErrorCode PetscKKInitializePackage(void)
{
  PetscBool enable;

  PetscFunctionBegin;
  if (Initialized) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKSettingsInitialize(&enable));
  Initialized = PETSC_TRUE;
  PetscCall(KKRegisterMat());
  PetscCall(KKRegisterGS2());
  PetscCall(KKRegisterMCGS());
  PetscCall(KKRegisterFactor());
  PetscCall(KKRegisterCG());
  PetscCall(PetscRegisterFinalize(PetscKKFinalizePackage));
  PetscCall(PetscKKSetEnabled(enable));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PetscKKSetEnabled - Turns petsckk's kernels on or off for the objects that are made from now on

  Logically Collective on `PETSC_COMM_WORLD`

  Input Parameter:
. enabled - `PETSC_TRUE` to turn them on

  Options Database Key:
. -kk_enable - turn them on when the plugin is loaded

  Level: beginner

  Notes:
  While they are on, every new AIJ matrix is a `MATKKCSR` matrix, and `PCSOR`, `PCILU` and `PCICC` use our kernels. On
  the CUDA back end, those kernels run on the device, and vectors that come from an AIJ matrix, from
  `VecSetFromOptions()` or from a `DM` that has read its options are CUDA vectors.

  Giving a matrix the type `MATKKCSR` also turns them on. Matrices that exist keep the kernels that they have.

.seealso: `PetscKKGetEnabled()`, `MATKKCSR`, `MatIsKKCSR()`
@*/
PetscErrorCode PetscKKSetEnabled(PetscBool enabled)
{
  const PetscBool on = enabled ? PETSC_TRUE : PETSC_FALSE;
  PetscBool       cuda;

  PetscFunctionBegin;
  PetscCall(PetscKKInitializePackage());
  if (on == KKOptions.enabled) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KKBackendIsCUDA(&cuda));
  KKOptions.enabled = on;
  PetscCall(KKEnableMat(on));
  PetscCall(KKEnableMultigrid(on));
  PetscCall(KKEnableSOR(on));
  PetscCall(KKEnableVec(on));
  if (cuda) PetscCall(KKDefaultVecsOnDevice(on));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  PetscKKGetEnabled - Says whether new objects get petsckk's kernels

  Not Collective

  Output Parameter:
. enabled - `PETSC_TRUE` if they do

  Level: beginner

.seealso: `PetscKKSetEnabled()`
@*/
PetscErrorCode PetscKKGetEnabled(PetscBool *enabled)
{
  PetscFunctionBegin;
  PetscCheck(enabled, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "enabled is NULL");
  *enabled = KKOptions.enabled;
  PetscFunctionReturn(PETSC_SUCCESS);
}
