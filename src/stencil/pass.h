// A pass reads fields and writes outputs that lie some steps later: any number of steps on the CPU,
// and one on a GPU. Its arguments have been checked, and no output overlaps a field, except that a
// single step may write over a field that it reads only at the cell itself.
#ifndef GP_STENCIL_PASS_H
#define GP_STENCIL_PASS_H

#include "stencil/cpu/sweep.h"

typedef struct gp_pass {
  gp_context *context;
  gp_stencil *stencil;
  gp_device *device;
  gp_shape grid;
  const gp_array *fields[GP_STENCIL_MAX_FIELDS];
  const gp_array *outputs[GP_STENCIL_MAX_FIELDS]; // A GPU skips those that are NULL.
  // If not negative, the field whose last values an output takes. See gp_sweep_role.
  int trails[GP_STENCIL_MAX_FIELDS];
  int64_t skipped[3][2]; // Only on the CPU. See gp_sweep.
  gp_stencil_run run;
  bool is_in_place;
  bool may_have_moved;          // Whether the arrays may be others than gp_pass_reserve saw.
  bool has_fixed_cells_already; // Whether the outputs do.
  gp_buffer *scratch;
  gp_program tapes[GP_STENCIL_MAX_STAGES];
  gp_buffer *tape_buffers[GP_STENCIL_MAX_STAGES]; // The tapes hold the references.
  gp_sweep sweep;
} gp_pass;

enum { GP_PASS_MAX_ACCESSES = 2 * GP_STENCIL_MAX_FIELDS + 3 * GP_STENCIL_MAX_STAGES + 6 };

// Checks the fields, and gives a pass of one step over them, with no outputs yet.
gp_status gp_pass_begin(gp_context *context, gp_stencil *stencil, const gp_array *fields,
                        gp_pass *pass);
// Fails unless the array could be an output. `what` starts the message.
gp_status gp_pass_check_output(const gp_pass *pass, const gp_array *output, const char *what);

// Fails unless the first fields can take the outputs' places, step after step.
gp_status gp_pass_check_state(const gp_pass *pass, const gp_array *fields);
gp_status gp_pass_check_probes(const gp_pass *pass, const gp_array *fields);
// Sets `trails`, for many steps.
void gp_pass_find_trailing_outputs(gp_pass *pass);

// Takes the run's one step, into outputs that may overlap the fields or each other.
gp_status gp_pass_apply(gp_pass *pass, const gp_array *outputs);
// Whether that would be one pass that computes them all where they are. If so, it sets them.
bool gp_pass_writes_directly(gp_pass *pass, const gp_array *outputs);

// The steps that one pass can take, and how many of the run's it should take.
int gp_pass_max_depth(const gp_pass *pass);
int gp_pass_best_depth(const gp_pass *pass);
// Allocates what passes of up to `depth` steps need, between arrays that are laid out as the pass's
// fields and outputs are, in either direction. Release `scratch` afterwards.
gp_status gp_pass_reserve(gp_pass *pass, int depth);
gp_status gp_pass_run(gp_pass *pass);

// For a failure after arrays have changed. GP_ERROR_MEMORY would invite the caller to try again.
static inline gp_status gp_pass_fail_part_way(gp_status status) {
  return status != GP_ERROR_MEMORY
             ? status
             : gp_fail(GP_ERROR_DEVICE, "%s; the stencil's arrays are only partly updated",
                       gp_message());
}

// For the two kinds of device.

int64_t gp_pass_updates(const gp_pass *pass); // Its cells times its steps.
void gp_pass_describe_axes(const gp_pass *pass, gp_stencil_axis axes[3]);
// Broadcasts the array, which may be NULL, over the grid.
gp_stencil_field gp_pass_describe_array(const gp_pass *pass, const gp_array *array);
void gp_pass_describe_arrays(const gp_pass *pass, gp_stencil_field *fields,
                             gp_stencil_field *outputs);

static inline bool gp_pass_has_history(const gp_pass *pass) {
  return pass->run.record.points == NULL && pass->run.record.table.buffer != NULL;
}

// The view that gets the whole recorded output after the pass's first step.
gp_array gp_pass_history(const gp_pass *pass);
gp_stencil_series gp_pass_series(const gp_pass *pass, const gp_stencil_probe *probe);
// A launch with the pass's accesses, which it puts in `accesses`.
gp_launch gp_pass_launch(const gp_pass *pass, gp_access accesses[GP_PASS_MAX_ACCESSES]);

int gp_pass_best_depth_on_host(const gp_pass *pass);
gp_status gp_pass_reserve_on_host(gp_pass *pass, int depth);
gp_launch gp_pass_launch_on_host(gp_pass *pass, gp_access accesses[GP_PASS_MAX_ACCESSES]);
gp_status gp_pass_run_on_host(gp_pass *pass);
// The second stands for reserving and running, if the pass is like one whose sweep the first saw.
// False if it isn't.
gp_status gp_pass_remember_line(const gp_pass *pass);
bool gp_pass_step_line(gp_pass *pass);

gp_status gp_pass_reserve_on_gpu(gp_pass *pass);
gp_status gp_pass_run_on_gpu(const gp_pass *pass);

#endif
