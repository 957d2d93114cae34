// How the threads of the stencils' GPU kernels share a grid.
#ifndef GP_STENCIL_GPU_COLUMN_H
#define GP_STENCIL_GPU_COLUMN_H

#include "array/kernels/element.h"
#include "stencil/gpu/gpu_kernels.h"

// The cells (z, y, x) to (z_end - 1, y, x), which one thread marches through.
typedef struct column {
  gp_index z, z_end, y, x;
  int is_inside; // Tiles at the grid's far edges stick out.
  int is_fixed;  // Along y or x.
} column;

GP_DEVICE GP_INLINE gp_index tile_count(const gp_march_args *args) {
  return args->tiles[GP_Z] * args->tiles[GP_Y] * args->tiles[GP_X];
}

// Blocks that run together are neighbours in x and y, so they find their halos in the cache. An
// `axis_count` of 3 is right for any grid.
GP_DEVICE GP_INLINE column column_in_tiles(const gp_march_args *args, const gp_stencil_axis *axes,
                                           int axis_count, gp_index tile, int overlap_y,
                                           int overlap_x) {
  const gp_index row = axis_count > 1 ? gp_quotient(tile, args->tiles[GP_X]) : 0;
  const gp_index layer = axis_count > 2 ? gp_quotient(row, args->tiles[GP_Y]) : row;
  const gp_index planes = axis_count > 1 ? args->planes : 1;
  column own;
  own.x = (tile - row * args->tiles[GP_X]) * (gp_block_size_x() - overlap_x) + gp_thread_x();
  own.y = axis_count > 2
              ? (row - layer * args->tiles[GP_Y]) * (gp_block_size_y() - overlap_y) + gp_thread_y()
              : 0;
  own.z = layer * planes;
  own.z_end = own.z + planes < axes[GP_Z].extent ? own.z + planes : axes[GP_Z].extent;
  own.is_inside = own.y < axes[GP_Y].extent && own.x < axes[GP_X].extent;
  own.is_fixed = gp_stencil_is_fixed(&axes[GP_Y], own.y) || gp_stencil_is_fixed(&axes[GP_X], own.x);
  return own;
}

GP_DEVICE GP_INLINE int thread_in_block(void) {
  return gp_thread_y() * gp_block_size_x() + gp_thread_x();
}

GP_DEVICE GP_INLINE gp_index cell_of(const gp_stencil_field *field, gp_index z, gp_index y,
                                     gp_index x) {
  return z * field->strides[GP_Z] + y * field->strides[GP_Y] + x * field->strides[GP_X];
}

#endif
