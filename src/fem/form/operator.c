#include "fem/form/operator.h"

#include "array/copy.h"
#include "array/view.h"
#include "base/list.h"
#include "fem/form/ghost_penalty.h"

#include <stdlib.h>

gp_status gp_operator_create(gp_dtype dtype, bool is_atomic, gp_operator **op) {
  if (!gp_dtype_is_float(dtype)) {
    return gp_fail(GP_ERROR_ARGUMENT, "an operator must be f32 or f64, not %s",
                   gp_dtype_name(dtype));
  }
  GP_TRY(GP_ALLOC(*op, 1));
  **op = (gp_operator){.references = 1, .dtype = dtype, .is_atomic = is_atomic};
  return GP_OK;
}

static bool is_square(const gp_integral *integral) {
  return gp_integral_source(integral) == integral->block;
}

static bool fits(const gp_operator *op, const gp_integral *added) {
  const gp_integral *first = op->integral_count > 0 ? op->integrals : added;
  const gp_cell_block *block = added->block;
  return block->space == first->block->space &&
         gp_integral_source(added)->space == gp_integral_source(first)->space &&
         (op->couples || is_square(added)) && is_square(added) == is_square(first) &&
         block->device == first->block->device && block->numbering == GP_SHARED_DOFS &&
         (added->tape == NULL || added->tape->dtype == op->dtype);
}

// Takes an integral, whose making gave `status`.
static gp_status keep(gp_operator *op, gp_integral *integral, gp_status status) {
  if (status == GP_OK) {
    status = fits(op, integral)
                 ? GP_APPEND(op->integrals, op->integral_count, *integral)
                 : gp_fail(GP_ERROR_ARGUMENT, "these cells can't be an integral of the operator");
  }
  if (status != GP_OK) {
    gp_integral_release(integral);
  }
  return status;
}

gp_status gp_operator_add_tape(gp_context *context, gp_operator *op, const gp_tape_form *form) {
  gp_integral integral = {0};
  return keep(op, &integral, gp_tape_integral_create(context, form, &integral));
}

gp_status gp_operator_add(gp_context *context, gp_operator *op, gp_cell_set *set,
                          const gp_form *form) {
  const int before = op->integral_count;
  gp_status status = GP_OK;
  for (int i = 0; status == GP_OK && i < set->block_count; i++) {
    gp_integral integral = {0};
    status = keep(op, &integral,
                  gp_integral_create(context, set, set->blocks[i], form, op->dtype, &integral));
  }
  while (status != GP_OK && op->integral_count > before) {
    gp_integral_release(&op->integrals[--op->integral_count]);
  }
  return status;
}

gp_status gp_operator_add_ghost_penalty(gp_context *context, gp_operator *op,
                                        const double *weights) {
  const gp_cell_block *block = op->integrals[0].block;
  gp_csr csr = {0};
  gp_sparse_release(&op->ghost_penalty);
  gp_status status = gp_ghost_penalty(block->space, weights, &csr);
  if (status == GP_OK) {
    status = gp_sparse_create(context, block->device, op->dtype, &csr, &op->ghost_penalty);
  }
  gp_csr_release(&csr);
  return status;
}

gp_operator *gp_operator_retain(gp_operator *op) {
  op->references++;
  return op;
}

void gp_operator_release(gp_operator *op) {
  if (op != NULL && --op->references == 0) {
    for (int i = 0; i < op->integral_count; i++) {
      gp_integral_release(&op->integrals[i]);
    }
    gp_sparse_release(&op->ghost_penalty);
    free(op->integrals);
    free(op);
  }
}

static gp_vector_access access_of(const gp_operator *op, int integral, bool constrained) {
  return (gp_vector_access){
      .constrained = constrained,
      .copies_fixed = constrained && !op->integrals[integral].block->on_faces && !op->couples,
      .overwrites = integral == 0 && !op->adds,
      .atomic = op->is_atomic};
}

