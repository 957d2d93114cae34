// The vector operations that solvers spend their time in, on contiguous f32 and f64 arrays.
#ifndef GP_ARRAY_BLAS_H
#define GP_ARRAY_BLAS_H

#include "array/array.h"

gp_status gp_array_fill(gp_context *context, const gp_array *y, double value);
gp_status gp_array_scale(gp_context *context, const gp_array *y, double factor);
// y += factor * x. The two are the same array or don't overlap.
gp_status gp_array_axpy(gp_context *context, const gp_array *y, double factor, const gp_array *x);

// These add in f64, in an order that depends only on the size and the device, and wait for it.
gp_status gp_array_dot(gp_context *context, const gp_array *x, const gp_array *y, double *result);
gp_status gp_array_sum(gp_context *context, const gp_array *x, double *result);
// The Euclidean norm, right even where the squares overflow or underflow.
gp_status gp_array_norm(gp_context *context, const gp_array *x, double *result);

#endif
