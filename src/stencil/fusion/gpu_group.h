// Commands that follow each other on one grid, as the stages of one kernel. What one of them
// writes, the later ones take from registers or shared memory.
#ifndef GP_STENCIL_FUSION_GPU_GROUP_H
#define GP_STENCIL_FUSION_GPU_GROUP_H

#include "stencil/fusion/gpu_command.h"

enum { GP_LAUNCH_BYTES = 4 << 20 }; // That a card moves in the time of a launch in a graph.

typedef struct gp_gpu_group {
  int first, length;
  double saving; // In bytes, for which launches and arithmetic stand too. 0 if there is no group.
  gp_march march;
  int margins[3][2];
  int field_count;
  gp_command_array fields[GP_STENCIL_MAX_FIELDS], outputs[GP_STENCIL_MAX_FIELDS];
  // A bit for each output whose old cells other threads read. Those go to a spare buffer.
  uint32_t alternating;
} gp_gpu_group;

// The group that saves most, of those that start with the command `first`.
void gp_gpu_group_find(const gp_capture *capture, const gp_gpu_command *commands, int first,
                       gp_gpu_group *best);

#endif
