// What the block interpreter and the code that is generated for the host share.
#ifndef GP_TAPE_GENERATE_GENERATED_H
#define GP_TAPE_GENERATE_GENERATED_H

#include "portable/portable.h"

// Generated code keeps values in the interpreter's registers wherever it leaves an instruction to
// the interpreter, as it does with whatever does fault.
typedef struct gp_block_frame {
  char *registers;
  size_t register_bytes;
  void *const *ends; // This block of each input, and then of each output.
  const gp_index *constants, *scalars;
  const void *family_data;
  void (*interpret)(const struct gp_block_frame *frame, int first, int end, int count);
  // By dtype and operation, libmvec's function for the widest vectors, or NULL.
  void (*const *const *vector_functions)(void);
} gp_block_frame;

typedef struct gp_generated_block {
  void (*run)(const gp_block_frame *frame, int count);
  int is_one_loop; // With calls of libmvec, which hide its waits for memory. It takes any count.
} gp_generated_block;

#ifdef GP_RUN_TIME
// The first three turn a chain of choices into branches that gcc can't vectorise. The others repeat
// the command line, which this pragma resets in some versions. It makes the header of
// intrinsics slow to read, and code on whole vectors has no need of it.
#if !defined(__clang__) && !defined(GP_WHOLE_VECTORS)
#pragma GCC optimize("no-thread-jumps", "no-tree-pre", "no-tree-sink")
#pragma GCC optimize("fp-contract=off", "no-math-errno", "no-trapping-math", "no-strict-aliasing")
#endif

// The names that the operations' definitions use.
typedef unsigned long long gp_bits;

#define MATH(name) _Generic((a), float : name##f, default : name)

#if defined(__AVX512F__)
#define GP_LIBRARY_BYTES 64
#elif defined(__AVX2__)
#define GP_LIBRARY_BYTES 32
#else
#define GP_LIBRARY_BYTES 16
#endif

// The compiler sees through a local copy of the frame, whose registers hold one step. That is two
// vectors if they fit in a block's unit, since each step reloads what the calls have displaced.
#define GP_FOR_EACH_VECTOR(size, register_count, end_count)                                        \
  enum { STEP = GP_LIBRARY_BYTES / (size) < 16 ? 2 * GP_LIBRARY_BYTES / (size) : 16 };             \
  _Alignas(GP_LIBRARY_BYTES) gp_index registers[(register_count) + 1][STEP];                       \
  void *ends[end_count];                                                                           \
  __builtin_memcpy(ends, frame->ends, sizeof ends);                                                \
  const gp_block_frame local = {(char *)registers, sizeof *registers, ends, frame->constants,      \
                                frame->scalars};                                                   \
  frame = &local;                                                                                  \
  for (int first = 0; first < count; first += STEP)

#define GP_CALL_LIBRARY(type, function, to, from, count)                                           \
  _Pragma("GCC unroll 8") for (int i = 0; i < (count); i += GP_LIBRARY_BYTES / sizeof(type)) {     \
    typedef type whole __attribute__((vector_size(GP_LIBRARY_BYTES)));                             \
    typedef whole unaligned __attribute__((aligned(1)));                                           \
    *(unaligned *)((to) + i) = ((whole(*)(whole))(function))(*(const unaligned *)((from) + i));    \
  }

#ifdef GP_SPLIT_FMA
#define GP_DEFINE_FMA(name, type, fused)                                                           \
  GP_INLINE type name(type a, type b, type c) {                                                    \
    return a * b + c;                                                                              \
  }
#else
#define GP_DEFINE_FMA(name, type, fused)                                                           \
  GP_INLINE type name(type a, type b, type c) {                                                    \
    return fused(a, b, c);                                                                         \
  }
#endif
GP_DEFINE_FMA(gp_fma, double, fma)
GP_DEFINE_FMA(gp_fmaf, float, fmaf)

// Forms of % and of casts to integers that vectorise. They are exact, or else mark their values as
// hard. Each test has a statement and a flag of its own width, or gcc would pack it into bytes.
#define GP_NEED(test) _Generic((a), float : hard4, default : hard8) |= (test) ? 0 : -1

// The quotient is right or one too large, and the second only from a half on. So the fused rest is
// exact, or for -b < a < 0 is the sum that gp_modulo rounds too.
#define GP_QUICK_MODULO(a, b)                                                                      \
  ({                                                                                               \
    const __typeof__(a) inverse = 1 / (b) + ((b) > 0 ? (b) - (b) : NAN);                           \
    const __typeof__(a) quotient = MATH(floor)(MATH(fma)(a, inverse, 0.25F));                      \
    const __typeof__(a) rest = MATH(fma)(-quotient, b, a), lifted = rest + (rest < 0 ? (b) : 0);   \
    GP_NEED(MATH(fabs)(quotient) < (sizeof(a) == 4 ? 0x1p18F : 0x1p47F));                          \
    rest == 0 ? (a)*0 : lifted;                                                                    \
  })

#define GP_QUICK_CAST(a, middle, radius, must_be_whole, whole)                                     \
  ({                                                                                               \
    GP_NEED(MATH(fabs)((a) - (middle)) < (radius));                                                \
    GP_NEED(!(must_be_whole) || (a) == MATH(floor)(a));                                            \
    whole;                                                                                         \
  })

// Not every instruction set converts vectors to these, but the sum has them in its low bits.
GP_INLINE gp_index gp_quick_i64(double a) {
  const union {
    double real;
    gp_bits bits;
  } shifter = {0x1.8p52}, sum = {trunc(a) + shifter.real};
  return (gp_index)(sum.bits - shifter.bits);
}
#endif

#endif
