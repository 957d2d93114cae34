#include "fem/element/dense_matrices.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "mesh/cell/basis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Bytes for a device: a header, and then numbers of a dtype.
typedef struct table {
  char *bytes;
  size_t header_size;
  gp_dtype dtype;
  int count; // Of the numbers.
} table;

static gp_dense_matrix reserve(table *t, int rows, int columns) {
  const gp_dense_matrix matrix = {rows, columns, t->count};
  t->count += 2 * rows * columns;
  return matrix;
}

static size_t size_of(const table *t) {
  return t->header_size + (size_t)t->count * gp_dtype_size(t->dtype);
}

static void set_number(const table *t, int at, double number) {
  if (t->dtype == GP_F32) {
    ((float *)(t->bytes + t->header_size))[at] = (float)number;
  } else {
    ((double *)(t->bytes + t->header_size))[at] = number;
  }
}

// What only rounding keeps from 0 is 0, so that a face's integrals stay on its own nodes.
static void set_entry(const table *t, gp_dense_matrix matrix, int row, int column, double entry) {
  entry = fabs(entry) > 2e-14 ? entry : 0;
  set_number(t, matrix.start + column * matrix.rows + row, entry);
  set_number(t, matrix.start + (matrix.rows + row) * matrix.columns + column, entry);
}

static gp_status upload(gp_context *context, gp_device *device, table *t, gp_buffer **buffer) {
  const gp_status status = gp_buffer_create_from(context, device, t->bytes, size_of(t), buffer);
  free(t->bytes);
  return status;
}

static void tabulate(const table *t, const gp_basis *basis, const gp_cubature *points,
                     const gp_dense_matrix *matrices) {
  for (int point = 0; point < points->count; point++) {
    gp_jet functions[GP_MAX_CELL_NODES];
    gp_basis_evaluate(basis, points->at[point], functions);
    for (int node = 0; node < basis->count; node++) {
      set_entry(t, matrices[0], point, node, functions[node].value);
      for (int axis = 0; axis < 3; axis++) {
        set_entry(t, matrices[1 + axis], point, node, functions[node].gradient[axis]);
      }
    }
  }
}

static const gp_basis *basis_of(const gp_cell_block *block) {
  return gp_basis_of(block->shape.kind, block->space->order, block->space->spacing);
}

gp_status gp_upload_dense_rule(gp_context *context, const gp_cell_block *block,
                               const gp_cubature *points, gp_dtype dtype, gp_rule *rule,
                               gp_buffer **buffer) {
  table t = {.header_size = sizeof *rule, .dtype = dtype};
  rule->point_count = points->count;
  memcpy(rule->weights, points->weights, (size_t)points->count * sizeof(double));
  for (int k = 0; k < 4; k++) {
    rule->basis[k] = reserve(&t, points->count, block->cell_nodes);
    rule->map[k] = reserve(&t, points->count, rule->map_node_count);
  }
  GP_TRY(GP_ALLOC(t.bytes, size_of(&t)));
  memcpy(t.bytes, rule, sizeof *rule);
  tabulate(&t, basis_of(block), points, rule->basis);
  tabulate(&t, gp_basis_of(block->shape.kind, block->map_order, GP_EQUAL_SPACING), points,
           rule->map);
  return upload(context, block->device, &t, buffer);
}

static double bernstein_at(int order, const uint8_t *index, const double *point) {
  double value = 1, rest = 1;
  int left = order;
  for (int axis = 0; axis < 3; axis++) {
    for (int k = 1; k <= index[axis]; k++, left--) {
      value *= point[axis] * left / k;
    }
    rest -= point[axis];
  }
  return value * pow(rest, left);
}

// Also makes room for all that has been reserved.
static gp_status tabulate_bernstein(const gp_basis *basis, gp_dense_matrix to_coefficients,
                                    table *t) {
  enum { MOST = 35 };
  double matrix[MOST * MOST];
  const int size = basis->count;
  for (int i = 0; i < size * size; i++) {
    matrix[i] = bernstein_at(basis->lattice->order, basis->lattice->points[i % size],
                             basis->nodes[i / size]);
  }
  gp_invert_small(size, matrix);
  GP_TRY(GP_ALLOC(t->bytes, size_of(t)));
  for (int i = 0; i < size * size; i++) {
    set_entry(t, to_coefficients, i / size, i % size, matrix[i]);
  }
  return GP_OK;
}

