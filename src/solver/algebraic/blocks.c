#include "solver/algebraic/blocks.h"

#include "base/alloc.h"
#include "base/sorting.h"
#include "linalg/host_values.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <stdlib.h>
#include <string.h>

enum { ROW_GRAIN = 128, SHORT_ROW = 192 };

// One thread's rows.
typedef struct share {
  gp_row_sum sum;
  gp_row_sum left; // Of the first two matrices, in a triple product.
  int64_t count, capacity;
  int32_t *indices;
  double *values;
  gp_status status;
} share;

typedef struct builder {
  gp_row_function *function;
  const void *data;
  const gp_blocks *r, *a, *p; // For a triple product, in place of those.
  gp_blocks *matrix;
  int share_count;
  share *shares;
} builder;

void gp_sort_columns(int32_t *columns, int64_t count) {
  if (count > SHORT_ROW) {
    qsort(columns, (size_t)count, sizeof *columns, gp_compare_int32);
    return;
  }
  for (int64_t i = 1; i < count; i++) {
    const int32_t column = columns[i];
    int64_t at = i;
    for (; at > 0 && columns[at - 1] > column; at--) {
      columns[at] = columns[at - 1];
    }
    columns[at] = column;
  }
}

static gp_status reserve(share *s, int64_t capacity) {
  int32_t *indices = gp_realloc(s->indices, (size_t)capacity, sizeof *indices);
  if (indices == NULL) {
    return GP_ERROR_MEMORY;
  }
  s->indices = indices;
  double *values = gp_realloc(s->values, (size_t)(capacity * s->sum.block_size), sizeof *values);
  if (values == NULL) {
    return GP_ERROR_MEMORY;
  }
  s->values = values;
  s->capacity = capacity;
  return GP_OK;
}

// Moves the summed row to the share's lists, and leaves the sum empty.
static void keep_row(share *s) {
  gp_row_sum *sum = &s->sum;
  for (int64_t i = 0; i < sum->count; i++) {
    const int32_t column = sum->columns[i];
    double *from = sum->values + (int64_t)column * sum->block_size;
    double *to = s->values + s->count * sum->block_size;
    bool is_kept = sum->block_size == 0;
    for (int k = 0; k < sum->block_size; k++) {
      is_kept |= from[k] != 0;
      to[k] = from[k];
      from[k] = 0;
    }
    s->indices[s->count] = column;
    s->count += is_kept;
    sum->is_listed[column] = 0;
  }
  sum->count = 0;
}

static gp_status open_sum(int64_t columns, int block_size, gp_row_sum *sum) {
  sum->block_size = block_size;
  GP_TRY(GP_ALLOC(sum->columns, columns));
  GP_TRY(GP_ALLOC(sum->is_listed, columns));
  return GP_ALLOC(sum->values, columns * block_size);
}

static void close_sum(gp_row_sum *sum) {
  free(sum->columns);
  free(sum->is_listed);
  free(sum->values);
}

static void triple_product_row(const builder *b, int64_t row, share *s);

static gp_status sum_rows(const builder *b, int64_t begin, int64_t end, share *s) {
  gp_blocks *matrix = b->matrix;
  GP_TRY(open_sum(matrix->columns, matrix->height * matrix->width, &s->sum));
  GP_TRY(b->a != NULL ? open_sum(b->a->columns, b->r->height * b->a->width, &s->left) : GP_OK);
  GP_TRY(reserve(s, end - begin + 1));
  for (int64_t row = begin; row < end; row++) {
    GP_TRY(row % 256 == 0 ? gp_check_interrupt() : GP_OK);
    if (b->a != NULL) {
      triple_product_row(b, row, s);
    } else {
      b->function(b->data, row, &s->sum);
    }
    const int64_t before = s->count;
    if (before + s->sum.count > s->capacity) {
      GP_TRY(reserve(s, 2 * (before + s->sum.count)));
    }
    if (!matrix->is_unsorted) {
      gp_sort_columns(s->sum.columns, s->sum.count);
    }
    keep_row(s);
    matrix->starts[row + 1] = s->count - before;
  }
  return GP_OK;
}

