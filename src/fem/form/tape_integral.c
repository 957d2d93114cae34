#include "fem/form/tape_integral.h"

#include "base/integer.h"
#include "fem/element/apply_constants.h"
#include "fem/element/dense_matrices.h"

static bool fits(const gp_tape_form *form) {
  const gp_cell_block *block = form->factors.set->blocks[form->block];
  const gp_cell_block *source = form->source->blocks[form->block];
  const gp_program *program = &form->tape->tape->program;
  const int dim = block->space->mesh->dim, factors = form->factors.tape->tape->program.output_count;
  const int inputs = source->space->components * gp_term_count(dim, form->trial);
  const int outputs = block->space->components * gp_term_count(dim, form->test);
  return source->chunks == block->chunks && source->count == block->count &&
         source->device == block->device && source->shape.kind == block->shape.kind &&
         gp_point_count(source, GP_GAUSS) == gp_point_count(block, GP_GAUSS) && inputs > 0 &&
         outputs > 0 && program->input_count == inputs + 1 + factors &&
         program->output_count == outputs && form->cell_factors >= 0 &&
         form->cell_factors <= factors && form->tape->tape->scalar_count == 0;
}

static bool suits_sum_factorisation(const gp_tape_form *form) {
  const gp_cell_block *block = form->factors.set->blocks[form->block];
  const int order = block->space->order;
  const bool is_cut_on_host = block->shape.is_cut && gp_device_is_host(block->device);
  return !gp_is_dense(block) && !block->on_faces && form->source == form->factors.set &&
         form->trial.has_gradient && form->test.has_gradient &&
         block->point_choice.space->order == order &&
         gp_axis_points(block, GP_GAUSS).count == (is_cut_on_host ? 2 * order + 1 : order + 2);
}

// A tape that is the same throughout a cell acts on a derivative's coefficients as on its values.
// That integrates exactly, so the residual's rule must too.
static bool takes_coefficients(const gp_integral *integral) {
  const gp_linear_tape *tape = &integral->args.tape;
  const gp_point_choice rule = integral->block->point_choice;
  const int order = gp_bernstein_order(integral->block, tape->test);
  const int degree = rule.affine_degree > 0 ? rule.affine_degree
                     : rule.degree > 0      ? rule.degree
                                            : 2 * rule.space->order;
  return order > 0 && order == gp_bernstein_order(gp_integral_source(integral), tape->trial) &&
         !tape->test.has_value && !tape->trial.has_value && tape->point_factors == 0 &&
         integral->block->shape.is_affine && degree >= 2 * order - 2;
}

static gp_status prepare_general_kernel(gp_context *context, const gp_tape_form *form,
                                        gp_dtype dtype, gp_integral *integral) {
  const gp_cell_block *blocks[2] = {integral->source, integral->block};
  const gp_terms terms[2] = {form->trial, form->test};
  integral->takes_coefficients = takes_coefficients(integral);
  for (int k = 0; k < 2; k++) {
    GP_TRY(gp_rule_create(context, blocks[k], GP_GAUSS, dtype, &integral->rules[k]));
    if (gp_is_dense(blocks[k])) {
      GP_TRY(
          gp_upload_term_matrix(context, blocks[k], terms[k], dtype, &integral->term_matrices[k]));
    }
  }
  return GP_OK;
}

