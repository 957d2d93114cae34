#include "linalg/sparse.h"

#include "array/copy.h"
#include "base/integer.h"
#include "linalg/host_values.h"
#include "linalg/sparse_kernels.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"

#include <inttypes.h>

enum { MAX_BLOCKS = 1 << 20 };

static gp_status upload(gp_context *context, gp_device *device, gp_dtype dtype, const gp_csr *csr,
                        gp_sparse *matrix) {
  const gp_shape entries = gp_vector_shape(csr->row_starts[csr->rows]);
  const gp_dtype index_dtype = gp_sparse_index_dtype(csr->columns);
  GP_TRY(gp_array_from_wide(context, device, dtype, entries, csr->values, &matrix->values));
  GP_TRY(gp_array_from_wide(context, device, index_dtype, entries, csr->column_indices,
                            &matrix->column_indices));
  return gp_array_create_from(context, device, GP_I64, gp_vector_shape(csr->rows + 1),
                              csr->row_starts, &matrix->row_starts);
}

gp_status gp_sparse_create(gp_context *context, gp_device *device, gp_dtype dtype,
                           const gp_csr *csr, gp_sparse *matrix) {
  *matrix = (gp_sparse){.rows = csr->rows, .columns = csr->columns};
  if (!gp_dtype_is_float(dtype)) {
    return gp_fail(GP_ERROR_ARGUMENT, "a sparse matrix holds f32 or f64, not %s",
                   gp_dtype_name(dtype));
  }
  const gp_status status = upload(context, device, dtype, csr, matrix);
  if (status != GP_OK) {
    gp_sparse_release(matrix);
  }
  return status;
}

void gp_sparse_release(gp_sparse *matrix) {
  gp_array_release(&matrix->values);
  gp_array_release(&matrix->column_indices);
  gp_array_release(&matrix->row_starts);
}

static gp_status download(gp_context *context, const gp_sparse *matrix, gp_csr *csr) {
  GP_TRY(gp_array_read_integers(context, &matrix->row_starts, &csr->row_starts));
  GP_TRY(gp_array_read_integers(context, &matrix->column_indices, &csr->column_indices));
  return gp_array_read_reals(context, &matrix->values, &csr->values);
}

gp_status gp_sparse_read(gp_context *context, const gp_sparse *matrix, gp_csr *csr) {
  *csr = (gp_csr){.rows = matrix->rows, .columns = matrix->columns};
  const gp_status status = download(context, matrix, csr);
  if (status != GP_OK) {
    gp_csr_release(csr);
  }
  return status;
}

static gp_status check_operand(const gp_sparse *matrix, const gp_array *array, const char *what) {
  if (gp_array_device(array) != gp_sparse_device(matrix)) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "the sparse matrix and %s are on different devices: %s and %s", what,
                   gp_sparse_device(matrix)->label, gp_array_device(array)->label);
  }
  if (array->dtype != matrix->values.dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "the sparse matrix holds %s, but %s holds %s",
                   gp_dtype_name(matrix->values.dtype), what, gp_dtype_name(array->dtype));
  }
  return GP_OK;
}

gp_status gp_sparse_product_shape(const gp_sparse *matrix, const gp_array *x, gp_shape *shape) {
  GP_TRY(check_operand(matrix, x, "the array"));
  if (x->shape.axes < 1 || x->shape.axes > 2 || x->shape.extents[0] != matrix->columns) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "can't multiply a sparse matrix of shape {%" PRId64 ", %" PRId64
                   "} by an array of shape %s",
                   matrix->rows, matrix->columns, gp_shape_describe(&x->shape).text);
  }
  *shape = x->shape;
  shape->extents[0] = matrix->rows;
  return GP_OK;
}

static const gp_sparse_kernels *kernels_for(const gp_sparse *matrix) {
  return gp_device_is_host(gp_sparse_device(matrix)) ? GP_BEST(gp_sparse_cpu) : &gp_sparse_gpu;
}

// About two entries of a mean row for each thread.
static int lanes_per_row(const gp_sparse *matrix) {
  int lanes = 1;
  while (lanes < GP_SPARSE_MAX_LANES && 2 * lanes * matrix->rows < matrix->values.size) {
    lanes *= 2;
  }
  return lanes;
}

