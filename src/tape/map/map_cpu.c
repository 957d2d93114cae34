// Formulas over strided arrays on the CPU.
#include "base/integer.h"
#include "platform/chunks.h"
#include "platform/parallel.h"
#include "portable/vector.h"
#include "tape/map/walker.h"

enum {
  SHARE_UNIT = 64, // Threads share points in multiples of this, so they split no cache line.
  LONG_ROW = 64,   // From this length, ending a block with its row beats gathering across rows.
  PREFETCHED_INPUTS = 3,
  PREFETCHED_COUNT = 1 << 17,
  PREFETCHED_BLOCK = 256, // A core drops more requests than this makes.
  TURNED_UNITS = 500, // A pass that goes backwards takes this many SHARE_UNITs at a time, forwards.
  SMALL_ROOM = 40 * 1024,
};

#define REAL float
#define TYPED(name) name##_f32
#define SCALAR(scalar) (scalar).f32
#include "tape/map/map_cpu.inc"

#define REAL double
#define TYPED(name) name##_f64
#define SCALAR(scalar) (scalar).f64
#include "tape/map/map_cpu.inc"

// Does as many of the points as suit stream_instruction, and gives their number.
static int64_t stream_if_simple(const gp_map_args *args, int64_t first, int64_t count) {
  const gp_instruction *only = args->program.instructions;
  const gp_map_array *output = &args->arrays[args->program.input_count];
  const bool is_simple =
      output->is_streamed && (uintptr_t)output->data % GP_CACHE_LINE == 0 &&
      gp_is_one_instruction(&args->program, args->arrays) &&
      ((only->op >= GP_OP_ADD && only->op <= GP_OP_DIV) || only->op == GP_OP_FMA);
  if (!is_simple) {
    return 0;
  }
  count -= count % (2 * SHARE_UNIT);
  (only->dtype == GP_F32 ? stream_instruction_f32 : stream_instruction_f64)(args, first, count);
  return count;
}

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
    steps[k] = (size_t)GP_CACHE_LINE / size * input_size;
  }
  size_t left = count * size;
  for (; left >= GP_CACHE_LINE; left -= GP_CACHE_LINE, to += GP_CACHE_LINE, from += GP_CACHE_LINE) {
    GP_UNROLLED
    for (int k = 0; k < PREFETCHED_INPUTS; k++) {
      __builtin_prefetch(ahead[k]);
      ahead[k] += steps[k];
    }
    GP_UNROLLED
    for (size_t byte = 0; byte < GP_CACHE_LINE; byte += GP_VECTOR_BYTES) {
      gp_store_streaming(to + byte, from + byte);
    }
  }
  if (left > 0) {
    memcpy(to, from, left);
  }
}

static void prefetch_inputs(const gp_map_args *args, int64_t first, int count) {
  for (int k = 0; k < args->noise.first_input && first + count <= args->count; k++) {
    const bool is_pair = args->arrays[k].has_twin && args->axes == 1;
    const int64_t size = (int64_t)gp_dtype_size(args->program.dtypes[k]) * (is_pair ? 2 : 1);
    for (int64_t byte = 0; (args->arrays[k].is_flat || is_pair) && byte < count * size;
         byte += GP_CACHE_LINE) {
      __builtin_prefetch((const char *)args->arrays[k].data + first * size + byte);
      __asm__ volatile(""); // Or gcc drops a function that does nothing else.
    }
  }
}

static double *partial_grids_of(const gp_node_grid *grid, int64_t part) {
  return (double *)grid->data + part * grid->copies * grid->size;
}

static void deposit_block(const gp_map_args *args, int64_t part, void *const *lists, int count) {
  for (const gp_node_grid *grid = args->grids; grid < args->grids + args->grid_count; grid++) {
    if (grid->copies > 0) {
      GP_BEST(gp_grid_cpu)
          ->deposit(grid, partial_grids_of(grid, part), lists, lists[grid->axes], count);
      lists += grid->axes + 1;
    }
  }
}

static void map_block(gp_walker *walker, int64_t first, int count, int64_t part) {
  const gp_map_args *args = walker->walk->args;
  const int input_count = args->program.input_count, output_count = args->program.output_count;
  void *places[GP_MAX_MAP_ARRAYS], *outputs[GP_MAX_MAP_ARRAYS];
  for (int k = 0, array = input_count; k < output_count; k++, array++) {
    places[k] = args->arrays[array].is_held ? NULL : gp_walker_find(walker, array, first, count);
    const bool streams =
        args->arrays[array].is_streamed && (uintptr_t)places[k] % GP_VECTOR_BYTES == 0;
    outputs[k] = places[k] == NULL || streams ? gp_walker_block(walker, array) : places[k];
  }
  gp_walker_read(walker, first, count);
  gp_block_run(&walker->runner, walker->inputs, outputs, count);
  for (int k = 0; k < output_count && k < args->stored_outputs; k++) {
    const int array = input_count + k;
    if (places[k] == NULL) {
      gp_walker_write(walker, array, first, count);
      k += args->arrays[array].has_twin;
    } else if (places[k] != outputs[k]) {
      stream(args, places[k], outputs[k], (size_t)count, gp_dtype_size(args->program.dtypes[array]),
             first + count);
    }
  }
  if (args->deposit_parts > 0) {
    deposit_block(args, part, outputs + args->stored_outputs, count);
  }
}

// Whether a run along the last axis needs none of the walker's blocks.
static bool is_in_place(const gp_map_args *args) {
  bool in_place = args->grid_count == 0;
  for (int k = 0; k < args->program.input_count + args->program.output_count; k++) {
    const gp_map_array *array = &args->arrays[k];
    in_place &= array->data != NULL && array->strides[args->axes - 1] == 1 && !array->is_held &&
                !array->is_streamed;
  }
  return in_place;
}

