/* The multiply: which form of a matrix serves a product, and when the faster forms are made. */
#include "matrix.h"
#include "pass.h"
#include "sweep.h"
#include <stdio.h>

/* Each step waits until the products so far would have saved about what it costs. */
enum { PACK_AFTER = 16, REFRESH_AFTER = 5, TRANSPOSE_AFTER = 3 };

kk_status kk_matrix_create(kk_context *ctx, const kk_csr *a, kk_matrix **matrix)
{
  KK_REQUIRE(ctx, matrix, "matrix is NULL");
  *matrix = NULL;
  KK_TRY(kk_csr_check(ctx, a));
  KK_TRY(kk_new(ctx, sizeof(**matrix), matrix));
  (*matrix)->ctx        = ctx;
  (*matrix)->a          = *a;
  (*matrix)->pack_after = KK_PACK_AUTO;
  return KK_SUCCESS;
}

static void unpack(kk_matrix *m)
{
  kk_packed_clear(m->ctx, &m->packed);
  kk_thinned_clear(m->ctx, &m->thinned);
}

static void destroy_plain(kk_matrix *m)
{
  if (!m) return;
  unpack(m);
  kk_free(m->ctx, m->nonempty);
  kk_free(m->ctx, m->shares);
  kk_free(m->ctx->host, m);
}

void kk_matrix_destroy(kk_matrix *m)
{
  for (int k = 0; m && k < 2; k++) {
    destroy_plain(m->transposed[k].matrix);
    kk_rearranged_clear(m->ctx, &m->transposed[k].copy);
  }
  destroy_plain(m);
}

kk_status kk_matrix_set_values(kk_matrix *m, const kk_csr *a)
{
  KK_TRY(kk_csr_check(m->ctx, a));
  KK_REQUIRE(m->ctx, a->rows == m->a.rows && a->cols == m->a.cols && a->nnz == m->a.nnz,
             "the new values belong to a matrix of another size; create a new kk_matrix for a new pattern");
  m->a = *a;
  if (m->recent) m->earlier = m->recent;
  m->recent = 0;
  m->stale = m->transposed[0].stale = m->transposed[1].stale = true;
  return KK_SUCCESS;
}

void kk_matrix_set_pack_after(kk_matrix *m, int64_t products)
{
  m->pack_after = products;
  if (products == KK_PACK_NEVER) unpack(m);
  for (int k = 0; k < 2; k++) {
    m->transposed[k].stale = true;
    if (m->transposed[k].matrix) m->transposed[k].matrix->pack_after = products;
  }
}

void kk_matrix_allow_narrow(kk_matrix *m)
{
  m->narrow = true;
}

/* Whether a packed form would be used, as far as is known. A count from the caller forces one. */
static bool packing_gains(const kk_matrix *m, int64_t columns)
{
  const kk_csr_ops *ops = KK_OPS(m->ctx, kk_csr_ops);
  if (m->pack_after >= 0) return m->pack_after != KK_PACK_NEVER;
  if (m->unsuited || columns > 1) return !m->unsuited;
  return !m->ragged && m->a.nnz >= ops->least_entries && m->a.nnz / kk_max(1, m->a.rows) <= ops->longest_mean;
}

/* Whether the next `columns` products should come from a packed form that has yet to be made or refreshed. */
static bool packing_due(const kk_matrix *m, int64_t columns)
{
  if (kk_matrix_is_packed(m) || m->refused || m->nonempty || !packing_gains(m, columns)) return false;
  if (m->pack_after >= 0) return m->packed.val || m->products >= m->pack_after;
  if (m->pack_after == KK_PACK_SOON || (columns > 1 && kk_matrix_lopsided(m))) return true;
  /* Values that change every few products would never be refreshed. */
  if (kk_max(m->earlier, m->recent + columns - 1) < REFRESH_AFTER) return false;
  const int64_t fixed = KK_OPS(m->ctx, kk_csr_ops)->packing_entries / kk_max(1, m->a.nnz);
  return m->packed.val || m->products + columns >= PACK_AFTER + fixed;
}

