/* A solver that has been used, has failed, and has been given other options and matrices acts as a new one does.
   -info :sys prints the steps. */
// test: 1 -kk_pack_after 0 -kk_thread_threshold 0 -kk_threads 2
// test: 3 -kk_threads 1 -seed 100
#include "harness.h"

enum { LENGTH = 512, COLUMNS = 2 };

typedef struct {
  unsigned  seed; /* the same on all ranks */
  Mat       A;
  KSP       ksp;
  PetscInt  rows;
  PetscBool broken;          /* A's last row is zero */
  int       family;          /* of the preconditioner */
  char      options[LENGTH]; /* all that the solver has been told and still goes by */
} Life;

/* Each line of a family is a choice among the words between its bars. Every option is always given, since an old solver
   keeps those that are not. */
static const char *const Families[][8] = {
    {"-pc_type kkgs2 -pc_kkgs2_direction symmetric|-pc_type kkgs2 -pc_kkgs2_direction forward",
     "-pc_kkgs2_outer_sweeps 1|-pc_kkgs2_outer_sweeps 2", "-pc_kkgs2_omega 1|-pc_kkgs2_omega 1.2",
     "-pc_kkgs2_inner_sweeps 0|-pc_kkgs2_inner_sweeps 2", "-pc_kkgs2_compact 0|-pc_kkgs2_compact 1",
     "-pc_kkgs2_precision full|-pc_kkgs2_precision single",
     "-pc_kkgs2_inner_solve sptrsv -pc_kkgs2_l1 0|-pc_kkgs2_inner_solve jacobi -pc_kkgs2_l1 0"},
    {"-pc_type kkmcgs -pc_kkmcgs_l1 0", "-pc_kkmcgs_direction symmetric|-pc_kkmcgs_direction backward",
     "-pc_kkmcgs_outer_sweeps 1|-pc_kkmcgs_outer_sweeps 2", "-pc_kkmcgs_omega 1|-pc_kkmcgs_omega 0.8"},
    {"-pc_type kkilu", "-pc_kkilu_sweeps 0|-pc_kkilu_sweeps 2", "-pc_kkilu_precision full|-pc_kkilu_precision single",
     "-pc_kkilu_levels 0 -pc_kkilu_fill levels|-pc_kkilu_levels 1 -pc_kkilu_fill levels|"
     "-pc_kkilu_levels 0 -pc_kkilu_fill diagonal|-pc_kkilu_levels 0 -pc_kkilu_fill threshold"},
    {"-pc_type kkicc -pc_factor_shift_type none", "-pc_kkicc_levels 0|-pc_kkicc_levels 2"}};
enum { FAMILIES = PETSC_STATIC_ARRAY_LENGTH(Families), SMOOTHERS = 2 };

static PetscErrorCode Append(const char choices[], Life *l)
{
  const size_t used  = strlen(l->options);
  int          count = 1;

  for (const char *c = choices; *c; c++) count += *c == '|';
  for (int skip = TestDraw(&l->seed, count); skip; skip--) choices = strchr(choices, '|') + 1;
  return PetscSNPrintf(l->options + used, LENGTH - used, " %.*s", (int)strcspn(choices, "|"), choices);
}

static PetscErrorCode NewOptions(Life *l)
{
  PetscFunctionBeginUser;
  if (!TestDraw(&l->seed, 3)) l->family = TestDraw(&l->seed, FAMILIES);
  PetscCall(PetscStrncpy(l->options, " -ksp_max_it 2", LENGTH));
  PetscCall(Append(l->family < SMOOTHERS ? "-ksp_type preonly|-ksp_type gmres|-ksp_type kkcg|-ksp_type kksmooth"
                                         : "-ksp_type preonly|-ksp_type gmres|-ksp_type kkcg",
                   l));
  for (const char *const *line = Families[l->family]; *line; line++) PetscCall(Append(*line, l));
  PetscCall(l->ksp ? TestKSPSetOptions(l->ksp, l->options) : TestKSPCreate(l->A, l->options, &l->ksp));
  PetscFunctionReturn(0);
}

