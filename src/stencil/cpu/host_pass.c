// A pass on the CPU, which is one sweep.
#include "array/view.h"
#include "base/alloc.h"
#include "runtime/ordering.h"
#include "stencil/cpu/generate.h"
#include "stencil/pass.h"

#include <string.h>

enum { STREAMED_HISTORY = 16 << 20 }; // Bytes.

static gp_sweep_role role_of(const gp_pass *pass, int field) {
  const gp_stencil *stencil = pass->stencil;
  if (field >= stencil->output_count) {
    return pass->run.step_strides[field] != 0 ? GP_ROLE_SERIES : GP_ROLE_CONSTANT;
  }
  return stencil->is_stored[field]  ? GP_ROLE_COMPUTED
         : pass->trails[field] >= 0 ? GP_ROLE_TRAILING
                                    : GP_ROLE_COPIED;
}

static void describe_stage(const gp_pass *pass, int number, gp_sweep *sweep) {
  const gp_stencil_stage *stage = &pass->stencil->stages[number];
  gp_sweep_stage *described = &sweep->stages[number];
  described->ops = gp_buffer_data(stage->op_buffer);
  described->op_count = stage->op_count;
  described->line_count = stage->line_count;
  described->star = stage->star;
  described->tape = pass->tapes[number];
  described->scalars = gp_buffer_data(stage->scalar_buffer);
  described->generated = NULL;
  memcpy(described->margins, stage->margins, sizeof stage->margins);
  for (int i = 0; i < stage->op_count && number > 0; i++) {
    if (stage->ops[i].code == GP_STENCIL_STORE) {
      sweep->value_stages[stage->ops[i].slot - sweep->field_count] = (unsigned char)number;
    }
  }
}

// What changes from one pass of a run to the next.
static void describe_arrays(const gp_pass *pass, gp_sweep *sweep) {
  const gp_stencil *stencil = pass->stencil;
  gp_pass_describe_arrays(pass, sweep->fields, sweep->outputs);
  sweep->splats = sweep->has_halo = 0;
  for (int field = 0; field < stencil->field_count; field++) {
    const bool is_uniform = sweep->fields[field].strides[GP_X] == 0 && sweep->axes[GP_X].extent > 1;
    sweep->splats |= (uint32_t)(is_uniform && !stencil->has_halo_along_x[field]) << field;
    sweep->has_halo |= (uint32_t)stencil->has_halo[field] << field;
  }
  sweep->has_fixed_rows_already = pass->has_fixed_cells_already;
  sweep->inject = gp_pass_series(pass, &pass->run.inject);
  sweep->record = gp_pass_series(pass, &pass->run.record);
  sweep->history = (gp_stencil_field){0};
  if (gp_pass_has_history(pass)) {
    const gp_array first = gp_pass_history(pass);
    sweep->history = gp_pass_describe_array(pass, &first);
    sweep->streams_history = gp_array_bytes(&pass->run.record.table) > STREAMED_HISTORY;
    sweep->record.output = pass->run.record.output;
    sweep->record.step_stride = pass->run.record.table.strides[0];
  }
}

static void describe_sweep(const gp_pass *pass, gp_sweep *sweep) {
  const gp_stencil_cpu_kernels *kernels = GP_BEST(gp_stencil_cpu);
  const gp_stencil *stencil = pass->stencil;
  sweep->kernels = stencil->dtype == GP_F32 ? kernels->f32 : kernels->f64;
  gp_pass_describe_axes(pass, sweep->axes);
  sweep->has_fixed_rows = false;
  for (int i = 0; i < 2 * GP_X; i++) {
    sweep->has_fixed_rows |= gp_stencil_band(&sweep->axes[i / 2], i % 2) > 0;
  }
  sweep->ends = gp_buffer_data(stencil->ends_buffer);
  sweep->field_count = stencil->field_count;
  sweep->output_count = stencil->output_count;
  sweep->value_count = stencil->value_count;
  sweep->stage_count = stencil->stage_count;
  for (int k = 0; k < gp_max(stencil->field_count, stencil->output_count); k++) {
    sweep->roles[k] = (unsigned char)role_of(pass, k);
    sweep->copies[k] = (signed char)stencil->copies[k];
    sweep->step_strides[k] = pass->run.step_strides[k];
  }
  for (int i = 0; i < stencil->stage_count; i++) {
    describe_stage(pass, i, sweep);
  }
  sweep->is_in_place = pass->is_in_place;
  memcpy(sweep->skipped, pass->skipped, sizeof sweep->skipped);
  describe_arrays(pass, sweep);
}

