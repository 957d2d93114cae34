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

#endif
