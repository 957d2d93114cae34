// Surplus refinement of sequence and local grids, with Tasmanian's criteria.
#ifndef GP_SURROGATE_REFINE_H
#define GP_SURROGATE_REFINE_H

#include "surrogate/grid.h"

// What is added beside a point whose surplus is too large. Sequence grids have only the first, and
// add every missing ancestor too.
typedef enum gp_criterion {
  GP_REFINE_CLASSIC,   // Its children in every dimension.
  GP_REFINE_PARENTS,   // The same, but its parents instead where those are missing.
  GP_REFINE_DIRECTION, // Its children in the dimensions along which its surplus is too large too.
  GP_REFINE_FDS,       // Those two together.
  GP_REFINE_STABLE,    // Like "direction", with every missing ancestor.
  GP_CRITERION_COUNT
} gp_criterion;

typedef struct gp_refinement {
  double tolerance; // Relative to an output's largest value.
  gp_criterion criterion;
  int64_t output;        // From 0, or -1 for all.
  const int32_t *limits; // They become the grid's own.
} gp_refinement;

// Replaces the points that need values.
gp_status gp_surrogate_refine(gp_surrogate *grid, const gp_refinement *refinement);

#endif
