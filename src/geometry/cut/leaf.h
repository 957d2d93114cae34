// A box of a cut cell's octree. Points in it are in coordinates that run from 0 to 1 across it.
#ifndef GP_GEOMETRY_CUT_LEAF_H
#define GP_GEOMETRY_CUT_LEAF_H

#include "geometry/kernels/real.h"

// A cell's sides are numbered 2 * axis, and one more at the high end.
enum { GP_CELL_SIDES = 6, GP_ON_SURFACE = GP_CELL_SIDES, GP_WITHIN_SOLID };

// A leaf is sampled on a lattice of 3 x 3 x 3 nodes, and at a few points more.
enum { GP_LEAF_NODES = 27, GP_LEAF_SAMPLES = 32, GP_LEAF_MAX_POINTS = 128 };

// Where a cell is in space. A plane figure has no extent along z.
typedef struct gp_cell_frame {
  double origin[3], extent[3];
  int axes;
} gp_cell_frame;

// One that intervals have left undecided.
typedef struct gp_leaf_box {
  vec3 low, size;         // In the cell.
  double lowest, highest; // The bounds of its undecided children, where they are finite.
  int depth;
} gp_leaf_box;

typedef enum gp_leaf_fate { GP_LEAF_IS_CUT, GP_LEAF_IS_HALVED, GP_LEAF_IS_THIN } gp_leaf_fate;

enum {
  GP_LEAF_PLANES = 6,
  GP_LEAF_FACETS = 128,
  GP_LEAF_CORNERS = 640, // Of all its facets.
  GP_FACET_CORNERS = 14,
};

typedef struct gp_leaf_plane {
  vec3 normal;   // Of unit length.
  double height; // Of the leaf's centre above it.
} gp_leaf_plane;

// A region's bits say which planes it is above. A facet on a plane has the region below that.
typedef struct gp_leaf_facet {
  vec3 *corners;
  short count, region;
  short side; // Of the leaf, or GP_CELL_SIDES plus a plane's number.
  short next; // The plane that splits it next.
} gp_leaf_facet;

// What one thread cuts a leaf in. It is too large for a GPU's stack.
typedef struct gp_leaf_room {
  double samples[GP_LEAF_SAMPLES];
  vec3 points[GP_LEAF_MAX_POINTS], gradients[2 * GP_LEAF_NODES];
  double values[GP_LEAF_MAX_POINTS];
  float shares[GP_LEAF_NODES][8];
  gp_leaf_plane planes[GP_LEAF_NODES], tangents[GP_LEAF_NODES];
  gp_leaf_facet facets[GP_LEAF_FACETS], waiting[GP_LEAF_PLANES + 1];
  vec3 corners[GP_LEAF_CORNERS], spare[GP_LEAF_PLANES + 2][GP_FACET_CORNERS];
} gp_leaf_room;

PORTABLE double gp_component(vec3 of, int axis) {
  return axis == 0 ? of.x : axis == 1 ? of.y : of.z;
}

PORTABLE vec3 gp_stretched(vec3 a, vec3 by) {
  return make_vec3(a.x * by.x, a.y * by.y, a.z * by.z);
}

#endif
