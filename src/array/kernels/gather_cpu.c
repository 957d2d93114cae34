// Gathers, scatters and the positions of masks, on the host.
#include "array/kernels/gather_kernels.h"
#include "array/kernels/strided_rows.h"
#include "platform/chunks.h"
#include "platform/parallel.h"
#include "portable/lanes.h"
#include "portable/vector.h"

enum {
  GRAIN = 1 << 14,
  LOOKAHEAD = 32,         // How many indices ahead to prefetch.
  CACHED_BYTES = 1 << 20, // An array of this size needs no prefetching.
  CHECKED_AT_ONCE = 32,
  GATHERED_AT_ONCE = 256,
  SIFTED_AT_ONCE = 1024,
  MAX_STRETCHES = 1024,
  STREAMED_BYTES = 16 << 20,
  MIN_SHARED_RUN = 16, // For shorter runs, sifting the indices costs more than threads save.
};

// Checks and widens indices in a loop of a fixed length, which vectorises. Gives whether any is
// bad.
GP_ELEMENTAL bool has_bad_index(const void *restrict indices, int64_t *restrict widened,
                                int64_t first, int64_t extent, gp_dtype dtype) {
  const double shifter = 0x1p52; // Adding it rounds an index, and puts that in the low bits.
  gp_bits signs = 0, fractions = 0;
  for (int k = 0; k < CHECKED_AT_ONCE; k++) {
    gp_bits index;
    if (gp_element_is_real(dtype)) {
      const double real = gp_load_real(indices, first + k, dtype), shifted = real + shifter;
      index = gp_bits_of_real(shifted) - gp_bits_of_real(shifter);
      fractions |= gp_bits_of_real(shifted - shifter - real);
    } else {
      index = (gp_bits)gp_load_integer(indices, first + k, dtype);
    }
    signs |= (index - 1) | ((gp_bits)extent - index);
    if (dtype != GP_I64) {
      widened[first + k] = (int64_t)index;
    }
  }
  return signs >> 63 || fractions != 0;
}

GP_ELEMENTAL double count_bad_as(const gp_check_indices_args *args, int64_t begin, int64_t end,
                                 gp_dtype dtype) {
  int64_t bad = 0;
  for (; args->extent < INT64_C(1) << 52 && begin + CHECKED_AT_ONCE <= end;
       begin += CHECKED_AT_ONCE) {
    bad += has_bad_index(args->indices, args->widened, begin, args->extent, dtype);
  }
  for (int64_t place = begin; place < end; place++) {
    const int64_t index = gp_checked_index(args->indices, place, args->extent, dtype);
    bad += index == 0;
    if (dtype != GP_I64) {
      args->widened[place] = index;
    }
  }
  return (double)bad;
}

// Places count from 0. A bad index gives one beyond any array's end.
typedef struct place_range {
  uint64_t least, most;
} place_range;

GP_ELEMENTAL uint64_t checked_place_at(const void *indices, int64_t i, gp_dtype dtype) {
  if (dtype != GP_F64) {
    return (uint64_t)gp_load_integer(indices, i, dtype) - 1;
  }
  const double real = ((const double *)indices)[i], shifted = real + 0x1p52;
  return shifted - 0x1p52 == real ? gp_bits_of_real(shifted) - gp_bits_of_real(0x1p52) - 1
                                  : UINT64_MAX;
}

// In a loop that is as narrow as the indices.
GP_ELEMENTAL place_range range_of(const void *indices, int64_t begin, int64_t end, gp_dtype dtype) {
  if (dtype == GP_I32) {
    uint32_t least = UINT32_MAX, most = 0;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (int64_t i = begin; i < end; i++) {
      const uint32_t place = ((const uint32_t *)indices)[i] - 1;
      least = place < least ? place : least;
      most = place > most ? place : most;
    }
    return (place_range){least, most < INT32_MAX ? most : UINT64_MAX};
  }
  int64_t least = INT64_MAX, most = 0;
#pragma omp simd reduction(min : least) reduction(max : most)
  for (int64_t i = begin; i < end; i++) {
    const int64_t place = (int64_t)checked_place_at(indices, i, dtype);
    least = place < least ? place : least;
    most = place > most ? place : most;
  }
  return (place_range){(uint64_t)least, least >= 0 ? (uint64_t)most : UINT64_MAX};
}

