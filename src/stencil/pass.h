// A pass reads fields and writes outputs that lie some steps later: any number of steps on the CPU,
// and one on a GPU. Its arguments have been checked, and no output overlaps a field.
#ifndef GP_STENCIL_PASS_H
#define GP_STENCIL_PASS_H

#include "stencil/stencil.h"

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
  gp_program tape;
  gp_buffer *tape_buffer; // The tape holds the reference.
  gp_buffer *scratch;
} gp_pass;

enum { GP_PASS_MAX_ACCESSES = 2 * GP_STENCIL_MAX_FIELDS + 8 };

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

// The steps that one pass can take, and should take.
int gp_pass_max_depth(const gp_pass *pass);
int gp_pass_best_depth(const gp_pass *pass);
// Allocates what passes of `shallowest` to `deepest` steps need. Release `scratch` afterwards.
gp_status gp_pass_reserve(gp_pass *pass, int shallowest, int deepest);
gp_status gp_pass_run(const gp_pass *pass);

// For a failure after arrays have changed. GP_ERROR_MEMORY would invite the caller to try again.
static inline gp_status gp_pass_fail_part_way(gp_status status) {
  return status != GP_ERROR_MEMORY
             ? status
             : gp_fail(GP_ERROR_DEVICE, "%s; the stencil's arrays are only partly updated",
                       gp_message());
}

// For the two kinds of device.

int64_t gp_pass_updates(const gp_pass *pass); // Its cells times its steps.
void gp_pass_describe(const gp_pass *pass, gp_stencil_step *step);
gp_stencil_series gp_pass_series(const gp_pass *pass, const gp_stencil_probe *probe);
// A launch with the pass's accesses, which it puts in `accesses`.
gp_launch gp_pass_launch(const gp_pass *pass, gp_access accesses[GP_PASS_MAX_ACCESSES]);

int gp_pass_best_depth_on_host(const gp_pass *pass);
gp_status gp_pass_reserve_on_host(gp_pass *pass, int shallowest, int deepest);
gp_status gp_pass_run_on_host(const gp_pass *pass);

gp_status gp_pass_reserve_on_gpu(gp_pass *pass);
gp_status gp_pass_run_on_gpu(const gp_pass *pass);

#endif
