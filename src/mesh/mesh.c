#include "mesh/mesh.h"

#include "base/integer.h"
#include "base/list.h"
#include "base/sorting.h"
#include "mesh/cell_map.h"
#include "mesh/cut/cuts.h"
#include "mesh/entities.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <stdlib.h>
#include <string.h>

gp_mesh *gp_mesh_retain(gp_mesh *mesh) {
  mesh->references++;
  return mesh;
}

// NOLINTNEXTLINE(misc-no-recursion): an owner of nodes has no owner.
void gp_mesh_release(gp_mesh *mesh) {
  if (mesh == NULL || --mesh->references > 0) {
    return;
  }
  gp_topology_release(mesh->topology);
  gp_forest_release(mesh->forest);
  for (int64_t i = 0; i < mesh->name_count; i++) {
    free(mesh->names[i].text);
  }
  gp_cuts_release(mesh->cuts);
  free(mesh->search_tree);
  free(mesh->names);
  free(mesh->overlaps);
  free(mesh->tagged_faces);
  free(mesh->tagged_entities);
  free(mesh->cell_tags);
  if (mesh->node_owner == NULL) {
    free(mesh->cell_nodes);
    free(mesh->nodes);
  }
  gp_mesh_release(mesh->node_owner);
  free(mesh);
}

// Its entities, orientations, node numbers, tag and history.
static int64_t index_bytes_per_cell(gp_cell_kind largest, int geometry_order) {
  const gp_reference_cell *cell = &gp_reference_cells[largest];
  return 5 * cell->entity_count + 4 * gp_lattice_of(largest, geometry_order)->count +
         (4 << cell->dim) + 9;
}

int64_t gp_mesh_bytes(const gp_mesh *mesh) {
  return mesh->cell_count * index_bytes_per_cell(gp_mesh_largest_kind(mesh), mesh->geometry_order) +
         mesh->node_count * mesh->dim * (int64_t)sizeof(double) +
         mesh->tagged_face_count * (int64_t)sizeof(gp_tagged_face) +
         mesh->tagged_entity_count * (int64_t)sizeof(gp_tagged_entity) + gp_cuts_bytes(mesh->cuts);
}

int32_t gp_mesh_first_tag(const gp_mesh *mesh, int64_t cell) {
  int32_t tag = mesh->cell_tags[cell];
  while (tag < 0) {
    tag = mesh->overlaps[-tag - 1].earlier;
  }
  return tag;
}

void gp_mesh_bounds(const gp_mesh *mesh, double *min, double *max) {
  gp_point_bounds(mesh->dim, mesh->node_count, mesh->nodes, min, max);
}

gp_status gp_mesh_check_size(gp_cell_kind largest, int geometry_order, double cell_count) {
  if (cell_count > GP_MAX_CELLS) {
    return gp_fail(GP_ERROR_ARGUMENT, "a mesh can have at most %d cells, not %.15g", GP_MAX_CELLS,
                   cell_count);
  }
  const gp_reference_cell *cell = &gp_reference_cells[largest];
  const double node_bytes =
      cell->volume * (double)(gp_power(geometry_order, cell->dim) * cell->dim) * sizeof(double);
  // Making the topology takes about as much again as the mesh keeps.
  const double bytes =
      2 * cell_count * ((double)index_bytes_per_cell(largest, geometry_order) + node_bytes);
  if (bytes > (double)gp_host_memory_size()) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a mesh of %.0f cells needs %.0f MB of memory, and this machine has %zu MB",
                   cell_count, bytes / 1e6, gp_host_memory_size() / 1000000);
  }
  return GP_OK;
}

static gp_status allocate(gp_forest *forest, int geometry_order, gp_mesh **mesh) {
  GP_TRY(GP_ALLOC(*mesh, 1));
  gp_mesh *made = *mesh;
  *made = (gp_mesh){.references = 1,
                    .dim = forest->dim,
                    .cell_count = forest->cell_count,
                    .forest = gp_forest_retain(forest),
                    .geometry_order = geometry_order};
  return GP_ALLOC(made->cell_tags, made->cell_count);
}

typedef struct numbering {
  gp_mesh *mesh;
  int32_t *first_nodes;
} numbering;

static void write_cell_nodes(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const numbering *job = data;
  const gp_mesh *mesh = job->mesh;
  const int per_cell = mesh->node_stride;
  for (int64_t cell = begin; cell < end; cell++) {
    gp_topology_cell_nodes(mesh->topology, mesh->geometry_order, job->first_nodes, cell,
                           mesh->cell_nodes + cell * per_cell);
  }
}

// Before the topology is constrained, so that hanging nodes are numbered too.
static gp_status number_nodes(gp_mesh *mesh) {
  const gp_topology cells = {.dim = mesh->dim,
                             .cell_count = mesh->cell_count,
                             .kinds = mesh->topology->kinds,
                             .kind_bits = mesh->topology->kind_bits,
                             .entity_count = mesh->topology->entity_count,
                             .entity_stride = mesh->topology->entity_stride,
                             .cell_entities = mesh->topology->cell_entities};
  mesh->node_stride = gp_topology_most_nodes(&cells, mesh->geometry_order);
  GP_TRY(GP_ALLOC(mesh->cell_nodes, mesh->cell_count * mesh->node_stride));
  numbering job = {mesh, NULL};
  GP_TRY(gp_topology_number_nodes(&cells, mesh->geometry_order, NULL, &job.first_nodes,
                                  &mesh->node_count));
  gp_parallel_for(gp_host_threads_for(mesh->cell_count, GP_CELL_GRAIN), mesh->cell_count,
                  write_cell_nodes, &job);
  free(job.first_nodes);
  return GP_ALLOC(mesh->nodes, mesh->node_count * mesh->dim);
}

