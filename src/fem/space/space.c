#include "fem/space/space.h"

#include "base/alloc.h"
#include "fem/kernels/table.h"
#include "fem/space/entity_nodes.h"
#include "mesh/cell/lagrange.h"
#include "mesh/cell_map.h"
#include "mesh/cut/cuts.h"
#include "platform/parallel.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef double real;
#include "fem/kernels/hanging.inc"

// To within the rounding of its coordinates. A mesher's nodes on flat faces are a little rougher.
static inline __attribute__((always_inline)) bool lie_evenly(const gp_lattice *lattice,
                                                             const double *points, int dim) {
  double steps[3][3], tolerances[3]; // By coordinate, and then by axis.
  for (int k = 0; k < dim; k++) {
    tolerances[k] = 4 * DBL_EPSILON * fabs(points[k]);
  }
  for (int axis = 0; axis < dim; axis++) {
    const double *corner =
        points + lattice->corner_nodes[gp_axis_corner(lattice->kind, axis)] * dim;
#pragma GCC unroll 3
    for (int k = 0; k < dim; k++) {
      steps[k][axis] = (corner[k] - points[k]) / lattice->order;
      tolerances[k] += 4 * DBL_EPSILON * fabs(corner[k]);
      tolerances[k] += gp_is_tensor(lattice->kind) ? 0 : 1e-11 * fabs(steps[k][axis]);
    }
  }
  bool is_bent = false;
  for (int node = 1; node < lattice->count && !is_bent; node++) {
#pragma GCC unroll 3
    for (int k = 0; k < dim; k++) {
      double error = points[node * dim + k] - points[k];
#pragma GCC unroll 3
      for (int axis = 0; axis < dim; axis++) {
        error -= steps[k][axis] * lattice->points[node][axis];
      }
      is_bent |= fabs(error) > tolerances[k];
    }
  }
  return !is_bent;
}

static bool cell_is_affine(const gp_mesh *mesh, int64_t cell) {
  if (mesh->geometry_order == 1 &&
      gp_reference_of(mesh->topology, cell)->corner_count == mesh->dim + 1) {
    return true;
  }
  const gp_lattice *lattice = gp_mesh_lattice(mesh, cell);
  double points[3 * GP_MAX_CELL_NODES];
  gp_mesh_cell_points(mesh, cell, points);
  return mesh->dim == 3 ? lie_evenly(lattice, points, 3) : lie_evenly(lattice, points, 2);
}

static void test_cells(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  gp_space *space = data;
  bool has_bent_tensor = false;
  for (int64_t cell = begin; cell < end; cell++) {
    const bool is_tensor = gp_is_tensor(gp_kind_of(space->mesh->topology, cell));
    space->is_affine[cell] = !(is_tensor && has_bent_tensor) && cell_is_affine(space->mesh, cell);
    has_bent_tensor |= is_tensor && !space->is_affine[cell];
  }
}

// Tensor products count as affine only if all of them are.
static void find_affine_cells(gp_space *space) {
  const gp_topology *topology = space->mesh->topology;
  const int64_t count = space->mesh->cell_count;
  gp_parallel_for(gp_host_threads_for(count, GP_CELL_GRAIN), count, test_cells, space);
  bool are_tensors_affine = true;
  for (int64_t cell = 0; cell < count && are_tensors_affine; cell++) {
    are_tensors_affine = space->is_affine[cell] || !gp_is_tensor(gp_kind_of(topology, cell));
  }
  for (int64_t cell = 0; cell < count && !are_tensors_affine; cell++) {
    space->is_affine[cell] = space->is_affine[cell] && !gp_is_tensor(gp_kind_of(topology, cell));
  }
}

static gp_status build(gp_space *space) {
  const gp_mesh *mesh = space->mesh;
  GP_TRY(gp_partition_create(mesh, space->order, &space->partition));
  GP_TRY(gp_topology_number_nodes(mesh->topology, space->order, space->partition.cells,
                                  &space->first_nodes, &space->node_count));
  space->dof_count = space->node_count * space->components;
  if (space->dof_count >= GP_ENTRY_INDEX) {
    return gp_fail(GP_ERROR_ARGUMENT, "the space has %lld DoFs, and the limit is %u",
                   (long long)space->dof_count, GP_ENTRY_INDEX - 1);
  }
  GP_TRY(GP_ALLOC(space->fixed, space->node_count));
  GP_TRY(GP_ALLOC(space->is_affine, mesh->cell_count));
  find_affine_cells(space);
  const gp_points nodes = gp_lobatto_points(space->order + 1);
  space->lower_half = gp_lower_half_matrix(&nodes);
  return GP_OK;
}

gp_status gp_space_create(gp_mesh *mesh, int order, int components, gp_space **space) {
  if (order < 1 || order > GP_MAX_ORDER || components < 1 || components > GP_MAX_COMPONENTS) {
    return gp_fail(GP_ERROR_ARGUMENT, "there is no space of order %d with %d components", order,
                   components);
  }
  gp_space *made;
  GP_TRY(GP_ALLOC(made, 1));
  made->references = 1;
  made->mesh = gp_mesh_retain(mesh);
  made->order = order;
  made->spacing = GP_LOBATTO_SPACING;
  made->components = components;
  const gp_status status = build(made);
  if (status != GP_OK) {
    gp_space_release(made);
    return status;
  }
  *space = made;
  return GP_OK;
}

