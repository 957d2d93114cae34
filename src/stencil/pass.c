// What the passes of all devices share.
#include "stencil/pass.h"

#include "array/view.h"
#include "runtime/ordering.h"

#include <string.h>

// Makes `buffer` a copy of the data on the pass's device, unless it is one.
static gp_status upload(const gp_pass *pass, const void *data, size_t bytes, gp_buffer **buffer) {
  if (*buffer != NULL && (*buffer)->device == pass->device) {
    return GP_OK;
  }
  gp_buffer_release(*buffer);
  *buffer = NULL;
  return gp_buffer_create_from(pass->context, pass->device, data, bytes, buffer);
}

static gp_status upload_stage(gp_pass *pass, int number) {
  gp_stencil_stage *stage = &pass->stencil->stages[number];
  pass->tapes[number] = (gp_program){0};
  pass->tape_buffers[number] = NULL;
  if (stage->tape != NULL) {
    const size_t bytes = (size_t)stage->tape->scalar_count * sizeof(gp_scalar);
    GP_TRY(upload(pass, stage->scalars, bytes, &stage->scalar_buffer));
    GP_TRY(gp_tape_on(pass->context, stage->tape, pass->device, &pass->tapes[number],
                      &pass->tape_buffers[number]));
  }
  return upload(pass, stage->ops, (size_t)stage->op_count * sizeof(gp_stencil_op),
                &stage->op_buffer);
}

// Only what this stencil uses, since a step of a small grid would feel the rest.
static void clear(gp_pass *pass, const gp_stencil *stencil) {
  for (int k = 0; k < stencil->field_count || k < stencil->output_count; k++) {
    pass->outputs[k] = NULL;
    pass->trails[k] = -1;
    pass->run.step_strides[k] = 0;
  }
  memset(pass->skipped, 0, sizeof pass->skipped);
  pass->run.first_step = 0;
  pass->run.inject.points = pass->run.record.points = NULL;
  pass->run.inject.table.buffer = pass->run.record.table.buffer = NULL;
  pass->is_in_place = pass->may_have_moved = pass->has_fixed_cells_already = false;
  pass->scratch = NULL;
}

gp_status gp_pass_begin(gp_context *context, gp_stencil *stencil, const gp_array *fields,
                        gp_pass *pass) {
  clear(pass, stencil);
  pass->context = context;
  pass->stencil = stencil;
  pass->device = gp_array_device(fields);
  pass->run.steps = 1;
  GP_TRY(gp_stencil_grid(stencil, fields, &pass->grid));
  for (int field = 0; field < stencil->field_count; field++) {
    pass->fields[field] = &fields[field];
  }
  for (int i = 0; i < stencil->stage_count; i++) {
    GP_TRY(upload_stage(pass, i));
  }
  const size_t bytes = (size_t)stencil->field_count * sizeof(gp_stencil_ends);
  return gp_device_is_host(pass->device) ? upload(pass, stencil->ends, bytes, &stencil->ends_buffer)
                                         : GP_OK;
}

gp_status gp_pass_check_output(const gp_pass *pass, const gp_array *output, const char *what) {
  if (!gp_shape_equal(&output->shape, &pass->grid)) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s has shape %s, but the stencil's result has shape %s",
                   what, gp_shape_describe(&output->shape).text,
                   gp_shape_describe(&pass->grid).text);
  }
  if (gp_array_device(output) != pass->device || output->dtype != pass->stencil->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s is %s on %s, but the stencil's result is %s on %s", what,
                   gp_dtype_name(output->dtype), gp_array_device(output)->label,
                   gp_dtype_name(pass->stencil->dtype), pass->device->label);
  }
  return GP_OK;
}

// In place, since a processor is slow to copy what it has just written in pieces.
static inline void describe_array(const gp_pass *pass, const gp_array *array,
                                  gp_stencil_field *field) {
  *field = (gp_stencil_field){0};
  if (array != NULL) {
    field->data = gp_array_data(array);
    const int missing = pass->grid.axes - array->shape.axes;
    for (int axis = 0; axis < array->shape.axes; axis++) {
      const int place = gp_stencil_place_of(pass->grid.axes, axis + missing);
      field->strides[place] = array->shape.extents[axis] > 1 ? array->strides[axis] : 0;
    }
  }
}

gp_stencil_field gp_pass_describe_array(const gp_pass *pass, const gp_array *array) {
  gp_stencil_field field;
  describe_array(pass, array, &field);
  return field;
}

