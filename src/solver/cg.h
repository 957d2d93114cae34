// Launches the steps of conjugate gradients. The loop around them is in Lua.
#ifndef GP_SOLVER_CG_H
#define GP_SOLVER_CG_H

#include "array/array.h"
#include "runtime/launch.h"
#include "solver/cg_kernels.h"

// All contiguous and apart, but that z may be r. The first two are f64.
typedef struct gp_cg_arrays {
  const gp_array *scalars; // GP_CG_SCALARS
  const gp_array *sums;    // {2, blocks}
  const gp_array *x, *r, *p, *ap, *z;
  bool is_jacobi;
} gp_cg_arrays;

enum { GP_CG_ACCESSES = 7 };

// What a launch needs to take a step, alone or inside another kernel.
typedef struct gp_cg_work {
  gp_cg_args args;
  gp_access accesses[GP_CG_ACCESSES];
  int64_t bytes_moved;
} gp_cg_work;

gp_status gp_cg_prepare_step(gp_cg_step step, const gp_cg_arrays *arrays, gp_cg_work *work);
// Updates the vectors and leaves partial sums.
gp_status gp_cg_run_step(gp_context *context, gp_cg_step step, const gp_cg_arrays *arrays);
// Turns that step's sums into the next scalars.
gp_status gp_cg_finish_step(gp_context *context, gp_cg_step step, const gp_cg_arrays *arrays);

#endif
