#include "array/blas.h"

#include "array/copy.h"
#include "array/kernels/blas_kernels.h"
#include "base/integer.h"
#include "platform/settings.h"
#include "portable/block_sum.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"

#include <math.h>

enum {
  ITEMS_PER_THREAD = 8, // On a GPU, so that each thread has several loads in flight.
  MAX_PARTIAL_SUMS = 2048,
  MAX_BLOCKS = (1 << 22) - 1, // HIP allows 2^32 threads.
};

static const gp_kernel *kernel_for(const gp_device *device, gp_dtype dtype,
                                   gp_blas_operation operation) {
  const gp_blas_kernels *kernels = gp_device_is_host(device) ? GP_BEST(gp_blas_cpu) : &gp_blas_gpu;
  return dtype == GP_F32 ? kernels->f32[operation] : kernels->f64[operation];
}

static gp_status update(gp_context *context, gp_blas_operation operation, const gp_array *y,
                        double factor, const gp_array *x, int passes) {
  if (y->size == 0) {
    return GP_OK;
  }
  gp_device *device = gp_array_device(y);
  const gp_update_args args = {gp_array_data(y), gp_array_data(x), factor, y->size};
  const gp_access accesses[] = {gp_writes(y->buffer), gp_reads(x->buffer)};
  gp_launch launch = {.kernel = kernel_for(device, y->dtype, operation),
                      GP_ARGS(args),
                      GP_ACCESSES(accesses),
                      .bytes_moved = passes * gp_array_bytes(y)};
  if (!gp_device_is_host(device)) {
    // Blocks that end at once keep the card's accesses closer together than blocks that loop.
    const int threads = (int)gp_settings.block_size;
    const int64_t blocks = gp_groups(gp_array_bytes(y), (int64_t)threads * GP_BLAS_WORD_BYTES);
    launch.shape = gp_shape_of_blocks(gp_min(blocks, MAX_BLOCKS), threads, 0);
  }
  return gp_run(context, device, &launch);
}

static gp_status check_float(const gp_array *array) {
  if (!gp_dtype_is_float(array->dtype)) {
    return gp_fail(GP_ERROR_ARGUMENT, "this operation needs f32 or f64, got %s",
                   gp_dtype_name(array->dtype));
  }
  return GP_OK;
}

gp_status gp_array_scale(gp_context *context, const gp_array *y, double factor) {
  return update(context, GP_BLAS_SCALE, y, factor, y, 2);
}

gp_status gp_array_axpy(gp_context *context, const gp_array *y, double factor, const gp_array *x) {
  GP_TRY(gp_array_check_alike("axpy", y, x));
  return update(context, GP_BLAS_AXPY, y, factor, x, 3);
}

typedef struct scaling {
  double factor, centre; // As in gp_reduce_args.
} scaling;

// Writes a sum for each of `blocks` to `sums`, which lie in `holder` unless that is NULL.
static gp_status sum_blocks(gp_context *context, gp_blas_operation operation, const gp_array *x,
                            const gp_array *y, scaling scaled, double *sums, gp_buffer *holder,
                            int64_t blocks) {
  gp_device *device = gp_array_device(x);
  const gp_reduce_args args = {sums,          gp_array_data(x), gp_array_data(y),
                               scaled.factor, x->size,          scaled.centre};
  const gp_access accesses[] = {gp_writes(holder), gp_reads(x->buffer), gp_reads(y->buffer)};
  return gp_run(
      context, device,
      &(gp_launch){.kernel = kernel_for(device, x->dtype, operation),
                   .shape = gp_shape_of_blocks(blocks, GP_BLAS_THREADS, GP_BLOCK_SUM_BYTES),
                   GP_ARGS(args),
                   GP_ACCESSES(accesses),
                   .bytes_moved = (x == y ? 1 : 2) * gp_array_bytes(x)});
}

