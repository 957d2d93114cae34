// Reading and writing by an array of indices. They count from 1, and may have any dtype and shape.
// A bad one is refused before anything is written, so these wait for the device.
#ifndef GP_ARRAY_GATHER_H
#define GP_ARRAY_GATHER_H

#include "array/array.h"

// A new array in which the axes of `indices` take the place of `axis`.
gp_status gp_array_gather(gp_context *context, const gp_array *array, int axis,
                          const gp_array *indices, gp_array *result);

// `values`, of the array's dtype and device, are broadcast to the shape that a gather would give.
// They are stored or added in the order of the indices, on every device.
gp_status gp_array_scatter(gp_context *context, const gp_array *array, int axis,
                           const gp_array *indices, const gp_array *values, bool adds);
// A scatter that adds, for a contiguous vector of i64 indices that are known to be in range. It
// doesn't wait for the device.
gp_status gp_array_add_at(gp_context *context, const gp_array *vector, const gp_array *indices,
                          const gp_array *values);

// A new i64 vector of the positions, from 1 in row-major order, at which a bool array is set.
gp_status gp_array_nonzero(gp_context *context, const gp_array *mask, gp_array *positions);

#endif
