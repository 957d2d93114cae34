#include "stencil/cpu/star.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>

// Where the star keeps the tap, or NULL if it is off the axes or too far out.
static signed char *place_in_star(gp_star *star, const gp_stencil_op *op) {
  signed char *place = &star->centre;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    const int distance = abs(op->offset[axis]);
    if (distance > GP_STAR_MAX_REACH || (distance > 0 && place != &star->centre)) {
      return NULL;
    }
    if (distance > 0) {
      place = &star->arms[distance - 1][axis][op->offset[axis] > 0];
      star->reach = (signed char)(distance > star->reach ? distance : star->reach);
      star->is_3d |= axis == GP_Y;
    }
  }
  return place;
}

// Whether the arms are all there, and weigh as much as the low one along z, or along their own
// axis.
static bool has_equal_arms(const gp_star *star, const gp_stencil_op *ops, bool is_f32,
                           bool by_axis) {
  for (int k = 0; k < star->reach; k++) {
    for (int arm = 0; arm < 6; arm++) {
      const int op = (int)star->arms[k][arm / 2][arm % 2],
                first = (int)star->arms[k][by_axis ? arm / 2 : GP_Z][GP_LOW];
      if ((arm / 2 != GP_Y || star->is_3d) &&
          (op < 0 || gp_op_weight(&ops[op], is_f32) != gp_op_weight(&ops[first], is_f32))) {
        return false;
      }
    }
  }
  return star->reach > 0;
}

// The last op is a STORE.
static gp_star_ending find_ending(const gp_stencil_op *ops, int count, bool is_uneven) {
  for (int k = 0; k < count - 1; k++) {
    const int code = ops[k].code;
    if (k == GP_STAR_LONGEST_ENDING || code == GP_STENCIL_SET || code == GP_STENCIL_CONSTANT ||
        code >= GP_STENCIL_STORE || !gp_stencil_is_centred(&ops[k])) {
      return GP_STAR_OTHER;
    }
  }
  if (is_uneven) {
    return GP_STAR_UNEVEN;
  }
  if (count == 2 && ops->code == GP_STENCIL_SCALE_ADD) {
    return GP_STAR_EULER;
  }
  return count == 4 && ops->code == GP_STENCIL_MULTIPLY && ops[1].code == GP_STENCIL_ADD &&
                 ops[2].code == GP_STENCIL_ADD
             ? GP_STAR_LEAPFROG
             : GP_STAR_CHAIN;
}

gp_star gp_star_find(const gp_stencil_op *ops, int op_count, bool is_f32) {
  gp_star star = {.centre = -1};
  memset(star.arms, -1, sizeof star.arms);
  for (; star.op_count < op_count; star.op_count++) {
    const gp_stencil_op *op = &ops[star.op_count];
    const gp_stencil_code expected = op == ops ? GP_STENCIL_SET : GP_STENCIL_ADD;
    signed char *place =
        op->code == expected && op->slot == ops->slot ? place_in_star(&star, op) : NULL;
    if (place == NULL || *place >= 0) {
      break;
    }
    *place = star.op_count;
  }
  star.is_uneven = !has_equal_arms(&star, ops, is_f32, false);
  const bool can_end = star.centre >= 0 && ops[op_count - 1].code == GP_STENCIL_STORE;
  star.ending = can_end ? find_ending(ops + star.op_count, op_count - star.op_count, star.is_uneven)
                        : GP_STAR_OTHER;
  return has_equal_arms(&star, ops, is_f32, true) ? star : (gp_star){0};
}
