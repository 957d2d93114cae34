// The sums of the cells that may be cut, on the device that has the SDF.
#ifndef GP_GEOMETRY_CUT_SURVEY_H
#define GP_GEOMETRY_CUT_SURVEY_H

#include "geometry/cut/sums.h"
#include "geometry/kernels/arguments.h"
#include "geometry/sdf.h"

enum { GP_CELL_OUTSIDE, GP_CELL_INSIDE, GP_CELL_NEAR }; // What intervals say of a cell.

typedef struct gp_near_cell {
  gp_index number;
  gp_cut_sums sums;
} gp_near_cell;

typedef struct gp_survey {
  gp_cell_grid grid;
  int axes;
  double inset;    // As in gp_cutter.
  double rounding; // Of a fraction.
  vec3 side_areas;

  uint8_t *states;    // These are the results. Free them after a failure too.
  gp_near_cell *near; // In order.
  int64_t near_count;
} gp_survey;

gp_status gp_survey_cells(gp_context *context, const gp_sdf *sdf, gp_survey *survey);

#endif
