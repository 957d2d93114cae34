// LU factors of one matrix on gpuport's own threads, each of which calls LAPACK and BLAS alone.
// The library's threads would compete for the cores with ours, which spin for a while after a loop.
#ifndef GP_LINALG_LU_IN_PANELS_H
#define GP_LINALG_LU_IN_PANELS_H

#include "linalg/lapack_calls.h"
#include "linalg/routines.h"

// Does a call of GP_GETRF, and gives what getrf would, up to rounding.
void gp_factor_lu_in_panels(const gp_routine_call *call, int threads);

#endif
