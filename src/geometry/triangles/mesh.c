#include "geometry/triangles/mesh.h"

#include <stdlib.h>

static gp_status prepare(gp_triangle_mesh *mesh) {
  GP_TRY(gp_triangles_weld(&mesh->triangles));
  GP_TRY(gp_triangles_find_boundary(&mesh->triangles, &mesh->boundary));
  const int64_t listed = mesh->triangles.faces.count;
  GP_TRY(gp_triangles_keep_one_side(&mesh->triangles, &mesh->boundary));
  if (mesh->boundary.count == 0 && mesh->triangles.faces.count == listed) {
    return GP_OK;
  }
  // A face that is the wrong way round looks like a hole.
  mesh->boundary.count = 0;
  GP_TRY(gp_triangles_orient(&mesh->triangles));
  return gp_triangles_find_boundary(&mesh->triangles, &mesh->boundary);
}

gp_status gp_triangle_mesh_create(gp_triangles *triangles, bool is_sound, gp_triangle_mesh **mesh) {
  gp_triangle_mesh *made;
  if (GP_ALLOC(made, 1) != GP_OK) {
    gp_triangles_release(triangles);
    return GP_ERROR_MEMORY;
  }
  made->triangles = *triangles;
  *triangles = (gp_triangles){0};
  const gp_status status = is_sound ? GP_OK : prepare(made);
  if (status != GP_OK) {
    gp_triangle_mesh_destroy(made);
    return status;
  }
  *mesh = made;
  return GP_OK;
}

void gp_triangle_mesh_destroy(gp_triangle_mesh *mesh) {
  if (mesh != NULL) {
    gp_triangles_release(&mesh->triangles);
    free(mesh->boundary.items);
    free(mesh);
  }
}
