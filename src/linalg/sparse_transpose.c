// Transposes a sparse matrix by a counting sort, in which each thread fills its own rows.
#include "array/copy.h"
#include "array/kernels/element.h"
#include "base/integer.h"
#include "linalg/sparse.h"
#include "platform/parallel.h"
#include "runtime/ordering.h"

#include <string.h>

// Every thread reads all the columns, so more of them would gain little.
enum { MOST_THREADS = 4, GRAIN = 1 << 16, BATCH = 256, LOOKAHEAD = 16 };

// Both are on the host.
typedef struct transposition {
  const gp_sparse *from, *to;
  int64_t *row_ends;
} transposition;

typedef struct move {
  int64_t source, target, row;
} move;

static int64_t column_of(const gp_sparse *matrix, const void *columns, int64_t entry) {
  return matrix->column_indices.dtype == GP_I32 ? ((const int32_t *)columns)[entry]
                                                : ((const int64_t *)columns)[entry];
}

// A target is a row at first, and then the place in it.
static void make_moves(const transposition *job, move *moves, int count) {
  const int value_size = (int)gp_dtype_size(job->to->values.dtype);
  const int index_size = (int)gp_dtype_size(job->to->column_indices.dtype);
  const void *from = gp_array_data(&job->from->values);
  char *values = gp_array_data(&job->to->values);
  char *columns = gp_array_data(&job->to->column_indices);
  for (int i = 0; i < count; i++) {
    moves[i].target = job->row_ends[moves[i].target]++;
  }
  for (int i = 0; i < count; i++) {
    const int64_t later = moves[gp_min(i + LOOKAHEAD, count - 1)].target;
    __builtin_prefetch(values + later * value_size, 1);
    __builtin_prefetch(columns + later * index_size, 1);
    gp_store_bits(values, moves[i].target, value_size,
                  gp_load_bits(from, moves[i].source, value_size));
    gp_store_bits(columns, moves[i].target, index_size, (gp_bits)moves[i].row);
  }
}

static void fill_rows(void *data, int64_t first, int64_t end, int thread) {
  (void)thread;
  const transposition *job = data;
  const int64_t *starts = gp_array_data(&job->from->row_starts);
  const void *columns = gp_array_data(&job->from->column_indices);
  move moves[BATCH];
  int count = 0;
  for (int64_t row = 0; row < job->from->rows; row++) {
    for (int64_t entry = starts[row]; entry < starts[row + 1]; entry++) {
      const int64_t column = column_of(job->from, columns, entry);
      moves[count] = (move){entry, column, row};
      count += (column >= first) & (column < end);
      if (count == BATCH) {
        make_moves(job, moves, count);
        count = 0;
      }
    }
  }
  make_moves(job, moves, count);
}

static void transpose_on_host(const gp_sparse *from, const gp_sparse *to) {
  int64_t *starts = gp_array_data(&to->row_starts), *row_ends = starts + 1;
  const void *columns = gp_array_data(&from->column_indices);
  memset(starts, 0, (size_t)gp_array_bytes(&to->row_starts));
  for (int64_t entry = 0; entry < from->values.size; entry++) {
    row_ends[column_of(from, columns, entry)]++;
  }
  for (int64_t row = 0, start = 0; row < to->rows; row++) {
    const int64_t length = row_ends[row];
    row_ends[row] = start;
    start += length;
  }
  const int threads = (int)gp_min(gp_host_threads_for(from->values.size, GRAIN), MOST_THREADS);
  gp_parallel_for(threads, to->rows, fill_rows, &(transposition){from, to, row_ends});
}

static gp_status create_on_host(gp_context *context, gp_device *host, gp_dtype dtype,
                                int64_t length, gp_array *array) {
  GP_TRY(gp_array_create(context, host, dtype, gp_vector_shape(length), array));
  return gp_wait_on_host(gp_writes(array->buffer));
}

static gp_status transpose(gp_context *context, const gp_sparse *matrix, gp_sparse *from,
                           gp_sparse *to, gp_sparse *result) {
  GP_TRY(gp_array_stage_on_host(context, &matrix->values, &from->values));
  GP_TRY(gp_array_stage_on_host(context, &matrix->column_indices, &from->column_indices));
  GP_TRY(gp_array_stage_on_host(context, &matrix->row_starts, &from->row_starts));
  gp_device *host = gp_sparse_device(from), *device = gp_sparse_device(matrix);
  const int64_t count = from->values.size;
  const gp_dtype index_dtype = gp_sparse_index_dtype(to->columns);
  GP_TRY(create_on_host(context, host, from->values.dtype, count, &to->values));
  GP_TRY(create_on_host(context, host, index_dtype, count, &to->column_indices));
  GP_TRY(
      create_on_host(context, host, GP_I64, gp_min(to->rows, INT64_MAX - 1) + 1, &to->row_starts));
  transpose_on_host(from, to);
  if (host == device) {
    *result = *to;
    *to = (gp_sparse){0};
    return GP_OK;
  }
  GP_TRY(gp_array_copy_to(context, &to->values, device, &result->values));
  GP_TRY(gp_array_copy_to(context, &to->column_indices, device, &result->column_indices));
  return gp_array_copy_to(context, &to->row_starts, device, &result->row_starts);
}

gp_status gp_sparse_transpose(gp_context *context, const gp_sparse *matrix, gp_sparse *transposed) {
  gp_sparse from = {.rows = matrix->rows, .columns = matrix->columns};
  gp_sparse to = *transposed = (gp_sparse){.rows = matrix->columns, .columns = matrix->rows};
  const gp_status status = transpose(context, matrix, &from, &to, transposed);
  gp_sparse_release(&from);
  gp_sparse_release(&to);
  if (status != GP_OK) {
    gp_sparse_release(transposed);
  }
  return status;
}
