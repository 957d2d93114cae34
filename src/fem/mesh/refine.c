// Uniform refinement. The children's nodes are those of elements of twice the order on the parents.
#include "fem/mesh/cell_map.h"
#include "runtime/alloc.h"
#include "runtime/integer.h"

#include <math.h>
#include <stdlib.h>

typedef struct workspace {
  int32_t *first_nodes;
  int32_t *family_nodes; // Of all the children of a cell.
  int32_t *child_places; // Where each child's nodes are among those.
  double *points;
  double *scratch;
} workspace;

static void find_child_places(int dim, int order, int32_t *places) {
  const int per_cell = (int)gp_power(order + 1, dim);
  for (int child = 0; child < 1 << dim; child++) {
    for (int node = 0; node < per_cell; node++) {
      int place = 0;
      for (int axis = dim - 1; axis >= 0; axis--) {
        const int index = node / (int)gp_power(order + 1, axis) % (order + 1);
        place = place * (2 * order + 1) + (child >> axis & 1) * order + index;
      }
      *places++ = place;
    }
  }
}

static void split_cells(const gp_mesh *coarse, const workspace *work, gp_mesh *fine) {
  const int dim = coarse->dim;
  const int order = coarse->geometry_order;
  const int64_t family_size = gp_power(2 * order + 1, dim);
  const int place_count = gp_mesh_nodes_per_cell(coarse) << dim;
  const gp_axis_map map = gp_interpolation_map(2 * order + 1, order + 1, NULL);
  find_child_places(dim, order, work->child_places);

  for (int64_t cell = 0; cell < coarse->cell_count; cell++) {
    gp_topology_cell_nodes(coarse->topology, 2 * order, work->first_nodes, cell,
                           work->family_nodes);
    gp_mesh_cell_points(coarse, cell, work->points);
    gp_map_points(dim, &map, work->points, work->scratch);
    for (int64_t i = 0; i < family_size; i++) {
      for (int axis = 0; axis < dim; axis++) {
        fine->nodes[(int64_t)work->family_nodes[i] * dim + axis] = work->points[i * dim + axis];
      }
    }
    for (int i = 0; i < place_count; i++) {
      fine->cell_nodes[cell * place_count + i] = work->family_nodes[work->child_places[i]];
    }
    for (int child = 0; child < 1 << dim; child++) {
      fine->cell_tags[(cell << dim) + child] = coarse->cell_tags[cell];
    }
  }
}

static void split_faces(const gp_mesh *coarse, gp_mesh *fine) {
  gp_tagged_face *split = fine->tagged_faces;
  for (int64_t i = 0; i < coarse->tagged_face_count; i++) {
    const gp_tagged_face face = coarse->tagged_faces[i];
    for (int child = 0; child < 1 << coarse->dim; child++) {
      if ((child >> face.side / 2 & 1) == face.side % 2) {
        *split++ = (gp_tagged_face){(face.cell << coarse->dim) + child, face.side, face.tag};
      }
    }
  }
}

static gp_status refine_with(const gp_mesh *coarse, workspace *work, gp_mesh **fine) {
  const int dim = coarse->dim;
  const int order = coarse->geometry_order;
  const int64_t family_size = gp_power(2 * order + 1, dim);
  int64_t node_count;
  GP_TRY(
      gp_topology_number_nodes(coarse->topology, 2 * order, NULL, &work->first_nodes, &node_count));
  GP_TRY(GP_ALLOC(work->family_nodes, family_size));
  GP_TRY(GP_ALLOC(work->child_places, gp_mesh_nodes_per_cell(coarse) << dim));
  GP_TRY(GP_ALLOC(work->points, family_size * dim));
  GP_TRY(GP_ALLOC(work->scratch, family_size * dim));
  GP_TRY(gp_mesh_allocate(dim, order, coarse->cell_count << dim, node_count,
                          coarse->tagged_face_count << (dim - 1), fine));
  split_cells(coarse, work, *fine);
  split_faces(coarse, *fine);
  GP_TRY(gp_mesh_copy_groups(coarse, *fine));
  return gp_mesh_connect(*fine);
}

static gp_status refine_once(const gp_mesh *coarse, gp_mesh **fine) {
  workspace work = {0};
  const gp_status status = refine_with(coarse, &work, fine);
  free(work.first_nodes);
  free(work.family_nodes);
  free(work.child_places);
  free(work.points);
  free(work.scratch);
  return status;
}

gp_status gp_mesh_refine(const gp_mesh *mesh, int levels, gp_mesh **refined) {
  if (levels == 0) {
    return gp_mesh_copy(mesh, refined);
  }
  const double cell_count = (double)mesh->cell_count * pow(1 << mesh->dim, levels);
  GP_TRY(gp_mesh_check_size(mesh->dim, mesh->geometry_order, cell_count));
  gp_status status = refine_once(mesh, refined);
  for (int level = 1; level < levels && status == GP_OK; level++) {
    gp_mesh *coarse = *refined;
    status = refine_once(coarse, refined);
    if (*refined != coarse) {
      gp_mesh_release(coarse);
    }
  }
  return status;
}
