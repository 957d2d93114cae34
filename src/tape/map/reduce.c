// Plans and launches reductions.
#include "array/view.h"
#include "base/integer.h"
#include "runtime/ordering.h"
#include "tape/map/map_launch.h"
#include "tape/run/block.h"

#include <stdlib.h>

enum {
  CPU_ITEMS = 256,        // Enough to share among any number of cores.
  CPU_PART_POINTS = 8192, // The fewest that are worth an item.
  CPU_SHORT_RUN = 64,
  CPU_FEW_RUNS = 32,
  GPU_THREADS = 1 << 18, // Enough to fill any card.
  GPU_THREAD_POINTS = 16,
};

static gp_scalar identity_of(gp_reduction reduction, bool is_real) {
  if (reduction.is_logical || reduction.op == GP_OP_ADD || reduction.op == GP_OP_MUL) {
    const int identity = reduction.op == GP_OP_MUL || reduction.op == GP_OP_MIN;
    return is_real ? (gp_scalar){.f64 = identity} : (gp_scalar){.integer = identity};
  }
  if (is_real) {
    return (gp_scalar){.f64 = reduction.op == GP_OP_MIN ? INFINITY : -INFINITY};
  }
  return (gp_scalar){.integer = reduction.op == GP_OP_MIN ? INT64_MAX : INT64_MIN};
}

// Whether the array's neighbouring elements belong to different results.
static bool lies_across_results(const gp_array *view, unsigned reduced) {
  int nearest = -1;
  for (int axis = 0; axis < view->shape.axes; axis++) {
    if (view->shape.extents[axis] > 1 && view->strides[axis] != 0 &&
        (nearest < 0 || llabs(view->strides[axis]) <= llabs(view->strides[nearest]))) {
      nearest = axis;
    }
  }
  return nearest >= 0 && !(reduced >> nearest & 1);
}

// Lists the reduced axes together, before or after the others. Unless their order matters, they
// follow the memory of `lead`.
static void order_axes(const gp_array *lead, unsigned reduced, const gp_reduction_plan *plan,
                       int *order) {
  const int reduced_count = __builtin_popcount(reduced);
  int *kept = plan->is_by_columns ? order + reduced_count : order;
  int *sorted = plan->is_by_columns ? order : order + lead->shape.axes - reduced_count;
  for (int axis = 0, count = 0; axis < lead->shape.axes; axis++) {
    if (!(reduced >> axis & 1)) {
      *kept++ = axis;
      continue;
    }
    int place = count++;
    for (; !plan->gives_index && place > 0 &&
           llabs(lead->strides[sorted[place - 1]]) < llabs(lead->strides[axis]);
         place--) {
      sorted[place] = sorted[place - 1];
    }
    sorted[place] = axis;
  }
}

// The threads of a block that share `count` items.
static int lanes_for(int64_t count) {
  int lanes = 1;
  while (lanes < GP_MAP_THREADS && 8 * lanes <= count) {
    lanes *= 2;
  }
  return lanes;
}

static void split(gp_reduction_plan *plan, bool is_host) {
  int64_t wanted, shortest;
  if (is_host) {
    const int64_t width = plan->is_by_columns ? gp_min(plan->results, GP_MAX_BLOCK) : 1;
    wanted = CPU_ITEMS / gp_groups(plan->results, width);
    shortest = plan->is_by_columns ? gp_round_up(CPU_PART_POINTS / width, 256) : CPU_PART_POINTS;
  } else {
    const bool coalesces = plan->is_by_columns && plan->results >= 32;
    // Merging lanes takes time, so where results are many, each gets just enough to coalesce.
    const int enough = lanes_for(gp_max(8 * GPU_THREADS / plan->results, 8 * 16));
    plan->lanes = coalesces ? 1 : (int)gp_min(lanes_for(plan->length), enough);
    wanted = GPU_THREADS / plan->lanes / plan->results;
    shortest = (int64_t)plan->lanes * GPU_THREAD_POINTS;
  }
  plan->part_length = gp_round_up(gp_max(gp_groups(plan->length, gp_max(wanted, 1)), 1), shortest);
  plan->parts = gp_max(gp_groups(plan->length, plan->part_length), 1);
}

