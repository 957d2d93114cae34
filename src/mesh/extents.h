// Where a mesh's groups of faces or of cells are, and how large.
#ifndef GP_MESH_EXTENTS_H
#define GP_MESH_EXTENTS_H

#include "mesh/mesh.h"

typedef struct gp_extent {
  int32_t tag;           // As it is stored. It comes first, for bsearch.
  double measure;        // A length, an area or a volume.
  double moment[3];      // The integral of the coordinates.
  double min[3], max[3]; // Of the nodes.
} gp_extent;

// Completes the extents, whose tags are set and rise. Other tags are passed over.
gp_status gp_mesh_extents(const gp_mesh *mesh, bool of_faces, int64_t count, gp_extent *extents);

// For an immersed mesh.
gp_status gp_add_cut_extents(const gp_mesh *mesh, bool of_faces, int64_t count, gp_extent *extents);
void gp_cut_bounds(const gp_mesh *mesh, double *min, double *max);
double gp_cut_volume(const gp_mesh *mesh);

#endif
