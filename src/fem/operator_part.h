// One form over one set of cells or faces: its factors, and the launch of its kernel.
#ifndef GP_FEM_OPERATOR_PART_H
#define GP_FEM_OPERATOR_PART_H

#include "fem/quadrature.h"
#include "solver/cg.h"

typedef struct gp_operator_part {
  gp_cell_set *set;
  gp_points points;
  gp_buffer *factors;
  gp_buffer *rule;    // For faces.
  gp_apply_args args; // For cells: all but the table and the vectors.
} gp_operator_part;

// Starts from all zeros. Release it after a failure too.
gp_status gp_operator_part_create(gp_context *context, gp_cell_set *set, const gp_form *form,
                                  gp_dtype dtype, gp_operator_part *part);
void gp_operator_part_release(gp_operator_part *part);

// Whether its kernel can update the direction of conjugate gradients on its way through the cells.
bool gp_operator_part_takes_direction(const gp_operator_part *part);

// Whether the launch that adds up its cells' results can take a relaxation.
bool gp_operator_part_takes_relaxation(const gp_operator_part *part, gp_vector_access access);

// Applies it through the prepared table of `set`, which has the part's positions. The arrays are
// contiguous and apart. `direction` may be NULL.
gp_status gp_operator_part_apply(gp_context *context, const gp_operator_part *part,
                                 const gp_cell_set *set, gp_cell_output output,
                                 const gp_cg_work *direction);

#endif
