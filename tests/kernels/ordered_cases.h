/* Matrices for the tests of triangular solves, factorizations and SOR. Between them they reach every kind of schedule. */
#ifndef KK_TEST_ORDERED_CASES_H
#define KK_TEST_ORDERED_CASES_H

#include "harness.h"
#include <stdlib.h>
#include <string.h>

#define ROUNDING (2000 * (double)KK_EPSILON)

typedef enum { BAND, STAR, BOX, ARROW, CHAIN, FAR, HUBS } shape_kind;

/* Rows come in nodes of that many with one pattern. size is the reach of a band, or the side of a grid's plane. */
typedef struct {
  shape_kind kind;
  kk_int     rows, size, node;
  int        percent; /* of a band that is stored */
} shape;

/* A number below 100. */
static inline int shape_hash(kk_int i, kk_int j)
{
  return (int)((((uint64_t)i * 0x9e3779b97f4a7c15ULL + (uint64_t)j) * 0xd6e8feb86659fd93ULL >> 40) % 100);
}

static inline bool shape_stores(kk_int i, kk_int j, void *data)
{
  const shape *s = data;
  i /= s->node;
  j /= s->node;
  if (i == j) return true;
  const kk_int  m = s->size, last = s->rows / s->node - 1;
  const int64_t dx = llabs(i % m - j % m), dy = llabs(i / m % m - j / m % m), dz = llabs(i / m / m - j / m / m);
  if (s->kind == STAR) return dx + dy + dz == 1;
  if (s->kind == BOX) return dx <= 1 && dy <= 1 && dz <= 1;
  if (s->kind == ARROW) return !i || !j || i == last || j == last || llabs(i - j) == 3;
  if (s->kind == CHAIN) return llabs(i - j) == 1;
  return llabs(i - j) <= m && i % 11 != 5 && shape_hash(i, j) < s->percent;
}

/* Each row couples to its neighbours at distances 2 and size. */
static inline kk_csr far_pattern(shape s)
{
  kk_int *row_start = test_calloc(s.rows + 1, sizeof(kk_int)), *col = test_calloc(5 * s.rows, sizeof(kk_int)), nnz = 0;
  for (kk_int i = 0; i < s.rows; i++) {
    const kk_int columns[] = {i - s.size, i - 2, i, i + 2, i + s.size};
    for (int k = 0; k < 5; k++)
      if (columns[k] >= 0 && columns[k] < s.rows) col[nnz++] = columns[k];
    row_start[i + 1] = nnz;
  }
  return (kk_csr){s.rows, s.rows, nnz, row_start, col, test_random_vector(nnz)};
}

/* HUBS is a sparse band and two long rows and columns at each of the places whose bits are set in size. percent of their
   entries are stored. The pattern is symmetric only if that is all. */
enum { FIRST_HUBS = 1, MIDDLE_HUBS = 2, LAST_HUBS = 4, ALL_HUBS = 7 };

static inline kk_csr hub_pattern(shape s)
{
  const kk_int nodes = s.rows / s.node, hubs[] = {0, nodes / 2, nodes - 2};
  bool        *hub = test_calloc(nodes, sizeof(*hub));
  for (int k = 0; k < 6; k++) hub[hubs[k / 2] + k % 2] = s.size >> k / 2 & 1;
  kk_int *row_start = test_calloc(s.rows + 1, sizeof(kk_int)), nnz = 0;
  kk_int *col = test_calloc(24 * (int64_t)s.rows * s.node, sizeof(kk_int));
  for (kk_int row = 0; row < s.rows; row_start[++row] = nnz)
    for (kk_int i = row / s.node, j = 0, next = 0; j < nodes; j = next) {
      const int64_t apart = llabs(i - j), chance = hub[i] || hub[j] ? s.percent : apart == 1 || apart % 9 == 2 ? 60 : 0;
      const bool    stored = i == j || ((s.percent == 100 && j < i ? shape_hash(j, i) : shape_hash(i, j)) < chance &&
                                     (hub[i] || hub[j] || apart <= 20));
      for (kk_int c = 0; stored && c < s.node; c++) col[nnz++] = j * s.node + c;
      next = hub[i] || llabs(j + 1 - i) <= 20 ? j + 1 : j < i ? i - 20 : nodes;
      for (int k = 0; k < 6; k++)
        if (hubs[k / 2] + k % 2 > j) next = (kk_int)kk_min(next, hubs[k / 2] + k % 2);
    }
  free(hub);
  return (kk_csr){s.rows, s.rows, nnz, row_start, col, test_calloc(nnz, sizeof(kk_scalar))};
}

/* The place of an entry of a host matrix, or NULL. */
static inline kk_scalar *entry_of(const kk_csr *a, kk_int i, kk_int j)
{
  for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++)
    if (a->col[p] == j) return (kk_scalar *)a->val + p;
  return NULL;
}

/* Gives a host matrix new random values, with a diagonal near 1 that dominates its rows and columns. */
static inline void new_values(const kk_csr *a)
{
  for (kk_int i = 0; i < a->rows; i++)
    for (kk_int p = a->row_start[i]; p < a->row_start[i + 1]; p++) {
      const kk_int  j          = a->col[p];
      const int64_t length     = kk_max(a->row_start[i + 1] - a->row_start[i], a->row_start[j + 1] - a->row_start[j]);
      const kk_real size       = j == i ? (kk_real)0.2 : (kk_real)0.7 / (kk_real)length;
      ((kk_scalar *)a->val)[p] = size * test_random_scalar() + kk_make(j == i ? (kk_real)1.3 : 0, 0);
    }
}

