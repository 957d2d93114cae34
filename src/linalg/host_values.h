// Moves numbers between the host, where they are f64 or i64, and arrays of any dtype.
#ifndef GP_LINALG_HOST_VALUES_H
#define GP_LINALG_HOST_VALUES_H

#include "array/array.h"

// A new array from doubles if `dtype` is a float, and from int64_t if it is i32 or i64.
gp_status gp_array_from_wide(gp_context *context, gp_device *device, gp_dtype dtype, gp_shape shape,
                             const void *wide, gp_array *array);

// All the elements in row-major order, in a block for free(). `*reals` is NULL after a failure.
gp_status gp_array_read_reals(gp_context *context, const gp_array *array, double **reals);
// The same for an array of integers.
gp_status gp_array_read_integers(gp_context *context, const gp_array *array, int64_t **integers);

// The same for reading only, with no copy if the host has the elements as `wide`, i64 or f64.
typedef struct gp_host_values {
  void *data;
  gp_array holder; // Of the data, unless that is a widened copy.
} gp_host_values;

gp_status gp_host_values_of(gp_context *context, const gp_array *array, gp_dtype wide,
                            gp_host_values *values);
void gp_host_values_release(gp_host_values *values);

#endif
