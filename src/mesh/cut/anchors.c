#include "mesh/cut/anchors.h"

// In cells: more than cutting moves a flat face, and a depth well beyond that.
static const double rounding = 1e-9, least_depth = 1e-7;
static const double full_depth = 0.03; // Where there is room.

// A place (u, v) on a facet.
typedef struct foot {
  const gp_cut_face *face;
  const gp_piece *facet;
  double place[2], distance;
} foot;

static double distance_between(const double *a, const double *b) {
  const double step[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return sqrt(gp_dot3(step, step));
}

static double distance_from_bounds(const gp_piece *facet, const double *point) {
  double most = 0;
  for (int axis = 0; axis < 3; axis++) {
    double least = INFINITY, greatest = -INFINITY;
    for (int corner = 0; corner < 3; corner++) {
      const double offset = facet->corners[corner][axis] - point[axis];
      least = offset < least ? offset : least;
      greatest = offset > greatest ? offset : greatest;
    }
    most = least > most ? least : -greatest > most ? -greatest : most;
  }
  return most;
}

static void offer_face(const gp_cell_cut *cut, const gp_cut_face *face, const double *point,
                       foot *best) {
  const gp_piece *facets = cut->pieces.items + face->first;
  for (const gp_piece *facet = facets; facet < facets + face->count; facet++) {
    if (distance_from_bounds(facet, point) < best->distance) {
      foot own = {face, facet, {0, 0}, 0};
      gp_facet_place_near(facet, point, own.place);
      own.distance = distance_between(point, gp_facet_at(facet, own.place, 1).at);
      *best = own.distance < best->distance ? own : *best;
    }
  }
}

static double longest_lift(const gp_piece *facet) {
  double longest = 0;
  for (int k = 0; k < 18 && facet->is_curved; k++) {
    longest = fmax(longest, fabs((double)facet->lifts[k / 3][k % 3]));
  }
  return longest;
}

static void place_in_cell(const gp_cell_box *box, int dim, const double *point, double *place) {
  for (int axis = 0; axis < 3; axis++) {
    place[axis] = axis < dim ? (point[axis] - box->low[axis]) / box->size[axis] : 0.5;
  }
}

// Leaves the facet's edges by a share of the way to its centre, and then sinks into the solid.
static void sink(const gp_cell_box *box, int dim, const foot *from, double share, double depth,
                 double *point) {
  const double place[2] = {from->place[0] + share * (1.0 / 3 - from->place[0]),
                           from->place[1] + share * (1.0 / 3 - from->place[1])};
  const gp_facet_point on = gp_facet_at(from->facet, place, 1);
  for (int axis = 0; axis < dim; axis++) {
    point[axis] = box->low[axis] + box->size[axis] * on.at[axis] -
                  depth * box->size[0] * from->face->normal[axis];
  }
}

// The axis across which a foot's facet is flat, or -1.
static int flat_axis(const foot *of, int dim) {
  for (int axis = 0; axis < dim && !of->facet->is_curved; axis++) {
    if (fabs(of->face->normal[axis]) > 1 - rounding) {
      return axis;
    }
  }
  return -1;
}

// A field that is zero on the surface has its sign there only some way in.
// NOLINTNEXTLINE(misc-no-recursion): one step deep.
static void deepen(const gp_mesh *mesh, int64_t cell, const gp_cell_box *box, const foot *from,
                   double *point) {
  double deep[3] = {0}, moved[3] = {0}, place[3] = {0};
  sink(box, mesh->dim, from, 0.2, full_depth, deep);
  place_in_cell(box, mesh->dim, deep, place);
  for (int axis = 0; axis < mesh->dim && axis < 3; axis++) {
    deep[axis] = moved[axis] =
        box->low[axis] + box->size[axis] * fmin(fmax(place[axis], 1e-6), 1 - 1e-6);
  }
  gp_anchor_in_solid(mesh, cell, false, moved);
  if (distance_between(deep, moved) == 0) {
    memcpy(point, deep, (size_t)mesh->dim * sizeof *point);
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
double gp_anchor_in_solid(const gp_mesh *mesh, int64_t cell, bool is_deep, double *point) {
  const gp_cell_cut *cut = &mesh->cuts->cells[cell];
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  double place[3];
  place_in_cell(&box, mesh->dim, point, place);
  foot best = {.distance = INFINITY};
  for (int64_t k = 0; k < cut->faces.count; k++) {
    offer_face(cut, &cut->faces.items[k], place, &best);
  }
  if (best.facet == NULL || (best.distance < rounding && flat_axis(&best, mesh->dim) >= 0)) {
    return best.distance * box.size[0];
  }
  // The pieces end at the flat facets, and the surface is less than a lift from the curved ones.
  const double lift = longest_lift(best.facet), depth = least_depth + 0.25 * lift;
  bool is_inside;
  if (best.distance > depth + 2 * lift) {
    is_inside = gp_cut_holds(mesh, cell, place, 0);
  } else {
    const gp_facet_point on = gp_facet_at(best.facet, best.place, 1);
    const double height = gp_dot3(on.normal, place) - gp_dot3(on.normal, on.at);
    is_inside = height < -fmax(depth, 0.9 * best.distance) * sqrt(gp_dot3(on.normal, on.normal));
  }
  if (!is_inside) {
    sink(&box, mesh->dim, &best, lift > 0 ? 0.2 : 1e-3, depth, point);
  }
  if (!is_inside && is_deep) {
    deepen(mesh, cell, &box, &best, point);
  }
  return best.distance * box.size[0];
}

// Only a curved facet's nodes are right on the surface.
static void move_to_middle_of_edge(foot *own) {
  const double u = own->place[0], v = own->place[1], w = 1 - u - v;
  const int node = v <= u && v <= w ? 3 : w <= u ? 4 : 5;
  memcpy(own->place, gp_lift_places[node], sizeof own->place);
}

void gp_anchor_on_face(const gp_mesh *mesh, int64_t cell, const gp_cut_face *face, double *point) {
  const gp_cell_box box = gp_box_of_cell(mesh, cell);
  double place[3];
  place_in_cell(&box, mesh->dim, point, place);
  foot best = {.distance = INFINITY};
  offer_face(&mesh->cuts->cells[cell], face, place, &best);
  if (best.facet == NULL) {
    return;
  }
  const double lift = longest_lift(best.facet);
  if (lift > 0) {
    move_to_middle_of_edge(&best);
  }
  sink(&box, mesh->dim, &best, lift > 0 ? 0.01 : 0.1, least_depth + 0.01 * lift, point);
  const int axis = flat_axis(&best, mesh->dim);
  if (axis >= 0) { // So that a test such as x >= 1 holds on the plane x = 1.
    const double plane = box.low[axis] + box.size[axis] * best.facet->corners[0][axis];
    const double tidy = gp_tidy(plane, gp_tidy_scale(box.size[axis]));
    point[axis] = fabs(tidy - plane) < rounding * box.size[axis] ? tidy : point[axis];
  }
}
