// A leaf's field, and the pieces that it passes on.
// Needs a gp_cutter with the fields `frame`, `room` and `error`, and these functions of it:
//
//   find_signs(leaf, points, count, values)   values with the field's signs, within the leaf
//   find_values(leaf, points, count, values)  the field itself, anywhere
//   find_slopes(leaf, points, count, slopes)  its gradient in space
//   take_box, take_triangle                   as in a gp_cut_sink
//
// The first three may be defined later. They get up to GP_LEAF_MAX_POINTS points.
#include "geometry/cut/leaf.h"

#define NO_BASE (0 * REAL_INFINITY)

typedef struct gp_leaf {
  gp_cutter *cutter;
  vec3 low, size; // In the cell.
} gp_leaf;

GP_DEVICE static void find_signs(const gp_leaf *leaf, const vec3 *points, int count,
                                 double *values);
GP_DEVICE static void find_values(const gp_leaf *leaf, const vec3 *points, int count,
                                  double *values);
GP_DEVICE static void find_slopes(const gp_leaf *leaf, const vec3 *points, int count, vec3 *slopes);

PORTABLE vec3 leaf_centre(void) {
  return make_vec3(0.5, 0.5, 0.5);
}

PORTABLE vec3 leaf_node(int node) {
  const int x = node / 9, y = node / 3 % 3, z = node % 3;
  return make_vec3(0.5 * x, 0.5 * y, 0.5 * z);
}

PORTABLE vec3 side_normal(int side) {
  return times(side % 2 ? 1 : -1, make_vec3(side / 2 == 0, side / 2 == 1, side / 2 == 2));
}

PORTABLE vec3 in_cell(const gp_leaf *leaf, vec3 point) {
  return plus(leaf->low, gp_stretched(point, leaf->size));
}

PORTABLE vec3 in_space(const gp_leaf *leaf, vec3 point) {
  const gp_cell_frame *frame = &leaf->cutter->frame;
  return plus(load_vec3(frame->origin),
              gp_stretched(load_vec3(frame->extent), in_cell(leaf, point)));
}

// The step that rises by 1 above a plane with this unit normal, at right angles to it in space.
PORTABLE vec3 upright(const gp_leaf *leaf, vec3 normal) {
  const gp_cell_frame *frame = &leaf->cutter->frame;
  const double *extent = frame->extent;
  const vec3 ratios = {1, extent[0] / extent[1], frame->axes == 3 ? extent[0] / extent[2] : 0};
  const vec3 step = gp_stretched(gp_stretched(normal, ratios), ratios);
  return times(1 / dot(step, normal), step);
}

// The field's values and gradients.
GP_DEVICE static void find_field(const gp_leaf *leaf, const vec3 *points, int count, double *values,
                                 vec3 *gradients) {
  const gp_cell_frame *frame = &leaf->cutter->frame;
  const vec3 size = gp_stretched(leaf->size, load_vec3(frame->extent));
  find_values(leaf, points, count, values);
  find_slopes(leaf, points, count, gradients);
  for (int i = 0; i < count; i++) {
    gradients[i].z = frame->axes == 3 ? gradients[i].z : 0;
    gradients[i] = gp_stretched(gradients[i], size);
  }
}

PORTABLE void note_error(const gp_leaf *leaf, double distance) {
  leaf->cutter->error = fmax(leaf->cutter->error, distance * leaf->size.x);
}

PORTABLE void add_box(const gp_leaf *leaf, vec3 low, vec3 size) {
  take_box(leaf->cutter, in_cell(leaf, low), gp_stretched(size, leaf->size));
}

PORTABLE bool touches(const gp_leaf *leaf, int side) {
  const int end = side % 2;
  return gp_component(in_cell(leaf, make_vec3(end, end, end)), side / 2) == end;
}

// One on a side that isn't the cell's only counts for its column, which starts at `base` unless
// that is NaN.
GP_DEVICE static GP_NOINLINE void add_polygon(const gp_leaf *leaf, const vec3 *corners, int count,
                                              int side, vec3 outwards, double base) {
  side = side < GP_CELL_SIDES && !touches(leaf, side) ? GP_WITHIN_SOLID : side;
  if (side == GP_WITHIN_SOLID && isnan(base)) {
    return;
  }
  for (int i = 2; i < count; i++) {
    const vec3 normal = cross(minus(corners[i - 1], corners[0]), minus(corners[i], corners[0]));
    const int turns = dot(normal, outwards) < 0;
    const vec3 triangle[] = {in_cell(leaf, corners[0]), in_cell(leaf, corners[i - 1 + turns]),
                             in_cell(leaf, corners[i - turns])};
    take_triangle(leaf->cutter, triangle, side, leaf->low.x + base * leaf->size.x);
  }
}
