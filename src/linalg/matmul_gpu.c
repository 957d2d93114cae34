#include "linalg/matmul_kernels.h"

#define REAL float
#define TYPED(name) name##_f32
#include "linalg/matmul_gpu.inc"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "linalg/matmul_gpu.inc"

// Every thread of a block makes the same number of passes, since a shuffle needs the whole warp.
GP_DEVICE GP_INLINE void times_vector(const gp_matmul_args *args, gp_dtype dtype) {
  const int lanes = gp_matvec_lanes(args);
  const int lane = gp_thread_x() % lanes;
  const int rows_per_block = GP_MATMUL_THREADS / lanes;
  for (gp_index first = (gp_index)gp_block_x() * rows_per_block; first < args->m;
       first += (gp_index)gp_grid_size_x() * rows_per_block) {
    const gp_index row = first + gp_thread_x() / lanes;
    const gp_index end = row < args->m ? args->k : 0;
    double sum = 0;
    for (gp_index k = lane; k < end; k += lanes) {
      sum += gp_load_real(args->a.data, row * args->a.outer + k * args->a.inner, dtype) *
             gp_load_real(args->b.data, k, dtype);
    }
    for (int mask = lanes / 2; mask > 0; mask /= 2) {
      sum += gp_shuffle_xor(sum, mask);
    }
    if (row < args->m && lane == 0) {
      gp_store_real(args->c, row, dtype, sum);
    }
  }
}

GP_DEFINE_BOUNDED_KERNEL(gp_matvec, gp_matmul_args, GP_MATMUL_THREADS, 4) {
  if (args->dtype == GP_F32) {
    times_vector(args, GP_F32);
  } else {
    times_vector(args, GP_F64);
  }
}

#ifndef GP_ON_GPU
const gp_matmul_kernels gp_matmul_gpu = {{&gp_matmul_f32, &gp_matmul_f64}, &gp_matvec, NULL};
#endif
