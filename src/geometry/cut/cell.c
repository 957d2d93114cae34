// A cell is halved until intervals settle its leaves, or leaf.inc can cut them.
#include "geometry/cut/cell.h"

#include "base/alloc.h"

#include <stdlib.h>

static void take_box(const gp_cutter *cutter, vec3 low, vec3 size) {
  cutter->sink->box(cutter->sink->data, low, size);
}

static void take_triangle(const gp_cutter *cutter, const vec3 corners[3], int side, double base) {
  cutter->sink->triangle(cutter->sink->data, corners, side, base);
}

#include "geometry/cut/leaf.inc"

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
                        .frame.axes = axes,
                        .inset = gp_cutter_inset(grid, axes),
                        .values = &values->blocks,
                        .gradients = &gradients->blocks,
                        .intervals = {.family_ops = values->blocks.family_ops,
                                      .family_data = values->blocks.family_data}};
  const gp_program program = gp_routine_program(block, &block->value);
  GP_TRY(gp_interval_runner_acquire(&cutter->intervals, &program));
  GP_TRY(GP_ALLOC(cutter->room, 1));
  return GP_ALLOC(cutter->choices, program.length);
}

void gp_cutter_release(gp_cutter *cutter) {
  gp_interval_runner_release(&cutter->intervals);
  free(cutter->choices);
  free(cutter->room);
}

static void run(const gp_leaf *leaf, gp_block_runner *runner, const vec3 *points, int count,
                void *outputs[]) {
  _Alignas(64) double at[3][GP_LEAF_MAX_POINTS];
  for (int i = 0; i < count; i++) {
    const vec3 place = in_space(leaf, points[i]);
    at[0][i] = place.x;
    at[1][i] = place.y;
    at[2][i] = place.z;
  }
  gp_block_run(runner, (const void *[]){at[0], at[1], at[2]}, outputs, count);
}

static void find_signs(const gp_leaf *leaf, const vec3 *points, int count, double *values) {
  leaf->cutter->values->program = *leaf->cutter->program;
  run(leaf, leaf->cutter->values, points, count, (void *[]){values});
}

static void find_values(const gp_leaf *leaf, const vec3 *points, int count, double *values) {
  const gp_cutter *cutter = leaf->cutter;
  cutter->values->program = gp_routine_program(cutter->block, &cutter->block->value);
  run(leaf, cutter->values, points, count, (void *[]){values});
}

static void find_slopes(const gp_leaf *leaf, const vec3 *points, int count, vec3 *slopes) {
  double parts[3][GP_LEAF_MAX_POINTS];
  gp_block_runner runner = *leaf->cutter->gradients;
  runner.family_data = leaf->cutter->values->family_data; // Which remembers the nearest faces.
  run(leaf, &runner, points, count, (void *[]){parts[0], parts[1], parts[2]});
  for (int i = 0; i < count; i++) {
    slopes[i] = make_vec3(parts[0][i], parts[1][i], parts[2][i]);
  }
}

void gp_cell_field(gp_cutter *cutter, const vec3 *points, int count, double *values,
                   vec3 *gradients) {
  find_field(&(gp_leaf){cutter, {0, 0, 0}, {1, 1, 1}}, points, count, values, gradients);
}

// A prism keeps its height.
static gp_leaf child_of(const gp_leaf *leaf, int child) {
  const vec3 low = make_vec3(0.5 * (child & 1), 0.5 * (child >> 1 & 1), 0.5 * (child >> 2));
  const vec3 half = make_vec3(0.5, 0.5, leaf->cutter->frame.axes == 3 ? 0.5 : 1);
  return (gp_leaf){leaf->cutter, in_cell(leaf, low), gp_stretched(leaf->size, half)};
}

static void bound_children(const gp_leaf *leaf, gp_intervals_f64 *bounds) {
  gp_cutter *cutter = leaf->cutter;
  _Alignas(64) gp_intervals_f64 boxes[3];
  for (int lane = 0; lane < GP_INTERVAL_LANES; lane++) {
    const gp_leaf child = child_of(leaf, lane % (1 << cutter->frame.axes));
    const vec3 low = in_space(&child, make_vec3(0, 0, 0));
    const vec3 high = in_space(&child, make_vec3(1, 1, 1));
    for (int axis = 0; axis < 3; axis++) {
      boxes[axis].low[lane] = gp_component(low, axis);
      boxes[axis].high[lane] = gp_component(high, axis);
    }
  }
  gp_interval_run(&cutter->intervals, cutter->program, boxes, bounds, cutter->choices);
}

// There is room to follow a thin wall's rim, but not the whole of it.
static bool has_given_up(const gp_cutter *cutter) {
  return cutter->thin_leaves > (cutter->frame.axes == 3 ? 2048 : 60);
}

static void divide(const gp_leaf *leaf, int depth);

// NOLINTNEXTLINE(misc-no-recursion)
static void halve(const gp_leaf *leaf, const gp_intervals_f64 *bounds, int depth) {
  for (int i = 0; i < 1 << leaf->cutter->frame.axes && !has_given_up(leaf->cutter); i++) {
    const gp_leaf child = child_of(leaf, i);
    if (bounds->high[i] < 0) {
      add_box(&child, make_vec3(0, 0, 0), make_vec3(1, 1, 1));
    } else if (!(bounds->low[i] >= 0)) {
      divide(&child, depth + 1);
    }
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void divide(const gp_leaf *leaf, int depth) {
  gp_cutter *cutter = leaf->cutter;
  _Alignas(64) gp_intervals_f64 bounds;
  bound_children(leaf, &bounds);
  gp_leaf_box box = {leaf->low, leaf->size, INFINITY, -INFINITY, depth};
  bool is_settled = true;
  for (int i = 0; i < 1 << cutter->frame.axes; i++) {
    const double low = bounds.low[i], high = bounds.high[i];
    is_settled = is_settled && (high < 0 || low >= 0);
    if (low < 0 && high >= 0 && isfinite(high - low)) {
      box.lowest = lesser(box.lowest, low);
      box.highest = greater(box.highest, high);
    }
  }
  if (!is_settled && cutter->sink->leaf != NULL) {
    cutter->sink->leaf(cutter->sink->data, &box);
    return;
  }
  const gp_leaf_fate fate = is_settled ? GP_LEAF_IS_HALVED : cut_leaf(cutter, &box);
  cutter->thin_leaves += fate == GP_LEAF_IS_THIN;
  if (fate != GP_LEAF_IS_CUT) {
    halve(leaf, &bounds, depth);
  }
}

void gp_enter_cell(gp_cutter *cutter, const int cell[3], const gp_program *program,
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
    cutter->frame.origin[axis] = gp_cell_centre(cutter->grid, axis, cell[axis] - 0.5) + inset;
    cutter->frame.extent[axis] = step - 3 * inset;
  }
}

bool gp_cut_cell(gp_cutter *cutter, const gp_leaf_box *halved) {
  if (halved == NULL) {
    divide(&(gp_leaf){cutter, {0, 0, 0}, {1, 1, 1}}, 0);
  } else {
    const gp_leaf leaf = {cutter, halved->low, halved->size};
    _Alignas(64) gp_intervals_f64 bounds;
    bound_children(&leaf, &bounds);
    halve(&leaf, &bounds, halved->depth);
  }
  return !has_given_up(cutter);
}
