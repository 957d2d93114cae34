// Finds out how a file of delimited text is written, and where its names and numbers are.
#ifndef GP_IO_TABLE_LAYOUT_H
#define GP_IO_TABLE_LAYOUT_H

#include "io/table_cells.h"

typedef enum gp_table_header { GP_HEADER_UNKNOWN, GP_HEADER_FIRST, GP_HEADER_NONE } gp_table_header;

// What the caller knows. Zeros leave it to be found.
typedef struct gp_table_hints {
  gp_table_dialect dialect;
  gp_table_header header;
  int64_t skipped_lines;
} gp_table_hints;

typedef struct gp_table_layout {
  gp_table_dialect dialect;
  const char *names; // The start of their row, or NULL.
  const char *rows;  // The start of the first row of numbers.
  int64_t margin;    // The empty cells that each row begins with.
  int64_t columns;   // After those.
} gp_table_layout;

// Judges by the first rows. Where those could be read in two ways, it fails and names the hint.
gp_status gp_find_table_layout(const gp_scanner *file, gp_table_hints hints,
                               gp_table_layout *layout);

#endif