static gp_status merge_parts_on_gpu(gp_context *context, gp_reduction_plan plan,
                                    gp_buffer *partials, gp_buffer *result) {
  plan.lanes = plan.results >= 1024 ? 1 : lanes_for(plan.parts);
  const gp_access accesses[] = {gp_reads(partials), gp_writes(result)};
  return gp_run(
      context, result->device,
      &(gp_launch){.kernel = &gp_reduce_parts,
                   .shape = gp_map_shape(result->device, plan.results * plan.lanes),
                   GP_ARGS(plan),
                   GP_ACCESSES(accesses),
                   .bytes_moved = plan.parts * plan.results * (int64_t)sizeof(gp_partial)});
}

static int direct_input_of(const gp_program *program, const gp_map_args *args, bool is_host) {
  const gp_instruction *only = program->instructions;
  const int input = (int)GP_OPERAND_NUMBER(only->operands[0]);
  const bool widens =
      only->op == GP_OP_CONVERT &&
      (only->dtype == GP_F64 ? only->from == GP_F32 : is_host && !gp_dtype_is_float(only->from));
  const bool copies = program->length == 1 && (only->op == GP_OP_COPY || widens);
  return copies && only->uniform == 0 &&
                 (args->arrays[input].is_flat || (is_host && input < args->noise.first_input))
             ? input
             : -1;
}

// Short runs of the last axes are slow to collect from far apart. So the host keeps those axes
// until the end. This takes them out of the reduction, and gives their elements.
static int postpone_last_axes(const gp_array *lead, gp_reduction *reduction) {
  int64_t run = 1, length = 1;
  unsigned others = reduction->axes;
  for (int axis = lead->shape.axes - 1; axis >= 0 && others >> axis & 1; axis--) {
    run *= lead->shape.extents[axis];
    others &= ~(1U << axis);
  }
  for (int axis = 0; others >> axis != 0; axis++) {
    length *= others >> axis & 1 ? lead->shape.extents[axis] : 1;
  }
  if (run < 2 || run >= CPU_SHORT_RUN || length < CPU_FEW_RUNS || reduction->gives_index ||
      !lead->is_contiguous || !lies_across_results(lead, others)) {
    return 1;
  }
  reduction->axes = others;
  return (int)run;
}

static gp_status run(gp_context *context, gp_map_launch *launch, const gp_call *call,
                     const gp_array *result) {
  gp_reduction_plan *plan = &launch->args.reduction;
  const bool is_host = gp_device_is_host(launch->device);
  plan->direct_input = direct_input_of(&call->tape->program, &launch->args, is_host);
  split(plan, is_host);
  gp_buffer *partials = NULL;
  if (plan->parts > 1 || plan->neighbours > 1) {
    GP_TRY(gp_buffer_create(context, launch->device,
                            (size_t)(plan->parts * plan->results) * sizeof(gp_partial), &partials));
  }
  plan->partials = gp_buffer_data(partials);
  launch->accesses[launch->access_count++] = gp_writes(partials);
  launch->accesses[launch->access_count++] = gp_writes(result->buffer);
  gp_status status = gp_map_launch_run(context, launch, call,
                                       is_host ? GP_BEST(gp_reduce_cpu) : &gp_reduce_elements,
                                       plan->parts * plan->results * plan->lanes);
  if (status == GP_OK && !is_host && plan->parts > 1) {
    status = merge_parts_on_gpu(context, *plan, partials, result->buffer);
  }
  gp_buffer_release(partials);
  return status;
}

