// The vector operations that solvers spend their time in, on f32 and f64 arrays.
#ifndef GP_ARRAY_BLAS_H
#define GP_ARRAY_BLAS_H

#include "array/view.h"

static inline bool gp_blas_needs_no_copy(const gp_array *y, const gp_array *x) {
  return gp_dtype_is_float(y->dtype) && y->is_contiguous && x->is_contiguous &&
         (!gp_buffers_may_alias(x->buffer, y->buffer) || gp_array_data(x) == gp_array_data(y) ||
          !gp_arrays_overlap(x, y));
}

// These two take only arrays that need no copy.
gp_status gp_array_scale(gp_context *context, const gp_array *y, double factor);
// y += factor * x.
gp_status gp_array_axpy(gp_context *context, const gp_array *y, double factor, const gp_array *x);

// These add in f64, in an order that depends only on the size and the device, and wait for it.
// Views with gaps go through copies.
gp_status gp_array_dot(gp_context *context, const gp_array *x, const gp_array *y, double *result);
gp_status gp_array_sum(gp_context *context, const gp_array *x, double *result);
// The Euclidean norm, right even where the squares overflow or underflow.
gp_status gp_array_norm(gp_context *context, const gp_array *x, double *result);
// The sum of the squared distances from the mean, on the host only.
gp_status gp_array_squared_deviations(gp_context *context, const gp_array *x, double *result);

#endif
