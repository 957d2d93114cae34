#include "portable/block_sum.h"
#include "solver/cg_kernels.h"

#define SPECIALIZED GP_DEVICE GP_INLINE
#define VALUE REAL
#define SUM double
#define LOAD(from) (*(from))
#define STORE(to, value) (*(to) = (value))
#define ADD_PRODUCT(sum, a, b) (*(sum) += (double)(a) * (b))

#define REAL float
#define TYPED(name) name##_f32
#include "solver/cg_gpu.inc"
#undef REAL
#undef TYPED

#define REAL double
#define TYPED(name) name##_f64
#include "solver/cg_gpu.inc"

GP_DEFINE_KERNEL(gp_cg_advance_scalars, gp_cg_args, GP_CG_THREADS) {
  const double first = gp_block_sum_of(args->sums, args->blocks);
  const double second = gp_block_sum_of(args->sums + args->blocks, args->blocks);
  if (gp_thread_x() == 0) {
    gp_cg_advance(args, first, second);
  }
}

#ifndef GP_ON_GPU
const gp_cg_kernels gp_cg_gpu = {
    .step_f32 = &gp_cg_step_f32, .step_f64 = &gp_cg_step_f64, .advance = &gp_cg_advance_scalars};
#endif
