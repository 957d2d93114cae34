#include "array/view.h"

#include "base/integer.h"

#include <inttypes.h>
#include <stdlib.h>

// Sets the fields that follow from the shape and strides. Views are finished where they lie, since
// copying a struct that has just been written stalls the processor.
static inline void finish(gp_array *view) {
  int64_t size = 1;
  bool is_dense = true;
  for (int axis = view->shape.axes - 1; axis >= 0; axis--) {
    is_dense &= view->shape.extents[axis] == 1 || view->strides[axis] == size;
    size *= view->shape.extents[axis];
  }
  view->size = size;
  view->is_contiguous = is_dense || size == 0;
  view->offset = size > 0 ? view->offset : 0; // An empty view's may lie outside the buffer.
}

void gp_slice_in_place(gp_array *view, int axis, int64_t first, int64_t count, int64_t step) {
  view->offset += count > 0 ? first * view->strides[axis] : 0;
  view->shape.extents[axis] = count;
  view->strides[axis] *= count > 1 ? step : 1;
  finish(view);
}

void gp_select_in_place(gp_array *view, int axis, int64_t index) {
  view->offset += index * view->strides[axis];
  view->shape.axes--;
  for (int later = axis; later < view->shape.axes; later++) {
    view->shape.extents[later] = view->shape.extents[later + 1];
    view->strides[later] = view->strides[later + 1];
  }
  finish(view);
}

gp_array gp_view_slice(const gp_array *array, int axis, int64_t first, int64_t count,
                       int64_t step) {
  gp_array view = *array;
  gp_slice_in_place(&view, axis, first, count, step);
  return view;
}

gp_array gp_view_select(const gp_array *array, int axis, int64_t index) {
  gp_array view = *array;
  gp_select_in_place(&view, axis, index);
  return view;
}

gp_array gp_view_diagonal(const gp_array *matrix) {
  gp_array view = *matrix;
  view.shape = gp_vector_shape(gp_min(matrix->shape.extents[0], matrix->shape.extents[1]));
  view.strides[0] += matrix->strides[1];
  finish(&view);
  return view;
}

gp_array gp_view_part(const gp_array *array, int part) {
  const int parts = gp_dtype_parts(array->dtype);
  if (parts == 1) {
    return *array;
  }
  gp_array view = *array;
  view.dtype = gp_dtype_of_part(array->dtype);
  view.offset = parts * array->offset + part;
  for (int axis = 0; axis < view.shape.axes; axis++) {
    view.strides[axis] *= parts;
  }
  finish(&view);
  return view;
}

gp_array gp_view_pairs(const gp_array *array) {
  gp_array view = gp_view_part(array, 0);
  view.shape = (gp_shape){2, {array->size, 2}};
  view.strides[0] = 2;
  view.strides[1] = 1;
  finish(&view);
  return view;
}

gp_array gp_view_permute(const gp_array *array, const int *order) {
  gp_array view = *array;
  for (int axis = 0; axis < array->shape.axes; axis++) {
    view.shape.extents[axis] = array->shape.extents[order[axis]];
    view.strides[axis] = array->strides[order[axis]];
  }
  finish(&view);
  return view;
}

gp_array gp_view_transpose(const gp_array *array) {
  int order[GP_MAX_AXES] = {0};
  for (int axis = 0; axis < array->shape.axes; axis++) {
    order[axis] = array->shape.axes - 1 - axis;
  }
  return gp_view_permute(array, order);
}

gp_array gp_view_move_axis(const gp_array *array, int axis, int place) {
  int order[GP_MAX_AXES] = {0};
  for (int other = 0; other < array->shape.axes - 1; other++) {
    order[other + (other >= place)] = other + (other >= axis);
  }
  order[place] = axis;
  return gp_view_permute(array, order);
}

gp_array gp_view_flat(const gp_array *array) {
  gp_array view = *array;
  view.shape = gp_vector_shape(array->size);
  view.strides[0] = 1;
  return view;
}

// Cuts each evenly spaced run of `array` into axes of `view`. False if an axis would span two runs.
static bool split_runs(const gp_array *array, gp_array *view) {
  gp_array runs = *array;
  gp_views_merge_axes(&runs, 1);
  int run = runs.shape.axes - 1;
  int64_t covered = 1;
  for (int axis = view->shape.axes - 1; axis >= 0; axis--) {
    if (covered == runs.shape.extents[run] && run > 0) {
      run--;
      covered = 1;
    }
    view->strides[axis] = runs.strides[run] * covered;
    covered *= view->shape.extents[axis];
    if (runs.shape.extents[run] % covered != 0) {
      return false;
    }
  }
  return true;
}

