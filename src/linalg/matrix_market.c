#include "linalg/matrix_market.h"

#include "array/copy.h"
#include "base/alloc.h"
#include "io/decimal.h"
#include "io/output_file.h"

#include <inttypes.h>
#include <stdlib.h>

enum { COORDINATE, ARRAY };
enum { REAL, DOUBLE, INTEGER, COMPLEX, PATTERN };
enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN };

typedef struct banner {
  int format, field, symmetry;
  int64_t rows, columns;
} banner;

static gp_status read_choice(gp_scanner *file, const char *what, const char *const *words,
                             int *choice) {
  for (*choice = 0; words[*choice] != NULL; ++*choice) {
    if (gp_scan_accept(file, words[*choice])) {
      return GP_OK;
    }
  }
  return gp_scan_fail(file, "expected %s, got %s", what, gp_text_quote(gp_scan_peek(file)).text);
}

static gp_status read_banner(gp_scanner *file, banner *kind) {
  GP_TRY(gp_scan_begin_text(file));
  if (!gp_scan_accept(file, "%MatrixMarket")) { // As printf leaves it.
    GP_TRY(gp_scan_expect(file, "%%MatrixMarket"));
  }
  GP_TRY(gp_scan_expect(file, "matrix"));
  GP_TRY(read_choice(file, "coordinate or array",
                     (const char *const[]){"coordinate", "array", NULL}, &kind->format));
  GP_TRY(read_choice(file, "real, integer, complex or pattern",
                     (const char *const[]){"real", "double", "integer", "complex", "pattern", NULL},
                     &kind->field));
  GP_TRY(read_choice(
      file, "general, symmetric, skew-symmetric or hermitian",
      (const char *const[]){"general", "symmetric", "skew-symmetric", "hermitian", NULL},
      &kind->symmetry));
  if (kind->field == (kind->format == ARRAY ? PATTERN : COMPLEX)) {
    return gp_scan_fail(file, kind->format == ARRAY
                                  ? "a pattern needs the coordinate format"
                                  : "the entries are complex, but a sparse matrix is real");
  }
  file->comment = '%';
  GP_TRY(gp_scan_integer(file, "the number of rows", 0, INT32_MAX, &kind->rows));
  GP_TRY(gp_scan_integer(file, "the number of columns", 0, INT32_MAX, &kind->columns));
  return kind->symmetry == GENERAL || kind->rows == kind->columns
             ? GP_OK
             : gp_scan_fail(file, "a matrix with a symmetry must be square");
}

// Unlike a mesh's coordinates, it may be infinite or NaN.
static gp_status read_value(gp_scanner *file, double *value) {
  gp_text word;
  GP_TRY(gp_scan_word(file, "a value", &word));
  return gp_text_to_real(word, value)
             ? GP_OK
             : gp_scan_fail(file, "expected a value, got %s", gp_text_quote(word).text);
}

static gp_status check_end(gp_scanner *file) {
  return gp_scan_peek(file).length == 0
             ? GP_OK
             : gp_scan_fail(file, "there are more entries than the line of sizes says");
}

// The file goes down the columns, from the diagonal if there is a symmetry.
static gp_status read_columns(gp_scanner *file, banner kind, int parts, double *values) {
  for (int64_t column = 0; column < kind.columns && kind.rows > 0; column++) {
    const int64_t top = kind.symmetry == GENERAL ? 0 : column + (kind.symmetry == SKEW);
    for (int64_t row = top; row < kind.rows; row++) {
      for (int part = 0; part < parts; part++) {
        double *value = &values[parts * (row * kind.columns + column) + part];
        GP_TRY(read_value(file, value));
        if (kind.symmetry != GENERAL && row != column) {
          const bool flips = kind.symmetry == SKEW || (kind.symmetry == HERMITIAN && part == 1);
          values[parts * (column * kind.columns + row) + part] = flips ? -*value : *value;
        }
      }
    }
  }
  return check_end(file);
}

static gp_status read_dense(gp_context *context, gp_scanner *file, banner kind, gp_device *device,
                            gp_array *dense) {
  const int64_t size = kind.rows * kind.columns;
  const int parts = kind.field == COMPLEX ? 2 : 1;
  GP_TRY(gp_scan_check_count(file, "values",
                             kind.symmetry == GENERAL ? size : (size - kind.rows) / 2, 2));
  double *values;
  GP_TRY(GP_ALLOC(values, parts * size));
  gp_status status = read_columns(file, kind, parts, values);
  if (status == GP_OK) {
    status = gp_array_create_from(context, device, parts == 2 ? GP_C128 : GP_F64,
                                  (gp_shape){2, {kind.rows, kind.columns}}, values, dense);
  }
  free(values);
  return status;
}

