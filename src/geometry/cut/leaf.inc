// Cuts a leaf if its field is smooth or its surface is a few flat faces. CPUs and GPUs share this.
// Needs what pieces.inc does. Defines cut_leaf.
#include "geometry/cut/pieces.inc"

#include "geometry/cut/lattice.inc"
#include "geometry/cut/planes.inc"

enum {
  MAX_DEPTH = 4,
  MAX_THIN_DEPTH = 7, // Where a wall or a gap would slip between the nodes.
};

// Off the lattice, on which a crease along an axis looks like a parabola.
GP_DEVICE static const vec3 extra_points[GP_LEAF_SAMPLES - GP_LEAF_NODES] = {{0.21, 0.27, 0.77},
                                                                             {0.79, 0.23, 0.19},
                                                                             {0.29, 0.81, 0.25},
                                                                             {0.73, 0.75, 0.83},
                                                                             {0.6, 0.4, 0.7}};

// Distances, as shares of a leaf's side.
GP_DEVICE static const double most_bend = 0.15;     // Of a smooth surface from a plane.
GP_DEVICE static const double slight_bend = 0.03;   // The same, for one with creases.
GP_DEVICE static const double slight_wobble = 1e-4; // From a quadric.
GP_DEVICE static const double flat = 1e-12, exact = 1e-9, close_enough = 0.02;

// How the samples differ from the field's Taylor series about the centre.
typedef struct smoothness {
  double slope, bend, wobble; // The gradient's size, and the errors of degrees 1 and 2.
  double least, most;
  int finite, inside;
  vec3 gradient;
} smoothness;

GP_DEVICE static smoothness smoothness_of(const vec3 *points, const double *values) {
  const double *f = values + GP_LEAF_NODES / 2;
  const vec3 first = make_vec3(f[9] - f[-9], f[3] - f[-3], f[1] - f[-1]);
  const vec3 pure = make_vec3(f[9] + f[-9] - 2 * *f, f[3] + f[-3] - 2 * *f, f[1] + f[-1] - 2 * *f);
  const vec3 mixed = make_vec3(f[4] + f[-4] - f[2] - f[-2], f[10] + f[-10] - f[8] - f[-8],
                               f[12] + f[-12] - f[6] - f[-6]);
  smoothness found = {magnitude(first), 0, 0, REAL_INFINITY, -REAL_INFINITY, 0, 0, first};
  for (int i = 0; i < GP_LEAF_SAMPLES; i++) {
    const vec3 d = minus(points[i], leaf_centre());
    const double bend = values[i] - *f - dot(first, d);
    const double quadric = 2 * dot(pure, make_vec3(d.x * d.x, d.y * d.y, d.z * d.z)) +
                           dot(mixed, make_vec3(d.y * d.z, d.x * d.z, d.x * d.y));
    found.bend = greater(found.bend, fabs(bend));
    found.wobble = greater(found.wobble, fabs(bend - quadric));
    found.least = lesser(found.least, values[i]);
    found.most = greater(found.most, values[i]);
    found.finite += isfinite(values[i]) != 0;
    found.inside += values[i] < 0;
  }
  return found;
}

// Bounds that are far wider than the samples suggest may come from something between those.
GP_DEVICE static bool may_hide_more(const gp_leaf_box *box, const smoothness *field) {
  return greater(field->least - box->lowest, box->highest - field->most) > 16 * field->slope;
}

// Whether the surface nearest to the centre has another close behind it. A joint has no inside.
GP_DEVICE static GP_NOINLINE bool is_thin(const gp_leaf *leaf) {
  vec3 foot = {0.5, 0.5, 0.5}, normal = {0, 0, 0};
  double distance = 1;
  // Newton's method, stopping short so as to keep its side.
  for (int step = 0; step < 24 && fabs(distance) > 1e-6; step++) {
    double value;
    vec3 gradient;
    find_field(leaf, &foot, 1, &value, &gradient);
    distance = value / magnitude(gradient);
    if (!(fabs(distance) < 1)) {
      return false;
    }
    normal = unit(gradient);
    foot = minus(foot, times(0.99 * distance, upright(leaf, normal)));
  }
  const vec3 near = times(1e-6, normal), far = times(0.6, normal);
  const vec3 points[] = {minus(foot, near), plus(foot, near), minus(foot, far), plus(foot, far)};
  double values[4];
  find_values(leaf, points, 4, values);
  return (values[0] < 0) != (values[1] < 0) && (values[2] < 0) == (values[3] < 0);
}

// A slight crease may be the middle of a wall that lies along a side of the leaf.
GP_DEVICE static bool has_depth(const gp_leaf *leaf, const smoothness *field, double at_centre) {
  const double distance = at_centre / field->slope;
  const double beyond = (distance + 0.6 * sign_of(distance)) / field->slope;
  const vec3 point = minus(leaf_centre(), times(beyond, field->gradient));
  double value = -at_centre;
  if (fabs(distance) < 1) {
    find_values(leaf, &point, 1, &value);
  }
  return (value < 0) != (at_centre < 0);
}

GP_DEVICE static gp_leaf_fate cut_leaf(gp_cutter *cutter, const gp_leaf_box *box) {
  const gp_leaf own = {cutter, box->low, box->size}, *leaf = &own;
  const int depth = box->depth;
  vec3 *points = cutter->room->points;
  double *values = cutter->room->samples;
  for (int i = 0; i < GP_LEAF_SAMPLES; i++) {
    points[i] = i < GP_LEAF_NODES ? leaf_node(i) : extra_points[i - GP_LEAF_NODES];
  }
  find_signs(leaf, points, GP_LEAF_SAMPLES, values);
  const smoothness field = smoothness_of(points, values);
  const bool is_one_sign = field.inside % GP_LEAF_SAMPLES == 0;
  if (field.finite == GP_LEAF_SAMPLES) {
    if (depth < MAX_DEPTH - 1 && may_hide_more(box, &field)) {
      return GP_LEAF_IS_HALVED;
    }
    if (!is_one_sign && field.bend < flat * field.slope &&
        cut_by_plane(leaf, values[GP_LEAF_NODES / 2], field.gradient)) {
      return GP_LEAF_IS_CUT;
    }
    const bool is_clear =
        is_one_sign && fmin(fabs(field.least), fabs(field.most)) >= 3 * field.bend;
    const bool is_smooth =
        is_clear || (field.bend < most_bend * field.slope &&
                     field.wobble < 0.1 * field.bend + slight_wobble * field.slope);
    // A small leaf may bend more, which bounds the work on a scan or on noise.
    const bool is_small = depth >= 2;
    const bool is_nearly_flat = !is_smooth &&
                                field.bend < (is_small ? most_bend : slight_bend) * field.slope &&
                                has_depth(leaf, &field, values[GP_LEAF_NODES / 2]);
    if (!is_smooth && !(is_small && is_nearly_flat) &&
        cut_by_planes(leaf, is_nearly_flat ? exact : close_enough)) {
      return GP_LEAF_IS_CUT;
    }
    if (is_smooth || is_nearly_flat) {
      cut_by_lattice(leaf, false);
      note_error(leaf, is_one_sign ? 0 : field.bend / field.slope);
      return GP_LEAF_IS_CUT;
    }
  }
  const bool is_undefined = field.finite == 0 && is_one_sign;
  if (!is_undefined && (depth < MAX_DEPTH || (depth < MAX_THIN_DEPTH && is_thin(leaf)))) {
    return depth >= MAX_DEPTH ? GP_LEAF_IS_THIN : GP_LEAF_IS_HALVED;
  }
  cut_by_lattice(leaf, true);
  return GP_LEAF_IS_CUT;
}
