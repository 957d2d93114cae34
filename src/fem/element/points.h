// The quadrature points of a block's cells or faces.
#ifndef GP_FEM_ELEMENT_POINTS_H
#define GP_FEM_ELEMENT_POINTS_H

#include "fem/space/cell_set.h"
#include "mesh/cell/cubature.h"

typedef enum gp_quadrature {
  GP_GAUSS,        // order + 2 points along an axis. Other cells are exact for their mass matrix.
  GP_LOBATTO,      // The nodes.
  GP_FINE_GAUSS,   // Two points or four degrees more, for errors.
  GP_CENTRE,       // One point, of weight 1.
  GP_THREE_PLANES, // In a hexahedron: the next along x and y, and gp_thirds along z.
  GP_SCALED_GAUSS, // GP_GAUSS, with the weights for values that are divided by gp_point_scale.
} gp_quadrature;

static inline bool gp_is_gauss(gp_quadrature quadrature) {
  return quadrature == GP_GAUSS || quadrature == GP_FINE_GAUSS || quadrature == GP_SCALED_GAUSS;
}

// The ends and the middle, each of weight 1.
static inline gp_points gp_thirds(void) {
  return (gp_points){3, {0, 0.5, 1}, {1, 1, 1}};
}

// Along an axis of a tensor product.
gp_points gp_quadrature_points(const gp_space *space, gp_quadrature quadrature);
// Likewise, for the block's own choice. A cut cell has enough to interpolate a product of two
// functions, and a cut face one more for its normal.
gp_points gp_axis_points(const gp_cell_block *block, gp_quadrature quadrature);
// The tuned kernels keep a value at a Gauss point divided by this for each of its axes. That puts
// ones on the diagonal of their folded interpolation matrix, which saves those multiplications.
double gp_point_scale(const gp_space *space, int count, int point);

// Of other cells.
void gp_dense_points(const gp_cell_block *block, gp_quadrature quadrature, gp_cubature *points);

// In one cell or face.
int gp_point_count(const gp_cell_block *block, gp_quadrature quadrature);
// The most of that, which arrays at the set's points have room for.
int gp_point_stride(const gp_cell_set *set, gp_quadrature quadrature);

#endif
