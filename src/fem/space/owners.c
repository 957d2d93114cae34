#include "fem/space/owners.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "base/products.h"
#include "fem/space/bisection.h"
#include "mesh/cut/cuts.h"

#include <math.h>
#include <stdlib.h>

static gp_status bisect(const gp_mesh *mesh, int count, int32_t *owners) {
  const int64_t piece_size = gp_groups(mesh->cell_count, count);
  int32_t *order;
  GP_TRY(GP_ALLOC(order, mesh->cell_count));
  const gp_status status = gp_order_by_bisection(mesh, piece_size, order);
  for (int64_t i = 0; status == GP_OK && i < mesh->cell_count; i++) {
    owners[order[i]] = (int32_t)(i / piece_size);
  }
  free(order);
  return status;
}

#ifdef GP_HAVE_METIS
#include "base/disjoint_sets.h"

#include <metis.h>

enum {
  LEAST_CELLS = 16, // For each owner. With fewer, METIS may leave some without any.
  HEAVIEST_LINK = 1000,
};

// A face's width over the distance across it to the two cells' centres, in a well-shaped mesh.
static const double ordinary_flatness = 5;

// The cells, linked through their faces.
typedef struct cell_graph {
  int32_t (*views)[2]; // Of each face, from two cells: GP_MAX_SIDES * cell + side + 1, or 0.
  idx_t *starts, *neighbours, *link_weights, *cell_weights, *owners;
  int32_t *stacks, *stack_sizes;
} cell_graph;

static void subtract(int dim, const double *a, const double *b, double *difference) {
  for (int axis = 0; axis < 3; axis++) {
    difference[axis] = axis < dim ? a[axis] - b[axis] : 0;
  }
}

// The distance from a side to the mean of the cell's corners, over the side's width.
static double depth_of(const gp_mesh *mesh, int64_t cell, int side) {
  const gp_reference_cell *reference = gp_reference_of(mesh->topology, cell);
  const uint8_t *corners = reference->entities[reference->sides[side].entity].corners;
  const double *origin = gp_mesh_corner(mesh, cell, corners[0]);
  double a[3], b[3] = {0, 0, 1}, normal[3], offset[3], sum = 0;
  subtract(mesh->dim, gp_mesh_corner(mesh, cell, corners[1]), origin, a);
  if (mesh->dim == 3) {
    subtract(3, gp_mesh_corner(mesh, cell, corners[2]), origin, b);
  }
  for (int k = 0; k < 3; k++) {
    normal[k] = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
  }
  for (int corner = 0; corner < reference->corner_count; corner++) {
    subtract(mesh->dim, gp_mesh_corner(mesh, cell, corner), origin, offset);
    sum += gp_dot3(offset, normal);
  }
  const double width = sqrt(fmax(gp_dot3(a, a), mesh->dim == 3 ? gp_dot3(b, b) : 0));
  return fabs(sum) / reference->corner_count / sqrt(gp_dot3(normal, normal)) / width;
}

// Thin cells couple as the square of their stretch, and a smoother can't follow that across ranks.
static idx_t link_weight(const gp_mesh *mesh, const int32_t *views) {
  double depth = 0;
  for (int i = 0; i < 2; i++) {
    depth += depth_of(mesh, (views[i] - 1) / GP_MAX_SIDES, (views[i] - 1) % GP_MAX_SIDES);
  }
  const double heaviest =
      fmin(HEAVIEST_LINK, INT32_MAX / 2 / GP_MAX_SIDES / (double)mesh->cell_count);
  return (idx_t)fmax(1, fmin(heaviest, 1 / pow(ordinary_flatness * depth, 2)));
}

static gp_status link_cells(const gp_mesh *mesh, cell_graph *g) {
  const gp_topology *topology = mesh->topology;
  GP_TRY(GP_ALLOC(g->views, topology->entity_count));
  int64_t sides = 0;
  for (int32_t cell = 0; cell < mesh->cell_count; cell++) {
    for (int side = 0; side < gp_reference_of(topology, cell)->side_count; side++, sides++) {
      int32_t *views = g->views[gp_face_entity(topology, cell, side)];
      views[views[0] != 0] = GP_MAX_SIDES * cell + side + 1;
    }
  }
  GP_TRY(GP_ALLOC(g->starts, mesh->cell_count + 1));
  GP_TRY(GP_ALLOC(g->neighbours, sides));
  GP_TRY(GP_ALLOC(g->link_weights, sides));
  GP_TRY(GP_ALLOC(g->cell_weights, mesh->cell_count));
  for (int32_t cell = 0, link = 0; cell < mesh->cell_count; cell++) {
    const gp_reference_cell *reference = gp_reference_of(topology, cell);
    for (int side = 0; side < reference->side_count; side++) {
      const int32_t *views = g->views[gp_face_entity(topology, cell, side)];
      const int32_t view = GP_MAX_SIDES * cell + side + 1;
      if (views[1] != 0 && (views[0] == view || views[1] == view)) {
        g->neighbours[link] = (views[views[0] == view] - 1) / GP_MAX_SIDES;
        g->link_weights[link++] = link_weight(mesh, views);
      }
    }
    g->starts[cell + 1] = link;
    g->cell_weights[cell] = (idx_t)lround(6 * reference->volume); // As its share of the nodes.
  }
  return GP_OK;
}

