#include "linalg/matmul.h"

#include "array/copy.h"
#include "array/view.h"
#include "base/integer.h"
#include "linalg/matmul_kernels.h"
#include "linalg/routines.h"
#include "linalg/small.h"
#include "platform/interrupt.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"

#include <limits.h>

enum { MAX_BLOCKS = 1 << 20, LEAST_BAND = 256, LEAST_SLIM_LENGTH = 64 };
#define BAND_PRODUCTS INT64_C(40000000000) // About a second on two cores.

static gp_shape batch_shape_of(const gp_array *operand) {
  gp_shape shape = operand->shape;
  shape.axes = shape.axes > 2 ? shape.axes - 2 : 0;
  return shape;
}

gp_status gp_matmul_shape(const gp_array *a, const gp_array *b, gp_shape *shape) {
  gp_array alike = *b;
  alike.shape = a->shape;
  GP_TRY(gp_array_check_alike("matmul", a, &alike));
  if (!gp_dtype_is_float(gp_dtype_of_part(a->dtype))) {
    return gp_fail(GP_ERROR_ARGUMENT, "matmul needs floats, got %s; convert it with x:astype",
                   gp_dtype_name(a->dtype));
  }
  const gp_shape *left = &a->shape, *right = &b->shape;
  const gp_shape left_batch = batch_shape_of(a), right_batch = batch_shape_of(b);
  if (left->axes < 1 || right->axes < 1 ||
      left->extents[left->axes - 1] != right->extents[right_batch.axes]) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "matmul needs matrices or vectors whose inner extents agree, got %s and %s%s",
                   gp_shape_describe(left).text, gp_shape_describe(right).text,
                   left->axes > 2 && right->axes == left->axes - 1
                       ? "; a batch of vectors needs a last axis of 1, as in x:reshape{#x, -1, 1}"
                       : "");
  }
  if (gp_shape_broadcast(&left_batch, &right_batch, shape) != GP_OK) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "matmul's batches, the axes before the last two, don't broadcast: got %s and %s",
                   gp_shape_describe(left).text, gp_shape_describe(right).text);
  }
  if (left->axes > 1) {
    shape->extents[shape->axes++] = left->extents[left->axes - 2];
  }
  if (right->axes > 1) {
    shape->extents[shape->axes++] = right->extents[right->axes - 1];
  }
  return GP_OK;
}

// Both operands are held as outer x inner in their last axes: `a` as it is, and `b` transposed.
static int64_t outer_extent(const gp_array *matrix) {
  return matrix->shape.axes > 1 ? matrix->shape.extents[matrix->shape.axes - 2] : 1;
}

static int64_t inner_extent(const gp_array *matrix) {
  return matrix->shape.extents[matrix->shape.axes - 1];
}

static gp_operand operand_of(const gp_array *matrix) {
  const int last = matrix->shape.axes - 1;
  // An axis of one element has no stride of its own.
  const int64_t inner = inner_extent(matrix) > 1 ? matrix->strides[last] : 1;
  const int64_t lone_row = inner == 1 ? inner_extent(matrix) : 1;
  return (gp_operand){gp_array_data(matrix),
                      outer_extent(matrix) > 1 ? matrix->strides[last - 1] : lone_row, inner};
}

// Whether the libraries and kernels can read it where it is: blocks of a matrix, or its transpose.
static bool is_readable(const gp_array *matrix) {
  for (int axis = 0; axis < matrix->shape.axes - 2; axis++) {
    if (matrix->strides[axis] < 0) {
      return false;
    }
  }
  const gp_operand operand = operand_of(matrix);
  const int64_t rows = outer_extent(matrix);
  return (operand.inner == 1 && operand.outer >= inner_extent(matrix)) ||
         (operand.outer == 1 && operand.inner >= rows && rows > 1);
}

static gp_status stage(gp_context *context, const gp_array *matrix, const gp_array *c,
                       gp_array *staged) {
  if (is_readable(matrix) && !gp_arrays_overlap(matrix, c)) {
    *staged = gp_array_retain(matrix);
    return GP_OK;
  }
  return gp_array_copy_to(context, matrix, gp_array_device(matrix), staged);
}

// Products that are evenly spaced in all three arrays.
typedef struct batch {
  gp_context *context;
  gp_device *device;
  gp_access accesses[GP_ROUTINE_ACCESSES];
  bool is_portable;
  gp_matmul_args first;
  int64_t count, a_step, b_step, c_step;
} batch;

// Moves the arguments on by so many elements.
static void advance(gp_matmul_args *args, int64_t in_a, int64_t in_b, int64_t in_c) {
  const int64_t size = (int64_t)gp_dtype_size(args->dtype);
  args->a.data = (const char *)args->a.data + in_a * size;
  args->b.data = (const char *)args->b.data + in_b * size;
  args->c = (char *)args->c + in_c * size;
}

static int64_t leading(gp_operand operand) {
  return operand.inner == 1 ? operand.outer : operand.inner;
}