typedef struct entries {
  int64_t count;
  int64_t *rows, *columns;
  double *values;
} entries;

static void add_entry(entries *list, int64_t row, int64_t column, double value) {
  list->rows[list->count] = row;
  list->columns[list->count] = column;
  list->values[list->count++] = value;
}

static gp_status read_entries(gp_scanner *file, banner kind, entries *list) {
  int64_t count;
  GP_TRY(gp_scan_count(file, "entries", 4, &count));
  const int64_t room = kind.symmetry == GENERAL ? count : 2 * count;
  GP_TRY(GP_ALLOC(list->rows, room));
  GP_TRY(GP_ALLOC(list->columns, room));
  GP_TRY(GP_ALLOC(list->values, room));
  bool has_half[2] = {false, false};
  for (int64_t i = 0; i < count; i++) {
    int64_t row, column;
    double value = 1;
    GP_TRY(gp_scan_integer(file, "a row", 1, kind.rows, &row));
    GP_TRY(gp_scan_integer(file, "a column", 1, kind.columns, &column));
    if (gp_scan_at_line_end(file) != (kind.field == PATTERN)) {
      return gp_scan_fail(file, kind.field == PATTERN ? "a pattern's entry has a value"
                                                      : "the entry has no value");
    }
    GP_TRY(kind.field == PATTERN ? GP_OK : read_value(file, &value));
    if (!gp_scan_at_line_end(file)) {
      return gp_scan_fail(file, "the entry has more than one value");
    }
    add_entry(list, row, column, value);
    if (kind.symmetry != GENERAL && row != column) {
      // NOLINTNEXTLINE(readability-suspicious-call-argument): this is its mirror image.
      add_entry(list, column, row, kind.symmetry == SKEW ? -value : value);
      has_half[row < column] = true;
      if (has_half[0] && has_half[1]) {
        return gp_scan_fail(file, "there are entries on both sides of the diagonal, so the first "
                                  "line should say general");
      }
    }
  }
  return check_end(file);
}

gp_status gp_matrix_market_read(gp_context *context, gp_scanner file, gp_device *device,
                                gp_dtype dtype, gp_sparse *sparse, gp_array *dense) {
  banner kind;
  GP_TRY(read_banner(&file, &kind));
  if (kind.format == ARRAY) {
    return read_dense(context, &file, kind, device, dense);
  }
  entries list = {0};
  gp_csr csr = {0};
  gp_status status = read_entries(&file, kind, &list);
  if (status == GP_OK) {
    const gp_triplets triplets = {list.count, 1, list.rows, list.columns, list.values};
    status = gp_csr_from_triplets(kind.rows, kind.columns, &triplets, &csr);
  }
  free(list.rows);
  free(list.columns);
  free(list.values);
  status = status == GP_OK ? gp_sparse_create(context, device, dtype, &csr, sparse) : status;
  gp_csr_release(&csr);
  return status;
}

static gp_status write_entries(FILE *file, void *data) {
  const gp_csr *csr = data;
  fputs("%%MatrixMarket matrix coordinate real general\n", file);
  fprintf(file, "%" PRId64 " %" PRId64 " %" PRId64 "\n", csr->rows, csr->columns,
          csr->row_starts[csr->rows]);
  for (int64_t row = 0; row < csr->rows; row++) {
    for (int64_t i = csr->row_starts[row]; i < csr->row_starts[row + 1]; i++) {
      char line[3 * (GP_DECIMAL_BYTES + 1)], *to = gp_write_integer(line, row + 1);
      *to++ = ' ';
      to = gp_write_integer(to, csr->column_indices[i] + 1);
      *to++ = ' ';
      to = gp_write_decimal(to, csr->values[i], false, GP_DOUBLE_DIGITS);
      *to++ = '\n';
      fwrite(line, 1, (size_t)(to - line), file);
    }
  }
  return GP_OK;
}

gp_status gp_csr_save(const gp_csr *csr, const char *path) {
  return gp_write_file(path, write_entries, (void *)csr);
}
