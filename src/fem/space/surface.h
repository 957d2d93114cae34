// What sliding, periodic and tied faces need to know about a space's boundary faces. Ghost cells'
// faces are left out.
#ifndef GP_FEM_SPACE_SURFACE_H
#define GP_FEM_SPACE_SURFACE_H

#include "fem/space/space.h"

// A table of numbers. It starts as all zeros. Free its values after a failure too.
typedef struct gp_rows {
  int width;
  int64_t size; // Of all the rows.
  double *values;
} gp_rows;

// A row for each node of each face: the node, counted from 1; its weight; and a unit normal, with
// 3 coordinates. Their product is the integral of the node's function times the outward normal,
// where that is more than noise.
gp_status gp_surface_normals(const gp_space *space, const gp_choice *faces, gp_rows *rows);

// A row for each point of a fine rule on each face: 3 coordinates, then K nodes, then K weights. A
// node's weights give its value in the face's L2 projection, times its function's integral.
gp_status gp_surface_samples(const gp_space *space, const gp_choice *faces, gp_rows *rows);

// A row for each point, of 3 coordinates: its distance from the faces, then K nodes, and their
// functions' K values at its foot. Unless it is within a tenth of a face's size, the values are 0,
// and the distance is DBL_MAX if it hovers over a face nearby, or else infinity.
gp_status gp_surface_project(const gp_space *space, const gp_choice *faces, int64_t count,
                             const double *points, gp_rows *rows);

#endif