static double count_bad(const void *data, int64_t begin, int64_t end) {
  const gp_check_indices_args args = *(const gp_check_indices_args *)data;
  return GP_WITH_DTYPE(args.dtype, count_bad_as, &args, begin, end);
}

static gp_status check_indices(const void *data, int threads) {
  const gp_check_indices_args *args = data;
  *args->has_bad = gp_chunked_sum(threads, args->count, count_bad, args) > 0;
  return GP_OK;
}

typedef enum action { GATHER, STORE, ADD } action;

GP_ELEMENTAL void move_element(void *array, int64_t element, void *list, int64_t item, action what,
                               gp_dtype dtype) {
  const int size = gp_element_size(dtype);
  if (what == GATHER) {
    gp_store_bits(list, item, size, gp_load_bits(array, element, size));
  } else if (what == STORE) {
    gp_store_bits(array, element, size, gp_load_bits(list, item, size));
  } else {
    gp_add_element(array, element, list, item, dtype);
  }
}

GP_ELEMENTAL int64_t place_at(const void *indices, int64_t i, gp_dtype dtype) {
  return (dtype == GP_F64 ? (int64_t)((const double *)indices)[i]
                          : gp_load_integer(indices, i, dtype)) -
         1;
}

GP_ELEMENTAL void move_each(void *array, const void *indices, void *list, int64_t list_stride,
                            int64_t count, action what, gp_dtype index_dtype, gp_dtype dtype) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < count; i++) {
    move_element(array, place_at(indices, i, index_dtype), list, i * list_stride, what, dtype);
  }
}

// While an index repeats, its sum stays in a register, and doesn't wait for its own store.
typedef struct held_sum {
  int64_t place;
  double sum;
} held_sum;

GP_ELEMENTAL void put_back(double *array, const held_sum *held) {
  if (held->place >= 0) {
    array[held->place] = held->sum;
  }
}

// `other` is a second such sum, or `own` again.
GP_ELEMENTAL void add_at(double *array, int64_t place, double term, held_sum *own,
                         held_sum *other) {
  if (__builtin_expect(place != own->place, 0)) {
    if (other != own && place == other->place) {
      other->sum += term;
      return;
    }
    put_back(array, own);
    *own = (held_sum){place, array[place]};
  }
  own->sum += term;
}

GP_ELEMENTAL void add_run(double *array, const void *indices, const double *list, int64_t stride,
                          int64_t i, int64_t end, bool take_turns, gp_dtype index_dtype) {
  held_sum first = {-1, 0}, other = {-1, 0}, *second = take_turns ? &other : &first;
#pragma GCC unroll 2
  for (; i + 1 < end; i += 2) {
    add_at(array, place_at(indices, i, index_dtype), list[i * stride], &first, second);
    add_at(array, place_at(indices, i + 1, index_dtype), list[(i + 1) * stride], second, &first);
  }
  if (i < end) {
    add_at(array, place_at(indices, i, index_dtype), list[i * stride], &first, second);
  }
  put_back(array, &first);
  put_back(array, &other);
}