static gp_status tabulate_terms(const gp_cell_block *block, gp_quadrature quadrature,
                                gp_apply_args *args, table *t) {
  const gp_basis *basis = basis_of(block);
  const bool has_mass = args->layout.mass_factor >= 0;
  const bool of_cells = args->layout.form == GP_FACTORS_OF_CELLS;
  gp_cubature points;
  if (of_cells && !has_mass && quadrature == GP_GAUSS && gp_is_simplex(block->shape.kind)) {
    gp_make_cubature(block->shape.kind, 2 * args->order - 2, &points);
  } else {
    gp_dense_points(block, quadrature, &points);
  }
  args->dense_points = points.count;
  const int terms = gp_dense_terms(block->space->mesh->dim, &args->layout);
  const int tile = gp_device_is_host(block->device) ? 1 : GP_DENSE_TILE_NODES;
  const gp_dense_matrix to_points =
      reserve(t, points.count * terms, (int)gp_round_up(basis->count, tile));
  const int weights = t->count;
  t->count += points.count;
  GP_TRY(GP_ALLOC(t->bytes, size_of(t)));
  for (int point = 0; point < points.count; point++) {
    gp_jet functions[GP_MAX_CELL_NODES];
    gp_basis_evaluate(basis, points.at[point], functions);
    for (int i = 0; i < basis->count * terms; i++) {
      const int node = i / terms, term = i % terms;
      set_entry(t, to_points, point * terms + term, node,
                has_mass && term == terms - 1 ? functions[node].value
                                              : functions[node].gradient[term]);
    }
    set_number(t, weights + point, of_cells ? points.weights[point] : 1);
  }
  return GP_OK;
}

gp_status gp_upload_dense_operator(gp_context *context, const gp_cell_block *block,
                                   gp_quadrature quadrature, gp_dtype dtype, gp_apply_args *args,
                                   gp_buffer **buffer) {
  table t = {.dtype = dtype};
  args->order = block->space->order;
  const bool is_host = gp_device_is_host(block->device);
  const bool takes_bernstein = args->layout.form == GP_FACTORS_OF_CELLS && quadrature == GP_GAUSS &&
                               gp_is_simplex(block->shape.kind) &&
                               args->order <= GP_MAX_BERNSTEIN_ORDER &&
                               (is_host || block->cell_nodes <= GP_GPU_BERNSTEIN_NODES);
  GP_TRY(takes_bernstein ? tabulate_bernstein(basis_of(block),
                                              reserve(&t, block->cell_nodes, block->cell_nodes), &t)
                         : tabulate_terms(block, quadrature, args, &t));
  if (takes_bernstein && !is_host) {
    memcpy(&args->constants, t.bytes, size_of(&t) / 2); // Column by column.
  }
  GP_TRY(upload(context, block->device, &t, buffer));
  args->dense = gp_buffer_data(*buffer);
  return GP_OK;
}

int gp_bernstein_order(const gp_cell_block *block, gp_terms terms) {
  const int order = block->space->order;
  const bool suits = gp_device_is_host(block->device) && gp_is_simplex(block->shape.kind) &&
                     !block->on_faces && terms.has_gradient;
  return suits && order >= 2 && order <= GP_MAX_BERNSTEIN_ORDER ? order : 0;
}

static gp_status tabulate_bernstein_terms(const gp_basis *basis, const gp_cubature *points,
                                          table *t) {
  const int order = basis->lattice->order;
  const gp_basis *lower = gp_basis_of(basis->lattice->kind, order - 1, GP_EQUAL_SPACING);
  const gp_dense_matrix to_coefficients = reserve(t, basis->count, basis->count);
  const gp_dense_matrix derivatives = reserve(t, points->count, lower->count);
  const gp_dense_matrix values = reserve(t, points->count, basis->count);
  GP_TRY(tabulate_bernstein(basis, to_coefficients, t));
  for (int point = 0; point < points->count; point++) {
    gp_jet functions[GP_MAX_CELL_NODES];
    gp_basis_evaluate(basis, points->at[point], functions);
    for (int i = 0; i < basis->count; i++) {
      set_entry(t, values, point, i, functions[i].value);
    }
    for (int i = 0; i < lower->count; i++) {
      set_entry(t, derivatives, point, i,
                order * bernstein_at(order - 1, lower->lattice->points[i], points->at[point]));
    }
  }
  return GP_OK;
}

gp_status gp_upload_term_matrix(gp_context *context, const gp_cell_block *block, gp_terms terms,
                                gp_dtype dtype, gp_buffer **buffer) {
  const gp_basis *basis = basis_of(block);
  const int dim = block->space->mesh->dim, count = gp_term_count(dim, terms);
  gp_cubature points;
  gp_dense_points(block, GP_GAUSS, &points);
  table t = {.dtype = dtype};
  if (gp_bernstein_order(block, terms) > 0) {
    GP_TRY(tabulate_bernstein_terms(basis, &points, &t));
    return upload(context, block->device, &t, buffer);
  }
  const gp_dense_matrix matrix = reserve(&t, count * points.count, basis->count);
  GP_TRY(GP_ALLOC(t.bytes, size_of(&t)));
  for (int point = 0; point < points.count; point++) {
    gp_jet functions[GP_MAX_CELL_NODES];
    gp_basis_evaluate(basis, points.at[point], functions);
    for (int i = 0; i < basis->count * count; i++) {
      const int node = i / count, axis = gp_term_axis(dim, terms, i % count);
      set_entry(&t, matrix, i % count * points.count + point, node,
                axis < 0 ? functions[node].value : functions[node].gradient[axis]);
    }
  }
  return upload(context, block->device, &t, buffer);
}
