// The cells of delimited text, such as CSV, and what they hold.
#ifndef GP_IO_TABLE_CELLS_H
#define GP_IO_TABLE_CELLS_H

#include "io/scanner.h"

typedef struct gp_table_dialect {
  char delimiter; // A space stands for any run of spaces and tabs.
  char point;     // '.' or ','.
} gp_table_dialect;

typedef struct gp_cell {
  gp_text text; // Trimmed and without its quotes. Quotes inside it are still doubled.
  bool is_quoted;
  bool is_last; // In its row.
} gp_cell;

// Reads the cell at the scanner, and the delimiter or line end after it.
gp_cell gp_scan_cell(gp_scanner *scanner, char delimiter);

// Whether the line at the scanner begins with # or %, and not with a spreadsheet's error.
bool gp_is_comment_line(const gp_scanner *scanner);

// An empty cell and a word such as NA are NaN, and true and false are 1 and 0.
bool gp_cell_to_real(gp_text cell, char point, double *value);

// Why a cell isn't a number, and what to do.
const char *gp_explain_cell(gp_text cell, char point);

// Whether a text has a digit, and is no word such as x1 or 2theta.
bool gp_text_is_like_number(gp_text text);

static inline bool gp_text_has(gp_text text, char c) {
  return __builtin_memchr(text.start, c, text.length) != NULL;
}

#endif
