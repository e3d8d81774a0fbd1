/* The current operator in the forms that the vendor libraries take. Use these on the side BENCH_ARRAYS. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include "bench.h"

#define BenchCallVendor(call)                                                                                          \
  do {                                                                                                                 \
    const int status_ = (int)(call);                                                                                   \
    PetscCheck(!status_, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s gave status %d", #call, status_);                         \
  } while (0)

#if BENCH_MKL
  #include <mkl_spblas.h>

/* A handle on the operator's host arrays, for mkl_sparse_destroy(). */
static inline PetscErrorCode BenchMKLCreate(sparse_matrix_t *A)
{
  const kk_csr *a = &bench.csr;

  PetscFunctionBeginUser;
  BenchCallVendor(mkl_sparse_d_create_csr(A, SPARSE_INDEX_BASE_ZERO, a->rows, a->cols, (MKL_INT *)a->row_start,
                                          (MKL_INT *)a->row_start + 1, (MKL_INT *)a->col, (double *)a->val));
  PetscFunctionReturn(0);
}
#endif

#if KK_CUDA
  #include <cuda_runtime_api.h>
  #include <cusparse.h>

  #define BENCH_CUDA_SCALAR (KK_COMPLEX ? (KK_SINGLE ? CUDA_C_32F : CUDA_C_64F) : (KK_SINGLE ? CUDA_R_32F : CUDA_R_64F))
  #define BENCH_CUDA_INDEX  (KK_INDEX64 ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I)

/* Owned device copies of the operator and of c->x, a vector y, and cuSPARSE's descriptors of the three. */
typedef struct {
  cusparseHandle_t     handle;
  kk_csr               csr;
  kk_scalar           *x_array, *y_array;
  cusparseSpMatDescr_t A;
  cusparseDnVecDescr_t x, y;
} BenchCUSPARSE;

PetscErrorCode BenchCUSPARSECreate(const BenchCase *c, BenchCUSPARSE *peer);
/* A new descriptor A, with none of the attributes or preprocessing of the old one. */
PetscErrorCode BenchCUSPARSERenew(BenchCUSPARSE *peer);
/* Copies the peer's y to c->y, where BenchCheck() can see it. */
PetscErrorCode BenchCUSPARSEGetResult(const BenchCUSPARSE *peer, BenchCase *c);
PetscErrorCode BenchCUSPARSEDestroy(BenchCUSPARSE *peer);
#endif

#endif
