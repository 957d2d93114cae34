// The arguments and names of the kernels behind sort.h. They sort keys: unsigned integers of the
// elements' size that have the order asked for.
#ifndef GP_ARRAY_KERNELS_SORT_KERNELS_H
#define GP_ARRAY_KERNELS_SORT_KERNELS_H

#include "array/kernels/element.h"

enum {
  GP_SORT_THREADS = 256,
  GP_SORT_ITEMS = 8, // For each thread of a tile.
  GP_SORT_TILE = GP_SORT_THREADS * GP_SORT_ITEMS,
  GP_SORT_SLOTS = GP_SORT_TILE + GP_SORT_THREADS + 1, // With padding against bank conflicts.
  GP_SORT_SHARED_BYTES = GP_SORT_SLOTS * (sizeof(gp_bits) + sizeof(short)),
};

typedef struct gp_sort_args {
  const void *from;
  // The result goes to side 0, and side 1 is room to work in. `orders` are NULL for a plain sort.
  void *keys[2];
  gp_index *orders[2];
  gp_index rows, length;
  gp_index first_needed, end_needed; // The ranks that must be right, besides the last.
  gp_dtype dtype;
  bool descending;

  // One pass on a GPU. It writes to `side`, and a merge reads runs of `run` keys from the other.
  int side;
  bool is_last;
  gp_index run;
  gp_index *splits; // For each tile of a merge, how many keys of its left run precede it.
} gp_sort_args;

GP_ELEMENTAL gp_bits gp_sign_bit(gp_dtype dtype) {
  return dtype >= GP_U8 ? 0 : 1ULL << (8 * gp_element_size(dtype) - 1);
}

GP_ELEMENTAL gp_bits gp_greatest_key(gp_dtype dtype) {
  return ~0ULL >> (64 - 8 * gp_element_size(dtype));
}

GP_ELEMENTAL gp_bits gp_infinity_bits(gp_dtype dtype) {
  return dtype == GP_F64 ? 0x7FF0000000000000ULL : 0x7F800000U;
}

// A negative float's bits grow as it falls, so they are flipped.
GP_ELEMENTAL gp_bits gp_key_of(const gp_sort_args *args, gp_bits bits, gp_dtype dtype) {
  const gp_bits sign = gp_sign_bit(dtype), all = gp_greatest_key(dtype);
  const gp_bits reversal = args->descending ? all : 0;
  if (!gp_element_is_real(dtype)) {
    return bits ^ sign ^ reversal;
  }
  bits = bits == (args->orders[0] ? sign : 0) ? 0 : bits; // -0 ties with 0.
  const gp_bits flips = ((bits & sign ? all : 0) | sign) ^ reversal;
  return (bits & ~sign) > gp_infinity_bits(dtype) ? all : bits ^ flips;
}

GP_ELEMENTAL gp_bits gp_bits_of_key(const gp_sort_args *args, gp_bits key, gp_dtype dtype) {
  const gp_bits sign = gp_sign_bit(dtype), all = gp_greatest_key(dtype);
  const gp_bits rising = key ^ (args->descending ? all : 0);
  if (!gp_element_is_real(dtype)) {
    return rising ^ sign;
  }
  const gp_bits bits = rising ^ ((rising & sign ? 0 : all) | sign);
  return key == all ? all ^ sign : bits;
}

#ifndef GP_ON_GPU
#include "platform/isa.h"

GP_DECLARE_PER_ISA(gp_kernel, gp_sort_cpu);
extern const gp_kernel gp_sort_tiles, gp_sort_splits, gp_sort_merge;
#endif

#endif
