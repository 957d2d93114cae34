// Chooses and launches the GPU kernels of one step.
#include "array/copy.h"
#include "base/integer.h"
#include "runtime/capture.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"
#include "stencil/gpu/generate_kernel.h"
#include "stencil/gpu/march.h"

#include <string.h>

// Adds the op to the star, unless it is off the axes or repeats a tap.
static bool add_to_star(const gp_stencil *stencil, const gp_stencil_op *op, gp_march_args *args) {
  const signed char *offset = op->offset;
  const int axis = gp_star_axis(op);
  const int place = offset[axis] + GP_STENCIL_MAX_REACH;
  const gp_stencil_code expected = op == stencil->stages->ops ? GP_STENCIL_SET : GP_STENCIL_ADD;
  if (op->code != expected || op->slot != args->star_field ||
      (offset[GP_Z] != 0) + (offset[GP_Y] != 0) + (offset[GP_X] != 0) > 1 ||
      (args->star_masks[axis] >> place & 1)) {
    return false;
  }
  args->star_masks[axis] |= 1U << place;
  if (stencil->dtype == GP_F32) {
    args->star_weights_f32[axis][place] = op->weight_f32;
  } else {
    args->star_weights_f64[axis][place] = op->weight_f64;
  }
  return true;
}

// Sets `star_ops` if the body is a star of one field, and then ops that read only the cell itself.
static void find_star(const gp_stencil *stencil, gp_march_args *args) {
  args->star_field = stencil->stages->ops->slot;
  while (args->star_ops < stencil->stages->op_count &&
         add_to_star(stencil, &stencil->stages->ops[args->star_ops], args)) {
    args->star_ops++;
  }
  for (int i = args->star_ops; i < stencil->stages->op_count; i++) {
    const gp_stencil_op *op = &stencil->stages->ops[i];
    if ((op->code >= GP_STENCIL_KEEP && op->slot > 0) || !gp_stencil_is_centred(op)) {
      args->star_ops = 0;
    }
  }
}

static int longest_reach(const gp_stencil_step *step) {
  const int64_t in_plane =
      gp_max(gp_stencil_reach(&step->axes[GP_Y]), gp_stencil_reach(&step->axes[GP_X]));
  return (int)gp_max(gp_stencil_reach(&step->axes[GP_Z]), in_plane);
}

// For the interpreter of the step's stage.
static gp_launch_shape cut_into_tiles(const gp_pass *pass, gp_march_args *args) {
  gp_index extents[3];
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    extents[axis] =
        args->step.axes[axis].extent + args->margins[axis][GP_LOW] + args->margins[axis][GP_HIGH];
  }
  gp_launch_shape shape = gp_march_cut(pass->device, pass->grid.axes, extents, (int[3]){0}, args);
  const int64_t most = gp_program_thread_limit(&args->step.tape) / GP_STENCIL_THREADS;
  shape.grid[0] = (uint32_t)gp_min(shape.grid[0], most);
  return shape;
}

static void choose_star_kernel(const gp_pass *pass, const gp_stencil_gpu_kernels *kernels,
                               gp_march_args *args, gp_launch *launch) {
  int size = 0;
  while (1 << size < longest_reach(&args->step)) {
    size++;
  }
  const int reach = 1 << size;
  const size_t cells = (size_t)GP_STAR_BATCH(reach) * GP_STAR_PLANE(reach);
  const gp_stencil_axis *axis = &args->step.axes[GP_Z];
  for (int k = 0; k < GP_STENCIL_MAX_REACH; k++) {
    args->ghost_planes[GP_LOW][k] = gp_stencil_resolve(axis, -1 - k);
    args->ghost_planes[GP_HIGH][k] = gp_stencil_resolve(axis, axis->extent + k);
  }
  launch->kernel = kernels->stars[size];
  launch->shape.shared_bytes = (uint32_t)(cells * gp_dtype_size(pass->stencil->dtype));
}

