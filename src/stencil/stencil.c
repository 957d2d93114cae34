// Making a stencil, and checking it and its fields.
#include "stencil/stencil.h"

#include "array/view.h"
#include "base/alloc.h"
#include "stencil/boundary.h"
#include "stencil/cpu/generate.h"

#include <stdlib.h>
#include <string.h>

gp_status gp_stencil_create(gp_dtype dtype, int axis_count, int field_count, int output_count,
                            gp_stencil **stencil) {
  if (!gp_dtype_is_float(dtype) || axis_count < 1 || axis_count > 3) {
    return gp_fail(GP_ERROR_ARGUMENT, "a stencil needs 1 to 3 axes of f32 or f64, got %d of %s",
                   axis_count, gp_dtype_name(dtype));
  }
  if (field_count < 1 || field_count > GP_STENCIL_MAX_FIELDS || output_count < 1 ||
      output_count > GP_STENCIL_MAX_FIELDS) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "a stencil takes 1 to %d arrays and gives as many results, got %d and %d",
                   GP_STENCIL_MAX_FIELDS, field_count, output_count);
  }
  gp_stencil *made;
  GP_TRY(GP_ALLOC(made, 1));
  *made = (gp_stencil){.dtype = dtype,
                       .axis_count = axis_count,
                       .field_count = field_count,
                       .output_count = output_count};
  if (GP_ALLOC(made->ends, field_count) != GP_OK) {
    free(made);
    return GP_ERROR_MEMORY;
  }
  *stencil = made;
  return GP_OK;
}

void gp_stencil_destroy(gp_stencil *stencil) {
  for (int i = 0; i < stencil->stage_count; i++) {
    gp_stencil_stage *stage = &stencil->stages[i];
    gp_buffer_release(stage->op_buffer);
    gp_buffer_release(stage->scalar_buffer);
    gp_tape_destroy(stage->tape);
    free(stage->scalars);
    free(stage->ops);
  }
  gp_buffer_release(stencil->ends_buffer);
  gp_buffer_release(stencil->number_buffer);
  free(stencil->ends);
  free(stencil->last_plan);
  free(stencil->last_line);
  free(stencil);
}

gp_status gp_stencil_add_stage(gp_stencil *stencil, int op_count) {
  if (stencil->stage_count == GP_STENCIL_MAX_STAGES || op_count < 1) {
    return gp_fail(GP_ERROR_ARGUMENT, "the stencil has too many stages, or an empty one");
  }
  gp_stencil_stage *stage = &stencil->stages[stencil->stage_count];
  GP_TRY(GP_ALLOC(stage->ops, op_count));
  stage->op_count = op_count;
  stencil->stage_count++;
  return GP_OK;
}

gp_status gp_stencil_use_tape(gp_stencil *stencil, const gp_graph *graph,
                              const gp_input_type *inputs) {
  const gp_signature signature = {.inputs = inputs, .is_real = true, .real = stencil->dtype};
  gp_stencil_stage *stage = &stencil->stages[stencil->stage_count - 1];
  if (stage->tape == NULL) { // It is there if this is a second try for memory.
    GP_TRY(gp_tape_compile(graph, &signature, &stage->tape));
  }
  return GP_ALLOC(stage->scalars, stage->tape->scalar_count + stage->tape->argument_count);
}

// Whether all that the stage reads through the tap lies within the margins of its source.
static bool is_within_reach(const gp_stencil *stencil, const gp_stencil_stage *stage,
                            const gp_stencil_op *op, const gp_stencil_stage *source) {
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    for (int side = GP_LOW; side <= GP_HIGH; side++) {
      const int limit =
          source ? source->margins[axis][side] : stencil->axes[axis].edges[side].reach;
      if (stage->margins[axis][side] + (side == GP_LOW ? -1 : 1) * op->offset[axis] > limit) {
        return false;
      }
    }
  }
  return true;
}

// `sources` has the stage that gives each value, for the stages after this one.
static bool is_valid(const gp_stencil *stencil, const gp_stencil_stage *stage,
                     const gp_stencil_op *op, const gp_stencil_stage *const *sources) {
  const int value = op->slot - stencil->field_count;
  const bool is_value = value >= 0 && value < GP_STENCIL_MAX_VALUES;
  if (gp_stencil_reads_tap(op)) {
    return value < 0 ? is_within_reach(stencil, stage, op, NULL)
                     : is_value && sources[value] != NULL && sources[value] != stage &&
                           is_within_reach(stencil, stage, op, sources[value]);
  }
  if (op->code != GP_STENCIL_STORE) {
    return op->slot < GP_STENCIL_TEMPORARIES;
  }
  return stage == stencil->stages ? op->slot < stencil->output_count : is_value;
}

