// The Lagrange functions of a cell: each is 1 at one node of its lattice, and 0 at the others.
#ifndef GP_MESH_CELL_BASIS_H
#define GP_MESH_CELL_BASIS_H

#include "mesh/cell/lagrange.h"
#include "mesh/cell/lattice.h"
#include "mesh/cell/modes.h"

typedef enum gp_spacing {
  GP_EQUAL_SPACING, // A mesh's.
  // A space's: Gauss-Lobatto points on edges, and in simplices the recursive nodes that Isaac makes
  // from them (SIAM J. Sci. Comput. 42, 2020). Every kind has the same nodes on a face.
  GP_LOBATTO_SPACING,
} gp_spacing;

typedef struct gp_basis {
  const gp_lattice *lattice;
  int count;
  bool is_equally_spaced; // As all are up to order 2.
  gp_points axis;
  const double (*nodes)[3];
  // Modes x functions: the coefficients in gp_evaluate_modes. A prism has its triangle's, and a
  // tensor product none.
  const double *coefficients;
} gp_basis;

// The order is from 1 to GP_MAX_ORDER. The result lasts as long as the process.
const gp_basis *gp_basis_of(gp_cell_kind kind, int order, gp_spacing spacing);

// Writes each function and its derivatives at a point, which has 3 coordinates.
void gp_basis_evaluate(const gp_basis *basis, const double *point, gp_jet *functions);
void gp_basis_values(const gp_basis *basis, const double *point, double *values);

// The values, where those that only rounding keeps from 0 are 0, so that a point on a side depends
// on that side's nodes alone.
void gp_basis_weights(const gp_basis *basis, const double *point, double *weights);

// The weighted mean of points. A coordinate that all of weight share is kept exactly.
void gp_mix_points(int dim, int count, const double *weights, const double *points, double *mean);

// Inverts a square matrix in place. It must be regular, and no larger than a cell's.
void gp_invert_small(int size, double *matrix);

#endif
