// Resolves a cell's hanging nodes from its mask, which mesh/topology.h explains. For host code and
// kernels alike.
#ifndef GP_FEM_KERNELS_HANGING_H
#define GP_FEM_KERNELS_HANGING_H

#include "fem/kernels/limits.h"

GP_DEVICE GP_INLINE int gp_mask_upper_child(int mask, int axis) {
  return mask >> axis & 1;
}

GP_DEVICE GP_INLINE int gp_mask_hanging_face(int mask, int axis) {
  return mask >> (3 + axis) & 1;
}

GP_DEVICE GP_INLINE int gp_mask_hanging_edge(int mask, int axis) {
  return mask >> (6 + axis) & 1;
}

// The two other axes, in order. In 2-D the second is 2, along which there is one node.
GP_DEVICE GP_INLINE int gp_first_other_axis(int axis) {
  return axis == 0 ? 1 : 0;
}

GP_DEVICE GP_INLINE int gp_second_other_axis(int axis) {
  return axis == 2 ? 1 : 2;
}

// Whether the line along `axis`, at node (first, second) of the other axes, must be interpolated.
GP_DEVICE GP_INLINE int gp_line_hangs(int mask, int order, int axis, int first, int second) {
  const int first_axis = gp_first_other_axis(axis);
  const int second_axis = gp_second_other_axis(axis);
  const int at_first_end = first == order * gp_mask_upper_child(mask, first_axis);
  const int at_second_end = second == order * gp_mask_upper_child(mask, second_axis);
  return (at_first_end && gp_mask_hanging_face(mask, first_axis)) ||
         (at_second_end && gp_mask_hanging_face(mask, second_axis)) ||
         (at_first_end && at_second_end && gp_mask_hanging_edge(mask, axis));
}

// Whether the value gathered at node (i, j, k) is the parent's, and belongs somewhere else.
GP_DEVICE GP_INLINE int gp_node_hangs(int mask, int order, int i, int j, int k) {
  return gp_line_hangs(mask, order, 0, j, k) || gp_line_hangs(mask, order, 1, i, k) ||
         gp_line_hangs(mask, order, 2, i, j);
}

#endif
