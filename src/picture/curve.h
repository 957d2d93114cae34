// Brings data to a plot's frame, and leaves out what wouldn't show there.
#ifndef GP_PICTURE_CURVE_H
#define GP_PICTURE_CURVE_H

#include "base/list.h"

#include <stdbool.h>

typedef GP_LIST(double) gp_coordinates; // x and y in turn, in pixels.

// Each pair is for x and y.
typedef struct gp_curve {
  const double *values[2];
  int64_t count;
  double low[2], high[2];  // The values at the frame's ends. `low` may be the greater.
  double start[2], end[2]; // The pixels of those.
} gp_curve;

// The parts of the line that lie in the frame. Each has at least two points, and two NaNs follow
// it. A value that isn't finite leaves a gap. Of a run of points in a narrow column, only the ends
// and the extremes stay, which look the same. The caller frees the list, after a failure too.
gp_status gp_curve_line(const gp_curve *curve, gp_coordinates *line);

// The points in the frame, but only one for each pixel.
gp_status gp_curve_points(const gp_curve *curve, gp_coordinates *points);

#endif
