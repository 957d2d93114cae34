// The volume and face fractions of the cells that a solid's surface cuts.
#ifndef GP_GEOMETRY_CUT_FRACTIONS_H
#define GP_GEOMETRY_CUT_FRACTIONS_H

#include "array/array.h"
#include "geometry/kernels/arguments.h"
#include "geometry/sdf.h"

// A cut cell. lua/gpuport/geometry/fractions.lua reads these as rows, and gives their units.
typedef struct gp_cut_row {
  double cell[3]; // In the block, from 1.
  double volume, centroid[3];
  double area, normal[3], surface_centroid[3];
  double sides[6];
} gp_cut_row;

// Makes two arrays for a block of a grid. `whole` has a layer of cells round it, and marks those
// that are mostly inside. `rows` has the cut cells, in order. The SDF must be f64.
gp_status gp_sdf_fractions(gp_context *context, const gp_sdf *sdf, const gp_cell_grid *whole_grid,
                           const gp_cell_grid *block, int axes, gp_array *whole, gp_array *rows);

#endif