/* Two rows leave one of three ranks empty. */
static PetscErrorCode NewMatrix(Life *l)
{
  const PetscInt rows = TestDraw(&l->seed, 4) ? 90 : 2;

  PetscFunctionBeginUser;
  PetscCall(MatDestroy(&l->A));
  PetscCall(TestMatRandom(PETSC_COMM_WORLD, rows, rows, 5, 20, PETSC_TRUE, l->seed % 900, PETSC_TRUE, &l->A));
  PetscCall(MatSetOption(l->A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  if (l->ksp && rows != l->rows) PetscCall(KSPReset(l->ksp));
  if (l->ksp) PetscCall(KSPSetOperators(l->ksp, l->A, l->A));
  l->rows   = rows;
  l->broken = PETSC_FALSE;
  PetscFunctionReturn(0);
}

static PetscErrorCode NewValues(Life *l)
{
  l->broken = PETSC_FALSE;
  return MatShift(l->A, 5);
}

static PetscErrorCode NewEntry(Life *l)
{
  const PetscInt i = TestDraw(&l->seed, l->rows - 1), j = TestDraw(&l->seed, l->rows - 1);

  PetscFunctionBeginUser;
  PetscCall(MatSetValue(l->A, i, j, (PetscReal)0.25, ADD_VALUES));
  PetscCall(TestAssemble(l->A));
  PetscFunctionReturn(0);
}

static PetscErrorCode Break(Life *l)
{
  const PetscInt last = l->rows - 1;

  l->broken = PETSC_TRUE;
  return MatZeroRowsColumns(l->A, 1, &last, 0, NULL, NULL);
}

typedef enum { SOLVE, TRANSPOSED, APPLY, APPLY_BLOCK, SOLVE_BLOCK, USES } Use;

static PetscErrorCode UseBlock(KSP ksp, PC pc, Use use, Vec b, Vec x)
{
  Mat B, X;

  PetscFunctionBeginUser;
  PetscCall(TestBlockCreate(b, COLUMNS, &B));
  PetscCall(TestBlockCreate(b, COLUMNS, &X));
  PetscCall(use == SOLVE_BLOCK ? KSPMatSolve(ksp, B, X) : PCMatApply(pc, B, X));
  PetscCall(MatGetColumnVector(X, x, COLUMNS - 1));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&X));
  PetscFunctionReturn(0);
}

/* A failure shows as a result that is not finite, or as a reason that all ranks have. */
static PetscErrorCode Run(KSP ksp, Use use, Vec b, Vec x, PetscBool *failed)
{
  KSPConvergedReason reason = KSP_CONVERGED_ITS;
  PetscReal          size;
  PC                 pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  if (use == APPLY) PetscCall(PCApply(pc, b, x));
  else if (use >= APPLY_BLOCK) PetscCall(UseBlock(ksp, pc, use, b, x));
  else PetscCall((use == SOLVE ? KSPSolve : KSPSolveTranspose)(ksp, b, x));
  if (use != APPLY && use != APPLY_BLOCK) PetscCall(KSPGetConvergedReason(ksp, &reason));
  int range[2] = {reason, -reason};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, range, 2, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  Expect(range[0] == -range[1], "the ranks have the reasons %d and %d", range[0], -range[1]);
  PetscCall(VecNorm(x, NORM_1, &size));
  *failed = (PetscBool)(reason == KSP_DIVERGED_PC_FAILED || PetscIsInfOrNanReal(size));
  PetscFunctionReturn(0);
}

static PetscErrorCode Compare(Life *l)
{
  /* Before 3.26, KSPPREONLY raises an error when a block solve fails. */
  const Use use = (Use)TestDraw(&l->seed, l->broken && PETSC_VERSION_LT(3, 26, 0) ? SOLVE_BLOCK : USES);
  PetscBool failed[2];
  KSP       fresh;
  Vec       b, x[2];

  PetscFunctionBeginUser;
  PetscCall(PetscInfo(NULL, "use %d\n", (int)use));
  PetscCall(MatCreateVecs(l->A, &x[0], &b));
  PetscCall(VecDuplicate(b, &x[1]));
  PetscCall(TestVecRandom(b, 1));
  PetscCall(TestKSPCreate(l->A, l->options, &fresh));
  for (int k = 0; k < 2; k++) PetscCall(Run(k ? fresh : l->ksp, use, b, x[k], &failed[k]));
  Expect(failed[0] == l->broken && failed[1] == l->broken, "use %d: the old solver failed %d, the new one %d, not %d",
         (int)use, (int)failed[0], (int)failed[1], (int)l->broken);
  if (!l->broken) PetscCall(TestVecClose("the old solver", x[0], x[1], 1000 * PETSC_MACHINE_EPSILON));
  PetscCall(KSPDestroy(&fresh));
  PetscCall(PetscOptionsClear(NULL)); /* 3.18 has room for 512 */
  PetscCall(VecDestroy(&b));
  for (int k = 0; k < 2; k++) PetscCall(VecDestroy(&x[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  PetscErrorCode (*const changes[])(Life *) = {NewOptions, NewOptions, NewMatrix, NewValues, NewEntry, Break};
  PetscInt seed = 0, lives = 12;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &seed, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-lives", &lives, NULL));
  for (PetscInt life = seed; life < seed + lives; life++) {
    Life l = {.seed = (unsigned)life * 2654435761U, .family = (int)(life % FAMILIES)};

    PetscCall(NewMatrix(&l));
    PetscCall(NewOptions(&l));
    for (int step = 0; step < 25; step++) {
      const int change = TestDraw(&l.seed, PETSC_STATIC_ARRAY_LENGTH(changes));
      PetscCall(changes[change](&l));
      PetscCall(PetscInfo(NULL, "-seed %" PetscInt_FMT ", change %d:%s\n", life, change, l.options));
      PetscCall(Compare(&l));
    }
    PetscCall(KSPDestroy(&l.ksp));
    PetscCall(MatDestroy(&l.A));
  }
  PetscCall(TestServed(PETSCKK_OP_GS2));
  PetscCall(TestServed(PETSCKK_OP_SOLVE));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
