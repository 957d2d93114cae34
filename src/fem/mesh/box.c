// Meshes of boxes.
#include "fem/mesh/mesh.h"

#include <math.h>

static const char *const side_names[] = {"xmin", "xmax", "ymin", "ymax", "zmin", "zmax"};

static gp_status check_box(int dim, const int64_t *cells, const double *min, const double *max) {
  double cell_count = 1;
  double cell_volume = 1;
  for (int axis = 0; axis < dim; axis++) {
    if (cells[axis] < 1) {
      return gp_fail(GP_ERROR_ARGUMENT, "a box needs at least 1 cell along %c, got %lld",
                     "xyz"[axis], (long long)cells[axis]);
    }
    const double width = (max[axis] - min[axis]) / (double)cells[axis];
    if (!isfinite(width) || width <= 0) {
      return gp_fail(GP_ERROR_ARGUMENT,
                     "a box needs finite bounds with min below max, got %g and %g along %c",
                     min[axis], max[axis], "xyz"[axis]);
    }
    cell_count *= (double)cells[axis];
    cell_volume *= width;
  }
  GP_TRY(gp_mesh_check_size(dim, 1, cell_count));
  for (int axis = 0; axis < dim; axis++) {
    const double width = (max[axis] - min[axis]) / (double)cells[axis];
    if (width < 1e-14 * fmax(fabs(min[axis]), fabs(max[axis])) || !isnormal(cell_volume)) {
      return gp_fail(GP_ERROR_ARGUMENT,
                     "doubles can't resolve %lld cells from %.17g to %.17g along %c",
                     (long long)cells[axis], min[axis], max[axis], "xyz"[axis]);
    }
  }
  return GP_OK;
}

// Steps to the next point of a grid, the first axis fastest.
static void advance(int dim, const int64_t *extents, int64_t *index) {
  for (int axis = 0; axis < dim && ++index[axis] == extents[axis]; axis++) {
    index[axis] = 0;
  }
}

static void place_nodes(gp_mesh *mesh, const int64_t *points, const double *min,
                        const double *max) {
  int64_t index[3] = {0};
  for (int64_t node = 0; node < mesh->node_count; node++, advance(mesh->dim, points, index)) {
    for (int axis = 0; axis < mesh->dim; axis++) {
      const double t = (double)index[axis] / (double)(points[axis] - 1);
      mesh->nodes[node * mesh->dim + axis] =
          t == 1 ? max[axis] : min[axis] + t * (max[axis] - min[axis]);
    }
  }
}

static void place_cells(gp_mesh *mesh, const int64_t *cells, const int64_t *points) {
  const int dim = mesh->dim;
  gp_tagged_face *face = mesh->tagged_faces;
  int64_t index[3] = {0};
  for (int32_t cell = 0; cell < mesh->cell_count; cell++, advance(dim, cells, index)) {
    mesh->cell_tags[cell] = 1;
    for (int corner = 0; corner < 1 << dim; corner++) {
      int64_t node = 0;
      for (int axis = dim - 1; axis >= 0; axis--) {
        node = node * points[axis] + index[axis] + (corner >> axis & 1);
      }
      mesh->cell_nodes[((int64_t)cell << dim) + corner] = (int32_t)node;
    }
    for (int side = 0; side < 2 * dim; side++) {
      if (index[side / 2] == (side % 2 == 0 ? 0 : cells[side / 2] - 1)) {
        *face++ = (gp_tagged_face){cell, side, side + 1};
      }
    }
  }
}

gp_status gp_mesh_box(int dim, const int64_t *cells, const double *min, const double *max,
                      gp_mesh **mesh) {
  GP_TRY(check_box(dim, cells, min, max));
  int64_t points[3] = {1, 1, 1};
  int64_t cell_count = 1;
  int64_t face_count = 0;
  for (int axis = 0; axis < dim; axis++) {
    points[axis] = cells[axis] + 1;
    face_count = face_count * cells[axis] + 2 * cell_count;
    cell_count *= cells[axis];
  }
  GP_TRY(gp_mesh_allocate(dim, 1, cell_count, points[0] * points[1] * points[2], face_count, mesh));
  place_nodes(*mesh, points, min, max);
  place_cells(*mesh, cells, points);
  for (int side = 0; side < 2 * dim; side++) {
    GP_TRY(gp_mesh_add_name(*mesh, true, side + 1, side_names[side]));
  }
  return gp_mesh_connect(*mesh);
}