// The library would spend its time packing such operands.
static bool is_slim(const batch *work) {
  const gp_matmul_args *args = &work->first;
  return gp_device_is_host(work->device) && work->count == 1 && gp_dtype_is_float(args->dtype) &&
         args->n > 1 && gp_max(args->m, args->n) <= GP_SLIM_ORDER && args->k >= LEAST_SLIM_LENGTH;
}

// On the host, the portable product with a vector is as fast, and doesn't vary with the threads.
static bool suits_library(const batch *work) {
  const gp_matmul_args *args = &work->first;
  const int64_t largest =
      gp_max(gp_max(gp_max(args->m, args->n), args->k), gp_max(leading(args->a), leading(args->b)));
  const bool is_host_vector = args->n == 1 && work->count == 1 && gp_dtype_is_float(args->dtype) &&
                              gp_device_is_host(work->device);
  const char *name;
  return !work->is_portable && largest <= INT_MAX && !is_host_vector && !is_slim(work) &&
         gp_routine_library(work->device, GP_GEMM, &name) == GP_OK;
}

// Row-major c is the column-major product of the transposes, in the other order.
static gp_status multiply_by_library(const batch *work) {
  const gp_matmul_args *args = &work->first;
  const int64_t size = (int64_t)gp_dtype_size(args->dtype);
  const gp_routine_call call = {
      .routine = GP_GEMM,
      .dtype = args->dtype,
      .m = (int)args->n,
      .n = (int)args->m,
      .k = (int)args->k,
      .a = {(void *)args->b.data, (int)leading(args->b), args->b.inner == 1, work->b_step * size},
      .b = {(void *)args->a.data, (int)leading(args->a), args->a.inner != 1, work->a_step * size},
      .c = {args->c, (int)args->n, false, work->c_step * size},
      .count = work->count,
  };
  return gp_run_routine(work->context, work->device, &call, work->accesses);
}

static gp_status multiply_tiny(const batch *work) {
  const gp_matmul_args *args = &work->first;
  const gp_small_args small = {.a = {args->a.data, work->a_step, args->a.outer, args->a.inner},
                               .b = {args->b.data, work->b_step, args->b.inner, args->b.outer},
                               .result = args->c,
                               .count = work->count,
                               .result_step = work->c_step,
                               .rows = args->m,
                               .order = (int)args->k,
                               .columns = (int)args->n,
                               .dtype = args->dtype};
  return gp_run_small(work->context, work->device, GP_SMALL_PRODUCT, &small, work->accesses,
                      GP_ROUTINE_ACCESSES);
}

static gp_launch_shape portable_shape(const gp_matmul_args *args) {
  if (args->n == 1) {
    const int lanes = gp_matvec_lanes(args);
    const int64_t blocks = gp_groups(args->m * lanes, GP_MATMUL_THREADS);
    return gp_shape_of_blocks(gp_min(blocks, MAX_BLOCKS), GP_MATMUL_THREADS, 0);
  }
  const int64_t tile = GP_MATMUL_TILE_BYTES / (int64_t)gp_dtype_size(args->dtype);
  const int64_t tiles = gp_groups(args->m, tile) * gp_groups(args->n, tile);
  return gp_shape_of_blocks(gp_min(tiles, MAX_BLOCKS), GP_MATMUL_THREADS, GP_MATMUL_SHARED_BYTES);
}

static gp_status multiply_portably(const batch *work) {
  gp_matmul_args args = work->first;
  if (gp_dtype_is_complex(args.dtype)) {
    return gp_fail(GP_ERROR_UNAVAILABLE,
                   "this complex product needs a BLAS library that can take its size");
  }
  const gp_matmul_kernels *kernels =
      gp_device_is_host(work->device) ? GP_BEST(gp_matmul_cpu) : &gp_matmul_gpu;
  const gp_launch launch = {.kernel = is_slim(work) ? kernels->slim
                                      : args.n == 1 ? kernels->vector
                                                    : kernels->matrix[args.dtype],
                            .shape = portable_shape(&args),
                            GP_ARGS(args),
                            GP_ACCESSES(work->accesses),
                            .bytes_moved = ((args.m + args.n) * args.k + args.m * args.n) *
                                           (int64_t)gp_dtype_size(args.dtype)};
  GP_TRY(gp_run(work->context, work->device, &launch));
  for (int64_t i = 1; i < work->count; i++) {
    GP_TRY(gp_check_interrupt());
    advance(&args, work->a_step, work->b_step, work->c_step);
    GP_TRY(gp_run(work->context, work->device, &launch));
  }
  return GP_OK;
}

