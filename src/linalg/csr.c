// Compressed-row matrices on the host: their assembly.
#include "base/alloc.h"
#include "base/integer.h"
#include "linalg/sparse.h"
#include "platform/parallel.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_INSERTED = 48, LOOKAHEAD = 16, GRAIN = 1 << 15, MOST_PLACERS = 4 };

typedef struct entry {
  int64_t column;
  int64_t position; // In its row, which keeps the order of a sum.
  double value;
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

static void insert_entries(int64_t *columns, double *values, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    const int64_t column = columns[i];
    const double value = values[i];
    int64_t place = i;
    for (; place > 0 && columns[place - 1] > column; place--) {
      columns[place] = columns[place - 1];
      values[place] = values[place - 1];
    }
    columns[place] = column;
    values[place] = value;
  }
}

static gp_status sort_long_row(int64_t *columns, double *values, int64_t count) {
  int64_t sorted = 1;
  while (sorted < count && columns[sorted - 1] <= columns[sorted]) {
    sorted++;
  }
  if (sorted == count) {
    return GP_OK;
  }
  entry *entries;
  GP_TRY(GP_ALLOC(entries, count));
  for (int64_t i = 0; i < count; i++) {
    entries[i] = (entry){columns[i], i, values[i]};
  }
  qsort(entries, (size_t)count, sizeof *entries, compare_entries);
  for (int64_t i = 0; i < count; i++) {
    columns[i] = entries[i].column;
    values[i] = entries[i].value;
  }
  free(entries);
  return GP_OK;
}

static void sort_short_rows(void *data, int64_t first, int64_t end, int thread) {
  (void)thread;
  const gp_csr *csr = data;
  for (int64_t row = first; row < end; row++) {
    const int64_t begin = csr->row_starts[row], count = csr->row_starts[row + 1] - begin;
    if (count <= LONGEST_INSERTED) {
      insert_entries(csr->column_indices + begin, csr->values + begin, count);
    }
  }
}

typedef struct grouping {
  const gp_triplets *triplets;
  gp_csr *csr;
} grouping;

// Every thread reads all the entries, and places those of its own rows: that is the slow part.
static void place_entries(void *data, int64_t first, int64_t end, int thread) {
  (void)thread;
  enum { BATCH = 1024 };
  const gp_triplets triplets = *((const grouping *)data)->triplets;
  const gp_csr csr = *((const grouping *)data)->csr;
  int64_t *row_ends = csr.row_starts + 1, own[BATCH], places[BATCH];
  for (int64_t start = 0; start < triplets.count; start += BATCH) {
    int count = 0;
    for (int64_t i = start; i < gp_min(start + BATCH, triplets.count); i++) {
      own[count] = i;
      count += (uint64_t)(triplets.rows[i] - triplets.base - first) < (uint64_t)(end - first);
    }
    for (int k = 0; k < count; k++) {
      places[k] = row_ends[triplets.rows[own[k]] - triplets.base]++;
    }
    for (int k = 0; k < count; k++) {
      const int64_t later = places[gp_min(k + LOOKAHEAD, count - 1)];
      __builtin_prefetch(&csr.column_indices[later]);
      __builtin_prefetch(&csr.values[later]);
      csr.column_indices[places[k]] = triplets.columns[own[k]] - triplets.base;
      csr.values[places[k]] = triplets.values[own[k]];
    }
  }
}

// A counting sort, which keeps the order within a row.
static void group_by_row(const gp_triplets *triplets, gp_csr *csr) {
  int64_t *row_ends = csr->row_starts + 1;
  for (int64_t i = 0; i < triplets->count; i++) {
    row_ends[triplets->rows[i] - triplets->base]++;
  }
  for (int64_t row = 0, start = 0; row < csr->rows; row++) {
    const int64_t length = row_ends[row];
    row_ends[row] = start;
    start += length;
  }
  const int threads = (int)gp_min(gp_host_threads_for(triplets->count, GRAIN), MOST_PLACERS);
  gp_parallel_for(threads, csr->rows, place_entries, &(grouping){triplets, csr});
}

static gp_status compress(const gp_triplets *triplets, gp_csr *csr) {
  GP_TRY(GP_ALLOC(csr->row_starts, (size_t)csr->rows + 1));
  GP_TRY(GP_ALLOC(csr->column_indices, triplets->count));
  GP_TRY(GP_ALLOC(csr->values, triplets->count));
  group_by_row(triplets, csr);
  gp_parallel_for(gp_host_threads_for(triplets->count, GRAIN), csr->rows, sort_short_rows, csr);
  int64_t kept = 0, *columns = csr->column_indices;
  for (int64_t row = 0, begin = 0; row < csr->rows; row++) {
    const int64_t end = csr->row_starts[row + 1];
    if (end - begin > LONGEST_INSERTED) {
      GP_TRY(sort_long_row(columns + begin, csr->values + begin, end - begin));
    }
    for (int64_t i = begin; i < end; i++) {
      if (i > begin && columns[i] == columns[kept - 1]) {
        csr->values[kept - 1] += csr->values[i];
      } else {
        columns[kept] = columns[i];
        csr->values[kept++] = csr->values[i];
      }
    }
    csr->row_starts[row + 1] = kept;
    begin = end;
  }
  return GP_OK;
}

gp_status gp_csr_from_triplets(int64_t rows, int64_t columns, const gp_triplets *triplets,
                               gp_csr *csr) {
  *csr = (gp_csr){.rows = rows, .columns = columns};
  GP_TRY(check_indices("row", triplets->rows, rows, triplets));
  GP_TRY(check_indices("column", triplets->columns, columns, triplets));
  const gp_status status = compress(triplets, csr);
  if (status != GP_OK) {
    gp_csr_release(csr);
  }
  return status;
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
