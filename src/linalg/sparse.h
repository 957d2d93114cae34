// Sparse matrices in compressed-row form, on any device. Indices count from 0.
#ifndef GP_LINALG_SPARSE_H
#define GP_LINALG_SPARSE_H

#include "array/array.h"

// A matrix on the host. Row r holds entries row_starts[r] to row_starts[r + 1] - 1, in ascending
// order of their columns, and no column twice.
typedef struct gp_csr {
  int64_t rows, columns;
  int64_t *row_starts;
  int64_t *column_indices;
  double *values;
} gp_csr;

// Entries in any order, whose indices count from `base`.
typedef struct gp_triplets {
  int64_t count, base;
  const int64_t *rows, *columns;
  const double *values;
} gp_triplets;

// Adds duplicates in the order given, and refuses indices outside the matrix.
gp_status gp_csr_from_triplets(int64_t rows, int64_t columns, const gp_triplets *triplets,
                               gp_csr *csr);
// The row of each entry, in a block for free().
gp_status gp_csr_row_indices(const gp_csr *csr, int64_t **rows);
// Safe on all zeros.
void gp_csr_release(gp_csr *csr);

// A value type that never changes, and holds one reference to each array. All zeros is a freed one.
typedef struct gp_sparse {
  gp_array values;         // f32 or f64.
  gp_array column_indices; // i32 where they fit, else i64.
  gp_array row_starts;     // i64.
  int64_t rows, columns;
} gp_sparse;

// Copies a valid `csr` to the device.
gp_status gp_sparse_create(gp_context *context, gp_device *device, gp_dtype dtype,
                           const gp_csr *csr, gp_sparse *matrix);
void gp_sparse_release(gp_sparse *matrix);
// A new matrix on the same device. The host does the work.
gp_status gp_sparse_transpose(gp_context *context, const gp_sparse *matrix, gp_sparse *transposed);
// Copies the matrix to the host.
gp_status gp_sparse_read(gp_context *context, const gp_sparse *matrix, gp_csr *csr);

// The shape of the product with `x`, a vector or a dense matrix. Fails if they don't go together.
gp_status gp_sparse_product_shape(const gp_sparse *matrix, const gp_array *x, gp_shape *shape);
// y = matrix * x. They may be any views, and may overlap. Sums are in f64.
gp_status gp_sparse_apply(gp_context *context, const gp_sparse *matrix, const gp_array *y,
                          const gp_array *x);
// y += factor * matrix * x, likewise.
gp_status gp_sparse_apply_add(gp_context *context, const gp_sparse *matrix, const gp_array *y,
                              double factor, const gp_array *x);

// New arrays.
gp_status gp_sparse_diagonal(gp_context *context, const gp_sparse *matrix, gp_array *diagonal);
gp_status gp_sparse_to_dense(gp_context *context, const gp_sparse *matrix, gp_array *dense);

static inline gp_dtype gp_sparse_index_dtype(int64_t columns) {
  return columns <= INT32_MAX ? GP_I32 : GP_I64;
}

static inline gp_device *gp_sparse_device(const gp_sparse *matrix) {
  return gp_array_device(&matrix->values);
}

#endif
