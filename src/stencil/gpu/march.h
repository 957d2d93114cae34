// A generated GPU kernel: stages that march together through a grid, each of which reads fields and
// the values of earlier stages. They are those of one stencil, or several launches of a capture.
#ifndef GP_STENCIL_GPU_MARCH_H
#define GP_STENCIL_GPU_MARCH_H

#include "stencil/gpu/gpu_kernels.h"
#include "stencil/stencil.h"

enum {
  GP_MARCH_FIRST_VALUE = GP_STENCIL_MAX_FIELDS, // The slots before it are the fields'.
  GP_MARCH_SLOTS = GP_MARCH_FIRST_VALUE + GP_STENCIL_MAX_VALUES + GP_STENCIL_MAX_FIELDS,
  GP_MARCH_MAX_TAPS = 1024,
};

typedef struct gp_march_stage {
  const gp_stencil_op *ops; // In host memory, like the tape.
  int op_count, star_ops;
  const gp_program *tape; // NULL if the ops are the body.
  bool is_formula;        // Whether the tape's steps have dtypes of their own.
  // Its numbers are the ops' weights, or else the tape's constants and then its scalars.
  int first_number, constant_count;
  int margins[3][2];
  int bands[3][2]; // The cells at each end where a result is the source with its slot.
  unsigned char sources[GP_MARCH_SLOTS], targets[GP_MARCH_SLOTS]; // For the ops' slots.
} gp_march_stage;

typedef struct gp_march {
  gp_dtype dtype;
  int axis_count;
  gp_stencil_axis axes[3]; // The reach is that of all the stages together.
  // Whether the boundaries give a value beyond the edges. Otherwise its stage computes it there.
  bool values_have_edges;
  int number_count, stage_count, output_count;
  gp_march_stage stages[GP_STENCIL_MAX_STAGES]; // In the order of computing.
  unsigned char outputs[GP_STENCIL_MAX_FIELDS]; // The slot of each.
} gp_march;

// Whether the op reads its slot's source.
static inline bool gp_march_reads(const gp_march_stage *stage, const gp_stencil_op *op) {
  int held = 0;
  for (int i = 0; i < 6; i++) {
    held += stage->bands[i / 2][i % 2];
  }
  return gp_stencil_reads_tap(op) || (op->code == GP_STENCIL_STORE && held > 0);
}

// For gp_hot_work.
gp_status gp_march_write(FILE *text, const void *march);
int gp_march_steps(const gp_march *march);
// The cells along z that a thread has the registers to take at once, and about how many that needs.
int gp_march_batch(const gp_march *march, int *registers);

// Sets the tiles for a box of those extents, and gives a block for each. Neighbouring tiles share
// `overlap` cells along each axis.
gp_launch_shape gp_march_cut(const gp_device *device, int axis_count, const gp_index extents[3],
                             const int overlap[3], gp_march_args *args);
// The same for generated code, whose stages have those margins at most. False if it can't run.
bool gp_march_cut_generated(const gp_device *device, int axis_count, const int margins[3][2],
                            gp_march_args *args, gp_launch_shape *shape);

// A line has nothing to march through, and a card can't start blocks as fast as it ends its tiles.
static inline int gp_march_tiles_in_block(int axis_count) {
  return axis_count == 1 ? 8 : 1;
}

static inline void gp_widen_margins(int widest[3][2], const int margins[3][2]) {
  for (int i = 0; i < 6; i++) {
    int *own = &widest[i / 2][i % 2];
    *own = *own > margins[i / 2][i % 2] ? *own : margins[i / 2][i % 2];
  }
}

static inline gp_scalar gp_weight_of(const gp_stencil_op *op, gp_dtype dtype) {
  return dtype == GP_F32 ? (gp_scalar){.f32 = op->weight_f32} : (gp_scalar){.f64 = op->weight_f64};
}

#endif
