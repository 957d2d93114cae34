#include "linalg/factors.h"

#include "array/copy.h"
#include "array/view.h"
#include "linalg/routines.h"

#include <limits.h>

static int rows_of(const gp_array *matrix) {
  return (int)matrix->shape.extents[0];
}

static int columns_of(const gp_array *matrix) {
  return (int)matrix->shape.extents[1];
}

static gp_status check_matrix(const gp_array *matrix) {
  const int64_t *extents = matrix->shape.extents;
  if (!gp_dtype_is_float(matrix->dtype) || matrix->shape.axes != 2 || matrix->size == 0 ||
      extents[0] > INT_MAX || extents[1] > INT_MAX) {
    return gp_fail(GP_ERROR_ARGUMENT,
                   "LAPACK takes f32 or f64 matrices with 1 to %d rows and columns, got %s of "
                   "shape %s",
                   INT_MAX, gp_dtype_name(matrix->dtype), gp_shape_describe(&matrix->shape).text);
  }
  return GP_OK;
}

// On the device of `like`, and of its dtype.
static gp_status create_column_major(gp_context *context, const gp_array *like, int rows,
                                     int columns, gp_array *matrix) {
  GP_TRY(gp_array_create(context, gp_array_device(like), like->dtype,
                         (gp_shape){2, {columns, rows}}, matrix));
  *matrix = gp_view_transpose(matrix);
  return GP_OK;
}

static gp_matrix matrix_of(const gp_array *column_major, bool transposed) {
  return (gp_matrix){gp_array_data(column_major), rows_of(column_major), transposed};
}

void gp_factors_release(gp_factors *factors) {
  gp_array_release(&factors->matrix);
  gp_array_release(&factors->vector);
  gp_array_release(&factors->info);
}

static gp_status prepare(gp_context *context, const gp_array *a, gp_factors *factors) {
  GP_TRY(check_matrix(a));
  if (factors->is_lu ? rows_of(a) != columns_of(a) : rows_of(a) < columns_of(a)) {
    return gp_fail(GP_ERROR_ARGUMENT, "can't factor a matrix of shape %s that way",
                   gp_shape_describe(&a->shape).text);
  }
  gp_device *device = gp_array_device(a);
  GP_TRY(create_column_major(context, a, rows_of(a), columns_of(a), &factors->matrix));
  GP_TRY(gp_array_create(context, device, factors->is_lu ? GP_I32 : a->dtype,
                         gp_vector_shape(columns_of(a)), &factors->vector));
  GP_TRY(gp_array_create(context, device, GP_I32, gp_vector_shape(1), &factors->info));
  return gp_array_copy(context, &factors->matrix, a);
}

// Completes the call with the factors and two other matrices, which may be NULL. Libraries write
// even to factors that they restore.
static gp_status run(gp_context *context, const gp_factors *factors, gp_routine_call call,
                     bool transposed, const gp_array *b, const gp_array *c) {
  call.dtype = factors->matrix.dtype;
  call.a = matrix_of(&factors->matrix, transposed);
  call.b = b != NULL ? matrix_of(b, false) : call.b;
  call.c = c != NULL ? matrix_of(c, false) : call.c;
  call.vector = gp_array_data(&factors->vector);
  call.info = gp_array_data(&factors->info);
  const gp_access accesses[GP_ROUTINE_ACCESSES] = {
      gp_writes(factors->matrix.buffer), gp_writes(factors->vector.buffer),
      gp_writes(factors->info.buffer), gp_writes(b != NULL ? b->buffer : NULL),
      gp_writes(c != NULL ? c->buffer : NULL)};
  return gp_run_routine(context, gp_array_device(&factors->matrix), &call, accesses);
}

