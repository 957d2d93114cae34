// The arguments and names of the kernels behind map.h.
#ifndef GP_TAPE_MAP_MAP_KERNELS_H
#define GP_TAPE_MAP_MAP_KERNELS_H

#include "portable/noise.h"
#include "tape/grid/grid_kernels.h"
#include "tape/operations/operations.h"

enum {
  GP_MAX_MAP_ARRAYS = 32, // With GP_MAP_SCALARS, this keeps the arguments within a GPU's 4 KB.
  GP_MAP_SCALARS = 64,
  GP_MAP_THREADS = 256, // A block on a GPU.
  GP_MAP_BATCH = 4, // The points that a GPU thread loads at once, where it needs no interpreter.
};

typedef struct gp_map_array {
  void *data;
  gp_index strides[GP_MAX_AXES];
  bool is_flat;     // Point i is element i.
  bool is_streamed; // An output that the CPU writes past its caches.
  bool is_held;     // An output that is also an input, so it is stored once all are computed.
  bool has_twin;    // The real parts of a complex array, whose imaginary parts come next.
} gp_map_array;

// The last inputs are random numbers. They have no data, and all have the same strides, which give
// a point's place in each one's stream.
typedef struct gp_map_noise {
  gp_bits seed, stream;   // Of the first. The others take the streams after it.
  const gp_bits *replays; // See gp_replayed_stream.
  gp_index origin;
  int first_input;
  unsigned normals; // A bit for each that isn't uniform.
  bool is_flat;     // Their arrays never say so, since nothing may read those in place.
} gp_map_noise;

// A reduction of some of the points. Its value is an f64 or an i64.
typedef struct gp_partial {
  gp_scalar value;
  gp_index index; // Where the value is, for argmin and argmax.
} gp_partial;

// Each of `results` reduces `length` points, in `parts` that depend only on the problem.
typedef struct gp_reduction_plan {
  int op; // GP_OP_ADD, GP_OP_MUL, GP_OP_MIN or GP_OP_MAX.
  bool is_real, gives_index, gives_mean;
  bool is_by_columns; // Point j of result k is point j * results + k, not k * length + j.
  int direct_input;   // An input whose elements are the values, or -1. On a GPU it is flat.
  gp_scalar identity;
  gp_index results, length;
  gp_index parts, part_length;
  gp_partial *partials; // [part][result], where there are several parts.
  void *result;
  int result_dtype;
  int neighbours; // On the host, how many results in a row are merged into one in the end.
  int lanes;      // On a GPU, the threads that share a part: a power of two.
} gp_reduction_plan;

typedef struct gp_map_args {
  gp_program program;
  const gp_scalar *many_scalars; // In place of `scalars`, where they don't fit.
  gp_scalar *spills;
  int *fault; // NULL unless the tape may fault.
  gp_index count;
  int axes;
  bool has_aligned_inputs; // For generated code: whether it can load several points as one word.
  gp_index extents[GP_MAX_AXES];
  gp_reduction_plan reduction;
  gp_map_noise noise;
  int grid_count;
  int deposit_parts;  // For partial grids, or 0.
  int stored_outputs; // The others go to partial grids.
  gp_node_grid grids[GP_MAX_GRIDS];
  gp_scalar scalars[GP_MAP_SCALARS];
  gp_map_array arrays[GP_MAX_MAP_ARRAYS]; // Inputs, then outputs. A host launch omits the unused.
} gp_map_args;

GP_DEVICE GP_INLINE const gp_scalar *gp_map_scalars(const gp_map_args *args) {
  return args->many_scalars ? args->many_scalars : args->scalars;
}

GP_DEVICE GP_INLINE void gp_report_fault(const gp_map_args *args, int fault) {
  if (fault != GP_FAULT_NONE) {
    *args->fault = fault;
  }
}

GP_DEVICE GP_INLINE gp_bits gp_noise_stream(const gp_map_noise *noise, int input) {
  return gp_replayed_stream(noise->stream + (gp_bits)(input - noise->first_input), noise->replays);
}

GP_DEVICE GP_INLINE bool gp_noise_is_normal(const gp_map_noise *noise, int input) {
  return noise->normals >> (input - noise->first_input) & 1;
}

// The value of a constant or a scalar. It chooses among values: a choice among pointers, one of
// them into the kernel's parameter, crashes the LLVM of ROCm 6.3.
GP_DEVICE GP_INLINE gp_scalar gp_map_uniform(const gp_map_args *args, gp_operand operand) {
  const int number = GP_OPERAND_NUMBER(operand);
  const bool is_scalar = GP_OPERAND_KIND(operand) == GP_OPERAND_SCALAR;
  const gp_scalar *far = is_scalar ? args->many_scalars : args->program.constants;
  const gp_scalar near = args->scalars[is_scalar && !far ? number : 0];
  return far ? far[number] : near;
}

