#include "geometry/cut/leaf.h"

static vec3 stretched(vec3 a, vec3 by) {
  return make_vec3(a.x * by.x, a.y * by.y, a.z * by.z);
}

static vec3 in_cell(const gp_leaf *leaf, vec3 point) {
  return plus(leaf->low, stretched(point, leaf->size));
}

gp_leaf gp_leaf_child(const gp_leaf *leaf, vec3 low) {
  const vec3 half = make_vec3(0.5, 0.5, leaf->cutter->axes == 3 ? 0.5 : 1);
  return (gp_leaf){leaf->cutter, in_cell(leaf, low), stretched(leaf->size, half)};
}

double gp_leaf_place(const gp_leaf *leaf, vec3 point, int axis) {
  const gp_cutter *cutter = leaf->cutter;
  return cutter->origin[axis] + cutter->extent[axis] * gp_component(in_cell(leaf, point), axis);
}

vec3 gp_leaf_upright(const gp_leaf *leaf, vec3 normal) {
  const double *extent = leaf->cutter->extent;
  const vec3 ratios = {1, extent[0] / extent[1],
                       leaf->cutter->axes == 3 ? extent[0] / extent[2] : 0};
  const vec3 step = stretched(stretched(normal, ratios), ratios);
  return times(1 / dot(step, normal), step);
}

static void run(const gp_leaf *leaf, gp_block_runner *runner, const vec3 *points, int count,
                void *outputs[]) {
  _Alignas(64) double at[3][GP_LEAF_MAX_POINTS];
  for (int i = 0; i < count; i++) {
    at[0][i] = gp_leaf_place(leaf, points[i], 0);
    at[1][i] = gp_leaf_place(leaf, points[i], 1);
    at[2][i] = gp_leaf_place(leaf, points[i], 2);
  }
  gp_block_run(runner, (const void *[]){at[0], at[1], at[2]}, outputs, count);
}

void gp_leaf_values(const gp_leaf *leaf, const vec3 *points, int count, double *values) {
  leaf->cutter->values->program = *leaf->cutter->program;
  run(leaf, leaf->cutter->values, points, count, (void *[]){values});
}

void gp_leaf_field(const gp_leaf *leaf, const vec3 *points, int count, double *values,
                   vec3 *gradients) {
  const gp_cutter *cutter = leaf->cutter;
  cutter->values->program = gp_routine_program(cutter->block, &cutter->block->value);
  run(leaf, cutter->values, points, count, (void *[]){values});
  if (gradients != NULL) {
    double slopes[3][GP_LEAF_MAX_POINTS];
    run(leaf, cutter->gradients, points, count, (void *[]){slopes[0], slopes[1], slopes[2]});
    const vec3 size = stretched(leaf->size, load_vec3(cutter->extent));
    for (int i = 0; i < count; i++) {
      const double along_z = cutter->axes == 3 ? slopes[2][i] : 0;
      gradients[i] = stretched(make_vec3(slopes[0][i], slopes[1][i], along_z), size);
    }
  }
}

void gp_leaf_add_box(const gp_leaf *leaf, vec3 low, vec3 size) {
  const gp_cut_sink *sink = leaf->cutter->sink;
  sink->box(sink->data, in_cell(leaf, low), stretched(size, leaf->size));
}

static bool touches(const gp_leaf *leaf, int side) {
  const int end = side % 2;
  return gp_component(in_cell(leaf, make_vec3(end, end, end)), side / 2) == end;
}

void gp_leaf_add_polygon(const gp_leaf *leaf, const vec3 *corners, int count, int side,
                         vec3 outwards, double base) {
  side = side < GP_CELL_SIDES && !touches(leaf, side) ? GP_WITHIN_SOLID : side;
  if (side == GP_WITHIN_SOLID && isnan(base)) {
    return;
  }
  const gp_cut_sink *sink = leaf->cutter->sink;
  for (int i = 2; i < count; i++) {
    const vec3 normal = cross(minus(corners[i - 1], corners[0]), minus(corners[i], corners[0]));
    const int turns = dot(normal, outwards) < 0;
    const vec3 triangle[] = {in_cell(leaf, corners[0]), in_cell(leaf, corners[i - 1 + turns]),
                             in_cell(leaf, corners[i - turns])};
    sink->triangle(sink->data, triangle, side, leaf->low.x + base * leaf->size.x);
  }
}
