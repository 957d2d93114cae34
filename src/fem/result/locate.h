// Finds the cells that hold points.
#ifndef GP_FEM_RESULT_LOCATE_H
#define GP_FEM_RESULT_LOCATE_H

#include "fem/space/space.h"

typedef struct gp_location {
  int64_t cell;
  double place[3]; // In the reference cell.
} gp_location;

typedef struct gp_locations {
  gp_space *space;
  int64_t count;
  gp_location *items;
} gp_locations;

// A point on a face belongs to the first cell that has it. One in no own cell is an error, or if
// that is allowed gets cell -1. `locations` starts as all zeros, and stays so after a failure.
gp_status gp_locate(gp_space *space, int64_t count, const double *points, bool allows_outside,
                    gp_locations *locations);

typedef enum gp_node_place { GP_NODE_IN_SOLID, GP_NODE_OUTSIDE, GP_NODE_BY_GHOST } gp_node_place;

// On an immersed mesh: for each node outside the solid, the nearest place on its surface, unless
// that is in a ghost. Other nodes get cell -1. `places` gets a gp_node_place for each node.
gp_status gp_locate_stand_ins(gp_space *space, uint8_t *places, gp_locations *locations);

void gp_locations_release(gp_locations *locations);

#endif