void gp_pass_describe_axes(const gp_pass *pass, gp_stencil_axis axes[3]) {
  for (int place = GP_Z; place <= GP_X; place++) {
    axes[place] = pass->stencil->axes[place];
    axes[place].extent = 1;
  }
  for (int axis = 0; axis < pass->grid.axes; axis++) {
    axes[gp_stencil_place_of(pass->grid.axes, axis)].extent = pass->grid.extents[axis];
  }
}

void gp_pass_describe_arrays(const gp_pass *pass, gp_stencil_field *fields,
                             gp_stencil_field *outputs) {
  const gp_stencil *stencil = pass->stencil;
  const int64_t step_bytes = pass->run.first_step * (int64_t)gp_dtype_size(stencil->dtype);
  for (int field = 0; field < stencil->field_count; field++) {
    describe_array(pass, pass->fields[field], &fields[field]);
    fields[field].data = (char *)fields[field].data + step_bytes * pass->run.step_strides[field];
  }
  for (int output = 0; output < stencil->output_count; output++) {
    describe_array(pass, pass->outputs[output], &outputs[output]);
  }
}

gp_array gp_pass_history(const gp_pass *pass) {
  return gp_view_select(&pass->run.record.table, 0, pass->run.first_step);
}

gp_stencil_series gp_pass_series(const gp_pass *pass, const gp_stencil_probe *probe) {
  if (probe->points == NULL) {
    return (gp_stencil_series){0};
  }
  const gp_array *table = &probe->table;
  const int64_t skipped = pass->run.first_step * table->strides[0];
  return (gp_stencil_series){gp_buffer_data(probe->points->sorted),
                             probe->points->count,
                             probe->output,
                             (char *)gp_array_data(table) +
                                 skipped * (int64_t)gp_dtype_size(table->dtype),
                             table->strides[0],
                             table->strides[1]};
}

gp_launch gp_pass_launch(const gp_pass *pass, gp_access accesses[GP_PASS_MAX_ACCESSES]) {
  gp_launch launch = {.accesses = accesses};
  gp_access *next = accesses;
  for (int field = 0; field < pass->stencil->field_count; field++) {
    *next++ = gp_reads(pass->fields[field]->buffer);
    launch.bytes_moved += gp_array_bytes(pass->fields[field]);
  }
  for (int output = 0; output < pass->stencil->output_count; output++) {
    if (pass->outputs[output] != NULL) {
      *next++ = gp_writes(pass->outputs[output]->buffer);
      launch.bytes_moved += gp_array_bytes(pass->outputs[output]);
    }
  }
  if (pass->run.inject.points != NULL) {
    *next++ = gp_reads(pass->run.inject.points->sorted);
    *next++ = gp_reads(pass->run.inject.table.buffer);
  }
  if (pass->run.record.points != NULL) {
    *next++ = gp_reads(pass->run.record.points->sorted);
  }
  if (pass->run.record.table.buffer != NULL) {
    *next++ = gp_writes(pass->run.record.table.buffer);
  }
  for (int i = 0; i < pass->stencil->stage_count; i++) {
    *next++ = gp_reads(pass->stencil->stages[i].op_buffer);
    *next++ = gp_reads(pass->stencil->stages[i].scalar_buffer);
    *next++ = gp_reads(pass->tape_buffers[i]);
  }
  *next++ = gp_reads(pass->stencil->ends_buffer);
  *next++ = gp_writes(pass->scratch);
  launch.access_count = (int)(next - accesses);
  return launch;
}

int64_t gp_pass_updates(const gp_pass *pass) {
  int64_t updates = pass->run.steps;
  for (int axis = 0; axis < pass->grid.axes; axis++) {
    updates *= pass->grid.extents[axis];
  }
  return updates;
}

int gp_pass_max_depth(const gp_pass *pass) {
  return gp_device_is_host(pass->device) ? GP_SWEEP_MAX_DEPTH : 1;
}

int gp_pass_best_depth(const gp_pass *pass) {
  return gp_device_is_host(pass->device) ? gp_pass_best_depth_on_host(pass) : 1;
}

gp_status gp_pass_reserve(gp_pass *pass, int depth) {
  return gp_device_is_host(pass->device) ? gp_pass_reserve_on_host(pass, depth)
                                         : gp_pass_reserve_on_gpu(pass);
}

gp_status gp_pass_run(gp_pass *pass) {
  return gp_device_is_host(pass->device) ? gp_pass_run_on_host(pass) : gp_pass_run_on_gpu(pass);
}
