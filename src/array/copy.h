// Copies between arrays of one dtype, whatever their strides and devices.
#ifndef GP_ARRAY_COPY_H
#define GP_ARRAY_COPY_H

#include "array/array.h"

// Broadcasts `from` to the shape of `to`. If they overlap, the result is that of a copy of `from`.
gp_status gp_array_copy(gp_context *context, const gp_array *to, const gp_array *from);

// Sets every element to the one at `element`, which is on the host and has the array's dtype.
gp_status gp_array_set_all(gp_context *context, const gp_array *to, const void *element);

// Copies all the elements to the host, in row-major order.
gp_status gp_array_read_all(gp_context *context, const gp_array *array, void *data);

// Gives contiguous elements that the host can read now, copied only if need be. Release `input`.
gp_status gp_array_stage_on_host(gp_context *context, const gp_array *array, gp_array *input);

// For a kernel's input. Gives `array` itself if it is contiguous and doesn't overlap `output`
// (which may be NULL), and else a contiguous copy. Release `input` either way.
gp_status gp_array_stage_input(gp_context *context, const gp_array *array, const gp_array *output,
                               gp_array *input);

// For a kernel's output. Gives `array` itself if it is contiguous, and else a temporary whose
// contents are undefined. (To update an array, stage it as an input instead.)
gp_status gp_array_stage_output(gp_context *context, const gp_array *array, gp_array *output);
// If `status` is GP_OK, puts what was written to `output` in `array`. Always releases `output`.
gp_status gp_array_finish_output(gp_context *context, const gp_array *array, gp_array *output,
                                 gp_status status);

// Releases a result unless `status` is GP_OK, and gives `status`.
static inline gp_status gp_array_keep_if_ok(gp_array *result, gp_status status) {
  if (status != GP_OK) {
    gp_array_release(result);
  }
  return status;
}

static inline bool gp_arrays_can_exchange(const gp_context *context, const gp_array *a,
                                          const gp_array *b) {
  return gp_array_can_move(context, a) && gp_array_can_move(context, b) &&
         a->buffer->memory.bytes == b->buffer->memory.bytes;
}

// Gives `to` the elements of a new array like it, which is then only good for releasing.
gp_status gp_array_take(gp_context *context, const gp_array *to, const gp_array *temporary);

#endif