int gp_pass_best_depth_on_host(const gp_pass *pass) {
  gp_sweep sweep;
  describe_sweep(pass, &sweep);
  return gp_sweep_best_depth(&sweep, pass->run.steps, pass->device->info.multiprocessors);
}

// A tiling, and all that it depends on besides the stencil.
typedef struct gp_host_plan {
  int depth, threads;
  int64_t extents[3], skipped[3][2];
  unsigned char roles[GP_STENCIL_MAX_FIELDS];
  gp_stencil_field fields[GP_STENCIL_MAX_FIELDS], outputs[GP_STENCIL_MAX_FIELDS];
  bool injects;
  gp_tiling tiling;
} gp_host_plan;

static bool have_same_strides(const gp_stencil_field *a, const gp_stencil_field *b, int count) {
  int64_t differences = 0;
  for (int k = 0; k < count; k++) {
    for (int axis = GP_Z; axis <= GP_X; axis++) {
      differences |= a[k].strides[axis] ^ b[k].strides[axis];
    }
  }
  return differences == 0;
}

static bool suits(const gp_host_plan *plan, const gp_sweep *sweep, int depth, int threads) {
  bool is_same = plan->depth == depth && plan->threads == threads &&
                 plan->injects == (sweep->inject.count > 0);
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    is_same &= plan->extents[axis] == sweep->axes[axis].extent;
  }
  return is_same && memcmp(plan->skipped, sweep->skipped, sizeof plan->skipped) == 0 &&
         memcmp(plan->roles, sweep->roles, (size_t)sweep->field_count) == 0 &&
         have_same_strides(plan->fields, sweep->fields, sweep->field_count) &&
         have_same_strides(plan->outputs, sweep->outputs, sweep->output_count);
}

// Planning takes as long as a step of a small grid, so a stencil keeps its last plan.
static gp_status plan_sweep(gp_stencil *stencil, gp_sweep *sweep, int depth, int threads) {
  if (stencil->last_plan == NULL) {
    GP_TRY(GP_ALLOC(stencil->last_plan, 1));
  }
  gp_host_plan *plan = stencil->last_plan;
  if (suits(plan, sweep, depth, threads)) {
    sweep->tiling = plan->tiling;
    return GP_OK;
  }
  gp_sweep_plan(sweep, depth, threads);
  plan->depth = depth;
  plan->threads = threads;
  plan->injects = sweep->inject.count > 0;
  plan->tiling = sweep->tiling;
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    plan->extents[axis] = sweep->axes[axis].extent;
  }
  memcpy(plan->skipped, sweep->skipped, sizeof plan->skipped);
  memcpy(plan->roles, sweep->roles, (size_t)sweep->field_count);
  memcpy(plan->fields, sweep->fields, (size_t)sweep->field_count * sizeof *plan->fields);
  memcpy(plan->outputs, sweep->outputs, (size_t)sweep->output_count * sizeof *plan->outputs);
  return GP_OK;
}

gp_status gp_pass_reserve_on_host(gp_pass *pass, int depth) {
  gp_sweep *sweep = &pass->sweep;
  describe_sweep(pass, sweep);
  GP_TRY(plan_sweep(pass->stencil, sweep, depth, pass->device->info.multiprocessors));
  // So that passes over similar grids take the same block from the pool. Only used pages count.
  size_t rounded = 4096;
  while (rounded < (size_t)sweep->tiling.threads * sweep->tiling.thread_bytes) {
    rounded *= 2;
  }
  GP_TRY(gp_buffer_create(pass->context, pass->device, rounded, &pass->scratch));
  sweep->scratch = gp_buffer_data(pass->scratch);
  return GP_OK;
}

gp_launch gp_pass_launch_on_host(gp_pass *pass, gp_access accesses[GP_PASS_MAX_ACCESSES]) {
  gp_sweep *sweep = &pass->sweep;
  if (pass->may_have_moved) {
    describe_arrays(pass, sweep);
  }
  sweep->tiling.depth = (int)pass->run.steps;
  gp_sweep_use_generated_code(pass->context, pass->device, pass->stencil, gp_pass_updates(pass),
                              sweep);
  gp_launch launch = gp_pass_launch(pass, accesses);
  launch.kernel = &gp_sweep_kernel;
  launch.args = sweep;
  launch.args_size = sizeof *sweep;
  return launch;
}

gp_status gp_pass_run_on_host(gp_pass *pass) {
  gp_access accesses[GP_PASS_MAX_ACCESSES];
  const gp_launch launch = gp_pass_launch_on_host(pass, accesses);
  GP_TRY(gp_pass_remember_line(pass));
  return gp_run(pass->context, pass->device, &launch);
}
