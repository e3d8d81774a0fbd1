/* Finite-element matrices on a uniformly refined mesh of tetrahedra, without the unknowns on its boundary. As in
   DMPlex, the nodes of each refinement follow those of the coarser mesh, in the order of the cells. */
#include "operators.h"
#include <stdlib.h>
#include <string.h>

enum { EDGES = 6, QUADRATIC = 4 + EDGES };

/* Node 4 + e of a quadratic cell is the middle of edge e. */
static const int edge_ends[EDGES][2] = {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}};
/* Bey's subdivision, under which the cells keep their quality. */
static const int children[8][4] = {{0, 4, 5, 6}, {4, 1, 7, 8}, {5, 7, 2, 9}, {6, 8, 9, 3},
                                   {4, 5, 6, 8}, {4, 5, 7, 8}, {5, 6, 8, 9}, {5, 7, 8, 9}};

mesh mesh_create(kk_int nodes, kk_int cells, int per_cell)
{
  return (mesh){nodes,
                cells,
                per_cell,
                allocate((int64_t)cells * per_cell, sizeof(kk_int)),
                allocate(nodes, sizeof(double[3])),
                allocate(nodes, sizeof(bool))};
}

static void mesh_free(mesh *m)
{
  free(m->node), free(m->point), free(m->outer);
}

/* Row v lists the positions in m->node that hold v, in order. */
static sparse incidence(const mesh *m)
{
  const kk_int positions = m->cells * m->per_cell;
  sparse       at = {m->nodes, allocate(m->nodes + 2, sizeof(kk_int)), allocate(positions, sizeof(kk_int)), NULL};

  for (kk_int p = 0; p < positions; p++) at.row_start[m->node[p] + 2]++;
  accumulate(m->nodes + 1, at.row_start);
  for (kk_int p = 0; p < positions; p++) at.col[at.row_start[m->node[p] + 1]++] = p;
  return at;
}

static int corner_of(const mesh *m, kk_int cell, kk_int vertex)
{
  int corner = 3;
  while (corner >= 0 && m->node[4 * cell + corner] != vertex) corner--;
  return corner;
}

/* The first place, as EDGES cell + edge, where the edge between two vertices occurs. */
static kk_int first_place(const mesh *m, const sparse *at, kk_int u, kk_int v)
{
  for (kk_int p = at->row_start[u];; p++) {
    const kk_int cell = at->col[p] / 4;
    const int    a = (int)(at->col[p] % 4), b = corner_of(m, cell, v);
    if (b >= 0) return EDGES * cell + a + b - (!a || !b);
  }
}

/* Whether no other cell has the face that lies opposite the given corner. */
static bool face_is_outer(const mesh *m, const sparse *at, kk_int cell, int corner)
{
  const kk_int *v = m->node + 4 * cell;
  const kk_int  a = v[(corner + 1) % 4], b = v[(corner + 2) % 4], c = v[(corner + 3) % 4];

  if (!m->outer[a] || !m->outer[b] || !m->outer[c]) return false;
  for (kk_int p = at->row_start[a]; p < at->row_start[a + 1]; p++) {
    const kk_int other = at->col[p] / 4;
    if (other != cell && corner_of(m, other, b) >= 0 && corner_of(m, other, c) >= 0) return false;
  }
  return true;
}

/* The same cells with a node added on each edge. m may mark too many nodes as outer; the result is exact. */
static mesh add_midpoints(mesh *m)
{
  sparse  at     = incidence(m);
  kk_int *middle = allocate((int64_t)EDGES * m->cells, sizeof *middle), nodes = m->nodes;

#pragma omp parallel for
  for (kk_int k = 0; k < EDGES * m->cells; k++) {
    const kk_int *v = m->node + 4 * (k / EDGES);
    middle[k]       = first_place(m, &at, v[edge_ends[k % EDGES][0]], v[edge_ends[k % EDGES][1]]);
  }
  for (kk_int k = 0; k < EDGES * m->cells; k++) middle[k] = middle[k] == k ? nodes++ : middle[middle[k]];
  mesh q = mesh_create(nodes, m->cells, QUADRATIC);
  memcpy(q.point, m->point, (size_t)m->nodes * sizeof *q.point);
  for (kk_int cell = 0; cell < m->cells; cell++) {
    kk_int *v = q.node + QUADRATIC * cell;
    memcpy(v, m->node + 4 * cell, 4 * sizeof *v);
    for (int e = 0; e < EDGES; e++) {
      v[4 + e] = middle[EDGES * cell + e];
      for (int d = 0; d < 3; d++)
        q.point[v[4 + e]][d] = (q.point[v[edge_ends[e][0]]][d] + q.point[v[edge_ends[e][1]]][d]) / 2;
    }
    for (int corner = 0; corner < 4; corner++) {
      if (!face_is_outer(m, &at, cell, corner)) continue;
      for (int e = 0; e < EDGES; e++) {
        const int a = edge_ends[e][0], b = edge_ends[e][1];
        if (a != corner && b != corner) q.outer[v[a]] = q.outer[v[b]] = q.outer[v[4 + e]] = true;
      }
    }
  }
  free(middle), sparse_free(&at), mesh_free(m);
  return q;
}

/* Refines, at least once, until the number of cells is nearest to the given one. */
static mesh refine(mesh m, double cells)
{
  do {
    const mesh q = add_midpoints(&m);
    m            = (mesh){q.nodes, 8 * q.cells, 4, allocate(32 * (int64_t)q.cells, sizeof(kk_int)), q.point, q.outer};
#pragma omp parallel for
    for (kk_int k = 0; k < 4 * m.cells; k++) m.node[k] = q.node[k / 32 * QUADRATIC + children[k / 4 % 8][k % 4]];
    free(q.node);
  } while ((double)m.cells * sqrt(8) < cells);
  return m;
}

