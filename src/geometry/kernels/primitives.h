// The exact distance to each primitive, and its gradient. The distances have no branches, so that a
// loop over points vectorises. A NaN coordinate gives NaN.
#ifndef GP_GEOMETRY_PRIMITIVES_H
#define GP_GEOMETRY_PRIMITIVES_H

#include "geometry/kernels/layout.h"
#include "geometry/kernels/real.h"

PORTABLE real positive_part(real value) {
  return greater(0, value);
}

PORTABLE real length2(real x, real y) {
  return LIBM(sqrt)(x * x + y * y);
}

PORTABLE vec3 to_own_frame(const real *record, vec3 p) {
  const real *m = record + GP_RECORD_MATRIX;
  return make_vec3(dot(load_vec3(m), p) + m[3], dot(load_vec3(m + 4), p) + m[7],
                   dot(load_vec3(m + 8), p) + m[11]);
}

// `excess` is how far the point is past each pair of faces.
PORTABLE real distance_outside(vec3 excess) {
  return magnitude(
      make_vec3(positive_part(excess.x), positive_part(excess.y), positive_part(excess.z)));
}

PORTABLE real corner_distance(vec3 excess) {
  return distance_outside(excess) + lesser(0, greater(greater(excess.x, excess.y), excess.z));
}

PORTABLE vec3 corner_gradient(vec3 excess) {
  const real most = greater(greater(excess.x, excess.y), excess.z);
  if (most > 0) {
    return unit(
        make_vec3(positive_part(excess.x), positive_part(excess.y), positive_part(excess.z)));
  }
  return excess.x == most   ? make_vec3(1, 0, 0)
         : excess.y == most ? make_vec3(0, 1, 0)
                            : make_vec3(0, 0, 1);
}

PORTABLE vec3 box_excess(const real *sizes, vec3 p) {
  return minus(make_vec3(LIBM(fabs)(p.x), LIBM(fabs)(p.y), LIBM(fabs)(p.z)), load_vec3(sizes));
}

// A box with a half size of 0, such as a capsule's core, has no inside.
PORTABLE real flat_box_distance(const real *sizes, vec3 p) {
  return distance_outside(box_excess(sizes, p)) - sizes[3];
}

PORTABLE real cylinder_distance(const real *sizes, vec3 p) {
  const real beside = length2(p.x, p.y) - sizes[0], above = LIBM(fabs)(p.z) - sizes[1];
  return length2(positive_part(beside), positive_part(above)) + lesser(0, greater(beside, above));
}

// In the half plane through the axis, with x the distance from it: the offsets from the nearest
// points of a cone's caps and of its side, and how far the point is outside each.
typedef struct cone_offsets {
  vec3 cap, side, side_normal;
  real past_cap, past_side;
} cone_offsets;

PORTABLE cone_offsets measure_cone(const real *sizes, vec3 p) {
  const real r = length2(p.x, p.y), half = sizes[1];
  const vec3 slant = make_vec3(sizes[2] - sizes[0], 0, 2 * half);
  const vec3 from_foot = make_vec3(r - sizes[0], 0, p.z + half);
  const real along = clamp(dot(from_foot, slant) * (1 / dot(slant, slant)), 0, 1);
  const vec3 low = make_vec3(positive_part(r - sizes[0]), 0, p.z + half);
  const vec3 high = make_vec3(positive_part(r - sizes[2]), 0, p.z - half);
  const bool is_low = dot(low, low) < dot(high, high);
  cone_offsets offsets;
  offsets.cap = make_vec3(is_low ? low.x : high.x, 0, is_low ? low.z : high.z);
  offsets.side = minus(from_foot, times(along, slant));
  offsets.side_normal = make_vec3(slant.z, 0, -slant.x);
  offsets.past_cap = LIBM(fabs)(p.z) - half;
  offsets.past_side = dot(from_foot, offsets.side_normal);
  return offsets;
}

