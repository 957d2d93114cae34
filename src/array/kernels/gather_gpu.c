#include "array/kernels/gather_kernels.h"

GP_DEFINE_KERNEL(gp_check_indices, gp_check_indices_args, GP_GATHER_THREADS) {
  bool has_bad = false;
  GP_FOR (place, args->count) {
    const gp_index index = gp_checked_index(args->indices, place, args->extent, args->dtype);
    has_bad |= index == 0;
    if (args->widened) {
      args->widened[place] = index;
    }
  }
  if (has_bad) {
    gp_atomic_add_index(args->has_bad, 1);
  }
}

GP_DEFINE_KERNEL(gp_gather, gp_gather_args, GP_GATHER_THREADS) {
  const int size = gp_element_size(args->dtype);
  GP_FOR (item, args->count) {
    const gp_gather_place place = gp_gather_place_of(args, item);
    gp_store_bits(args->list, place.list, size,
                  gp_load_bits(args->array, gp_indexed_element(args, place), size));
  }
}

// Whether the index of that rank exists and is `index`.
GP_ELEMENTAL bool has_index(const gp_gather_args *args, gp_index rank, gp_index index) {
  return rank >= 0 && rank < args->index_count && args->indices[args->order[rank] - 1] == index;
}

// Walks the indices in sorted order, where equal ones are neighbours. One thread does all the work
// of an element, so the result is that of a loop on the host.
GP_DEFINE_KERNEL(gp_scatter, gp_gather_args, GP_GATHER_THREADS) {
  const int size = gp_element_size(args->dtype);
  GP_FOR (item, args->count) {
    const gp_gather_place place = gp_gather_place_of(args, item);
    gp_index rank = place.index;
    const gp_index index = args->indices[args->order[rank] - 1];
    const gp_index target = place.array + (index - 1) * args->array_stride;
    const gp_index list = place.list - (rank + 1) * args->list_stride;
    if (!args->adds && !has_index(args, rank + 1, index)) {
      const gp_index source = list + args->order[rank] * args->list_stride;
      gp_store_bits(args->array, target, size, gp_load_bits(args->list, source, size));
    } else if (args->adds && !has_index(args, rank - 1, index)) {
      for (; has_index(args, rank, index); rank++) {
        const gp_index source = list + args->order[rank] * args->list_stride;
        gp_add_element(args->array, target, args->list, source, args->dtype);
      }
    }
  }
}

GP_DEFINE_KERNEL(gp_find_marks, gp_marks_args, GP_GATHER_THREADS) {
  GP_FOR (place, args->count) {
    const gp_index before = place > 0 ? args->counts[place - 1] : 0;
    if (args->counts[place] > before && before < args->total) {
      args->positions[before] = place + 1;
    }
  }
}
