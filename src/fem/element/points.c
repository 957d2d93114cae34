#include "fem/element/points.h"

#include "base/integer.h"
#include "mesh/cell/basis.h"

#include <string.h>

static gp_points axis_nodes(const gp_space *space) {
  return space->spacing == GP_EQUAL_SPACING ? gp_equally_spaced_points(space->order + 1)
                                            : gp_lobatto_points(space->order + 1);
}

double gp_point_scale(const gp_space *space, int count, int point) {
  const int order = space->order;
  const int outer = (int)gp_min(point, count - 1 - point);
  if (2 * outer > order) {
    return 1; // A point in the middle, which has no node to pair with.
  }
  const gp_points nodes = axis_nodes(space);
  double values[GP_MAX_AXIS_NODES];
  gp_lagrange(&nodes, gp_gauss_points(count).at[outer], values, NULL);
  return (values[outer] + values[order - outer]) / 2;
}

static gp_points scaled_gauss_points(const gp_space *space, int count) {
  gp_points points = gp_gauss_points(count);
  for (int i = 0; i < count; i++) {
    const double scale = gp_point_scale(space, count, i);
    points.weights[i] *= scale * scale;
  }
  return points;
}

gp_points gp_quadrature_points(const gp_space *space, gp_quadrature quadrature) {
  switch (quadrature) {
  case GP_LOBATTO:
    return axis_nodes(space);
  case GP_FINE_GAUSS:
    return gp_gauss_points(space->order + 4);
  case GP_CENTRE:
    return gp_gauss_points(1);
  case GP_THREE_PLANES:
  case GP_SCALED_GAUSS:
    return scaled_gauss_points(space, space->order + 2);
  default:
    return gp_gauss_points(space->order + 2);
  }
}

gp_points gp_axis_points(const gp_cell_block *block, gp_quadrature quadrature) {
  const gp_point_choice choice = block->point_choice;
  if (block->shape.is_cut && gp_is_gauss(quadrature)) {
    const int count = 2 * choice.space->order + 1 + block->on_faces;
    return quadrature == GP_SCALED_GAUSS ? scaled_gauss_points(choice.space, count)
           : quadrature == GP_GAUSS ? gp_gauss_points((int)gp_max(count, choice.degree / 2 + 1))
                                    : gp_gauss_points(count + 2);
  }
  return quadrature == GP_GAUSS && choice.degree > 0
             ? gp_gauss_points(choice.degree / 2 + 1)
             : gp_quadrature_points(choice.space, quadrature);
}

// Each node weighs its function's integral.
static void make_nodal_rule(gp_cell_kind kind, const gp_space *space, gp_cubature *points) {
  const gp_basis *basis = gp_basis_of(kind, space->order, space->spacing);
  double integrals[GP_MAX_CELL_NODES] = {0};
  gp_make_cubature(kind, space->order, points);
  for (int point = 0; point < points->count; point++) {
    double values[GP_MAX_CELL_NODES];
    gp_basis_weights(basis, points->at[point], values);
    for (int node = 0; node < basis->count; node++) {
      integrals[node] += points->weights[point] * values[node];
    }
  }
  points->count = basis->count;
  memcpy(points->at, basis->nodes, (size_t)basis->count * sizeof points->at[0]);
  memcpy(points->weights, integrals, (size_t)basis->count * sizeof integrals[0]);
}

// The side on which turned faces lie.
static int low_side(gp_cell_kind kind, int axis) {
  int side = 0;
  while (gp_reference_cells[kind].sides[side].plane[axis] != 1) {
    side++;
  }
  return side;
}

static int chosen_degree(const gp_cell_block *block) {
  const gp_point_choice choice = block->point_choice;
  const bool is_affine_simplex = block->shape.is_affine && gp_is_simplex(block->shape.kind);
  return is_affine_simplex && choice.affine_degree > 0 ? choice.affine_degree : choice.degree;
}

void gp_dense_points(const gp_cell_block *block, gp_quadrature quadrature, gp_cubature *points) {
  const gp_space *space = block->point_choice.space;
  const gp_cell_kind cell = block->shape.kind;
  const int side = block->on_faces ? low_side(cell, block->shape.face_axis) : 0;
  const gp_cell_kind kind = block->on_faces ? gp_side_of(cell, side)->kind : cell;
  if (quadrature == GP_LOBATTO) {
    make_nodal_rule(kind, space, points);
  } else if (quadrature == GP_CENTRE) {
    points->count = 1;
    points->weights[0] = 1;
    memcpy(points->at[0], gp_reference_cells[kind].centre, sizeof points->at[0]);
  } else if (quadrature == GP_GAUSS && chosen_degree(block) > 0) {
    gp_make_cubature(kind, chosen_degree(block), points);
  } else {
    // Also exact for a function times the Jacobian's determinant, so that loads add up.
    const bool has_products = !block->shape.is_affine && !gp_is_simplex(cell);
    const int of_measure = gp_reference_cells[cell].dim * (block->map_order - 1) + 2 * has_products;
    const int degree = space->order + (int)gp_max(space->order, of_measure);
    gp_make_cubature(kind, degree + (quadrature == GP_FINE_GAUSS ? 4 : 0), points);
  }
  for (int point = 0; block->on_faces && point < points->count; point++) {
    const double on_side[2] = {points->at[point][0], points->at[point][1]};
    gp_side_point(cell, side, on_side, points->at[point]);
  }
}

int gp_point_count(const gp_cell_block *block, gp_quadrature quadrature) {
  if (gp_is_dense(block)) {
    gp_cubature points;
    gp_dense_points(block, quadrature, &points);
    return points.count;
  }
  const int count = gp_axis_points(block, quadrature).count;
  if (quadrature == GP_THREE_PLANES) {
    return count * count * gp_thirds().count;
  }
  return (int)gp_power(count, block->space->mesh->dim - gp_is_on_sides(block));
}

int gp_point_stride(const gp_cell_set *set, gp_quadrature quadrature) {
  int most = 0;
  for (int i = 0; i < set->block_count; i++) {
    most = (int)gp_max(most, gp_point_count(set->blocks[i], quadrature));
  }
  return most;
}
