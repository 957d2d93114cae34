// Factorisations of dense real and complex matrices, through the device's LAPACK library. They take
// and give stacks: arrays of shape {count, rows, columns}, with no extent of 0.
#ifndef GP_LINALG_FACTORS_H
#define GP_LINALG_FACTORS_H

#include "array/array.h"
#include "linalg/routines.h"

// A value type that holds one reference to each array, as the routine has left it. All zeros is a
// freed one. The matrices are column-major.
typedef struct gp_factors {
  gp_array matrix;
  gp_array vector; // The pivots of LU, the scales of QR's reflectors, or the values.
  gp_array info;   // LAPACK's, for each matrix.
  gp_array left,
      right; // Absent unless they are asked for: Q, eigenvectors of GP_GEEV, or u and vt.
  gp_routine routine;
} gp_factors;

// By GP_GETRF, GP_GEQRF, GP_GESVD, GP_POTRF, GP_SYEVD or GP_GEEV. It doesn't wait, so a singular
// matrix doesn't fail here: solving with it gives huge or infinite numbers.
gp_status gp_factor(gp_context *context, const gp_array *a, gp_routine routine, gp_vectors vectors,
                    gp_factors *factors);
void gp_factors_release(gp_factors *factors);

// A new stack: the pseudo-inverse of each matrix, or of its conjugate transpose, times that of `b`.
// The factors are of LU, or of QR with at least as many rows as columns.
gp_status gp_factors_solve(gp_context *context, const gp_factors *factors, bool transposed,
                           const gp_array *b, gp_array *x);

#endif
