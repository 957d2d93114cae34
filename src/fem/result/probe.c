#include "fem/result/probe.h"

#include "base/alloc.h"
#include "mesh/cell_map.h"
#include "platform/interrupt.h"

#include <math.h>

// A cell's nodes in rising order, which the next point often shares.
typedef struct sorted_cell {
  int64_t cell;
  int32_t nodes[GP_MAX_CELL_NODES];
  int16_t places[GP_MAX_CELL_NODES]; // In the cell.
} sorted_cell;

// By insertion, since a cell's nodes come in rising runs.
static void sort_nodes(const gp_space *space, int64_t cell, int count, sorted_cell *sorted) {
  int32_t *nodes = sorted->nodes;
  sorted->cell = cell;
  gp_space_cell_nodes(space, cell, nodes);
  for (int i = 0; i < count; i++) {
    const int32_t node = nodes[i];
    int place = i;
    for (; place > 0 && nodes[place - 1] > node; place--) {
      nodes[place] = nodes[place - 1];
      sorted->places[place] = sorted->places[place - 1];
    }
    nodes[place] = node;
    sorted->places[place] = (int16_t)i;
  }
}

static void append_row(int count, const sorted_cell *sorted, const double *weights, int64_t row,
                       gp_csr *csr) {
  int64_t end = csr->row_starts[row];
  for (int i = 0; i < count; i++) {
    csr->column_indices[end] = sorted->nodes[i];
    csr->values[end] = weights[sorted->places[i]];
    end += weights[sorted->places[i]] != 0;
  }
  csr->row_starts[row + 1] = end;
}

static void append_rows(const gp_space *space, const gp_location *at, bool of_gradients,
                        int64_t row, sorted_cell *sorted, gp_csr *csr) {
  const gp_basis *basis =
      gp_basis_of(gp_kind_of(space->mesh->topology, at->cell), space->order, GP_LOBATTO_SPACING);
  if (sorted->cell != at->cell) {
    sort_nodes(space, at->cell, basis->count, sorted);
  }
  double weights[GP_MAX_CELL_NODES];
  if (!of_gradients) {
    gp_basis_values(basis, at->place, weights);
    gp_space_resolve(space, at->cell, true, 1, weights);
    append_row(basis->count, sorted, weights, row, csr);
    return;
  }
  gp_linearisation map;
  double offsets[3 * GP_MAX_CELL_NODES];
  gp_mesh_cell_offsets(space->mesh, at->cell, offsets);
  gp_linearise(gp_mesh_basis(space->mesh, at->cell), offsets, at->place, &map);
  gp_jet functions[GP_MAX_CELL_NODES];
  gp_basis_evaluate(basis, at->place, functions);
  for (int axis = 0; axis < space->mesh->dim; axis++) {
    for (int i = 0; i < basis->count; i++) {
      const double *slopes = functions[i].gradient;
      weights[i] = slopes[0] * map.inverse[0][axis] + slopes[1] * map.inverse[1][axis] +
                   slopes[2] * map.inverse[2][axis];
    }
    gp_space_resolve(space, at->cell, true, 1, weights);
    append_row(basis->count, sorted, weights, row + axis, csr);
  }
}

gp_status gp_probe_matrix(const gp_locations *locations, gp_probe_task task, gp_csr *csr) {
  const gp_space *space = locations->space;
  const bool of_gradients = task == GP_PROBE_GRADIENTS, of_cells = task == GP_PROBE_CELLS;
  const int rows_per_point = of_gradients ? space->mesh->dim : 1;
  csr->rows = locations->count * rows_per_point;
  csr->columns = of_cells ? space->mesh->cell_count : space->node_count;
  GP_TRY(GP_ALLOC(csr->row_starts, csr->rows + 1));
  GP_TRY(GP_ALLOC(csr->column_indices, csr->rows * gp_space_nodes_per_cell(space)));
  GP_TRY(GP_ALLOC(csr->values, csr->rows * gp_space_nodes_per_cell(space)));
  sorted_cell sorted;
  sorted.cell = -1;
  for (int64_t row = 0; row < csr->rows; row++) {
    const gp_location *at = &locations->items[row / rows_per_point];
    if (at->cell < 0 || of_cells) {
      csr->column_indices[csr->row_starts[row]] = at->cell < 0 ? 0 : (int32_t)at->cell;
      csr->values[csr->row_starts[row]] = at->cell < 0 ? NAN : 1;
      csr->row_starts[row + 1] = csr->row_starts[row] + 1;
    } else if (row % rows_per_point == 0) {
      append_rows(space, at, of_gradients, row, &sorted, csr);
    }
    GP_TRY(row % GP_CELL_GRAIN == 0 ? gp_check_interrupt() : GP_OK);
  }
  return GP_OK;
}
