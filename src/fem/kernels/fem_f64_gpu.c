// The finite element kernels in double precision.
#include "fem/kernels/on_gpu.inc"

#include "fem/kernels/dense_product.inc"
#include "fem/kernels/point_physics.inc"

#include "fem/kernels/contract.inc"
#include "fem/kernels/geometry.inc"
#include "fem/kernels/hanging.inc"
#include "fem/kernels/line.inc"
#include "fem/kernels/tile_gpu.inc"

#include "fem/kernels/apply_gpu.inc"
#include "fem/kernels/embed_gpu.inc"
#include "fem/kernels/factors.inc"
#include "fem/kernels/gather_gpu.inc"
#include "fem/kernels/point_results.inc"
#include "fem/kernels/points.inc"
#include "fem/kernels/sum_gpu.inc"
#include "fem/kernels/transfer.inc"
#include "fem/kernels/transfer_gpu.inc"

// Its work space is too large for shared memory.
GP_DEFINE_KERNEL(gp_fem_points, gp_point_args, 128) {
  const gp_index work_size = (gp_index)GP_POINT_WORK_ARRAYS * args->work.array_size;
  value *work = (value *)args->work.memory + gp_block_x() * work_size;
  for (gp_index cell = gp_block_x(); cell < args->table.cell_count; cell += gp_grid_size_x()) {
    run_point_task(args, cell, work);
  }
}

#ifndef GP_ON_GPU
const gp_apply_kernels gp_apply_f64_gpu = {APPLY_SIZES(2d), APPLY_SIZES(3d), APPLY_SIZES(elastic),
                                           EMBED_SIZES, CUT_SIZES};
#endif
