#include "tape/map/map.h"

#include "array/copy.h"
#include "array/view.h"
#include "runtime/ordering.h"
#include "tape/generate/generate.h"
#include "tape/grid/deposit.h"
#include "tape/map/map_launch.h"
#include "tape/run/block.h"

#include <assert.h>
#include <stdalign.h>
#include <string.h>

// From this much traffic the outputs won't stay in the cache, and reading their old lines is waste.
enum { STREAMING_BYTES = 48 << 20 };

// One call's work.
typedef struct job {
  gp_context *context;
  const gp_call *call;
  gp_device *device;
  const gp_shape *shape;
  int result_count; // The outputs that aren't deposited.
  gp_map_extras extras;
} job;

gp_status gp_check_same_device(const gp_device *device, const gp_array *array) {
  if (device != gp_array_device(array)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "the arrays are on different devices, %s and %s; x:to(device) moves one",
                   device->label, gp_array_device(array)->label);
  }
  return GP_OK;
}

gp_status gp_broadcast_all(const gp_array *const *arrays, int count, gp_device **device,
                           gp_shape *shape) {
  *device = gp_array_device(arrays[0]);
  *shape = arrays[0]->shape;
  for (int k = 1; k < count; k++) {
    GP_TRY(gp_check_same_device(*device, arrays[k]));
    if (!gp_shape_equal(shape, &arrays[k]->shape)) {
      GP_TRY(gp_shape_broadcast(shape, &arrays[k]->shape, shape));
    }
  }
  return GP_OK;
}

static bool is_read(const gp_call *call, const gp_array *output) {
  for (int k = 0; k < gp_tape_array_inputs(call->tape); k++) {
    if (gp_arrays_overlap(call->inputs[k], output)) {
      return true;
    }
  }
  return false;
}

static gp_status launch_map(gp_context *context, gp_map_launch *launch, const gp_call *call,
                            const gp_array *const *outputs) {
  const gp_program *program = &call->tape->program;
  bool streams = launch->bytes_moved >= STREAMING_BYTES && launch->args.deposit_parts == 0;
  for (int k = 0; streams && k < program->output_count; k++) {
    streams = !is_read(call, outputs[k]);
  }
  for (int k = 0; streams && k < program->output_count; k++) {
    launch->args.arrays[program->input_count + k].is_streamed = true;
  }
  const int64_t count = launch->args.count;
  if (gp_device_is_host(launch->device)) {
    return gp_map_launch_run(context, launch, call, GP_BEST(gp_map_cpu), count);
  }
  if (gp_is_one_instruction(program, launch->args.arrays)) {
    const bool is_single = outputs[0]->dtype == GP_F32;
    return gp_map_launch_run(context, launch, call,
                             is_single ? &gp_map_instruction_f32 : &gp_map_instruction_f64,
                             count / GP_MAP_BATCH);
  }
  return gp_map_launch_run(context, launch, call, &gp_map_elements, count);
}

static bool is_laid_out_like(const gp_array *array, const gp_array *output) {
  return array->is_contiguous && gp_shape_equal(&array->shape, &output->shape) &&
         gp_array_device(array) == gp_array_device(output) &&
         (!gp_buffers_may_alias(array->buffer, output->buffer) ||
          (gp_array_data(array) == gp_array_data(output) && array->dtype == output->dtype));
}

// The distance between an array's elements if that is always the same and forwards, or else 0.
static int64_t even_step(const gp_array *array) {
  if (array->is_contiguous) {
    return 1;
  }
  const int64_t step = array->strides[array->shape.axes - 1];
  for (int axis = array->shape.axes - 1; axis > 0; axis--) {
    if (array->strides[axis - 1] != array->strides[axis] * array->shape.extents[axis]) {
      return 0;
    }
  }
  return step > 0 ? step : 0;
}

static bool is_apart(const gp_array *input, const gp_array *const *outputs, int count) {
  for (int k = 0; k < count; k++) {
    if (gp_buffers_may_alias(input->buffer, outputs[k]->buffer)) {
      return count == 1 && outputs[0]->is_contiguous && is_laid_out_like(input, outputs[0]);
    }
  }
  return true;
}

