// Compressed-row matrices on the host: assembly and transposition.
#include "base/alloc.h"
#include "linalg/sparse.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct entry {
  int64_t column;
  int64_t position; // Among the triplets.
} entry;

void gp_csr_release(gp_csr *csr) {
  free(csr->row_starts);
  free(csr->column_indices);
  free(csr->values);
  *csr = (gp_csr){0};
}

static gp_status check_indices(const char *name, const int64_t *indices, int64_t extent,
                               const gp_triplets *triplets) {
  const int64_t base = triplets->base;
  for (int64_t i = 0; i < triplets->count; i++) {
    if (indices[i] < base || indices[i] - base >= extent) {
      return gp_fail(GP_ERROR_ARGUMENT,
                     "entry %" PRId64 " is in %s %" PRId64 ", but the matrix has %" PRId64 " %ss",
                     i + base, name, indices[i], extent, name);
    }
  }
  return GP_OK;
}

static int compare_entries(const void *left, const void *right) {
  const entry *a = left;
  const entry *b = right;
  if (a->column != b->column) {
    return a->column < b->column ? -1 : 1;
  }
  return a->position < b->position ? -1 : a->position > b->position;
}

static void sort_row(entry *entries, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    if (entries[i].column < entries[i - 1].column) {
      qsort(entries, (size_t)count, sizeof *entries, compare_entries);
      return;
    }
  }
}

// A counting sort. It leaves the end of each row in `row_ends`.
static void group_by_row(const gp_triplets *triplets, int64_t rows, int64_t *row_ends,
                         entry *entries) {
  const int64_t base = triplets->base;
  for (int64_t i = 0; i < triplets->count; i++) {
    row_ends[triplets->rows[i] - base]++;
  }
  for (int64_t row = 0, start = 0; row < rows; row++) {
    const int64_t count = row_ends[row];
    row_ends[row] = start;
    start += count;
  }
  for (int64_t i = 0; i < triplets->count; i++) {
    entries[row_ends[triplets->rows[i] - base]++] = (entry){triplets->columns[i] - base, i};
  }
}

static void compress(const gp_triplets *triplets, entry *entries, gp_csr *csr) {
  int64_t *row_ends = csr->row_starts + 1;
  group_by_row(triplets, csr->rows, row_ends, entries);
  int64_t kept = 0;
  for (int64_t row = 0, begin = 0; row < csr->rows; row++) {
    const int64_t end = row_ends[row];
    sort_row(entries + begin, end - begin);
    for (int64_t i = begin; i < end; i++) {
      const double value = triplets->values[entries[i].position];
      if (i > begin && entries[i].column == entries[i - 1].column) {
        csr->values[kept - 1] += value;
      } else {
        csr->column_indices[kept] = entries[i].column;
        csr->values[kept++] = value;
      }
    }
    row_ends[row] = kept;
    begin = end;
  }
}

gp_status gp_csr_from_triplets(int64_t rows, int64_t columns, const gp_triplets *triplets,
                               gp_csr *csr) {
  *csr = (gp_csr){.rows = rows, .columns = columns};
  GP_TRY(check_indices("row", triplets->rows, rows, triplets));
  GP_TRY(check_indices("column", triplets->columns, columns, triplets));
  entry *entries = NULL;
  if (GP_ALLOC(csr->row_starts, (size_t)rows + 1) != GP_OK ||
      GP_ALLOC(csr->column_indices, triplets->count) != GP_OK ||
      GP_ALLOC(csr->values, triplets->count) != GP_OK ||
      GP_ALLOC(entries, triplets->count) != GP_OK) {
    gp_csr_release(csr);
    return GP_ERROR_MEMORY;
  }
  compress(triplets, entries, csr);
  free(entries);
  return GP_OK;
}

gp_status gp_csr_row_indices(const gp_csr *csr, int64_t **rows) {
  GP_TRY(GP_ALLOC(*rows, csr->row_starts[csr->rows]));
  for (int64_t row = 0; row < csr->rows; row++) {
    for (int64_t i = csr->row_starts[row]; i < csr->row_starts[row + 1]; i++) {
      (*rows)[i] = row;
    }
  }
  return GP_OK;
}

gp_status gp_csr_transpose(const gp_csr *csr, gp_csr *transposed) {
  const int64_t count = csr->row_starts[csr->rows];
  int64_t *rows;
  GP_TRY(gp_csr_row_indices(csr, &rows));
  const gp_triplets swapped = {count, 0, csr->column_indices, rows, csr->values};
  const gp_status status = gp_csr_from_triplets(csr->columns, csr->rows, &swapped, transposed);
  free(rows);
  return status;
}