gp_status gp_view_reshape(const gp_array *array, gp_shape shape, gp_array *view) {
  *view = *array;
  view->shape.axes = shape.axes;
  for (int axis = 0; axis < shape.axes; axis++) {
    view->shape.extents[axis] = shape.extents[axis];
  }
  GP_TRY(gp_array_lay_out(view));
  if (view->size != array->size) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "can't reshape %s to %s: they hold %" PRId64 " and %" PRId64 " elements",
                   gp_shape_describe(&array->shape).text, gp_shape_describe(&shape).text,
                   array->size, view->size);
  }
  if (array->is_contiguous) {
    return GP_OK;
  }
  if (!split_runs(array, view)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "can't reshape this view of shape %s to %s without copying it; "
                   "use x:clone():reshape(shape)",
                   gp_shape_describe(&array->shape).text, gp_shape_describe(&shape).text);
  }
  finish(view);
  return GP_OK;
}

// Shapes line up at their last axes, and a missing axis counts as one of extent 1.
static int64_t extent_from_back(const gp_shape *shape, int back) {
  return back <= shape->axes ? shape->extents[shape->axes - back] : 1;
}

gp_status gp_shape_broadcast(const gp_shape *a, const gp_shape *b, gp_shape *result) {
  gp_shape both = {.axes = (int)gp_max(a->axes, b->axes)};
  for (int back = 1; back <= both.axes; back++) {
    const int64_t in_a = extent_from_back(a, back);
    const int64_t in_b = extent_from_back(b, back);
    if (in_a != in_b && in_a != 1 && in_b != 1) {
      return gp_fail(GP_ERROR_ARGUMENT, "the shapes %s and %s don't broadcast together",
                     gp_shape_describe(a).text, gp_shape_describe(b).text);
    }
    both.extents[both.axes - back] = in_a == 1 ? in_b : in_a;
  }
  *result = both;
  return GP_OK;
}

gp_status gp_view_broadcast(const gp_array *array, const gp_shape *shape, gp_array *result) {
  if (array->size > 0 && gp_shape_equal(&array->shape, shape)) {
    *result = *array;
    for (int axis = 0; axis < shape->axes; axis++) {
      result->strides[axis] = shape->extents[axis] != 1 ? array->strides[axis] : 0;
    }
    return GP_OK;
  }
  gp_array view = *array;
  view.shape = *shape;
  GP_TRY(gp_array_lay_out(&view));
  for (int back = 1; back <= gp_max(shape->axes, array->shape.axes); back++) {
    const int64_t extent = extent_from_back(&array->shape, back);
    if (extent != 1 && extent != extent_from_back(shape, back)) {
      return gp_fail(GP_ERROR_ARGUMENT, "can't broadcast the shape %s to %s",
                     gp_shape_describe(&array->shape).text, gp_shape_describe(shape).text);
    }
    if (back <= shape->axes) {
      view.strides[shape->axes - back] = extent != 1 ? array->strides[array->shape.axes - back] : 0;
    }
  }
  *result = view;
  finish(result);
  return GP_OK;
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    const int64_t remainder = a % b;
    a = b;
    b = remainder;
  }
  return a;
}

// Every element's offset lies from `low` to `high`, and differs from them by a multiple of `step`.
typedef struct reach {
  int64_t low, high, step;
} reach;

static reach reach_of(const gp_array *array) {
  reach found = {array->offset, array->offset, 0};
  for (int axis = 0; axis < array->shape.axes; axis++) {
    const int64_t span = (array->shape.extents[axis] - 1) * array->strides[axis];
    if (span != 0) {
      found.low += gp_min(span, 0);
      found.high += gp_max(span, 0);
      found.step = greatest_common_divisor(llabs(array->strides[axis]), found.step);
    }
  }
  return found;
}

static uintptr_t address_of(const gp_array *array, int64_t element) {
  return (uintptr_t)gp_buffer_data(array->buffer) + (size_t)element * gp_dtype_size(array->dtype);
}

// How far past the lowest an element's offset may lie, leaving out multiples of `period`.
static int64_t spread_within(const gp_array *array, int64_t period) {
  int64_t spread = 0;
  for (int axis = 0; axis < array->shape.axes; axis++) {
    const int64_t stride = llabs(array->strides[axis]);
    spread += stride % period != 0 ? (array->shape.extents[axis] - 1) * stride : 0;
  }
  return spread;
}

