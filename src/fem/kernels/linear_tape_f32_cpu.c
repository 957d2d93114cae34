#define GP_FEM_F32
#include "fem/kernels/on_cpu.inc"

#include "fem/kernels/vectors_cpu.inc"

#include "fem/kernels/dense_columns_cpu.inc"
#include "fem/kernels/dense_product.inc"
#include "fem/kernels/hanging.inc"
#include "fem/kernels/point_physics.inc"
#include "fem/kernels/runs_cpu.inc"
#include "fem/kernels/tape_runner_cpu.inc"

#include "fem/kernels/bernstein.inc"
#include "fem/kernels/contract.inc"
#include "fem/kernels/gather_cpu.inc"
#include "fem/kernels/linear_physics_cpu.inc"
#include "fem/kernels/linear_terms.inc"
#include "fem/kernels/orbits_cpu.inc"

#include "fem/kernels/dense_terms_cpu.inc"

#include "fem/kernels/linear_tape_cpu.inc"

const gp_kernel GP_ISA_NAME(gp_linear_tape_f32_cpu) = {.name = "gp_fem_linear_tape_f32",
                                                       .run_host = apply_linear_tape};
