#include "stencil/gpu/column.h"
#include "tape/run/thread.h"

enum {
  GENERAL_BATCH = 4,
  MAX_BATCH = 4,
  MAX_HALO_CELLS = 3, // For each thread of a star kernel, at the longest reach.
};

typedef struct tape_point {
  const gp_stencil_step *step;
  column own;
  gp_index z;
} tape_point;

GP_DEVICE GP_INLINE column column_of(const gp_march_args *args, gp_index tile) {
  return column_in_tiles(args, args->step.axes, 3, tile, 0, 0);
}

// A stage of values covers its margins too. It has no fixed cells.
GP_DEVICE GP_INLINE column column_of_stage(const gp_march_args *args, gp_index tile) {
  const gp_stencil_axis *axes = args->step.axes;
  const int(*margins)[2] = args->margins;
  column own = column_of(args, tile);
  own.z -= margins[GP_Z][GP_LOW];
  own.y -= margins[GP_Y][GP_LOW];
  own.x -= margins[GP_X][GP_LOW];
  const gp_index z_end = axes[GP_Z].extent + margins[GP_Z][GP_HIGH];
  own.z_end = own.z + args->planes < z_end ? own.z + args->planes : z_end;
  own.is_inside = own.y < axes[GP_Y].extent + margins[GP_Y][GP_HIGH] &&
                  own.x < axes[GP_X].extent + margins[GP_X][GP_HIGH];
  return own;
}

// Places further out than any tap reaches are of no use, and might take many folds.
GP_DEVICE GP_INLINE gp_stencil_source resolve_nearby(const gp_stencil_axis *axis, gp_index index) {
  return gp_stencil_resolve(axis, index < axis->extent + GP_STENCIL_MAX_REACH ? index : 0);
}

// The source of (y, x) in any plane. Its index is an offset in the field.
GP_DEVICE GP_INLINE gp_stencil_source resolve_in_plane(const gp_stencil_step *step,
                                                       const gp_stencil_field *field, gp_index y,
                                                       gp_index x) {
  const gp_stencil_source along_x = resolve_nearby(&step->axes[GP_X], x);
  const gp_stencil_source along_y = resolve_nearby(&step->axes[GP_Y], y);
  const gp_stencil_source source = {
      cell_of(field, 0, along_y.index, along_x.index), along_x.sign * along_y.sign,
      along_x.sign == 0 ? along_x.constant : along_x.sign * along_y.constant};
  return source;
}

// The source of plane `z`, from the table of a star kernel. Planes out of reach are of no use.
GP_DEVICE GP_INLINE gp_stencil_source plane_at(const gp_march_args *args, gp_index z) {
  const gp_index extent = args->step.axes[GP_Z].extent;
  const gp_stencil_source inside = {z, 1, 0};
  if (z >= 0 && z < extent) {
    return inside;
  }
  const int outwards = (int)(z < 0 ? -1 - z : z - extent) % GP_STENCIL_MAX_REACH;
  return args->ghost_planes[z < 0 ? GP_LOW : GP_HIGH][outwards];
}

// The rows of a star's halo above the tile, and as many below.
GP_DEVICE GP_INLINE int halo_rows(int reach) {
  return gp_block_size_y() > 1 ? reach : 0;
}

GP_DEVICE GP_INLINE gp_index cell_of_point(const gp_probe_args *args, gp_index point) {
  const gp_index cell = args->series.points[point].cell;
  const gp_index row = cell / args->width;
  return cell_of(&args->field, row / args->height, row % args->height, cell % args->width);
}

#define REAL float
#define MULTIPLY_ADD fmaf
#define TAPE_TYPE f32
#define TYPED(name) name##_f32
#include "stencil/gpu/general_gpu.inc"
#include "stencil/gpu/star_gpu.inc"
#include "stencil/gpu/tape_gpu.inc"
#undef REAL
#undef MULTIPLY_ADD
#undef TAPE_TYPE
#undef TYPED

#define REAL double
#define MULTIPLY_ADD fma
#define TAPE_TYPE f64
#define TYPED(name) name##_f64
#include "stencil/gpu/general_gpu.inc"
#include "stencil/gpu/star_gpu.inc"
#include "stencil/gpu/tape_gpu.inc"

#ifndef GP_ON_GPU
const gp_stencil_gpu_kernels gp_stencil_gpu_f32 = {
    {&gp_star_1_f32, &gp_star_2_f32, &gp_star_4_f32, &gp_star_8_f32},
    &gp_stencil_f32,
    &gp_stencil_tape_f32,
    &gp_inject_f32,
    &gp_record_f32};
const gp_stencil_gpu_kernels gp_stencil_gpu_f64 = {
    {&gp_star_1_f64, &gp_star_2_f64, &gp_star_4_f64, &gp_star_8_f64},
    &gp_stencil_f64,
    &gp_stencil_tape_f64,
    &gp_inject_f64,
    &gp_record_f64};
#endif
