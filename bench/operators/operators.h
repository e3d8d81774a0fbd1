/* The benchmark's matrices, made on all threads and without PETSc. Each depends on its size alone. A generator that
   runs out of memory or of index range ends the program with a message. */
#ifndef BENCH_OPERATORS_H
#define BENCH_OPERATORS_H

#include <kk/types.h>

/* A square matrix with sorted rows. It owns its arrays, and val is NULL in a graph. */
typedef struct {
  kk_int     rows;
  kk_int    *row_start, *col;
  kk_scalar *val;
} sparse;

/* Tetrahedra with 4 or 10 nodes each. It owns its arrays. */
typedef struct {
  kk_int  nodes, cells;
  int     per_cell;
  kk_int *node; /* per_cell for each cell */
  double (*point)[3];
  bool *outer; /* for each node, whether it may lie on the boundary */
} mesh;

/* ---- catalogue.c ---- */

typedef struct {
  const char *name, *about;
  sparse (*make)(double scale); /* scale = 1 gives about 3e7 nonzeros */
  int  block_size;
  bool spd;
  sparse (*make_on)(mesh coarse, double scale); /* in place of make; it frees the mesh */
} operator_kind;

extern const operator_kind operator_kinds[]; /* ends with a NULL name */
const operator_kind       *operator_find(const char name[]);

/* ---- sparse.c ---- */

_Noreturn void give_up(const char cause[]);
/* Zeroed memory. */
void *allocate(int64_t count, size_t size);

/* Writes row i and returns its length. With col = NULL it only returns the length. */
typedef kk_int row_function(const void *model, kk_int i, kk_int *col, kk_scalar *val);

sparse sparse_from_rows(int64_t rows, row_function *row, const void *model);
sparse sparse_copy(const kk_csr *a);
/* The graph with every loop, and with an edge between k / per_row and neighbour[k] for each k < rows per_row. */
sparse sparse_graph(kk_int rows, int per_row, const kk_int *neighbour);
/* Row and column order[k] become row and column k. a is freed. */
sparse sparse_permute(sparse *a, const kk_int *order);
void   sparse_free(sparse *a);
/* Turns lengths in start[1..count] into offsets. */
void accumulate(int64_t count, kk_int *start);
/* Sorts, drops repeats, and returns the new length. */
kk_int sort_unique(kk_int count, kk_int *items);

/* A number in [0, 1) that depends on its arguments alone. */
static inline double uniform(int64_t a, int64_t b)
{
  uint64_t bits = (uint64_t)a * 0x9e3779b97f4a7c15ULL + (uint64_t)b * 0xd1b54a32d192ed03ULL + 1;
  for (int round = 0; round < 2; round++) bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9ULL;
  return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

/* exp(U(-1, 1)), the same from both ends of an edge. */
static inline double edge_weight(int64_t i, int64_t j)
{
  return exp(2 * uniform(i < j ? i : j, i < j ? j : i) - 1);
}

/* Entry (i, j) of a Laplacian for an edge of the given weight. A complex one is Hermitian, with the same modulus. */
static inline kk_scalar edge_entry(int64_t i, int64_t j, double weight)
{
  return kk_make((kk_real)(-weight * (KK_COMPLEX ? 0.96 : 1)), (kk_real)(weight * (i < j ? 0.28 : -0.28)));
}

/* ---- grids.c ---- */

sparse make_var5(double scale);
sparse make_var7(double scale);
sparse make_var27(double scale);
sparse make_block81(double scale);
sparse make_anisotropic(double scale);
sparse make_convective(double scale);
sparse make_zeros(double scale);

/* ---- graphs.c ---- */

sparse make_cloud(double scale);
sparse make_powerlaw(double scale);
sparse make_arrow(double scale);
sparse make_arrow_first(double scale);
sparse make_arrow_middle(double scale);
sparse make_permuted(double scale);

/* ---- elements.c ---- */

mesh   mesh_create(kk_int nodes, kk_int cells, int per_cell);
sparse make_p2(mesh coarse, double scale);
sparse make_elasticity(mesh coarse, double scale);

#endif
