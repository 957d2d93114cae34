#include "array/copy.h"

#include "array/kernels/copy_kernels.h"
#include "array/view.h"
#include "base/integer.h"
#include "runtime/capture.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"

#include <stdlib.h>
#include <string.h>

enum { TO, FROM, SIDES };
enum { SMALL_BYTES = 32 << 10 }; // Too few for threads, and so they need no launch.
enum { MIN_TILED_EXTENT = 8 };   // Below this, a tile is mostly empty.

// If the source is densest along another axis than the target, makes that the last axis but one.
static bool prepare_transposition(gp_array views[SIDES]) {
  const gp_array *from = &views[FROM];
  const int last = from->shape.axes - 1;
  int densest = last;
  for (int axis = 0; axis < last; axis++) {
    if (from->strides[axis] != 0 && llabs(from->strides[axis]) < llabs(from->strides[densest])) {
      densest = axis;
    }
  }
  if (densest == last || from->shape.extents[last] < MIN_TILED_EXTENT) {
    return false;
  }
  const bool is_tiled =
      gp_device_is_host(gp_array_device(from)) || from->shape.extents[densest] >= MIN_TILED_EXTENT;
  for (int side = 0; side < SIDES && is_tiled; side++) {
    views[side] = gp_view_move_axis(&views[side], densest, last - 1);
  }
  return is_tiled;
}

// For elements of up to 8 bytes.
static gp_status launch_kernel(gp_context *context, gp_array views[SIDES], const void *element) {
  if (views->shape.axes != 1 || views->strides[0] != 1) {
    gp_views_sort_axes(views, SIDES);
    gp_views_merge_axes(views, SIDES);
  }
  const bool transposes = prepare_transposition(views);

  const gp_array *to = &views[TO];
  gp_copy_args args = {.to = gp_array_data(to),
                       .count = to->size,
                       .size = (int)gp_dtype_size(to->dtype),
                       .axes = to->shape.axes};
  if (element != NULL) {
    args.element = gp_load_bits(element, 0, args.size);
  } else {
    args.from = gp_array_data(&views[FROM]);
  }
  for (int axis = 0; axis < args.axes; axis++) {
    args.extents[axis] = to->shape.extents[axis];
    args.to_strides[axis] = to->strides[axis];
    args.from_strides[axis] = views[FROM].strides[axis];
  }

  gp_device *device = gp_array_device(to);
  const gp_access accesses[] = {gp_writes(to->buffer), gp_reads(views[FROM].buffer)};
  gp_launch launch = {GP_ARGS(args), GP_ACCESSES(accesses),
                      .bytes_moved = (element != NULL ? 1 : 2) * gp_array_bytes(to)};
  if (gp_device_is_host(device)) {
    launch.kernel = transposes ? GP_BEST(gp_copy_transposed_cpu) : GP_BEST(gp_copy_strided_cpu);
  } else if (transposes) {
    const int64_t tiles = gp_copy_tile_count(&args, GP_COPY_TILE, GP_COPY_TILE);
    launch.kernel = &gp_copy_transposed;
    launch.shape = gp_shape_of_blocks(gp_min(tiles, 1 << 20), GP_COPY_THREADS, GP_COPY_TILE_BYTES);
  } else {
    launch.kernel = &gp_copy_strided;
    launch.shape = gp_shape_for_loop(device, launch.kernel, gp_groups(to->size, GP_COPY_BATCH));
  }
  return gp_run(context, device, &launch);
}

// Makes views of c128 with no gaps along the last axis into views of twice as many f64.
static bool widen_rows(gp_array views[SIDES]) {
  gp_views_sort_axes(views, SIDES);
  gp_views_merge_axes(views, SIDES);
  const int last = views->shape.axes - 1;
  if (views[TO].strides[last] != 1 || views[FROM].strides[last] != 1) {
    return false;
  }
  for (int side = 0; side < SIDES; side++) {
    views[side] = gp_view_part(&views[side], 0);
    views[side].strides[last] = 1;
    views[side] = gp_view_slice(&views[side], last, 0, 2 * views[side].shape.extents[last], 1);
  }
  return true;
}

// The views have one shape and device, and don't overlap. With `element`, FROM isn't read.
static gp_status launch_copy(gp_context *context, gp_array views[SIDES], const void *element) {
  const char *imaginary = element != NULL ? (const char *)element + sizeof(double) : NULL;
  if (views->dtype != GP_C128 ||
      ((element == NULL || memcmp(element, imaginary, sizeof(double)) == 0) && widen_rows(views))) {
    return launch_kernel(context, views, element);
  }
  for (int part = 0; part < 2; part++) {
    gp_array parts[SIDES] = {gp_view_part(&views[TO], part), gp_view_part(&views[FROM], part)};
    GP_TRY(launch_kernel(context, parts, part == 0 ? element : imaginary));
  }
  return GP_OK;
}

gp_status gp_array_set_all(gp_context *context, const gp_array *to, const void *element) {
  return to->size > 0 ? launch_copy(context, (gp_array[]){*to, *to}, element) : GP_OK;
}

// Both are contiguous, and of one size.
static gp_status transfer(gp_context *context, const gp_array *to, const gp_array *from) {
  const size_t size = gp_dtype_size(to->dtype);
  return gp_buffer_copy(context, to->buffer, (size_t)to->offset * size, from->buffer,
                        (size_t)from->offset * size, (size_t)gp_array_bytes(to));
}