// Whether the views lie side by side in the rows or planes of `a`, as ghost columns do.
static bool lie_side_by_side(const gp_array *a, const gp_array *b, int64_t distance) {
  for (int axis = 0; axis < a->shape.axes; axis++) {
    const int64_t period = llabs(a->strides[axis]);
    const int64_t gap = period > 1 ? (distance % period + period) % period : 0;
    if (gap > 0 && spread_within(a, period) < gap && spread_within(b, period) < period - gap) {
      return true;
    }
  }
  return false;
}

static bool parts_overlap(const gp_array *a, const gp_array *b) {
  const reach in_a = reach_of(a);
  const reach in_b = reach_of(b);
  if (a->buffer != b->buffer) {
    return address_of(a, in_a.low) < address_of(b, in_b.high + 1) &&
           address_of(b, in_b.low) < address_of(a, in_a.high + 1);
  }
  if (in_a.high < in_b.low || in_b.high < in_a.low) {
    return false;
  }
  const int64_t step = greatest_common_divisor(in_a.step, in_b.step);
  return step == 0 ||
         ((in_a.low - in_b.low) % step == 0 && !lie_side_by_side(a, b, in_b.low - in_a.low));
}

bool gp_arrays_overlap(const gp_array *a, const gp_array *b) {
  if (!gp_buffers_may_alias(a->buffer, b->buffer) || a->size == 0 || b->size == 0) {
    return false;
  }
  if (gp_array_data(a) == gp_array_data(b)) {
    return true;
  }
  if (!gp_dtype_is_complex(a->dtype) && !gp_dtype_is_complex(b->dtype)) {
    return parts_overlap(a, b);
  }
  for (int i = 0; i < gp_dtype_parts(a->dtype); i++) {
    for (int j = 0; j < gp_dtype_parts(b->dtype); j++) {
      const gp_array of_a = gp_view_part(a, i), of_b = gp_view_part(b, j);
      if (parts_overlap(&of_a, &of_b)) {
        return true;
      }
    }
  }
  return false;
}

bool gp_arrays_coincide(const gp_array *a, const gp_array *b) {
  if (!gp_buffers_may_alias(a->buffer, b->buffer) || gp_array_data(a) != gp_array_data(b) ||
      a->dtype != b->dtype || !gp_shape_equal(&a->shape, &b->shape)) {
    return false;
  }
  for (int axis = 0; axis < a->shape.axes; axis++) {
    if (a->shape.extents[axis] > 1 && a->strides[axis] != b->strides[axis]) {
      return false;
    }
  }
  return true;
}

void gp_views_sort_axes(gp_array *views, int count) {
  int order[GP_MAX_AXES] = {0};
  bool is_sorted = true;
  for (int axis = 0; axis < views->shape.axes; axis++) {
    const int64_t extent = views->shape.extents[axis];
    if (views->strides[axis] < 0) {
      for (int i = 0; i < count; i++) {
        views[i] = gp_view_slice(&views[i], axis, extent - 1, extent, -1);
      }
    }
    int place = axis;
    for (; place > 0 && views->strides[order[place - 1]] < views->strides[axis]; place--) {
      order[place] = order[place - 1];
    }
    order[place] = axis;
    is_sorted &= place == axis;
  }
  for (int i = 0; i < count && !is_sorted; i++) {
    views[i] = gp_view_permute(&views[i], order);
  }
}

static bool all_step_evenly(const gp_array *views, int count, int outer, int inner) {
  for (int i = 0; i < count; i++) {
    if (views[i].strides[outer] != views[i].strides[inner] * views[i].shape.extents[inner]) {
      return false;
    }
  }
  return true;
}

void gp_views_merge_axes(gp_array *views, int count) {
  gp_shape merged = {0};
  for (int axis = 0; axis < views->shape.axes && views->size > 1; axis++) {
    if (views->shape.extents[axis] == 1) {
      continue;
    }
    if (merged.axes == 0 || !all_step_evenly(views, count, merged.axes - 1, axis)) {
      merged.extents[merged.axes++] = 1;
    }
    merged.extents[merged.axes - 1] *= views->shape.extents[axis];
    for (int i = 0; i < count; i++) {
      views[i].strides[merged.axes - 1] = views[i].strides[axis];
    }
  }
  for (int i = 0; i < count; i++) {
    if (merged.axes > 0) {
      views[i].shape = merged;
    } else {
      views[i] = gp_view_flat(&views[i]);
    }
  }
}