gp_status gp_tape_integral_create(gp_context *context, const gp_tape_form *form,
                                  gp_integral *integral) {
  if (form->source->block_count != form->factors.set->block_count || !fits(form)) {
    return gp_fail(GP_ERROR_ARGUMENT, "a linear tape doesn't fit its spaces");
  }
  const gp_dtype dtype = form->tape->dtype;
  gp_cell_block *block = integral->block =
      gp_cell_block_retain(form->factors.set->blocks[form->block]);
  integral->source = gp_cell_block_retain(form->source->blocks[form->block]);
  integral->tape = gp_point_tape_retain(form->tape);
  gp_apply_args *args = &integral->args;
  args->tape = (gp_linear_tape){.trial = form->trial,
                                .test = form->test,
                                .cell_factors = form->cell_factors,
                                .point_factors = form->factors.tape->tape->program.output_count -
                                                 form->cell_factors,
                                .scale = form->scale};
  integral->points = gp_point_count(block, GP_GAUSS);
  const int stride = form->cell_factors + args->tape.point_factors * integral->points;
  args->layout = (gp_factor_layout){GP_FACTORS_OF_TAPE, GP_DIFFUSION, .mass_factor = -1,
                                    .batch_stride = stride};
  GP_TRY(gp_tape_on(context, form->tape->tape, block->device, &args->tape.program,
                    &integral->program));
  GP_TRY(gp_cell_set_prepare_tables(context, form->factors.set, dtype));
  GP_TRY(gp_cell_set_prepare_tables(context, form->source, dtype));
  if (suits_sum_factorisation(form)) {
    args->axis_points = gp_axis_points(block, GP_GAUSS).count;
    gp_set_apply_constants(block, GP_GAUSS, dtype, args);
  }
  if (args->axis_points == 0 || !gp_device_is_host(block->device)) { // A GPU may lack a compiler.
    GP_TRY(prepare_general_kernel(context, form, dtype, integral));
  }
  const size_t bytes = (size_t)(gp_cell_room(block) * stride) * gp_dtype_size(dtype);
  GP_TRY(gp_buffer_create(context, block->device, bytes, &integral->factors));
  args->factors = gp_buffer_data(integral->factors);
  return gp_store_tape_factors(context, &form->factors, block, form->cell_factors, dtype,
                               integral->factors);
}

gp_linear_tape gp_linear_tape_of(const gp_context *context, const gp_integral *integral) {
  const gp_cell_block *block = integral->block;
  gp_linear_tape tape = integral->args.tape;
  if (integral->tape != NULL && gp_device_is_host(block->device)) {
    gp_generate_linear_tape(context, block->device, integral->tape,
                            gp_cell_block_lanes(block, integral->tape->dtype),
                            block->count * block->cell_nodes, &tape);
  }
  return tape;
}

// Chooses how the generated kernel takes a cell. Its grid is left alone if that is as the
// interpreter does.
static gp_tape_sizes plan_sizes(const gp_integral *integral, gp_cell_launch *grid) {
  enum { NODES_OF_THREAD = 5, MAX_ROWS = 32 };
  const gp_cell_block *block = integral->block, *source = gp_integral_source(integral);
  const gp_linear_tape *tape = &integral->args.tape;
  const gp_dtype dtype = integral->tape->dtype;
  const int dim = block->space->mesh->dim;
  gp_tape_sizes sizes = {dim,
                         integral->points,
                         tape->cell_factors,
                         tape->point_factors,
                         source->space->components,
                         source->cell_nodes,
                         block->space->components,
                         block->cell_nodes,
                         .rows = 0};
  if (integral->args.axis_points > 0) {
    gp_apply_args args = integral->args;
    args.table = (gp_cell_table){.dim = dim, .components = sizes.test_components};
    const gp_cell_launch tiles =
        gp_tile_grid(&args, dtype, dim + (tape->trial.has_value || tape->test.has_value));
    if (tiles.shared_bytes <= GP_PORTABLE_SHARED_BYTES &&
        tiles.threads[0] * tiles.threads[1] <= GP_APPLY_THREADS) {
      sizes.axis_points = args.axis_points;
      *grid = tiles;
    }
  } else if (gp_is_dense(block)) {
    int rows = 1;
    while (rows * NODES_OF_THREAD < gp_max(sizes.trial_nodes, sizes.test_nodes)) {
      rows *= 2;
    }
    if (rows <= MAX_ROWS) {
      const int cells = GP_DENSE_THREADS / rows;
      const int values = cells * (source->slots + rows * tape->program.output_count);
      sizes.rows = rows;
      *grid = (gp_cell_launch){{cells, rows, 1}, cells, (size_t)values * gp_dtype_size(dtype), 0};
    }
  }
  return sizes;
}

// Gives a GPU's kernel. Its grid stays all zeros if it loops over the cells.
static const gp_kernel *choose_kernel(const gp_context *context, const gp_integral *integral,
                                      gp_cell_launch *grid) {
  const gp_kernel *interpreter =
      integral->tape->dtype == GP_F32 ? &gp_fem_linear_tape_f32 : &gp_fem_linear_tape_f64;
  gp_cell_launch own = {0};
  const gp_tape_sizes sizes = plan_sizes(integral, &own);
  gp_kernel model = *interpreter;
  if (sizes.axis_points > 0) {
    model.args_size = sizeof(gp_apply_args);
    model.max_block_threads = GP_APPLY_THREADS;
  }
  const gp_kernel *kernel =
      gp_linear_tape_kernel(context, integral->block->device, integral->tape, &sizes, &model);
  *grid = kernel != &model ? own : *grid;
  return kernel != &model ? kernel : interpreter;
}

