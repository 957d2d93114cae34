// The arguments and names of the kernels behind gather.h.
#ifndef GP_ARRAY_KERNELS_GATHER_KERNELS_H
#define GP_ARRAY_KERNELS_GATHER_KERNELS_H

#include "array/kernels/element.h"

enum { GP_GATHER_THREADS = 256, GP_MARKS_SEGMENT = 1 << 14 };

typedef struct gp_check_indices_args {
  const void *indices;
  gp_index *widened; // Gets the indices as i64, unless it is NULL.
  gp_index *has_bad; // Zero at first.
  gp_index count, extent;
  gp_dtype dtype;
} gp_check_indices_args;

// The index, or 0 if it is out of range or isn't whole.
GP_ELEMENTAL gp_index gp_checked_index(const void *indices, gp_index place, gp_index extent,
                                       gp_dtype dtype) {
  if (!gp_element_is_real(dtype)) {
    const gp_index index = gp_load_integer(indices, place, dtype);
    return index >= 1 && index <= extent ? index : 0;
  }
  const double real = gp_load_real(indices, place, dtype);
  const gp_index index = real >= 1 && real < 0x1p62 ? (gp_index)real : 0;
  return (double)index == real && index <= extent ? index : 0;
}

// A walk over the `list`: what a gather gives or a scatter takes. The indexed axis has a stride of
// 0 in `array_strides` and is the only one with a stride in `index_strides`.
typedef struct gp_gather_args {
  void *array, *list;
  const gp_index *indices;
  const gp_index *order; // For a scatter on a GPU: the positions, from 1, that sort the indices.
  gp_index count, index_count;
  gp_index extent, array_stride, list_stride; // Along the indexed axis.
  gp_dtype dtype;
  bool adds;
  int axes;
  gp_index extents[GP_MAX_AXES];
  gp_index array_strides[GP_MAX_AXES], list_strides[GP_MAX_AXES], index_strides[GP_MAX_AXES];
} gp_gather_args;

// Offsets of an item of the walk. That of the array is for an index of 1.
typedef struct gp_gather_place {
  gp_index array, list, index;
} gp_gather_place;

GP_ELEMENTAL gp_gather_place gp_gather_place_of(const gp_gather_args *args, gp_index item) {
  gp_gather_place place = {0, 0, 0};
  GP_NO_UNROLL
  for (int axis = args->axes - 1; axis >= 0; axis--) {
    const gp_index rest = axis > 0 ? gp_quotient(item, args->extents[axis]) : 0;
    const gp_index along = item - rest * args->extents[axis];
    place.array += along * args->array_strides[axis];
    place.list += along * args->list_strides[axis];
    place.index += along * args->index_strides[axis];
    item = rest;
  }
  return place;
}

GP_ELEMENTAL gp_index gp_indexed_element(const gp_gather_args *args, gp_gather_place place) {
  return place.array + (args->indices[place.index] - 1) * args->array_stride;
}

// Integers wrap.
GP_ELEMENTAL void gp_add_element(void *to, gp_index target, const void *from, gp_index source,
                                 gp_dtype dtype) {
  const int size = gp_element_size(dtype);
  if (dtype == GP_F64) {
    ((double *)to)[target] += ((const double *)from)[source];
  } else if (dtype == GP_F32) {
    ((float *)to)[target] += ((const float *)from)[source];
  } else {
    gp_store_bits(to, target, size,
                  gp_load_bits(to, target, size) + gp_load_bits(from, source, size));
  }
}

typedef struct gp_marks_args {
  const unsigned char *flags;
  // How many are set up to each flag, or on the host to the end of each segment. The host's kernel
  // works these out when it has no positions to write.
  gp_index *counts;
  gp_index *positions;
  gp_index count, total;
} gp_marks_args;

#ifndef GP_ON_GPU
#include "platform/isa.h"

// A gather or scatter on a vector with no gaps, which takes the indices as they are. It sets
// `has_bad` in place of using a bad one, and a scatter then changes nothing.
typedef struct gp_vector_gather_args {
  gp_check_indices_args indices; // Of i32, i64 or f64.
  void *array, *list;
  gp_index list_stride;
  gp_dtype dtype;
  bool adds;
} gp_vector_gather_args;

typedef struct gp_gather_kernels {
  gp_kernel check_indices, gather, scatter, find_marks, gather_vector, scatter_vector;
} gp_gather_kernels;

extern const gp_kernel gp_check_indices, gp_gather, gp_scatter, gp_find_marks;
GP_DECLARE_PER_ISA(gp_gather_kernels, gp_gather_cpu);
#endif

#endif
