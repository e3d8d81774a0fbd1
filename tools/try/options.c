/* The options that a trial runs with, and the same as a line to paste: the command line's, over them the candidate's,
   and what makes it stop on the true residual. */
#include "try.h"
#include <ctype.h>
#include <dlfcn.h>

/* Appends a word and a space, quoted for a shell. A word that does not fit is left out. */
static void AppendWord(const char before[], const char word[], char text[], size_t size)
{
  const char *quote = "";
  size_t      used  = strlen(text);

  if (used + strlen(before) + 4 * strlen(word) + 4 > size) return;
  for (const char *c = word; *c; c++)
    if (!isalnum((unsigned char)*c) && !strchr("/._+-:,", *c)) quote = "'";
  used += (size_t)snprintf(text + used, size - used, "%s%s", before, quote);
  for (const char *c = word; *c; c++)
    used += (size_t)snprintf(text + used, size - used, "%s%c", *c == '\'' ? "'\\'" : "", *c);
  snprintf(text + used, size - used, "%s ", quote);
}

static void AppendOption(const char name[], const char value[], Settings *settings)
{
  AppendWord("-", name, settings->common, sizeof settings->common);
  if (value) AppendWord("", value, settings->common, sizeof settings->common);
}

/* Of those that were used already, two say where petsckk runs. */
PetscErrorCode OptionsKeepCommon(Settings *settings)
{
  const char *const places[] = {"-kk_backend", "-kk_threads"}, *value;
  PetscInt          count;
  PetscBool         given;
  char            **names, **values;

  PetscFunctionBeginUser;
  for (int k = 0; k < 2; k++) {
    PetscCall(PetscOptionsFindPair(NULL, NULL, places[k], &value, &given));
    if (given) AppendOption(places[k] + 1, value, settings);
  }
  PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
  for (PetscInt k = 0; k < count; k++) AppendOption(names[k], values[k], settings);
  PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ChoosesNorm(const char options[])
{
  return strstr(options, "-ksp_norm_type") || strstr(options, "-ksp_pc_side");
}

static const char *NormOption(const Settings *settings, const Trial *trial)
{
  const bool chosen = ChoosesNorm(settings->common) || ChoosesNorm(trial->options);
  return chosen || strstr(trial->options, "-ksp_type preonly") ? "" : " -ksp_norm_type unpreconditioned";
}

PetscErrorCode OptionsPush(const Settings *settings, const Trial *trial, PetscOptions *options)
{
  char *users;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetAll(NULL, &users));
  PetscCall(PetscOptionsCreate(options));
  PetscCall(PetscOptionsInsertString(*options, users));
  PetscCall(PetscOptionsInsertString(*options, trial->options));
  PetscCall(PetscOptionsInsertString(*options, NormOption(settings, trial)));
  PetscCall(PetscOptionsPush(*options));
  PetscCall(PetscFree(users));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells the command line's options which of them were used, so that PETSc warns at exit of the others alone. */
static PetscErrorCode MarkUsed(PetscOptions options)
{
  PetscInt count;
  char   **names;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsLeftGet(NULL, &count, &names, NULL));
  for (PetscInt k = 0; k < count; k++) {
    char      name[OPTIONS_LENGTH];
    PetscBool used;
    PetscCall(PetscOptionsUsed(options, names[k], &used));
    PetscCall(PetscSNPrintf(name, sizeof name, "-%s", names[k]));
    if (used) PetscCall(PetscOptionsHasName(NULL, NULL, name, &used));
  }
  PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The table must not credit a time to an option that nothing read. The switch has acted by choosing the side. */
static PetscErrorCode NameUnused(PetscOptions options, Trial *trial)
{
  PetscOptions own;
  PetscInt     count;
  char       **names, **values;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&own));
  PetscCall(PetscOptionsInsertString(own, trial->options));
  PetscCall(PetscOptionsLeftGet(own, &count, &names, &values));
  for (PetscInt k = 0; k < count; k++) {
    const size_t length = strlen(trial->cause);
    PetscBool    used;
    PetscCall(PetscOptionsUsed(options, names[k], &used));
    if (used || !strcmp(names[k], "kk_enable") || (values[k] && !strcmp(values[k], MATKKCSR))) continue;
    snprintf(trial->cause + length, sizeof trial->cause - length, "%s -%s", length ? "" : "nothing read", names[k]);
  }
  PetscCall(PetscOptionsLeftRestore(own, &count, &names, &values));
  PetscCall(PetscOptionsDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OptionsPop(const Settings *settings, Trial *trial, PetscOptions *options)
{
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsPop());
  PetscCall(MarkUsed(*options));
  if (settings->candidates[0] && trial->outcome == CONVERGED) PetscCall(NameUnused(*options, trial));
  PetscCall(PetscOptionsDestroy(options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The option that loads this program's own copy of the library. A static build has none. */
static void PrintLoadOption(void)
{
  char    path[PATH_MAX], option[5 * PATH_MAX] = "";
  Dl_info library;
  void   *entry = dlsym(RTLD_DEFAULT, "PetscDLLibraryRegister_petsckk");

  if (entry && dladdr(entry, &library) && realpath(library.dli_fname, path))
    AppendWord("-dll_append ", path, option, sizeof option);
  fputs(option, stdout);
}

void OptionsPrint(const Settings *settings, const Trial *trial)
{
  printf("  ");
  if (trial->ours) PrintLoadOption();
  if (settings->backend == PETSCKK_BACKEND_CUDA)
    printf("-mat_type %s ", trial->ours ? "kkcsr" : "aijcusparse -vec_type cuda");
  else if (trial->ours && !strstr(trial->options, "-kk_enable")) printf("-kk_enable ");
  printf("%s%s%s", settings->common, trial->options, NormOption(settings, trial));
  if (!strstr(trial->options, "-ksp_rtol")) printf(" -ksp_rtol %.3g", (double)settings->tolerance);
  printf("\n");
}
