// What an immersed mesh needs to know about cells that share nodes.
#ifndef GP_MESH_CUT_NEIGHBOURS_H
#define GP_MESH_CUT_NEIGHBOURS_H

#include "mesh/cut/cuts.h"

#define GP_FILM 2e-5 // Of a cell: more than the rounding of an STL file's floats.

// Where the surface lies on a cell's side, rounding may leave it in an otherwise empty cell. This
// hands such facets to the solid neighbour. That one's faces must then be grouped.
gp_status gp_absorb_films(gp_mesh *mesh);

gp_status gp_choose_roots(gp_mesh *mesh);

// Nodes would join two faces that look at each other from cells that touch. This flags the cells of
// faces whose normals have a cosine below `cosine`, and that are more than `width` apart. If there
// are any, it gives a place between two.
gp_status gp_find_gaps(const gp_mesh *mesh, double cosine, double width, bool *flags,
                       double *place);

// For each cell: its width over the least radius of a hole or a fillet beside it.
gp_status gp_find_hollows(const gp_mesh *mesh, double *turns);

#endif
