// The tangent planes of the faces near a leaf divide it into convex regions, and the field says
// which of those are solid. That is exact for polyhedra, however they were put together.
// Needs pieces.inc. Defines cut_by_planes and cut_by_plane.

enum { MAX_REGIONS = 1 << GP_LEAF_PLANES };

// Two solids whose faces are this close touch.
GP_DEVICE static const double touching = 1e-9;

typedef gp_leaf_plane plane;
typedef gp_leaf_facet facet;

typedef struct arrangement {
  const gp_leaf *leaf;
  double tolerance;
  double misfit; // The furthest that the surface was seen to be from its planes.
  double slope;  // The field's least, on those.
  plane *planes;
  facet *facets;
  int plane_count, facet_count, corner_count;
  unsigned long long solid_regions; // A bit for each.
} arrangement;

PORTABLE arrangement start_arrangement(const gp_leaf *leaf, double tolerance) {
  gp_leaf_room *room = leaf->cutter->room;
  const arrangement of = {leaf, tolerance, 0, REAL_INFINITY, room->planes, room->facets, 0,
                          0,    0,         0};
  return of;
}

PORTABLE bool is_solid(const arrangement *of, int region) {
  return of->solid_regions >> region & 1;
}

PORTABLE plane make_plane(vec3 normal, double height) {
  const plane made = {normal, height};
  return made;
}

GP_DEVICE static double height_above(plane of, vec3 point) {
  return of.height + dot(of.normal, minus(point, leaf_centre()));
}

GP_DEVICE static plane reversed(plane of) {
  return make_plane(times(-1, of.normal), -of.height);
}

// The most that they differ by within the leaf.
GP_DEVICE static double separation(plane a, plane b) {
  return fabs(a.height - b.height) + sum_of_sizes(minus(a.normal, b.normal)) / 2;
}

GP_DEVICE static bool misses_leaf(plane of) {
  return fabs(of.height) >= sum_of_sizes(of.normal) / 2;
}

