#include "backends/debug/executor.h"

#include "backends/debug/fiber.h"
#include "backends/debug/poison.h"
#include "portable/portable.h"
#include "runtime/integer.h"

#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum {
  STACK_SPAN = 256 << 10, // Address space for a stack. Only the pages that it touches are backed.
  STACK_STAGGER = 320,    // Keeps the stacks' tops in different cache sets.
  SHARED_FENCE = 256,
};

typedef enum thread_state { READY, AT_BARRIER, AT_SHUFFLE, FINISHED, FAULTED } thread_state;

typedef struct gpu_thread {
  int id[3];
  thread_state state;
  int fiber; // Its index in `fibers`, or -1 before the thread starts.
  int barrier_line;
  int shuffle_mask;
  double offered, received;
} gpu_thread;

gp_emulated_thread gp_emulated;

static gpu_thread threads[GP_EXECUTOR_MAX_THREADS];
static gpu_thread *running;
static const gp_kernel *running_kernel;
static const void *running_args;

// A finished thread's fiber serves the next thread, so a kernel without barriers needs only one.
static gp_fiber scheduler, fibers[GP_EXECUTOR_MAX_THREADS];
static int idle_fibers[GP_EXECUTOR_MAX_THREADS];
static int fiber_count, idle_count;
static char *stacks;

static alignas(64) unsigned char shared_memory[GP_EXECUTOR_MAX_SHARED + SHARED_FENCE];

static void suspend(thread_state state) {
  running->state = state;
  gp_fiber_switch(&fibers[running->fiber], &scheduler);
}

void gp_emulated_barrier(int line) {
  running->barrier_line = line;
  suspend(AT_BARRIER);
}

double gp_shuffle_xor(double value, int mask) {
  running->offered = value;
  running->shuffle_mask = mask;
  suspend(AT_SHUFFLE);
  return running->received;
}

static pthread_t executing_thread;
static struct sigaction usual_fault_action;

// A kernel's fault ends its launch. Any other happens again on return, and meets the usual action.
static void handle_fault(int signal_number) {
  if (pthread_equal(pthread_self(), executing_thread) && running != NULL) {
    suspend(FAULTED);
  }
  sigaction(signal_number, &usual_fault_action, NULL);
}

static void run_threads_forever(void) {
  for (;;) {
    running_kernel->run_thread(running_args);
    suspend(FINISHED);
  }
}

static int take_fiber(void) {
  if (idle_count > 0) {
    return idle_fibers[--idle_count];
  }
  const int fiber = fiber_count++;
  char *stack = stacks + (size_t)fiber * STACK_SPAN;
#ifdef __SANITIZE_ADDRESS__
  ASAN_UNPOISON_MEMORY_REGION(stack, STACK_SPAN); // An abandoned thread may have left frames.
#endif
  const size_t stack_size = STACK_SPAN - (size_t)(fiber % 64) * STACK_STAGGER;
  gp_fiber_prepare(&fibers[fiber], stack, stack_size, run_threads_forever);
  return fiber;
}

static void resume(gpu_thread *thread) {
  if (thread->fiber < 0) {
    thread->fiber = take_fiber();
  }
  running = thread;
  for (int axis = 0; axis < 3; axis++) {
    gp_emulated.thread[axis] = thread->id[axis];
  }
  gp_fiber_switch(&scheduler, &fibers[thread->fiber]);
  running = NULL;
  if (thread->state == FINISHED) {
    idle_fibers[idle_count++] = thread->fiber;
  }
}

// Visits `count` items once each, as first, first + step, ... modulo the count.
typedef struct tour {
  int64_t next, step, count;
} tour;

static bool are_coprime(int64_t a, int64_t b) {
  while (b != 0) {
    const int64_t remainder = a % b;
    a = b;
    b = remainder;
  }
  return a == 1;
}

static tour plan_tour(gp_thread_order order, int64_t count, uint64_t *random) {
  if (order == GP_ORDER_FORWARD) {
    return (tour){0, 1, count};
  }
  if (order == GP_ORDER_REVERSE) {
    return (tour){count - 1, count - 1, count};
  }
  *random = *random * 6364136223846793005U + 1442695040888963407U;
  tour shuffled = {(int64_t)(*random >> 16) % count, (int64_t)(*random >> 33) % count, count};
  while (!are_coprime(shuffled.step, count)) {
    shuffled.step = (shuffled.step + 1) % count;
  }
  return shuffled;
}

static int64_t visit(tour *items) {
  const int64_t item = items->next;
  items->next += items->step;
  if (items->next >= items->count) {
    items->next -= items->count;
  }
  return item;
}

// Completes the shuffle of a warp whose lanes have all reached it.
static bool exchange_in_warp(gpu_thread *lanes, int lane_count) {
  for (int lane = 0; lane < lane_count; lane++) {
    if (lanes[lane].state != AT_SHUFFLE) {
      return false;
    }
  }
  for (int lane = 0; lane < lane_count; lane++) {
    const int source = lane ^ lanes[lane].shuffle_mask;
    lanes[lane].received = source >= 0 && source < lane_count ? lanes[source].offered : NAN;
    lanes[lane].state = READY;
  }
  return true;
}