// Leaves the total in the first of `sums`. On a GPU, the others hold a sum for each of `blocks`.
static gp_status reduce_into(gp_context *context, gp_blas_operation operation, const gp_array *x,
                             const gp_array *y, scaling scaled, gp_buffer *sums, int64_t blocks) {
  gp_device *device = gp_array_device(x);
  double *total = gp_buffer_data(sums);
  double *partial_sums = blocks > 1 ? total + 1 : total;
  GP_TRY(sum_blocks(context, operation, x, y, scaled, partial_sums, sums, blocks));
  if (blocks == 1) {
    return GP_OK;
  }
  const gp_reduce_args final_args = {total, partial_sums, partial_sums, 1, blocks, 0};
  const gp_access final_accesses[] = {gp_writes(sums)};
  return gp_run(context, device,
                &(gp_launch){.kernel = kernel_for(device, GP_F64, GP_BLAS_SUM),
                             .shape = gp_shape_of_blocks(1, GP_BLAS_THREADS, GP_BLOCK_SUM_BYTES),
                             GP_ARGS(final_args),
                             GP_ACCESSES(final_accesses),
                             .bytes_moved = blocks * (int64_t)sizeof(double)});
}

static gp_status reduce_contiguous(gp_context *context, gp_blas_operation operation,
                                   const gp_array *x, const gp_array *y, scaling scaled,
                                   double *result) {
  gp_device *device = gp_array_device(x);
  // Work that is done when its launch returns needs no buffer for its result.
  if (gp_current_stream(context, device)->runs_inline && context->capture == NULL) {
    return sum_blocks(context, operation, x, y, scaled, result, NULL, 1);
  }
  const int64_t wanted = gp_groups(x->size, (int64_t)GP_BLAS_THREADS * ITEMS_PER_THREAD);
  const int64_t blocks =
      gp_device_is_host(device) ? 1 : gp_max(gp_min(wanted, MAX_PARTIAL_SUMS), 1);

  gp_buffer *sums;
  GP_TRY(gp_buffer_create(context, device, (size_t)(blocks + 1) * sizeof(double), &sums));
  gp_status status = reduce_into(context, operation, x, y, scaled, sums, blocks);
  if (status == GP_OK) {
    status = gp_buffer_read(context, sums, 0, result, sizeof *result);
  }
  gp_buffer_release(sums);
  return status;
}

static gp_status reduce(gp_context *context, gp_blas_operation operation, const gp_array *x,
                        const gp_array *y, scaling scaled, double *result) {
  GP_TRY(check_float(x));
  if (x->is_contiguous && y->is_contiguous) {
    return reduce_contiguous(context, operation, x, y, scaled, result);
  }
  gp_array staged_x = {0}, staged_y = {0};
  GP_TRY(gp_array_stage_input(context, x, NULL, &staged_x));
  gp_status status = gp_array_stage_input(context, x == y ? &staged_x : y, NULL, &staged_y);
  if (status == GP_OK) {
    status = reduce_contiguous(context, operation, &staged_x, &staged_y, scaled, result);
  }
  gp_array_release(&staged_x);
  gp_array_release(&staged_y);
  return status;
}

gp_status gp_array_dot(gp_context *context, const gp_array *x, const gp_array *y, double *result) {
  GP_TRY(gp_array_check_alike("dot", x, y));
  return reduce(context, GP_BLAS_DOT, x, y, (scaling){1, 0}, result);
}

gp_status gp_array_sum(gp_context *context, const gp_array *x, double *result) {
  return reduce(context, GP_BLAS_SUM, x, x, (scaling){1, 0}, result);
}

gp_status gp_array_norm(gp_context *context, const gp_array *x, double *result) {
  double factor = 1;
  double squares;
  GP_TRY(reduce(context, GP_BLAS_SQUARES, x, x, (scaling){factor, 0}, &squares));
  if (isinf(squares) || squares < 0x1p-900) {
    factor = isinf(squares) ? 0x1p-600 : 0x1p600;
    GP_TRY(reduce(context, GP_BLAS_SQUARES, x, x, (scaling){factor, 0}, &squares));
  }
  *result = sqrt(squares) / factor;
  return GP_OK;
}

gp_status gp_array_squared_deviations(gp_context *context, const gp_array *x, double *result) {
  double sum;
  GP_TRY(gp_array_sum(context, x, &sum));
  return reduce(context, GP_BLAS_SQUARES, x, x, (scaling){1, sum / (double)x->size}, result);
}
