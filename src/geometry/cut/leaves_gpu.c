// A thread cuts a leaf and sums its pieces, or finds that the host must halve it.
#include "geometry/cut/sums.h"
#include "geometry/kernels/gpu_interpreter.inc"

typedef struct gp_cutter {
  gp_cell_frame frame;
  gp_leaf_room *room;
  double error;
  gp_cut_sums sums;
  vec3 side_areas;
  gp_program signs;
  gp_spills spills;
  member_runner members;
} gp_cutter;

PORTABLE void take_box(gp_cutter *cutter, vec3 low, vec3 size) {
  gp_sum_box(&cutter->sums, low, size);
}

PORTABLE void take_triangle(gp_cutter *cutter, const vec3 corners[3], int side, double base) {
  gp_sum_triangle(&cutter->sums, cutter->side_areas, corners, side, base);
}

#include "geometry/cut/leaf.inc"

// The results of a program at each point.
GP_DEVICE static GP_NOINLINE void run(const gp_leaf *leaf, gp_program program, const vec3 *points,
                                      int count, double *values, vec3 *slopes) {
  const gp_scalar no_arguments = {0};
  for (int i = 0; i < count; i++) {
    evaluation e = start_evaluation(&leaf->cutter->members, in_space(leaf, points[i]));
    interpret(&program, &no_arguments, leaf->cutter->spills, &e);
    if (slopes) {
      slopes[i] = e.results;
    } else {
      values[i] = e.results.x;
    }
  }
}

GP_DEVICE static void find_signs(const gp_leaf *leaf, const vec3 *points, int count,
                                 double *values) {
  run(leaf, leaf->cutter->signs, points, count, values, 0);
}

GP_DEVICE static void find_values(const gp_leaf *leaf, const vec3 *points, int count,
                                  double *values) {
  const gp_sdf_block *block = leaf->cutter->members.block;
  run(leaf, gp_routine_program(block, &block->value), points, count, values, 0);
}

GP_DEVICE static void find_slopes(const gp_leaf *leaf, const vec3 *points, int count,
                                  vec3 *slopes) {
  const gp_sdf_block *block = leaf->cutter->members.block;
  run(leaf, gp_routine_program(block, &block->gradient), points, count, 0, slopes);
}

GP_DEFINE_KERNEL(gp_cut_leaves, gp_leaf_args, GP_LEAF_THREADS) {
  const gp_cut_sums none = {0, 0, {0, 0, 0, 0, 0, 0}, {0, 0, 0}, {0, 0, 0}, 0};
  GP_FOR (i, args->count) {
    const gp_leaf_order *order = &args->orders[i];
    gp_cutter cutter = {order->frame,
                        &args->rooms[gp_global_thread()],
                        0,
                        none,
                        args->side_areas,
                        gp_routine_program(args->block, &args->block->value),
                        gp_spills_of_thread(args->spills),
                        {args->block, gp_spills_of_thread(args->member_spills)}};
    if (order->first_instruction >= 0) {
      cutter.signs.instructions = args->instructions + order->first_instruction;
      cutter.signs.length = order->length;
    }
    args->results[i].fate = cut_leaf(&cutter, &order->box);
    cutter.sums.error = cutter.error;
    args->results[i].sums = cutter.sums;
  }
}
