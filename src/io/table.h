// Matrices as delimited text, such as CSV.
#ifndef GP_IO_TABLE_H
#define GP_IO_TABLE_H

#include "array/array.h"
#include "io/table_layout.h"

#include <stdio.h>

// Which of a table's columns to read, and as what.
typedef struct gp_table_selection {
  const int64_t *places; // Of each column in the result, or -1. NULL takes all of them.
  int64_t count;         // Of the result's columns.
  gp_dtype dtype;        // The values must fit. The result is i64 for an integer one, else f64.
} gp_table_selection;

gp_status gp_table_read(gp_context *context, const gp_scanner *file, const gp_table_layout *layout,
                        gp_table_selection selection, gp_device *device, gp_array *matrix);

typedef struct gp_table_style {
  const char *heading; // Written first, as it is.
  gp_table_dialect dialect;
  int digits; // The most that are significant.
} gp_table_style;

// Writes real vectors and matrices side by side. They have the same number of rows.
gp_status gp_table_save(gp_context *context, const gp_array *blocks, int64_t count,
                        const gp_table_style *style, const char *path);

#endif
