/* The SOR, ILU and ICC rows of reference.tsv: the same outcome, and iterations within 2% in full precision and within 5% under
   auto, or one iteration, or what rounding alone does to PETSc's own count. */
#include "matrices.h"

typedef struct {
  char name[64], method[16], type[16], iterations[16], reason[64], pc_reason[64], perturbed[64];
  int  levels;
} Row;

static PetscErrorCode CheckIterations(const Row *row, PetscInt got, double share)
{
  long low = strtol(row->iterations, NULL, 10), high = low;

  PetscFunctionBeginUser;
  for (char *next = (char *)row->perturbed; *next && *next != '-'; next += *next == ',') {
    const long count = strtol(next, &next, 10);
    low              = PetscMin(low, count);
    high             = PetscMax(high, count);
  }
  const double slack = PetscMax(1, share * (double)high);
  Expect((double)got >= (double)low - slack && (double)got <= (double)high + slack,
         "%s, %s(%d): %" PetscInt_FMT " iterations in place of %s", row->name, row->type, row->levels, got,
         row->iterations);
  PetscFunctionReturn(0);
}

/* A solver that stagnates may break down or run out of iterations, as rounding has it. */
static PetscErrorCode CheckOutcome(const Row *row, KSP ksp, PC pc, double share)
{
  KSPConvergedReason reason;
  PCFailedReason     why;
  PetscInt           iterations;

  PetscFunctionBeginUser;
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(PCGetFailedReason(pc, &why));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s %s(%d): %" PetscInt_FMT " %s, against %s %s\n", row->name, row->type,
                        row->levels, iterations, KSPConvergedReasons[reason], row->iterations, row->reason));
  Expect((reason > 0) == !strncmp(row->reason, "CONVERGED", 9) && strstr(PCFailedReasons[why], row->pc_reason) &&
             (reason == KSP_DIVERGED_PC_FAILED) == (why != PC_NOERROR),
         "%s, %s(%d): the reasons are %s and %s", row->name, row->type, row->levels, KSPConvergedReasons[reason],
         PCFailedReasons[why]);
  if (reason > 0) PetscCall(CheckIterations(row, iterations, share));
  PetscCall(TestServed(strcmp(row->type, PCSOR) ? PETSCKK_OP_FACTOR : PETSCKK_OP_SOR));
  PetscFunctionReturn(0);
}

static PetscErrorCode Run(const Row *row, Mat A, PetscBool own_name)
{
  char type[20];
  Vec  b, x;
  KSP  ksp;
  PC   pc;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, row->method));
  if (!strcmp(row->method, KSPGMRES)) PetscCall(KSPSetPCSide(ksp, PC_RIGHT));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 2000));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscSNPrintf(type, sizeof(type), "%s%s", own_name ? "kk" : "", row->type));
  PetscCall(PCSetType(pc, type));
  PetscCall(PCFactorSetLevels(pc, row->levels));
  if (!strcmp(row->reason, "ERROR_PETSC_ERR_ARG_WRONGSTATE"))
    ExpectError(KSPSolve(ksp, b, x), PETSC_ERR_ARG_WRONGSTATE);
  else if (!strcmp(row->reason, "ERROR_PETSC_ERR_ARG_INCOMP")) ExpectError(KSPSolve(ksp, b, x), PETSC_ERR_ARG_INCOMP);
  else {
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(CheckOutcome(row, ksp, pc, own_name ? 0.05 : 0.02));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

static PetscErrorCode Body(void)
{
  FILE *table;
  char  line[512];
  int   rows = 0;

  PetscFunctionBeginUser;
  PetscCall(PetscFOpen(PETSC_COMM_SELF, "reference.tsv", "r", &table));
  while (fgets(line, sizeof(line), table)) {
    Row row = {0};
    Mat A;
    if (sscanf(line, "%63s %15s %15s %15s %63s %63s %*s %*[^\t] %63s", row.name, row.method, row.type, row.iterations,
               row.reason, row.pc_reason, row.perturbed) != 7)
      continue;
    char *const     level = strchr(row.type, '(');
    const PetscBool sor   = (PetscBool)!strcmp(row.type, PCSOR);
    if (!level && !sor) continue;
    if (level) row.levels = level[1] - '0', *level = '\0';
    PetscCall(PetscOptionsSetValue(NULL, "-mat_no_inode", sor ? "true" : "false"));
    PetscCall(TestMatLoad(row.name, PETSC_TRUE, &A));
    for (int own_name = 0; own_name < (sor ? 1 : 2); own_name++) PetscCall(Run(&row, A, (PetscBool)own_name));
    PetscCall(MatDestroy(&A));
    rows++;
  }
  PetscCall(PetscFClose(PETSC_COMM_SELF, table));
  Expect(rows > 0, "reference.tsv has no rows for SOR, ILU or ICC");
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  return TestMain(argc, argv, Body);
}
