#include "stencil/pass.h"

#include "runtime/integer.h"
#include "runtime/ordering.h"
#include "stencil/generate.h"
#include "stencil/sweep.h"
#include "tape/generate.h"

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

gp_status gp_pass_begin(gp_context *context, gp_stencil *stencil, const gp_array *fields,
                        gp_pass *pass) {
  *pass = (gp_pass){
      .context = context, .stencil = stencil, .device = gp_array_device(fields), .run.steps = 1};
  GP_TRY(gp_stencil_grid(stencil, fields, &pass->grid));
  memset(pass->trails, -1, sizeof pass->trails);
  for (int field = 0; field < stencil->field_count; field++) {
    pass->fields[field] = &fields[field];
  }
  if (stencil->tape != NULL) {
    const size_t bytes = (size_t)stencil->tape->scalar_count * sizeof(gp_scalar);
    GP_TRY(upload(pass, stencil->scalars, bytes, &stencil->scalar_buffer));
    GP_TRY(gp_tape_on(context, stencil->tape, pass->device, &pass->tape, &pass->tape_buffer));
  }
  const size_t bytes = (size_t)stencil->op_count * sizeof(gp_stencil_op);
  return upload(pass, stencil->ops, bytes, &stencil->op_buffer);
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

// Broadcasts the array over the grid.
static gp_stencil_field describe_array(const gp_pass *pass, const gp_array *array) {
  gp_stencil_field field = {0};
  if (array != NULL) {
    field.data = gp_array_data(array);
    const int missing = pass->grid.axes - array->shape.axes;
    for (int axis = 0; axis < array->shape.axes; axis++) {
      const int place = gp_stencil_place_of(pass->grid.axes, axis + missing);
      field.strides[place] = array->shape.extents[axis] > 1 ? array->strides[axis] : 0;
    }
  }
  return field;
}

void gp_pass_describe(const gp_pass *pass, gp_stencil_step *step) {
  const gp_stencil *stencil = pass->stencil;
  for (int place = GP_Z; place <= GP_X; place++) {
    step->axes[place] = stencil->axes[place];
    step->axes[place].extent = 1;
  }
  for (int axis = 0; axis < pass->grid.axes; axis++) {
    step->axes[gp_stencil_place_of(pass->grid.axes, axis)].extent = pass->grid.extents[axis];
  }
  step->ops = gp_buffer_data(stencil->op_buffer);
  step->tape = pass->tape;
  step->scalars = gp_buffer_data(stencil->scalar_buffer);
  step->op_count = stencil->op_count;
  step->field_count = stencil->field_count;
  step->output_count = stencil->output_count;
  for (int field = 0; field < stencil->field_count; field++) {
    step->fields[field] = describe_array(pass, pass->fields[field]);
  }
  for (int output = 0; output < stencil->output_count; output++) {
    step->outputs[output] = describe_array(pass, pass->outputs[output]);
  }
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
    *next++ = gp_writes(pass->run.record.table.buffer);
  }
  *next++ = gp_reads(pass->stencil->op_buffer);
  *next++ = gp_reads(pass->stencil->scalar_buffer);
  *next++ = gp_reads(pass->tape_buffer);
  *next++ = gp_writes(pass->scratch);
  launch.access_count = (int)(next - accesses);
  return launch;
}

static void describe_sweep(const gp_pass *pass, gp_sweep *sweep) {
  const gp_stencil_cpu_kernels *kernels = GP_BEST(gp_stencil_cpu);
  gp_pass_describe(pass, &sweep->step);
  const gp_stencil *stencil = pass->stencil;
  const bool is_f32 = stencil->dtype == GP_F32;
  sweep->computer.kernels = is_f32 ? kernels->f32 : kernels->f64;
  sweep->computer.star = gp_star_find(stencil->ops, stencil->op_count, is_f32);
  for (int field = 0; field < GP_STENCIL_MAX_FIELDS; field++) {
    sweep->roles[field] = (gp_sweep_role){stencil->has_halo[field], pass->trails[field]};
    sweep->computer.is_unwanted[field] = pass->trails[field] >= 0;
  }
  memcpy(sweep->skipped, pass->skipped, sizeof sweep->skipped);
  sweep->inject = gp_pass_series(pass, &pass->run.inject);
  sweep->record = gp_pass_series(pass, &pass->run.record);
  sweep->scratch = gp_buffer_data(pass->scratch);
}

int gp_pass_max_depth(const gp_pass *pass) {
  return gp_device_is_host(pass->device) ? GP_SWEEP_MAX_DEPTH : 1;
}

int gp_pass_best_depth(const gp_pass *pass) {
  if (!gp_device_is_host(pass->device)) {
    return 1;
  }
  gp_sweep sweep;
  describe_sweep(pass, &sweep);
  return gp_sweep_best_depth(&sweep, pass->device->info.multiprocessors);
}

gp_status gp_pass_reserve(gp_pass *pass, int shallowest, int deepest) {
  if (!gp_device_is_host(pass->device)) {
    return gp_pass_reserve_on_gpu(pass);
  }
  gp_sweep sweep;
  describe_sweep(pass, &sweep);
  int64_t bytes = 0;
  for (int depth = shallowest; depth <= deepest; depth++) {
    gp_sweep_plan(&sweep, depth, pass->device->info.multiprocessors);
    bytes = gp_max(bytes, sweep.tiling.threads * (int64_t)sweep.tiling.thread_bytes);
  }
  // So that passes over similar grids take the same block from the pool. Only used pages count.
  size_t rounded = 1;
  while (rounded < (size_t)bytes) {
    rounded *= 2;
  }
  return gp_buffer_create(pass->context, pass->device, rounded, &pass->scratch);
}

int64_t gp_pass_updates(const gp_pass *pass) {
  int64_t updates = pass->run.steps;
  for (int axis = 0; axis < pass->grid.axes; axis++) {
    updates *= pass->grid.extents[axis];
  }
  return updates;
}

// A star's kernel is specialised already.
static void use_generated_code(const gp_pass *pass, gp_sweep *sweep) {
  gp_tape *tape = pass->stencil->tape;
  const int64_t updates = gp_pass_updates(pass);
  sweep->computer.generated = NULL;
  if (tape != NULL) {
    sweep->step.tape.generated = gp_generate_block(pass->context, pass->device, &tape->on_host,
                                                   &tape->program, updates, NULL);
  } else if (sweep->computer.star.reach == 0) {
    sweep->computer.generated =
        gp_stencil_generate_sums(pass->context, pass->device, pass->stencil, updates);
  }
}

gp_status gp_pass_run(const gp_pass *pass) {
  if (!gp_device_is_host(pass->device)) {
    return gp_pass_run_on_gpu(pass);
  }
  gp_sweep sweep;
  describe_sweep(pass, &sweep);
  use_generated_code(pass, &sweep);
  gp_sweep_plan(&sweep, (int)pass->run.steps, pass->device->info.multiprocessors);
  gp_access accesses[GP_PASS_MAX_ACCESSES];
  gp_launch launch = gp_pass_launch(pass, accesses);
  launch.kernel = &gp_sweep_kernel;
  launch.args = &sweep;
  launch.args_size = sizeof sweep;
  return gp_run(pass->context, pass->device, &launch);
}
