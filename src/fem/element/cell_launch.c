#include "fem/element/cell_launch.h"

#include "array/copy.h"
#include "base/integer.h"
#include "runtime/capture.h"
#include "runtime/launch_shape.h"
#include "runtime/ordering.h"

#include <assert.h>
#include <string.h>

enum { MAX_ACCESSES = 32, WARP = 32, MAX_BLOCK_Z = 64 };

_Static_assert(sizeof(gp_apply_args) <= 4096, "a GPU kernel's parameters have 4 KB");

int gp_work_threads(int array_size) {
  return array_size <= 32 ? 32 : array_size <= 256 ? 64 : 128;
}

gp_cell_launch gp_looping_grid(const gp_cell_block *block, int array_size, size_t work_bytes) {
  enum { MAX_WORK_BYTES = 32 << 20 }; // Stays in a large card's second-level cache.
  const int64_t resident = block->device->info.multiprocessors * INT64_C(16);
  const int64_t fitting = gp_max(MAX_WORK_BYTES / (int64_t)work_bytes, 1);
  return (gp_cell_launch){.threads = {gp_work_threads(array_size), 1, 1},
                          .cells_in_block = 1,
                          .max_blocks = gp_min(gp_min(block->count, resident), fitting)};
}

// The block of half GP_APPLY_THREADS or more that leaves the fewest lanes of its warps idle.
gp_cell_launch gp_tile_grid(const gp_apply_args *args, gp_dtype dtype, int arrays) {
  const int dim = args->table.dim;
  const int q = args->axis_points;
  const int cell_threads = args->table.components * (dim == 3 ? q * q : q);
  const size_t cell_bytes =
      gp_dtype_size(dtype) * (size_t)(args->table.components * arrays * gp_tile_array_size(dim, q));
  int best = 1;
  double best_use = 0;
  for (int cells = 1; cells <= MAX_BLOCK_Z && cells * cell_threads <= GP_APPLY_THREADS; cells++) {
    const int threads = cells * cell_threads;
    const double use = threads / (double)gp_max(gp_round_up(threads, WARP), GP_APPLY_THREADS / 2);
    if (use > best_use + 0.03 && (size_t)cells * cell_bytes <= GP_PORTABLE_SHARED_BYTES) {
      best = cells;
      best_use = use;
    }
  }
  return (gp_cell_launch){
      {dim == 3 ? q * q : q, args->table.components, best}, best, (size_t)best * cell_bytes, 0};
}

gp_cell_launch gp_dense_grid(int nodes, int components, gp_dtype dtype) {
  const int tiles = (int)gp_groups(nodes, GP_DENSE_TILE_NODES), lanes = GP_DENSE_THREADS / tiles;
  const size_t values = 2 * GP_DENSE_TILE_NODES * GP_DENSE_TILE_COLUMNS * GP_DENSE_THREADS;
  return (gp_cell_launch){{lanes, tiles, 1},
                          lanes * (components == 1 ? GP_DENSE_TILE_COLUMNS : 1),
                          values * gp_dtype_size(dtype),
                          0};
}

gp_cell_launch gp_bernstein_grid(const gp_apply_args *args, gp_dtype dtype) {
  const int dim = args->table.dim, lanes = GP_BERNSTEIN_THREADS / args->table.components;
  const int terms = args->table.cell_nodes * args->order / (args->order + dim); // One order down.
  const int values =
      args->layout.stiffness == GP_ELASTICITY ? dim * terms * GP_BERNSTEIN_THREADS : 0;
  return (gp_cell_launch){
      {lanes, args->table.components, 1}, lanes, (size_t)values * gp_dtype_size(dtype), 0};
}

