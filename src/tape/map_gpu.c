// Formulas over strided arrays on a GPU, a point to a thread.
#include "tape/map_kernels.h"
#include "tape/thread.h"

typedef struct map_point {
  const gp_map_args *args;
  gp_index number;
  gp_scalar result; // For a reduction.
} map_point;

static GP_DEVICE GP_NOINLINE gp_index strided_offset(const gp_map_args *args,
                                                     const gp_map_array *array, gp_index number) {
  gp_index offset = 0;
  GP_NO_UNROLL
  for (int axis = args->axes - 1; axis > 0; axis--) {
    const gp_index outer = gp_quotient(number, args->extents[axis]);
    offset += (number - outer * args->extents[axis]) * array->strides[axis];
    number = outer;
  }
  return offset + number * array->strides[0];
}

GP_DEVICE GP_INLINE gp_index offset_of(const map_point *point, const gp_map_array *array) {
  return array->is_flat ? point->number : strided_offset(point->args, array, point->number);
}

GP_DEVICE GP_INLINE gp_scalar load(const map_point *point, int input) {
  const gp_map_array *array = &point->args->arrays[input];
  return gp_load_scalar(array->data, offset_of(point, array),
                        GP_DTYPE_AT(&point->args->program, input));
}

GP_DEVICE GP_INLINE void store(const map_point *point, int output, gp_scalar value) {
  const gp_program *program = &point->args->program;
  const int place = GP_INPUT_COUNT(program) + output;
  const gp_map_array *array = &point->args->arrays[place];
  gp_store_scalar(array->data, offset_of(point, array), GP_DTYPE_AT(program, place), value);
}

#define GP_THREAD_RUN run_and_store
#define GP_THREAD_TYPE any
#define GP_THREAD_POINT map_point
#define GP_THREAD_INPUT load
#define GP_THREAD_OUTPUT store
#include "tape/thread.inc"

#define GP_THREAD_RUN run_and_keep
#define GP_THREAD_TYPE any
#define GP_THREAD_POINT map_point
#define GP_THREAD_INPUT load
#define GP_THREAD_OUTPUT(point, number, value) (point)->result = (value)
#include "tape/thread.inc"

GP_DEVICE GP_INLINE void report(const gp_map_args *args, int fault) {
  if (fault != GP_FAULT_NONE) {
    *args->fault = fault;
  }
}

GP_DEFINE_BOUNDED_KERNEL(gp_map_elements, gp_map_args, GP_MAP_THREADS, 4) {
  const gp_spills spills = gp_spills_of_thread(args->spills);
  GP_FOR (number, args->count) {
    map_point point = {args, number, {0}};
    report(args, run_and_store(&args->program, gp_map_scalars(args), spills, &point));
  }
}

#define REAL float
#define TYPED(name) name##_f32
#include "tape/map_gpu.inc"

#define REAL double
#define TYPED(name) name##_f64
#include "tape/map_gpu.inc"

// Gives the first of each group of `lanes` threads the group's total. The whole block calls it.
GP_DEVICE GP_INLINE gp_partial merge_lanes(const gp_reduction_plan *plan, gp_partial partial) {
  gp_partial *shared = (gp_partial *)gp_shared_memory() + gp_thread_x();
  const int lane = gp_thread_x() & (plan->lanes - 1);
  for (int distance = plan->lanes / 2; distance > 0; distance /= 2) {
    *shared = partial;
    gp_barrier();
    if (lane < distance) {
      partial = gp_merge(plan, partial, shared[distance]);
    }
    gp_barrier();
  }
  return partial;
}

// Like GP_FOR over `count` groups of lanes, but every thread of a block makes the same passes.
#define FOR_EACH_GROUP(group, plan, count)                                                         \
  for (gp_index group = gp_global_thread() / (plan)->lanes;                                        \
       group - gp_thread_x() / (plan)->lanes < (count); group += gp_global_size() / (plan)->lanes)

GP_DEVICE GP_INLINE gp_index point_of(const gp_reduction_plan *plan, gp_index result, gp_index j) {
  return plan->is_by_columns ? j * plan->results + result : result * plan->length + j;
}

// Adds whole batches of an input's elements, from `*j` towards `end`, and advances `*j`.
GP_DEVICE GP_INLINE gp_partial add_batches(const gp_map_args *args, gp_index result, gp_index *j,
                                           gp_index end) {
  const gp_reduction_plan *plan = &args->reduction;
  const void *data = args->arrays[plan->direct_input].data;
  const bool is_single = args->program.dtypes[plan->direct_input] == GP_F32;
  gp_partial partial = gp_empty_partial(plan);
  for (; *j + (GP_MAP_BATCH - 1) * plan->lanes < end; *j += GP_MAP_BATCH * plan->lanes) {
    float singles[GP_MAP_BATCH];
    gp_index words[GP_MAP_BATCH];
    GP_UNROLL
    for (int item = 0; item < GP_MAP_BATCH; item++) {
      const gp_index i = point_of(plan, result, *j + item * plan->lanes);
      singles[item] = is_single ? ((const float *)data)[i] : 0;
      words[item] = is_single ? 0 : (gp_index)gp_load_bits(data, i, 8);
    }
    GP_UNROLL
    for (int item = 0; item < GP_MAP_BATCH; item++) {
      gp_partial next = {{words[item]}, *j + item * plan->lanes};
      if (is_single) {
        next.value.f64 = singles[item];
      }
      partial = gp_merge(plan, partial, next);
    }
  }
  return partial;
}

GP_DEFINE_BOUNDED_KERNEL(gp_reduce_elements, gp_map_args, GP_MAP_THREADS, 3) {
  const gp_reduction_plan *plan = &args->reduction;
  const gp_spills spills = gp_spills_of_thread(args->spills);
  const int lane = gp_thread_x() & (plan->lanes - 1);
  FOR_EACH_GROUP(group, plan, plan->results * plan->parts) {
    const gp_index part = gp_quotient(group, plan->results), result = group - part * plan->results;
    const gp_index part_end = (part + 1) * plan->part_length;
    const gp_index end = part_end < plan->length ? part_end : plan->length;
    gp_index j = part * plan->part_length + lane;
    gp_partial partial =
        plan->direct_input >= 0 ? add_batches(args, result, &j, end) : gp_empty_partial(plan);
    for (; j < end; j += plan->lanes) {
      map_point point = {args, point_of(plan, result, j), {0}};
      report(args, run_and_keep(&args->program, gp_map_scalars(args), spills, &point));
      const gp_partial next = {point.result, j};
      partial = gp_merge(plan, partial, next);
    }
    partial = merge_lanes(plan, partial);
    if (lane == 0 && part < plan->parts) {
      gp_store_part(plan, part, result, partial);
    }
  }
}

GP_DEFINE_KERNEL(gp_reduce_parts, gp_reduction_plan, GP_MAP_THREADS) {
  const int lane = gp_thread_x() & (args->lanes - 1);
  FOR_EACH_GROUP(result, args, args->results) {
    gp_partial total = gp_empty_partial(args);
    for (gp_index part = lane; part < args->parts && result < args->results; part += args->lanes) {
      total = gp_merge(args, total, args->partials[part * args->results + result]);
    }
    total = merge_lanes(args, total);
    if (lane == 0 && result < args->results) {
      gp_store_result(args, result, total);
    }
  }
}
