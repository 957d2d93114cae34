#include "tape/map/map_launch.h"

#include "array/view.h"
#include "base/alloc.h"
#include "base/integer.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"
#include "tape/generate/generate.h"
#include "tape/generate/generated.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(gp_map_args) <= 4096, "a GPU takes 4 KB of arguments");

enum { WAVES = 4 }; // Times that the grid fills the card.

// The buffers that only some launches need.
typedef struct lent_buffers {
  gp_buffer *scalars, *spills, *fault;
} lent_buffers;

static void *add_access(gp_map_launch *launch, gp_access access) {
  if (access.memory == NULL) {
    return NULL;
  }
  launch->accesses[launch->access_count++] = access;
  return access.memory->data;
}

static void add_grids(gp_map_launch *launch, const gp_call *call, const gp_map_extras *extras) {
  gp_map_args *args = &launch->args;
  args->grid_count = extras->grid_count;
  args->deposit_parts = extras->deposit_parts;
  args->stored_outputs = call->tape->program.output_count -
                         (extras->deposit_parts > 0 ? gp_deposited_outputs(call->uses) : 0);
  for (int k = 0; k < extras->grid_count; k++) {
    const gp_array *staged = &extras->grids[k];
    const bool deposits = call->uses->each[k].deposits;
    args->grids[k] = gp_node_grid_of(deposits ? call->grids[k] : staged, call->uses->each[k]);
    if (deposits) {
      args->grids[k].data = add_access(launch, gp_writes(staged->buffer));
      args->grids[k].copies = (unsigned char)staged->shape.extents[1];
    } else {
      add_access(launch, gp_reads(staged->buffer));
    }
  }
}

void gp_map_launch_begin(gp_map_launch *launch, gp_device *device, const gp_call *call,
                         const gp_map_extras *extras) {
  launch->device = device;
  launch->array_count = launch->access_count = 0;
  launch->bytes_moved = 0;
  if (!gp_device_is_host(device)) {
    memset(&launch->args, 0, sizeof launch->args);
  }
  gp_map_noise *noise = &launch->args.noise;
  noise->first_input = gp_tape_array_inputs(call->tape);
  if (call->tape->ends.noise_count > 0) {
    noise->seed = call->noise->source.seed;
    noise->stream = call->noise->source.stream;
    noise->replays = add_access(launch, gp_reads(extras->replays.buffer));
    noise->normals = call->tape->ends.normal_noises;
  }
  add_grids(launch, call, extras);
}

bool gp_are_twins(const gp_array *a, const gp_array *b) {
  return a->buffer == b->buffer && a->dtype == b->dtype && gp_dtype_is_float(a->dtype) &&
         b->offset == a->offset + 1 && a->strides[a->shape.axes - 1] == 2 &&
         memcmp(a->strides, b->strides, (size_t)a->shape.axes * sizeof *a->strides) == 0;
}

static bool is_flat(const gp_array *view) {
  int64_t expected = 1;
  for (int axis = view->shape.axes - 1; axis >= 0; axis--) {
    if (view->shape.extents[axis] > 1 && view->strides[axis] != expected) {
      return false;
    }
    expected *= view->shape.extents[axis];
  }
  return true;
}

void gp_map_launch_add_views(gp_map_launch *launch, gp_array *views, int count, int input_count) {
  gp_map_args *args = &launch->args;
  gp_views_merge_axes(views, count);
  args->count = views->size;
  args->axes = views->shape.axes;
  memcpy(args->extents, views->shape.extents, sizeof args->extents);
  for (int k = 0; k < count; k++) {
    gp_map_array *array = &args->arrays[k];
    *array = (gp_map_array){0};
    memcpy(array->strides, views[k].strides, sizeof views[k].strides);
    if (views[k].buffer == NULL && k < input_count) {
      args->noise.origin = views[k].offset;
      args->noise.is_flat = is_flat(&views[k]);
    }
    if (views[k].buffer == NULL) {
      continue;
    }
    array->data = gp_array_data(&views[k]);
    array->is_flat = is_flat(&views[k]);
    array->has_twin =
        k + 1 < count && k + 1 != input_count && gp_are_twins(&views[k], &views[k + 1]);
    launch->accesses[launch->access_count++] =
        k < input_count ? gp_reads(views[k].buffer) : gp_writes(views[k].buffer);
    launch->bytes_moved +=
        gp_min(gp_array_bytes(&views[k]), (int64_t)views[k].buffer->memory.bytes);
  }
  launch->array_count = count;
}

