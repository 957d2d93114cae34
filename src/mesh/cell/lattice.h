// The nodes of a cell of an order: the integer points of its reference cell, scaled by that order.
// They are in lexicographic order, the first axis fastest.
#ifndef GP_MESH_CELL_LATTICE_H
#define GP_MESH_CELL_LATTICE_H

#include "mesh/cell/axis_matrix.h"
#include "mesh/cell/reference.h"

enum { GP_MAX_CELL_NODES = (GP_MAX_ORDER + 1) * (GP_MAX_ORDER + 1) * (GP_MAX_ORDER + 1) };

// An orientation is how a cell's view of an edge or face differs from the entity's own. These bits
// are an edge's or a quadrilateral's.
enum {
  GP_REVERSE_FIRST = 1,  // The entity's first axis runs the other way.
  GP_REVERSE_SECOND = 2, // Its second one does.
  GP_SWAP_AXES = 4,      // After any reversal, the two change places.
  GP_ORIENTATIONS = 8,
};

// A triangle's, from which of its own corners the cell sees first, second and third.
static inline int gp_triangle_orientation(int first, int second, int third) {
  return 2 * first + (second > third);
}

// Whether the view is from the entity's other side.
static inline bool gp_is_mirrored(gp_cell_kind kind, int orientation) {
  return kind == GP_TRIANGLE ? (orientation / 2 + orientation) % 2 : __builtin_parity(orientation);
}

typedef struct gp_lattice {
  gp_cell_kind kind;
  int order, count;
  uint8_t points[GP_MAX_CELL_NODES][3];
  int16_t nodes[GP_MAX_ORDER + 1][GP_MAX_ORDER + 1][GP_MAX_ORDER + 1]; // By z, y and x. Or -1.
  int16_t corner_nodes[GP_MAX_CORNERS];

  uint8_t entities[GP_MAX_CELL_NODES];                // The one that each node is inside.
  uint8_t sides[GP_MAX_CELL_NODES];                   // A bit for each that it is on.
  int16_t places[GP_MAX_CELL_NODES][GP_ORIENTATIONS]; // Among the nodes inside that entity.
  int16_t entity_sizes[GP_MAX_ENTITIES];
} gp_lattice;

// The order is from 1 to GP_MAX_ORDER. The result lasts as long as the process.
const gp_lattice *gp_lattice_of(gp_cell_kind kind, int order);

static inline int gp_lattice_node(const gp_lattice *lattice, const int *point) {
  return lattice->nodes[point[2]][point[1]][point[0]];
}

// Renumbers a cell so that its corner k is the old `corners[k]`, which must be a symmetry of its
// kind. Writes the old number of each node. Only the first corner and its neighbours are read.
void gp_lattice_turn(const gp_lattice *lattice, const uint8_t *corners, int16_t *old_nodes);

#endif
