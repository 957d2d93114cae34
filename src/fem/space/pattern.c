#include "fem/space/pattern.h"

#include "runtime/alloc.h"

#include <stdlib.h>
#include <string.h>

typedef struct node_graph {
  const gp_space *space;
  int per_cell;
  int32_t *cell_nodes;
  int64_t *cell_starts; // Of each node's cells.
  int32_t *cells;
  int32_t *last_seen_by; // For each node: 1 + the last node whose neighbour it was.
} node_graph;

static gp_status find_cells(node_graph *g) {
  const gp_space *space = g->space;
  const int64_t count = space->mesh->cell_count * g->per_cell;
  GP_TRY(GP_ALLOC(g->cell_nodes, count));
  GP_TRY(GP_ALLOC(g->cells, count));
  GP_TRY(GP_ALLOC(g->cell_starts, space->node_count + 2));
  GP_TRY(GP_ALLOC(g->last_seen_by, space->node_count));
  for (int64_t i = 0; i < space->mesh->cell_count; i++) {
    gp_space_cell_nodes(space, space->partition.cells[i], g->cell_nodes + i * g->per_cell);
  }
  // Counted two places on, so that filling leaves each node's start in its own place.
  for (int64_t i = 0; i < count; i++) {
    g->cell_starts[g->cell_nodes[i] + 2]++;
  }
  for (int64_t node = 0; node < space->node_count; node++) {
    g->cell_starts[node + 2] += g->cell_starts[node + 1];
  }
  for (int64_t i = 0; i < count; i++) {
    g->cells[g->cell_starts[g->cell_nodes[i] + 1]++] = (int32_t)(i / g->per_cell);
  }
  return GP_OK;
}

// Counts the node in each of its neighbours' rows, and writes it there once there is room. Nodes
// come in ascending order and the pattern is symmetric, so the rows end up sorted.
static void add_to_neighbours(node_graph *g, int32_t node, int64_t *ends, int64_t *columns) {
  const int components = g->space->components;
  for (int64_t i = g->cell_starts[node]; i < g->cell_starts[node + 1]; i++) {
    const int32_t *others = g->cell_nodes + (int64_t)g->cells[i] * g->per_cell;
    for (int local = 0; local < g->per_cell; local++) {
      if (g->last_seen_by[others[local]] == node + 1) {
        continue;
      }
      g->last_seen_by[others[local]] = node + 1;
      for (int row = 0; row < components; row++) {
        int64_t *end = &ends[others[local] * components + row];
        for (int column = 0; columns != NULL && column < components; column++) {
          columns[*end + column] = node * components + column;
        }
        *end += components;
      }
    }
  }
}

static gp_status build(node_graph *g, gp_csr *csr) {
  const gp_space *space = g->space;
  GP_TRY(find_cells(g));
  csr->rows = csr->columns = space->dof_count;
  GP_TRY(GP_ALLOC(csr->row_starts, csr->rows + 2));
  for (int32_t node = 0; node < space->node_count; node++) {
    add_to_neighbours(g, node, csr->row_starts + 2, NULL);
  }
  for (int64_t row = 0; row < csr->rows; row++) {
    csr->row_starts[row + 2] += csr->row_starts[row + 1];
  }
  GP_TRY(GP_ALLOC(csr->column_indices, csr->row_starts[csr->rows + 1]));
  GP_TRY(GP_ALLOC(csr->values, csr->row_starts[csr->rows + 1]));
  memset(g->last_seen_by, 0, (size_t)space->node_count * sizeof(int32_t));
  for (int32_t node = 0; node < space->node_count; node++) {
    add_to_neighbours(g, node, csr->row_starts + 1, csr->column_indices);
  }
  return GP_OK;
}

gp_status gp_pattern_create(const gp_space *space, gp_csr *csr) {
  node_graph g = {.space = space, .per_cell = gp_space_nodes_per_cell(space)};
  const gp_status status = build(&g, csr);
  free(g.cell_nodes);
  free(g.cell_starts);
  free(g.cells);
  free(g.last_seen_by);
  return status;
}
