#include "fem/kernels/on_cpu.inc"

#include "fem/kernels/vectors_cpu.inc"

#include "fem/kernels/batch_cpu.inc"
#include "fem/kernels/hanging.inc"
#include "fem/kernels/line.inc"
#include "fem/kernels/point_physics.inc"
#include "fem/kernels/prefetch_cpu.inc"
#include "fem/kernels/runs_cpu.inc"
#include "fem/kernels/tape_runner_cpu.inc"

#include "fem/kernels/gather_cpu.inc"
#include "fem/kernels/linear_physics_cpu.inc"
#include "fem/kernels/plane_group_cpu.inc"
#include "fem/kernels/sweeps_cpu.inc"

#include "fem/kernels/matrix_cpu.inc"
#include "fem/kernels/physics_cpu.inc"
#include "fem/kernels/trilinear_cpu.inc"

#include "fem/kernels/steps_cpu.inc"

#include "fem/kernels/apply_cpu.inc"

const gp_kernel GP_ISA_NAME(gp_apply_f64_cpu) = {.name = "gp_fem_apply_f64", .run_host = apply};
