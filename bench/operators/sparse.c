/* Building and reordering CSR matrices on all threads. */
#include "operators.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void give_up(const char cause[])
{
  (void)fprintf(stderr, "The operator cannot be made: %s.\n", cause);
  exit(EXIT_FAILURE);
}

/* Huge pages spare the generators most page faults, and the peers that read these arrays most TLB misses. */
void *allocate(int64_t count, size_t size)
{
  const size_t page = 4096, bytes = (size_t)count * size;
  char        *memory = calloc((size_t)count + 1, size);
  if (!memory) give_up("memory ran out; lower -scale");
#ifdef MADV_HUGEPAGE
  if (bytes >= 1024 * page) (void)madvise(memory + (page - (uintptr_t)memory % page), bytes - page, MADV_HUGEPAGE);
#endif
  return memory;
}

void accumulate(int64_t count, kk_int *start)
{
  for (int64_t i = 0; i < count; i++)
    if (__builtin_add_overflow(start[i], start[i + 1], &start[i + 1])) give_up("it needs 64-bit indices; lower -scale");
}

static int ascending(const void *a, const void *b)
{
  return (*(const kk_int *)a > *(const kk_int *)b) - (*(const kk_int *)a < *(const kk_int *)b);
}

kk_int sort_unique(kk_int count, kk_int *items)
{
  kk_int kept = 0;

  /* Insertion is several times as fast as qsort() on short rows, and drops repeats as it goes. */
  if (count > 256) qsort(items, (size_t)count, sizeof *items, ascending);
  for (kk_int k = 0; k < count; k++) {
    const kk_int item = items[k];
    kk_int       p    = kept;
    while (p > 0 && items[p - 1] > item) p--;
    if (p > 0 && items[p - 1] == item) continue;
    for (kk_int q = kept++; q > p; q--) items[q] = items[q - 1];
    items[p] = item;
  }
  return kept;
}

sparse sparse_from_rows(int64_t rows, row_function *row, const void *model)
{
  sparse a = {.rows = (kk_int)rows, .row_start = allocate(rows + 1, sizeof(kk_int))};

#pragma omp parallel for schedule(dynamic, 1024)
  for (kk_int i = 0; i < a.rows; i++) a.row_start[i + 1] = row(model, i, NULL, NULL);
  accumulate(rows, a.row_start);
  a.col = allocate(a.row_start[rows], sizeof *a.col);
  a.val = allocate(a.row_start[rows], sizeof *a.val);
#pragma omp parallel for schedule(dynamic, 4096)
  for (kk_int i = 0; i < a.rows; i++) row(model, i, a.col + a.row_start[i], a.val + a.row_start[i]);
  return a;
}

static kk_int copied_row(const void *model, kk_int i, kk_int *col, kk_scalar *val)
{
  const kk_csr *a      = model;
  const kk_int  length = a->row_start[i + 1] - a->row_start[i];

  if (!col) return length;
  memcpy(col, a->col + a->row_start[i], (size_t)length * sizeof *col);
  memcpy(val, a->val + a->row_start[i], (size_t)length * sizeof *val);
  return length;
}

sparse sparse_copy(const kk_csr *a)
{
  return sparse_from_rows(a->rows, copied_row, a);
}

static kk_int fetch_increment(kk_int *counter)
{
  return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

sparse sparse_graph(kk_int rows, int per_row, const kk_int *neighbour)
{
  const int64_t edges = (int64_t)rows * per_row;
  sparse        graph = {.rows = rows, .row_start = allocate(rows + 1, sizeof(kk_int))};
  kk_int       *start = allocate(rows + 1, sizeof *start), *filled = allocate(rows, sizeof *filled);

  /* A row first holds its loop, its own neighbours, and the rows that name it, with repeats. */
#pragma omp parallel for
  for (kk_int i = 0; i < rows; i++) start[i + 1] = filled[i] = per_row + 1;
#pragma omp parallel for
  for (int64_t k = 0; k < edges; k++) fetch_increment(&start[neighbour[k] + 1]);
  accumulate(rows, start);
  kk_int *list = allocate(start[rows], sizeof *list);
#pragma omp parallel for
  for (kk_int i = 0; i < rows; i++) {
    list[start[i] + per_row] = i;
    for (int k = 0; k < per_row; k++) {
      const kk_int j                               = neighbour[(int64_t)i * per_row + k];
      list[start[i] + k]                           = j;
      list[start[j] + fetch_increment(&filled[j])] = i;
    }
  }
#pragma omp parallel for schedule(dynamic, 64)
  for (kk_int i = 0; i < rows; i++) graph.row_start[i + 1] = filled[i] = sort_unique(filled[i], list + start[i]);
  accumulate(rows, graph.row_start);
  graph.col = allocate(graph.row_start[rows], sizeof *graph.col);
#pragma omp parallel for
  for (kk_int i = 0; i < rows; i++)
    memcpy(graph.col + graph.row_start[i], list + start[i], (size_t)filled[i] * sizeof *list);
  free(list), free(filled), free(start);
  return graph;
}

typedef struct {
  const sparse *a;
  const kk_int *order, *inverse;
} permutation;

static kk_int permuted_row(const void *model, kk_int i, kk_int *col, kk_scalar *val)
{
  const permutation *m     = model;
  const kk_int       first = m->a->row_start[m->order[i]], length = m->a->row_start[m->order[i] + 1] - first;

  for (kk_int k = 0; col && k < length; k++) {
    const kk_int j = m->inverse[m->a->col[first + k]];
    kk_int       p = k;
    for (; p > 0 && col[p - 1] > j; p--) col[p] = col[p - 1], val[p] = val[p - 1];
    col[p] = j, val[p] = m->a->val[first + k];
  }
  return length;
}

sparse sparse_permute(sparse *a, const kk_int *order)
{
  kk_int *inverse = allocate(a->rows, sizeof *inverse);

#pragma omp parallel for
  for (kk_int k = 0; k < a->rows; k++) inverse[order[k]] = k;
  const sparse b = sparse_from_rows(a->rows, permuted_row, &(permutation){a, order, inverse});
  free(inverse);
  sparse_free(a);
  return b;
}

void sparse_free(sparse *a)
{
  free(a->row_start), free(a->col), free(a->val);
  *a = (sparse){0};
}