static void sum_shares(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const builder *b = data;
  for (int64_t i = begin; i < end; i++) {
    share s = {0}; // Its own, so that threads write to no common cache line.
    const int64_t rows = b->matrix->rows;
    s.status = sum_rows(b, rows * i / b->share_count, rows * (i + 1) / b->share_count, &s);
    close_sum(&s.sum);
    close_sum(&s.left);
    b->shares[i] = s;
  }
}

// The first share's lists grow to take the others'.
static gp_status join_shares(const builder *b) {
  gp_blocks *matrix = b->matrix;
  GP_TRY(gp_check_interrupt());
  for (int i = 0; i < b->share_count; i++) {
    if (b->shares[i].status != GP_OK) {
      return gp_fail(GP_ERROR_MEMORY, "out of host memory for a multigrid level");
    }
  }
  for (int64_t row = 0; row < matrix->rows; row++) {
    matrix->starts[row + 1] += matrix->starts[row];
  }
  share *all = &b->shares[0];
  GP_TRY(reserve(all, matrix->starts[matrix->rows] + 1));
  const int size = all->sum.block_size;
  for (int i = 1; i < b->share_count; i++) {
    const share *s = &b->shares[i];
    memcpy(all->indices + all->count, s->indices, (size_t)s->count * sizeof(int32_t));
    memcpy(all->values + all->count * size, s->values, (size_t)(s->count * size) * sizeof(double));
    all->count += s->count;
  }
  matrix->indices = all->indices;
  matrix->values = all->values;
  *all = (share){0};
  return GP_OK;
}

static gp_status build(int threads, builder b) {
  gp_blocks *matrix = b.matrix;
  b.share_count = gp_threads_for(threads, matrix->rows, ROW_GRAIN);
  GP_TRY(GP_ALLOC(matrix->starts, matrix->rows + 1));
  GP_TRY(GP_ALLOC(b.shares, b.share_count));
  gp_parallel_for(b.share_count, b.share_count, sum_shares, &b);
  const gp_status status = join_shares(&b);
  for (int i = 0; i < b.share_count; i++) {
    free(b.shares[i].indices);
    free(b.shares[i].values);
  }
  free(b.shares);
  return status;
}

gp_status gp_blocks_build(int threads, gp_row_function *function, const void *data,
                          gp_blocks *matrix) {
  return build(threads, (builder){.function = function, .data = data, .matrix = matrix});
}

void gp_blocks_release(gp_blocks *matrix) {
  free(matrix->starts);
  free(matrix->indices);
  free(matrix->values);
  *matrix = (gp_blocks){0};
}

int64_t gp_blocks_bytes(const gp_blocks *matrix) {
  const int64_t count = matrix->starts != NULL ? matrix->starts[matrix->rows] : 0;
  return count * (int64_t)(sizeof(int32_t) + sizeof(double) * matrix->height * matrix->width);
}

static inline void add_product(int height, int inner, int width, const double *restrict a,
                               const double *restrict b, double *restrict sum) {
  for (int i = 0; i < height; i++) {
#pragma GCC unroll 6
    for (int k = 0; k < inner; k++) {
#pragma GCC unroll 6
      for (int j = 0; j < width; j++) {
        sum[i * width + j] += a[i * inner + k] * b[k * width + j];
      }
    }
  }
}

void gp_add_block_product(int height, int inner, int width, const double *a, const double *b,
                          double *sum) {
  add_product(height, inner, width, a, b, sum);
}

// The blocks of one row.
typedef struct block_row {
  int height;
  int64_t count;
  const int32_t *indices;
  const double *values;
  bool is_dense; // Whether it has a block for every column, as a sum does.
} block_row;

static inline __attribute__((always_inline)) void add_row(int height, int inner, int width,
                                                          block_row row, const gp_blocks *matrix,
                                                          gp_row_sum *shared) {
  gp_row_sum sum = *shared; // Copies, which stores can't change.
  const gp_blocks right = *matrix;
  sum.block_size = height * width;
  for (int64_t i = 0; i < row.count; i++) {
    const double *left = row.values + (row.is_dense ? row.indices[i] : i) * height * inner;
    const int64_t end = right.starts[row.indices[i] + 1];
    for (int64_t j = right.starts[row.indices[i]]; j < end; j++) {
      add_product(height, inner, width, left, right.values + j * inner * width,
                  gp_row_block(&sum, right.indices[j]));
    }
  }
  shared->count = sum.count;
}

