// The row kernels for one type. Needs REAL, VECTOR, LANES and TYPED(name). Defines TYPED(kernels).
#include "stencil/cpu/moves_cpu.inc"
#include "stencil/cpu/sums_cpu.inc"

#include "stencil/cpu/star_cpu.inc"

static const gp_stencil_row_kernels TYPED(kernels) = {
    .cell_bytes = sizeof(REAL),
    .lanes = LANES,
    .compute_sums = TYPED(compute_sums),
    .compute_star = TYPED(compute_star),
    .copy = TYPED(copy),
    .copy_columns = TYPED(copy_columns),
    .stream = TYPED(stream),
    .fence = gp_streaming_fence,
    .derive = TYPED(derive),
    .pad = TYPED(pad),
};
