// The arguments and names of the portable kernels behind matmul.h.
#ifndef GP_LINALG_MATMUL_KERNELS_H
#define GP_LINALG_MATMUL_KERNELS_H

#include "array/kernels/element.h"

// A GPU block makes a square tile of the product from panels of its operands in shared memory.
enum {
  GP_MATMUL_THREADS = 256,
  GP_MATMUL_TILE_BYTES = 512, // Of a row of the tile.
  GP_MATMUL_SLAB = 8,
  GP_MATMUL_SLAB_ROW_BYTES = GP_MATMUL_TILE_BYTES + 16, // Padded, against bank conflicts.
  GP_MATMUL_SHARED_BYTES = 4 * GP_MATMUL_SLAB * GP_MATMUL_SLAB_ROW_BYTES,
  GP_SLIM_ORDER = 4,
  GP_MATVEC_LANES = 32, // Threads that share a row. No warp is narrower.
};

// One of its strides is 1.
typedef struct gp_operand {
  const void *data;
  gp_index outer, inner; // The strides along its axis of the product, and along the summed one.
} gp_operand;

// c is m x n, with no gaps. For a product with a vector, n is 1 and b has no gaps.
typedef struct gp_matmul_args {
  void *c;
  gp_operand a, b;
  gp_index m, n, k;
  gp_dtype dtype;
} gp_matmul_args;

// Threads share a row where that makes their loads coalesce.
GP_ELEMENTAL int gp_matvec_lanes(const gp_matmul_args *args) {
  return args->a.inner == 1 && args->k >= GP_MATVEC_LANES / 2 ? GP_MATVEC_LANES : 1;
}

#ifndef GP_ON_GPU
#include "platform/isa.h"

typedef struct gp_matmul_kernels {
  const gp_kernel *matrix[2]; // By dtype.
  const gp_kernel *vector;    // It sums in f64.
  const gp_kernel *slim;      // Likewise, on the host, for m and n up to GP_SLIM_ORDER.
} gp_matmul_kernels;

GP_DECLARE_PER_ISA(gp_matmul_kernels, gp_matmul_cpu);
extern const gp_matmul_kernels gp_matmul_gpu;
#endif

#endif