// The usual case, which needs no views: arrays of one shape, each with evenly spaced elements.
static bool add_if_even(gp_map_launch *launch, const gp_call *call,
                        const gp_array *const *outputs) {
  const int input_count = call->tape->program.input_count;
  const int output_count = call->tape->program.output_count;
  if (call->tape->ends.noise_count > 0 || outputs[0]->size == 0 ||
      (call->uses != NULL && output_count > 1)) {
    return false;
  }
  gp_map_args *args = &launch->args;
  const gp_array *before = NULL;
  int64_t bytes = 0;
  for (int k = 0; k < input_count + output_count; k++) {
    const bool is_input = k < input_count;
    const gp_array *array = is_input ? call->inputs[k] : outputs[k - input_count];
    const int64_t step = even_step(array);
    if (step == 0 || !gp_shape_equal(&array->shape, &outputs[0]->shape) ||
        gp_array_device(array) != launch->device ||
        (is_input && !is_apart(array, outputs, output_count))) {
      return false;
    }
    gp_map_array *listed = &args->arrays[k];
    listed->data = gp_array_data(array);
    listed->strides[0] = step;
    listed->is_flat = step == 1;
    listed->is_streamed = listed->is_held = listed->has_twin = false;
    if (step == 2 && k > 0 && k != input_count) {
      listed[-1].has_twin = gp_are_twins(before, array);
    }
    launch->accesses[launch->access_count + k] =
        is_input ? gp_reads(array->buffer) : gp_writes(array->buffer);
    bytes += gp_array_bytes(array);
    before = array;
  }
  args->axes = 1;
  args->count = args->extents[0] = outputs[0]->size;
  launch->array_count = input_count + output_count;
  launch->access_count += launch->array_count;
  launch->bytes_moved += bytes;
  return true;
}

static bool is_read_after_writing(const gp_tape *tape, int input, int output) {
  if (!(tape->ends.early_outputs >> output & 1)) {
    return false;
  }
  const gp_instruction *step = tape->program.instructions + tape->program.length - 1;
  for (; step->result != GP_OPERAND(GP_OPERAND_OUTPUT, output); step--) {
    for (int k = 0; k < 3; k++) {
      if (step->operands[k] == GP_OPERAND(GP_OPERAND_INPUT, input)) {
        return true;
      }
    }
  }
  return false;
}

// An input may be the very elements of an output. If that would be written too soon, it is noted in
// `held`.
static bool needs_copy(const gp_tape *tape, int input, const gp_array *view,
                       const gp_array *const *outputs, int count, uint32_t *held) {
  for (int k = 0; k < count; k++) {
    if (gp_arrays_coincide(view, outputs[k])) {
      *held |= (uint32_t)is_read_after_writing(tape, input, k) << k;
      return false; // The outputs are apart, so it meets no other.
    }
  }
  for (int k = 0; k < count; k++) {
    if (gp_arrays_overlap(view, outputs[k])) {
      return true;
    }
  }
  return false;
}

// `copies` gets the inputs that had to be copied.
static gp_status map_views(const job *work, gp_map_launch *launch, const gp_array *const *outputs,
                           gp_array *copies) {
  const gp_call *call = work->call;
  const int input_count = call->tape->program.input_count;
  const int output_count = call->tape->program.output_count;
  gp_array places[GP_MAX_MAP_ARRAYS + 1]; // The first is only there to decide the order of axes.
  gp_array *views = places + 1;
  uint32_t held = 0;
  for (int k = 0; k < gp_tape_array_inputs(call->tape); k++) {
    GP_TRY(gp_check_same_device(work->device, call->inputs[k]));
    GP_TRY(gp_view_broadcast(call->inputs[k], work->shape, &views[k]));
    if (needs_copy(call->tape, k, &views[k], outputs, work->result_count, &held)) {
      GP_TRY(gp_array_copy_to(work->context, call->inputs[k], work->device, &copies[k]));
      GP_TRY(gp_view_broadcast(&copies[k], work->shape, &views[k]));
    }
  }
  if (outputs[0]->size == 0) {
    return GP_OK;
  }
  gp_map_noise_views(call, outputs[0], views);
  places[0] = *outputs[0];
  for (int k = 0; k < output_count; k++) {
    views[input_count + k] = *outputs[k];
  }
  gp_views_sort_axes(places, input_count + output_count + 1);
  gp_map_launch_add_views(launch, views, input_count + output_count, input_count);
  for (int k = 0; k < output_count; k++) {
    launch->args.arrays[input_count + k].is_held = held >> k & 1;
  }
  return launch_map(work->context, launch, call, outputs);
}

