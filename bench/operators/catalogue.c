/* The operators by name. */
#include "operators.h"
#include <string.h>

const operator_kind operator_kinds[] = {
    {"var7", "7-point Laplacian with random weights, 160^3", make_var7, 1, true, NULL},
    {"var27", "27-point, 100^3", make_var27, 1, true, NULL},
    {"block81", "27-point, 50^3, times a dense 3 x 3 block", make_block81, 3, true, NULL},
    {"cloud", "2 million random points, 12 nearest neighbours, RCM order", make_cloud, 1, true, NULL},
    {"var5", "5-point, 2048^2", make_var5, 1, true, NULL},
    {"p2", "the Laplacian with quadratic elements on -mesh FILE, refined", NULL, 1, true, make_p2},
    {"elasticity", "elasticity with linear elements on -mesh FILE, refined", NULL, 3, true, make_elasticity},
    {"anisotropic", "var7 with weights 1, 0.01 and 0.0001 along the axes", make_anisotropic, 1, true, NULL},
    {"convective", "var7 with upwind convection in a rotating flow; unsymmetric", make_convective, 1, false, NULL},
    {"zeros", "27-point, 42^3, times the 4 x 4 identity, stored as full blocks", make_zeros, 4, true, NULL},
    {"powerlaw", "a graph of 2 million nodes whose degrees follow a power law", make_powerlaw, 1, true, NULL},
    {"arrow", "7-point, 148^3, with one dense row and column", make_arrow, 1, true, NULL},
    {"arrow_first", "arrow with that row and column first", make_arrow_first, 1, true, NULL},
    {"arrow_middle", "arrow with them in the middle", make_arrow_middle, 1, true, NULL},
    {"permuted", "var7 in random order", make_permuted, 1, true, NULL},
    {NULL, NULL, NULL, 0, false, NULL}};

const operator_kind *operator_find(const char name[])
{
  for (const operator_kind *kind = operator_kinds; kind->name; kind++)
    if (!strcmp(kind->name, name)) return kind;
  return NULL;
}
