// The sizes that the finite element kernels are built for.
#ifndef GP_FEM_KERNELS_LIMITS_H
#define GP_FEM_KERNELS_LIMITS_H

#include "mesh/cell/axis_matrix.h"

enum {
  GP_MAX_AXIS_NODES = GP_MAX_ORDER + 1,
  GP_MAX_APPLY_POINTS = GP_MAX_ORDER + 2, // Along an axis, in an operator.
  GP_MAX_BERNSTEIN_ORDER = 4, // Above it, that basis costs single precision too many digits.
  GP_MAX_CUT_ORDER = 3,
  GP_MAX_COMPONENTS = 3,
  GP_MAX_CELL_DOFS = GP_MAX_COMPONENTS * GP_MAX_AXIS_NODES * GP_MAX_AXIS_NODES * GP_MAX_AXIS_NODES,
  GP_MAX_LANES = 16, // Cells in a batch: floats in the widest vector.
};

#endif
