// Many bodies start with a star: taps of one field on two or three axes, whose weights depend only
// on their axis and distance. The CPU adds equal taps before it multiplies, as in
//
//   a = centre * cell;  for each distance, from the nearest:  a += weight * (z + (x + y))
//
// where z, y and x are the sums of the two taps on that axis. Six equal neighbours then cancel the
// centre exactly. A wider or uneven star adds its x on their own first, from the farthest, which
// frees the registers that they come from. An uneven one, whose axes differ, then adds y and z in
// turn.
#ifndef GP_STENCIL_CPU_STAR_H
#define GP_STENCIL_CPU_STAR_H

#include "stencil/program.h"

enum { GP_STAR_MAX_REACH = 4, GP_STAR_LONGEST_ENDING = 6 };

// The ops that follow the star, in the bodies that have precompiled kernels.
typedef enum gp_star_ending {
  GP_STAR_OTHER,
  GP_STAR_CHAIN,    // A few that scale it, or add or multiply by a cell.
  GP_STAR_UNEVEN,   // The same, after an uneven star.
  GP_STAR_EULER,    // a = a * weight + cell
  GP_STAR_LEAPFROG, // a *= cell, and then twice a += weight * cell
} gp_star_ending;

typedef struct gp_star {
  signed char op_count; // The first ops of the body, which it stands for. 0 if there is no star.
  signed char reach;
  bool is_3d, is_uneven;
  unsigned char ending;
  // The numbers of the ops.
  signed char centre;                        // -1 if there is none.
  signed char arms[GP_STAR_MAX_REACH][3][2]; // By distance, axis and side.
} gp_star;

gp_star gp_star_find(const gp_stencil_op *ops, int op_count, bool is_f32);

static inline double gp_op_weight(const gp_stencil_op *op, bool is_f32) {
  return is_f32 ? op->weight_f32 : op->weight_f64;
}

// The weight if it is 1 or -1, and else 0.
static inline int gp_op_unit(const gp_stencil_op *op, bool is_f32) {
  return (gp_op_weight(op, is_f32) == 1) - (gp_op_weight(op, is_f32) == -1);
}

#endif