/* The gradients of the barycentric coordinates. Returns the volume. */
static double gradients(const mesh *m, const kk_int *v, double g[4][3])
{
  double e[3][3], determinant = 0;

  for (int k = 0; k < 3; k++)
    for (int d = 0; d < 3; d++) e[k][d] = m->point[v[k + 1]][d] - m->point[v[0]][d];
  for (int k = 0; k < 3; k++)
    for (int d = 0; d < 3; d++)
      g[k + 1][d] = e[(k + 1) % 3][(d + 1) % 3] * e[(k + 2) % 3][(d + 2) % 3] -
                    e[(k + 1) % 3][(d + 2) % 3] * e[(k + 2) % 3][(d + 1) % 3];
  for (int d = 0; d < 3; d++) determinant += e[0][d] * g[1][d];
  for (int d = 0; d < 3; d++) {
    for (int k = 1; k < 4; k++) g[k][d] *= 1 / determinant;
    g[0][d] = -g[1][d] - g[2][d] - g[3][d];
  }
  return fabs(determinant) / 6;
}

static double dot(const double a[3], const double b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The gradient of quadratic basis function a at point q of the four-point rule, which is exact for this matrix. */
static void quadratic_gradient(double g[4][3], int a, int q, double gradient[3])
{
  const double near = (5 + 3 * sqrt(5)) / 20, far = (5 - sqrt(5)) / 20;
  const int    i = a < 4 ? a : edge_ends[a - 4][0], j = a < 4 ? a : edge_ends[a - 4][1];
  const double at_i = i == q ? near : far, at_j = j == q ? near : far;

  for (int d = 0; d < 3; d++) gradient[d] = a < 4 ? (4 * at_i - 1) * g[i][d] : 4 * (at_j * g[i][d] + at_i * g[j][d]);
}

/* Row (a, component) of an element matrix over its volume: the Laplacian on quadratic cells, and on linear ones
   elasticity with both Lame parameters 1. */
static void element_row(int per_cell, double g[4][3], int a, int component, double row[12])
{
  for (int k = 0; k < 12; k++) row[k] = 0;
  for (int q = 0; per_cell == QUADRATIC && q < 4; q++) {
    double of_a[3], of_b[3];
    quadratic_gradient(g, a, q, of_a);
    for (int b = 0; b < QUADRATIC; b++) quadratic_gradient(g, b, q, of_b), row[b] += dot(of_a, of_b) / 4;
  }
  for (int b = 0; per_cell == 4 && b < 4; b++) {
    for (int d = 0; d < 3; d++) row[3 * b + d] = g[a][component] * g[b][d] + g[a][d] * g[b][component];
    row[3 * b + component] += dot(g[a], g[b]);
  }
}

typedef struct {
  mesh    m;
  sparse  at;
  int     components;
  kk_int *inner, *number; /* the inner nodes, and each one's place among them */
} assembly;

enum { MOST_NEIGHBOURS = 4096 };

static kk_int assembled_row(const void *model, kk_int i, kk_int *col, kk_scalar *val)
{
  const assembly *s = model;
  const int       n = s->m.per_cell, b = s->components;
  const kk_int    first = s->at.row_start[s->inner[i / b]], last = s->at.row_start[s->inner[i / b] + 1];
  kk_int          list[MOST_NEIGHBOURS], length                  = 0;

  if ((last - first) * n > MOST_NEIGHBOURS) give_up("a vertex of the mesh is in hundreds of cells");
  for (kk_int p = first; p < last; p++)
    for (int k = 0; k < n; k++) {
      const kk_int node = s->m.node[s->at.col[p] / n * n + k];
      if (!s->m.outer[node]) list[length++] = s->number[node];
    }
  length = sort_unique(length, list);
  if (!col) return b * length;
  for (kk_int k = 0; k < b * length; k++) col[k] = b * list[k / b] + k % b;
  for (kk_int p = first; p < last; p++) {
    const kk_int *v = s->m.node + s->at.col[p] / n * n;
    double        g[4][3], row[12];
    const double  volume = gradients(&s->m, v, g);
    element_row(n, g, (int)(s->at.col[p] % n), (int)(i % b), row);
    for (int k = 0; k < n; k++) {
      if (s->m.outer[v[k]]) continue;
      kk_int place = 0;
      for (kk_int l = 0; l < length; l++) place += list[l] < s->number[v[k]];
      for (int d = 0; d < b; d++)
        val[b * place + d] = val[b * place + d] + kk_make((kk_real)(volume * row[b * k + d]), 0);
    }
  }
  return b * length;
}

static sparse assemble(mesh m, int components)
{
  assembly s     = {m, incidence(&m), components, allocate(m.nodes, sizeof(kk_int)), allocate(m.nodes, sizeof(kk_int))};
  kk_int   count = 0;

  for (kk_int v = 0; v < m.nodes; v++)
    if (!m.outer[v] && s.at.row_start[v] < s.at.row_start[v + 1]) s.number[v] = count, s.inner[count++] = v;
  const sparse a = sparse_from_rows((int64_t)count * components, assembled_row, &s);
  free(s.inner), free(s.number), sparse_free(&s.at), mesh_free(&m);
  return a;
}

sparse make_p2(mesh coarse, double scale)
{
  mesh fine = refine(coarse, scale * 3e7 / 37);
  return assemble(add_midpoints(&fine), 1);
}

sparse make_elasticity(mesh coarse, double scale)
{
  return assemble(refine(coarse, scale * 3e7 / 21), 3);
}
