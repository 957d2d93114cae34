// The host kernel for a grid: it evaluates each tile that pruning leaves undecided.
// Needs cpu_blocks.inc, cpu_lines.inc and cpu_sweep.inc. Defines run_grid.
#include "geometry/evaluate/prune.h"

typedef struct grid_job {
  const gp_grid_args *args;
  gp_sdf_workers workers;
  gp_tiling tiling;
  bool runs_by_lines;
  double offsets[3][LEAF_CELLS]; // Of each cell of a leaf from its first, in row-major order.
} grid_job;

// A tile as rows of cells that are adjacent in the results: along z, or along y in a plane.
typedef struct tile_rows {
  int count[2], length;
  gp_index first, steps[2];
} tile_rows;

static tile_rows rows_of(const gp_cell_grid *grid, const gp_tile *tile) {
  const bool is_flat = grid->cells[2] == 1;
  return (tile_rows){{tile->size[0], is_flat ? 1 : tile->size[1]},
                     tile->size[is_flat ? 1 : 2],
                     gp_cell_number(grid, tile->first[0], tile->first[1], tile->first[2]),
                     {gp_cell_number(grid, 1, 0, 0), gp_cell_number(grid, 0, 1, 0)}};
}

static int *depth_at(const gp_grid_args *args, const gp_tile *tile, int i, int j) {
  return (int *)args->results + (gp_index)(tile->first[0] + i) * args->grid.cells[1] +
         tile->first[1] + j;
}

