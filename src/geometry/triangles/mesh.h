// A triangle mesh that is ready to be a shape.
#ifndef GP_GEOMETRY_TRIANGLES_MESH_H
#define GP_GEOMETRY_TRIANGLES_MESH_H

#include "array/dtype.h"
#include "geometry/triangles/edges.h"

typedef struct gp_triangle_mesh {
  gp_triangles triangles;
  gp_edges boundary;
} gp_triangle_mesh;

// Welds the triangles, makes them agree on which side is out, and finds the holes. It takes the
// triangles over, even if it fails. Sound ones are known to be closed and to agree.
gp_status gp_triangle_mesh_create(gp_triangles *triangles, bool is_sound, gp_triangle_mesh **mesh);
void gp_triangle_mesh_destroy(gp_triangle_mesh *mesh);

// The size of the block that starts with the mesh's gp_mesh_sdf: a multiple of 64.
size_t gp_mesh_sdf_bytes(const gp_triangle_mesh *mesh, gp_dtype dtype);
// Fills such a block. The mesh has at least one face.
gp_status gp_mesh_sdf_build(const gp_triangle_mesh *mesh, gp_dtype dtype, int threads,
                            gp_mesh_sdf *sdf);

#endif
