// Factorisations of dense f32 and f64 matrices, through the device's LAPACK library.
#ifndef GP_LINALG_FACTORS_H
#define GP_LINALG_FACTORS_H

#include "array/array.h"

// A value type that holds one reference to each array. All zeros is a freed one.
typedef struct gp_factors {
  gp_array matrix; // Column-major.
  gp_array vector; // The pivots of LU, or the scales of QR's reflectors.
  gp_array info;
  bool is_lu;
} gp_factors;

// LU with partial pivoting of a square matrix, or QR of one with at least as many rows as columns.
// A singular matrix doesn't fail here: solving with it gives huge or infinite numbers.
gp_status gp_factor(gp_context *context, const gp_array *a, bool is_lu, gp_factors *factors);
void gp_factors_release(gp_factors *factors);

// A new matrix: the pseudo-inverse of `a`, or of its transpose, times the matrix `b`.
gp_status gp_factors_solve(gp_context *context, const gp_factors *factors, bool transposed,
                           const gp_array *b, gp_array *x);

// New arrays with a = u diag(values) vt, for `a` with at least as many rows as columns. It waits.
gp_status gp_svd(gp_context *context, const gp_array *a, gp_array *u, gp_array *values,
                 gp_array *vt);

#endif
