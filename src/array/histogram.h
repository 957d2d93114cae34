// Counts values in bins.
#ifndef GP_ARRAY_HISTOGRAM_H
#define GP_ARRAY_HISTOGRAM_H

#include "array/array.h"

// `edges` is a contiguous f64 vector on the array's device: at least two numbers that never
// fall. A bin includes its lower edge, and the last one its upper edge too. Other values, NaN among
// them, aren't counted. `counts` is a new i64 vector.
gp_status gp_array_histogram(gp_context *context, const gp_array *array, const gp_array *edges,
                             gp_array *counts);

#endif
