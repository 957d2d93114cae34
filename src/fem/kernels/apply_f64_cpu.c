#include "fem/kernels/on_cpu.inc"

#include "fem/kernels/apply_cpu.inc"

const gp_kernel GP_ISA_NAME(gp_apply_f64_cpu) = {.name = "gp_fem_apply_f64", .run_host = apply};
