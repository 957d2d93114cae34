// An orthonormal basis on the host, and the quadrature that is exact for products of its functions.
#ifndef GP_SURROGATE_QUADRATURE_H
#define GP_SURROGATE_QUADRATURE_H

#include "surrogate/basis.h"
#include "surrogate/scratch.h"

// Holds any number of nodes up to the capacity that it was made with.
typedef struct gp_quadrature {
  gp_basis basis;
  int size;
  double *nodes;   // Ascending.
  double *weights; // They add up to 1.
  double *row;     // See gp_quadrature_projection.
  double *slopes;
  gp_recurrence *steps;
} gp_quadrature;

// The first `count` steps. Fourier series and local polynomials use none.
void gp_recurrence_steps(gp_basis basis, int count, gp_recurrence *steps);

gp_status gp_quadrature_create(gp_scratch *scratch, gp_basis basis, int capacity,
                               gp_quadrature *quadrature);
// Gauss nodes for polynomials, and evenly spaced ones for Fourier series.
void gp_quadrature_resize(gp_quadrature *quadrature, int size);
// What a value of 1 at a node adds to each of the first `size` coefficients. Valid until the next
// call.
const double *gp_quadrature_projection(gp_quadrature *quadrature, int node);

#endif
