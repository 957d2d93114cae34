// Assembles the host kernels, for one dtype and instruction set, from the cpu_*.inc templates.
// Needs GP_SINGLE_PRECISION for f32. Defines TYPED(gp_sdf_cpu).
#include "geometry/kernels/arguments.h"
#include "geometry/operations.h"

#include "geometry/kernels/cpu_blocks.inc"

#include "geometry/kernels/cpu_lines.inc"

#include "geometry/kernels/cpu_sweep.inc"

#include "geometry/kernels/cpu_grid.inc"
#include "geometry/kernels/cpu_intervals.inc"
#include "geometry/kernels/cpu_points.inc"

// In the order of gp_sdf_op.
static const gp_family_op sdf_ops[] = {
    {"primitive", 3, run_primitive, bound_primitive, gp_slope_of_primitive},
    {"noise", 3, run_noise, bound_noise, gp_slope_of_primitive},
    {"mesh", 3, run_mesh, bound_mesh, gp_slope_of_primitive},
    {"union", 3, run_union, bound_union, gp_slope_of_primitive},
    {"slope", 3, run_slope, NULL, NULL},
    {"smooth_min", 3, run_smooth_min, bound_smooth_min, gp_slope_of_smooth_min},
    {"number", 0, run_number, bound_number, NULL},
    {"rand", 1, run_hash, NULL, gp_slope_of_hash},
    {"mix", 2, run_hash, NULL, gp_slope_of_hash},
    {NULL, 0, NULL, NULL, NULL},
};

#define KERNEL(title, function)                                                                    \
  (&(const gp_kernel){.name = GP_QUOTE(TYPED(title)), .run_host = (function)})

const gp_sdf_interpreter GP_ISA_NAME(TYPED(gp_sdf_cpu)) = {
    sdf_ops,
    create_state,
    destroy_state,
    KERNEL(gp_sdf_points, run_points),
    KERNEL(gp_sdf_grid, run_grid),
};
