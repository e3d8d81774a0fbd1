/* sptrsv and trsv on the device against cuSPARSE's SpSV, on matrices with thin and with wide levels, and with long rows. */
#include "ordered_large.h"
#include <cusparse.h>
#include <kk/triangular.h>

#define SCALAR               (KK_COMPLEX ? (KK_SINGLE ? CUDA_C_32F : CUDA_C_64F) : (KK_SINGLE ? CUDA_R_32F : CUDA_R_64F))
#define INDEX                (KK_INDEX64 ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I)
#define CHECK_CUSPARSE(call) CHECK((call) == CUSPARSE_STATUS_SUCCESS, "%s failed", #call)

static cusparseHandle_t handle;

static void solve_with_cusparse(kk_context *ctx, const kk_csr *a, kk_uplo uplo, kk_diag diag, kk_op op, kk_scalar *b,
                                kk_scalar *x)
{
  const cusparseOperation_t operation = op == KK_NO_TRANSPOSE               ? CUSPARSE_OPERATION_NON_TRANSPOSE
                                        : op == KK_TRANSPOSE || !KK_COMPLEX ? CUSPARSE_OPERATION_TRANSPOSE
                                                                            : CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
  const cusparseSpSVAlg_t   method    = CUSPARSE_SPSV_ALG_DEFAULT;
  const kk_scalar           one       = kk_one();
  cusparseFillMode_t        fill      = uplo == KK_LOWER ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
  cusparseDiagType_t        unit      = diag == KK_UNIT ? CUSPARSE_DIAG_TYPE_UNIT : CUSPARSE_DIAG_TYPE_NON_UNIT;
  cusparseSpMatDescr_t      matrix;
  cusparseDnVecDescr_t      in, out;
  cusparseSpSVDescr_t       analysis;
  size_t                    bytes  = 0;
  void                     *buffer = NULL;
  CHECK_CUSPARSE(cusparseCreateCsr(&matrix, a->rows, a->cols, a->nnz, (void *)a->row_start, (void *)a->col,
                                   (void *)a->val, INDEX, INDEX, CUSPARSE_INDEX_BASE_ZERO, SCALAR));
  CHECK_CUSPARSE(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_FILL_MODE, &fill, sizeof(fill)));
  CHECK_CUSPARSE(cusparseSpMatSetAttribute(matrix, CUSPARSE_SPMAT_DIAG_TYPE, &unit, sizeof(unit)));
  CHECK_CUSPARSE(cusparseCreateDnVec(&in, a->rows, b, SCALAR));
  CHECK_CUSPARSE(cusparseCreateDnVec(&out, a->rows, x, SCALAR));
  CHECK_CUSPARSE(cusparseSpSV_createDescr(&analysis));
  CHECK_CUSPARSE(cusparseSpSV_bufferSize(handle, operation, &one, matrix, in, out, SCALAR, method, analysis, &bytes));
  CHECK_OK(kk_alloc(ctx, (int64_t)bytes, 1, &buffer));
  CHECK_CUSPARSE(cusparseSpSV_analysis(handle, operation, &one, matrix, in, out, SCALAR, method, analysis, buffer));
  CHECK_CUSPARSE(cusparseSpSV_solve(handle, operation, &one, matrix, in, out, SCALAR, method, analysis));
  CHECK_OK(kk_context_synchronize(ctx));
  CHECK_CUSPARSE(cusparseSpSV_destroyDescr(analysis));
  CHECK_CUSPARSE(cusparseDestroyDnVec(in));
  CHECK_CUSPARSE(cusparseDestroyDnVec(out));
  CHECK_CUSPARSE(cusparseDestroySpMat(matrix));
  kk_free(ctx, buffer);
}

static void compare(kk_context *ctx, scatter s)
{
  kk_csr     host = scatter_matrix(s), a = test_upload_csr(ctx, &host);
  kk_scalar *host_b = test_random_vector(a.rows), *b = test_upload(ctx, host_b, a.rows, sizeof(*b));
  kk_scalar *x = upload_nans(ctx, a.rows);
  for (int op = KK_NO_TRANSPOSE; op <= KK_CONJUGATE_TRANSPOSE; op++) {
    const kk_uplo uplo   = (kk_uplo)test_random_below(2);
    const kk_diag diag   = (kk_diag)test_random_below(2);
    kk_sptrsv    *solver = NULL;
    solve_with_cusparse(ctx, &a, uplo, diag, (kk_op)op, b, x);
    kk_scalar *want = test_download(ctx, x, a.rows, sizeof(*x));
    CHECK_OK(kk_sptrsv_create(ctx, &a, uplo, diag, &solver));
    CHECK_OK(kk_sptrsv_set_values(solver, &a));
    for (int analysed = 0; analysed < 2; analysed++) {
      CHECK_OK(kk_fill_bytes(ctx, 0, a.rows, sizeof(*x), x));
      CHECK_OK(analysed ? kk_sptrsv_solve(solver, (kk_op)op, b, x)
                        : kk_trsv(ctx, &a, uplo, diag, (kk_op)op, 1, b, a.rows, x, a.rows));
      CHECK_CLOSE(ctx, x, want, a.rows, ROUNDING);
    }
    kk_sptrsv_destroy(solver);
    free(want);
  }
  kk_free(ctx, b);
  kk_free(ctx, x);
  free(host_b);
  test_free_csr(ctx, &a);
  test_free_csr(NULL, &host);
}

int main(void)
{
  kk_context *ctx = NULL;
  if (kk_context_create(KK_BACKEND_CUDA, 2, &ctx)) return getenv("KK_TEST_REQUIRE_CUDA") ? 1 : 125;
  CHECK_CUSPARSE(cusparseCreate(&handle));
  compare(ctx, (scatter){30000, 3, 3, 30});
  compare(ctx, (scatter){100000, 12, 700, 3000});
  compare(ctx, (scatter){4000, 200, 200, 1000});
  compare(ctx, (scatter){400000, 3, 300, 400000});
  CHECK_CUSPARSE(cusparseDestroy(handle));
  kk_context_destroy(ctx);
  return 0;
}
