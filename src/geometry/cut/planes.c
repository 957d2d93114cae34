// The tangent planes of the faces near a leaf divide it into convex regions, and the field says
// which of those are solid. That is exact for polyhedra, however they were put together.
#include "geometry/cut/leaf.h"

#include <string.h>

enum {
  MAX_PLANES = 6,
  MAX_REGIONS = 1 << MAX_PLANES,
  MAX_CORNERS = 14,
  MAX_FACETS = 128,
};

// Two solids whose faces are this close touch.
static const double touching = 1e-9;

typedef struct plane {
  vec3 normal;   // Of unit length.
  double height; // Of the leaf's centre above it.
} plane;

// A region's bits say which planes it is above. A facet on a plane has the region below that.
typedef struct facet {
  vec3 corners[MAX_CORNERS];
  int count, region;
  int side; // Of the leaf, or GP_CELL_SIDES plus a plane's number.
} facet;

typedef struct arrangement {
  const gp_leaf *leaf;
  double tolerance;
  double misfit; // The furthest that the surface was seen to be from its planes.
  double slope;  // The field's least, on those.
  plane planes[GP_LEAF_NODES];
  uint8_t plane_count;
  facet facets[MAX_FACETS];
  int facet_count;
  vec3 middles[MAX_REGIONS];
  bool is_solid[MAX_REGIONS];
} arrangement;

static const vec3 centre = {0.5, 0.5, 0.5};

static double height_above(plane of, vec3 point) {
  return of.height + dot(of.normal, minus(point, centre));
}

static plane reversed(plane of) {
  return (plane){times(-1, of.normal), -of.height};
}

// The most that they differ by within the leaf.
static double separation(plane a, plane b) {
  return fabs(a.height - b.height) + sum_of_sizes(minus(a.normal, b.normal)) / 2;
}

static bool misses_leaf(plane of) {
  return fabs(of.height) >= sum_of_sizes(of.normal) / 2;
}

static bool is_known(arrangement *of, plane tangent) {
  for (int i = 0; i < of->plane_count; i++) {
    const double apart = separation(tangent, of->planes[i]);
    if (apart <= of->tolerance) {
      of->misfit = fmax(of->misfit, apart);
      return true;
    }
    if (separation(reversed(tangent), of->planes[i]) <= touching) {
      return true;
    }
  }
  return false;
}

static bool face_apart(plane a, plane b) {
  return dot(a.normal, b.normal) < -0.99;
}

// The two faces of a thin wall don't meet at its rim.
static bool is_on_edge(const arrangement *of, vec3 point) {
  const plane *first = NULL;
  for (const plane *next = of->planes; next < of->planes + of->plane_count; next++) {
    if (fabs(height_above(*next, point)) <= of->tolerance) {
      if (first != NULL && !face_apart(*first, *next)) {
        return true;
      }
      first = first != NULL ? first : next;
    }
  }
  return false;
}

// Samples reach a little beyond the leaf, to see both faces of an edge that only grazes it. Each
// has a twin close by, whose gradient differs if the nearest part of the surface isn't a flat face.
static bool find_planes(arrangement *of) {
  enum { N = GP_LEAF_NODES };
  vec3 points[2 * N], gradients[2 * N];
  double values[2 * N];
  for (int i = 0; i < N; i++) {
    const vec3 outwards = minus(gp_leaf_node((i + N / 2) % N), centre); // The centre comes first.
    points[i] = plus(make_vec3(0.513, 0.479, 0.531), times(1.3, outwards));
    points[N + i] = plus(points[i], make_vec3(0.0011, 0.0017, -0.0007));
  }
  gp_leaf_field(of->leaf, points, 2 * N, values, gradients);
  plane tangents[N];
  for (int i = 0; i < N; i++) {
    const double slope = magnitude(gradients[i]);
    if (!(slope > 0) || !isfinite(slope + values[i])) {
      return false;
    }
    const vec3 normal = times(1 / slope, gradients[i]);
    tangents[i] = (plane){normal, values[i] / slope + dot(normal, minus(centre, points[i]))};
    const bool is_flat =
        magnitude(minus(gradients[i], gradients[N + i])) < 0.01 * of->tolerance * slope;
    if (is_flat && !is_known(of, tangents[i])) {
      of->planes[of->plane_count++] = tangents[i];
      of->slope = fmin(of->slope, slope);
    }
  }
  for (int i = 0; i < N; i++) {
    const plane tangent = tangents[i];
    const vec3 up = gp_leaf_upright(of->leaf, tangent.normal);
    const vec3 foot = minus(points[i], times(height_above(tangent, points[i]), up));
    if (!misses_leaf(tangent) && !is_known(of, tangent) && !is_on_edge(of, foot)) {
      return false;
    }
  }
  uint8_t kept = 0;
  for (int i = 0; i < of->plane_count; i++) {
    if (!misses_leaf(of->planes[i])) {
      of->planes[kept++] = of->planes[i];
    }
  }
  of->plane_count = kept;
  return kept <= MAX_PLANES;
}

