// Runs a tape at every element of arrays with any strides, or reduces what it gives there.
#ifndef GP_TAPE_MAP_MAP_H
#define GP_TAPE_MAP_MAP_H

#include "array/generate.h"
#include "tape/compile/tape.h"
#include "tape/grid/grid.h"
#include "tape/map/map_kernels.h"

// A tape's random inputs take the source's stream and those after it. A point has the number at its
// row-major place, unless the shape is a part of a larger one, which `origin` and `strides`
// describe.
typedef struct gp_call_noise {
  gp_random_source source;
  bool is_part;
  int64_t origin, strides[GP_MAX_AXES];
} gp_call_noise;

// A tape and what it is applied to. The arrays have the dtypes that it was compiled for, and a
// complex one comes as the views of its parts.
typedef struct gp_call {
  gp_tape *tape;
  const gp_scalar *arguments;
  const gp_array *const *inputs;
  const gp_call_noise *noise;   // If the tape has any.
  const gp_grid_uses *uses;     // NULL if it has none.
  const gp_array *const *grids; // For each use.
} gp_call;

// The device and the broadcast shape of `count` arrays, at least one.
gp_status gp_broadcast_all(const gp_array *const *arrays, int count, gp_device **device,
                           gp_shape *shape);

// The outputs have one shape, to which the inputs are broadcast. They may overlap anything.
// Where the tape may fault, this waits for the result, and on a fault may have written some.
gp_status gp_map(gp_context *context, const gp_call *call, const gp_array *const *outputs);
// The same for a tape whose outputs are all deposited, so that none gives the shape.
gp_status gp_map_deposits(gp_context *context, const gp_call *call, const gp_shape *shape);
// Like gp_map, but a fault leaves the outputs as they were.
gp_status gp_map_or_keep(gp_context *context, const gp_call *call, const gp_array *const *outputs);

typedef struct gp_reduction {
  gp_op op;         // GP_OP_ADD, GP_OP_MUL, GP_OP_MIN or GP_OP_MAX.
  bool gives_index; // From 1, in row-major order of the reduced axes.
  bool gives_mean;
  bool is_logical; // Of masks, where no elements give "all" for GP_OP_MIN and "none" for GP_OP_MAX.
  unsigned axes;   // A bit for each axis of the broadcast shape that is reduced.
} gp_reduction;

// The tape has one output, in f64 or i64, or on the host a mask. `result` is contiguous and new,
// with an element for each index of the other axes.
gp_status gp_reduce(gp_context *context, const gp_call *call, gp_reduction reduction,
                    const gp_array *result);

// Small rows that lie end to end on the host take less time to reduce than to plan. The first says
// whether the array's rows of `length` are such. The second gives what gp_reduce would, in host
// memory, or false if the work can't run now.
bool gp_can_reduce_at_once(const gp_array *array, gp_reduction reduction, int64_t length);
bool gp_reduce_at_once(gp_context *context, const gp_array *array, gp_reduction reduction,
                       int64_t length, gp_dtype dtype, void *results);

#endif
