#define GP_FEM_F32
#include "fem/kernels/on_cpu.inc"

#include "fem/kernels/apply_cpu.inc"

const gp_kernel GP_ISA_NAME(gp_apply_f32_cpu) = {.name = "gp_fem_apply_f32", .run_host = apply};
