// What a viewer is shown of an immersed mesh: its whole cells, and the triangles that cut ones
// draw.
#ifndef GP_FEM_RESULT_VTU_SOLID_H
#define GP_FEM_RESULT_VTU_SOLID_H

#include "fem/result/vtu_cells.h"
#include "io/vtk_xml.h"

// A grid of all the cells.
typedef struct gp_vtu_background {
  const gp_space *space;
  const gp_vtu_form *form;
  int64_t cell_count;
  const int32_t *cells;
  const int64_t *points; // Of each one's nodes.
  // Points, connectivity, offsets, types, those of the cells, and then those of the points.
  const gp_vtk_array *arrays;
  int first_at_points, array_count;
} gp_vtu_background;

// Gives the data and the tuples of as many arrays. Free the data after a failure too.
gp_status gp_show_solid(const gp_vtu_background *background, gp_vtk_array *arrays);

#endif
