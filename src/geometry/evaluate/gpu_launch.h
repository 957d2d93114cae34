// Launches the kernel that a GPU runs for points and for grids.
#ifndef GP_GEOMETRY_EVALUATE_GPU_LAUNCH_H
#define GP_GEOMETRY_EVALUATE_GPU_LAUNCH_H

#include "geometry/kernels/arguments.h"
#include "geometry/sdf.h"

// The registers that don't fit in a thread, of an SDF's routine and of its unions' members.
typedef struct gp_sdf_spills {
  gp_buffer *outer, *members;
} gp_sdf_spills;

// It may lower the count of blocks. `spills` starts as zeros. Release it after a failure too.
gp_status gp_sdf_spills_create(gp_context *context, const gp_sdf *sdf, int registers,
                               int block_threads, int64_t *blocks, gp_sdf_spills *spills);
void gp_sdf_spills_release(const gp_sdf_spills *spills);

// Completes `args`. `used` has three accesses, besides the SDF's own.
gp_status gp_sdf_run_on_gpu(gp_context *context, const gp_sdf *sdf, int64_t blocks,
                            gp_gpu_sdf_args args, const gp_access *used, int64_t bytes_moved);

#endif
