// Matrix-free operators: a sum of forms, each over a set of cells or faces of one space.
#ifndef GP_FEM_FORM_OPERATOR_H
#define GP_FEM_FORM_OPERATOR_H

#include "fem/form/tape_integral.h"
#include "linalg/sparse.h"

typedef struct gp_operator {
  _Atomic int references;
  gp_dtype dtype;
  bool is_atomic;
  bool adds;    // To y, which must then be contiguous, in place of overwriting it.
  bool couples; // Whether x is another field, even of the same space. Dirichlet rows are then zero.
  int integral_count;
  gp_integral *integrals;
  gp_sparse ghost_penalty; // On an immersed mesh. It acts on each component.
} gp_operator;

gp_status gp_operator_create(gp_dtype dtype, bool is_atomic, gp_operator **op);
// Only before the operator is used. Faces take only a mass. A Dirichlet row is the identity's only
// if one of the cells reaches it.
gp_status gp_operator_add(gp_context *context, gp_operator *op, gp_cell_set *set,
                          const gp_form *form);
// Likewise. If its tapes take x from another space, all must.
gp_status gp_operator_add_tape(gp_context *context, gp_operator *op, const gp_tape_form *form);
// Likewise. `weights` is as gp_ghost_penalty takes it.
gp_status gp_operator_add_ghost_penalty(gp_context *context, gp_operator *op,
                                        const double *weights);
gp_operator *gp_operator_retain(gp_operator *op);
// Safe with NULL.
void gp_operator_release(gp_operator *op);

// y = A x, for any views. If `constrained`, Dirichlet rows and columns are the identity's. Several
// threads may do this at once.
gp_status gp_operator_apply(gp_context *context, const gp_operator *op, bool constrained,
                            const gp_array *y, const gp_array *x);

// Updates the direction of conjugate gradients, and then sets ap = A p. A CPU does both in one
// pass.
gp_status gp_operator_apply_to_direction(gp_context *context, const gp_operator *op,
                                         bool constrained, const gp_cg_arrays *arrays);

// Takes a relaxation with the product A x. `product` is room for that, and is left undefined: a GPU
// takes the step while it adds up the cells' results.
gp_status gp_operator_relax(gp_context *context, const gp_operator *op, bool constrained,
                            const gp_array *product, const gp_array *x,
                            const gp_relaxation_arrays *arrays);

#endif