static bool lists_tape(const gp_stencil_stage *stage) {
  const gp_program *tape = &stage->tape->program;
  for (int i = 0; i < stage->op_count; i++) {
    if (stage->ops[i].code != (i < tape->input_count ? GP_STENCIL_SET : GP_STENCIL_STORE)) {
      return false;
    }
  }
  return stage->op_count == tape->input_count + tape->output_count;
}

static gp_status number_lines(gp_stencil_stage *stage) {
  enum {
    SPAN = 4 * GP_STENCIL_MAX_REACH + 1,
    SLOTS = GP_STENCIL_MAX_FIELDS + GP_STENCIL_MAX_VALUES
  };
  unsigned short(*known)[SPAN][SPAN];
  GP_TRY(GP_ALLOC(known, SLOTS));
  stage->line_count = 0;
  for (gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
    if (gp_stencil_reads_tap(op)) {
      unsigned short *line =
          &known[op->slot][op->offset[GP_Z] + SPAN / 2][op->offset[GP_Y] + SPAN / 2];
      *line = *line > 0 ? *line : (unsigned short)++stage->line_count;
      op->line = *line - 1;
    }
  }
  free(known);
  return GP_OK;
}

static gp_status complete_stage(gp_stencil *stencil, gp_stencil_stage *stage,
                                const gp_stencil_stage **sources) {
  const bool is_first = stage == stencil->stages;
  for (const gp_stencil_op *op = stage->ops; op < stage->ops + stage->op_count; op++) {
    const int value = op->slot - stencil->field_count;
    if (!is_valid(stencil, stage, op, sources)) {
      return gp_fail(GP_ERROR_ARGUMENT, "op %d of the stencil is out of range",
                     (int)(op - stage->ops) + 1);
    }
    if (gp_stencil_reads_tap(op) && value < 0) {
      stencil->has_halo[op->slot] |= !is_first || !gp_stencil_is_centred(op);
      stencil->has_halo_along_x[op->slot] |=
          op->offset[GP_X] != 0 || stage->margins[GP_X][GP_LOW] + stage->margins[GP_X][GP_HIGH] > 0;
    } else if (op->code == GP_STENCIL_STORE && is_first) {
      stencil->is_stored[op->slot] = true;
    } else if (op->code == GP_STENCIL_STORE) {
      sources[value] = stage;
      stencil->value_count = value < stencil->value_count ? stencil->value_count : value + 1;
    }
  }
  if (stage->tape != NULL && !lists_tape(stage)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the stencil's ops don't describe its body");
  }
  stage->can_be_written = gp_stage_can_be_written(stage);
  return number_lines(stage);
}

static gp_status check_edges(const gp_stencil *stencil) {
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    const gp_stencil_edge *edges = stencil->axes[axis].edges;
    if ((edges[GP_LOW].mode == GP_EDGE_PERIODIC) != (edges[GP_HIGH].mode == GP_EDGE_PERIODIC)) {
      return gp_fail(GP_ERROR_ARGUMENT, "an axis must be periodic at both ends or at neither");
    }
    const bool has_band = gp_stencil_band(&stencil->axes[axis], GP_LOW) > 0 ||
                          gp_stencil_band(&stencil->axes[axis], GP_HIGH) > 0;
    if (has_band && stencil->output_count > stencil->field_count) {
      return gp_fail(GP_ERROR_ARGUMENT, "a fixed boundary needs a field for each output");
    }
  }
  return GP_OK;
}

gp_status gp_stencil_complete(gp_stencil *stencil) {
  const gp_stencil_stage *sources[GP_STENCIL_MAX_VALUES] = {NULL};
  for (int i = stencil->stage_count - 1; i >= 0; i--) {
    GP_TRY(complete_stage(stencil, &stencil->stages[i], sources));
  }
  for (int k = 0; k < stencil->output_count; k++) {
    if (stencil->stage_count == 0 || (!stencil->is_stored[k] && stencil->copies[k] < 0)) {
      return gp_fail(GP_ERROR_ARGUMENT, "the stencil's ops don't give output %d", k + 1);
    }
  }
  return check_edges(stencil);
}

static int weights_in(const gp_stencil_stage *stage) {
  return stage->tape != NULL ? stage->tape->argument_count : stage->op_count;
}

