// Defines STAGE, the function that computes one stage at one cell, and the type of its cell. Needs
// REAL, TAPE_TYPE, TYPED, MULTIPLY_ADD and NUMBERS, and these, which it undefines:
//
//   STAGE, OP_COUNT
//   FIRST_NUMBER, CONSTANTS and IS_FORMULA   as in gp_march_stage
//   EACH_OP(X)   X(op, code, result or temporary), for sums of products; or else
//                gp_write_thread_steps's macros
#ifndef GP_STENCIL_GPU_STAGE_GENERATED_INC
#define GP_STENCIL_GPU_STAGE_GENERATED_INC
#include "stencil/gpu/column.h"
#include "tape/run/thread.h"

#include "stencil/gpu/accumulate_gpu.inc"

GP_DEVICE GP_INLINE gp_scalar scalar_of(REAL value) {
  gp_scalar scalar = {0};
  scalar.TAPE_TYPE = value;
  return scalar;
}

GP_DEVICE GP_INLINE void run_op(REAL weight, int code, int slot, const REAL *tap, REAL *results,
                                REAL *temporaries, REAL *a) {
  gp_stencil_op op = {(unsigned char)code};
  op.TYPED(weight) = weight;
  if (code == GP_STENCIL_STORE) {
    results[slot] = *a;
  } else if (code == GP_STENCIL_KEEP) {
    temporaries[slot] = *a;
  } else {
    TYPED(accumulate)(&op, code > GP_STENCIL_KEEP ? &temporaries[slot] : tap, 1, a);
  }
}
#endif

typedef struct {
  REAL taps[OP_COUNT], results[OP_COUNT];
} GP_JOIN(STAGE, _cell);

#ifdef GP_GENERATED_STEPS
#define GP_THREAD_RUN GP_JOIN(STAGE, _steps)
#define GP_THREAD_POINT GP_JOIN(STAGE, _cell)
#if IS_FORMULA
#define GP_THREAD_TYPE any
#define GP_THREAD_INPUT(cell, number) scalar_of((cell)->taps[number])
#define GP_THREAD_OUTPUT(cell, number, value) (cell)->results[number] = (value).TAPE_TYPE
#else
#define GP_THREAD_TYPE TAPE_TYPE
#define GP_THREAD_INPUT(cell, number) (cell)->taps[number]
#define GP_THREAD_OUTPUT(cell, number, value) (cell)->results[number] = (value)
#endif
#include "tape/run/thread.inc"

GP_DEVICE GP_INLINE void STAGE(const gp_march_args *args, GP_JOIN(STAGE, _cell) * cell) {
  const gp_spills none = {0, 0, 0};
  gp_program program = {0};
  program.constants = args->NUMBERS + FIRST_NUMBER;
  GP_JOIN(STAGE, _steps)(&program, program.constants + CONSTANTS, none, cell);
}
#else
GP_DEVICE GP_INLINE void STAGE(const gp_march_args *args, GP_JOIN(STAGE, _cell) * cell) {
  REAL a = 0, temporaries[GP_STENCIL_TEMPORARIES] = {0};
#define RUN_OP(number, code, slot)                                                                 \
  run_op(args->NUMBERS[FIRST_NUMBER + (number)].TAPE_TYPE, code, slot, &cell->taps[number],        \
         cell->results, temporaries, &a);
  EACH_OP(RUN_OP)
}
#endif

#undef STAGE
#undef OP_COUNT
#undef FIRST_NUMBER
#undef CONSTANTS
#undef IS_FORMULA
#undef EACH_OP
#undef GP_GENERATED_STEPS
#undef GP_GENERATED_INPUTS
#undef GP_GENERATED_OUTPUTS
#undef GP_GENERATED_DTYPE
