// Arrays: a shape and strides over a counted buffer.
#ifndef GP_ARRAY_ARRAY_H
#define GP_ARRAY_ARRAY_H

#include "array/dtype.h"
#include "runtime/buffer.h"

typedef struct gp_shape {
  int axes;
  int64_t extents[GP_MAX_AXES];
} gp_shape;

// A value type: each gp_array holds one reference to its buffer. All zeros is a freed array.
typedef struct gp_array {
  gp_buffer *buffer;
  gp_dtype dtype;
  bool is_contiguous; // Row-major with no gaps.
  int64_t size;
  int64_t offset; // In elements, as the strides are.
  gp_shape shape;
  int64_t strides[GP_MAX_AXES];
} gp_array;

// A shape as users write it, for messages: "{3, 4}".
typedef struct gp_shape_text {
  char text[GP_MAX_AXES * 22 + 3];
} gp_shape_text;

gp_shape_text gp_shape_describe(const gp_shape *shape);

static inline bool gp_shape_equal(const gp_shape *a, const gp_shape *b) {
  bool is_equal = a->axes == b->axes;
  for (int axis = 0; is_equal && axis < a->axes; axis++) {
    is_equal = a->extents[axis] == b->extents[axis];
  }
  return is_equal;
}

static inline gp_shape gp_vector_shape(int64_t length) {
  return (gp_shape){1, {length}};
}

// Sets the strides and size of a row-major array from its dtype and shape, or refuses the shape.
gp_status gp_array_lay_out(gp_array *array);

// A contiguous array whose contents are undefined.
gp_status gp_array_create(gp_context *context, gp_device *device, gp_dtype dtype, gp_shape shape,
                          gp_array *array);
// A contiguous array with a copy of host data.
gp_status gp_array_create_from(gp_context *context, gp_device *device, gp_dtype dtype,
                               gp_shape shape, const void *data, gp_array *array);
// A contiguous copy of any array or view, on any device.
gp_status gp_array_copy_to(gp_context *context, const gp_array *from, gp_device *device,
                           gp_array *copy);
// The same elements, with a reference of their own.
gp_array gp_array_retain(const gp_array *array);
// Safe on a freed array.
void gp_array_release(gp_array *array);

// Whether the array is all of a buffer whose memory gp_buffers_exchange_memory may take.
static inline bool gp_array_can_move(const gp_context *context, const gp_array *array) {
  return array->is_contiguous && gp_buffer_can_move(context, array->buffer) &&
         (size_t)array->size * gp_dtype_size(array->dtype) == array->buffer->used_bytes;
}

// Copy `count` elements of a contiguous array, from element `first`, to or from the host.
gp_status gp_array_read(gp_context *context, const gp_array *array, int64_t first, int64_t count,
                        void *data);
gp_status gp_array_write(gp_context *context, const gp_array *array, int64_t first, int64_t count,
                         const void *data);

// Fails unless the arrays agree in device, dtype and shape. `action` starts the message.
gp_status gp_array_check_alike(const char *action, const gp_array *a, const gp_array *b);

static inline gp_device *gp_array_device(const gp_array *array) {
  return array->buffer->device;
}

static inline int64_t gp_array_bytes(const gp_array *array) {
  return array->size * (int64_t)gp_dtype_size(array->dtype);
}

// The first element's address, for kernels on the array's device.
static inline void *gp_array_data(const gp_array *array) {
  return (char *)array->buffer->memory.data + array->offset * (int64_t)gp_dtype_size(array->dtype);
}

static inline gp_dtype gp_common_real_dtype(gp_dtype a, gp_dtype b) {
  if (a == b || b == GP_BOOL || (b == GP_U8 && a != GP_BOOL)) {
    return a;
  }
  if (a == GP_BOOL || a == GP_U8) {
    return b;
  }
  return gp_dtype_is_float(a) || gp_dtype_is_float(b) ? GP_F64 : GP_I64;
}

// NumPy's promotion of two arrays' dtypes.
static inline gp_dtype gp_common_dtype(gp_dtype a, gp_dtype b) {
  const gp_dtype part = gp_common_real_dtype(gp_dtype_of_part(a), gp_dtype_of_part(b));
  return gp_dtype_is_complex(a) || gp_dtype_is_complex(b) ? gp_dtype_as_complex(part) : part;
}

#endif
