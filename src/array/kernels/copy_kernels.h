// The arguments and names of the kernels behind copy.h.
#ifndef GP_ARRAY_KERNELS_COPY_KERNELS_H
#define GP_ARRAY_KERNELS_COPY_KERNELS_H

#include "array/kernels/element.h"

enum {
  GP_COPY_THREADS = 256,
  GP_COPY_BATCH = 4, // The elements that a GPU thread has in flight.
  GP_COPY_TILE = 32, // The side of a GPU's tile, in elements.
  GP_COPY_TILE_BYTES = GP_COPY_TILE * (GP_COPY_TILE + 1) * sizeof(gp_bits),
};

// `to` is densest along the last axis. In a transposition, `from` is along the one before.
typedef struct gp_copy_args {
  void *to;
  const void *from; // NULL to set every element to `element`.
  gp_bits element;
  gp_index count;
  int size, axes;
  gp_index extents[GP_MAX_AXES], to_strides[GP_MAX_AXES], from_strides[GP_MAX_AXES];
} gp_copy_args;

enum { GP_LISTED_COPIES = 16 };

// Small copies in one launch on a GPU. Each block does its own, in their order.
typedef struct gp_copy_list_args {
  int count;
  int blocks[GP_LISTED_COPIES];
  gp_copy_args copies[GP_LISTED_COPIES];
} gp_copy_list_args;

typedef struct gp_copy_place {
  gp_index to, from;
} gp_copy_place;

// The offsets of the item at a row-major `index` among the first `axes` axes.
GP_ELEMENTAL gp_copy_place gp_copy_place_of(const gp_copy_args *args, gp_index index, int axes) {
  gp_copy_place place = {0, 0};
  GP_NO_UNROLL
  for (int axis = axes - 1; axis >= 0; axis--) {
    const gp_index rest = axis > 0 ? gp_quotient(index, args->extents[axis]) : 0;
    const gp_index along = index - rest * args->extents[axis];
    place.to += along * args->to_strides[axis];
    place.from += along * args->from_strides[axis];
    index = rest;
  }
  return place;
}

// A rectangle of the last two axes.
typedef struct gp_copy_tile {
  gp_copy_place corner;
  int rows, columns;
} gp_copy_tile;

GP_ELEMENTAL gp_index gp_copy_tile_count(const gp_copy_args *args, int rows, int columns) {
  const gp_index height = args->extents[args->axes - 2];
  const gp_index width = args->extents[args->axes - 1];
  return args->count / (height * width) * ((height + rows - 1) / rows) *
         ((width + columns - 1) / columns);
}

// Consecutive tiles follow the source's memory.
GP_ELEMENTAL gp_copy_tile gp_copy_tile_at(const gp_copy_args *args, gp_index index, int rows,
                                          int columns) {
  const int last = args->axes - 1;
  const gp_index height = args->extents[last - 1];
  const gp_index width = args->extents[last];
  const gp_index down = (height + rows - 1) / rows;
  const gp_index across = (width + columns - 1) / columns;
  const gp_index strip = gp_quotient(index, down);
  const gp_index matrix = gp_quotient(strip, across);
  const gp_index row = (index - strip * down) * rows;
  const gp_index column = (strip - matrix * across) * columns;

  gp_copy_tile tile = {gp_copy_place_of(args, matrix, last - 1),
                       height - row < rows ? (int)(height - row) : rows,
                       width - column < columns ? (int)(width - column) : columns};
  tile.corner.to += row * args->to_strides[last - 1] + column * args->to_strides[last];
  tile.corner.from += row * args->from_strides[last - 1] + column * args->from_strides[last];
  return tile;
}

#ifndef GP_ON_GPU
#include "platform/isa.h"

extern const gp_kernel gp_copy_strided, gp_copy_transposed, gp_copy_list;
GP_DECLARE_PER_ISA(gp_kernel, gp_copy_strided_cpu);
GP_DECLARE_PER_ISA(gp_kernel, gp_copy_transposed_cpu);
#endif

#endif