int gp_stencil_weight_count(const gp_stencil *stencil) {
  int count = 0;
  for (int i = 0; i < stencil->stage_count; i++) {
    count += weights_in(&stencil->stages[i]);
  }
  return count;
}

static gp_status set_scalars(gp_stencil_stage *stage, const double *weights) {
  gp_buffer_release(stage->scalar_buffer);
  stage->scalar_buffer = NULL;
  gp_scalar *arguments = stage->scalars + stage->tape->scalar_count;
  for (int i = 0; i < stage->tape->argument_count; i++) {
    arguments[i].f64 = weights[i];
  }
  return gp_tape_scalars(stage->tape, arguments, stage->scalars);
}

// The CPU's generated code has the star and the weights of 1 and -1 built in.
static void set_op_weights(const gp_stencil *stencil, gp_stencil_stage *stage,
                           const double *weights) {
  const bool is_f32 = stencil->dtype == GP_F32;
  uint64_t form = 0;
  bool has_changed = stage->op_buffer == NULL;
  for (int i = 0; i < stage->op_count; i++) {
    gp_stencil_op *op = &stage->ops[i];
    const double last = gp_op_weight(op, is_f32);
    if (is_f32) {
      op->weight_f32 = (float)weights[i];
    } else {
      op->weight_f64 = weights[i];
    }
    form = gp_mix_form(form, (uint64_t)(gp_op_unit(op, is_f32) + 2));
    has_changed |= gp_op_weight(op, is_f32) != last || signbit(weights[i]) != signbit(last);
  }
  if (!has_changed) {
    return;
  }
  gp_buffer_release(stage->op_buffer);
  stage->op_buffer = NULL;
  stage->star = gp_star_find(stage->ops, stage->op_count, is_f32);
  stage->weight_form =
      gp_mix_form(form, 2 * (uint64_t)stage->star.op_count + stage->star.is_uneven);
}

gp_status gp_stencil_set_weights(gp_stencil *stencil, const double *weights) {
  gp_buffer_release(stencil->number_buffer);
  stencil->number_buffer = NULL;
  stencil->weighings++;
  for (int i = 0; i < stencil->stage_count; i++) {
    gp_stencil_stage *stage = &stencil->stages[i];
    if (stage->tape == NULL) {
      set_op_weights(stencil, stage, weights);
    } else if (weights_in(stage) > 0 || stage->scalar_buffer == NULL) {
      GP_TRY(set_scalars(stage, weights));
    }
    weights += weights_in(stage);
  }
  return GP_OK;
}

static gp_status check_field(const gp_stencil *stencil, const gp_array *field,
                             const gp_array *first) {
  if (gp_array_device(field) != gp_array_device(first)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the stencil's arrays are on different devices: %s and %s",
                   gp_array_device(first)->label, gp_array_device(field)->label);
  }
  if (field->dtype != stencil->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "the stencil works in %s, but an array is %s",
                   gp_dtype_name(stencil->dtype), gp_dtype_name(field->dtype));
  }
  return GP_OK;
}

static bool broadcasts_to(const gp_shape *shape, const gp_shape *grid) {
  bool does = shape->axes <= grid->axes;
  for (int axis = 0; does && axis < shape->axes; axis++) {
    const int64_t extent = shape->extents[axis];
    does = extent == 1 || extent == grid->extents[axis + grid->axes - shape->axes];
  }
  return does;
}

gp_status gp_stencil_grid(const gp_stencil *stencil, const gp_array *fields, gp_shape *grid) {
  *grid = fields->shape;
  for (int i = 1; i < stencil->field_count; i++) {
    if (!gp_shape_equal(grid, &fields[i].shape) && broadcasts_to(grid, &fields[i].shape)) {
      *grid = fields[i].shape;
    }
  }
  for (int i = 0; i < stencil->field_count; i++) {
    GP_TRY(check_field(stencil, &fields[i], fields));
    if (!broadcasts_to(&fields[i].shape, grid)) {
      return gp_fail(GP_ERROR_ARGUMENT, "the stencil's arrays have mismatched shapes %s and %s",
                     gp_shape_describe(grid).text, gp_shape_describe(&fields[i].shape).text);
    }
  }
  if (grid->axes != stencil->axis_count) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "the stencil's offsets are for %d ax%cs, but the array of shape %s has %d",
                   stencil->axis_count, stencil->axis_count == 1 ? 'i' : 'e',
                   gp_shape_describe(grid).text, grid->axes);
  }
  return GP_OK;
}