// Keeps what is below the plane.
static void clip(const facet *whole, plane by, facet *part) {
  part->count = 0;
  part->region = whole->region;
  part->side = whole->side;
  for (int i = 0; i < whole->count && part->count + 2 <= MAX_CORNERS; i++) {
    const vec3 from = whole->corners[i], to = whole->corners[i + 1 < whole->count ? i + 1 : 0];
    const double a = height_above(by, from), b = height_above(by, to);
    if (a < 0) {
      part->corners[part->count++] = from;
    }
    if ((a < 0) != (b < 0)) {
      part->corners[part->count++] = plus(from, times(a / (a - b), minus(to, from)));
    }
  }
}

// Splits a facet by the planes from `next` on. False if there is no room.
// NOLINTNEXTLINE(misc-no-recursion)
static bool add_facets(arrangement *of, const facet *whole, int next) {
  next += whole->side == GP_CELL_SIDES + next;
  if (whole->count < 3) {
    return true;
  }
  if (next >= of->plane_count) {
    if (of->facet_count == MAX_FACETS) {
      return false;
    }
    of->facets[of->facet_count++] = *whole;
    return true;
  }
  facet below, above;
  clip(whole, of->planes[next], &below);
  clip(whole, reversed(of->planes[next]), &above);
  above.region |= 1 << next;
  return add_facets(of, &below, next + 1) && add_facets(of, &above, next + 1);
}

static vec3 along_axis(int axis) {
  return make_vec3(axis == 0, axis == 1, axis == 2);
}

static plane side_plane(int side) {
  return (plane){gp_side_normal(side), -0.5};
}

// The part of a plane, or of a side, that is in the leaf.
static facet section(plane of, int side) {
  const bool is_side = side < GP_CELL_SIDES;
  const vec3 u = unit(cross(of.normal, along_axis(fabs(of.normal.x) < 0.7 ? 0 : 1)));
  const vec3 v = cross(of.normal, u), middle = minus(centre, times(of.height, of.normal));
  const double reach = is_side ? 0.5 : 1;
  facet square = {.count = 4, .side = side};
  for (int i = 0; i < 4; i++) {
    const vec3 corner = plus(times(i < 2 ? 1 : -1, u), times(i % 3 ? 1 : -1, v));
    square.corners[i] = plus(middle, times(reach, corner));
  }
  for (int by = 0; by < GP_CELL_SIDES && !is_side; by++) {
    const facet whole = square;
    clip(&whole, side_plane(by), &square);
  }
  return square;
}

// A side's facet has just one region, and this is the same.
static int region_above(const facet *of) {
  return of->side < GP_CELL_SIDES ? of->region : of->region | 1 << (of->side - GP_CELL_SIDES);
}

static bool is_surface(const arrangement *of, const facet *piece) {
  return of->is_solid[piece->region] != of->is_solid[region_above(piece)];
}

static void classify_regions(arrangement *of) {
  const int regions = 1 << of->plane_count;
  int counts[MAX_REGIONS] = {0};
  memset(of->middles, 0, sizeof of->middles);
  for (const facet *piece = of->facets; piece < of->facets + of->facet_count; piece++) {
    for (int i = 0; i < 2 * piece->count; i++) {
      const int region = i % 2 ? piece->region : region_above(piece);
      of->middles[region] = plus(of->middles[region], piece->corners[i / 2]);
      counts[region]++;
    }
  }
  for (int i = 0; i < regions; i++) {
    of->middles[i] = counts[i] > 0 ? times(1.0 / counts[i], of->middles[i]) : centre;
  }
  double values[MAX_REGIONS];
  gp_leaf_values(of->leaf, of->middles, regions, values);
  for (int i = 0; i < regions; i++) {
    of->is_solid[i] = values[i] < 0;
  }
}

