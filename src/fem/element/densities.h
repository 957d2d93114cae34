// What a cut block's kernels need at their points: see mesh/cut/moments.h.
#ifndef GP_FEM_ELEMENT_DENSITIES_H
#define GP_FEM_ELEMENT_DENSITIES_H

#include "fem/element/points.h"

// The density, and on faces the normal.
static inline int gp_density_scalars(const gp_cell_block *block) {
  return 1 + (block->on_faces ? block->space->mesh->dim : 0);
}

// Gives batches x scalars x points x lanes, which the block keeps. Only Gauss points get more than
// the mean density.
gp_status gp_prepare_densities(gp_context *context, gp_cell_block *block, gp_quadrature quadrature,
                               gp_buffer **densities);

#endif
