// The dialect as plain C, where each GPU thread is a fiber of the debug device. gpu.h explains the
// names. Include portable.h instead.
#ifndef GP_PORTABLE_EMULATED_H
#define GP_PORTABLE_EMULATED_H

#include "portable/host_entry.h"
#include "runtime/launch.h"

#include <math.h>

#define GP_DEVICE
#define GP_HOST_DEVICE
#define GP_INLINE static inline
#define GP_NOINLINE __attribute__((noinline))
#define GP_RESTRICT __restrict__
#define GP_UNROLL
#define GP_NO_UNROLL
#define GP_CONSTANT_PARAMETER const

#define GP_QUOTE_TOKENS(text) #text
#define GP_QUOTE(text) GP_QUOTE_TOKENS(text)

// The build sets GP_MODULE to the module of the *_gpu.c file that it is compiling.
#ifdef GP_MODULE
extern const gp_module GP_MODULE;
#endif

// As C, a kernel is the gp_kernel that host code launches, so the linker checks its name. The
// section gp_kernels lists them all, for the specs.
#define GP_DEFINE_KERNEL(kernel, args_type, threads)                                               \
  static void GP_JOIN(kernel, _body)(const args_type *args);                                       \
  static void GP_JOIN(kernel, _thread)(const void *args) {                                         \
    GP_JOIN(kernel, _body)(args);                                                                  \
  }                                                                                                \
  const gp_kernel kernel = {.name = GP_QUOTE(kernel),                                              \
                            .run_thread = GP_JOIN(kernel, _thread),                                \
                            .module = &GP_MODULE,                                                  \
                            .args_size = sizeof(args_type),                                        \
                            .max_block_threads = (threads)};                                       \
  static const gp_kernel *const GP_JOIN(kernel, _entry)                                            \
      __attribute__((used, section("gp_kernels"))) = &kernel;                                      \
  static void GP_JOIN(kernel, _body)(const args_type *args)

#define GP_DEFINE_BOUNDED_KERNEL(kernel, args_type, threads, blocks)                               \
  GP_DEFINE_KERNEL(kernel, args_type, threads)

// The thread that the debug device is running.
extern gp_emulated_thread gp_emulated;

void gp_emulated_barrier(int line);
double gp_shuffle_xor(double value, int mask);

#define gp_barrier() gp_emulated_barrier(__LINE__)

#define GP_DEFINE_IDS(axis, number)                                                                \
  GP_INLINE int gp_thread_##axis(void) {                                                           \
    return gp_emulated.thread[number];                                                             \
  }                                                                                                \
  GP_INLINE int gp_block_##axis(void) {                                                            \
    return gp_emulated.block[number];                                                              \
  }                                                                                                \
  GP_INLINE int gp_block_size_##axis(void) {                                                       \
    return gp_emulated.block_size[number];                                                         \
  }                                                                                                \
  GP_INLINE int gp_grid_size_##axis(void) {                                                        \
    return gp_emulated.grid_size[number];                                                          \
  }
GP_DEFINE_IDS(x, 0)
GP_DEFINE_IDS(y, 1)
GP_DEFINE_IDS(z, 2)

GP_INLINE void *gp_shared_memory(void) {
  return gp_emulated.shared_memory;
}

GP_INLINE int gp_warp_size(void) {
  return gp_emulated.warp_size;
}

#define gp_read_only(address) (*(address))

// Fibers switch only at barriers and shuffles, so a plain add is atomic.
GP_INLINE void gp_atomic_add_f64(double *target, double value) {
  *target += value;
}

GP_INLINE void gp_atomic_add_f32(float *target, float value) {
  *target += value;
}

GP_INLINE void gp_atomic_add_int(int *target, int value) {
  *target += value;
}

GP_INLINE void gp_atomic_min_int(int *target, int value) {
  *target = value < *target ? value : *target;
}

GP_INLINE void gp_atomic_add_index(gp_index *target, gp_index value) {
  *target += value;
}

#endif
