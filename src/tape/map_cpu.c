// Formulas over strided arrays on the CPU.
#include "portable/vector.h"
#include "runtime/integer.h"
#include "runtime/parallel.h"
#include "tape/walker.h"

enum {
  LINE_BYTES = 64,
  SHARE_UNIT = 64, // Threads share points in multiples of this, so they split no cache line.
  LONG_ROW = 64,   // From this length, ending a block with its row beats gathering across rows.
  PREFETCHED_INPUTS = 3,
};

// Memory is busy only while reads and writes mix, so this also asks for the inputs from point
// `next`.
__attribute__((noinline)) static void stream(const gp_map_args *args, char *to, const char *from,
                                             size_t count, size_t size, int64_t next) {
  const char *ahead[PREFETCHED_INPUTS];
  size_t steps[PREFETCHED_INPUTS];
  GP_UNROLLED
  for (int k = 0; k < PREFETCHED_INPUTS; k++) {
    const bool is_wanted = k < args->program.input_count && args->arrays[k].is_flat &&
                           next + (int64_t)count <= args->count;
    const size_t input_size = is_wanted ? gp_dtype_size(args->program.dtypes[k]) : 0;
    ahead[k] = is_wanted ? (const char *)args->arrays[k].data + (size_t)next * input_size : from;
    steps[k] = (size_t)LINE_BYTES / size * input_size;
  }
  size_t left = count * size;
  for (; left >= LINE_BYTES; left -= LINE_BYTES, to += LINE_BYTES, from += LINE_BYTES) {
    GP_UNROLLED
    for (int k = 0; k < PREFETCHED_INPUTS; k++) {
      __builtin_prefetch(ahead[k]);
      ahead[k] += steps[k];
    }
    GP_UNROLLED
    for (size_t byte = 0; byte < LINE_BYTES; byte += GP_VECTOR_BYTES) {
      gp_store_streaming(to + byte, from + byte);
    }
  }
  if (left > 0) {
    memcpy(to, from, left);
  }
}

static void map_block(gp_walker *walker, int64_t first, int count) {
  const gp_map_args *args = walker->walk->args;
  const int input_count = args->program.input_count, output_count = args->program.output_count;
  void *places[GP_MAX_MAP_ARRAYS], *outputs[GP_MAX_MAP_ARRAYS];
  for (int k = 0, array = input_count; k < output_count; k++, array++) {
    places[k] = gp_walker_find(walker, array, first, count);
    const bool streams =
        args->arrays[array].is_streamed && (uintptr_t)places[k] % GP_VECTOR_BYTES == 0;
    outputs[k] = places[k] == NULL || streams ? gp_walker_block(walker, array) : places[k];
  }
  gp_walker_read(walker, first, count);
  gp_block_run(&walker->runner, walker->inputs, outputs, count);
  for (int k = 0, array = input_count; k < output_count; k++, array++) {
    if (places[k] == NULL) {
      gp_walker_write(walker, array, first, count);
    } else if (places[k] != outputs[k]) {
      stream(args, places[k], outputs[k], (size_t)count, gp_dtype_size(args->program.dtypes[array]),
             first + count);
    }
  }
}

static void map_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  gp_walk *walk = data;
  const gp_map_args *args = walk->args;
  gp_walker walker;
  if (!gp_walker_open(&walker, walk, 0)) {
    return;
  }
  const int64_t row = args->extents[args->axes - 1];
  const bool follows_rows = args->axes > 1 && row >= LONG_ROW;
  const int64_t last = gp_min(end * SHARE_UNIT, args->count);
  for (int64_t first = begin * SHARE_UNIT; first < last;) {
    const int64_t limit = follows_rows ? gp_min(last - first, row - first % row) : last - first;
    const int count = (int)gp_min(walker.runner.block_size, limit);
    map_block(&walker, first, count);
    first += count;
  }
  if (args->arrays[args->program.input_count].is_streamed) {
    gp_streaming_fence();
  }
  gp_walker_close(&walker);
}

static gp_status map(const void *data, int threads) {
  gp_walk walk = {.args = data};
  gp_parallel_for(gp_walk_threads(data, threads), gp_groups(walk.args->count, SHARE_UNIT),
                  map_share, &walk);
  return gp_walk_finish(&walk);
}

const gp_kernel GP_ISA_NAME(gp_map_cpu) = {.name = "gp_map_elements", .run_host = map};