// Of the integrals from `first` on that are over one set.
static int set_size(const gp_operator *op, int first) {
  int end = first + 1;
  while (end < op->integral_count && op->integrals[end].block->first > 0) {
    end++;
  }
  return end - first;
}

static gp_status apply_integrals(gp_context *context, const gp_operator *op, bool constrained,
                                 const gp_cg_work *direction, const gp_array *y,
                                 const gp_array *x) {
  for (int i = 0; i < op->integral_count; i += set_size(op, i)) {
    const gp_cell_output output = {.access = access_of(op, i, constrained), .y = y, .x = x};
    GP_TRY(gp_integrals_apply(context, &op->integrals[i], set_size(op, i), output,
                              i == 0 ? direction : NULL));
  }
  if (op->ghost_penalty.rows == 0) {
    return GP_OK;
  }
  const gp_shape by_node = {2, {op->ghost_penalty.rows, op->integrals->block->space->components}};
  gp_array sums, values;
  GP_TRY(gp_view_reshape(y, by_node, &sums));
  GP_TRY(gp_view_reshape(x, by_node, &values));
  return gp_sparse_apply_add(context, &op->ghost_penalty, &sums, 1, &values);
}

static gp_status check_vectors(const gp_operator *op, const gp_array *y, const gp_array *x) {
  if (op->integral_count == 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator has no integrals");
  }
  GP_TRY(gp_check_dofs(gp_integral_source(op->integrals), op->dtype, x, "the input"));
  return gp_check_dofs(op->integrals[0].block, op->dtype, y, "the output");
}

gp_status gp_operator_apply(gp_context *context, const gp_operator *op, bool constrained,
                            const gp_array *y, const gp_array *x) {
  GP_TRY(check_vectors(op, y, x));
  gp_array input;
  gp_array output;
  GP_TRY(gp_array_stage_input(context, x, y, &input));
  gp_status status = gp_array_stage_output(context, y, &output);
  if (status == GP_OK) {
    status = apply_integrals(context, op, constrained, NULL, &output, &input);
    status = gp_array_finish_output(context, y, &output, status);
  }
  gp_array_release(&input);
  return status;
}

gp_status gp_operator_apply_to_direction(gp_context *context, const gp_operator *op,
                                         bool constrained, const gp_cg_arrays *arrays) {
  GP_TRY(check_vectors(op, arrays->ap, arrays->p));
  // Atomic sums let chunks run in any order, and so before the one that updates their DoFs.
  if (op->is_atomic || !gp_integral_takes_direction(&op->integrals[0])) {
    GP_TRY(gp_cg_run_step(context, GP_CG_UPDATE_DIRECTION, arrays));
    return gp_operator_apply(context, op, constrained, arrays->ap, arrays->p);
  }
  gp_cg_work direction;
  GP_TRY(gp_cg_prepare_step(GP_CG_UPDATE_DIRECTION, arrays, &direction));
  return apply_integrals(context, op, constrained, &direction, arrays->ap, arrays->p);
}

gp_status gp_operator_relax(gp_context *context, const gp_operator *op, bool constrained,
                            const gp_array *product, const gp_array *x,
                            const gp_relaxation_arrays *arrays) {
  GP_TRY(check_vectors(op, product, x));
  const gp_vector_access access = access_of(op, 0, constrained);
  if (set_size(op, 0) < op->integral_count || op->ghost_penalty.rows > 0 ||
      !gp_integral_takes_relaxation(op->integrals, access) || !x->is_contiguous ||
      gp_arrays_overlap(x, product)) {
    GP_TRY(gp_operator_apply(context, op, constrained, product, x));
    return gp_relax(context, arrays, product);
  }
  gp_relaxation_work work;
  GP_TRY(gp_prepare_relaxation(arrays, product, &work));
  const gp_cell_output output = {.access = access, .y = product, .x = x, .relaxation = &work};
  return gp_integrals_apply(context, op->integrals, op->integral_count, output, NULL);
}