// Two indices take turns where the list has two kinds of item, or both ends of each.
GP_ELEMENTAL void add_along_indices(double *array, const void *indices, const double *list,
                                    int64_t list_stride, int64_t count, gp_dtype index_dtype) {
  enum { RUN = 1024, SAMPLE = 8 };
  for (int64_t first = 0; first < count; first += RUN) {
    const int64_t end = gp_min(first + RUN, count);
    int turns = 0, repeats = 0;
    for (int64_t k = 0, i = first; k < SAMPLE && i + 2 < end; k++, i += (end - first) / SAMPLE) {
      const int64_t place = place_at(indices, i, index_dtype);
      const bool is_next = place == place_at(indices, i + 1, index_dtype);
      const bool is_next_but_one = place == place_at(indices, i + 2, index_dtype);
      turns += is_next_but_one && !is_next;
      repeats += is_next_but_one || is_next;
    }
    if (4 * repeats < 3 * SAMPLE) { // Holding sums would mostly mislead the processor.
      move_each(array, (const char *)indices + first * gp_element_size(index_dtype),
                (double *)list + first * list_stride, list_stride, end - first, ADD, index_dtype,
                GP_F64);
    } else if (2 * turns > repeats) {
      add_run(array, indices, list, list_stride, first, end, true, index_dtype);
    } else {
      add_run(array, indices, list, list_stride, first, end, false, index_dtype);
    }
  }
}

// For an array that the caches hold.
GP_ELEMENTAL void move_along_indices(void *array, const void *indices, void *list,
                                     int64_t list_stride, int64_t count, action what,
                                     gp_dtype index_dtype, gp_dtype dtype) {
  if (what == ADD && dtype == GP_F64) {
    add_along_indices(array, indices, list, list_stride, count, index_dtype);
  } else {
    move_each(array, indices, list, list_stride, count, what, index_dtype, dtype);
  }
}

// The usual case: the run goes along the indices, in an array that the caches hold.
GP_ELEMENTAL bool walk_if_near(const gp_gather_args *args, gp_gather_place place, int64_t count,
                               action what, gp_dtype dtype) {
  const int last = args->axes - 1, size = gp_element_size(dtype);
  if (args->index_strides[last] != 1 || args->array_strides[last] != 0 || args->array_stride != 1 ||
      args->extent > CACHED_BYTES / size) {
    return false;
  }
  const int64_t *indices = args->indices + place.index, list_stride = args->list_strides[last];
  char *array = (char *)args->array + place.array * size,
       *list = (char *)args->list + place.list * size;
  move_along_indices(array, indices, list, list_stride, count, what, GP_I64, dtype);
  return true;
}

// Does `count` items along the last axis.
GP_ELEMENTAL void walk_run(const gp_gather_args *args, gp_gather_place place, int64_t count,
                           action what, gp_dtype dtype) {
  const int last = args->axes - 1, size = gp_element_size(dtype);
  const gp_gather_place step = {args->array_strides[last], args->list_strides[last],
                                args->index_strides[last]};
  if (walk_if_near(args, place, count, what, dtype)) {
    return;
  }
  for (int64_t left = count; left > 0; left--) {
    if (step.index != 0 && left > LOOKAHEAD) {
      const gp_gather_place later = {place.array, 0, place.index + LOOKAHEAD};
      __builtin_prefetch((char *)args->array + gp_indexed_element(args, later) * size);
    }
    move_element(args->array, gp_indexed_element(args, place), args->list, place.list, what, dtype);
    place = (gp_gather_place){place.array + step.array, place.list + step.list,
                              place.index + step.index};
  }
}

// The rows of a matrix, from `first` to before `end`.
GP_ELEMENTAL void gather_rows_of(const gp_gather_args *args, int64_t first, int64_t end,
                                 int64_t width, int size) {
  const int64_t pitch = args->array_stride * size;
  const int64_t prefetched = args->extent * pitch > CACHED_BYTES ? end - LOOKAHEAD : 0;
  for (int64_t row = first; row < end; row++) {
    if (row < prefetched) {
      const char *later = (const char *)args->array + (args->indices[row + LOOKAHEAD] - 1) * pitch;
      __builtin_prefetch(later);
      __builtin_prefetch(later + (width - 1) * size);
    }
    memcpy((char *)args->list + row * width * size,
           (const char *)args->array + (args->indices[row] - 1) * pitch, (size_t)(width * size));
  }
}

