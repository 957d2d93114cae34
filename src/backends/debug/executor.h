// Runs a GPU kernel on the calling thread: one block at a time, each GPU thread a fiber.
#ifndef GP_BACKENDS_DEBUG_EXECUTOR_H
#define GP_BACKENDS_DEBUG_EXECUTOR_H

#include "runtime/launch.h"
#include "runtime/settings.h"

enum { GP_EXECUTOR_MAX_THREADS = 1024, GP_EXECUTOR_MAX_SHARED = 64 << 10 };

// Fails if a block's threads can't all meet at a barrier or shuffle, overrun its shared memory, or
// touch protected memory. // Only one thread may be inside at a time.
gp_status gp_execute(const gp_kernel *kernel, gp_launch_shape shape, const void *args,
                     int warp_size, gp_thread_order order);

#endif
