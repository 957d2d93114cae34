// The assembled levels of a multigrid hierarchy, as the host sets them up in double precision.
#ifndef GP_SOLVER_ALGEBRAIC_LEVEL_H
#define GP_SOLVER_ALGEBRAIC_LEVEL_H

#include "solver/algebraic/blocks.h"

// Where a node is. Its rotations, if it has any, are measured by how far they move a point at
// `radius`, which gives them the units of its translations.
typedef struct gp_frame {
  double centre[3];
  double radius;
} gp_frame;

// Rigid maps that take a body onto itself, each followed by its inverse. Nodes are as near as their
// nearest images.
enum { GP_MAX_PERIODS = 6 };

typedef struct gp_periods {
  int count;
  double maps[GP_MAX_PERIODS][3][4]; // A rotation, with a shift as its last column.
} gp_periods;

// A node's unknowns are its components and then, on aggregated levels of elasticity, its rotations.
// The matrix may be only semi-definite: prolongators need not have full rank.
typedef struct gp_level {
  gp_blocks matrix;
  gp_blocks
      advection; // Or none. Coarser levels get their share, but it has no say in choosing them.
  gp_blocks prolongator, restrictor; // To and from the level above.
  bool is_unsymmetric;               // If so, the matrix's symmetric part is still semi-definite.
  int threads;
  int components;
  int rotations;      // How many cost no energy: 0, 1 in 2-D or 3 in 3-D.
  gp_frame *frames;   // Only aggregation needs them.
  gp_periods periods; // Likewise.
  double *magnitudes; // What each node's diagonal would be if nothing cancelled: rounding's scale.
  double *inverse_diagonal; // 0 for an unknown that takes no part.
} gp_level;

// Relative to a magnitude: what rounding can explain, and what it surely can't.
#define GP_NEGLIGIBLE_ENERGY 1e-15
#define GP_SIGNIFICANT_ENERGY 1e-11

// Levels start as all zeros. Release them after a failure too.
void gp_level_release(gp_level *level);
// Just what gp_level_finish needs and makes.
void gp_level_release_matrix(gp_level *level);

// Completes the top level, from its matrix.
gp_status gp_level_finish(gp_level *level);
// Completes a level, from its prolongator.
gp_status gp_level_project(const gp_level *fine, gp_level *coarse);

// Smoothed aggregation. `largest` is the largest eigenvalue of the matrix over its diagonal. The
// coarse level has no nodes if smoothing alone solves the fine one.
gp_status gp_level_aggregate(const gp_level *fine, double largest, gp_level *coarse);

// Classical coarsening, for a symmetric matrix with one unknown at a node. The coarse level has no
// nodes if smoothing alone solves the fine one.
gp_status gp_level_split(const gp_level *fine, gp_level *coarse);

// The same nodes, with the sum of the matrix and the advection as their matrix. With `upwinds`, it
// gains the diffusion between neighbours that smoothing needs to be stable.
gp_status gp_level_add_advection(const gp_level *level, bool upwinds, gp_level *sum);

// The last level: only a prolongator and a restrictor, whose product is the matrix's inverse.
gp_status gp_level_invert(const gp_level *fine, gp_level *last);

// A block that takes a rigid motion, given as the unknowns of a node at `from`, to the first
// `height` unknowns of a node at `to`.
void gp_rigid_shift(int components, int rotations, const gp_frame *from, const gp_frame *to,
                    int height, double *block);

#endif