static void add_row_times(block_row row, const gp_blocks *b, gp_row_sum *sum) {
  if (row.height * b->height * b->width == 1) {
    add_row(1, 1, 1, row, b, sum);
  } else if (b->height == 3 && b->width == 3) {
    add_row(row.height, 3, 3, row, b, sum);
  } else if (b->height == 3 && b->width == 6) {
    add_row(row.height, 3, 6, row, b, sum);
  } else if (b->height == 6 && b->width == 6) {
    add_row(row.height, 6, 6, row, b, sum);
  } else {
    add_row(row.height, b->height, b->width, row, b, sum);
  }
}

// A restrictor has few rows, so starting from the left takes the least work.
static void triple_product_row(const builder *b, int64_t row, share *s) {
  const gp_blocks *r = b->r;
  const int64_t start = r->starts[row];
  gp_row_sum *left = &s->left;
  add_row_times((block_row){r->height, r->starts[row + 1] - start, r->indices + start,
                            gp_block(r, start), false},
                b->a, left);
  add_row_times((block_row){r->height, left->count, left->columns, left->values, true}, b->p,
                &s->sum);
  for (int64_t i = 0; i < left->count; i++) {
    double *block = gp_row_block(left, left->columns[i]);
    block[0] = 0;
    if (left->block_size > 1) {
      memset(block, 0, (size_t)left->block_size * sizeof(double));
    }
    left->is_listed[left->columns[i]] = 0;
  }
  left->count = 0;
}

gp_status gp_blocks_triple_product(int threads, const gp_blocks *r, const gp_blocks *a,
                                   const gp_blocks *p, gp_blocks *product) {
  *product =
      (gp_blocks){.rows = r->rows, .columns = p->columns, .height = r->height, .width = p->width};
  return build(threads, (builder){.r = r, .a = a, .p = p, .matrix = product});
}

gp_status gp_blocks_transpose(const gp_blocks *matrix, gp_blocks *transposed) {
  const int height = matrix->height;
  const int width = matrix->width;
  const int64_t count = matrix->starts[matrix->rows];
  *transposed = (gp_blocks){
      .rows = matrix->columns, .columns = matrix->rows, .height = width, .width = height};
  GP_TRY(GP_ALLOC(transposed->starts, transposed->rows + 2));
  GP_TRY(GP_ALLOC(transposed->indices, count));
  GP_TRY(GP_ALLOC(transposed->values, count * height * width));
  // Counted two places on, so that filling leaves each row's start in its own place.
  for (int64_t i = 0; i < count; i++) {
    transposed->starts[matrix->indices[i] + 2]++;
  }
  for (int64_t row = 0; row < transposed->rows; row++) {
    transposed->starts[row + 2] += transposed->starts[row + 1];
  }
  for (int64_t row = 0; row < matrix->rows; row++) {
    for (int64_t i = matrix->starts[row]; i < matrix->starts[row + 1]; i++) {
      const int64_t at = transposed->starts[matrix->indices[i] + 1]++;
      transposed->indices[at] = (int32_t)row;
      for (int r = 0; r < height; r++) {
        for (int c = 0; c < width; c++) {
          gp_block(transposed, at)[c * height + r] = gp_block(matrix, i)[r * width + c];
        }
      }
    }
  }
  return GP_OK;
}

double *gp_find_block(const gp_blocks *matrix, int64_t row, int64_t column) {
  const int64_t start = matrix->starts[row], end = matrix->starts[row + 1];
  if (!matrix->is_unsorted && end - start > SHORT_ROW) {
    const int32_t *found = bsearch(&(int32_t){(int32_t)column}, matrix->indices + start,
                                   (size_t)(end - start), sizeof *found, gp_compare_int32);
    return found != NULL ? gp_block(matrix, found - matrix->indices) : NULL;
  }
  for (int64_t i = start; i < end; i++) {
    if (matrix->indices[i] == column) {
      return gp_block(matrix, i);
    }
  }
  return NULL;
}

