// Many steps in place, with one spare array for each output.
#include "array/copy.h"
#include "array/view.h"
#include "base/integer.h"
#include "stencil/boundary.h"
#include "stencil/pass.h"

#include <inttypes.h>

static bool suits_grid(const gp_pass *pass, const gp_stencil_probe *probe) {
  const gp_stencil_points *points = probe->points;
  if (points == NULL) {
    const gp_array row = gp_view_select(&probe->table, 0, 0);
    return gp_shape_equal(&row.shape, &pass->grid);
  }
  return gp_shape_equal(&points->grid, &pass->grid) && points->sorted->device == pass->device &&
         probe->table.shape.axes == 2 && probe->table.shape.extents[1] == points->count;
}

static gp_status check_probe(const gp_pass *pass, const gp_stencil_probe *probe,
                             const gp_array *fields, const char *what) {
  const gp_array *table = &probe->table;
  const int64_t steps = pass->run.first_step + pass->run.steps;
  if (probe->output < 0 || probe->output >= pass->stencil->output_count || table->shape.axes < 2 ||
      table->shape.extents[0] < steps || !suits_grid(pass, probe)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the points of %s belong to another field", what);
  }
  if (gp_array_device(table) != pass->device || table->dtype != pass->stencil->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s is %s on %s, but the fields are %s on %s", what,
                   gp_dtype_name(table->dtype), gp_array_device(table)->label,
                   gp_dtype_name(pass->stencil->dtype), pass->device->label);
  }
  const bool is_written = probe == &pass->run.record;
  for (int i = 0; i < (is_written ? pass->stencil->field_count : pass->stencil->output_count);
       i++) {
    if (gp_arrays_overlap(table, &fields[i])) {
      return gp_fail(GP_ERROR_ARGUMENT, "%s shares memory with one of the fields", what);
    }
  }
  return GP_OK;
}

gp_status gp_pass_check_probes(const gp_pass *pass, const gp_array *fields) {
  const gp_stencil_probe *inject = &pass->run.inject;
  const gp_stencil_probe *record = &pass->run.record;
  if (inject->points != NULL) {
    GP_TRY(check_probe(pass, inject, fields, "inject.values"));
  }
  const bool records = record->table.buffer != NULL;
  if (records) {
    GP_TRY(check_probe(pass, record, fields, "record.out"));
  }
  if (inject->points && records && gp_arrays_overlap(&inject->table, &record->table)) {
    return gp_fail(GP_ERROR_ARGUMENT, "record.out shares memory with inject.values");
  }
  return GP_OK;
}

gp_status gp_pass_check_state(const gp_pass *pass, const gp_array *fields) {
  const gp_stencil *stencil = pass->stencil;
  if (stencil->output_count > stencil->field_count) {
    return gp_fail(GP_ERROR_ARGUMENT, "iterate needs an array for each of the %d results",
                   stencil->output_count);
  }
  for (int k = 0; k < stencil->output_count; k++) {
    GP_TRY(gp_pass_check_output(pass, &fields[k], "an array that iterate updates"));
    for (int other = k + 1; other < stencil->field_count; other++) {
      if (gp_arrays_overlap(&fields[k], &fields[other])) {
        return gp_fail(GP_ERROR_ARGUMENT,
                       "iterate updates argument %d in place, but it may share memory with another "
                       "argument; pass a clone of one of them",
                       k + 1);
      }
    }
  }
  return GP_OK;
}

static bool is_probed(const gp_stencil_probe *probe, int output) {
  return probe->table.buffer != NULL && probe->output == output;
}

// A leapfrog scheme returns its last values as a second result. Those need no copy: the old array
// just changes its part. That fails in fixed bands, so the trailing field must have no halo there.
void gp_pass_find_trailing_outputs(gp_pass *pass) {
  const gp_stencil *stencil = pass->stencil;
  bool is_followed[GP_STENCIL_MAX_FIELDS] = {false};
  for (int k = 0; k < stencil->output_count; k++) {
    const int leader = stencil->copies[k];
    if (leader >= 0 && leader < stencil->output_count && stencil->copies[leader] < 0 &&
        !is_followed[leader] && !stencil->has_halo[k] && !is_probed(&pass->run.inject, k) &&
        !is_probed(&pass->run.record, k)) {
      pass->trails[k] = leader;
      is_followed[leader] = true;
    }
  }
}

