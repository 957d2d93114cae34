#include "array/copy.h"
#include "base/list.h"
#include "io/decimal.h"
#include "io/table.h"
#include "platform/interrupt.h"
#include "platform/parallel.h"

#include <math.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 18 };

typedef union number {
  double real;
  int64_t integer;
} number;

// Whole lines, which one thread reads.
typedef struct piece {
  const char *start, *end;
  GP_LIST(number) values;
  bool is_read;
} piece;

typedef struct reader {
  const gp_scanner *file;
  gp_table_layout layout;
  gp_table_selection selection;
  bool is_integer;
  GP_LIST(piece) pieces;
  _Atomic bool has_failed;
} reader;

static bool to_integer(const reader *from, gp_text text, number *value) {
  const double real = value->real;
  if (!gp_text_to_integer(text, &value->integer)) {
    if (real != floor(real) || (fabs(real) > 0x1p53 && !gp_text_is(text, "-9223372036854775808"))) {
      return false;
    }
    value->integer = (int64_t)real;
  }
  const gp_dtype dtype = from->selection.dtype;
  return dtype == GP_I64 || value->integer == (dtype == GP_I32  ? (int32_t)value->integer
                                               : dtype == GP_U8 ? (uint8_t)value->integer
                                                                : value->integer != 0);
}

static gp_status read_cell(const reader *from, const gp_scanner *file, gp_text text, int64_t column,
                           number *value) {
  const char point = from->layout.dialect.point;
  if (!gp_cell_to_real(text, point, &value->real)) {
    return gp_scan_fail(file, "column %lld holds %s, %s", (long long)column + 1,
                        gp_text_quote(text).text, gp_explain_cell(text, point));
  }
  if (from->is_integer && !to_integer(from, text, value)) {
    return gp_scan_fail(file, "column %lld holds %s, which the dtype %s can't",
                        (long long)column + 1, gp_text_quote(text).text,
                        gp_dtype_name(from->selection.dtype));
  }
  return GP_OK;
}

static const char *describe_delimiter(char delimiter) {
  return delimiter == ','    ? "commas"
         : delimiter == ';'  ? "semicolons"
         : delimiter == '\t' ? "tabs"
         : delimiter == ' '  ? "spaces"
                             : "the delimiter";
}

// Counts the cells of a line first, since a wrong count explains more than a wrong cell does.
static gp_status check_row(const reader *from, gp_scanner *file, bool *is_blank) {
  const gp_table_layout *layout = &from->layout;
  const int64_t wanted = layout->margin + layout->columns;
  int64_t cells = 0;
  bool has_surplus = false;
  *is_blank = true;
  for (gp_cell cell = {0}; !cell.is_last; cells++) {
    cell = gp_scan_cell(file, layout->dialect.delimiter);
    *is_blank &= cell.text.length == 0 && !(cell.is_quoted && wanted == 1);
    has_surplus |= cell.text.length > 0 && (cells < layout->margin || cells >= wanted);
  }
  if (!*is_blank && (cells < wanted || has_surplus)) {
    return gp_scan_fail(file,
                        "this row has %lld cell%s between %s, but the table has %lld column%s; "
                        "mend it, or see the options delimiter, decimal and skip",
                        (long long)cells, cells == 1 ? "" : "s",
                        describe_delimiter(layout->dialect.delimiter), (long long)layout->columns,
                        layout->columns == 1 ? "" : "s");
  }
  return GP_OK;
}

// Reads any line, and tells whether it was a row.
static gp_status read_line(const reader *from, gp_scanner *file, number *row, bool *is_row) {
  *is_row = false;
  if (gp_is_comment_line(file)) {
    gp_scan_line(file);
    return GP_OK;
  }
  gp_scanner cells = *file;
  bool is_blank;
  GP_TRY(check_row(from, file, &is_blank));
  const int64_t *places = from->selection.places;
  for (int64_t column = -from->layout.margin; !is_blank && column < from->layout.columns;
       column++) {
    const gp_cell cell = gp_scan_cell(&cells, from->layout.dialect.delimiter);
    const int64_t place = column < 0 || places == NULL ? column : places[column];
    if (place >= 0) {
      GP_TRY(read_cell(from, &cells, cell.text, column, &row[place]));
    }
  }
  *is_row = !is_blank;
  return GP_OK;
}

static inline const char *skip_spaces(const char *at, bool has_tabs) {
  while (*at == ' ' || (has_tabs && *at == '\t')) {
    at++;
  }
  return at;
}