static gp_status launch(gp_context *context, const gp_integral *integral,
                        const gp_cell_output *output, gp_buffer **scratch) {
  const gp_cell_block *block = integral->block, *source = gp_integral_source(integral);
  const gp_dtype dtype = output->y->dtype;
  const int size = (int)gp_max(integral->rules[0].array_size, integral->rules[1].array_size);
  const bool is_host = gp_device_is_host(block->device);
  gp_cell_launch grid = {0};
  const gp_kernel *kernel = !is_host          ? choose_kernel(context, integral, &grid)
                            : dtype == GP_F32 ? GP_BEST(gp_linear_tape_f32_cpu)
                                              : GP_BEST(gp_linear_tape_f64_cpu);
  if (!is_host && grid.cells_in_block == 0) {
    const size_t bytes = gp_dtype_size(dtype) * GP_LINEAR_WORK_ARRAYS * (size_t)size;
    grid = gp_looping_grid(block, size, bytes);
    GP_TRY(gp_buffer_create(context, block->device, (size_t)grid.max_blocks * bytes, &scratch[0]));
    GP_TRY(gp_program_create_spills(context, block->device, &integral->args.tape.program,
                                    grid.max_blocks * grid.threads[0], &scratch[1]));
  }
  enum { OWN_ACCESSES = 10 };
  gp_access accesses[OWN_ACCESSES + 2 * GP_TABLE_ACCESSES] = {gp_writes(output->y->buffer),
                                                              gp_writes(scratch[0]),
                                                              gp_writes(scratch[1]),
                                                              gp_reads(output->x->buffer),
                                                              gp_reads(integral->factors),
                                                              gp_reads(integral->program),
                                                              gp_reads(integral->rules[0].buffer),
                                                              gp_reads(integral->rules[1].buffer),
                                                              gp_reads(integral->term_matrices[0]),
                                                              gp_reads(integral->term_matrices[1])};
  gp_linear_args args = {
      .table = gp_cell_block_table(block, dtype, accesses + OWN_ACCESSES),
      .source = gp_cell_block_table(source, dtype, accesses + OWN_ACCESSES + GP_TABLE_ACCESSES),
      .access = output->access,
      .work = {gp_buffer_data(scratch[0]), size},
      .rules = {gp_buffer_data(integral->rules[0].buffer),
                gp_buffer_data(integral->rules[1].buffer)},
      .matrices = {gp_buffer_data(integral->term_matrices[0]),
                   gp_buffer_data(integral->term_matrices[1])},
      .bernstein_orders = {gp_bernstein_order(source, integral->args.tape.trial),
                           gp_bernstein_order(block, integral->args.tape.test)},
      .takes_coefficients = integral->takes_coefficients,
      .tape = gp_linear_tape_of(context, integral),
      .spills = gp_buffer_data(scratch[1]),
      .factors = integral->args.factors,
      .x = gp_array_data(output->x),
      .y = gp_array_data(output->y)};
  const int64_t bytes_moved = gp_array_bytes(output->x) + gp_array_bytes(output->y) +
                              (int64_t)integral->factors->memory.bytes;
  gp_launch record = {
      .kernel = kernel, GP_ARGS(args), GP_ACCESSES(accesses), .bytes_moved = bytes_moved};
  if (is_host || kernel->args_size == sizeof args) {
    return gp_run_on_cells(context, block, record, &args.table, grid, output);
  }
  gp_apply_args on_tiles = integral->args;
  on_tiles.table = args.table;
  on_tiles.access = args.access;
  on_tiles.x = args.x;
  on_tiles.y = args.y;
  record.args = &on_tiles;
  record.args_size = sizeof on_tiles;
  return gp_run_on_cells(context, block, record, &on_tiles.table, grid, output);
}

gp_status gp_apply_general_tape(gp_context *context, const gp_integral *integral,
                                const gp_cell_output *output) {
  gp_buffer *scratch[2] = {NULL}; // On a GPU: the work space, and the registers that spill.
  const gp_status status =
      integral->block->count > 0 ? launch(context, integral, output, scratch) : GP_OK;
  gp_buffer_release(scratch[0]);
  gp_buffer_release(scratch[1]);
  return status;
}