GP_DEVICE static bool is_known(arrangement *of, plane tangent) {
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

GP_DEVICE static bool face_apart(plane a, plane b) {
  return dot(a.normal, b.normal) < -0.99;
}

// The two faces of a thin wall don't meet at its rim.
GP_DEVICE static bool is_on_edge(const arrangement *of, vec3 point) {
  const plane *first = 0;
  for (const plane *next = of->planes; next < of->planes + of->plane_count; next++) {
    if (fabs(height_above(*next, point)) <= of->tolerance) {
      if (first && !face_apart(*first, *next)) {
        return true;
      }
      first = first ? first : next;
    }
  }
  return false;
}

// Samples reach a little beyond the leaf, to see both faces of an edge that only grazes it. Each
// has a twin close by, whose gradient differs if the nearest part of the surface isn't a flat face.
GP_DEVICE static GP_NOINLINE bool find_planes(arrangement *of) {
  enum { N = GP_LEAF_NODES };
  gp_leaf_room *room = of->leaf->cutter->room;
  vec3 *points = room->points, *gradients = room->gradients;
  double *values = room->values;
  for (int i = 0; i < N; i++) {
    const vec3 outwards =
        minus(leaf_node((i + N / 2) % N), leaf_centre()); // The centre comes first.
    points[i] = plus(make_vec3(0.513, 0.479, 0.531), times(1.3, outwards));
    points[N + i] = plus(points[i], make_vec3(0.0011, 0.0017, -0.0007));
  }
  find_field(of->leaf, points, 2 * N, values, gradients);
  plane *tangents = room->tangents;
  for (int i = 0; i < N; i++) {
    const double slope = magnitude(gradients[i]);
    if (!(slope > 0) || !isfinite(slope + values[i])) {
      return false;
    }
    const vec3 normal = times(1 / slope, gradients[i]);
    tangents[i] =
        make_plane(normal, values[i] / slope + dot(normal, minus(leaf_centre(), points[i])));
    const bool is_flat =
        magnitude(minus(gradients[i], gradients[N + i])) < 0.01 * of->tolerance * slope;
    if (is_flat && !is_known(of, tangents[i])) {
      of->planes[of->plane_count++] = tangents[i];
      of->slope = fmin(of->slope, slope);
    }
  }
  for (int i = 0; i < N; i++) {
    const plane tangent = tangents[i];
    const vec3 up = upright(of->leaf, tangent.normal);
    const vec3 foot = minus(points[i], times(height_above(tangent, points[i]), up));
    if (!misses_leaf(tangent) && !is_known(of, tangent) && !is_on_edge(of, foot)) {
      return false;
    }
  }
  int kept = 0;
  for (int i = 0; i < of->plane_count; i++) {
    if (!misses_leaf(of->planes[i])) {
      of->planes[kept++] = of->planes[i];
    }
  }
  of->plane_count = kept;
  return kept <= GP_LEAF_PLANES;
}

// Keeps what is below the plane.
GP_DEVICE static void clip(const facet *whole, plane by, facet *part) {
  part->count = 0;
  part->region = whole->region;
  part->side = whole->side;
  for (int i = 0; i < whole->count && part->count + 2 <= GP_FACET_CORNERS; i++) {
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

PORTABLE void copy_facet(const facet *from, vec3 *corners, facet *to) {
  *to = *from;
  to->corners = corners;
  for (int i = 0; i < from->count; i++) {
    corners[i] = from->corners[i];
  }
}

// Splits the first of the waiting facets by all the planes. False if there is no room.
GP_DEVICE static bool add_facets(arrangement *of) {
  gp_leaf_room *room = of->leaf->cutter->room;
  for (int top = 0; top >= 0;) {
    facet *last = &room->waiting[top];
    const int next = last->next + (last->side == GP_CELL_SIDES + last->next);
    if (last->count < 3) {
      top--;
    } else if (next < of->plane_count) {
      facet whole;
      copy_facet(last, room->spare[GP_LEAF_PLANES + 1], &whole);
      last[1].corners = room->spare[++top];
      clip(&whole, of->planes[next], &last[1]);
      clip(&whole, reversed(of->planes[next]), last);
      last->region = (short)(last->region | 1 << next);
      last->next = last[1].next = (short)(next + 1);
    } else if (of->facet_count < GP_LEAF_FACETS &&
               of->corner_count + last->count <= GP_LEAF_CORNERS) {
      copy_facet(last, room->corners + of->corner_count, &of->facets[of->facet_count++]);
      of->corner_count += last->count;
      top--;
    } else {
      return false;
    }
  }
  return true;
}

GP_DEVICE static vec3 along_axis(int axis) {
  return make_vec3(axis == 0, axis == 1, axis == 2);
}

GP_DEVICE static plane side_plane(int side) {
  return make_plane(side_normal(side), -0.5);
}

// Makes the part of a plane, or of a side, that is in the leaf the first of the waiting facets.
GP_DEVICE static void start_section(gp_leaf_room *room, plane of, int side) {
  const bool is_side = side < GP_CELL_SIDES;
  const vec3 u = unit(cross(of.normal, along_axis(fabs(of.normal.x) < 0.7 ? 0 : 1)));
  const vec3 v = cross(of.normal, u), middle = minus(leaf_centre(), times(of.height, of.normal));
  const double reach = is_side ? 0.5 : 1;
  facet square = {room->spare[0], 4, 0, (short)side, 0}, other = square;
  other.corners = room->spare[1];
  for (int i = 0; i < 4; i++) {
    const vec3 corner = plus(times(i < 2 ? 1 : -1, u), times(i % 3 ? 1 : -1, v));
    square.corners[i] = plus(middle, times(reach, corner));
  }
  for (int by = 0; by < GP_CELL_SIDES && !is_side; by += 2) {
    clip(&square, side_plane(by), &other);
    clip(&other, side_plane(by + 1), &square);
  }
  room->waiting[0] = square;
}

// A side's facet has just one region, and this is the same.
GP_DEVICE static int region_above(const facet *of) {
  return of->side < GP_CELL_SIDES ? of->region : of->region | 1 << (of->side - GP_CELL_SIDES);
}

GP_DEVICE static bool is_surface(const arrangement *of, const facet *piece) {
  return is_solid(of, piece->region) != is_solid(of, region_above(piece));
}

GP_DEVICE static void classify_regions(arrangement *of) {
  const int regions = 1 << of->plane_count;
  gp_leaf_room *room = of->leaf->cutter->room;
  vec3 *middles = room->points;
  double *counts = room->values, *values = room->values + MAX_REGIONS;
  for (int i = 0; i < regions; i++) {
    middles[i] = make_vec3(0, 0, 0);
    counts[i] = 0;
  }
  for (const facet *piece = of->facets; piece < of->facets + of->facet_count; piece++) {
    for (int i = 0; i < 2 * piece->count; i++) {
      const int region = i % 2 ? piece->region : region_above(piece);
      middles[region] = plus(middles[region], piece->corners[i / 2]);
      counts[region]++;
    }
  }
  for (int i = 0; i < regions; i++) {
    middles[i] = counts[i] > 0 ? times(1.0 / counts[i], middles[i]) : leaf_centre();
  }
  find_signs(of->leaf, middles, regions, values);
  for (int i = 0; i < regions; i++) {
    of->solid_regions |= (unsigned long long)(values[i] < 0) << i;
  }
}

GP_DEVICE static bool matches_nodes(const arrangement *of, const double *values) {
  for (int node = 0; node < GP_LEAF_NODES; node++) {
    int region = 0;
    bool is_near = false;
    for (int i = 0; i < of->plane_count; i++) {
      const double height = height_above(of->planes[i], leaf_node(node));
      region |= (height > 0) << i;
      is_near = is_near || fabs(height) <= touching;
    }
    if (!is_near && is_solid(of, region) != (values[node] < 0)) {
      return false;
    }
  }
  return true;
}

// A face that no sample saw would cut off a corner of some facet.
GP_DEVICE static bool matches_surface(arrangement *of) {
  for (const facet *piece = of->facets; piece < of->facets + of->facet_count; piece++) {
    if (is_surface(of, piece)) {
      double *values = of->leaf->cutter->room->values;
      find_values(of->leaf, piece->corners, piece->count, values);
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
GP_DEVICE static bool resolves_walls(const arrangement *of) {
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

GP_DEVICE static GP_NOINLINE void add_pieces(const arrangement *of) {
  for (const facet *piece = of->facets; piece < of->facets + of->facet_count; piece++) {
    const bool has_solid = is_solid(of, piece->region);
    if (is_surface(of, piece)) {
      const vec3 outwards =
          times(has_solid ? 1 : -1, of->planes[piece->side - GP_CELL_SIDES].normal);
      add_polygon(of->leaf, piece->corners, piece->count, GP_ON_SURFACE, outwards, 0);
    } else if (piece->side < GP_CELL_SIDES && has_solid) {
      add_polygon(of->leaf, piece->corners, piece->count, piece->side, side_normal(piece->side),
                  piece->side == 1 ? 0 : NO_BASE);
    }
  }
}

GP_DEVICE static GP_NOINLINE bool arrange(arrangement *of) {
  for (int side = 0; side < GP_CELL_SIDES + of->plane_count; side++) {
    start_section(of->leaf->cutter->room,
                  side < GP_CELL_SIDES ? side_plane(side) : of->planes[side - GP_CELL_SIDES], side);
    if (!add_facets(of)) {
      return false;
    }
  }
  return true;
}

// Cuts along the tangent planes of a few nearly flat faces, which keeps edges and thin walls.
// False, with nothing added, unless that matches the surface to within `tolerance`.
GP_DEVICE static GP_NOINLINE bool cut_by_planes(const gp_leaf *leaf, double tolerance) {
  arrangement of = start_arrangement(leaf, tolerance);
  if (!find_planes(&of) || !arrange(&of)) {
    return false;
  }
  classify_regions(&of);
  if (!matches_nodes(&of, leaf->cutter->room->samples) || !matches_surface(&of) ||
      !resolves_walls(&of)) {
    return false;
  }
  add_pieces(&of);
  note_error(leaf, of.misfit);
  return true;
}

// The same for a field that is linear, with this value at the centre.
GP_DEVICE static bool cut_by_plane(const gp_leaf *leaf, double value, vec3 gradient) {
  arrangement of = start_arrangement(leaf, 0);
  of.plane_count = 1;
  of.planes[0] = make_plane(unit(gradient), value / magnitude(gradient));
  of.solid_regions = 1;
  if (!arrange(&of)) {
    return false;
  }
  add_pieces(&of);
  return true;
}
