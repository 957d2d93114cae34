#include "fem/form/quadrature.h"

#include "array/copy.h"
#include "base/alloc.h"
#include "fem/element/densities.h"
#include "tape/generate/generate.h"

#include <stdlib.h>

// A launch of the set-up kernel, while it is put together.
typedef struct point_launch {
  gp_cell_set *set;
  gp_cell_block *block; // The one that it has come to.
  gp_quadrature quadrature;
  gp_point_args args;
  gp_buffer *in, *out, *coefficients[GP_TERMS];
  gp_cell_output output; // For a task that scatters.
  const gp_tape_call *call;
  gp_buffer *program;
  gp_device_rule rule; // This and the rest are its own.
  gp_buffer *work, *scalars, *spills;
} point_launch;

static bool is_present(gp_term_value term) {
  return term.values != NULL || term.constant != 0;
}

gp_stiffness gp_form_stiffness(const gp_form *form) {
  if (is_present(form->terms[GP_LAMBDA]) || is_present(form->terms[GP_MU])) {
    return GP_ELASTICITY;
  }
  return is_present(form->terms[GP_DIFFUSIVITY]) ? GP_DIFFUSION : GP_NO_STIFFNESS;
}

bool gp_form_has_mass(const gp_form *form) {
  return is_present(form->terms[GP_MASS]) || gp_form_stiffness(form) == GP_NO_STIFFNESS;
}

static gp_status set_coefficient(point_launch *launch, int term, gp_term_value value, int scalars) {
  const gp_cell_set *set = launch->set;
  const gp_array *array = value.values;
  launch->args.coefficients[term].constant = value.constant;
  if (array == NULL) {
    return GP_OK;
  }
  const int64_t cells = scalars * set->count;
  const bool at_points = array->size == cells * gp_point_stride(set, launch->quadrature);
  if ((!at_points && array->size != cells) || array->dtype != GP_F64 || !array->is_contiguous ||
      gp_array_device(array) != set->device) {
    return gp_fail(GP_ERROR_ARGUMENT, "a coefficient's array doesn't fit the cells");
  }
  launch->coefficients[term] = array->buffer;
  launch->args.coefficients[term].values = gp_array_data(array);
  launch->args.coefficients[term].at_points = at_points;
  return GP_OK;
}

static gp_status set_form(point_launch *launch, const gp_form *form) {
  const gp_space *space = launch->set->space;
  if (gp_form_stiffness(form) == GP_ELASTICITY && space->components != space->mesh->dim) {
    return gp_fail(GP_ERROR_ARGUMENT, "elasticity needs a space with %d components, not %d",
                   space->mesh->dim, space->components);
  }
  for (int term = 0; term < GP_TERMS; term++) {
    GP_TRY(set_coefficient(launch, term, form->terms[term], 1));
  }
  return GP_OK;
}

static gp_status set_sums(point_launch *launch, const gp_array *sums) {
  GP_TRY(gp_check_dofs(launch->set->blocks[0], GP_F64, sums, "the result"));
  if (!sums->is_contiguous) {
    return gp_fail(GP_ERROR_ARGUMENT, "the result must be contiguous");
  }
  launch->output = (gp_cell_output){.access = launch->args.access, .y = sums};
  launch->out = sums->buffer;
  launch->args.out = gp_array_data(sums);
  return GP_OK;
}

static gp_status upload_scalars(gp_context *context, point_launch *launch) {
  const gp_tape *tape = launch->call->tape->tape;
  gp_scalar *scalars;
  GP_TRY(GP_ALLOC(scalars, tape->scalar_count));
  gp_status status = gp_tape_scalars(tape, launch->call->numbers, scalars);
  if (status == GP_OK) {
    status = gp_buffer_create_from(context, launch->block->device, scalars,
                                   (size_t)tape->scalar_count * sizeof *scalars, &launch->scalars);
  }
  free(scalars);
  launch->args.tape.scalars = gp_buffer_data(launch->scalars);
  return status;
}

