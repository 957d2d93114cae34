// Arrays over memory that gpuport didn't allocate.
#ifndef GP_ARRAY_FOREIGN_H
#define GP_ARRAY_FOREIGN_H

#include "array/array.h"
#include "runtime/loan.h"

// Where another program says that some elements are. Nothing in it has been checked.
typedef struct gp_foreign_array {
  void *data;
  gp_dtype dtype;
  int axes;
  const int64_t *extents;
  const int64_t *strides; // In elements. NULL for row-major with no gaps.
} gp_foreign_array;

// `release` isn't called if this fails.
gp_status gp_array_borrow(gp_context *context, gp_device *device, const gp_foreign_array *foreign,
                          const gp_loan *terms, gp_array *array);

// The same, for elements that lie in one of gpuport's buffers.
gp_status gp_array_within(gp_buffer *buffer, const gp_foreign_array *foreign, gp_array *array);

static inline bool gp_array_is_read_only(const gp_array *array) {
  return array->buffer->loan != NULL && array->buffer->loan->is_read_only;
}

#endif
