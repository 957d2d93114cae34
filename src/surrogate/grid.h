// Sparse grids. A grid and its fit live on the host; evaluate.h runs it on any device.
#ifndef GP_SURROGATE_GRID_H
#define GP_SURROGATE_GRID_H

#include "runtime/device.h"
#include "surrogate/table.h"
#include "surrogate/tensors.h"

enum { GP_SURROGATE_MAX_OUTPUTS = 1 << 24 };

// The ends of a dimension. For a Gauss-Hermite rule, the weight is exp(-b (x - a)^2) instead.
typedef struct gp_domain {
  double a, b;
} gp_domain;

// A grid's values and interpolant. It has no points before the first fit.
typedef struct gp_fit {
  gp_index_set points;
  double *values;
  double *surpluses; // Of sequence and local grids.
  // The interpolant in the rule's orthonormal basis, unless it is local. Only Gauss rules need
  // `terms`: the others have a term for each point.
  gp_index_set terms;
  double *coefficients;
} gp_fit;

typedef struct gp_plan gp_plan;

typedef enum gp_quantity { GP_VALUES, GP_GRADIENTS, GP_QUANTITIES } gp_quantity;

typedef struct gp_surrogate {
  gp_family family;
  gp_rule rule;
  int dims;
  int64_t outputs;
  gp_domain *domain;
  int32_t *limits; // The highest level that refinement may add in each dimension, or -1.

  gp_fit fit;
  gp_index_set needed; // The points that wait for values.
  // Of global and Fourier grids. The second replace the first at the next fit, if there are any.
  gp_index_set tensors, next_tensors;

  gp_plan *plans[GP_MAX_DEVICES][GP_QUANTITIES]; // Made from the fit on first use.
} gp_surrogate;

// A grid with no points, on the rule's canonical domain, and with no limits.
gp_status gp_surrogate_create(gp_family family, const gp_rule *rule, int64_t dims, int64_t outputs,
                              gp_surrogate **grid);
// Safe with NULL.
void gp_surrogate_destroy(gp_surrogate *grid);
int64_t gp_surrogate_bytes(const gp_surrogate *grid);

gp_status gp_surrogate_set_domain(gp_surrogate *grid, int dim, gp_domain domain);
// Gives a new grid its points.
gp_status gp_surrogate_select(gp_surrogate *grid, const gp_selection *selection);

// x = centre + scale * t.
typedef struct gp_axis_map {
  double centre, scale;
} gp_axis_map;

gp_axis_map gp_surrogate_axis_map(const gp_surrogate *grid, int dim);
// The domain's volume, or the integral of a Gauss-Hermite rule's weight.
double gp_surrogate_volume(const gp_surrogate *grid);
// A row of `dims` coordinates for each of the points.
gp_status gp_surrogate_coordinates(const gp_surrogate *grid, const gp_index_set *points,
                                   double *coordinates);
// Quadrature weights for gp_surrogate_points.
gp_status gp_surrogate_weights(const gp_surrogate *grid, double *weights);

// Each output's largest value in size, or 1 if all are 0.
void gp_surrogate_magnitudes(const gp_surrogate *grid, double *magnitudes);

// Takes a row of `outputs` values for each of gp_surrogate_points_to_fit. A failure changes
// nothing.
gp_status gp_surrogate_fit(gp_surrogate *grid, const double *values);
// Completes a fit that has its points and values, and perhaps the surpluses of a local grid.
gp_status gp_fit_interpolate(const gp_surrogate *grid, const gp_index_set *tensors, gp_fit *fit);
// Fails unless the grid has been fitted. `action` starts the message.
gp_status gp_surrogate_check_fitted(const gp_surrogate *grid, const char *action);

static inline bool gp_surrogate_is_fitted(const gp_surrogate *grid) {
  return grid->fit.points.count > 0;
}

static inline bool gp_surrogate_has_tensors(const gp_surrogate *grid) {
  return grid->family == GP_FAMILY_GLOBAL || grid->family == GP_FAMILY_FOURIER;
}

// The points that have values, or before the first fit those that need them.
static inline const gp_index_set *gp_surrogate_points(const gp_surrogate *grid) {
  return gp_surrogate_is_fitted(grid) ? &grid->fit.points : &grid->needed;
}

// The points that need values. If none do, a fit replaces all the values.
static inline const gp_index_set *gp_surrogate_points_to_fit(const gp_surrogate *grid) {
  return grid->needed.count > 0 ? &grid->needed : &grid->fit.points;
}

// A fitted grid's functions and their coefficients.
static inline gp_table gp_surrogate_expansion(const gp_surrogate *grid) {
  const gp_fit *fit = &grid->fit;
  return (gp_table){gp_rule_is_nested(&grid->rule) ? &fit->points : &fit->terms, grid->outputs,
                    grid->family == GP_FAMILY_LOCAL ? fit->surpluses : fit->coefficients};
}

#endif