static gp_status sum_results(gp_context *context, const gp_cell_block *block,
                             const gp_cell_output *output) {
  gp_buffer *results = output->results;
  const gp_sum_lists *lists = &block->sums;
  gp_sum_args args = {.count = lists->count,
                      .dofs = gp_buffer_data(lists->dofs),
                      .starts = gp_buffer_data(lists->starts),
                      .sources = gp_buffer_data(lists->sources),
                      .results = gp_buffer_data(results),
                      .access = output->access,
                      .x = output->x != NULL ? gp_array_data(output->x) : NULL,
                      .y = gp_array_data(output->y)};
  enum { OWN_ACCESSES = 6 };
  gp_access accesses[OWN_ACCESSES + GP_RELAXATION_ACCESSES] = {
      gp_reads(lists->dofs),        gp_reads(lists->starts),
      gp_reads(lists->sources),     gp_reads(results),
      gp_writes(output->y->buffer), gp_reads(output->x != NULL ? output->x->buffer : NULL)};
  int64_t bytes_moved =
      (int64_t)(results->memory.bytes + lists->sources->memory.bytes + lists->starts->memory.bytes);
  if (output->relaxation != NULL) {
    args.relaxation = output->relaxation->relaxation;
    memcpy(accesses + OWN_ACCESSES, output->relaxation->accesses,
           sizeof output->relaxation->accesses);
    bytes_moved += output->relaxation->bytes_moved;
  }
  static const gp_kernel *const kernels[2][2] = {
      {&gp_fem_sum_f32, &gp_fem_sum_f64}, {&gp_fem_sum_and_relax_f32, &gp_fem_sum_and_relax_f64}};
  const gp_dtype dtype = output->y->dtype;
  const int64_t blocks = gp_groups(lists->count, GP_SUM_BATCH * GP_SUM_THREADS);
  return gp_run(context, block->device,
                &(gp_launch){.kernel = kernels[output->relaxation != NULL][dtype == GP_F64],
                             .shape = gp_shape_of_blocks(blocks, GP_SUM_THREADS,
                                                         GP_SUM_STAGED * gp_dtype_size(dtype)),
                             GP_ARGS(args),
                             GP_ACCESSES(accesses),
                             .bytes_moved = bytes_moved});
}

gp_status gp_open_output(gp_context *context, const gp_cell_block *first, gp_cell_output *output) {
  gp_vector_access *access = &output->access;
  if (access->overwrites && (access->atomic || first->on_faces || !first->can_overwrite)) {
    access->overwrites = false;
    GP_TRY(gp_array_set_all(context, output->y, &(double){0}));
  }
  if (first->count == 0 || !gp_sums_apart(first, *access)) {
    return GP_OK;
  }
  const size_t bytes = (size_t)first->sums.result_count * gp_dtype_size(output->y->dtype);
  return gp_create_scratch(context, first->device, bytes, &output->results);
}

gp_status gp_close_output(gp_context *context, const gp_cell_block *first, gp_cell_output *output,
                          gp_status status) {
  if (status == GP_OK && output->results != NULL) {
    status = sum_results(context, first, output);
  }
  gp_buffer_release(output->results);
  output->results = NULL;
  return status;
}

gp_status gp_run_on_cells(gp_context *context, const gp_cell_block *block, gp_launch launch,
                          gp_cell_table *table, gp_cell_launch grid, const gp_cell_output *output) {
  if (block->count == 0) {
    return GP_OK;
  }
  if (!gp_device_is_host(block->device)) {
    int64_t blocks = gp_groups(block->count, grid.cells_in_block);
    blocks = grid.max_blocks > 0 ? gp_min(blocks, grid.max_blocks) : blocks;
    launch.shape = gp_shape_of_blocks(blocks, grid.threads[0], grid.shared_bytes);
    launch.shape.block[1] = (uint32_t)grid.threads[1];
    launch.shape.block[2] = (uint32_t)grid.threads[2];
  }
  if (output->results == NULL) {
    return gp_run(context, block->device, &launch);
  }
  table->boundary_results = (char *)gp_buffer_data(output->results) +
                            (size_t)block->first_result * gp_dtype_size(output->y->dtype);
  assert(launch.access_count < MAX_ACCESSES);
  gp_access accesses[MAX_ACCESSES] = {gp_writes(output->results)};
  memcpy(accesses + 1, launch.accesses, (size_t)launch.access_count++ * sizeof *accesses);
  launch.accesses = accesses;
  return gp_run(context, block->device, &launch);
}

gp_status gp_check_dofs(const gp_cell_block *block, gp_dtype dtype, const gp_array *array,
                        const char *what) {
  const int components = block->space->components;
  const gp_shape flat = gp_vector_shape(block->dof_count);
  const gp_shape by_node = {2, {block->dof_count / components, components}};
  if (!gp_shape_equal(&array->shape, &flat) && !gp_shape_equal(&array->shape, &by_node)) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s has the shape %s, but the space's fields have %s", what,
                   gp_shape_describe(&array->shape).text,
                   gp_shape_describe(components > 1 ? &by_node : &flat).text);
  }
  if (gp_array_device(array) != block->device) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s is on %s, but the operator is on %s; move it with :to",
                   what, gp_array_device(array)->label, block->device->label);
  }
  if (array->dtype != dtype) {
    return gp_fail(GP_ERROR_ARGUMENT, "%s is %s, but the operator is %s; convert it with :astype",
                   what, gp_dtype_name(array->dtype), gp_dtype_name(dtype));
  }
  return GP_OK;
}