static bool parts_thin_cells(const cell_graph *g, int64_t cell_count, const int32_t *owners) {
  for (int64_t cell = 0; cell < cell_count; cell++) {
    for (idx_t link = g->starts[cell]; link < g->starts[cell + 1]; link++) {
      if (g->link_weights[link] > 1 && owners[g->neighbours[link]] != owners[cell]) {
        return true;
      }
    }
  }
  return false;
}

// METIS parts a few stacks of thin cells to balance the ranks, and even one multiplies multigrid's
// iterations. So each that is small beside a rank's share goes to the owner of one of its cells.
static gp_status mend_stacks(cell_graph *g, int32_t cell_count, int count, int32_t *owners) {
  GP_TRY(GP_ALLOC(g->stacks, cell_count));
  GP_TRY(GP_ALLOC(g->stack_sizes, cell_count));
  for (int32_t cell = 0; cell < cell_count; cell++) {
    g->stacks[cell] = cell;
  }
  for (int32_t cell = 0; cell < cell_count; cell++) {
    for (idx_t link = g->starts[cell]; link < g->starts[cell + 1]; link++) {
      if (g->link_weights[link] > 1) {
        gp_join_sets(g->stacks, cell, (int32_t)g->neighbours[link]);
      }
    }
  }
  for (int32_t cell = 0; cell < cell_count; cell++) {
    g->stack_sizes[gp_first_of_set(g->stacks, cell)]++;
  }
  for (int32_t cell = 0; cell < cell_count; cell++) {
    const int32_t stack = gp_first_of_set(g->stacks, cell);
    owners[cell] =
        (int32_t)g->owners[g->stack_sizes[stack] <= cell_count / count / 2 ? stack : cell];
  }
  return GP_OK;
}

static gp_status partition(const gp_mesh *mesh, int count, cell_graph *g, int32_t *owners) {
  GP_TRY(link_cells(mesh, g));
  if (gp_mesh_is_tensor(mesh) && !parts_thin_cells(g, mesh->cell_count, owners)) {
    return GP_OK;
  }
  GP_TRY(GP_ALLOC(g->owners, mesh->cell_count));
  idx_t cells = (idx_t)mesh->cell_count, constraints = 1, parts = count, cut;
  const int result =
      METIS_PartGraphKway(&cells, &constraints, g->starts, g->neighbours, g->cell_weights, NULL,
                          g->link_weights, &parts, NULL, NULL, NULL, &cut, g->owners);
  if (result != METIS_OK) {
    return gp_fail(result == METIS_ERROR_MEMORY ? GP_ERROR_MEMORY : GP_ERROR_ARGUMENT,
                   "METIS couldn't share %lld cells among %d ranks", (long long)cells, count);
  }
  return mend_stacks(g, (int32_t)cells, count, owners);
}

static gp_status improve(const gp_mesh *mesh, int count, int32_t *owners) {
  if (count == 1 || mesh->cell_count / LEAST_CELLS < count ||
      mesh->topology->constraint_masks != NULL) {
    return GP_OK;
  }
  cell_graph g = {0};
  const gp_status status = partition(mesh, count, &g, owners);
  free(g.views);
  free(g.starts);
  free(g.neighbours);
  free(g.link_weights);
  free(g.cell_weights);
  free(g.owners);
  free(g.stacks);
  free(g.stack_sizes);
  return status;
}
#endif

gp_status gp_mesh_choose_owners(const gp_mesh *mesh, int count, int32_t *owners) {
  GP_TRY(bisect(mesh, count, owners));
#ifdef GP_HAVE_METIS
  GP_TRY(improve(mesh, count, owners));
#endif
  for (int64_t cell = 0; mesh->cuts != NULL && cell < mesh->cell_count; cell++) {
    for (int32_t root = mesh->cuts->cells[cell].root; root >= 0;
         root = mesh->cuts->cells[root].root) {
      owners[cell] = owners[root];
    }
  }
  return GP_OK;
}
