// Exact solves on the cells in which a coefficient jumps. `rough` has a flag for each cell.
#ifndef GP_FEM_MULTIGRID_ROUGH_CELLS_H
#define GP_FEM_MULTIGRID_ROUGH_CELLS_H

#include "fem/form/operator.h"
#include "linalg/sparse.h"
#include "solver/algebraic/blocks.h"

// The rough cells, and all others that share a node with one.
gp_status gp_cells_around(gp_context *context, gp_device *device, gp_space *space,
                          const uint8_t *rough, gp_cell_set **set);

// gp_sum_patch_inverses with a patch for each rough cell. The operator need
// only cover the cells around them. `more_diagonal` is NULL, or is added to its diagonal.
gp_status gp_invert_on_cells(gp_context *context, const gp_operator *op, const uint8_t *rough,
                             const double *more_diagonal, gp_blocks *inverse);

#endif
