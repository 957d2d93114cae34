// One step of a short line, which is a single call of its generated code. A sweep would take
// several times as long to plan its tile and list its rows.
#include "base/alloc.h"
#include "runtime/ordering.h"
#include "stencil/cpu/generate.h"
#include "stencil/cpu/tile.h"
#include "stencil/pass.h"

#include <string.h>

static bool is_packed_line(const gp_pass *pass, const gp_array *array) {
  return array->is_contiguous && array->size == pass->grid.extents[0];
}

static bool has_packed_lines(const gp_pass *pass) {
  bool has = pass->grid.axes == 1 && pass->run.steps == 1 && !gp_pass_has_history(pass);
  for (int k = 0; has && k < pass->stencil->field_count; k++) {
    has = is_packed_line(pass, pass->fields[k]) && pass->run.step_strides[k] == 0;
  }
  for (int k = 0; has && k < pass->stencil->output_count; k++) {
    has = is_packed_line(pass, pass->outputs[k]);
  }
  return has;
}

// An output that only returns a field would need its fixed cells from another.
static bool suits(const gp_sweep *sweep) {
  const gp_stencil_axis *along = &sweep->axes[GP_X];
  bool does = sweep->stage_count == 1 && sweep->stages->generated != NULL &&
              sweep->tiling.threads == 1 && sweep->tiling.tile[GP_X] == along->extent;
  for (int k = 0; k < sweep->output_count; k++) {
    does &= sweep->roles[k] == GP_ROLE_COMPUTED ||
            gp_stencil_band(along, GP_LOW) + gp_stencil_band(along, GP_HIGH) == 0;
  }
  return does;
}

gp_status gp_pass_remember_line(const gp_pass *pass) {
  gp_stencil *stencil = pass->stencil;
  if (!has_packed_lines(pass) || !suits(&pass->sweep)) {
    return GP_OK;
  }
  if (stencil->last_line == NULL) {
    GP_TRY(GP_ALLOC(stencil->last_line, 1));
  }
  *stencil->last_line = pass->sweep;
  return GP_OK;
}

bool gp_pass_step_line(gp_pass *pass) {
  gp_stencil *stencil = pass->stencil;
  gp_sweep *sweep = stencil->last_line;
  const int64_t extent = pass->grid.extents[0];
  if (sweep == NULL || sweep->axes[GP_X].extent != extent || !gp_device_is_host(pass->device) ||
      !has_packed_lines(pass)) {
    return false;
  }
  gp_sweep_use_generated_code(pass->context, pass->device, stencil, extent, sweep);
  gp_access accesses[GP_PASS_MAX_ACCESSES];
  if (sweep->stages->generated == NULL ||
      !gp_may_run_here(pass->context, pass->device, accesses,
                       gp_pass_launch(pass, accesses).access_count)) {
    return false;
  }
  char *fields[GP_STENCIL_MAX_FIELDS], *outputs[GP_STENCIL_MAX_FIELDS];
  gp_row_table sources[GP_STENCIL_MAX_FIELDS], targets[GP_STENCIL_MAX_FIELDS];
  for (int k = 0; k < stencil->field_count; k++) {
    fields[k] = gp_array_data(pass->fields[k]);
    sources[k] = &fields[k];
  }
  for (int k = 0; k < stencil->output_count; k++) {
    outputs[k] = gp_array_data(pass->outputs[k]);
    targets[k] = &outputs[k];
  }
  const gp_stencil_stage *stage = stencil->stages;
  static const gp_stencil_rows one_row = {.count = 1, .planes = 1, .plane = 1, .has_ends = true};
  gp_stencil_rows job = one_row;
  job.sources = sources;
  job.targets = targets;
  job.end = job.extent = extent;
  job.is_in_place = pass->is_in_place;
  job.weights[0] = stage->tape != NULL ? pass->tapes->constants : gp_buffer_data(stage->op_buffer);
  job.weights[1] = gp_buffer_data(stage->scalar_buffer);
  job.ahead = (const char *)&job;
  sweep->stages->generated(&job);
  for (int k = 0; k < stencil->output_count; k++) {
    if (!stencil->is_stored[k] && outputs[k] != fields[stencil->copies[k]]) {
      memcpy(outputs[k], fields[stencil->copies[k]], (size_t)gp_array_bytes(pass->outputs[k]));
    }
  }
  sweep->inject = gp_pass_series(pass, &pass->run.inject);
  sweep->record = gp_pass_series(pass, &pass->run.record);
  gp_probe_line(sweep, outputs);
  return true;
}
