// Launches the kernel that a GPU runs for points and for grids.
#ifndef GP_GEOMETRY_GPU_LAUNCH_H
#define GP_GEOMETRY_GPU_LAUNCH_H

#include "geometry/field.h"
#include "geometry/field_kernels.h"

// Completes `args`. `used` has three accesses, besides the field's own.
gp_status gp_field_run_on_gpu(gp_context *context, const gp_field *field, int64_t blocks,
                              gp_gpu_field_args args, const gp_access *used, int64_t bytes_moved);

#endif
