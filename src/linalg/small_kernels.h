// The arguments and names of the kernels that give each small matrix of a batch to one thread.
#ifndef GP_LINALG_SMALL_KERNELS_H
#define GP_LINALG_SMALL_KERNELS_H

#include "array/kernels/element.h"

// Up to the first order a matrix fits in registers. The host has kernels up to the second, and
// for products up to the third.
enum { GP_TINY_ORDER = 4, GP_SMALL_ORDER = 48, GP_PRODUCT_ORDER = 16, GP_SMALL_THREADS = 128 };

typedef enum gp_small_job {
  GP_SMALL_PRODUCT, // a is rows x order, and b order x columns. On a GPU both of the last are tiny.
  GP_SMALL_SOLUTION, // Of a x = b, where a b with no data is the identity.
  GP_SMALL_DETERMINANT,
  GP_SMALL_CHOLESKY,
  GP_SMALL_EIGENPAIRS, // Of a tiny symmetric matrix. The vectors go to `result`, unless it is NULL.
  GP_SMALL_JOB_COUNT
} gp_small_job;

typedef struct gp_stack {
  const void *data;
  gp_index step, down, across; // The strides to the next matrix, row and column.
} gp_stack;

// The kernels work in f64. They only raise a doubt about a matrix that is nearly singular, isn't
// finite, or is otherwise unfit, and leave the verdict to the libraries.
typedef struct gp_small_args {
  gp_stack a, b;
  void *result, *values; // Each matrix of the result is row-major, with no gaps.
  unsigned char *doubts;
  gp_index count, result_step, rows;
  int order, columns;
  gp_dtype dtype;
  double limit; // The largest condition number, or asymmetry, that raises no doubt.
} gp_small_args;

#ifndef GP_ON_GPU
#include "platform/isa.h"

typedef struct gp_small_kernels {
  const gp_kernel *of[GP_SMALL_JOB_COUNT];
} gp_small_kernels;

GP_DECLARE_PER_ISA(gp_small_kernels, gp_small_cpu);
extern const gp_small_kernels gp_small_gpu;
#endif

#endif