static gp_status run_probe(const gp_pass *pass, const gp_stencil_probe *probe,
                           const gp_kernel *kernel, const gp_stencil_step *step, gp_launch launch) {
  if (probe->points == NULL || probe->points->count == 0) {
    return GP_OK;
  }
  const gp_probe_args args = {gp_pass_series(pass, probe), step->outputs[probe->output],
                              step->axes[GP_Y].extent, step->axes[GP_X].extent};
  launch.kernel = kernel;
  launch.shape = gp_shape_for_loop(pass->device, kernel, args.series.count);
  launch.args = &args;
  launch.args_size = sizeof args;
  launch.bytes_moved = 2 * args.series.count * (int64_t)gp_dtype_size(pass->stencil->dtype);
  return gp_run(pass->context, pass->device, &launch);
}

static void describe_stage(const gp_pass *pass, int number, gp_march_args *args) {
  const gp_stencil_stage *stage = &pass->stencil->stages[number];
  args->step.ops = gp_buffer_data(stage->op_buffer);
  args->step.tape = pass->tapes[number];
  args->step.scalars = gp_buffer_data(stage->scalar_buffer);
  args->step.op_count = stage->op_count;
  memcpy(args->margins, stage->margins, sizeof args->margins);
}

static void describe_step(const gp_pass *pass, gp_march_args *args) {
  const gp_stencil *stencil = pass->stencil;
  *args =
      (gp_march_args){.axis_count = stencil->axis_count, .has_stages = stencil->stage_count > 1};
  gp_pass_describe_axes(pass, args->step.axes);
  gp_pass_describe_arrays(pass, args->step.fields, args->step.outputs);
  args->step.field_count = stencil->field_count;
  args->step.output_count = stencil->output_count;
  describe_stage(pass, 0, args);
}

gp_status gp_pass_reserve_on_gpu(gp_pass *pass) {
  if (pass->stencil->field_count + pass->stencil->value_count > GP_STENCIL_MAX_FIELDS) {
    return gp_fail(GP_ERROR_ARGUMENT, "the stencil has too many stages for a GPU");
  }
  gp_march_args args;
  describe_step(pass, &args);
  gp_program widest = {0};
  int64_t blocks = 0;
  for (int i = 0; i < pass->stencil->stage_count; i++) {
    describe_stage(pass, i, &args);
    if (args.step.tape.register_count > GP_FAST_REGISTERS) {
      blocks = gp_max(blocks, cut_into_tiles(pass, &args).grid[0]);
      widest = args.step.tape.register_count > widest.register_count ? args.step.tape : widest;
    }
  }
  return gp_program_create_spills(pass->context, pass->device, &widest, blocks * GP_STENCIL_THREADS,
                                  &pass->scratch);
}

static const gp_stencil_gpu_kernels *kernels_of(const gp_pass *pass) {
  return pass->stencil->dtype == GP_F32 ? &gp_stencil_gpu_f32 : &gp_stencil_gpu_f64;
}

static const gp_kernel *interpreter_of(const gp_pass *pass, int stage) {
  return pass->stencil->stages[stage].tape != NULL ? kernels_of(pass)->tape
                                                   : kernels_of(pass)->general;
}

// Gives each value a grid with margins, after the fields.
static gp_status create_values(const gp_pass *pass, gp_stencil_step *step, gp_buffer **values) {
  const gp_stencil *stencil = pass->stencil;
  int margins[3][2] = {{0}};
  for (int i = 0; i < stencil->stage_count; i++) {
    gp_widen_margins(margins, stencil->stages[i].margins);
  }
  gp_stencil_field field;
  int64_t cells = 1, origin = 0;
  for (int axis = GP_X; axis >= GP_Z; axis--) {
    field.strides[axis] = cells;
    origin += margins[axis][GP_LOW] * cells;
    cells *= step->axes[axis].extent + margins[axis][GP_LOW] + margins[axis][GP_HIGH];
  }
  const int64_t size = (int64_t)gp_dtype_size(stencil->dtype);
  GP_TRY(gp_create_scratch(pass->context, pass->device,
                           (size_t)(stencil->value_count * cells * size), values));
  for (int value = 0; value < stencil->value_count; value++) {
    field.data = (char *)gp_buffer_data(*values) + (value * cells + origin) * size;
    step->fields[stencil->field_count + value] = field;
  }
  return GP_OK;
}