static void release_all(gp_array *arrays, int count) {
  for (int k = 0; k < count; k++) {
    gp_array_release(&arrays[k]);
  }
}

// The outputs are alike, and apart from each other.
static gp_status map_apart(const job *work, const gp_array *const *outputs) {
  gp_map_launch launch;
  gp_map_launch_begin(&launch, work->device, work->call, &work->extras);
  if (add_if_even(&launch, work->call, outputs)) {
    return launch_map(work->context, &launch, work->call, outputs);
  }
  gp_array copies[GP_MAX_MAP_ARRAYS];
  const int count = gp_tape_array_inputs(work->call->tape);
  for (int k = 0; k < count; k++) {
    copies[k].buffer = NULL;
  }
  const gp_status status = map_views(work, &launch, outputs, copies);
  release_all(copies, count);
  return status;
}

static gp_status add_deposits(const job *work, const gp_array *lists) {
  const gp_call *call = work->call;
  for (int k = 0; k < work->extras.grid_count; k++) {
    const gp_grid_use use = call->uses->each[k];
    if (use.deposits) {
      GP_TRY(
          work->extras.deposit_parts > 0
              ? gp_deposit_partial_grids(work->context, call->grids[k], use, &work->extras.grids[k])
              : gp_deposit_lists(work->context, call->grids[k], use, lists));
      lists += use.axes + 1;
    }
  }
  return GP_OK;
}

// The outputs from `first` on go to `temporaries`. Those for partial grids have only a shape.
static gp_status map_through(const job *work, const gp_array *const *outputs, int first,
                             gp_array *temporaries) {
  const gp_program *program = &work->call->tape->program;
  assert(program->output_count > 0);
  const gp_array *places[GP_MAX_MAP_ARRAYS] = {temporaries};
  for (int k = 0; k < program->output_count; k++) {
    places[k] = k < first ? outputs[k] : &temporaries[k];
    if (k >= work->result_count && work->extras.deposit_parts > 0) {
      temporaries[k].shape = *work->shape;
      GP_TRY(gp_array_lay_out(&temporaries[k]));
    } else if (k >= first) {
      const gp_dtype dtype = k < work->result_count ? outputs[k]->dtype : GP_F64;
      GP_TRY(gp_array_create(work->context, work->device, dtype, *work->shape, &temporaries[k]));
    }
  }
  GP_TRY(map_apart(work, places));
  for (int k = first; k < work->result_count; k++) {
    const gp_status status = gp_array_take(work->context, outputs[k], &temporaries[k]);
    // An input may have changed by now, so it must not be tried again.
    GP_TRY(k > 0 && status == GP_ERROR_MEMORY ? GP_ERROR_DEVICE : status);
  }
  return add_deposits(work, temporaries + work->result_count);
}

static gp_status run_job(const job *work, const gp_array *const *outputs, bool needs_temporaries) {
  const int count = work->call->tape->program.output_count;
  if (!needs_temporaries && work->result_count == count) {
    return map_apart(work, outputs);
  }
  gp_array temporaries[GP_MAX_MAP_ARRAYS] = {0};
  const gp_status status =
      map_through(work, outputs, needs_temporaries ? 0 : work->result_count, temporaries);
  release_all(temporaries, count);
  return status;
}

