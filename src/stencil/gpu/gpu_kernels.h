// The arguments and names of the stencils' GPU kernels.
#ifndef GP_STENCIL_GPU_GPU_KERNELS_H
#define GP_STENCIL_GPU_GPU_KERNELS_H

#include "stencil/boundary.h"

enum {
  GP_STENCIL_THREADS = 256,
  GP_STENCIL_TILE_WIDTH = 32, // In three dimensions. Otherwise a tile is one row.
  GP_STENCIL_TILE_HEIGHT = GP_STENCIL_THREADS / GP_STENCIL_TILE_WIDTH,
  GP_STAR_SIZES = 4, // There are kernels for a reach of 1, 2, 4 and 8.
  GP_MARCH_NUMBERS = 128,
  GP_STENCIL_MAX_BLOCKS = 1 << 22, // HIP allows 2^32 threads.
  GP_STAR_ARM = 2 * GP_STENCIL_MAX_REACH + 1,
};

// A block has a thread for each cell of a tile in y and x, and marches through `planes` of z.
typedef struct gp_march_args {
  gp_stencil_step step;
  gp_index tiles[3];
  int planes;
  int axis_count;    // For a capture, as is the next.
  bool has_stages;   // Whether the stencil has several.
  int margins[3][2]; // Of the one that an interpreter runs. Values are fields after the others.
  const gp_scalar *many_numbers; // In place of `numbers`, where they don't fit.
  gp_scalar *spills;             // For a tape's registers.
  // For the star kernels. The first `star_ops` ops sum one field along the axes, and come down to
  // these weights. Bit k of a mask says whether there is a tap at offset k - GP_STENCIL_MAX_REACH.
  int star_ops, star_field;
  unsigned star_masks[3];
  gp_stencil_source ghost_planes[2][GP_STENCIL_MAX_REACH]; // Outwards from each end of z.
  union {
    float star_weights_f32[3][GP_STAR_ARM];
    double star_weights_f64[3][GP_STAR_ARM];
    // For generated code: each stage's weights, or its tape's constants and scalars.
    gp_scalar numbers[GP_MARCH_NUMBERS];
  };
} gp_march_args;

typedef struct gp_probe_args {
  gp_stencil_series series;
  gp_stencil_field field;
  gp_index height, width;
} gp_probe_args;

// The planes that a thread of a star kernel works on at once, so that it has several loads in
// flight.
#define GP_STAR_BATCH(reach) ((reach) == 1 ? 4 : 2)
// The layout of a plane in shared memory. A tile of one row fits too, and has no taps along y.
#define GP_STAR_PITCH(reach) (GP_STENCIL_TILE_WIDTH + 2 * (reach))
#define GP_STAR_PLANE(reach) ((GP_STENCIL_TILE_HEIGHT + 2 * (reach)) * GP_STAR_PITCH(reach))

#ifndef GP_ON_GPU
// The arm of a star that a tap is on. The centre belongs to z.
static inline int gp_star_axis(const gp_stencil_op *op) {
  return op->offset[GP_X] != 0 ? GP_X : op->offset[GP_Y] != 0 ? GP_Y : GP_Z;
}

typedef struct gp_stencil_gpu_kernels {
  const gp_kernel *stars[GP_STAR_SIZES];
  const gp_kernel *general, *tape, *inject, *record;
} gp_stencil_gpu_kernels;

extern const gp_stencil_gpu_kernels gp_stencil_gpu_f32, gp_stencil_gpu_f64;
#endif

#endif
