// The GPU kernel for bodies that run on a tape, for one type, REAL.
// Needs REAL and TYPED, after general_gpu.inc. Defines that kernel.

GP_DEVICE GP_INLINE REAL TYPED(read_input)(const tape_point *point, int number) {
  const gp_stencil_op op = point->step->ops[number];
  REAL value;
  TYPED(read_taps)(point->step, &op, &point->own, point->z, 1, &value);
  return value;
}

#define GP_THREAD_RUN TYPED(run_tape)
#define GP_THREAD_TYPE TAPE_TYPE
#define GP_THREAD_POINT const tape_point
#define GP_THREAD_INPUT TYPED(read_input)
#define GP_THREAD_OUTPUT(point, number, value)                                                     \
  TYPED(store)((point)->step, number, &(point)->own, (point)->z, 1, &(value))
#include "tape/run/thread.inc"

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_stencil_tape), gp_march_args, GP_STENCIL_THREADS, 2) {
  const gp_spills spills = {args->spills,
                            (gp_index)gp_block_x() * GP_STENCIL_THREADS + thread_in_block(),
                            (gp_index)gp_grid_size_x() * GP_STENCIL_THREADS};
  for (gp_index tile = gp_block_x(); tile < tile_count(args); tile += gp_grid_size_x()) {
    tape_point point = {&args->step, column_of_stage(args, tile), 0};
    for (point.z = point.own.z; point.z < point.own.z_end && point.own.is_inside; point.z++) {
      TYPED(run_tape)(&args->step.tape, args->step.scalars, spills, &point);
    }
  }
}
