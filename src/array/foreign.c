#include "array/foreign.h"

#include <stdlib.h>

// The elements that an array spans, from its first.
typedef struct span {
  int64_t before, count;
} span;

static gp_status measure(const gp_array *array, span *result) {
  const int64_t limit = INT64_MAX / 16;
  *result = (span){0, array->size > 0};
  for (int axis = 0; axis < array->shape.axes && array->size > 0; axis++) {
    int64_t reach;
    if (__builtin_mul_overflow(array->shape.extents[axis] - 1, array->strides[axis], &reach) ||
        reach < -limit || reach > limit || llabs(reach) > limit - result->count) {
      return gp_fail(GP_ERROR_ARGUMENT, "the stride %lld is too large for the shape %s",
                     (long long)array->strides[axis], gp_shape_describe(&array->shape).text);
    }
    result->count += llabs(reach);
    result->before += reach < 0 ? -reach : 0;
  }
  return GP_OK;
}

static gp_status lay_out(const gp_foreign_array *foreign, gp_array *array, span *spanned) {
  if (foreign->axes < 0 || foreign->axes > GP_MAX_AXES) {
    return gp_fail(GP_ERROR_ARGUMENT, "an array has 0 to %d axes, got %d", GP_MAX_AXES,
                   foreign->axes);
  }
  *array = (gp_array){.dtype = foreign->dtype, .shape.axes = foreign->axes};
  for (int axis = 0; axis < foreign->axes; axis++) {
    array->shape.extents[axis] = foreign->extents[axis];
  }
  GP_TRY(gp_array_lay_out(array));
  for (int axis = 0; axis < foreign->axes && foreign->strides != NULL && array->size > 0; axis++) {
    if (foreign->extents[axis] > 1 && foreign->strides[axis] != array->strides[axis]) {
      array->strides[axis] = foreign->strides[axis];
      array->is_contiguous = false;
    }
  }
  if (array->size > 0 && foreign->data == NULL) {
    return gp_fail(GP_ERROR_ARGUMENT, "the data of an array of shape %s is NULL",
                   gp_shape_describe(&array->shape).text);
  }
  if ((uintptr_t)foreign->data % gp_dtype_size(foreign->dtype) != 0) {
    return gp_fail(GP_ERROR_ARGUMENT, "the address %p isn't aligned for %s", foreign->data,
                   gp_dtype_name(foreign->dtype));
  }
  return measure(array, spanned);
}

// False if each axis steps past all that the axes with shorter strides reach.
static bool may_repeat_elements(const gp_array *array) {
  const int64_t *extents = array->shape.extents;
  for (int axis = 0; axis < array->shape.axes && array->size > 0; axis++) {
    int64_t reach = 0;
    for (int inner = 0; inner < array->shape.axes; inner++) {
      if (inner != axis && llabs(array->strides[inner]) <= llabs(array->strides[axis])) {
        reach += (extents[inner] - 1) * llabs(array->strides[inner]);
      }
    }
    if (extents[axis] > 1 && llabs(array->strides[axis]) <= reach) {
      return true;
    }
  }
  return false;
}

gp_status gp_array_borrow(gp_context *context, gp_device *device, const gp_foreign_array *foreign,
                          const gp_loan *terms, gp_array *array) {
  gp_array made;
  span spanned;
  GP_TRY(lay_out(foreign, &made, &spanned));
  if (!terms->is_read_only && may_repeat_elements(&made)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "with those strides, elements of the shape %s may share a place, so the array "
                   "must be read-only",
                   gp_shape_describe(&made.shape).text);
  }
  const size_t size = gp_dtype_size(made.dtype);
  char *start = made.size > 0 ? (char *)foreign->data - (size_t)spanned.before * size : NULL;
  made.offset = spanned.before;
  GP_TRY(
      gp_buffer_borrow(context, device, start, (size_t)spanned.count * size, terms, &made.buffer));
  *array = made;
  return GP_OK;
}

gp_status gp_array_within(gp_buffer *buffer, const gp_foreign_array *foreign, gp_array *array) {
  gp_array made;
  span spanned;
  GP_TRY(lay_out(foreign, &made, &spanned));
  const int64_t size = (int64_t)gp_dtype_size(made.dtype);
  if (made.size > 0) {
    made.offset = (int64_t)((uintptr_t)foreign->data - (uintptr_t)buffer->memory.data) / size;
  }
  if (made.offset < spanned.before ||
      made.offset - spanned.before > (int64_t)buffer->memory.bytes / size - spanned.count) {
    return gp_fail(GP_ERROR_ARGUMENT, "an array of shape %s reaches outside its storage",
                   gp_shape_describe(&made.shape).text);
  }
  made.buffer = gp_buffer_retain(buffer);
  *array = made;
  return GP_OK;
}
