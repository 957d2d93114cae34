// Replays a capture with its launches fused, and on the CPU with its replays tiled in time. There
// that only reorders whole rows of the recorded work, so the bits are those of plain replays.
#ifndef GP_STENCIL_FUSION_REPLAY_H
#define GP_STENCIL_FUSION_REPLAY_H

#include "stencil/fusion/gpu_replay.h"

// Starts as zeros, but for the capture, which it owns.
typedef struct gp_replayer {
  gp_capture *capture;
  int64_t replays;          // So far.
  struct gp_fusion *fusion; // NULL until it is worth planning.
  gp_gpu_fusion on_gpu;
} gp_replayer;

// Takes at least one of `times` replays, and says how many.
gp_status gp_replay(gp_context *context, gp_replayer *replayer, int64_t times, int64_t *taken);
bool gp_replayer_fuses(const gp_replayer *replayer);
void gp_replayer_release(gp_replayer *replayer);

#endif
