// Looks values up in a sorted vector. It checks the order, and so waits for the device.
#ifndef GP_ARRAY_SEARCH_H
#define GP_ARRAY_SEARCH_H

#include "array/array.h"

// The arrays have one real dtype and one device.
typedef struct gp_lookup {
  const gp_array *sorted, *values;
  bool passes_equals;
  // Unless it is NULL, the results are interpolated in these, one for each of at least two knots of
  // f64. Outside the knots they are `left` and `right`.
  const gp_array *heights;
  double left, right;
} gp_lookup;

// A new array with the shape of the values: by default their places, from 1, as i64.
gp_status gp_array_search(gp_context *context, const gp_lookup *lookup, gp_array *result);

#endif
