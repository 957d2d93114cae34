#include "linalg/factors.h"

#include "array/copy.h"
#include "array/view.h"
#include "base/integer.h"

#include <limits.h>

enum { COUNT, ROWS, COLUMNS };

static int rows_of(const gp_array *stack) {
  return (int)stack->shape.extents[ROWS];
}

static int columns_of(const gp_array *stack) {
  return (int)stack->shape.extents[COLUMNS];
}

static gp_status check_stack(const gp_array *stack) {
  const int64_t *extents = stack->shape.extents;
  if (!gp_dtype_is_float(gp_dtype_of_part(stack->dtype)) || stack->shape.axes != 3 ||
      stack->size == 0 || extents[ROWS] > INT_MAX || extents[COLUMNS] > INT_MAX) {
    return gp_fail(
        GP_ERROR_ARGUMENT,
        "LAPACK takes matrices of floats with 1 to %d rows and columns, got %s of shape %s",
        INT_MAX, gp_dtype_name(stack->dtype), gp_shape_describe(&stack->shape).text);
  }
  return GP_OK;
}

// As many as in `like`, on its device. OpenBLAS 0.3.21 reads a column past a complex matrix.
static gp_status create_column_major(gp_context *context, const gp_array *like, gp_dtype dtype,
                                     int rows, int columns, gp_array *stack) {
  const int64_t count = like->shape.extents[COUNT];
  GP_TRY(gp_array_create(context, gp_array_device(like), dtype,
                         (gp_shape){2, {count * columns + 1, rows}}, stack));
  stack->shape = (gp_shape){3, {count, columns, rows}};
  GP_TRY(gp_array_keep_if_ok(stack, gp_array_lay_out(stack)));
  *stack = gp_view_move_axis(stack, COLUMNS, ROWS);
  return GP_OK;
}

static int64_t step_of(const gp_array *stack) {
  return gp_array_bytes(stack) / stack->shape.extents[COUNT];
}

// Libraries want a leading extent even for a matrix that is absent.
static gp_matrix matrix_of(const gp_array *stack, int absent_rows) {
  if (stack == NULL || stack->buffer == NULL) {
    return (gp_matrix){.leading = absent_rows};
  }
  return (gp_matrix){gp_array_data(stack), rows_of(stack), false, step_of(stack)};
}

void gp_factors_release(gp_factors *factors) {
  gp_array_release(&factors->matrix);
  gp_array_release(&factors->vector);
  gp_array_release(&factors->info);
  gp_array_release(&factors->left);
  gp_array_release(&factors->right);
}

// Completes the call with the factors and three matrices, of which the last two may be NULL.
// Libraries write even to factors that they restore.
static gp_status run(gp_context *context, const gp_factors *factors, gp_routine_call call,
                     const gp_array *a, const gp_array *b, const gp_array *c) {
  const bool transposed = call.a.transposed;
  call.dtype = a->dtype;
  call.count = a->shape.extents[COUNT];
  call.a = matrix_of(a, 0);
  call.a.transposed = transposed;
  call.b = matrix_of(b, call.m);
  call.c = matrix_of(c, call.n);
  call.vector = gp_array_data(&factors->vector);
  call.vector_step = step_of(&factors->vector);
  call.info = gp_array_data(&factors->info);
  const gp_access accesses[GP_ROUTINE_ACCESSES] = {
      gp_writes(a->buffer), gp_writes(factors->vector.buffer), gp_writes(factors->info.buffer),
      gp_writes(b != NULL ? b->buffer : NULL), gp_writes(c != NULL ? c->buffer : NULL)};
  return gp_run_routine(context, gp_array_device(a), &call, accesses);
}

static bool can_factor(gp_routine routine, int rows, int columns) {
  const bool needs_square =
      routine == GP_GETRF || routine == GP_POTRF || routine == GP_SYEVD || routine == GP_GEEV;
  return needs_square ? rows == columns
                      : routine == GP_GEQRF || (routine == GP_GESVD && rows >= columns);
}

static gp_dtype vector_dtype(gp_routine routine, gp_dtype dtype) {
  const gp_dtype part = gp_dtype_of_part(dtype);
  return routine == GP_GETRF   ? GP_I32
         : routine == GP_GEQRF ? dtype
         : routine == GP_GEEV  ? gp_dtype_as_complex(part)
                               : part;
}

static gp_status create_parts(gp_context *context, const gp_array *a, gp_vectors vectors,
                              gp_factors *factors) {
  const gp_routine routine = factors->routine;
  const int rows = rows_of(a), columns = columns_of(a), rank = (int)gp_min(rows, columns);
  const int64_t count = a->shape.extents[COUNT];
  const gp_dtype of_vector = vector_dtype(routine, a->dtype);
  gp_device *device = gp_array_device(a);
  GP_TRY(create_column_major(context, a, a->dtype, rows, columns, &factors->matrix));
  GP_TRY(
      gp_array_create(context, device, of_vector, (gp_shape){2, {count, rank}}, &factors->vector));
  GP_TRY(gp_array_create(context, device, GP_I32, gp_vector_shape(count), &factors->info));
  if (vectors == GP_NO_VECTORS ||
      !(routine == GP_GEQRF || routine == GP_GESVD || routine == GP_GEEV)) {
    return GP_OK;
  }
  GP_TRY(create_column_major(context, a, routine == GP_GEEV ? of_vector : a->dtype, rows,
                             vectors == GP_ALL_VECTORS ? rows : rank, &factors->left));
  return routine == GP_GESVD
             ? create_column_major(context, a, a->dtype, columns, columns, &factors->right)
             : GP_OK;
}