static gp_status fail_in(const gpu_thread *thread, const char *problem) {
  const int *block = gp_emulated.block;
  return gp_fail(GP_ERROR_DEVICE, "kernel %s, block (%d, %d, %d): thread (%d, %d, %d) %s",
                 running_kernel->name, block[0], block[1], block[2], thread->id[0], thread->id[1],
                 thread->id[2], problem);
}

// Called when no thread can run. Makes some ready again, unless all have finished.
static gp_status release_waiting(int thread_count, bool *finished) {
  const int warp_size = gp_emulated.warp_size;
  bool exchanged = false;
  for (int first = 0; first < thread_count; first += warp_size) {
    exchanged |= exchange_in_warp(&threads[first], (int)gp_min(warp_size, thread_count - first));
  }
  if (exchanged) {
    return GP_OK;
  }

  const thread_state state = threads[0].state;
  for (int i = 0; i < thread_count; i++) {
    if (threads[i].state != state ||
        (state == AT_BARRIER && threads[i].barrier_line != threads[0].barrier_line)) {
      return fail_in(&threads[i], "doesn't reach the same barrier or shuffle as the others");
    }
  }
  for (int i = 0; i < thread_count; i++) {
    threads[i].state = READY;
  }
  *finished = state == FINISHED;
  return GP_OK;
}

static gp_status run_block(int thread_count, size_t shared_bytes, gp_thread_order order,
                           uint64_t *random) {
  gp_poison(shared_memory, shared_bytes + SHARED_FENCE);
  for (int i = 0; i < thread_count; i++) {
    threads[i].state = READY;
    threads[i].fiber = -1;
  }
  for (bool finished = false; !finished;) {
    tour turns = plan_tour(order, thread_count, random);
    for (int i = 0; i < thread_count; i++) {
      gpu_thread *thread = &threads[visit(&turns)];
      if (thread->state == READY) {
        resume(thread);
      }
      if (thread->state == FAULTED) {
        return fail_in(thread,
                       "touched memory outside its buffers, or wrote to one that it may only read");
      }
    }
    GP_TRY(release_waiting(thread_count, &finished));
  }
  if (!gp_is_poisoned(shared_memory + shared_bytes, SHARED_FENCE)) {
    return gp_fail(GP_ERROR_DEVICE, "kernel %s wrote past its %zu bytes of shared memory",
                   running_kernel->name, shared_bytes);
  }
  return GP_OK;
}

static void split_index(int64_t index, const uint32_t extents[3], int id[3]) {
  for (int axis = 0; axis < 3; axis++) {
    id[axis] = (int)(index % extents[axis]);
    index /= extents[axis];
  }
}

static gp_status reserve_stacks(void) {
  if (stacks != NULL) {
    return GP_OK;
  }
  void *mapping = mmap(NULL, (size_t)GP_EXECUTOR_MAX_THREADS * STACK_SPAN, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED) {
    return gp_fail(GP_ERROR_DEVICE, "out of memory for the debug device's thread stacks");
  }
  stacks = mapping;
  return GP_OK;
}

static gp_status run_grid(gp_launch_shape shape, int thread_count, gp_thread_order order) {
  static uint64_t random; // Runs on, so that repeated launches see different orders.
  const int64_t block_count = (int64_t)shape.grid[0] * shape.grid[1] * shape.grid[2];
  tour blocks = plan_tour(order, block_count, &random);
  for (int64_t i = 0; i < block_count; i++) {
    split_index(visit(&blocks), shape.grid, gp_emulated.block);
    GP_TRY(run_block(thread_count, shape.shared_bytes, order, &random));
  }
  return GP_OK;
}

gp_status gp_execute(const gp_kernel *kernel, gp_launch_shape shape, const void *args,
                     int warp_size, gp_thread_order order) {
  GP_TRY(reserve_stacks());
  running_kernel = kernel;
  running_args = args;
  gp_emulated.warp_size = warp_size;
  gp_emulated.shared_memory = shared_memory;
  for (int axis = 0; axis < 3; axis++) {
    gp_emulated.block_size[axis] = (int)shape.block[axis];
    gp_emulated.grid_size[axis] = (int)shape.grid[axis];
  }
  const int thread_count = (int)(shape.block[0] * shape.block[1] * shape.block[2]);
  for (int i = 0; i < thread_count; i++) {
    split_index(i, shape.block, threads[i].id);
  }

  // The handler never returns from a kernel's fault, so the signal mustn't be blocked inside it.
  executing_thread = pthread_self();
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handle_fault, .sa_flags = SA_NODEFER},
            &usual_fault_action);
  const gp_status status = run_grid(shape, thread_count, order);
  sigaction(SIGSEGV, &usual_fault_action, NULL);
  if (status != GP_OK) {
    fiber_count = idle_count = 0; // Abandons the threads that are waiting.
  }
  return status;
}
