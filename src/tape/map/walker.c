#include "tape/map/walker.h"

#include "base/integer.h"
#include "platform/parallel.h"

#include <stdlib.h>
#include <string.h>

enum {
  GRAIN = 16384,    // The instructions times points that pay for waking a thread.
  EXTRA_STEPS = 12, // The instructions that a random number or a grid costs as much as.
};

int gp_walk_threads(const gp_map_args *args, int threads) {
  const int extras = args->program.input_count - args->noise.first_input + args->grid_count;
  const int64_t steps = args->program.length + 1 + EXTRA_STEPS * extras;
  return gp_threads_for(threads, gp_min(args->count, INT32_MAX) * steps, GRAIN);
}

gp_status gp_walk_finish(gp_walk *walk) {
  if (walk->lacks_memory) {
    return gp_fail(GP_ERROR_DEVICE, "out of memory for a formula's registers");
  }
  if (walk->fault != GP_FAULT_NONE) {
    *walk->args->fault = walk->fault;
  }
  return GP_OK;
}

bool gp_walker_open(gp_walker *walker, gp_walk *walk) {
  const gp_program *program = &walk->args->program;
  walker->walk = walk;
  memset(walker->repeated, 0, (size_t)program->input_count * sizeof *walker->repeated);
  walker->runner = (gp_block_runner){.program = *program,
                                     .scalars = gp_map_scalars(walk->args),
                                     .family_ops = gp_grid_ops,
                                     .family_data = &walker->grids};
  walker->grids = (gp_grid_runner){walk->args->grids, &walker->runner.fault};
  const size_t runner_bytes = gp_block_runner_bytes(&walker->runner);
  const size_t bytes = runner_bytes + (size_t)(program->input_count + program->output_count) *
                                          (size_t)walker->runner.block_size * sizeof(gp_scalar);
  const bool fits = bytes <= sizeof walker->room;
  walker->allocated = fits ? NULL : aligned_alloc(64, bytes);
  if (!fits && walker->allocated == NULL) {
    walk->lacks_memory = true;
    return false;
  }
  walker->runner.memory = fits ? walker->room : walker->allocated;
  walker->blocks = (char *)walker->runner.memory + runner_bytes;
  return true;
}

void gp_walker_close(gp_walker *walker) {
  if (walker->runner.fault != GP_FAULT_NONE) {
    walker->walk->fault = walker->runner.fault;
  }
  free(walker->allocated);
}

void *gp_walker_find(const gp_walker *walker, int array, int64_t first, int64_t count) {
  const gp_map_args *args = walker->walk->args;
  const gp_map_array *strided = &args->arrays[array];
  int64_t offset = first;
  if (strided->data == NULL) {
    return NULL;
  }
  if (!strided->is_flat) {
    const int last = args->axes - 1;
    if (strided->strides[last] != 1 || first % args->extents[last] + count > args->extents[last]) {
      return NULL;
    }
    int64_t coordinates[GP_MAX_AXES];
    offset = gp_walk_locate(args, strided, first, coordinates);
  }
  return (char *)strided->data + offset * (int64_t)gp_dtype_size(args->program.dtypes[array]);
}
