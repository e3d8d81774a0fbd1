/* Graph Laplacians on grids. The edges that leave the grid add to the diagonal, which holds the boundary at zero. */
#include "operators.h"
#include <stdlib.h>

enum { MOST_BLOCK = 4 };

typedef struct {
  int    side, dimensions;
  bool   corners;    /* 27 points and not 7 */
  double axis[3];    /* factors of the weights along x, y and z */
  double convection; /* the cell Peclet number at the rim */
  int    block_size;
  double block[MOST_BLOCK][MOST_BLOCK];
} grid;

/* The upwind share of the edge from a point in the direction d, in a flow that spirals about the z axis. */
static double upwind(const grid *g, const int at[3], const int d[3])
{
  const double x = 2.0 * at[0] / g->side - 1, y = 2.0 * at[1] / g->side - 1;
  return g->convection * fmax(0, y * d[0] - x * d[1] - 0.3 * d[2]);
}

/* A row of the scalar operator. */
static kk_int point_row(const grid *g, kk_int i, kk_int *col, kk_scalar *val)
{
  const int64_t n = g->side, padded = n + 2;
  const int     at[3]  = {(int)(i % n), (int)(i / n % n), (int)(i / n / n)};
  const int64_t key    = (at[2] * padded + at[1]) * padded + at[0];
  const int     reach  = g->dimensions == 3;
  kk_int        length = 0, centre = 0;
  double        sum = 0;

  for (int k = reach ? 0 : 9; k < (reach ? 27 : 18); k++) {
    const int d[3] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1}, steps = abs(d[0]) + abs(d[1]) + abs(d[2]);
    if (steps > 1 && !g->corners) continue;
    bool inside = true;
    for (int axis = 0; axis < 3; axis++) inside &= at[axis] + d[axis] >= 0 && at[axis] + d[axis] < n;
    if (!steps) centre = length;
    if (col) {
      const kk_int j      = (kk_int)(i + (d[2] * n + d[1]) * n + d[0]);
      double       weight = 0;
      if (steps)
        weight = edge_weight(key, key + (d[2] * padded + d[1]) * padded + d[0]) * g->axis[d[2] ? 2 : abs(d[1])];
      if (g->convection > 0) weight += upwind(g, at, d);
      sum += weight;
      if (inside) col[length] = j, val[length] = edge_entry(i, j, weight);
    }
    length += inside;
  }
  if (col) val[centre] = kk_make((kk_real)sum, 0);
  return length;
}

/* A row of the Kronecker product of the scalar operator and the block. */
static kk_int grid_row(const void *model, kk_int i, kk_int *col, kk_scalar *val)
{
  const grid *g = model;
  const int   b = g->block_size;
  kk_int      point_col[27];
  kk_scalar   point_val[27];

  if (b == 1 || !col) return b * point_row(g, i / b, col, val);
  const kk_int length = point_row(g, i / b, point_col, point_val);
  for (kk_int k = 0; k < length; k++)
    for (int c = 0; c < b; c++) {
      col[k * b + c] = point_col[k] * b + c;
      val[k * b + c] = point_val[k] * (kk_real)g->block[i % b][c];
    }
  return b * length;
}

/* g has the full size, and zeros where it keeps the defaults. */
static sparse make_grid(grid g, double scale)
{
  g.side = (int)fmax(2, round(g.side * pow(scale, 1.0 / g.dimensions)));
  if (!g.block_size) g.block_size = 1;
  if (g.axis[0] == 0) g.axis[0] = g.axis[1] = g.axis[2] = 1;
  return sparse_from_rows((int64_t)pow(g.side, g.dimensions) * g.block_size, grid_row, &g);
}

sparse make_var5(double scale)
{
  return make_grid((grid){.side = 2048, .dimensions = 2}, scale);
}

sparse make_var7(double scale)
{
  return make_grid((grid){.side = 160, .dimensions = 3}, scale);
}

sparse make_var27(double scale)
{
  return make_grid((grid){.side = 100, .dimensions = 3, .corners = true}, scale);
}

sparse make_block81(double scale)
{
  const grid g = {.side       = 50,
                  .dimensions = 3,
                  .corners    = true,
                  .block_size = 3,
                  .block      = {{2.1, 0.53, 0.27}, {0.53, 1.7, 0.41}, {0.27, 0.41, 1.3}}};
  return make_grid(g, scale);
}

sparse make_anisotropic(double scale)
{
  return make_grid((grid){.side = 160, .dimensions = 3, .axis = {1, 1e-2, 1e-4}}, scale);
}

sparse make_convective(double scale)
{
  return make_grid((grid){.side = 160, .dimensions = 3, .convection = 10}, scale);
}

sparse make_zeros(double scale)
{
  const grid g = {
      .side = 42, .dimensions = 3, .corners = true, .block_size = 4, .block = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}}};
  return make_grid(g, scale);
}
