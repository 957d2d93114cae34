// The moments of a fitted grid's interpolant, exactly, for independent inputs that are uniform on
// the domain, or normal for a Gauss-Hermite rule.
#ifndef GP_SURROGATE_STATISTICS_H
#define GP_SURROGATE_STATISTICS_H

#include "surrogate/grid.h"

typedef enum gp_statistic {
  GP_INTEGRAL, // These three have a number for each output.
  GP_MEAN,
  GP_VARIANCE,
  GP_SOBOL, // [2][outputs][dims]: the first-order indices, then the total ones.
  GP_STATISTIC_COUNT
} gp_statistic;

// `result` starts as zeros.
gp_status gp_surrogate_statistic(const gp_surrogate *grid, gp_statistic statistic, double *result);

#endif