static gp_status reduce(gp_context *context, const gp_call *call, gp_reduction reduction,
                        const gp_map_extras *extras, const gp_array *result) {
  const int count = call->tape->program.input_count, array_count = gp_tape_array_inputs(call->tape);
  gp_device *device;
  gp_shape shape;
  GP_TRY(gp_broadcast_all(call->inputs, array_count, &device, &shape));
  gp_array views[GP_MAX_MAP_ARRAYS];
  GP_TRY(gp_view_broadcast(call->inputs[0], &shape, &views[0]));
  int largest = 0;
  for (int k = 1; k < array_count; k++) {
    GP_TRY(gp_view_broadcast(call->inputs[k], &shape, &views[k]));
    largest = call->inputs[k]->size > call->inputs[largest]->size ? k : largest;
  }
  if (result->size == 0) {
    return GP_OK;
  }
  gp_map_noise_views(call, &views[0], views);

  gp_map_launch launch;
  gp_map_launch_begin(&launch, device, call, extras);
  gp_reduction_plan *plan = &launch.args.reduction;
  const bool is_real = call->tape->program.dtypes[count] == GP_F64;
  const int neighbours =
      gp_device_is_host(device) ? postpone_last_axes(&views[largest], &reduction) : 1;
  *plan = (gp_reduction_plan){.op = reduction.op,
                              .is_real = is_real,
                              .gives_index = reduction.gives_index,
                              .gives_mean = reduction.gives_mean,
                              .is_by_columns = lies_across_results(&views[largest], reduction.axes),
                              .identity = identity_of(reduction, is_real),
                              .results = result->size * neighbours,
                              .length = views[largest].size / (result->size * neighbours),
                              .neighbours = neighbours,
                              .result = gp_array_data(result),
                              .result_dtype = gp_dtype_stored_as(result->dtype)};
  if (shape.axes > 1) {
    int order[GP_MAX_AXES] = {0};
    order_axes(&views[largest], reduction.axes, plan, order);
    bool is_in_order = true;
    for (int axis = 0; axis < shape.axes; axis++) {
      is_in_order &= order[axis] == axis;
    }
    for (int k = 0; k < count && !is_in_order; k++) {
      views[k] = gp_view_permute(&views[k], order);
    }
  }
  gp_map_launch_add_views(&launch, views, count, count);
  return run(context, &launch, call, result);
}

gp_status gp_reduce(gp_context *context, const gp_call *call, gp_reduction reduction,
                    const gp_array *result) {
  gp_map_extras extras;
  gp_status status =
      gp_map_extras_acquire(context, call, gp_array_device(result), 0, NULL, 0, &extras);
  if (status == GP_OK) {
    status = reduce(context, call, reduction, &extras, result);
  }
  return gp_map_extras_release(context, &extras, status);
}

bool gp_can_reduce_at_once(const gp_array *array, gp_reduction reduction, int64_t length) {
  return array->is_contiguous && array->size > 0 && array->size <= CPU_PART_POINTS && length > 1 &&
         gp_device_is_host(gp_array_device(array)) && !reduction.is_logical &&
         (gp_dtype_is_float(array->dtype) ||
          (!reduction.gives_mean && (array->dtype == GP_I32 || array->dtype == GP_I64)));
}

bool gp_reduce_at_once(gp_context *context, const gp_array *array, gp_reduction reduction,
                       int64_t length, gp_dtype dtype, void *results) {
  if (!gp_may_run_here(context, gp_array_device(array), (gp_access[]){gp_reads(array->buffer)},
                       1)) {
    return false;
  }
  const bool is_real = gp_dtype_is_float(array->dtype);
  const gp_reduction_plan plan = {.op = reduction.op,
                                  .is_real = is_real,
                                  .gives_index = reduction.gives_index,
                                  .gives_mean = reduction.gives_mean,
                                  .identity = identity_of(reduction, is_real),
                                  .results = array->size / length,
                                  .length = length,
                                  .result = results,
                                  .result_dtype = dtype};
  GP_BEST(gp_reduce_steps_cpu)->reduce_rows(&plan, array->dtype, gp_array_data(array));
  return true;
}
