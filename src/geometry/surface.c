#include "geometry/surface.h"

#include "geometry/evaluate/at_points.h"
#include "geometry/evaluate/on_grid.h"
#include "geometry/triangles/contour.h"

#include <stdlib.h>

gp_status gp_sdf_surface(gp_context *context, const gp_sdf *sdf, const gp_bounds *box,
                         const gp_shape *cells, gp_triangle_mesh **mesh) {
  if (cells->axes != 3) {
    return gp_fail(GP_ERROR_ARGUMENT, "a surface needs a box with three axes; extrude a 2-D shape");
  }
  gp_cell_grid grid;
  GP_TRY(gp_cell_grid_of(box, cells, &grid));
  void *inside;
  gp_triangles triangles;
  gp_status status = gp_sdf_read_grid(context, sdf, &grid, GP_GRID_INSIDE, &inside);
  if (status == GP_OK) {
    const gp_contour_source source = {*box,
                                      {cells->extents[0], cells->extents[1], cells->extents[2]},
                                      inside,
                                      gp_probe_sdf,
                                      &(gp_sdf_probe){context, sdf}};
    status = gp_contour(&source, &triangles);
  }
  free(inside);
  return status == GP_OK ? gp_triangle_mesh_create(&triangles, true, mesh) : status;
}
