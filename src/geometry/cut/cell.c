// A cell is halved until, in each leaf, the field is smooth or the surface is a few flat faces.
#include "geometry/cut/leaf.h"

#include "base/alloc.h"

#include <stdlib.h>

enum {
  MAX_DEPTH = 4,
  MAX_THIN_DEPTH = 7, // Where a wall or a gap would slip between the nodes.
};

enum { EXTRA_POINTS = 5, POINTS = GP_LEAF_NODES + EXTRA_POINTS };

// Off the lattice, on which a crease along an axis looks like a parabola.
static const vec3 extra_points[EXTRA_POINTS] = {{0.21, 0.27, 0.77},
                                                {0.79, 0.23, 0.19},
                                                {0.29, 0.81, 0.25},
                                                {0.73, 0.75, 0.83},
                                                {0.6, 0.4, 0.7}};

// Distances, as shares of a leaf's side.
static const double most_bend = 0.15;     // Of a smooth surface from a plane.
static const double slight_bend = 0.03;   // The same, for one with creases.
static const double slight_wobble = 1e-4; // From a quadric.
static const double flat = 1e-12, exact = 1e-9, close_enough = 0.02;

double gp_cutter_inset(const gp_cell_grid *grid, int axes) {
  double inset = 0;
  for (int axis = 0; axis < axes; axis++) {
    inset = fmax(inset, 0x1p-45 * (fabs(grid->low[axis]) + grid->cells[axis] * grid->step[axis]));
  }
  return inset;
}

gp_status gp_cutter_create(const gp_sdf_block *block, const gp_cell_grid *grid, int axes,
                           gp_sdf_worker *values, gp_sdf_worker *gradients, gp_cutter *cutter) {
  *cutter = (gp_cutter){.block = block,
                        .grid = grid,
                        .axes = axes,
                        .inset = gp_cutter_inset(grid, axes),
                        .values = &values->blocks,
                        .gradients = &gradients->blocks,
                        .intervals = {.family_ops = values->blocks.family_ops,
                                      .family_data = values->blocks.family_data}};
  const gp_program program = gp_routine_program(block, &block->value);
  GP_TRY(gp_interval_runner_acquire(&cutter->intervals, &program));
  return GP_ALLOC(cutter->choices, program.length);
}

void gp_cutter_release(gp_cutter *cutter) {
  gp_interval_runner_release(&cutter->intervals);
  free(cutter->choices);
}

// How the samples differ from the field's Taylor series about the centre.
typedef struct smoothness {
  double slope, bend, wobble; // The gradient's size, and the errors of degrees 1 and 2.
  double least, most;
  int finite, inside;
  vec3 gradient;
} smoothness;