GP_ELEMENTAL void gather_rows_sized(const gp_gather_args *args, int64_t first, int64_t end,
                                    int size) {
  const int64_t width = args->extents[1];
  width == 2   ? gather_rows_of(args, first, end, 2, size)
  : width == 3 ? gather_rows_of(args, first, end, 3, size)
  : width == 4 ? gather_rows_of(args, first, end, 4, size)
               : gather_rows_of(args, first, end, width, size);
}

static void gather_rows(void *data, int64_t first, int64_t end, int thread) {
  (void)thread;
  const gp_gather_args args = *(const gp_gather_args *)data;
  GP_WITH_SIZE(gp_element_size(args.dtype), gather_rows_sized, &args, first, end);
}

static void gather_range(const void *data, int64_t begin, int64_t end) {
  const gp_gather_args args = *(const gp_gather_args *)data; // No store can alias a copy.
  const int64_t width = args.extents[args.axes - 1];
  for (int64_t column = begin % width; begin < end; column = 0) {
    const int64_t count = gp_min(width - column, end - begin);
    GP_WITH_DTYPE(args.dtype, walk_run, &args, gp_gather_place_of(&args, begin), count, GATHER);
    begin += count;
  }
}

static gp_status gather(const void *data, int threads) {
  const gp_gather_args *args = data;
  if (args->axes == 2 && args->index_strides[0] == 1 && args->array_strides[1] == 1 &&
      args->list_strides[1] == 1) {
    gp_parallel_for(gp_threads_for(threads, args->count, GRAIN), args->extents[0], gather_rows,
                    (void *)args);
  } else {
    gp_chunked_for(threads, args->count, gather_range, args);
  }
  return GP_OK;
}

typedef struct shared_scatter {
  const gp_gather_args *args;
  int64_t shares;
} shared_scatter;

// Runs that touch one element fall to one share, which does them in order.
static void scatter_share(void *data, int64_t share, int64_t end, int thread) {
  (void)end, (void)thread;
  const shared_scatter *job = data;
  const gp_gather_args args = *job->args;
  const int64_t width = args.extents[args.axes - 1];
  const bool runs_along_indices = args.index_strides[args.axes - 1] != 0;
  const int64_t runs = args.count / width;
  for (int64_t run = 0; run < runs; run++) {
    const gp_gather_place place = gp_gather_place_of(&args, run * width);
    const int64_t owner =
        runs_along_indices ? run * job->shares / runs : args.indices[place.index] % job->shares;
    if (owner == share && args.adds) {
      GP_WITH_DTYPE(args.dtype, walk_run, &args, place, width, ADD);
    } else if (owner == share) {
      GP_WITH_DTYPE(args.dtype, walk_run, &args, place, width, STORE);
    }
  }
}

static gp_status scatter(const void *data, int threads) {
  const gp_gather_args *args = data;
  const int64_t width = args->extents[args->axes - 1];
  threads = width < MIN_SHARED_RUN ? 1 : gp_threads_for(threads, args->count, GRAIN);
  shared_scatter job = {args, gp_min(threads, args->count / width)};
  gp_parallel_tasks(threads, job.shares, scatter_share, &job);
  return GP_OK;
}

#define WITH_INDEX_DTYPE(dtype, body, ...)                                                         \
  ((dtype) == GP_I32   ? body(__VA_ARGS__, GP_I32)                                                 \
   : (dtype) == GP_I64 ? body(__VA_ARGS__, GP_I64)                                                 \
                       : body(__VA_ARGS__, GP_F64))

