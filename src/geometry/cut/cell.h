// Divides the solid within one cell into boxes and columns, and its boundary into triangles.
#ifndef GP_GEOMETRY_CUT_CELL_H
#define GP_GEOMETRY_CUT_CELL_H

#include "geometry/cut/leaf.h"
#include "geometry/evaluate/workers.h"
#include "tape/run/interval.h"

// Receives the pieces, in coordinates that run from 0 to 1 across the cell. A plane figure is a
// prism along z. A triangle runs anticlockwise, seen from outside. Unless `base` is NaN it also
// ends a column along x that starts there, which counts as negative if the triangle faces the base.
typedef struct gp_cut_sink {
  void (*box)(void *data, vec3 low, vec3 size);
  void (*triangle)(void *data, const vec3 corners[3], int side, double base);
  void *data;
  // Unless NULL, it gets the undecided leaves, which are then not cut here.
  void (*leaf)(void *data, const gp_leaf_box *leaf);
} gp_cut_sink;

// What one thread needs to cut the cells of a grid with an f64 SDF.
typedef struct gp_cutter {
  const gp_sdf_block *block;
  const gp_cell_grid *grid;
  double inset; // A length of some roundings. See gp_enter_cell.
  gp_block_runner *values, *gradients;
  gp_interval_runner intervals;
  gp_choice *choices;
  gp_leaf_room *room;

  const gp_program *program; // These belong to the present cell.
  const gp_cut_sink *sink;
  gp_cell_frame frame;
  double error;     // About the furthest that its triangles are from the surface, in cells.
  int thin_leaves;  // Those that were halved for a thin wall or gap.
  char padding[64]; // Keeps the next thread's off its cache line.
} gp_cutter;

double gp_cutter_inset(const gp_cell_grid *grid, int axes);

// The workers are for the SDF's value and its gradient. Release the cutter even if this fails.
gp_status gp_cutter_create(const gp_sdf_block *block, const gp_cell_grid *grid, int axes,
                           gp_sdf_worker *values, gp_sdf_worker *gradients, gp_cutter *cutter);
void gp_cutter_release(gp_cutter *cutter);

// `program` may be shortened for the cell. The cell is taken to end just short of its sides, so a
// surface that lies on one is in neither cell: it shows as a difference between their two sides.
void gp_enter_cell(gp_cutter *cutter, const int cell[3], const gp_program *program,
                   const gp_cut_sink *sink);
// Cuts all of that cell, or else the children of a leaf that the sink got. False if it holds a wall
// or a gap that is too thin to follow.
bool gp_cut_cell(gp_cutter *cutter, const gp_leaf_box *halved);
// The field, at up to GP_LEAF_MAX_POINTS places in it.
void gp_cell_field(gp_cutter *cutter, const vec3 *points, int count, double *values,
                   vec3 *gradients);

#endif
