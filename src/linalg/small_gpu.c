#include "linalg/small_matrix.h"

GP_ELEMENTAL void multiply_row(const gp_small_args *args, gp_index item, int columns) {
  const gp_index matrix = gp_quotient(item, args->rows), row = item - matrix * args->rows;
  WITH_ORDER(args->order, tiny_product, args, matrix, row, row + 1, columns);
}

GP_DEFINE_KERNEL(gp_small_product, gp_small_args, GP_SMALL_THREADS) {
  GP_FOR (item, args->count * args->rows) {
    WITH_ORDER(args->columns, multiply_row, args, item);
  }
}

#define DEFINE_FOR_EACH_MATRIX(name)                                                               \
  GP_DEFINE_KERNEL(gp_small_##name, gp_small_args, GP_SMALL_THREADS) {                             \
    GP_FOR (matrix, args->count) {                                                                 \
      WITH_ORDER(args->order, tiny_##name, args, matrix);                                          \
    }                                                                                              \
  }

DEFINE_FOR_EACH_MATRIX(solve)
DEFINE_FOR_EACH_MATRIX(determinant)
DEFINE_FOR_EACH_MATRIX(cholesky)
DEFINE_FOR_EACH_MATRIX(eigenpairs)

#ifndef GP_ON_GPU
const gp_small_kernels gp_small_gpu = {{&gp_small_product, &gp_small_solve, &gp_small_determinant,
                                        &gp_small_cholesky, &gp_small_eigenpairs}};
#endif