// Items `first` on go to or from `list`. A gather checks their indices, and is false for a bad one.
GP_ELEMENTAL bool move_run_as(const gp_vector_gather_args *args, void *list, int64_t first,
                              int64_t count, action what, gp_dtype index_dtype, gp_dtype dtype) {
  const int size = gp_element_size(dtype);
  const char *indices = (const char *)args->indices.indices + first * gp_element_size(index_dtype);
  const int64_t stride = what == GATHER ? 1 : args->list_stride;
  const uint64_t extent = (uint64_t)args->indices.extent;
  void *array = args->array;
  const int64_t left = args->indices.count - first;
  const int64_t far =
      args->indices.extent > CACHED_BYTES / size ? gp_min(count, left - LOOKAHEAD) : 0;
  int64_t done = 0;
  for (; done < far; done++) { // A bad index does a prefetch no harm.
    const uintptr_t later = checked_place_at(indices, done + LOOKAHEAD, index_dtype);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch((const void *)((uintptr_t)array + later * (uintptr_t)size));
    const uint64_t place = checked_place_at(indices, done, index_dtype);
    if (place >= extent) {
      return false;
    }
    move_element(array, (int64_t)place, list, done * stride, what, dtype);
  }
  if (what != GATHER) {
    move_along_indices(array, indices + done * gp_element_size(index_dtype),
                       (char *)list + done * stride * size, stride, count - done, what, index_dtype,
                       dtype);
    return true;
  }
#pragma GCC unroll 4
  for (; done < count; done++) {
    const uint64_t place = checked_place_at(indices, done, index_dtype);
    if (place >= extent) {
      return false;
    }
    move_element(array, (int64_t)place, list, done, GATHER, dtype);
  }
  return true;
}

GP_ELEMENTAL bool move_run(const gp_vector_gather_args *args, void *list, int64_t first,
                           int64_t count, action what, gp_dtype index_dtype) {
  return GP_WITH_DTYPE(args->dtype, move_run_as, args, list, first, count, what, index_dtype);
}

static double gather_runs(const void *data, int64_t begin, int64_t end) {
  const gp_vector_gather_args *args = data;
  const int size = gp_element_size(args->dtype);
  const bool streams = args->indices.count * size >= STREAMED_BYTES;
  _Alignas(GP_CACHE_LINE) gp_bits run[GATHERED_AT_ONCE];
  for (int64_t first = begin; first < end; first += GATHERED_AT_ONCE) {
    const int64_t count = gp_min(GATHERED_AT_ONCE, end - first);
    char *place = (char *)args->list + first * size;
    const bool is_staged =
        streams && ((uintptr_t)place | (uintptr_t)(count * size)) % GP_CACHE_LINE == 0;
    if (!WITH_INDEX_DTYPE(args->indices.dtype, move_run, args, is_staged ? (char *)run : place,
                          first, count, GATHER)) {
      gp_streaming_fence();
      return 1;
    }
    for (int64_t byte = 0; is_staged && byte < count * size; byte += GP_VECTOR_BYTES) {
      gp_store_streaming(place + byte, (char *)run + byte);
    }
  }
  if (streams) {
    gp_streaming_fence();
  }
  return 0;
}

static gp_status gather_vector(const void *data, int threads) {
  const gp_vector_gather_args *args = data;
  *args->indices.has_bad = gp_chunked_sum(threads, args->indices.count, gather_runs, args) > 0;
  return GP_OK;
}

static void scatter_run(const gp_vector_gather_args *args, int64_t first, int64_t count) {
  char *list = (char *)args->list + first * args->list_stride * gp_element_size(args->dtype);
  args->adds ? WITH_INDEX_DTYPE(args->indices.dtype, move_run, args, list, first, count, ADD)
             : WITH_INDEX_DTYPE(args->indices.dtype, move_run, args, list, first, count, STORE);
}

// To keep the order, threads share out the array, and each goes through the list for what is its
// own. It skips a stretch that has none of that, and sifts one that has some.
typedef struct owned_scatter {
  const gp_vector_gather_args *args;
  int64_t stretch, stretches, shares;
  place_range all, ranges[MAX_STRETCHES];
} owned_scatter;

static void find_ranges(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  owned_scatter *job = data;
  const gp_check_indices_args *args = &job->args->indices;
  for (int64_t k = begin; k < end; k++) {
    job->ranges[k] = WITH_INDEX_DTYPE(args->dtype, range_of, args->indices, k * job->stretch,
                                      gp_min((k + 1) * job->stretch, args->count));
  }
}

