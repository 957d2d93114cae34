#include "linalg/small.h"

#include "array/copy.h"
#include "array/kernels/loop.h"

enum { COUNT, ROWS, COLUMNS };

gp_status gp_run_small(gp_context *context, gp_device *device, gp_small_job job,
                       const gp_small_args *args, const gp_access *accesses, int access_count) {
  const int64_t rows = args->count * args->rows;
  const gp_launch launch = {.kernel = GP_BEST(gp_small_cpu)->of[job],
                            GP_ARGS(*args),
                            .accesses = accesses,
                            .access_count = access_count,
                            .bytes_moved = rows * (args->order + args->columns) *
                                           (int64_t)gp_dtype_size(args->dtype)};
  return gp_run_loop(context, device, launch, gp_small_gpu.of[job],
                     job == GP_SMALL_PRODUCT ? rows : args->count);
}

bool gp_is_small(const gp_small_task *task) {
  const gp_array *a = task->a, *b = task->b;
  if (!gp_dtype_is_float(a->dtype) || a->shape.axes != 3 || a->size == 0) {
    return false;
  }
  const bool is_roomy = gp_device_is_host(gp_array_device(a)) && task->job != GP_SMALL_EIGENPAIRS;
  const int64_t *extents = a->shape.extents;
  const bool fits_b =
      b == NULL ||
      (b->dtype == a->dtype && gp_array_device(b) == gp_array_device(a) && b->shape.axes == 3 &&
       b->shape.extents[COUNT] == extents[COUNT] && b->shape.extents[ROWS] == extents[ROWS] &&
       b->shape.extents[COLUMNS] <= GP_SMALL_ORDER);
  return fits_b && extents[ROWS] == extents[COLUMNS] &&
         extents[ROWS] <= (is_roomy ? GP_SMALL_ORDER : GP_TINY_ORDER);
}

static gp_stack stack_of(const gp_array *array) {
  return array == NULL ? (gp_stack){0}
                       : (gp_stack){gp_array_data(array), array->strides[COUNT],
                                    array->strides[ROWS], array->strides[COLUMNS]};
}

static gp_status create_and_run(gp_context *context, const gp_small_task *task,
                                gp_small_results results) {
  const gp_array *a = task->a, *b = task->b;
  gp_device *device = gp_array_device(a);
  const int64_t count = a->shape.extents[COUNT], order = a->shape.extents[ROWS];
  const int64_t rows = task->job == GP_SMALL_DETERMINANT ? 1 : order;
  const int64_t columns =
      task->job == GP_SMALL_SOLUTION && b != NULL ? b->shape.extents[COLUMNS] : rows;
  gp_small_args args = {.a = stack_of(a),
                        .b = stack_of(b),
                        .count = count,
                        .result_step = rows * columns,
                        .rows = order,
                        .order = (int)order,
                        .columns = (int)columns,
                        .dtype = a->dtype,
                        .limit = task->limit};
  if (task->job == GP_SMALL_EIGENPAIRS) {
    GP_TRY(
        gp_array_create(context, device, a->dtype, (gp_shape){2, {count, order}}, results.values));
    args.values = gp_array_data(results.values);
  }
  if (task->job != GP_SMALL_EIGENPAIRS || !task->skips_vectors) {
    GP_TRY(gp_array_create(context, device, a->dtype, (gp_shape){3, {count, rows, columns}},
                           results.stack));
    args.result = gp_array_data(results.stack);
  }
  GP_TRY(gp_array_create(context, device, GP_BOOL, gp_vector_shape(count), results.doubts));
  args.doubts = gp_array_data(results.doubts);
  const gp_access accesses[] = {gp_reads(a->buffer), gp_reads(b != NULL ? b->buffer : NULL),
                                gp_writes(results.stack->buffer), gp_writes(results.values->buffer),
                                gp_writes(results.doubts->buffer)};
  return gp_run_small(context, device, task->job, &args, accesses,
                      sizeof accesses / sizeof *accesses);
}

gp_status gp_do_small(gp_context *context, const gp_small_task *task, gp_small_results results) {
  const gp_status status = create_and_run(context, task, results);
  gp_array_keep_if_ok(results.stack, status);
  gp_array_keep_if_ok(results.values, status);
  return gp_array_keep_if_ok(results.doubts, status);
}
