// A tree of boxes around a mesh's cells, to find those that may hold a point.
#ifndef GP_MESH_SEARCH_TREE_H
#define GP_MESH_SEARCH_TREE_H

#include "mesh/mesh.h"

// Made on first use, and kept with the mesh.
gp_status gp_mesh_search_tree(gp_mesh *mesh, const gp_search_tree **tree);

typedef struct gp_candidate {
  int64_t
      position; // Of the search. It starts at 0, or at -1 to try `cell` first, and is 0 after that.
  int64_t cell;
  double guess[3]; // Of the point's place in the reference cell.
} gp_candidate;

// Goes on to the next cell that may hold a point, or come within GP_PLACE_TOLERANCE or rounding of
// it. Gives false if there is none.
bool gp_next_candidate(const gp_search_tree *tree, const double *point, gp_candidate *candidate);

#define GP_PLACE_TOLERANCE 1e-8 // Of the reference cell.

#endif
