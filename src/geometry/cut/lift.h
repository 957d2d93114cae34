// Bends a cell's flat facets onto the true surface.
#ifndef GP_GEOMETRY_CUT_LIFT_H
#define GP_GEOMETRY_CUT_LIFT_H

#include "geometry/cut/cell.h"
#include "mesh/cut/piece.h"

// For the cell that the cutter has just cut. The pieces that are on the surface are marked as
// curved, and stay so if they are. Others that meet them follow. Nothing crosses the cell's sides
// that have a bit in `walls`.
gp_status gp_lift_facets(gp_cutter *cutter, int walls, gp_piece *pieces, int64_t count);

#endif
