#include "fem/result/locate.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "mesh/cell_map.h"
#include "mesh/cut/cuts.h"
#include "mesh/search_tree.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NEWTON_STEPS = 24, POINT_GRAIN = 256 };

// Of a cut cell. A point of a drawing is on its STL file's surface to within that.
static const double off_surface = 0.01;

typedef enum finding { OUTSIDE, IN_DOUBT, ON_BORDER, INSIDE } finding;

typedef struct inversion {
  const gp_basis *basis;
  const double *point, *first_node;
  double offsets[3 * GP_MAX_CELL_NODES];
  gp_linearisation map; // At the latest place.
} inversion;

// Newton's method. Left free, it copes with thin, bent cells. Kept to the cell, it avoids the folds
// that the map may have just outside. Gives the tolerance that the place has, or NaN.
static double find_place(inversion *job, bool stays_inside, double *place) {
  const gp_cell_kind kind = job->basis->lattice->kind;
  const int dim = gp_reference_cells[kind].dim;
  gp_linearisation *map = &job->map;
  gp_clamp_to_cell(kind, place);
  for (int step = 0; step < NEWTON_STEPS; step++) {
    const double before[3] = {place[0], place[1], place[2]};
    gp_linearise(job->basis, job->offsets, place, map);
    double length = 0;
    for (int axis = 0; axis < dim; axis++) {
      double change = 0;
      for (int j = 0; j < dim; j++) {
        change += map->inverse[axis][j] * (job->point[j] - job->first_node[j] - map->image[j]);
      }
      place[axis] += change;
      length += fabs(change);
    }
    const double blur = gp_blur(dim, job->point, map) + gp_blur(dim, job->first_node, map);
    if (length <= GP_PLACE_TOLERANCE + blur) { // The error that is left is about its square.
      return GP_PLACE_TOLERANCE + blur;
    }
    if (stays_inside) {
      gp_clamp_to_cell(kind, place);
      if (fabs(place[0] - before[0]) + fabs(place[1] - before[1]) + fabs(place[2] - before[2]) <
          1e-3 * fmin(length, 1)) {
        break;
      }
    }
  }
  return NAN;
}

static finding try_from(inversion *job, const double *start, bool stays_inside, double *place) {
  const gp_cell_kind kind = job->basis->lattice->kind;
  memcpy(place, start, 3 * sizeof *place);
  const double tolerance = find_place(job, stays_inside, place);
  const double depth = gp_reference_depth(kind, place);
  if (depth >= -tolerance) {
    gp_clamp_to_cell(kind, place);
    return depth > 100 * tolerance ? INSIDE : ON_BORDER;
  }
  return tolerance > 0 ? OUTSIDE : IN_DOUBT;
}

static bool has_positive_minors(const gp_linearisation *frame, const gp_linearisation *map) {
  const double least = 0.25;
  double seen[3][3] = {{0}}, determinant = 0;
  for (int i = 0; i < 27; i++) {
    seen[i / 9][i / 3 % 3] += frame->inverse[i / 9][i % 3] * map->slopes[i % 3][i / 3 % 3];
  }
  bool is_positive = true;
  for (int i = 0; i < 3; i++) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    is_positive &= seen[i][i] > least && seen[j][j] * seen[k][k] - seen[j][k] * seen[k][j] > least;
    determinant += seen[0][i] * (seen[1][j] * seen[2][k] - seen[1][k] * seen[2][j]);
  }
  return is_positive && determinant > least;
}

// Whether the latest place can be taken as the point's only one. By Gale and Nikaido's theorem, a
// map is one-to-one where its Jacobian, seen from one frame, has positive principal minors.
static bool is_unfolded(const inversion *job) {
  const gp_lattice *lattice = job->basis->lattice;
  bool is_regular = true;
  for (int corner = 0; is_regular && corner < gp_reference_cells[lattice->kind].corner_count;
       corner++) {
    gp_linearisation map;
    gp_linearise(job->basis, job->offsets, job->basis->nodes[lattice->corner_nodes[corner]], &map);
    is_regular = has_positive_minors(&job->map, &map);
  }
  return is_regular;
}

