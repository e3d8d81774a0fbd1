/* Solves with an incomplete factorization. With P M Q = L D U, M x = b is a chain of stages: gather by P, solve with L,
   solve with U on D^-1 times that, and scatter by Q. M^T x = b has U^T for L, L^T for U, and the orders exchanged.

   Jacobi sweeps replace (I + T)^-1 by the first terms of I - T + T^2 - ..., which keeps Cholesky symmetric (Anzt, Chow
   and Dongarra, Iterative sparse triangular solves for preconditioning, 2015). */
#include "factor.h"

/* y = (I + t)^-1 d b; or without t, y[to] = d b[from], conjugated on request. */
typedef struct {
  const kk_triangle *t;
  const kk_scalar   *d;
  const kk_int      *from, *to;
  bool               conjugate;
} stage;

typedef struct {
  int   count;
  stage stages[4];
} chain;

static void append(chain *c, stage s)
{
  if (s.t || s.d || s.from || s.to || s.conjugate) c->stages[c->count++] = s;
}

/* The iterates alternate between walk.y and spare, and end in walk.y. */
static kk_status iterate(kk_factor *f, const kk_triangle *t, kk_walk walk, kk_scalar *spare)
{
  kk_walk step = walk;
  step.x       = walk.b;
  step.ldx     = walk.ldb;
  for (int64_t left = walk.d ? f->sweeps : f->sweeps - 1; left >= 0; left--) {
    step.y   = left % 2 ? spare : walk.y;
    step.ldy = left % 2 ? f->rows : walk.ldy;
    if (left == f->sweeps) KK_TRY(kk_move_rows(f->ctx, f->rows, NULL, NULL, false, step));
    else KK_TRY(KK_OPS(f->ctx, kk_ordered_ops)->walk(f->ctx, t, &step));
    step.x   = step.y;
    step.ldx = step.ldy;
  }
  return KK_SUCCESS;
}

/* Results alternate between work space and x, and end in x. So an even count of stages lets x be b. Where solves work
   in place, the results stay in one of the two until they are scattered. */
static kk_status run(kk_factor *f, const chain *c, kk_walk walk)
{
  kk_scalar *const x   = walk.y;
  const int64_t    ldx = walk.ldy, block = (int64_t)f->rows * walk.columns;
  const bool       in_place = !f->sweeps;
  const bool       aside    = !in_place || f->row_order;
  if (aside) KK_TRY(kk_work_reserve(f->ctx, f->sweeps ? 2 * block : block, &f->work));
  for (int k = 0; k < c->count; k++) {
    const stage s    = c->stages[k];
    const int   left = c->count - 1 - k;
    const bool  away = aside && (in_place ? left > 0 : left % 2 == 1);
    walk.d           = s.d;
    walk.y           = away ? f->work.data : x;
    walk.ldy         = away ? f->rows : ldx;
    if (!s.t) KK_TRY(kk_move_rows(f->ctx, f->rows, s.from, s.to, s.conjugate, walk));
    else if (f->sweeps) KK_TRY(iterate(f, s.t, walk, f->work.data + block));
    else KK_TRY(kk_triangle_solve(f->ctx, s.t, walk));
    walk.b   = walk.y;
    walk.ldb = walk.ldy;
  }
  return KK_SUCCESS;
}

static kk_status check_ready(kk_factor *f)
{
  KK_REQUIRE(f->ctx, f->ready, "there are no usable factors; call kk_factor_set_values()");
  return KK_SUCCESS;
}

kk_status kk_factor_solve_block(kk_factor *f, kk_op op, kk_int columns, const kk_scalar *b, int64_t ldb, kk_scalar *x,
                                int64_t ldx)
{
  KK_TRY(kk_check_block(f->ctx, f->rows, op, columns, b, ldb, x, ldx));
  KK_TRY(check_ready(f));
  if (!f->rows) return KK_SUCCESS;
  /* conj(M) x = b is M conj(x) = conj(b). */
  const bool turned    = op != KK_NO_TRANSPOSE && f->kind == KK_ILU;
  const bool conjugate = KK_COMPLEX && op == (f->kind == KK_ICC_HERMITIAN ? KK_TRANSPOSE : KK_CONJUGATE_TRANSPOSE);
  if (turned && !f->mirrored) {
    KK_TRY(kk_triangle_mirror(f->ctx, &f->t[KK_UPPER], &f->t[2]));
    KK_TRY(kk_triangle_mirror(f->ctx, &f->t[KK_LOWER], &f->t[3]));
    f->mirrored = true;
  }
  chain c;
  c.count = 0;
  append(&c, (stage){.from = turned ? f->col_order : f->row_order, .conjugate = conjugate});
  append(&c, (stage){.t = &f->t[turned ? 2 : KK_LOWER]});
  append(&c, (stage){.t = &f->t[turned ? 3 : KK_UPPER], .d = f->inverse});
  append(&c, (stage){.to = turned ? f->row_order : f->col_order, .conjugate = conjugate});
  for (int64_t first = 0; first < columns; first += KK_WORK_COLUMNS) {
    const kk_int count = (kk_int)kk_min(KK_WORK_COLUMNS, columns - first);
    KK_TRY(run(f, &c, (kk_walk){.b = b + first * ldb, .y = x + first * ldx, .columns = count, .ldb = ldb, .ldy = ldx}));
  }
  return KK_SUCCESS;
}