// `y` and `x` (which may be NULL) are contiguous. `args` has the factor, if there is one.
static gp_status launch(gp_context *context, const gp_kernel *kernel, const gp_sparse *matrix,
                        const gp_array *y, const gp_array *x, gp_sparse_args args) {
  if (y->size == 0) {
    return GP_OK;
  }
  args.y = gp_array_data(y);
  args.x = x != NULL ? gp_array_data(x) : NULL;
  args.values = gp_array_data(&matrix->values);
  args.column_indices = gp_array_data(&matrix->column_indices);
  args.row_starts = gp_array_data(&matrix->row_starts);
  args.rows = y->shape.extents[0];
  args.width = y->size / args.rows;
  args.lanes = kernel == gp_sparse_gpu.times_vector ? lanes_per_row(matrix) : 1;
  args.dtype = matrix->values.dtype;
  args.index_dtype = matrix->column_indices.dtype;

  const int64_t blocks = gp_min(gp_groups(y->size * args.lanes, GP_SPARSE_THREADS), MAX_BLOCKS);
  const int64_t bytes = gp_array_bytes(&matrix->values) + gp_array_bytes(&matrix->column_indices) +
                        gp_array_bytes(&matrix->row_starts) + gp_array_bytes(y) +
                        (x != NULL ? gp_array_bytes(x) : 0);
  const gp_access accesses[] = {
      gp_writes(y->buffer), gp_reads(x != NULL ? x->buffer : NULL), gp_reads(matrix->values.buffer),
      gp_reads(matrix->column_indices.buffer), gp_reads(matrix->row_starts.buffer)};
  return gp_run(context, gp_sparse_device(matrix),
                &(gp_launch){.kernel = kernel,
                             .shape = gp_shape_of_blocks(blocks, GP_SPARSE_THREADS, 0),
                             GP_ARGS(args),
                             GP_ACCESSES(accesses),
                             .bytes_moved = bytes});
}

static gp_status multiply(gp_context *context, const gp_sparse *matrix, const gp_array *y,
                          const gp_array *x, gp_sparse_args args) {
  gp_shape shape;
  GP_TRY(gp_sparse_product_shape(matrix, x, &shape));
  GP_TRY(check_operand(matrix, y, "the output"));
  if (!gp_shape_equal(&shape, &y->shape)) {
    return gp_fail(GP_ERROR_ARGUMENT, "the product has shape %s, but the output has shape %s",
                   gp_shape_describe(&shape).text, gp_shape_describe(&y->shape).text);
  }
  const gp_sparse_kernels *kernels = kernels_for(matrix);
  const gp_kernel *kernel = y->size == matrix->rows ? kernels->times_vector : kernels->times_matrix;

  gp_array input, output;
  GP_TRY(gp_array_stage_input(context, x, y, &input));
  gp_status status = args.adds ? gp_array_stage_input(context, y, NULL, &output)
                               : gp_array_stage_output(context, y, &output);
  if (status == GP_OK) {
    status = launch(context, kernel, matrix, &output, &input, args);
    status = gp_array_finish_output(context, y, &output, status);
  }
  gp_array_release(&input);
  return status;
}

gp_status gp_sparse_apply(gp_context *context, const gp_sparse *matrix, const gp_array *y,
                          const gp_array *x) {
  return multiply(context, matrix, y, x, (gp_sparse_args){.adds = false});
}

gp_status gp_sparse_apply_add(gp_context *context, const gp_sparse *matrix, const gp_array *y,
                              double factor, const gp_array *x) {
  return multiply(context, matrix, y, x, (gp_sparse_args){.factor = factor, .adds = true});
}

static gp_status extract(gp_context *context, const gp_kernel *kernel, const gp_sparse *matrix,
                         gp_shape shape, gp_array *result) {
  GP_TRY(gp_array_create(context, gp_sparse_device(matrix), matrix->values.dtype, shape, result));
  return gp_array_keep_if_ok(result,
                             launch(context, kernel, matrix, result, NULL, (gp_sparse_args){0}));
}

gp_status gp_sparse_diagonal(gp_context *context, const gp_sparse *matrix, gp_array *diagonal) {
  const gp_shape shape = gp_vector_shape(gp_min(matrix->rows, matrix->columns));
  return extract(context, kernels_for(matrix)->diagonal, matrix, shape, diagonal);
}

gp_status gp_sparse_to_dense(gp_context *context, const gp_sparse *matrix, gp_array *dense) {
  const gp_shape shape = {2, {matrix->rows, matrix->columns}};
  return extract(context, kernels_for(matrix)->expand, matrix, shape, dense);
}
