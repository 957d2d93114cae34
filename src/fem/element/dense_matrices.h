// The matrices of the kernels for cells that aren't tensor products.
#ifndef GP_FEM_ELEMENT_DENSE_MATRICES_H
#define GP_FEM_ELEMENT_DENSE_MATRICES_H

#include "fem/element/points.h"
#include "fem/kernels/arguments.h"

// Completes a rule, and puts it on the block's device with its matrices.
gp_status gp_upload_dense_rule(gp_context *context, const gp_cell_block *block,
                               const gp_cubature *points, gp_dtype dtype, gp_rule *rule,
                               gp_buffer **buffer);

// Chooses the operator's kernel for a layout that `args` has, and sets its matrices.
gp_status gp_upload_dense_operator(gp_context *context, const gp_cell_block *block,
                                   gp_quadrature quadrature, gp_dtype dtype, gp_apply_args *args,
                                   gp_buffer **buffer);

// The block's order if its kernel differentiates in Bernstein's basis, and otherwise 0.
int gp_bernstein_order(const gp_cell_block *block, gp_terms terms);

// A gp_dense_matrix from the nodes to each term at all the Gauss points. With Bernstein's basis
// there are three: from the nodes to its coefficients, from those of a derivative to the points,
// and from the nodes to the points.
gp_status gp_upload_term_matrix(gp_context *context, const gp_cell_block *block, gp_terms terms,
                                gp_dtype dtype, gp_buffer **buffer);

#endif
