// The threads that cut the cells of a grid.
#ifndef GP_GEOMETRY_CUT_TEAM_H
#define GP_GEOMETRY_CUT_TEAM_H

#include "geometry/cut/cell.h"
#include "geometry/evaluate/prune.h"
#include "geometry/sdf.h"

typedef struct gp_cutting_team {
  const gp_cell_grid *grid;
  gp_sdf_workers values, gradients;
  gp_cutter *cutters;       // One for each of those.
  _Atomic bool is_too_thin; // Set by the first thread to find so, with the place.
  double thin_place[3];
} gp_cutting_team;

// The SDF must be f64. The team starts as all zeros. Release it after a failure too.
gp_status gp_cutting_team_create(const gp_sdf *sdf, const gp_cell_grid *grid, int axes,
                                 gp_cutting_team *team);
void gp_cutting_team_release(gp_cutting_team *team);

// Its leaves are single cells. Fails if one was too thin.
gp_status gp_visit_cells(gp_cutting_team *team, const gp_tile_visitor *visitor);
// gp_cut_cell, which notes a cell that is too thin.
void gp_team_cut_cell(gp_cutting_team *team, gp_cutter *cutter, const gp_leaf_box *halved);
gp_status gp_check_thickness(const gp_cutting_team *team);

// Sets a byte for each of a tile's cells, unless the value is 0.
void gp_fill_tile(const gp_cell_grid *grid, const gp_tile *tile, uint8_t value, uint8_t *bytes);

#endif
