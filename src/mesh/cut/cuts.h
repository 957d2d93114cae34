// How a solid fills the cells of an immersed mesh, which are boxes along the axes.
#ifndef GP_MESH_CUT_CUTS_H
#define GP_MESH_CUT_CUTS_H

#include "base/list.h"
#include "mesh/cut/piece.h"
#include "mesh/mesh.h"

#include <math.h>

// Every facet of the boundary has the first bit, which stands for no tag.
enum { GP_ON_BOUNDARY = 1, GP_MAX_CUT_TAGS = 64 };

// A cell's facets that have the same tags and face much the same way. It is the cut cell's
// counterpart of a side.
typedef struct gp_cut_face {
  int32_t first, count; // Among the cell's pieces.
  uint64_t tags;
  double area;
  // The normal is fitted as normal + slopes (place - centre), with places in the cell.
  double centre[3], normal[3], slopes[3][3];
} gp_cut_face;

typedef struct gp_cell_cut {
  GP_LIST(gp_piece) pieces; // None if the cell is whole, and away from the boundary.
  GP_LIST(gp_cut_face) faces;
  double fraction; // Of its volume that is solid.
  double overhang; // What gp_cut_overhang gave.
  int32_t root; // A neighbour that is much more solid, whose polynomials it should follow; or -1.
} gp_cell_cut;

struct gp_cuts {
  int64_t cell_count;
  gp_cell_cut *cells;
  int tag_count;
  int32_t tags[GP_MAX_CUT_TAGS];
  double *_Atomic moments[GP_MAX_AXIS_POINTS + 1]; // Of all cut cells, as they are needed.
};

// All its cells are empty.
gp_status gp_cuts_create(int64_t cell_count, gp_cuts **cuts);
// All but its root, into an empty one.
gp_status gp_cell_cut_copy(const gp_cell_cut *from, gp_cell_cut *to);
// Gives `to` the cuts of the cells that have a number there, from 1. With NULL, those of all.
gp_status gp_cuts_copy(const gp_mesh *from, const int32_t *numbers, gp_mesh *to);
// Safe with NULL.
void gp_cuts_release(gp_cuts *cuts);
int64_t gp_cuts_bytes(const gp_cuts *cuts);

// Whether a cell of any mesh needs a rule of its own.
static inline bool gp_is_cut(const gp_mesh *mesh, int64_t cell) {
  return mesh->cuts != NULL && mesh->cuts->cells[cell].fraction < 1;
}

// The bit of a tag, or 0.
uint64_t gp_cut_tag_bit(const gp_cuts *cuts, int32_t tag);

// A face with one of its tags.
typedef struct gp_cut_tagging {
  int64_t cell;
  int face, bit;
  int32_t tag;
} gp_cut_tagging;

// Steps on from all zeros through those of any mesh. False after the last.
bool gp_next_cut_tagging(const gp_mesh *mesh, gp_cut_tagging *at);

typedef struct gp_cell_box {
  double low[3], size[3]; // Across a plane, 0 and 1.
} gp_cell_box;

gp_cell_box gp_box_of_cell(const gp_mesh *mesh, int64_t cell);

static inline double gp_box_volume(const gp_cell_box *box) {
  return box->size[0] * box->size[1] * box->size[2];
}

// Cutting moves the surface by some roundings. This is the nearest number with fewer decimals, so
// that a test such as z == 0 holds.
static inline double gp_tidy(double x, double scale) {
  return round(x * scale) / scale + 0.0;
}

static inline double gp_tidy_scale(double cell_size) {
  return pow(10, 7 - ceil(log10(cell_size)));
}

// The area that a facet has in space for each unit of (u, v), and its unit normal there. The area
// is negative where lifting has folded the facet over.
double gp_facet_measure(const gp_cell_box *box, const gp_piece *facet, const gp_facet_point *point,
                        double *normal);

// Sorts a cell's facets into faces.
gp_status gp_group_faces(const gp_mesh *mesh, int64_t cell);

// Whether a place in a cell of any mesh is solid, or unless `tolerance` is 0, within that share of
// the cell of the boundary.
bool gp_cut_holds(const gp_mesh *mesh, int64_t cell, const double *place, double tolerance);
// Writes a place on a cell's part of the boundary that is about the nearest to another, and gives
// their distance. That is infinite if it has no such part.
double gp_nearest_on_surface(const gp_mesh *mesh, int64_t cell, const double *place,
                             double *nearest);

// How far a cell's facets are lifted into a neighbour's solid. They take that part away by counting
// it as negative here.
double gp_cut_overhang(const gp_cell_cut *cut);

// Whether pictures and files draw a piece: a facet of a solid, or a triangle of a plane figure.
static inline bool gp_is_drawn(const gp_mesh *mesh, int64_t cell, const gp_piece *piece) {
  return mesh->dim == 3 ? piece->tags != 0 : piece->kind == GP_FLOOR_PIECE && gp_is_cut(mesh, cell);
}

#endif