// The quick way, for a row of nothing but plain numbers. Gives the next line, or NULL.
static const char *read_plain_row(const reader *from, const char *at, number *row) {
  const char delimiter = from->layout.dialect.delimiter, point = from->layout.dialect.point;
  const char *end = from->file->end;
  const int64_t *places = from->selection.places, last = from->layout.columns - 1;
  const bool is_spaced = delimiter == ' ';
  for (int64_t column = 0;; column++) {
    double value;
    at = gp_read_decimal(skip_spaces(at, is_spaced), end, point, &value);
    if (at == NULL) {
      return NULL;
    }
    const int64_t place = places == NULL ? column : places[column];
    if (place >= 0) {
      row[place].real = value;
    }
    if (column == last) {
      at = skip_spaces(at + (*at == delimiter), is_spaced);
      at += *at == '\r' && at[1] == '\n';
      return *at == '\n' || *at == '\r' ? at + 1 : NULL;
    }
    if (*at != delimiter && !(is_spaced && *at == '\t')) {
      return NULL;
    }
    at++;
  }
}

static gp_status read_piece(const reader *from, piece *part) {
  const int64_t width = from->selection.count;
  const gp_table_dialect dialect = from->layout.dialect;
  const bool may_be_plain =
      !from->is_integer && from->layout.margin == 0 && dialect.delimiter != dialect.point;
  gp_scanner file = *from->file;
  part->values.count = 0;
  for (file.at = part->start; file.at < part->end;) {
    GP_TRY(GP_RESERVE(part->values.items, part->values.count, width));
    number *row = part->values.items + part->values.count;
    const char *next = may_be_plain ? read_plain_row(from, file.at, row) : NULL;
    bool is_row = true;
    if (next != NULL) {
      file.at = next;
    } else {
      GP_TRY(read_line(from, &file, row, &is_row));
    }
    part->values.count += is_row ? width : 0;
  }
  part->is_read = true;
  return GP_OK;
}

static void read_pieces(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  reader *from = data;
  for (int64_t i = begin; i < end && !from->has_failed && !gp_is_interrupted(); i++) {
    piece own = from->pieces.items[i]; // Neighbours share a cache line.
    if (read_piece(from, &own) != GP_OK) {
      from->has_failed = true;
    }
    from->pieces.items[i] = own;
  }
}

// A line may end inside quotes, so from the first quote on there is one piece.
static gp_status cut_into_pieces(reader *from) {
  gp_scanner file = *from->file;
  for (file.at = from->layout.rows; file.at < file.end;) {
    const char *start = file.at;
    file.at = gp_scan_bytes_left(&file) > PIECE_BYTES ? start + PIECE_BYTES : file.end;
    gp_scan_line(&file);
    file.at = gp_text_has((gp_text){start, (size_t)(file.at - start)}, '"') ? file.end : file.at;
    GP_TRY(GP_LIST_ADD(from->pieces, (piece){.start = start, .end = file.at}));
  }
  return GP_OK;
}

static gp_status read_matrix(gp_context *context, reader *from, gp_device *device,
                             gp_array *matrix) {
  GP_TRY(cut_into_pieces(from));
  const int64_t count = from->pieces.count, width = from->selection.count;
  gp_parallel_tasks(gp_host_threads_for(count, 1), count, read_pieces, from);
  GP_TRY(gp_check_interrupt());
  int64_t size = 0;
  for (int64_t i = 0; i < count; i++) { // The first failure comes again here, with its message.
    piece *part = &from->pieces.items[i];
    GP_TRY(part->is_read ? GP_OK : read_piece(from, part));
    size += part->values.count;
  }
  GP_TRY(gp_array_create(context, device, from->is_integer ? GP_I64 : GP_F64,
                         (gp_shape){2, {size / width, width}}, matrix));
  for (int64_t i = 0, first = 0; i < count; first += from->pieces.items[i++].values.count) {
    const piece *part = &from->pieces.items[i];
    GP_TRY(gp_array_write(context, matrix, first, part->values.count, part->values.items));
  }
  return GP_OK;
}

gp_status gp_table_read(gp_context *context, const gp_scanner *file, const gp_table_layout *layout,
                        gp_table_selection selection, gp_device *device, gp_array *matrix) {
  reader from = {.file = file,
                 .layout = *layout,
                 .selection = selection,
                 .is_integer = !gp_dtype_is_float(gp_dtype_of_part(selection.dtype))};
  *matrix = (gp_array){0};
  const gp_status status = read_matrix(context, &from, device, matrix);
  for (int64_t i = 0; i < from.pieces.count; i++) {
    free(from.pieces.items[i].values.items);
  }
  free(from.pieces.items);
  return gp_array_keep_if_ok(matrix, status);
}
