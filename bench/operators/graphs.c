/* Laplacians of graphs with no grid structure. */
#include "operators.h"
#include <stdlib.h>

enum { NEIGHBOURS = 12, POINTS_PER_CELL = 4, LINKS = 7 };

/* Gives a graph the values of its Laplacian. The diagonal of row i grows by held[i], or by 0.1 if held is NULL. */
static void set_laplacian(sparse *graph, const float *held)
{
  graph->val = allocate(graph->row_start[graph->rows], sizeof *graph->val);
#pragma omp parallel for schedule(static)
  for (kk_int i = 0; i < graph->rows; i++) {
    double sum      = held ? held[i] : 0.1;
    kk_int diagonal = 0;
    for (kk_int p = graph->row_start[i]; p < graph->row_start[i + 1]; p++) {
      const kk_int j      = graph->col[p];
      const double weight = j == i ? 0 : edge_weight(i, j);
      if (j == i) diagonal = p;
      graph->val[p] = edge_entry(i, j, weight);
      sum += weight;
    }
    graph->val[diagonal] = kk_make((kk_real)sum, 0);
  }
}

/* Random points in a cube of side^3 unit cells, sorted by cell. */
typedef struct {
  int     side;
  kk_int *cell_start; /* side^3 + 1 */
  float (*point)[3];
} cloud;

static cloud scatter_points(kk_int count)
{
  cloud c = {.side = (int)ceil(cbrt((double)count / POINTS_PER_CELL)), .point = allocate(count, sizeof *c.point)};
  const int64_t n = c.side, cells = n * n * n;

  c.cell_start = allocate(cells + 1, sizeof *c.cell_start);
  for (kk_int i = 0; i < count; i++) c.cell_start[(int64_t)(uniform(i, -3) * (double)cells) + 1]++;
  accumulate(cells, c.cell_start);
#pragma omp parallel for
  for (int64_t cell = 0; cell < cells; cell++) {
    const int64_t corner[3] = {cell % n, cell / n % n, cell / n / n};
    for (kk_int i = c.cell_start[cell]; i < c.cell_start[cell + 1]; i++)
      for (int axis = 0; axis < 3; axis++) c.point[i][axis] = (float)((double)corner[axis] + uniform(i, -4 - axis));
  }
  return c;
}

/* The nearest points to point i among those within radius of it. Returns whether there are enough of them. */
static bool search(const cloud *c, kk_int i, float radius, kk_int nearest[NEIGHBOURS])
{
  const float *x = c->point[i];
  float        distance[NEIGHBOURS];
  int          low[3], high[3];

  for (int k = 0; k < NEIGHBOURS; k++) distance[k] = radius * radius, nearest[k] = -1;
  for (int axis = 0; axis < 3; axis++) {
    low[axis]  = x[axis] > radius ? (int)(x[axis] - radius) : 0;
    high[axis] = x[axis] + radius < (float)c->side ? (int)(x[axis] + radius) + 1 : c->side;
  }
  for (int64_t z = low[2]; z < high[2]; z++)
    for (int64_t y = low[1]; y < high[1]; y++) {
      const kk_int *line = c->cell_start + (z * c->side + y) * c->side;
      for (kk_int j = line[low[0]]; j < line[high[0]]; j++) {
        const float dx = c->point[j][0] - x[0], dy = c->point[j][1] - x[1], dz = c->point[j][2] - x[2];
        const float square = dx * dx + dy * dy + dz * dz;
        int         k      = NEIGHBOURS - 1;
        if (square >= distance[k] || j == i) continue;
        for (; k > 0 && distance[k - 1] > square; k--) distance[k] = distance[k - 1], nearest[k] = nearest[k - 1];
        distance[k] = square, nearest[k] = j;
      }
    }
  return nearest[NEIGHBOURS - 1] >= 0;
}

static kk_int degree(const sparse *graph, kk_int i)
{
  return graph->row_start[i + 1] - graph->row_start[i];
}

/* Reverse Cuthill-McKee, from the first node of each component. */
static kk_int *reverse_cuthill_mckee(const sparse *graph)
{
  kk_int *order = allocate(graph->rows, sizeof *order);
  bool   *seen  = allocate(graph->rows, sizeof *seen);
  kk_int  head = graph->rows, tail = graph->rows; /* the queue grows downwards, which reverses it */

  for (kk_int root = 0; root < graph->rows; root++) {
    if (!seen[root]) seen[root] = true, order[--tail] = root;
    while (head > tail) {
      const kk_int i = order[--head], siblings = tail;
      /* The search waits for memory, since each row lies far from the last. */
      if (head - tail > 16) __builtin_prefetch(graph->row_start + order[head - 16]);
      if (head - tail > 8) __builtin_prefetch(graph->col + graph->row_start[order[head - 8]]);
      for (kk_int p = graph->row_start[i]; p < graph->row_start[i + 1]; p++) {
        const kk_int j = graph->col[p];
        if (seen[j]) continue;
        kk_int k = --tail;
        for (; k + 1 < siblings && degree(graph, order[k + 1]) > degree(graph, j); k++) order[k] = order[k + 1];
        order[k] = j, seen[j] = true;
      }
    }
  }
  free(seen);
  return order;
}