// `model` has the device and the shape of the work.
static gp_status map(gp_context *context, const gp_call *call, const gp_array *model,
                     const gp_array *const *outputs, bool needs_temporaries) {
  job work; // Large, and so not zeroed.
  work.context = context;
  work.call = call;
  work.device = gp_array_device(model);
  work.shape = &model->shape;
  work.result_count = call->tape->program.output_count -
                      (call->uses != NULL ? gp_deposited_outputs(call->uses) : 0);
  for (int k = 1; k < work.result_count; k++) {
    GP_TRY(gp_check_same_device(work.device, outputs[k]));
    if (!gp_shape_equal(work.shape, &outputs[k]->shape)) {
      return gp_fail(GP_ERROR_ARGUMENT, "the outputs must have one shape, got %s and %s",
                     gp_shape_describe(work.shape).text,
                     gp_shape_describe(&outputs[k]->shape).text);
    }
    for (int earlier = 0; earlier < k; earlier++) {
      needs_temporaries |= gp_arrays_overlap(outputs[earlier], outputs[k]);
    }
  }
  gp_status status = gp_map_extras_acquire(context, call, work.device, model->size, outputs,
                                           work.result_count, &work.extras);
  if (status == GP_OK) {
    status = run_job(&work, outputs, needs_temporaries);
  }
  return gp_map_extras_release(context, &work.extras, status);
}

// Generated code has nothing to fuse in such a program. A comparison ends by narrowing.
static bool is_one_step(const gp_program *program) {
  return program->length == 1 ||
         (program->length == 2 && program->instructions[1].op == GP_OP_CONVERT);
}

// A formula on small flat arrays takes less time than a launch does. False if this isn't such.
static bool operate_at_once(gp_context *context, const gp_call *call, const gp_array *output) {
  enum { MOST_STEPS = 8192, MOST_SCALARS = 16, ROOM = 40 << 10, SHORT_BLOCK = 64 };
  gp_tape *tape = call->tape;
  const int count = tape->program.input_count;
  const int64_t size = output->size;
  gp_device *device = gp_array_device(output);
  if (size > MOST_STEPS / 2 || size * tape->program.length > MOST_STEPS ||
      tape->scalar_count > MOST_SCALARS || tape->program.output_count != 1 || tape->may_fault ||
      call->uses != NULL || tape->ends.noise_count > 0 || !output->is_contiguous ||
      !gp_device_is_host(device)) {
    return false;
  }
  const void *inputs[GP_MAX_MAP_ARRAYS];
  gp_access accesses[GP_MAX_MAP_ARRAYS];
  for (int k = 0; k < count; k++) {
    if (!is_laid_out_like(call->inputs[k], output)) {
      return false;
    }
    inputs[k] = gp_array_data(call->inputs[k]);
    accesses[k] = gp_reads(call->inputs[k]->buffer);
  }
  accesses[count] = gp_writes(output->buffer);
  gp_scalar scalars[MOST_SCALARS];
  alignas(64) char room[ROOM];
  const bool is_one = is_one_step(&tape->program);
  gp_block_runner runner = {.program = tape->program, .scalars = scalars, .memory = room};
  runner.block_size = size <= SHORT_BLOCK ? SHORT_BLOCK : is_one ? GP_MAX_BLOCK : 0;
  if (gp_block_runner_bytes(&runner) > ROOM ||
      gp_tape_scalars(tape, call->arguments, scalars) != GP_OK ||
      !gp_may_run_here(context, device, accesses, count + 1)) {
    return false;
  }
  if (!is_one && gp_may_generate(size)) {
    runner.program.generated =
        gp_generate_block(context, device, &tape->on_host, &tape->program, size, NULL);
  }
  gp_block_run(&runner, inputs, (void *[]){gp_array_data(output)}, size);
  return true;
}

gp_status gp_map(gp_context *context, const gp_call *call, const gp_array *const *outputs) {
  return operate_at_once(context, call, outputs[0])
             ? GP_OK
             : map(context, call, outputs[0], outputs, false);
}

gp_status gp_map_deposits(gp_context *context, const gp_call *call, const gp_shape *shape) {
  gp_array model = {.buffer = call->grids[0]->buffer, .shape = *shape};
  GP_TRY(gp_array_lay_out(&model));
  return map(context, call, &model, (const gp_array *[]){&model}, false);
}

gp_status gp_map_or_keep(gp_context *context, const gp_call *call, const gp_array *const *outputs) {
  return call->tape->may_fault ? map(context, call, outputs[0], outputs, true)
                               : gp_map(context, call, outputs);
}