/* Leaves the form clear where CSR is as fast, unless a count was set. A thinned matrix always gains. */
static kk_status fill_packed(kk_matrix *m)
{
  const kk_csr_ops *ops      = KK_OPS(m->ctx, kk_csr_ops);
  bool              relapsed = false, fits = true;
  kk_csr            a;
  KK_TRY(kk_thinned_update(m->ctx, &m->a, 1, &m->thinned, &a, &relapsed));
  if (relapsed) kk_packed_clear(m->ctx, &m->packed);
  const kk_rows rows        = kk_rows_of(&a);
  const bool    may_decline = m->pack_after < 0 && !m->thinned.copy.val;
  const bool    jagged      = !may_decline || !ops->suits_jagged || ops->suits_jagged(m->ctx, &a, m->narrow);
  const int     forms       = KK_PACK_DIAGONALS | KK_PACK_MIRROR | (jagged ? 0 : KK_PACK_ONLY_DIAGONALS);
  KK_TRY(m->packed.val ? kk_packed_refresh(m->ctx, &rows, &m->packed, &fits)
                       : kk_packed_create(m->ctx, &rows, forms | (m->narrow ? KK_PACK_NARROW : 0), &m->packed, &fits));
  if (!fits) {
    m->narrow = false;
    KK_TRY(kk_packed_create(m->ctx, &rows, forms, &m->packed, NULL));
  }
  if (may_decline && ops->suits_scattered && kk_packed_scattered(&m->packed)) kk_packed_clear(m->ctx, &m->packed);
  return KK_SUCCESS;
}

static kk_status pack(kk_matrix *m, int64_t columns)
{
  if (kk_matrix_is_packed(m) || !packing_gains(m, columns)) return KK_SUCCESS;
  const bool      first  = !m->packed.val;
  const kk_status status = fill_packed(m);
  m->refused             = status == KK_ERROR_MEMORY;
  if (status != KK_SUCCESS) unpack(m);
  if (status != KK_SUCCESS) return m->refused ? KK_SUCCESS : status;
  m->unsuited = !m->packed.val;
  m->stale    = false;
  if (m->packed.val) ++*(first ? &m->packs : &m->refreshes);
  return KK_SUCCESS;
}

kk_status kk_matrix_pack_if_due(kk_matrix *m, int64_t columns)
{
  return packing_due(m, columns) ? pack(m, columns) : KK_SUCCESS;
}

/* The off-diagonal block of a parallel matrix is mostly empty rows, which a product in place need not visit. */
kk_status kk_matrix_list_nonempty_rows(kk_matrix *m)
{
  if (m->surveyed || m->a.nnz / 4 > m->a.rows) return KK_SUCCESS;
  m->surveyed            = true;
  const kk_rows   rows   = kk_rows_of(&m->a);
  const kk_status status = kk_rows_longer_than(m->ctx, &rows, 0, &m->nonempty, &m->nonempty_rows);
  if (m->nonempty_rows > m->a.rows / 3) {
    kk_free(m->ctx, m->nonempty);
    m->nonempty = NULL;
  }
  return status == KK_ERROR_MEMORY ? KK_SUCCESS : status;
}

/* Looks for rows that would hold up the plain CSR kernel: one very long, or many long. */
static kk_status measure_rows(kk_matrix *m)
{
  const int64_t slow = KK_OPS(m->ctx, kk_csr_ops)->slow_row, shares = kk_shares(m->a.rows, m->a.nnz);
  if (m->measured || m->a.cols < slow) return KK_SUCCESS;
  kk_pass_job job    = {.a = kk_rows_of(&m->a), .select = {.length = kk_jagged_limit(m->a.rows, m->a.nnz)}};
  kk_tally    found  = {0};
  kk_status   status = kk_pass_run(m->ctx, KK_PASS_LENGTH, &job, m->a.rows, &found);
  m->measured        = true;
  m->longest         = (int64_t)found.max;
  m->ragged          = 8 * (int64_t)found.sum > kk_slices(m->a.rows) && m->longest > UINT8_MAX;
  if (m->ragged || m->longest >= kk_max(slow, m->a.nnz / 150))
    status = kk_alloc(m->ctx, shares + 1, sizeof(kk_int), &m->shares);
  job.shares = m->shares;
  if (m->shares) status = kk_pass_run(m->ctx, KK_PASS_SHARES, &job, shares + 1, NULL);
  return status == KK_ERROR_MEMORY ? KK_SUCCESS : status;
}