gp_status gp_factor(gp_context *context, const gp_array *a, bool is_lu, gp_factors *factors) {
  *factors = (gp_factors){.is_lu = is_lu};
  gp_status status = prepare(context, a, factors);
  if (status == GP_OK) {
    const gp_routine_call call = {
        .routine = is_lu ? GP_GETRF : GP_GEQRF, .m = rows_of(a), .n = columns_of(a)};
    status = run(context, factors, call, false, NULL, NULL);
  }
  if (status != GP_OK) {
    gp_factors_release(factors);
  }
  return status;
}

// `work` has the factored matrix's rows. The right-hand side, then the solution, is at its top.
static gp_status solve_in(gp_context *context, const gp_factors *factors, bool transposed,
                          const gp_array *work) {
  const int rows = rows_of(work);
  const int rank = columns_of(&factors->matrix);
  const int count = columns_of(work);
  if (factors->is_lu) {
    const gp_routine_call call = {.routine = GP_GETRS, .m = rows, .n = count};
    return run(context, factors, call, transposed, work, NULL);
  }
  const gp_routine_call reflect = {.routine = GP_ORMQR, .m = rows, .n = count, .k = rank};
  const gp_routine_call substitute = {.routine = GP_TRSM, .m = rank, .n = count};
  GP_TRY(run(context, factors, transposed ? substitute : reflect, true, work, NULL));
  return run(context, factors, transposed ? reflect : substitute, false, work, NULL);
}

static gp_status solve_through(gp_context *context, const gp_factors *factors, bool transposed,
                               const gp_array *b, const gp_array *work, gp_array *x) {
  if (rows_of(b) < rows_of(work)) {
    GP_TRY(gp_array_set_all(context, work, gp_zero(work->dtype)));
  }
  const gp_array given = gp_view_slice(work, 0, 0, rows_of(b), 1);
  GP_TRY(gp_array_copy(context, &given, b));
  GP_TRY(solve_in(context, factors, transposed, work));
  const gp_array found = gp_view_slice(work, 0, 0, factors->matrix.shape.extents[!transposed], 1);
  return gp_array_copy_to(context, &found, gp_array_device(work), x);
}

gp_status gp_factors_solve(gp_context *context, const gp_factors *factors, bool transposed,
                           const gp_array *b, gp_array *x) {
  GP_TRY(check_matrix(b));
  gp_array expected = factors->matrix;
  expected.shape = (gp_shape){2, {factors->matrix.shape.extents[transposed], columns_of(b)}};
  GP_TRY(gp_array_check_alike("solving", &expected, b));
  gp_array work;
  GP_TRY(create_column_major(context, b, rows_of(&factors->matrix), columns_of(b), &work));
  const gp_status status = solve_through(context, factors, transposed, b, &work, x);
  gp_array_release(&work);
  return status;
}

static gp_status decompose(gp_context *context, const gp_array *a, gp_factors *parts, gp_array *u,
                           gp_array *vt) {
  GP_TRY(prepare(context, a, parts));
  GP_TRY(create_column_major(context, a, rows_of(a), columns_of(a), u));
  GP_TRY(create_column_major(context, a, columns_of(a), columns_of(a), vt));
  const gp_routine_call call = {.routine = GP_GESVD, .m = rows_of(a), .n = columns_of(a)};
  GP_TRY(run(context, parts, call, false, u, vt));
  int32_t info;
  GP_TRY(gp_array_read(context, &parts->info, 0, 1, &info));
  return info == 0 ? GP_OK
                   : gp_fail(GP_ERROR_ARGUMENT,
                             "the singular value decomposition didn't converge (info %d)", info);
}

gp_status gp_svd(gp_context *context, const gp_array *a, gp_array *u, gp_array *values,
                 gp_array *vt) {
  gp_factors parts = {0};
  *u = *vt = (gp_array){0};
  const gp_status status = decompose(context, a, &parts, u, vt);
  if (status == GP_OK) {
    *values = gp_array_retain(&parts.vector);
  }
  gp_factors_release(&parts);
  return gp_array_keep_if_ok(u, gp_array_keep_if_ok(vt, status));
}
