// The matrices, points and weights along one axis that the operator's kernels take.
#ifndef GP_FEM_ELEMENT_APPLY_CONSTANTS_H
#define GP_FEM_ELEMENT_APPLY_CONSTANTS_H

#include "fem/element/cell_launch.h"

// The quadrature is GP_GAUSS or GP_LOBATTO.
void gp_set_apply_constants(const gp_cell_block *block, gp_quadrature quadrature, gp_dtype dtype,
                            gp_apply_args *args);
// Those that take one space's nodes to the other's, and back.
void gp_set_embedding_constants(const gp_space *coarse, const gp_space *fine, gp_dtype dtype,
                                gp_apply_args *args);

#endif
