// Ties each barely solid cell of an immersed mesh to the polynomial of its root.
//
// Without that, functions whose support hardly meets the solid would cost nothing. The penalty is a
// sum of squares over the cell's nodes: of its value there less the root's, extended. It vanishes
// on polynomials, so the order of convergence stays. So does a second part, which damps a cut
// cell's terms of a total degree above the order: those grow fastest away from the solid.
#ifndef GP_FEM_FORM_GHOST_PENALTY_H
#define GP_FEM_FORM_GHOST_PENALTY_H

#include "fem/space/space.h"
#include "linalg/sparse.h"

// Over the space's own cells, with a row for each node. `weights` has one for each cell, and then
// as many for the damping, in the units of a matrix's entries. `csr` starts as all zeros; release
// it after a failure too.
gp_status gp_ghost_penalty(const gp_space *space, const double *weights, gp_csr *csr);

// Which of those weights a squared difference has, from 1, and a factor of that.
typedef struct gp_ghost_row {
  double weight, scale;
} gp_ghost_row;

// The matrix of the differences, and an array with a gp_ghost_row for each.
gp_status gp_ghost_differences(gp_context *context, const gp_space *space, bool is_damped,
                               gp_device *device, gp_sparse *differences, gp_array *rows);

#endif