static gp_status form_q(gp_context *context, const gp_factors *factors) {
  const gp_array *q = &factors->left;
  const int rank = (int)factors->vector.shape.extents[1];
  const gp_array to = gp_view_slice(q, COLUMNS, 0, rank, 1);
  const gp_array reflectors = gp_view_slice(&factors->matrix, COLUMNS, 0, rank, 1);
  GP_TRY(gp_array_copy(context, &to, &reflectors));
  const gp_routine_call call = {
      .routine = GP_ORGQR, .m = rows_of(q), .n = columns_of(q), .k = rank};
  return run(context, factors, call, q, NULL, NULL);
}

static gp_status factor(gp_context *context, const gp_array *a, gp_vectors vectors,
                        gp_factors *factors) {
  GP_TRY(check_stack(a));
  const gp_routine_call call = {
      .routine = factors->routine, .m = rows_of(a), .n = columns_of(a), .vectors = vectors};
  if (!can_factor(call.routine, call.m, call.n)) {
    return gp_fail(GP_ERROR_ARGUMENT, "can't factor a %d x %d matrix by %s", call.m, call.n,
                   gp_routine_names[call.routine]);
  }
  GP_TRY(create_parts(context, a, vectors, factors));
  GP_TRY(gp_array_copy(context, &factors->matrix, a));
  GP_TRY(run(context, factors, call, &factors->matrix, &factors->left, &factors->right));
  return call.routine == GP_GEQRF && vectors != GP_NO_VECTORS ? form_q(context, factors) : GP_OK;
}

gp_status gp_factor(gp_context *context, const gp_array *a, gp_routine routine, gp_vectors vectors,
                    gp_factors *factors) {
  *factors = (gp_factors){.routine = routine};
  const gp_status status = factor(context, a, vectors, factors);
  if (status != GP_OK) {
    gp_factors_release(factors);
  }
  return status;
}

// `work` has the factored matrix's rows. The right-hand side, then the solution, is at its top.
static gp_status solve_in(gp_context *context, const gp_factors *factors, bool transposed,
                          const gp_array *work) {
  const gp_array *a = &factors->matrix;
  const int rows = rows_of(work), rank = columns_of(a), count = columns_of(work);
  if (factors->routine == GP_GETRF) {
    const gp_routine_call call = {
        .routine = GP_GETRS, .m = rows, .n = count, .a.transposed = transposed};
    return run(context, factors, call, a, work, NULL);
  }
  const gp_routine_call reflect = {
      .routine = GP_ORMQR, .m = rows, .n = count, .k = rank, .a.transposed = !transposed};
  const gp_routine_call substitute = {
      .routine = GP_TRSM, .m = rank, .n = count, .a.transposed = transposed};
  GP_TRY(run(context, factors, transposed ? substitute : reflect, a, work, NULL));
  return run(context, factors, transposed ? reflect : substitute, a, work, NULL);
}

static gp_status solve_through(gp_context *context, const gp_factors *factors, bool transposed,
                               const gp_array *b, const gp_array *work, gp_array *x) {
  if (rows_of(b) < rows_of(work)) {
    GP_TRY(gp_array_set_all(context, work, gp_zero(work->dtype)));
  }
  const gp_array given = gp_view_slice(work, ROWS, 0, rows_of(b), 1);
  GP_TRY(gp_array_copy(context, &given, b));
  GP_TRY(solve_in(context, factors, transposed, work));
  const gp_array found =
      gp_view_slice(work, ROWS, 0, factors->matrix.shape.extents[transposed ? ROWS : COLUMNS], 1);
  return gp_array_copy_to(context, &found, gp_array_device(work), x);
}

gp_status gp_factors_solve(gp_context *context, const gp_factors *factors, bool transposed,
                           const gp_array *b, gp_array *x) {
  const gp_array *a = &factors->matrix;
  GP_TRY(check_stack(b));
  if ((factors->routine != GP_GETRF && factors->routine != GP_GEQRF) ||
      rows_of(a) < columns_of(a)) {
    return gp_fail(GP_ERROR_ARGUMENT, "these factors solve no system");
  }
  gp_array expected = *a;
  expected.shape.extents[ROWS] = transposed ? columns_of(a) : rows_of(a);
  expected.shape.extents[COLUMNS] = columns_of(b);
  GP_TRY(gp_array_check_alike("solving", &expected, b));
  gp_array work;
  GP_TRY(create_column_major(context, b, b->dtype, rows_of(a), columns_of(b), &work));
  const gp_status status = solve_through(context, factors, transposed, b, &work, x);
  gp_array_release(&work);
  return status;
}
