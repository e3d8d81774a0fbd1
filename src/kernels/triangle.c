/* What the methods on packed triangles share: memory, reports and the checks of their arguments. */
#include "triangle.h"
#include <string.h>

kk_status kk_provide(kk_context *ctx, int64_t count, size_t size, void *pointer, int64_t *bytes)
{
  void *memory = NULL;
  memcpy(&memory, pointer, sizeof(memory));
  if (memory) return KK_SUCCESS;
  KK_TRY(kk_alloc(ctx, count, size, pointer));
  *bytes += count * (int64_t)size;
  return KK_SUCCESS;
}

kk_status kk_work_reserve(kk_context *ctx, int64_t count, kk_work *work)
{
  if (count <= work->count) return KK_SUCCESS;
  kk_free(ctx, work->data);
  work->count = 0;
  KK_TRY(kk_alloc(ctx, count, sizeof(kk_scalar), &work->data));
  work->count = count;
  return KK_SUCCESS;
}

kk_status kk_triangle_solve(kk_context *ctx, const kk_triangle *t, kk_walk walk)
{
  walk.x   = walk.y;
  walk.ldx = walk.ldy;
  return KK_OPS(ctx, kk_ordered_ops)->walk(ctx, t, &walk);
}

kk_status kk_move_rows(kk_context *ctx, kk_int rows, const kk_int *from, const kk_int *to, bool conjugate, kk_walk walk)
{
  conjugate = conjugate && KK_COMPLEX;
  if (walk.b == walk.y && !from && !to && !walk.d && !conjugate) return KK_SUCCESS;
  const kk_row_job job = {
      .kind = KK_ROW_MOVE, .rows = rows, .walk = walk, .from = from, .to = to, .conjugate = conjugate};
  return KK_OPS(ctx, kk_ordered_ops)->each_row(ctx, &job);
}

kk_status kk_report_create(kk_context *ctx, kk_report **report)
{
  KK_TRY(kk_alloc(ctx, 1, sizeof(**report), report));
  return kk_fill_bytes(ctx, 0, 1, sizeof(**report), *report);
}

kk_status kk_report_take(kk_context *ctx, kk_report *report, kk_report *taken)
{
  KK_TRY(kk_copy(ctx, report, 1, sizeof(*report), taken));
  return kk_fill_bytes(ctx, 0, 1, sizeof(*report), report);
}

kk_status kk_check_block(kk_context *ctx, kk_int rows, kk_op op, kk_int columns, const kk_scalar *b, int64_t ldb,
                         const kk_scalar *x, int64_t ldx)
{
  KK_REQUIRE(ctx, (unsigned)op <= KK_CONJUGATE_TRANSPOSE, "op is %d, which is no kk_op", (int)op);
  KK_REQUIRE(ctx, columns >= 0, "columns is %lld", (long long)columns);
  if (!rows || !columns) return KK_SUCCESS;
  KK_REQUIRE(ctx, b && x, "b or x is NULL");
  KK_REQUIRE(ctx, ldb >= rows && ldx >= rows, "ldb is %lld and ldx is %lld, but there are %lld rows", (long long)ldb,
             (long long)ldx, (long long)rows);
  KK_REQUIRE(ctx, b != x || ldb == ldx, "x is b, but ldb is %lld and ldx is %lld", (long long)ldb, (long long)ldx);
  return KK_SUCCESS;
}

kk_status kk_check_values(kk_context *ctx, const kk_csr *a, kk_int rows, kk_int nnz)
{
  KK_TRY(kk_csr_check(ctx, a));
  KK_REQUIRE(ctx, a->rows == rows && a->nnz == nnz,
             "the matrix has %lld rows and %lld entries, but the analysed one had %lld and %lld", (long long)a->rows,
             (long long)a->nnz, (long long)rows, (long long)nnz);
  return KK_SUCCESS;
}
