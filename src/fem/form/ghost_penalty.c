#include "fem/form/ghost_penalty.h"

#include "array/copy.h"
#include "base/integer.h"
#include "mesh/cell/lagrange.h"
#include "mesh/cut/cuts.h"
#include "platform/parallel.h"
#include "solver/algebraic/blocks.h"

#include <stdlib.h>

typedef struct penalty {
  const gp_space *space;
  gp_points nodes;
  int cell_nodes;
  GP_LIST(int32_t) cells; // Those with a root, and then those whose high degrees are damped.
  int64_t rooted;         // The count of the first.
  // A row for each of their nodes, and the transpose.
  gp_blocks differences, uses;
  gp_ghost_row *rows;
  const double *weights;
  gp_blocks matrix;
} penalty;

static void add_to_row(const penalty *p, int32_t cell, double *values, gp_row_sum *sum) {
  int32_t nodes[GP_MAX_CELL_NODES];
  gp_space_cell_nodes(p->space, cell, nodes);
  gp_space_resolve(p->space, cell, true, 1, values);
  for (int local = 0; local < p->cell_nodes; local++) {
    if (values[local] != 0) {
      double *entry = gp_row_block(sum, nodes[local]);
      *entry = fabs(*entry + values[local]) < 1e-9 ? 0 : *entry + values[local];
    }
  }
}

// By the nodes' own quadrature, which keeps Legendre's polynomials orthogonal.
static double legendre_share(const gp_points *nodes, int degree, int node) {
  const double t = 2 * nodes->at[node] - 1;
  const double values[] = {1, t, (3 * t * t - 1) / 2, t * (5 * t * t - 3) / 2};
  return nodes->weights[node] * values[degree];
}

// A coefficient of a cell's field, if its total degree is above the order.
static void degree_row(const penalty *p, int32_t cell, int mode, gp_row_sum *sum) {
  const int side = p->nodes.count;
  const int degrees[3] = {mode % side, mode / side % side, mode / side / side};
  if (degrees[0] + degrees[1] + degrees[2] < side) {
    return;
  }
  double values[GP_MAX_CELL_NODES];
  for (int local = 0; local < p->cell_nodes; local++) {
    values[local] = 1;
    for (int axis = 0, rest = local; axis < p->space->mesh->dim && axis < 3; axis++, rest /= side) {
      values[local] *= legendre_share(&p->nodes, degrees[axis], rest % side);
    }
  }
  add_to_row(p, cell, values, sum);
}

static void difference_row(const void *data, int64_t row, gp_row_sum *sum) {
  const penalty *p = data;
  const gp_mesh *mesh = p->space->mesh;
  const int32_t cell = p->cells.items[row / p->cell_nodes], root = mesh->cuts->cells[cell].root;
  if (row / p->cell_nodes >= p->rooted) {
    degree_row(p, cell, (int)(row % p->cell_nodes), sum);
    return;
  }
  const gp_cell_box own = gp_box_of_cell(mesh, cell), other = gp_box_of_cell(mesh, root);
  const int side = p->nodes.count, node = (int)(row % p->cell_nodes);
  double along[3][GP_MAX_AXIS_NODES] = {{1}, {1}, {1}}, values[GP_MAX_CELL_NODES];
  for (int axis = 0, rest = node; axis < mesh->dim; axis++, rest /= side) {
    // In whole and half cells, so that a node of both is one exactly.
    const double scale = exp2(round(log2(own.size[axis] / other.size[axis])));
    const double shift = round(2 * (own.low[axis] - other.low[axis]) / other.size[axis]) / 2;
    gp_lagrange(&p->nodes, shift + scale * p->nodes.at[rest % side], along[axis], NULL);
  }
  for (int local = 0; local < p->cell_nodes; local++) {
    values[local] =
        -along[0][local % side] * along[1][local / side % side] * along[2][local / side / side];
  }
  add_to_row(p, root, values, sum);
  for (int local = 0; local < p->cell_nodes; local++) {
    values[local] = local == node;
  }
  add_to_row(p, cell, values, sum);
}

static void penalty_row(const void *data, int64_t node, gp_row_sum *sum) {
  const penalty *p = data;
  const gp_blocks *rows = &p->differences;
  for (int64_t use = p->uses.starts[node]; use < p->uses.starts[node + 1]; use++) {
    const int32_t row = p->uses.indices[use];
    const double weight = p->weights[(int64_t)p->rows[row].weight - 1] * p->rows[row].scale;
    for (int64_t k = rows->starts[row]; k < rows->starts[row + 1]; k++) {
      *gp_row_block(sum, rows->indices[k]) += weight * (p->uses.values[use] * rows->values[k]);
    }
  }
}