/* On a tiny matrix, making the chain would take as long as the usual case itself. */
kk_status kk_factor_solve(kk_factor *f, kk_op op, const kk_scalar *b, kk_scalar *x)
{
  const kk_ordered_ops *ops = KK_OPS(f->ctx, kk_ordered_ops);
  if (op != KK_NO_TRANSPOSE || f->row_order || f->sweeps || !f->ready || !b || !x)
    return kk_factor_solve_block(f, op, 1, b, f->rows, x, f->rows);
  kk_walk walk = {.b = b, .x = x, .y = x, .columns = 1};
  KK_TRY(ops->walk(f->ctx, &f->t[KK_LOWER], &walk));
  walk.b = x;
  walk.d = f->inverse;
  return ops->walk(f->ctx, &f->t[KK_UPPER], &walk);
}

kk_status kk_factor_get_pivots(kk_factor *f, kk_scalar *pivots)
{
  KK_TRY(check_ready(f));
  KK_REQUIRE(f->ctx, pivots || !f->rows, "the place for the pivots is NULL");
  KK_TRY(kk_copy(f->ctx, f->inverse, f->rows, sizeof(kk_scalar), pivots));
  for (kk_int i = 0; i < f->rows; i++) pivots[i] = kk_div(kk_one(), pivots[i]);
  return KK_SUCCESS;
}

static kk_status take_roots_in(kk_factor *f, kk_scalar *host)
{
  KK_TRY(kk_copy(f->ctx, f->inverse, f->rows, sizeof(kk_scalar), host));
  for (kk_int i = 0; i < f->rows; i++) {
    KK_REQUIRE(f->ctx, kk_im(host[i]) == 0 && !(kk_re(host[i]) < 0),
               "half of a Cholesky solve needs positive pivots, and that of row %lld is not", (long long)i);
    host[i] = kk_make(KK_MATH(sqrt)(kk_re(host[i])), 0);
  }
  KK_TRY(kk_provide(f->ctx, f->rows, sizeof(kk_scalar), &f->root, &f->bytes));
  return kk_copy(f->ctx, host, f->rows, sizeof(kk_scalar), f->root);
}

static kk_status take_roots(kk_factor *f)
{
  kk_scalar *host = NULL;
  KK_TRY(kk_alloc(f->ctx->host, f->rows, sizeof(kk_scalar), &host));
  const kk_status status = take_roots_in(f, host);
  kk_free(f->ctx->host, host);
  f->rooted = !status;
  return status;
}

kk_status kk_factor_solve_half(kk_factor *f, kk_uplo half, const kk_scalar *b, kk_scalar *x)
{
  KK_REQUIRE(f->ctx, (unsigned)half <= KK_UPPER, "half is %d, which is no kk_uplo", (int)half);
  KK_TRY(check_ready(f));
  if (!f->rows) return KK_SUCCESS;
  KK_REQUIRE(f->ctx, b && x && b != x, "b or x is NULL, or they are the same");
  if (f->kind != KK_ILU && !f->rooted) KK_TRY(take_roots(f));
  chain c = {0};
  if (half == KK_LOWER) {
    append(&c, (stage){.from = f->row_order});
    append(&c, (stage){.t = &f->t[KK_LOWER]});
    append(&c, (stage){.d = f->root});
  } else {
    append(&c, (stage){.t = &f->t[KK_UPPER], .d = f->root ? f->root : f->inverse});
    append(&c, (stage){.to = f->col_order});
  }
  return run(f, &c, (kk_walk){.b = b, .y = x, .columns = 1, .ldb = f->rows, .ldy = f->rows});
}
