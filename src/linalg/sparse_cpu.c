#include "linalg/sparse_kernels.h"
#include "platform/parallel.h"
#include "portable/vector.h"

enum {
  GRAIN = 8192, // Entries that pay for a thread.
  CHAINS = 4,   // Independent sums, which hide the latency of an add.
};

GP_SPECIALIZED double term(const gp_sparse_args *args, int64_t entry, int64_t width, int64_t place,
                           gp_dtype dtype, gp_dtype index_dtype) {
  const int64_t column = gp_load_integer(args->column_indices, entry, index_dtype);
  return gp_load_real(args->values, entry, dtype) *
         gp_load_real(args->x, column * width + place, dtype);
}

// One element of the product.
GP_SPECIALIZED void row_times_column(const gp_sparse_args *args, int64_t row, int64_t width,
                                     int64_t place, gp_dtype dtype, gp_dtype index_dtype) {
  const int64_t end = args->row_starts[row + 1];
  int64_t entry = args->row_starts[row];
  double sums[CHAINS] = {0};
  for (; entry + CHAINS <= end; entry += CHAINS) {
    GP_UNROLLED
    for (int chain = 0; chain < CHAINS; chain++) {
      sums[chain] += term(args, entry + chain, width, place, dtype, index_dtype);
    }
  }
  double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; entry < end; entry++) {
    sum += term(args, entry, width, place, dtype, index_dtype);
  }
  gp_sparse_store(args, row * width + place, sum, dtype);
}

// `vectors` vectors of a row of the product, from column `place`.
GP_SPECIALIZED void row_times_columns(const gp_sparse_args *args, int64_t row, int64_t place,
                                      int vectors, gp_dtype dtype, gp_dtype index_dtype) {
  gp_vector_f64 sums[CHAINS] = {0};
  for (int64_t entry = args->row_starts[row]; entry < args->row_starts[row + 1]; entry++) {
    const gp_vector_f64 value = gp_splat_f64(gp_load_real(args->values, entry, dtype));
    const int64_t column = gp_load_integer(args->column_indices, entry, index_dtype);
    GP_UNROLLED
    for (int k = 0; k < vectors; k++) {
      const int64_t at = column * args->width + place + k * GP_LANES_F64;
      const gp_vector_f64 xs = dtype == GP_F64 ? gp_load_f64((const double *)args->x + at)
                                               : gp_load_widened((const float *)args->x + at);
      sums[k] = gp_multiply_add_f64(value, xs, sums[k]);
    }
  }
  double results[CHAINS * GP_LANES_F64];
  memcpy(results, sums, sizeof results);
  for (int k = 0; k < vectors * GP_LANES_F64; k++) {
    gp_sparse_store(args, row * args->width + place + k, results[k], dtype);
  }
}

GP_SPECIALIZED void rows_times_vector(const gp_sparse_args *args, int64_t begin, int64_t end,
                                      gp_dtype dtype, gp_dtype index_dtype) {
  for (int64_t row = begin; row < end; row++) {
    row_times_column(args, row, 1, 0, dtype, index_dtype);
  }
}

// Such as a field's components, in one pass over the entries.
GP_SPECIALIZED void rows_times_few(const gp_sparse_args *args, int64_t begin, int64_t end,
                                   int width, gp_dtype dtype, gp_dtype index_dtype) {
  for (int64_t row = begin; row < end; row++) {
    double sums[3] = {0};
    for (int64_t entry = args->row_starts[row]; entry < args->row_starts[row + 1]; entry++) {
      GP_UNROLLED
      for (int place = 0; place < width; place++) {
        sums[place] += term(args, entry, width, place, dtype, index_dtype);
      }
    }
    for (int place = 0; place < width; place++) {
      gp_sparse_store(args, row * width + place, sums[place], dtype);
    }
  }
}

GP_SPECIALIZED void rows_times_matrix(const gp_sparse_args *args, int64_t begin, int64_t end,
                                      gp_dtype dtype, gp_dtype index_dtype) {
  for (int64_t row = begin; row < end; row++) {
    int64_t place = 0;
    for (; place + CHAINS * GP_LANES_F64 <= args->width; place += CHAINS * GP_LANES_F64) {
      row_times_columns(args, row, place, CHAINS, dtype, index_dtype);
    }
    for (; place + GP_LANES_F64 <= args->width; place += GP_LANES_F64) {
      row_times_columns(args, row, place, 1, dtype, index_dtype);
    }
    for (; place < args->width; place++) {
      row_times_column(args, row, args->width, place, dtype, index_dtype);
    }
  }
}

// Threads share work, not rows: each row counts one, and each entry one more.
static int64_t work_before(const gp_sparse_args *args, int64_t row) {
  return row + args->row_starts[row];
}

static int64_t first_row_from(const gp_sparse_args *args, int64_t work) {
  int64_t low = 0;
  int64_t high = args->rows;
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (work_before(args, middle) < work) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void multiply_share(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_sparse_args args = *(const gp_sparse_args *)data; // Stores can't alias a copy.
  const int64_t first = first_row_from(&args, begin);
  const int64_t last = first_row_from(&args, end);
  if (args.width == 1) {
    GP_WITH_SPARSE_TYPES(&args, rows_times_vector, &args, first, last);
  } else if (args.width == 2) {
    GP_WITH_SPARSE_TYPES(&args, rows_times_few, &args, first, last, 2);
  } else if (args.width == 3) {
    GP_WITH_SPARSE_TYPES(&args, rows_times_few, &args, first, last, 3);
  } else {
    GP_WITH_SPARSE_TYPES(&args, rows_times_matrix, &args, first, last);
  }
}

static gp_status multiply(const void *data, int threads) {
  const gp_sparse_args *args = data;
  const int64_t work = work_before(args, args->rows);
  gp_parallel_for(gp_threads_for(threads, work, GRAIN / args->width + 1), work, multiply_share,
                  (void *)args);
  return GP_OK;
}

static gp_status take_diagonal(const void *data, int threads) {
  (void)threads;
  const gp_sparse_args *args = data;
  for (int64_t row = 0; row < args->rows; row++) {
    gp_store_real(args->y, row, args->dtype, gp_sparse_entry(args, row, row));
  }
  return GP_OK;
}

static gp_status expand(const void *data, int threads) {
  (void)threads;
  const gp_sparse_args *args = data;
  memset(args->y, 0, (size_t)(args->rows * args->width) * gp_dtype_size(args->dtype));
  for (int64_t row = 0; row < args->rows; row++) {
    for (int64_t entry = args->row_starts[row]; entry < args->row_starts[row + 1]; entry++) {
      const int64_t column = gp_load_integer(args->column_indices, entry, args->index_dtype);
      gp_store_real(args->y, row * args->width + column, args->dtype,
                    gp_load_real(args->values, entry, args->dtype));
    }
  }
  return GP_OK;
}

const gp_sparse_kernels GP_ISA_NAME(gp_sparse_cpu) = {
    &(const gp_kernel){.name = "gp_sparse_times_vector", .run_host = multiply},
    &(const gp_kernel){.name = "gp_sparse_times_matrix", .run_host = multiply},
    &(const gp_kernel){.name = "gp_sparse_take_diagonal", .run_host = take_diagonal},
    &(const gp_kernel){.name = "gp_sparse_expand", .run_host = expand},
};