// A far node's row has large entries, and would otherwise stiffen the root.
static gp_status weigh_rows(penalty *p) {
  const gp_blocks *rows = &p->differences;
  const gp_cell_cut *cuts = p->space->mesh->cuts->cells;
  GP_TRY(GP_ALLOC(p->rows, rows->rows));
  for (int64_t row = 0; row < rows->rows; row++) {
    const int32_t cell = p->cells.items[row / p->cell_nodes];
    double square = 0;
    for (int64_t k = rows->starts[row]; k < rows->starts[row + 1]; k++) {
      square += rows->values[k] * rows->values[k];
    }
    const double lent = cuts[cell].root >= 0 ? cuts[cuts[cell].root].fraction : 0;
    const double exposed = fmax(lent, cuts[cell].fraction) * (1 - cuts[cell].fraction);
    p->rows[row] = row / p->cell_nodes < p->rooted
                       ? (gp_ghost_row){1 + cell, lent / fmax(square, 1)}
                       : (gp_ghost_row){1 + cell + (double)p->space->mesh->cell_count,
                                        exposed / fmax(square, 1e-9)};
  }
  return GP_OK;
}

static int threads_for(const penalty *p) {
  return gp_host_threads_for(p->cells.count, 256);
}

static gp_status find_differences(const gp_space *space, bool is_damped, penalty *p) {
  if (space->mesh->cuts == NULL || space->order > 3) {
    return gp_fail(GP_ERROR_ARGUMENT, "a ghost penalty needs an immersed mesh, and order 1 to 3");
  }
  *p = (penalty){space, gp_lobatto_points(space->order + 1),
                 .cell_nodes = gp_space_nodes_per_cell(space)};
  for (int32_t cell = 0; cell < space->mesh->cell_count; cell++) {
    if (space->mesh->cuts->cells[cell].root >= 0 && gp_space_owns(space, cell)) {
      GP_TRY(GP_LIST_ADD(p->cells, cell));
    }
  }
  p->rooted = p->cells.count;
  for (int32_t cell = 0; cell < space->mesh->cell_count && is_damped; cell++) {
    if (gp_is_cut(space->mesh, cell) && gp_space_owns(space, cell)) {
      GP_TRY(GP_LIST_ADD(p->cells, cell));
    }
  }
  p->matrix = (gp_blocks){space->node_count, space->node_count, .height = 1, .width = 1};
  p->differences = p->matrix;
  p->differences.rows = p->cells.count * p->cell_nodes;
  GP_TRY(gp_blocks_build(threads_for(p), difference_row, p, &p->differences));
  return weigh_rows(p);
}

static void release(penalty *p) {
  free(p->cells.items);
  free(p->rows);
  gp_blocks_release(&p->differences);
  gp_blocks_release(&p->uses);
  gp_blocks_release(&p->matrix);
}

static gp_status build(const gp_space *space, const double *weights, penalty *p, gp_csr *csr) {
  bool is_damped = false;
  for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
    is_damped = is_damped || weights[space->mesh->cell_count + cell] != 0;
  }
  GP_TRY(find_differences(space, is_damped, p));
  p->weights = weights;
  GP_TRY(gp_blocks_transpose(&p->differences, &p->uses));
  GP_TRY(gp_blocks_build(threads_for(p), penalty_row, p, &p->matrix));
  return gp_blocks_expand(&p->matrix, csr);
}

gp_status gp_ghost_penalty(const gp_space *space, const double *weights, gp_csr *csr) {
  penalty p = {0};
  const gp_status status = build(space, weights, &p, csr);
  release(&p);
  return status;
}

gp_status gp_ghost_differences(gp_context *context, const gp_space *space, bool is_damped,
                               gp_device *device, gp_sparse *differences, gp_array *rows) {
  penalty p = {0};
  gp_status status = find_differences(space, is_damped, &p);
  if (status == GP_OK) {
    const gp_shape shape = {2, {p.differences.rows, 2}};
    status = gp_array_create_from(context, device, GP_F64, shape, p.rows, rows);
  }
  if (status == GP_OK) {
    status = gp_array_keep_if_ok(
        rows, gp_blocks_upload(context, device, GP_F64, &p.differences, differences));
  }
  release(&p);
  return status;
}
