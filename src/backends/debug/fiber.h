// Coroutines with their own stacks, for GPU threads that wait at barriers.
#ifndef GP_BACKENDS_DEBUG_FIBER_H
#define GP_BACKENDS_DEBUG_FIBER_H

#include <stddef.h>

#ifdef __x86_64__
typedef struct gp_fiber {
  void *stack_pointer;
} gp_fiber;
#else
#include <ucontext.h>
typedef ucontext_t gp_fiber;
#endif

// The first switch to the fiber will call `entry`, which must not return.
void gp_fiber_prepare(gp_fiber *fiber, void *stack, size_t stack_size, void (*entry)(void));

// Saves the running code in `from`, and continues `to`.
void gp_fiber_switch(gp_fiber *from, gp_fiber *to);

#endif
