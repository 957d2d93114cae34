#include "fem/mesh/mesh.h"

#include "runtime/alloc.h"
#include "runtime/integer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

gp_mesh *gp_mesh_retain(gp_mesh *mesh) {
  mesh->references++;
  return mesh;
}

void gp_mesh_release(gp_mesh *mesh) {
  if (mesh == NULL || --mesh->references > 0) {
    return;
  }
  gp_topology_release(mesh->topology);
  for (int64_t i = 0; i < mesh->name_count; i++) {
    free(mesh->names[i].text);
  }
  free(mesh->names);
  free(mesh->overlaps);
  free(mesh->tagged_faces);
  free(mesh->cell_tags);
  free(mesh->cell_nodes);
  free(mesh->nodes);
  free(mesh);
}

int gp_mesh_nodes_per_cell(const gp_mesh *mesh) {
  return (int)gp_power(mesh->geometry_order + 1, mesh->dim);
}

// Its entities, orientations, node numbers and tag.
static int64_t index_bytes_per_cell(int dim, int geometry_order) {
  return 5 * gp_power(3, dim) + 4 * gp_power(geometry_order + 1, dim) + 4;
}

int64_t gp_mesh_bytes(const gp_mesh *mesh) {
  return mesh->cell_count * index_bytes_per_cell(mesh->dim, mesh->geometry_order) +
         mesh->node_count * mesh->dim * (int64_t)sizeof(double) +
         mesh->tagged_face_count * (int64_t)sizeof(gp_tagged_face);
}

int32_t gp_mesh_first_tag(const gp_mesh *mesh, int64_t cell) {
  int32_t tag = mesh->cell_tags[cell];
  while (tag < 0) {
    tag = mesh->overlaps[-tag - 1].earlier;
  }
  return tag;
}

void gp_mesh_bounds(const gp_mesh *mesh, double *min, double *max) {
  for (int axis = 0; axis < mesh->dim; axis++) {
    min[axis] = INFINITY;
    max[axis] = -INFINITY;
    for (int64_t node = 0; node < mesh->node_count; node++) {
      min[axis] = fmin(min[axis], mesh->nodes[node * mesh->dim + axis]);
      max[axis] = fmax(max[axis], mesh->nodes[node * mesh->dim + axis]);
    }
  }
}

gp_status gp_mesh_check_size(int dim, int geometry_order, double cell_count) {
  if (cell_count > GP_MAX_CELLS) {
    return gp_fail(GP_ERROR_ARGUMENT, "a mesh can have at most %d cells, not %.15g", GP_MAX_CELLS,
                   cell_count);
  }
  // Making the topology takes about as much again as the mesh keeps.
  const int64_t node_bytes = gp_power(geometry_order, dim) * dim * (int64_t)sizeof(double);
  const double bytes =
      2 * cell_count * (double)(index_bytes_per_cell(dim, geometry_order) + node_bytes);
  if (bytes > (double)gp_host_memory_size()) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a mesh of %.0f cells needs %.0f MB of memory, and this machine has %zu MB",
                   cell_count, bytes / 1e6, gp_host_memory_size() / 1000000);
  }
  return GP_OK;
}

gp_status gp_mesh_allocate(int dim, int geometry_order, int64_t cell_count, int64_t node_count,
                           int64_t tagged_face_count, gp_mesh **mesh) {
  GP_TRY(GP_ALLOC(*mesh, 1));
  gp_mesh *made = *mesh;
  *made = (gp_mesh){.references = 1,
                    .dim = dim,
                    .geometry_order = geometry_order,
                    .cell_count = cell_count,
                    .node_count = node_count,
                    .tagged_face_count = tagged_face_count};
  GP_TRY(GP_ALLOC(made->nodes, node_count * dim));
  GP_TRY(GP_ALLOC(made->cell_nodes, cell_count * gp_mesh_nodes_per_cell(made)));
  GP_TRY(GP_ALLOC(made->cell_tags, cell_count));
  return GP_ALLOC(made->tagged_faces, tagged_face_count);
}

int gp_corner_node(int dim, int order, int corner) {
  int node = 0;
  for (int axis = dim - 1; axis >= 0; axis--) {
    node = node * (order + 1) + (corner >> axis & 1) * order;
  }
  return node;
}

gp_status gp_mesh_connect(gp_mesh *mesh) {
  const int dim = mesh->dim;
  if (mesh->geometry_order == 1) {
    return gp_topology_create(dim, mesh->cell_count, mesh->cell_nodes, mesh->node_count,
                              &mesh->topology);
  }
  int32_t *corners;
  GP_TRY(GP_ALLOC(corners, mesh->cell_count << dim));
  const int per_cell = gp_mesh_nodes_per_cell(mesh);
  for (int64_t cell = 0; cell < mesh->cell_count; cell++) {
    for (int corner = 0; corner < 1 << dim; corner++) {
      corners[(cell << dim) + corner] =
          mesh->cell_nodes[cell * per_cell + gp_corner_node(dim, mesh->geometry_order, corner)];
    }
  }
  const gp_status status =
      gp_topology_create(dim, mesh->cell_count, corners, mesh->node_count, &mesh->topology);
  free(corners);
  return status;
}

gp_status gp_mesh_add_name(gp_mesh *mesh, bool of_faces, int32_t tag, const char *text) {
  const size_t count = (size_t)mesh->name_count;
  if ((count & (count - 1)) == 0) { // The list is full at each power of two.
    gp_tag_name *names = gp_realloc(mesh->names, 2 * count + 1, sizeof *names);
    if (names == NULL) {
      return GP_ERROR_MEMORY;
    }
    mesh->names = names;
  }
  char *copy;
  GP_TRY(GP_ALLOC(copy, strlen(text) + 1));
  mesh->names[mesh->name_count++] = (gp_tag_name){of_faces, tag, memcpy(copy, text, strlen(text))};
  return GP_OK;
}

gp_status gp_mesh_copy_groups(const gp_mesh *from, gp_mesh *to) {
  GP_TRY(GP_ALLOC(to->overlaps, from->overlap_count));
  to->overlap_count = from->overlap_count;
  for (int64_t i = 0; i < from->overlap_count; i++) {
    to->overlaps[i] = from->overlaps[i];
  }
  for (int64_t i = 0; i < from->name_count; i++) {
    const gp_tag_name *name = &from->names[i];
    GP_TRY(gp_mesh_add_name(to, name->of_faces, name->tag, name->text));
  }
  return GP_OK;
}

gp_status gp_mesh_copy(const gp_mesh *mesh, gp_mesh **copy) {
  GP_TRY(gp_mesh_allocate(mesh->dim, mesh->geometry_order, mesh->cell_count, mesh->node_count,
                          mesh->tagged_face_count, copy));
  gp_mesh *made = *copy;
  made->topology = gp_topology_retain(mesh->topology);
  memcpy(made->nodes, mesh->nodes, (size_t)(mesh->node_count * mesh->dim) * sizeof(double));
  memcpy(made->cell_nodes, mesh->cell_nodes,
         (size_t)(mesh->cell_count * gp_mesh_nodes_per_cell(mesh)) * sizeof(int32_t));
  memcpy(made->cell_tags, mesh->cell_tags, (size_t)mesh->cell_count * sizeof(int32_t));
  memcpy(made->tagged_faces, mesh->tagged_faces,
         (size_t)mesh->tagged_face_count * sizeof(gp_tagged_face));
  return gp_mesh_copy_groups(mesh, made);
}
