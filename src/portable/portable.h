// The kernel dialect: C that nvcc, hipcc, NVRTC and hipRTC compile for a GPU, and that a C compiler
// compiles for the debug device. A kernel includes no system header and assumes no warp width.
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

#if defined(GP_CUDA) || defined(GP_HIP)
#define GP_ON_GPU 1 // Hides host code's tables of kernels from a GPU compiler.
#include "portable/gpu.h"
#else
#include "portable/emulated.h"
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
#define GP_FOR(index, count)                                                                       \
  for (gp_index index = gp_global_thread(); index < (count); index += gp_global_size())

#endif
