// Cuts the cells of a mesh with a solid.
#ifndef GP_GEOMETRY_CUT_IMMERSE_H
#define GP_GEOMETRY_CUT_IMMERSE_H

#include "geometry/kernels/arguments.h"
#include "geometry/sdf.h"
#include "mesh/mesh.h"

typedef struct gp_immersion {
  const gp_sdf *sdf; // In f64.
  gp_cell_grid grid;
  int axes;
  gp_bounds part;  // The solid's bounds, within the grid. Faces in those planes get a box's tags.
  int uncut_sides; // A bit for each side of the grid that the solid ends at, or before.
  const gp_mesh *coarser; // NULL, or an earlier result whose unsplit cells needn't be cut again.
} gp_immersion;

// Sets the flag of each of the grid's cells that may have some of the solid. The last axis is
// fastest.
gp_status gp_find_touched_cells(const gp_immersion *immersion, uint8_t *flags);

// The background's cells are the grid's, or have come from halving those. The new mesh has the ones
// that the solid reaches, whose flags this sets. Release it after a failure too.
gp_status gp_immerse(const gp_immersion *immersion, const gp_mesh *background, uint8_t *kept,
                     gp_mesh **mesh);

#endif
