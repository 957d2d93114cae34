// What a command that was captured on a GPU does, as read from its arguments.
#ifndef GP_STENCIL_FUSION_GPU_COMMAND_H
#define GP_STENCIL_FUSION_GPU_COMMAND_H

#include "base/list.h"
#include "runtime/capture.h"
#include "stencil/gpu/march.h"

typedef struct gp_command_array {
  gp_buffer *buffer; // NULL for an output that is skipped.
  gp_stencil_field field;
} gp_command_array;

// A stencil's step, a formula, axpy, scale or a copy, as a stage of a march.
typedef struct gp_gpu_command {
  bool can_join; // Otherwise only `can_move` is set.
  bool can_move; // Whether gp_gpu_command_run can give it other buffers.
  bool is_stencil;
  // Its stage has no ops. It suits any dtype, and counts in bytes.
  bool is_copy;
  gp_dtype dtype;
  int axis_count; // 1 where every array is flat or one number, which suits any grid of that size.
  gp_stencil_axis axes[3];
  int64_t bytes_moved;
  gp_march_stage stage; // Without its margins and slots.
  gp_program tape;
  gp_scalar *numbers;
  int number_count, input_count, output_count;
  gp_command_array inputs[GP_STENCIL_MAX_FIELDS], outputs[GP_STENCIL_MAX_FIELDS];
} gp_gpu_command;

// Waits for the device. The result starts as zeros, and needs releasing even if this fails.
gp_status gp_gpu_command_describe(gp_context *context, const gp_capture *capture, int64_t command,
                                  gp_gpu_command *result);
void gp_gpu_command_release(gp_gpu_command *command);

// A buffer whose contents go to and fro between it and a spare.
typedef struct gp_alternating {
  gp_buffer *home, *spare;
  bool is_away;
} gp_alternating;

typedef GP_LIST(gp_alternating) gp_alternations;

// The array where its buffer's contents are now.
gp_command_array gp_current_array(const gp_alternations *all, gp_command_array array);
// Runs a command on the current contents. It must be able to move, if it uses any that alternate.
gp_status gp_gpu_command_run(gp_context *context, const gp_capture *capture, int64_t command,
                             const gp_alternations *all);

#endif