static smoothness smoothness_of(const vec3 *points, const double *values) {
  const double *f = values + GP_LEAF_NODES / 2;
  const vec3 first = make_vec3(f[9] - f[-9], f[3] - f[-3], f[1] - f[-1]);
  const vec3 pure = make_vec3(f[9] + f[-9] - 2 * *f, f[3] + f[-3] - 2 * *f, f[1] + f[-1] - 2 * *f);
  const vec3 mixed = make_vec3(f[4] + f[-4] - f[2] - f[-2], f[10] + f[-10] - f[8] - f[-8],
                               f[12] + f[-12] - f[6] - f[-6]);
  smoothness found = {
      .gradient = first, .slope = magnitude(first), .least = INFINITY, .most = -INFINITY};
  for (int i = 0; i < POINTS; i++) {
    const vec3 d = minus(points[i], make_vec3(0.5, 0.5, 0.5));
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

static vec3 child_corner(int child) {
  return make_vec3(0.5 * (child & 1), 0.5 * (child >> 1 & 1), 0.5 * (child >> 2));
}

static void bound_children(const gp_leaf *leaf, int count, gp_intervals_f64 *bounds) {
  gp_cutter *cutter = leaf->cutter;
  _Alignas(64) gp_intervals_f64 boxes[3];
  for (int lane = 0; lane < GP_INTERVAL_LANES; lane++) {
    const gp_leaf child = gp_leaf_child(leaf, child_corner(lane % count));
    for (int axis = 0; axis < 3; axis++) {
      boxes[axis].low[lane] = gp_leaf_place(&child, make_vec3(0, 0, 0), axis);
      boxes[axis].high[lane] = gp_leaf_place(&child, make_vec3(1, 1, 1), axis);
    }
  }
  gp_interval_run(&cutter->intervals, cutter->program, boxes, bounds, cutter->choices);
}

// Bounds that are far wider than the samples suggest may come from something between those.
static bool may_hide_more(const gp_intervals_f64 *bounds, const smoothness *field) {
  bool may = false;
  for (int lane = 0; lane < GP_INTERVAL_LANES; lane++) {
    const double low = bounds->low[lane], high = bounds->high[lane];
    const double excess = greater(field->least - low, high - field->most);
    may = may || (low < 0 && high >= 0 && isfinite(excess) && excess > 16 * field->slope);
  }
  return may;
}

// Whether the surface nearest to the centre has another close behind it. A joint has no inside.
static bool is_thin(const gp_leaf *leaf) {
  vec3 foot = {0.5, 0.5, 0.5}, normal = {0, 0, 0};
  double distance = 1;
  // Newton's method, stopping short so as to keep its side.
  for (int step = 0; step < 24 && fabs(distance) > 1e-6; step++) {
    double value;
    vec3 gradient;
    gp_leaf_field(leaf, &foot, 1, &value, &gradient);
    distance = value / magnitude(gradient);
    if (!(fabs(distance) < 1)) {
      return false;
    }
    normal = unit(gradient);
    foot = minus(foot, times(0.99 * distance, gp_leaf_upright(leaf, normal)));
  }
  const vec3 near = times(1e-6, normal), far = times(0.6, normal);
  const vec3 points[] = {minus(foot, near), plus(foot, near), minus(foot, far), plus(foot, far)};
  double values[4];
  gp_leaf_field(leaf, points, 4, values, NULL);
  return (values[0] < 0) != (values[1] < 0) && (values[2] < 0) == (values[3] < 0);
}

// A slight crease may be the middle of a wall that lies along a side of the leaf.
static bool has_depth(const gp_leaf *leaf, const smoothness *field, double at_centre) {
  const double distance = at_centre / field->slope;
  const double beyond = (distance + 0.6 * sign_of(distance)) / field->slope;
  const vec3 point = minus(make_vec3(0.5, 0.5, 0.5), times(beyond, field->gradient));
  double value = -at_centre;
  if (fabs(distance) < 1) {
    gp_leaf_field(leaf, &point, 1, &value, NULL);
  }
  return (value < 0) != (at_centre < 0);
}

// False if the leaf must be halved.
static bool cut_leaf(const gp_leaf *leaf, const gp_intervals_f64 *bounds, int depth) {
  vec3 points[POINTS];
  double values[POINTS];
  for (int i = 0; i < POINTS; i++) {
    points[i] = i < GP_LEAF_NODES ? gp_leaf_node(i) : extra_points[i - GP_LEAF_NODES];
  }
  gp_leaf_values(leaf, points, POINTS, values);
  const smoothness field = smoothness_of(points, values);
  const bool is_one_sign = field.inside % POINTS == 0;
  if (field.finite == POINTS) {
    if (depth < MAX_DEPTH - 1 && may_hide_more(bounds, &field)) {
      return false;
    }
    if (!is_one_sign && field.bend < flat * field.slope &&
        gp_cut_by_plane(leaf, values[GP_LEAF_NODES / 2], field.gradient)) {
      return true;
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
        gp_cut_by_planes(leaf, values, is_nearly_flat ? exact : close_enough)) {
      return true;
    }
    if (is_smooth || is_nearly_flat) {
      gp_cut_by_lattice(leaf, values, false);
      gp_leaf_note_error(leaf, is_one_sign ? 0 : field.bend / field.slope);
      return true;
    }
  }
  const bool is_undefined = field.finite == 0 && is_one_sign;
  if (!is_undefined && (depth < MAX_DEPTH || (depth < MAX_THIN_DEPTH && is_thin(leaf)))) {
    leaf->cutter->thin_leaves += depth >= MAX_DEPTH;
    return false;
  }
  gp_cut_by_lattice(leaf, values, true);
  return true;
}

// There is room to follow a thin wall's rim, but not the whole of it.
static bool has_given_up(const gp_cutter *cutter) {
  return cutter->thin_leaves > (cutter->axes == 3 ? 2048 : 60);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void divide(const gp_leaf *leaf, int depth) {
  const int children = 1 << leaf->cutter->axes;
  _Alignas(64) gp_intervals_f64 bounds;
  bound_children(leaf, children, &bounds);
  bool is_settled = true;
  for (int i = 0; i < children; i++) {
    is_settled = is_settled && (bounds.high[i] < 0 || bounds.low[i] >= 0);
  }
  if (!is_settled && cut_leaf(leaf, &bounds, depth)) {
    return;
  }
  for (int i = 0; i < children && !has_given_up(leaf->cutter); i++) {
    const gp_leaf child = gp_leaf_child(leaf, child_corner(i));
    if (bounds.high[i] < 0) {
      gp_leaf_add_box(&child, make_vec3(0, 0, 0), make_vec3(1, 1, 1));
    } else if (!(bounds.low[i] >= 0)) {
      divide(&child, depth + 1);
    }
  }
}

bool gp_cut_cell(gp_cutter *cutter, const int cell[3], const gp_program *program,
                 const gp_cut_sink *sink) {
  // Unequal insets also keep the nodes off a surface that halves the cell, straight or diagonally.
  static const double shares[3] = {1, 1.3247, 1.7549};
  cutter->program = program;
  cutter->sink = sink;
  cutter->error = 0;
  cutter->thin_leaves = 0;
  for (int axis = 0; axis < 3; axis++) {
    const double step = cutter->grid->step[axis]; // 0 across a plane.
    const double inset = shares[axis] * fmin(cutter->inset, step / 1024);
    cutter->origin[axis] = gp_cell_centre(cutter->grid, axis, cell[axis] - 0.5) + inset;
    cutter->extent[axis] = step - 3 * inset;
  }
  divide(&(gp_leaf){cutter, {0, 0, 0}, {1, 1, 1}}, 0);
  return !has_given_up(cutter);
}
