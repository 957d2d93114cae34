// One step, into arrays that may overlap the fields or each other.
#include "array/copy.h"
#include "array/view.h"
#include "stencil/boundary.h"
#include "stencil/pass.h"

// Whether the CPU reads the field after it has written outputs: for copies, and for fixed rows.
static bool is_read_late(const gp_stencil *stencil, int field, int output) {
  bool is_late = false;
  for (int k = 0; k < stencil->output_count; k++) {
    is_late |= !stencil->is_stored[k] && stencil->copies[k] == field;
  }
  for (int i = 0; i < 6 && field != output && field < stencil->output_count; i++) {
    is_late |= gp_stencil_band(&stencil->axes[i / 2], i % 2) > 0;
  }
  return is_late;
}

// The CPU writes a cell once it has read that cell of all the fields. A GPU may write sooner.
static bool can_replace(const gp_pass *pass, int field, int output, const gp_array *array) {
  const gp_stencil *stencil = pass->stencil;
  return (gp_device_is_host(pass->device) || stencil->output_count == 1) &&
         !stencil->has_halo[field] && gp_arrays_coincide(array, pass->fields[field]) &&
         !is_read_late(stencil, field, output);
}

static bool has_fixed_cells(const gp_stencil *stencil) {
  bool has_some = false;
  for (int i = 0; i < 6; i++) {
    has_some |= gp_stencil_band(&stencil->axes[i / 2], i % 2) > 0;
  }
  return has_some;
}

// Whether the output only returns a field, which the array is, so that the CPU leaves it alone.
static bool holds_output(const gp_pass *pass, int output, const gp_array *array) {
  const gp_stencil *stencil = pass->stencil;
  return !stencil->is_stored[output] && gp_device_is_host(pass->device) &&
         gp_arrays_coincide(array, pass->fields[stencil->copies[output]]) &&
         !has_fixed_cells(stencil) &&
         (pass->run.inject.points == NULL || pass->run.inject.output != output);
}

static bool must_wait(gp_pass *pass, const gp_array *const *outputs, int output) {
  for (int k = 0; k < output; k++) {
    if (gp_arrays_overlap(outputs[output], outputs[k])) {
      return true;
    }
  }
  if (holds_output(pass, output, outputs[output])) {
    return false;
  }
  for (int field = 0; field < pass->stencil->field_count; field++) {
    if (gp_arrays_overlap(outputs[output], pass->fields[field])) {
      if (!can_replace(pass, field, output, outputs[output])) {
        return true;
      }
      pass->is_in_place = true;
    }
  }
  return false;
}

bool gp_pass_writes_directly(gp_pass *pass, const gp_array *outputs) {
  for (int k = 0; k < pass->stencil->output_count; k++) {
    pass->outputs[k] = &outputs[k];
    if (!pass->stencil->is_stored[k] || must_wait(pass, pass->outputs, k)) {
      return false;
    }
  }
  return true;
}

// An output that can't be written yet is computed in `staged`, whose memory it then takes or
// copies.
static gp_status apply_through(gp_pass *pass, const gp_array *const *outputs, gp_array *staged) {
  const gp_stencil *stencil = pass->stencil;
  for (int k = 0; k < stencil->output_count; k++) {
    pass->outputs[k] = outputs[k];
    if (must_wait(pass, outputs, k)) {
      GP_TRY(gp_array_create(pass->context, pass->device, stencil->dtype, pass->grid, &staged[k]));
      pass->outputs[k] = &staged[k];
    }
  }
  if (!gp_pass_step_line(pass)) {
    GP_TRY(gp_pass_reserve(pass, 1));
    GP_TRY(gp_pass_run(pass));
  }
  for (int k = 0; k < stencil->output_count; k++) {
    if (staged[k].buffer != NULL) {
      const gp_status status = gp_array_take(pass->context, outputs[k], &staged[k]);
      GP_TRY(stencil->output_count > 1 ? gp_pass_fail_part_way(status) : status);
    }
  }
  return GP_OK;
}

static bool shares_buffer(const gp_pass *pass, const gp_array *outputs, int output) {
  int users = 0;
  for (int k = 0; k < pass->stencil->output_count; k++) {
    users += outputs[k].buffer == outputs[output].buffer;
  }
  return users > 1;
}

// A leapfrog scheme in place needs no copy: its new values go over the oldest, and then those two
// arrays exchange their memory. Gives the output whose place that one takes, or else itself.
static int partner_of(const gp_pass *pass, const gp_array *outputs, int output) {
  for (int k = 0; k < pass->stencil->output_count && !pass->stencil->is_stored[output]; k++) {
    if (pass->stencil->is_stored[k] && holds_output(pass, output, &outputs[k]) &&
        gp_arrays_can_exchange(pass->context, &outputs[k], &outputs[output]) &&
        !shares_buffer(pass, outputs, k) && !shares_buffer(pass, outputs, output)) {
      return k;
    }
  }
  return output;
}

gp_status gp_pass_apply(gp_pass *pass, const gp_array *outputs) {
  const int count = pass->stencil->output_count;
  const gp_array *places[GP_STENCIL_MAX_FIELDS];
  gp_array staged[GP_STENCIL_MAX_FIELDS];
  for (int k = 0; k < count; k++) {
    places[k] = &outputs[k];
    staged[k].buffer = NULL;
  }
  for (int k = 0; k < count; k++) {
    const int partner = partner_of(pass, outputs, k);
    if (places[partner] == &outputs[partner]) {
      places[partner] = &outputs[k];
      places[k] = &outputs[partner];
    }
  }
  const gp_status status = apply_through(pass, places, staged);
  for (int k = 0; k < count; k++) {
    if (status == GP_OK && places[k] > &outputs[k]) {
      gp_buffers_exchange_memory(pass->context, outputs[k].buffer, places[k]->buffer);
    }
    gp_buffer_release(staged[k].buffer);
  }
  gp_buffer_release(pass->scratch);
  return status;
}

gp_status gp_stencil_apply(gp_context *context, gp_stencil *stencil, const gp_array *outputs,
                           const gp_array *fields) {
  gp_pass pass;
  GP_TRY(gp_pass_begin(context, stencil, fields, &pass));
  for (int k = 0; k < stencil->output_count; k++) {
    GP_TRY(gp_pass_check_output(&pass, &outputs[k], "the output"));
  }
  return outputs->size > 0 ? gp_pass_apply(&pass, outputs) : GP_OK;
}
