// Feeds a block runner from strided arrays, for the CPU's map and reduction kernels.
#ifndef GP_TAPE_MAP_WALKER_H
#define GP_TAPE_MAP_WALKER_H

#include "tape/grid/grid.h"
#include "tape/map/map_kernels.h"
#include "tape/run/block.h"

#include <stdalign.h>
#include <stdatomic.h>

// What the threads of one launch share.
typedef struct gp_walk {
  const gp_map_args *args;
  _Atomic int fault;
  _Atomic bool lacks_memory;
  bool goes_backwards; // See gp_take_turn.
} gp_walk;

// One for each thread.
typedef struct gp_walker {
  gp_walk *walk;
  gp_block_runner runner;
  gp_grid_runner grids;
  char *blocks;    // One for each array, for its elements where they aren't consecutive.
  void *allocated; // Where `room` is too small.
  const void *repeated[GP_MAX_MAP_ARRAYS]; // The element that fills each block, if one does.
  const void *inputs[GP_MAX_MAP_ARRAYS];
  alignas(64) char room[48 * 1024];
} gp_walker;

// The threads that `args` can keep busy.
int gp_walk_threads(const gp_map_args *args, int threads);
// Reports what the walkers met.
gp_status gp_walk_finish(gp_walk *walk);

// False if memory ran out.
bool gp_walker_open(gp_walker *walker, gp_walk *walk);
void gp_walker_close(gp_walker *walker);

static inline void *gp_walker_block(const gp_walker *walker, int array) {
  return walker->blocks + (size_t)array * (size_t)walker->runner.block_size * sizeof(gp_scalar);
}

// Sets the point's coordinates, and gives its element in the array.
static inline int64_t gp_walk_locate(const gp_map_args *args, const gp_map_array *array,
                                     int64_t point, int64_t *coordinates) {
  int64_t offset = 0;
  for (int axis = args->axes - 1; axis > 0; axis--) {
    coordinates[axis] = point % args->extents[axis];
    point /= args->extents[axis];
    offset += coordinates[axis] * array->strides[axis];
  }
  coordinates[0] = point;
  return offset + point * array->strides[0];
}

// The elements of an array for `count` points from `first`, or NULL if they aren't consecutive.
void *gp_walker_find(const gp_walker *walker, int array, int64_t first, int64_t count);

typedef struct gp_walker_moves {
  void (*read)(gp_walker *walker, int64_t first, int count);
  void (*write)(const gp_walker *walker, int array, int64_t first, int count);
} gp_walker_moves;

GP_DECLARE_PER_ISA(gp_walker_moves, gp_walker_cpu);

// Sets `inputs` for at most a block of points.
static inline void gp_walker_read(gp_walker *walker, int64_t first, int count) {
  GP_BEST(gp_walker_cpu)->read(walker, first, count);
}

// Copies the array's block to those points, and that of its twin if it has one.
static inline void gp_walker_write(const gp_walker *walker, int array, int64_t first, int count) {
  GP_BEST(gp_walker_cpu)->write(walker, array, first, count);
}

#endif
