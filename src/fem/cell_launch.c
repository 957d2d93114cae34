#include "fem/cell_launch.h"

#include "runtime/integer.h"
#include "runtime/ordering.h"
#include "runtime/shape.h"

double gp_point_scale(int order, int point) {
  const int outer = (int)gp_min(point, order + 1 - point);
  if (2 * outer > order) {
    return 1; // The middle point, where there is no middle node.
  }
  const gp_points nodes = gp_lobatto_points(order + 1);
  double values[GP_MAX_AXIS_NODES];
  gp_lagrange(&nodes, gp_gauss_points(order + 2).at[outer], values, NULL);
  return (values[outer] + values[order - outer]) / 2;
}

static gp_points scaled_gauss_points(int order) {
  gp_points points = gp_gauss_points(order + 2);
  for (int i = 0; i < points.count; i++) {
    const double scale = gp_point_scale(order, i);
    points.weights[i] *= scale * scale;
  }
  return points;
}

gp_points gp_quadrature_points(const gp_space *space, gp_quadrature quadrature) {
  switch (quadrature) {
  case GP_LOBATTO:
    return gp_lobatto_points(space->order + 1);
  case GP_FINE_GAUSS:
    return gp_gauss_points(space->order + 4);
  case GP_CENTRE:
    return gp_gauss_points(1);
  case GP_THIRDS:
    return (gp_points){3, {0, 0.5, 1}, {1, 1, 1}};
  case GP_SCALED_GAUSS:
    return scaled_gauss_points(space->order);
  default:
    return gp_gauss_points(space->order + 2);
  }
}

int gp_point_count(const gp_cell_set *set, gp_quadrature quadrature) {
  const int count = gp_quadrature_points(set->space, quadrature).count;
  return (int)gp_power(count, set->space->mesh->dim - set->on_faces);
}

static void fill_axis(const gp_space *space, const gp_points *points, gp_axis_rule *axis) {
  const gp_points nodes = gp_lobatto_points(space->order + 1);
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

gp_status gp_rule_create(gp_context *context, const gp_cell_set *set, const gp_points *points,
                         gp_buffer **rule) {
  static const gp_points low_end = {.count = 1, .at = {0}, .weights = {1}};
  const int dim = set->space->mesh->dim;
  gp_rule filled = {.point_count = (int)gp_power(points->count, dim - set->on_faces),
                    .on_face = set->on_faces};
  for (int axis = 0; axis < dim; axis++) {
    fill_axis(set->space, set->on_faces && axis == dim - 1 ? &low_end : points, &filled.axes[axis]);
  }
  for (int point = 0; point < filled.point_count; point++) {
    filled.weights[point] = 1;
    for (int axis = 0, rest = point; axis < dim - set->on_faces; axis++, rest /= points->count) {
      filled.weights[point] *= points->weights[rest % points->count];
    }
  }
  if (set->space->order == 1 && points->count <= 3) {
    fill_corner_basis(dim, points->count, &filled);
  }
  return gp_buffer_create_from(context, set->device, &filled, sizeof filled, rule);
}

int gp_work_array_size(const gp_cell_set *set, const gp_points *points) {
  const gp_mesh *mesh = set->space->mesh;
  const int64_t nodes = gp_max(set->space->order, mesh->geometry_order) + 1;
  return (int)gp_power(gp_max(points->count, nodes), mesh->dim);
}

int gp_work_threads(int array_size) {
  return array_size <= 32 ? 32 : array_size <= 256 ? 64 : 128;
}

gp_status gp_run_on_cells(gp_context *context, const gp_cell_set *set, gp_launch launch,
                          gp_cell_table *table, gp_cell_grid grid, bool by_colour) {
  if (set->count == 0) {
    return GP_OK;
  }
  if (gp_device_is_host(set->device)) {
    return gp_run(context, set->device, &launch);
  }
  const int64_t bytes_per_cell = launch.bytes_moved / set->count;
  for (int colour = 0; colour < (by_colour ? set->group_count : 1); colour++) {
    table->first_cell = by_colour ? set->group_starts[colour] : 0;
    table->cell_count = by_colour ? set->group_starts[colour + 1] - table->first_cell : set->count;
    int64_t blocks = gp_groups(table->cell_count, grid.cells_in_block);
    blocks = grid.max_blocks > 0 ? gp_min(blocks, grid.max_blocks) : blocks;
    launch.shape = gp_shape_of_blocks(blocks, grid.threads, grid.shared_bytes);
    launch.bytes_moved = bytes_per_cell * table->cell_count;
    if (blocks > 0) {
      GP_TRY(gp_run(context, set->device, &launch));
    }
  }
  return GP_OK;
}

gp_status gp_check_dofs(const gp_cell_set *set, gp_dtype dtype, const gp_array *array,
                        const char *what) {
  const int components = set->space->components;
  const gp_shape flat = gp_vector_shape(set->dof_count);
  const gp_shape by_node = {2, {set->dof_count / components, components}};
  if (!gp_shape_equal(&array->shape, &flat) && !gp_shape_equal(&array->shape, &by_node)) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s has the shape %s, but the space's fields have %s", what,
                   gp_shape_describe(&array->shape).text,
                   gp_shape_describe(components > 1 ? &by_node : &flat).text);
  }
  if (gp_array_device(array) != set->device) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s is on %s, but the operator is on %s; move it with :to",
                   what, gp_array_device(array)->label, set->device->label);
  }
  if (array->dtype != dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s is %s, but the operator is %s; convert it with :astype",
                   what, gp_dtype_name(array->dtype), gp_dtype_name(dtype));
  }
  return GP_OK;
}