// A walker's blocks hold more of narrow elements.
static int64_t block_capacity(const gp_walker *walker) {
  const gp_program *program = &walker->runner.program;
  int64_t widest = sizeof(float);
  for (int k = 0; k < program->input_count + program->output_count; k++) {
    widest = gp_max(widest, (int64_t)gp_dtype_size(program->dtypes[k]));
  }
  const gp_map_args *args = walker->walk->args;
  const bool has_extras = args->grid_count > 0 || args->noise.first_input < program->input_count;
  return walker->runner.block_size * (has_extras ? 1 : (int64_t)sizeof(gp_scalar) / widest);
}

// `begin` and `end` count SHARE_UNITs.
static void map_range(gp_walker *walker, int64_t begin, int64_t end, int64_t part) {
  const gp_map_args *args = walker->walk->args;
  const int64_t row = args->extents[args->axes - 1];
  // Twins go through blocks anyway.
  const bool follows_rows =
      args->axes > 1 && row >= LONG_ROW && !args->arrays[args->program.input_count].has_twin;
  const int64_t last = gp_min(end * SHARE_UNIT, args->count);
  int64_t first = begin * SHARE_UNIT;
  first += stream_if_simple(args, first, last - first);
  // Random numbers, grids and complex numbers keep a core from its inputs for so long that it stops
  // fetching ahead.
  const bool prefetches =
      args->count >= PREFETCHED_COUNT &&
      (args->grid_count > 0 || args->noise.first_input < args->program.input_count ||
       args->arrays[0].has_twin);
  const int64_t longest = (args->axes == 1 || follows_rows) && is_in_place(args) ? INT32_MAX / 2 + 1
                          : prefetches ? gp_min(walker->runner.block_size, PREFETCHED_BLOCK)
                                       : block_capacity(walker);
  while (first < last) {
    const int64_t limit = follows_rows ? gp_min(last - first, row - first % row) : last - first;
    const int count = (int)gp_min(longest, limit);
    if (prefetches) {
      prefetch_inputs(args, first + count, count);
    }
    map_block(walker, first, count, part);
    first += count;
  }
  if (args->arrays[args->program.input_count].is_streamed) {
    gp_streaming_fence();
  }
}

// While this thread's cache has them.
static void add_up_copies(const gp_node_grid *grid, int64_t part) {
  for (int64_t copy = 1, size = grid->size; copy < grid->copies; copy++) {
    double *sums = partial_grids_of(grid, part);
#pragma omp simd
    for (int64_t node = 0; node < size; node++) {
      sums[node] += sums[copy * size + node];
    }
  }
}

static void map_part(gp_walker *walker, int64_t part) {
  const gp_map_args *args = walker->walk->args;
  for (const gp_node_grid *grid = args->grids; grid < args->grids + args->grid_count; grid++) {
    if (grid->copies > 0) {
      memset(partial_grids_of(grid, part), 0,
             (size_t)grid->copies * (size_t)grid->size * sizeof(double));
    }
  }
  const int64_t units = gp_groups(args->count, SHARE_UNIT);
  map_range(walker, units * part / args->deposit_parts, units * (part + 1) / args->deposit_parts,
            part);
  for (const gp_node_grid *grid = args->grids; grid < args->grids + args->grid_count; grid++) {
    add_up_copies(grid, part);
  }
}

// The items are the parts of a deposit if there are any, and else SHARE_UNITs.
static void map_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  gp_walk *walk = data;
  gp_walker walker;
  if (!gp_walker_open(&walker, walk)) {
    return;
  }
  if (walk->goes_backwards) {
    for (; end > begin; end -= TURNED_UNITS) {
      map_range(&walker, gp_max(begin, end - TURNED_UNITS), end, 0);
    }
  } else if (walk->args->deposit_parts == 0) {
    map_range(&walker, begin, end, 0);
  } else {
    for (int64_t part = begin; part < end; part++) {
      map_part(&walker, part);
    }
  }
  gp_walker_close(&walker);
}

// One thread's flat points need no walker, which is slow to set up. False if these aren't such.
static bool map_if_flat(const gp_map_args *args) {
  const gp_program *program = &args->program;
  if (args->grid_count > 0 || args->arrays[program->input_count].is_streamed) {
    return false;
  }
  void *ends[GP_MAX_MAP_ARRAYS];
  for (int k = 0; k < program->input_count + program->output_count; k++) {
    if (!args->arrays[k].is_flat || args->arrays[k].is_held) {
      return false;
    }
    ends[k] = args->arrays[k].data;
  }
  alignas(64) char room[SMALL_ROOM];
  gp_block_runner runner = {.program = *program, .scalars = gp_map_scalars(args), .memory = room};
  if (gp_block_runner_bytes(&runner) > sizeof room) {
    return false;
  }
  gp_block_run(&runner, (const void *const *)ends, ends + program->input_count, args->count);
  gp_report_fault(args, runner.fault);
  return true;
}

static gp_status map(const void *data, int threads) {
  threads = gp_walk_threads(data, threads);
  if (threads == 1 && map_if_flat(data)) {
    return GP_OK;
  }
  gp_walk walk = {.args = data};
  const int parts = walk.args->deposit_parts;
  walk.goes_backwards =
      parts == 0 && walk.args->count > TURNED_UNITS * SHARE_UNIT && gp_take_turn();
  gp_parallel_for(threads, parts > 0 ? parts : gp_groups(walk.args->count, SHARE_UNIT), map_share,
                  &walk);
  return gp_walk_finish(&walk);
}

const gp_kernel GP_ISA_NAME(gp_map_cpu) = {.name = "gp_map_elements", .run_host = map};
