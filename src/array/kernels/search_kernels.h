// What the kernels behind search.h compute.
#ifndef GP_ARRAY_KERNELS_SEARCH_KERNELS_H
#define GP_ARRAY_KERNELS_SEARCH_KERNELS_H

#include "array/kernels/element.h"

enum { GP_SEARCH_THREADS = 256, GP_SEARCH_BATCH = 8 };

typedef struct gp_search_args {
  const void *sorted, *values;
  void *results;
  const double *heights; // To interpolate in, or NULL to give places.
  gp_index *disorder;    // Zero at first.
  gp_index length, count;
  double left, right;
  gp_dtype dtype;
  bool passes_equals;
  bool checks_order; // A GPU always does.
} gp_search_args;

// The order of sorting, in which NaN is last.
GP_ELEMENTAL bool gp_precedes(const void *as, gp_index i, const void *bs, gp_index j,
                              gp_dtype dtype) {
  if (!gp_element_is_real(dtype)) {
    return gp_load_integer(as, i, dtype) < gp_load_integer(bs, j, dtype);
  }
  const double a = gp_load_real(as, i, dtype), b = gp_load_real(bs, j, dtype);
  return !(a >= b) & (a == a);
}

// Whether the element after `i` is out of order. Knots must rise.
GP_ELEMENTAL bool gp_is_disordered(const void *sorted, gp_index i, bool are_knots, gp_dtype dtype) {
  return are_knots ? !(gp_load_real(sorted, i, GP_F64) < gp_load_real(sorted, i + 1, GP_F64))
                   : gp_precedes(sorted, i + 1, sorted, i, dtype);
}

// A knot's own value stays exact, even beside an infinite one.
GP_ELEMENTAL double gp_on_line(const gp_search_args *args, gp_index knot, double x) {
  const double x0 = ((const double *)args->sorted)[knot], y0 = args->heights[knot];
  const double x1 = ((const double *)args->sorted)[knot + 1], y1 = args->heights[knot + 1];
  if (x > x0 && x < x1) {
    return y0 == y1 ? y0 : y0 + (y1 - y0) * ((x - x0) / (x1 - x0));
  }
  return x == x0 ? y0 : x == x1 ? y1 : x < x0 ? args->left : x > x1 ? args->right : x;
}

// Bisects for `batch` values in step, so that their loads overlap.
GP_ELEMENTAL void gp_search_values(const gp_search_args *args, gp_index first, int batch,
                                   bool passes_equals, gp_dtype dtype) {
  const gp_index ends = args->heights ? 1 : 0; // The lines at the ends take what lies beyond.
  gp_index places[GP_SEARCH_BATCH];
  GP_ALWAYS_UNROLL
  for (int k = 0; k < batch; k++) {
    places[k] = ends;
  }
  for (gp_index left = args->length - 2 * ends; left > 0; left /= 2) {
    const gp_index step = left - left / 2;
    GP_ALWAYS_UNROLL
    for (int k = 0; k < batch; k++) {
      const gp_index middle = places[k] + step - 1;
      const bool passes = passes_equals
                              ? !gp_precedes(args->values, first + k, args->sorted, middle, dtype)
                              : gp_precedes(args->sorted, middle, args->values, first + k, dtype);
      places[k] += step & -(gp_index)passes;
    }
  }
  GP_ALWAYS_UNROLL
  for (int k = 0; k < batch; k++) {
    if (dtype == GP_F64 && args->heights) {
      ((double *)args->results)[first + k] =
          gp_on_line(args, places[k] - 1, ((const double *)args->values)[first + k]);
    } else {
      ((gp_index *)args->results)[first + k] = places[k] + 1;
    }
  }
}

#ifndef GP_ON_GPU
#include "platform/isa.h"

extern const gp_kernel gp_search;
GP_DECLARE_PER_ISA(gp_kernel, gp_search_cpu);
#endif

#endif
