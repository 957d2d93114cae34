// Weighted points whose moments are yet to be added: see moments.h.
#ifndef GP_MESH_CUT_MOMENT_BATCH_H
#define GP_MESH_CUT_MOMENT_BATCH_H

#include "mesh/cell/axis_matrix.h"
#include "platform/isa.h"

enum { GP_MOMENT_BATCH = 64 };

typedef struct gp_moment_batch {
  int count;
  int integrated_axes; // Along the first ones, a point stands for the integral from `from` to it.
  double weights[GP_MOMENT_BATCH], at[3][GP_MOMENT_BATCH], from[3][GP_MOMENT_BATCH];
} gp_moment_batch;

typedef struct gp_moment_adder {
  void (*add)(gp_moment_batch *batch, int dim, int count, double *moments); // It empties the batch.
} gp_moment_adder;

GP_DECLARE_PER_ISA(gp_moment_adder, gp_moments_cpu);

#endif
