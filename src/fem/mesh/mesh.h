// Meshes of quadrilaterals or hexahedra. They live on the host and never change once made.
#ifndef GP_FEM_MESH_MESH_H
#define GP_FEM_MESH_MESH_H

#include "fem/mesh/topology.h"

enum { GP_MAX_GEOMETRY_ORDER = 8 };

// A cell's side (2 * axis + end) that carries a tag. One may carry several, and may be interior.
typedef struct gp_tagged_face {
  int32_t cell;
  int32_t side;
  int32_t tag;
} gp_tagged_face;

typedef struct gp_mesh {
  _Atomic int references;
  int dim;
  int64_t cell_count;
  gp_topology *topology;

  // Each cell is the image of the unit square or cube under the Lagrange polynomial through its
  // nodes, which are equally spaced there. Its Jacobian's determinant is positive.
  int geometry_order;
  int64_t node_count;
  double *nodes;       // `dim` coordinates each.
  int32_t *cell_nodes; // (geometry_order + 1)^dim for each cell.

  int32_t *cell_tags;
  int64_t tagged_face_count;
  gp_tagged_face *tagged_faces;
} gp_mesh;

gp_mesh *gp_mesh_retain(gp_mesh *mesh);
// Safe with NULL.
void gp_mesh_release(gp_mesh *mesh);

#endif
