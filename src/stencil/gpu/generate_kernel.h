// Generated code for stencils on a GPU.
#ifndef GP_STENCIL_GPU_GENERATE_KERNEL_H
#define GP_STENCIL_GPU_GENERATE_KERNEL_H

#include "stencil/gpu/gpu_kernels.h"
#include "stencil/pass.h"

// Counts the step. If the stencil is hot, this replaces the launch's kernel with one for all its
// stages, and sets its shape. That may read the stencil's `number_buffer`.
gp_status gp_stencil_use_generated_kernel(const gp_pass *pass, gp_march_args *args,
                                          gp_launch *launch);

#endif
