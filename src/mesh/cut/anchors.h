// A cut cell's points fill its box. Each has an anchor: a place close by that is surely in the
// solid, where users' functions are defined. lua/gpuport/fem/cut/continuation.lua uses them.
#ifndef GP_MESH_CUT_ANCHORS_H
#define GP_MESH_CUT_ANCHORS_H

#include "mesh/cut/cuts.h"

// Moves a point in space to its anchor, unless it is in the solid. Gives its distance from the
// cell's part of the surface, which is infinite if there is none. A deep one keeps clear of that.
double gp_anchor_in_solid(const gp_mesh *mesh, int64_t cell, bool is_deep, double *point);
// Moves it on to a face, and no further into the solid than the face is uncertain.
void gp_anchor_on_face(const gp_mesh *mesh, int64_t cell, const gp_cut_face *face, double *point);

#endif
