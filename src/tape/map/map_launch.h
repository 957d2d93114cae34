// What maps and reductions share in making their launch.
#ifndef GP_TAPE_MAP_MAP_LAUNCH_H
#define GP_TAPE_MAP_MAP_LAUNCH_H

#include "tape/map/map.h"

// What a call's random numbers and grids need while it runs. Not zeroed, since it is large.
typedef struct gp_map_extras {
  gp_array replays;
  int deposit_parts;
  int grid_count;
  gp_array grids[GP_MAX_GRIDS]; // Contiguous for interpolation, and else partial grids or freed.
} gp_map_extras;

// For a call on `points` points. No grid that is read will overlap the outputs.
gp_status gp_map_extras_acquire(gp_context *context, const gp_call *call, gp_device *device,
                                int64_t points, const gp_array *const *outputs, int output_count,
                                gp_map_extras *extras);
// Call it whatever that gave. It gives `status`, or else its own.
gp_status gp_map_extras_release(gp_context *context, gp_map_extras *extras, gp_status status);

// Not zeroed, since it is large: gp_map_launch_begin sets what is needed.
typedef struct gp_map_launch {
  gp_device *device;
  int array_count, access_count;
  int64_t bytes_moved;
  gp_access accesses[GP_MAX_MAP_ARRAYS + GP_MAX_GRIDS + 7];
  gp_map_args args;
} gp_map_launch;

void gp_map_launch_begin(gp_map_launch *launch, gp_device *device, const gp_call *call,
                         const gp_map_extras *extras);

gp_status gp_check_same_device(const gp_device *device, const gp_array *array);

// Whether two views of one shape are the real and the imaginary parts of an array.
bool gp_are_twins(const gp_array *a, const gp_array *b);

// Sets the views of the random inputs, after the others, for the shape of `model`.
void gp_map_noise_views(const gp_call *call, const gp_array *model, gp_array *views);
// Adds all the inputs and then the outputs, as views of one shape. It merges their axes.
void gp_map_launch_add_views(gp_map_launch *launch, gp_array *views, int count, int input_count);

// Runs `kernel`, with up to `threads` threads on a GPU, and reports a fault.
gp_status gp_map_launch_run(gp_context *context, gp_map_launch *launch, const gp_call *call,
                            const gp_kernel *kernel, int64_t threads);

// Counts a launch on a GPU. Gives whether it has put generated code in the interpreter's place.
bool gp_map_use_generated_kernel(const gp_context *context, gp_map_launch *launch, gp_tape *tape,
                                 gp_launch *record);

// The blocks for up to `threads` threads, with shared memory for a reduction.
gp_launch_shape gp_map_shape(const gp_device *device, int64_t threads);

#endif
