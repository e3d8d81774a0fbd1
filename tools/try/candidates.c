/* The solvers to try. A candidate is the very options that a user would paste. */
#include "try.h"
#include <ctype.h>
#include <errno.h>

enum { STOCK = 1, OURS = 2, BOTH = STOCK | OURS };
enum { CG = 1, GMRES = 2, BCGS = 4, GENERAL = GMRES | BCGS, ALL = CG | GENERAL };

/* Multigrid leads, since a good time early lets slower candidates be stopped sooner. */
static const struct {
  int         sides, methods;
  const char *options;
  const char *parallel; /* on several ranks, if the options differ */
} preconditioners[] = {
    {BOTH, CG | GMRES, "-pc_type gamg", NULL},
    {STOCK, CG, "-pc_type gamg -mg_levels_ksp_max_it 1", NULL},
    {OURS, CG | GMRES, "-pc_type gamg -mg_levels_ksp_type kksmooth", NULL},
    {PetscDefined(HAVE_HYPRE) && !PetscDefined(USE_COMPLEX) ? STOCK : 0, CG | GMRES, "-pc_type hypre", NULL},
    {STOCK, CG, "-pc_type icc", "-pc_type bjacobi -sub_pc_type icc"},
    {STOCK, GENERAL, "-pc_type ilu", "-pc_type bjacobi -sub_pc_type ilu"},
    {BOTH, GMRES, "-pc_type ilu -pc_factor_levels 1", "-pc_type asm -sub_pc_type ilu -sub_pc_factor_levels 1"},
    {OURS, CG, "-pc_type kkicc", NULL},
    {OURS, GENERAL, "-pc_type kkilu", NULL},
    {OURS, ALL, "-pc_type kkgs2", NULL},
    {OURS, CG, "-pc_type kkgs2 -pc_kkgs2_compact -pc_kkgs2_omega 1.2", NULL},
    {OURS, CG | GMRES, "-pc_type kkmcgs", NULL},
    {BOTH, ALL, "-pc_type sor", NULL},
    {STOCK, CG, "-pc_type sor -pc_sor_omega 1.2", NULL},
    {BOTH, ALL, "-pc_type jacobi", NULL},
};

static PetscErrorCode Add(bool ours, const char method[], const char preconditioner[], Trials *trials)
{
  Trial *trial = &trials->trials[trials->count++];

  PetscFunctionBeginUser;
  trial->ours = ours;
  PetscCall(PetscSNPrintf(trial->options, sizeof trial->options, "-ksp_type %s %s", method, preconditioner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CandidatesAdd(const Settings *settings, bool cg, Trials *trials)
{
  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(preconditioners); k++) {
    const char *parallel = preconditioners[k].parallel;
    const char *options  = settings->ranks > 1 && parallel ? parallel : preconditioners[k].options;
    const int   methods  = preconditioners[k].methods & (cg ? CG : GENERAL);

    for (int side = STOCK; side <= OURS; side++) {
      if (!(preconditioners[k].sides & side)) continue;
      if (methods & CG) PetscCall(Add(side == OURS, side == OURS ? "kkcg" : "cg", options, trials));
      if (methods & GMRES) PetscCall(Add(side == OURS, "gmres", options, trials));
      if (methods & BCGS) PetscCall(Add(side == OURS, "bcgs", options, trials));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ReadList(FILE *file, Trials *trials, Complaint *complaint)
{
  char line[OPTIONS_LENGTH];

  for (int number = 1; fgets(line, sizeof line, file); number++) {
    if (strlen(line) == sizeof line - 1) return Complain(complaint, "line %d: the line is too long.", number);
    size_t end = strcspn(line, "#\r\n");
    while (end && isspace((unsigned char)line[end - 1])) end--;
    line[end] = 0;

    const char *options = line + strspn(line, " \t\xEF\xBB\xBF");
    if (!*options) continue;
    if (*options != '-') return Complain(complaint, "line %d: expected options, such as -pc_type sor.", number);
    if (trials->count == MOST_TRIALS)
      return Complain(complaint, "line %d: the limit is %d candidates.", number, MOST_TRIALS);
    Trial *trial = &trials->trials[trials->count++];
    trial->ours  = strstr(options, "kk") != NULL;
    memcpy(trial->options, options, strlen(options) + 1);
  }
  return trials->count || Complain(complaint, "it lists no candidate.");
}

PetscErrorCode CandidatesRead(const Settings *settings, Trials *trials, Complaint *complaint)
{
  PetscFunctionBeginUser;
  if (settings->rank == 0) {
    FILE *file = fopen(settings->candidates, "r");
    if (file) {
      ReadList(file, trials, complaint);
      fclose(file);
    } else Complain(complaint, "%s.", strerror(errno));
  }
  PetscCall(ComplaintShare(settings->candidates, complaint));
  PetscCallMPI(MPI_Bcast(trials, sizeof *trials, MPI_BYTE, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}
