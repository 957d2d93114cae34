// Dense matrix products.
#ifndef GP_LINALG_MATMUL_H
#define GP_LINALG_MATMUL_H

#include "array/array.h"

// `a` and `b` are matrices or vectors, real or complex. As in NumPy, a vector is a row on the left
// and a column on the right, and the product lacks that axis. Axes before the last two broadcast.
gp_status gp_matmul_shape(const gp_array *a, const gp_array *b, gp_shape *shape);

// c = a b. They may be any views, and may overlap. Unless `is_portable`, this uses the device's
// BLAS library if there is one. Complex numbers need it.
gp_status gp_matmul(gp_context *context, const gp_array *c, const gp_array *a, const gp_array *b,
                    bool is_portable);

#endif
