// Interpolates hanging lines of values.
// Needs the type `real`. Defines resolve_line for GPU kernels, and resolve_cell for the host.
#include "fem/kernels/hanging.h"

// `strides` separate neighbouring nodes along each axis. Does nothing unless the line hangs.
GP_DEVICE GP_INLINE void resolve_line(const gp_axis_matrix *lower_half, int mask, int axis,
                                      int first, int second, int transposed, const int *strides,
                                      real *nodes) {
  const int count = lower_half->rows;
  if (!gp_line_hangs(mask, count - 1, axis, first, second)) {
    return;
  }
  // Choices, not indexing, so that a GPU keeps `strides` in registers.
  int stride = axis == 0 ? strides[0] : axis == 1 ? strides[1] : strides[2];
  nodes += first * (axis == 0 ? strides[1] : strides[0]);
  nodes += second * (axis == 2 ? strides[1] : strides[2]);
  if (gp_mask_upper_child(mask, axis)) { // The upper half is the lower one, mirrored.
    nodes += (count - 1) * stride;
    stride = -stride;
  }
  real old[GP_MAX_AXIS_NODES];
  GP_UNROLL
  for (int i = 0; i < GP_MAX_AXIS_NODES; i++) {
    old[i] = i < count ? nodes[i * stride] : 0;
  }
  const int step = transposed ? count : 1;
  GP_NO_UNROLL
  for (int row = 0; row < count; row++) {
    const double *weights = lower_half->entries + (transposed ? row : row * count);
    real sum = 0;
    GP_UNROLL
    for (int i = 0; i < GP_MAX_AXIS_NODES; i++) {
      if (i == count) {
        break;
      }
      sum += (real)weights[i * step] * old[i];
    }
    nodes[row * stride] = sum;
  }
}

#ifndef GP_ON_GPU
// The same line of each component.
static inline __attribute__((always_inline)) void
resolve_lines(int count, const real *weights, int components, int size, int stride, real *nodes) {
  for (int component = 0; component < components; component++, nodes += size) {
    real old[GP_MAX_AXIS_NODES];
    for (int i = 0; i < count; i++) {
      old[i] = nodes[i * stride];
    }
    for (int row = 0; row < count; row++) {
      real sum = 0;
      for (int i = 0; i < count; i++) {
        sum += weights[row * count + i] * old[i];
      }
      nodes[row * stride] = sum;
    }
  }
}

static inline __attribute__((always_inline)) void
resolve_sized_cell(int count, const gp_axis_matrix *lower_half, int dim, int mask, int transposed,
                   int components, int spacing, real *nodes) {
  const int strides[3] = {spacing, spacing * count, spacing * count * count};
  const int size = strides[dim - 1] * count;
  real weights[GP_MAX_AXIS_NODES * GP_MAX_AXIS_NODES];
  for (int k = 0; k < count * count; k++) {
    weights[k] = (real)lower_half->entries[transposed ? k % count * count + k / count : k];
  }
  for (int pass = 0; pass < dim; pass++) {
    const int axis = transposed ? dim - 1 - pass : pass;
    const int first = gp_first_other_axis(axis), second = gp_second_other_axis(axis);
    const int first_end = (count - 1) * gp_mask_upper_child(mask, first);
    const int second_end = (count - 1) * gp_mask_upper_child(mask, second);
    const int is_upper = gp_mask_upper_child(mask, axis); // That half is the lower one, mirrored.
    const int stride = is_upper ? -strides[axis] : strides[axis];
    real *start = nodes + is_upper * (count - 1) * strides[axis];
    // Only lines on the two sides at the shared corner can hang.
    for (int i = 0; i < (dim == 3 ? count : 1); i++) {
      if (gp_line_hangs(mask, count - 1, axis, first_end, i)) {
        resolve_lines(count, weights, components, size, stride,
                      start + first_end * strides[first] + i * strides[second]);
      }
      if (dim == 3 && i != first_end && gp_mask_hanging_face(mask, second)) {
        resolve_lines(count, weights, components, size, stride,
                      start + i * strides[first] + second_end * strides[second]);
      }
    }
  }
}

// All the lines of a cell, whose values are `spacing` apart, component after component.
static inline void resolve_cell(const gp_axis_matrix *lower_half, int dim, int mask, int transposed,
                                int components, int spacing, real *nodes) {
  if (lower_half->rows == 2) {
    resolve_sized_cell(2, lower_half, dim, mask, transposed, components, spacing, nodes);
  } else if (lower_half->rows == 3) {
    resolve_sized_cell(3, lower_half, dim, mask, transposed, components, spacing, nodes);
  } else {
    resolve_sized_cell(lower_half->rows, lower_half, dim, mask, transposed, components, spacing,
                       nodes);
  }
}
#endif
