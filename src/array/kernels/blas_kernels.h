// The arguments and names of the kernels behind blas.h.
#ifndef GP_ARRAY_KERNELS_BLAS_KERNELS_H
#define GP_ARRAY_KERNELS_BLAS_KERNELS_H

#include "portable/portable.h"

enum {
  GP_BLAS_THREADS = 256,   // A block of a GPU reduction.
  GP_BLAS_WORD_BYTES = 16, // A GPU's widest load.
};

// scale: y *= factor. axpy: y += factor * x.
typedef struct gp_update_args {
  void *y;
  const void *x;
  double factor;
  gp_index count;
} gp_update_args;

// dot: x * y. sum: x. squares: (factor * x - centre)^2. A GPU kernel writes one sum for each block.
typedef struct gp_reduce_args {
  double *result;
  const void *x, *y;
  double factor;
  gp_index count;
  double centre; // 0 on a GPU.
} gp_reduce_args;

typedef enum gp_blas_operation {
  GP_BLAS_SCALE,
  GP_BLAS_AXPY,
  GP_BLAS_DOT,
  GP_BLAS_SUM,
  GP_BLAS_SQUARES,
  GP_BLAS_OPERATIONS
} gp_blas_operation;

#ifndef GP_ON_GPU
#include "platform/isa.h"

typedef struct gp_blas_kernels {
  const gp_kernel *f32[GP_BLAS_OPERATIONS];
  const gp_kernel *f64[GP_BLAS_OPERATIONS];
} gp_blas_kernels;

GP_DECLARE_PER_ISA(gp_blas_kernels, gp_blas_cpu);
extern const gp_blas_kernels gp_blas_gpu;
#endif

#endif