gp_launch_shape gp_map_shape(const gp_device *device, int64_t threads) {
  const gp_device_info *info = &device->info;
  const int64_t resident = (int64_t)info->multiprocessors * info->max_threads_per_multiprocessor;
  const int64_t blocks = gp_groups(gp_min(threads, WAVES * resident), GP_MAP_THREADS);
  return gp_shape_of_blocks(gp_max(blocks, 1), GP_MAP_THREADS, GP_MAP_THREADS * sizeof(gp_partial));
}

static gp_status upload_scalars(gp_context *context, gp_device *device, const gp_call *call,
                                gp_buffer **buffer) {
  gp_scalar *scalars;
  GP_TRY(GP_ALLOC(scalars, call->tape->scalar_count));
  gp_status status = gp_tape_scalars(call->tape, call->arguments, scalars);
  if (status == GP_OK) {
    status = gp_buffer_create_from(context, device, scalars,
                                   (size_t)call->tape->scalar_count * sizeof *scalars, buffer);
  }
  free(scalars);
  return status;
}

static gp_status check_fault(gp_context *context, gp_buffer *flag) {
  int fault;
  GP_TRY(gp_buffer_read(context, flag, 0, &fault, sizeof fault));
  if (fault == GP_FAULT_DIVISION) {
    return gp_fail(GP_ERROR_ARGUMENT, "integer division by zero: a divisor of // or %% is 0");
  }
  if (fault == GP_FAULT_CAST) {
    return gp_fail(GP_ERROR_ARGUMENT, "an integer dtype can't hold one of the values: it is NaN, "
                                      "out of range, or a fraction that is stored without astype");
  }
  if (fault == GP_FAULT_OUTSIDE) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a point is NaN or outside its grid, where indices go from 1 to the extent; "
                   "{boundary = \"periodic\"} and {boundary = \"nearest\"} take any point");
  }
  return GP_OK;
}

static gp_status run_with(gp_context *context, gp_map_launch *launch, const gp_call *call,
                          gp_launch *record, lent_buffers *lent) {
  gp_tape *tape = call->tape;
  gp_device *device = launch->device;
  gp_map_args *args = &launch->args;
  gp_buffer *program;
  GP_TRY(gp_tape_on(context, tape, device, &args->program, &program));
  GP_TRY(tape->scalar_count <= GP_MAP_SCALARS
             ? gp_tape_scalars(tape, call->arguments, args->scalars)
             : upload_scalars(context, device, call, &lent->scalars));
  if (tape->may_fault) {
    GP_TRY(gp_buffer_create_from(context, device, &(int){0}, sizeof(int), &lent->fault));
  }
  const bool may_generate = gp_may_generate(args->count);
  if (gp_device_is_host(device)) {
    args->program.generated = may_generate ? gp_generate_block(context, device, &tape->on_host,
                                                               &tape->program, args->count, NULL)
                                           : NULL;
    const gp_generated_block *generated = args->program.generated;
    for (int k = 0; generated != NULL && generated->is_one_loop && k < launch->array_count; k++) {
      args->arrays[k].is_streamed = false;
    }
  } else if (!may_generate || !gp_map_use_generated_kernel(context, launch, tape, record)) {
    GP_TRY(gp_program_create_spills(context, device, &tape->program,
                                    (int64_t)record->shape.grid[0] * GP_MAP_THREADS,
                                    &lent->spills));
  }
  add_access(launch, gp_reads(program));
  args->many_scalars = add_access(launch, gp_reads(lent->scalars));
  args->spills = add_access(launch, gp_writes(lent->spills));
  args->fault = add_access(launch, gp_writes(lent->fault));
  record->access_count = launch->access_count;
  GP_TRY(gp_run(context, device, record));
  return tape->may_fault ? check_fault(context, lent->fault) : GP_OK;
}

gp_status gp_map_launch_run(gp_context *context, gp_map_launch *launch, const gp_call *call,
                            const gp_kernel *kernel, int64_t threads) {
  gp_launch record = {.kernel = kernel,
                      GP_ARGS(launch->args),
                      .accesses = launch->accesses,
                      .bytes_moved = launch->bytes_moved};
  if (gp_device_is_host(launch->device)) {
    record.args_size -= (size_t)(GP_MAX_MAP_ARRAYS - launch->array_count) * sizeof(gp_map_array);
  } else {
    threads = gp_min(threads, gp_program_thread_limit(&call->tape->program));
    record.shape = gp_map_shape(launch->device, threads);
  }
  lent_buffers lent = {0};
  const gp_status status = run_with(context, launch, call, &record, &lent);
  if (lent.scalars != NULL || lent.spills != NULL || lent.fault != NULL) {
    gp_buffer_release(lent.scalars);
    gp_buffer_release(lent.spills);
    gp_buffer_release(lent.fault);
  }
  return status;
}
