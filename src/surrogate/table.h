// Numbers that belong to the members of an index set.
#ifndef GP_SURROGATE_TABLE_H
#define GP_SURROGATE_TABLE_H

#include "surrogate/index_set.h"

// A row of `width` numbers for each member. It owns nothing.
typedef struct gp_table {
  const gp_index_set *set;
  int64_t width;
  double *data;
} gp_table;

static inline double *gp_table_row(const gp_table *table, int64_t position) {
  return table->data + position * table->width;
}

static inline size_t gp_table_bytes(const gp_table *table) {
  return (size_t)(table->set->count * table->width) * sizeof(double);
}

static inline void gp_row_add(double *to, double factor, const double *from, int64_t width) {
  for (int64_t i = 0; i < width; i++) {
    to[i] += factor * from[i];
  }
}

// Adds a multiple of one row to another.
static inline void gp_table_add(const gp_table *table, int64_t to, double factor, int64_t from) {
  gp_row_add(gp_table_row(table, to), factor, gp_table_row(table, from), table->width);
}

#endif