static place_range share_of(const owned_scatter *job, int64_t share) {
  const uint64_t size = (job->all.most - job->all.least) / (uint64_t)job->shares + 1;
  const uint64_t least = job->all.least + (uint64_t)share * size;
  return (place_range){least, least + size - 1};
}

static bool meets(place_range a, place_range b) {
  return a.least <= b.most && b.least <= a.most;
}

static bool holds(place_range outer, place_range inner) {
  return outer.least <= inner.least && inner.most <= outer.most;
}

// Lists the items that fall in the range as `sifted`, whose indices are i64.
GP_ELEMENTAL void sift_sized(const gp_vector_gather_args *args, int64_t begin, int64_t end,
                             place_range own, gp_vector_gather_args *sifted, gp_dtype index_dtype,
                             int size) {
  const void *given = args->indices.indices, *list = args->list;
  int64_t *indices = sifted->indices.widened;
  void *values = sifted->list;
  const int64_t stride = args->list_stride;
  int64_t count = 0;
#pragma GCC unroll 4
  for (int64_t i = begin; i < end; i++) {
    const int64_t index = place_at(given, i, index_dtype) + 1;
    indices[count] = index;
    gp_store_bits(values, count, size, gp_load_bits(list, i * stride, size));
    count += (uint64_t)index - (own.least + 1) <= own.most - own.least;
  }
  sifted->indices.count = count;
}

GP_ELEMENTAL void sift(const gp_vector_gather_args *args, int64_t begin, int64_t end,
                       place_range own, gp_vector_gather_args *sifted, gp_dtype index_dtype) {
  GP_WITH_SIZE(gp_element_size(args->dtype), sift_sized, args, begin, end, own, sifted,
               index_dtype);
}

static void scatter_sifted(const gp_vector_gather_args *args, int64_t begin, int64_t end,
                           place_range own) {
  int64_t indices[SIFTED_AT_ONCE];
  gp_bits values[SIFTED_AT_ONCE];
  gp_vector_gather_args sifted = *args;
  sifted.indices.indices = sifted.indices.widened = indices;
  sifted.indices.dtype = GP_I64;
  sifted.list = values;
  sifted.list_stride = 1;
  for (; begin < end; begin += SIFTED_AT_ONCE) {
    WITH_INDEX_DTYPE(args->indices.dtype, sift, args, begin, gp_min(begin + SIFTED_AT_ONCE, end),
                     own, &sifted);
    scatter_run(&sifted, 0, sifted.indices.count);
  }
}

static void scatter_owned(void *data, int64_t share, int64_t last_share, int thread) {
  (void)last_share, (void)thread;
  const owned_scatter *job = data;
  const place_range own = share_of(job, share);
  for (int64_t k = 0; k < job->stretches; k++) {
    const int64_t begin = k * job->stretch;
    const int64_t end = gp_min(begin + job->stretch, job->args->indices.count);
    if (holds(own, job->ranges[k])) {
      scatter_run(job->args, begin, end - begin);
    } else if (meets(own, job->ranges[k])) {
      scatter_sifted(job->args, begin, end, own);
    }
  }
}

// Whether the busiest thread would take clearly less time than one alone.
static bool is_worth_sharing(const owned_scatter *job) {
  const uint64_t bytes = (job->all.most - job->all.least) * gp_element_size(job->args->dtype);
  const double sifting = bytes > CACHED_BYTES ? 0.2 : 0.7; // Beside moving an item.
  double longest = 0;
  for (int64_t share = 0; share < job->shares; share++) {
    const place_range own = share_of(job, share);
    double time = 0;
    for (const place_range *range = job->ranges; range < job->ranges + job->stretches; range++) {
      const double part = (double)(own.most - own.least) / (double)(range->most - range->least + 1);
      time += holds(own, *range) ? 1 : meets(own, *range) ? sifting + fmin(part, 0.5) : 0;
    }
    longest = fmax(longest, time);
  }
  return longest < 0.9 * (double)job->stretches;
}

