/* How many threads a rank may run without taking cores from the other ranks of its node. */
#include "plugin.h"
#include <sched.h>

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

PetscErrorCode KKCountThreads(PetscInt *threads)
{
  char        root[PETSC_MAX_PATH_LEN / 4] = "";
  const char *stated                       = getenv("OMP_NUM_THREADS");
  kk_context *ctx;
  PetscMPIInt ranks;
  double      share;

  PetscFunctionBegin;
  PetscCall(CoreShare(&ranks, &share));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-kk_cgroup_root", root, sizeof(root), NULL));
  const double quota = kk_read_cpu_quota(root);
  *threads           = 1;
  if (kk_context_create(KK_BACKEND_OPENMP, 0, &ctx) != KK_SUCCESS) PetscFunctionReturn(PETSC_SUCCESS);
  kk_context_set_thread_threshold(ctx, 0);
  *threads = kk_context_threads(ctx);
  kk_context_destroy(ctx);
  if (!stated || !*stated) *threads = (PetscInt)fmax(1, fmin((double)*threads * share, quota / ranks) + 1e-6);
  PetscFunctionReturn(PETSC_SUCCESS);
}
