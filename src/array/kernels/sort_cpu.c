// A stable radix sort from the most significant end. Each level spreads a range of keys over
// buckets between their least and greatest, so it wastes no pass on bits that they share, and after
// one level the work stays in the cache. Insertion finishes the small buckets, or a network where
// no order is asked for.
#include "array/kernels/sort_kernels.h"
#include "array/kernels/sort_network.h"
#include "array/kernels/strided_rows.h"
#include "base/alloc.h"
#include "base/integer.h"
#include "platform/parallel.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_DIGIT_BITS = 13,
  WIDE_DIGIT_BITS = 11, // For ranges that the cache can't hold.
  WIDE_RANGE = 1 << 16,
  // The digits on a path of the recursion add up to 64 bits, and the last may overshoot.
  MAX_COUNTERS = (64 / MAX_DIGIT_BITS + 2) << MAX_DIGIT_BITS,
  MAX_INSERTED = 24,
  FEWEST_NETWORKED = 8,
  NETWORK_BUCKET_BITS = 8,
  SHORTEST_PASS = 1024, // Short rows are encoded and decoded together.
  GRAIN = 1 << 14,
};

// Elements of one row, whose keys are now on `side`. They end up sorted on side 0.
typedef struct range {
  int64_t begin, end;
  int side;
} range;

typedef struct bounds {
  gp_bits low, high;
} bounds;

// A key's bucket is (key - low) >> shift.
typedef struct digit {
  gp_bits low;
  int shift, buckets;
} digit;

// Calls `body(..., size, has_order)` with those two as constants.
#define SPECIALIZED(args, body, ...)                                                               \
  ((args)->orders[0] != NULL                                                                       \
       ? GP_WITH_SIZE(gp_element_size((args)->dtype), body, args, __VA_ARGS__, true)               \
       : GP_WITH_SIZE(gp_element_size((args)->dtype), body, args, __VA_ARGS__, false))

GP_ELEMENTAL bounds widened(bounds found, bounds other) {
  return (bounds){other.low < found.low ? other.low : found.low,
                  other.high > found.high ? other.high : found.high};
}

GP_ELEMENTAL bounds bounds_sized(const void *keys, range part, int size) {
  if (size == 4) { // In their own width, they vectorise.
    uint32_t low = UINT32_MAX, high = 0;
    for (int64_t i = part.begin; i < part.end; i++) {
      const uint32_t key = (uint32_t)gp_load_bits(keys, i, size);
      low = key < low ? key : low;
      high = key > high ? key : high;
    }
    return (bounds){low, high};
  }
  bounds found = {~0ULL, 0};
  for (int64_t i = part.begin; i < part.end; i++) {
    const gp_bits key = gp_load_bits(keys, i, size);
    found = widened(found, (bounds){key, key});
  }
  return found;
}

static bounds bounds_of(const gp_sort_args *args, range part) {
  return GP_WITH_SIZE(gp_element_size(args->dtype), bounds_sized, args->keys[part.side], part);
}

static int64_t network_length(const gp_sort_args *args) {
  const int size = gp_element_size(args->dtype);
  return args->orders[0] == NULL && size > 1 ? GP_NETWORK_BYTES / size : 0;
}

// Aims at one or two buckets for each key, or at buckets that suit the network.
static digit digit_for(const gp_sort_args *args, bounds found, int64_t count) {
  const int wanted =
      65 - __builtin_clzll((gp_bits)count) - (network_length(args) > 0 ? NETWORK_BUCKET_BITS : 0);
  const int spread = 64 - __builtin_clzll(found.high - found.low);
  const int bits = count > WIDE_RANGE ? WIDE_DIGIT_BITS : (int)gp_min(wanted, MAX_DIGIT_BITS);
  const int shift = (int)gp_max(spread - bits, 0);
  return (digit){found.low, shift, (int)((found.high - found.low) >> shift) + 1};
}

GP_ELEMENTAL void count_sized(const void *keys, range part, digit by, int64_t *counts, int size) {
  for (int64_t i = part.begin; i < part.end; i++) {
    counts[(gp_load_bits(keys, i, size) - by.low) >> by.shift]++;
  }
}

static void count_keys(const gp_sort_args *args, range part, digit by, int64_t *counts) {
  memset(counts, 0, (size_t)by.buckets * sizeof *counts);
  GP_WITH_SIZE(gp_element_size(args->dtype), count_sized, args->keys[part.side], part, by, counts);
}

