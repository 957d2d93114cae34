#include "array/sort.h"

#include "array/copy.h"
#include "array/kernels/loop.h"
#include "array/kernels/sort_kernels.h"
#include "base/integer.h"

enum { KEYS, SPARE_KEYS, ORDER, SPARE_ORDER, SPLITS, INPUT, PARTS };

typedef struct job {
  gp_context *context;
  gp_device *device;
  gp_sort_args args;
  gp_array parts[PARTS]; // Those that aren't needed have no buffer.
} job;

static gp_status run(const job *sort, const gp_kernel *kernel, int64_t blocks) {
  gp_access accesses[PARTS];
  for (int part = 0; part < PARTS; part++) {
    gp_buffer *buffer = sort->parts[part].buffer;
    accesses[part] = part == INPUT ? gp_reads(buffer) : gp_writes(buffer);
  }
  gp_launch launch = {.kernel = kernel, GP_ARGS(sort->args), GP_ACCESSES(accesses)};
  if (kernel == &gp_sort_splits) {
    return gp_run_loop(sort->context, sort->device, launch, kernel, sort->parts[SPLITS].size);
  }
  launch.shape = gp_shape_of_blocks(gp_min(blocks, 1 << 20), GP_SORT_THREADS, GP_SORT_SHARED_BYTES);
  launch.bytes_moved =
      2 * (gp_array_bytes(&sort->parts[KEYS]) + gp_array_bytes(&sort->parts[ORDER]));
  return gp_run(sort->context, sort->device, &launch);
}

static gp_status sort_on_gpu(job *sort) {
  gp_sort_args *args = &sort->args;
  int passes = 0;
  for (int64_t sorted = GP_SORT_TILE; sorted < args->length; sorted *= 2) {
    passes++;
  }
  for (args->run = 1; args->run < gp_min(args->length, GP_SORT_TILE);) {
    args->run *= 2;
  }
  const int64_t tiles =
      gp_groups(args->rows, GP_SORT_TILE / args->run) * gp_groups(args->length, GP_SORT_TILE);
  args->side = passes % 2;
  args->is_last = passes == 0;
  GP_TRY(run(sort, &gp_sort_tiles, tiles));
  for (; args->run < args->length; args->run *= 2) {
    args->side = 1 - args->side;
    args->is_last = 2 * args->run >= args->length;
    GP_TRY(run(sort, &gp_sort_splits, tiles));
    GP_TRY(run(sort, &gp_sort_merge, tiles));
  }
  return GP_OK;
}

static gp_status make_part(job *sort, int part, gp_dtype dtype, gp_shape shape) {
  return gp_array_create(sort->context, sort->device, dtype, shape, &sort->parts[part]);
}

static gp_status allocate_and_sort(job *sort, const gp_array *array, gp_sort_options options) {
  GP_TRY(gp_array_stage_input(sort->context, array, NULL, &sort->parts[INPUT]));
  gp_sort_args *args = &sort->args;
  args->from = gp_array_data(&sort->parts[INPUT]);
  const bool on_host = gp_device_is_host(sort->device);
  const int sides = on_host || args->length > GP_SORT_TILE ? 2 : 1;
  for (int side = 0; side < sides; side++) {
    GP_TRY(make_part(sort, KEYS + side, array->dtype, array->shape));
    args->keys[side] = gp_array_data(&sort->parts[KEYS + side]);
    if (options.gives_order) {
      GP_TRY(make_part(sort, ORDER + side, GP_I64, array->shape));
      args->orders[side] = gp_array_data(&sort->parts[ORDER + side]);
    }
  }
  if (array->size == 0) {
    return GP_OK;
  }
  args->rows = array->size / args->length;
  if (on_host) {
    return run(sort, GP_BEST(gp_sort_cpu), 1);
  }
  if (sides == 2) {
    const int64_t tiles = args->rows * gp_groups(args->length, GP_SORT_TILE);
    GP_TRY(make_part(sort, SPLITS, GP_I64, gp_vector_shape(tiles)));
    args->splits = gp_array_data(&sort->parts[SPLITS]);
  }
  return sort_on_gpu(sort);
}

gp_status gp_array_sort(gp_context *context, const gp_array *array, gp_sort_options options,
                        gp_array *result) {
  const int64_t length = array->shape.extents[array->shape.axes - 1];
  job sort = {.context = context,
              .device = gp_array_device(array),
              .args = {.length = length,
                       .first_needed = options.unsorted_before,
                       .end_needed = length - options.unsorted_after,
                       .dtype = array->dtype,
                       .descending = options.descending}};
  const gp_status status = allocate_and_sort(&sort, array, options);
  if (status == GP_OK) {
    *result = gp_array_retain(&sort.parts[options.gives_order ? ORDER : KEYS]);
  }
  for (int part = 0; part < PARTS; part++) {
    gp_array_release(&sort.parts[part]);
  }
  return status;
}