static finding try_cell(const gp_mesh *mesh, const gp_candidate *candidate, const double *point,
                        bool is_thorough, double *place) {
  inversion job;
  job.basis = gp_mesh_basis(mesh, candidate->cell);
  job.point = point;
  job.first_node = gp_mesh_corner(mesh, candidate->cell, 0);
  gp_mesh_cell_offsets(mesh, candidate->cell, job.offsets);
  const finding first = try_from(&job, candidate->guess, false, place);
  if (first >= ON_BORDER) {
    return first;
  }
  if (!is_thorough || (first == OUTSIDE && is_unfolded(&job))) {
    return is_thorough ? OUTSIDE : IN_DOUBT;
  }
  const gp_basis *starts = gp_basis_of(job.basis->lattice->kind, 2, GP_EQUAL_SPACING);
  for (int i = 0; i < 2 * starts->count; i++) {
    const finding found = try_from(&job, starts->nodes[i / 2], i % 2 == 1, place);
    if (found >= ON_BORDER) {
      return found;
    }
  }
  return OUTSIDE;
}

typedef struct search {
  const gp_space *space;
  const gp_search_tree *tree;
  const double *points;
  int64_t count;
  gp_location *locations;
} search;

// A bit for each of the cell's sides that is that near.
static unsigned sides_within(const gp_mesh *mesh, const gp_location *at, double reach) {
  const gp_reference_cell *cell = gp_reference_of(mesh->topology, at->cell);
  unsigned sides = 0;
  for (int side = 0; side < cell->side_count; side++) {
    const int8_t *plane = cell->sides[side].plane;
    const double *x = at->place;
    sides |= (unsigned)(plane[0] * x[0] + plane[1] * x[1] + plane[2] * x[2] + plane[3] < reach)
             << side;
  }
  return sides;
}

// Then the same two cells hold them, as they do a plane's pixels between two layers.
static bool share_a_face(const gp_mesh *mesh, const gp_location *a, const gp_location *b) {
  const unsigned sides = sides_within(mesh, a, 1e-4);
  return (sides & (sides - 1)) == 0 && sides != 0 && sides == sides_within(mesh, b, 1e-12);
}

// Gives false if it has found no cell, but may have missed one. It starts from the cell of `last`,
// unless that is NULL.
static bool locate_point(const search *job, const double *point, bool is_thorough,
                         const gp_location *last, gp_location *found) {
  finding best = OUTSIDE;
  found->cell = -1;
  gp_candidate next = {.position = last != NULL ? -1 : 0, .cell = last != NULL ? last->cell : 0};
  while (best != INSIDE && gp_next_candidate(job->tree, point, &next)) {
    if (gp_space_owns(job->space, next.cell) && (found->cell < 0 || next.cell < found->cell)) {
      gp_location at = {.cell = next.cell};
      finding result = try_cell(job->space->mesh, &next, point, is_thorough, at.place);
      if (result >= ON_BORDER && !gp_cut_holds(job->space->mesh, at.cell, at.place, off_surface)) {
        result = OUTSIDE;
      }
      *found = result >= ON_BORDER ? at : *found;
      best = result > best ? result : best;
    }
    if (best == ON_BORDER && last != NULL && next.position == 0 &&
        share_a_face(job->space->mesh, found, last)) {
      break;
    }
  }
  return best != IN_DOUBT;
}

// Takes groups of points, so that the threads don't change which follow each other.
static void locate_points(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const search *job = data;
  for (int64_t i = begin * POINT_GRAIN; i < gp_min(end * POINT_GRAIN, job->count); i++) {
    const double *point = job->points + i * job->space->mesh->dim;
    gp_location *found = &job->locations[i];
    const bool follows = i % POINT_GRAIN != 0;
    if (!follows && gp_is_interrupted()) {
      return;
    }
    if (!locate_point(job, point, false, follows && found[-1].cell >= 0 ? found - 1 : NULL,
                      found)) {
      locate_point(job, point, true, NULL, found);
    }
  }
}

