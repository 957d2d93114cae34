// The pieces of a cut cell's solid, in coordinates that run from 0 to 1 across the cell.
#ifndef GP_MESH_CUT_PIECE_H
#define GP_MESH_CUT_PIECE_H

#include "base/products.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum gp_piece_kind {
  GP_BOX_PIECE,      // Its first two corners are the low one and the size.
  GP_TRIANGLE_PIECE, // A facet of the boundary if it has tags, and the end of a column if a base.
  GP_FLOOR_PIECE,    // A triangle of a plane figure, which is otherwise a prism along z.
} gp_piece_kind;

typedef struct gp_piece {
  double corners[3][3]; // Anticlockwise, seen from outside.
  // Where its column along x starts, or NaN. A column is negative if its triangle faces the base.
  double base;
  // What takes the corners, and then the middles of the edges that follow them, to the true
  // surface.
  float lifts[6][3];
  uint64_t tags; // A bit for each tag of its gp_cuts.
  gp_piece_kind kind;
  bool is_curved;   // Whether it has lifts.
  bool is_borrowed; // Whether it is that of a neighbour with hardly any solid.
} gp_piece;

typedef struct gp_facet_point {
  double at[3], lift[3];
  double normal[3]; // The cross product of the two tangents.
} gp_facet_point;

// A triangle's point at a place (u, v), lifted by a share of the way to the surface.
gp_facet_point gp_facet_at(const gp_piece *piece, const double *place, double share);
// The place (u, v) of the flat triangle that is nearest to a point.
void gp_facet_place_near(const gp_piece *piece, const double *point, double *place);
// The places of its six lifts.
extern const double gp_lift_places[6][2];
// The corners of its quarters, among those.
extern const int gp_facet_quarters[4][3];

// The part between three places.
gp_piece gp_facet_part(const gp_piece *piece, const double *a, const double *b, const double *c);
// The furthest that it reaches along an axis.
double gp_facet_size(const gp_piece *piece);

#endif
