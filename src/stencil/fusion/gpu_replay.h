// Makes a second capture of one on a GPU, in which groups of commands are one generated kernel
// each. Every cell goes through the same arithmetic, so the bits are those of plain replays.
#ifndef GP_STENCIL_FUSION_GPU_REPLAY_H
#define GP_STENCIL_FUSION_GPU_REPLAY_H

#include "runtime/capture.h"

// Starts as zeros.
typedef struct gp_gpu_fusion {
  int64_t due;         // The replays that are worth the compiling, once that is known.
  gp_capture *capture; // Until then NULL, or one that only joins small copies.
  int repeats;         // The replays that it takes: 2 if some arrays alternate with spares.
} gp_gpu_fusion;

// Makes the capture if that many replays are worth it. Too little memory only leaves it out.
gp_status gp_gpu_fuse_if_due(gp_context *context, const gp_capture *original, int64_t replays,
                             gp_gpu_fusion *fusion);

#endif
