// What the launches of the finite element kernels share.
#ifndef GP_FEM_ELEMENT_CELL_LAUNCH_H
#define GP_FEM_ELEMENT_CELL_LAUNCH_H

#include "fem/element/rule.h"
#include "solver/cycle.h"

enum { GP_PORTABLE_SHARED_BYTES = 48 << 10 };

// The threads of a block of a general kernel.
int gp_work_threads(int array_size);

// How a GPU kernel's grid follows from its number of cells.
typedef struct gp_cell_launch {
  int threads[3]; // Along the axes of a block.
  int cells_in_block;
  size_t shared_bytes;
  int64_t max_blocks; // For a kernel that loops over cells. Otherwise 0.
} gp_cell_launch;

// For a kernel whose blocks loop over the cells, each with so many bytes of global memory to work
// in.
gp_cell_launch gp_looping_grid(const gp_cell_block *block, int array_size, size_t work_bytes);
// For the kernels of tile_gpu.inc, whose tiles have so many arrays.
gp_cell_launch gp_tile_grid(const gp_apply_args *args, gp_dtype dtype, int arrays);
// For those of dense_gpu.inc, on cells of at most so many nodes.
gp_cell_launch gp_dense_grid(int nodes, int components, gp_dtype dtype);
// For those of bernstein_gpu.inc.
gp_cell_launch gp_bernstein_grid(const gp_apply_args *args, gp_dtype dtype);

static inline const gp_dense_kernels *gp_dense_gpu_kernels(gp_dtype dtype) {
  return dtype == GP_F32 ? &gp_dense_f32_gpu : &gp_dense_f64_gpu;
}

// The vector that the launches for a set's blocks add their cells' results to.
typedef struct gp_cell_output {
  gp_vector_access access;
  const gp_array *y;
  const gp_array *x;                    // May be NULL unless the access copies fixed DoFs.
  const gp_relaxation_work *relaxation; // NULL, or a step to take with the sums in place of y.
  gp_buffer *results;                   // While it is open, if the sums are apart.
} gp_cell_output;

// Whether a last launch adds up the cells' results, and so can take a relaxation.
static inline bool gp_sums_apart(const gp_cell_block *block, gp_vector_access access) {
  return !gp_device_is_host(block->device) && block->numbering == GP_SHARED_DOFS && !access.atomic;
}

// These come before and after the launches for all the blocks of a set, of which `first` is the
// first. Opening clears y and `overwrites` if the kernels can't overwrite it. Closing passes on a
// `status` that isn't GP_OK.
gp_status gp_open_output(gp_context *context, const gp_cell_block *first, gp_cell_output *output);
gp_status gp_close_output(gp_context *context, const gp_cell_block *first, gp_cell_output *output,
                          gp_status status);

// Runs a launch whose arguments hold `table`. `output` is open, or all zeros if the kernel doesn't
// scatter.
gp_status gp_run_on_cells(gp_context *context, const gp_cell_block *block, gp_launch launch,
                          gp_cell_table *table, gp_cell_launch grid, const gp_cell_output *output);

// Fails unless the array is a vector of the block's DoFs, or nodes x components, on its device.
gp_status gp_check_dofs(const gp_cell_block *block, gp_dtype dtype, const gp_array *array,
                        const char *what);

#endif