// Goes to the spares and back, so it takes an even number of passes. They differ by a step at most.
static gp_status iterate_on_host(gp_pass *pass, const gp_array *fields, const gp_array *spares) {
  const int64_t steps = pass->run.steps;
  const int64_t passes =
      gp_min(gp_round_up(gp_groups(steps, gp_pass_best_depth(pass)), 2), steps - steps % 2);
  for (int k = 0; k < pass->stencil->output_count; k++) {
    pass->outputs[k] = &fields[k]; // They may need more room than the spares.
  }
  GP_TRY(gp_pass_reserve(pass, (int)gp_groups(steps, passes)));
  pass->may_have_moved = true;
  for (int64_t i = 0; i < passes; i++) {
    for (int k = 0; k < pass->stencil->output_count; k++) {
      pass->fields[k] = i % 2 == 0 ? &fields[k] : &spares[k];
      pass->outputs[k] = i % 2 == 0 ? &spares[k] : &fields[k];
    }
    pass->has_fixed_cells_already = i > 0 && pass->run.inject.points == NULL;
    pass->run.steps = steps / passes + (i < steps % passes);
    GP_TRY(gp_pass_run(pass));
    pass->run.first_step += pass->run.steps;
  }
  return GP_OK;
}

// The cells that no fixed boundary holds.
static gp_array interior_of(const gp_pass *pass, const gp_array *array) {
  gp_array view = *array;
  for (int axis = 0; axis < pass->grid.axes; axis++) {
    const gp_stencil_axis *along = &pass->stencil->axes[gp_stencil_place_of(pass->grid.axes, axis)];
    const int low = gp_stencil_band(along, GP_LOW);
    const int64_t count = pass->grid.extents[axis] - low - gp_stencil_band(along, GP_HIGH);
    view = gp_view_slice(&view, axis, count > 0 ? low : 0, gp_max(count, 0), 1);
  }
  return view;
}

// Trailing fields first, since one may sit in its leader's own array.
static gp_status copy_home(const gp_pass *pass, const gp_array *fields) {
  for (int k = 0; k < pass->stencil->output_count; k++) {
    if (pass->trails[k] >= 0) {
      const gp_array to = interior_of(pass, &fields[k]);
      const gp_array from = interior_of(pass, pass->fields[k]);
      GP_TRY(gp_array_copy(pass->context, &to, &from));
    }
  }
  for (int k = 0; k < pass->stencil->output_count; k++) {
    if (pass->trails[k] < 0 && pass->fields[k] != &fields[k]) {
      GP_TRY(gp_array_copy(pass->context, &fields[k], pass->fields[k]));
    }
  }
  return GP_OK;
}

static void swap(const gp_array **a, const gp_array **b) {
  const gp_array *first = *a;
  *a = *b;
  *b = first;
}

// A pass for each step. A field with a trailing one rotates through its own array and both spares.
static gp_status iterate_by_steps(gp_pass *pass, const gp_array *fields, const gp_array *spares) {
  const int count = pass->stencil->output_count;
  const int64_t steps = pass->run.steps;
  for (int k = 0; k < count; k++) {
    pass->outputs[k] = pass->trails[k] < 0 ? &spares[k] : NULL;
  }
  pass->run.steps = 1;
  GP_TRY(gp_pass_reserve(pass, 1));
  for (int64_t step = 0; step < steps; step++, pass->run.first_step++) {
    GP_TRY(gp_pass_run(pass));
    for (int k = 0; k < count; k++) {
      if (pass->trails[k] < 0) {
        swap(&pass->fields[k], &pass->outputs[k]);
      }
    }
    for (int k = 0; k < count; k++) {
      if (pass->trails[k] >= 0) {
        pass->fields[k] = step == 0 ? &spares[k] : pass->fields[k];
        swap(&pass->fields[k], &pass->outputs[pass->trails[k]]);
      }
    }
  }
  return copy_home(pass, fields);
}

static gp_status iterate_with(gp_pass *pass, const gp_array *fields, gp_array *spares) {
  for (int k = 0; k < pass->stencil->output_count; k++) {
    GP_TRY(gp_array_create(pass->context, pass->device, fields->dtype, pass->grid, &spares[k]));
  }
  gp_pass_find_trailing_outputs(pass);
  return (gp_device_is_host(pass->device) ? iterate_on_host : iterate_by_steps)(pass, fields,
                                                                                spares);
}

gp_status gp_stencil_iterate(gp_context *context, gp_stencil *stencil, const gp_array *fields,
                             const gp_stencil_run *run) {
  gp_pass pass;
  GP_TRY(gp_pass_begin(context, stencil, fields, &pass));
  pass.run = *run;
  if (!run->is_checked) {
    GP_TRY(gp_pass_check_state(&pass, fields));
    GP_TRY(gp_pass_check_probes(&pass, fields));
  }
  if (run->steps == 0 || fields->size == 0) {
    return GP_OK;
  }
  if (run->steps == 1) {
    return gp_pass_apply(&pass, fields);
  }
  gp_array spares[GP_STENCIL_MAX_FIELDS] = {0};
  const gp_status status = iterate_with(&pass, fields, spares);
  for (int k = 0; k < stencil->output_count; k++) {
    gp_array_release(&spares[k]);
  }
  gp_buffer_release(pass.scratch);
  return pass.run.first_step > run->first_step ? gp_pass_fail_part_way(status) : status;
}
