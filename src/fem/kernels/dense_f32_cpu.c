#define GP_FEM_F32
#include "fem/kernels/on_cpu.inc"

#include "fem/kernels/vectors_cpu.inc"

#include "fem/kernels/batch_cpu.inc"
#include "fem/kernels/dense_product.inc"
#include "fem/kernels/hanging.inc"
#include "fem/kernels/point_physics.inc"
#include "fem/kernels/runs_cpu.inc"

#include "fem/kernels/bernstein.inc"
#include "fem/kernels/dense.inc"
#include "fem/kernels/gather_cpu.inc"

#include "fem/kernels/dense_cpu.inc"

const gp_kernel GP_ISA_NAME(gp_dense_f32_cpu) = {.name = "gp_fem_dense_f32", .run_host = apply};
