#include "fem/assemble.h"

#include "array/copy.h"
#include "array/view.h"
#include "fem/space/pattern.h"
#include "runtime/alloc.h"

#include <stdlib.h>

// The columns of all the cells' matrices, one slot at a time.
typedef struct columns {
  const gp_operator_part *part;
  gp_cell_set *set; // With private DoFs.
  gp_array unit, product;
  void *entries;  // The product, on the host.
  unsigned *dofs; // Positions x slots.
  int slot;
} columns;

static double entry_at(const columns *c, int64_t at) {
  return c->product.dtype == GP_F32 ? ((const float *)c->entries)[at]
                                    : ((const double *)c->entries)[at];
}

static gp_status open_columns(gp_context *context, gp_dtype dtype, columns *c) {
  GP_TRY(gp_cell_set_private_copy(c->part->set, &c->set));
  GP_TRY(gp_cell_set_prepare_table(context, c->set, dtype));
  const gp_shape shape = {2, {c->set->count, c->set->slots}};
  GP_TRY(gp_array_create(context, c->set->device, dtype, shape, &c->unit));
  GP_TRY(gp_array_create(context, c->set->device, dtype, shape, &c->product));
  GP_TRY(GP_ALLOC(c->dofs, c->set->dof_count));
  c->entries = gp_alloc((size_t)c->set->dof_count, gp_dtype_size(dtype));
  if (c->entries == NULL) {
    return GP_ERROR_MEMORY;
  }
  for (int64_t position = 0; position < c->set->count; position++) {
    gp_cell_set_dofs(c->set, position, c->dofs + position * c->set->slots);
  }
  return gp_array_set_all(context, &c->unit, &(double){0});
}

static gp_status compute_column(gp_context *context, columns *c) {
  const void *one = c->unit.dtype == GP_F32 ? (const void *)&(float){1} : &(double){1};
  const gp_array slot = gp_view_select(&c->unit, 1, c->slot);
  const gp_vector_access access = {.overwrites = true};
  GP_TRY(gp_array_set_all(context, &slot, one));
  GP_TRY(gp_operator_part_apply(context, c->part, c->set, access, &c->product, &c->unit));
  GP_TRY(gp_array_set_all(context, &slot, &(double){0}));
  return gp_array_read_all(context, &c->product, c->entries);
}

typedef void column_function(const columns *c, void *data);

static gp_status for_each_column(gp_context *context, const gp_operator_part *part, gp_dtype dtype,
                                 column_function *use, void *data) {
  columns c = {.part = part};
  gp_status status = open_columns(context, dtype, &c);
  for (; status == GP_OK && c.slot < part->set->slots; c.slot++) {
    status = compute_column(context, &c);
    if (status == GP_OK) {
      use(&c, data);
    }
  }
  gp_cell_set_release(c.set);
  gp_array_release(&c.unit);
  gp_array_release(&c.product);
  free(c.entries);
  free(c.dofs);
  return status;
}

// The diagonal

static void add_to_diagonal(const columns *c, void *data) {
  double *diagonal = data;
  for (int64_t position = 0; position < c->set->count; position++) {
    const int64_t at = position * c->set->slots + c->slot;
    if (!c->set->positions[position].is_padding) {
      diagonal[c->dofs[at] & GP_ENTRY_INDEX] += entry_at(c, at);
    }
  }
}

gp_status gp_diagonal_by_columns(gp_context *context, gp_cell_set *set, const gp_form *form,
                                 gp_array *diagonal) {
  const gp_shape shape = gp_vector_shape(set->space->dof_count);
  double *sums;
  GP_TRY(GP_ALLOC(sums, set->space->dof_count));
  gp_operator_part part = {0};
  gp_status status = gp_operator_part_create(context, set, form, GP_F64, &part);
  if (status == GP_OK) {
    status = for_each_column(context, &part, GP_F64, add_to_diagonal, sums);
  }
  if (status == GP_OK) {
    status = gp_array_create_from(context, set->device, GP_F64, shape, sums, diagonal);
  }
  gp_operator_part_release(&part);
  free(sums);
  return status;
}

// The matrix

typedef struct assembly {
  gp_csr *csr;
  bool constrained;
} assembly;

// The matrices are symmetric, so a column is added as a row, whose entries lie together.
static void add_to_rows(const columns *c, void *data) {
  const assembly *a = data;
  const unsigned skipped = a->constrained ? GP_ENTRY_DIRICHLET : 0;
  for (int64_t position = 0; position < c->set->count; position++) {
    const int64_t start = position * c->set->slots;
    const unsigned row = c->dofs[start + c->slot];
    if (c->set->positions[position].is_padding || (row & skipped)) {
      continue;
    }
    for (int64_t at = start; at < start + c->set->slots; at++) {
      if (!(c->dofs[at] & skipped)) {
        *gp_pattern_entry(a->csr, row & GP_ENTRY_INDEX, c->dofs[at] & GP_ENTRY_INDEX) +=
            entry_at(c, at);
      }
    }
  }
}

static void drop_zeros(gp_csr *csr) {
  int64_t kept = 0;
  for (int64_t row = 0, at = 0; row < csr->rows; row++) {
    for (; at < csr->row_starts[row + 1]; at++) {
      if (csr->values[at] != 0) {
        csr->column_indices[kept] = csr->column_indices[at];
        csr->values[kept++] = csr->values[at];
      }
    }
    csr->row_starts[row + 1] = kept;
  }
}

static gp_status fill(gp_context *context, const gp_operator *op, assembly *a) {
  const gp_space *space = op->parts[0].set->space;
  GP_TRY(gp_pattern_create(space, a->csr));
  for (int i = 0; i < op->part_count; i++) {
    GP_TRY(for_each_column(context, &op->parts[i], op->dtype, add_to_rows, a));
  }
  for (int64_t dof = 0; a->constrained && dof < space->dof_count; dof++) {
    if (space->fixed[dof / space->components] >> dof % space->components & 1) {
      *gp_pattern_entry(a->csr, dof, dof) = 1;
    }
  }
  drop_zeros(a->csr);
  return GP_OK;
}

gp_status gp_operator_assemble(gp_context *context, const gp_operator *op, bool constrained,
                               gp_csr *csr) {
  if (op->part_count == 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "the operator has no parts");
  }
  const gp_status status = fill(context, op, &(assembly){csr, constrained});
  if (status != GP_OK) {
    gp_csr_release(csr);
    *csr = (gp_csr){0};
  }
  return status;
}
