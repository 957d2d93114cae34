// Sums over the threads of a one-dimensional block, in an order that never varies.
#ifndef GP_PORTABLE_BLOCK_SUM_H
#define GP_PORTABLE_BLOCK_SUM_H

#include "portable/portable.h"

// The shared memory that gp_block_sum needs: a double for each warp.
enum { GP_BLOCK_SUM_BYTES = 32 * sizeof(double) };

// Gives every thread the sum. The block's size must be a multiple of 64.
GP_DEVICE GP_INLINE double gp_block_sum(double value) {
  double *warp_sums = (double *)gp_shared_memory();
  const int warp_size = gp_warp_size();
  for (int mask = warp_size / 2; mask > 0; mask /= 2) {
    value += gp_shuffle_xor(value, mask);
  }
  if (gp_thread_x() % warp_size == 0) {
    warp_sums[gp_thread_x() / warp_size] = value;
  }
  gp_barrier();
  double sum = 0;
  for (int warp = 0; warp < gp_block_size_x() / warp_size; warp++) {
    sum += warp_sums[warp];
  }
  gp_barrier(); // The next call reuses the shared memory.
  return sum;
}

// Gives every thread the sum of `count` values in global memory.
GP_DEVICE GP_INLINE double gp_block_sum_of(const double *values, int count) {
  double sum = 0;
  for (int i = gp_thread_x(); i < count; i += gp_block_size_x()) {
    sum += values[i];
  }
  return gp_block_sum(sum);
}

#endif
