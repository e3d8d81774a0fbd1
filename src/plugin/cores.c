/* How many threads a rank may run without taking cores from the other ranks of its node. */
#include "plugin.h"
#include <sched.h>

/* The cores' worth of time that one cgroup folder allows, from version 2's file or version 1's pair. */
static double FolderQuota(const char folder[])
{
  static const char *const files[] = {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"};
  double                   numbers[2];
  int                      count = 0;

  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(files); k++) {
    char path[2 * PETSC_MAX_PATH_LEN], word[32];
    (void)snprintf(path, sizeof(path), "%s/%s", folder, files[k]);
    FILE *file = fopen(path, "r");
    if (!file) continue;
    while (count < 2 && fscanf(file, "%31s", word) == 1) numbers[count++] = strtod(word, NULL);
    (void)fclose(file);
  }
  return count == 2 && numbers[0] > 0 && numbers[1] > 0 ? numbers[0] / numbers[1] : INFINITY;
}

/* The tightest quota of this process's cgroups and their ancestors, under a root that holds proc/ and sys/. */
static double CgroupQuota(const char root[])
{
  char   line[PETSC_MAX_PATH_LEN / 2], folder[PETSC_MAX_PATH_LEN + 32];
  double least = INFINITY;

  (void)snprintf(folder, sizeof(folder), "%s/proc/self/cgroup", root);
  FILE *file = fopen(folder, "r");
  if (!file) return least;
  while (fgets(line, sizeof(line), file)) {
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(++controllers, ':') : NULL;
    if (!path) continue;
    *path++                   = '\0';
    path[strcspn(path, "\n")] = '\0';
    if (*controllers && !strstr(controllers, "cpu")) continue;
    for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
      *end = '\0';
      (void)snprintf(folder, sizeof(folder), "%s/sys/fs/cgroup/%s%s", root, controllers, path);
      least = fmin(least, FolderQuota(folder));
    }
  }
  (void)fclose(file);
  return least;
}

/* The ranks on this node, and the mean share that this one has of each core that it may run on. */
static PetscErrorCode CoreShare(PetscMPIInt *ranks, double *share)
{
  int       mine[CPU_SETSIZE], users[CPU_SETSIZE], cores = 0;
  cpu_set_t mask;
  MPI_Comm  node;

  PetscFunctionBegin;
  *share = 1;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, ranks));
  if (*ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  const int unknown = sched_getaffinity(0, sizeof(mask), &mask);
  for (int c = 0; c < CPU_SETSIZE; c++) cores += mine[c] = unknown || CPU_ISSET(c, &mask);
  PetscCallMPI(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, ranks));
  PetscCallMPI(MPI_Allreduce(mine, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node));
  PetscCallMPI(MPI_Comm_free(&node));
  *share = 0;
  for (int c = 0; c < CPU_SETSIZE; c++)
    if (mine[c]) *share += 1.0 / users[c] / cores;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KKCountThreads(PetscInt *threads, PetscInt *most)
{
  char        root[PETSC_MAX_PATH_LEN / 4] = "";
  const char *stated                       = getenv("OMP_NUM_THREADS");
  kk_context *ctx;
  PetscMPIInt ranks;
  double      share;

  PetscFunctionBegin;
  PetscCall(CoreShare(&ranks, &share));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-kk_cgroup_root", root, sizeof(root), NULL));
  const double quota = CgroupQuota(root);
  *most              = (PetscInt)fmax(1, fmin(quota, KK_MOST_THREADS));
  *threads           = 1;
  if (kk_context_create(KK_BACKEND_OPENMP, 0, &ctx) != KK_SUCCESS) PetscFunctionReturn(PETSC_SUCCESS);
  kk_context_set_thread_threshold(ctx, 0);
  *threads = kk_context_threads(ctx);
  kk_context_destroy(ctx);
  if (!stated || !*stated) *threads = (PetscInt)fmax(1, fmin((double)*threads * share, quota / ranks) + 1e-6);
  PetscFunctionReturn(PETSC_SUCCESS);
}