static gp_status locate_all(search *job, bool allows_outside) {
  const int64_t count = job->count;
  gp_mesh *mesh = job->space->mesh;
  GP_TRY(gp_mesh_search_tree(mesh, &job->tree));
  GP_TRY(GP_ALLOC(job->locations, count));
  gp_parallel_for(gp_host_threads_for(count, POINT_GRAIN), gp_groups(count, POINT_GRAIN),
                  locate_points, job);
  GP_TRY(gp_check_interrupt());
  for (int64_t i = 0; !allows_outside && i < count; i++) {
    if (job->locations[i].cell < 0) {
      return gp_fail(GP_ERROR_ARGUMENT, "point %lld, %s, is outside the mesh", (long long)i + 1,
                     gp_point_describe(mesh->dim, job->points + i * mesh->dim).text);
    }
  }
  return GP_OK;
}

gp_status gp_locate(gp_space *space, int64_t count, const double *points, bool allows_outside,
                    gp_locations *locations) {
  search job = {.space = space, .points = points, .count = count};
  const gp_status status = locate_all(&job, allows_outside);
  if (status != GP_OK) {
    free(job.locations);
    return status;
  }
  *locations = (gp_locations){gp_space_retain(space), count, job.locations};
  return GP_OK;
}

// Distances start as infinite, and end as -1 in the solid.
static void offer_stand_ins(const gp_space *space, int64_t cell, double *distances,
                            gp_location *items) {
  const gp_mesh *mesh = space->mesh;
  const gp_basis *basis =
      gp_basis_of(gp_kind_of(mesh->topology, cell), space->order, GP_LOBATTO_SPACING);
  int32_t nodes[GP_MAX_CELL_NODES];
  for (int local = gp_space_cell_nodes(space, cell, nodes); local-- > 0;) {
    const int32_t node = nodes[local];
    if (node >= space->node_count || distances[node] < 0 ||
        gp_space_node_hangs(space, cell, local)) {
      continue;
    }
    gp_location at = {.cell = cell};
    const double *place = basis->nodes[local];
    const double distance = distances[node] == INFINITY && gp_cut_holds(mesh, cell, place, 0)
                                ? -1
                                : gp_nearest_on_surface(mesh, cell, place, at.place);
    if (distance < distances[node] || !gp_is_cut(mesh, cell)) {
      distances[node] = gp_is_cut(mesh, cell) ? distance : -1;
      items[node] = at;
    }
  }
}

gp_status gp_locate_stand_ins(gp_space *space, uint8_t *places, gp_locations *locations) {
  double *distances;
  GP_TRY(GP_ALLOC(distances, space->node_count));
  gp_location *items;
  const gp_status status = GP_ALLOC(items, space->node_count);
  if (status == GP_OK) {
    for (int32_t node = 0; node < space->node_count; node++) {
      distances[node] = INFINITY;
    }
    for (int64_t cell = 0; cell < space->mesh->cell_count; cell++) {
      offer_stand_ins(space, cell, distances, items);
    }
    for (int32_t node = 0; node < space->node_count; node++) {
      places[node] = distances[node] < 0 || distances[node] == INFINITY ? GP_NODE_IN_SOLID
                     : gp_space_owns(space, items[node].cell)           ? GP_NODE_OUTSIDE
                                                                        : GP_NODE_BY_GHOST;
      items[node].cell = places[node] == GP_NODE_OUTSIDE ? items[node].cell : -1;
    }
    *locations = (gp_locations){gp_space_retain(space), space->node_count, items};
  }
  free(distances);
  return status;
}

void gp_locations_release(gp_locations *locations) {
  gp_space_release(locations->space);
  free(locations->items);
}
