#include "fem/kernels/chunk_loop.h"

#include "base/alloc.h"
#include "base/integer.h"
#include "platform/parallel.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
  ALIGNMENT = 128,     // Two cache lines, so that threads share none.
  GRAIN = 4000,        // The points that pay for waking a thread.
  SPINS_TO_YIELD = 999 // A predecessor that takes longer may be waiting for this processor.
};

typedef struct progress {
  const gp_chunk_loop *loop;
  char *work;
  int64_t work_stride;
  _Atomic int next;
  _Atomic bool *finished;
} progress;

static void wait_for_predecessors(const progress *state, int chunk) {
  const gp_chunk_graph *graph = state->loop->chunks;
  for (int i = graph->predecessor_starts[chunk]; i < graph->predecessor_starts[chunk + 1]; i++) {
    const _Atomic bool *finished = &state->finished[graph->predecessors[i]];
    for (int64_t spins = 0; !atomic_load_explicit(finished, memory_order_acquire); spins++) {
      if (spins > SPINS_TO_YIELD) {
        sched_yield();
      }
    }
  }
}

// Chunks are taken in order, so whatever one waits for is running, or about to.
static void take_chunks(void *data, int64_t begin, int64_t end, int thread) {
  (void)begin, (void)end;
  progress *state = data;
  const gp_chunk_loop *loop = state->loop;
  const int *starts = loop->chunks->cell_starts;
  void *work = state->work + thread * state->work_stride;
  if (loop->prepare != NULL) {
    loop->prepare(loop->args, work);
  }
  const int count = loop->chunks->count;
  for (int chunk = state->next++, next; chunk < count; chunk = next) {
    if (loop->ordered) {
      wait_for_predecessors(state, chunk);
    }
    const int64_t last = starts[chunk + 1], pause = gp_max(starts[chunk], last - loop->notice);
    loop->run(loop->args, work, starts[chunk], pause);
    next = state->next++;
    if (loop->announce != NULL) {
      loop->announce(work, last, starts[gp_min(next, count)]);
      loop->run(loop->args, work, pause, last);
    }
    atomic_store_explicit(&state->finished[chunk], true, memory_order_release);
  }
}

gp_status gp_run_chunks(const gp_chunk_loop *loop, int threads) {
  const int count = loop->chunks->count;
  const int64_t work = loop->chunks->cell_starts[count] * loop->cell_work;
  threads = gp_threads_for((int)gp_min(threads, count), work, GRAIN);

  progress state = {.loop = loop, .work_stride = gp_round_up((int64_t)loop->work_bytes, ALIGNMENT)};
  char *memory;
  GP_TRY(GP_ALLOC(memory, ALIGNMENT + threads * state.work_stride + count));
  state.work = memory + -(uintptr_t)memory % ALIGNMENT;
  state.finished = (_Atomic bool *)(state.work + threads * state.work_stride);
  gp_parallel_for(threads, threads, take_chunks, &state);
  free(memory);
  return GP_OK;
}
