// The kernel dialect: C that nvcc, hipcc, NVRTC and hipRTC compile for a GPU, and that a C compiler
// compiles for the host. A kernel includes no system header and assumes no warp width.
//
// It is installed as <gpuport/portable.h>, and needs no library. docs/kernels.md lists its names.
#ifndef GP_PORTABLE_H
#define GP_PORTABLE_H

#if defined(__CUDACC__)
#define GP_CUDA 1
#elif defined(__HIP__) || defined(__HIPCC_RTC__)
#define GP_HIP 1
#endif

// Sizes and indices. It is the host's int64_t on every 64-bit system that is supported.
#ifdef __INT64_TYPE__
typedef __INT64_TYPE__ gp_index;
#else
typedef long long gp_index;
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define GP_DEVICE_PASS 1
#endif

#if defined(GP_CUDA) || defined(GP_HIP)
#define GP_ON_GPU 1 // Hides host code's tables of kernels from a GPU compiler.
#include "portable/gpu.h"
#include "portable/gpu_atomics.h"
#elif __has_include("portable/emulated.h") // Only gpuport's own build has it.
#include "portable/emulated.h"
#else
#include "portable/host.h"
#endif

// Starts a kernel with ordinary parameters. gp.kernel calls it from an entry point of its own.
#if defined(GP_RUN_TIME)
#define GP_KERNEL GP_DEVICE static inline __attribute__((always_inline)) void
#elif defined(GP_ON_GPU)
#define GP_KERNEL __global__ void
#else
#define GP_KERNEL void
#endif

#define GP_JOIN_TOKENS(a, b) a##b
#define GP_JOIN(a, b) GP_JOIN_TOKENS(a, b)

// This thread's place in a one-dimensional grid, and the number of threads there.
GP_DEVICE GP_INLINE gp_index gp_global_thread(void) {
  return (gp_index)gp_block_x() * gp_block_size_x() + gp_thread_x();
}

GP_DEVICE GP_INLINE gp_index gp_global_size(void) {
  return (gp_index)gp_grid_size_x() * gp_block_size_x();
}

// Shares the indices 0 to count - 1 among the threads of a one-dimensional grid of any size.
#ifndef GP_FOR
#define GP_FOR(index, count)                                                                       \
  for (gp_index index = gp_global_thread(); index < (count); index += gp_global_size())
#endif

// This thread's place in its warp.
GP_DEVICE GP_INLINE int gp_lane(void) {
  const int row = gp_thread_z() * gp_block_size_y() + gp_thread_y();
  return (row * gp_block_size_x() + gp_thread_x()) % gp_warp_size();
}

// The value of another lane, counted round the warp. The whole warp must call these.
GP_DEVICE GP_INLINE double gp_shuffle(double value, int lane) {
  return gp_shuffle_xor(value, gp_lane() ^ (lane & (gp_warp_size() - 1)));
}

// A lane that has no such neighbour gets its own value.
GP_DEVICE GP_INLINE double gp_shuffle_down(double value, int distance) {
  const int lane = gp_lane() + distance;
  return gp_shuffle(value, lane >= 0 && lane < gp_warp_size() ? lane : gp_lane());
}

GP_DEVICE GP_INLINE double gp_shuffle_up(double value, int distance) {
  return gp_shuffle_down(value, -distance);
}

#endif
