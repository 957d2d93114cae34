#include "solver/cycle_kernels.h"

#define REAL float
#define TYPED(name) name##_f32
#include "solver/relax_one.inc"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "solver/relax_one.inc"

GP_DEFINE_KERNEL(gp_relax_f32, gp_relax_args, GP_CYCLE_THREADS) {
  GP_FOR (i, args->count) {
    relax_at_f32(args, i);
  }
}

GP_DEFINE_KERNEL(gp_relax_f64, gp_relax_args, GP_CYCLE_THREADS) {
  GP_FOR (i, args->count) {
    relax_at_f64(args, i);
  }
}

// To find maxima, it has a block for each piece, and a double of shared memory for each thread.
GP_DEFINE_KERNEL(gp_scale_for_cycle, gp_scaling_args, GP_CYCLE_THREADS) {
  const double own = gp_scale_range(args, gp_global_thread(), args->count, gp_global_size());
  if (args->step != GP_FIND_MAXIMA) {
    return;
  }
  double *largest = (double *)gp_shared_memory() + gp_thread_x();
  *largest = own;
  for (int distance = GP_CYCLE_THREADS / 2; distance > 0; distance /= 2) {
    gp_barrier();
    if (gp_thread_x() < distance) {
      *largest = fmax(*largest, largest[distance]);
    }
  }
  if (gp_thread_x() == 0) {
    args->maxima[gp_block_x()] = *largest;
  }
}

#ifndef GP_ON_GPU
const gp_cycle_kernels gp_cycle_gpu = {&gp_relax_f32, &gp_relax_f64, &gp_scale_for_cycle};
#endif