GP_ELEMENTAL void spread_sized(const gp_sort_args *args, range part, digit by, int64_t *places,
                               bool has_order, int size) {
  const void *keys = args->keys[part.side];
  void *new_keys = args->keys[1 - part.side];
  const int64_t *order = args->orders[part.side];
  int64_t *new_order = args->orders[1 - part.side];
  for (int64_t i = part.begin; i < part.end; i++) {
    const gp_bits key = gp_load_bits(keys, i, size);
    const int64_t place = places[(key - by.low) >> by.shift]++;
    gp_store_bits(new_keys, place, size, key);
    if (has_order) {
      new_order[place] = order[i];
    }
  }
}

// Moves the keys to the other side. `places` go from the buckets' beginnings to their ends.
static void spread_keys(const gp_sort_args *args, range part, digit by, int64_t *places) {
  SPECIALIZED(args, spread_sized, part, by, places);
}

GP_ELEMENTAL void insert_sized(const gp_sort_args *args, range part, bool has_order, int size) {
  const void *keys = args->keys[part.side];
  void *sorted = args->keys[0];
  const int64_t *order = args->orders[part.side];
  int64_t *new_order = args->orders[0];
  for (int64_t i = part.begin; i < part.end; i++) {
    const gp_bits key = gp_load_bits(keys, i, size);
    const int64_t position = has_order ? order[i] : 0;
    int64_t place = i;
    for (; place > part.begin && gp_load_bits(sorted, place - 1, size) > key; place--) {
      gp_store_bits(sorted, place, size, gp_load_bits(sorted, place - 1, size));
      if (has_order) {
        new_order[place] = new_order[place - 1];
      }
    }
    gp_store_bits(sorted, place, size, key);
    if (has_order) {
      new_order[place] = position;
    }
  }
}

// Quick if no key is far from its place.
static void insert_keys(const gp_sort_args *args, range part) {
  SPECIALIZED(args, insert_sized, part);
}

static void move_to_result(const gp_sort_args *args, range part) {
  const int64_t size = gp_element_size(args->dtype), count = part.end - part.begin;
  if (part.side == 0) {
    return;
  }
  memcpy((char *)args->keys[0] + part.begin * size, (char *)args->keys[1] + part.begin * size,
         (size_t)(count * size));
  if (args->orders[0] != NULL) {
    memcpy(args->orders[0] + part.begin, args->orders[1] + part.begin,
           (size_t)count * sizeof(int64_t));
  }
}

static bool is_needed(const gp_sort_args *args, range part) {
  const int64_t first = part.begin % args->length, end = first + part.end - part.begin;
  return (first < args->end_needed && end > args->first_needed) || end == args->length;
}

