// The finite element kernels in single precision.
#define GP_FEM_F32
#include "fem/kernels/on_gpu.inc"

#include "fem/kernels/apply_gpu.inc"
#include "fem/kernels/contract.inc"
#include "fem/kernels/gather_gpu.inc"
#include "fem/kernels/transfer_gpu.inc"

#ifndef GP_ON_GPU
const gp_apply_kernels gp_apply_f32_gpu = {{APPLY_SIZES(2), APPLY_SIZES(3)}};
#endif
