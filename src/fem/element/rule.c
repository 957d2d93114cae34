#include "fem/element/rule.h"

#include "base/integer.h"
#include "fem/element/dense_matrices.h"

static void fill_axis(const gp_space *space, const gp_points *points, gp_axis_rule *axis) {
  const gp_points nodes = gp_quadrature_points(space, GP_LOBATTO);
  const gp_points map_nodes = gp_equally_spaced_points(space->mesh->geometry_order + 1);
  gp_lagrange_matrices(&nodes, points, &axis->basis[0], &axis->basis[1]);
  gp_lagrange_matrices(&map_nodes, points, &axis->map[0], &axis->map[1]);
  for (int derivatives = 0; derivatives < 3; derivatives++) {
    gp_axis_matrix *product = &axis->basis_products[derivatives];
    *product = axis->basis[derivatives > 0];
    for (int i = 0; i < product->rows * product->columns; i++) {
      product->entries[i] *= axis->basis[derivatives > 1].entries[i];
    }
  }
}

static void fill_corner_basis(int dim, int side, gp_rule *rule) {
  for (int point = 0; point < rule->point_count; point++) {
    for (int i = 0; i < 4 << dim; i++) {
      const int corner = i / 4;
      const int derivative = i % 4;
      double product = derivative < dim || derivative == 3;
      for (int axis = 0, rest = point; axis < dim; axis++, rest /= side) {
        const gp_axis_matrix *basis = &rule->axes[axis].basis[derivative == axis];
        product *= basis->entries[2 * (rest % side) + (corner >> axis & 1)];
      }
      rule->corner_basis[point][corner][derivative] = product;
    }
  }
}

static void fill_tensor_rule(const gp_cell_block *block, gp_quadrature quadrature,
                             const gp_points *points, gp_rule *rule) {
  static const gp_points low_end = {.count = 1, .at = {0}, .weights = {1}};
  const gp_points thirds = gp_thirds();
  const gp_points *along_z = quadrature == GP_THREE_PLANES ? &thirds : points;
  const int dim = block->space->mesh->dim;
  rule->point_count = gp_point_count(block, quadrature);
  for (int axis = 0; axis < dim; axis++) {
    const gp_points *own = axis == 2 ? along_z : points;
    fill_axis(block->space, axis == rule->face_axis ? &low_end : own, &rule->axes[axis]);
  }
  for (int point = 0; point < rule->point_count; point++) {
    rule->weights[point] = 1;
    for (int axis = 0, rest = point; axis < dim - gp_is_on_sides(block);
         axis++, rest /= points->count) {
      rule->weights[point] *= (axis == 2 ? along_z : points)->weights[rest % points->count];
    }
  }
  if (block->space->order == 1 && points->count <= 3) {
    fill_corner_basis(dim, points->count, rule);
  }
}

gp_status gp_rule_create(gp_context *context, const gp_cell_block *block, gp_quadrature quadrature,
                         gp_dtype dtype, gp_device_rule *rule) {
  gp_rule filled = {.map_node_count = gp_lattice_of(block->shape.kind, block->map_order)->count,
                    .face_axis = block->shape.face_axis,
                    .is_dense = gp_is_dense(block)};
  const int64_t nodes = gp_max(block->cell_nodes, filled.map_node_count);
  if (filled.is_dense) {
    gp_cubature points;
    gp_dense_points(block, quadrature, &points);
    rule->array_size = (int)gp_max(nodes, points.count);
    return gp_upload_dense_rule(context, block, &points, dtype, &filled, &rule->buffer);
  }
  const gp_points points = gp_axis_points(block, quadrature);
  rule->array_size = (int)gp_max(nodes, gp_power(points.count, block->space->mesh->dim));
  fill_tensor_rule(block, quadrature, &points, &filled);
  return gp_buffer_create_from(context, block->device, &filled, sizeof filled, &rule->buffer);
}