/* The wait for the measure would show in the first products of a small matrix. */
kk_status kk_matrix_measure(kk_matrix *m)
{
  const bool due = m->a.nnz >= KK_OPS(m->ctx, kk_csr_ops)->least_entries || m->products >= PACK_AFTER;
  return due ? measure_rows(m) : KK_SUCCESS;
}

static kk_status multiply(kk_matrix *m, kk_real alpha, const kk_scalar *x, const kk_scalar *z, kk_scalar *y)
{
  if (z == y && m->products) KK_TRY(kk_matrix_list_nonempty_rows(m));
  KK_TRY(kk_matrix_measure(m));
  KK_TRY(kk_matrix_pack_if_due(m, 1));
  m->products++;
  m->recent++;
  const bool listed = m->nonempty && z == y;
  if (kk_matrix_is_packed(m) && !listed) {
    const kk_sweep sweep = {.a = {&m->packed}, .alpha = alpha, .x = x, .term = {{1, z, 0}}, .y = y, .last = m->a.rows};
    return kk_sweep_run(m->ctx, &sweep, 1);
  }
  const kk_product product = {m->a, listed ? m->nonempty : NULL, m->nonempty_rows, alpha, x, z, y, m->shares};
  return KK_OPS(m->ctx, kk_csr_ops)->multiply(m->ctx, &product);
}

static bool conjugates(kk_op op)
{
  return KK_COMPLEX && op == KK_CONJUGATE_TRANSPOSE;
}

/* Whether op(A) is A. */
static bool is_plain(const kk_matrix *m, kk_op op)
{
  return op == KK_NO_TRANSPOSE || (!conjugates(op) && kk_matrix_is_packed(m) && m->packed.by_diagonals &&
                                   m->packed.diagonals.mirrored && !m->transposed[0].matrix);
}

static bool scatters(const kk_matrix *m, kk_op op)
{
  const kk_transposed_form *t = &m->transposed[conjugates(op)];
  if (!KK_OPS(m->ctx, kk_csr_ops)->scatter) return false;
  if (m->pack_after == KK_PACK_NEVER || t->refused) return true;
  if (t->matrix) return false;
  const int64_t fixed = KK_OPS(m->ctx, kk_csr_ops)->packing_entries / kk_max(1, m->a.nnz);
  return t->scatters < (m->pack_after == KK_PACK_AUTO ? TRANSPOSE_AFTER + fixed : m->pack_after);
}

static kk_status update_transposed(kk_matrix *m, kk_op op, kk_transposed_form *t)
{
  if (t->matrix && !t->stale && m->pack_after != KK_PACK_NEVER) return KK_SUCCESS;
  kk_csr csr;
  if (!t->copy.val) KK_TRY(kk_rearranged_transpose(m->ctx, &m->a, &t->copy));
  KK_TRY(kk_rearranged_refresh(m->ctx, m->a.val, conjugates(op), &t->copy, &csr));
  KK_TRY(t->matrix ? kk_matrix_set_values(t->matrix, &csr) : kk_matrix_create(m->ctx, &csr, &t->matrix));
  t->matrix->pack_after = m->pack_after;
  t->matrix->narrow     = m->narrow;
  t->stale              = false;
  return KK_SUCCESS;
}

kk_status kk_matrix_operand(kk_matrix *m, kk_op op, bool eager, kk_matrix **result)
{
  KK_REQUIRE(m->ctx, (unsigned)op <= KK_CONJUGATE_TRANSPOSE, "op is %d, which is no kk_op", (int)op);
  const bool plain = is_plain(m, op);
  *result          = plain ? m : NULL;
  if (plain || (scatters(m, op) && (!eager || m->pack_after == KK_PACK_NEVER))) return KK_SUCCESS;
  kk_transposed_form *t      = &m->transposed[conjugates(op)];
  const kk_status     status = update_transposed(m, op, t);
  *result                    = t->matrix;
  t->refused                 = status == KK_ERROR_MEMORY && KK_OPS(m->ctx, kk_csr_ops)->scatter;
  return t->refused ? KK_SUCCESS : status;
}

