// Threads a CPU kernel over the chunks of a cell table.
#ifndef GP_FEM_KERNELS_CHUNK_LOOP_H
#define GP_FEM_KERNELS_CHUNK_LOOP_H

#include "fem/kernels/table.h"

typedef struct gp_chunk_loop {
  const gp_chunk_graph *chunks;
  bool ordered;      // Whether chunks wait for their predecessors.
  int64_t cell_work; // About how many points a cell has.
  size_t work_bytes; // Of each thread's work space, which is aligned and starts as zeros.
  void (*prepare)(const void *args, void *work); // Once on each thread. May be NULL.
  void (*run)(const void *args, void *work, int64_t first_cell, int64_t end_cell);
  // If it is set, a chunk's last `notice` cells have a run of their own. Before that, it tells
  // where the chunk ends and where the thread goes on, so that the kernel can ask for that memory.
  void (*announce)(void *work, int64_t end_cell, int64_t next_cell);
  int notice;
  const void *args;
} gp_chunk_loop;

gp_status gp_run_chunks(const gp_chunk_loop *loop, int threads);

#endif