static bool matches_nodes(const arrangement *of, const double *values) {
  for (int node = 0; node < GP_LEAF_NODES; node++) {
    int region = 0;
    bool is_near = false;
    for (int i = 0; i < of->plane_count; i++) {
      const double height = height_above(of->planes[i], gp_leaf_node(node));
      region |= (height > 0) << i;
      is_near = is_near || fabs(height) <= touching;
    }
    if (!is_near && of->is_solid[region] != (values[node] < 0)) {
      return false;
    }
  }
  return true;
}

// A face that no sample saw would cut off a corner of some facet.
static bool matches_surface(arrangement *of) {
  for (const facet *piece = of->facets; piece < of->facets + of->facet_count; piece++) {
    if (is_surface(of, piece)) {
      double values[MAX_CORNERS];
      gp_leaf_field(of->leaf, piece->corners, piece->count, values, NULL);
      for (int i = 0; i < piece->count; i++) {
        if (!(fabs(values[i]) <= of->tolerance * of->slope)) {
          return false;
        }
        of->misfit = fmax(of->misfit, fabs(values[i]) / of->slope);
      }
    }
  }
  return true;
}

// A curved wall must be much thicker than the planes' error.
static bool resolves_walls(const arrangement *of) {
  for (int i = 0; i < of->plane_count; i++) {
    for (int j = 0; j < i; j++) {
      const plane a = of->planes[i], b = of->planes[j];
      if (face_apart(a, b) && fabs(a.height + b.height) < 12 * of->misfit) {
        return false;
      }
    }
  }
  return true;
}

static void add_pieces(const arrangement *of) {
  for (const facet *piece = of->facets; piece < of->facets + of->facet_count; piece++) {
    const bool is_solid = of->is_solid[piece->region];
    if (is_surface(of, piece)) {
      const vec3 outwards =
          times(is_solid ? 1 : -1, of->planes[piece->side - GP_CELL_SIDES].normal);
      gp_leaf_add_polygon(of->leaf, piece->corners, piece->count, GP_ON_SURFACE, outwards, 0);
    } else if (piece->side < GP_CELL_SIDES && is_solid) {
      gp_leaf_add_polygon(of->leaf, piece->corners, piece->count, piece->side,
                          gp_side_normal(piece->side), piece->side == 1 ? 0 : NAN);
    }
  }
}

static bool arrange(arrangement *of) {
  of->facet_count = 0;
  for (int side = 0; side < GP_CELL_SIDES + of->plane_count; side++) {
    const facet whole =
        section(side < GP_CELL_SIDES ? side_plane(side) : of->planes[side - GP_CELL_SIDES], side);
    if (!add_facets(of, &whole, 0)) {
      return false;
    }
  }
  return true;
}

bool gp_cut_by_planes(const gp_leaf *leaf, const double *values, double tolerance) {
  arrangement of; // Too large to clear.
  of.leaf = leaf;
  of.tolerance = tolerance;
  of.misfit = 0;
  of.slope = INFINITY;
  of.plane_count = 0;
  if (!find_planes(&of) || !arrange(&of)) {
    return false;
  }
  classify_regions(&of);
  if (!matches_nodes(&of, values) || !matches_surface(&of) || !resolves_walls(&of)) {
    return false;
  }
  add_pieces(&of);
  gp_leaf_note_error(leaf, of.misfit);
  return true;
}

bool gp_cut_by_plane(const gp_leaf *leaf, double value, vec3 gradient) {
  arrangement of; // Likewise.
  of.leaf = leaf;
  of.plane_count = 1;
  of.planes[0] = (plane){unit(gradient), value / magnitude(gradient)};
  of.is_solid[0] = true;
  of.is_solid[1] = false;
  if (!arrange(&of)) {
    return false;
  }
  add_pieces(&of);
  return true;
}
