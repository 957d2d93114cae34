#include "fem/form/integral.h"

#include "fem/element/apply_constants.h"
#include "fem/element/dense_matrices.h"
#include "fem/form/tape_integral.h"
#include "fem/form/transfer.h"

#include <string.h>

static bool varies_within_cells(const gp_cell_set *set, const gp_form *form) {
  for (int term = 0; term < GP_TERMS; term++) {
    const gp_array *values = form->terms[term].values;
    if (values != NULL && values->size != set->count) {
      return true;
    }
  }
  return false;
}

static gp_factor_form choose_form(const gp_cell_block *block, const gp_form *form, bool varies) {
  const gp_space *space = block->space;
  const gp_stiffness stiffness = gp_form_stiffness(form);
  if (block->on_faces) {
    return GP_FACTORS_AT_POINTS;
  }
  if (gp_is_dense(block)) {
    return block->shape.is_affine && !varies ? GP_FACTORS_OF_CELLS : GP_FACTORS_AT_POINTS;
  }
  const bool is_diagonal = stiffness == GP_NO_STIFFNESS && form->quadrature == GP_LOBATTO;
  const bool is_host = gp_device_is_host(block->device);
  if (space->order == 1 && stiffness != GP_ELASTICITY && !is_diagonal) {
    // At most 36 numbers, where the points would have up to 189.
    return !is_host || (stiffness == GP_DIFFUSION && gp_form_has_mass(form)) ? GP_FACTORS_MATRIX
           : stiffness == GP_DIFFUSION ? GP_FACTORS_DIFFUSION_MATRIX
                                       : GP_FACTORS_MASS_MATRIX;
  }
  if (block->shape.is_affine && !varies) {
    return GP_FACTORS_OF_CELLS;
  }
  // On a CPU, arithmetic is cheaper than the memory traffic that it saves.
  if (is_host && !block->shape.is_cut && space->mesh->dim == 3 &&
      space->mesh->geometry_order == 1) {
    if (stiffness == GP_DIFFUSION) {
      return GP_FACTORS_TRILINEAR;
    }
    if (stiffness == GP_NO_STIFFNESS && !is_diagonal && !varies) {
      return GP_FACTORS_DETERMINANT;
    }
  }
  return GP_FACTORS_AT_POINTS;
}

static gp_factor_layout lay_out_factors(const gp_cell_block *block, const gp_form *form,
                                        bool varies) {
  const int dim = block->space->mesh->dim;
  gp_factor_layout layout = {.form = choose_form(block, form, varies),
                             .stiffness = gp_form_stiffness(form),
                             .scalar_stride = 1,
                             .is_interleaved = gp_is_dense(block) && !block->on_faces &&
                                               !gp_device_is_host(block->device)};
  int scalars = layout.stiffness == GP_ELASTICITY  ? dim * dim + 3
                : layout.stiffness == GP_DIFFUSION ? dim * (dim + 1) / 2
                                                   : 0;
  if (layout.form == GP_FACTORS_TRILINEAR) {
    scalars = 1;
    const int side = gp_quadrature_points(block->space, form->quadrature).count;
    layout.points_start = GP_TRILINEAR_COEFFICIENTS + side * side;
  }
  layout.mass_factor = gp_form_has_mass(form) ? scalars++ : -1;

  const int points = gp_point_count(block, gp_factor_points(block, layout.form, form->quadrature));
  if (gp_is_matrix(layout.form)) {
    const int last = (1 << dim) - 1;
    layout.batch_stride =
        gp_matrix_place(layout.form, last, last) + (layout.form != GP_FACTORS_DIFFUSION_MATRIX);
  } else if (layout.form == GP_FACTORS_OF_CELLS) {
    layout.batch_stride = scalars;
  } else {
    // A CPU reads one stream, but the trilinear kernel has its stride built in. A GPU's
    // neighbouring threads read neighbouring cells or points.
    const bool is_by_point = layout.form != GP_FACTORS_TRILINEAR &&
                             (gp_device_is_host(block->device) || layout.is_interleaved);
    layout.batch_stride = layout.points_start + points * scalars;
    layout.point_stride = is_by_point ? scalars : 1;
    layout.scalar_stride = is_by_point ? 1 : points;
  }
  return layout;
}

static int64_t factor_bytes(const gp_integral *integral, gp_dtype dtype) {
  return gp_cell_room(integral->block) * integral->args.layout.batch_stride *
         (int64_t)gp_dtype_size(dtype);
}

gp_status gp_integral_create(gp_context *context, gp_cell_set *set, gp_cell_block *block,
                             const gp_form *form, gp_dtype dtype, gp_integral *integral) {
  const gp_point_choice choice = block->point_choice;
  if (form->quadrature > GP_LOBATTO || choice.space != block->space ||
      choice.degree + choice.affine_degree > 0 ||
      (block->on_faces && gp_form_stiffness(form) != GP_NO_STIFFNESS)) {
    return gp_fail(GP_ERROR_ARGUMENT, "no kernel applies this form");
  }
  integral->block = gp_cell_block_retain(block);
  gp_apply_args *args = &integral->args;
  args->layout = lay_out_factors(block, form, varies_within_cells(set, form));
  GP_TRY(gp_cell_set_prepare_tables(context, set, dtype));
  if (block->on_faces) {
    GP_TRY(gp_rule_create(context, block, form->quadrature, dtype, &integral->rule));
  } else if (gp_is_dense(block)) {
    GP_TRY(gp_upload_dense_operator(context, block, form->quadrature, dtype, args,
                                    &integral->matrices));
  } else {
    args->axis_points = gp_is_matrix(args->layout.form)
                            ? block->space->order + 1
                            : gp_axis_points(block, form->quadrature).count;
    gp_set_apply_constants(block, form->quadrature, dtype, args);
  }
  GP_TRY(gp_buffer_create(context, block->device, (size_t)factor_bytes(integral, dtype),
                          &integral->factors));
  integral->args.factors = gp_buffer_data(integral->factors);
  return gp_write_factors(context, set, block, form, &integral->args.layout, dtype,
                          integral->factors);
}