static inline kk_csr shape_matrix(shape s)
{
  const kk_int plane = s.kind == FAR ? 0 : s.size * s.size;
  const kk_int reach = s.kind == ARROW ? s.rows : s.kind == BAND ? s.size + 1 : plane + s.size + 2;
  const kk_csr a     = s.kind == FAR    ? far_pattern(s)
                       : s.kind == HUBS ? hub_pattern(s)
                                        : test_csr_from(s.rows, s.rows, reach * s.node, shape_stores, &s);
  new_values(&a);
  return a;
}

/* The first SMALL_SHAPES are small enough for a dense reference. */
enum { SMALL_SHAPES = 11, SHAPES = 17 };
static const shape shapes[SHAPES] = {{BAND, 0, 1, 1, 0},
                                     {BAND, 1, 1, 1, 0},
                                     {BAND, 33, 1, 1, 0},
                                     {CHAIN, 65, 1, 1, 0},
                                     {BAND, 31, 31, 1, 100},
                                     {BAND, 150, 40, 1, 12},
                                     {STAR, 144, 6, 1, 0},
                                     {BOX, 125, 5, 1, 0},
                                     {BOX, 108, 3, 3, 0},
                                     {ARROW, 160, 1, 1, 0},
                                     {BAND, 100, 6, 5, 40},
                                     {STAR, 2880, 12, 1, 0},
                                     {BOX, 2400, 10, 2, 0},
                                     {BAND, 3000, 200, 1, 3},
                                     {HUBS, 3000, ALL_HUBS, 2, 100},
                                     {HUBS, 67000, ALL_HUBS, 1, 50},
                                     {FAR, 70000, 66000, 1, 0}};

/* A matrix from a dense table by rows, in which NAN marks what is not stored. */
static inline kk_csr table_matrix(kk_int n, const double *table)
{
  kk_int    *row_start = test_calloc(n + 1, sizeof(kk_int)), *col = test_calloc(n * n, sizeof(kk_int)), nnz = 0;
  kk_scalar *val = test_calloc(n * n, sizeof(kk_scalar));
  for (kk_int i = 0; i < n; i++) {
    for (kk_int j = 0; j < n; j++) {
      if (isnan(table[i * n + j])) continue;
      col[nnz]   = j;
      val[nnz++] = kk_make((kk_real)table[i * n + j], 0);
    }
    row_start[i + 1] = nnz;
  }
  return (kk_csr){n, n, nnz, row_start, col, val};
}

static inline kk_csr upload_table(kk_context *ctx, kk_int n, const double *table)
{
  kk_csr host = table_matrix(n, table), a = test_upload_csr(ctx, &host);
  test_free_csr(NULL, &host);
  return a;
}

static inline kk_scalar *table_vector(kk_context *ctx, kk_int n, const double *table)
{
  kk_scalar host[8];
  for (kk_int i = 0; i < n; i++) host[i] = kk_make((kk_real)table[i], 0);
  return test_upload(ctx, host, n, sizeof(*host));
}

#define CHECK_TABLE(ctx, got, tolerance, ...)                                                                          \
  do {                                                                                                                 \
    const double table_[] = {__VA_ARGS__};                                                                             \
    kk_scalar    want_[8];                                                                                             \
    const int    n_ = (int)(sizeof(table_) / sizeof(*table_));                                                         \
    for (int i_ = 0; i_ < n_; i_++) want_[i_] = kk_make((kk_real)table_[i_], 0);                                       \
    CHECK_CLOSE(ctx, got, want_, n_, tolerance);                                                                       \
  } while (0)

static inline kk_scalar *upload_nans(kk_context *ctx, int64_t n)
{
  kk_scalar *host = test_nan_vector(n), *x = test_upload(ctx, host, n, sizeof(*x));
  free(host);
  return x;
}

/* Runs attempt with 0, 1, 2 ... allocations allowed, until it succeeds. */
static inline void starve(kk_context *ctx, kk_status (*attempt)(kk_context *ctx, void *data), void *data)
{
  kk_status status   = KK_ERROR_MEMORY;
  int       failures = -1;
  while (status == KK_ERROR_MEMORY) {
    ctx->host->allocations_left = ++failures;
    status                      = attempt(ctx, data);
  }
  ctx->host->allocations_left = -1;
  CHECK(status == KK_SUCCESS && failures > 3, "status %d after %d failed allocations", (int)status, failures);
}

/* Checks that compute gives the same bits as on one thread, or on CUDA as in its own first run. */
static inline void check_repeatable(kk_context *ctx, const kk_csr *a,
                                    kk_scalar *(*compute)(kk_context *ctx, const kk_csr *a, const kk_scalar *b))
{
  kk_context *serial = NULL;
  CHECK_OK(kk_context_create(KK_BACKEND_SERIAL, 1, &serial));
  CHECK_OK(kk_context_set_isa(serial, kk_context_isa(ctx)));
  kk_scalar *b = test_random_vector(a->rows), *want = compute(ctx == ctx->host ? serial : ctx, a, b);
  kk_scalar *got = compute(ctx, a, b);
  CHECK(!memcmp(got, want, (size_t)a->rows * sizeof(*got)), "the bits differ for %lld rows", (long long)a->rows);
  free(b);
  free(got);
  free(want);
  kk_context_destroy(serial);
}

#endif