static gp_status prepare_tape(gp_context *context, point_launch *launch) {
  const gp_cell_block *block = launch->block;
  gp_tape *tape = launch->call->tape->tape;
  gp_program *program = &launch->args.tape.program;
  GP_TRY(gp_tape_on(context, tape, block->device, program, &launch->program));
  if (gp_device_is_host(block->device)) {
    const int64_t points = block->count * gp_point_count(block, GP_GAUSS);
    program->generated =
        gp_generate_block(context, block->device, &tape->on_host, program, points, NULL);
  }
  return tape->scalar_count > 0 ? upload_scalars(context, launch) : GP_OK;
}

static const gp_kernel *kernel_for(const gp_context *context, const point_launch *launch) {
  const gp_cell_block *block = launch->block;
  if (gp_device_is_host(block->device)) {
    return launch->call != NULL ? GP_BEST(gp_setup_tape_cpu) : GP_BEST(gp_points_cpu);
  }
  return launch->call == NULL
             ? &gp_fem_points
             : gp_setup_tape_kernel(context, block->device, launch->call->tape,
                                    block->count * gp_point_count(block, GP_GAUSS));
}

static gp_status prepare_and_run(gp_context *context, point_launch *launch) {
  gp_cell_block *block = launch->block;
  gp_point_args *args = &launch->args;
  const bool is_host = gp_device_is_host(block->device);
  GP_TRY(gp_cell_block_prepare_geometry(context, block));
  GP_TRY(gp_rule_create(context, block, launch->quadrature, GP_F64, &launch->rule));
  args->rule = gp_buffer_data(launch->rule.buffer);
  args->nodes = gp_buffer_data(block->points);
  args->cell_nodes = gp_buffer_data(block->map_nodes);
  args->batch_count = launch->set->count / block->lanes;
  args->first_batch = block->first / block->lanes;
  args->point_stride = gp_point_stride(launch->set, launch->quadrature);
  args->work.array_size = launch->rule.array_size;
  GP_TRY(launch->call != NULL ? prepare_tape(context, launch) : GP_OK);
  gp_buffer *densities = NULL;
  if (block->shape.is_cut && args->task != GP_WRITE_COORDINATES && args->in == NULL) {
    GP_TRY(gp_prepare_densities(context, block, launch->quadrature, &densities));
    args->densities = gp_buffer_data(densities);
    args->density_scalars = gp_density_scalars(block);
  }
  gp_cell_launch grid = {0};
  if (!is_host) {
    const size_t bytes =
        sizeof(double) * (size_t)gp_point_work_arrays(args) * (size_t)args->work.array_size;
    grid = gp_looping_grid(block, args->work.array_size, bytes);
    GP_TRY(
        gp_buffer_create(context, block->device, (size_t)grid.max_blocks * bytes, &launch->work));
    GP_TRY(gp_program_create_spills(context, block->device, &args->tape.program,
                                    grid.max_blocks * grid.threads[0], &launch->spills));
    args->work.memory = gp_buffer_data(launch->work);
    args->tape.spills = gp_buffer_data(launch->spills);
  }

  enum { OWN_ACCESSES = 10 };
  gp_access accesses[OWN_ACCESSES + GP_TERMS + GP_TABLE_ACCESSES] = {
      gp_writes(launch->out),    gp_writes(launch->work),
      gp_reads(launch->in),      gp_reads(launch->rule.buffer),
      gp_reads(block->points),   gp_reads(block->map_nodes),
      gp_reads(launch->program), gp_reads(launch->scalars),
      gp_writes(launch->spills), gp_reads(densities)};
  for (int term = 0; term < GP_TERMS; term++) {
    accesses[OWN_ACCESSES + term] = gp_reads(launch->coefficients[term]);
  }
  args->table = gp_cell_block_table(block, GP_F64, accesses + OWN_ACCESSES + GP_TERMS);
  const gp_launch record = {.kernel = kernel_for(context, launch),
                            GP_ARGS(*args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = (int64_t)launch->out->memory.bytes};
  return gp_run_on_cells(context, block, record, &args->table, grid, &launch->output);
}

static gp_status run_on_block(gp_context *context, point_launch launch, gp_cell_block *block) {
  launch.block = block;
  const gp_status status = block->count > 0 ? prepare_and_run(context, &launch) : GP_OK;
  gp_buffer_release(launch.rule.buffer);
  gp_buffer_release(launch.work);
  gp_buffer_release(launch.scalars);
  gp_buffer_release(launch.spills);
  return status;
}

static gp_status run(gp_context *context, point_launch *launch) {
  const gp_cell_set *set = launch->set;
  if (launch->args.in != NULL || gp_task_scatters(&launch->args)) {
    GP_TRY(gp_cell_set_prepare_tables(context, set, GP_F64));
  }
  gp_status status = gp_task_scatters(&launch->args)
                         ? gp_open_output(context, set->blocks[0], &launch->output)
                         : GP_OK;
  for (int i = 0; status == GP_OK && i < set->block_count; i++) {
    status = run_on_block(context, *launch, set->blocks[i]);
  }
  return gp_close_output(context, set->blocks[0], &launch->output, status);
}

static int field_count(const gp_space *space, gp_point_task task) {
  const int dim = space->mesh->dim;
  switch (task) {
  case GP_WRITE_WEIGHTS:
    return 1;
  case GP_WRITE_INVERSE_JACOBIANS:
    return dim * dim;
  case GP_WRITE_VALUES:
    return space->components;
  case GP_WRITE_GRADIENTS:
    return space->components * dim;
  default:
    return dim;
  }
}

gp_status gp_evaluate_at_points(gp_context *context, gp_cell_set *set, gp_quadrature quadrature,
                                gp_point_task task, const gp_array *u, gp_array *result) {
  point_launch launch = {.set = set, .quadrature = quadrature, .args = {.task = task}};
  gp_array input = {0};
  if (u != NULL) {
    GP_TRY(gp_check_dofs(set->blocks[0], GP_F64, u, "the field"));
    GP_TRY(gp_array_stage_input(context, u, NULL, &input));
    launch.in = input.buffer;
    launch.args.in = gp_array_data(&input);
  }
  const gp_shape shape = {4,
                          {field_count(set->space, task), set->count / set->lanes,
                           gp_point_stride(set, quadrature), set->lanes}};
  gp_status status = gp_array_create(context, set->device, GP_F64, shape, result);
  if (status == GP_OK) {
    launch.args.output_scalars = (int)shape.extents[0];
    launch.out = result->buffer;
    launch.args.out = gp_array_data(result);
    status = gp_array_keep_if_ok(result, run(context, &launch));
  }
  gp_array_release(&input);
  return status;
}

gp_status gp_add_integrals(gp_context *context, gp_cell_set *set, gp_quadrature quadrature,
                           gp_term_value density, bool constrained, const gp_array *sums) {
  point_launch launch = {
      .set = set,
      .quadrature = quadrature,
      .args = {.task = GP_ADD_INTEGRALS, .access = {.constrained = constrained}}};
  GP_TRY(set_coefficient(&launch, 0, density, set->space->components));
  GP_TRY(set_sums(&launch, sums));
  return run(context, &launch);
}

gp_status gp_add_conforming_diagonal(gp_context *context, gp_cell_set *set, const gp_form *form,
                                     const gp_array *sums) {
  point_launch launch = {
      .set = set, .quadrature = form->quadrature, .args = {.task = GP_ADD_DIAGONAL}};
  launch.args.layout.stiffness = gp_form_stiffness(form);
  launch.args.layout.mass_factor = gp_form_has_mass(form) ? 0 : -1;
  GP_TRY(set_form(&launch, form));
  GP_TRY(set_sums(&launch, sums));
  return run(context, &launch);
}

gp_quadrature gp_factor_points(const gp_cell_block *block, gp_factor_form form,
                               gp_quadrature quadrature) {
  if (form == GP_FACTORS_OF_CELLS) {
    return GP_CENTRE;
  }
  if (form == GP_FACTORS_DETERMINANT) {
    return GP_THREE_PLANES;
  }
  const bool is_scaled = quadrature == GP_GAUSS && !block->on_faces && !gp_is_matrix(form);
  return is_scaled ? GP_SCALED_GAUSS : quadrature;
}

gp_status gp_write_factors(gp_context *context, gp_cell_set *set, gp_cell_block *block,
                           const gp_form *form, const gp_factor_layout *layout, gp_dtype dtype,
                           gp_buffer *factors) {
  point_launch launch = {.set = set,
                         .quadrature = gp_factor_points(block, layout->form, form->quadrature),
                         .out = factors,
                         .args = {.task = GP_WRITE_FACTORS,
                                  .out = gp_buffer_data(factors),
                                  .layout = *layout,
                                  .writes_f32 = dtype == GP_F32}};
  GP_TRY(set_form(&launch, form));
  return run_on_block(context, launch, block);
}

static bool is_at_points(const gp_cell_set *set, const gp_array *array, int scalars) {
  return array != NULL && array->dtype == GP_F64 && array->is_contiguous &&
         gp_array_device(array) == set->device &&
         array->size == scalars * set->count * gp_point_stride(set, GP_GAUSS) &&
         (uintptr_t)gp_array_data(array) % (sizeof(double) * (size_t)set->lanes) == 0;
}

static gp_status set_call(const gp_tape_call *call, point_launch *launch) {
  const int inputs = call->tape->tape->program.input_count - GP_GEOMETRY_INPUTS;
  if (call->tape->dtype != GP_F64 ||
      (inputs != 0 && !is_at_points(call->set, call->inputs, inputs))) {
    return gp_fail(GP_ERROR_ARGUMENT, "a tape's inputs don't fit the cells");
  }
  launch->set = call->set;
  launch->call = call;
  launch->args.task = GP_RUN_TAPE;
  if (inputs > 0) {
    launch->in = call->inputs->buffer;
    launch->args.tape.inputs = gp_array_data(call->inputs);
  }
  return GP_OK;
}

static gp_status fail_on_outputs(void) {
  return gp_fail(GP_ERROR_ARGUMENT, "a tape's outputs don't fit their use");
}

gp_status gp_store_tape_at_points(gp_context *context, const gp_tape_call *call,
                                  const gp_array *out) {
  const int outputs = call->tape->tape->program.output_count;
  if (!is_at_points(call->set, out, outputs)) {
    return fail_on_outputs();
  }
  point_launch launch = {.out = out->buffer,
                         .args = {.out = gp_array_data(out), .output_scalars = outputs}};
  GP_TRY(set_call(call, &launch));
  return run(context, &launch);
}

gp_status gp_integrate_tape(gp_context *context, const gp_tape_call *call, gp_tape_task task,
                            gp_terms terms, bool constrained, const gp_array *sums) {
  const gp_space *space = call->set->space;
  const int count = gp_term_count(space->mesh->dim, terms);
  const int each = task == GP_INTEGRATE_SQUARES ? count * (count + 1) / 2 : count;
  if (count == 0 || call->tape->tape->program.output_count != space->components * each) {
    return fail_on_outputs();
  }
  point_launch launch = {
      .set = call->set,
      .args = {.access = {.constrained = constrained}, .tape = {.task = task, .terms = terms}}};
  GP_TRY(set_sums(&launch, sums));
  GP_TRY(set_call(call, &launch));
  return run(context, &launch);
}

gp_status gp_store_tape_factors(gp_context *context, const gp_tape_call *call, gp_cell_block *block,
                                int cell_factors, gp_dtype dtype, gp_buffer *factors) {
  const int at_points = call->tape->tape->program.output_count - cell_factors;
  point_launch launch = {
      .out = factors,
      .args = {.out = gp_buffer_data(factors),
               .layout.batch_stride = cell_factors + at_points * gp_point_count(block, GP_GAUSS),
               .layout.is_interleaved = gp_is_dense(block) && !gp_device_is_host(block->device),
               .writes_f32 = dtype == GP_F32,
               .tape = {.task = GP_STORE_FACTORS, .cell_factors = cell_factors}}};
  GP_TRY(set_call(call, &launch));
  return run_on_block(context, launch, block);
}
