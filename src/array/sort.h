// Sorting along the last axis. NaN comes last, and every device gives the same result.
#ifndef GP_ARRAY_SORT_H
#define GP_ARRAY_SORT_H

#include "array/array.h"

typedef struct gp_sort_options {
  bool descending;
  // Gives the positions, from 1, as i64, in place of the values. Equal values keep their order.
  bool gives_order;
  // A caller that needs only some ranks, and the last one, may leave this many at each end in any
  // order.
  int64_t unsorted_before, unsorted_after;
} gp_sort_options;

// The array has at least one axis. `result` is new and contiguous.
gp_status gp_array_sort(gp_context *context, const gp_array *array, gp_sort_options options,
                        gp_array *result);

#endif
