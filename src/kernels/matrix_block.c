/* The multiply of a block of vectors: through panels on CSR, as sweeps over a packed form, or one vector at a time. */
#include "matrix.h"
#include "sweep.h"

/* With few entries for each row and column, rearranging the vectors would cost more than it saves. */
static bool suits_panels(const kk_matrix *m)
{
  return m->a.nnz && m->a.nnz / 2 >= (int64_t)m->a.rows + m->a.cols && !kk_matrix_lopsided(m);
}

/* Whether sweeps would beat panels, if the matrix takes the given packed form. */
static bool sweeps_win(const kk_matrix *m, kk_int columns, bool by_diagonals)
{
  const kk_csr_ops *ops = KK_OPS(m->ctx, kk_csr_ops);
  if (by_diagonals) return m->a.nnz / m->a.rows < ops->panel_mean;
  return columns < ops->panel_columns && !kk_packed_scattered(&m->packed);
}

/* Multiplies as many leading columns as suit the back end's block product on CSR. */
static kk_status multiply_panels(kk_matrix *m, kk_block_product product, kk_int columns, int64_t *done)
{
  enum { LEAST_COLUMNS = 4 };
  const kk_csr_ops *ops = KK_OPS(m->ctx, kk_csr_ops);
  if (columns < LEAST_COLUMNS || !suits_panels(m)) return KK_SUCCESS;
  if (!m->shares && sweeps_win(m, columns, !m->packed.val || m->packed.by_diagonals))
    KK_TRY(kk_matrix_pack_if_due(m, columns));
  if (kk_matrix_is_packed(m) && sweeps_win(m, columns, m->packed.by_diagonals)) return KK_SUCCESS;
  if (kk_matrix_is_packed(m) && m->thinned.copy.val) product.a = kk_rearranged_csr(&m->thinned.copy);
  for (; columns - *done >= LEAST_COLUMNS; *done += product.columns) {
    kk_block_product part = product;
    part.columns = product.columns = (int)kk_min(KK_MAX_COLUMNS, columns - *done);
    part.x += *done * product.ldx;
    part.y += *done * product.ldy;
    const kk_status status = ops->multiply_block(m->ctx, &part);
    if (status != KK_SUCCESS) return status == KK_ERROR_MEMORY ? KK_SUCCESS : status;
    m->products += part.columns;
    m->recent += part.columns;
  }
  return KK_SUCCESS;
}

kk_status kk_matrix_multiply_block(kk_matrix *m, kk_op op, kk_int columns, const kk_scalar *x, int64_t ldx, bool add,
                                   kk_scalar *y, int64_t ldy)
{
  const bool transposed = op != KK_NO_TRANSPOSE;
  KK_REQUIRE(m->ctx, columns >= 0, "columns is %lld", (long long)columns);
  if (columns == 0) return KK_SUCCESS;
  KK_REQUIRE(m->ctx, ldx >= (transposed ? m->a.rows : m->a.cols), "ldx is %lld, less than a column", (long long)ldx);
  KK_REQUIRE(m->ctx, ldy >= (transposed ? m->a.cols : m->a.rows), "ldy is %lld, less than a column", (long long)ldy);
  KK_TRY(kk_check_vectors(m->ctx, &m->a, op, x, y));
  kk_matrix *plain = NULL;
  KK_TRY(kk_matrix_operand(m, op, false, &plain));
  int64_t done = 0;
  if (plain) KK_TRY(kk_matrix_measure(plain));
  if (plain) KK_TRY(multiply_panels(plain, (kk_block_product){plain->a, 0, add, x, y, ldx, ldy}, columns, &done));
  if (done == columns) return KK_SUCCESS;
  if (plain && add && columns > 1) KK_TRY(kk_matrix_list_nonempty_rows(plain));
  if (plain) KK_TRY(kk_matrix_pack_if_due(plain, columns - done));

  const bool together =
      plain && kk_matrix_is_packed(plain) && !(add && plain->nonempty) && !kk_packed_scattered(&plain->packed);
  for (int64_t c = done; c < columns; c += together ? KK_MAX_COLUMNS : 1) {
    const kk_scalar *xc = x ? x + c * ldx : NULL;
    kk_scalar       *yc = y ? y + c * ldy : NULL;
    if (!together) {
      KK_TRY(kk_matrix_multiply(m, op, 1, xc, add ? yc : NULL, yc));
      continue;
    }
    const kk_sweep sweep = {.a       = {&plain->packed},
                            .alpha   = 1,
                            .x       = xc,
                            .add     = add,
                            .y       = yc,
                            .last    = plain->a.rows,
                            .columns = (int)kk_min(KK_MAX_COLUMNS, columns - c),
                            .ldx     = ldx,
                            .ldy     = ldy};
    plain->recent += sweep.columns;
    KK_TRY(kk_sweep_run(m->ctx, &sweep, 1));
  }
  return KK_SUCCESS;
}
