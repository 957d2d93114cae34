// An operator's entries, as the sums of its cells' columns.
#ifndef GP_FEM_FORM_ASSEMBLE_H
#define GP_FEM_FORM_ASSEMBLE_H

#include "fem/form/operator.h"
#include "solver/algebraic/blocks.h"

typedef struct gp_assembly_options {
  bool constrained;
  double factor;
  double fixed_diagonal; // The entry of a Dirichlet DoF.
  // NULL, or one for each node. Then only nodes with the same one are coupled, unless it is
  // negative.
  const int32_t *labels;
  bool is_unsorted;  // Whether a row's blocks may be in any order.
  bool is_symmetric; // Whether the operator is known to be, which saves a transpose.
} gp_assembly_options;

// With a block for each pair of nodes.
gp_status gp_operator_assemble_blocks(gp_context *context, const gp_operator *op,
                                      gp_assembly_options options, gp_blocks *matrix);
// How many threads the host may use on an operator's behalf.
int gp_assembly_threads(const gp_operator *op);

// Leaves out entries that are exactly zero. `csr` starts as all zeros, and stays so on failure.
gp_status gp_operator_assemble(gp_context *context, const gp_operator *op, bool constrained,
                               gp_device *device, gp_sparse *matrix);

// A new array with an operator's diagonal, Dirichlet DoFs included. Slower than the set-up
// kernel's, but right for hanging nodes.
gp_status gp_diagonal_by_columns(gp_context *context, const gp_operator *op, gp_array *diagonal);

#endif