static gp_status expand(const gp_blocks *matrix, gp_csr *csr) {
  const int64_t most = matrix->starts[matrix->rows] * matrix->height * matrix->width;
  GP_TRY(GP_ALLOC(csr->row_starts, csr->rows + 1));
  GP_TRY(GP_ALLOC(csr->column_indices, most));
  GP_TRY(GP_ALLOC(csr->values, most));
  int64_t count = 0;
  for (int64_t row = 0; row < csr->rows; row++) {
    const int64_t *starts = matrix->starts + row / matrix->height;
    const int64_t offset = row % matrix->height * matrix->width;
    for (int64_t i = starts[0]; i < starts[1]; i++) {
      for (int c = 0; c < matrix->width; c++) {
        csr->column_indices[count] = (int64_t)matrix->indices[i] * matrix->width + c;
        csr->values[count] = gp_block(matrix, i)[offset + c];
        count += csr->values[count] != 0;
      }
    }
    csr->row_starts[row + 1] = count;
  }
  return GP_OK;
}

typedef struct blocked_csr {
  const gp_csr *csr;
  int side;
} blocked_csr;

static void csr_block_row(const void *data, int64_t node, gp_row_sum *sum) {
  const gp_csr *csr = ((const blocked_csr *)data)->csr;
  const int side = ((const blocked_csr *)data)->side;
  for (int64_t row = node * side; row < (node + 1) * side; row++) {
    for (int64_t i = csr->row_starts[row]; i < csr->row_starts[row + 1]; i++) {
      const int64_t column = csr->column_indices[i];
      gp_row_block(sum, (int32_t)(column / side))[row % side * side + column % side] =
          csr->values[i];
    }
  }
}

gp_status gp_blocks_like(const gp_blocks *model, const gp_csr *csr, gp_blocks *matrix) {
  const int side = model->height;
  if (csr->rows != model->rows * side || csr->columns != csr->rows) {
    return gp_fail(GP_ERROR_ARGUMENT, "the matrices differ in size");
  }
  *matrix = (gp_blocks){.rows = model->rows, .columns = model->rows, .height = side, .width = side};
  return gp_blocks_build(1, csr_block_row, &(blocked_csr){csr, side}, matrix);
}

gp_status gp_blocks_expand(const gp_blocks *matrix, gp_csr *csr) {
  *csr =
      (gp_csr){.rows = matrix->rows * matrix->height, .columns = matrix->columns * matrix->width};
  const gp_status status = expand(matrix, csr);
  if (status != GP_OK) {
    gp_csr_release(csr);
  }
  return status;
}

static gp_status upload_scalars(gp_context *context, gp_device *device, gp_dtype dtype,
                                const gp_blocks *matrix, gp_sparse *sparse) {
  const gp_shape entries = gp_vector_shape(matrix->starts[matrix->rows]);
  *sparse = (gp_sparse){.rows = matrix->rows, .columns = matrix->columns};
  GP_TRY(gp_array_from_wide(context, device, dtype, entries, matrix->values, &sparse->values));
  GP_TRY(gp_array_create_from(context, device, GP_I32, entries, matrix->indices,
                              &sparse->column_indices));
  return gp_array_create_from(context, device, GP_I64, gp_vector_shape(matrix->rows + 1),
                              matrix->starts, &sparse->row_starts);
}

gp_status gp_blocks_upload(gp_context *context, gp_device *device, gp_dtype dtype,
                           const gp_blocks *matrix, gp_sparse *sparse) {
  if (matrix->height * matrix->width == 1 && gp_dtype_is_float(dtype)) {
    const gp_status status = upload_scalars(context, device, dtype, matrix, sparse);
    if (status != GP_OK) {
      gp_sparse_release(sparse);
    }
    return status;
  }
  gp_csr csr;
  GP_TRY(gp_blocks_expand(matrix, &csr));
  const gp_status status = gp_sparse_create(context, device, dtype, &csr, sparse);
  gp_csr_release(&csr);
  return status;
}