static void lower_depth(int *depth, int z) {
  int seen = __atomic_load_n(depth, __ATOMIC_RELAXED);
  while (z < seen &&
         !__atomic_compare_exchange_n(depth, &seen, z, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

static bool is_hidden(void *data, const gp_tile *tile) {
  const gp_grid_args *args = ((const grid_job *)data)->args;
  for (int i = 0; i < tile->size[0]; i++) {
    for (int j = 0; j < tile->size[1]; j++) {
      if (__atomic_load_n(depth_at(args, tile, i, j), __ATOMIC_RELAXED) > tile->first[2]) {
        return false;
      }
    }
  }
  return true;
}

static void add_to_count(const gp_grid_args *args, gp_index cells) {
  __atomic_fetch_add((gp_index *)args->results, cells, __ATOMIC_RELAXED);
}

static void fill_tile(void *data, int thread, const gp_tile *tile, bool is_inside) {
  (void)thread;
  const gp_grid_args *args = ((const grid_job *)data)->args;
  if (args->task == GP_GRID_INSIDE) {
    const tile_rows rows = rows_of(&args->grid, tile);
    for (int i = 0; i < rows.count[0]; i++) {
      for (int j = 0; j < rows.count[1]; j++) {
        memset((uint8_t *)args->results + rows.first + i * rows.steps[0] + j * rows.steps[1],
               is_inside, (size_t)rows.length);
      }
    }
  } else if (is_inside && args->task == GP_GRID_COUNT) {
    add_to_count(args, gp_tile_cells(tile));
  } else if (is_inside) {
    for (int i = 0; i < tile->size[0]; i++) {
      for (int j = 0; j < tile->size[1]; j++) {
        lower_depth(depth_at(args, tile, i, j), tile->first[2]);
      }
    }
  }
}

// Goes back through a tile a layer at a time, with the rays that haven't yet hit anything.
static void trace_tile(const gp_grid_args *args, const gp_tile *tile, gp_block_runner *runner) {
  _Alignas(64) real at[3][LEAF_CELLS], values[LEAF_CELLS];
  int *depths[LEAF_CELLS];
  for (int z = tile->first[2]; z < tile->first[2] + tile->size[2]; z++) {
    int count = 0;
    for (int i = 0; i < tile->size[0]; i++) {
      for (int j = 0; j < tile->size[1]; j++) {
        depths[count] = depth_at(args, tile, i, j);
        at[0][count] = (real)gp_cell_centre(&args->grid, 0, tile->first[0] + i);
        at[1][count] = (real)gp_cell_centre(&args->grid, 1, tile->first[1] + j);
        at[2][count] = (real)gp_cell_centre(&args->grid, 2, z);
        count += __atomic_load_n(depths[count], __ATOMIC_RELAXED) > z;
      }
    }
    gp_block_run(runner, (const void *[]){at[0], at[1], at[2]}, (void *[]){values}, count);
    for (int i = 0; i < count; i++) {
      if (values[i] < 0) {
        lower_depth(depths[i], z);
      }
    }
  }
}

// `items` has one of `size` bytes for each cell of a whole leaf.
__attribute__((always_inline)) static inline void
store_rows(const grid_job *job, const gp_tile *tile, const void *items, size_t size) {
  const int shifts[3] = {0, job->tiling.shifts[0][1], job->tiling.shifts[0][2]};
  char *results = job->args->results;
  const tile_rows rows = rows_of(&job->args->grid, tile);
  for (int i = 0; i < rows.count[0]; i++) {
    for (int j = 0; j < rows.count[1]; j++) {
      const gp_index cell = rows.first + i * rows.steps[0] + j * rows.steps[1];
      char *to = results + (size_t)cell * size;
      const char *from = (const char *)items + (size_t)(((i << shifts[1]) + j) << shifts[2]) * size;
      if (rows.length == 8) { // The usual one, which then takes no call.
        memcpy(to, from, 8 * size);
      } else {
        memcpy(to, from, (size_t)rows.length * size);
      }
    }
  }
}

static int count_inside(const grid_job *job, const gp_tile *tile, const uint8_t *inside) {
  int count = 0;
  for (int i = 0; i < LEAF_CELLS; i++) {
    count += inside[i] & (job->offsets[0][i] < tile->size[0]) &
             (job->offsets[1][i] < tile->size[1]) & (job->offsets[2][i] < tile->size[2]);
  }
  return count;
}

// A tile at the grid's edge is evaluated whole, and the cells beyond the edge are dropped.
static void evaluate_tile(void *data, int thread, const gp_tile *tile, const gp_program *program) {
  const grid_job *job = data;
  const gp_grid_args *args = job->args;
  gp_block_runner *runner = &job->workers.items[thread].blocks;
  runner->program = *program;
  if (args->task == GP_GRID_DEPTH) {
    trace_tile(args, tile, runner);
    return;
  }
  const gp_cell_grid grid = args->grid;
  _Alignas(64) real at[3][LEAF_CELLS], values[LEAF_CELLS];
  if (job->runs_by_lines) {
    _Alignas(64) real lines[3][LINE_CELLS];
    for (int axis = 0; axis < 3; axis++) {
      const double first = tile->first[axis];
      EACH_LANE(i, LINE_CELLS) {
        lines[axis][i] = (real)gp_cell_centre(&grid, axis, first + i);
      }
    }
    run_by_lines(runner, job->tiling.shifts[0], lines, at, values);
  } else {
    for (int axis = 0; axis < 3; axis++) {
      const double first = tile->first[axis];
      EACH_LANE(i, LEAF_CELLS) {
        at[axis][i] = (real)gp_cell_centre(&grid, axis, first + job->offsets[axis][i]);
      }
    }
    gp_block_run(runner, (const void *[]){at[0], at[1], at[2]}, (void *[]){values}, LEAF_CELLS);
  }
  if (args->task == GP_GRID_SAMPLE) {
    store_rows(job, tile, values, sizeof(real));
    return;
  }
  uint8_t inside[LEAF_CELLS];
  EACH_LANE(i, LEAF_CELLS) {
    inside[i] = values[i] < 0;
  }
  if (args->task == GP_GRID_INSIDE) {
    store_rows(job, tile, inside, 1);
  } else {
    add_to_count(args, count_inside(job, tile, inside));
  }
}

// In a grid smaller than a leaf, the spare lanes lie past the last x.
static void list_offsets(grid_job *job) {
  const int *shifts = job->tiling.shifts[0];
  for (int i = 0; i < LEAF_CELLS; i++) {
    job->offsets[0][i] = i >> (shifts[1] + shifts[2]);
    job->offsets[1][i] = i >> shifts[2] & ((1 << shifts[1]) - 1);
    job->offsets[2][i] = i & ((1 << shifts[2]) - 1);
  }
}

static gp_status run_grid(const void *data, int threads) {
  const gp_grid_args *args = data;
  const gp_program program = gp_routine_program(args->block, &args->block->value);
  threads = gp_grid_threads(args->block, &args->grid, threads);
  sweep_plan plan;
  if (plan_sweep(args, &program, &plan)) {
    return run_sweeps(&plan, threads);
  }
  grid_job job = {.args = args, .tiling = gp_tiling_of(&args->grid, LEAF_SHIFT)};
  list_offsets(&job);
  gp_status status = gp_sdf_workers_create(args->block, &program, threads, &job.workers);
  if (status == GP_OK) {
    job.runs_by_lines =
        has_costly_lines(&job.workers.items[0].blocks, &program, job.tiling.shifts[0]);
    // Bounding costly functions takes longer than a small grid's lines.
    const bool is_quick = job.runs_by_lines && args->task != GP_GRID_DEPTH &&
                          gp_cell_number(&args->grid, args->grid.cells[0], 0, 0) < 128 * LEAF_CELLS;
    const gp_tile_visitor visitor = {args->task == GP_GRID_SAMPLE || is_quick ? NULL : fill_tile,
                                     evaluate_tile, args->task == GP_GRID_DEPTH ? is_hidden : NULL,
                                     &job};
    status = gp_prune(&job.workers, &job.tiling, &visitor);
  }
  gp_sdf_workers_release(&job.workers);
  return status;
}