GP_ELEMENTAL double gp_fold_f64(int op, double a, double b) {
  const bool keeps_a = (op == GP_OP_MIN ? a < b : a > b) | (a != a);
  return op == GP_OP_ADD ? a + b : op == GP_OP_MUL ? a * b : keeps_a ? a : b;
}

GP_ELEMENTAL gp_index gp_fold_i64(int op, gp_index a, gp_index b) {
  const bool keeps_a = op == GP_OP_MIN ? a < b : a > b;
  return op == GP_OP_ADD   ? (gp_index)((gp_bits)a + (gp_bits)b)
         : op == GP_OP_MUL ? (gp_index)((gp_bits)a * (gp_bits)b)
         : keeps_a         ? a
                           : b;
}

GP_DEVICE GP_INLINE bool gp_same_value(const gp_reduction_plan *plan, gp_scalar a, gp_scalar b) {
  return plan->is_real ? a.f64 == b.f64 || (a.f64 != a.f64 && b.f64 != b.f64)
                       : a.integer == b.integer;
}

GP_DEVICE GP_INLINE gp_partial gp_empty_partial(const gp_reduction_plan *plan) {
  const gp_partial empty = {plan->identity, plan->length};
  return empty;
}

// Of equal values the first wins, and NaN beats every number.
GP_DEVICE GP_INLINE gp_partial gp_merge(const gp_reduction_plan *plan, gp_partial a, gp_partial b) {
  gp_partial merged = a;
  if (plan->is_real) {
    merged.value.f64 = gp_fold_f64(plan->op, a.value.f64, b.value.f64);
  } else {
    merged.value.integer = gp_fold_i64(plan->op, a.value.integer, b.value.integer);
  }
  if (plan->gives_index && gp_same_value(plan, merged.value, b.value) &&
      (b.index < a.index || !gp_same_value(plan, merged.value, a.value))) {
    merged.index = b.index;
  }
  return merged;
}

GP_DEVICE GP_INLINE void gp_store_result(const gp_reduction_plan *plan, gp_index result,
                                         gp_partial total) {
  if (plan->gives_index) {
    ((gp_index *)plan->result)[result] = total.index + 1;
  } else if (plan->is_real) {
    gp_store_real(plan->result, result, (gp_dtype)plan->result_dtype,
                  plan->gives_mean ? total.value.f64 / (double)plan->length : total.value.f64);
  } else {
    gp_store_scalar(plan->result, result, plan->result_dtype, total.value);
  }
}

GP_DEVICE GP_INLINE void gp_store_part(const gp_reduction_plan *plan, gp_index part,
                                       gp_index result, gp_partial partial) {
  if (plan->parts == 1) {
    gp_store_result(plan, result, partial);
  } else {
    plan->partials[part * plan->results + result] = partial;
  }
}

#ifndef GP_ON_GPU
#include "platform/isa.h"

GP_DECLARE_PER_ISA(gp_kernel, gp_map_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_reduce_cpu);
// Its two steps, on the calling thread, for one result in several parts.
typedef struct gp_reduce_steps {
  gp_status (*reduce_parts)(const gp_map_args *args, int64_t begin, int64_t end);
  gp_status (*finish)(const gp_reduction_plan *plan);
  // In place of those, for a few rows that lie end to end and have one part each.
  void (*reduce_rows)(const gp_reduction_plan *plan, gp_dtype dtype, const void *values);
} gp_reduce_steps;
GP_DECLARE_PER_ISA(gp_reduce_steps, gp_reduce_steps_cpu);
// Whether the program is one instruction on floats, and every array is flat.
static inline bool gp_is_one_instruction(const gp_program *program, const gp_map_array *arrays) {
  const gp_instruction *only = program->instructions;
  bool is_one = program->length == 1 && only->op < GP_OP_FAMILY && only->dtype == only->from &&
                gp_dtype_is_float(only->dtype);
  for (int k = 0; is_one && k <= program->input_count; k++) {
    is_one = arrays[k].is_flat;
  }
  return is_one;
}

// These take a gp_map_args.
extern const gp_kernel gp_map_elements, gp_reduce_elements;
extern const gp_kernel gp_map_instruction_f32, gp_map_instruction_f64;
extern const gp_kernel gp_reduce_parts; // It takes a gp_reduction_plan.
#endif

#endif
