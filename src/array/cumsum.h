// Cumulative sums.
#ifndef GP_ARRAY_CUMSUM_H
#define GP_ARRAY_CUMSUM_H

#include "array/array.h"

// A new array of running totals along an axis. Floats keep their dtype and are added in f64, in an
// order that depends only on the shape and the device. Integers give i64, and wrap as Lua's do.
gp_status gp_array_cumsum(gp_context *context, const gp_array *array, int axis, gp_array *result);

#endif
