// How hierarchies and meshes lie in memory. Parts are found by offsets in bytes from their header,
// so a block of them means the same on any device.
#ifndef GP_GEOMETRY_LAYOUT_H
#define GP_GEOMETRY_LAYOUT_H

#include "portable/portable.h"

enum {
  GP_TREE_WIDTH = 8,
  GP_TREE_MAX_LEVELS = 9,
  GP_TREE_MAX_ITEMS = 1 << 27, // GP_TREE_WIDTH to the power of GP_TREE_MAX_LEVELS.
};

// A complete tree, which needs no pointers. Level 0 is the items, and node i of a higher level has
// children 8i to 8i + 7 in the level below. A node holds its children's bounds, as floats in the
// tree's own frame, (point - centre) * scale, where all the items lie within 1 of the origin.
typedef struct gp_tree {
  double centre[3]; // Exact as floats.
  double scale;     // A power of two.
  int count;
  int levels;                             // The root's level.
  int first_node[GP_TREE_MAX_LEVELS + 1]; // By level, from 1.
  int node_count;
  gp_index boxes; // A gp_node_boxes for each node.
} gp_tree;

// A missing child has low = infinity and high = -infinity.
typedef struct gp_node_boxes {
  float low[3][GP_TREE_WIDTH], high[3][GP_TREE_WIDTH];
} gp_node_boxes;

// A patch of surface fits a thin disc far better than a box, whichever way it is tilted.
typedef struct gp_node_discs {
  float centre[3][GP_TREE_WIDTH], normal[3][GP_TREE_WIDTH];
  float radius[GP_TREE_WIDTH], half_thickness[GP_TREE_WIDTH];
} gp_node_discs;

// What a group of edges looks like from afar: the sum of their x and y steps, and the sum of those
// steps times each coordinate of the midpoint, from the centre of the group's box.
typedef struct gp_edge_moments {
  float step[2];
  float moment[3][2];
} gp_edge_moments;

typedef struct gp_mesh_field {
  gp_tree faces;
  gp_tree rim;          // The edges round holes. It has no items if the mesh is closed.
  gp_index discs;       // A gp_node_discs for each node of `faces`.
  gp_index corners;     // Nine reals a face. The first two corners end its longest edge.
  gp_index rim_moments; // GP_TREE_WIDTH gp_edge_moments for each node of `rim`.
  gp_index rim_ends;    // Six reals an edge.
  double low[3], high[3];
  double rim_length;
  double orientation; // 1, or -1 if the faces point inwards.
} gp_mesh_field;

#define GP_PART(type, header, offset) ((const type *)((const char *)(header) + (offset)))

#endif
