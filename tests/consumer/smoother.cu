/* A forward sweep of kkgs2 with the sptrsv inner solve gives x = (D + L)^-1 b, so trmm with that triangle must give b
   back. Without a device, both run on the host. */
#include "product.cuh"
#include <petsckk.h>

static __global__ void by_thread(product *p)
{
  multiply_by_thread(p);
}

static void launch_by_thread(product *p)
{
  by_thread<<<1, 1>>>(p);
}

/* A band matrix, which p gets as well. */
static PetscErrorCode Assemble(product *p, Mat *A)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_SELF, A));
  PetscCall(MatSetSizes(*A, ORDER, ORDER, ORDER, ORDER));
  PetscCall(MatSetType(*A, MATKKCSR));
  PetscCall(MatSeqAIJSetPreallocation(*A, 5, nullptr));
  for (PetscInt i = 0; i < ORDER; i++)
    for (PetscInt j = PetscMax(i - 2, 0); j < PetscMin(i + 3, ORDER); j++) {
      const PetscReal value = i == j ? 5 : -1 / static_cast<PetscReal>(1 + (i + 2 * j) % 3);
      p->a[i + j * ORDER]   = kk_make(value, 0);
      PetscCall(MatSetValue(*A, i, j, value, INSERT_VALUES));
    }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* p->x becomes the sweep's result for b = 1. */
static PetscErrorCode Sweep(Mat A, product *p)
{
  PC                 pc;
  Vec                b, x;
  const PetscScalar *entries;
  PetscInt64         sweeps;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(PCCreate(PETSC_COMM_SELF, &pc));
  PetscCall(PCSetOperators(pc, A, A));
  PetscCall(PCSetType(pc, PCKKGS2));
  PetscCall(PCKKGS2SetInnerSolve(pc, PC_KKGS2_INNER_SPTRSV));
  PetscCall(PCKKGS2SetDirection(pc, PETSCKK_FORWARD));
  PetscCall(PCKKGS2SetPrecision(pc, PETSCKK_PRECISION_FULL));
  PetscCall(PCApply(pc, b, x));
  PetscCall(PetscKKGetCallCount(PETSCKK_OP_GS2, &sweeps));
  PetscCheck(sweeps > 0, PETSC_COMM_SELF, PETSC_ERR_PLIB, "kkgs2 did not run");
  PetscCall(VecGetArrayRead(x, &entries));
  PetscCall(PetscMemcpy(p->x, entries, sizeof p->x));
  PetscCall(VecRestoreArrayRead(x, &entries));
  PetscCall(PCDestroy(&pc));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Undo(const char where[], void (*multiply)(product *), bool on_device, product p)
{
  PetscFunctionBeginUser;
  p.status = 1;
  if (on_device) {
    product *copy = nullptr;
    cudaMalloc(&copy, sizeof p);
    cudaMemcpy(copy, &p, sizeof p, cudaMemcpyHostToDevice);
    multiply(copy);
    cudaMemcpy(&p, copy, sizeof p, cudaMemcpyDeviceToHost);
    cudaFree(copy);
    const cudaError_t error = cudaGetLastError();
    PetscCheck(error == cudaSuccess, PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA: %s", cudaGetErrorString(error));
  } else multiply(&p);
  for (const kk_scalar entry : p.x)
    PetscCheck(!p.status && kk_abs(entry - kk_one()) < 100 * KK_EPSILON, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "trmm %s gave the status %d and the entry %g, not 1", where, p.status,
               static_cast<double>(kk_re(entry)));
  PetscCall(PetscPrintf(PETSC_COMM_SELF, "trmm %s undid the sweep.\n", where));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  product        p = {};
  Mat            A;
  PetscKKBackend backend;

  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  PetscCall(PetscKKInitializePackage());
  PetscCall(Assemble(&p, &A));
  PetscCall(Sweep(A, &p));
  PetscCall(Undo("on the host", multiply_by_thread, false, p));
  PetscCall(PetscKKGetBackend(&backend, nullptr));
  if (backend == PETSCKK_BACKEND_CUDA) {
    PetscCall(Undo("by a device thread", launch_by_thread, true, p));
    PetscCall(Undo("by a warp", launch_by_warp, true, p));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