sparse make_cloud(double scale)
{
  const kk_int rows    = (kk_int)fmax(NEIGHBOURS + 1, 2e6 * scale);
  const cloud  c       = scatter_points(rows);
  kk_int      *nearest = allocate((int64_t)rows * NEIGHBOURS, sizeof *nearest);
  float       *held    = allocate(rows, sizeof *held);

#pragma omp parallel for schedule(dynamic, 1024)
  for (kk_int i = 0; i < rows; i++) {
    float radius = 1.05F;
    while (!search(&c, i, radius, nearest + (int64_t)i * NEIGHBOURS)) radius *= 1.4F;
    /* Points within about one spacing of a face are tied to it. */
    for (int axis = 0; axis < 3; axis++)
      if (c.point[i][axis] < 0.6F || c.point[i][axis] > (float)c.side - 0.6F) held[i] += 4;
  }
  sparse graph = sparse_graph(rows, NEIGHBOURS, nearest);
  set_laplacian(&graph, held);
  kk_int      *order = reverse_cuthill_mckee(&graph);
  const sparse a     = sparse_permute(&graph, order);
  free(order), free(held), free(nearest), free(c.point), free(c.cell_start);
  return a;
}

static kk_int *random_order(kk_int count)
{
  kk_int *order = allocate(count, sizeof *order);

  for (kk_int k = 0; k < count; k++) {
    const kk_int other = (kk_int)(uniform(k, -7) * (double)(k + 1));
    order[k]           = order[other];
    order[other]       = k;
  }
  return order;
}

/* Each node links to the node of rank n u^3, so the share of nodes with degree d falls as d^-2.5. */
sparse make_powerlaw(double scale)
{
  const kk_int rows = (kk_int)fmax(2, 2e6 * scale);
  kk_int      *link = allocate((int64_t)rows * LINKS, sizeof *link), *by_rank = random_order(rows);

#pragma omp parallel for
  for (int64_t k = 0; k < (int64_t)rows * LINKS; k++) {
    const double u = uniform(k, -8);
    link[k]        = by_rank[(kk_int)(u * u * u * (double)rows)];
  }
  sparse a = sparse_graph(rows, LINKS, link);
  set_laplacian(&a, NULL);
  free(by_rank), free(link);
  return a;
}

/* One more node, tied to all others with weight 0.001, as a global constraint would be. */
static kk_int arrow_row(const void *model, kk_int i, kk_int *col, kk_scalar *val)
{
  const sparse *a      = model;
  const double  weight = 1e-3;
  const kk_int  length = i == a->rows ? a->rows : degree(a, i);

  if (!col) return length + 1;
  for (kk_int k = 0; k < length; k++) {
    col[k] = i == a->rows ? k : a->col[a->row_start[i] + k];
    val[k] = i == a->rows ? edge_entry(i, k, weight) : a->val[a->row_start[i] + k];
    if (col[k] == i) val[k] = val[k] + kk_make((kk_real)weight, 0);
  }
  col[length] = a->rows;
  val[length] = i == a->rows ? kk_make((kk_real)(weight * (double)a->rows), 0) : edge_entry(i, a->rows, weight);
  return length + 1;
}

sparse make_arrow(double scale)
{
  sparse       inner = make_var7(0.79 * scale);
  const sparse a     = sparse_from_rows(inner.rows + 1, arrow_row, &inner);

  sparse_free(&inner);
  return a;
}

/* The arrow with its last row and column moved to that share of the way through the others. */
static sparse moved_arrow(double scale, double share)
{
  sparse       last  = make_arrow(scale);
  const kk_int place = (kk_int)(share * (double)last.rows);
  kk_int      *order = allocate(last.rows, sizeof *order);

  for (kk_int k = 0; k < last.rows; k++) order[k] = k == place ? last.rows - 1 : k - (k > place);
  const sparse a = sparse_permute(&last, order);
  free(order);
  return a;
}

sparse make_arrow_first(double scale)
{
  return moved_arrow(scale, 0);
}

sparse make_arrow_middle(double scale)
{
  return moved_arrow(scale, 0.5);
}

sparse make_permuted(double scale)
{
  sparse       natural = make_var7(scale);
  kk_int      *order   = random_order(natural.rows);
  const sparse a       = sparse_permute(&natural, order);

  free(order);
  return a;
}
