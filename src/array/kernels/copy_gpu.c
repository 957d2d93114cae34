#include "array/kernels/copy_kernels.h"

GP_ELEMENTAL void copy_strided(const gp_copy_args *args, gp_index block, gp_index threads,
                               int size) {
  for (gp_index first = block * gp_block_size_x() * GP_COPY_BATCH + gp_thread_x();
       first < args->count; first += threads * GP_COPY_BATCH) {
    gp_index targets[GP_COPY_BATCH] = {0};
    gp_bits values[GP_COPY_BATCH] = {0};
    GP_UNROLL
    for (int k = 0; k < GP_COPY_BATCH; k++) {
      const gp_index index = first + k * gp_block_size_x();
      if (index < args->count) {
        const gp_copy_place place = gp_copy_place_of(args, index, args->axes);
        targets[k] = place.to;
        values[k] = args->from ? gp_load_bits(args->from, place.from, size) : args->element;
      }
    }
    GP_UNROLL
    for (int k = 0; k < GP_COPY_BATCH; k++) {
      if (first + k * gp_block_size_x() < args->count) {
        gp_store_bits(args->to, targets[k], size, values[k]);
      }
    }
  }
}

GP_DEFINE_KERNEL(gp_copy_strided, gp_copy_args, GP_COPY_THREADS) {
  GP_WITH_SIZE(args->size, copy_strided, args, gp_block_x(), gp_global_size());
}

GP_DEFINE_KERNEL(gp_copy_list, gp_copy_list_args, GP_COPY_THREADS) {
  for (int i = 0; i < args->count; i++) {
    if (args->blocks[i] == (int)gp_block_x()) {
      const gp_copy_args *copy = &args->copies[i];
      GP_WITH_SIZE(copy->size, copy_strided, copy, 0, gp_block_size_x());
      gp_barrier();
    }
  }
}

// Turns each tile in shared memory, so that both the loads and the stores coalesce.
GP_ELEMENTAL void copy_transposed(const gp_copy_args *args, int size) {
  enum { PITCH = GP_COPY_TILE + 1, STEP = GP_COPY_THREADS / GP_COPY_TILE }; // No bank conflicts.
  void *turned = gp_shared_memory();
  const int last = args->axes - 1;
  const int lane = gp_thread_x() % GP_COPY_TILE;
  const int first_line = gp_thread_x() / GP_COPY_TILE;
  const gp_index tiles = gp_copy_tile_count(args, GP_COPY_TILE, GP_COPY_TILE);

  for (gp_index index = gp_block_x(); index < tiles; index += gp_grid_size_x()) {
    const gp_copy_tile tile = gp_copy_tile_at(args, index, GP_COPY_TILE, GP_COPY_TILE);
    GP_UNROLL
    for (int k = 0; k < GP_COPY_TILE; k += STEP) {
      const int column = first_line + k;
      if (lane < tile.rows && column < tile.columns) {
        const gp_index from = tile.corner.from + lane * args->from_strides[last - 1] +
                              column * args->from_strides[last];
        gp_store_bits(turned, lane * PITCH + column, size, gp_load_bits(args->from, from, size));
      }
    }
    gp_barrier();
    GP_UNROLL
    for (int k = 0; k < GP_COPY_TILE; k += STEP) {
      const int row = first_line + k;
      if (row < tile.rows && lane < tile.columns) {
        const gp_index to =
            tile.corner.to + row * args->to_strides[last - 1] + lane * args->to_strides[last];
        gp_store_bits(args->to, to, size, gp_load_bits(turned, row * PITCH + lane, size));
      }
    }
    gp_barrier();
  }
}

GP_DEFINE_KERNEL(gp_copy_transposed, gp_copy_args, GP_COPY_THREADS) {
  GP_WITH_SIZE(args->size, copy_transposed, args);
}
