// The integrals over a cut cell's pieces, and the GPU kernel that finds them for leaves.
#ifndef GP_GEOMETRY_CUT_SUMS_H
#define GP_GEOMETRY_CUT_SUMS_H

#include "geometry/cut/leaf.h"
#include "geometry/kernels/layout.h"

// In coordinates from 0 to 1. Only the area has units.
typedef struct gp_cut_sums {
  double volume, area, sides[GP_CELL_SIDES];
  vec3 of_volume, of_area;
  double error; // As in gp_cutter.
} gp_cut_sums;

PORTABLE void gp_sum_volume(gp_cut_sums *sums, double volume, vec3 centroid) {
  sums->volume += volume;
  sums->of_volume = plus(sums->of_volume, times(volume, centroid));
}

PORTABLE void gp_sum_area(gp_cut_sums *sums, double area, vec3 centroid) {
  sums->area += area;
  sums->of_area = plus(sums->of_area, times(area, centroid));
}

PORTABLE void gp_sum_box(gp_cut_sums *sums, vec3 low, vec3 size) {
  const double volume = size.x * size.y * size.z;
  gp_sum_volume(sums, volume, plus(low, times(0.5, size)));
  for (int side = 0; side < GP_CELL_SIDES; side++) {
    const int end = side % 2;
    const double length = gp_component(size, side / 2);
    if (gp_component(low, side / 2) + end * length == end) {
      sums->sides[side] += volume / length;
    }
  }
}

// The middles of a triangle's edges integrate a quadratic.
PORTABLE void gp_sum_column(gp_cut_sums *sums, const vec3 at[3], double section, double base) {
  for (int i = 0; i < 3; i++) {
    const vec3 top = times(0.5, plus(at[i], at[(i + 1) % 3]));
    gp_sum_volume(sums, section / 3 * (top.x - base), make_vec3((top.x + base) / 2, top.y, top.z));
  }
}

// `scale` has the areas of the cell's sides.
PORTABLE void gp_sum_triangle(gp_cut_sums *sums, vec3 scale, const vec3 at[3], int side,
                              double base) {
  const vec3 shadows = times(0.5, cross(minus(at[1], at[0]), minus(at[2], at[0])));
  if (!isnan(base)) {
    gp_sum_column(sums, at, shadows.x, base);
  }
  if (side == GP_ON_SURFACE) {
    const vec3 area = gp_stretched(shadows, scale);
    gp_sum_area(sums, magnitude(area), times(1.0 / 3, plus(at[0], plus(at[1], at[2]))));
  } else if (side < GP_CELL_SIDES) {
    sums->sides[side] += fabs(gp_component(shadows, side / 2));
  }
}

enum { GP_LEAF_THREADS = 64 }; // A block.

typedef struct gp_leaf_order {
  gp_cell_frame frame;
  gp_leaf_box box;
  int first_instruction, length; // As in a gp_tile_order.
} gp_leaf_order;

typedef struct gp_leaf_result {
  gp_cut_sums sums;
  gp_leaf_fate fate;
} gp_leaf_result;

typedef struct gp_leaf_args {
  const gp_sdf_block *block;
  const gp_leaf_order *orders;
  const gp_instruction *instructions;
  gp_leaf_result *results;
  gp_index count;
  vec3 side_areas;
  gp_leaf_room *rooms; // One for each thread.
  gp_scalar *spills, *member_spills;
} gp_leaf_args;

#ifndef GP_ON_GPU
extern const gp_kernel gp_cut_leaves;
#endif

#endif