// Indices that one thread's caches keep are left to it, since it will need them all.
static gp_status scatter_vector(const void *data, int threads) {
  const gp_vector_gather_args *args = data;
  const gp_check_indices_args *indices = &args->indices;
  owned_scatter job; // Large, and so not zeroed.
  job.args = args;
  job.shares = indices->count * gp_element_size(indices->dtype) <= CACHED_BYTES
                   ? 1
                   : gp_threads_for(threads, indices->count, GRAIN);
  job.stretch = job.shares > 1 ? gp_max(gp_groups(indices->count, MAX_STRETCHES), SIFTED_AT_ONCE)
                               : indices->count;
  job.stretches = gp_groups(indices->count, job.stretch);
  gp_parallel_for((int)job.shares, job.stretches, find_ranges, &job);
  job.all = (place_range){UINT64_MAX, 0};
  for (const place_range *range = job.ranges; range < job.ranges + job.stretches; range++) {
    job.all.least = range->least < job.all.least ? range->least : job.all.least;
    job.all.most = range->most > job.all.most ? range->most : job.all.most;
  }
  *indices->has_bad = job.all.most >= (uint64_t)indices->extent;
  if (!*indices->has_bad && job.shares > 1 && is_worth_sharing(&job)) {
    gp_parallel_tasks(threads, job.shares, scatter_owned, &job);
  } else if (!*indices->has_bad) {
    scatter_run(args, 0, indices->count);
  }
  return GP_OK;
}

// A bit for each of up to 64 flags that isn't zero.
static inline uint64_t marks_at(const gp_marks_args *args, int64_t first) {
  uint64_t bits = 0;
  if (first + 64 <= args->count) {
    GP_ALWAYS_UNROLL
    for (int k = 0; k < 64; k += GP_VECTOR_BYTES) {
      bits |= gp_byte_bits(*(const gp_vector_bytes *)(args->flags + first + k) != 0) << k;
    }
    return bits;
  }
  for (int64_t k = 0; first + k < args->count; k++) {
    bits |= (uint64_t)(args->flags[first + k] != 0) << k;
  }
  return bits;
}

static void mark_segments(void *data, int64_t begin, int64_t end, int thread) {
  (void)thread;
  const gp_marks_args args = *(const gp_marks_args *)data;
  for (int64_t segment = begin; segment < end; segment++) {
    const int64_t last = gp_min((segment + 1) * GP_MARKS_SEGMENT, args.count);
    int64_t found = args.positions != NULL && segment > 0 ? args.counts[segment - 1] : 0;
    for (int64_t first = segment * GP_MARKS_SEGMENT; first < last; first += 64) {
      uint64_t bits = marks_at(&args, first);
      const int64_t next = found + __builtin_popcountll(bits);
      // Another thread may have changed the flags since they were counted.
      for (; args.positions != NULL && next <= args.total && bits != 0; bits &= bits - 1) {
        args.positions[found++] = first + 1 + __builtin_ctzll(bits);
      }
      found = next;
    }
    if (args.positions == NULL) {
      args.counts[segment] = found;
    }
  }
}

static gp_status find_marks(const void *data, int threads) {
  const gp_marks_args *args = data;
  const int64_t segments = gp_groups(args->count, GP_MARKS_SEGMENT);
  gp_parallel_for(gp_threads_for(threads, args->count, GRAIN), segments, mark_segments,
                  (void *)args);
  for (int64_t segment = 1; args->positions == NULL && segment < segments; segment++) {
    args->counts[segment] += args->counts[segment - 1];
  }
  return GP_OK;
}

const gp_gather_kernels GP_ISA_NAME(gp_gather_cpu) = {
    {.name = "gp_check_indices", .run_host = check_indices},
    {.name = "gp_gather", .run_host = gather},
    {.name = "gp_scatter", .run_host = scatter},
    {.name = "gp_find_marks", .run_host = find_marks},
    {.name = "gp_gather", .run_host = gather_vector},
    {.name = "gp_scatter", .run_host = scatter_vector},
};
