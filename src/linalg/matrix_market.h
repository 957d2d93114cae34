// Matrix Market files.
#ifndef GP_LINALG_MATRIX_MARKET_H
#define GP_LINALG_MATRIX_MARKET_H

#include "io/scanner.h"
#include "linalg/sparse.h"

// The coordinate format fills `sparse`, with that dtype, and the array format fills `dense`, with
// f64 or c128. Both start as all zeros. The half that a symmetric file leaves out is filled in.
gp_status gp_matrix_market_read(gp_context *context, gp_scanner file, gp_device *device,
                                gp_dtype dtype, gp_sparse *sparse, gp_array *dense);

// In the coordinate format.
gp_status gp_csr_save(const gp_csr *csr, const char *path);

#endif
