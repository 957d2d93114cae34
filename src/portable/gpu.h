// The dialect under CUDA and HIP. Include portable.h instead.
#ifndef GP_PORTABLE_GPU_H
#define GP_PORTABLE_GPU_H

#if defined(GP_HIP) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h> // hipcc, unlike nvcc, doesn't declare its own built-ins.
#endif

#define GP_DEVICE __device__
#define GP_HOST __host__
#define GP_HOST_DEVICE __host__ __device__
#define GP_SHARED __shared__
#define GP_INLINE static inline __attribute__((always_inline))
#define GP_NOINLINE __attribute__((noinline))
#define GP_RESTRICT __restrict__
#define GP_UNROLL _Pragma("unroll")
#define GP_NO_UNROLL _Pragma("unroll 1")

// Lets a kernel take a parameter's address without a copy per thread.
#if defined(GP_CUDA) && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700)
#define GP_CONSTANT_PARAMETER const __grid_constant__
#else
#define GP_CONSTANT_PARAMETER const
#endif

// The address of a kernel's first parameter. On AMD's cards `&args` can make every thread copy
// the struct to scratch memory, so this points at the launch's own.
#if defined(GP_HIP) && defined(GP_DEVICE_PASS)
#define GP_PARAMETER_IN_PLACE(args) ((decltype(&(args)))__builtin_amdgcn_kernarg_segment_ptr())
#else
#define GP_PARAMETER_IN_PLACE(args) (&(args))
#endif

// Starts the definition of a kernel whose body sees `const args_type *args`. It asks the compiler
// to leave registers for `blocks` resident blocks of `threads` threads.
#ifdef GP_CUDA
#define GP_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)
#else // HIP's second argument counts wavefronts instead.
#define GP_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads)
#endif
#define GP_DEFINE_BOUNDED_KERNEL(name, args_type, threads, blocks)                                 \
  GP_DEVICE GP_INLINE void GP_JOIN(name, _body)(const args_type *args);                            \
  extern "C" __global__ void GP_LAUNCH_BOUNDS(threads, blocks)                                     \
      name(GP_CONSTANT_PARAMETER args_type args) {                                                 \
    GP_JOIN(name, _body)(GP_PARAMETER_IN_PLACE(args));                                             \
  }                                                                                                \
  GP_DEVICE GP_INLINE void GP_JOIN(name, _body)(const args_type *args)

#define GP_DEFINE_KERNEL(name, args_type, threads)                                                 \
  GP_DEFINE_BOUNDED_KERNEL(name, args_type, threads, 1)

#define GP_DEFINE_IDS(axis)                                                                        \
  GP_DEVICE GP_INLINE int gp_thread_##axis(void) {                                                 \
    return (int)threadIdx.axis;                                                                    \
  }                                                                                                \
  GP_DEVICE GP_INLINE int gp_block_##axis(void) {                                                  \
    return (int)blockIdx.axis;                                                                     \
  }                                                                                                \
  GP_DEVICE GP_INLINE int gp_block_size_##axis(void) {                                             \
    return (int)blockDim.axis;                                                                     \
  }                                                                                                \
  GP_DEVICE GP_INLINE int gp_grid_size_##axis(void) {                                              \
    return (int)gridDim.axis;                                                                      \
  }
GP_DEFINE_IDS(x)
GP_DEFINE_IDS(y)
GP_DEFINE_IDS(z)

// The launch's `shared_bytes`, aligned to 16.
GP_DEVICE GP_INLINE void *gp_shared_memory(void) {
  extern __shared__ __attribute__((aligned(16))) double gp_shared_block[];
  return gp_shared_block;
}

// Every thread of the block must reach the same barrier.
#define gp_barrier() __syncthreads()

GP_DEVICE GP_INLINE int gp_warp_size(void) {
  return warpSize;
}

// The value of the lane whose number differs by the bits of `mask`. The whole warp must call it.
GP_DEVICE GP_INLINE double gp_shuffle_xor(double value, int mask) {
#ifdef GP_CUDA
  return __shfl_xor_sync(0xffffffffU, value, mask);
#else
  return __shfl_xor(value, mask);
#endif
}

// Loads a number from global memory that the kernel never writes, so the load may pass any store.
#define gp_read_only(address) __ldg(address)

GP_DEVICE GP_INLINE void gp_atomic_add_f64(double *target, double value) {
  atomicAdd(target, value);
}

GP_DEVICE GP_INLINE void gp_atomic_add_f32(float *target, float value) {
  atomicAdd(target, value);
}

GP_DEVICE GP_INLINE void gp_atomic_add_int(int *target, int value) {
  atomicAdd(target, value);
}

GP_DEVICE GP_INLINE void gp_atomic_min_int(int *target, int value) {
  atomicMin(target, value);
}

GP_DEVICE GP_INLINE void gp_atomic_add_index(gp_index *target, gp_index value) {
  atomicAdd((unsigned long long *)target, (unsigned long long)value);
}

#endif
