// Where the surface crosses the lines between samples, and the vertex that best fits some of those.
#ifndef GP_GEOMETRY_CROSSINGS_H
#define GP_GEOMETRY_CROSSINGS_H

#include "geometry/triangles/contour.h"

typedef struct gp_crossing {
  double at[3];     // At first, the sample that is inside.
  double normal[3]; // Of unit length, pointing out.
  double step;      // From that sample to the one outside, along the axis.
  int axis;
} gp_crossing;

// Moves each crossing onto the surface, and sets its normal.
gp_status gp_locate_crossings(const gp_contour_source *source, gp_crossing *crossings,
                              int64_t count);

gp_vertex gp_mean_of_crossings(const gp_crossing *const *crossings, int count);

// The point within `cube` that is nearest to the crossings' tangent planes.
gp_vertex gp_fit_crossings(const gp_crossing *const *crossings, int count, const gp_bounds *cube);

#endif
