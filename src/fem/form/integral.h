// One form over one block of cells or faces: its factors, and the launch of its kernel.
#ifndef GP_FEM_FORM_INTEGRAL_H
#define GP_FEM_FORM_INTEGRAL_H

#include "fem/form/quadrature.h"
#include "solver/cg.h"

typedef struct gp_integral {
  gp_cell_block *block;
  gp_buffer *factors;
  gp_device_rule rule; // For faces.
  gp_buffer *matrices; // For cells that aren't tensor products.
  gp_apply_args args;  // For cells: all but the table and the vectors.

  // The rest is for a tape: see tape_integral.h.
  gp_point_tape *tape;
  gp_buffer *program;    // The tape keeps it.
  gp_cell_block *source; // Of x. It is `block` itself, unless the integral couples two fields.
  int points;            // Of a cell.
  gp_device_rule rules[2];
  gp_buffer *term_matrices[2];
  bool takes_coefficients; // As in gp_linear_args.
} gp_integral;

static inline gp_cell_block *gp_integral_source(const gp_integral *integral) {
  return integral->source != NULL ? integral->source : integral->block;
}

// Starts from all zeros. Release it after a failure too.
gp_status gp_integral_create(gp_context *context, gp_cell_set *set, gp_cell_block *block,
                             const gp_form *form, gp_dtype dtype, gp_integral *integral);
void gp_integral_release(gp_integral *integral);

// Whether its kernel can update the direction of conjugate gradients on its way through the cells.
bool gp_integral_takes_direction(const gp_integral *integral);

// Whether the launch that adds up its cells' results can take a relaxation.
bool gp_integral_takes_relaxation(const gp_integral *integral, gp_vector_access access);

// Applies the integrals of all a set's blocks. The arrays are contiguous and apart. `direction` may
// be NULL.
gp_status gp_integrals_apply(gp_context *context, const gp_integral *integrals, int count,
                             gp_cell_output output, const gp_cg_work *direction);

#endif