// Apart, since its frame is large.
__attribute__((noinline)) static void sort_by_network(const gp_sort_args *args, range part) {
  const int size = gp_element_size(args->dtype), count = (int)(part.end - part.begin);
  char *to = (char *)args->keys[0] + part.begin * size;
  const char *from = (const char *)args->keys[part.side] + part.begin * size;
  size == 8 ? gp_sort_by_network(to, from, count, 8) : gp_sort_by_network(to, from, count, 4);
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes at least 5 of a key's 64 bits.
static void sort_range(const gp_sort_args *args, range part, int64_t *counters) {
  const int64_t length = part.end - part.begin;
  if (length >= FEWEST_NETWORKED && length <= network_length(args)) {
    length <= MAX_INSERTED || is_needed(args, part) ? sort_by_network(args, part)
                                                    : move_to_result(args, part);
    return;
  }
  if (length <= MAX_INSERTED) {
    insert_keys(args, part);
    return;
  }
  const bounds found = is_needed(args, part) ? bounds_of(args, part) : (bounds){0, 0};
  if (found.low == found.high) {
    move_to_result(args, part);
    return;
  }
  const digit by = digit_for(args, found, part.end - part.begin);
  count_keys(args, part, by, counters);
  int64_t place = part.begin, largest = 0;
  for (int bucket = 0; bucket < by.buckets; bucket++) {
    const int64_t count = counters[bucket];
    counters[bucket] = place;
    place += count;
    largest = gp_max(largest, count);
  }
  spread_keys(args, part, by, counters);

  range small = {part.begin, part.end, 1 - part.side}; // Small buckets are finished together.
  for (int bucket = 0; bucket < by.buckets && largest > MAX_INSERTED && by.shift > 0; bucket++) {
    const range keys = {bucket > 0 ? counters[bucket - 1] : part.begin, counters[bucket],
                        small.side};
    if (keys.end - keys.begin > MAX_INSERTED) {
      insert_keys(args, (range){small.begin, keys.begin, small.side});
      sort_range(args, keys, counters + by.buckets);
      small.begin = keys.end;
    }
  }
  insert_keys(args, small);
}

GP_ELEMENTAL void encode_as(const gp_sort_args *args, range part, gp_dtype dtype) {
  const gp_sort_args local = *args; // No store can alias a copy.
  const int size = gp_element_size(dtype);
#pragma omp simd
  for (int64_t i = part.begin; i < part.end; i++) {
    const gp_bits key = gp_key_of(&local, gp_load_bits(local.from, i, size), dtype);
    gp_store_bits(local.keys[0], i, size, key);
  }
}

static void encode(const gp_sort_args *args, range part) {
  GP_WITH_DTYPE(args->dtype, encode_as, args, part);
  if (args->orders[0] != NULL) {
    int64_t position = part.begin % args->length;
    for (int64_t i = part.begin; i < part.end; i++) {
      args->orders[0][i] = ++position;
    }
  }
}

GP_ELEMENTAL void decode_as(const gp_sort_args *args, range part, gp_dtype dtype) {
  const gp_sort_args local = *args;
  const int size = gp_element_size(dtype);
#pragma omp simd
  for (int64_t i = part.begin; i < part.end; i++) {
    const gp_bits bits = gp_bits_of_key(&local, gp_load_bits(local.keys[0], i, size), dtype);
    gp_store_bits(local.keys[0], i, size, bits);
  }
}

// Sorts a range or some rows on one thread, and turns the keys back into values while the cache
// holds them.
static void finish(const gp_sort_args *args, range part, int64_t *counters) {
  for (int64_t begin = part.begin; begin < part.end; begin += args->length) {
    sort_range(args, (range){begin, gp_min(begin + args->length, part.end), part.side}, counters);
  }
  if (args->orders[0] == NULL) {
    GP_WITH_DTYPE(args->dtype, decode_as, args, part);
  }
}

// Several threads at work on one range, each with an even share.
typedef struct team {
  const gp_sort_args *args;
  int threads;
  int64_t *counters; // MAX_COUNTERS for each thread.
  bounds *found;     // For each share.
  range whole;
  bool encodes;
  digit by;
  const int64_t *ends; // Of the buckets.
} team;

static int64_t *counters_of(const team *crew, int64_t thread) {
  return crew->counters + thread * MAX_COUNTERS;
}

static range share_of(const team *crew, int64_t share) {
  const int64_t begin = crew->whole.begin, count = crew->whole.end - begin;
  return (range){begin + count * share / crew->threads, begin + count * (share + 1) / crew->threads,
                 crew->whole.side};
}

static void bound_share(void *data, int64_t share, int64_t end, int thread) {
  (void)end, (void)thread;
  const team *crew = data;
  const range part = share_of(crew, share);
  bounds found = {~0ULL, 0};
  for (int64_t first = part.begin; first < part.end; first += GRAIN) {
    const range piece = {first, gp_min(first + GRAIN, part.end), part.side};
    if (crew->encodes) {
      encode(crew->args, piece);
    }
    found = widened(found, bounds_of(crew->args, piece));
  }
  crew->found[share] = found;
}

static void count_share(void *data, int64_t share, int64_t end, int thread) {
  (void)end, (void)thread;
  const team *crew = data;
  count_keys(crew->args, share_of(crew, share), crew->by, counters_of(crew, share));
}

static void spread_share(void *data, int64_t share, int64_t end, int thread) {
  (void)end, (void)thread;
  const team *crew = data;
  spread_keys(crew->args, share_of(crew, share), crew->by, counters_of(crew, share));
}

static range bucket_of(const team *crew, int64_t bucket) {
  return (range){bucket > 0 ? crew->ends[bucket - 1] : crew->whole.begin, crew->ends[bucket],
                 1 - crew->whole.side};
}

// Whether one thread would keep the others waiting.
static bool needs_team(const team *crew, range part) {
  const int64_t count = part.end - part.begin;
  return count > WIDE_RANGE && count > crew->args->length / (2 * crew->threads);
}

static void finish_bucket(void *data, int64_t bucket, int64_t end, int thread) {
  (void)end;
  const team *crew = data;
  if (!needs_team(crew, bucket_of(crew, bucket))) {
    finish(crew->args, bucket_of(crew, bucket), counters_of(crew, thread));
  }
}

// A bucket with one key, whose order nobody asks for, needs only its count.
static void fill_bucket(void *data, int64_t bucket, int64_t end, int thread) {
  (void)end, (void)thread;
  const team *crew = data;
  const gp_sort_args *args = crew->args;
  const range part = bucket_of(crew, bucket);
  const int size = gp_element_size(args->dtype);
  const int64_t count = part.end - part.begin;
  char *values = (char *)args->keys[0] + part.begin * size;
  if (count > 0) {
    gp_store_bits(values, 0, size,
                  gp_bits_of_key(args, crew->by.low + (gp_bits)bucket, args->dtype));
    gp_repeat_bytes(values, size, count * size);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): each level takes WIDE_DIGIT_BITS of a key's 64 bits.
static void sort_together(team crew, range whole, bool encodes) {
  crew.whole = whole;
  crew.encodes = encodes;
  gp_parallel_tasks(crew.threads, crew.threads, bound_share, &crew);
  bounds found = crew.found[0];
  for (int share = 1; share < crew.threads; share++) {
    found = widened(found, crew.found[share]);
  }
  if (found.low == found.high || !is_needed(crew.args, whole)) {
    finish(crew.args, whole, crew.counters);
    return;
  }
  crew.by = digit_for(crew.args, found, whole.end - whole.begin);
  gp_parallel_tasks(crew.threads, crew.threads, count_share, &crew);
  int64_t ends[1 << WIDE_DIGIT_BITS], place = whole.begin;
  for (int bucket = 0; bucket < crew.by.buckets; bucket++) {
    for (int share = 0; share < crew.threads; share++) {
      const int64_t count = counters_of(&crew, share)[bucket];
      counters_of(&crew, share)[bucket] = place;
      place += count;
    }
    ends[bucket] = place;
  }
  crew.ends = ends;
  if (crew.by.shift == 0 && crew.args->orders[0] == NULL) {
    gp_parallel_tasks(crew.threads, crew.by.buckets, fill_bucket, &crew);
    return;
  }
  gp_parallel_tasks(crew.threads, crew.threads, spread_share, &crew);
  gp_parallel_tasks(crew.threads, crew.by.buckets, finish_bucket, &crew);
  for (int bucket = 0; bucket < crew.by.buckets; bucket++) {
    if (needs_team(&crew, bucket_of(&crew, bucket))) {
      sort_together(crew, bucket_of(&crew, bucket), false);
    }
  }
}

static range row_of(const gp_sort_args *args, int64_t row) {
  return (range){row * args->length, (row + 1) * args->length, 0};
}

static void sort_rows(void *data, int64_t begin, int64_t end, int thread) {
  const team *crew = data;
  const gp_sort_args *args = crew->args;
  const int64_t together = args->orders[0] == NULL ? gp_groups(SHORTEST_PASS, args->length) : 1;
  for (int64_t row = begin; row < end; row += together) {
    const range rows = {row * args->length, gp_min(row + together, end) * args->length, 0};
    encode(args, rows);
    finish(args, rows, counters_of(crew, thread));
  }
}

static gp_status sort(const void *data, int threads) {
  const gp_sort_args *args = data;
  team crew = {.args = args, .threads = gp_threads_for(threads, args->rows * args->length, GRAIN)};
  // Unlike GP_ALLOC, this doesn't clear memory that a short row never touches.
  crew.counters = gp_realloc(NULL, (size_t)crew.threads, MAX_COUNTERS * sizeof(int64_t));
  const gp_status status = crew.counters ? GP_ALLOC(crew.found, crew.threads) : GP_ERROR_MEMORY;
  if (status == GP_OK && args->length > WIDE_RANGE && args->rows < 4 * crew.threads) {
    for (int64_t row = 0; row < args->rows; row++) {
      sort_together(crew, row_of(args, row), true);
    }
  } else if (status == GP_OK) {
    gp_parallel_for(crew.threads, args->rows, sort_rows, &crew);
  }
  free(crew.counters);
  free(crew.found);
  return status;
}

const gp_kernel GP_ISA_NAME(gp_sort_cpu) = {.name = "gp_sort", .run_host = sort};
