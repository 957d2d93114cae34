// How a kernel that gpuport compiles for the host gets its threads. Its source chooses a way:
//
//   GP_AS_SPANS   It uses GP_FOR and no thread numbers, so each call takes a span of the loop.
//   GP_AS_LOOPS   It never waits, so a block is a loop over its threads, which can be vectorised.
//   neither       Each thread is a fiber of the executor.
//
// GP_EMULATED, for the debug device, overrules the first two, and GP_CHECKED adds host_checks.h.
#ifndef GP_PORTABLE_HOST_THREADS_H
#define GP_PORTABLE_HOST_THREADS_H

#include "portable/host_entry.h"

#ifdef GP_EMULATED // One block runs at a time.
#undef GP_AS_SPANS
#undef GP_AS_LOOPS
#define GP_PER_WORKER static
#define GP_SHARED static __attribute__((section("gp_shared")))
#else
#define GP_PER_WORKER static _Thread_local
#define GP_SHARED GP_PER_WORKER
#endif

GP_PER_WORKER const gp_emulated_thread *gp_running;
GP_PER_WORKER const gp_host_services *gp_services;

#ifdef GP_CHECKED
#include "portable/host_checks.h"
#else
#define GP_UNCHECKED
#define GP_CHECKED_RANGES
#endif

GP_UNCHECKED static void gp_attach(const gp_emulated_thread *thread,
                                   const gp_host_services *services) {
  gp_running = thread;
  gp_services = services;
}

#if defined(GP_AS_SPANS) || defined(GP_AS_LOOPS)
GP_PER_WORKER gp_emulated_thread gp_here; // No pointer can reach this copy, so no store aliases it.
#define GP_THREAD_NUMBER(field, alone) gp_here.field
#else
#define GP_THREAD_NUMBER(field, alone) gp_running->field
#endif

#define gp_barrier() gp_services->barrier(__LINE__)
#define gp_shuffle_xor(value, mask) gp_services->shuffle_xor(value, mask)
#define gp_shared_memory() GP_THREAD_NUMBER(shared_memory, NULL)

#if defined(GP_AS_SPANS)
// The loop has grid_size[0] parts, and this call takes block_size[0] of them, from block[0].
GP_INLINE gp_index gp_start_of_part(gp_index count, gp_index part) {
  const gp_index parts = gp_here.grid_size[0], rest = count % parts;
  return count <= 0 ? 0 : count / parts * part + (part < rest ? part : rest);
}

#define GP_FOR(index, count)                                                                       \
  for (gp_index gp_count = (count), index = gp_start_of_part(gp_count, gp_here.block[0]),          \
                gp_end = gp_start_of_part(gp_count, gp_here.block[0] + gp_here.block_size[0]);     \
       index < gp_end; index++)
#define GP_EACH_THREAD gp_here = *gp_running;
#elif defined(GP_AS_LOOPS)
#define GP_ALONG(axis)                                                                             \
  for (gp_here.thread[axis] = 0; gp_here.thread[axis] < gp_here.block_size[axis];                  \
       gp_here.thread[axis]++)
#define GP_EACH_THREAD                                                                             \
  gp_here = *gp_running;                                                                           \
  GP_ALONG(2) GP_ALONG(1) GP_ALONG(0)
#else
#define GP_EACH_THREAD
#endif

#define GP_DEFINE_BOUNDED_KERNEL(name, args_type, threads, blocks)                                 \
  static inline __attribute__((always_inline)) void GP_JOIN(name, _body)(const args_type *args);   \
  static void gp_run_entry(const void *given) {                                                    \
    const args_type args = *(const args_type *)given;                                              \
    GP_EACH_THREAD GP_JOIN(name, _body)(&args);                                                    \
  }                                                                                                \
  __attribute__((visibility("default"))) const gp_host_entry gp_entry = {                          \
      gp_attach, gp_run_entry, sizeof(args_type), threads, GP_CHECKED_RANGES};                     \
  static inline void GP_JOIN(name, _body)(const args_type *args)

#define GP_DEFINE_KERNEL(name, args_type, threads)                                                 \
  GP_DEFINE_BOUNDED_KERNEL(name, args_type, threads, 1)

#endif
