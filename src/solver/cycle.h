// Launches the steps of cycle_kernels.h. Their arrays have one size and device, and all but `r` and
// `z` are contiguous.
#ifndef GP_SOLVER_CYCLE_H
#define GP_SOLVER_CYCLE_H

#include "array/array.h"
#include "solver/cycle_kernels.h"

// A gp_relaxation of arrays. `out` may be any of the others.
typedef struct gp_relaxation_arrays {
  const gp_array *out, *x, *old, *inverse, *b;
  double kept, recalled, length;
} gp_relaxation_arrays;

enum { GP_RELAXATION_ACCESSES = 5 };

// What a launch needs to take the step.
typedef struct gp_relaxation_work {
  gp_relaxation relaxation;
  gp_access accesses[GP_RELAXATION_ACCESSES];
  int64_t bytes_moved;
} gp_relaxation_work;

// `product` may be NULL in both.
gp_status gp_prepare_relaxation(const gp_relaxation_arrays *arrays, const gp_array *product,
                                gp_relaxation_work *work);
gp_status gp_relax(gp_context *context, const gp_relaxation_arrays *arrays,
                   const gp_array *product);

// Makes `maxima`, whose largest element the next two take.
gp_status gp_find_maxima(gp_context *context, const gp_array *r, const gp_array *fixed,
                         gp_array *maxima);

typedef struct gp_scaling {
  const gp_array *r, *fixed, *largest, *inner;
  const gp_array *z; // NULL to scale in.
  double factor;
} gp_scaling;

gp_status gp_apply_scaling(gp_context *context, const gp_scaling *scaling);

#endif
