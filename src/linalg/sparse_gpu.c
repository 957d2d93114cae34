#include "linalg/sparse_kernels.h"

// Neighbouring threads share a row, so that their loads coalesce. Every thread of a block makes
// the same number of passes, since a shuffle needs the whole warp.
GP_DEVICE GP_INLINE void times_vector(const gp_sparse_args *args, gp_dtype dtype,
                                      gp_dtype index_dtype) {
  const int lanes = args->lanes;
  const int lane = gp_thread_x() & (lanes - 1);
  const int rows_per_block = GP_SPARSE_THREADS / lanes;
  for (gp_index first = (gp_index)gp_block_x() * rows_per_block; first < args->rows;
       first += (gp_index)gp_grid_size_x() * rows_per_block) {
    const gp_index row = first + gp_thread_x() / lanes;
    double sum = 0;
    if (row < args->rows) {
      const gp_index end = args->row_starts[row + 1];
      for (gp_index i = args->row_starts[row] + lane; i < end; i += lanes) {
        const gp_index column = gp_load_integer(args->column_indices, i, index_dtype);
        sum += gp_load_real(args->values, i, dtype) * gp_load_real(args->x, column, dtype);
      }
    }
    for (int mask = lanes / 2; mask > 0; mask /= 2) {
      sum += gp_shuffle_xor(sum, mask);
    }
    if (row < args->rows && lane == 0) {
      gp_sparse_store(args, row, sum, dtype);
    }
  }
}

GP_DEVICE GP_INLINE void times_matrix(const gp_sparse_args *args, gp_dtype dtype,
                                      gp_dtype index_dtype) {
  GP_FOR (at, args->rows * args->width) {
    const gp_index row = gp_quotient(at, args->width);
    const gp_index place = at - row * args->width;
    const gp_index end = args->row_starts[row + 1];
    double sum = 0;
    for (gp_index i = args->row_starts[row]; i < end; i++) {
      const gp_index column = gp_load_integer(args->column_indices, i, index_dtype);
      sum += gp_load_real(args->values, i, dtype) *
             gp_load_real(args->x, column * args->width + place, dtype);
    }
    gp_sparse_store(args, at, sum, dtype);
  }
}

GP_DEFINE_KERNEL(gp_sparse_times_vector, gp_sparse_args, GP_SPARSE_THREADS) {
  GP_WITH_SPARSE_TYPES(args, times_vector, args);
}

GP_DEFINE_BOUNDED_KERNEL(gp_sparse_times_matrix, gp_sparse_args, GP_SPARSE_THREADS, 6) {
  GP_WITH_SPARSE_TYPES(args, times_matrix, args);
}

GP_DEFINE_KERNEL(gp_sparse_take_diagonal, gp_sparse_args, GP_SPARSE_THREADS) {
  GP_FOR (row, args->rows) {
    gp_store_real(args->y, row, args->dtype, gp_sparse_entry(args, row, row));
  }
}

GP_DEFINE_KERNEL(gp_sparse_expand, gp_sparse_args, GP_SPARSE_THREADS) {
  GP_FOR (at, args->rows * args->width) {
    const gp_index row = gp_quotient(at, args->width);
    gp_store_real(args->y, at, args->dtype, gp_sparse_entry(args, row, at - row * args->width));
  }
}

#ifndef GP_ON_GPU
const gp_sparse_kernels gp_sparse_gpu = {&gp_sparse_times_vector, &gp_sparse_times_matrix,
                                         &gp_sparse_take_diagonal, &gp_sparse_expand};
#endif