void gp_integral_release(gp_integral *integral) {
  gp_cell_block_release(integral->block);
  gp_buffer_release(integral->factors);
  gp_buffer_release(integral->rule.buffer);
  gp_buffer_release(integral->matrices);
  gp_point_tape_release(integral->tape);
  gp_cell_block_release(integral->source);
  for (int k = 0; k < 2; k++) {
    gp_buffer_release(integral->rules[k].buffer);
    gp_buffer_release(integral->term_matrices[k]);
  }
}

static const gp_kernel *kernel_for(const gp_device *device, gp_dtype dtype,
                                   const gp_apply_args *args) {
  if (gp_device_is_host(device) && args->dense != NULL) {
    return dtype == GP_F32 ? GP_BEST(gp_dense_f32_cpu) : GP_BEST(gp_dense_f64_cpu);
  }
  if (gp_device_is_host(device)) {
    return dtype == GP_F32 ? GP_BEST(gp_apply_f32_cpu) : GP_BEST(gp_apply_f64_cpu);
  }
  if (args->dense != NULL) {
    const gp_dense_kernels *dense = gp_dense_gpu_kernels(dtype);
    return args->dense_points > 0 ? dense->apply
                                  : dense->bernstein[args->table.dim - 2][args->order - 1];
  }
  const gp_apply_kernels *kernels = dtype == GP_F32 ? &gp_apply_f32_gpu : &gp_apply_f64_gpu;
  if (args->axis_points > args->table.axis_nodes + 1) {
    return kernels->cut[args->table.dim - 2][args->table.axis_nodes - 3];
  }
  const bool is_elastic = args->layout.stiffness == GP_ELASTICITY;
  return (args->table.dim == 2 ? kernels->in_2d
          : is_elastic         ? kernels->elastic
                               : kernels->scalar)[args->axis_points];
}

static gp_cell_launch grid_for(const gp_apply_args *args, gp_dtype dtype) {
  if (args->dense == NULL) {
    return gp_tile_grid(args, dtype, args->table.dim - 1);
  }
  return args->dense_points > 0
             ? gp_dense_grid(args->table.cell_nodes, args->table.components, dtype)
             : gp_bernstein_grid(args, dtype);
}

// That hides the update's traffic behind arithmetic, of which matrices have too little.
bool gp_integral_takes_direction(const gp_integral *integral) {
  return gp_device_is_host(integral->block->device) && integral->block->can_overwrite &&
         !gp_is_matrix(integral->args.layout.form) && !gp_has_general_tape(integral);
}

bool gp_integral_takes_relaxation(const gp_integral *integral, gp_vector_access access) {
  return gp_sums_apart(integral->block, access) && integral->block->can_overwrite;
}

static gp_status run(gp_context *context, const gp_integral *integral, const gp_cell_output *output,
                     const gp_cg_work *direction) {
  const gp_cell_block *block = integral->block;
  const gp_array *y = output->y, *x = output->x;
  if (gp_has_general_tape(integral)) {
    return gp_apply_general_tape(context, integral, output);
  }
  if (block->on_faces) {
    const gp_transfer_launch transfer = {
        .source = block, .target = block, .rule = integral->rule, .factors = integral->factors};
    return gp_run_transfer(context, &transfer, output, x);
  }
  enum { OWN_ACCESSES = 5 };
  gp_access accesses[OWN_ACCESSES + GP_TABLE_ACCESSES + GP_CG_ACCESSES] = {
      gp_writes(y->buffer), gp_reads(x->buffer), gp_reads(integral->factors),
      gp_reads(integral->matrices), gp_reads(integral->program)};
  gp_apply_args args = integral->args;
  args.table = gp_cell_block_table(block, y->dtype, accesses + OWN_ACCESSES);
  args.tape = gp_linear_tape_of(context, integral);
  args.access = output->access;
  args.x = gp_array_data(x);
  args.y = gp_array_data(y);
  int64_t bytes_moved = 2 * gp_array_bytes(y) + factor_bytes(integral, y->dtype);
  if (direction != NULL) {
    args.direction = direction->args;
    memcpy(accesses + OWN_ACCESSES + GP_TABLE_ACCESSES, direction->accesses,
           sizeof direction->accesses);
    bytes_moved += direction->bytes_moved - gp_array_bytes(x);
  }
  const gp_launch launch = {.kernel = kernel_for(block->device, y->dtype, &args),
                            GP_ARGS(args),
                            GP_ACCESSES(accesses),
                            .bytes_moved = bytes_moved};
  const gp_cell_launch grid =
      gp_device_is_host(block->device) ? (gp_cell_launch){0} : grid_for(&args, y->dtype);
  return gp_run_on_cells(context, block, launch, &args.table, grid, output);
}

gp_status gp_integrals_apply(gp_context *context, const gp_integral *integrals, int count,
                             gp_cell_output output, const gp_cg_work *direction) {
  gp_status status = gp_open_output(context, integrals->block, &output);
  for (int i = 0; status == GP_OK && i < count; i++) {
    status = run(context, &integrals[i], &output, i == 0 ? direction : NULL);
  }
  return gp_close_output(context, integrals->block, &output, status);
}
