/* A program that knows nothing of petsckk. It solves twice, initializing PETSc each time, and prints all that loading a
   plugin could disturb. */
#include <dirent.h>
#include <dlfcn.h>
#include <petsc/private/matimpl.h>
#include <petscksp.h>

static int CountThreads(void)
{
  DIR *tasks = opendir("/proc/self/task");
  int  count = -2;

  while (tasks && readdir(tasks)) count++;
  if (tasks) (void)closedir(tasks);
  return count;
}

static const char *Owner(void *symbol)
{
  Dl_info info;
  return symbol && dladdr(symbol, &info) ? info.dli_fname : "nobody";
}

static PetscErrorCode Run(void)
{
  static const char *const symbols[] = {"kk_context_create", "GOMP_parallel", "dgemm_", "MPI_Init", "cudaMalloc"};
  const PetscInt           n         = 30000;
  PetscBool                keep, idle;
  PetscInt                 iterations;
  PetscReal                norm;
  Mat                      A;
  Vec                      x, b;
  KSP                      ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-idle", &idle));
  if (idle) PetscFunctionReturn(0);
  PetscCall(MatCreate(PETSC_COMM_SELF, &A));
  PetscCall(MatSetSizes(A, n, n, n, n));
  PetscCall(MatSetFromOptions(A));
  PetscCall(MatSeqAIJSetPreallocation(A, 3, NULL));
  PetscCall(MatSeqBAIJSetPreallocation(A, 1, 3, NULL));
  for (PetscInt i = 0; i < n; i++)
    for (PetscInt j = PetscMax(i - 1, 0); j < PetscMin(i + 2, n); j++)
      PetscCall(MatSetValue(A, i, j, i == j ? 3 : -1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPCreate(PETSC_COMM_SELF, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecNorm(x, NORM_2, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "%" PetscInt_FMT " iterations, norm %.17g\n", iterations, (double)norm));
  PetscCall(KSPView(ksp, PETSC_VIEWER_STDOUT_SELF));

  /* The one change that PETSc gives no sign of. */
  PetscCall(PetscOptionsHasName(NULL, NULL, "-write_through_kept_pointer", &keep));
  if (keep) {
    PetscScalar *values, *kept;
    PetscCall(MatSeqAIJGetArray(A, &values));
    kept = values;
    PetscCall(MatSeqAIJRestoreArray(A, &values));
    PetscCall(MatMult(A, x, b));
    kept[3 * 77] += (PetscReal)0.01;
    PetscCall(MatMult(A, x, b));
  }

  PetscCall(
      PetscPrintf(PETSC_COMM_SELF, "%d threads; %s multiplies\n", CountThreads(), Owner(*(void **)&A->ops->mult)));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(symbols); k++)
    PetscCall(PetscPrintf(PETSC_COMM_SELF, "%s is from %s\n", symbols[k], Owner(dlsym(RTLD_DEFAULT, symbols[k]))));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

int main(int argc, char **argv)
{
  if (MPI_Init(&argc, &argv) != MPI_SUCCESS) return 1;
  for (int round = 0; round < 2; round++) {
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(Run());
    PetscCall(PetscFinalize());
  }
  return MPI_Finalize();
}