// A host's product is cut into bands of rows, between which it can be interrupted.
static gp_status multiply(batch work) {
  gp_matmul_args *args = &work.first;
  // A call of the host's library costs more than such a product.
  const int order = gp_device_is_host(work.device) && work.count > 1 && args->m <= GP_SMALL_ORDER
                        ? GP_PRODUCT_ORDER
                        : GP_TINY_ORDER;
  if (gp_dtype_is_float(args->dtype) && args->k <= order && args->n <= order) {
    return multiply_tiny(&work);
  }
  const bool is_for_library = suits_library(&work);
  const int64_t rows = args->m;
  const int64_t band = gp_device_is_host(work.device)
                           ? gp_round_up(gp_groups(BAND_PRODUCTS, args->n * args->k), LEAST_BAND)
                           : rows;
  for (int64_t first = 0;; first += band) {
    args->m = gp_min(band, rows - first);
    GP_TRY(is_for_library ? multiply_by_library(&work) : multiply_portably(&work));
    if (first + band >= rows) {
      return GP_OK;
    }
    GP_TRY(gp_check_interrupt());
    advance(args, band * args->a.outer, 0, band * args->n);
  }
}

enum { A, B, C, OPERANDS };

// The first element of each matrix, repeated to the shape of the batch.
static gp_array corners_of(const gp_array *array, int matrix_axes, const gp_shape *shape) {
  gp_array corners = *array, repeated;
  while (matrix_axes-- > 0) {
    corners = gp_view_select(&corners, corners.shape.axes - 1, 0);
  }
  gp_view_broadcast(&corners, shape, &repeated);
  return repeated;
}

// The longest axis of the batch goes to one launch, and this loops over the others.
static gp_status multiply_batches(batch work, gp_array corners[OPERANDS]) {
  gp_views_merge_axes(corners, OPERANDS);
  const gp_shape *shape = &corners->shape;
  int longest = 0;
  for (int axis = 1; axis < shape->axes; axis++) {
    longest = shape->extents[axis] > shape->extents[longest] ? axis : longest;
  }
  const gp_matmul_args origin = work.first;
  const int64_t launches = corners->size / shape->extents[longest];
  work.count = shape->extents[longest];
  work.a_step = corners[A].strides[longest];
  work.b_step = corners[B].strides[longest];
  work.c_step = corners[C].strides[longest];
  for (int64_t launch = 0; launch < launches; launch++) {
    GP_TRY(gp_check_interrupt());
    work.first = origin;
    int64_t rest = launch;
    for (int axis = 0; axis < shape->axes; axis++) {
      const int64_t extent = axis == longest ? 1 : shape->extents[axis], i = rest % extent;
      advance(&work.first, i * corners[A].strides[axis], i * corners[B].strides[axis],
              i * corners[C].strides[axis]);
      rest /= extent;
    }
    GP_TRY(multiply(work));
  }
  return GP_OK;
}

static gp_status multiply_staged(gp_context *context, const gp_array *c, const gp_array *a,
                                 const gp_array *b, bool is_portable) {
  if (outer_extent(a) == 1) { // A row has the elements of its transpose.
    const gp_array *row = a;
    a = b;
    b = row;
  }
  batch work = {context,
                gp_array_device(c),
                {gp_writes(c->buffer), gp_reads(a->buffer), gp_reads(b->buffer)},
                is_portable,
                {gp_array_data(c), operand_of(a), operand_of(b), outer_extent(a), outer_extent(b),
                 inner_extent(a), c->dtype},
                .count = 1};
  if (b->shape.axes <= 2 &&
      (a->shape.axes <= 2 || a->is_contiguous)) { // The rows of a are one matrix.
    work.first.m = a->size / work.first.k;
    return multiply(work);
  }
  const int a_axes = (int)gp_min(a->shape.axes, 2), b_axes = (int)gp_min(b->shape.axes, 2);
  gp_shape shape = c->shape;
  shape.axes -= a_axes + b_axes - 2;
  return multiply_batches(work,
                          (gp_array[]){corners_of(a, a_axes, &shape), corners_of(b, b_axes, &shape),
                                       corners_of(c, a_axes + b_axes - 2, &shape)});
}

gp_status gp_matmul(gp_context *context, const gp_array *c, const gp_array *a, const gp_array *b,
                    bool is_portable) {
  gp_array expected = *a;
  GP_TRY(gp_matmul_shape(a, b, &expected.shape));
  GP_TRY(gp_array_check_alike("writing matmul's product", &expected, c));
  if (a->size == 0 || b->size == 0) {
    return gp_array_set_all(context, c, gp_zero(c->dtype));
  }
  const int last = b->shape.axes - 1;
  const gp_array b_transposed = gp_view_move_axis(b, last, last > 0 ? last - 1 : 0);
  gp_array left = {0}, right = {0}, output;
  gp_status status = stage(context, a, c, &left);
  if (status == GP_OK) {
    status = stage(context, &b_transposed, c, &right);
  }
  if (status == GP_OK) {
    status = gp_array_stage_output(context, c, &output);
  }
  if (status == GP_OK) {
    status = multiply_staged(context, &output, &left, &right, is_portable);
    status = gp_array_finish_output(context, c, &output, status);
  }
  gp_array_release(&left);
  gp_array_release(&right);
  return status;
}
