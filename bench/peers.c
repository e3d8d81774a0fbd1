/* The current operator on the device, for cuSPARSE. */
#include "peers.h"

#if KK_CUDA
static PetscErrorCode Upload(const void *host, PetscInt count, size_t size, void *pointer)
{
  PetscFunctionBeginUser;
  BenchCallVendor(cudaMalloc((void **)pointer, (size_t)count * size));
  BenchCallVendor(cudaMemcpy(*(void **)pointer, host, (size_t)count * size, cudaMemcpyHostToDevice));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchCUSPARSERenew(BenchCUSPARSE *peer)
{
  const kk_csr *d = &peer->csr;

  PetscFunctionBeginUser;
  if (peer->A) BenchCallVendor(cusparseDestroySpMat(peer->A));
  BenchCallVendor(cusparseCreateCsr(&peer->A, d->rows, d->cols, d->nnz, (void *)d->row_start, (void *)d->col,
                                    (void *)d->val, BENCH_CUDA_INDEX, BENCH_CUDA_INDEX, CUSPARSE_INDEX_BASE_ZERO,
                                    BENCH_CUDA_SCALAR));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchCUSPARSECreate(const BenchCase *c, BenchCUSPARSE *peer)
{
  const kk_csr      *a = &bench.csr;
  kk_csr            *d = &peer->csr;
  const PetscScalar *x;

  PetscFunctionBeginUser;
  *d = *a;
  PetscCall(Upload(a->row_start, a->rows + 1, sizeof(kk_int), (void *)&d->row_start));
  PetscCall(Upload(a->col, a->nnz, sizeof(kk_int), (void *)&d->col));
  PetscCall(Upload(a->val, a->nnz, sizeof(kk_scalar), (void *)&d->val));
  PetscCall(VecGetArrayRead(c->x, &x));
  PetscCall(Upload(x, a->rows, sizeof *x, (void *)&peer->x_array));
  PetscCall(Upload(x, a->rows, sizeof *x, (void *)&peer->y_array));
  PetscCall(VecRestoreArrayRead(c->x, &x));
  BenchCallVendor(cusparseCreate(&peer->handle));
  peer->A = NULL;
  PetscCall(BenchCUSPARSERenew(peer));
  BenchCallVendor(cusparseCreateDnVec(&peer->x, d->cols, peer->x_array, BENCH_CUDA_SCALAR));
  BenchCallVendor(cusparseCreateDnVec(&peer->y, d->rows, peer->y_array, BENCH_CUDA_SCALAR));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchCUSPARSEGetResult(const BenchCUSPARSE *peer, BenchCase *c)
{
  PetscScalar *y;

  PetscFunctionBeginUser;
  PetscCall(VecGetArrayWrite(c->y, &y));
  BenchCallVendor(cudaMemcpy(y, peer->y_array, (size_t)peer->csr.rows * sizeof *y, cudaMemcpyDeviceToHost));
  PetscCall(VecRestoreArrayWrite(c->y, &y));
  PetscFunctionReturn(0);
}

PetscErrorCode BenchCUSPARSEDestroy(BenchCUSPARSE *peer)
{
  const void *arrays[] = {peer->csr.row_start, peer->csr.col, peer->csr.val, peer->x_array, peer->y_array};

  PetscFunctionBeginUser;
  BenchCallVendor(cusparseDestroyDnVec(peer->x));
  BenchCallVendor(cusparseDestroyDnVec(peer->y));
  BenchCallVendor(cusparseDestroySpMat(peer->A));
  BenchCallVendor(cusparseDestroy(peer->handle));
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) BenchCallVendor(cudaFree((void *)arrays[k]));
  PetscFunctionReturn(0);
}
#endif