bool kk_matrix_setup_due(const kk_matrix *m, kk_op op)
{
  if (is_plain(m, op)) return packing_due(m, 1);
  const kk_transposed_form *t = &m->transposed[conjugates(op)];
  return !scatters(m, op) && (!t->matrix || t->stale || packing_due(t->matrix, 1));
}

kk_status kk_matrix_pack(kk_matrix *m, kk_op op)
{
  KK_TRY(kk_matrix_operand(m, op, true, &m));
  if (m) KK_TRY(measure_rows(m));
  return m ? pack(m, 1) : KK_SUCCESS;
}

kk_status kk_matrix_setup(kk_matrix *m, kk_op op)
{
  KK_TRY(kk_matrix_operand(m, op, false, &m));
  return m ? kk_matrix_pack_if_due(m, 1) : KK_SUCCESS;
}

kk_status kk_check_vectors(kk_context *ctx, const kk_csr *a, kk_op op, const kk_scalar *x, const kk_scalar *y)
{
  const kk_int x_length = op == KK_NO_TRANSPOSE ? a->cols : a->rows;
  const kk_int y_length = op == KK_NO_TRANSPOSE ? a->rows : a->cols;
  KK_REQUIRE(ctx, (x || !x_length) && (y || !y_length), "x or y is NULL");
  KK_REQUIRE(ctx, x != y || !x_length || !y_length, "y is x");
  return KK_SUCCESS;
}

kk_status kk_matrix_multiply(kk_matrix *m, kk_op op, kk_real alpha, const kk_scalar *x, const kk_scalar *z,
                             kk_scalar *y)
{
  kk_matrix *plain = NULL;
  KK_TRY(kk_check_vectors(m->ctx, &m->a, op, x, y));
  KK_TRY(kk_matrix_operand(m, op, false, &plain));
  if (plain) return multiply(plain, alpha, x, z, y);
  const kk_product product = {.a = m->a, .alpha = alpha, .x = x, .z = z, .y = y};
  m->transposed[conjugates(op)].scatters++;
  KK_OPS(m->ctx, kk_csr_ops)->scatter(&product, conjugates(op));
  return KK_SUCCESS;
}

kk_status kk_csr_multiply(kk_context *ctx, const kk_csr *a, kk_real alpha, const kk_scalar *x, const kk_scalar *z,
                          kk_scalar *y)
{
  KK_TRY(kk_csr_check(ctx, a));
  KK_TRY(kk_check_vectors(ctx, a, KK_NO_TRANSPOSE, x, y));
  return KK_OPS(ctx, kk_csr_ops)->multiply(ctx, &(kk_product){*a, NULL, 0, alpha, x, z, y, NULL});
}

static void count(const kk_matrix *m, kk_matrix_info *info)
{
  info->bytes += m->packed.bytes + kk_rearranged_bytes(&m->thinned.copy) +
                 (m->nonempty ? m->nonempty_rows * (int64_t)sizeof(kk_span) : 0);
  if (m->shares) info->bytes += (kk_shares(m->a.rows, m->a.nnz) + 1) * (int64_t)sizeof(kk_int);
  info->packs += m->packs;
  info->refreshes += m->refreshes;
}

kk_matrix_info kk_matrix_describe(const kk_matrix *m)
{
  kk_matrix_info info = {0};
  count(m, &info);
  for (int k = 0; k < 2; k++) {
    if (m->transposed[k].matrix) count(m->transposed[k].matrix, &info);
    info.bytes += kk_rearranged_bytes(&m->transposed[k].copy);
  }
  if (m->packed.val) kk_packed_describe(&m->packed, m->thinned.copy.val, info.form, sizeof(info.form));
  else
    (void)snprintf(info.form, sizeof(info.form), "CSR%s%s", m->shares ? " in equal shares" : "",
                   m->nonempty ? " with a list of its nonempty rows" : "");
  return info;
}
