// The finite element kernels in single precision.
#define GP_FEM_F32
#include "fem/kernels/on_gpu.inc"

#include "fem/kernels/dense_product.inc"
#include "fem/kernels/point_physics.inc"

#include "fem/kernels/contract.inc"
#include "fem/kernels/hanging.inc"
#include "fem/kernels/line.inc"
#include "fem/kernels/tile_gpu.inc"

#include "fem/kernels/apply_gpu.inc"
#include "fem/kernels/embed_gpu.inc"
#include "fem/kernels/gather_gpu.inc"
#include "fem/kernels/sum_gpu.inc"
#include "fem/kernels/transfer.inc"
#include "fem/kernels/transfer_gpu.inc"

#ifndef GP_ON_GPU
const gp_apply_kernels gp_apply_f32_gpu = {APPLY_SIZES(2d), APPLY_SIZES(3d), APPLY_SIZES(elastic),
                                           EMBED_SIZES, CUT_SIZES};
#endif