// `from` broadcasts to `to`, on its device, and they don't overlap.
static gp_status copy_on_device(gp_context *context, const gp_array *to, const gp_array *from) {
  if (to->is_contiguous && from->is_contiguous && to->size == from->size &&
      gp_array_bytes(to) <= SMALL_BYTES && gp_device_is_host(gp_array_device(to)) &&
      gp_may_run_here(context, gp_array_device(to),
                      (gp_access[]){gp_writes(to->buffer), gp_reads(from->buffer)}, SIDES)) {
    memcpy(gp_array_data(to), gp_array_data(from), (size_t)gp_array_bytes(to));
    return GP_OK;
  }
  gp_array views[SIDES] = {*to};
  GP_TRY(gp_view_broadcast(from, &to->shape, &views[FROM]));
  if (to->is_contiguous && views[FROM].is_contiguous && !gp_device_is_host(gp_array_device(to))) {
    return transfer(context, to, from);
  }
  return launch_copy(context, views, NULL);
}

// Into a contiguous array of the same size, on any device.
static gp_status pack(gp_context *context, const gp_array *to, const gp_array *from) {
  gp_device *device = gp_array_device(from);
  if (device == gp_array_device(to)) {
    return copy_on_device(context, to, from);
  }
  if (from->is_contiguous) {
    return transfer(context, to, from);
  }
  gp_array packed;
  GP_TRY(gp_array_create(context, device, from->dtype, from->shape, &packed));
  gp_status status = copy_on_device(context, &packed, from);
  if (status == GP_OK) {
    status = transfer(context, to, &packed);
  }
  gp_array_release(&packed);
  return status;
}

static gp_status copy_through_temporary(gp_context *context, const gp_array *to,
                                        const gp_array *from) {
  gp_array temporary;
  GP_TRY(gp_array_copy_to(context, from, gp_array_device(to), &temporary));
  const gp_status status = copy_on_device(context, to, &temporary);
  gp_array_release(&temporary);
  return status;
}

gp_status gp_array_copy(gp_context *context, const gp_array *to, const gp_array *from) {
  if (to->dtype != from->dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "can't copy %s elements into an array of %s",
                   gp_dtype_name(from->dtype), gp_dtype_name(to->dtype));
  }
  gp_array repeated;
  GP_TRY(gp_view_broadcast(from, &to->shape, &repeated));
  if (to->size == 0 || gp_arrays_coincide(to, &repeated)) {
    return GP_OK;
  }
  if (gp_array_device(to) == gp_array_device(from) && !gp_arrays_overlap(to, from)) {
    return copy_on_device(context, to, from);
  }
  const bool is_direct = !gp_buffers_may_alias(to->buffer, from->buffer) && to->is_contiguous &&
                         to->size == from->size;
  return is_direct ? pack(context, to, from) : copy_through_temporary(context, to, from);
}

gp_status gp_array_take(gp_context *context, const gp_array *to, const gp_array *temporary) {
  if (!gp_arrays_can_exchange(context, to, temporary)) {
    return gp_array_copy(context, to, temporary);
  }
  gp_buffers_exchange_memory(context, to->buffer, temporary->buffer);
  return GP_OK;
}

gp_status gp_array_copy_to(gp_context *context, const gp_array *from, gp_device *device,
                           gp_array *copy) {
  GP_TRY(gp_array_create(context, device, from->dtype, from->shape, copy));
  return gp_array_keep_if_ok(copy, copy->size > 0 ? pack(context, copy, from) : GP_OK);
}

gp_status gp_array_read_all(gp_context *context, const gp_array *array, void *data) {
  gp_array packed;
  GP_TRY(gp_array_stage_input(context, array, NULL, &packed));
  const gp_status status = gp_array_read(context, &packed, 0, packed.size, data);
  gp_array_release(&packed);
  return status;
}

gp_status gp_array_stage_on_host(gp_context *context, const gp_array *array, gp_array *input) {
  GP_TRY(gp_check_host_may_read(context));
  if (gp_device_is_host(gp_array_device(array))) {
    GP_TRY(gp_array_stage_input(context, array, NULL, input));
  } else {
    gp_device *host;
    GP_TRY(gp_device_get(gp_backend_named("cpu"), 0, &host));
    GP_TRY(gp_array_copy_to(context, array, host, input));
  }
  return gp_array_keep_if_ok(input, gp_wait_on_host(gp_reads(input->buffer)));
}

gp_status gp_array_stage_input(gp_context *context, const gp_array *array, const gp_array *output,
                               gp_array *input) {
  if (array->is_contiguous && (output == NULL || !gp_arrays_overlap(array, output))) {
    *input = gp_array_retain(array);
    return GP_OK;
  }
  return gp_array_copy_to(context, array, gp_array_device(array), input);
}

gp_status gp_array_stage_output(gp_context *context, const gp_array *array, gp_array *output) {
  if (array->is_contiguous) {
    *output = gp_array_retain(array);
    return GP_OK;
  }
  return gp_array_create(context, gp_array_device(array), array->dtype, array->shape, output);
}

gp_status gp_array_finish_output(gp_context *context, const gp_array *array, gp_array *output,
                                 gp_status status) {
  if (status == GP_OK && output->buffer != array->buffer) {
    status = gp_array_copy(context, array, output);
  }
  gp_array_release(output);
  return status;
}