gp_status gp_mesh_create(gp_forest *forest, int geometry_order, gp_mesh **mesh) {
  gp_cell_kind largest = forest->kinds != NULL ? GP_VERTEX : gp_tensor_kind(forest->dim);
  for (int64_t cell = 0; forest->kinds != NULL && cell < forest->cell_count; cell++) {
    largest = (gp_cell_kind)gp_max(largest, forest->kinds[cell]);
  }
  GP_TRY(gp_mesh_check_size(largest, geometry_order, (double)forest->cell_count));
  GP_TRY(allocate(forest, geometry_order, mesh));
  GP_TRY(gp_forest_connect(forest, &(*mesh)->topology));
  GP_TRY(gp_check_interrupt());
  GP_TRY(number_nodes(*mesh));
  GP_TRY(gp_check_interrupt());
  return gp_forest_constrain(forest, (*mesh)->topology);
}

gp_status gp_mesh_tag_face(gp_mesh *mesh, gp_tagged_face face) {
  return GP_APPEND(mesh->tagged_faces, mesh->tagged_face_count, face);
}

static int compare_faces(const void *first, const void *second) {
  const gp_tagged_face *a = first;
  const gp_tagged_face *b = second;
  if (a->cell != b->cell || a->side != b->side) {
    return a->cell != b->cell ? a->cell - b->cell : a->side - b->side;
  }
  return (a->tag > b->tag) - (a->tag < b->tag);
}

void gp_mesh_tidy_faces(gp_mesh *mesh) {
  mesh->tagged_face_count = gp_sort_distinct(mesh->tagged_faces, mesh->tagged_face_count,
                                             sizeof(gp_tagged_face), compare_faces);
}

gp_status gp_mesh_add_name(gp_mesh *mesh, gp_tag_kind kind, int32_t tag, const char *text) {
  GP_TRY(GP_RESERVE(mesh->names, mesh->name_count, 1));
  gp_tag_name *name = &mesh->names[mesh->name_count];
  *name = (gp_tag_name){.kind = kind, .tag = tag};
  GP_TRY(GP_ALLOC(name->text, strlen(text) + 1));
  memcpy(name->text, text, strlen(text) + 1);
  mesh->name_count++;
  return GP_OK;
}

gp_status gp_mesh_copy_groups(const gp_mesh *from, gp_mesh *to) {
  for (int64_t i = 0; i < from->overlap_count; i++) {
    GP_TRY(GP_APPEND(to->overlaps, to->overlap_count, from->overlaps[i]));
  }
  for (int64_t i = 0; i < from->name_count; i++) {
    const gp_tag_name *name = &from->names[i];
    GP_TRY(gp_mesh_add_name(to, name->kind, name->tag, name->text));
  }
  to->facts = from->facts;
  return GP_OK;
}

static gp_status copy_mesh(const gp_mesh *mesh, bool shares_nodes, gp_mesh **copy) {
  GP_TRY(allocate(mesh->forest, mesh->geometry_order, copy));
  gp_mesh *made = *copy;
  made->topology = gp_topology_retain(mesh->topology);
  made->node_count = mesh->node_count;
  made->node_stride = mesh->node_stride;
  if (shares_nodes) {
    made->node_owner =
        gp_mesh_retain(mesh->node_owner != NULL ? mesh->node_owner : (gp_mesh *)mesh);
    made->nodes = mesh->nodes;
    made->cell_nodes = mesh->cell_nodes;
  } else {
    GP_TRY(GP_ALLOC(made->cell_nodes, mesh->cell_count * mesh->node_stride));
    GP_TRY(GP_ALLOC(made->nodes, mesh->node_count * mesh->dim));
    memcpy(made->nodes, mesh->nodes, (size_t)(mesh->node_count * mesh->dim) * sizeof(double));
    memcpy(made->cell_nodes, mesh->cell_nodes,
           (size_t)(mesh->cell_count * mesh->node_stride) * sizeof(int32_t));
  }
  memcpy(made->cell_tags, mesh->cell_tags, (size_t)mesh->cell_count * sizeof(int32_t));
  for (int64_t i = 0; i < mesh->tagged_face_count; i++) {
    GP_TRY(gp_mesh_tag_face(made, mesh->tagged_faces[i]));
  }
  for (int64_t i = 0; i < mesh->tagged_entity_count; i++) {
    GP_TRY(gp_mesh_tag_entity(made, mesh->tagged_entities[i]));
  }
  GP_TRY(gp_cuts_copy(mesh, NULL, made));
  return gp_mesh_copy_groups(mesh, made);
}

gp_status gp_mesh_copy(const gp_mesh *mesh, gp_mesh **copy) {
  return copy_mesh(mesh, false, copy);
}

gp_status gp_mesh_copy_tags(const gp_mesh *mesh, gp_mesh **copy) {
  return copy_mesh(mesh, true, copy);
}