// A tape numbers its results from 0.
static void direct_results(const gp_stencil_stage *stage, gp_stencil_step *step) {
  for (int i = 0, result = 0; i < stage->op_count; i++) {
    const gp_stencil_op *op = &stage->ops[i];
    if (op->code == GP_STENCIL_STORE) {
      step->outputs[stage->tape != NULL ? result++ : op->slot] = step->fields[op->slot];
    }
  }
}

static gp_status interpret_values(const gp_pass *pass, gp_march_args args, gp_launch launch) {
  for (int i = 0; i < 6; i++) {
    int *mode = &args.step.axes[i / 2].edges[i % 2].mode;
    *mode = *mode == GP_EDGE_FIXED ? GP_EDGE_NEAREST : *mode;
  }
  launch.args = &args;
  launch.bytes_moved = 0;
  for (int i = pass->stencil->stage_count - 1; i > 0; i--) {
    describe_stage(pass, i, &args);
    direct_results(&pass->stencil->stages[i], &args.step);
    launch.kernel = interpreter_of(pass, i);
    launch.shape = cut_into_tiles(pass, &args);
    GP_TRY(gp_run(pass->context, pass->device, &launch));
  }
  return GP_OK;
}

// A launch for each stage. `spare` is the last of the launch's accesses.
static gp_status interpret(const gp_pass *pass, gp_march_args *args, gp_launch launch,
                           gp_access *spare) {
  gp_buffer *values = NULL;
  gp_status status = args->has_stages ? create_values(pass, &args->step, &values) : GP_OK;
  *spare = gp_writes(values);
  if (status == GP_OK && args->has_stages) {
    status = interpret_values(pass, *args, launch);
  }
  launch.shape = cut_into_tiles(pass, args);
  if (args->star_ops > 0) {
    choose_star_kernel(pass, kernels_of(pass), args, &launch);
  }
  status = status == GP_OK ? gp_run(pass->context, pass->device, &launch) : status;
  gp_buffer_release(values);
  return status;
}

static gp_status take_step(const gp_pass *pass, gp_march_args *args, gp_launch launch,
                           gp_access *accesses) {
  launch.kernel = interpreter_of(pass, 0);
  launch.args = args;
  launch.args_size = sizeof *args;
  gp_access *spare = &accesses[launch.access_count++];
  if (pass->stencil->stages->tape == NULL && !args->has_stages) {
    find_star(pass->stencil, args);
  }
  GP_TRY(gp_stencil_use_generated_kernel(pass, args, &launch));
  if (launch.kernel == interpreter_of(pass, 0)) {
    return interpret(pass, args, launch, spare);
  }
  *spare = gp_reads(args->many_numbers != NULL ? pass->stencil->number_buffer : NULL);
  return gp_run(pass->context, pass->device, &launch);
}

gp_status gp_pass_run_on_gpu(const gp_pass *pass) {
  const gp_stencil_gpu_kernels *kernels = kernels_of(pass);
  gp_march_args args;
  describe_step(pass, &args);
  args.spills = gp_buffer_data(pass->scratch);
  gp_access accesses[GP_PASS_MAX_ACCESSES + 1];
  const gp_launch launch = gp_pass_launch(pass, accesses);
  GP_TRY(take_step(pass, &args, launch, accesses));
  GP_TRY(run_probe(pass, &pass->run.inject, kernels->inject, &args.step, launch));
  if (gp_pass_has_history(pass)) {
    const gp_array row = gp_pass_history(pass);
    return gp_array_copy(pass->context, &row, pass->outputs[pass->run.record.output]);
  }
  return run_probe(pass, &pass->run.record, kernels->record, &args.step, launch);
}