PORTABLE real cone_distance(const real *sizes, vec3 p) {
  const cone_offsets to = measure_cone(sizes, p);
  const real distance = LIBM(sqrt)(lesser(dot(to.cap, to.cap), dot(to.side, to.side)));
  return greater(to.past_cap, to.past_side) < 0 ? -distance : distance;
}

// In that half plane. The faces' normals serve where the offsets vanish, on the surface.
PORTABLE vec3 cone_gradient(const real *sizes, vec3 p) {
  const cone_offsets to = measure_cone(sizes, p);
  if (dot(to.cap, to.cap) < dot(to.side, to.side) || (to.cap.x == 0 && to.past_cap >= 0)) {
    return to.cap.x > 0 ? unit(to.cap) : make_vec3(0, 0, sign_of(p.z));
  }
  const real sideways = LIBM(fabs)(cross(to.side, unit(to.side_normal)).y);
  const bool is_past_end = sideways > 8 * REAL_EPSILON * (sizes[0] + sizes[1] + sizes[2]);
  return unit(is_past_end ? to.side : to.side_normal);
}

// With a constant `kind`, this reduces to that primitive.
PORTABLE real distance_in_own_frame(int kind, const real *sizes, vec3 p) {
  switch (kind) {
  case GP_BOX:
    return corner_distance(box_excess(sizes, p)) - sizes[3];
  case GP_CYLINDER:
    return cylinder_distance(sizes, p) - sizes[2];
  case GP_TUBE:
    return length2(p.x, p.y) - sizes[0];
  case GP_TORUS:
    return length2(length2(p.x, p.y) - sizes[0], p.z) - sizes[1];
  case GP_CONE:
    return cone_distance(sizes, p);
  default:
    return magnitude(p) - sizes[0];
  }
}

PORTABLE real primitive_distance(int kind, const real *record, vec3 point) {
  return distance_in_own_frame(kind, record + GP_RECORD_SIZES, to_own_frame(record, point));
}

// From the half plane through the axis to space.
PORTABLE vec3 revolved(vec3 in_plane, vec3 p) {
  const vec3 outwards = unit(make_vec3(p.x, p.y, 0));
  return make_vec3(in_plane.x * outwards.x, in_plane.x * outwards.y, in_plane.z);
}

PORTABLE vec3 gradient_in_own_frame(int kind, const real *sizes, vec3 p) {
  const real beside = length2(p.x, p.y) - sizes[0];
  switch (kind) {
  case GP_BOX: {
    const vec3 g = corner_gradient(box_excess(sizes, p));
    return make_vec3(g.x * sign_of(p.x), g.y * sign_of(p.y), g.z * sign_of(p.z));
  }
  case GP_CYLINDER: {
    const vec3 g = corner_gradient(make_vec3(beside, -REAL_INFINITY, LIBM(fabs)(p.z) - sizes[1]));
    return revolved(make_vec3(g.x, 0, g.z * sign_of(p.z)), p);
  }
  case GP_TUBE:
    return revolved(make_vec3(1, 0, 0), p);
  case GP_TORUS:
    return revolved(unit(make_vec3(beside, 0, p.z)), p);
  case GP_CONE:
    return revolved(cone_gradient(sizes, p), p);
  default:
    return unit(p);
  }
}

PORTABLE vec3 primitive_gradient(const real *record, vec3 point) {
  const real *m = record + GP_RECORD_MATRIX;
  const vec3 g =
      gradient_in_own_frame((int)record[0], record + GP_RECORD_SIZES, to_own_frame(record, point));
  return plus(plus(times(g.x, load_vec3(m)), times(g.y, load_vec3(m + 4))),
              times(g.z, load_vec3(m + 8)));
}

// A parabola where a and b are within `width` of each other, and elsewhere 0.
PORTABLE real blend_depth(real a, real b, real width) {
  const real overlap = greater(width - LIBM(fabs)(a - b), 0);
  return overlap * overlap / (4 * width);
}

PORTABLE real smooth_min(real a, real b, real width) {
  const real least = ((a < b) | (a != a)) ? a : b;
  return least - blend_depth(a, b, width);
}

#endif
