// Moves elements between strided arrays and a walker's blocks.
#include "array/kernels/generate_kernels.h"
#include "array/kernels/strided_rows.h"
#include "tape/map/walker.h"

typedef enum action { READ, WRITE, READ_TWINS, WRITE_TWINS, DRAW } action;

GP_ELEMENTAL void move_twins(void *restrict pairs, void *restrict reals, void *restrict imaginaries,
                             int64_t count, bool writes, int size) {
  for (int64_t i = 0; i < count; i++) {
    if (writes) {
      gp_store_bits(pairs, 2 * i, size, gp_load_bits(reals, i, size));
      gp_store_bits(pairs, 2 * i + 1, size, gp_load_bits(imaginaries, i, size));
    } else {
      const gp_bits real = gp_load_bits(pairs, 2 * i, size),
                    imaginary = gp_load_bits(pairs, 2 * i + 1, size);
      gp_store_bits(reals, i, size, real);
      gp_store_bits(imaginaries, i, size, imaginary);
    }
  }
}

static void draw_run(const gp_map_noise *noise, int input, double *block, int64_t offset,
                     int64_t stride, int64_t count) {
  const int64_t at_once = stride == 1 ? count : 1;
  for (int64_t i = 0; i < count; i += at_once) {
    GP_BEST(gp_noise_cpu)
        ->draw(noise->seed, gp_noise_stream(noise, input), gp_noise_is_normal(noise, input),
               noise->origin + offset + i * stride, at_once, block + i);
  }
}

GP_ELEMENTAL void transfer(const gp_walker *walker, int array, int64_t first, int count,
                           action what, int size) {
  const gp_map_args *args = walker->walk->args;
  const gp_map_array *strided = &args->arrays[array];
  const int last = args->axes - 1;
  const int64_t stride = strided->strides[last];
  int64_t coordinates[GP_MAX_AXES];
  int64_t offset = gp_walk_locate(args, strided, first, coordinates);

  for (int64_t done = 0; done < count;) {
    const int64_t run = gp_min(count - done, args->extents[last] - coordinates[last]);
    void *block = (char *)gp_walker_block(walker, array) + done * size;
    void *data = what != DRAW ? (char *)strided->data + offset * size : NULL;
    const bool has_rows = (what == READ || what == WRITE) && last > 0 && run == args->extents[last];
    const int64_t rows = has_rows ? gp_min((count - (int)done) / (int)run,
                                           args->extents[last - 1] - coordinates[last - 1])
                                  : 1;
    const gp_strided_rows packed = {block, run, 1};
    const gp_strided_rows spread = {data, has_rows ? strided->strides[last - 1] : 0, stride};
    if (what == DRAW) {
      draw_run(&args->noise, array, block, offset, stride, run);
    } else if (what == READ) {
      gp_copy_rows(packed, spread, rows, run, size);
    } else if (what == WRITE) {
      gp_copy_rows(spread, packed, rows, run, size);
    } else {
      move_twins(data, block, (char *)gp_walker_block(walker, array + 1) + done * size, run,
                 what == WRITE_TWINS, size);
    }
    done += rows * run;
    offset += run * stride + (rows - 1) * spread.down;
    coordinates[gp_max(last - 1, 0)] += rows - 1;
    coordinates[last] += run;
    for (int axis = last; axis > 0 && coordinates[axis] == args->extents[axis]; axis--) {
      offset += strided->strides[axis - 1] - args->extents[axis] * strided->strides[axis];
      coordinates[axis] = 0;
      coordinates[axis - 1]++;
    }
  }
}

GP_ELEMENTAL void fill_block(void *block, const void *element, int64_t block_size, int size) {
  const gp_bits bits = gp_load_bits(element, 0, size);
  const int64_t count = block_size * (int64_t)sizeof(gp_scalar) / gp_max(size, sizeof(float));
#pragma omp simd simdlen(32)
  for (int64_t i = 0; i < count; i++) {
    gp_store_bits(block, i, size, bits);
  }
}

// A block of one element is kept for as long as the row lasts.
static bool repeat_if_uniform(gp_walker *walker, int array, int64_t first, int count, int size) {
  const gp_map_args *args = walker->walk->args;
  const gp_map_array *strided = &args->arrays[array];
  const int last = args->axes - 1;
  const void *before = walker->repeated[array];
  walker->repeated[array] = NULL;
  if (strided->strides[last] != 0 || args->extents[last] < 2 * walker->runner.block_size) {
    return false;
  }
  int64_t coordinates[GP_MAX_AXES];
  const char *element =
      (char *)strided->data + gp_walk_locate(args, strided, first, coordinates) * size;
  if (coordinates[last] + count > args->extents[last]) {
    return false;
  }
  if (element != before) {
    GP_WITH_SIZE(size, fill_block, gp_walker_block(walker, array), element,
                 walker->runner.block_size);
  }
  walker->repeated[array] = element;
  return true;
}

static void read_inputs(gp_walker *walker, int64_t first, int count) {
  const gp_map_args *args = walker->walk->args;
  for (int k = 0; k < args->noise.first_input; k++) {
    walker->inputs[k] = gp_walker_find(walker, k, first, count);
    if (walker->inputs[k] != NULL) {
      continue;
    }
    const size_t size = gp_dtype_size(args->program.dtypes[k]);
    walker->inputs[k] = gp_walker_block(walker, k);
    if (args->arrays[k].has_twin) {
      GP_WITH_SIZE(size, transfer, walker, k, first, count, READ_TWINS);
      k++;
      walker->inputs[k] = gp_walker_block(walker, k);
    } else if (!repeat_if_uniform(walker, k, first, count, (int)size)) {
      GP_WITH_SIZE(size, transfer, walker, k, first, count, READ);
    }
  }
  for (int k = args->noise.first_input; k < args->program.input_count; k++) {
    walker->inputs[k] = gp_walker_block(walker, k);
    if (args->noise.is_flat) {
      draw_run(&args->noise, k, gp_walker_block(walker, k), first, 1, count);
    } else {
      transfer(walker, k, first, count, DRAW, sizeof(double));
    }
  }
}

static void write_output(const gp_walker *walker, int array, int64_t first, int count) {
  const gp_map_args *args = walker->walk->args;
  const size_t size = gp_dtype_size(args->program.dtypes[array]);
  if (args->arrays[array].has_twin) {
    GP_WITH_SIZE(size, transfer, walker, array, first, count, WRITE_TWINS);
  } else {
    GP_WITH_SIZE(size, transfer, walker, array, first, count, WRITE);
  }
}

const gp_walker_moves GP_ISA_NAME(gp_walker_cpu) = {read_inputs, write_output};
