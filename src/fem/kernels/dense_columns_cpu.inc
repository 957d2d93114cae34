// A small dense matrix times all the components of a batch, so that each entry is loaded once. The
// next batch's factors arrive meanwhile: a processor has room for few requests at a time.
// Needs on_cpu.inc. Defines stream, request_lines and multiply_columns.
#include "base/integer.h"

enum { COLUMN_SUMS = GP_VECTOR_BYTES == 64 ? 24 : 12, MOST_ROWS = 12 };

typedef struct stream {
  const char *next, *end;
} stream;

SPECIALIZED void request_lines(stream *ahead, int count) {
  for (int i = 0; i < count && ahead->next < ahead->end; i++, ahead->next += GP_CACHE_LINE) {
    __builtin_prefetch(ahead->next, 0, 2);
  }
}

#define EACH_SUM(row, column)                                                                      \
  UNROLLED for (int row = 0; (row) < rows; (row)++)                                                \
      UNROLLED for (int column = 0; (column) < columns; (column)++)

// `in` has `inputs` values for each column, and `out` has `outputs`.
SPECIALIZED void multiply_tile(int rows, int columns, const real *matrix, int inputs, int outputs,
                               const value *in, value *out, stream *ahead) {
  value sums[MOST_ROWS][GP_MAX_COMPONENTS];
  EACH_SUM(row, column) {
    sums[row][column] = splat(0);
  }
  const char *line = ahead->next;
  const int step = line < ahead->end ? GP_CACHE_LINE : 0;
  for (int i = 0; i < inputs; i++, matrix += outputs, line += step) {
    __builtin_prefetch(line, 0, 2);
    EACH_SUM(row, column) {
      sums[row][column] += matrix[row] * in[column * inputs + i];
    }
  }
  ahead->next = line;
  EACH_SUM(row, column) {
    out[column * outputs + row] = sums[row][column];
  }
}

SPECIALIZED void multiply_tiles(int columns, const real *matrix, int inputs, int outputs,
                                const value *in, value *out, stream *ahead) {
  const int most = COLUMN_SUMS / columns < MOST_ROWS ? COLUMN_SUMS / columns : MOST_ROWS;
  const int tiles = (outputs + most - 1) / most;
  for (int tile = 0, first = 0; tile < tiles; tile++) {
    const int wanted = outputs / tiles + (tile < outputs % tiles);
    UNROLLED
    for (int rows = 1; rows <= MOST_ROWS; rows++) {
      if (rows == wanted && rows <= most) {
        multiply_tile(rows, columns, matrix + first, inputs, outputs, in, out + first, ahead);
      }
    }
    first += wanted;
  }
}

static void multiply_columns(int columns, const real *matrix, int inputs, int outputs,
                             const value *in, value *out, stream *ahead) {
  if (columns == 3) {
    multiply_tiles(3, matrix, inputs, outputs, in, out, ahead);
  } else if (columns == 2) {
    multiply_tiles(2, matrix, inputs, outputs, in, out, ahead);
  } else {
    multiply_tiles(1, matrix, inputs, outputs, in, out, ahead);
  }
}
