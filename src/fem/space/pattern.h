// The places where a space's matrices can have entries: pairs of DoFs that a cell shares.
#ifndef GP_FEM_SPACE_PATTERN_H
#define GP_FEM_SPACE_PATTERN_H

#include "fem/space/space.h"
#include "linalg/sparse.h"

// A matrix of zeros. `csr` starts as all zeros; release it after a failure too.
gp_status gp_pattern_create(const gp_space *space, gp_csr *csr);

// An entry that the pattern has.
static inline double *gp_pattern_entry(const gp_csr *csr, int64_t row, int64_t column) {
  int64_t at = csr->row_starts[row];
  for (int64_t count = csr->row_starts[row + 1] - at; count > 1; count -= count / 2) {
    at += csr->column_indices[at + count / 2] <= column ? count / 2 : 0;
  }
  return csr->values + at;
}

#endif
