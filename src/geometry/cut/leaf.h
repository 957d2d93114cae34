// A box of a cut cell's octree, and the two ways to cut one. Points here are in coordinates that
// run from 0 to 1 across the leaf.
#ifndef GP_GEOMETRY_CUT_LEAF_H
#define GP_GEOMETRY_CUT_LEAF_H

#include "geometry/cut/cell.h"

// A leaf is sampled on a lattice of 3 x 3 x 3 nodes.
enum { GP_LEAF_NODES = 27, GP_LEAF_MAX_POINTS = 128 };

typedef struct gp_leaf {
  gp_cutter *cutter;
  vec3 low, size; // In the cell.
} gp_leaf;

static inline vec3 gp_leaf_node(int node) {
  const int x = node / 9, y = node / 3 % 3, z = node % 3;
  return make_vec3(0.5 * x, 0.5 * y, 0.5 * z);
}

static inline double gp_component(vec3 of, int axis) {
  return axis == 0 ? of.x : axis == 1 ? of.y : of.z;
}

// The part of a leaf with this low corner and half its size. A prism keeps its height.
gp_leaf gp_leaf_child(const gp_leaf *leaf, vec3 low);
// A point's coordinate in space.
double gp_leaf_place(const gp_leaf *leaf, vec3 point, int axis);
// The step that rises by 1 above a plane with this unit normal, at right angles to it in space.
vec3 gp_leaf_upright(const gp_leaf *leaf, vec3 normal);

// Values with the field's signs, at up to GP_LEAF_MAX_POINTS points within the leaf.
void gp_leaf_values(const gp_leaf *leaf, const vec3 *points, int count, double *values);
// The field itself, anywhere. `gradients` may be NULL.
void gp_leaf_field(const gp_leaf *leaf, const vec3 *points, int count, double *values,
                   vec3 *gradients);

static inline void gp_leaf_note_error(const gp_leaf *leaf, double distance) {
  leaf->cutter->error = fmax(leaf->cutter->error, distance * leaf->size.x);
}

// These pass pieces on to the sink. A polygon on a side that isn't the cell's only counts for its
// column, which starts at `base` unless that is NaN.
void gp_leaf_add_box(const gp_leaf *leaf, vec3 low, vec3 size);
void gp_leaf_add_polygon(const gp_leaf *leaf, const vec3 *corners, int count, int side,
                         vec3 outwards, double base);

static inline vec3 gp_side_normal(int side) {
  return times(side % 2 ? 1 : -1, make_vec3(side / 2 == 0, side / 2 == 1, side / 2 == 2));
}

// Marching tetrahedra on the nodes' values. On a rough field it finds crossings by bisection.
void gp_cut_by_lattice(const gp_leaf *leaf, const double *values, bool is_rough);
// Cuts along the tangent planes of a few nearly flat faces, which keeps edges and thin walls.
// False, with nothing added, unless that matches the surface to within `tolerance`.
bool gp_cut_by_planes(const gp_leaf *leaf, const double *values, double tolerance);
// The same for a field that is linear, with this value at the centre.
bool gp_cut_by_plane(const gp_leaf *leaf, double value, vec3 gradient);

#endif
