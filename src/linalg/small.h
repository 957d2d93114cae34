// Small real matrices, for which a library's call would cost more than the arithmetic.
#ifndef GP_LINALG_SMALL_H
#define GP_LINALG_SMALL_H

#include "array/array.h"
#include "linalg/small_kernels.h"

gp_status gp_run_small(gp_context *context, gp_device *device, gp_small_job job,
                       const gp_small_args *args, const gp_access *accesses, int access_count);

typedef struct gp_small_task {
  gp_small_job job;      // Any but the product.
  const gp_array *a, *b; // Of the shape {count, rows, columns}. Only a solution may have a b.
  double limit;
  bool skips_vectors;
} gp_small_task;

// Whether there is a kernel for it.
bool gp_is_small(const gp_small_task *task);

// New arrays: a stack, which eigenvalues alone lack; those values; and the mask of the doubts.
typedef struct gp_small_results {
  gp_array *stack, *values, *doubts;
} gp_small_results;

gp_status gp_do_small(gp_context *context, const gp_small_task *task, gp_small_results results);

#endif
