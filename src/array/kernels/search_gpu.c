#include "array/kernels/search_kernels.h"

GP_DEFINE_KERNEL(gp_search, gp_search_args, GP_SEARCH_THREADS) {
  bool is_disordered = false;
  GP_FOR (i, args->length - 1) {
    is_disordered |= gp_is_disordered(args->sorted, i, args->heights != 0, args->dtype);
  }
  if (is_disordered) {
    gp_atomic_add_index(args->disorder, 1);
  }
  GP_FOR (i, args->count) {
    gp_search_values(args, i, 1, args->passes_equals, args->dtype);
  }
}
