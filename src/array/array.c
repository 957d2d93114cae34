#include "array/array.h"

#include <inttypes.h>
#include <stdio.h>

gp_shape_text gp_shape_describe(const gp_shape *shape) {
  gp_shape_text result = {"{"};
  size_t length = 1;
  for (int axis = 0; axis < shape->axes; axis++) {
    length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                               axis > 0 ? ", " : "", shape->extents[axis]);
  }
  result.text[length] = '}';
  return result;
}

gp_status gp_array_lay_out(gp_array *array) {
  const gp_shape *shape = &array->shape;
  int64_t stride = 1;
  int64_t bytes = (int64_t)gp_dtype_size(array->dtype);
  bool is_empty = false;
  for (int axis = shape->axes - 1; axis >= 0; axis--) {
    const int64_t extent = shape->extents[axis];
    if (extent < 0) {
      return gp_fail(GP_ERROR_ARGUMENT, "the shape %s has a negative extent",
                     gp_shape_describe(shape).text);
    }
    array->strides[axis] = stride;
    is_empty |= extent == 0;
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      return gp_fail(GP_ERROR_ARGUMENT, "the shape %s is too large: its size overflows 64 bits",
                     gp_shape_describe(shape).text);
    }
    stride *= extent > 0 ? extent : 1;
  }
  array->size = is_empty ? 0 : stride;
  array->is_contiguous = true;
  return GP_OK;
}

gp_status gp_array_create(gp_context *context, gp_device *device, gp_dtype dtype, gp_shape shape,
                          gp_array *array) {
  gp_array made = {.dtype = dtype, .shape = shape};
  GP_TRY(gp_array_lay_out(&made));
  gp_buffer *buffer;
  GP_TRY(gp_buffer_create(context, device, (size_t)gp_array_bytes(&made), &buffer));
  *array = made;
  array->buffer = buffer; // Copying a field that has just been written would stall.
  return GP_OK;
}

gp_status gp_array_create_from(gp_context *context, gp_device *device, gp_dtype dtype,
                               gp_shape shape, const void *data, gp_array *array) {
  GP_TRY(gp_array_create(context, device, dtype, shape, array));
  const gp_status status = gp_array_write(context, array, 0, array->size, data);
  if (status != GP_OK) {
    gp_array_release(array);
  }
  return status;
}

static size_t byte_offset(const gp_array *array, int64_t element) {
  return (size_t)(array->offset + element) * gp_dtype_size(array->dtype);
}

gp_array gp_array_retain(const gp_array *array) {
  gp_buffer_retain(array->buffer);
  return *array;
}

void gp_array_release(gp_array *array) {
  if (array->buffer != NULL) {
    gp_buffer_release(array->buffer);
    *array = (gp_array){0};
  }
}

gp_status gp_array_read(gp_context *context, const gp_array *array, int64_t first, int64_t count,
                        void *data) {
  return gp_buffer_read(context, array->buffer, byte_offset(array, first), data,
                        (size_t)count * gp_dtype_size(array->dtype));
}

gp_status gp_array_write(gp_context *context, const gp_array *array, int64_t first, int64_t count,
                         const void *data) {
  return gp_buffer_write(context, array->buffer, byte_offset(array, first), data,
                         (size_t)count * gp_dtype_size(array->dtype));
}

gp_status gp_array_check_alike(const char *action, const gp_array *a, const gp_array *b) {
  if (gp_array_device(a) != gp_array_device(b)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "%s: the arrays are on different devices, %s and %s; move one with x:to(device)",
                   action, gp_array_device(a)->label, gp_array_device(b)->label);
  }
  if (a->dtype != b->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s: the arrays have different dtypes, %s and %s", action,
                   gp_dtype_name(a->dtype), gp_dtype_name(b->dtype));
  }
  if (!gp_shape_equal(&a->shape, &b->shape)) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s: the arrays have different shapes, %s and %s", action,
                   gp_shape_describe(&a->shape).text, gp_shape_describe(&b->shape).text);
  }
  return GP_OK;
}
