// How a grid is cut into the tiles that blocks march through.
#include "base/integer.h"
#include "stencil/gpu/march.h"

enum {
  BLOCKS_PER_MULTIPROCESSOR = 32, // Several rounds of resident blocks, so that the last is short.
  RESIDENT_BLOCKS = 3,
  MAX_PLANES = 256,
};

// Longer marches reload fewer planes at their start, and shorter ones give more blocks.
gp_launch_shape gp_march_cut(const gp_device *device, int axis_count, const gp_index extents[3],
                             const int overlap[3], gp_march_args *args) {
  int64_t width = axis_count == 3 ? GP_STENCIL_TILE_WIDTH : GP_STENCIL_THREADS;
  const int64_t height = GP_STENCIL_THREADS / width;
  args->tiles[GP_X] = gp_groups(extents[GP_X], width - overlap[GP_X]);
  args->tiles[GP_Y] = gp_groups(extents[GP_Y], height - overlap[GP_Y]);
  if (overlap[GP_X] > 0) { // The threads beyond the grid can't leave, so there are few of those.
    width = gp_round_up(gp_groups(extents[GP_X], args->tiles[GP_X]) + overlap[GP_X],
                        GP_STENCIL_TILE_WIDTH);
  }
  const int64_t columns = args->tiles[GP_X] * args->tiles[GP_Y];
  const int64_t tile_planes = columns * extents[GP_Z] / device->info.multiprocessors;
  const int64_t least = gp_min(16 * gp_max(gp_stencil_reach(&args->step.axes[GP_Z]), 1),
                               tile_planes / RESIDENT_BLOCKS);
  const int64_t planes = gp_max(tile_planes / BLOCKS_PER_MULTIPROCESSOR, gp_max(least, 1));
  const int early = overlap[GP_Z]; // The steps that come before the first output.
  args->planes = (int)gp_round_up(gp_max(gp_min(planes, MAX_PLANES), 3 * early) + early, 4) - early;
  args->tiles[GP_Z] = gp_groups(extents[GP_Z], args->planes);
  const int64_t blocks = gp_min(columns * args->tiles[GP_Z], GP_STENCIL_MAX_BLOCKS);
  return (gp_launch_shape){{(uint32_t)blocks, 1, 1}, {(uint32_t)width, (uint32_t)height, 1}, 0};
}

bool gp_march_cut_generated(const gp_device *device, int axis_count, const int margins[3][2],
                            gp_march_args *args, gp_launch_shape *shape) {
  gp_index extents[3];
  int overlap[3];
  for (int axis = GP_Z; axis <= GP_X; axis++) {
    extents[axis] = args->step.axes[axis].extent;
    overlap[axis] = margins[axis][GP_LOW] + margins[axis][GP_HIGH];
    if (extents[axis] <= gp_stencil_reach(&args->step.axes[axis])) {
      return false;
    }
  }
  if (overlap[GP_Y] >= GP_STENCIL_TILE_HEIGHT || overlap[GP_X] >= GP_STENCIL_TILE_WIDTH) {
    return false;
  }
  *shape = gp_march_cut(device, axis_count, extents, overlap, args);
  const int64_t blocks = gp_groups(args->tiles[GP_Z] * args->tiles[GP_Y] * args->tiles[GP_X],
                                   gp_march_tiles_in_block(axis_count));
  shape->grid[0] = (uint32_t)blocks;
  return blocks <= GP_STENCIL_MAX_BLOCKS;
}
