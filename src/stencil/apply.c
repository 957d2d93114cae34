// One step, into arrays that may overlap the fields or each other.
#include "array/copy.h"
#include "array/view.h"
#include "stencil/pass.h"

static bool overlaps_any(const gp_array *array, const gp_array *others, int count) {
  for (int i = 0; i < count; i++) {
    if (gp_arrays_overlap(array, &others[i])) {
      return true;
    }
  }
  return false;
}

// An output that overlaps anything is computed in `staged`, and copied afterwards.
static gp_status apply_through(gp_pass *pass, const gp_array *outputs, const gp_array *fields,
                               gp_array *staged) {
  const gp_stencil *stencil = pass->stencil;
  for (int k = 0; k < stencil->output_count; k++) {
    pass->outputs[k] = &outputs[k];
    if (overlaps_any(&outputs[k], fields, stencil->field_count) ||
        overlaps_any(&outputs[k], outputs, k)) {
      GP_TRY(gp_array_create(pass->context, pass->device, stencil->dtype, pass->grid, &staged[k]));
      pass->outputs[k] = &staged[k];
    }
  }
  GP_TRY(gp_pass_reserve(pass, 1, 1));
  GP_TRY(gp_pass_run(pass));
  for (int k = 0; k < stencil->output_count; k++) {
    if (staged[k].buffer != NULL) {
      const gp_status status = gp_array_copy(pass->context, &outputs[k], &staged[k]);
      GP_TRY(k > 0 ? gp_pass_fail_part_way(status) : status);
    }
  }
  return GP_OK;
}

gp_status gp_stencil_apply(gp_context *context, gp_stencil *stencil, const gp_array *outputs,
                           const gp_array *fields) {
  gp_pass pass;
  GP_TRY(gp_pass_begin(context, stencil, fields, &pass));
  for (int k = 0; k < stencil->output_count; k++) {
    GP_TRY(gp_pass_check_output(&pass, &outputs[k], "the output"));
  }
  if (outputs->size == 0) {
    return GP_OK;
  }
  gp_array staged[GP_STENCIL_MAX_FIELDS] = {0};
  const gp_status status = apply_through(&pass, outputs, fields, staged);
  for (int k = 0; k < stencil->output_count; k++) {
    gp_array_release(&staged[k]);
  }
  gp_buffer_release(pass.scratch);
  return status;
}
