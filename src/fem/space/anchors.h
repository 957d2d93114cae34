// The anchors of an immersed mesh's points and nodes: see mesh/cut/anchors.h.
#ifndef GP_FEM_SPACE_ANCHORS_H
#define GP_FEM_SPACE_ANCHORS_H

#include "fem/space/cell_set.h"

// Moves coordinates to their anchors. They are an array at `points` points of each position.
gp_status gp_anchor_points(const gp_cell_set *set, int points, double *coordinates);
// Likewise, with a row for each node.
gp_status gp_anchor_nodes(const gp_space *space, double *coordinates);

#endif
