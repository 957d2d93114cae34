// The dialect under a C or C++ compiler, outside gpuport's own build. Include portable.h instead.
//
// In a program of your own, a kernel is a function that runs as the only thread of its grid. When
// gpuport compiles one (GP_RUN_TIME), host_threads.h gives it the other threads.
#ifndef GP_PORTABLE_HOST_H
#define GP_PORTABLE_HOST_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define GP_DEVICE
#define GP_HOST
#define GP_HOST_DEVICE
#define GP_INLINE static inline
#define GP_NOINLINE __attribute__((noinline))
#define GP_RESTRICT __restrict__
#define GP_UNROLL
#define GP_NO_UNROLL
#define GP_CONSTANT_PARAMETER const

#ifdef GP_RUN_TIME
#include "portable/host_threads.h"
#else
#define GP_SHARED
#define GP_THREAD_NUMBER(field, alone) (alone)
#define gp_barrier() ((void)0)

GP_INLINE double gp_shuffle_xor(double value, int mask) {
  (void)mask;
  return value;
}
#endif

#define GP_DEFINE_NUMBER(name, field, alone)                                                       \
  GP_INLINE int name(void) {                                                                       \
    return GP_THREAD_NUMBER(field, alone);                                                         \
  }
#define GP_DEFINE_IDS(axis, number)                                                                \
  GP_DEFINE_NUMBER(gp_thread_##axis, thread[number], 0)                                            \
  GP_DEFINE_NUMBER(gp_block_##axis, block[number], 0)                                              \
  GP_DEFINE_NUMBER(gp_block_size_##axis, block_size[number], 1)                                    \
  GP_DEFINE_NUMBER(gp_grid_size_##axis, grid_size[number], 1)
GP_DEFINE_IDS(x, 0)
GP_DEFINE_IDS(y, 1)
GP_DEFINE_IDS(z, 2)
GP_DEFINE_NUMBER(gp_warp_size, warp_size, 1)

#define gp_read_only(address) (*(address))

#ifndef GP_ATOMIC_UPDATE
// Stores `update`, an expression of gp_old and gp_given, and gives gp_old.
#define GP_ATOMIC_UPDATE(target, value, update)                                                    \
  __extension__({                                                                                  \
    __typeof__(*(target)) *const gp_target = (target);                                             \
    __typeof__(*(target)) gp_given = (value), gp_old, gp_next;                                     \
    __atomic_load(gp_target, &gp_old, __ATOMIC_RELAXED);                                           \
    do {                                                                                           \
      gp_next = (update);                                                                          \
    } while (!__atomic_compare_exchange(gp_target, &gp_old, &gp_next, true, __ATOMIC_RELAXED,      \
                                        __ATOMIC_RELAXED));                                        \
    gp_old;                                                                                        \
  })
#endif

#define gp_atomic_add(target, value) GP_ATOMIC_UPDATE(target, value, gp_old + gp_given)
#define gp_atomic_exchange(target, value) GP_ATOMIC_UPDATE(target, value, gp_given)
#define gp_atomic_min(target, value)                                                               \
  GP_ATOMIC_UPDATE(target, value, gp_given < gp_old ? gp_given : gp_old)
#define gp_atomic_max(target, value)                                                               \
  GP_ATOMIC_UPDATE(target, value, gp_given > gp_old ? gp_given : gp_old)
#define gp_atomic_compare_exchange(target, expected, value)                                        \
  __extension__({                                                                                  \
    const __typeof__(*(target)) gp_expected = (expected);                                          \
    GP_ATOMIC_UPDATE(target, value,                                                                \
                     __builtin_memcmp(&gp_old, &gp_expected, sizeof gp_old) ? gp_old : gp_given);  \
  })

// The names that gpuport's own kernels use.
#define gp_atomic_add_f64 gp_atomic_add
#define gp_atomic_add_f32 gp_atomic_add
#define gp_atomic_add_int gp_atomic_add
#define gp_atomic_add_index gp_atomic_add
#define gp_atomic_min_int gp_atomic_min

#endif
