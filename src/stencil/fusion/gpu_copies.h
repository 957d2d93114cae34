// Small copies that follow each other in a capture on a GPU, such as those of ghost cells, as one
// launch.
#ifndef GP_STENCIL_FUSION_GPU_COPIES_H
#define GP_STENCIL_FUSION_GPU_COPIES_H

#include "stencil/fusion/gpu_command.h"

// How many of the commands from `first`, and before `end`, that launch can take.
int gp_count_small_copies(const gp_capture *capture, int first, int end);
gp_status gp_run_small_copies(gp_context *context, const gp_capture *capture, int first, int count,
                              const gp_alternations *all);

#endif
