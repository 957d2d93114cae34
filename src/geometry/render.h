// Pictures of an SDF that has been turned to face the viewer: x runs down, y right and z away.
#ifndef GP_GEOMETRY_RENDER_H
#define GP_GEOMETRY_RENDER_H

#include "geometry/sdf.h"
#include "geometry/triangles/triangles.h"

enum { GP_MAX_RENDER_PIXELS = 8192 }; // Along a side.

typedef struct gp_view {
  gp_bounds box;
  int64_t width, height;
  double color[3], background[3]; // sRGB, from 0 to 1.
  bool is_plot;                   // Of the plane z = 0, rather than of a shaded solid.
  double contour_step;            // Between a plot's contours, or 0 for none.
  // If the solid is just a closed mesh: its triangles, and the rows of the matrix that turns them.
  // There need be no SDF then.
  const gp_triangles *triangles;
  double axes[9];
} gp_view;

gp_status gp_sdf_render(gp_context *context, const gp_sdf *sdf, const gp_view *view,
                        const char *path);

#endif
