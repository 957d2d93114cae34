// The GPU kernels, a thread to a point. On a grid, each block takes a tile that the host has found
// undecided, with the program shortened for it, so the threads of a warp never diverge in it.
// Needs GP_SINGLE_PRECISION for f32. Defines TYPED(gp_sdf_gpu), whose kernels have their own copies
// of thread.inc's interpreter.
#include "geometry/kernels/arguments.h"
#include "geometry/kernels/gpu_interpreter.inc"
#include "portable/block_sum.h"

// One thread's point: a row of a list, or a cell.
typedef struct task {
  vec3 at;
  gp_index place; // In the results.
  int z;
  bool is_wanted;
} task;

PORTABLE task row_task(const gp_points_args *args, gp_index number) {
  const real *row = (const real *)args->points + number * args->columns;
  const task found = {make_vec3(row[0], row[1], args->columns == 3 ? row[2] : 0), number, 0, true};
  return found;
}

PORTABLE task cell_task(const gp_grid_args *args, const gp_tile *tile, int number) {
  const gp_cell_grid *grid = &args->grid;
  const int row = number / tile->size[2], z = tile->first[2] + number % tile->size[2];
  const int x = tile->first[0] + row / tile->size[1], y = tile->first[1] + row % tile->size[1];
  const bool is_depth = args->task == GP_GRID_DEPTH;
  const gp_index place =
      is_depth ? (gp_index)x * grid->cells[1] + y : gp_cell_number(grid, x, y, z);
  const task found = {make_vec3((real)gp_cell_centre(grid, 0, x), (real)gp_cell_centre(grid, 1, y),
                                (real)gp_cell_centre(grid, 2, z)),
                      place, z, !is_depth || z < ((const int *)args->results)[place]};
  return found;
}

PORTABLE void store_row(const gp_points_args *args, const task *done, vec3 results) {
  const int outputs = args->gradients ? 3 : 1;
  for (int k = 0; k < outputs; k++) {
    ((real *)args->results)[done->place * outputs + k] = component(results, k);
  }
}

PORTABLE void store_cell(const gp_grid_args *args, const task *done, real value) {
  if (args->task == GP_GRID_SAMPLE) {
    ((real *)args->results)[done->place] = value;
  } else if (args->task == GP_GRID_INSIDE) {
    ((unsigned char *)args->results)[done->place] = value < 0;
  } else if (args->task == GP_GRID_DEPTH && value < 0) {
    gp_atomic_min_int((int *)args->results + done->place, done->z);
  }
}

typedef enum searching { NOTHING, MESHES, MESHES_AND_UNIONS } searching;

// A unit is a tile, or a block's worth of a list. Gives how many of the thread's points are inside.
PORTABLE int run_unit(const gp_gpu_sdf_args *args, gp_index unit, searching searched) {
  const gp_sdf_block *block = args->block;
  const gp_tile_order *order = args->points.count == 0 ? &args->orders[unit] : 0;
  gp_program program =
      gp_routine_program(block, args->points.gradients ? &block->gradient : &block->value);
  const gp_index first_row = unit * gp_block_size_x(), rows = args->points.count - first_row;
  int count = rows < gp_block_size_x() ? (int)rows : gp_block_size_x(), inside = 0;
  if (order) {
    count = order->tile.size[0] * order->tile.size[1] * order->tile.size[2];
    program.length = order->length;
    if (order->first_instruction >= 0) {
      program.instructions = args->instructions + order->first_instruction;
    }
  }
  member_runner members = {block, gp_spills_of_thread(args->member_spills)};
  for (int i = gp_thread_x(); i < count; i += gp_block_size_x()) {
    const task next =
        order ? cell_task(&args->grid, &order->tile, i) : row_task(&args->points, first_row + i);
    evaluation e = start_evaluation(&members, next.at);
    if (!next.is_wanted) {
      continue;
    }
    if (searched == NOTHING) {
      interpret_lean(&program, 0, gp_spills_of_thread(args->spills), &e);
    } else if (searched == MESHES) {
      interpret_member(&program, 0, gp_spills_of_thread(args->spills), &e);
    } else {
      interpret(&program, 0, gp_spills_of_thread(args->spills), &e);
    }
    if (order) {
      store_cell(&args->grid, &next, e.results.x);
    } else {
      store_row(&args->points, &next, e.results);
    }
    inside += e.results.x < 0;
  }
  return inside;
}

PORTABLE void run_units(const gp_gpu_sdf_args *args, searching searched) {
  const gp_index units =
      args->order_count + (args->points.count + gp_block_size_x() - 1) / gp_block_size_x();
  gp_index inside = 0;
  for (gp_index unit = gp_block_x(); unit < units; unit += gp_grid_size_x()) {
    inside += run_unit(args, unit, searched);
  }
  if (args->grid.task == GP_GRID_COUNT) {
    const double total = gp_block_sum((double)inside);
    if (gp_thread_x() == 0) {
      gp_atomic_add_index((gp_index *)args->grid.results, (gp_index)total);
    }
  }
}

#ifdef GP_GENERATED_STEPS
GP_DEFINE_BOUNDED_KERNEL(gp_generated, gp_gpu_sdf_args, GP_SDF_THREADS, 2) {
  run_units(args, NOTHING);
}
#else
GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_sdf_lean), gp_gpu_sdf_args, GP_SDF_THREADS, 4) {
  run_units(args, NOTHING);
}

// These two wait for memory, and gain more from a fourth block than they lose by a few spills.
GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_sdf_meshes), gp_gpu_sdf_args, GP_SDF_THREADS, 4) {
  run_units(args, MESHES);
}

GP_DEFINE_BOUNDED_KERNEL(TYPED(gp_sdf_full), gp_gpu_sdf_args, GP_SDF_THREADS, 4) {
  run_units(args, MESHES_AND_UNIONS);
}
#endif

#ifndef GP_ON_GPU
const gp_gpu_sdf_kernels TYPED(gp_sdf_gpu) = {&TYPED(gp_sdf_lean), &TYPED(gp_sdf_meshes),
                                              &TYPED(gp_sdf_full)};
#endif
