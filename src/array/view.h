// Views: other shapes and strides over an array's elements. Axes and indices count from 0.
//
// A view made here borrows its array's reference: don't release it, and pass it through
// gp_array_retain if it must outlive the array.
#ifndef GP_ARRAY_VIEW_H
#define GP_ARRAY_VIEW_H

#include "array/array.h"

// `count` indices of one axis, from `first`, `step` apart. All of them must be in range.
gp_array gp_view_slice(const gp_array *array, int axis, int64_t first, int64_t count, int64_t step);
// One index of an axis, which is dropped. Along axis 0 that is a row.
gp_array gp_view_select(const gp_array *array, int axis, int64_t index);
void gp_slice_in_place(gp_array *view, int axis, int64_t first, int64_t count, int64_t step);
void gp_select_in_place(gp_array *view, int axis, int64_t index);
gp_array gp_view_diagonal(const gp_array *matrix);
// The real parts (0) or the imaginary ones (1). A real array is its own part 0.
gp_array gp_view_part(const gp_array *array, int part);
// A contiguous complex array as real, with a row of two parts for each element.
gp_array gp_view_pairs(const gp_array *array);

// Axis k of the view is axis `order[k]` of the array.
gp_array gp_view_permute(const gp_array *array, const int *order);
// The axes in reverse order.
gp_array gp_view_transpose(const gp_array *array);
// One axis in a new place, and the others in their old order.
gp_array gp_view_move_axis(const gp_array *array, int axis, int place);

// A contiguous array as a vector.
gp_array gp_view_flat(const gp_array *array);
// Fails if the sizes differ, or if no strides can give that shape.
gp_status gp_view_reshape(const gp_array *array, gp_shape shape, gp_array *view);

// The shape that both broadcast to, by NumPy's rule. `result` may be one of them.
gp_status gp_shape_broadcast(const gp_shape *a, const gp_shape *b, gp_shape *result);
// Repeats the array with strides of zero, so the view is for reading only.
gp_status gp_view_broadcast(const gp_array *array, const gp_shape *shape, gp_array *view);

// False only if no element is in both. It may be true for some views that interleave.
bool gp_arrays_overlap(const gp_array *a, const gp_array *b);
// Whether they are the same elements in the same places, which elementwise work can do in place.
bool gp_arrays_coincide(const gp_array *a, const gp_array *b);

// These two prepare `count` views of one shape for a loop over their elements, changing all alike.

// Reorders and reverses axes so that the first view is walked in the order of its memory. Only for
// work whose result doesn't depend on the order.
void gp_views_sort_axes(gp_array *views, int count);
// Drops axes of extent 1, and joins neighbours that every view steps through evenly. The row-major
// order of the elements stays. At least one axis is left.
void gp_views_merge_axes(gp_array *views, int count);

#endif