// The sides of a cell with hanging nodes that run through the middle of its parent.
static int sides_between_siblings(const gp_mesh *mesh, int64_t cell) {
  const int mask = gp_constraint_mask(mesh, cell);
  int sides = 0;
  for (int axis = 0; mask != 0 && axis < mesh->dim; axis++) {
    sides |= 1 << (2 * axis + !gp_mask_upper_child(mask, axis));
  }
  return sides;
}

// Where such a side ends in the middle of a coarser cell's face or edge, it has no nodes to mark.
static gp_status fail_on_hanging_side(const gp_mesh *mesh, int64_t cell) {
  double centre[3];
  gp_mesh_centre(mesh, cell, -1, centre);
  return gp_fail(GP_ERROR_ARGUMENT,
                 "an interior Dirichlet face of the cell at %s ends on a coarser cell, whose nodes "
                 "can't follow it; refine that cell, or tag the faces before refining",
                 gp_point_describe(mesh->dim, centre).text);
}

static gp_status mark_sides(const gp_space *space, int64_t cell, int sides, int refused, int bits,
                            uint8_t *marks) {
  int32_t nodes[GP_MAX_CELL_NODES];
  gp_space_cell_nodes(space, cell, nodes);
  const gp_lattice *lattice = gp_lattice_of(gp_kind_of(space->mesh->topology, cell), space->order);
  for (int local = 0; local < lattice->count; local++) {
    if ((lattice->sides[local] & refused) && gp_space_node_hangs(space, cell, local)) {
      return fail_on_hanging_side(space->mesh, cell);
    }
    marks[nodes[local]] |= lattice->sides[local] & sides ? bits : 0;
  }
  return GP_OK;
}

// The faces of an immersed mesh have no nodes, so those of their cells stand in.
static void mark_cut_cells(const gp_space *space, const gp_choice *faces, int bits,
                           uint8_t *marks) {
  for (gp_cut_tagging at = {0}; gp_next_cut_tagging(space->mesh, &at);) {
    int32_t nodes[GP_MAX_CELL_NODES];
    const bool is_chosen =
        faces->kind == GP_BOUNDARY_FACES || gp_find_tag(faces->tags, faces->tag_count, at.tag) >= 0;
    for (int k = is_chosen ? gp_space_cell_nodes(space, at.cell, nodes) : 0; k-- > 0;) {
      marks[nodes[k]] |= bits;
    }
  }
}

gp_status gp_space_mark(const gp_space *space, const gp_choice *faces, int bits, uint8_t *marks) {
  if (faces->kind == GP_TAGGED_EDGES || faces->kind == GP_TAGGED_POINTS) {
    return gp_space_mark_entities(space, faces, bits, marks);
  }
  mark_cut_cells(space, faces, bits, marks);
  uint8_t *sides;
  GP_TRY(gp_choose(space->mesh, faces, &sides));
  gp_status status = GP_OK;
  for (int64_t cell = 0; status == GP_OK && cell < space->mesh->cell_count; cell++) {
    if (sides[cell] != 0) {
      const int inner =
          faces->kind == GP_TAGGED_FACES ? sides_between_siblings(space->mesh, cell) : 0;
      status = mark_sides(space, cell, sides[cell], sides[cell] & inner, bits, marks);
    }
  }
  free(sides);
  return status;
}

gp_space *gp_space_retain(gp_space *space) {
  space->references++;
  return space;
}

void gp_space_release(gp_space *space) {
  if (space != NULL && --space->references == 0) {
    gp_mesh_release(space->mesh);
    gp_partition_release(&space->partition);
    free(space->first_nodes);
    free(space->is_affine);
    free(space->fixed);
    free(space->roles);
    free(space->is_owned);
    free(space);
  }
}

int64_t gp_space_bytes(const gp_space *space) {
  const int64_t indices = space->mesh->cell_count + space->mesh->topology->entity_count;
  return indices * (int64_t)sizeof(int32_t) + space->node_count;
}

int gp_space_nodes_per_cell(const gp_space *space) {
  return gp_topology_most_nodes(space->mesh->topology, space->order);
}

bool gp_space_node_hangs(const gp_space *space, int64_t cell, int local) {
  const int mask = gp_constraint_mask(space->mesh, cell);
  const int side = space->order + 1;
  return mask != 0 &&
         gp_node_hangs(mask, space->order, local % side, local / side % side, local / side / side);
}

void gp_space_resolve(const gp_space *space, int64_t cell, bool transposed, int spacing,
                      double *values) {
  const int mask = gp_constraint_mask(space->mesh, cell);
  if (mask != 0) {
    resolve_cell(&space->lower_half, space->mesh->dim, mask, transposed, 1, spacing, values);
  }
}
